-- fragment: short_result_bytes_max
8192

-- name: journal_rows
-- The rows of the jobs `first` to `last`. With `details` they include results that are short, and
-- mark the others as truncated. A journal that is yet to be migrated has neither a commit order
-- nor a revision.
SELECT job, kind, generation, attempts, NULL::bigint AS commit_order, committed_at, started_at,
    ended_at, NULL::timestamptz AS cancel_requested_at, command, row_count,
    CASE WHEN short THEN columns END AS columns, CASE WHEN short THEN rows END AS rows,
    truncated OR NOT short AS truncated, replayed, CASE WHEN short THEN notices END AS notices,
    {{no_failure}}, 0 AS revision
FROM settle.journal_range, generate_series(greatest(first, :first), least(last, :last)) job,
    LATERAL (SELECT :details AND coalesce(octet_length(columns), 0)
        + coalesce(octet_length(rows), 0)
        + coalesce(octet_length(notices), 0) <= {{short_result_bytes_max}} AS short) size
WHERE group_id = :group AND {{journal_has(:first, :last)}};

-- name: forbid_sorting
-- Only a walk along the index lets journal_tallies stop at its limit.
SELECT set_config('enable_sort', 'off', true);

-- fragment: index_sum
sum((first + last)::bigint * (last - first + 1) / 2)

-- name: journal_tallies
SELECT group_id, coalesce(sum(last - first + 1) FILTER (WHERE kind = 'd'), 0) AS commits,
    count(*) FILTER (WHERE kind = 'u') AS undos,
    ({{index_sum}} FILTER (WHERE kind = 'd'))::bigint AS index_sum,
    sum(last - first + 1) AS rows, min(correlation_id COLLATE "C") AS correlation_id
FROM settle.journal_range WHERE group_id BETWEEN :first AND :last
GROUP BY group_id ORDER BY group_id LIMIT :limit;

-- name: expected_tallies
-- For the home: the groups from `first` on, in order, until they have `jobs` jobs or are `limit`.
-- In a first round each job that is not fulfilled has one outcome that ends it. After a retry the
-- sum may be off, which only costs the group a closer look.
SELECT p.id, fulfilled AS commits, undone AS undos,
    total::bigint * (total - 1) / 2 - CASE WHEN fulfilled = total THEN 0 ELSE (
        SELECT coalesce({{index_sum}}, 0)::bigint FROM settle.outcome
        WHERE group_id = p.id AND kind = 'd' AND state IN ('rejected', 'cancelled')) END
            AS index_sum,
    total, settled_at IS NOT NULL AS settled, pruning,
    (SELECT (SELECT coalesce(jsonb_agg(DISTINCT name), '[]')::text
             FROM jsonb_path_query(s.bindings::jsonb, '$.entries[*].targets[*]') name)
     FROM settle.spec s WHERE s.id = p.id) AS targets
FROM (SELECT *, sum(total) OVER (ORDER BY id) - total AS jobs_before FROM (
    SELECT id, total, fulfilled, undone, settled_at, pruning FROM settle.progress
    WHERE id >= :first ORDER BY id LIMIT :limit) page) p
WHERE jobs_before < :jobs::bigint ORDER BY p.id;

-- name: inherited_to
-- For any target. The journal's rows of groups up to this id came with a copy of the database.
SELECT CASE WHEN place = settle.place() THEN inherited_to
    ELSE 'ffffffff-ffff-ffff-ffff-ffffffffffff' END AS last_group
FROM settle.identity;
