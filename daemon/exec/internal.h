/* What the files of this module share. An executor owns its slots (job connections) and its runs
 * (works in progress). A run sends one flight at a time: commands that end in a Sync. */
#pragma once

#include "base/arena.h"
#include "base/buffer.h"
#include "exec/binds.h"
#include "exec/exec.h"
#include "exec/footprint.h"
#include "pg/connection.h"
#include "protocol/fingerprint.h"

/* The runs whose commit is answered but not yet known to be durable. */
struct flush {
    struct pg_pool *pool;
    struct event *timer;
    struct run *asked;    /* covered by the request that is out */
    struct run *gathered; /* for the next */
    uint32_t count;       /* these two are of both lists */
    size_t bytes;
};

struct burst {
    struct event *timer; /* runs while work waits beside idle connections */
    int64_t quick_until_us;
    uint32_t in_line; /* what is left of the work that waited at the first look */
    uint32_t looks;   /* at that work so far */
    bool moved;       /* a job has reached its gate since the last */
};

struct executor {
    struct event_base *base;
    struct executor_options options;
    struct executor_hooks hooks;
    bool retired;
    bool closing;

    struct slot *slots;
    uint32_t slot_count, opening_count, idle_count;
    struct run *runs;
    struct error trouble; /* why the last connect failed; empty after one that did not */
    bool disk_failed;     /* and no job has committed since */
    int64_t backoff_ms;
    struct event *backoff_timer;

    struct pg_pool *control;
    struct event *signal_event;
    bool signalling;           /* a control request is out */
    struct pg_backend *strays; /* lost backends that may still be running */
    size_t stray_count, stray_capacity, strays_out;

    struct flush flush;
    struct burst burst;
    uint64_t seeds;            /* counts those of random(), from a random start */
    struct buffer blank_names; /* the custom settings that are '' in a new session */
    /* The first job of the last entry whose statement was found to change its own meaning. */
    struct id unsteady_group;
    uint32_t unsteady_job;
    struct buffer scratch;
};

enum slot_state {
    SLOT_OPENING, /* connecting or registering */
    SLOT_IDLE,
    SLOT_BUSY,
};

enum signal {
    SIGNAL_NONE,
    SIGNAL_CANCEL,
    SIGNAL_TERMINATE
};

struct slot {
    struct executor *executor;
    struct pg_connection *connection;
    struct pg_backend backend;
    enum slot_state state;
    bool registered;
    bool is_open;          /* a slot that is opened for a moving run is busy before it is open */
    bool single_use;       /* no reset could bring back what its login trigger has set */
    bool unfit;            /* it is closed once its run has ended */
    char *defaults;        /* settle.session_defaults() as it was at first */
    bool check_is_due;     /* the next transaction compares them with a new session's */
    int64_t checked_at_us; /* monotonic: when they were last compared */
    struct run *run;
    struct run *follower; /* sent behind the COMMIT of `run` */
    uint32_t overlaps;    /* followers since the backend was last idle */

    enum signal signal_wanted;
    enum signal signal_out; /* nothing is sent to the backend until this is answered */
    bool terminated;        /* SIGNAL_TERMINATE has gone out: the slot only awaits its end */

    Oid identity_type;
    bool has_temp_schema;
    bool lossy_styles; /* a job is likely to find that a value's text is not the whole value */
    bool used;         /* since the last DISCARD ALL */
    bool served;       /* since it was opened */
    struct buffer custom_names; /* the custom settings that its jobs are known to have defined */
    struct buffer styles;       /* these two are of the last job's footprint */
    bool restyled;
    struct slot *prev, *next;
};

enum run_state {
    RUN_WORKING, /* short of the gate: may be cancelled, and cannot commit */
    RUN_AT_GATE,
    RUN_COMMITTING, /* COMMIT is sent: never cancelled */
    RUN_BARE,       /* a non-transactional statement is sent: may be cancelled */
    RUN_ROLLING_BACK,
    RUN_MOVING,   /* its slot is a new one, which has yet to register */
    RUN_DETACHED, /* without a slot: its loss is being looked into, or it is in doubt */
};

