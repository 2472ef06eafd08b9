#include "store/node.h"

#include <limits.h>
#include <unistd.h>

void store_join(struct pg_request *request, int64_t node, int64_t instance, int64_t lease_ms)
{
    char host[HOST_NAME_MAX + 1] = "";
    gethostname(host, sizeof host - 1);
    pg_request_query(request, SQL(join_nodes, .node = pg_bigint(node),
                                  .instance = pg_bigint(instance), .host = pg_text(host),
                                  .pid = pg_integer(getpid()), .lease_ms = pg_bigint(lease_ms)));
}

struct peer peer_read(const PGresult *result, int index)
{
    struct pg_row row = pg_row(result, index);
    return (struct peer){.id = pg_read_integer(&row, "id"),
                         .heartbeat_at_us = pg_read_time(&row, "heartbeat_at"),
                         .lease_us = pg_read_integer(&row, "lease_us")};
}

void store_adopt(struct pg_request *request, int64_t node, struct capacity capacity,
                 const char *queue_rooms)
{
    pg_request_query(request,
                     SQL(adopt_groups, .node = pg_bigint(node),
                         .urgent_room = pg_integer(capacity.urgent_room),
                         .room = pg_integer(capacity.room), .queue_rooms = pg_text(queue_rooms)));
    pg_request_query(request, SQL(adopted_groups));
    pg_request_query(request, SQL(pending_work, .node = pg_bigint(node)));
}

struct pending_work pending_work_read(const struct pg_reply *reply)
{
    struct pg_row row = pg_first_row(reply, &sql_pending_work, &sql_home_changes);
    return (struct pending_work){.backlog = pg_read_boolean(&row, "backlog"),
                                 .wake_at_us = pg_read_time(&row, "wake_at")};
}

struct queue_row queue_row_read(const PGresult *result, int index)
{
    struct pg_row row = pg_row(result, index);
    return (struct queue_row){.name = pg_read_text(&row, "name"),
                              .owner = pg_read_integer(&row, "owner"),
                              .paused = pg_read_boolean(&row, "paused"),
                              .concurrency = (uint32_t)pg_read_integer(&row, "concurrency"),
                              .rate = pg_read_double(&row, "rate"),
                              .revision = pg_read_integer(&row, "revision"),
                              .running_on_peers =
                                  (uint32_t)pg_read_integer(&row, "running_on_peers")};
}
