#include "server/common/policy.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "model/follow_up.h"

/* The rules that name one caller. */
struct grants {
    const struct policy *policy;
    const struct caller *caller;
    struct spec *group; /* that they may confine; NULL if the spec stands for less */
    bool amends;
};

struct policy *policy_new(void)
{
    return policy_hold(memory_zeroed(1, sizeof(struct policy)));
}

struct policy *policy_hold(struct policy *policy)
{
    policy->holders++;
    return policy;
}

void policy_release(struct policy *policy)
{
    if (policy != NULL && --policy->holders == 0) {
        arena_free(&policy->arena);
        free(policy);
    }
}

const struct known_token *policy_token(const struct policy *policy, const char *hash)
{
    /* How long this takes tells something of a hash, and so nothing of a secret. */
    for (size_t i = 0; i < policy->token_count; i++) {
        if (strcmp(policy->tokens[i].hash, hash) == 0) {
            return &policy->tokens[i];
        }
    }
    return NULL;
}

const char *policy_owner(const struct policy *policy, const struct caller *caller,
                         struct error *error)
{
    const struct rule *giver = NULL;
    const struct rule *namesake = NULL;

    for (size_t i = 0; i < policy->rule_count && !caller->is_stored; i++) {
        const struct rule *rule = &policy->rules[i];
        namesake = strcmp(rule->owner, caller->name) == 0 ? rule : namesake;
        if (rule->owner[0] == '\0' || !rule_names(rule, caller)) {
            continue;
        }
        if (giver != NULL && strcmp(giver->owner, rule->owner) != 0) {
            error_set(error, ERROR_FORBIDDEN,
                      "the rules \"%s\" and \"%s\" give %s different owners", giver->name,
                      rule->name, caller->name);
            return NULL;
        }
        giver = rule;
    }
    if (giver == NULL && namesake != NULL) {
        error_set(error, ERROR_FORBIDDEN,
                  "%s is also the name of the owner of the rule \"%s\", which does not name that "
                  "caller; add it there, or rename the owner",
                  caller->name, namesake->name);
        return NULL;
    }
    return giver != NULL ? giver->owner : caller->name;
}

/* Without rules, whoever reaches the socket or the SQL functions may do everything. */
static bool is_open_to(const struct policy *policy, const struct caller *caller)
{
    return policy->rule_count == 0 && caller->token == NULL;
}

static enum reach reach_of(const struct policy *policy, const struct caller *caller,
                           bool only_reads)
{
    enum reach access = is_open_to(policy, caller) ? REACH_ALL : REACH_NONE;

    for (size_t i = 0; i < policy->rule_count && access != REACH_ALL; i++) {
        const struct rule *rule = &policy->rules[i];
        if ((only_reads || !rule->read_only) && rule_names(rule, caller)) {
            access = rule->admin ? REACH_ALL : REACH_OWN;
        }
    }
    return access;
}

struct sight policy_sight(const struct policy *policy, const struct caller *caller)
{
    struct error unused;
    const char *owner = policy_owner(policy, caller, &unused);
    enum reach access = owner != NULL ? reach_of(policy, caller, true) : REACH_NONE;

    return (struct sight){access == REACH_ALL, access != REACH_NONE ? owner : NULL};
}

bool policy_admit_scrape(const struct policy *policy, const struct caller *caller,
                         struct error *error)
{
    for (size_t i = 0; i < policy->rule_count; i++) {
        const struct rule *rule = &policy->rules[i];
        if ((rule->metrics || rule->admin) && rule_names(rule, caller)) {
            return true;
        }
    }
    return error_set(error, ERROR_FORBIDDEN, "no allow rule gives %s metrics or admin",
                     caller->name);
}

/* An amendment keeps the stored value of what it leaves out. What a rule has been checked against
 * counts as stated, and `amend` then refuses it if the group has another. */
static void pin_limits(const struct grants *grants, const struct rule *rule)
{
    if (grants->amends) {
        grants->group->stated |= (rule->queues.count > 0 ? STATED_QUEUE : 0) |
                                 (rule->priority.given ? STATED_PRIORITY : 0);
    }
}

/* Where in a group a use is written. */
struct place {
    const char *path; /* as the start of a member's name */
    const char *member;
};

/* One rule must grant all of it: raw SQL on a scratch database and a named statement on production
 * do not add up to raw SQL on production. The error is that of the last rule that came close. */
static bool check_use(const struct grants *grants, struct place place, struct use use,
                      struct error *error)
{
    const char *caller = grants->caller->name;
    bool came_close = false;

