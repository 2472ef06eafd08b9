/* One non-blocking libpq connection in pipeline mode. Whoever opens it owns it, until that owner
 * closes it or is told that it has closed. No hook or answer runs inside a call made here. */
#pragma once

#include <libpq-fe.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"
#include "pg/query.h"
#include "pg/row.h"
#include "pg/server.h"

struct pg_connection;

/* Names one backend for good: a pid alone may be reused. */
struct pg_backend {
    int32_t pid;
    int64_t started_us;
    uint32_t role; /* unlike the start, anyone may see it */
    int64_t server_started_us;
};

/* The parameters that name a backend in a query. */
#define PG_BACKEND(backend)                                                                        \
    .pid = pg_integer((backend)->pid), .started = pg_time((backend)->started_us),                  \
    .role = pg_bigint((backend)->role)

/* Decides a connection's settings, and its place under the cap. */
enum pg_class {
    PG_CLASS_URGENT, /* Settle's own statements; let in even when the cap is reached */
    PG_CLASS_OWN,    /* Settle's own statements; let in ahead of jobs */
    PG_CLASS_JOB,
};

/* How much an owner wants a connection that has nothing in flight. */
enum pg_need {
    PG_SPARE,  /* closed when idle for long, or when another needs the room */
    PG_WARM,   /* closed only for someone who would otherwise have none */
    PG_NEEDED, /* never closed */
};

enum pg_closure {
    PG_CLOSED_UNREACHABLE, /* it never opened */
    PG_CLOSED_REFUSED,     /* it never opened, and waiting will not help */
    PG_CLOSED_LOST,        /* the error's SQLSTATE is that of the backend's fatal error, if any */
    PG_CLOSED_NO_MEMORY,   /* lost because libpq could not hold a message */
    PG_CLOSED_IDLE,
};

struct pg_connection_hooks {
    void (*opened)(void *owner);
    /* The connection is gone, and the answers that were due will not come. */
    void (*closed)(void *owner, enum pg_closure closure, const struct error *error);
    enum pg_need (*need)(void *owner);
    /* Optional. It runs inside libpq, so it may only take note. `context` and `index` are those of
     * the command that is being answered. */
    void (*notice)(void *owner, void *context, uint32_t index, const PGresult *notice);
    /* Optional. */
    void (*notify)(void *owner, const char *channel, const char *payload);
    /* Optional. Whether to keep the connection for now, although its host is being left. */
    bool (*is_finishing)(void *owner);
};

struct pg_connection_options {
    enum pg_class class;
    const char *purpose;
    const char *settings; /* static, or NULL */
    bool as_login_role;   /* not for jobs */
    bool unwatched;       /* the owner has deadlines of its own */
    const struct pg_connection_hooks *hooks;
    void *owner;
};

/* Gets each result of a command. An error that ends the session comes as `closed` instead. */
typedef void pg_answer(void *context, uint32_t index, PGresult *result);

/* Who hears the answer to a command. */
struct pg_listener {
    pg_answer *answer; /* NULL: nobody */
    void *context;
    uint32_t index;
    bool row_by_row;
};

struct pg_values {
    int count;
    const char *const *values;
    const int *lengths; /* these two are NULL when all values are text */
    const int *formats;
    bool binary_result;
};

/* Waits for room under the cap, then tries each of the server's addresses in turn. */
struct pg_connection *pg_connection_open(struct pg_server *server,
                                         const struct pg_connection_options *options);
/* Calls no hook. Safe inside any hook or answer but `notice`. */
void pg_connection_close(struct pg_connection *connection);
/* Whether it is still waiting for room. */
bool pg_connection_queued(const struct pg_connection *connection);
/* Whether a job connection that is between jobs should be closed: to give another server a turn,
 * or because its host is being left. */
