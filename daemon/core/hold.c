/* `hold_while`: a group target starts jobs only on a recent answer of false. */
#include "base/timestamp.h"
#include "core/active_group.h"

#define ASK_INTERVAL_US US_PER_SECOND
#define ANSWER_LIFE_US (3 * US_PER_SECOND)

bool hold_review(struct group_target *group_target)
{
    struct active_group *active = group_target->active;
    struct hold *hold = &group_target->hold;
    int64_t now_us = active->core->now_us;
    if (!active->spec->hold_while) {
        return false;
    }
    if (hold->query != active->spec->hold_while) {
        hold->clear_until_us = hold->ask_at_us = 0;
    }
    if (!hold->asking && hold->ask_at_us <= now_us) {
        hold->query = active->spec->hold_while;
        hold->asking = true;
        hold->ask_at_us = now_us + ASK_INTERVAL_US;
        actions_add(active, ACTION_ASK_HOLD, group_target_number(group_target));
    }
    if (!hold->asking) {
        active_group_wake_at(active, hold->ask_at_us);
    }
    active_group_wake_at(active, hold->clear_until_us);
    return hold->clear_until_us <= now_us;
}

void hold_answered(struct group_target *group_target, bool held)
{
    struct hold *hold = &group_target->hold;
    hold->asking = false;
    hold->clear_until_us = held ? 0 : group_target->active->core->now_us + ANSWER_LIFE_US;
}