enum interruption {
    INTERRUPTION_NONE,
    INTERRUPTION_STOP,
    INTERRUPTION_TIMEOUT
};

/* How far a script with a job key and a LOCK has come. */
enum late_claim {
    CLAIM_USUAL, /* it is no such script */
    CLAIM_TRIAL, /* the claim is made only to see whether the key is free */
    CLAIM_DUE,   /* the script runs without it */
    CLAIM_LAST,  /* it is made for good */
};

/* Where the values are kept that an entry's settings replace. */
enum saving {
    SAVED_NOWHERE,
    SAVED_IN_SESSION,
    SAVED_HERE, /* so the next entry has to wait for a flight of its own */
};

typedef void run_action(struct run *run);

/* How far the steps have got. It starts afresh when a run is restarted. */
struct progress {
    uint32_t step_count;
    uint32_t sent;
    uint32_t last_sent; /* the step; replayed ones are not sent */
    uint32_t answered;
    uint32_t journaled;
    const struct entry *entry; /* whose settings are in force */
    struct detail **details;   /* one for each step, made when first needed */
    uint32_t *entry_steps;     /* atomic: one more than the step of each entry's first job */
    uint32_t source_hint;
    bool awaits_key_table; /* that wait is not the job's, so its timeout has yet to begin */
    uint32_t claimed;
    const char **plain_keys; /* by step; NULL, as is an item, where keys are plain as written */
    struct arena key_arena;
    struct buffer respelled; /* steps whose job keys have their parameters in other words */
    enum late_claim claim;
    struct detail *own_detail; /* the step's, during CLAIM_LAST */
    char *login_path;          /* the search_path that CLAIM_LAST is to record */
    enum saving saving;
    char **replaced; /* for SAVED_HERE, in the order of the entry's settings */
    size_t replaced_count, replaced_capacity;
    bool shares_settings; /* a job has run whose settings later jobs are to find */
    bool before_snapshot; /* none of our statements may take one: a LOCK TABLE may be coming */
    const struct entry *repeated; /* whose statement was prepared last */
    uint64_t repeated_number;     /* among the connection's unnamed statements */
    int64_t table_locks;          /* that were held as a `read_only` job ended */
    bool sent_binary;             /* the last step that was sent asks for binary rows */
    bool has_styled_text;         /* since the styles were last checked */
    struct held_rows *held;
    struct script_run *script; /* of the step that is running, if that is one */
    PGresult *description;     /* of the statement that inspect_prepare sent */
    struct buffer rows;        /* of the step being answered */
    struct buffer notices;
    uint32_t notice_step, notice_count;
    size_t kept_bytes;
};

struct run {
    struct executor *executor;
    struct work *work;
    struct slot *slot;
    struct pg_backend backend;
    enum run_state state;
    int64_t started_at_us, ended_at_us;
    int64_t began_us; /* monotonic */
    struct progress progress;

    bool in_flight;
    bool errored;     /* some command of this flight has failed */
    run_action *then; /* what follows this flight */
    struct event *timer;
    run_action *on_timer;

    bool unnamed; /* it relies on no prepared statement */
    bool unruly;  /* it may leave anything behind, so the session is discarded after it */
    bool again;   /* it starts over once it is rolled back */
    uint32_t restarts;
    bool key_was_free; /* at the CLAIM_TRIAL that has just been rolled back */
    bool parses_each;  /* it does not prepare a statement that it repeats */
    bool found_lossy;  /* its own statements have left the styles so */
    bool text_only;    /* binary rows have failed it */

    struct footprint footprint;
    bool follows_others; /* other jobs have had its connection */
    bool needs_new_session;
    bool looked; /* its connection has just been found to fit it */

    enum interruption interruption;
    uint32_t timed_step;
    int64_t timeout_ms; /* of that step */
    int64_t grace_ends_at_us;
    int64_t cancel_interval_ms;
    bool signal_delivered;

    bool decided; /* the first outcome stands */
    struct ending ending;
    struct detail *failure;

    bool unflushed; /* its COMMIT does not wait for the disk */
    struct run *prev_unflushed, *next_unflushed;

