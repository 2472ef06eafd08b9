-- Groups that find their jobs as they run, amendments, and what a group has changed and taken.

-- `uncounted` is NULL for a group of an earlier release, whose rows were not added up. `earlier_ms`
-- is the time that it took before `start_at`. `grows_by` is set by its owner's first write.
ALTER TABLE settle.progress
    ADD revision integer NOT NULL DEFAULT 1, ADD uncounted integer,
    ADD rows_changed bigint NOT NULL DEFAULT 0, ADD earlier_ms bigint NOT NULL DEFAULT 0,
    ADD table_rows bigint, ADD table_rows_done bigint, ADD grows_by text;
ALTER TABLE settle.progress ALTER uncounted SET DEFAULT 0;
ALTER TABLE settle.key_record
    ADD start_at timestamptz, ADD revision integer, ADD uncounted integer, ADD rows_changed bigint,
    ADD earlier_ms bigint, ADD table_rows bigint, ADD table_rows_done bigint, ADD grows_by text;
ALTER TABLE settle.outcome ADD revision integer;  -- NULL: the first

CREATE FUNCTION settle.span_ms(start timestamptz, stop timestamptz) RETURNS bigint
LANGUAGE sql IMMUTABLE
AS $$ SELECT pg_catalog.floor(greatest(extract(epoch FROM stop - start), 0) * 1000)::bigint $$;

UPDATE settle.progress p SET earlier_ms = r.ms
FROM (SELECT group_id, sum(settle.span_ms(start_at, settled_at)) AS ms
      FROM settle.past_round GROUP BY 1) r
WHERE p.id = r.group_id;

-- What a cut has found. Only the rows below the group's `total` count: the others are of a cut that
-- is not stored whole. A target's first job has no row until it has been cut.
CREATE TABLE settle.grown_job (
    group_id  uuid    NOT NULL,
    size      bigint  NOT NULL,  -- a table's rows, or the number of a pass
    job       integer NOT NULL,
    target    integer NOT NULL,  -- its place among the entry's, from 0
    kind      "char"  NOT NULL,  -- j: a job, r: a remainder, e: there was nothing to do
    params    text,              -- JSON: a row, or a chunk's lower and then its upper bound
    table_key text,              -- JSON, in a target's first job: see model/chunk.h
    PRIMARY KEY (group_id, job)
);

-- Each amendment that has changed something.
CREATE TABLE settle.amendment (
    group_id   uuid        NOT NULL,
    number     bigint      GENERATED ALWAYS AS IDENTITY,
    amended_at timestamptz NOT NULL DEFAULT pg_catalog.now(),
    run_at     timestamptz,           -- if it has moved the group
    revision   integer     NOT NULL,  -- the group's from then on
    submitter  text        NOT NULL,
    guards     text        NOT NULL,  -- JSON: see protocol/amendment.h
    statements text,                  -- JSON: see protocol/revision.h
    PRIMARY KEY (group_id, number)
);

-- NULL if the command does not say.
CREATE FUNCTION settle.rows_changed(command text, row_count bigint, replayed boolean) RETURNS bigint
LANGUAGE sql IMMUTABLE AS $$
    SELECT CASE WHEN replayed THEN 0
                WHEN command IN ('INSERT', 'UPDATE', 'DELETE', 'MERGE', 'SCRIPT') THEN row_count END
$$;

CREATE OR REPLACE VIEW settle.known_commit AS
SELECT group_id, first, last, generation, kind, attempts::integer, ended_at, commit_order,
       settle.rows_changed(command, row_count, replayed), revision
FROM settle.journal_range
UNION ALL
SELECT group_id, first, last, generation, kind, attempts, ended_at, commit_order,
       settle.rows_changed(command, row_count, replayed), revision
FROM settle.outcome WHERE state = 'fulfilled';

-- A group's jobs, also those that it has found. `read_only` is true of any that can have no effect.
CREATE FUNCTION settle.expand(document bytea, bindings text, grown settle.grown_job[])
RETURNS TABLE (index integer, name text, target text, params json, job_key text, read_only boolean)
LANGUAGE plpgsql STABLE ROWS 10 SET search_path = pg_catalog AS $$
BEGIN
    IF bindings::json ->> 'grows' IS NULL THEN
        RETURN QUERY SELECT * FROM settle.expand(document, bindings);
        RETURN;
    END IF;
    RETURN QUERY
    WITH only_entry AS MATERIALIZED (
        SELECT entry ->> 'name' AS entry_name, entry ->> 'key' AS template,
               coalesce(entry ->> 'read_only' = 'true', false) AS only_reads,
               nullif(coalesce(entry ->> 'params', '[]')::jsonb, '[]') AS own
        FROM (SELECT settle.readable(convert_from(document, 'UTF8')) -> 'jobs' -> 0 AS entry) e)
    SELECT coalesce(g.job, t.n - 1)::integer, entry_name, t.name,
           CASE WHEN g.kind = 'e' THEN '[]' WHEN own IS NULL THEN coalesce(g.params, '[]')::json
                ELSE (own || coalesce(g.params, '[]')::jsonb)::json END,
           CASE WHEN g.kind = 'j' THEN settle.expand_key(template, g.params::json) END,
           only_reads OR coalesce(g.kind = 'e', false)
    FROM only_entry,
         json_array_elements_text(bindings::json -> 'entries' -> 0 -> 'targets')
             WITH ORDINALITY t (name, n)
         LEFT JOIN unnest(grown) g ON g.target = t.n - 1;
