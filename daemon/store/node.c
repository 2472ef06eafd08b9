#include "store/node.h"

#include <limits.h>
#include <unistd.h>

/* It touches no table but settle.node, so that a lock on another cannot make the node look dead. */
static const char beat_sql[] =
    "WITH beat AS (UPDATE settle.node SET heartbeat_at = now(), beat_xid = DEFAULT,"
    "  lease = $2::bigint * interval '1 ms', watching = $3, revision = $4"
    "  WHERE id = $1 AND NOT retired RETURNING 1)"
    " SELECT EXISTS (SELECT FROM beat) AND NOT settle.writer_is_gone($1),"
    "  EXISTS (SELECT FROM settle.node n WHERE id <> $1"
    "   AND (retired OR settle.is_overdue(n) OR settle.writer_is_gone(id))),"
    "  EXISTS (SELECT FROM settle.node WHERE id <> $1 AND watching AND NOT retired)";

static const char peers_sql[] =
    "SELECT id, heartbeat_at, (extract(epoch FROM lease) * 1000000)::bigint FROM settle.node"
    " WHERE id <> $1 AND NOT retired";

/* A row that is locked may be getting its next heartbeat. */
static const char overdue_sql[] =
    "UPDATE settle.node SET overdue_beat = $2 WHERE id = (SELECT id FROM settle.node"
    " WHERE id = $1 AND heartbeat_at = $2 FOR UPDATE SKIP LOCKED)";

#define NEWEST_GROUP "(SELECT id FROM settle.spec ORDER BY id DESC LIMIT 1)"

static const char news_sql[] =
    "SELECT EXISTS (SELECT FROM settle.progress WHERE ordered AND owner + 0 = $1),"
    "  (SELECT sum(revision)::bigint FROM settle.queue), " NEWEST_GROUP ", backlog, wake_at"
    " FROM settle.outlook($1)";

/* A statement does not see the rows that it changes itself, so the ids go by way of a setting. */
static const char adopt_sql[] =
    "SELECT set_config('settle.adopted', settle.adopt($1, now(), $2, $3, $4)::text, true) IS NULL";
static const char adopted_sql[] = SELECT_GROUP_ROWS
    " WHERE s.id = ANY ((SELECT current_setting('settle.adopted')::uuid[])::uuid[])"
    " ORDER BY p.priority DESC, s.id";

static void add_for_node(struct pg_request *request, const char *sql, int64_t me)
{
    store_add(request, sql);
    pg_bind_integer(request, me);
}

void store_join(struct pg_request *request, int64_t me, int64_t instance, int64_t lease_ms)
{
    char host[HOST_NAME_MAX + 1] = "";
    gethostname(host, sizeof host - 1);
    add_for_node(request,
                 "SELECT current_setting('server_version'),"
                 " EXISTS (SELECT FROM settle.node WHERE watching AND NOT retired),"
                 " " NEWEST_GROUP ", settle.join($1, $2, $3, $4, $5)",
                 me);
    pg_bind_integer(request, instance);
    pg_bind_text(request, host);
    pg_bind_integer(request, getpid());
    pg_bind_integer(request, lease_ms);
}

void store_stopping(struct pg_request *request, int64_t me)
{
    add_for_node(request, "UPDATE settle.node SET ending = 'stopped' WHERE id = $1", me);
}

void store_leave(struct pg_request *request, int64_t me)
{
    store_stopping(request, me);
    add_for_node(request, "SELECT settle.dissolve(n) FROM settle.node n WHERE id = $1", me);
}

void store_clock(struct pg_request *request)
{
    store_add(request, "SELECT clock_timestamp()");
}

void store_beat(struct pg_request *request, int64_t me, int64_t lease_ms, bool watching,
                int64_t queue_revision)
{
    add_for_node(request, beat_sql, me);
    pg_bind_integer(request, lease_ms);
    bind_boolean(request, watching);
    pg_bind_integer(request, queue_revision);
    add_for_node(request, peers_sql, me);
}

