/* Which peers have let their leases run out. A heartbeat is only compared with the one before it,
 * and the silence since is measured here, so that no wall clock can end a lease or extend one. */
#pragma once

#include "store/node.h"

/* A zeroed one is empty and ready. */
struct leases {
    struct lease *peers;
    size_t count;
    int64_t read_at_us; /* monotonic */
};

/* Takes in the result BEAT_PEERS, and says whether a lease has just run out. */
bool leases_review(struct leases *leases, const PGresult *peers);
/* Has the home note the leases that have run out, unless their peers have beaten since. */
void leases_put_overdue(const struct leases *leases, struct pg_request *request);
/* Adds the peers' ids to the array. */
void leases_put_peers(const struct leases *leases, struct buffer *array);
/* Starts every lease afresh. */
void leases_clear(struct leases *leases);
