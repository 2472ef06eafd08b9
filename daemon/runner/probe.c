#include "runner/probe.h"

#include <utlist.h>

#include "base/memory.h"
#include "runner/work_item.h"

void probe_run(struct target *target, const struct work *work, probe_done *done, void *context)
{
    struct work_item *item = work_item_new(target, NULL);
    item->work = *work;
    item->began_at_us = timestamp_monotonic_us();
    item->done = done;
    item->context = context;
    work_item_offer(item);
}

static void answer(struct work_item *item, struct detail *detail, const char *error)
{
    probe_done *done = item->done;
    void *context = item->context;
    work_item_free(item);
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
    if ((ending->kind == ENDING_COMMITTED || ending->kind == ENDING_FAILED) &&
        ending->detail_count > 0) {
        detail = ending->details[0];
        ending->details[0] = NULL;
    }
    ending_clear(ending);
    answer(item, detail, detail ? NULL : "the connection was lost");
}

static struct work_item *find_hopeless(const struct target *target, int64_t now_us, bool failing)
{
    struct work_item *item;
    DL_FOREACH (target->ready, item) {
        int64_t waited_us = now_us - item->began_at_us;
        if (!item->view && waited_us > (failing ? 0 : item->work.timeout_ms * US_PER_MS)) {
            return item;
        }
    }
    return NULL;
}

void probes_review(struct target *target)
{
    if (!target->ready) {
        return;
    }
    CLEANUP(memory_release)
    char *error = target->migrating ? NULL : memory_string(target_last_error(target));
    int64_t now_us = timestamp_monotonic_us();
    struct work_item *item;
    while ((item = find_hopeless(target, now_us, error != NULL))) {
        probe_fail(item, error ? error : "none of the target's connections came free");
    }
}
