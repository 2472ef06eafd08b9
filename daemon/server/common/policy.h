/* What the configuration says about requests: the names they may use and who may do what.
 * A policy owns all that it points to and does not change once it is in use, so any thread may
 * read it. Only the loop's thread holds and releases it. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/arena.h"
#include "base/error.h"
#include "model/caller.h"
#include "model/request.h"

struct name_list {
    const char **names;
    size_t count;
};

struct rule {
    struct number_list users, groups;
    struct name_list roles;
    struct name_list targets, statements, sequences, webhooks; /* globs */
    bool sql;
    bool admin;
};

struct policy {
    struct arena arena;
    size_t holders;
    struct catalog catalog;
    const struct rule *rules;
    size_t rule_count;
};

enum access_level {
    ACCESS_NONE,  /* no rule names the caller */
    ACCESS_USER,  /* reaches its own groups */
    ACCESS_ADMIN, /* reaches everything; so does every caller if there are no rules */
};

/* Empty, and held once. */
struct policy *policy_new(void);
struct policy *policy_hold(struct policy *policy);
void policy_release(struct policy *policy);

enum access_level policy_access_level(const struct policy *policy, const struct caller *caller);
/* Sets `admin`, binds the spec if there is one, and refuses what no rule grants. */
bool policy_admit(const struct policy *policy, const struct caller *caller, struct request *request,
                  struct error *error);
