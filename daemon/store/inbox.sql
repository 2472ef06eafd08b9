-- name: advance_watermark
SELECT lowest, mark, mark_xid FROM settle.advance_floor(:lowest, :mark, :mark_xid);

-- name: requests_are_committing
-- Whether some request may be about to commit without a notification.
SELECT settle.filers_are_committing() AS committing;

-- name: claim_requests
-- `held` has the ids that the node has already. The last row may overrun `room_bytes`.
SELECT id, role, method = 'abort' AS is_abort, key, sequence, argument,
    settle.is_unserved(passed_by, passed_at, :wait_ms) AS unserved
FROM settle.claim_requests(:node, :lowest, :held, :room, :room_bytes, :wait_ms);

-- name: mark_request_handled
UPDATE settle.request SET handled_at = clock_timestamp(), replayed = :replayed,
    error_code = :error_code, error_message = :error_message, differs = :differs,
    argument = CASE WHEN method = 'abort' OR :error_code::text IS NOT NULL THEN argument END
WHERE id = :id AND handled_at IS NULL;

-- name: pass_request
-- Leaves a request to the node's peers, with those for its key or sequence that come after it.
SELECT settle.pass_request(:node, :id, :why);

-- name: reconsider_requests
-- Has the node look again at the requests that it has passed on.
UPDATE settle.request SET passed_by = array_remove(passed_by, :node)
WHERE handled_at IS NULL AND passed_by IS NOT NULL AND :node = ANY (passed_by);

-- name: declare_owners
SELECT settle.declare_owners(:declared);

-- name: filed_submits
-- The requests that may bring the key's group, and then those that were meant to, the last first.
-- One says nothing of what has come and gone under the key since. So it counts for a minute, and
-- then only while the key has the group that it met.
SELECT role, handled_at IS NULL AS pending, error_code, error_message FROM settle.request
WHERE key = :key AND method = 'submit' AND (id = :id OR :id::bigint IS NULL AND (
    handled_at IS NULL OR handled_at > now() - interval '1 minute'
    OR handled_at > (SELECT accepted_at FROM settle.spec WHERE key = :key)))
ORDER BY handled_at IS NULL DESC, id DESC LIMIT 100;