bool pg_connection_should_yield(const struct pg_connection *connection);
struct pg_backend pg_connection_backend(const struct pg_connection *connection);
/* Whether a login trigger has run in the session. What that has set does not survive a reset. */
bool pg_connection_has_login_trigger(const struct pg_connection *connection);
/* Whether its host is still the one to use. If that has turned read-only, all of the server's
 * connections will be lost. Ask only after a Sync, with none of a job's settings in force. */
bool pg_connection_check_host(struct pg_connection *connection);
/* Whether a big message has passed. libpq's buffers never shrink, so only closing it frees them. */
bool pg_connection_is_swollen(const struct pg_connection *connection);
/* One of the settings that the server reports, as it was at the last Sync. */
const char *pg_connection_setting(const struct pg_connection *connection, const char *name);
/* Meaningful only when nothing is in flight. */
PGTransactionStatusType pg_connection_transaction(const struct pg_connection *connection);
/* Whether a commit has given up waiting for its standby since the last call. */
bool pg_connection_take_cut_wait(struct pg_connection *connection);
/* How many unnamed statements have been sent. The server keeps the last, under the name "". */
uint64_t pg_connection_unnamed_count(const struct pg_connection *connection);
/* Inside an answer: the caller takes the result, to PQclear() it. */
void pg_connection_keep_result(struct pg_connection *connection);

size_t pg_values_size(const struct pg_values *values);

/* These queue a command; pg_send_sync sends what is queued. `values` may be NULL. */
void pg_send_unnamed(struct pg_connection *connection, const char *sql,
                     const struct pg_values *values, struct pg_listener listener);
/* The text is prepared at its first use, and is known by its address. It must last until the
 * connection forgets its statements. */
void pg_send_kept(struct pg_connection *connection, const char *sql, const struct pg_values *values,
                  struct pg_listener listener);
/* A static text such as "RESET ALL", which is prepared like a query. Its result is in text. */
void pg_send_command(struct pg_connection *connection, const char *command,
                     struct pg_listener listener);
/* The query is prepared at its first use. An error in that goes to the listener too. */
void pg_send_query(struct pg_connection *connection, struct pg_statement statement,
                   struct pg_listener listener);
/* The query is parsed and planned afresh, and leaves no named statement in the session. */
void pg_send_query_unnamed(struct pg_connection *connection, struct pg_statement statement,
                           struct pg_listener listener);
/* These three prepare, run and describe the unnamed statement. `types` has the oids of the first
 * `type_count` parameters; the server infers those that are 0. */
void pg_send_prepare(struct pg_connection *connection, const char *sql, int type_count,
                     const Oid *types, struct pg_listener listener);
void pg_send_prepared(struct pg_connection *connection, const struct pg_values *values,
                      struct pg_listener listener);
void pg_send_describe(struct pg_connection *connection, struct pg_listener listener);
/* A COPY FROM STDIN with its rows, which the caller keeps alive. It must be alone in its flight.
 * `sql` goes as a simple query, so the caller must know that it is one statement. */
void pg_send_copy(struct pg_connection *connection, const char *sql, const char *rows,
                  size_t length, struct pg_listener listener);
/* Makes the server send the answers so far without waiting for the Sync. */
void pg_send_flush(struct pg_connection *connection);
/* The listener gets any error that is raised at the Sync, and then PGRES_PIPELINE_SYNC. */
void pg_send_sync(struct pg_connection *connection, struct pg_listener listener);
/* For when the server may have dropped them: queries are prepared afresh. */
void pg_connection_forget_statements(struct pg_connection *connection);

/* The empty string unless the result is an error or a notice. */
const char *pg_sqlstate(const PGresult *result);
bool pg_has_sqlstate(const PGresult *result, const char *sqlstate);
/* Whether the SQLSTATE says that the server's disk is full or failing. */
bool pg_is_disk_failure(const char *sqlstate);
/* Fills in ERROR_UNAVAILABLE with the server's message and SQLSTATE. */
void pg_error_from(struct error *error, const PGresult *result);
