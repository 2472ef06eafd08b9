/* The cap on all connections together: who is let in next, and who makes way. A
 * connection that its server does not answer is set aside: it keeps trying, and takes no room. */
#include <sys/param.h>
#include <utlist.h>

#include "base/timestamp.h"
#include "pg/internal.h"

enum {
    /* Jobs leave this many free, so that cancels and reads of the journal find room. */
    RESERVED = 2,
    /* Connections that are all blocked (on a standby, say) must not lock out other servers. */
    STALL_MS = 1000,
    /* With more busy servers than connections, each has one for this long at a time. */
    TURN_MS = 500,
    PATIENCE_MIN_MS = 500,
    /* So that a distant server, which is always slow to answer, is not taken for a silent one. */
    PATIENCE_FACTOR = 4,
};

static bool is_job(const struct pg_connection *connection)
{
    return connection->options.class == PG_CLASS_JOB;
}

void cap_admit_soon(struct pg_context *context)
{
    if (context->queued || context->admitted_count > context->limits.max_connections) {
        timer_activate(context->admit_timer);
    }
}

void cap_enqueue(struct pg_connection *connection)
{
    struct pg_context *context = connection->server->context;
    DL_APPEND(context->queued, connection);
    cap_admit_soon(context);
}

static void count_in(struct pg_connection *connection)
{
    struct pg_context *context = connection->server->context;
    connection->set_aside = false;
    context->admitted_count++;
    context->job_count += is_job(connection);
    connection->server->job_count += is_job(connection);
}

static void end_first_contact(struct pg_connection *connection)
{
    if (connection->first_contact) {
        connection->first_contact = false;
        connection->server->context->first_contacts--;
        cap_admit_soon(connection->server->context);
    }
}

static void count_out(struct pg_connection *connection)
{
    struct pg_context *context = connection->server->context;
    if (connection->set_aside) {
        return;
    }
    INVARIANT(context->admitted_count > 0 && connection->server->job_count >= is_job(connection));
    connection->set_aside = true;
    context->admitted_count--;
    context->job_count -= is_job(connection);
    connection->server->job_count -= is_job(connection);
    end_first_contact(connection);
}

void cap_release(struct pg_connection *connection)
{
    struct pg_context *context = connection->server->context;
    if (connection->state == CONNECTION_QUEUED) {
        DL_DELETE(context->queued, connection);
    } else {
        DL_DELETE(context->admitted, connection);
        count_out(connection);
    }
    cap_admit_soon(context);
}

int64_t cap_patience_ms(const struct pg_server *server)
{
    return MAX(PATIENCE_MIN_MS, PATIENCE_FACTOR * server->answer_ms);
}

void cap_set_aside(struct pg_connection *connection)
{
    struct pg_context *context = connection->server->context;
    context->met_silence |= connection->first_contact;
    connection->server->contact = CONTACT_SILENT;
    count_out(connection);
    cap_admit_soon(context);
}

bool cap_has_room(const struct pg_context *context)
{
    return !context->queued && context->admitted_count + RESERVED < context->limits.max_connections;
}

static bool is_needier(const struct pg_server *one, const struct pg_server *other)
{
    return one->job_count != other->job_count ? one->job_count < other->job_count
                                              : one->last_turn_us < other->last_turn_us;
}

/* By class; among jobs, the server that has the fewest, and then the one whose turn is longest
 * ago; then the longest wait. But untried servers that were asked for together tend to be silent
 * together, so after one that was, the newest goes first. */
static bool goes_before(const struct pg_connection *later, const struct pg_connection *earlier)
{
    if (later->options.class != earlier->options.class) {
        return later->options.class < earlier->options.class;
    }
    if (is_job(later)) {
        return is_needier(later->server, earlier->server);
    }
    return earlier->server->contact == CONTACT_UNTRIED && earlier->server->context->met_silence;
}

/* Untried servers may all be silent, so they get a quarter of the room between them. */
static struct pg_connection *next_in_line(const struct pg_context *context)
{
    bool may_try = context->first_contacts < MAX(context->limits.max_connections / 4, 1);
    struct pg_connection *best = NULL;
    struct pg_connection *each;
    DL_FOREACH (context->queued, each) {
        if (each->server->contact == CONTACT_SILENT) {
            return each;
        }
        if ((may_try || each->server->contact == CONTACT_ANSWERS ||
             each->options.class == PG_CLASS_URGENT) &&
            (!best || goes_before(each, best))) {
            best = each;
        }
    }
    return best;
}

static bool fits(const struct pg_context *context, const struct pg_connection *connection)
{
    uint32_t reserved = is_job(connection) && context->job_count > 0 ? RESERVED : 0;
    return connection->server->contact == CONTACT_SILENT ||
           context->admitted_count + reserved < context->limits.max_connections;
}

