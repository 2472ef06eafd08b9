#include "server/common/policy.h"

#include <fnmatch.h>
#include <inttypes.h>
#include <stdlib.h>

#include "base/memory.h"
#include "base/word.h"
#include "model/follow_up.h"

/* The rules that name one caller. */
struct grants {
    const struct policy *policy;
    const struct caller *caller;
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

static bool has_number(struct number_list list, uint32_t number)
{
    for (size_t i = 0; i < list.count; i++) {
        if (list.numbers[i] == number) {
            return true;
        }
    }
    return false;
}

static bool matches(struct name_list globs, const char *name)
{
    for (size_t i = 0; i < globs.count; i++) {
        if (fnmatch(globs.names[i], name, 0) == 0) {
            return true;
        }
    }
    return false;
}

static bool names_caller(const struct rule *rule, const struct caller *caller)
{
    if (caller->role != NULL) {
        return word_find(rule->roles.names, rule->roles.count, caller->role) >= 0;
    }
    for (size_t i = 0; i < rule->groups.count; i++) {
        if (has_number(caller->groups, rule->groups.numbers[i])) {
            return true;
        }
    }
    return has_number(rule->users, caller->user);
}

enum access_level policy_access_level(const struct policy *policy, const struct caller *caller)
{
    enum access_level access = policy->rule_count == 0 ? ACCESS_ADMIN : ACCESS_NONE;

    for (size_t i = 0; i < policy->rule_count && access != ACCESS_ADMIN; i++) {
        if (names_caller(&policy->rules[i], caller)) {
            access = policy->rules[i].admin ? ACCESS_ADMIN : ACCESS_USER;
        }
    }
    return access;
}

/* One rule must grant both: raw SQL on a scratch database and a named statement on production do
 * not add up to raw SQL on production. A NULL `call` is raw SQL. */
static bool may_run(const struct grants *grants, const char *call, const char *target)
{
    for (size_t i = 0; i < grants->policy->rule_count; i++) {
        const struct rule *rule = &grants->policy->rules[i];
        if (names_caller(rule, grants->caller) && matches(rule->targets, target) &&
            (call != NULL ? matches(rule->statements, call) : rule->sql)) {
            return true;
        }
    }
    return false;
}

static bool check_use(const struct grants *grants, const char *member, const char *call,
                      const char *target, struct error *error)
{
    if (may_run(grants, call, target)) {
        return true;
    }
    if (call != NULL) {
        return error_set(error, ERROR_FORBIDDEN,
                         "%s: no allow rule lets %s call \"%s\" on target \"%s\"", member,
                         grants->caller->name, call, target);
    }
    return error_set(error, ERROR_FORBIDDEN,
                     "%s: no allow rule lets %s run raw SQL on target \"%s\"", member,
                     grants->caller->name, target);
}

static bool check_entry(const struct grants *grants, const struct entry *entry, const char *target,
                        struct error *error)
{
    const struct statement *run = &entry->run;
    const struct statement *undo = entry->undo;
    const char *member = run->call != NULL ? "call" : run->script ? "script" : "sql";

    /* Settings count as raw SQL: `search_path` and `role` change what a named statement does. So
     * does a table, whose keys the report shows. */
    bool has_settings = entry->setting_count > (entry->dates.time_zone != NULL);
    return check_use(grants, member, run->call, target, error) &&
           (!has_settings || check_use(grants, "settings", NULL, target, error)) &&
           (!entry->query || check_use(grants, "query", NULL, target, error)) &&
           (!entry->table.name || check_use(grants, "table", NULL, target, error)) &&
           (undo == NULL || check_use(grants, "undo", undo->call, target, error));
}

static bool check_spec(const struct grants *grants, const struct spec *spec, struct error *error)
{
    for (uint32_t i = 0; i < spec->entry_count; i++) {
        const struct entry *entry = &spec->entries[i];
        for (uint32_t k = 0; k < entry->target_count; k++) {
            if (!check_entry(grants, entry, spec->targets[entry->targets[k]], error)) {
                return error_prefix(error, "jobs[%" PRIu32 "].", i);
            }
        }
    }
    for (uint32_t k = 0; spec->hold_while != NULL && k < spec->target_count; k++) {
        if (!check_use(grants, "hold_while", NULL, spec->targets[k], error)) {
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

/* Whether some rule has the name among its webhooks, or else its sequences. */
static bool is_listed(const struct grants *grants, bool webhook, const char *name)
{
    for (size_t i = 0; i < grants->policy->rule_count; i++) {
        const struct rule *rule = &grants->policy->rules[i];
        if (names_caller(rule, grants->caller) &&
            matches(webhook ? rule->webhooks : rule->sequences, name)) {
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

bool policy_admit(const struct policy *policy, const struct caller *caller, struct request *request,
                  struct error *error)
{
    enum access_level access = policy_access_level(policy, caller);
    bool plain_info = request->method == METHOD_INFO && !request->activity;
    const char *admin_action = needs_admin(request);

    request->admin = access == ACCESS_ADMIN;
    if (access == ACCESS_NONE && !plain_info) {
        return error_set(error, ERROR_FORBIDDEN, "no allow rule names %s", caller->name);
    }
    if (admin_action != NULL && !request->admin) {
        return error_set(error, ERROR_FORBIDDEN, "%s needs admin, which no allow rule gives %s",
                         admin_action, caller->name);
    }
    struct grants grants = {policy, caller};
    if (!check_sequence(&grants, request, error)) {
        return false;
    }
    if (request->spec == NULL) {
        return true;
    }
    request->spec->by_admin = request->admin;
    return check_webhooks(&grants, request, error) &&
           spec_bind(request->spec, &policy->catalog, error) &&
           (policy->rule_count == 0 || check_spec(&grants, request->spec, error));
}
