/* Parameters that PostgreSQL takes for text, and that the statement then casts to another type, as
 * in nullif($1, '')::date. The server reads those by its own settings. */
#pragma once

#include "cli/base/param_value.h"

/* What the statement makes of the text parameter `number`, from 1. Zeroed if it stays text. */
struct cast cast_find(const char *sql, size_t number, struct arena *arena);
