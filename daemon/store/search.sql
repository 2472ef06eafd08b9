-- name: plan_for_values
-- A plan made for the values at hand drops the filters that are not given, and can then choose the
-- index that suits the rest.
SELECT set_config('plan_cache_mode', 'force_custom_plan', true);

-- fragment: lowest_listed_id
least(:since_id, (SELECT id FROM settle.spec WHERE astray AND accepted_at >= :since
                  ORDER BY id LIMIT 1))

-- fragment: highest_listed_id
greatest(:until_id, (SELECT id FROM settle.spec WHERE astray AND accepted_at < :until
                     ORDER BY id DESC LIMIT 1))

-- name: list_groups
-- Being unsettled is spelled so that the partial indexes on `owner` cover it.
{{select_group_rows}}
WHERE (:verdict::text IS NULL OR p.verdict = :verdict)
    AND (:settled::bool IS NULL OR (p.settled_at IS NOT NULL) = :settled)
    AND (:paused::bool IS NULL OR (p.paused IS NOT NULL AND p.settled_at IS NULL) = :paused)
    AND (:unknown::bool IS NULL OR (p.unknown > 0) = :unknown)
    AND ((:verdict = 'pending' OR NOT :settled OR :paused) IS NOT TRUE
        OR p.owner IS NOT NULL OR (p.owner IS NULL AND p.settled_at IS NULL))
    AND (:queue::text IS NULL OR p.queue = :queue)
    AND (:tenant::text IS NULL OR p.tenant = :tenant)
    AND (:sequence::text IS NULL OR (p.sequence = :sequence AND p.ordinal > 0))
    AND (:holds_sequence::bool IS NULL OR p.holds = :holds_sequence)
    AND (:applied::bool IS NULL OR (p.applied > 0) = :applied)
    AND (:undo_failed::bool IS NULL OR (p.applied > 0 AND (p.id, p.round) IN (
        SELECT group_id, round FROM settle.outcome WHERE kind = 'u' AND state = 'rejected'))
        = :undo_failed)
    AND (:undo_failed IS NOT TRUE OR s.id = ANY (ARRAY(
        SELECT group_id FROM settle.outcome WHERE kind = 'u' AND state = 'rejected')))
    AND (:key_prefix::text IS NULL OR s.key LIKE
        replace(replace(replace(:key_prefix, '\', '\\'), '%', '\%'), '_', '\_') || '%')
    AND (:correlation_id::text IS NULL OR s.correlation_id = :correlation_id OR s.id = ANY (ARRAY(
        SELECT group_id FROM settle.attachment WHERE correlation_id = :correlation_id)))
    AND (:user::text IS NULL OR s.submitter = :user)
    AND (:submitter::text IS NULL OR s.submitter = :submitter)
    AND (:since::timestamptz IS NULL OR (s.accepted_at >= :since
        AND s.id >= {{lowest_listed_id}} AND p.id >= {{lowest_listed_id}}))
    AND (:until::timestamptz IS NULL OR (s.accepted_at < :until
        AND s.id <= {{highest_listed_id}} AND p.id <= {{highest_listed_id}}))
    AND (:before::uuid IS NULL OR (s.id < :before AND p.id < :before))
    AND (:failed::bool IS NULL OR (p.verdict = 'rejected' OR (s.mode = 'all_settled'
        AND p.winner IS NULL AND (p.rejected > 0 OR p.cancelled > 0))) = :failed)
ORDER BY s.id DESC LIMIT :limit;

-- fragment: readings_of_ids
-- Each correlation id is read as a group's, and also as a job's if it ends like one.
unnest(:ids::text[]) WITH ORDINALITY asked (id, place) CROSS JOIN LATERAL (
    SELECT asked.id AS name, -1 AS job
    UNION ALL SELECT part[1], part[2]::int
    FROM regexp_match(asked.id, '^(.*)/(0|[1-9][0-9]{0,6})$') part WHERE part IS NOT NULL) r

-- fragment: groups_of_reading
SELECT s.id FROM (
    SELECT id FROM settle.spec WHERE correlation_id = r.name COLLATE "C" UNION ALL
    SELECT group_id FROM settle.attachment WHERE correlation_id = r.name COLLATE "C") named
CROSS JOIN LATERAL (
    SELECT id FROM settle.spec JOIN settle.progress p USING (id)
    WHERE id = named.id AND NOT p.pruning AND r.job < p.total
        AND (:submitter::text IS NULL OR submitter = :submitter) OFFSET 0) s

-- name: matches_of_ids
SELECT id, job FROM (
    SELECT found.id, r.job
    FROM {{readings_of_ids}} CROSS JOIN LATERAL ({{groups_of_reading}} OFFSET 0) found
    LIMIT :limit) matches
ORDER BY id, job;

-- name: unmatched_ids
SELECT asked.id
FROM {{readings_of_ids}} LEFT JOIN LATERAL ({{groups_of_reading}} LIMIT 1) found ON true
GROUP BY asked.id HAVING count(found.id) = 0 ORDER BY min(place);

-- name: oldest_retained
SELECT (SELECT accepted_at FROM settle.spec
        WHERE id = (SELECT id FROM settle.progress WHERE NOT pruning ORDER BY id LIMIT 1))
            AS accepted_at;
