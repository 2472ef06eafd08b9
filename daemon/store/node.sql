-- fragment: newest_group
(SELECT id FROM settle.spec ORDER BY id DESC LIMIT 1) AS newest_group

-- name: join_nodes
SELECT current_setting('server_version') AS server_version,
    EXISTS (SELECT FROM settle.node WHERE watching AND NOT retired) AS peers_watching,
    {{newest_group}}, settle.join(:node, :instance, :host, :pid, :lease_ms), {{notify_peers}};

-- name: join_privately
SELECT settle.join_privately(:node);

-- name: join_as_service
UPDATE settle.installation SET has_service = true, default_elsewhere = :default_elsewhere
WHERE NOT has_service OR default_elsewhere <> :default_elsewhere;

-- name: mark_stopping
-- So that the node's end does not count as a crash of its groups. Its queues are free for peers.
WITH marked AS (UPDATE settle.node SET ending = 'stopped' WHERE id = :node),
freed AS (
    UPDATE settle.queue SET owner = nullif(owner, :node), leaves = nullif(leaves, :node),
        revision = revision + 1
    WHERE :node IN (owner, leaves))
SELECT {{notify_peers}};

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
        AS peers_watching,
    EXISTS (SELECT FROM settle.node WHERE id <> :node AND ending IS NULL AND NOT is_private)
        AS has_peers;

-- name: peer_leases
SELECT id, heartbeat_at, (extract(epoch FROM lease) * 1000000)::bigint AS lease_us
FROM settle.node WHERE id <> :node AND NOT retired;

-- name: gone_writers
SELECT FROM unnest(:peers::bigint[]) peer WHERE settle.writer_is_gone(peer);

-- name: mark_overdue
-- Gives the peer up for dead, unless it has beaten again. A row that is locked may be getting its
-- next heartbeat.
UPDATE settle.node SET overdue_beat = :heartbeat_at WHERE id = (
    SELECT id FROM settle.node WHERE id = :peer AND heartbeat_at = :heartbeat_at
    FOR UPDATE SKIP LOCKED);

-- name: home_changes
-- What others have changed that the node must act on.
SELECT EXISTS (SELECT FROM settle.progress WHERE ordered AND owner + 0 = :node) AS new_controls,
    (SELECT sum(revision)::bigint FROM settle.queue) AS queue_revision, {{newest_group}};

-- name: take_over
-- Releases the groups of dead nodes.
SELECT pending, dissolved, released FROM settle.take_over(:node);
