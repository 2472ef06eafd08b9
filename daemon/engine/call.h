/* A request in progress. Its method owns it until it calls call_succeed or call_fail, exactly once,
 * even if the caller has gone or was answered meanwhile. */
#pragma once

#include "engine/state.h"
#include "store/group_row.h"

enum {
    DOUBTED_ACCEPTS_MAX = 3
};

struct call {
    struct engine *engine;
    struct request *request;
    engine_answer *answer; /* NULL once nobody waits for one */
    void *context;
    struct event *timer;
    bool timed_out;
    bool replayed;
    bool id_unrecorded; /* the group had no room for another attachment, or no report */
    const char *differs, *further_targets; /* of a replay: JSON, in the request's arena */
    bool abandoned;
    size_t abandoned_bytes; /* its share of the engine's */
    bool saw_settled;
    struct id group;       /* once it is known */
    uint32_t round;        /* the one that the call is about */
    struct vigil *vigil;   /* while it waits */
    struct tether *tether; /* for abort_on_disconnect */
    /* The ids under which a submit's writes went unanswered: a group with one is its own. */
    struct id doubted[DOUBTED_ACCEPTS_MAX];
    uint32_t doubted_count;
    struct call *prev, *next;
    struct call *prev_in_line, *next_in_line; /* among the fresh calls, or in its vigil */
};

/* Takes the result's text. */
void call_succeed(struct call *call, struct buffer *result);
void call_fail(struct call *call, const struct error *error);
void call_refuse(struct call *call, enum error_code code, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
/* Ends a call that nobody waits for. */
void call_drop(struct call *call);
/* Ends the call and returns NULL unless the engine has a node. */
struct node *call_node(struct call *call);
/* Ends the call and returns false unless the reply is PG_OK and the engine goes on. */
bool call_check(struct call *call, const struct pg_reply *reply);
/* Ends the call and returns false unless the group was `found` and is the caller's to see. */
bool call_may_reach(struct call *call, bool found, const struct group_row *row);
/* Ends the call and returns false if the group's report is gone. */
bool call_needs_report(struct call *call, const struct group_row *row);
/* Sends a read to the home, with a time limit. `done` gets the call as its context. */
void call_read(struct call *call, struct pg_request *request, pg_done *done);
/* Gives the caller this error now; the call goes on without one. */
void call_cut_short(struct call *call, const struct error *error);

/* Has the call begun afresh once there is a node, or refused if none comes within the lease. */
void call_begin_again(struct call *call);
/* Begins the fresh calls, unless a join that may yet succeed is worth waiting for. */
void calls_begin(struct engine *engine);
/* Cuts every call short, and ends those that only wait. */
void calls_dismiss(struct engine *engine, const struct error *error);

/* The methods. All but `info` begin only while the engine has a node, which may be gone by the time
 * of any callback. */
void submit_begin(struct call *call);
void wait_begin(struct call *call);
void order_begin(struct call *call); /* abort, pause and resume of one group */
void signal_begin(struct call *call);
void queue_order_begin(struct call *call);
void change_begin(struct call *call); /* retry, undo and resolve */
void amend_begin(struct call *call);
void forget_begin(struct call *call);
void reconcile_begin(struct call *call);
void list_begin(struct call *call);
void watch_begin_call(struct call *call);
void check_begin(struct call *call);
void move_begin(struct call *call);
void info_begin(struct call *call);
