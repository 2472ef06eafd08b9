/* Every decision about the groups that a node runs: what starts next, what may commit, what the
 * verdict is, what is undone. Which groups those are is decided in admission.h and hand_back.h.
 *
 * The core does no I/O and reads no clock. Each event (events.c) carries the time, and the work
 * that it calls for is queued as actions, which the caller takes with core_next_action. The core
 * borrows a group from core_add until ACTION_UNLOAD, and copies any string that it keeps.
 *
 * An event's time is monotonic. The times in controls, group states, details and published events
 * are by the home's clock, which may step: see core_set_clock.
 *
 * A `target` is the caller's number for a database, small and dense. A `group_target` stands for a
 * group's jobs on one target, and is an index into spec.targets. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "core/group.h"
#include "model/event.h"
#include "model/growth.h"
#include "model/step.h"

struct core;

struct group_target_setup {
    uint32_t target;
    /* Its journal is not the home's: a commit counts only once it is recorded as an outcome. */
    bool remote;
    /* An earlier owner may have work there. Until core_group_target_fenced no job starts or ends
     * there, and in a one-winner group none starts anywhere. */
    bool unfenced;
};

struct group_setup {
    void *context; /* comes back in actions and attempts */
    struct controls controls;
    const struct group_target_setup *group_targets;
    const struct carry_over *carry_over;
    struct admitted *admitted; /* is kept told how the group stands (core/lines.h); or NULL */
    const char *user;          /* whose it is; it is borrowed like the group */
    /* Its job is to have no joint transaction, in which it could not be blamed for a crash. */
    bool runs_alone;
};

/* What other nodes are running for one tenant of a queue. */
struct tenant_load {
    const char *tenant;
    uint32_t running;
};

struct queue_rules {
    bool paused;
    uint32_t concurrency;        /* 0: no limit */
    double rate;                 /* 0: no limit */
    uint32_t reserve;            /* connections on each target that other queues leave free */
    uint32_t tenant_concurrency; /* these two hold for each tenant; 0: no limit */
    double tenant_rate;
    const struct tenant_load *on_peers; /* counts against tenant_concurrency */
    size_t on_peers_count;
};

/* Valid until the attempt's last event: core_ended, or core_commit_checked if it was in doubt. */
struct attempt {
    uint64_t id;
    void *context;
    uint32_t group_target;
    enum step_kind kind;
    const struct step *steps;
    uint32_t step_count;
    /* One later commit may wait for the disk for this attempt and others. They end only after it,
     * so they may end in another order than they committed. */
    bool may_share_flush;
    /* NULL unless it is a cut of its one job. That never comes to the gate: the caller fills this
     * in, and ends it as ENDING_CUT. */
    struct cut *cut;
};

enum action_type {
    /* `target` has work: call core_take whenever one of its connections is free, until NULL. */
    ACTION_RUN,
    /* `attempt` may pass the gate. */
    ACTION_COMMIT,
    /* Stop `attempt`: cancel it on the server if it runs, roll it back if it is at the gate. It
     * follows ACTION_COMMIT only for a non-transactional step. */
    ACTION_STOP,
    /* `attempt` is in doubt: end its backend, look in the journal, and answer with
     * core_commit_checked. */
    ACTION_CHECK_COMMIT,
    /* Fence the earlier owners in `group_target`, then answer with core_group_target_fenced. */
    ACTION_FENCE_GROUP_TARGET,
    /* Ask `hold_while` in `group_target` and answer with core_hold_answered. One at a time. */
    ACTION_ASK_HOLD,
    /* Undo is due: answer with core_undo_ordered. */
    ACTION_ORDER_UNDO,
    /* The group has something to store: call core_record when the home is free. */
    ACTION_RECORD,
    /* `event` is durable, or (started, retrying, cancel_requested) claims nothing about data. The
     * caller fills in the key, correlation id, user, queue and, from `group_target`, the target. */
    ACTION_PUBLISH,
    /* The group's state has changed durably. */
    ACTION_WAKE_WAITERS,
    /* The core has let go of the group, which has settled or was released: its last action. */
    ACTION_UNLOAD,
};

struct action {
    enum action_type type;
    void *context;
    uint32_t target;
    uint32_t group_target;
    uint64_t attempt;         /* may have ended since the action was queued */
    struct group_event event; /* its `code` is static; its `sqlstate` is left to the caller */
    char sqlstate[6];
};

/* What to store in one write to the home. Valid until core_recorded, or until a commit settles the
 * group, after which the home refuses it. */
struct record {
    struct group_state state;
    struct counts counts;
    const struct fact *facts;
    size_t fact_count;
    struct cut_part part;
};

struct core *core_new(uint64_t seed);
/* Lets go of all groups, with no actions; the caller then frees them. */
void core_free(struct core *core);

bool core_next_action(struct core *core, struct action *action);
/* When core_tick is next due; 0 for never. */
int64_t core_wake_at_us(const struct core *core);
void core_tick(struct core *core, int64_t now_us);

/* The home's clock is now this far ahead of the events' times. */
void core_set_clock(struct core *core, int64_t home_offset_us, int64_t now_us);
/* `connections` is how many run jobs there. */
void core_set_target(struct core *core, uint32_t target, uint32_t connections);
/* A queue that has no rules has no limits. NULL removes them. */
void core_set_queue(struct core *core, const char *name, const struct queue_rules *rules,
                    int64_t now_us);
