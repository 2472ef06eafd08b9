-- name: wake_groups
SELECT settle.wake(:node);

-- name: adopt_groups
SELECT offer_number, visited, more FROM settle.adopt(:node, :urgent_room, :room, :offers);

-- fragment: adopted_document_bytes_max
4096

-- name: adopted_groups
-- A statement does not see the rows that it changes itself, so the ids go by way of a setting.
-- A small group of which nothing else is stored comes with its `document`.
SELECT {{group_row_columns}}, NULL::text AS erased, NULL::text AS target_names,
    array_to_string(p.targets, ',') AS line_targets, p.deferrals, p.term, s.format, s.bindings,
    CASE WHEN octet_length(s.document) <= {{adopted_document_bytes_max}}
        AND p.grows_by IS NULL AND coalesce(p.revision, 1) = 1
        AND (SELECT true FROM settle.outcome WHERE group_id = s.id LIMIT 1) IS NULL
        AND (SELECT true FROM settle.journal_range WHERE group_id = s.id ORDER BY last LIMIT 1) IS NULL
    THEN s.document END AS document
FROM settle.spec s JOIN settle.progress p ON p.id = s.id
WHERE s.id = ANY ((SELECT current_setting('settle.adopted')::uuid[])::uuid[])
ORDER BY p.priority DESC, s.id;

-- name: waiting_ranks
SELECT queue, array_to_string(targets, ',') AS line_targets, deferrals, priority
FROM settle.first_of_ranks(:node, coalesce(settle.targets_of(:node), '{}'));

-- name: next_wake
SELECT wake_at, wake_at <= now() AS overdue FROM settle.wake_at(:node) wake_at;

-- name: adopt_own
SELECT settle.adopt_own(:node, :own, :urgent_room, :room);

-- name: own_states
-- A row for each of a private daemon's own groups that has not settled.
SELECT p.id, p.owner IS NOT NULL AS has_owner, p.paused IS NOT NULL AS paused,
    coalesce(p.stop_at <= now(), false) AS stopping, p.start_at, p.queue,
    coalesce(q.paused, false) AS queue_paused,
    coalesce(q.owner IS NULL AND (q.concurrency > 0 OR q.rate > 0), false) AS queue_lacks_owner,
    CASE WHEN settle.unserved_target(p.targets) IS NOT NULL THEN
        (SELECT min(name) FROM unnest(p.targets) name WHERE name <> ALL (settle.targets_of(:node)))
    END AS missing_target,
    CASE WHEN head.settled_at IS NOT NULL THEN s.key END AS holder,
    CASE WHEN p.awaits THEN settle.awaited_key(p.id, true)
        WHEN head.settled_at IS NULL AND head.owner IS NULL THEN s.key END AS unowned_head,
    EXISTS (SELECT FROM settle.live_targets) AS has_service
FROM settle.progress p LEFT JOIN settle.queue q ON q.name = p.queue
    LEFT JOIN LATERAL settle.head_of(CASE WHEN p.behind THEN p.sequence END) head ON true
    LEFT JOIN settle.spec s ON s.id = head.id
WHERE p.id = ANY (:own::uuid[]) AND p.settled_at IS NULL;