    bool bare_succeeded;
    bool bare_undurable;  /* its own commit may not have been flushed or replicated */
    bool commit_answered; /* so a fence need not end the backend */
    bool found_duplicate; /* the journal already has a row for one of its steps */
    struct question *question;
    int64_t fence_delay_ms;
    bool fence_failed;
    struct run *prev, *next;
};

/* executor.c */
/* Begins the run that the slot has been given. */
void executor_start(struct slot *slot);
/* The slot has registered, or its run has ended. The caller then calls executor_wake. */
void executor_slot_free(struct slot *slot);
void executor_open_failed(struct executor *executor, const struct error *error);
/* The journal cannot be written, so no job starts until a new connection finds that it can. */
void executor_disk_failed(struct executor *executor, const struct error *error);
void executor_retire(struct executor *executor);
/* Takes a run that is outside a transaction to a connection that fits it, and begins it there. */
void executor_move(struct run *run);
/* The work to send behind the COMMIT that is about to go out on the slot, or NULL. */
struct work *executor_take_follower(struct slot *slot);

/* slot.c */
struct slot *slot_open(struct executor *executor);
/* Touches no run. */
void slot_close(struct slot *slot);
/* Closes the connection and ends its runs. `sqlstate` is the backend's last word, or empty. */
void slot_lose(struct slot *slot, const char *sqlstate);

/* run.c */
struct run *run_new(struct slot *slot, struct work *work);
/* The time now, counted from the run's start, so that a step of the clock leaves its length true.
 */
int64_t run_now_us(const struct run *run);
void run_free(struct run *run);
/* Sends the first flight. */
void run_begin(struct run *run);
/* A listener that only checks. */
void run_on_answer(void *context, uint32_t step, PGresult *result);
/* Sends a statement of ours, whose failure is blamed on `step`. */
void run_send(struct run *run, const char *sql, const struct pg_values *values, uint32_t step);
void run_ask(struct run *run, const char *sql, const struct pg_values *values, pg_answer *answer,
             uint32_t step);
void run_end_flight(struct run *run, run_action *then);
/* Goes on if the flight, and every signal aimed at it, is answered. */
void run_advance(struct run *run);
void run_roll_back(struct run *run);
void run_set_timer(struct run *run, int64_t delay_ms, run_action *action);
void run_clear_timer(struct run *run);
const struct entry *run_entry(const struct run *run, uint32_t step);
const struct statement *run_statement(const struct run *run, const struct entry *entry);
/* Whether it is a non-transactional job. */
bool run_is_bare(const struct run *run);

/* outcome.c */
void run_decide(struct run *run, enum ending_kind kind);
/* Takes note of an error. Returns whether the command succeeded. */
bool run_check(struct run *run, uint32_t step, const PGresult *result);
/* The same for a write of Settle's own, where a full disk or a lock is not the job's fault. */
bool run_check_write(struct run *run, uint32_t step, const PGresult *result);
/* The server is at fault: the run ends as if its connection were lost, and spends no attempt. */
void run_excuse(struct run *run);
void run_fail(struct run *run, uint32_t step, enum failure_code code, const char *sqlstate,
              const char *format, ...) __attribute__((format(printf, 5, 6)));
/* Asks for a fresh start, and says whether it may have one. */
bool run_try_again(struct run *run);
/* Frees the slot for other work and reports the outcome. */
void run_finish(struct run *run);
/* Reports the outcome of a run that has left its slot. */
void run_report(struct run *run);
void run_report_fenced(struct run *run, enum ending_kind kind);
/* The run's connection is gone. */
void run_lose(struct run *run, const char *sqlstate, bool terminated_by_us);

/* session.c */
/* Sends BEGIN and what is left of the reset after the slot's last job. */
void session_begin(struct run *run);
/* Gives up the locks and temporary tables of the job whose COMMIT the run follows. */
void session_release(struct run *run);
/* The job's; valid until the next call. */
const char *session_correlation_id(struct run *run, uint32_t step);
void session_send_identity(struct run *run, uint32_t step, bool local);
void session_send_setting(struct run *run, const char *name, const char *value, uint32_t step,
                          bool local);
