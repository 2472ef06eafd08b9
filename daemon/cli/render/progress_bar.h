/* How far a group has come, on standard error: a bar on a terminal, elsewhere a line now and then.
 * A zeroed progress is ready. */
#pragma once

#include "cli/base/report.h"

enum {
    PROGRESS_SAMPLES = 32
};

struct progress_bar {
    struct {
        int64_t at_us;
        int64_t ended;
    } samples[PROGRESS_SAMPLES]; /* a ring, one a second, so that the rate is recent */
    size_t sample_count;
    const char *lag_limit; /* from --max-replica-lag, or NULL */
    int64_t line_at_us;
    struct buffer holds; /* what the group was last said to wait for, a line each */
};

/* How often progress_bar_show wants a new report. */
int64_t progress_bar_interval_ms(void);
void progress_bar_show(struct progress_bar *progress, const struct report *report);
void progress_bar_free(struct progress_bar *progress);
