/* The queues that have rules: the configuration's limits, and what the home says of each. */
#pragma once

#include "runner/runner.h"

struct queue_state {
    bool paused;
    uint32_t concurrency; /* the limits in force; 0 for none */
    double rate;
    bool elsewhere; /* it has a limit, and another node runs it or none does yet */
};

struct queue_state queues_state(const struct runner *runner, const char *name);
/* Adds two statements: they claim the limited queues that are free, and read all. The context is
 * the runner. */
void queues_ask(void *context, struct pg_request *request);
/* Takes the second one's result, which must come from the writer: that keeps results in order. */
void queues_update(struct runner *runner, const PGresult *result);
/* Claims the limited queues that are free and rereads every queue's rules, through the writer. */
void queues_refresh(struct runner *runner);
/* Counts a group that the node has taken on or let go. */
void queues_count(struct runner *runner, const char *name, int change);
/* The revision of the rules in force here. The home's rises with each change to any queue. */
int64_t queues_revision(const struct runner *runner);
/* Whether the rules must be read again. */
bool queues_are_stale(const struct runner *runner, int64_t home_revision);
/* Whether a new group of the queue may be loaded at once, not by way of the home. */
bool queues_let_in(const struct runner *runner, const char *name);
/* A JSON object of how many more groups each limited queue may load. */
void queues_put_rooms(const struct runner *runner, struct buffer *out);
struct queue_table *queues_new(struct runner *runner);
void queues_free(struct queue_table *table);
