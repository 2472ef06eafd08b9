/* The inside of an executor, which owns its slots and its runs. Each slot is one job connection. */
#pragma once

#include "base/buffer.h"
#include "exec/exec.h"
#include "loop/timer.h"
#include "pg/connection.h"

enum slot_state {
    SLOT_OPENING,  /* connecting, or registering in settle.backend */
    SLOT_RESERVED, /* the same, for a run that is moving to it; it counts as busy */
    SLOT_IDLE,     /* open, with no run */
    SLOT_BUSY,     /* open, with a run */
    SLOT_CLOSED,   /* about to be freed */
};

enum cancel_kind {
    CANCEL_NONE,
    CANCEL_STATEMENT, /* pg_cancel_backend */
    CANCEL_BACKEND,   /* pg_terminate_backend */
};

struct slot {
    struct executor *executor;
    struct pg_connection *connection;
    struct pg_backend backend;
    enum slot_state state;
    bool registered;
    bool single_use; /* no reset could bring back what its login trigger has set */
    bool must_close; /* once its run has ended */
    struct run *run;
    struct run *pipelined; /* the next run, sent right after the COMMIT of `run` */

    enum cancel_kind cancel_wanted;
    enum cancel_kind cancel_out; /* nothing is sent to the backend until this is answered */
    bool terminated;             /* CANCEL_BACKEND has gone out: the slot only awaits its end */

    /* What is known of the session. */
    char *defaults;        /* settle.session_defaults() as it was at first */
    bool check_is_due;     /* the next transaction compares them with a new session's */
    int64_t checked_at_us; /* monotonic: when they were last compared */
    int64_t freed_at_us;   /* monotonic */
    Oid identity_type;     /* of settle.job_identity */
    bool has_temp_schema;
    bool times_transactions; /* it began with a transaction_timeout */
    bool lossy_styles; /* a job is likely to find that a value's text is not the whole value */
    bool used;         /* since the last DISCARD ALL */
    bool has_had_jobs; /* since it was opened */
    struct buffer custom_names; /* the custom settings that its jobs are known to have defined */
    struct buffer styles;       /* these two are from the last job's session_use */
    bool restyled;
    struct bare_statement *bare_statements;
    struct slot *prev, *next;
};

struct cancels {
    struct timer *timer;
    bool is_out;                /* a request is sent, and not yet answered */
    struct pg_backend *orphans; /* backends that have lost their connection, and may still run */
    size_t orphan_count, orphan_capacity;
    size_t orphans_out; /* how many of them, from the first, that request terminates */
};

/* The runs whose commit is answered but not yet known to be durable. */
struct wal_sync {
    struct pg_pool *pool;
    struct timer *timer;
    struct run *asked;    /* covered by the request that is out */
    struct run *gathered; /* for the next request */
    uint32_t count;       /* these two are of both lists */
    size_t bytes;
};

struct executor {
    struct event_base *base;
    struct executor_options options;
    struct executor_hooks hooks;
    bool retired;
    bool closing;
    bool has_quick_jobs; /* it has run one, so the server is near */

    struct slot *slots;
    uint32_t slot_count, opening_count, idle_count;
    struct run *runs;
    struct error last_error; /* why the last connect failed; empty after one that did not */
    bool disk_failed;        /* and no job has committed since */
    int64_t backoff_ms;
    struct timer *backoff_timer;

    struct pg_pool *control; /* for cancels, and for questions about lost backends */
    struct cancels cancels;
    struct wal_sync wal_sync;
    uint64_t seeds;            /* counts those of random(), from a random start */
    struct buffer blank_names; /* the custom settings that are '' in a new session */
    /* The first job of the last entry whose statement was found to change its own meaning. */
    struct id reparse_group;
    uint32_t reparse_job;
    struct buffer scratch;
};

/* executor.c */
/* Whether so many jobs run at once that what each costs the server matters more than its latency.
 */
bool executor_is_crowded(const struct executor *executor);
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
/* The work to send right after the COMMIT that is about to go out on the slot, or NULL. */
struct work *executor_take_pipelined(struct slot *slot);

/* slot.c */
struct slot *slot_open(struct executor *executor);
void slot_set_state(struct slot *slot, enum slot_state state);
/* Touches no run. */
void slot_close(struct slot *slot);
/* Closes the connection and ends its runs. `sqlstate` is of the backend's fatal error, or empty. */
void slot_lose(struct slot *slot, const char *sqlstate);

/* cancel.c */
void cancel_init(struct executor *executor);
void cancel_slot(struct slot *slot, enum cancel_kind kind);
/* Terminates the backend as soon as the target can be reached. */
void cancel_orphan(struct executor *executor, struct pg_backend backend);

/* wal_sync.c */
void wal_sync_init(struct executor *executor);
/* Whether the run's COMMIT may leave the waiting for the disk to a later one. */
bool wal_sync_may_defer(const struct run *run);
/* The run has committed without waiting for the disk, and left its slot. It is reported once the
 * commit is durable, or in doubt. */
void wal_sync_await(struct run *run);
/* A connection has found no work, which may be waiting for these runs to end. */
void wal_sync_hasten(struct executor *executor);
