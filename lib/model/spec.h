/* A group as it was submitted. A spec owns everything that it points to, in its arena. Once it
 * is bound, only an amendment changes it, or a cut if it grows (model/growth.h).
 *
 * Jobs are numbered entry by entry; inside an entry target by target; inside a target row by row.
 * Those of a group that grows are numbered as they are found.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/arena.h"
#include "base/error.h"
#include "model/trace_parent.h"

enum {
    SPEC_KEY_MAX = 255,
    SPEC_JOBS_MAX = 1000000,
    SPEC_BATCH_MAX = 10000,
    SPEC_BATCH_AUTO = SPEC_BATCH_MAX + 1, /* as an entry's `batch`: sized by time */
    SPEC_ATTEMPTS_MAX = 10000,
    SPEC_NAME_MAX = 255, /* bytes in the name of an entry, signal, target, statement or setting */
    SPEC_QUEUE_MAX = 63,
    SPEC_TENANT_MAX = 255,
    SPEC_SEQUENCE_MAX = 255,
    SPEC_CHUNK_MAX = 100000000,
    SPEC_PARAMS_MAX = 65535, /* PostgreSQL's protocol counts them in 16 bits */
    SPEC_SIGNALS_MAX = 100,
    SPEC_AFTER_MAX = 100000,
    SPEC_AWAITED_MAX = 100,  /* keys in a group's `after` */
    SPEC_WAITERS_MAX = 1000, /* groups that wait for one */
    SPEC_WEBHOOKS_MAX = 10,
    SPEC_RETRY_ON_MAX = 100,
    SPEC_SETTINGS_MAX = 100,
    SPEC_SETTING_VALUE_MAX = 8192,
    SPEC_PATTERNS_MAX = 10000,              /* in one entry's `targets` */
    SPEC_GLOBS_MAX = 1000,                  /* different ones in a group */
    SPEC_CALLED_SQL_MAX = 64 * 1024 * 1024, /* bytes of named statements, once for each entry */
    SPEC_FINGERPRINT_SIZE = 33,             /* a version byte, then BLAKE2b-256 */
};

#define SPEC_RETAIN_FOREVER INT64_C(-1)
#define SPEC_RATE_RANGE "from 0.000001 to 1000000000"
#define SPEC_DEFAULT_TARGET "default"
#define SPEC_DEFAULT_QUEUE "default"

enum mode {
    MODE_ALL,
    MODE_ALL_SETTLED,
    MODE_RACE,
    MODE_ANY
};
enum on_verdict {
    ON_VERDICT_CANCEL,
    ON_VERDICT_CONTINUE
};
enum undo_on {
    UNDO_ON_REJECTED,
    UNDO_ON_REQUEST
};
enum on_failure {
    ON_FAILURE_HOLD,
    ON_FAILURE_CONTINUE
};
enum isolation {
    ISOLATION_DEFAULT,
    ISOLATION_READ_COMMITTED,
    ISOLATION_REPEATABLE_READ,
    ISOLATION_SERIALIZABLE,
};
enum step_kind {
    STEP_DO,
    STEP_UNDO
};
enum expansion {
    EXPANSION_NONE,
    EXPANSION_EACH,
    EXPANSION_RANGE,
    /* With the rest, the group grows. */
    EXPANSION_DATES,
    EXPANSION_QUERY,
    EXPANSION_TABLE,
    EXPANSION_REPEAT,
};

/* Which fields a document has written out, where the value cannot tell since it may be the default.
 * `amend` changes only those. */
enum stated {
    STATED_ON_VERDICT = 1 << 0,
    STATED_IN_ORDER = 1 << 1,
    STATED_UNDO_ON = 1 << 2,
    STATED_QUEUE = 1 << 3,
    STATED_PRIORITY = 1 << 4,
    STATED_BATCH = 1 << 5,
    STATED_ATTEMPTS = 1 << 6,
    STATED_BACKOFF = 1 << 7,
    STATED_MAX_BACKOFF = 1 << 8,
    STATED_RETRY_ON = 1 << 9,
    STATED_ON_FAILURE = 1 << 10,
    STATED_MAX_PASSES = 1 << 11,
    STATED_RETRY = STATED_ATTEMPTS | STATED_BACKOFF | STATED_MAX_BACKOFF | STATED_RETRY_ON,
};

