/* The core's private state: a round for each group that it has, and the attempts in flight.
 *
 * A round knows what has been observed, which runs ahead of its group, which knows only what is
 * durable. Every event changes some observation and then calls active_group_advance, which draws
 * all the consequences. The core owns its rounds and queues; a round owns its flights and notes. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/hash.h"
#include "core/core.h"
#include "core/graph.h"
#include "core/heap.h"
#include "core/jobs.h"
#include "core/pacer.h"

#define NEVER INT64_MAX

enum attempt_stage {
    STAGE_RUNNING,
    STAGE_AT_GATE,    /* held there until a sibling's COMMIT is answered */
    STAGE_COMMITTING, /* past the gate, or in doubt after that */
    STAGE_EXECUTING,  /* a non-transactional step past the gate */
};

/* An attempt with all that the core knows of it. */
struct attempt_state {
    struct attempt shown;
    struct active_group *active;
    enum attempt_stage stage;
    bool transactional;
    bool holds_connection;
    bool stop_sent;
    bool in_doubt;
    struct ending doubt; /* the ENDING_IN_DOUBT */
    int64_t started_at_us;
    int64_t cancel_requested_at_us;
    struct attempt_state *prev, *next;
    UT_hash_handle hh;
    struct step steps[];
};

/* A fact on its way to the home. If it has no detail, one is made from the other members. */
struct note {
    struct fact fact;
    uint32_t group_target;
    enum failure_code failure;
    bool journaled; /* a commit in the journal of the home, which needs no other record */
    bool unflushed; /* but it is durable only with the next */
    bool awaited;   /* a JOB_WAITING fact whose job may not start before it is recorded */
    int64_t started_at_us;
    int64_t at_us;
    int64_t cancel_requested_at_us;
};

struct pending_writes {
    struct note *notes; /* the unrecorded ones are those from `head` on */
    size_t head, count, capacity;
    size_t bytes;
    uint64_t recorded; /* notes so far; a note's number is its place in this count */
    /* The verdict and `stopped` are stored no earlier than this many notes. */
    uint64_t verdict_after, stopped_after;
    bool asked;  /* from ACTION_RECORD to core_recorded */
    bool out;    /* from core_record to core_recorded */
    size_t sent; /* the notes that the record which is out stands for */
    struct record record;
    struct fact *facts;
};

struct hold {
    const char *query; /* the one that was asked last; an amendment may have replaced it */
    bool asking;
    bool held;
    int64_t ask_at_us;
    int64_t clear_until_us;
};

/* A group target's part of `in_order`. */
struct sequence {
    struct heap
        stretches; /* as a group target's spans; they cover all that is not durably fulfilled */
    uint32_t broken_at;    /* the first job that will not be fulfilled in this round, or NO_JOB */
    bool owes_cancels;     /* to the jobs after that one */
    int64_t slot_until_us; /* between two attempts: until when it counts towards `concurrency` */
};

struct group_target {
    struct active_group *active;
    uint32_t target;
    bool remote;
    bool unfenced;
    bool gained; /* more could start than the caller has been told */
    uint32_t resting;
    uint32_t in_doubt;
    /* Stretches of jobs, first as key and end as value, that cover all that could start. No batch
     * reaches over two. They may overlap, and hold jobs that cannot start. */
    struct heap spans;
    struct heap blocked; /* entries that later jobs wait for when running in order */
    struct sequence sequence;
    struct hold hold;
    /* The stored backoffs, until the group target is fenced. Their ends are times of the core's. */
    struct backoff *backoffs;
    size_t backoff_count, backoff_capacity;
    size_t place; /* among the group targets that want a connection */
    enum step_kind listed_for;
};

struct plan {
    struct graph graph;
    struct progress *entries; /* NULL if no entry waits for another */
    uint32_t *satisfied;      /* two work lists of entries */
    uint32_t *failed;
    uint32_t failed_count;
};

enum undo_stage {
    UNDO_NOT_BEGUN,
    UNDO_ORDERING,
    UNDO_UNDER_WAY,
};

struct undoing {
    bool possible; /* some entry has an undo */
    enum undo_stage stage;
    uint32_t left; /* applied jobs that have an undo which has not ended */
    bool failed;
    uint32_t *order;
    size_t order_count, order_next;
    uint32_t job; /* whose turn it is, or NO_JOB */
    uint32_t group_target;
    int64_t resume_at_us;
};

/* Each level stops all that the one before it does. */
enum closure {
    CLOSURE_OPEN,
    CLOSURE_CLOSED,  /* no job starts or passes the gate */
    CLOSURE_ABORTED, /* and non-transactional statements are cancelled too */
};

