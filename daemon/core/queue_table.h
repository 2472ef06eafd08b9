/* The rules in force on one node for each queue that has any: the configuration's, overridden by
 * the home's. A queue with a limit is run by one node at a time, so that the limit holds across all
 * of them. A table is built afresh after each read, and then given to admission_set_queues. */
#pragma once

#include "base/hash.h"
#include "core/core.h"
#include "model/ownership.h"

struct queue_state {
    bool paused;
    uint32_t concurrency; /* the limits in force; 0 for none */
    double rate;
    uint32_t tenant_concurrency;
    double tenant_rate;
    bool elsewhere; /* it has a limit, and another node runs it or none does yet */
};

struct known_queue {
    char *name;
    struct queue_state state;
    uint32_t reserve;
    bool by_glob;   /* a glob gives it a limit */
    int64_t owner;  /* the node that runs it, or 0 */
    int64_t leaves; /* as in its row: until that node has left it, no job starts */
    uint32_t running_on_peers;
    struct tenant_load *on_peers; /* the same by tenant; owns the names */
    size_t on_peers_count, on_peers_capacity;
    UT_hash_handle hh;
};

/* A section whose name is a glob. */
struct queue_glob {
    char *pattern;
    struct queue_rules rules;
    struct queue_glob *next;
};

/* A zeroed table is empty. */
struct queue_table {
    struct known_queue *known;
    struct queue_glob *globs; /* the first that matches holds */
    int64_t revision;         /* the sum of the rows', which rises with each change to any queue */
    /* What it says will change without a new revision: peers still run jobs of a queue that is this
     * node's, or a limited queue has lost its owner since this node claimed the free ones. */
    bool provisional;
    /* The home has yet to hear that the node has met a queue, or has left one. */
    bool has_news;
};

static inline bool queue_has_own_limit(struct queue_state state)
{
    return state.concurrency > 0 || state.rate > 0;
}

static inline bool queue_limits_tenants(struct queue_state state)
{
    return state.tenant_concurrency > 0 || state.tenant_rate > 0;
}

static inline bool queue_is_limited(struct queue_state state)
{
    return queue_has_own_limit(state) || queue_limits_tenants(state);
}

/* Add all sections first, in the order of the file, and then the home's rows as `node` has read
 * them. */
void queue_table_add_configured(struct queue_table *table, const char *name,
                                struct queue_rules rules);
void queue_table_add_row(struct queue_table *table, const struct queue_row *row, int64_t node);
void queue_table_add_on_peers(struct queue_table *table, struct peer_load load);
/* Adds the queue if it is not known and a glob gives it a limit, and then returns it. Such a queue
 * starts nothing until a row names its owner. Call it for each group before the node owns it. */
const struct known_queue *queue_table_meet(struct queue_table *table, const char *name);
void queue_table_clear(struct queue_table *table);

/* NULL for a queue without rules. */
struct known_queue *queue_table_find(const struct queue_table *table, const char *name);
struct queue_state queue_table_state(const struct queue_table *table, const char *name);
/* Whether the home's rows must be read again. */
bool queue_table_is_stale(const struct queue_table *table, int64_t home_revision);
void queue_table_enforce_one(const struct known_queue *queue, struct core *core, int64_t now_us);
/* Has the core follow `table` in place of `before`. */
void queue_table_enforce(const struct queue_table *table, const struct queue_table *before,
                         struct core *core, int64_t now_us);
