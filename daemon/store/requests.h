/* The inbox of requests that were filed from SQL. */
#pragma once

#include "store/row.h"

/* It borrows its strings from the result. */
struct filed {
    int64_t id;
    const char *role;
    bool is_abort;
    bool unserved;        /* every daemon has passed it on, and it has waited its time */
    const char *key;      /* or NULL */
    const char *argument; /* a submit's group; an abort's reason, or NULL */
};

/* How much of the inbox a node knows to be dealt with; see settle.advance_floor. It starts zeroed.
 */
struct floor {
    int64_t lowest, mark, mark_xid;
};

/* It must be the request's first statement. */
void store_advance_floor(struct pg_request *request, struct floor from);
struct floor floor_read(const PGresult *result);
/* One boolean: whether some request may be about to commit without ringing. */
void store_filers_are_committing(struct pg_request *request);
/* Takes the list of the ids that the node has already. The last row may overrun `room_bytes`. */
void store_claim_requests(struct pg_request *request, int64_t node, int64_t lowest,
                          struct buffer *held, size_t room, size_t room_bytes, int64_t wait_ms);
struct filed filed_read(const PGresult *result, int index);
/* `error` is NULL for a request that was carried out. */
void store_request_handled(struct pg_request *request, int64_t id, bool replayed,
                           const char *differs, const struct error *error);
/* Leaves a request to the node's peers, with those for its key that come after it. */
void store_pass_request(struct pg_request *request, int64_t node, int64_t id, const char *why);
/* Has the node look again at the requests that it has passed on. */
void store_reconsider_requests(struct pg_request *request, int64_t node);
/* A row with the name of each target that a peer has and the node has not. */
void store_peers_targets(struct pg_request *request, int64_t node);
