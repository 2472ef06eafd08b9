-- name: lock_sequences
-- A statement of its own, so that those after it see what the locks' last holders have committed.
SELECT settle.lock_sequences(:names);

-- name: advance_sequences
SELECT settle.advance_sequences(:node, :names) AS advanced;

-- fragment: passed_with_head_max
10000

-- name: pass_over
WITH outcome AS (
    SELECT * FROM settle.pass_over(:sequence, :key, :submitter, {{passed_with_head_max}})),
recorded AS (
    {{insert_action}} 'group', s.key, s.id
    FROM outcome JOIN settle.spec s ON s.key = passed_key WHERE passed > 0)
SELECT known, forbidden, unsettled, passed_key, passed FROM outcome;

-- name: head_of_sequence
SELECT key AS head_key, submitter AS head_submitter, settled AS head_settled
FROM settle.describe_head(:sequence);

-- fragment: shown_held_max
100

-- name: oldest_held_sequences
SELECT sequence, key, held_since, groups_behind FROM settle.held_sequences
WHERE :submitter::text IS NULL OR "user" = :submitter
ORDER BY held_since LIMIT {{shown_held_max}};

-- name: count_held_sequences
SELECT count(*) AS held FROM settle.held_sequences;
