-- name: begin_snapshot
BEGIN ISOLATION LEVEL REPEATABLE READ;

-- name: end_snapshot
COMMIT;

-- name: group_document
SELECT format, bindings, document,
    CASE WHEN p.grows_by IS NOT NULL THEN ({{packed_grown_jobs}}) END AS grown_jobs,
    CASE WHEN p.revision > 1 THEN (SELECT '[' || string_agg(statements, ',' ORDER BY number) || ']'
        FROM settle.amendment WHERE group_id = p.id) END AS statements
FROM settle.spec JOIN settle.progress p USING (id) WHERE id = :group;

-- name: read_part
-- No row after the last part.
SELECT bytes FROM settle.spec_part WHERE group_id = :group AND part = :part;

-- fragment: packed_fact(first, last, losses, cancel_requested, uncounted, state, effect)
-- There may be millions of facts, so they come packed into a few values: see fact_unpack.
int4send({{first}}) || int4send({{last}}) || int4send(generation) || int4send(attempts)
|| int4send({{losses}}) || boolsend({{cancel_requested}}) || boolsend({{uncounted}})
|| charsend(kind)
|| textsend({{state}}) || '\x00'::bytea || textsend({{effect}}) || '\x00'::bytea

-- fragment: packed_facts_max
16384

-- name: group_outcomes
-- In the order in which they were written. Commits are read as ranges below, so only the cancel
-- request of one is needed here.
SELECT string_agg({{packed_fact(first, last, losses, cancel_requested, false, state, effect)}}, ''
    ORDER BY seq) AS facts
FROM settle.outcome WHERE group_id = :group AND (state <> 'fulfilled' OR cancel_requested)
GROUP BY seq / {{packed_facts_max}} ORDER BY seq / {{packed_facts_max}};

-- name: group_commits
-- A target that is the home under another name has each commit both in the journal and as an outcome.
WITH alike AS (
    SELECT kind, generation, attempts, rows_changed IS NULL AS uncounted,
        range_agg(int4range(first, last + 1)) AS ranges,
        sum(rows_changed * (last - first + 1)) FILTER (WHERE kind = 'd') AS rows_changed
    FROM settle.known_commit WHERE group_id = :group GROUP BY 1, 2, 3, 4),
twice AS (
    SELECT sum(settle.rows_changed(command, row_count, replayed)) AS rows_changed
    FROM settle.outcome o WHERE group_id = :group AND state = 'fulfilled' AND kind = 'd'
        AND (SELECT true FROM settle.journal_range WHERE group_id = :group ORDER BY last LIMIT 1)
        AND EXISTS (SELECT FROM settle.journal_range j WHERE group_id = :group AND kind = 'd'
            AND {{journal_has(o.first, o.first)}} AND j.generation = o.generation OFFSET 0))
SELECT string_agg(
    {{packed_fact(lower(jobs), upper(jobs) - 1, 0, false, uncounted, 'fulfilled', 'applied')}}, '')
        AS facts,
    ((SELECT sum(rows_changed) FROM alike) - coalesce((TABLE twice), 0))::bigint AS all_rows_changed
FROM alike, unnest(ranges) jobs GROUP BY generation, kind ORDER BY generation, kind;

-- name: first_commit
-- Release 0.1.0 did not number commits, so only their times are left to order those by.
SELECT term, c.* FROM settle.progress LEFT JOIN (
    SELECT first, min(commit_order) AS commit_order FROM settle.known_commit
    WHERE group_id = :group AND kind <> 's'
        AND (SELECT mode IN ('race', 'any') FROM settle.spec WHERE id = :group)
    GROUP BY first, generation HAVING bool_and(kind = 'd')
    ORDER BY 2 NULLS FIRST, min(ended_at), first LIMIT 1) c ON true
WHERE id = :group;

-- name: group_backoffs
SELECT string_agg(int8send(first) || int8send(attempts) || int8send(backoff_us)
    || int8send((extract(epoch FROM resume_at) * 1000000)::bigint) || charsend(kind), '')
        AS backoffs
FROM settle.outcome WHERE group_id = :group AND resume_at > now()
    AND round = (SELECT round FROM settle.progress WHERE id = :group);

-- name: commit_order
-- One value rather than a row a job, of which there may be a million.
SELECT string_agg(int4send(job), '' ORDER BY commit_order DESC NULLS LAST, ended_at DESC, job DESC)
    AS jobs
FROM settle.known_commit, generate_series(first, last) job WHERE group_id = :group AND kind = 'd';
