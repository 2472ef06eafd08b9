-- name: listen_for_changes
LISTEN settle;

-- name: listen_for_requests
LISTEN settle_inbox;

-- name: listen_for_events
LISTEN settle_events;

-- name: wake_peers
NOTIFY settle;

-- fragment: notify_peers
pg_notify('settle', '')

-- name: relay_events
-- `items` is a JSON array.
SELECT settle.relay_to_peers(:instance, :items);

-- name: take_relayed_events
-- Deletes the node's oldest messages after the id `after`, and returns them.
-- A sender is an instance.
WITH taken AS (
    DELETE FROM settle.relay WHERE node = :node AND id = ANY (ARRAY(
        SELECT id FROM settle.relay WHERE node = :node AND id > :after ORDER BY id LIMIT :limit))
    RETURNING *)
SELECT id, sender, items FROM taken ORDER BY id;

-- name: begin_watching
-- Marks the node as wanting its peers' events.
WITH marked AS (UPDATE settle.node SET watching = true WHERE id = :node)
SELECT count(*) AS live_peers FROM settle.node n
WHERE id <> :node AND NOT retired AND ending IS NULL;
