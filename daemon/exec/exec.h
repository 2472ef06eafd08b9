/* Runs attempts on one target for one node: job connections, the two flights around the gate,
 * timeouts, cancels, and the check of a commit in doubt. It decides nothing about groups.
 *
 * The caller owns the executor and each work. No hook but `demand`, `take`, `commit_order` and
 * `settlement` runs inside a call into the executor. */
#pragma once

#include <event2/event.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/id.h"
#include "model/growth.h"
#include "model/step.h"
#include "pg/pool.h"
#include "pg/server.h"

struct executor;

enum work_purpose {
    WORK_ATTEMPT,
    /* Runs `sql` read-only and rolls back. Ends as ENDING_COMMITTED, with the result as detail. */
    WORK_QUERY,
    /* Prepares the first step's statement and explains it, read-only, running nothing. Ends as
     * ENDING_COMMITTED with an object about the parameters' types as `columns`, and the plan's
     * lines as `rows` (a flat array; NULL if the statement has no plan or is a script). */
    WORK_EXPLAIN,
};

/* An earlier job's result, for `$result`. */
struct source {
    uint32_t job;
    const struct detail *detail;
};

/* Whose job a step is, in a work that several groups share. */
struct work_member {
    const struct spec *spec;
    struct id group;
};

/* Everything here stays valid and unchanged from `take` until the work's last hook. */
struct work {
    enum work_purpose purpose;
    const struct spec *spec;
    struct id group;
    const char *user; /* whose group it is */
    enum step_kind kind;
    const struct step *steps;
    uint32_t step_count;
    /* NULL, or one for each step. Their entries differ from that of `spec` only in parameters. */
    const struct work_member *members;
    bool may_share_flush;
    /* Or NULL. The work then only fills it in, reading, and ends as ENDING_CUT. For WORK_EXPLAIN it
     * runs no `query`, and gives a table just one chunk. */
    struct cut *cut;
    bool remote; /* the target is not the home */
    /* The results that the steps read, apart from those of steps of this same attempt. */
    const struct source *sources;
    uint32_t source_count;
    const char *sql;    /* WORK_QUERY */
    int64_t timeout_ms; /* WORK_QUERY and WORK_EXPLAIN */
    struct run *run;    /* the executor's; NULL to begin with */
};

struct executor_hooks {
    /* How many works could start now, counting no further than `most`. */
    uint32_t (*demand)(void *context, uint32_t most);
    /* A connection is ready: the work to run on it, or NULL. `pipelined` means that it would be
     * sent right after another work's COMMIT on its connection. */
    struct work *(*take)(void *context, bool pipelined);
    /* Whether the target is ready for jobs. A connection that opens before then leaves no trace
     * there, and serves only what `take_dry_run` gives: a WORK_EXPLAIN, or NULL. */
    bool (*may_run)(void *context);
    struct work *(*take_dry_run)(void *context);
    /* Answer with work_commit or work_stop. Not called after work_stop. */
    void (*at_gate)(void *context, struct work *work, bool changed_rows);
    /* The steps' journal rows are being written: their `commit_order`, or 0. */
    int64_t (*commit_order)(void *context, struct work *work);
    /* Its COMMIT is about to be sent: whether it is to settle its group too. */
    bool (*settlement)(void *context, struct work *work, struct detail *const *details,
                       struct settlement *settlement);
    /* The hook takes the ending's details. It is the work's last, unless ENDING_IN_DOUBT. */
    void (*ended)(void *context, struct work *work, struct ending *ending);
    /* Answers work_check_commit, as the work's last hook: ENDING_COMMITTED or ENDING_LOST. */
    void (*commit_checked)(void *context, struct work *work, struct ending *ending);
    /* The target has refused this node as retired. */
    void (*retired)(void *context);
    /* Whether the daemon or one of its peers has a target of this name. */
    bool (*has_target)(void *context, const char *name);
    void *context;
};

struct executor_options {
    const char *target;
    int64_t node;
    struct id installation;
    uint32_t connections;
    bool keep_warm; /* keep a job connection and the control connection open when idle */
    int64_t cancel_grace_ms;
    struct pg_server *server;
    struct pg_pool *admin; /* for reads that may wait for a standby; outlives the executor */
};

struct executor_status {
    uint32_t connections;
    uint32_t busy;
    bool syncing;           /* works have left their connections, and wait to be durable */
    const char *last_error; /* why no connection can be had, or NULL; valid in this loop pass */
    const char *sqlstate;   /* of that error; may be empty */
    const struct error *disk_failure; /* what keeps the journal from being written, or NULL */
};

enum work_phase {
    PHASE_RUNNING,
    PHASE_AT_GATE,
    PHASE_COMMITTING,
    PHASE_CANCELLING,
    PHASE_IN_DOUBT
};

struct executor *executor_new(struct event_base *base, const struct executor_options *options,
                              const struct executor_hooks *hooks);
/* Closes every connection, which rolls back all that is short of COMMIT. Calls no hook, and lets
 * go of all works. Not to be called from a hook. */
void executor_free(struct executor *executor);
void executor_configure(struct executor *executor, uint32_t connections, int64_t cancel_grace_ms);
struct executor_status executor_status(const struct executor *executor);

/* There may be work: takes it for idle connections, opens more as `demand` says, and goes on taking
 * as connections come free. Reconnects with backoff for as long as there is demand. */
void executor_wake(struct executor *executor);
void work_commit(struct work *work);
/* Cancels or rolls back. Does nothing once COMMIT is sent, unless the step is non-transactional. */
void work_stop(struct work *work);
/* The answer to its COMMIT is overdue: closes its connection, which puts it in doubt. */
void work_hang_up(struct work *work);
/* Ends the lost backend, waits until it is gone, commits a write and reads the journal; keeps
 * trying for as long as the target is out of reach. */
void work_check_commit(struct work *work);

enum work_phase work_phase(const struct work *work);
/* The backend's pid, or 0. */
int work_pid(const struct work *work);
