/* A node's own statements: joining, beating, taking over, adopting and leaving. */
#pragma once

#include "store/group_row.h"

/* Settle's connections to the home read by index only. A plan that was made while a table was
 * small would otherwise go on scanning it. */
#define HOME_SETTINGS "-c enable_seqscan=off -c plan_cache_mode=force_generic_plan"

/* One row: the server's version, whether some peer is watching, and the newest group's id. */
void store_join(struct pg_request *request, int64_t me, int64_t instance, int64_t lease_ms);
/* So that the node's end does not count as a crash of its groups. */
void store_stopping(struct pg_request *request, int64_t me);
/* For a node that has nothing in flight: hands back all that it has. */
void store_leave(struct pg_request *request, int64_t me);

/* One time: the home's. */
void store_clock(struct pg_request *request);

struct pending_work {
    bool backlog;       /* some group waits only for room here */
    int64_t wake_at_us; /* when time alone brings more work, or 0 */
};

struct beat {
    bool alive; /* the home still takes the node for a live one */
    bool dead_peers;
    bool peers_watching;
};

struct peer {
    int64_t id;
    int64_t heartbeat_at_us;
    int64_t lease_us;
};

/* The results of store_beat. */
enum beat_result {
    BEAT_OWN,
    BEAT_PEERS
};

void store_beat(struct pg_request *request, int64_t me, int64_t lease_ms, bool watching,
                int64_t queue_revision);
struct beat beat_read(const PGresult *result);
struct peer peer_read(const PGresult *result, int index);
/* Gives the peer up for dead, unless it has beaten again. */
void store_overdue(struct pg_request *request, struct peer peer);

struct news {
    bool ordered;
    int64_t queue_revision;
    struct id newest_group;
    struct pending_work pending_work;
};

void store_news(struct pg_request *request, int64_t me);
struct news news_read(const PGresult *result);

struct takeover {
    int64_t pending, dissolved, released;
};

void store_take_over(struct pg_request *request, int64_t me);
struct takeover takeover_read(const PGresult *result);

struct capacity {
    uint32_t urgent_room;
    uint32_t room;
    const char *queue_rooms; /* a JSON object */
};

/* The results of store_adopt. */
enum adopt_result {
    ADOPT_GROUP_ROWS = 1,
    ADOPT_PENDING_WORK
};

void store_adopt(struct pg_request *request, int64_t me, const struct capacity *capacity);
struct pending_work pending_work_read(struct row *row);
void store_wake_peers(struct pg_request *request);

/* Its name lasts as long as the result. */
struct queue_row {
    const char *name;
    int64_t owner;
    bool paused;
    uint32_t concurrency;
    double rate;
    int64_t revision;
    uint32_t running_on_peers; /* of a queue that is this node's; may be too high */
};

/* Frees the list, which names the queues that have a configured limit. */
void store_claim_queues(struct pg_request *request, int64_t me, struct buffer *limited);
void store_queues(struct pg_request *request, int64_t me);
struct queue_row queue_row_read(const PGresult *result, int index);
/* One boolean: whether every node follows the queues' present rules. */
void store_queues_are_known(struct pg_request *request);
