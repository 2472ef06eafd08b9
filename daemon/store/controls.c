#include "store/controls.h"

static const char pause_sql[] =
    "WITH changed AS (UPDATE settle.progress"
    " SET paused = CASE WHEN $2 AND settled_at IS NULL THEN coalesce(paused, 'request') END,"
    "  crashes = CASE WHEN $2 THEN crashes ELSE 0 END,"
    "  concurrency = coalesce($3, concurrency), rate = coalesce($4, rate),"
    "  ordered = ordered OR coalesce(owner <> $5, false)"
    " WHERE id = $1 RETURNING owner)"
    " SELECT pg_notify('settle', '') FROM changed WHERE owner IS DISTINCT FROM $5";

/* A round whose deadline has passed, as an aborted one's has, stays stopped. */
static const char amendment_sql[] =
    "WITH new AS (SELECT * FROM jsonb_to_record($2)"
    "  AS r (concurrency int, rate float8, deadline bigint, retain bigint)),"
    " changed AS (UPDATE settle.progress p SET amendment = coalesce(amendment, '{}') || $2,"
    "  concurrency = coalesce(new.concurrency, p.concurrency), rate = coalesce(new.rate, p.rate),"
    "  stop_at = CASE WHEN deadline IS NULL OR settled_at IS NOT NULL OR stop_at <= now()"
    "   THEN stop_at ELSE greatest(CASE WHEN NOT due THEN start_at END, now())"
    "    + deadline * interval '1 ms' END,"
    "  retain_stated = retain_stated OR retain IS NOT NULL,"
    "  retain_ms = nullif(coalesce(retain, retain_ms), -1),"
    "  expires_at = CASE WHEN retain IS NULL THEN expires_at"
    "   ELSE settled_at + nullif(retain, -1) * interval '1 ms' END,"
    "  ordered = ordered OR coalesce(owner <> $4, false)"
    " FROM new WHERE id = $1 AND NOT pruning AND (settled_at IS NOT NULL OR NOT $3)"
    " RETURNING owner)"
    " SELECT CASE WHEN owner <> $4 THEN pg_notify('settle', '') END FROM changed";

static const char take_controls_sql[] =
    "WITH heard AS (" SELECT_GROUP_ROWS " WHERE p.ordered AND p.owner + 0 = $1 FOR UPDATE OF p),"
    " cleared AS (UPDATE settle.progress SET ordered = false"
    "  WHERE id = ANY (ARRAY(SELECT id FROM heard)))"
    " SELECT * FROM heard";

static const char signal_sql[] =
    "INSERT INTO settle.signal (name, submitter, reason) VALUES ($1, $2, $3)"
    " ON CONFLICT (name, submitter) DO UPDATE SET reason = $3, aborted_at = now()";

static const char abort_listeners_sql[] =
    "WITH found AS MATERIALIZED (SELECT ARRAY(SELECT id FROM settle.listeners($1, $2)) AS ids)"
    " SELECT cardinality(ids), settle.order_abort(ids, 'aborted', $3, 0), pg_notify('settle', '')"
    " FROM found";

static const char listeners_stopped_sql[] =
    "SELECT NOT EXISTS (SELECT FROM settle.listeners($1, $2)"
    " WHERE abort_code IS NOT NULL AND NOT stopped)";

static const char queue_order_sql[] =
    "WITH changed AS (INSERT INTO settle.queue AS q (name, paused, concurrency, rate)"
    " VALUES ($1, $2, coalesce($3, 0), coalesce($4::float8, 0))"
    " ON CONFLICT (name) DO UPDATE SET paused = $2, concurrency = coalesce($3, q.concurrency),"
    "  rate = coalesce($4, q.rate), revision = q.revision + 1)"
    " SELECT pg_notify('settle', '')";

static const char glances_sql[] =
    "SELECT p.round, p.verdict <> 'pending', p.stopped, p.settled_at IS NOT NULL, p.ordered"
    " FROM unnest($1::uuid[]) WITH ORDINALITY wanted (id, place) LEFT JOIN LATERAL ("
    "  SELECT * FROM settle.progress WHERE id = wanted.id AND NOT pruning LIMIT 1) p ON true"
    " ORDER BY place";

void store_abort(struct pg_request *request, struct id group, const char *reason, int64_t me)
{
    store_add(request, "SELECT settle.order_abort(ARRAY[$1::uuid], 'aborted', $2, $3)");
    bind_id(request, group);
    pg_bind_text(request, reason);
    pg_bind_integer(request, me);
}

static void bind_pause(struct pg_request *request, const struct request *order)
{
    bind_boolean(request, order->method == METHOD_PAUSE);
    bind_optional(request, order->limits.sets_concurrency, order->limits.concurrency);
    if (order->limits.sets_rate) {
        bind_double(request, order->limits.rate);
    } else {
        pg_bind_text(request, NULL);
    }
}

void store_pause(struct pg_request *request, struct id group, const struct request *order,
                 int64_t me)
{
    store_add(request, pause_sql);
    bind_id(request, group);
    bind_pause(request, order);
    pg_bind_integer(request, me);
}

void store_amendment(struct pg_request *request, struct id group, const char *amendment,
                     bool if_settled, int64_t me)
{
    store_add(request, amendment_sql);
    bind_id(request, group);
    pg_bind_text(request, amendment);
    bind_boolean(request, if_settled);
    pg_bind_integer(request, me);
}

void store_heed_signals(struct pg_request *request, struct id group, int64_t me)
{
    store_add(request, "SELECT settle.heed_signals(ARRAY[$1::uuid], $2)");
    bind_id(request, group);
    pg_bind_integer(request, me);
}

void store_untether(struct pg_request *request, struct id group, uint32_t round, int64_t instance,
                    bool vanished)
{
    store_add(request, "SELECT settle.untether($1, $2, $3, $4)");
    bind_id(request, group);
    pg_bind_integer(request, round);
    pg_bind_integer(request, instance);
    bind_boolean(request, vanished);
}

void store_take_controls(struct pg_request *request, int64_t me)
{
    store_add(request, take_controls_sql);
    pg_bind_integer(request, me);
}

static void add_for_signal(struct pg_request *request, const char *sql, const struct request *order)
{
    store_add(request, sql);
    pg_bind_text(request, order->signal);
    pg_bind_text(request, order->admin ? "" : order->user);
}

void store_signal(struct pg_request *request, const struct request *order)
{
    add_for_signal(request, signal_sql, order);
    pg_bind_text(request, order->reason);
}

void store_abort_listeners(struct pg_request *request, const struct request *order)
{
    add_for_signal(request, abort_listeners_sql, order);
    pg_bind_text(request, order->reason);
}

void store_listeners_stopped(struct pg_request *request, const struct request *order)
{
    add_for_signal(request, listeners_stopped_sql, order);
}

void store_queue_order(struct pg_request *request, const struct request *order)
{
    store_add(request, queue_order_sql);
    pg_bind_text(request, order->queue);
    bind_pause(request, order);
}

void store_glances(struct pg_request *request, struct buffer *groups)
{
    store_add(request, glances_sql);
    bind_list(request, groups);
}

struct glance glance_read(const PGresult *result, int index)
{
    struct row row = row_at(result, index);
    struct glance glance = {.found = !row_is_null(&row)};
    glance.round = (uint32_t)row_integer(&row);
    glance.decided = row_boolean(&row);
    glance.stopped = row_boolean(&row);
    glance.settled = row_boolean(&row);
    glance.ordered = row_boolean(&row);
    return glance;
}
