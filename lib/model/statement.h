/* What can be told of one statement from its words. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"
#include "model/lexer.h"

/* Refuses an empty statement and one that controls the transaction or the session's prepared
 * statements, or is a COPY. Sets `plain` as struct statement describes. */
bool statement_check(const char *sql, bool *plain, struct error *error);
/* The N of a named statement's first line `-- settle: batch N`; 1 without such a mark, and 0 if it
 * has another or has it elsewhere. */
uint32_t statement_batch(const char *sql);
/* Nothing but white space, comments and semicolons. */
bool statement_is_empty(const char *sql);
bool statement_is_plain(const char *sql);
/* Whether its command tag may be one that counts changed rows. */
bool statement_may_count_changes(const char *sql);
/* The text with a ? for each character beyond ASCII in the comments around the statement, which
 * psql does not send and a target's encoding may not hold. Positions in it stay as they were. */
const char *statement_to_send(const char *sql, struct arena *arena);
/* Savepoints and SET TRANSACTION count. */
bool statement_controls_transaction(struct lexer statement);
/* The name of the command if PostgreSQL surely refuses it inside a transaction, else NULL. */
const char *statement_cannot_run_in_transaction(struct lexer statement);
