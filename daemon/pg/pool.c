#include "pg/pool.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <utlist.h>

#include "base/memory.h"
#include "pg/connection.sql.h"
#include "pg/internal.h"

enum {
    REOPEN_DELAY_MS = 1000
};

/* One of a pool's connections. */
struct member {
    struct pg_pool *pool;
    struct pg_connection *connection;
    bool open;
    bool rolling_back;
    struct pg_request *request;
    struct member *prev, *next;
};

struct pg_pool {
    struct pg_server *server;
    struct pg_pool_options options;
    struct member *members;
    uint32_t member_count, open_count;
    struct pg_request *waiting;
    uint32_t waiting_count;
    bool warm;
    bool session_over;
    struct error session_error;
    /* Pending after a failed connect. Until then only a pool that has no connection opens one. */
    struct timer *reopen_timer;
    struct timer *refuse_timer; /* fails what is sent to a session that is over */
};

static void start_waiting(struct pg_pool *pool);

static void finish(struct pg_request *request)
{
    if (request->reply.status == PG_OK) {
        request->reply.results = request->results;
        request->reply.queries = request->queries;
        request->reply.count = request->statement_count;
    }
    if (request->done) {
        request->done(request->context, &request->reply);
    }
    pg_request_free(request);
}

static void fail(struct pg_request *request, enum pg_status status, const struct error *error)
{
    request->reply = (struct pg_reply){.status = status, .error = *error};
    finish(request);
}

/* What the callbacks send meanwhile gets a try of its own. */
static void fail_waiting(struct pg_pool *pool, enum pg_status status, const struct error *error)
{
    struct pg_request *request = pool->waiting;
    pool->waiting = NULL;
    pool->waiting_count = 0;
    while (request) {
        struct pg_request *next = request->next;
        fail(request, status, error);
        request = next;
    }
}

static void remove_member(struct member *member)
{
    struct pg_pool *pool = member->pool;
    DL_DELETE(pool->members, member);
    INVARIANT(pool->member_count > 0 && pool->open_count >= member->open);
    pool->member_count--;
    pool->open_count -= member->open;
    free(member);
}

static void on_result(void *context, uint32_t index, PGresult *result)
{
    struct member *member = context;
    struct pg_request *request = member->request;
    if (PQresultStatus(result) != PGRES_FATAL_ERROR) {
        PQclear(request->results[index]);
        request->results[index] = result;
        pg_connection_keep_result(member->connection);
    } else if (request->reply.status == PG_OK) {
        request->reply.status = PG_FAILED;
        pg_error_from(&request->reply.error, result);
        /* A migration has changed a result's type, or the statement was deallocated. */
        if (pg_has_sqlstate(result, "0A000") || pg_has_sqlstate(result, "26000")) {
            pg_connection_forget_statements(member->connection);
        }
    }
}

static void on_rolled_back(void *context, uint32_t index, PGresult *result)
{
    (void)index;
    struct member *member = context;
    if (PQresultStatus(result) == PGRES_PIPELINE_SYNC) {
        member->rolling_back = false;
        start_waiting(member->pool);
    }
}

static void on_sync(void *context, uint32_t index, PGresult *result)
{
    (void)index;
    struct member *member = context;
    struct pg_request *request = member->request;
    if (PQresultStatus(result) != PGRES_PIPELINE_SYNC) {
        /* A cancel can be raised just after the commit that it came too late for. */
        request->reply.status = pg_has_sqlstate(result, "57014") ? PG_LOST : PG_FAILED;
        pg_error_from(&request->reply.error, result);
        return;
    }
    /* What a host that is being left has answered may be out of date. */
    if (!pg_connection_check_host(member->connection)) {
        leave_now(member->connection);
        return;
    }
    if (pg_connection_take_cut_wait(member->connection)) {
        request->reply.status = PG_LOST;
        error_set(&request->reply.error, ERROR_UNAVAILABLE,
                  "the commit's wait for a synchronous standby was cancelled");
    }
    struct pg_pool *pool = member->pool;
    member->request = NULL;
    if (pg_connection_is_swollen(member->connection) && !pool->options.on_lost) {
        pg_connection_close(member->connection);
        remove_member(member);
    } else if (pg_connection_transaction(member->connection) == PQTRANS_INERROR) {
        member->rolling_back = true;
        pg_send_unnamed(member->connection, "ROLLBACK", NULL, (struct pg_listener){0});
        pg_send_sync(member->connection, (struct pg_listener){on_rolled_back, member});
    }
    start_waiting(pool);
    finish(request);
}