/* Whether the queue has no group here, and no rate that would hold one back. */
bool core_queue_is_idle(const struct core *core, const char *name);

/* The group is due, or is to be stopped: the core does not look at `start_at_us`. */
void core_add(struct core *core, struct group *group, const struct group_setup *setup,
              int64_t now_us);
void core_control(struct core *core, struct group *group, const struct controls *controls,
                  int64_t now_us);
/* Unloads the group if it has no attempt and nothing to record, and says whether it did. */
bool core_release(struct core *core, struct group *group);
/* Brings the group's standing up to date, which another group's start can have changed. */
void core_review_standing(struct core *core, struct group *group, int64_t now_us);

/* How many attempts could start on the target now, counting no further than `most`. It is for
 * opening connections, and may count too many but never too few. */
uint32_t core_demand(struct core *core, uint32_t target, uint32_t most, int64_t now_us);
/* A connection is free: the attempt to run on it, or NULL. */
const struct attempt *core_take(struct core *core, uint32_t target, int64_t now_us);
/* The next attempt in turn, if it may join the transaction which `first` has begun and `count`
 * attempts have so far; otherwise NULL. A joint transaction commits once all its attempts have
 * passed the gate. If anything else becomes of it, they all end with `was_joint`. */
const struct attempt *core_take_joint(struct core *core, const struct attempt *first,
                                      uint32_t count, int64_t now_us);
/* Answered by ACTION_COMMIT or ACTION_STOP: at once, when a sibling's COMMIT is answered, or for a
 * pass of a `repeat` that `changed_rows`, when the next pass is stored. */
void core_at_gate(struct core *core, uint64_t id, bool changed_rows, int64_t now_us);
/* The attempt's journal rows are being written. Returns their place among the group's commits,
 * higher than any that this or an earlier owner has given; or 0 if that order decides nothing. */
int64_t core_commit_order(struct core *core, uint64_t id);
/* The attempt has passed the gate, and `details` are its steps' results. Whether its commit would
 * leave the group fulfilled, with nothing else to store or to do. If so, it may store `settlement`
 * too, provided that the group's row has no verdict and no abort, and says so in its ending. That
 * ending outranks whatever the core has decided meanwhile. */
bool core_settlement(struct core *core, uint64_t id, struct detail *const *details,
                     struct settlement *settlement, int64_t now_us);
/* Takes the ending's details. */
void core_ended(struct core *core, uint64_t id, struct ending *ending, int64_t now_us);
/* The backend is gone and the journal read: ENDING_COMMITTED or ENDING_LOST. Takes the details. */
void core_commit_checked(struct core *core, uint64_t id, struct ending *ending, int64_t now_us);
/* The group target's journal rows that the group may not know yet, one job each, oldest first.
 * Takes the facts. */
void core_group_target_fenced(struct core *core, struct group *group, uint32_t group_target,
                              struct fact *facts, size_t count, int64_t now_us);
/* `hold` is true also when the query failed. */
void core_hold_answered(struct core *core, struct group *group, uint32_t group_target, bool hold,
                        int64_t now_us);
/* Jobs that have committed, the latest first; it may name more than are due, and some twice. Any
 * that it leaves out count as the earliest. Takes the array. */
void core_undo_ordered(struct core *core, struct group *group, uint32_t *jobs, size_t count,
                       int64_t now_us);

/* What the group has to store, bounded in size. A group has no second record until
 * core_recorded says that this one is stored. */
const struct record *core_record(struct core *core, struct group *group, int64_t now_us);
void core_recorded(struct core *core, struct group *group, int64_t now_us);

/* Shutting down: start nothing more. */
void core_drain(struct core *core);
/* The drain's time is up: stop every attempt short of the gate as an interruption, for the next
 * owner to run again. */
void core_halt(struct core *core, int64_t now_us);
/* Whether any group has an attempt or something to record. */
bool core_busy(const struct core *core);

enum group_target_wait {
    GROUP_TARGET_NOT_WAITING,
    GROUP_TARGET_WANTS_CONNECTION,
    GROUP_TARGET_HELD,
    GROUP_TARGET_UNFENCED
};

/* Why the group target's remaining jobs do not run, for a report. */
enum group_target_wait core_group_target_wait(const struct group *group, uint32_t group_target);

enum obstacle {
    OBSTACLE_NONE,
    OBSTACLE_QUEUE_LIMIT,
    OBSTACLE_TENANT_LIMIT,
    OBSTACLE_RESERVE,
};

/* What would keep a group target that wants a connection from a free one. */
enum obstacle core_obstacle(const struct group *group, uint32_t group_target);

/* What else holds some of the group's jobs back. */
struct group_waits {
    int64_t retry_at_us; /* when the first backoff ends; or 0 */
    bool earlier_jobs;   /* by `after` or an order */
    bool concurrency;    /* these two are the group's own limits */
    bool rate;
    bool wal_rate;  /* `max_wal_rate` */
    bool recording; /* too many endings have yet to be stored */
    bool stopping;
};

struct group_waits core_group_waits(const struct group *group);
