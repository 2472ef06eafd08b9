#include "duties/leases.h"

#include <stdlib.h>

#include "base/memory.h"

struct lease {
    struct peer peer;
    int64_t silent_us;
};

static bool has_run_out(const struct lease *lease)
{
    return lease->silent_us >= lease->peer.lease_us;
}

static const struct lease *find_unchanged(const struct leases *leases, struct peer peer)
{
    for (size_t i = 0; i < leases->count; i++) {
        const struct peer *known = &leases->peers[i].peer;
        if (known->id == peer.id && known->heartbeat_at_us == peer.heartbeat_at_us) {
            return &leases->peers[i];
        }
    }
    return NULL;
}

bool leases_review(struct leases *leases, const PGresult *peers)
{
    struct leases next = {NULL, (size_t)PQntuples(peers), timestamp_monotonic_us()};
    next.peers = memory_zeroed(next.count + 1, sizeof *next.peers);
    bool any_ran_out = false;
    for (size_t i = 0; i < next.count; i++) {
        struct lease *lease = &next.peers[i];
        lease->peer = peer_read(peers, (int)i);
        const struct lease *before = find_unchanged(leases, lease->peer);
        if (before) {
            /* Whatever kept this node from the home for long may have kept the peer too. */
            int64_t gap_us = next.read_at_us - leases->read_at_us;
            int64_t most_us = lease->peer.lease_us / 2;
            lease->silent_us = before->silent_us + (gap_us < most_us ? gap_us : most_us);
            any_ran_out |= has_run_out(lease) && !has_run_out(before);
        }
    }
    free(leases->peers);
    *leases = next;
    return any_ran_out;
}

void leases_put_overdue(const struct leases *leases, struct pg_request *request)
{
    for (size_t i = 0; i < leases->count; i++) {
        if (has_run_out(&leases->peers[i])) {
            pg_request_query(request,
                             SQL(mark_overdue, .peer = pg_bigint(leases->peers[i].peer.id),
                                 .heartbeat_at = pg_time(leases->peers[i].peer.heartbeat_at_us)));
        }
    }
}

void leases_put_peers(const struct leases *leases, struct buffer *array)
{
    for (size_t i = 0; i < leases->count; i++) {
        pg_array_add(array, pg_bigint(leases->peers[i].peer.id));
    }
}

void leases_clear(struct leases *leases)
{
    free(leases->peers);
    *leases = (struct leases){0};
}
