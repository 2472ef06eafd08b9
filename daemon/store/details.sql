-- fragment: outcome_detail
-- The columns that detail_read takes, from settle.outcome.
started_at, ended_at, cancel_requested_at, command, row_count, columns, rows, truncated, replayed,
notices, failure, sqlstate, message, detail, hint, revision

-- fragment: journal_detail
-- The same from settle.journal_range.
started_at, ended_at, NULL::timestamptz AS cancel_requested_at, command, row_count, columns, rows,
truncated, replayed, notices, {{no_failure}}, revision

-- fragment: no_failure
NULL AS failure, NULL AS sqlstate, NULL AS message, NULL AS detail, NULL AS hint

-- fragment: outcome_jobs_max
-- One row of settle.outcome spans at most this many jobs: see its constraint range_is_short.
1024

-- fragment: outcome_continues_to(job)
-- The rows of settle.outcome that have the job, but begin before it.
last > first AND first BETWEEN {{job}} - ({{outcome_jobs_max}} - 1) AND {{job}} - 1
AND last >= {{job}}

-- fragment: wanted_outcomes
-- An outcome without an end only changes a job's state, and leaves its last detail in place.
SELECT seq, {{outcome_detail}} FROM settle.outcome o
WHERE group_id = :group AND o.kind = w.kind AND o.state = w.state AND ended_at IS NOT NULL

-- name: step_details
-- The sizes come from the values' headers, so what lies beyond the limit is never fetched.
SELECT {{outcome_detail}} FROM (
    SELECT d.*, w.place,
        sum(coalesce(octet_length(d.rows), 0) + coalesce(octet_length(d.notices), 0)
            + coalesce(octet_length(d.message), 0) + coalesce(octet_length(d.detail), 0))
        OVER (ORDER BY w.place ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING) AS bytes_before
    FROM unnest(:jobs::int[], :generations::int[], :kinds::text[]::"char"[], :states::text[])
        WITH ORDINALITY w (job, generation, kind, state, place)
    LEFT JOIN LATERAL (
        SELECT NULL::bigint AS seq, {{journal_detail}} FROM settle.journal_range j
        WHERE w.state = 'fulfilled' AND group_id = :group AND {{journal_has(w.job, w.job)}}
            AND j.generation = w.generation AND j.kind = w.kind
        UNION ALL (
            {{wanted_outcomes}} AND first = w.job
            UNION ALL {{wanted_outcomes}} AND {{outcome_continues_to(w.job)}}
            ORDER BY seq DESC LIMIT 1)
        LIMIT 1) d ON true) found
WHERE coalesce(bytes_before, 0) <= :most_bytes ORDER BY place;
