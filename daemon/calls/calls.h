/* The requests in progress, whether they came from a client or from SQL. */
#pragma once

#include "calls/relay.h"
#include "model/caller.h"
#include "model/request.h"
#include "runner/runner.h"
#include "webhooks/webhooks.h"

struct calls;
struct call;

/* Exactly one of `error` and `result` is set. The callback may take the result's text. */
typedef void call_answer(void *context, const struct error *error, struct buffer *result);

/* What an answer says of a key that was already taken. The texts are JSON arrays; `differs` is
 * NULL if nothing does. */
struct replay {
    bool replayed;
    bool id_unrecorded; /* the group had no room for another attachment, or no report */
    const char *differs;
    const char *further_targets;
};

struct calls_hooks {
    /* Does for this caller what the socket does for its own: binds the spec if there is one, sets
     * `user` and `admin`, and permits or refuses. */
    bool (*admit)(void *context, const struct caller *caller, struct request *request,
                  struct error *error);
    size_t (*client_count)(void *context); /* for `info` */
    void *context;
};

/* Statements that share the transaction of an accept. Those `before` it set settle.cleared, which
 * says whether it happens. A submit with terms is never a replay: if it is not accepted, it fails.
 */
struct accept_terms {
    void (*before)(void *context, struct pg_request *request);
    void (*after)(void *context, struct pg_request *request, struct id group);
    void (*stored)(void *context, const struct pg_reply *reply);
    void *context;
};

/* The calls that are still being carried out for callers who have gone. */
struct abandoned {
    size_t count;
    size_t bytes; /* of their groups */
};

struct calls *calls_new(struct home *home, struct runner *runner, struct relay *relay,
                        const struct webhooks *webhooks, const struct calls_hooks *hooks);
/* No call may be left. */
void calls_free(struct calls *calls);

/* Takes the request. `answer` is called once, from the loop and never from inside this call, unless
 * the call is abandoned first. */
struct call *calls_add(struct calls *calls, struct request *request, call_answer *answer,
                       void *context);
/* For a submit that has just been added. The terms must last until its answer. */
void call_set_terms(struct call *call, const struct accept_terms *terms);
/* See calls_hooks. */
bool calls_admit(const struct calls *calls, const struct caller *caller, struct request *request,
                 struct error *error);
/* The caller is gone. What it asked for goes on, and `abort_on_disconnect` may fire. */
void call_abandon(struct call *call);
/* For use inside the call's `answer`. */
const struct replay *call_replay(const struct call *call);

/* Begins the new calls, unless a join that may yet succeed is worth waiting for. */
void calls_begin(struct calls *calls);
/* Answers those that wait for the group, if it has got far enough; see runner_hooks. */
void calls_review_group(struct calls *calls, struct group_view *view);
/* There is a node again: tells the home of the clients that left meanwhile. */
void calls_resume(struct calls *calls);
struct abandoned calls_abandoned(const struct calls *calls);
bool calls_owe_an_answer(const struct calls *calls);
/* Adds to a PostgreSQL array the ids of the groups that callers still expect an answer about. */
void calls_list_groups(const struct calls *calls, struct buffer *array);

/* Ends the calls that wait for a group, as unavailable. */
void calls_dismiss_waiting(struct calls *calls);
/* From now on, none of the present calls is answered. */
void calls_silence(struct calls *calls);
/* Answers every call as unavailable, and ends those that only wait. */
void calls_dismiss(struct calls *calls);
