/* A schedule as it was defined: when its slots are, and what becomes of one that cannot run on
 * time. It borrows its strings. */
#pragma once

#include "model/timing.h"

enum {
    SCHEDULE_NAME_MAX = 200, /* a run's key has the slot after it */
    SCHEDULE_WORK_MAX = 250 * 1024,
    SCHEDULE_NOTE_MAX = 1000,
    SCHEDULE_TIMES_DEFAULT = 5,
    SCHEDULE_TIMES_MAX = 1000,
    SCHEDULE_YEARS_AHEAD = 100, /* no later time is listed */
    SCHEDULE_QUEUE_MAX = 10000,
    SCHEDULE_DEFAULT_WINDOW_MS = 24 * 3600 * 1000,
    SLOT_TEXT_SIZE = TIMESTAMP_TEXT_SIZE + 8,
};

enum catch_up {
    CATCH_UP_LATEST,
    CATCH_UP_ALL,
    CATCH_UP_NONE,
};

enum overlap {
    OVERLAP_SKIP,
    OVERLAP_QUEUE,
    OVERLAP_REPLACE,
    OVERLAP_ALLOW,
};

extern const char *const catch_up_names[CATCH_UP_NONE + 1];
extern const char *const overlap_names[OVERLAP_ALLOW + 1];

struct schedule {
    const char *name;
    struct timing timing;
    enum catch_up catch_up;
    int64_t catch_up_window_ms;
    enum overlap overlap;
    int64_t jitter_ms;       /* in these three, 0 is none */
    uint32_t pause_after;    /* failures in a row */
    int64_t expect_every_ms; /* the longest time without a success */
    const char *work;        /* a group's JSON, without a key */
};

/* RFC 3339 in UTC, with a fraction only if there is one. Returns `text`. */
char *slot_format(int64_t slot_us, char text[SLOT_TEXT_SIZE]);
/* The same with the zone's offset, so that its date and its time of day are the zone's. */
char *slot_format_local(int64_t slot_us, struct zone zone, char text[SLOT_TEXT_SIZE]);
/* The key of a slot's run, for the caller to free. */
char *slot_key(const char *name, int64_t slot_us);
