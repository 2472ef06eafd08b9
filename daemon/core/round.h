/* The core's private state: a round for each group that it has, and the attempts in flight.
 *
 * A round knows what has been observed, which runs ahead of its group, which knows only what is
 * durable. Every event changes some observation and then calls round_advance, which draws all the
 * consequences. The core owns its rounds and queues; a round owns its flights and notes. */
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

enum flight_stage {
    STAGE_RUNNING,
    STAGE_AT_GATE,    /* held there until a sibling's COMMIT is answered */
    STAGE_COMMITTING, /* past the gate, or in doubt after that */
    STAGE_EXECUTING,  /* a non-transactional step past the gate */
};

/* An attempt with all that the core knows of it. */
struct flight {
    struct attempt attempt;
    struct round *round;
    enum flight_stage stage;
    bool transactional;
    bool holds_connection;
    bool stop_sent;
    bool in_doubt;
    struct ending doubt; /* the ENDING_IN_DOUBT */
    int64_t started_at_us;
    int64_t cancel_requested_at_us;
    struct flight *prev, *next;
    UT_hash_handle hh;
    struct step steps[];
};

/* A fact on its way to the home. If it has no detail, one is made from the other members. */
struct note {
    struct fact fact;
    uint32_t lane;
    enum failure_code failure;
    bool journaled; /* a commit in the journal of the home, which needs no other record */
    bool unflushed; /* but it is durable only with the next */
    bool awaited;   /* a JOB_WAITING fact whose job may not start before it is recorded */
    int64_t started_at_us;
    int64_t at_us;
    int64_t cancel_requested_at_us;
};

struct ledger {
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

/* A lane's part of `in_order`. */
struct sequence {
    struct heap stretches; /* as a lane's spans; they cover all that is not durably fulfilled */
    uint32_t broken_at;    /* the first job that will not be fulfilled in this round, or NO_JOB */
    bool owes_cancels;     /* to the jobs after that one */
    int64_t slot_until_us; /* between two attempts: until when it counts towards `concurrency` */
};

struct lane {
    struct round *round;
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
    /* The stored backoffs, until the lane is fenced. Their ends are times of the core's. */
    struct backoff *backoffs;
    size_t backoff_count, backoff_capacity;
    size_t place; /* among the lanes that want a connection */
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
    uint32_t lane;
    int64_t resume_at_us;
};

/* Each level stops all that the one before it does. */
enum closure {
    CLOSURE_OPEN,
    CLOSURE_CLOSED,  /* no job starts or passes the gate */
    CLOSURE_ABORTED, /* and non-transactional statements are cancelled too */
};

struct round {
    struct core *core;
    struct group *group;
    const struct spec *spec;
    void *owner;
    struct queue *queue;
    struct orders orders; /* owns the message */
    struct standing standing;
    enum closure closure;
    int64_t added_at_us;

    uint32_t open; /* jobs whose ending has not been observed */
    uint32_t fulfilled;
    uint32_t failures;
    uint32_t first_fulfilled;
    int64_t first_commit_order; /* of that job, if an earlier owner committed it */
    int64_t last_commit_order;  /* 0 if the group's commits need none */
    struct reason first_rejection;

    struct flight *flights;
    uint32_t flight_count;
    uint32_t committing;
    uint32_t at_gate;
    uint32_t unfenced;

