#include "app/config.h"

#include <libgen.h>
#include <stdlib.h>
#include <string.h>

#include "app/settings.h"
#include "app/statements.h"
#include "app/syntax.h"
#include "base/memory.h"
#include "model/glob.h"

enum {
    TARGET_NAME_MAX = 63,
    /* The writer, the heartbeat and the others that run no job. */
    HOME_DESCRIPTORS = 8,
    /* Also the tries at a silent target, which max_connections does not count. */
    TARGET_DESCRIPTORS = 4,
};

struct loading {
    const struct config_source *source;
    const char *folder;
    cfg_t *tree;
    struct config *config;
    struct error *error;
};

static const char *flag_for(const struct loading *loading, cfg_t *section, const char *name)
{
    const struct config_source *source = loading->source;

    if (section != loading->tree) {
        return NULL;
    }
    return strcmp(name, "database") == 0      ? source->database
           : strcmp(name, "socket") == 0      ? source->socket
           : strcmp(name, "connections") == 0 ? source->connections
                                              : NULL;
}

/* Puts in front of the error where the value came from. */
static bool name_origin(const struct loading *loading, cfg_t *section, const char *name,
                        unsigned index)
{
    if (flag_for(loading, section, name) != NULL) {
        return error_prefix(loading->error, "--%s: ", name);
    }
    if (index >= cfg_size(section, name)) {
        return error_prefix(loading->error, "%s: ", name);
    }
    const struct written_value *written = cfg_getnptr(section, name, index);
    return error_prefix(loading->error, "%s:%d: %s: ", loading->source->path, written->line, name);
}

/* The line is that of the section's closing brace. */
static bool refuse_section(const struct loading *loading, cfg_t *section, const char *why)
{
    return error_set(loading->error, ERROR_INVALID, "%s:%d: %s \"%s\": %s", loading->source->path,
                     section->line, cfg_name(section), cfg_title(section), why);
}

static const char *text_of(const struct loading *loading, cfg_t *section,
                           const struct config_setting *setting, unsigned index)
{
    const char *flag = flag_for(loading, section, setting->name);

    if (flag != NULL) {
        return flag;
    }
    if (index < cfg_size(section, setting->name)) {
        return ((const struct written_value *)cfg_getnptr(section, setting->name, index))->text;
    }
    return setting->default_text;
}

static bool assign_all(const struct loading *loading, cfg_t *section,
                       const struct config_setting *setting, void *record, struct arena *arena)
{
    for (; setting->name != NULL; setting++) {
        struct setting_value value = {
            .setting = setting,
            .field = (char *)record + setting->offset,
            .list_length = setting->default_text == NULL ? cfg_size(section, setting->name) : 1,
            .folder = flag_for(loading, section, setting->name) != NULL ? NULL : loading->folder,
            .arena = arena,
            .error = loading->error,
        };
        for (unsigned i = 0; i < value.list_length; i++) {
            value.text = text_of(loading, section, setting, i);
            if (!setting->assign(&value)) {
                return name_origin(loading, section, setting->name, i);
            }
        }
    }
    return true;
}

static bool load_top(const struct loading *loading)
{
    struct config *config = loading->config;
    size_t count = settings_count(top_settings);

    config->texts = arena_array(&config->arena, count, sizeof *config->texts);
    for (size_t i = 0; i < count; i++) {
        config->texts[i] =
            arena_string(&config->arena, text_of(loading, loading->tree, &top_settings[i], 0));
    }
    if (!assign_all(loading, loading->tree, top_settings, config, &config->arena)) {
        return false;
    }
    if (!engine_check_settings(&config->engine, loading->error)) {
        return name_origin(loading, loading->tree, "database", 0);
    }
    return config->statements[0] == '\0' ||
           statements_load(config->statements, config->policy, loading->error) ||
           name_origin(loading, loading->tree, "statements", 0);
}

static bool load_target(const struct loading *loading, cfg_t *section,
                        struct target_settings *target)
{
    struct config *config = loading->config;
    const char *name = cfg_title(section);
    struct engine_settings alone = config->engine;

