/* The daemon behind the socket: joins the home as a node, carries out the core's actions and
 * answers calls. The caller owns the engine; the engine copies its settings. */
#pragma once

#include <event2/event.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/buffer.h"
#include "base/error.h"
#include "home/settings.h"
#include "model/caller.h"
#include "model/event.h"
#include "model/request.h"

struct engine;
struct call;

struct engine_hooks {
    /* Each event of this daemon and, while engine_set_watching is on, of its peers. */
    void (*event)(void *context, const struct group_event *event);
    /* The node has joined the home, or is without one for the given reason. */
    void (*health)(void *context, bool healthy, const char *message);
    /* The engine cannot go on: a pooler, or a schema newer than this program. */
    void (*fatal)(void *context, const struct error *error);
    /* engine_stop has finished. */
    void (*stopped)(void *context);
    /* For a request from SQL, or a schedule's run. Does what the socket does for its callers: binds
     * the spec if there is one, sets `admin`, and permits or refuses. */
    bool (*admit)(void *context, const struct caller *caller, struct request *request,
                  struct error *error);
    /* For `info`. */
    size_t (*client_count)(void *context);
    void *context;
};

/* Totals since the start. */
struct engine_stats {
    bool healthy;
    uint64_t groups_loaded;
    size_t groups_bytes;
    size_t abandoned_calls; /* that are still being carried out */
    size_t abandoned_bytes; /* of their groups */
    uint64_t commits_in_doubt;
    uint64_t commits_in_doubt_now;
    uint64_t takeovers;
    uint64_t rejoins;
    uint64_t requests_refused; /* of those filed from SQL */
};

struct target_stats {
    const char *name;
    uint32_t size;
    uint32_t connections;
    uint32_t busy;
    bool down; /* it is known to be out of reach */
};

/* On all daemons together. */
struct queue_stats {
    const char *name;
    bool paused;
    int64_t groups;           /* unsettled */
    int64_t waiting, running; /* jobs */
    int64_t oldest_at_us;     /* 0: no group is due */
};

struct home_stats {
    int64_t held_sequences;
    int64_t schedules, paused_schedules, overdue_schedules;
};

struct webhook_stats {
    const char *name;
    int64_t backlog, dropped;
};

/* Exactly one of `error` and `result` is set. The callback may take the result's text. */
typedef void engine_answer(void *context, const struct error *error, struct buffer *result);

/* Refuses a conninfo that libpq cannot read, naming the target. Connects to nothing. */
bool engine_check_settings(const struct engine_settings *settings, struct error *error);
/* Starts to join, and keeps trying. No hook runs before the loop does. */
struct engine *engine_new(struct event_base *base, const struct engine_settings *settings,
                          const struct engine_hooks *hooks);
void engine_reload(struct engine *engine, const struct engine_settings *settings);
/* Refuses new work, lets running jobs finish for the drain timeout, rolls the rest back, hands the
 * groups back and answers every call. Ends within drain_timeout + cancel_grace + 3 s whatever the
 * database does; a second call cuts the drain short. */
void engine_stop(struct engine *engine);
/* False once it is stopping, unless a peer can run what it accepts meanwhile. */
bool engine_takes_groups(const struct engine *engine);
/* Calls no hook and answers no call. */
void engine_free(struct engine *engine);

/* Takes the request. `answer` is called once, from the loop and never from inside this call, unless
 * the call is abandoned first. METHOD_WATCH is answered once peers have been told to relay. */
struct call *engine_call(struct engine *engine, struct request *request, engine_answer *answer,
                         void *context);
/* The caller is gone. What it asked for goes on, and `abort_on_disconnect` may fire. */
void engine_abandon(struct call *call);
void engine_set_watching(struct engine *engine, bool watching);

struct engine_stats engine_stats(const struct engine *engine);
/* False when `index` is past the last target. The strings last until the loop runs on. */
bool engine_target_stats(const struct engine *engine, size_t index, struct target_stats *stats);
/* The same for queues, inside the answer to an `info` that asked for `queue_stats`. */
bool engine_queue_stats(const struct call *call, size_t index, struct queue_stats *stats);
/* Likewise. */
struct home_stats engine_home_stats(const struct call *call);
/* Likewise: the names of overdue schedules, up to a limit, and then NULL. */
const char *engine_overdue_schedule(const struct call *call, size_t index);
/* False when `index` is past the last webhook. */
bool engine_webhook_stats(const struct engine *engine, size_t index, struct webhook_stats *stats);
