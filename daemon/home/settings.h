/* What the configuration tells the engine. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct target_settings {
    const char *name;
    const char *database;
    uint32_t connections; /* 0: as engine_settings.connections */
    bool subscribers_ready;
};

struct queue_settings {
    const char *name;
    uint32_t concurrency; /* 0: no limit */
    double rate;          /* 0: no limit */
    uint32_t reserve;
    uint32_t tenant_concurrency; /* these two hold for each tenant; 0: no limit */
    double tenant_rate;
};

enum {
    WEBHOOK_SETTLED = 0, /* the event that a group asks for */
    WEBHOOK_EVENTS = 7,
    WEBHOOK_CONNECTIONS = 8, /* that a daemon has to one endpoint at most */
};

extern const char *const webhook_event_names[WEBHOOK_EVENTS];

struct webhook_settings {
    const char *name;
    const char *url;
    const char *secret;
    uint32_t events; /* a bit for each of webhook_event_names */
    uint32_t max_backlog;
    int64_t timeout_ms;
};

struct engine_settings {
    const char *database; /* the home; a change needs a restart */
    uint32_t connections;
    uint32_t max_connections;
    uint32_t max_groups;
    uint32_t max_groups_mb;
    bool is_private;   /* the daemon lasts as long as one command, and runs only its groups */
    bool keeps_schema; /* it neither creates nor upgrades the home's schema */
    bool shared_flush;
    bool subscribers_ready; /* the home's */
    int64_t cancel_grace_ms;
    int64_t lease_ms;
    int64_t drain_timeout_ms;
    int64_t connect_timeout_ms;
    int64_t silence_timeout_ms;
    int64_t idle_timeout_ms;
    int64_t key_retain_ms; /* these two may be SPEC_RETAIN_FOREVER */
    int64_t job_key_retain_ms;
    int64_t request_wait_ms;
    int64_t request_retain_ms;
    int64_t prune_interval_ms;
    const char *role_owners; /* a JSON object of the owner of each role that has one */
    const struct target_settings *targets; /* `default` is the home unless it is among them */
    size_t target_count;
    const struct queue_settings *queues;
    size_t queue_count;
    const struct webhook_settings *webhooks;
    size_t webhook_count;
};
