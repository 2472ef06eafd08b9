-- name: past_rounds
SELECT round, verdict, reason_code, verdict_at, settled_at,
    (SELECT count(*) FROM settle.outcome o
     WHERE o.group_id = :group AND o.round = r.round AND kind = 'd' AND state = 'rejected')
         AS rejected
FROM settle.past_round r WHERE group_id = :group ORDER BY round;

-- fragment: outcome_history
SELECT round, kind = 'u' AS undo, state, effect, attempts, started_at, cancel_requested_at,
    ended_at, failure, sqlstate
FROM settle.outcome WHERE group_id = :group

-- name: job_history
-- The outcomes and the home's journal rows of the jobs, job by job.
SELECT w.job, e.* FROM unnest(:jobs::int[]) w (job) CROSS JOIN LATERAL (
    {{outcome_history}} AND first = w.job
    UNION ALL {{outcome_history}} AND {{outcome_continues_to(w.job)}}
    UNION ALL SELECT 0, kind = 'u', CASE kind WHEN 's' THEN 'running' ELSE 'fulfilled' END,
        CASE kind WHEN 's' THEN 'pending' WHEN 'u' THEN 'undone' ELSE 'applied' END, attempts,
        started_at, NULL, CASE WHEN kind <> 's' THEN ended_at END, NULL, NULL
    FROM settle.journal_range WHERE group_id = :group AND {{journal_has(w.job, w.job)}} OFFSET 0) e
LIMIT :limit;