END $$;

-- The rules are those by which a daemon loads a group: a job's latest outcome stands, unless the
-- journal has a row of that generation or a later one.
CREATE OR REPLACE VIEW settle.jobs AS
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
       s.id AS group_id,
       CASE WHEN standing.state NOT IN ('waiting', 'running') AND ending.started_at IS NOT NULL
            THEN coalesce(ending.revision, 1) END AS revision
FROM settle.spec s
JOIN settle.progress p ON p.id = s.id AND NOT p.pruning
CROSS JOIN LATERAL settle.expand(coalesce(s.document, (
    SELECT pg_catalog.string_agg(bytes, '' ORDER BY part) FROM settle.spec_part
    WHERE group_id = s.id)), s.bindings,
    ARRAY(SELECT g FROM settle.grown_job g WHERE g.group_id = s.id AND g.job < p.total)) j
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
               truncated, notices, NULL::jsonb AS error, revision
        FROM settle.journal_range
        WHERE group_id = s.id AND last BETWEEN j.index AND j.index + 2047 AND first <= j.index
          AND kind <> 'u'
        UNION ALL
        SELECT latest.generation, CASE latest.state WHEN 'waiting' THEN 0 ELSE 2 END, latest.state,
               latest.effect, latest.attempts, latest.replayed, latest.started_at, latest.ended_at,
               latest.command, latest.row_count, latest.columns, latest.rows, latest.truncated,
               latest.notices, latest.error, latest.revision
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

CREATE OR REPLACE VIEW settle.groups AS
SELECT s.key, s.correlation_id, s.mode, p.queue, p.priority, s.submitter AS "user", p.round,
       p.verdict, p.owner IS NULL AND (p.owner IS NOT NULL OR p.settled_at IS NOT NULL) AS settled,
       p.paused IS NOT NULL AND p.settled_at IS NULL AS paused, p.winner,
       CASE WHEN p.reason_code IS NOT NULL THEN pg_catalog.jsonb_build_object(
           'code', p.reason_code, 'job', p.reason_job, 'sqlstate', p.reason_sqlstate,
           'message', p.reason_message) END AS reason,
       p.total, p.waiting, p.running, p.fulfilled, p.rejected, p.cancelled,
       p.applied, p.undone, p.unknown,
       s.accepted_at, s.run_at, p.verdict_at, p.settled_at, s.id AS group_id, NULL::text AS erased,
       p.verdict = 'rejected'
           OR (s.mode = 'all_settled' AND p.winner IS NULL AND (p.rejected > 0 OR p.cancelled > 0))
           AS failed,
       nullif(p.tenant, '') AS tenant, p.sequence, p.holds AS holds_sequence,
       coalesce(p.revision, 1) AS revision,
       CASE WHEN p.rows_changed > 0 OR p.uncounted + p.unknown = 0
                OR p.uncounted < p.applied + p.undone
            THEN p.rows_changed END AS rows_changed,
       coalesce(p.uncounted, p.applied + p.undone) AS uncounted,
       (p.earlier_ms + settle.span_ms(p.start_at, coalesce(p.settled_at, pg_catalog.now())))
           * interval '1 ms' AS duration
FROM settle.spec s JOIN settle.progress p USING (id)
WHERE NOT p.pruning
UNION ALL
SELECT s.key, s.correlation_id, s.mode, r.queue, r.priority, s.submitter, r.round,
       r.verdict, true, false, r.winner,
       CASE WHEN r.reason_code IS NOT NULL THEN pg_catalog.jsonb_build_object(
           'code', r.reason_code, 'job', r.reason_job, 'sqlstate', r.reason_sqlstate,
           'message', NULL) END,
       r.total, 0, 0, r.fulfilled, r.rejected, r.cancelled, r.applied, r.undone, 0,
       s.accepted_at, s.run_at, r.verdict_at, r.settled_at, s.id, r.erased,
       r.verdict = 'rejected' OR (s.mode = 'all_settled' AND (r.rejected > 0 OR r.cancelled > 0)),
       nullif(r.tenant, ''), r.sequence, false,
       coalesce(r.revision, 1),
       CASE WHEN r.rows_changed > 0 OR r.uncounted = 0 OR r.uncounted < r.applied + r.undone
            THEN r.rows_changed END,
       coalesce(r.uncounted, r.applied + r.undone),
       (r.earlier_ms + settle.span_ms(r.start_at, coalesce(r.settled_at, pg_catalog.now())))
           * interval '1 ms'
FROM settle.spec s JOIN settle.key_record r USING (id);

GRANT EXECUTE ON FUNCTION settle.expand(bytea, text, settle.grown_job[]), settle.span_ms,
    settle.rows_changed TO PUBLIC;
