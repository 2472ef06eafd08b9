#include "runner/live.h"

#include "protocol/live_json.h"
#include "runner/state.h"
#include "runner/waits.h"
#include "runner/work_item.h"

static const char *const phase_names[] = {
    [PHASE_RUNNING] = "running",       [PHASE_AT_GATE] = "at_gate",
    [PHASE_COMMITTING] = "committing", [PHASE_CANCELLING] = "cancelling",
    [PHASE_IN_DOUBT] = "in_doubt",
};

static void add_attempt(struct live *live, struct work_item *item)
{
    const struct work *work = &item->work;
    const struct step *steps = work->steps;
    uint32_t first = 0;
    for (uint32_t i = 1; i <= work->step_count; i++) {
        if (i < work->step_count && steps[i].job == steps[i - 1].job + 1) {
            continue;
        }
        live_add_running(live, (struct live_steps){
                                   .first = steps[first].job,
                                   .count = i - first,
                                   .kind = work->kind,
                                   .attempt = steps[first].attempts,
                                   .started_at_us = item->began_at_us,
                                   .pid = work_pid(work_item_work(item)),
                                   .name = spec_entry_of(work->spec, steps[first].job)->name,
                                   .target = item->target->name,
                                   .phase = phase_names[work_phase(work_item_work(item))],
                               });
        first = i;
    }
}

struct live live_of(const struct group_view *view)
{
    if (!view->ownership || view->ownership->state > OWNERSHIP_RUNNING) {
        return live_from_json(view->row.live);
    }
    struct live live = {0};
    waits_add(&live, view);
    for (struct work_item *item = view->ownership->attempts; item; item = item->next_sibling) {
        add_attempt(&live, item);
    }
    return live;
}
