/* `shared_flush`: commits that did not wait for the disk, and the one that then waits for them all.
 *
 * The log is flushed in order, so a commit that waits makes durable whatever was visible before it.
 * A crash in between would have taken the earlier commits away without stopping the later one, so
 * that transaction also looks for their journal rows. */
#include <utlist.h>

#include "base/memory.h"
#include "exec/journal.sql.h"
#include "exec/run.h"

enum {
    /* Beyond these, commits wait for the disk themselves. */
    UNSYNCED_MAX = 512,
    UNSYNCED_BYTES_MAX = 1024 * 1024,
    /* How long commits gather, unless a connection falls idle. */
    GATHER_MS = 5,
};

/* A plan that is made while the journal is small must still be good when it is large. */
static const char settings[] = "-c plan_cache_mode=force_generic_plan -c enable_seqscan=off"
                               " -c enable_bitmapscan=off";

static size_t size_of(const struct run *run)
{
    return run->capture.kept_bytes + run->work->step_count * sizeof(struct detail);
}

static void send_soon(struct wal_sync *sync, int64_t delay_ms)
{
    if (sync->gathered && !sync->asked && (delay_ms == 0 || !timer_is_set(sync->timer))) {
        timer_set_ms(sync->timer, delay_ms);
    }
}

static int64_t gather_ms(const struct executor *executor)
{
    return executor->idle_count > 0 ? 0 : GATHER_MS;
}

static void on_synced(void *context, const struct pg_reply *reply)
{
    struct executor *executor = context;
    struct wal_sync *sync = &executor->wal_sync;
    if (executor->closing) {
        return;
    }
    bool durable = false;
    if (reply->status == PG_OK) {
        struct pg_row row = pg_first_row(reply, &sql_sync_wal);
        durable = pg_read_boolean(&row, "all_found");
    }
    while (sync->asked) {
        struct run *run = sync->asked;
        DL_DELETE2(sync->asked, run, prev_unsynced, next_unsynced);
        INVARIANT(sync->count > 0 && sync->bytes >= size_of(run));
        sync->count--;
        sync->bytes -= size_of(run);
        run->unsynced = false;
        run->ending.kind = durable ? ENDING_COMMITTED : ENDING_IN_DOUBT;
        run_report(run);
    }
    send_soon(sync, gather_ms(executor));
}

static struct pg_request *request_for(const struct run *runs)
{
    CLEANUP(buffer_free) struct buffer groups = {0};
    CLEANUP(buffer_free) struct buffer jobs = {0};
    CLEANUP(buffer_free) struct buffer generations = {0};
    CLEANUP(buffer_free) struct buffer starts = {0};
    for (const struct run *run = runs; run; run = run->next_unsynced) {
        pg_array_add(&groups, pg_id(run->work->group));
        pg_array_add(&jobs, pg_integer(run->work->steps[0].job));
        pg_array_add(&generations, pg_integer(run->work->steps[0].generation));
        pg_array_add(&starts, pg_time(run->started_at_us));
    }
    struct pg_request *request = pg_request_new();
    pg_request_query(request,
                     SQL(sync_wal, .id = pg_array(&groups), .job = pg_array(&jobs),
                         .generation = pg_array(&generations), .started_at = pg_array(&starts)));
    return request;
}

static void on_timer(void *context)
{
    struct executor *executor = context;
    struct wal_sync *sync = &executor->wal_sync;
    INVARIANT(!sync->asked);
    sync->asked = sync->gathered;
    sync->gathered = NULL;
    pg_pool_send(sync->pool, request_for(sync->asked), on_synced, executor);
}

/* The connection must be open: commits are not to be left waiting for one that cannot be had. */
bool wal_sync_may_defer(const struct run *run)
{
    struct wal_sync *sync = &run->executor->wal_sync;
    if (!run->work->may_share_flush || run->unnamed || run->dirties_session ||
        run != run->slot->pipelined || sync->count >= UNSYNCED_MAX ||
        sync->bytes >= UNSYNCED_BYTES_MAX) {
        return false;
    }
    pg_pool_keep_warm(sync->pool, true);
    return pg_pool_is_open(sync->pool);
}

void wal_sync_await(struct run *run)
{
    struct wal_sync *sync = &run->executor->wal_sync;
    run_set_state(run, RUN_SYNCING);
    run->backend.pid = 0; /* the backend has gone on to other work */
    DL_APPEND2(sync->gathered, run, prev_unsynced, next_unsynced);
    sync->count++;
    sync->bytes += size_of(run);
    send_soon(sync, gather_ms(run->executor));
}

void wal_sync_hasten(struct executor *executor)
{
    pg_pool_keep_warm(executor->wal_sync.pool, false);
    send_soon(&executor->wal_sync, 0);
}

void wal_sync_init(struct executor *executor)
{
    executor->wal_sync.timer = timer_new(executor->base, on_timer, executor);
    executor->wal_sync.pool =
        pg_pool_new(executor->options.server,
                    &(struct pg_pool_options){.purpose = "flush", .size = 1, .settings = settings});
}