    struct plan plan;
    struct undoing undo;
    struct ledger ledger;
    struct pacer pacer;
    struct heap backoffs; /* the time as key, the job as value */
    uint64_t turn;
    int64_t wake_at_us;
    size_t timer_place;
    struct round *prev, *next;
    struct lane lanes[];
};

/* A queue's part of one target. */
struct share {
    struct heap lanes[2]; /* those that want a connection, by enum step_kind */
    uint32_t connections;
};

struct queue {
    char *name; /* NULL for the one that stands for all queues without rules */
    struct queue_rules rules;
    struct pacer pacer;
    bool throttled; /* a timer is to wake its targets */
    uint32_t flight_count;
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
    struct round *rounds;
    uint32_t recording;     /* rounds with something to store */
    struct flight *flights; /* by id */
    struct heap timers;
    struct queue queues; /* the first has no rules, and the others follow it */
    struct target *targets;
    uint32_t target_count;
    struct action *actions;
    size_t action_head, action_count, action_capacity;
};

static inline uint32_t lane_number(const struct lane *lane)
{
    return (uint32_t)(lane - lane->round->lanes);
}

/* A time of the core's as it is stored and shown. Zero stays zero. */
static inline int64_t home_time(const struct core *core, int64_t at_us)
{
    return at_us ? at_us + core->home_offset_us : 0;
}

/* round.c */
void round_advance(struct round *round);
/* Has the round advanced again by then. Holds until its next advance. */
void round_wake_at(struct round *round, int64_t at_us);
bool round_is_paused(const struct round *round);
void round_unload(struct round *round);
void round_free(struct round *round);

/* actions.c */
void actions_add(struct round *round, enum action_type type, uint32_t lane);
void actions_add_for_flight(const struct flight *flight, enum action_type type);
void actions_run(struct core *core, uint32_t target);
void actions_publish(struct round *round, uint32_t lane, struct group_event event,
                     const char *sqlstate);
/* The same event for each step. */
void actions_publish_steps(const struct flight *flight, struct group_event event);

/* verdict.c */
/* Counts the ending of the note's jobs and has it stored. Takes its detail. */
void verdict_observe(struct round *round, struct note note);
void verdict_count_loaded(struct round *round, const struct legacy *legacy);
/* Decides if the endings so far allow it. */
void verdict_review(struct round *round);
/* Acts on an abort, the deadline or the verdict. */
void verdict_enforce(struct round *round);
/* Whether an abort has been asked for or the deadline has passed. */
bool verdict_abort_is_due(const struct round *round);

/* plan.c */
void plan_load(struct round *round);
void plan_free(struct round *round);
void plan_offer(struct lane *lane, uint32_t first, uint32_t end);
/* The first `wanted` job in the stretches, or NO_JOB. Drops from them all that comes before it. */
uint32_t plan_first_job(const struct lane *lane, struct heap *stretches,
                        bool (*wanted)(struct job));
/* The job that would start next in the lane, or NO_JOB. */
uint32_t plan_next_job(struct lane *lane);
/* The next attempt's jobs are the first `*count` that can start from the result on. */
uint32_t plan_take(struct lane *lane, uint32_t *count);
uint32_t plan_demand(const struct lane *lane, uint32_t most);
void plan_job_fulfilled(struct round *round, uint32_t job);
void plan_job_failed(struct round *round, uint32_t job);
/* Cancels the jobs from `first` and before `end` that wait. */
void plan_cancel_stretch(struct lane *lane, uint32_t first, uint32_t end,
                         enum failure_code failure);
void plan_cancel_dependents(struct round *round);
/* Cancels what can never start, in one lane or (NULL) all. */
void plan_cancel_waiting(struct round *round, const struct lane *lane);

/* sequence.c. Without `in_order`, every job is admitted and the rest does nothing. */
void sequence_load(struct round *round);
bool sequence_admits(struct lane *lane, uint32_t job);
/* The job will not be fulfilled in this round. */
void sequence_break(struct lane *lane, uint32_t job);
/* Cancels what follows a break, and says whether any lane had a new one. */
bool sequence_cancel_broken(struct round *round);
void sequence_note_start(struct lane *lane);
void sequence_note_end(struct lane *lane);
/* Whether the lane has no attempt, but a claim to one of the group's `concurrency` for its next. */
bool sequence_keeps_slot(struct lane *lane);

/* gate.c */
void gate_review(struct round *round);
/* Stops what the round's closure no longer wants. */
void gate_close(struct round *round);

/* flight.c */
void flight_load(struct round *round, const struct legacy *legacy);
struct flight *flight_start(struct lane *lane);
struct flight *flight_find(const struct core *core, uint64_t id);
/* A note of the step as it stands, with the attempt's times. */
struct note flight_note(const struct flight *flight, uint32_t step, enum job_state state);
void flight_free(struct flight *flight);

/* retry.c */
bool retry_is_allowed(const struct entry *entry, uint32_t attempts, const struct detail *failure);
int64_t retry_backoff_us(struct core *core, const struct retry_policy *policy, uint32_t attempts);
/* The step of a JOB_WAITING note is to run again after `delay_us`. Takes the note's detail. */
void retry_later(struct round *round, struct note note, int64_t delay_us);
/* An awaited note has been recorded. */
void retry_release(struct round *round, const struct note *note);
void retry_load(struct round *round, const struct legacy *legacy);
/* The lane is fenced: those of its steps that still wait serve the rest of their backoffs. */
void retry_take_up(struct lane *lane);
void retry_review(struct round *round);

/* undo.c */
void undo_review(struct round *round);
/* Counts the ending of an undo and has it stored. Takes the note's detail. */
void undo_observe(struct round *round, struct note note);
bool undo_is_owed(const struct round *round);

/* fence.c */
/* Whether some lane is unfenced, and that has not yet lasted too long to wait for it. */
bool fence_is_awaited(struct round *round);
/* Ends the jobs that an earlier owner started outside a transaction and left. */
void fence_end_started(struct round *round);

/* hold.c */
/* Asks `hold_while` when that is due, and says whether it holds the lane. */
bool hold_review(struct lane *lane);

/* way.c */
void way_note_start(const struct lane *lane);
/* Whether the lane's next job must wait for the sake of small groups. */
bool way_holds_back(const struct lane *lane);

/* ledger.c */
/* A note with no detail may be of any length. Takes the detail. */
void ledger_add(struct round *round, struct note note);
/* An ending: shown at once if the home's journal has it durably, and otherwise when it is recorded.
 */
void ledger_add_ending(struct round *round, struct note note);
uint64_t ledger_length(const struct ledger *ledger);
bool ledger_is_full(const struct ledger *ledger);
void ledger_review(struct round *round);
void ledger_free(struct round *round);

/* schedule.c */
/* Lists the round's lanes that could start something, and takes the others off. */
void schedule_review(struct round *round);
void schedule_withdraw(struct round *round);

/* queue.c */
void queue_add_target(struct core *core, uint32_t target);
struct queue *queue_find(struct core *core, const char *name);
bool queue_admits(const struct core *core, const struct queue *queue, enum step_kind kind,
                  uint32_t target);
void queue_flight_started(struct flight *flight);
void queue_connection_freed(struct flight *flight);
void queue_flight_ended(struct flight *flight);
void queue_tick(struct core *core);
int64_t queue_wake_at_us(const struct core *core);
void queue_free_all(struct core *core);
