/* The daemon's access to its home database. It lasts as long as the process, through any number of
 * nodes, and the layers above reach the loop and the settings through it. */
#pragma once

#include "base/arena.h"
#include "base/id.h"
#include "base/timestamp.h"
#include "home/node.h"
#include "home/settings.h"
#include "loop/timer.h"
#include "loop/worker.h"
#include "model/event.h"
#include "pg/pool.h"

struct home_hooks {
    /* The main step is due: see home_wake. */
    timer_callback *woken;
    void (*event)(void *context, const struct group_event *event);
    /* The daemon can work, or cannot for the given reason. */
    void (*health)(void *context, bool healthy, const char *message);
    /* No node will ever be accepted. */
    void (*fatal)(void *context, const struct error *error);
    /* The home's clock is now this far ahead of the monotonic one. */
    void (*clock_moved)(void *context, int64_t offset_us, int64_t now_us);
    /* A write has let the next group of a sequence start, which now waits to be adopted. */
    void (*sequence_advanced)(void *context);
    void *context;
};

/* See home/disk.h. */
struct disk {
    struct error failure; /* the message is empty while there is none */
    int64_t failed_at_us; /* monotonic */
    bool checking;
};

/* What all groups in memory share; see home/group_view.h. */
struct group_views {
    /* Of documents in parts, for clients and to run. Only the first of each is under way. */
    struct reading *long_readings[2];
    size_t kept_bytes;         /* of all groups' kept results */
    struct group_view *recent; /* a big settled group, kept a moment for its next page */
    int64_t recent_at_us;      /* monotonic */
};

struct home {
    struct event_base *base;
    struct home_hooks hooks;
    struct engine_settings settings;
    struct arena settings_arena;
    int64_t instance; /* names this process to its peers, whichever node it has */
    int64_t started_at_us;

    struct pg_context *pg;
    struct pg_server *server;
    /* For all that does not go through the writer. Clients' calls use the first pool and the first
     * thread, so that they cannot delay takeover, adoption or a running group, which use the
     * others. */
    struct pg_pool *reads, *own_reads;
    struct worker *worker, *own_worker;
    struct timer *wake;
    struct deferred *deferred;
    struct group_views views;

    struct node *node;             /* or NULL; see home_node */
    struct error last_error;       /* why there is no node */
    int64_t disconnected_since_us; /* monotonic */
    bool join_failed;              /* since the last node that joined */
    bool refused;                  /* by a pooler or a newer schema: there will be no other node */
    bool starting; /* a private daemon has yet to join, and to take over from dead nodes */
    bool stopping; /* the daemon is shutting down, and takes no new work */
    bool closing;  /* it is being freed: callbacks only release what they hold */
    struct disk disk;

    /* These are known from the first join on. */
    char server_version[64];
    uint32_t schema_version;
    struct id installation;
    char *identity;
};

/* Copies the settings. Connects to nothing yet. */
struct home *home_new(struct event_base *base, const struct engine_settings *settings,
                      const struct home_hooks *hooks);
void home_configure(struct home *home, const struct engine_settings *settings);
/* Runs every callback that is still owed. `closing` must be set. */
void home_close(struct home *home);
void home_free(struct home *home);

/* The node, if it has joined and is not lost. */
static inline struct node *home_node(const struct home *home)
{
    return home->node && home->node->state == NODE_JOINED ? home->node : NULL;
}

static inline bool home_is_healthy(const struct home *home)
{
    return home_node(home) && !home->stopping && !home->disk.failure.message[0];
}

/* A daemon that is stopping goes on accepting groups while a peer can run them. */
bool home_takes_groups(const struct home *home);
/* The refusal for a call that needs a node when there is none, or when the daemon is stopping. */
struct error home_unavailable(const struct home *home);
/* Has new calls begun, the core's actions carried out and the writes sent, in this pass of the
 * loop. Call it after every event given to the core. */
void home_wake(struct home *home);
/* Calls `task` once after the delay, or in home_close. */
void home_defer(struct home *home, int64_t delay_ms, timer_callback *task, void *context);