static void on_kept_durable(void *member, uint32_t index, PGresult *result)
{
    if (PQresultStatus(result) == PGRES_FATAL_ERROR) {
        on_result(member, index, result);
    }
}

static void on_read_only_checked(void *context, uint32_t index, PGresult *result)
{
    struct member *member = context;
    if (PQresultStatus(result) == PGRES_FATAL_ERROR) {
        on_result(member, index, result);
    } else if (PQntuples(result) > 0) {
        leave_read_only_host(member->connection);
    }
}

static void keep_commit_durable(struct member *member)
{
    const char *settings = member->pool->options.settings;
    if (!settings || !strstr(settings, "synchronous_commit")) {
        pg_send_query(member->connection, SQL(keep_commit_durable),
                      (struct pg_listener){on_kept_durable, member});
    }
}

static void start(struct member *member, struct pg_request *request)
{
    INVARIANT(!member->request && !request->member);
    member->request = request;
    request->member = member;
    request->results = memory_zeroed(request->statement_count + 1, sizeof *request->results);
    /* A BEGIN that chooses the isolation level must come before any query. */
    size_t opening =
        request->statement_count > 0 && strncmp(request->queries[0]->text, "BEGIN", 5) == 0;
    size_t first_value = 0;
    for (size_t i = 0; i < request->statement_count; i++) {
        const struct pg_query *query = request->queries[i];
        if (i == opening) {
            keep_commit_durable(member);
            leave_check_read_only(member->connection,
                                  (struct pg_listener){on_read_only_checked, member});
        }
        struct pg_values values = {.count = query->parameter_count, .binary_result = true};
        if (values.count > 0) {
            values.values = (const char *const *)request->values + first_value;
            values.lengths = request->lengths + first_value;
            values.formats = request->formats + first_value;
        }
        first_value += (size_t)values.count;
        pg_send_kept(member->connection, query->text, &values,
                     (struct pg_listener){on_result, member, (uint32_t)i});
    }
    pg_send_sync(member->connection, (struct pg_listener){on_sync, member});
}

static void on_opened(void *owner)
{
    struct member *member = owner;
    member->open = true;
    member->pool->open_count++;
    start_waiting(member->pool);
}

static void on_closed(void *owner, enum pg_closure closure, const struct error *error)
{
    struct member *member = owner;
    struct pg_pool *pool = member->pool;
    struct pg_request *request = member->request;
    bool was_open = member->open;
    enum pg_status unsent = closure == PG_CLOSED_REFUSED ? PG_REFUSED : PG_UNSENT;
    remove_member(member);

    if (pool->options.on_lost) {
        pool->session_over = true;
        pool->session_error = *error;
        pool->options.on_lost(pool->options.context, &(struct pg_reply){
                                                         .status = was_open ? PG_LOST : unsent,
                                                         .error = *error,
                                                     });
    }
    if (!was_open) {
        timer_set_ms(pool->reopen_timer, REOPEN_DELAY_MS);
    }
    if (request) {
        fail(request, PG_LOST, error);
    }
    if (pool->session_over || (!was_open && pool->member_count == 0)) {
        fail_waiting(pool, unsent, error);
    }
    start_waiting(pool);
}

static enum pg_need on_need(void *owner)
{
    const struct pg_pool *pool = ((struct member *)owner)->pool;
    if (pool->options.on_lost || pool->open_count <= pool->options.keep) {
        return PG_NEEDED;
    }
    return pool->warm && pool->open_count == 1 ? PG_WARM : PG_SPARE;
}

static void on_notify(void *owner, const char *channel, const char *payload)
{
    const struct pg_pool_options *options = &((struct member *)owner)->pool->options;
    if (options->on_notify) {
        options->on_notify(options->context, channel, payload);
    }
}

