/* A node's own statements: joining, beating, taking over and leaving. */
#pragma once

#include "store/group_row.h"
#include "store/node.sql.h"

/* Settle's connections to the home read by index only. A plan that was made while a table was
 * small would otherwise go on scanning it. */
#define HOME_SETTINGS "-c enable_seqscan=off -c plan_cache_mode=force_generic_plan"

/* Adds join_nodes, with this host and process. */
void store_join(struct pg_request *request, int64_t node, int64_t instance, int64_t lease_ms);

struct peer {
    int64_t id;
    int64_t heartbeat_at_us;
    int64_t lease_us;
};

/* For peer_leases. */
struct peer peer_read(const PGresult *result, int index);