enum param_type {
    PARAM_NULL,
    PARAM_STRING,
    PARAM_NUMBER,
    PARAM_BOOLEAN,
    PARAM_JSON,
    PARAM_RESULT, /* a column of another job's first row, or in an undo of the job's own */
    PARAM_OWN,    /* in an undo, one of the job's parameters; spec_params never returns one */
};

struct param {
    enum param_type type;
    const char *text; /* what PostgreSQL is sent, NULL for PARAM_NULL; PARAM_RESULT: the column */
    uint32_t source;  /* PARAM_RESULT: the entry; PARAM_OWN: the parameter, from 0 */
};

struct statement {
    const char *sql;  /* for a call, NULL until the spec is bound */
    const char *call; /* NULL unless the operator named the statement */
    bool script;
    bool plain; /* SELECT, INSERT, UPDATE, DELETE, MERGE, WITH, VALUES or TABLE */
    const struct param *params;
    uint32_t param_count;
};

struct setting {
    const char *name;
    const char *value;
};

struct retry_policy {
    uint32_t attempts;
    int64_t backoff_ms;
    int64_t max_backoff_ms;
    const char *const *on; /* SQLSTATEs, two-character classes and "timeout" */
    uint32_t on_count;
};

struct range {
    int64_t from, to, step;
};

/* A `range` of dates, each as YYYY-MM-DD. */
struct dates {
    const char *from, *to;
    const char *step;      /* as PostgreSQL reads an interval */
    const char *time_zone; /* or NULL; it is also the entry's last setting */
};

struct walked_table {
    const char *name; /* as it would stand in SQL */
    const char *by;   /* an index or its columns; NULL: the primary key */
    uint32_t chunk;   /* rows; 0: sized by time */
};

struct expected_rows {
    bool given;
    int64_t min, max;
};

struct entry {
    const char *name; /* or NULL */
    struct statement run;
    const char *file;             /* where the text of `run` comes from, or NULL */
    uint32_t line;                /* on which that text begins */
    const struct statement *undo; /* or NULL */
    const uint32_t *after;        /* entries, ascending, each once */
    uint32_t after_count;
    enum expansion expansion;
    const struct rows *each;
    struct range range;
    struct dates dates;
    const char *query;
    struct walked_table table;
    uint32_t max_passes; /* of a `repeat` */
    struct expected_rows expect_rows;
    uint32_t row_count; /* jobs on each target, or 1 to begin with if it grows; may be 0 */
    uint32_t batch;
    const char *migration; /* as JSON, with every member; or NULL */
    const char *key;       /* the job key's template, or NULL */
    int64_t timeout_ms;    /* 0: none */
    struct retry_policy retry;
    enum isolation isolation;
    unsigned stated; /* of enum stated */
    bool read_only;
    bool transactional;
    bool uses_results;   /* some parameter of `run` is a PARAM_RESULT */
    bool result_is_read; /* another entry has a PARAM_RESULT of this one */
    const struct setting *settings;
    uint32_t setting_count;
    const char *const *target_patterns; /* as written */
    uint32_t target_pattern_count;
    bool targets_listed; /* written as `targets`, not `target` */

    /* Set when the spec is bound. */
    const uint32_t *targets; /* into spec.targets */
    uint32_t target_count;
    uint32_t first_job;
    uint32_t job_count;
};

enum follow_up_kind {
    FOLLOW_UP_THEN,
    FOLLOW_UP_CATCH,
    FOLLOW_UP_FINALLY,
    FOLLOW_UP_KINDS
};

/* A statement that runs as a group of its own when a round has settled. */
struct follow_up {
    const char *entry; /* as JSON, with its target; NULL if the group has none of this kind */
    struct spec *spec; /* a group of that one entry, bound along with this one */
};

