#include "runner/probe.h"

#include <sys/param.h>
#include <utlist.h>

#include "base/memory.h"
#include "runner/state.h"
#include "runner/work_item.h"

enum {
    CONNECTIONS_A_PROBE = 4
};

uint32_t probes_share(const struct target *target)
{
    return target->connections ? 1 + (target->connections - 1) / CONNECTIONS_A_PROBE : 1;
}

static uint32_t count_probes(const struct target *target)
{
    return target->dry_runs + target->holds.asked[HOLD_LINE_QUICK] +
           target->holds.asked[HOLD_LINE_SLOW];
}

bool probes_crowd_jobs(const struct target *target)
{
    return target->connections == 1 && target->route.granted &&
           core_demand(target->runner->core, target->number, 1, timestamp_monotonic_us()) > 0;
}

void probes_tell_core(const struct target *target)
{
    uint32_t probes = MIN(count_probes(target), MAX(target->connections, 1) - 1);
    core_set_target(target->runner->core, target->number, target->connections - probes);
    home_wake(target->runner->home);
}

static void offer_dry_runs(struct target *target)
{
    while (target->dry_runs_in_line && target->dry_runs < probes_share(target)) {
        struct work_item *item = target->dry_runs_in_line;
        DL_DELETE(target->dry_runs_in_line, item);
        target->dry_runs++;
        probes_tell_core(target);
        work_item_offer(item);
    }
}

void probe_run(struct target *target, const struct work *work, probe_done *done, void *context)
{
    struct work_item *item = work_item_new(target, NULL);
    item->work = *work;
    item->began_at_us = timestamp_monotonic_us();
    item->done = done;
    item->context = context;
    if (work_item_is_dry_run(item)) {
        DL_APPEND(target->dry_runs_in_line, item);
        offer_dry_runs(target);
    } else {
        work_item_offer(item);
    }
}

static void answer(struct work_item *item, struct detail *detail, const char *error)
{
    probe_done *done = item->done;
    void *context = item->context;
    struct target *target = item->target;
    bool frees_share = work_item_is_dry_run(item) && item->state != WORK_ITEM_NEW;
    if (frees_share) {
        target->dry_runs--;
    } else if (item->state == WORK_ITEM_NEW) {
        DL_DELETE(target->dry_runs_in_line, item);
    }
    work_item_free(item);
    if (frees_share && home_node(target->runner->home)) {
        probes_tell_core(target);
        if (!probes_crowd_jobs(target)) {
            offer_dry_runs(target);
        }
    }
    done(context, detail, error);
}

void probe_fail(struct work_item *item, const char *error)
{
    answer(item, NULL, error);
}

void probe_ended(struct work_item *item, struct ending *ending)
{
    /* The probe's connection was replaced, and another will do. */
    if (ending->kind == ENDING_LOST && !ending->unannounced && !ending->own_backend_lost) {
        ending_clear(ending);
        work_item_offer(item);
        return;
    }
    struct detail *detail = NULL;
    if ((ending->kind == ENDING_COMMITTED || ending->kind == ENDING_FAILED ||
         ending->kind == ENDING_CUT) &&
        ending->detail_count > 0) {
        detail = ending->details[0];
        ending->details[0] = NULL;
    }
    ending_clear(ending);
    answer(item, detail, detail ? NULL : "the connection was lost");
}

static struct work_item *find_hopeless(struct work_item *list, int64_t now_us, bool failing)
{
    struct work_item *item;
    DL_FOREACH (list, item) {
        int64_t waited_us = now_us - item->began_at_us;
        if (!item->view && waited_us > (failing ? 0 : item->work.timeout_ms * US_PER_MS)) {
            return item;
        }
    }
    return NULL;
}

void probes_review(struct target *target)
{
    if (!target->ready && !target->dry_runs_in_line) {
        return;
    }
    CLEANUP(memory_release)
    char *error = target->migrating ? NULL : memory_string(target_last_error(target));
    int64_t now_us = timestamp_monotonic_us();
    struct work_item *item;
    while ((item = find_hopeless(target->dry_runs_in_line, now_us, error != NULL)) ||
           (item = find_hopeless(target->ready, now_us, error != NULL))) {
        probe_fail(item, error ? error : "none of the target's connections came free");
    }
    offer_dry_runs(target);
}
