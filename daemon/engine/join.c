/* Becoming a node: the home's schema is brought up to date, and then the node is entered there. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/backoff.h"
#include "base/memory.h"
#include "engine/state.h"
#include "home/clock.h"
#include "home/writer.h"
#include "runner/queues.h"
#include "runner/routes.h"
#include "runner/target.h"
#include "runner/targets.h"
#include "store/migrations.h"
#include "store/node.h"
#include "store/routes.h"

enum {
    REJOIN_DELAY_MIN_MS = 20,
    REJOIN_DELAY_MAX_MS = 640,
};

struct join {
    struct timer *timer;
    int64_t delay_ms;
    int64_t asked_us; /* see clock_ask */
    bool has_tried;
    bool has_joined;
};

static const char other_home_reason[] =
    "this is not the home that the daemon has been using, or its restore is under way; restart the "
    "daemon to have it take up another";

/* The home's first migration refuses an encoding with advice for a service's configuration. */
static bool advise_on_encoding(struct error *error)
{
    static const char refusal[] = "the home must be a UTF8 database, and its encoding is ";
    const char *found = strstr(error->message, refusal);
    if (!found) {
        return false;
    }
    const char *encoding = found + strlen(refusal);
    CLEANUP(memory_release) char *name = memory_bytes(encoding, strcspn(encoding, ";"));
    snprintf(error->message, sizeof error->message,
             "--database needs a database in UTF8, and this one is in %s. Dump it and restore it "
             "into one that is created with ENCODING 'UTF8'; or make it a target of a service "
             "whose own database is in UTF8, and leave out --database",
             name);
    memcpy(error->sqlstate, SQLSTATE_NOT_SHARED, sizeof error->sqlstate);
    return true;
}

/* The node that is joining, or NULL if it is lost or has been freed. */
static struct node *check_reply(const struct home *home, const struct pg_reply *reply,
                                const char *doing)
{
    if (home->node && reply->status != PG_OK) {
        struct error error = reply->error;
        bool has_own_words = strcmp(error.sqlstate, SQLSTATE_NOT_SHARED) == 0 ||
                             strcmp(error.sqlstate, SQLSTATE_NO_SCHEMA) == 0;
        has_own_words |= home->settings.is_private && advise_on_encoding(&error);
        if (!has_own_words) {
            error_prefix(&error, "cannot %s: ", doing);
        }
        node_lose(home->node, &error);
    }
    return home->node && home->node->state == NODE_JOINING ? home->node : NULL;
}

/* All of a node's connections must reach one database. The next node may follow the home to a copy.
 */
static void require_home(struct home *home, bool or_copy)
{
    const char *identity = home->identity;
    CLEANUP(memory_release)
    char *required =
        memory_bytes(identity, or_copy ? identity_mark_length(identity) : strlen(identity));
    pg_server_require(home->server, IDENTITY_TEST, required, other_home_reason);
}

static void on_joined(void *context, const struct pg_reply *reply)
{
    struct engine *engine = context;
    struct home *home = engine->home;
    struct node *node = check_reply(home, reply, "join the home");
    if (!node) {
        return;
    }
    struct pg_row row = pg_first_row(reply, &sql_join_nodes);
    pg_read_copy(&row, "server_version", home->server_version, sizeof home->server_version);
    relay_set_peers_watching(engine->relay, pg_read_boolean(&row, "peers_watching"));
    id_follow(pg_read_id(&row, "newest_group"));
    row = pg_first_row(reply, &sql_open_home);
    home->installation = pg_read_id(&row, "installation");
    engine->join->has_joined = true;
    engine->rejoins += node->id != home->instance;
    runner_join(engine->runner);
    clock_hear(node, engine->join->asked_us, reply);
    node->joined_at_us = timestamp_monotonic_us();
    node_set_joined(node);
    engine->heartbeat =
        heartbeat_new(node, &(struct heartbeat_listeners){engine->runner, engine->inbox,
                                                          engine->relay, &engine->takeover,
                                                          engine->scheduler, engine->webhooks});
    routes_update(engine->runner, reply);
    queues_update(engine->runner, reply);
    calls_resume(engine->calls);
    if (home->starting) {
        takeover_begin(&engine->takeover);
    }
}

static void on_migrated(void *context, const struct pg_reply *reply)
{
    struct engine *engine = context;
    struct home *home = engine->home;
    struct join *join = engine->join;
    struct node *node = check_reply(home, reply, "set up the schema \"settle\"");
    struct migrated migrated;
    struct error error;
    if (!node) {
        return;
    }
    if (!migrations_check(reply, true, &migrated, &error)) {
        node_refuse(node, &error);
        return;
    }
    home->schema_version = migrated.version;
    free(home->identity);
    home->identity = memory_string(migrated.identity);
    require_home(home, false);
    targets_find_home(engine->runner);
    /* Peers tell a process's first node by its id being the instance. */
    node->id = join->has_tried ? node_random_id() : home->instance;
    join->has_tried = true;
    struct pg_request *request = pg_request_new();
    store_join(request, node->id, home->instance, home->settings.lease_ms);
    pg_request_query(request, SQL(open_home, .followed = pg_boolean(join->has_joined)));
    if (home->settings.is_private) {
        pg_request_query(request, SQL(join_privately, .node = pg_bigint(node->id)));
    } else {
        bool elsewhere = target_find(engine->runner, SPEC_DEFAULT_TARGET)->remote;
        pg_request_query(request, SQL(join_as_service, .default_elsewhere = pg_boolean(elsewhere)));
        webhooks_compose_declaration(home, request);
    }
    routes_ask(engine->runner, request);
    queues_ask(engine->runner, request);
    join->asked_us = clock_ask(request);
    pg_pool_send(writer_session(node->writer), request, on_joined, engine);
}

static void begin(void *context)
{
    struct engine *engine = context;
    struct home *home = engine->home;
    if (home->stopping) {
        return;
    }
    struct node *node = memory_zeroed(1, sizeof *node);
    node->home = home;
    node->writer = writer_new(node);
    home->node = node;
    if (home->identity) {
        require_home(home, true);
    }
    struct pg_request *request = pg_request_new();
    store_migrate(request, &(struct migration_options){
                               .home = true,
                               .subscribers_ready = home->settings.subscribers_ready,
                               .is_private = home->settings.is_private,
                               .keeps_schema = home->settings.keeps_schema,
                           });
    pg_pool_send(writer_session(node->writer), request, on_migrated, engine);
}

void join_drop_node(struct engine *engine)
{
    struct home *home = engine->home;
    struct join *join = engine->join;
    struct node *node = home->node;
    home->node = NULL;
    relay_set_peers_watching(engine->relay, false);
    runner_drop_groups(engine->runner);
    writer_free(node->writer);
    heartbeat_free(engine->heartbeat);
    engine->heartbeat = NULL;
    runner_leave(engine->runner);
    free(node);
    if (!home->stopping && !home->closing && !home->refused) {
        join->delay_ms = backoff_next_ms(home->join_failed ? join->delay_ms : 0,
                                         REJOIN_DELAY_MIN_MS, REJOIN_DELAY_MAX_MS);
        timer_set_ms(join->timer, join->delay_ms);
    }
}

struct join *join_new(struct engine *engine)
{
    struct join *join = memory_zeroed(1, sizeof *join);
    *join = (struct join){timer_new(engine->home->base, begin, engine), REJOIN_DELAY_MIN_MS};
    timer_set_ms(join->timer, 0);
    return join;
}

void join_free(struct join *join)
{
    timer_free(join->timer);
    free(join);
}
