-- Results' column types in settle.jobs, and views of a role's own groups.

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
           'columns', coalesce(settle.column_names(ending.columns), '[]')::jsonb,
           'column_types', coalesce(settle.column_types(ending.columns), '[]')::jsonb,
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

-- The roles that an allow rule gives an owner, as the last daemon to start or reload has them.
CREATE TABLE settle.role_owner (
    role  text COLLATE "C" PRIMARY KEY,
    owner text NOT NULL
);

-- `declared` is an object of each role's owner.
CREATE FUNCTION settle.declare_owners(declared json) RETURNS void LANGUAGE sql
SET search_path = pg_catalog AS $$
    DELETE FROM settle.role_owner WHERE declared -> role IS NULL;
    INSERT INTO settle.role_owner AS o
    SELECT key, value FROM json_each_text(declared) EXCEPT SELECT role, owner FROM settle.role_owner
    ORDER BY 1 ON CONFLICT (role) DO UPDATE SET owner = excluded.owner;
$$;
REVOKE ALL ON FUNCTION settle.declare_owners FROM PUBLIC;

CREATE VIEW settle.own_groups WITH (security_barrier) AS
SELECT * FROM settle.groups
WHERE "user" IN ('role:' || settle.caller(),
                 (SELECT owner FROM settle.role_owner WHERE role = settle.caller()));

-- OFFSET keeps others' groups from being expanded before they are filtered out.
CREATE VIEW settle.own_jobs WITH (security_barrier) AS
SELECT s.key, j.index, j.name, j.correlation_id, j.target, j.job_key, j.params, j.state, j.effect,
       j.attempts, j.cancel_requested, j.replayed, j.started_at, j.ended_at, j.result, j.notices,
       j.error, j.undo, s.id AS group_id, j.revision
FROM settle.spec s, LATERAL (SELECT * FROM settle.jobs WHERE group_id = s.id OFFSET 0) j
WHERE s.submitter IN ('role:' || settle.caller(),
                      (SELECT owner FROM settle.role_owner WHERE role = settle.caller()));
