#include "store/routes.h"

#include <string.h>

#include "base/memory.h"
#include "base/word.h"

size_t identity_mark_length(const char *identity)
{
    return strcspn(identity, " ");
}

void store_declare_targets(struct pg_request *request, int64_t node,
                           struct declaration *declaration)
{
    pg_request_query(request, SQL(declare_targets, .node = pg_bigint(node),
                                  .offered = pg_array(&declaration->offered),
                                  .names = pg_array(&declaration->names),
                                  .identities = pg_array(&declaration->identities),
                                  .addresses = pg_array(&declaration->addresses)));
    pg_request_query(request, SQL(target_routes, .node = pg_bigint(node)));
    buffer_free(&declaration->offered);
    buffer_free(&declaration->names);
    buffer_free(&declaration->identities);
    buffer_free(&declaration->addresses);
}

struct route_row route_row_read(const PGresult *result, int index)
{
    struct pg_row row = pg_row(result, index);
    return (struct route_row){.name = pg_read_text(&row, "name"),
                              .identity = pg_read_text(&row, "identity"),
                              .confirmed = pg_read_boolean(&row, "confirmed"),
                              .granted = pg_read_boolean(&row, "granted"),
                              .of_peer = pg_read_boolean(&row, "of_peer")};
}

void store_move_target(struct pg_request *request, const char *name,
                       const struct destination *destination, enum move_manner manner)
{
    static const char *const manners[] = {
        [MOVE_FOLLOW] = "follow", [MOVE_ASKED] = "move", [MOVE_FORCED] = "force"};
    pg_request_query(
        request, SQL(move_target, .name = pg_text(name), .identity = pg_text(destination->identity),
                     .newest_group = pg_id(destination->newest_group),
                     .address = pg_text(destination->address), .manner = pg_text(manners[manner])));
}

struct move_row move_row_read(const struct pg_reply *reply)
{
    static const char *const outcomes[] = {
        [MOVE_SAME] = "same",     [MOVE_MOVED] = "moved",           [MOVE_DIFFERS] = "differs",
        [MOVE_IN_USE] = "in_use", [MOVE_UNFINISHED] = "unfinished", [MOVE_STALE] = "stale",
    };
    struct pg_row row = pg_first_row(reply, &sql_move_target);
    int outcome = word_find(outcomes, COUNT_OF(outcomes), pg_read_text(&row, "outcome"));
    return (struct move_row){(enum move_outcome)outcome, pg_read_text(&row, "reason")};
}
