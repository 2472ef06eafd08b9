/* Tells core/lines.h how each group stands. */
#include <sys/param.h>

#include "core/active_group.h"
#include "core/lines.h"
#include "core/turn.h"

/* When the group can next start something, if only its own backoffs and rates are in the way. */
static int64_t rest_end_us(struct active_group *active)
{
    if (active->undo.job != NO_JOB) {
        return active->undo.resume_at_us;
    }
    const struct heap_item *backoff = heap_top(&active->backoffs);
    int64_t end_us = backoff ? MAX(backoff->key, active->pacer.next_at_us) : 0;
    bool has_job = false;
    for (uint32_t i = 0; i < active->spec->target_count; i++) {
        struct group_target *group_target = &active->group_targets[i];
        if (group_target->unfenced) {
            return 0;
        }
        if (plan_next_job(group_target) != NO_JOB) {
            int64_t free_us = MAX(active->pacer.next_at_us, group_target->wal_pace.free_at_us);
            end_us = has_job ? MIN(end_us, free_us) : free_us;
            has_job = true;
        }
    }
    return end_us;
}

static enum standing standing_of(struct active_group *active)
{
    if (active->attempts || active->writes.stage != RECORD_IDLE) {
        return STANDING_BUSY;
    }
    /* A queue is paused here also while its jobs on a peer use up its limit. */
    if (active->queue->rules.paused) {
        return STANDING_IN_LINE;
    }
    uint32_t ready = 0;
    for (uint32_t i = 0; i < active->spec->target_count; i++) {
        const struct group_target *group_target = &active->group_targets[i];
        if (group_target->ready_place && turn_obstacle(group_target) == OBSTACLE_TENANT_LIMIT) {
            return STANDING_AT_TENANT_LIMIT;
        }
        ready += group_target->ready_place != 0;
    }
    if (ready > 0) {
        return ready == active->spec->target_count ? STANDING_IN_LINE : STANDING_ASIDE;
    }
    active->admitted->rests_until_us = rest_end_us(active);
    return active->admitted->rests_until_us > active->core->now_us ? STANDING_RESTING
                                                                   : STANDING_STUCK;
}

void standing_review(struct active_group *active)
{
    struct admitted *admitted = active->admitted;
    if (!admitted) {
        return;
    }
    enum standing standing = standing_of(active);
    if (standing != admitted->standing) {
        bool stuck = standing == STANDING_STUCK || standing == STANDING_ASIDE;
        admitted->stuck_since_us = stuck ? active->core->now_us : 0;
        lines_stand(admitted, standing);
    }
}
