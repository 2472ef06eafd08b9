#include "app/config.h"

#include <libgen.h>
#include <stdlib.h>
#include <string.h>

#include "app/access.h"
#include "app/statements.h"
#include "base/memory.h"
#include "model/glob.h"

enum {
    TARGET_NAME_MAX = 63,
    /* The writer, the heartbeat and the others that run no job. */
    HOME_DESCRIPTORS = 8,
    /* Also the tries at a silent target, which max_connections does not count. */
    TARGET_DESCRIPTORS = 4,
};

static bool load_top(const struct loading *loading)
{
    struct config *config = loading->config;
    size_t count = settings_count(top_settings);

    config->texts = arena_array(&config->arena, count, sizeof *config->texts);
    for (size_t i = 0; i < count; i++) {
        config->texts[i] =
            arena_string(&config->arena, loading_text(loading, loading->tree, &top_settings[i], 0));
    }
    if (!loading_assign(loading, loading->tree, top_settings, config, &config->arena)) {
        return false;
    }
    if (!engine_check_settings(&config->engine, loading->error)) {
        return loading_blame(loading, loading->tree, "database", 0);
    }
    if (config->collector.header[0] != '\0' && config->collector.url[0] == '\0') {
        error_set(loading->error, ERROR_INVALID, "is for the address of otlp, which is not set");
        return loading_blame(loading, loading->tree, "otlp_header", 0);
    }
    return config->statements[0] == '\0' ||
           statements_load(config->statements, config->policy, loading->error) ||
           loading_blame(loading, loading->tree, "statements", 0);
}

static bool load_target(const struct loading *loading, cfg_t *section,
                        struct target_settings *target)
{
    struct config *config = loading->config;
    const char *name = cfg_title(section);
    struct engine_settings alone = config->engine;

    if (name[0] == '\0' || strlen(name) > TARGET_NAME_MAX || strpbrk(name, "*?[]\\,") != NULL) {
        return loading_refuse(loading, section,
                              "a name has 1 to 63 bytes, and none of * ? [ ] \\ or a comma");
    }
    target->name = arena_string(&config->arena, name);
    if (!loading_assign(loading, section, target_settings, target, &config->arena)) {
        return false;
    }
    if (cfg_size(section, "database") == 0) {
        if (strcmp(name, SPEC_DEFAULT_TARGET) != 0) {
            return loading_refuse(loading, section, "needs a database");
        }
        target->database = config->engine.database;
    }
    alone.targets = target;
    alone.target_count = 1;
    return engine_check_settings(&alone, loading->error) ||
           loading_blame(loading, section, "database", 0);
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
            return loading_refuse(loading, section, "a name has 1 to 63 bytes");
        }
        if (!loading_assign(loading, section, queue_settings, &queues[i], &config->arena)) {
            return false;
        }
        if (queues[i].reserve > 0 && is_glob(queues[i].name)) {
            return loading_refuse(loading, section,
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
        return loading_refuse(loading, section, "a name has 1 to 63 bytes");
    }
    if (cfg_size(section, "url") == 0 || cfg_size(section, "secret") == 0) {
        return loading_refuse(loading, section, "needs a url and a secret");
    }
    if (!loading_assign(loading, section, webhook_settings, webhook, &loading->config->arena)) {
        return false;
    }
    if (webhook->events == 0 && (cfg_getopt(section, "events")->flags & CFGF_MODIFIED)) {
        return loading_refuse(loading, section,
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

static void fit_connections(struct config *config)
{
    struct engine_settings *engine = &config->engine;
    uint32_t listeners =
        (config->endpoints.listen.length > 0) + (config->endpoints.metrics.length > 0);

    if (engine->max_connections < engine->connections) {
        engine->max_connections = engine->connections;
    }
    config->limits.reserved_descriptors =
        engine->max_connections + HOME_DESCRIPTORS + HTTP_STRANGERS_MAX * listeners +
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
                  load_webhooks(&loading) && access_load(&loading) &&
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
        tls_release(config->tls);
        buffer_free(&config->warnings);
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
    /* The address stays, and so does whether it has TLS. */
    if (config->tls_failure != NULL || (config->tls != NULL && tls_has_expired(config->tls))) {
        log_message(LOG_LEVEL_ERROR, "certificate_kept", "the old certificate stays in use: %s",
                    config->tls_failure != NULL ? config->tls_failure : "the new one has expired");
        tls_release(config->tls);
        config->tls = NULL;
    } else if ((config->tls == NULL) != (running->tls == NULL)) {
        log_message(LOG_LEVEL_WARNING, "restart_needed",
                    "TLS stays %s until the daemon is restarted", running->tls ? "on" : "off");
        tls_release(config->tls);
        config->tls = NULL;
    }
    for (size_t i = 0; i < config->engine.target_count; i++) {
        if (targets[i].database == config->engine.database) {
            targets[i].database = running->engine.database;
        }
    }
    config->engine.database = running->engine.database;
}
