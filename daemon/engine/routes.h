/* Keeps a target's name to one database and role. The home binds each name at its first use. A node
 * tells the home which targets it has, and runs jobs on one only while the home grants that. */
#pragma once

#include "engine/target.h"

/* Adds the statements of store_declare_targets. */
void routes_ask(struct node *node, struct pg_request *request);
/* Takes their results, which must come from the writer. */
void routes_update(struct node *node, PGresult *const *results);
/* Does both, as soon as it can. */
void routes_refresh(struct node *node);
/* Gives up the targets that are no longer needed, and looks into those that lead astray. */
void routes_tick(struct node *node);
void routes_free(struct node *node);

/* Has new connections of the target refuse any other database and role. */
void route_require(struct target *target);
void route_clear(struct route *route);
/* Whether the configuration leads to another database or role than the name stands for. */
bool route_differs(const struct target *target);
/* Whether each of the spec's targets is configured here, and leads where it should. */
bool routes_serve(const struct engine *engine, const struct spec *spec);

/* False if one of the spec's globs matches a target that only a peer has: it would come to fewer
 * targets just because this daemon was asked. */
bool routes_cover_globs(const struct engine *engine, struct spec *spec, struct error *error);
/* Takes a result of store_peers_targets, which may be newer than the last refresh. */
void routes_take_peers_targets(struct engine *engine, const PGresult *result);

/* Looks at where a target that differs leads by now, and follows a failover. */
void move_consider(struct target *target);
/* Fails the moves that are under way. */
void moves_close(struct engine *engine);