/* `answer` gets the value as its one cell. A custom setting that has none may be given ''. */
void session_read_setting(struct run *run, const char *name, pg_answer *answer, uint32_t step);
void session_send_settings(struct run *run, const struct entry *entry, uint32_t step, bool local);
void session_send_unsettings(struct run *run, const struct entry *entry, uint32_t step);
/* Takes the transaction back from the job: role and settings are ours again. */
void session_reclaim(struct run *run);
/* The same until the transaction ends, for a job that has done nothing but set its settings. */
void session_borrow(struct run *run);
/* These go around a statement of ours ahead of the job. It is not to run as a role that a login
 * trigger has chosen, nor to count towards the job's transaction_timeout. */
void session_suspend_job(struct run *run);
void session_resume_job(struct run *run);
/* After COMMIT, when nothing follows. */
void session_tidy(struct run *run);
/* Outside a transaction: leaves nothing of any job. */
void session_discard(struct run *run);

/* set_local.c */
/* A NULL value is the default. False, with nothing sent, if SET has no way to say it. */
bool set_local_send(struct run *run, const char *name, const char *value, pg_answer *answer,
                    uint32_t step);
/* The same for session_read_setting. */
bool set_local_show(struct run *run, const char *name, pg_answer *answer, uint32_t step);

/* residue.c */
/* Makes the run's footprint. */
void residue_survey(struct run *run);
bool residue_fits(const struct run *run, const struct slot *slot);
/* False if the run can begin on its slot at once. Otherwise it begins later, here or elsewhere. */
bool residue_look_first(struct run *run);
/* The run's transaction has begun: notes what it may leave on its slot. */
void residue_leave(struct run *run);
/* Has the run start over on a new connection, if the error may be an earlier job's doing. */
void residue_note_error(struct run *run, const PGresult *error);

/* repeat.c */
/* Whether the unnamed statement is the entry's, which takes the correlation id as a parameter. */
bool repeat_is_prepared(const struct run *run, const struct entry *entry);
/* Makes it so if it may be, and says whether it did. */
bool repeat_prepare(struct run *run, const struct entry *entry, uint32_t step, int param_count);
/* Has the run start over unprepared, if a fresh parse might not have met the error. */
void repeat_note_error(struct run *run, uint32_t step, const PGresult *error);

/* read_only.c */
/* These two do nothing for an entry that may write. */
void read_only_enter(struct run *run, const struct entry *entry, uint32_t step);
/* `last_step` is the entry's, or NO_STEP if no job follows it. */
void read_only_leave(struct run *run, const struct entry *entry, uint32_t last_step);

/* carry.c */
#define CARRY_STYLES_ARE_LOSSY                                                                     \
    "(pg_catalog.current_setting('DateStyle') NOT LIKE 'ISO%'"                                     \
    " OR pg_catalog.current_setting('IntervalStyle') = 'sql_standard'"                             \
    " OR pg_catalog.current_setting('extra_float_digits')::pg_catalog.int4 < 1)"
/* Whether a `$result` may read the entry's results. */
bool carry_is_wanted(const struct run *run, const struct entry *entry);
bool carry_needs_binary(const struct run *run, const struct entry *entry);
/* Sees each of a step's rows first. Returns whether it has taken it, being binary. */
bool carry_take(struct run *run, uint32_t step, const PGresult *result);
/* Has the run start over with text, if the error may be that a type has no binary form. */
void carry_note_error(struct run *run, const PGresult *error);
/* After steps whose rows came as text: has the run start over if the styles did not allow that. */
void carry_check(struct run *run, const struct entry *entry, uint32_t step);
/* Sends a flight that turns the binary rows into text. False if there are none. */
bool carry_convert(struct run *run, run_action *then);
void carry_clear(struct progress *progress);

/* steps.c */
void steps_begin(struct run *run);
/* Sends the next window of steps, and ends the flight. */
void steps_send(struct run *run);

/* script.c */
/* The step is a script. Its statements follow once this flight is answered. */
void script_begin(struct run *run, uint32_t step);
/* Sends a flight that leads back to steps_send, or returns false: the script has ended. */
bool script_send(struct run *run);
void script_clear(struct progress *progress);

/* locate.c */
/* run_check for a step's own `sql`, whose error names the file that it comes from. */
bool run_check_statement(struct run *run, uint32_t step, const PGresult *result);

