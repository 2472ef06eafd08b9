/* Reading a snapshot of a group from the home. Whatever is big is decoded on the worker, and long
 * documents are read one at a time, which bounds the memory that readers can take. */
#pragma once

#include "home/group_view.h"

/* A big group is decoded on the worker, and is not run while max_groups_mb is full. */
bool group_view_is_big(size_t document_length, uint32_t job_count);

/* Gets the group, which it must hold if it wants to keep it, or NULL and the error. */
typedef void group_view_ready(void *context, struct group_view *view, const struct error *error);
/* Whether there is memory for this big group. */
typedef bool group_view_fits(void *context, const struct group_row *row);

/* Fails with ERROR_NOT_FOUND if the group is gone. The caller may change the snapshot. `ready` is
 * called once, never from inside this call; in home_close, with an error. */
void group_view_read(struct home *home, struct id id, group_view_ready *ready, void *context);
/* The same with what an owner needs too, or ERROR_OVERLOADED for a big group that does not fit. It
 * reads the groups of these views, small ones many to a request. Each view is its callbacks'
 * context.
 */
void group_view_read_to_run(struct group_view *const *views, size_t count, group_view_fits *fits,
                            group_view_ready *ready);
/* The same for the group in this row of adopted_groups, if the row has all that is stored of it.
 * `ready` may then be called at once. */
bool group_view_take_adopted(struct group_view *view, const PGresult *adopted, int index,
                             group_view_fits *fits, group_view_ready *ready);
/* As group_view_read, but the view has only its row and its `document`, which is valid JSON. */
void group_view_read_document(struct home *home, struct id id, group_view_ready *ready,
                              void *context);
