/* One `allow` section: whom it names, and what it lets them do. */
#pragma once

#include "base/error.h"
#include "model/caller.h"
#include "model/spec.h"

struct name_list {
    const char **names;
    size_t count;
};

struct priority_limit {
    bool given;
    int32_t most;
};

struct rule {
    const char *name;
    struct number_list users, groups;
    struct name_list roles, tokens;
    const char *owner;                                                   /* empty for none */
    struct name_list targets, statements, sequences, webhooks, settings; /* globs */
    bool sql;
    bool admin;
    bool read_only;
    bool metrics;
    /* What it grants holds only for a group within these. An empty one confines nothing. */
    struct name_list queues, tenants; /* globs */
    struct priority_limit priority;
    const char *key_prefix;
};

/* One statement on one target. */
struct use {
    const char *call; /* NULL: raw SQL */
    const char *target;
    const struct setting *settings; /* that it runs under */
    size_t setting_count;
    const char *job_key; /* its template, or NULL */
};

bool name_list_matches(struct name_list globs, const char *name);

/* What keeps a rule from meaning what its writer meant, or NULL. */
const char *rule_fault(const struct rule *rule);
bool rule_names(const struct rule *rule, const struct caller *caller);
/* The statement on the target, whatever the group. */
bool rule_grants(const struct rule *rule, const struct use *use);
/* The first of the use's settings that the rule does not permit, or NULL. */
const char *rule_refused_setting(const struct rule *rule, const struct use *use);
/* Whether the group and the job key are within what the rule confines. */
bool rule_contains(const struct rule *rule, const struct spec *group, const char *job_key,
                   struct error *error);