void store_overdue(struct pg_request *request, struct peer peer)
{
    add_for_node(request, overdue_sql, peer.id);
    bind_time(request, peer.heartbeat_at_us);
}

void store_news(struct pg_request *request, int64_t me)
{
    add_for_node(request, news_sql, me);
}

struct pending_work pending_work_read(struct row *row)
{
    struct pending_work pending_work = {.backlog = row_boolean(row)};
    pending_work.wake_at_us = row_time(row);
    return pending_work;
}

struct beat beat_read(const PGresult *result)
{
    struct row row = row_at(result, 0);
    struct beat beat = {.alive = row_boolean(&row)};
    beat.dead_peers = row_boolean(&row);
    beat.peers_watching = row_boolean(&row);
    return beat;
}

struct peer peer_read(const PGresult *result, int index)
{
    struct row row = row_at(result, index);
    struct peer peer = {row_integer(&row)};
    peer.heartbeat_at_us = row_time(&row);
    peer.lease_us = row_integer(&row);
    return peer;
}

struct news news_read(const PGresult *result)
{
    struct row row = row_at(result, 0);
    struct news news = {.ordered = row_boolean(&row)};
    news.queue_revision = row_integer(&row);
    news.newest_group = row_id(&row);
    news.pending_work = pending_work_read(&row);
    return news;
}

void store_take_over(struct pg_request *request, int64_t me)
{
    add_for_node(request, "SELECT * FROM settle.take_over($1)", me);
}

struct takeover takeover_read(const PGresult *result)
{
    struct row row = row_at(result, 0);
    struct takeover takeover = {.pending = row_integer(&row)};
    takeover.dissolved = row_integer(&row);
    takeover.released = row_integer(&row);
    return takeover;
}

void store_adopt(struct pg_request *request, int64_t me, const struct capacity *capacity)
{
    add_for_node(request, adopt_sql, me);
    pg_bind_integer(request, capacity->urgent_room);
    pg_bind_integer(request, capacity->room);
    pg_bind_text(request, capacity->queue_rooms);
    store_add(request, adopted_sql);
    add_for_node(request, "SELECT * FROM settle.outlook($1)", me);
}

void store_wake_peers(struct pg_request *request)
{
    store_add(request, "NOTIFY settle");
}

void store_claim_queues(struct pg_request *request, int64_t me, struct buffer *limited)
{
    add_for_node(request, "SELECT settle.claim_queues($1, $2)", me);
    bind_list(request, limited);
}

/* A group's count of running jobs lags, so one that a peer still holds counts as running. */
static const char queues_sql[] =
    "SELECT name, owner, paused, concurrency, rate, revision, CASE WHEN owner = $1 THEN ("
    "  SELECT sum(greatest(p.running, 1)) FROM settle.node n CROSS JOIN LATERAL ("
    "   SELECT running FROM settle.progress WHERE owner = n.id AND queue = q.name OFFSET 0) p"
    "  WHERE n.id <> $1) END FROM settle.queue q";

void store_queues(struct pg_request *request, int64_t me)
{
    add_for_node(request, queues_sql, me);
}

void store_queues_are_known(struct pg_request *request)
{
    store_add(request, "SELECT NOT EXISTS (SELECT FROM settle.node WHERE NOT retired"
                       " AND revision < (SELECT sum(revision) FROM settle.queue))");
}

struct queue_row queue_row_read(const PGresult *result, int index)
{
    struct row row = row_at(result, index);
    struct queue_row queue = {.name = row_text(&row)};
    queue.owner = row_integer(&row);
    queue.paused = row_boolean(&row);
    queue.concurrency = (uint32_t)row_integer(&row);
    queue.rate = row_double(&row);
    queue.revision = row_integer(&row);
    queue.running_on_peers = (uint32_t)row_integer(&row);
    return queue;
}
