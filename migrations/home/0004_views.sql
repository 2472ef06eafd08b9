-- What users read from SQL, under the names that a report uses. No function here reads a table, so
-- SELECT on a view is all that a reader needs.

-- For `list`: the few groups that people look for among the many that went well.
CREATE INDEX progress_troubled ON settle.progress (id) WHERE verdict = 'rejected' OR unknown > 0;

-- Only an unsettled group has an owner. `settled` is spelled so that a search for NOT settled can
-- use the partial indexes on that column.
CREATE VIEW settle.groups AS
SELECT s.key, s.correlation_id, s.mode, p.queue, p.priority, s.submitter AS "user", p.round,
       p.verdict, p.owner IS NULL AND (p.owner IS NOT NULL OR p.settled_at IS NOT NULL) AS settled,
       p.paused IS NOT NULL AND p.settled_at IS NULL AS paused, p.winner,
       CASE WHEN p.reason_code IS NOT NULL THEN pg_catalog.jsonb_build_object(
           'code', p.reason_code, 'job', p.reason_job, 'sqlstate', p.reason_sqlstate,
           'message', p.reason_message) END AS reason,
       p.total, p.waiting, p.running, p.fulfilled, p.rejected, p.cancelled,
       p.applied, p.undone, p.unknown,
       s.accepted_at, s.run_at, p.verdict_at, p.settled_at, s.id AS group_id
FROM settle.spec s JOIN settle.progress p USING (id)
WHERE NOT p.pruning;

CREATE FUNCTION settle.expand_key(template text, params json) RETURNS text
LANGUAGE sql IMMUTABLE STRICT SET search_path = pg_catalog AS $$
    SELECT string_agg(coalesce(params ->> (piece[2]::integer - 1), piece[1]), '' ORDER BY place)
    FROM regexp_matches(template, '(\{([0-9]+)\}|[^{]+|\{)', 'g') WITH ORDINALITY m (piece, place)
$$;

-- The parameters of an entry's jobs on each of its targets, numbered from 0.
CREATE FUNCTION settle.entry_rows(entry json, row_count integer)
RETURNS TABLE (place bigint, params json)
LANGUAGE plpgsql IMMUTABLE ROWS 10 SET search_path = pg_catalog AS $$
DECLARE
    low  numeric := entry -> 'range' ->> 'from';
    high numeric := entry -> 'range' ->> 'to';
    step numeric := coalesce(entry -> 'range' ->> 'step', '1');
BEGIN
    IF json_typeof(entry -> 'each') = 'array' THEN
        RETURN QUERY SELECT n - 1, item
                     FROM json_array_elements(entry -> 'each') WITH ORDINALITY e (item, n);
    ELSIF low IS NOT NULL THEN
        RETURN QUERY SELECT n, json_build_array((low + n * step)::bigint,
                                                least(low + (n + 1) * step - 1, high)::bigint)
                     FROM generate_series(0::bigint, row_count - 1) n;
    ELSE
        RETURN QUERY SELECT 0::bigint, coalesce(entry ->> 'params', '[]')::json;
    END IF;
END $$;

-- A group's jobs as they were submitted: entry by entry, target by target, row by row.
CREATE FUNCTION settle.expand(document bytea, bindings text)
RETURNS TABLE (index integer, name text, target text, params json, job_key text, read_only boolean)
LANGUAGE plpgsql STABLE ROWS 10 SET search_path = pg_catalog AS $$
BEGIN
    RETURN QUERY
    WITH entries AS MATERIALIZED (
        SELECT entry, entry ->> 'name' AS entry_name, entry ->> 'key' AS template,
               coalesce(entry ->> 'read_only' = 'true', false) AS only_reads,
               coalesce(entry ->> 'each', entry ->> 'range') IS NOT NULL AS expands,
               (bound ->> 'first_job')::integer AS first_job,
               (bound ->> 'row_count')::integer AS row_count, bound -> 'targets' AS targets
        FROM ROWS FROM (json_array_elements(convert_from(document, 'UTF8')::json -> 'jobs'),
                        json_array_elements(bindings::json -> 'entries')) e (entry, bound))
    SELECT (first_job + (t.n - 1) * row_count + r.place)::integer, entry_name, t.name, r.params,
           CASE WHEN expands THEN settle.expand_key(template, r.params) ELSE template END, only_reads
    FROM entries, json_array_elements_text(targets) WITH ORDINALITY t (name, n),
         settle.entry_rows(entry, row_count) r;
END $$;

-- The rules are those by which a daemon loads a group: a job's latest outcome stands, unless the
-- journal has a row of that generation or a later one.
CREATE VIEW settle.jobs AS
SELECT s.key, j.index, j.name, s.correlation_id || '/' || j.index AS correlation_id, j.target,
       j.job_key, j.params, standing.state,
       CASE WHEN j.read_only THEN 'none'
            WHEN undo.state = 'fulfilled' THEN 'undone'
            WHEN standing.state = 'running' THEN 'pending'
            WHEN standing.state = 'waiting' THEN 'none'
            ELSE ending.effect END AS effect,
       coalesce(seen.attempt, ending.attempts, 0) AS attempts,
       coalesce(latest.cancel_requested, false) OR EXISTS (
           SELECT FROM settle.outcome o
           WHERE o.group_id = s.id AND o.kind = 'd' AND o.state = 'running' AND o.cancel_requested
             AND o.seq > coalesce(latest.seq, 0)
             AND (o.first = j.index OR o.last > o.first AND o.last >= j.index
                                       AND o.first BETWEEN j.index - 1023 AND j.index)
           OFFSET 0) AS cancel_requested,
       coalesce(ending.replayed, false) AS replayed,
       CASE WHEN standing.state <> 'waiting' THEN coalesce(seen.started_at, ending.started_at) END
           AS started_at,
       CASE WHEN standing.state NOT IN ('waiting', 'running') THEN ending.ended_at END AS ended_at,
       CASE WHEN standing.state = 'fulfilled' AND ending.command <> '' THEN pg_catalog.jsonb_build_object(
           'command', ending.command, 'row_count', ending.row_count,
           'columns', coalesce(ending.columns, '[]')::jsonb,
           'rows', coalesce(ending.rows, '[]')::jsonb, 'truncated', ending.truncated) END AS result,
       coalesce(ending.notices, '[]')::jsonb AS notices,
       CASE WHEN standing.state IN ('rejected', 'cancelled') THEN ending.error END AS error,
       CASE WHEN undo.state <> 'waiting' THEN pg_catalog.jsonb_build_object(
           'state', undo.state, 'error', undo.error) END AS undo,
       s.id AS group_id