    for (size_t i = 0; i < grants->policy->rule_count; i++) {
        const struct rule *rule = &grants->policy->rules[i];
        if (!rule_names(rule, grants->caller) || !rule_grants(rule, &use)) {
            continue;
        }
        const char *setting = rule_refused_setting(rule, &use);
        if (setting != NULL) {
            error_set(error, ERROR_FORBIDDEN,
                      "%ssettings: no allow rule lets %s set \"%s\" for \"%s\" on target \"%s\"",
                      place.path, caller, setting, use.call, use.target);
        } else if (grants->group == NULL ||
                   rule_contains(rule, grants->group, use.job_key, error)) {
            pin_limits(grants, rule);
            return true;
        }
        came_close = true;
    }
    if (came_close) {
        return false;
    }
    if (use.call != NULL) {
        return error_set(error, ERROR_FORBIDDEN,
                         "%s%s: no allow rule lets %s call \"%s\" on target \"%s\"", place.path,
                         place.member, caller, use.call, use.target);
    }
    return error_set(error, ERROR_FORBIDDEN,
                     "%s%s: no allow rule lets %s run raw SQL on target \"%s\"", place.path,
                     place.member, caller, use.target);
}

static bool check_entry(const struct grants *grants, const struct entry *entry, const char *path,
                        const char *target, struct error *error)
{
    const struct statement *run = &entry->run;
    const char *member = run->call != NULL ? "call" : run->script ? "script" : "sql";
    struct use job = {run->call, target, entry->settings,
                      entry->setting_count - (entry->dates.time_zone != NULL), entry->key};
    struct use undo = job;
    struct use raw = {NULL, target};

    undo.call = entry->undo != NULL ? entry->undo->call : NULL;
    /* A table counts as raw SQL, as the report shows its keys. */
    return check_use(grants, (struct place){path, member}, job, error) &&
           (!entry->query || check_use(grants, (struct place){path, "query"}, raw, error)) &&
           (!entry->table.name || check_use(grants, (struct place){path, "table"}, raw, error)) &&
           (!entry->undo || check_use(grants, (struct place){path, "undo"}, undo, error));
}

static bool check_spec(const struct grants *grants, const struct spec *spec, struct error *error)
{
    char path[sizeof "jobs[4294967295]."];

    for (uint32_t i = 0; i < spec->entry_count; i++) {
        const struct entry *entry = &spec->entries[i];
        snprintf(path, sizeof path, "jobs[%" PRIu32 "].", i);
        for (uint32_t k = 0; k < entry->target_count; k++) {
            if (!check_entry(grants, entry, path, spec->targets[entry->targets[k]], error)) {
                return false;
            }
        }
    }
    for (uint32_t k = 0; spec->hold_while != NULL && k < spec->target_count; k++) {
        if (!check_use(grants, (struct place){"", "hold_while"},
                       (struct use){NULL, spec->targets[k]}, error)) {
            return false;
        }
    }
    for (enum follow_up_kind kind = 0; kind < FOLLOW_UP_KINDS; kind++) {
        if (spec->follow_ups[kind].spec &&
            !check_spec(grants, spec->follow_ups[kind].spec, error)) {
            return follow_up_blame(kind, error);
        }
    }
    return true;
}

/* Also a group without jobs takes a key, and a place in a queue. So it must be within the limits of
 * a rule that grants work, if the caller has such a rule or is a token. */
static bool check_group(const struct grants *grants, bool admin, struct error *error)
{
    bool needs_rule = grants->caller->token != NULL;

    error_set(error, ERROR_FORBIDDEN, "no allow rule lets %s submit a group", grants->caller->name);
    for (size_t i = 0; grants->group != NULL && i < grants->policy->rule_count; i++) {
        const struct rule *rule = &grants->policy->rules[i];
        if (rule->targets.count == 0 || !rule_names(rule, grants->caller)) {
            continue;
        }
        if (rule_contains(rule, grants->group, NULL, error)) {
            return true;
        }
        needs_rule = true;
    }
    return grants->group == NULL || admin || !needs_rule;
}

/* Whether some rule has the name among its webhooks, or else its sequences. */
static bool is_listed(const struct grants *grants, bool webhook, const char *name)
{
    for (size_t i = 0; i < grants->policy->rule_count; i++) {
        const struct rule *rule = &grants->policy->rules[i];
        if (rule_names(rule, grants->caller) &&
            name_list_matches(webhook ? rule->webhooks : rule->sequences, name)) {
            return true;
        }
    }
    return false;
}

static bool check_webhooks(const struct grants *grants, const struct request *request,
                           struct error *error)
{
    for (uint32_t i = 0; !request->admin && i < request->spec->webhook_count; i++) {
        if (!is_listed(grants, true, request->spec->webhooks[i])) {
            return error_set(error, ERROR_FORBIDDEN,
                             "webhooks: no allow rule has \"%s\" among the webhooks of %s",
                             request->spec->webhooks[i], grants->caller->name);
        }
    }
    return true;
}

