/* What became of jobs and groups: the words of a report, and the durable facts behind them. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "model/spec.h"

#define NO_JOB UINT32_MAX

enum verdict {
    VERDICT_PENDING,
    VERDICT_FULFILLED,
    VERDICT_REJECTED
};
enum job_state {
    JOB_WAITING,
    JOB_RUNNING,
    JOB_FULFILLED,
    JOB_REJECTED,
    JOB_CANCELLED
};
enum effect {
    EFFECT_NONE,
    EFFECT_PENDING,
    EFFECT_APPLIED,
    EFFECT_UNDONE,
    EFFECT_UNKNOWN
};

enum reason_code {
    REASON_NONE,
    REASON_JOB_REJECTED,
    REASON_ALL_REJECTED,
    REASON_ABORTED,
    REASON_DEADLINE,
    REASON_DISCONNECTED,
    REASON_MAX_FAILURES,
    REASON_UNDONE,
    REASON_DEPENDENCY,
};

/* A job's `error.code`. */
enum failure_code {
    FAILURE_NONE,
    FAILURE_SQL,
    FAILURE_TIMEOUT,
    FAILURE_INTERRUPTED,
    FAILURE_KEY_CONFLICT,
    FAILURE_RESULT,        /* a `$result` had no row or no such column, or was cut off */
    FAILURE_ROW_COUNT,     /* `expect_rows` or `repeat` did not get the count that it needs */
    FAILURE_CUT,           /* a table or a query cannot be made into jobs */
    FAILURE_LIMIT,         /* the group may grow no further */
    FAILURE_JOURNAL_AHEAD, /* the target has run jobs that the home no longer knows of */
    FAILURE_BUSY,          /* another job is migrating the same schema; it spends no attempt */
    FAILURE_DEPENDENCY,    /* cancelled because an entry in `after` was not fulfilled */
    FAILURE_CANCELLED,     /* cancelled by a verdict or an abort */
    FAILURE_ROLLED_BACK,   /* cancelled with the rest of an atomic group */
};

enum event_type {
    EVENT_ACCEPTED,
    EVENT_STARTED,
    EVENT_FULFILLED,
    EVENT_REJECTED,
    EVENT_RETRYING,
    EVENT_CANCEL_REQUESTED,
    EVENT_CANCELLED,
    EVENT_UNDONE,
    EVENT_RECONCILED,
    EVENT_VERDICT,
    EVENT_SETTLED,
};

struct reason {
    enum reason_code code;
    uint32_t job;     /* REASON_JOB_REJECTED; otherwise NO_JOB */
    char sqlstate[6]; /* or empty */
    char *message;    /* or NULL; belongs to whoever holds the reason */
};

struct counts {
    uint32_t total, waiting, running, fulfilled, rejected, cancelled, applied, undone, unknown;
    uint32_t uncounted;   /* jobs, applied or undone, that did not say how many rows they changed */
    int64_t rows_changed; /* by the other jobs' commits, in all rounds */
    /* Of a `table`: about how many rows its chunks cover, and how many the fulfilled ones do. */
    int64_t table_rows, table_rows_done;
};

/* How one step ended. It owns its strings, each of which may be NULL. */
struct detail {
    int64_t started_at_us;
    int64_t ended_at_us;
    int64_t cancel_requested_at_us;
    int64_t commit_order; /* see core_commit_order; or 0 */
    uint32_t revision;    /* of the spec that the step ran under; 0 if that is not known */
    int64_t backoff_us;   /* if the step is to run again, how long it waits for that */
    int64_t resume_at_us; /* when that wait ends */
    char command[32];     /* the tag without its counts; empty when there is no result */
    int64_t row_count;    /* negative: the tag has none */
    char *columns;        /* see model/columns.h */
    char *rows;           /* a JSON array of arrays; NULL stands for [] */
    bool truncated;
    bool replayed;
    char *notices; /* a JSON array of {severity, sqlstate, message, detail, hint} */
    enum failure_code failure;
    char sqlstate[6];
    char *message;
    char *error_detail;
    char *hint;
};

enum fact_kind {
    FACT_DO,
    FACT_UNDO,
    FACT_START, /* a non-transactional job may have begun; found only in journals */
};

/* The same durable outcome for the jobs `first` to `last`. With JOB_WAITING it says that the step
 * is to run (again), and what it has spent so far. `effect` is the job's, also for FACT_UNDO. */
struct fact {
    uint32_t first, last;
    enum fact_kind kind;
    uint32_t generation;
    enum job_state state;
    enum effect effect;
    uint32_t attempts;
    uint32_t losses; /* times that the job's own backend was lost */
    bool cancel_requested;
    bool uncounted;        /* a commit that did not say how many rows it changed */
    struct detail *detail; /* or NULL; belongs to whoever holds the fact */
};

/* A stored backoff, which followed the step's attempt number `attempts`. */
struct backoff {
    uint32_t job;
    enum fact_kind kind;
    uint32_t attempts;
    int64_t length_us;
    int64_t resume_at_us;
};

/* What a report says of one job apart from its details. */
struct job_status {
    enum job_state state;
    enum effect effect;
    uint32_t generation;
    uint32_t attempts;
    bool cancel_requested;
    bool undo_due; /* an undo is due, running or has ended; otherwise `undo` is null */
    enum job_state undo_state;
};

/* All zero but for `row_count`, which is -1. */
struct detail *detail_new(void);
/* NULL gives NULL. */
struct detail *detail_copy(const struct detail *detail);
size_t detail_size(const struct detail *detail);
/* Negative if the step did not say. settle.rows_changed is the same in SQL. */
int64_t detail_rows_changed(const struct detail *detail);
void detail_free(struct detail *detail);
/* Frees the facts' details and the array. */
void facts_free(struct fact *facts, size_t count);

/* The protocol's word for each value, and back. REASON_NONE and FAILURE_NONE are NULL. */
const char *verdict_name(enum verdict verdict);
const char *job_state_name(enum job_state state);
const char *effect_name(enum effect effect);
const char *reason_code_name(enum reason_code code);
const char *failure_code_name(enum failure_code code);
const char *event_type_name(enum event_type type);
bool verdict_parse(const char *name, enum verdict *verdict);
bool job_state_parse(const char *name, enum job_state *state);
bool effect_parse(const char *name, enum effect *effect);
bool reason_code_parse(const char *name, enum reason_code *code);
bool failure_code_parse(const char *name, enum failure_code *code);
bool event_type_parse(const char *name, enum event_type *type);
