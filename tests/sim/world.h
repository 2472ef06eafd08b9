/* One simulated schedule: real cores inside model daemons, a model PostgreSQL, clients and faults.
 *
 * Everything that crosses a wire is a happening on the agenda, with a delay drawn from the seed.
 * The world owns all of it, and keeps dead daemons and backends, so that late messages find them.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/arena.h"
#include "core/crashes.h"
#include "core/offer.h"

enum {
    HOME = 0,
    TARGETS = 3,
    DAEMONS = 2,
    FEW_GROUPS = 3, /* in most schedules */
    MAX_GROUPS_MOST = 4,
    ROOM_BEYOND = 16, /* for groups that only wait */
    TENANTS = 3,      /* the first is that of the groups that name none */
    TENANT_RATE = 20,
    JOBS_MAX = 112,
    FIRST_CHUNKS = 20, /* if they all fail, the group stops */
};

#define LIMITED_QUEUE "limited"

/* What a statement does when it is run. */
enum behaviour {
    BEHAVIOUR_SOUND,
    BEHAVIOUR_FLAKY,      /* fails half the time, with an error that is retried */
    BEHAVIOUR_FAILS_ONCE, /* likewise, but the first time */
    BEHAVIOUR_BROKEN,     /* always fails */
    BEHAVIOUR_NO_RESULT,  /* a `$result` that it needs is missing */
    BEHAVIOUR_SLOW,       /* times out half the time */
    BEHAVIOUR_BAD_COMMIT, /* fails at COMMIT, where no step can be blamed */
    BEHAVIOUR_KILLS_BACKEND,
    BEHAVIOUR_CRASHES_SERVER,
};

/* A job key on one target. */
struct job_key {
    uint32_t target;
    const char *name;
    const char *params;             /* that it was applied with; NULL until then */
    const struct backend *claimant; /* which holds it until its transaction is over */
    struct job_key *next;
};

struct failure {
    uint32_t attempts;
    int64_t at_us;
    const struct load *load;
};

/* What has really happened to a job. No core ever sees this. */
struct truth {
    enum behaviour behaviours[2]; /* by enum step_kind */
    enum effect effect;           /* none, applied or undone */
    bool committed;
    bool begun;                 /* a non-transactional statement was sent */
    bool replayed;              /* its key was applied already */
    bool conflicted;            /* and with other parameters */
    bool refused;               /* by `expect_rows` or `max_passes` */
    uint32_t keys;              /* of the rows that it changed in its group's table */
    bool outran_abort;          /* it committed after the abort was answered */
    uint64_t commit_number;     /* its place among all commits */
    uint64_t commits_seen;      /* how many had been made when its COMMIT was sent */
    int64_t commit_order;       /* as it is stored */
    struct failure failures[2]; /* the latest, by enum step_kind */
    enum job_state reported;    /* the ending that a report has shown, or JOB_WAITING */
};

struct fact_log {
    struct fact *facts;
    size_t count, capacity;
};

/* The table of a group that grows, on one target. Each has a bit for each key. */
struct table {
    uint32_t present;
    uint32_t throughout; /* there since the group was submitted */
    uint32_t changed;    /* by the group, and not undone */
};

/* What one record stores of a cut. */
struct grown_rows {
    struct grown_row {
        uint32_t job;
        struct grown_job grown;
    } * rows;
    size_t count;
};

