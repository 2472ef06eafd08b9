#include "core/crashes.h"

#include <stdlib.h>

#include "base/timestamp.h"

/* How far apart a backend's crash and the news of it from other backends may be. */
#define NEWS_DELAY_MAX_US US_PER_SECOND

static void judge_losses(struct crashes *crashes, int64_t now_us)
{
    for (size_t i = crashes->length; i-- > 0;) {
        struct crash_count *count = &crashes->counts[i];
        if (count->lost_at_us == 0) {
            continue;
        }
        bool crashed = crashes->heard_at_us != 0 &&
                       llabs(crashes->heard_at_us - count->lost_at_us) < NEWS_DELAY_MAX_US;
        count->crashes += crashed;
        if (crashed || now_us - count->lost_at_us > NEWS_DELAY_MAX_US) {
            count->lost_at_us = 0;
        }
        if (count->lost_at_us == 0 && count->crashes == 0) {
            *count = crashes->counts[--crashes->length];
        }
    }
}

void crashes_hear(struct crashes *crashes, int64_t heard_at_us, int64_t now_us)
{
    crashes->heard_at_us = heard_at_us;
    judge_losses(crashes, now_us);
}

static bool covers(const struct suspect *outer, const struct suspect *inner)
{
    return id_equal(outer->group, inner->group) && outer->round == inner->round &&
           outer->kind == inner->kind && outer->first <= inner->first && inner->last <= outer->last;
}

/* When the list is full, the suspect with the fewest crashes is forgotten. */
static struct crash_count *find_or_add(struct crashes *crashes, struct suspect suspect)
{
    struct crash_count *fewest = &crashes->counts[0];
    for (size_t i = 0; i < crashes->length; i++) {
        struct crash_count *count = &crashes->counts[i];
        if (covers(&count->suspect, &suspect) && covers(&suspect, &count->suspect)) {
            return count;
        }
        fewest = count->crashes < fewest->crashes ? count : fewest;
    }
    struct crash_count *place =
        crashes->length < SUSPECTS_MAX ? &crashes->counts[crashes->length++] : fewest;
    *place = (struct crash_count){.suspect = suspect};
    return place;
}

void crashes_note_silent_loss(struct crashes *crashes, struct suspect attempt, int64_t now_us)
{
    find_or_add(crashes, attempt)->lost_at_us = now_us;
    judge_losses(crashes, now_us);
}

bool crashes_bar(const struct crashes *crashes, struct suspect attempt, bool atomic)
{
    uint32_t allowed = attempt.first < attempt.last && !atomic ? 1 : LOSSES_MAX;
    for (size_t i = 0; i < crashes->length; i++) {
        const struct crash_count *count = &crashes->counts[i];
        if (count->crashes >= allowed && covers(&attempt, &count->suspect)) {
            return true;
        }
    }
    return false;
}
