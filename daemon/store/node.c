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
