#include "store/routes.h"

#include <string.h>

#include "base/memory.h"
#include "base/word.h"

void store_identify(struct pg_request *request)
{
    store_add(request, "SELECT settle.identify()");
}

size_t identity_mark_length(const char *identity)
{
    return strcspn(identity, " ");
}

void store_open_home(struct pg_request *request, bool followed)
{
    store_add(request, "SELECT id, settle.open_copy($1) FROM settle.installation");
    bind_boolean(request, followed);
}

void store_declare_targets(struct pg_request *request, int64_t me, struct declaration *declaration)
{
    store_add(request, "SELECT settle.declare_targets($1, $2, $3, $4, $5)");
    pg_bind_integer(request, me);
    bind_list(request, &declaration->offered);
    bind_list(request, &declaration->names);
    bind_list(request, &declaration->identities);
    bind_list(request, &declaration->addresses);
    store_add(request, "SELECT name, identity, confirmed,"
                       " name IN (SELECT unnest(in_use) FROM settle.node_targets WHERE node = $1),"
                       " of_peer FROM settle.target FULL JOIN ("
                       "  SELECT DISTINCT unnest(targets) AS name, true AS of_peer"
                       "  FROM settle.live_targets WHERE node <> $1) peers USING (name)");
    pg_bind_integer(request, me);
}

struct route_row route_row_read(const PGresult *result, int index)
{
    struct row row = row_at(result, index);
    struct route_row route = {.name = row_text(&row)};
    route.identity = row_text(&row);
    route.confirmed = row_boolean(&row);
    route.granted = row_boolean(&row);
    route.of_peer = row_boolean(&row);
    return route;
}

void store_describe_destination(struct pg_request *request)
{
    store_add(request, "SELECT settle.identify(), settle.newest_group()");
}

void store_move_target(struct pg_request *request, const char *name,
                       const struct destination *destination, enum move_manner manner)
{
    static const char *const manners[] = {
        [MOVE_FOLLOW] = "follow", [MOVE_ASKED] = "move", [MOVE_FORCED] = "force"};
    store_add(request, "SELECT outcome, reason FROM settle.move_target($1, $2, $3, $4, $5)");
    pg_bind_text(request, name);
    pg_bind_text(request, destination->identity);
    bind_id(request, destination->newest_group);
    pg_bind_text(request, destination->address);
    pg_bind_text(request, manners[manner]);
}

struct move_row move_row_read(const PGresult *result)
{
    static const char *const outcomes[] = {
        [MOVE_SAME] = "same",     [MOVE_MOVED] = "moved",           [MOVE_DIFFERS] = "differs",
        [MOVE_IN_USE] = "in_use", [MOVE_UNFINISHED] = "unfinished", [MOVE_STALE] = "stale",
    };
    struct row row = row_at(result, 0);
    int outcome = word_find(outcomes, COUNT_OF(outcomes), row_text(&row));
    return (struct move_row){(enum move_outcome)outcome, row_text(&row)};
}

void store_replaced_target(struct pg_request *request, const char *key)
{
    store_add(request, "SELECT t.name FROM settle.spec s JOIN settle.progress p USING (id)"
                       " JOIN settle.target t ON t.name = ANY (p.targets)"
                       " WHERE s.key = $1 AND p.applied > 0 AND (t.name = p.left_by"
                       "  OR p.id <= t.replaced_to AND p.settled_at < t.replaced_at)"
                       " LIMIT 1");
    pg_bind_text(request, key);
}

void store_inherited_to(struct pg_request *request)
{
    store_add(request, "SELECT CASE WHEN place = settle.place() THEN inherited_to"
                       " ELSE 'ffffffff-ffff-ffff-ffff-ffffffffffff' END FROM settle.identity");
}
