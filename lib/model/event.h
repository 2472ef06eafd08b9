/* One thing that happened to a group or its jobs, for `watch`, `trace`, the metrics and the log. It
 * borrows its strings. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/id.h"
#include "model/fact.h"
#include "model/spec.h"

struct group_event {
    enum event_type type;
    int64_t at_us;
    const char *key;
    const char *correlation_id; /* the group's */
    const char *user;
    const char *queue;
    uint32_t round;
    /* The same happened to `job_count` jobs from `job` on. Zero for an event of the whole group. */
    uint32_t job;
    uint32_t job_count;
    bool undo;
    const char *target;   /* or NULL */
    uint32_t attempt;     /* 0: does not apply */
    enum verdict verdict; /* for EVENT_VERDICT and EVENT_SETTLED */
    uint32_t rejected;    /* likewise: how many jobs are rejected */
    bool incomplete;      /* likewise: an `all_settled` group has a job that is not fulfilled */
    enum effect effect;   /* for jobs */
    const char *code;     /* a failure's or a reason's, or NULL */
    const char *sqlstate; /* or NULL */
    int64_t duration_us;  /* of the attempt that ended; 0 if none did */
    /* These four are for spans and tallies, and are not relayed. */
    struct id group;
    int64_t round_began_at_us;
    int64_t due_at_us;       /* of the round */
    const struct spec *spec; /* or NULL */
    bool relayed;            /* it happened on another daemon */
};

/* Whether it tells of a group that `list` would find as `failed`. */
static inline bool event_is_of_failed_group(const struct group_event *event)
{
    return event->verdict == VERDICT_REJECTED || event->incomplete;
}
