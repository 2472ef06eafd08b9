/* The queues that have rules: the configuration's limits, and what the home says of each. */
#pragma once

#include "engine/state.h"

struct queue_state {
    bool paused;
    uint32_t concurrency; /* the limits in force; 0 for none */
    double rate;
    bool elsewhere; /* it has a limit, and another node runs it or none does yet */
};

struct queue_state queues_state(const struct engine *engine, const char *name);
/* {queue, paused, concurrency, rate} under the name `label` for the first, into a begun object. */
void queues_put(struct buffer *out, const char *label, const char *name, struct queue_state state);

/* The members `concurrency` and `rate`, null for no limit. */
void limits_put(struct buffer *out, uint32_t concurrency, double rate);

/* Adds two statements: they claim the limited queues that are free, and read all. */
void queues_ask(struct node *node, struct pg_request *request);
/* Takes the second one's result, which must come from the writer: that keeps results in order. */
void queues_update(struct node *node, const PGresult *result);
/* Does both, through the writer. */
void queues_refresh(struct node *node);
/* Counts a group that the node has taken on or let go. */
void queues_count(struct node *node, const char *name, int change);
/* That of the rules in force here. The home's rises with each change to any queue. */
int64_t queues_revision(const struct node *node);
/* Whether they must be read again. */
bool queues_are_stale(const struct node *node, int64_t home_revision);
/* Whether a new group of the queue may be loaded at once, not by way of the home. */
bool queues_let_in(const struct node *node, const char *name);
/* A JSON object of how many more groups each limited queue may load. */
void queues_put_rooms(const struct node *node, struct buffer *out);
void queues_free(struct node *node);
