/* Keeps a target's name to one database and role. The home binds each name at its first use. A node
 * tells the home which targets it has, and runs jobs on one only while the home grants that. */
#pragma once

#include "runner/target.h"

/* Adds the statements of store_declare_targets. The context is the runner. */
void routes_ask(void *context, struct pg_request *request);
/* Takes their results, which must come from the writer. */
void routes_update(struct runner *runner, const struct pg_reply *reply);
/* Asks and updates through the writer, as soon as it can. */
void routes_refresh(struct runner *runner);
/* Gives up the targets that are no longer needed, and looks into those that lead to another
 * database. */
void routes_tick(struct runner *runner);
struct routes *routes_new(struct runner *runner);
void routes_free(struct runner *runner);

/* Has new connections of the target refuse any other database and role. */
void route_require(struct target *target);
void route_clear(struct route *route);
/* Whether the configuration leads to another database or role than the name stands for. */
bool route_differs(const struct target *target);
/* Whether each of the spec's targets is configured here, and leads where it should. */
bool routes_serve(const struct runner *runner, const struct spec *spec);

/* False if one of the spec's globs matches a target that only a peer has: it would come to fewer
 * targets just because this daemon was asked. */
bool routes_cover_globs(const struct runner *runner, struct spec *spec, struct error *error);
/* Takes a result of store_peers_targets, which may be newer than the last refresh. */
void routes_take_peers_targets(struct runner *runner, const PGresult *result);