FROM settle.spec s
JOIN settle.progress p ON p.id = s.id AND NOT p.pruning
CROSS JOIN LATERAL settle.expand(coalesce(s.document, (
    SELECT pg_catalog.string_agg(bytes, '' ORDER BY part) FROM settle.spec_part
    WHERE group_id = s.id)), s.bindings) j
LEFT JOIN LATERAL (
    SELECT o.*, CASE WHEN o.failure IS NOT NULL THEN pg_catalog.jsonb_build_object(
               'code', o.failure, 'sqlstate', o.sqlstate, 'message', o.message, 'detail', o.detail,
               'hint', o.hint) END AS error
    FROM (SELECT * FROM settle.outcome WHERE group_id = s.id AND first = j.index
          UNION ALL
          SELECT * FROM settle.outcome WHERE group_id = s.id AND last > first
             AND first BETWEEN j.index - 1023 AND j.index - 1 AND last >= j.index) o
    WHERE o.kind = 'd' AND o.state <> 'running' ORDER BY o.seq DESC LIMIT 1) latest ON true
LEFT JOIN LATERAL (
    SELECT * FROM (
        SELECT generation, CASE kind WHEN 'd' THEN 3 ELSE 1 END AS rank,
               CASE kind WHEN 'd' THEN 'fulfilled' ELSE 'running' END AS state, 'applied' AS effect,
               attempts::integer, replayed, started_at, ended_at, command, row_count, columns, rows,
               truncated, notices, NULL::jsonb AS error
        FROM settle.journal_range
        WHERE group_id = s.id AND last BETWEEN j.index AND j.index + 2047 AND first <= j.index
          AND kind <> 'u'
        UNION ALL
        SELECT latest.generation, CASE latest.state WHEN 'waiting' THEN 0 ELSE 2 END, latest.state,
               latest.effect, latest.attempts, latest.replayed, latest.started_at, latest.ended_at,
               latest.command, latest.row_count, latest.columns, latest.rows, latest.truncated,
               latest.notices, latest.error
        WHERE latest.seq IS NOT NULL) candidate
    ORDER BY generation DESC, rank DESC LIMIT 1) ending ON true
LEFT JOIN LATERAL (
    SELECT (item ->> 'attempt')::integer AS attempt, (item ->> 'started_at')::timestamptz AS started_at
    FROM pg_catalog.json_array_elements(CASE WHEN coalesce(ending.state, 'waiting') = 'waiting'
                                             THEN p.live::json -> 'running' END) item
    WHERE item ->> 'undo' = 'false'
      AND j.index - (item ->> 'job')::integer BETWEEN 0 AND (item ->> 'jobs')::integer - 1
    LIMIT 1) seen ON true
CROSS JOIN LATERAL (
    SELECT CASE WHEN seen.attempt IS NOT NULL THEN 'running'
                ELSE coalesce(ending.state, 'waiting') END AS state) standing
LEFT JOIN LATERAL (
    SELECT * FROM (
        SELECT NULL::bigint AS seq, 'fulfilled' AS state, NULL::jsonb AS error
        FROM settle.journal_entry
        WHERE group_id = s.id AND job = j.index AND generation = ending.generation AND kind = 'u'
        UNION ALL
        SELECT o.seq, o.state, CASE WHEN o.failure IS NOT NULL THEN pg_catalog.jsonb_build_object(
                   'code', o.failure, 'sqlstate', o.sqlstate, 'message', o.message,
                   'detail', o.detail, 'hint', o.hint) END
        FROM (SELECT * FROM settle.outcome WHERE group_id = s.id AND first = j.index
              UNION ALL
              SELECT * FROM settle.outcome WHERE group_id = s.id AND last > first
                 AND first BETWEEN j.index - 1023 AND j.index - 1 AND last >= j.index) o
        WHERE o.kind = 'u' AND o.state <> 'running' AND o.generation = ending.generation) candidate
    ORDER BY seq DESC NULLS FIRST LIMIT 1) undo ON true;

-- A role sees what it has filed itself, and everybody's if it may see everybody's groups.
CREATE VIEW settle.requests WITH (security_barrier) AS
SELECT id, filed_at, role, method, key,
       CASE WHEN handled_at IS NULL THEN 'pending'
            WHEN error_code IS NULL THEN 'accepted' ELSE 'refused' END AS state,
       replayed, error_code, error_message, handled_at,
       CASE method WHEN 'submit' THEN argument::json END AS document,
       CASE method WHEN 'abort' THEN argument END AS reason
FROM settle.request
WHERE role = (SELECT settle.caller())
   OR (SELECT pg_catalog.has_table_privilege('settle.groups'::regclass, 'SELECT'));
