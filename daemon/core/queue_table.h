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
    bool elsewhere; /* it has a limit, and another node runs it or none does yet */
};

struct known_queue {
    char *name;
    struct queue_state state;
    uint32_t reserve;
    uint32_t running_on_peers;
    uint32_t groups; /* that the node owns; core/admission.h keeps this count */
    UT_hash_handle hh;
};

/* A zeroed table is empty. */
struct queue_table {
    struct known_queue *known;
    int64_t revision; /* the sum of the rows', which rises with each change to any queue */
    /* What it says will change without a new revision: peers still run jobs of a queue that is this
     * node's, or a limited queue has lost its owner since this node claimed the free ones. */
    bool provisional;
};

static inline bool queue_is_limited(struct queue_state state)
{
    return state.concurrency > 0 || state.rate > 0;
}

/* Add all configured queues first, and then the home's rows as `node` has read them. */
void queue_table_add_configured(struct queue_table *table, const char *name,
                                struct queue_rules rules);
void queue_table_add_row(struct queue_table *table, const struct queue_row *row, int64_t node);
void queue_table_clear(struct queue_table *table);

/* NULL for a queue without rules. */
struct known_queue *queue_table_find(const struct queue_table *table, const char *name);
struct queue_state queue_table_state(const struct queue_table *table, const char *name);
/* Whether the home's rows must be read again. */
bool queue_table_is_stale(const struct queue_table *table, int64_t home_revision);
/* Has the core follow `table` in place of `before`. */
void queue_table_enforce(const struct queue_table *table, const struct queue_table *before,
                         struct core *core, int64_t now_us);