    if (name[0] == '\0' || strlen(name) > TARGET_NAME_MAX || strpbrk(name, "*?[]\\,") != NULL) {
        return refuse_section(loading, section,
                              "a name has 1 to 63 bytes, and none of * ? [ ] \\ or a comma");
    }
    target->name = arena_string(&config->arena, name);
    if (!assign_all(loading, section, target_settings, target, &config->arena)) {
        return false;
    }
    if (cfg_size(section, "database") == 0) {
        if (strcmp(name, SPEC_DEFAULT_TARGET) != 0) {
            return refuse_section(loading, section, "needs a database");
        }
        target->database = config->engine.database;
    }
    alone.targets = target;
    alone.target_count = 1;
    return engine_check_settings(&alone, loading->error) ||
           name_origin(loading, section, "database", 0);
}

static bool load_targets(const struct loading *loading)
{
    struct config *config = loading->config;
    struct policy *policy = config->policy;
    unsigned count = cfg_size(loading->tree, "target");
    struct target_settings *targets = arena_array(&config->arena, count, sizeof *targets);
    const char **names = arena_array(&policy->arena, count + 1, sizeof *names);

    policy->catalog.targets = names;
    names[policy->catalog.target_count++] = SPEC_DEFAULT_TARGET;
    for (unsigned i = 0; i < count; i++) {
        if (!load_target(loading, cfg_getnsec(loading->tree, "target", i), &targets[i])) {
            return false;
        }
        if (strcmp(targets[i].name, SPEC_DEFAULT_TARGET) != 0) {
            names[policy->catalog.target_count++] = arena_string(&policy->arena, targets[i].name);
        }
    }
    config->engine.targets = targets;
    config->engine.target_count = count;
    return true;
}

static bool load_queues(const struct loading *loading)
{
    struct config *config = loading->config;
    unsigned count = cfg_size(loading->tree, "queue");
    struct queue_settings *queues = arena_array(&config->arena, count, sizeof *queues);

    for (unsigned i = 0; i < count; i++) {
        cfg_t *section = cfg_getnsec(loading->tree, "queue", i);
        queues[i].name = arena_string(&config->arena, cfg_title(section));
        if (queues[i].name[0] == '\0' || strlen(queues[i].name) > SPEC_QUEUE_MAX) {
            return refuse_section(loading, section, "a name has 1 to 63 bytes");
        }
        if (!assign_all(loading, section, queue_settings, &queues[i], &config->arena)) {
            return false;
        }
        if (queues[i].reserve > 0 && is_glob(queues[i].name)) {
            return refuse_section(loading, section,
                                  "a glob stands for any number of queues, so it cannot reserve "
                                  "connections; give each such queue a section of its own");
        }
    }
    config->engine.queues = queues;
    config->engine.queue_count = count;
    return true;
}

static bool load_webhook(const struct loading *loading, cfg_t *section,
                         struct webhook_settings *webhook)
{
    webhook->name = arena_string(&loading->config->arena, cfg_title(section));
    if (webhook->name[0] == '\0' || strlen(webhook->name) > TARGET_NAME_MAX) {
        return refuse_section(loading, section, "a name has 1 to 63 bytes");
    }
    if (cfg_size(section, "url") == 0 || cfg_size(section, "secret") == 0) {
        return refuse_section(loading, section, "needs a url and a secret");
    }
    if (!assign_all(loading, section, webhook_settings, webhook, &loading->config->arena)) {
        return false;
    }
    if (webhook->events == 0 && (cfg_getopt(section, "events")->flags & CFGF_MODIFIED)) {
        return refuse_section(loading, section,
                              "has no events; leave that line out for all of them");
    }
    webhook->events = webhook->events != 0 ? webhook->events : (UINT32_C(1) << WEBHOOK_EVENTS) - 1;
    return true;
}

