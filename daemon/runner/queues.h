/* Reading the queues' rules from the home and the configuration, for core/queue_table.h. */
#pragma once

#include "core/queue_table.h"
#include "runner/runner.h"

void queues_join(struct runner *runner);
struct queue_state queues_state(const struct runner *runner, const char *name);
/* Adds statements that claim the node's share of the limited queues, and read all. The context is
 * the runner. */
void queues_ask(void *context, struct pg_request *request);
/* Takes their reply, which must come from the writer: that keeps replies in order. */
void queues_update(struct runner *runner, const struct pg_reply *reply);
/* Claims the limited queues that are free and rereads every queue's rules, through the writer. */
void queues_refresh(struct runner *runner);
/* Does so if the table has news for the home. */
void queues_tell_news(struct runner *runner);
/* The revision of the rules in force here. The home's rises with each change to any queue. */
int64_t queues_revision(const struct runner *runner);
/* Whether the rules must be read again. */
bool queues_are_stale(const struct runner *runner, int64_t home_revision);