/* A group as the databases hold it. */
struct stored {
    struct world *world;
    const char *document;
    struct spec *spec; /* with the jobs that the home has; no core sees it */
    uint32_t revision;
    uint32_t answered_revision; /* the latest of which a caller has been told */
    struct group_state state;
    struct controls controls;
    struct fact_log outcomes;
    struct fact_log journal; /* of all targets, in the order of commit */
    struct backoff *backoffs;
    size_t backoff_count, backoff_capacity;
    bool big;              /* it counts against max_groups_mb */
    bool accepted;         /* the home has it */
    struct node *accepter; /* until then, the node that it was submitted to; or NULL */
    struct admitted room;  /* that the accepter has reserved, if any */
    struct ticket ticket;
    struct load *owner;
    int64_t rests_until_us; /* by the world's clock; or 0 */
    int64_t submit_at_us;   /* in a backlog; by the world's clock */
    bool has_started;
    uint32_t term;
    int64_t since_us;      /* when it became due */
    bool due;              /* the home's clock has reached its start */
    bool late;             /* some owner's reading of that clock has reached its deadline */
    bool started_unfenced; /* a job has started while an earlier owner could still commit */
    bool misordered; /* its stored order of commits is wrong, as release 0.1.0 could leave it */
    bool taken_over; /* since it last settled */
    struct group *report; /* what any reader of the home would derive now */
    uint32_t repairs_left;
    int64_t rows_committed; /* by all jobs that say how many they changed */
    int64_t rows_known;     /* the home's share of that */
    struct truth jobs[JOBS_MAX];

    /* For a group that grows. */
    bool hopeless;                /* every statement fails */
    uint32_t wide_rows;           /* of its query */
    struct table tables[TARGETS]; /* by group target */
    struct grown_job *grown_jobs; /* JOBS_MAX, also those of a cut that is stored in part */
};

/* What a group owes to `max_wal_rate` on one target. */
struct wal_debt {
    int64_t until_us;
    int64_t ended_at_us; /* its last attempt that logged something */
};

/* One daemon's time with one group. */
struct load {
    struct node *node;
    struct stored *stored;
    struct admitted admitted;
    bool counted;        /* from its admission to admission_remove */
    struct group *group; /* NULL until it is read, and once it is unloaded */
    struct spec *spec;   /* the group's own copy */
    uint32_t revision;
    uint32_t round;
    struct controls controls; /* as last told to the core */
    bool late;                /* its node's reading of the home's clock has reached the deadline */
    struct load *next;

    int64_t admitted_at_us;
    uint32_t unfenced;
    uint32_t attempts_out;
    uint32_t jobs_started;
    int64_t first_start_us;
    bool always_in_order;
    bool has_stopped_work;
    bool settled_in_commit;
    bool runs_alone;
    uint32_t longest_batch; /* that has committed */
    bool has_lost_attempt;  /* the next pass of a `repeat` may then find its rows gone */
    uint32_t last_started[TARGETS];
    bool hold_is_clear[TARGETS];
    struct wal_debt wal_debts[TARGETS];
    bool may_start[TARGETS];           /* just before a connection is given out */
    int64_t waiting_since_us[TARGETS]; /* for a connection; or 0 */
};

/* A daemon from its start, or from rejoining, until it dies. */
struct node {
    struct world *world;
    uint32_t number;
    struct core *core;       /* NULL once dead */
    struct crashes *crashes; /* the daemon's, which outlast its nodes */
    struct admission admission;
    uint32_t max_groups;
    const struct offer *offer; /* the one that is out, or NULL */
    bool reviewing;
    bool lacks_target[TARGETS];
    struct load *loads;
    bool lease_expired;
    bool writer_lost; /* in a crash of the home */
    bool retired;
    bool refused[TARGETS];
    bool draining;
    bool halted;
    int64_t skew_us;        /* how far its monotonic clock is ahead of the world's */
    int64_t home_ahead_us;  /* the world's, as it last read it */
    uint64_t retired_after; /* so many commits */
    uint32_t connections;
    int64_t frozen_until_us;
    int64_t timer_at_us;
    uint32_t busy[TARGETS];
    bool woken[TARGETS];
    struct queue_rules rules;  /* of LIMITED_QUEUE */
    uint32_t running_on_peers; /* jobs of that queue */
    bool queue_limited;
    bool queue_closed; /* it is paused, or another node runs it */
    uint32_t limited_attempts_out;
    uint32_t limited_jobs_started; /* since the rules were set */
    int64_t first_limited_start_us;
    uint32_t tenant_on_peer;            /* the one whose job `running_on_peers` counts */
    int64_t rate_until_us[TENANTS + 1]; /* each tenant's in that queue, and then the queue's */
};

