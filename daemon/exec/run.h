/* A run is a work in progress: the state machine at the centre of this module. It sends one flight
 * at a time, which is commands that end in a Sync, and goes on when all of them are answered. */
#pragma once

#include "base/invariant.h"
#include "exec/bare.h"
#include "exec/capture.h"
#include "exec/cut.h"
#include "exec/executor.h"
#include "exec/keys.h"
#include "exec/session.h"
#include "exec/steps.h"

/* The usual order is WORKING, AT_GATE, COMMITTING, DETACHED. may_enter in run.c has the rules. */
enum run_state {
    RUN_WORKING,           /* its statements may be cancelled, and cannot commit */
    RUN_MOVING,            /* it awaits a connection free of an earlier job's leftovers */
    RUN_AT_GATE,           /* it waits for the core to say whether it may commit */
    RUN_COMMITTING,        /* COMMIT is sent, and is never cancelled */
    RUN_NON_TRANSACTIONAL, /* its statement runs with no transaction, and may be cancelled */
    RUN_ROLLING_BACK,      /* afterwards it ends, or starts over */
    RUN_DETACHED,          /* it has no slot: it is ending, or its loss is being looked into */
    RUN_SYNCING,           /* it has committed and has no slot, and waits to be durable */
};

struct flight {
    bool is_out;      /* it is sent, and not yet answered */
    bool errored;     /* one of its commands has failed */
    run_action *then; /* what follows it */
};

/* A run may roll back and start over in another way, without spending an attempt. */
struct restart {
    bool wanted;
    uint32_t count;
    bool key_was_free;      /* at the CLAIM_TRIAL that has just been rolled back */
    bool parses_each;       /* it does not prepare a statement that it repeats */
    bool found_lossy;       /* its own statements have left the styles lossy */
    bool text_only;         /* binary rows have failed it */
    bool needs_new_session; /* it has met what an earlier job left behind */
};

enum interrupt_cause {
    INTERRUPT_NONE,
    INTERRUPT_STOP,
    INTERRUPT_TIMEOUT
};

struct interrupt {
    enum interrupt_cause cause;
    uint32_t timed_step;
    int64_t timeout_ms; /* of that step */
    int64_t grace_ends_at_us;
    int64_t cancel_interval_ms;
    bool cancel_delivered;
};

struct non_transactional {
    bool succeeded;
    bool wait_was_cut; /* the statement's own commit may not be durable or replicated */
};

struct claimed_part {
    char history[ID_TEXT_SIZE]; /* its id; empty if the schema has none yet */
    bool is_applied;            /* so the job is a replay */
};

struct doubt {
    bool commit_answered;       /* so the backend need not be ended before the journal is read */
    bool found_duplicate;       /* the journal already has a row for one of the steps */
    struct pg_request *request; /* that is out */
    int64_t retry_ms;
    bool failure_logged;
};

struct run {
    struct executor *executor;
    struct work *work;
    uint32_t step_count; /* 1 for work that is no attempt */
    struct statement
        statement;      /* what a step of a group that grows runs, unless its text is NULL */
    struct arena arena; /* of that text */
    struct slot *slot;
    struct pg_backend backend;
    enum run_state state;
    bool passed_gate; /* the core has said that it may commit */
    int64_t started_at_us, ended_at_us;
    int64_t began_us; /* monotonic */
    struct flight flight;
    struct timer *timer;
    run_action *on_timer;

    /* These are cleared when the run starts over. */
    struct step_cursor cursor;
    struct capture capture;
    struct exact_rows exact;
    struct key_claim keys;
    struct job_settings settings;
    struct cutting cutting;
    struct script_run *script;            /* of the step that is running, if that is one */
    struct bare_statement *bare, *learns; /* its slot's, or NULL; see exec/bare.h */

    struct session_use use;
    bool slot_had_jobs;   /* its connection has run other jobs before this one */
    bool slot_fits;       /* its connection was just found to have no leftovers that matter */
    bool unnamed;         /* it relies on no prepared statement */
    bool has_written;     /* known only of the pass of a `repeat` */
    bool dirties_session; /* it may leave anything behind, so the session is discarded after it */
    struct claimed_part part; /* of a job with a `migration` */
    struct restart restart;
    struct interrupt interrupt;
    struct non_transactional non_transactional;

    bool decided; /* `ending.kind` is set, and later errors do not change it */
    struct ending ending;
    struct detail *failure;
    struct doubt doubt;
    bool unsynced;          /* its COMMIT does not wait for the disk */
    uint32_t settled_round; /* of its group, which its transaction may have settled; or 0 */
    struct run *prev_unsynced, *next_unsynced;
    struct run *prev, *next;
};

