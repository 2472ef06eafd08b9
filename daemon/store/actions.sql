-- Who has done what.

-- fragment: is_own_change
xmin = pg_current_xact_id_if_assigned()::xid

-- fragment: insert_action
INSERT INTO settle.action (caller, submitter, method, detail, kind, subject, group_id)
SELECT :caller, :owner, :method, :detail,

-- name: record_group_action
-- Only if this transaction has changed the group, and not for a pause or a resume that came too late.
{{insert_action}} 'group', :subject, id FROM settle.progress
WHERE id = :group AND {{is_own_change}}
    AND (settled_at IS NULL OR :method::text NOT IN ('pause', 'resume'));

-- name: record_queue_action
{{insert_action}} 'queue', :subject, NULL;

-- name: record_schedule_action
{{insert_action}} 'schedule', name, NULL FROM settle.schedule
WHERE name = :subject AND {{is_own_change}};

-- name: list_actions
SELECT at, caller, method, kind, subject, detail FROM settle.action
WHERE (:kind::text IS NULL OR kind = :kind) AND (:subject::text IS NULL OR subject = :subject)
    AND (:group::uuid IS NULL OR group_id = :group)
    AND (:submitter::text IS NULL OR submitter = :submitter OR kind = 'schedule' AND EXISTS (
        SELECT FROM settle.schedule s
        WHERE s.name = subject AND s.owner = :submitter AND s.created_at <= at))
ORDER BY number DESC LIMIT :limit;

-- name: prune_actions
DELETE FROM settle.action WHERE number = ANY (ARRAY(
    SELECT number FROM (SELECT number, at FROM settle.action ORDER BY number LIMIT 10000) oldest
    WHERE at < now() - interval '90 days'));
