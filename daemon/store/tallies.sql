-- Counts for charts.

-- fragment: tally_retain
interval '8 days'

-- name: add_tally
INSERT INTO settle.tally AS t
VALUES (:minute, :node, :fulfilled, :rejected, :failed_groups, :waits, :waited_us, :longest_us,
        :submitter)
ON CONFLICT (minute, node, submitter) DO UPDATE SET fulfilled = t.fulfilled + excluded.fulfilled,
    rejected = t.rejected + excluded.rejected,
    failed_groups = t.failed_groups + excluded.failed_groups, waits = t.waits + excluded.waits,
    waited_us = t.waited_us + excluded.waited_us,
    longest_us = greatest(t.longest_us, excluded.longest_us);

-- name: prune_tallies
DELETE FROM settle.tally WHERE minute < now() - {{tally_retain}};

-- name: tallies
-- A row for each step, also an empty one, up to the one that is under way.
WITH steps AS (
    SELECT date_bin(step, now(), 'epoch') - n * step AS at
    FROM (SELECT :step_ms::bigint * interval '1 ms' AS step) s, generate_series(0, :count::int - 1) n),
sums AS (
    SELECT date_bin(:step_ms::bigint * interval '1 ms', minute, 'epoch') AS at,
        sum(fulfilled)::bigint AS fulfilled, sum(rejected)::bigint AS rejected,
        sum(failed_groups)::bigint AS failed_groups,
        sum(waits) AS waits, sum(waited_us) AS waited_us, max(longest_us) AS longest_us
    FROM settle.tally WHERE minute >= (SELECT min(at) FROM steps)
        AND (:submitter::text IS NULL OR submitter = :submitter)
    GROUP BY 1)
SELECT at, fulfilled, rejected, failed_groups,
    (waited_us / nullif(waits, 0))::bigint AS mean_us, CASE WHEN waits > 0 THEN longest_us END AS longest_us
FROM steps LEFT JOIN sums USING (at) ORDER BY at;

-- name: commit_without_flush
-- A chart is not worth a flush, nor a wait for a standby.
SELECT set_config('synchronous_commit', 'off', true);
