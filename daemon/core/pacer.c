#include "core/pacer.h"

#include "base/duration.h"
#include "base/timestamp.h"

/* A start this late is put down to the timer and made up for. A later one follows idleness, which
 * earns no burst. */
#define TIMER_SLACK_US (10 * US_PER_MS)
/* Up to this rate a late start is made up for at double the pace. Above it timers are too coarse,
 * and the starts that were missed come together. */
#define EVEN_RATE_MAX 1000

static void wait_from(struct pacer *pacer, int64_t from_us, double wait_us)
{
    const double longest_us = (double)(DURATION_MAX_MS * US_PER_MS);
    if (wait_us > longest_us) {
        wait_us = longest_us;
    }
    pacer->next_at_us = from_us + (int64_t)wait_us;
    pacer->behind_us = 0;
    pacer->fraction_us = wait_us - (double)(int64_t)wait_us;
}

void pacer_set_rate(struct pacer *pacer, double rate, int64_t now_us)
{
    if (rate <= 0) {
        *pacer = (struct pacer){0};
        return;
    }
    if (pacer->next_at_us > now_us && rate != pacer->rate) {
        wait_from(pacer, now_us, (double)(pacer->next_at_us - now_us) * pacer->rate / rate);
    }
    pacer->rate = rate;
}

bool pacer_allows(const struct pacer *pacer, int64_t now_us)
{
    return pacer->next_at_us <= now_us;
}

uint32_t pacer_allowance(const struct pacer *pacer, uint32_t most, int64_t now_us)
{
    if (!pacer_allows(pacer, now_us)) {
        return 0;
    }
    if (pacer->rate <= 0) {
        return most;
    }
    int64_t late_us = now_us - pacer->next_at_us;
    double credit_us = late_us > TIMER_SLACK_US ? 1 : (double)(late_us + 1);
    double starts = 1 + credit_us * pacer->rate / US_PER_SECOND;
    return starts < most ? (uint32_t)starts : most;
}

uint32_t pacer_burst(const struct pacer *pacer, uint32_t most)
{
    if (pacer->rate <= 0 || pacer->rate >= most) {
        return most;
    }
    return pacer->rate < 1 ? 1 : (uint32_t)pacer->rate;
}

void pacer_spend(struct pacer *pacer, uint32_t starts, int64_t now_us)
{
    if (pacer->rate <= 0) {
        return;
    }
    double wait_us = (double)starts * US_PER_SECOND / pacer->rate;
    int64_t due_at_us = pacer->next_at_us - pacer->behind_us;
    if (now_us - due_at_us > TIMER_SLACK_US) {
        wait_from(pacer, now_us, wait_us);
    } else {
        wait_from(pacer, due_at_us, wait_us + pacer->fraction_us);
    }
    int64_t soonest_us = now_us + (int64_t)(US_PER_SECOND / pacer->rate / 2);
    if (pacer->rate <= EVEN_RATE_MAX && pacer->next_at_us < soonest_us) {
        pacer->behind_us = soonest_us - pacer->next_at_us;
        pacer->next_at_us = soonest_us;
    }
}
