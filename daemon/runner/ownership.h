/* The groups that the node owns. */
#pragma once

#include "runner/runner.h"

/* The node's group with this key, started or not; or NULL. */
struct group_view *ownership_find(const struct runner *runner, const char *key);
/* The same if it has been started and, unless `id` is NULL, is that group. NULL also while the
 * daemon has no node. */
struct group_view *ownership_running(const struct runner *runner, const char *key,
                                     const struct id *id);
/* Whether the group is the node's, and not a snapshot or one that it has let go. */
bool ownership_lasts(const struct group_view *view);

/* For a new group that was stored with this node as its owner. Takes the row's strings and the
 * spec. The caller holds the result, and calls ownership_start. */
struct group_view *ownership_accept(struct runner *runner, struct group_row *row,
                                    struct spec *spec);
/* Gives the group to the core. */
void ownership_start(struct group_view *view);
/* Takes the controls of a row that came through the writer, if the node has that group. */
void ownership_take_controls(struct runner *runner, struct group_row *row);
/* Closes a running group's gate and sends its cancels, without waiting for the home. */
void ownership_abort(struct group_view *view, const char *reason);
/* Applies a pending `amend` to a running group's spec, unless the worker thread is reading that. */
void ownership_amend(struct group_view *view);
