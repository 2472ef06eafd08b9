/* Which index a `table` is walked by. */
#pragma once

#include <libpq-fe.h>

#include "model/spec.h"

/* `indexes` is the result of table_indexes. Returns the key (model/chunk.h), which lasts as long as
 * that; or NULL. */
const char *table_key_choose(const struct walked_table *table, const PGresult *indexes,
                             struct error *error);