struct spec {
    struct arena arena;
    const char *key;
    const char *correlation_id; /* NULL until accepted if the caller gave none */
    struct trace_parent trace_parent;
    enum mode mode;
    enum on_verdict on_verdict; /* as written */
    bool continues; /* jobs go on after the verdict: by `on_verdict`, or as `in_order` implies */
    enum undo_on undo_on;
    bool atomic;
    bool in_order;
    int64_t deadline_ms;    /* 0: none */
    uint32_t concurrency;   /* 0: no limit */
    double rate;            /* 0: no limit */
    uint32_t max_failures;  /* 0: no limit */
    const char *hold_while; /* or NULL */
    int64_t max_wal_rate;   /* bytes a second; 0: no limit */
    const char *const *signals;
    uint32_t signal_count;
    const char *const *after; /* keys of other groups */
    uint32_t after_count;
    const char *const *webhooks;
    uint32_t webhook_count;
    struct follow_up follow_ups[FOLLOW_UP_KINDS];
    const char *queue;
    const char *tenant;   /* or NULL */
    const char *sequence; /* or NULL */
    enum on_failure on_failure;
    int32_t priority;
    int64_t run_at_us; /* 0: now */
    int64_t retain_ms;
    bool retain_stated; /* if so, the key is deleted with the report */
    unsigned stated;    /* of enum stated */
    struct entry *entries;
    uint32_t entry_count;
    uint8_t fingerprint[SPEC_FINGERPRINT_SIZE]; /* of the work as it was submitted */
    uint32_t revision;                          /* from 1 */
    bool revised;                               /* some statement is not the submitted one */

    /* Set when the spec is bound. */
    bool by_admin;              /* its submitter may see everybody's groups */
    const char *const *targets; /* each name once */
    uint32_t target_count;
    bool names_unknown; /* spec_bind has failed for a name that the catalog lacks */
    uint32_t job_count;
    struct growth *growth; /* NULL unless its one entry grows */
};

/* Neighbouring jobs of one entry on one target: those from `first` and before `end`. */
struct stretch {
    uint32_t target; /* into spec.targets */
    uint32_t first, end;
    uint32_t number; /* in the entry, from 1 */
};

/* What an installation has names for. The caller owns it. */
struct catalog {
    const char *const *targets;
    size_t target_count;
    const struct setting *statements; /* name and SQL */
    size_t statement_count;
    const char *const *webhooks; /* those that a group may ask for */
    size_t webhook_count;
};

/* Fixes target globs and named statements, and numbers the jobs. Copies what it takes from the
 * catalog. A glob's matches are in name order. */
bool spec_bind(struct spec *spec, const struct catalog *catalog, struct error *error);
void spec_free(struct spec *spec);

/* Whether it is within SPEC_RATE_RANGE, as that of a group or a queue must be. */
bool spec_rate_is_valid(double rate);
bool spec_wants_one_winner(const struct spec *spec);
/* How many groups may share a transaction with this bound one, itself included: by its `batch`, or
 * else by that of its named statement. */
uint32_t spec_joint_size(const struct spec *spec);
const struct entry *spec_entry_of(const struct spec *spec, uint32_t job);
/* Into spec.targets. */
uint32_t spec_target_of(const struct spec *spec, uint32_t job);
/* Moves on to the entry's next stretch; a zeroed one goes to the first. False after the last. */
bool spec_next_stretch(const struct spec *spec, const struct entry *entry, struct stretch *stretch);
/* Whether each target runs its jobs one after another, and stops at its first failure. */
bool spec_runs_in_order(const struct spec *spec);
/* Whether the job can change no data, whatever becomes of it. */
bool spec_job_has_no_effect(const struct spec *spec, uint32_t job);
/* A step's parameters, in `arena` or the spec's own. Returns how many. */
uint32_t spec_params(const struct spec *spec, uint32_t job, enum step_kind kind,
                     struct arena *arena, const struct param **params);
/* The job whose result a PARAM_RESULT among `job`'s parameters reads. */
uint32_t spec_result_source(const struct spec *spec, uint32_t job, const struct param *param);
/* The job's own idempotency key, or NULL. */
const char *spec_job_key(const struct spec *spec, uint32_t job, struct arena *arena);

const char *mode_name(enum mode mode);