/* Whoever may join a sequence can keep its other groups waiting, so that needs a grant. */
static bool check_sequence(const struct grants *grants, const struct request *request,
                           struct error *error)
{
    const char *name = request->spec != NULL ? request->spec->sequence : request->sequence;
    return name == NULL || request->admin || is_listed(grants, false, name) ||
           error_set(error, ERROR_FORBIDDEN,
                     "sequence: no allow rule has \"%s\" among the sequences of %s", name,
                     grants->caller->name);
}

/* What the request does that reaches beyond its caller's own groups, or NULL. */
static const char *needs_admin(const struct request *request)
{
    switch (request->method) {
    case METHOD_PAUSE:
    case METHOD_RESUME:
        return request->queue != NULL ? "pausing or resuming a queue" : NULL;
    case METHOD_MOVE:
        return "moving a target";
    case METHOD_RECONCILE:
        return request->correlation_ids == NULL ? "the audit of all groups" : NULL;
    default:
        return NULL;
    }
}

static bool only_reads(enum method method)
{
    switch (method) {
    case METHOD_WAIT:
    case METHOD_STATUS:
    case METHOD_RECONCILE:
    case METHOD_LIST:
    case METHOD_WATCH:
    case METHOD_TRACE:
    case METHOD_INFO:
    case METHOD_SHOW:
    case METHOD_SCHEDULE_LIST:
    case METHOD_SCHEDULE_SHOW:
    case METHOD_SCHEDULE_NEXT:
    case METHOD_ACTIONS:
    case METHOD_COUNTS:
    case METHOD_MIGRATIONS:
        return true;
    default:
        return false;
    }
}

/* Sets all that the request says of its caller. */
static bool check_caller(const struct policy *policy, const struct caller *caller,
                         struct request *request, struct error *error)
{
    request->reads = reach_of(policy, caller, true);
    request->changes = reach_of(policy, caller, false);
    request->caller = arena_string(&request->arena, caller->name);

    enum reach access = only_reads(request->method) ? request->reads : request->changes;
    bool is_public = request->method == METHOD_INFO && !request->activity && caller->token == NULL;
    const char *owner = policy_owner(policy, caller, error);
    const char *admin_action = needs_admin(request);

    request->user = arena_string(&request->arena, owner != NULL ? owner : caller->name);
    request->admin = access == REACH_ALL;
    if (owner == NULL || is_public) {
        return is_public;
    }
    if (access == REACH_NONE && request->reads != REACH_NONE) {
        return error_set(error, ERROR_FORBIDDEN, "every allow rule that names %s is read_only",
                         caller->name);
    }
    if (access == REACH_NONE) {
        return error_set(error, ERROR_FORBIDDEN, "no allow rule names %s", caller->name);
    }
    return admin_action == NULL || request->admin ||
           error_set(error, ERROR_FORBIDDEN, "%s needs admin, which no allow rule gives %s",
                     admin_action, caller->name);
}

/* A stored name stands for an owner if there is one, and else for its user or its token, unless
 * that token is revoked. */
static struct caller resolve(const struct policy *policy, const struct caller *caller)
{
    struct caller only_a_name = {caller->name, .token = "", .is_stored = caller->is_stored};
    bool is_known = caller->token == NULL;

    for (size_t i = 0; caller->is_stored && i < policy->rule_count; i++) {
        if (strcmp(policy->rules[i].owner, caller->name) == 0) {
            return only_a_name;
        }
    }
    for (size_t i = 0; !is_known && i < policy->token_count; i++) {
        is_known = strcmp(policy->tokens[i].name, caller->token) == 0;
    }
    return is_known ? *caller : only_a_name;
}

bool policy_admit(const struct policy *policy, const struct caller *given, struct request *request,
                  struct error *error)
{
    struct caller caller = resolve(policy, given);
    bool is_group = request->method != METHOD_MIGRATIONS && !request->only_jobs;
    struct grants grants = {policy, &caller, is_group ? request->spec : NULL,
                            request->method == METHOD_AMEND};

    if (!check_caller(policy, &caller, request, error) ||
        !check_sequence(&grants, request, error)) {
        return false;
    }
    if (request->spec == NULL) {
        return true;
    }
    bool needs_no_grant =
        is_open_to(policy, &caller) || (request->method == METHOD_MIGRATIONS && request->admin);
    request->spec->by_admin = request->admin;
    return check_webhooks(&grants, request, error) &&
           spec_bind(request->spec, &policy->catalog, error) &&
           (needs_no_grant || (check_spec(&grants, request->spec, error) &&
                               check_group(&grants, request->admin, error)));
}