/* params.c */
/* A step's parameters, in `arena`. On false, `problem` says what is wrong with a `$result`,
 * which may be only that an earlier step has not been answered yet. */
bool params_resolve(struct run *run, uint32_t step, struct arena *arena, struct pg_values *values,
                    const char **problem);
/* Adds the job's correlation id, which is valid until the next session_correlation_id. */
void params_add_identity(struct run *run, uint32_t step, struct arena *arena,
                         struct pg_values *values);
/* The step is being sent: later ones may read its result. */
void params_note_step(struct run *run, const struct entry *entry, uint32_t step);

/* capture.c */
struct detail *capture_detail(struct run *run, uint32_t step);
/* Whether one step may keep so many bytes of rows. */
bool capture_rows_fit(const struct progress *progress, size_t length);
/* Adds a row to those of the step being answered, and returns whether it fitted. */
bool capture_row(struct progress *progress, const PGresult *result, int row);
void capture_end_rows(struct run *run, uint32_t step);
/* Takes in a row or the closing result. Returns whether the step has ended. */
bool capture_result(struct run *run, uint32_t step, PGresult *result);
/* A later statement of the step has rows, which take the place of those so far. */
void capture_drop_result(struct run *run, uint32_t step);
void capture_notice(struct run *run, uint32_t step, const PGresult *notice);
/* Gives the step that was heard last its notices. */
void capture_close_notices(struct run *run);
/* The steps have all ended: gives each its times. */
void capture_finish(struct run *run);
/* A bounded copy in valid UTF-8. NULL gives NULL. */
char *capture_text(const char *text);
void progress_clear(struct progress *progress);

/* keys.c */
/* Ends the flight. Steps that are replays get their details; then steps_send follows. */
void keys_claim(struct run *run);
void keys_store_results(struct run *run, uint32_t first, uint32_t end);
const char *keys_of(const struct run *run, uint32_t step, struct arena *arena);
struct key_work {
    struct part_digest statement, settings;
};
/* Binds the steps' keys and the digests of their parameters, then the user, the installation, the
 * login's options and the two digests, which `work` holds. False if the run has failed. */
bool keys_bind_work(struct run *run, struct key_work *work, struct binds *binds);
#define KEYS_FIRST_SCHEMA "(SELECT coalesce(pg_catalog.current_schema()::pg_catalog.text, ''))"
#define KEYS_LOGIN_DIGEST                                                                          \
    "(SELECT pg_catalog.sha256(pg_catalog.convert_to(session_user || ' '"                          \
    " || pg_catalog.current_setting('search_path') || ' ', 'UTF8') || $5::pg_catalog.bytea))"
/* Adds the parameters of a step that keys_bind_work has passed to an array, as a key stores them.
 */
void keys_add_params(struct run *run, uint32_t step, struct buffer *array);

/* Binds an array of the steps' plain keys, with NULL for each that is the key itself. */
void keys_bind_plain(const struct run *run, struct binds *binds);
/* Adds one of them to such an array. */
void keys_add_plain(const struct run *run, uint32_t step, struct buffer *array);

/* plain_keys.c */
/* Learns the plain form of the steps' keys, if they have parameters; then keys_claim follows. */
void plain_keys_claim(struct run *run);

/* holders.c */
/* For a claim that did not get all its keys. Ends the flight; then steps_send follows. */
void holders_ask(struct run *run);

/* late_claim.c */
/* Whether a keyed attempt is to run its steps before it claims. */
bool late_claim_skips_first(struct run *run);
/* The steps have run, and the transaction is ours again. */
void late_claim_send(struct run *run);
/* Comes first wherever a claim may have been answered. True if it has taken the run further. */
bool late_claim_take_answer(struct run *run);

/* journal.c */
/* Binds five arrays, which RESULT_ARRAYS, given their numbers, reads back as columns. */
void journal_bind_results(struct binds *binds, struct detail *const *details, uint32_t count);
#define RESULT_ARRAYS(a, b, c, d, e)                                                               \
    "pg_catalog.unnest($" #a "::pg_catalog.int8[]) AS row_count,"                                  \
    " pg_catalog.unnest($" #b "::pg_catalog.bool[]) AS truncated,"                                 \
    " pg_catalog.unnest($" #c "::pg_catalog.text[]) AS command,"                                   \
    " pg_catalog.unnest($" #d "::pg_catalog.text[]) AS columns,"                                   \
    " pg_catalog.unnest($" #e "::pg_catalog.text[]) AS rows"