static void add_member(struct pg_pool *pool)
{
    static const struct pg_connection_hooks hooks = {
        .opened = on_opened, .closed = on_closed, .need = on_need, .notify = on_notify};
    const struct pg_pool_options *options = &pool->options;
    bool urgent = options->urgent || options->on_lost || pool->member_count < options->keep;
    struct member *member = memory_zeroed(1, sizeof *member);
    member->pool = pool;
    member->connection =
        pg_connection_open(pool->server, &(struct pg_connection_options){
                                             .class = urgent ? PG_CLASS_URGENT : PG_CLASS_OWN,
                                             .purpose = options->purpose,
                                             .settings = options->settings,
                                             .as_login_role = options->as_login_role,
                                             .unwatched = options->unwatched,
                                             .hooks = &hooks,
                                             .owner = member,
                                         });
    DL_APPEND(pool->members, member);
    pool->member_count++;
}

static bool wants_member(const struct pg_pool *pool)
{
    uint32_t opening = pool->member_count - pool->open_count;
    return pool->waiting_count > opening && pool->member_count < pool->options.size &&
           (pool->member_count == 0 || !timer_is_set(pool->reopen_timer));
}

static void start_waiting(struct pg_pool *pool)
{
    if (pool->session_over) {
        if (pool->waiting) {
            timer_set_ms(pool->refuse_timer, 0);
        }
        return;
    }
    for (struct member *member = pool->members; member && pool->waiting; member = member->next) {
        if (member->open && !member->request && !member->rolling_back) {
            struct pg_request *request = pool->waiting;
            DL_DELETE(pool->waiting, request);
            pool->waiting_count--;
            start(member, request);
        }
    }
    while (wants_member(pool)) {
        add_member(pool);
    }
}

static void on_reopen(void *pool)
{
    start_waiting(pool);
}

static void on_refuse(void *argument)
{
    struct pg_pool *pool = argument;
    fail_waiting(pool, PG_UNSENT, &pool->session_error);
}

static void on_timeout(void *argument)
{
    struct pg_request *request = argument;
    struct error error;
    error_set(&error, ERROR_UNAVAILABLE, "no %s the database within %" PRId64 " ms",
              request->member ? "answer from" : "connection to", request->timeout_ms);
    if (request->member) {
        connection_fail(request->member->connection, PG_CLOSED_LOST, &error);
        return;
    }
    DL_DELETE(request->pool->waiting, request);
    request->pool->waiting_count--;
    fail(request, PG_UNSENT, &error);
}

struct pg_pool *pg_pool_new(struct pg_server *server, const struct pg_pool_options *options)
{
    struct pg_pool *pool = memory_zeroed(1, sizeof *pool);
    pool->server = server;
    pool->options = *options;
    pool->options.purpose = memory_string(options->purpose);
    if (options->on_lost) {
        pool->options.size = 1;
    }
    pool->reopen_timer = timer_new(server->context->base, on_reopen, pool);
    pool->refuse_timer = timer_new(server->context->base, on_refuse, pool);
    return pool;
}

void pg_pool_free(struct pg_pool *pool)
{
    if (!pool) {
        return;
    }
    struct error error;
    error_set(&error, ERROR_UNAVAILABLE, "the connection to the database was closed");
    pool->session_over = true;
    struct member *member;
    struct member *next;
    DL_FOREACH_SAFE (pool->members, member, next) {
        struct pg_request *request = member->request;
        pg_connection_close(member->connection);
        remove_member(member);
        if (request) {
            fail(request, PG_LOST, &error);
        }
    }
    while (pool->waiting) {
        fail_waiting(pool, PG_UNSENT, &error);
    }
    timer_free(pool->reopen_timer);
    timer_free(pool->refuse_timer);
    free((char *)pool->options.purpose);
    free(pool);
}

void pg_pool_send(struct pg_pool *pool, struct pg_request *request, pg_done *done, void *context)
{
    request->pool = pool;
    request->done = done;
    request->context = context;
    if (request->timeout_ms > 0) {
        request->timer = timer_new(pool->server->context->base, on_timeout, request);
        timer_set_ms(request->timer, request->timeout_ms);
    }
    DL_APPEND(pool->waiting, request);
    pool->waiting_count++;
    start_waiting(pool);
}

void pg_request_abandon(struct pg_request *request)
{
    if (request) {
        request->done = NULL;
    }
}

void pg_pool_keep_warm(struct pg_pool *pool, bool warm)
{
    pool->warm = warm;
    if (warm && pool->member_count == 0 && !timer_is_set(pool->reopen_timer) &&
        cap_has_room(pool->server->context)) {
        add_member(pool);
    }
}

bool pg_pool_is_open(const struct pg_pool *pool)
{
    return pool->open_count > 0;
}
