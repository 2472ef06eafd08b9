/* What the engine's duties share. The engine lasts as long as the process; its node lasts from a
 * join until the writing connection is lost, and takes the core and the owned groups with it. */
#pragma once

#include "base/arena.h"
#include "base/hash.h"
#include "base/id.h"
#include "core/core.h"
#include "engine/engine.h"
#include "loop/worker.h"
#include "pg/pool.h"
#include "store/group_row.h"

struct node {
    struct engine *engine;
    int64_t id;
    bool joined;
    bool lost;                               /* it is about to be freed */
    int64_t join_asked_us, clock_stepped_us; /* monotonic; see engine/clock.h */
    struct core *core;
    struct writer *writer;
    struct heartbeat *heartbeat;
    struct adoption *adoption;
    struct queue_table *queues;
    struct routes *routes;
    struct loaded *owned;      /* by key */
    uint32_t loading;          /* of those, how many are not in the core yet */
    size_t owned_bytes;        /* the memory of those that are */
    uint32_t accepting;        /* accepts that are out and name the node as the owner */
    struct job_work *attempts; /* by id */
    uint64_t probes;           /* so far */
};

struct disk {
    struct error failure; /* the message is empty while there is none */
    int64_t failed_at_us; /* monotonic */
    bool checking;
};

struct engine {
    struct event_base *base;
    struct engine_hooks hooks;
    struct engine_settings settings;
    struct arena settings_arena;
    struct engine_stats stats;
    int64_t instance;
    int64_t started_at_us;

    struct pg_context *pg;
    struct pg_server *home;
    struct pg_pool *reads; /* the home's, for all that does not go through the writer */
    struct worker *worker;
    struct target **targets;
    uint32_t target_count;
    struct move *moves;

    struct node *node; /* or NULL; see engine_node */
    struct event *join_timer;
    struct error trouble;      /* why there is no node */
    int64_t homeless_since_us; /* monotonic */
    struct disk disk;
    uint32_t failed_joins;
    bool has_tried_joining;
    bool has_joined;
    bool refused;            /* by a pooler or a newer schema: there will be no other node */
    uint32_t takeover_turns; /* 0 unless one is under way */
    char server_version[64];
    uint32_t schema_version;
    struct id installation; /* these two are known from the first join on */
    char *home_identity;

    struct event *pump;
    struct event *core_timer;
    int64_t core_timer_at_us;
    struct event *tick;
    struct deferred *deferred;

    struct call *calls; /* every call that exists */
    struct call *fresh; /* not begun */
    struct waiting *waiting;
    struct tether *tethers;        /* by key */
    struct tether *loose_tethers;  /* without waiters, which the home has yet to hear */
    struct reading *long_readings; /* of documents in parts; only the first is under way */
    struct report *long_reports;   /* that wait for their turn */
    uint32_t long_reports_begun;
    size_t kept_bytes;     /* of all groups' kept results */
    struct loaded *recent; /* a big settled group, kept a moment for its next page */
    int64_t recent_at_us;

    struct suspects *suspects;
    struct inbox *inbox;
    struct pruner *pruner;
    struct relay *relay;
    bool watching;       /* some client of ours watches */
    bool peers_watching; /* some client of a peer does */

    struct stop *stop; /* set from engine_stop on */
    bool closing;      /* inside engine_free: callbacks only release what they hold */
};

/* The node, if it has joined and is not lost. */
static inline struct node *engine_node(const struct engine *engine)
{
    struct node *node = engine->node;
    return node && node->joined && !node->lost ? node : NULL;
}

static inline bool engine_is_healthy(const struct engine *engine)
{
    return engine_node(engine) && !engine->stop && !engine->disk.failure.message[0];
}

/* Has new calls begun, the core's actions carried out and the writes sent, in this pass of the
 * loop. Call it after every event given to the core. */
void engine_pump(struct engine *engine);
/* Calls `task` once after the delay, or in engine_free with `closing` set. */
void engine_defer(struct engine *engine, int64_t delay_ms, void (*task)(void *), void *context);
/* Logs the event as the group's, and passes it to watchers. */
void engine_publish(struct engine *engine, const struct group_row *row, struct group_event event);
/* The refusal for a call that needs a node when there is none, or when the engine is stopping. */
struct error engine_unavailable(const struct engine *engine);
