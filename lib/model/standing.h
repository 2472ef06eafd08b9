/* A group's round as the home keeps it: what was decided, and what callers have asked. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "model/fact.h"

/* What is durable about the current round. */
struct standing {
    uint32_t round;
    enum verdict verdict;
    struct reason reason; /* REASON_UNDONE marks a round started by `undo` */
    uint32_t winner;      /* or NO_JOB */
    bool stopped;         /* an abort has closed the gate, and every earlier owner is fenced */
    bool settled;
    int64_t verdict_at_us;
    int64_t settled_at_us;
};

/* What callers have asked of a round. It can change while the round runs. */
struct orders {
    enum reason_code abort; /* REASON_NONE, REASON_ABORTED or REASON_DISCONNECTED; stays once set */
    const char *abort_message;
    bool paused;
    uint32_t concurrency; /* 0: no limit */
    double rate;          /* 0: no limit */
    int64_t start_at_us;
    int64_t deadline_at_us; /* 0: none */
};