enum backend_stage {
    BACKEND_RUNNING,
    BACKEND_AT_GATE,
    BACKEND_COMMITTING, /* COMMIT is on the wire, of the steps or of a start row */
    BACKEND_STARTED,    /* the start row has committed */
    BACKEND_EXECUTING,  /* a non-transactional statement */
    BACKEND_OVER,
};

/* One attempt: its transaction on the server, and what its daemon has heard of it. */
struct backend {
    struct load *load;
    uint64_t attempt;
    uint32_t group_target;
    enum step_kind kind;
    struct step *steps;
    uint32_t step_count;
    struct cut *cut;    /* the core's, or NULL */
    uint32_t *keys;     /* for each step: those within its bounds, then those that it changes */
    uint32_t keys_seen; /* by the cut */
    enum failure_code refusal; /* of the failed step, by a guard */
    bool transactional;
    bool may_share_flush;
    bool is_joint;
    bool settles; /* its commit is to store `settlement` */
    struct settlement settlement;
    int64_t started_at_us;
    int64_t commit_order;
    uint64_t commits_seen;
    enum backend_stage stage;
    bool committed; /* durably */
    bool connected;
    bool holds_connection;
    bool stop_asked;
    bool passed_gate;
    bool passed_after_abort;
    bool reported;      /* core_ended has been called */
    bool lost_in_crash; /* without a word, as its daemon heard just after a crash */
    struct ending ending;
    struct backend *next;
    struct backend *next_unflushed;
};

/* Hard cases. A run that never meets one of them proves too little, and fails. */
enum hard_case {
    CASE_COMMIT,
    CASE_UNDO,
    CASE_TAKEOVER,
    CASE_ORPHAN_COMMIT,
    CASE_RETIRED_COMMIT,
    CASE_DOUBT_COMMITTED,
    CASE_DOUBT_LOST,
    CASE_CANCEL_LOST,
    CASE_COMMIT_AFTER_ABORT,
    CASE_WINNER,
    CASE_UNKNOWN,
    CASE_RETRY_ROUND,
    CASE_UNDO_ROUND,
    CASE_RESOLVED,
    CASE_RECORD_REFUSED,
    CASE_RELEASE,
    CASE_LEFT_FOR_ROOM,
    CASE_STOPPED_WITHOUT_ROOM,
    CASE_HANDED_BACK,
    CASE_DEFERRED,
    CASE_RESTED,
    CASE_SURPLUS,
    CASE_HANDED_OVER,
    CASE_PROMPT,
    CASE_MEMORY_FULL,
    CASE_BATCH_BARRED,
    CASE_JOB_BARRED,
    CASE_KEY_REPLAYED,
    CASE_KEY_CONFLICT,
    CASE_KEY_AWAITED,
    CASE_BATCH_FAILED,
    CASE_ATOMIC_COMMIT,
    CASE_BACKEND_LOST_TEN_TIMES,
    CASE_DEPENDENCY_FAILED,
    CASE_DEADLINE,
    CASE_MAX_FAILURES,
    CASE_HELD,
    CASE_SHARED_FLUSH,
    CASE_SHARED_FLUSH_FOUND_LOSS,
    CASE_SETTLED_IN_COMMIT,
    CASE_SETTLED_IN_DOUBT,
    CASE_SETTLEMENT_LOST,
    CASE_RECORD_LOST,
    CASE_JOINED,
    CASE_JOINT_FAILED,
    CASE_BATCH_GREW,
    CASE_OUTRANKED,
    CASE_QUEUE_TURN,
    CASE_TENANT_TURN,
    CASE_QUIET_TURN,
    CASE_TENANT_LIMITED,
    CASE_CLOCK_STEP,
    CASE_RELOAD,
    CASE_BACKOFF_INHERITED,
    CASE_UNDO_ACROSS_OWNERS,
    CASE_UNDO_AGAINST_STORED_ORDER,
    CASE_CUT,
    CASE_CUT_IN_RETRY,
    CASE_CUT_CANCELLED,
    CASE_CUT_IN_PARTS,
    CASE_PART_REPLACED,
    CASE_NOTHING_FOUND,
    CASE_SPLIT,
    CASE_BEGAN_BADLY,
    CASE_ROWS_FINISHED,
    CASE_PASS_ADDED,
    CASE_REPEAT_FINISHED,
    CASE_TOO_MANY_PASSES,
    CASE_UNEXPECTED_ROWS,
    CASE_WAL_PACED,
    CASE_OUTDATED,
    CASE_COUNT
};

