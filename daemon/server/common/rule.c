#include "server/common/rule.h"

#include <fnmatch.h>
#include <inttypes.h>
#include <string.h>

#include "base/word.h"

static bool has_number(struct number_list list, uint32_t number)
{
    for (size_t i = 0; i < list.count; i++) {
        if (list.numbers[i] == number) {
            return true;
        }
    }
    return false;
}

static bool matches(struct name_list globs, const char *name, int flags)
{
    for (size_t i = 0; i < globs.count; i++) {
        if (fnmatch(globs.names[i], name, flags) == 0) {
            return true;
        }
    }
    return false;
}

bool name_list_matches(struct name_list globs, const char *name)
{
    return matches(globs, name, 0);
}

const char *rule_fault(const struct rule *rule)
{
    bool grants_work = rule->sql || rule->statements.count > 0;
    bool confines = rule->queues.count + rule->tenants.count > 0 || rule->priority.given ||
                    rule->key_prefix[0] != '\0';

    if (rule->users.count + rule->groups.count + rule->roles.count + rule->tokens.count == 0) {
        return "names nobody; give it users, groups, roles or tokens";
    }
    if (rule->read_only && (grants_work || rule->sequences.count + rule->webhooks.count > 0)) {
        return "is read_only, so its callers look at groups and submit none; remove that, or its "
               "sql, statements, sequences and webhooks";
    }
    if (grants_work && rule->targets.count == 0) {
        return "does not say where its sql or statements may run; add targets = {\"default\"}";
    }
    if (!grants_work && rule->targets.count > 0) {
        return "does not say what may run on its targets; add statements, or sql = true";
    }
    if (!grants_work && (confines || rule->settings.count > 0)) {
        return "has no sql or statements for its queues, tenants, max_priority, key_prefix or "
               "settings to apply to; they hold only for what the same rule grants";
    }
    if (rule->admin && confines) {
        return "gives admin, which reaches every group, so it cannot confine queues, tenants, "
               "priority or keys; make that a rule of its own";
    }
    if (rule->sql && rule->settings.count > 0) {
        return "has sql = true, which permits every setting; remove that, or its settings";
    }
    return NULL;
}

bool rule_names(const struct rule *rule, const struct caller *caller)
{
    if (caller->is_stored && strcmp(rule->owner, caller->name) == 0) {
        return true;
    }
    if (caller->role != NULL) {
        return word_find(rule->roles.names, rule->roles.count, caller->role) >= 0;
    }
    if (caller->token != NULL) {
        return word_find(rule->tokens.names, rule->tokens.count, caller->token) >= 0;
    }
    for (size_t i = 0; i < rule->groups.count; i++) {
        if (has_number(caller->groups, rule->groups.numbers[i])) {
            return true;
        }
    }
    return has_number(rule->users, caller->user);
}

bool rule_grants(const struct rule *rule, const struct use *use)
{
    return name_list_matches(rule->targets, use->target) &&
           (use->call != NULL ? name_list_matches(rule->statements, use->call) : rule->sql);
}

/* `search_path` and `role` change what a named statement does, so none is permitted unasked. */
const char *rule_refused_setting(const struct rule *rule, const struct use *use)
{
    for (size_t i = 0; !rule->sql && i < use->setting_count; i++) {
        if (!matches(rule->settings, use->settings[i].name, FNM_CASEFOLD)) {
            return use->settings[i].name;
        }
    }
    return NULL;
}

static bool lacks_prefix(const struct rule *rule, const char *key)
{
    return key != NULL && strncmp(key, rule->key_prefix, strlen(rule->key_prefix)) != 0;
}

bool rule_contains(const struct rule *rule, const struct spec *group, const char *job_key,
                   struct error *error)
{
    if (rule->queues.count > 0 && !name_list_matches(rule->queues, group->queue)) {
        return error_set(error, ERROR_FORBIDDEN,
                         "queue: \"%s\" is not among the queues of the rule \"%s\"", group->queue,
                         rule->name);
    }
    if (rule->tenants.count > 0 && group->tenant == NULL) {
        return error_set(error, ERROR_FORBIDDEN, "tenant: the rule \"%s\" requires one",
                         rule->name);
    }
    if (rule->tenants.count > 0 && !name_list_matches(rule->tenants, group->tenant)) {
        return error_set(error, ERROR_FORBIDDEN,
                         "tenant: \"%s\" is not among the tenants of the rule \"%s\"",
                         group->tenant, rule->name);
    }
    if (rule->priority.given && group->priority > rule->priority.most) {
        return error_set(error, ERROR_FORBIDDEN,
                         "priority: the rule \"%s\" allows at most %" PRId32, rule->name,
                         rule->priority.most);
    }
    if (lacks_prefix(rule, group->key) || lacks_prefix(rule, job_key)) {
        return error_set(error, ERROR_FORBIDDEN,
                         "key: the rule \"%s\" requires that it begin with \"%s\"%s", rule->name,
                         rule->key_prefix,
                         lacks_prefix(rule, group->key) ? "" : ", also as a job's own key");
    }
    return true;
}
