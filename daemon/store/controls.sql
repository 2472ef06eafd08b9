-- `node` is the one that writes. If another owns the group, the column `ordered` tells that one to
-- read the group's controls again.

-- name: abort_group
SELECT settle.order_abort(ARRAY[:group::uuid], 'aborted', :reason, :node);

-- fragment: end_rest_if(condition)
-- A group may rest in the home because of its rate or concurrency, so a new one has it looked at again.
rests_until = CASE WHEN NOT ({{condition}}) THEN rests_until END

-- name: pause_group
WITH changed AS (
    UPDATE settle.progress
    SET paused = CASE WHEN :paused AND settled_at IS NULL THEN coalesce(paused, 'request') END,
        crashes = CASE WHEN :paused THEN crashes ELSE 0 END,
        concurrency = coalesce(:concurrency, concurrency), rate = coalesce(:rate, rate),
        {{end_rest_if(:rate IS NOT NULL OR :concurrency IS NOT NULL)}},
        ordered = ordered OR coalesce(owner <> :node, false)
    WHERE id = :group RETURNING owner)
SELECT {{notify_peers}} FROM changed WHERE owner IS DISTINCT FROM :node;

-- name: pause_queue
WITH changed AS (
    INSERT INTO settle.queue AS q (name, paused, concurrency, rate)
    VALUES (:queue, :paused, coalesce(:concurrency, 0), coalesce(:rate::float8, 0))
    ON CONFLICT (name) DO UPDATE SET paused = :paused,
        concurrency = coalesce(:concurrency, q.concurrency), rate = coalesce(:rate, q.rate),
        revision = q.revision + 1)
SELECT {{notify_peers}};

-- name: take_controls
-- The rows of the node's groups that have new controls, which then count as read.
WITH heard AS ({{select_group_rows}} WHERE p.ordered AND p.owner + 0 = :node FOR UPDATE OF p),
cleared AS (UPDATE settle.progress SET ordered = false WHERE id = ANY (ARRAY(SELECT id FROM heard)))
SELECT * FROM heard;

-- name: drop_disconnect_guard
SELECT settle.untether(:group, :round, :instance, :vanished);

-- name: apply_signals
-- Aborts the group if a signal that it listens for has been raised.
SELECT settle.heed_signals(ARRAY[:group::uuid], :node);

-- name: raise_signal
-- In these three, an admin's `submitter` is empty.
INSERT INTO settle.signal (name, submitter, reason) VALUES (:signal, :submitter, :reason)
ON CONFLICT (name, submitter) DO UPDATE SET reason = :reason, aborted_at = now();

-- name: abort_listeners
WITH found AS MATERIALIZED (
    SELECT ARRAY(SELECT id FROM settle.listeners(:signal, :submitter)) AS ids)
SELECT cardinality(ids) AS groups, settle.order_abort(ids, 'aborted', :reason, 0), {{notify_peers}}
FROM found;

-- name: listeners_have_stopped
-- Whether each listening group that was aborted has closed its gate.
SELECT NOT EXISTS (SELECT FROM settle.listeners(:signal, :submitter)
    WHERE abort_code IS NOT NULL AND NOT stopped) AS confirmed;