struct active_group {
    struct core *core;
    struct group *group;
    const struct spec *spec;
    void *owner;
    struct queue *queue;
    struct controls controls; /* owns the message */
    struct group_state state;
    enum closure closure;
    int64_t added_at_us;

    uint32_t open; /* jobs whose ending has not been observed */
    uint32_t fulfilled;
    uint32_t failures;
    uint32_t first_fulfilled;
    int64_t first_commit_order; /* of that job, if an earlier owner committed it */
    int64_t last_commit_order;  /* 0 if the group's commits need none */
    struct reason first_rejection;

    struct attempt_state *attempts;
    uint32_t attempt_count;
    uint32_t committing;
    uint32_t at_gate;
    uint32_t unfenced;

    struct plan plan;
    struct undoing undo;
    struct pending_writes writes;
    struct pacer pacer;
    struct heap backoffs; /* the time as key, the job as value */
    uint64_t turn;
    int64_t wake_at_us;
    size_t timer_place;
    struct active_group *prev, *next;
    struct group_target group_targets[];
};

/* A queue's part of one target. */
struct share {
    struct heap group_targets[2]; /* those that want a connection, by enum step_kind */
    uint32_t connections;
};

struct queue {
    char *name; /* NULL for the one that stands for all queues without rules */
    struct queue_rules rules;
    struct pacer pacer;
    bool throttled; /* a timer is to wake its targets */
    uint32_t attempt_count;
    struct share *shares; /* by target */
    struct queue *next;
};

struct target {
    uint32_t connections;
    bool run_queued;
    int64_t small_start_us; /* when a small group last started an attempt there; or 0 */
};

struct core {
    int64_t now_us; /* of the event in hand */
    int64_t home_offset_us;
    uint64_t random;
    uint64_t last_attempt;
    uint64_t last_turn;
    bool draining;
    struct active_group *groups;
    uint32_t recording;             /* rounds with something to store */
    struct attempt_state *attempts; /* by id */
    struct heap timers;
    struct queue queues; /* the first has no rules, and the others follow it */
    struct target *targets;
    uint32_t target_count;
    struct action *actions;
    size_t action_head, action_count, action_capacity;
};

static inline uint32_t group_target_number(const struct group_target *group_target)
{
    return (uint32_t)(group_target - group_target->active->group_targets);
}

/* A time of the core's as it is stored and shown. Zero stays zero. */
static inline int64_t home_time(const struct core *core, int64_t at_us)
{
    return at_us ? at_us + core->home_offset_us : 0;
}

/* round.c */
void active_group_advance(struct active_group *active);
/* Has the round advanced again by then. Holds until its next advance. */
void active_group_wake_at(struct active_group *active, int64_t at_us);
bool active_group_is_paused(const struct active_group *active);
void active_group_unload(struct active_group *active);
void active_group_free(struct active_group *active);

/* actions.c */
void actions_add(struct active_group *active, enum action_type type, uint32_t group_target);
void actions_add_for_attempt(const struct attempt_state *attempt, enum action_type type);
void actions_run(struct core *core, uint32_t target);
void actions_publish(struct active_group *active, uint32_t group_target, struct group_event event,
                     const char *sqlstate);
/* The same event for each step. */
void actions_publish_steps(const struct attempt_state *attempt, struct group_event event);

/* verdict.c */
/* Counts the ending of the note's jobs and has it stored. Takes its detail. */
void verdict_observe(struct active_group *active, struct note note);
void verdict_count_loaded(struct active_group *active, const struct legacy *legacy);
/* Decides if the endings so far allow it. */
void verdict_review(struct active_group *active);
/* Acts on an abort, the deadline or the verdict. */
void verdict_enforce(struct active_group *active);
/* Whether an abort has been asked for or the deadline has passed. */
bool verdict_abort_is_due(const struct active_group *active);

/* plan.c */
void plan_load(struct active_group *active);
void plan_free(struct active_group *active);
void plan_offer(struct group_target *group_target, uint32_t first, uint32_t end);
/* The first `wanted` job in the stretches, or NO_JOB. Drops from them all that comes before it. */
uint32_t plan_first_job(const struct group_target *group_target, struct heap *stretches,
                        bool (*wanted)(struct job));
