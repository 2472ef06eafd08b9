/* `hold_while`: a lane starts jobs only on a recent answer of false. */
#include "base/timestamp.h"
#include "core/round.h"

#define ASK_INTERVAL_US US_PER_SECOND
#define ANSWER_LIFE_US (3 * US_PER_SECOND)

bool hold_review(struct lane *lane)
{
    struct round *round = lane->round;
    struct hold *hold = &lane->hold;
    int64_t now_us = round->core->now_us;
    if (!round->spec->hold_while) {
        return false;
    }
    if (hold->query != round->spec->hold_while) {
        hold->clear_until_us = hold->ask_at_us = 0;
    }
    if (!hold->asking && hold->ask_at_us <= now_us) {
        hold->query = round->spec->hold_while;
        hold->asking = true;
        hold->ask_at_us = now_us + ASK_INTERVAL_US;
        actions_add(round, ACTION_ASK_HOLD, lane_number(lane));
    }
    if (!hold->asking) {
        round_wake_at(round, hold->ask_at_us);
    }
    round_wake_at(round, hold->clear_until_us);
    return hold->clear_until_us <= now_us;
}

void core_hold_answered(struct core *core, struct group *group, uint32_t lane, bool hold,
                        int64_t now_us)
{
    struct round *round = group->round;
    if (round) {
        core->now_us = now_us;
        round->lanes[lane].hold.asking = false;
        round->lanes[lane].hold.clear_until_us = hold ? 0 : now_us + ANSWER_LIFE_US;
        round_advance(round);
    }
}
