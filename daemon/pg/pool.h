/* Settle's own statements: a request is sent whole on the next free connection of a pool, and
 * answered once. No callback runs inside the call that asks for it. */
#pragma once

#include <libpq-fe.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/buffer.h"
#include "base/error.h"
#include "pg/query.h"
#include "pg/row.h"
#include "pg/server.h"

struct pg_pool;
struct pg_request;

/* Its statements share one transaction unless they say otherwise. */
struct pg_request *pg_request_new(void);
/* For one that is not sent. */
void pg_request_free(struct pg_request *request);
/* Copies the values. The query is prepared once on each connection. */
void pg_request_query(struct pg_request *request, struct pg_statement statement);
/* Adds one statement for all of the rows, and empties the set. */
void pg_request_rowset(struct pg_request *request, struct pg_rowset *set);
size_t pg_request_statements(const struct pg_request *request);
/* The bytes of all its values. */
size_t pg_request_size(const struct pg_request *request);
/* Counted from pg_pool_send; there is none by default. A request that is late fails as PG_LOST and
 * its connection is closed, or as PG_UNSENT if it had none yet. */
void pg_request_set_timeout(struct pg_request *request, int64_t timeout_ms);

enum pg_status {
    PG_OK,
    PG_FAILED,  /* a statement raised an error, and its transaction is rolled back */
    PG_LOST,    /* no answer: it may have committed */
    PG_UNSENT,  /* no connection could be made */
    PG_REFUSED, /* as PG_UNSENT, and waiting will not help: a pooler, an old server, a bad option */
};

/* Valid during the callback. */
struct pg_reply {
    enum pg_status status;
    struct error error;       /* ERROR_UNAVAILABLE, with any SQLSTATE, unless PG_OK */
    PGresult *const *results; /* PG_OK: one for each statement */
    const struct pg_query *const *queries;
    size_t count;
};

/* pg_result(reply, &sql_a, &sql_b...) is the result of the first of the queries that the reply has.
 * The reply must be PG_OK, and have one of them. */
#define pg_result(reply, ...) pg_result_of(reply, (const struct pg_query *[]){__VA_ARGS__, NULL})
#define pg_first_row(reply, ...) pg_row(pg_result(reply, __VA_ARGS__), 0)
const PGresult *pg_result_of(const struct pg_reply *reply, const struct pg_query *const *queries);

typedef void pg_done(void *context, const struct pg_reply *reply);

struct pg_pool_options {
    const char *purpose; /* shown in application_name */
    uint32_t size;
    uint32_t keep; /* this many, once open, are not closed for being idle */
    /* Static; `-c name=value` settings for each connection, or NULL. Commits wait for the disk
     * unless these set synchronous_commit. */
    const char *settings;
    /* With `on_lost` the pool is one session: it has one connection and never opens a second.
     * `on_lost` is called once if that closes, idle or not, or cannot be opened; before the
     * callbacks of the requests that fail with it. */
    void (*on_lost)(void *context, const struct pg_reply *why);
    void (*on_notify)(void *context, const char *channel, const char *payload);
    void *context;
    /* Never waits for room under the cap. So too a session, and a connection that is to be kept. */
    bool urgent;
    /* Gives up any default role: only their login role may look at or signal Settle's backends. */
    bool as_login_role;
    bool unwatched; /* every request has a timeout, so silence needs no looking into */
};

struct pg_pool *pg_pool_new(struct pg_server *server, const struct pg_pool_options *options);
/* Closes the connections and, before it returns, fails every request that is left (without
 * `on_lost`). Not to be called from one of the pool's callbacks, which must not send to it now. */
void pg_pool_free(struct pg_pool *pool);
/* Takes the request. Requests start in order; `done` may be NULL. */
void pg_pool_send(struct pg_pool *pool, struct pg_request *request, pg_done *done, void *context);
/* For a request that is sent and not yet answered: its `done` will not be called. Accepts NULL. */
void pg_request_abandon(struct pg_request *request);
/* While `warm`, one connection stays open unless the cap needs its room. Each call with true opens
 * one if there is none and room is to spare. */
void pg_pool_keep_warm(struct pg_pool *pool, bool warm);
bool pg_pool_is_open(const struct pg_pool *pool);
