/* One call of a method, decoded and validated. It owns its arena, its spec and its document. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/arena.h"
#include "model/fact.h"
#include "model/schedule.h"
#include "model/spec.h"

enum method {
    METHOD_SUBMIT,
    METHOD_WAIT,
    METHOD_STATUS,
    METHOD_ABORT,
    METHOD_RETRY,
    METHOD_UNDO,
    METHOD_RESOLVE,
    METHOD_FORGET,
    METHOD_PAUSE,
    METHOD_RESUME,
    METHOD_AMEND,
    METHOD_RECONCILE,
    METHOD_LIST,
    METHOD_WATCH,
    METHOD_TRACE,
    METHOD_CHECK,
    METHOD_INFO,
    METHOD_MOVE,
    METHOD_SHOW,
    METHOD_MIGRATIONS,
    METHOD_SCHEDULE_ADD,
    METHOD_SCHEDULE_LIST,
    METHOD_SCHEDULE_SHOW,
    METHOD_SCHEDULE_PAUSE,
    METHOD_SCHEDULE_RESUME,
    METHOD_SCHEDULE_RUN,
    METHOD_SCHEDULE_BACKFILL,
    METHOD_SCHEDULE_REMOVE,
    METHOD_SCHEDULE_NEXT,
    METHOD_ACTIONS,
    METHOD_COUNTS,
};

enum until {
    UNTIL_ACCEPTED,
    UNTIL_VERDICT,
    UNTIL_SETTLED
};

enum {
    REQUEST_TABLES_MAX = 100,
    PAGE_LIMIT_DEFAULT = 1000,
    PAGE_LIMIT_MAX = 100000,
    PAGE_BYTES_MAX = 16 * 1024 * 1024
};

/* Which jobs a report lists. */
struct page {
    uint32_t offset;
    uint32_t limit;
    bool by_state;
    enum job_state state;
    bool by_effect;
    enum effect effect;
};

enum tristate {
    TRISTATE_ANY,
    TRISTATE_YES,
    TRISTATE_NO
};

/* Which groups `list` finds. NULL and zero match all. */
struct list_filter {
    bool by_verdict;
    enum verdict verdict;
    enum tristate settled, paused, unknown, failed, holds_sequence, applied, undo_failed;
    enum tristate overdue; /* of schedules */
    const char *queue, *tenant, *sequence, *key_prefix, *correlation_id, *user, *cursor;
    int64_t since_us, until_us;
    uint32_t limit;
};

/* What `resume` changes. Zero lifts a limit. */
struct limit_change {
    bool sets_concurrency;
    uint32_t concurrency;
    bool sets_rate;
    double rate;
};

/* Whose groups a caller may do something to. */
enum reach {
    REACH_NONE,
    REACH_OWN,
    REACH_ALL
};

struct request {
    struct arena arena;
    enum method method;

    /* Who asks: the caller's owner, or else its name. Only an admin reaches other users' groups and
     * signals. */
    const char *user;
    bool admin;
    const char *caller; /* its own name */
    enum reach reads, changes;
    bool is_filed; /* from SQL */

    /* submit, amend and check. The spec is bound and permitted. `document` is the group's JSON text
     * and lies inside `message`, a block from malloc, so that a big group is never copied. */
    struct spec *spec;
    char *message;
    const char *document;
    size_t document_length;
    const char *refusal; /* why the group is invalid unless it is a replay; or NULL */
    bool abort_on_disconnect;
    bool prepare;
    bool money;
    bool only_jobs;    /* check: the group is only a frame for its entries */
    uint32_t revision; /* amend: the one that the document revises; 0 if it only has new guards */
    bool refresh_statements;
    bool without_group, without_rows; /* show */

    const char *key;      /* for submit and check, NULL: the spec has it */
    const char *signal;   /* abort */
    const char *reason;   /* abort; or NULL */
    const char *queue;    /* pause and resume */
    const char *sequence; /* resume */
    enum until until;     /* submit, wait, retry and undo */
    int64_t timeout_ms;   /* negative: none */
    int64_t filed_id;     /* wait: the request from SQL that it is about, or 0 */
    bool after_filed;     /* wait: it is about the caller's latest such request, if there is one */
    struct page page;
    uint32_t round;          /* retry and undo; 0: the current one */
    const uint32_t *indexes; /* resolve */
    uint32_t index_count;
    enum effect effect;
    struct limit_change limits;
    const char *const *correlation_ids; /* reconcile; NULL: audit everything */
    uint32_t correlation_id_count;
    struct list_filter filter;
    /* migrations. Its `spec` stands for its targets, and is bound and permitted like any other. */
    const char *const *schemas;
    uint32_t schema_count;
    const char *const *tables;
    uint32_t table_count;
    const char *history; /* or NULL */
    const char *target;  /* move */
    bool force;
    /* The methods of schedules. Only schedule_add has all of `schedule`, and a `spec` that stands
     * for its work. */
    struct schedule schedule;
    bool replace, discard, dry_run;
    const char *note;
    const char *request_id;
    int64_t from_us, to_us;
    uint32_t count;
    int64_t step_ms;        /* counts */
    bool activity, tenants; /* info */
    bool queue_stats;       /* info, never from a client: the answer is only engine_queue_stats */
};

/* With the defaults: until settled, no timeout, the first page. */
struct request *request_new(enum method method);
void request_free(struct request *request);
/* Takes the spec, and sets `refusal`. */
void request_take_spec(struct request *request, struct spec *spec);
/* Whether the caller may see the groups of that user. */
bool request_may_see(const struct request *request, const char *user);
