#include "store/activity.h"

#include "store/group_row.h"

void store_nodes(struct pg_request *request)
{
    store_add(request, "SELECT id, host, pid, started_at, heartbeat_at FROM settle.node"
                       " WHERE NOT retired AND ending IS NULL ORDER BY started_at");
}

struct node_row node_row_read(const PGresult *result, int index)
{
    struct row row = row_at(result, index);
    struct node_row node;
    node.id = row_integer(&row);
    node.host = row_text(&row);
    node.pid = row_integer(&row);
    node.started_at_us = row_time(&row);
    node.heartbeat_at_us = row_time(&row);
    return node;
}

/* A group that is not yet due has not been kept waiting, so age counts from the round's start. */
static const char queue_loads_sql[] =
    "SELECT queue, count(id), sum(waiting), sum(running), min(start_at) FILTER (WHERE due) FROM ("
    " SELECT queue, id, waiting, running, start_at, due FROM ("
    "  SELECT * FROM settle.progress WHERE owner IS NOT NULL AND settled_at IS NULL UNION ALL"
    "  SELECT * FROM settle.progress WHERE owner IS NULL AND settled_at IS NULL) p"
    " WHERE $1::text IS NULL OR (SELECT submitter FROM settle.spec s WHERE s.id = p.id) = $1"
    " UNION ALL SELECT name, NULL, 0, 0, NULL, false FROM settle.queue"
    "  WHERE paused OR concurrency > 0 OR rate > 0"
    " UNION ALL SELECT unnest($2::text[]), NULL, 0, 0, NULL, false) work"
    " GROUP BY queue ORDER BY count(id) DESC, queue LIMIT 1000";

void store_queue_loads(struct pg_request *request, const char *owner, struct buffer *configured)
{
    store_add(request, queue_loads_sql);
    pg_bind_text(request, owner);
    bind_list(request, configured);
}

struct queue_load queue_load_read(const PGresult *result, int index)
{
    struct row row = row_at(result, index);
    struct queue_load load;
    load.name = row_text(&row);
    load.groups = row_integer(&row);
    load.waiting = row_integer(&row);
    load.running = row_integer(&row);
    load.oldest_at_us = row_time(&row);
    return load;
}

/* OFFSET 0 keeps the planner from walking all retained groups in the order of their ids. */
#define UNSETTLED_GROUP_ROWS(owner_test, order)                                                    \
    SELECT_GROUP_ROWS                                                                              \
        " WHERE s.id = ANY (ARRAY(SELECT id FROM (SELECT id, live FROM settle.progress"            \
        " WHERE owner " owner_test " AND settled_at IS NULL OFFSET 0) unsettled"                   \
        " WHERE $1::text IS NULL"                                                                  \
        " OR (SELECT submitter FROM settle.spec WHERE id = unsettled.id) = $1"                     \
        " ORDER BY " order ")) ORDER BY s.accepted_at"

void store_owned_group_rows(struct pg_request *request, const char *owner)
{
    store_add(request, UNSETTLED_GROUP_ROWS("IS NOT NULL", "live IS NULL, id LIMIT 1000"));
    pg_bind_text(request, owner);
}

void store_unowned_group_rows(struct pg_request *request, const char *owner)
{
    store_add(request, UNSETTLED_GROUP_ROWS("IS NULL", "id LIMIT 100"));
    pg_bind_text(request, owner);
}

void store_backend_waits(struct pg_request *request, struct buffer *pids)
{
    /* Only their login role may see what they wait for. */
    store_add(request, "SELECT set_config('role', 'none', true)");
    store_add(request, "SELECT pid, wait_event_type || ':' || wait_event,"
                       " CASE WHEN wait_event_type = 'Lock'"
                       "  THEN to_json(pg_blocking_pids(pid))::text ELSE '[]' END"
                       " FROM pg_stat_get_activity(NULL) WHERE pid = ANY ($1::int[])");
    bind_list(request, pids);
}

struct backend_wait backend_wait_read(const PGresult *result, int index)
{
    struct row row = row_at(result, index);
    struct backend_wait wait;
    wait.pid = row_integer(&row);
    wait.event = row_text(&row);
    wait.blocked_by = row_text(&row);
    return wait;
}
