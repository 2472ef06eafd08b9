/* The engine's background duties. Each is created with the engine and does nothing while it has no
 * node. Each is freed after the pools and the calls, so all its callbacks have run by then. */
#pragma once

#include "engine/state.h"

/* Takes up the requests that are filed from SQL. */
struct inbox *inbox_new(struct engine *engine);
void inbox_free(struct inbox *inbox);
/* The doorbell rang, the node has joined or is listening again, or a heartbeat has passed. */
void inbox_wake(struct inbox *inbox);
/* The configuration has changed, so a request that was left to peers may now be served here. */
void inbox_reconsider(struct inbox *inbox);
/* A job has committed in the home. It may have filed a request, for which it does not ring. This is
 * on every job's path. */
void inbox_job_committed(struct inbox *inbox);

/* Deletes what has expired. */
struct pruner *pruner_new(struct engine *engine);
/* The interval may have changed. */
void pruner_reschedule(struct pruner *pruner);
void pruner_free(struct pruner *pruner);

/* Carries events between daemons, for `watch`. */
struct relay *relay_new(struct engine *engine);
void relay_free(struct relay *relay);
/* An event of ours, while `peers_watching` is set. */
void relay_send(struct relay *relay, const struct group_event *event);
/* Whether a peer has just asked for events: a heartbeat of its own may not have said so yet. */
bool relay_was_greeted(const struct relay *relay);
/* A peer may have left a message. */
void relay_wake(struct relay *relay);