bool cap_heard(struct pg_connection *connection)
{
    struct pg_context *context = connection->server->context;
    end_first_contact(connection);
    if (!connection->set_aside) {
        return true;
    }
    connection->server->contact = CONTACT_ANSWERS;
    if (connection->state == CONNECTION_OPEN || connection->options.class == PG_CLASS_URGENT ||
        fits(context, connection)) {
        count_in(connection);
        return true;
    }
    cap_release(connection);
    connector_free(connection->connector);
    connection->connector = NULL;
    connection_set_state(connection, CONNECTION_QUEUED);
    cap_enqueue(connection);
    return false;
}

static bool may_exceed(const struct pg_context *context, const struct pg_connection *connection)
{
    return connection->options.class == PG_CLASS_URGENT ||
           (context->stalled_ms >= STALL_MS && (!is_job(connection) || context->job_count == 0));
}

/* Closes the least needed of the idle connections, if it is needed no more than `most`. */
static bool evict(struct pg_context *context, enum pg_need most)
{
    struct pg_connection *victim = NULL;
    enum pg_need least = most;
    struct pg_connection *each;
    DL_FOREACH (context->admitted, each) {
        if (each->state != CONNECTION_OPEN || each->command_count > 0) {
            continue;
        }
        enum pg_need need = each->options.hooks->need(each->options.owner);
        if (need < least || (need == least && (!victim || each->quiet_ms > victim->quiet_ms))) {
            victim = each;
            least = need;
        }
    }
    if (victim) {
        connection_fail(victim, PG_CLOSED_IDLE, &(struct error){.code = ERROR_UNAVAILABLE});
    }
    return victim != NULL;
}

void cap_hear_server_is_full(struct pg_server *server)
{
    server->is_full = true;
    cap_admit_soon(server->context);
}

/* For each connection that a full server refuses, it gets back one that nobody is using. */
static bool evict_from_full_server(const struct pg_context *context)
{
    struct pg_connection *each;
    DL_FOREACH (context->admitted, each) {
        if (each->server->is_full && each->state == CONNECTION_OPEN && each->command_count == 0 &&
            each->options.hooks->need(each->options.owner) == PG_SPARE) {
            each->server->is_full = false;
            connection_fail(each, PG_CLOSED_IDLE, &(struct error){.code = ERROR_UNAVAILABLE});
            return true;
        }
    }
    return false;
}

static void let_in(struct pg_context *context, struct pg_connection *connection)
{
    DL_DELETE(context->queued, connection);
    DL_APPEND(context->admitted, connection);
    context->met_silence &= context->queued != NULL;
    connection->set_aside = true;
    if (connection->server->contact != CONTACT_SILENT) {
        count_in(connection);
        context->stalled_ms = 0;
    }
    connection->first_contact = connection->server->contact == CONTACT_UNTRIED;
    context->first_contacts += connection->first_contact;
    connection_set_state(connection, CONNECTION_CONNECTING);
    connection->admitted_at_us = timestamp_monotonic_us();
    if (is_job(connection)) {
        connection->server->last_turn_us = connection->admitted_at_us;
    }
    connector_start(connection);
}

/* One step a call: the hooks that a step runs may change both lists, and an owner that reopens at
 * once after a failure must not keep the loop from its sockets. */
void cap_admit(void *argument)
{
    struct pg_context *context = argument;
    if (evict_from_full_server(context)) {
        cap_admit_soon(context);
        return;
    }
    struct pg_connection *next = next_in_line(context);
    if (!next) {
        if (context->admitted_count <= context->limits.max_connections ||
            !evict(context, PG_WARM)) {
            return;
        }
    } else if (fits(context, next)) {
        let_in(context, next);
    } else if (!evict(context, is_job(next) && next->server->job_count > 0 ? PG_SPARE : PG_WARM)) {
        if (!may_exceed(context, next)) {
            return;
        }
        let_in(context, next);
    }
    timer_stop(context->admit_timer);
    if (context->queued || context->admitted_count > context->limits.max_connections) {
        timer_set_ms(context->admit_timer, 0);
    }
}

bool pg_connection_should_yield(const struct pg_connection *connection)
{
    if (connection->leaving) {
        return true;
    }
    const struct pg_context *context = connection->server->context;
    /* A silent server has come back, with more connections than there is room for. */
    if (context->job_count > context->limits.max_connections) {
        return true;
    }
    const struct pg_connection *next = next_in_line(context);
    if (!next || !is_job(next) || next->server == connection->server || fits(context, next)) {
        return false;
    }
    if (next->server->job_count + 1 < connection->server->job_count) {
        return true;
    }
    return next->server->job_count == 0 &&
           timestamp_monotonic_us() - connection->admitted_at_us >= TURN_MS * US_PER_MS;
}

bool pg_server_lacks_room(const struct pg_server *server)
{
    const struct pg_connection *each;
    DL_SEARCH_SCALAR(server->context->queued, each, server, server);
    return each && !fits(server->context, each);
}
