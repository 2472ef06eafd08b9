/* An attempt inside the core: how it is made (attempt.c), whether it may commit (gate.c), and what
 * its end means for each of its steps (ending.c). */
#pragma once

#include "base/hash.h"
#include "core/active_group.h"

/* Only attempt_set_stage changes it. An attempt can end in any stage. */
enum attempt_stage {
    STAGE_RUNNING,    /* its statements run, or it is being stopped; next is the gate */
    STAGE_AT_GATE,    /* until a sibling's COMMIT is answered; a stop takes it back to running */
    STAGE_COMMITTING, /* past the gate, or in doubt after that */
    STAGE_NON_TRANSACTIONAL, /* a non-transactional step past the gate */
};

struct attempt_state {
    struct attempt info; /* what the caller sees */
    struct active_group *active;
    enum attempt_stage stage;
    bool transactional;
    bool holds_connection;
    bool stop_sent;
    bool in_doubt;
    bool changed_rows;       /* as it came to the gate */
    struct ending doubt;     /* the ENDING_IN_DOUBT */
    uint32_t joint_size_max; /* that it and those which have joined it allow */
    int64_t started_at_us;
    int64_t charged_until_us;   /* its lane has been charged for the time before that */
    int64_t wal_charged_before; /* its target's `charged_bytes` at its start */
    int64_t cancel_requested_at_us;
    struct attempt_state *prev, *next;
    UT_hash_handle hh;
    struct step steps[];
};

static inline struct group_target *attempt_group_target(const struct attempt_state *attempt)
{
    return &attempt->active->group_targets[attempt->info.group_target];
}

struct attempt_state *attempt_start(struct group_target *group_target);
struct attempt_state *attempt_find(const struct core *core, uint64_t id);
void attempt_set_stage(struct attempt_state *attempt, enum attempt_stage stage);
/* The step's outcome as it stands, with the attempt's times. */
struct pending_outcome attempt_outcome(const struct attempt_state *attempt, uint32_t step,
                                       enum job_state state);
/* The same once it has committed. `detail` may be NULL, and is only read. */
struct pending_outcome attempt_commit_outcome(const struct attempt_state *attempt, uint32_t step,
                                              const struct detail *detail);
void attempt_free(struct attempt_state *attempt);

void gate_arrive(struct attempt_state *attempt);
/* Lets the attempts at the gate pass, as far as they may. */
void gate_review(struct active_group *active);
/* Sets the group's gate to a stricter state, and stops the attempts which that state forbids. */
void gate_close(struct active_group *active, enum gate gate);
void gate_stop(struct attempt_state *attempt);

/* See core_settlement. */
bool last_commit_settles(const struct attempt_state *attempt, struct detail *const *details,
                         struct settlement *settlement);

/* All three take the ending's details that they need. The first two free the attempt. */
void ending_conclude(struct attempt_state *attempt, struct ending *ending);
void ending_conclude_doubt(struct attempt_state *attempt, struct ending *found);
/* Keeps the attempt until it is known whether it committed. */
void ending_await_check(struct attempt_state *attempt, struct ending *ending);