typedef void happening_function(void *subject);

struct world {
    struct arena arena;
    uint64_t random;
    int64_t now_us;
    int64_t home_ahead_us; /* how far the home's clock is ahead of that */
    bool home_stepped;
    bool tracing;
    char *violation; /* the first, or NULL */
    uint64_t *cases;

    struct happening *agenda;
    size_t agenda_count, agenda_capacity;

    uint32_t connections;
    bool overlap; /* an attempt may follow another's COMMIT on its connection */
    bool shared_flush;
    uint32_t faults_left;
    uint32_t fault_percent;
    uint32_t holds_left;
    /* Many groups cannot run before this time. There are then no faults and no long delays. Or 0.
     */
    int64_t backlog_until_us;
    struct queue_rules backlog_rules;
    uint32_t backlog_kinds; /* a bit for each that backlog.c knows */
    bool contest; /* all groups are plain ones with many jobs, and compete for connections */
    bool joins;   /* all groups have one job, which may share a transaction */
    int64_t crashed_at_us; /* when some server last did; or 0 */

    struct stored *groups;
    uint32_t group_count;
    struct node *daemons[DAEMONS];
    uint32_t node_count;
    struct node **retired;
    size_t retired_count, retired_capacity;
    struct backend *backends;           /* the newest first */
    struct backend *unflushed[TARGETS]; /* each server's log beyond its disk, the oldest first */
    int64_t wal_places[TARGETS];
    struct job_key *keys;
    uint64_t commits;
};

/* Its arguments cost nothing unless the schedule is being replayed. */
#define TRACE(world, ...) ((world)->tracing ? world_trace(world, __VA_ARGS__) : (void)0)

/* world.c */
/* NULL if every check held; otherwise what did not, for the caller to free(). Adds to `cases`. */
char *world_run(uint64_t seed, bool tracing, uint64_t cases[CASE_COUNT]);
uint32_t world_pick(struct world *world, uint32_t choices);
bool world_chance(struct world *world, uint32_t percent);
/* Mostly a network's delay, and now and then long enough for a takeover. */
int64_t world_delay_us(struct world *world);
/* With a node, it happens inside that daemon: not while it is frozen, and never once it is dead. */
void world_at(struct world *world, int64_t at_us, struct node *node, happening_function *function,
              void *subject);
void world_soon(struct world *world, struct node *node, happening_function *function,
                void *subject);