/* run.c */
struct run *run_new(struct slot *slot, struct work *work);
void run_free(struct run *run);
void run_set_state(struct run *run, enum run_state state);
/* The time now, counted from the run's start, so that its length stays true if the clock is set. */
int64_t run_now_us(const struct run *run);
/* Of the step's own group. */
const struct spec *run_spec(const struct run *run, uint32_t step);
const struct entry *run_entry(const struct run *run, uint32_t step);
const struct statement *run_statement(const struct run *run, const struct entry *entry);
bool run_is_non_transactional(const struct run *run);
/* Sends the first flight. */
void run_begin(struct run *run);
/* Forgets what the steps have done so far. */
void run_clear_steps(struct run *run);
/* These send a statement of Settle's own, prepared unless the run is `unnamed`. `answer` gets the
 * result, and a failure is blamed on `step`. */
void run_query(struct run *run, struct pg_statement statement, pg_answer *answer, uint32_t step);
void run_ask(struct run *run, const char *command, pg_answer *answer, uint32_t step);
/* run_ask with run_on_answer. */
void run_send(struct run *run, const char *command, uint32_t step);
#define RUN_UNDO_SAVEPOINT(run, name, step)                                                        \
    (run_send(run, "ROLLBACK TO SAVEPOINT " name, step),                                           \
     run_send(run, "RELEASE SAVEPOINT " name, step))
/* For SQL that is never to be prepared under a name. */
void run_ask_unnamed(struct run *run, const char *sql, pg_answer *answer, uint32_t step);
/* An `answer` that only calls run_check. */
void run_on_answer(void *context, uint32_t step, PGresult *result);
/* Sends the flight's Sync. Once all is answered `then` runs, unless run_advance rolls back. */
void run_end_flight(struct run *run, run_action *then);
/* Goes on if the flight, and every cancel aimed at it, is answered. */
void run_advance(struct run *run);
void run_roll_back(struct run *run);
void run_set_timer(struct run *run, int64_t delay_ms, run_action *action);
void run_clear_timer(struct run *run);

/* commit.c */
/* The steps have run: brings the run to the gate. */
void commit_approach(struct run *run);
void commit_wait_at_gate(struct run *run);
/* Sends COMMIT. `answer` passes its result to commit_confirmed. */
void commit_send(struct run *run, pg_answer *answer);
/* Whether the transaction has committed, and is replicated if the server asks for that. If not,
 * the run has failed or is in doubt. */
bool commit_confirmed(struct run *run, PGresult *result);
/* Ends the run after the flight of its last COMMIT. */
void commit_conclude(struct run *run);

/* settlement.c */
/* Goes between the journal's rows and COMMIT, and sends nothing unless the group can settle. */
void settlement_send(struct run *run);
/* These two find out whether a commit in doubt has settled the group, after the journal is read.
 * False if the group is no longer this node's. It may then have been forgotten or pruned, with its
 * journal rows, so that a missing row proves nothing. */
void settlement_ask(const struct run *run, struct pg_request *request);
bool settlement_hear(struct run *run, const struct pg_reply *reply);

/* ending.c */
void run_decide(struct run *run, enum ending_kind kind);
/* Takes note of an error. Returns whether the command succeeded. */
bool run_check(struct run *run, uint32_t step, const PGresult *result);
/* The same for a write of Settle's own, where a full disk or a lock is not the job's fault. */
bool run_check_write(struct run *run, uint32_t step, const PGresult *result);
/* The run ends as if its connection were lost, and spends no attempt. */
void run_blame_server(struct run *run);
void run_fail(struct run *run, uint32_t step, enum failure_code code, const char *sqlstate,
              const char *format, ...) __attribute__((format(printf, 5, 6)));
/* Returns whether the run will start over. */
bool run_ask_restart(struct run *run);
/* The same, and it does not commit in any case. */
void run_start_over(struct run *run);
/* Frees the slot for other work and reports the ending. */
void run_finish(struct run *run);
/* Reports the ending of a run that has left its slot. */
void run_report(struct run *run);
/* Reports what became of a run that was in doubt. */
void run_report_checked(struct run *run, enum ending_kind kind);
/* The run's connection is gone. */
void run_lose(struct run *run, const char *sqlstate, bool terminated_by_us);

/* guards.c */
/* These two go before the first step and after the last. */
void guards_send_before(struct run *run);
void guards_send_after(struct run *run);
/* Fails the run if the journal has a commit that the group's bounds do not account for. */
void guards_check_journal(struct run *run);
/* The steps have run: fails the run if one has changed other than the rows expected. */
void guards_check_rows(struct run *run);

/* history.c */
/* Is a flight of its own, ahead of the job's first. */
void history_claim(struct run *run, run_action *then);
/* Goes with the job's journal row, or with the row of its start. Only for a `migration`. */
void history_record(struct run *run, bool only_starts);

/* interrupt.c */
/* Starts the clock of the step that is running now. */
void interrupt_watch_timeout(struct run *run);
/* Acts on the run's stop or timeout, if it has one. */
void interrupt_enforce(struct run *run);

/* in_doubt.c */
/* Finds out whether the backend ended alone or with its server, then reports the run. */
void in_doubt_find_cause(struct run *run);
