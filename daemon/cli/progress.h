/* How far a group has come, on standard error: a bar on a terminal, elsewhere a line now and then.
 * A zeroed progress is ready. */
#pragma once

#include "cli/report.h"

enum {
    PROGRESS_SAMPLES = 32
};

struct progress {
    struct {
        int64_t at_us;
        int64_t ended;
    } samples[PROGRESS_SAMPLES]; /* a ring, one a second, so that the rate follows a change of pace
                                  */
    size_t sample_count;
    const char *lag_limit; /* from --max-replica-lag, or NULL */
    int64_t line_at_us;
    struct buffer holds; /* what the group was last said to wait for, a line each */
};

/* How often progress_show wants a new report. */
int64_t progress_interval_ms(void);
void progress_show(struct progress *progress, const struct report *report);
void progress_free(struct progress *progress);