/* A condition on settle.journal_range: the rows that begin with the job. */
#define JOURNAL_BEGINS(job) "first = " job " AND last BETWEEN " job " AND " job " + 2047"
/* The letter in the journal's `kind`. */
const char *journal_kind(const struct work *work);
/* Whether the rows not yet sent fit in one statement. */
bool journal_rest_fits(const struct run *run);
/* Sends as many of them as fit. */
void journal_send(struct run *run);
void journal_send_start(struct run *run);

/* batch.c */
/* Whether the steps are of consecutive jobs, and differ in nothing else. */
bool batch_is_uniform(const struct step *steps, struct detail *const *details, uint32_t count);
/* The steps of one generation. The index knows a claim by its bounds, so one of two generations
 * would have to be compared with every other. */
struct claim {
    uint32_t first, last;
    struct buffer steps; /* the text of settle.journal_batch.steps */
};
/* Moves a zeroed claim through the generations from step `first` to `end`, and frees it after. */
bool batch_next_claim(const struct step *steps, uint32_t first, uint32_t end, struct claim *claim);

/* commit.c */
/* The steps have run: brings the run to the gate. */
void commit_approach(struct run *run);
void commit_wait_at_gate(struct run *run);
/* Sends COMMIT. `answer` passes its result to commit_confirmed. */
void commit_send(struct run *run, pg_answer *answer);
/* Whether the transaction has committed, and is replicated if the server asks for that. If not,
 * the run has failed or is in doubt. */
bool commit_confirmed(struct run *run, PGresult *result);

/* burst.c */
void burst_init(struct executor *executor);
void burst_note_gate(const struct run *run);
/* Whether further work is to follow on the busy connections, and leave the idle ones alone. */
bool burst_is_full(const struct executor *executor);
/* While it is full: sees to it that whatever waits does not wait long. */
void burst_wait(struct executor *executor);
/* No work waits. */
void burst_end(struct executor *executor);

/* flush.c */
void flush_init(struct executor *executor);
void flush_free(struct flush *flush);
/* Whether the run's COMMIT may leave the waiting for the disk to a later one. */
bool flush_may_defer(const struct run *run);
/* The run has committed so, and left its slot. It is reported once that is durable, or in doubt. */
void flush_await(struct run *run);
/* A connection has found no work, which may be waiting for these runs to end. */
void flush_hasten(struct executor *executor);

/* bare.c */
void bare_begin(struct run *run);
void bare_pass_gate(struct run *run);

/* inspect.c */
void inspect_begin(struct run *run);
/* Prepares the step's statement without running it. `described` gets the description. */
void inspect_prepare(struct run *run, uint32_t step, pg_answer *described);
/* A listener that keeps it in the run's progress. */
void inspect_keep_description(void *context, uint32_t step, PGresult *result);
/* Fails the run unless the description has as many parameters as the first step. */
bool inspect_check_parameters(struct run *run, const PGresult *description);
/* Nothing was found wrong. */
void inspect_conclude(struct run *run);

/* inspect_script.c */
/* Ends the flight. */
void inspect_script(struct run *run);
/* Fails the run if its one statement is to have a transaction, and cannot run in one. */
void inspect_check_transaction(struct run *run);

/* stop.c */
/* Starts the clock of the step that is running now. */
void stop_watch_timeout(struct run *run);
/* Acts on the run's interruption, if it has one. */
void stop_enforce(struct run *run);

/* signal.c */
void signal_init(struct executor *executor);
void signal_slot(struct slot *slot, enum signal signal);
void signal_stray(struct executor *executor, struct pg_backend backend);

/* fence.c */
/* Finds out whether the backend went alone, then reports. */
void fence_inquire(struct run *run);
/* Lets go of a request that is still out. */
void fence_abandon(struct run *run);
