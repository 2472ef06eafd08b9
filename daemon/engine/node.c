#include "engine/node.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/crypto.h"
#include "base/log.h"
#include "base/memory.h"
#include "base/timestamp.h"
#include "engine/adopt.h"
#include "engine/clock.h"
#include "engine/dispatch.h"
#include "engine/duties.h"
#include "engine/owned.h"
#include "engine/queues.h"
#include "engine/routes.h"
#include "engine/target.h"
#include "engine/tether.h"
#include "pg/connection.h"
#include "store/migrations.h"
#include "store/node.h"
#include "store/routes.h"

enum {
    REJOIN_DELAY_MIN_MS = 20,
    REJOIN_DOUBLINGS_MAX = 5,
    ID_BITS = 52,
};

/* The results of the request that joins, as far as they are counted from the first. */
enum join_result {
    JOIN_NODE,
    JOIN_INSTALLATION,
    JOIN_ROUTES
};

static const char other_home_reason[] =
    "this is not the home that the daemon has been using, or its restore is under way; restart the "
    "daemon to have it take up another";

int64_t node_random_id(void)
{
    uint64_t random;
    crypto_prepare();
    randombytes_buf(&random, sizeof random);
    return (int64_t)(random >> (64 - ID_BITS)) + 1;
}

void node_lose(struct node *node, const struct error *why)
{
    struct engine *engine = node->engine;
    if (node->lost) {
        return;
    }
    node->lost = true;
    if (!engine->stop && !engine->closing && strcmp(engine->trouble.message, why->message) != 0) {
        log_message(LOG_LEVEL_WARNING, node->joined ? "home_lost" : "home_unreachable", "%s",
                    why->message);
        engine->hooks.health(engine->hooks.context, false, why->message);
    }
    engine->trouble = *why;
    engine->trouble.code = ERROR_UNAVAILABLE;
    if (node->joined) {
        engine->homeless_since_us = timestamp_monotonic_us();
    }
    engine->failed_joins = node->joined ? 0 : engine->failed_joins + 1;
    engine_pump(engine);
}

void node_refuse(struct node *node, const struct error *why)
{
    struct engine *engine = node->engine;
    engine->refused = true;
    engine->trouble = *why;
    node_lose(node, why);
    engine->hooks.fatal(engine->hooks.context, why);
}

static bool check_reply(struct node *node, const struct pg_reply *reply, const char *doing)
{
    if (reply->status != PG_OK && !node->lost) {
        struct error error = reply->error;
        error_prefix(&error, "cannot %s: ", doing);
        node_lose(node, &error);
    }
    return !node->lost;
}

/* All of a node's connections must reach one database. The next node may follow the home to a copy.
 */
static void require_home(struct engine *engine, bool or_copy)
{
    const char *identity = engine->home_identity;
    CLEANUP(memory_release)
    char *required =
        memory_bytes(identity, or_copy ? identity_mark_length(identity) : strlen(identity));
    pg_server_require(engine->home, IDENTITY_TEST, required, other_home_reason);
}

static void on_joined(void *context, const struct pg_reply *reply)
{
    struct node *node = context;
    struct engine *engine = node->engine;
    if (!check_reply(node, reply, "join the home")) {
        return;
    }
    struct row row = row_at(reply->results[JOIN_NODE], 0);
    row_copy(&row, engine->server_version, sizeof engine->server_version);
    engine->peers_watching = row_boolean(&row);
    id_follow(row_id(&row));
    row = row_at(reply->results[JOIN_INSTALLATION], 0);
    engine->installation = row_id(&row);
    engine->has_joined = true;
    node->core = core_new((uint64_t)node->id);
    clock_hear(node, node->join_asked_us, reply);
    node->joined = true;
    node->adoption = adoption_new(node);
    node->heartbeat = heartbeat_new(node);
    targets_join(node);
    routes_update(node, reply->results + JOIN_ROUTES);
    queues_update(node, reply->results[reply->count - 2]);
    engine->stats.rejoins += node->id != engine->instance;
    engine->trouble.message[0] = '\0';
    log_message(LOG_LEVEL_INFO, "joined", "as node %" PRId64 ", on PostgreSQL %s", node->id,
                engine->server_version);
    engine->hooks.health(engine->hooks.context, true, NULL);
    tethers_resume(engine);
    engine_pump(engine);
}

static void on_migrated(void *context, const struct pg_reply *reply)
{
    struct node *node = context;
    struct engine *engine = node->engine;
    struct migrated migrated;
    struct error error;
    if (!check_reply(node, reply, "set up the schema \"settle\"")) {
        return;
    }
    if (!migrations_check(reply, true, &migrated, &error)) {
        node_refuse(node, &error);
        return;
    }
    engine->schema_version = migrated.version;
    free(engine->home_identity);
    engine->home_identity = memory_string(migrated.identity);
    require_home(engine, false);
    targets_find_home(engine);
    /* Peers tell a process's first node by its id being the instance. */
    node->id = engine->has_tried_joining ? node_random_id() : engine->instance;
    engine->has_tried_joining = true;
    struct pg_request *request = pg_request_new();
    store_join(request, node->id, engine->instance, engine->settings.lease_ms);
    store_open_home(request, engine->has_joined);
    routes_ask(node, request);
    queues_ask(node, request);
    node->join_asked_us = clock_ask(request);
    pg_pool_send(writer_session(node->writer), request, on_joined, node);
}

void node_join(struct engine *engine)
{
    struct node *node = memory_zeroed(1, sizeof *node);
    node->engine = engine;
    node->writer = writer_new(node);
    engine->node = node;
    struct pg_request *request = pg_request_new();
    if (engine->home_identity) {
        require_home(engine, true);
    }
    store_migrate(request, &(struct migration_options){
                               .home = true,
                               .subscribers_ready = engine->settings.subscribers_ready,
                           });
    pg_pool_send(writer_session(node->writer), request, on_migrated, node);
}

void node_free(struct node *node)
{
    struct engine *engine = node->engine;
    engine->node = NULL;
    engine->peers_watching = false;
    targets_leave(engine);
    dispatch_clear(node);
    if (node->core) {
        core_free(node->core);
    }
    owned_drop_all(node);
    writer_free(node->writer);
    heartbeat_free(node->heartbeat);
    adoption_free(node->adoption);
    queues_free(node);
    routes_free(node);
    free(node);
    if (!engine->stop && !engine->closing && !engine->refused) {
        uint32_t doublings = engine->failed_joins < REJOIN_DOUBLINGS_MAX ? engine->failed_joins
                                                                         : REJOIN_DOUBLINGS_MAX;
        pg_timer_set(engine->join_timer, (int64_t)REJOIN_DELAY_MIN_MS << doublings);
    }
}