static bool load_webhooks(const struct loading *loading)
{
    struct config *config = loading->config;
    struct policy *policy = config->policy;
    unsigned count = cfg_size(loading->tree, "webhook");
    struct webhook_settings *webhooks = arena_array(&config->arena, count, sizeof *webhooks);
    const char **names = arena_array(&policy->arena, count, sizeof *names);

    policy->catalog.webhooks = names;
    for (unsigned i = 0; i < count; i++) {
        if (!load_webhook(loading, cfg_getnsec(loading->tree, "webhook", i), &webhooks[i])) {
            return false;
        }
        if (webhooks[i].events >> WEBHOOK_SETTLED & 1) {
            names[policy->catalog.webhook_count++] = arena_string(&policy->arena, webhooks[i].name);
        }
    }
    config->engine.webhooks = webhooks;
    config->engine.webhook_count = count;
    return true;
}

/* What keeps a rule from meaning what its writer meant, or NULL. */
static const char *fault_of(const struct rule *rule)
{
    bool grants_work = rule->sql || rule->statements.count > 0;

    if (rule->users.count + rule->groups.count + rule->roles.count == 0) {
        return "names nobody; give it users, groups or roles";
    }
    if (grants_work && rule->targets.count == 0) {
        return "does not say where its sql or statements may run; add targets = {\"default\"}";
    }
    if (!grants_work && rule->targets.count > 0) {
        return "does not say what may run on its targets; add statements, or sql = true";
    }
    return NULL;
}

static bool load_rules(const struct loading *loading)
{
    struct policy *policy = loading->config->policy;
    unsigned count = cfg_size(loading->tree, "allow");
    struct rule *rules = arena_array(&policy->arena, count, sizeof *rules);

    for (unsigned i = 0; i < count; i++) {
        cfg_t *section = cfg_getnsec(loading->tree, "allow", i);
        if (!assign_all(loading, section, rule_settings, &rules[i], &policy->arena)) {
            return false;
        }
        if (fault_of(&rules[i]) != NULL) {
            return refuse_section(loading, section, fault_of(&rules[i]));
        }
    }
    policy->rules = rules;
    policy->rule_count = count;
    return true;
}

static void fit_connections(struct config *config)
{
    struct engine_settings *engine = &config->engine;

    if (engine->max_connections < engine->connections) {
        engine->max_connections = engine->connections;
    }
    config->limits.reserved_descriptors =
        engine->max_connections + HOME_DESCRIPTORS +
        WEBHOOK_CONNECTIONS * (uint32_t)engine->webhook_count +
        TARGET_DESCRIPTORS * (uint32_t)config->policy->catalog.target_count;
}

struct config *config_load(const struct config_source *source, struct error *error)
{
    cfg_t *tree = syntax_read(source->path, error);

    if (tree == NULL) {
        return NULL;
    }
    struct config *config = memory_zeroed(1, sizeof *config);
    struct loading loading = {.source = source, .tree = tree, .config = config, .error = error};

    config->policy = policy_new();
    config->endpoints.socket.activated_fd = -1;
    config->endpoints.only_client_fd = -1;
    if (source->path != NULL) {
        loading.folder = dirname(arena_string(&config->arena, source->path));
    }
    bool loaded = load_top(&loading) && load_targets(&loading) && load_queues(&loading) &&
                  load_webhooks(&loading) && load_rules(&loading) &&
                  engine_check_settings(&config->engine, error);
    cfg_free(tree);
    if (!loaded) {
        config_free(config);
        return NULL;
    }
    fit_connections(config);
    return config;
}

void config_free(struct config *config)
{
    if (config != NULL) {
        policy_release(config->policy);
        arena_free(&config->arena);
        free(config);
    }
}

void config_keep_fixed(struct config *config, const struct config *running)
{
    struct target_settings *targets = (struct target_settings *)config->engine.targets;

    for (size_t i = 0; top_settings[i].name != NULL; i++) {
        if (top_settings[i].fixed && strcmp(config->texts[i], running->texts[i]) != 0) {
            log_message(LOG_LEVEL_WARNING, "restart_needed",
                        "%s keeps its old value until the daemon is restarted",
                        top_settings[i].name);
        }
    }
    for (size_t i = 0; i < config->engine.target_count; i++) {
        if (targets[i].database == config->engine.database) {
            targets[i].database = running->engine.database;
        }
    }
    config->engine.database = running->engine.database;
}
