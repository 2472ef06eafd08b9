/* A group's round as the home keeps it: what was decided, and what callers have asked. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "model/fact.h"

/* What is durable about the current round. */
struct group_state {
    uint32_t round;
    enum verdict verdict;
    struct reason reason; /* REASON_UNDONE marks a round started by `undo` */
    uint32_t winner;      /* or NO_JOB */
    bool stopped;         /* an abort has closed the gate, and every earlier owner is fenced */
    bool settled;
    bool holds_sequence; /* decided as it settles; a round of `undo` keeps the last one's */
    int64_t verdict_at_us;
    int64_t settled_at_us;
};

/* What callers have asked of a round. It can change while the round runs. */
struct controls {
    enum reason_code abort; /* none, aborted, disconnected or dependency; stays once set */
    const char *abort_message;
    bool paused;
    bool behind;          /* it waits for its sequence or its `after`: no job and no undo starts */
    bool outdated;        /* it has a new revision: nothing starts until it is read again */
    uint32_t concurrency; /* 0: no limit */
    double rate;          /* 0: no limit */
    int64_t start_at_us;
    int64_t deadline_at_us; /* 0: none */
};

/* What a group's next owner must know of the ones before it, beyond the jobs' states. */
struct carry_over {
    uint32_t term;              /* higher than any earlier owner's */
    uint32_t first_fulfilled;   /* the job whose commit is the earliest known, or NO_JOB */
    int64_t first_commit_order; /* of that commit */
    struct backoff *backoffs;   /* may have some that are over, or belong to earlier attempts */
    size_t backoff_count;
};
