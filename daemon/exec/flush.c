/* Commits that did not wait for the disk, and the one that then waits for them all.
 *
 * The log is flushed in order, so a commit that waits makes durable whatever was visible before it.
 * A crash in between would have taken the earlier commits away without stopping the later one, so
 * that transaction also looks for their journal rows. */
#include <utlist.h>

#include "base/memory.h"
#include "exec/internal.h"

enum {
    /* Beyond these, commits wait for the disk themselves. */
    UNFLUSHED_MAX = 512,
    UNFLUSHED_BYTES_MAX = 1024 * 1024,
    /* How long commits gather, unless a connection falls idle. */
    GATHER_MS = 5,
};

/* The plan outlives the journal's being small. */
static const char settings[] = "-c plan_cache_mode=force_generic_plan -c enable_seqscan=off"
                               " -c enable_bitmapscan=off";

/* An attempt's rows commit together, so the first speaks for all. */
/* clang-format off */
static const char flush_sql[] =
    "SELECT bool_and(w.started_at IS NOT DISTINCT FROM (SELECT started_at FROM settle.journal_range"
    "  WHERE group_id = w.id AND " JOURNAL_BEGINS("w.job")
    "  AND generation = w.generation AND kind = 'd' LIMIT 1)), settle.barrier()"
    " FROM (SELECT unnest($1::uuid[]) AS id, unnest($2::int[]) AS job,"
    "  unnest($3::int[]) AS generation, unnest($4::timestamptz[]) AS started_at) w";
/* clang-format on */

static size_t size_of(const struct run *run)
{
    return run->progress.kept_bytes + run->work->step_count * sizeof(struct detail);
}

static void send_soon(struct flush *flush, int64_t delay_ms)
{
    if (flush->gathered && !flush->asked &&
        (delay_ms == 0 || !evtimer_pending(flush->timer, NULL))) {
        pg_timer_set(flush->timer, delay_ms);
    }
}

static int64_t gather_ms(const struct executor *executor)
{
    return executor->idle_count > 0 ? 0 : GATHER_MS;
}

static void on_flushed(void *context, const struct pg_reply *reply)
{
    struct executor *executor = context;
    struct flush *flush = &executor->flush;
    if (executor->closing) {
        return;
    }
    bool durable = reply->status == PG_OK && *PQgetvalue(reply->results[0], 0, 0) == 't';
    while (flush->asked) {
        struct run *run = flush->asked;
        DL_DELETE2(flush->asked, run, prev_unflushed, next_unflushed);
        flush->count--;
        flush->bytes -= size_of(run);
        run->unflushed = false;
        run->ending.kind = durable ? ENDING_COMMITTED : ENDING_IN_DOUBT;
        run_report(run);
    }
    send_soon(flush, gather_ms(executor));
}

static void bind_runs(struct pg_request *request, const struct run *runs)
{
    struct buffer arrays[4] = {0};
    pg_array_begin(&arrays[0], PG_TYPE_UUID);
    pg_array_begin(&arrays[1], PG_TYPE_INTEGER);
    pg_array_begin(&arrays[2], PG_TYPE_INTEGER);
    pg_array_begin(&arrays[3], PG_TYPE_TIME);
    for (const struct run *run = runs; run; run = run->next_unflushed) {
        const struct work *work = run->work;
        pg_array_add_bytes(&arrays[0], work->group.bytes, sizeof work->group.bytes);
        pg_array_add_number(&arrays[1], work->steps[0].job, sizeof(int32_t));
        pg_array_add_number(&arrays[2], work->steps[0].generation, sizeof(int32_t));
        pg_array_add_number(&arrays[3], pg_binary_time(run->started_at_us), sizeof(int64_t));
    }
    for (size_t i = 0; i < COUNT_OF(arrays); i++) {
        pg_bind_buffer(request, &arrays[i]);
    }
}

static void on_timer(evutil_socket_t socket, short what, void *argument)
{
    (void)socket, (void)what;
    struct executor *executor = argument;
    struct flush *flush = &executor->flush;
    struct pg_request *request = pg_request_new();
    flush->asked = flush->gathered;
    flush->gathered = NULL;
    pg_request_add(request, flush_sql);
    bind_runs(request, flush->asked);
    pg_pool_send(flush->pool, request, on_flushed, executor);
}

/* The connection must be open: commits are not to be left waiting for one that cannot be had. */
bool flush_may_defer(const struct run *run)
{
    struct flush *flush = &run->executor->flush;
    if (run->work->flush == FLUSH_OWN || run->unnamed || run->unruly) {
        return false;
    }
    if (run->work->flush == FLUSH_BY_RECORD) {
        return true;
    }
    if (run != run->slot->follower || flush->count >= UNFLUSHED_MAX ||
        flush->bytes >= UNFLUSHED_BYTES_MAX) {
        return false;
    }
    pg_pool_keep_warm(flush->pool, true);
    return pg_pool_is_open(flush->pool);
}

void flush_await(struct run *run)
{
    struct flush *flush = &run->executor->flush;
    run->state = RUN_COMMITTING;
    run->backend.pid = 0; /* it has gone on to other work */
    DL_APPEND2(flush->gathered, run, prev_unflushed, next_unflushed);
    flush->count++;
    flush->bytes += size_of(run);
    send_soon(flush, gather_ms(run->executor));
}

void flush_hasten(struct executor *executor)
{
    pg_pool_keep_warm(executor->flush.pool, false);
    send_soon(&executor->flush, 0);
}

void flush_init(struct executor *executor)
{
    executor->flush.timer = evtimer_new(executor->base, on_timer, executor);
    executor->flush.pool =
        pg_pool_new(executor->options.server,
                    &(struct pg_pool_options){.purpose = "flush", .size = 1, .settings = settings});
}

void flush_free(struct flush *flush)
{
    pg_pool_free(flush->pool);
    event_free(flush->timer);
}
