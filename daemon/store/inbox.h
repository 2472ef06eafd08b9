/* The inbox: requests that were made from SQL, and wait in settle.request for a daemon. */
#pragma once

#include "pg/pool.h"
#include "store/inbox.sql.h"

/* It borrows its strings from the result. */
struct request_row {
    int64_t id;
    const char *role;
    bool is_abort;
    bool unserved;        /* every daemon has passed it on, and it has waited its time */
    const char *key;      /* or NULL */
    const char *sequence; /* or NULL */
    const char *argument; /* a submit's group; an abort's reason, or NULL */
};

/* For claim_requests. */
struct request_row request_row_read(const PGresult *result, int index);
/* `error` is NULL for a request that was carried out. */
void store_request_handled(struct pg_request *request, int64_t id, bool replayed,
                           const char *differs, const struct error *error);

/* How much of the inbox a node knows to be dealt with; see settle.advance_floor. It starts zeroed.
 */
struct watermark {
    int64_t lowest, mark, mark_xid;
};

/* It must be the request's first statement. */
void store_advance_watermark(struct pg_request *request, struct watermark from);
struct watermark watermark_read(const struct pg_reply *reply);
