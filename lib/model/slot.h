/* What the home knows of a schedule's slots, and a change to that. */
#pragma once

#include "model/schedule.h"

/* Why a slot is to run. */
enum slot_cause {
    SLOT_TIMER,
    SLOT_CATCH_UP,
};

/* Why it is not. */
enum slot_skip {
    SKIP_NONE,
    SKIP_MISSED,
    SKIP_OVERLAP,
    SKIP_PAUSED,
};

struct slot {
    int64_t at_us; /* 0: none */
    int64_t previous_us;
};

/* How far the slots have been dealt with. */
struct slot_cursor {
    int64_t counted_to_us; /* every slot up to here is in the record */
    int64_t last_slot_us;
    int64_t resumed_at_us; /* those up to here fell in a pause; or 0 */
    int64_t planned_at_us;
};

struct slot_state {
    struct slot_cursor cursor;
    int64_t last_run_us; /* the last slot with a run before the next one; or 0 */
    bool paused;
    uint32_t running, queued;
    bool has_backlog;  /* some of those are backfilled, or caught up under CATCH_UP_ALL */
    struct slot first; /* the queued one whose turn it is */
};

/* One slot to queue, or a stretch that is skipped. */
struct slot_record {
    struct slot slot;
    int64_t last_us;
    int64_t count;
    enum slot_cause cause;
    enum slot_skip skip;
};

enum {
    PLAN_RECORDS_MAX = 64
};

/* All of it is stored in one transaction, with the group for `start`. */
struct slot_plan {
    struct slot_cursor cursor;
    int64_t next_slot_us;
    int64_t due_at_us; /* when to plan again; 0: only after a change */
    struct slot_record records[PLAN_RECORDS_MAX];
    size_t record_count;
    int64_t replacing_us; /* the slot for which earlier runs are aborted; or 0 */
    struct slot start;
};
