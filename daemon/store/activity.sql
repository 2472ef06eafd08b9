-- What all daemons are doing. A `submitter` that is not NULL narrows groups to one user's.

-- name: live_nodes
SELECT id, host, pid, started_at, heartbeat_at FROM settle.node
WHERE NOT retired AND ending IS NULL ORDER BY started_at;

-- fragment: shown_queues_max
1000
-- fragment: shown_owned_max
1000
-- fragment: shown_unowned_max
100

-- name: queue_loads
-- The queues that have unsettled groups or rules, and those that are `configured`. A group that is
-- not yet due has not been kept waiting, so age counts from the round's start.
SELECT queue, count(id) AS groups, sum(waiting) AS waiting, sum(running) AS running,
    min(start_at) FILTER (WHERE due OR start_at <= now()) AS oldest_at
FROM (
    SELECT queue, id, waiting, running, start_at, due FROM (
        SELECT * FROM settle.progress WHERE owner IS NOT NULL AND settled_at IS NULL UNION ALL
        SELECT * FROM settle.progress WHERE owner IS NULL AND settled_at IS NULL) p
    WHERE :submitter::text IS NULL
        OR (SELECT submitter FROM settle.spec s WHERE s.id = p.id) = :submitter
    UNION ALL SELECT name, NULL, 0, 0, NULL, false FROM settle.queue
        WHERE paused OR concurrency > 0 OR rate > 0
    UNION ALL SELECT unnest(:configured::text[]), NULL, 0, 0, NULL, false) work
GROUP BY queue ORDER BY count(id) DESC, queue LIMIT {{shown_queues_max}};

-- name: tenant_loads
SELECT queue, tenant, count(*) AS groups, sum(waiting) AS waiting, sum(running) AS running,
    min(start_at) FILTER (WHERE due OR start_at <= now()) AS oldest_at
FROM (SELECT * FROM settle.progress WHERE owner IS NOT NULL AND settled_at IS NULL UNION ALL
      SELECT * FROM settle.progress WHERE owner IS NULL AND settled_at IS NULL) p
WHERE tenant <> '' AND (:submitter::text IS NULL
    OR (SELECT submitter FROM settle.spec s WHERE s.id = p.id) = :submitter)
GROUP BY queue, tenant ORDER BY count(*) DESC, queue, tenant LIMIT {{shown_queues_max}};

-- fragment: unsettled_where(condition)
-- OFFSET 0 keeps the planner from walking all retained groups in the order of their ids.
SELECT id FROM (
    SELECT id, live FROM settle.progress WHERE {{condition}} AND settled_at IS NULL OFFSET 0)
        unsettled
WHERE :submitter::text IS NULL
    OR (SELECT submitter FROM settle.spec WHERE id = unsettled.id) = :submitter

-- name: oldest_owned_groups
{{select_group_rows}} WHERE s.id = ANY (ARRAY(
    {{unsettled_where(owner IS NOT NULL)}} ORDER BY live IS NULL, id LIMIT {{shown_owned_max}}))
ORDER BY s.accepted_at;

-- name: oldest_unowned_groups
{{select_group_rows}} WHERE s.id = ANY (ARRAY(
    {{unsettled_where(owner IS NULL)}} ORDER BY id LIMIT {{shown_unowned_max}}))
ORDER BY s.accepted_at;

-- name: become_login_role
SELECT set_config('role', 'none', true);

-- name: lock_waits
-- The blocker is by choice one that does not wait for a lock itself. 0 is a prepared transaction.
WITH waiting AS MATERIALIZED (
    SELECT pid, wait_event FROM pg_stat_get_activity(NULL) WHERE wait_event_type = 'Lock')
SELECT pid, wait_event AS kind, blocker
FROM waiting, LATERAL (
    SELECT blocker FROM unnest(pg_blocking_pids(pid)) blocker
    ORDER BY blocker IN (SELECT pid FROM waiting), blocker LIMIT 1) first
WHERE pid = ANY (:pids::int[]);

-- name: backend_waits
-- For any target. Only the backends' login role may see what they wait for.
SELECT pid, wait_event_type || ':' || wait_event AS event,
    CASE WHEN wait_event_type = 'Lock' THEN to_json(pg_blocking_pids(pid))::text ELSE '[]' END
        AS blocked_by
FROM pg_stat_get_activity(NULL) WHERE pid = ANY (:pids::int[]);
