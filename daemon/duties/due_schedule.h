/* One schedule that is due, from the moment that it is read until its plan is stored. */
#pragma once

#include "calls/calls.h"
#include "home/writer.h"
#include "model/slot.h"

enum due_ending {
    DUE_STORED,
    DUE_OUTDATED, /* it has changed since it was read, or is being changed */
    DUE_FAILED,
};

struct due_schedule;

struct due_context {
    struct home *home;
    struct runner *runner;
    struct calls *calls;
    struct worker *worker;
    /* Called once for each, unless the daemon is closing. */
    void (*ended)(struct due_schedule *due, enum due_ending ending);
};

struct due_schedule {
    struct due_context *context;
    struct arena arena;
    struct schedule schedule;
    struct id stamp;
    struct slot_state state;
    int64_t now_us, joined_at_us;
    const char *owner_name;
    bool unserved; /* every daemon has passed it on, and it has waited its time */
    bool broken;   /* for the reason in `error` */

    struct slot_plan plan;
    struct caller owner;
    bool owner_is_known;
    struct request *run; /* until it is submitted */
    bool refused;        /* the run is, for the reason in `error` */
    bool passed;         /* it is left to peers, likewise */
    bool advanced;
    struct error error;
    struct accept_terms terms;
    struct write write;

    int64_t rests_until_us; /* monotonic; for the scheduler, as are the links */
    struct due_schedule *prev, *next;
};

/* Takes up a row of due_schedules. The home must have a node. */
struct due_schedule *due_schedule_begin(struct due_context *context, struct pg_row row);
void due_schedule_free(struct due_schedule *due);