void world_trace(const struct world *world, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* workload.c */
/* Gives the group its spec and its jobs' behaviours. */
void workload_fill(struct stored *stored, uint32_t number);
enum behaviour workload_behaviour(const struct stored *stored);

/* database.c */
uint32_t database_target(const struct stored *stored, uint32_t group_target);
/* From the home's outcomes and the home's journal. */
struct group *database_read(const struct stored *stored, const struct spec *spec);
/* A spec of the caller's own, with the jobs that are stored. */
struct spec *database_read_spec(const struct stored *stored);
void database_add_row(const struct backend *backend, struct step step, enum fact_kind kind);
void database_store(struct stored *stored, const struct group_state *state,
                    const struct fact *facts, size_t count);
void database_retire(struct node *node);
/* Refuses every retired node on the target, and ends its backends there. */
void database_fence(struct world *world, uint32_t target);
void database_free(struct stored *stored);

/* log.c: a commit that does not wait for the disk is in the model's data only once it is flushed.
 * So every check of what is durable holds for these too. */
void log_append(struct backend *backend);
void log_flush(struct world *world, uint32_t target);
/* Takes back all that is not flushed. */
void log_crash(struct world *world, uint32_t target);

/* backend.c */
uint32_t backend_target(const struct backend *backend);
/* What counts against a rate. */
static inline uint32_t backend_jobs_started(const struct backend *backend)
{
    return backend->cut ? 0 : backend->step_count;
}
enum behaviour backend_behaviour(const struct backend *backend, uint32_t step);
/* Its steps' commit has become durable. */
void backend_apply(struct backend *backend);
/* NULL unless it has begun to run. `first` is that of the joint transaction which it joins, or
 * NULL. */
struct backend *backend_start(struct load *load, const struct attempt *attempt,
                              struct backend *first);
/* NULL if the attempt's ending has been reported and it is not in doubt. */
struct backend *backend_find(const struct load *load, uint64_t attempt);
void backend_commit(struct backend *backend);
void backend_stop(struct backend *backend);
void backend_check_commit(struct backend *backend);
/* The daemon stops hearing from it, but what is on the wire may still arrive. */
void backend_disconnect(struct backend *backend);
void backend_terminate(struct backend *backend);

/* results.c */
/* Of the job's latest commit. It owns nothing. */
struct detail results_of(const struct stored *stored, uint32_t job);
/* Negative if the job does not say. */
int64_t results_rows_changed(const struct stored *stored, uint32_t job);
struct ending results_with_details(const struct backend *backend, struct ending ending);

/* rows.c */
/* Gives a group that grows its tables, and plans others' writes to them. */
void rows_fill(struct stored *stored);
/* The steps take their bounds from their daemon's spec. */
void rows_aim(struct backend *backend);
/* The step's statement runs. Returns what a guard has against it. */
enum failure_code rows_touch(struct backend *backend, uint32_t step);
/* The step takes effect. */
void rows_change(const struct backend *backend, uint32_t step);
/* A cut reads the table, and later its daemon fills in what it has found. */
void rows_look(struct backend *backend);
void rows_cut(const struct backend *backend);

/* growth.c */
/* Gives the spec the first `total` of the stored jobs. */
void growth_read(const struct stored *stored, struct spec *spec, uint32_t total);
struct grown_rows growth_rows_of(struct stored *stored, const struct cut_part *part);
/* `total` is the record's count of jobs. */
void growth_store(struct stored *stored, struct grown_rows rows, uint32_t total);
/* False if the home lacks one of its jobs. */
bool growth_check_start(const struct load *load, const struct attempt *attempt);
/* Whether the first chunks on some target may all have failed. */
bool growth_began_badly(const struct stored *stored);
void growth_check_settled(const struct stored *stored);

/* wal.c */
void wal_write(struct backend *backend);
void wal_note_ending(const struct backend *backend);
void wal_check_start(const struct backend *backend);

/* keys.c */
/* Claims the keys of all its steps, or none if a transaction that is still open has one. */
bool keys_claim(const struct backend *backend);
/* Whether the step's key was applied with other parameters. */
bool keys_conflict(const struct backend *backend, uint32_t job);
/* At the commit. False if the key was applied before, so that the job is a replay. */
bool keys_apply(const struct backend *backend, uint32_t job);

/* clocks.c */
int64_t clock_of_home(const struct world *world);
int64_t clock_of_node(const struct node *node);
/* The node reads the home's clock, as it does with each heartbeat and each write. */
void clock_read(struct node *node);
void clock_step_home(struct world *world);
/* By its node's reading of the home's clock. */
bool clock_is_past_deadline(const struct load *load);
/* Notes which of the node's groups have reached their deadlines by now. */
void clock_note_deadlines(const struct node *node);

/* node.c */
/* `crashes` is NULL for a daemon that has just started. */
struct node *node_new(struct world *world, struct crashes *crashes);
void node_set_max_groups(struct node *node);
/* Gives LIMITED_QUEUE the `configured` rules, overridden by `row`. NULL for both lifts all rules.
 */
void node_set_queue(struct node *node, const struct queue_rules *configured,
                    const struct queue_row *row, uint32_t running_on_peers);
void node_set_connections(struct node *node, uint32_t connections);
/* Carries out the core's actions, now or a little later. */
void node_proceed(struct node *node);
void node_act(struct node *node);
void node_wake_target(struct node *node, uint32_t target);
/* A new node takes its place: of the same daemon, or after node_exit of a new one. */
void node_rejoin(struct node *node, const char *cause);
void node_exit(struct node *node, const char *cause);
void node_free(struct node *node);

/* ownership.c */
/* A happening: a client submits the stored group to some node. */
void ownership_submit(void *subject);
/* What waits in the home has changed. */
void ownership_announce(struct world *world);
/* The node is to look at what waits in the home. */
void ownership_hurry(struct node *node);
/* What the main step does before the core's actions, and after them. */
void ownership_step(struct node *node);
void ownership_adopt(struct node *node);
/* Tells the home that the core has let go of an unsettled group. */
void ownership_release(struct load *load, enum release how);
/* The node no longer counts the group. */
void ownership_forget(struct load *load);
/* A happening: the load's node is found dead. */
void ownership_take_over(void *subject);

/* waiting.c: the groups that wait in the home without an owner, as settle.adopt sees them. */
bool waiting_serves(const struct node *node, const struct stored *stored);
bool waiting_can_run(const struct node *node, const struct stored *stored);
bool waiting_has_to_stop(const struct node *node, const struct stored *stored);
struct outlook waiting_outlook(const struct node *node);
/* Carries out the node's offer, and fills `taken`, which has room for all groups. */
struct answer waiting_answer(const struct node *node, struct stored **taken);

/* backlog.c: a job that may run starts at once, whatever else waits. */
void backlog_plan(struct world *world);
/* Returns its document, for the caller to free(). */
char *backlog_group(struct stored *stored, uint32_t number);
static inline bool backlog_lasts(const struct world *world)
{
    return world->now_us < world->backlog_until_us;
}
bool backlog_silences(const struct world *world, uint32_t target);

/* blame.c */
void blame_spread_news(struct world *world);
void blame_note_loss(struct backend *backend);
/* Whether the attempt is to end without being run. */
bool blame_bars(const struct backend *backend);

/* load.c */
/* Reads the group from the home, and gives it to the core. */
void load_start(struct load *load);
void load_unload(struct load *load);
/* Answers the actions that go to a database: fence a group target, ask, order undos, record. */
void load_serve(struct load *load, const struct action *action);
void load_notify(struct stored *stored);
/* The home takes the record. */
void load_store(struct load *load, const struct record *record);

/* last_commit.c: a settlement in the last job's transaction. */
void last_commit_prepare(struct backend *backend);
void last_commit_apply(struct backend *backend);

/* joint.c: the attempts of a joint transaction end each on its own here, which covers every way in
 * which they could end together. */
/* Takes the attempts that join the backend's. */
void joint_gather(struct backend *first, const struct attempt *attempt);
/* Makes the ending into what the core hears of it. */
void joint_end(struct backend *backend);

/* clients.c */
void clients_plan(struct stored *stored);
void clients_see_settled(struct stored *stored);

/* faults.c */
void faults_crash_server(struct world *world, uint32_t target);
void faults_inject(struct world *world);

/* promises.c: what may happen to the data, and what may be said about it. */
#define REQUIRE(stored, condition, ...)                                                            \
    ((condition) ? (void)0 : promise_broken(stored, __VA_ARGS__))
void promise_broken(const struct stored *stored, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
void promises_check_effect(const struct backend *backend, struct step step);
void promises_check_winner(const struct load *load, uint32_t winner);
void promises_check_stop(const struct backend *backend);
void promises_check_report(struct stored *stored);
void promises_check_event(const struct load *load, const struct group_event *event);
void promises_check_owner(const struct load *load);

/* turns.c: priority, turns and the limits of tenants. */
const char *turns_tenant_name(uint32_t tenant);
/* Notes who waits. Call it after events, and just before each core_take. */
void turns_observe(struct node *node);
/* The core has given the attempt a connection; call it before backend_start. */
void turns_check_choice(const struct load *load, const struct attempt *attempt);
/* The core had nothing to start. */
void turns_check_none(const struct node *node, uint32_t target);
void turns_check_limits(const struct backend *backend);

/* rules.c: what a group's own fields ask for. */
void rules_check_start(const struct backend *backend);
void rules_check_record(const struct load *load, const struct record *record);
void rules_check_verdict(const struct stored *stored);
void rules_check_settled(const struct stored *stored, const struct counts *counts);
