/* Bare inserts (model/bare_insert.h) into bare tables (settle.bare_shape). Such a job can change
 * nothing in its session, and means the same whenever it is parsed. So it needs no reset, stays
 * prepared, and in a batch shares one statement with the others.
 *
 * A session learns a table's shape at the end of an ordinary attempt. Each later attempt counts on
 * that shape, and checks it after its INSERT has locked the table. If the shape has changed, or the
 * INSERT fails, the attempt starts over. Its rollback has the session forget what it knew. */
#pragma once

#include "exec/steps.h"

/* What a session knows of one statement. It is forgotten along with the prepared statements. */
struct bare_statement;

/* Sets the run's `bare` if its session knows it for a bare insert, or its `learns`. */
void bare_choose(struct run *run);
/* For a run of one step. */
void bare_send_one(struct run *run, const struct pg_values *values, struct pg_listener listener);
/* For a run of several: sends the next of them as one statement. */
void bare_send_rows(struct run *run);
void bare_note_error(struct run *run, const PGresult *error);
/* Goes in place of the resets, or for a run that learns after them. */
void bare_send_check(struct run *run);
void bare_forget_all(struct bare_statement **statements);
