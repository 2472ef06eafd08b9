/* `max_wal_rate`. PostgreSQL does not say what one transaction has logged, so a group pays for all
 * that its server logs while one of its attempts runs. It never pays for what is logged while it
 * waits, so others' writes can slow it but not stop it. */
#include <sys/param.h>

#include "base/timestamp.h"
#include "core/attempt.h"

void wal_pace_charge(const struct attempt_state *attempt, const struct ending *ending)
{
    struct wal_pace *pace = &attempt_group_target(attempt)->wal_pace;
    int64_t rate = attempt->active->spec->max_wal_rate;
    if (rate == 0 || ending->wal_from == 0 || ending->wal_to == 0) {
        return;
    }
    /* Attempts overlap, and may end in another order than they were measured. With none under way,
     * a place that is lower than the last is that of another server. */
    bool overlaps = attempt->started_at_us <= pace->charged_at_us;
    int64_t from = overlaps ? MAX(ending->wal_from, pace->charged_to) : ending->wal_from;
    int64_t charged_meanwhile = pace->charged_bytes - attempt->wal_charged_before;
    int64_t bytes =
        MAX(ending->wal_to - from, ending->wal_to - ending->wal_from - charged_meanwhile);
    if (bytes > 0) {
        double seconds = (double)bytes / (double)rate;
        pace->charged_bytes += bytes;
        pace->free_at_us = MAX(pace->free_at_us, attempt->started_at_us) +
                           (int64_t)(seconds * (double)US_PER_SECOND);
        pace->charged_to = MAX(from, ending->wal_to);
        pace->charged_at_us = attempt->active->core->now_us;
        pace->rate = rate;
    }
}

bool wal_pace_holds(struct group_target *group_target)
{
    struct active_group *active = group_target->active;
    struct wal_pace *pace = &group_target->wal_pace;
    int64_t now_us = active->core->now_us;
    if (pace->free_at_us <= now_us) {
        return false;
    }
    /* An amendment has changed the rate at which the debt is paid. */
    double share = (double)pace->rate / (double)active->spec->max_wal_rate;
    pace->free_at_us = now_us + (int64_t)((double)(pace->free_at_us - now_us) * share);
    pace->rate = active->spec->max_wal_rate;
    active_group_wake_at(active, pace->free_at_us);
    return pace->free_at_us > now_us;
}
