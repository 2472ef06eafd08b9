-- name: wake_groups
SELECT settle.wake(:node);

-- name: adopt_groups
SELECT offer_number, visited, more FROM settle.adopt(:node, :urgent_room, :room, :offers);

-- name: adopted_groups
-- A statement does not see the rows that it changes itself, so the ids go by way of a setting.
SELECT {{group_row_columns}}, NULL::text AS erased, NULL::text AS target_names,
    array_to_string(p.targets, ',') AS line_targets, p.deferrals
FROM settle.spec s JOIN settle.progress p ON p.id = s.id
WHERE s.id = ANY ((SELECT current_setting('settle.adopted')::uuid[])::uuid[])
ORDER BY p.priority DESC, s.id;

-- name: waiting_ranks
SELECT queue, array_to_string(targets, ',') AS line_targets, deferrals, priority
FROM settle.first_of_ranks(:node, coalesce(settle.targets_of(:node), '{}'));

-- name: next_wake
SELECT wake_at, wake_at <= now() AS overdue FROM settle.wake_at(:node) wake_at;
