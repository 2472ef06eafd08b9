#include "runner/live.h"

#include "base/memory.h"
#include "protocol/live_json.h"
#include "runner/state.h"
#include "runner/work_item.h"

static const char *const phase_names[] = {
    [PHASE_RUNNING] = "running",       [PHASE_AT_GATE] = "at_gate",
    [PHASE_COMMITTING] = "committing", [PHASE_CANCELLING] = "cancelling",
    [PHASE_IN_DOUBT] = "in_doubt",
};

static void add_attempt(struct live *live, const struct work_item *item)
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
                                   .pid = work_pid(work),
                                   .name = spec_entry_of(work->spec, steps[first].job)->name,
                                   .target = item->target->name,
                                   .phase = phase_names[work_phase(work)],
                               });
        first = i;
    }
}

static void add_wait(struct live *live, const struct group_view *view, uint32_t group_target)
{
    enum group_target_wait wait = core_group_target_wait(view->group, group_target);
    if (wait == GROUP_TARGET_NOT_WAITING) {
        return;
    }
    const char *name = view->spec->targets[group_target];
    const struct target *target = target_named(view->ownership->runner, name);
    const char *error = target_last_error(target);
    if (error) {
        live_add_wait(live, (struct live_wait){"target", name, error});
    } else if (wait == GROUP_TARGET_UNFENCED) {
        live_add_wait(live,
                      (struct live_wait){"target", name,
                                         "an earlier daemon's backends there are being ended"});
    } else if (wait == GROUP_TARGET_HELD) {
        const char *reason = holds_reason(target, view->spec->hold_while);
        live_add_wait(live, (struct live_wait){"hold_while", name, reason});
    }
}

struct live live_of(const struct group_view *view)
{
    if (!view->ownership || view->ownership->state > OWNERSHIP_RUNNING) {
        return live_from_json(view->row.live);
    }
    struct live live = {0};
    for (uint32_t i = 0; i < view->spec->target_count; i++) {
        add_wait(&live, view, i);
    }
    for (const struct work_item *item = view->ownership->attempts; item;
         item = item->next_sibling) {
        add_attempt(&live, item);
    }
    return live;
}
