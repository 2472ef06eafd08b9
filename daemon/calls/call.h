/* A request in progress. Its method owns it until it calls call_succeed or call_fail, exactly once,
 * even if the caller has gone or was answered meanwhile. */
#pragma once

#include "calls/calls.h"
#include "home/writer.h"

enum {
    CALL_READ_TIMEOUT_MS = 60000
};

/* Gets the row of a group that the caller may see, and may take its strings. */
typedef void call_found(struct call *call, struct group_row *row, const struct pg_reply *reply);

/* See calls/wait.h. */
struct call_wait {
    struct timer *timer;
    bool timed_out;
    bool saw_settled;
    struct waiters *waiters; /* while it waits */
};

/* Of a call whose group is filed from SQL, and is not stored yet. */
struct filed_wait {
    int64_t since_us;
    int64_t pause_ms;
    bool is_over; /* no request stands in its way */
};

struct call {
    struct calls *calls;
    struct home *home;
    struct runner *runner;
    struct request *request;
    call_answer *answer; /* NULL once nobody waits for one */
    void *context;
    int64_t not_before_us; /* monotonic: it is not begun again sooner */
    bool abandoned;
    size_t abandoned_bytes;

    struct id group; /* once it is known */
    uint32_t round;  /* the one that the call is about, or 0 */
    struct replay replay;
    const struct accept_terms *terms; /* or NULL */
    struct call_wait wait;
    struct disconnect_guard *guard;
    struct unanswered_accepts *unanswered; /* of a submit that is begun again; see submit.c */
    const struct pg_reply *stats;          /* only while a request for `queue_stats` is answered */

    /* For call_look_up and call_write. */
    call_found *found;
    struct filed_wait filed;
    write_done *written;
    struct write write;
    struct call *prev, *next;
    struct call *prev_in_line, *next_in_line; /* among calls not yet begun, or in wait.waiters */
};

/* Takes the result's text. */
void call_succeed(struct call *call, struct buffer *result);
void call_fail(struct call *call, const struct error *error);
void call_refuse(struct call *call, enum error_code code, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
/* Fails with home_unavailable. */
void call_unavailable(struct call *call);
/* Ends a call that nobody waits for. */
void call_drop(struct call *call);
/* Gives the caller this error now; the call goes on without one. */
void call_cut_short(struct call *call, const struct error *error);
/* Queues the call, new or not, to be begun by a main step. It is refused if the daemon has no node
 * and gets none in time. */
void call_enqueue(struct call *call);

/* Each of these four ends the call, and returns NULL or false, if its condition does not hold. */

/* The home has a node. */
struct node *call_node(struct call *call);
/* The reply is PG_OK, and the daemon goes on. */
bool call_check(struct call *call, const struct pg_reply *reply);
/* The group was `found`, and is the caller's to see. */
bool call_may_see(struct call *call, bool found, const struct group_row *row);
/* The group's report is still kept. */
bool call_needs_report(struct call *call, const struct group_row *row);

/* Sends a read to the home, with a time limit. `done` gets the call as its context. */
void call_read(struct call *call, struct pg_request *request, pg_done *done);
/* A request that reads the group with the call's key. More statements may be added to it. */
struct pg_request *call_look_up_request(const struct call *call);
/* Sends that request. Ends the call unless there is such a group, the caller may see it and, once
 * the call has a `round`, it is still the call's `group`. If the group is only filed so far, the
 * call is begun again later. */
void call_look_up(struct call *call, struct pg_request *request, call_found *found);
/* Begins the call again once the request from SQL for its key is accepted, and else ends it. */
void call_await_filed(struct call *call);
/* Writes through the writer. Both functions get the call as their context. A write that fails ends
 * the call, and does not reach `written`. */
void call_write(struct call *call, write_compose *compose, write_done *written);
