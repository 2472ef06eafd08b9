-- fragment: newest_group
(SELECT id FROM settle.spec ORDER BY id DESC LIMIT 1) AS newest_group

-- name: join_nodes
SELECT current_setting('server_version') AS server_version,
    EXISTS (SELECT FROM settle.node WHERE watching AND NOT retired) AS peers_watching,
    {{newest_group}}, settle.join(:node, :instance, :host, :pid, :lease_ms);

-- name: mark_stopping
-- So that the node's end does not count as a crash of its groups.
UPDATE settle.node SET ending = 'stopped' WHERE id = :node;

-- name: release_node
-- For a node that has nothing in flight: hands back all that it has.
SELECT settle.dissolve(n) FROM settle.node n WHERE id = :node;

-- name: home_clock
SELECT clock_timestamp() AS now;

-- name: check_home_disk
SELECT settle.check_disk();

-- name: heartbeat
-- It touches no table but settle.node, so that a lock on another cannot make the node look dead.
-- `alive`: the home still takes the node for a live one.
WITH beat AS (
    UPDATE settle.node SET heartbeat_at = now(), beat_xid = DEFAULT,
        lease = :lease_ms::bigint * interval '1 ms', watching = :watching,
            revision = :queue_revision
    WHERE id = :node AND NOT retired RETURNING 1)
SELECT EXISTS (SELECT FROM beat) AND NOT settle.writer_is_gone(:node) AS alive,
    EXISTS (SELECT FROM settle.node n WHERE id <> :node
            AND (retired OR settle.is_overdue(n) OR settle.writer_is_gone(id))) AS dead_peers,
    EXISTS (SELECT FROM settle.node WHERE id <> :node AND watching AND NOT retired)
        AS peers_watching;

-- name: peer_leases
SELECT id, heartbeat_at, (extract(epoch FROM lease) * 1000000)::bigint AS lease_us
FROM settle.node WHERE id <> :node AND NOT retired;

-- name: mark_overdue
-- Gives the peer up for dead, unless it has beaten again. A row that is locked may be getting its
-- next heartbeat.
UPDATE settle.node SET overdue_beat = :heartbeat_at WHERE id = (
    SELECT id FROM settle.node WHERE id = :peer AND heartbeat_at = :heartbeat_at
    FOR UPDATE SKIP LOCKED);

-- name: home_changes
-- What others have changed that the node must act on.
SELECT EXISTS (SELECT FROM settle.progress WHERE ordered AND owner + 0 = :node) AS new_controls,
    (SELECT sum(revision)::bigint FROM settle.queue) AS queue_revision, {{newest_group}}, backlog,
    wake_at
FROM settle.outlook(:node);

-- name: take_over
-- Releases the groups of dead nodes.
SELECT pending, dissolved, released FROM settle.take_over(:node);

-- name: adopt_groups
-- A statement does not see the rows that it changes itself, so the ids go by way of a setting.
SELECT set_config('settle.adopted',
    settle.adopt(:node, now(), :urgent_room, :room, :queue_rooms)::text, true) IS NULL;

-- name: adopted_groups
{{select_group_rows}}
WHERE s.id = ANY ((SELECT current_setting('settle.adopted')::uuid[])::uuid[])
ORDER BY p.priority DESC, s.id;

-- name: pending_work
SELECT backlog, wake_at FROM settle.outlook(:node);

-- name: claim_queues
-- `limited` names the queues that have a configured limit.
SELECT settle.claim_queues(:node, :limited);

-- name: queue_rules
-- `running_on_peers` is given for the node's own queues, and may be too high: a group's count of
-- running jobs lags, so one that a peer still holds counts as running.
SELECT name, owner, paused, concurrency, rate, revision,
    CASE WHEN owner = :node THEN (
        SELECT sum(greatest(p.running, 1)) FROM settle.node n CROSS JOIN LATERAL (
            SELECT running FROM settle.progress WHERE owner = n.id AND queue = q.name OFFSET 0) p
        WHERE n.id <> :node) END AS running_on_peers
FROM settle.queue q;

-- name: queue_rules_are_known
-- Whether every node follows the queues' present rules.
SELECT NOT EXISTS (SELECT FROM settle.node
    WHERE NOT retired AND revision < (SELECT sum(revision) FROM settle.queue)) AS confirmed;
