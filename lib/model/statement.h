/* What can be told of a statement from its first word. */
#pragma once

#include <stdbool.h>

#include "base/error.h"

/* Refuses an empty statement and one that controls the transaction or the session's prepared
 * statements, or copies to or from the client. Sets `plain` as struct statement describes. */
bool statement_check(const char *sql, bool *plain, struct error *error);
/* Nothing but white space, comments and semicolons. */
bool statement_is_empty(const char *sql);
bool statement_is_plain(const char *sql);
