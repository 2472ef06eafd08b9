#include "runner/locks.h"

#include <stdlib.h>

#include "base/memory.h"
#include "runner/state.h"
#include "runner/work_item.h"
#include "store/activity.sql.h"

enum {
    INTERVAL_MS = 500,
    TIMEOUT_MS = 5000,
    /* Each question may need a connection, and those are taken from jobs. */
    TARGETS_AT_ONCE = 2,
};

/* Only the process is named. Its statement, role and application_name may be another user's, and
 * the live state is shown to callers who cannot read pg_stat_activity. */
static char *describe(const PGresult *result, int pid)
{
    for (int i = 0; i < PQntuples(result); i++) {
        struct pg_row row = pg_row(result, i);
        if (pg_read_integer(&row, "pid") == pid) {
            const char *kind = pg_read_text(&row, "kind");
            int blocker = (int)pg_read_integer(&row, "blocker");
            return blocker ? memory_format("a lock (%s), blocked by process %d", kind, blocker)
                           : memory_format("a lock (%s), blocked by a prepared transaction", kind);
        }
    }
    return NULL;
}

static void on_answer(void *context, const struct pg_reply *reply)
{
    struct target *target = context;
    target->asking_for_locks = false;
    for (const struct ownership *each = target->runner->groups; each; each = each->hh.next) {
        for (struct work_item *item = each->attempts; item; item = item->next_sibling) {
            if (item->target == target && item->lock_pid != 0) {
                free(item->lock);
                item->lock = reply->status == PG_OK
                                 ? describe(pg_result(reply, &sql_lock_waits), item->lock_pid)
                                 : NULL;
                item->lock_pid = 0;
            }
        }
    }
}

static bool ask(struct target *target)
{
    CLEANUP(buffer_free) struct buffer pids = {0};
    for (const struct ownership *each = target->runner->groups; each; each = each->hh.next) {
        for (struct work_item *item = each->attempts; item; item = item->next_sibling) {
            if (item->target == target && item->lock_reviews > 1 &&
                work_pid(work_item_work(item)) != 0) {
                item->lock_pid = work_pid(work_item_work(item));
                pg_array_add(&pids, pg_integer(item->lock_pid));
            }
        }
    }
    if (pids.length == 0) {
        return false;
    }
    struct pg_request *request = pg_request_new();
    pg_request_query(request, SQL(become_login_role));
    pg_request_query(request, SQL(lock_waits, .pids = pg_array(&pids)));
    pg_request_set_timeout(request, TIMEOUT_MS);
    target->asking_for_locks = true;
    pg_pool_send(target->remote ? target->admin : target->runner->home->own_reads, request,
                 on_answer, target);
    return true;
}

void locks_review(struct runner *runner)
{
    int64_t now_us = timestamp_monotonic_us();
    if (now_us < runner->locks_due_at_us) {
        return;
    }
    runner->locks_due_at_us = now_us + INTERVAL_MS * US_PER_MS;
    CLEANUP(memory_release) bool *wanted = memory_zeroed(runner->target_count, sizeof *wanted);
    for (const struct ownership *each = runner->groups; each; each = each->hh.next) {
        for (struct work_item *item = each->attempts; item; item = item->next_sibling) {
            wanted[item->target->number] |= ++item->lock_reviews > 1;
        }
    }
    for (uint32_t i = 0, asked = 0; i < runner->target_count && asked < TARGETS_AT_ONCE; i++) {
        struct target *target = runner->targets[runner->locks_turn++ % runner->target_count];
        asked += wanted[target->number] && !target->asking_for_locks &&
                 !target_last_error(target) && ask(target);
    }
}
