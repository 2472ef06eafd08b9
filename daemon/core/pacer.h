/* Spaces starts evenly at a rate. A zeroed pacer has no limit. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct pacer {
    double rate; /* starts a second; 0: no limit */
    int64_t next_at_us;
    int64_t behind_us;  /* how much sooner that would be, had no start been late */
    double fraction_us; /* of next_at_us, so that high rates do not round away */
};

void pacer_set_rate(struct pacer *pacer, double rate, int64_t now_us);
bool pacer_allows(const struct pacer *pacer, int64_t now_us);
/* No fewer than the starts that it would allow now, counting no further than `most`. */
uint32_t pacer_allowance(const struct pacer *pacer, uint32_t most, int64_t now_us);
/* The most starts that may come together: a second's worth, at least one and at most `most`. */
uint32_t pacer_burst(const struct pacer *pacer, uint32_t most);
void pacer_spend(struct pacer *pacer, uint32_t starts, int64_t now_us);
