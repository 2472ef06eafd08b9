/* Brings a database's schema up to this program's. A target has the series `journal`; the home has
 * `home` on top of it. */
#pragma once

#include "store/row.h"

/* Fills an empty request. Daemons that migrate together take turns. */
void store_migrate(struct pg_request *request, bool home);
/* Refuses a schema that is newer than this program. `version` counts the migrations applied. */
bool migrations_check(const struct pg_reply *reply, bool home, uint32_t *version,
                      struct error *error);