/* The job that would start next in the group target, or NO_JOB. */
uint32_t plan_next_job(struct group_target *group_target);
/* The next attempt's jobs are the first `*count` that can start from the result on. */
uint32_t plan_take(struct group_target *group_target, uint32_t *count);
uint32_t plan_demand(const struct group_target *group_target, uint32_t most);
void plan_job_fulfilled(struct active_group *active, uint32_t job);
void plan_job_failed(struct active_group *active, uint32_t job);
/* Cancels the jobs from `first` and before `end` that wait. */
void plan_cancel_stretch(struct group_target *group_target, uint32_t first, uint32_t end,
                         enum failure_code failure);
void plan_cancel_dependents(struct active_group *active);
/* Cancels what can never start, in one group target or (NULL) all. */
void plan_cancel_waiting(struct active_group *active, const struct group_target *group_target);

/* sequence.c. Without `in_order`, every job is admitted and the rest does nothing. */
void sequence_load(struct active_group *active);
bool sequence_admits(struct group_target *group_target, uint32_t job);
/* The job will not be fulfilled in this round. */
void sequence_break(struct group_target *group_target, uint32_t job);
/* Cancels what follows a break, and says whether any group target had a new one. */
bool sequence_cancel_broken(struct active_group *active);
void sequence_note_start(struct group_target *group_target);
void sequence_note_end(struct group_target *group_target);
/* Whether the group target has no attempt, but a claim to one of the group's `concurrency` for its
 * next. */
bool sequence_keeps_slot(struct group_target *group_target);

/* gate.c */
void gate_review(struct active_group *active);
/* Stops what the round's closure no longer wants. */
void gate_close(struct active_group *active);

/* flight.c */
void attempt_load(struct active_group *active, const struct legacy *legacy);
struct attempt_state *attempt_start(struct group_target *group_target);
struct attempt_state *attempt_find(const struct core *core, uint64_t id);
/* A note of the step as it stands, with the attempt's times. */
struct note attempt_note(const struct attempt_state *attempt, uint32_t step, enum job_state state);
void attempt_free(struct attempt_state *attempt);

/* retry.c */
bool retry_is_allowed(const struct entry *entry, uint32_t attempts, const struct detail *failure);
int64_t retry_backoff_us(struct core *core, const struct retry_policy *policy, uint32_t attempts);
/* The step of a JOB_WAITING note is to run again after `delay_us`. Takes the note's detail. */
void retry_later(struct active_group *active, struct note note, int64_t delay_us);
/* An awaited note has been recorded. */
void retry_release(struct active_group *active, const struct note *note);
void retry_load(struct active_group *active, const struct legacy *legacy);
/* The group target is fenced: those of its steps that still wait serve the rest of their backoffs.
 */
void retry_take_up(struct group_target *group_target);
void retry_review(struct active_group *active);

/* undo.c */
void undo_review(struct active_group *active);
/* Counts the ending of an undo and has it stored. Takes the note's detail. */
void undo_observe(struct active_group *active, struct note note);
bool undo_is_owed(const struct active_group *active);

/* fence.c */
/* Whether some group target is unfenced, and that has not yet lasted too long to wait for it. */
bool fence_is_awaited(struct active_group *active);
/* Ends the jobs that an earlier owner started outside a transaction and left. */
void fence_end_started(struct active_group *active);

/* hold.c */
/* Asks `hold_while` when that is due, and says whether it holds the group target. */
bool hold_review(struct group_target *group_target);

/* way.c */
void way_note_start(const struct group_target *group_target);
/* Whether the group target's next job must wait for the sake of small groups. */
bool way_holds_back(const struct group_target *group_target);

/* ledger.c */
/* A note with no detail may be of any length. Takes the detail. */
void pending_writes_add(struct active_group *active, struct note note);
/* An ending: shown at once if the home's journal has it durably, and otherwise when it is recorded.
 */
void pending_writes_add_ending(struct active_group *active, struct note note);
uint64_t pending_writes_length(const struct pending_writes *writes);
bool pending_writes_is_full(const struct pending_writes *writes);
void pending_writes_review(struct active_group *active);
void pending_writes_free(struct active_group *active);

/* schedule.c */
/* Lists the round's group targets that could start something, and takes the others off. */
void schedule_review(struct active_group *active);
void schedule_withdraw(struct active_group *active);

/* queue.c */
void queue_add_target(struct core *core, uint32_t target);
struct queue *queue_find(struct core *core, const char *name);
bool queue_admits(const struct core *core, const struct queue *queue, enum step_kind kind,
                  uint32_t target);
void queue_attempt_started(struct attempt_state *attempt);
void queue_connection_freed(struct attempt_state *attempt);
void queue_attempt_ended(struct attempt_state *attempt);
void queue_tick(struct core *core);
int64_t queue_wake_at_us(const struct core *core);
void queue_free_all(struct core *core);
