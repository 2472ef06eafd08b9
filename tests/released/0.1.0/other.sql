SET statement_timeout = 0;
SET lock_timeout = 0;
SET idle_in_transaction_session_timeout = 0;
SET client_encoding = 'UTF8';
SET standard_conforming_strings = on;
SELECT pg_catalog.set_config('search_path', '', false);
SET check_function_bodies = false;
SET xmloption = content;
SET client_min_messages = warning;
SET row_security = off;
CREATE SCHEMA settle;
CREATE DOMAIN settle.job_identity AS text
	CONSTRAINT job_identity_check CHECK ((set_config('application_name'::text, ((set_config('settle.correlation_id'::text, VALUE, true))::name)::text, true) IS NOT NULL));
CREATE FUNCTION settle.backend_alive(the_pid integer, started timestamp with time zone, the_role oid DEFAULT NULL::oid) RETURNS boolean
    LANGUAGE sql
    AS $$
    SELECT EXISTS (SELECT FROM pg_catalog.pg_stat_get_activity(the_pid) a
                   WHERE coalesce(a.backend_start = started,
                                  a.usesysid = coalesce(the_role, a.usesysid)))
$$;
CREATE FUNCTION settle.barrier() RETURNS void
    LANGUAGE sql
    AS $$ SELECT pg_catalog.pg_logical_emit_message(true, 'settle', '') $$;
CREATE FUNCTION settle.delete_from_journal() RETURNS trigger
    LANGUAGE plpgsql
    AS $$
BEGIN
    WITH opened AS (
        DELETE FROM settle.journal_batch b
        WHERE group_id = OLD.group_id AND OLD.index BETWEEN first AND last AND OLD.kind = 'do'
          AND steps @> (OLD.generation::bigint << 32) + OLD.index RETURNING b)
    INSERT INTO settle.journal_entry SELECT e.* FROM opened, settle.unbatch(b) e;
    DELETE FROM settle.journal_entry
    WHERE (group_id, job, generation, kind)
        = (OLD.group_id, OLD.index, OLD.generation, pg_catalog.left(OLD.kind, 1)::"char");
    RETURN OLD;
END $$;
CREATE FUNCTION settle.evict(nodes bigint[], the_target text) RETURNS integer
    LANGUAGE plpgsql
    AS $$
DECLARE
    alive integer := 0;
    b     settle.backend;
BEGIN
    PERFORM pg_catalog.pg_stat_clear_snapshot();
    FOR b IN SELECT * FROM settle.backend WHERE node = ANY (nodes) AND target = the_target LOOP
        IF settle.backend_alive(b.pid, b.backend_start, b.login_role) THEN
            alive := alive + 1;
            PERFORM pg_catalog.pg_terminate_backend(a.pid)
            FROM pg_catalog.pg_stat_get_activity(b.pid) a WHERE a.backend_start = b.backend_start;
        END IF;
    END LOOP;
    RETURN alive;
END $$;
CREATE FUNCTION settle.register(the_node bigint, the_target text) RETURNS boolean
    LANGUAGE plpgsql
    AS $$
DECLARE
    retired boolean;
BEGIN
    INSERT INTO settle.fence (node, target) VALUES (the_node, the_target) ON CONFLICT DO NOTHING;
    SELECT f.retired_at IS NOT NULL INTO retired
    FROM settle.fence f WHERE f.node = the_node AND f.target = the_target FOR SHARE;
    IF retired THEN
        RETURN false;
    END IF;
    -- The list of backends must be newer than the rows, or a new backend would pass for a dead one.
    PERFORM pg_catalog.pg_stat_clear_snapshot();
    DELETE FROM settle.backend WHERE ctid = ANY (ARRAY(
        SELECT b.ctid FROM settle.backend b
        WHERE NOT settle.backend_alive(b.pid, b.backend_start, b.login_role)
        FOR UPDATE SKIP LOCKED));
    INSERT INTO settle.backend
    SELECT the_node, the_target, a.pid, a.backend_start, a.usesysid
    FROM pg_catalog.pg_stat_get_activity(pg_catalog.pg_backend_pid()) a;
    RETURN true;
END $$;
CREATE FUNCTION settle.replica_lag() RETURNS interval
    LANGUAGE plpgsql
    SET search_path TO 'pg_catalog'
    AS $_$
BEGIN
    -- Without this privilege the lag reads as NULL, which would pass for no lag.
    IF NOT pg_has_role('pg_read_all_stats', 'USAGE') THEN
        RAISE insufficient_privilege USING MESSAGE = format(
            'role %I cannot see the replica lag; run GRANT pg_read_all_stats TO %1$I', current_user);
    END IF;
    -- A standby that has caught up goes on showing its last lag for a while.
    RETURN (SELECT coalesce(max(replay_lag), interval '0') FROM pg_stat_replication
            WHERE replay_lsn < pg_current_wal_flush_lsn());
END $_$;
CREATE FUNCTION settle.retire(nodes bigint[], the_target text) RETURNS void
    LANGUAGE sql
    AS $$
    INSERT INTO settle.fence AS f (node, target, retired_at)
    SELECT DISTINCT n, the_target, pg_catalog.now() FROM pg_catalog.unnest(nodes) n ORDER BY n
    ON CONFLICT (node, target) DO UPDATE SET retired_at = coalesce(f.retired_at, pg_catalog.now())
$$;
SET default_tablespace = '';
SET default_table_access_method = heap;
CREATE TABLE settle.journal_batch (
    group_id uuid NOT NULL,
    started_at timestamp with time zone NOT NULL,
    ended_at timestamp with time zone NOT NULL,
    committed_at timestamp with time zone DEFAULT clock_timestamp() NOT NULL,
    row_count bigint,
    first integer NOT NULL,
    last integer NOT NULL,
    generation integer NOT NULL,
    attempts smallint NOT NULL,
    kind "char" NOT NULL,
    replayed boolean NOT NULL,
    truncated boolean NOT NULL,
    correlation_id text NOT NULL,
    command text,
    columns text,
    rows text,
    notices text,
    steps int8multirange NOT NULL
);
CREATE TABLE settle.journal_entry (
    group_id uuid NOT NULL,
    started_at timestamp with time zone NOT NULL,
    ended_at timestamp with time zone NOT NULL,
    committed_at timestamp with time zone DEFAULT clock_timestamp() NOT NULL,
    row_count bigint,
    job integer NOT NULL,
    generation integer NOT NULL,
    attempts smallint NOT NULL,
    kind "char" NOT NULL,
    replayed boolean DEFAULT false NOT NULL,
    truncated boolean DEFAULT false NOT NULL,
    correlation_id text NOT NULL,
    command text,
    columns text,
    rows text,
    notices text
);
CREATE FUNCTION settle.unbatch(b settle.journal_batch) RETURNS SETOF settle.journal_entry
    LANGUAGE sql IMMUTABLE
    AS $$
    SELECT b.group_id, b.started_at, b.ended_at, b.committed_at, b.row_count, job, b.generation,
           b.attempts, b.kind, b.replayed, b.truncated,
           pg_catalog.rtrim(b.correlation_id, '0123456789') || job::text, b.command, b.columns,
           b.rows, b.notices
    FROM pg_catalog.generate_series(b.first, b.last) job WHERE b.kind = 'd'
$$;
CREATE TABLE settle.backend (
    node bigint NOT NULL,
    target text NOT NULL,
    pid integer NOT NULL,
    backend_start timestamp with time zone NOT NULL,
    login_role oid
);
CREATE TABLE settle.fence (
    node bigint NOT NULL,
    target text NOT NULL,
    retired_at timestamp with time zone
);
CREATE TABLE settle.job_key (
    key text NOT NULL COLLATE pg_catalog."C",
    params_digest bytea NOT NULL,
    correlation_id text NOT NULL,
    claimed_at timestamp with time zone DEFAULT clock_timestamp() NOT NULL,
    row_count bigint,
    truncated boolean DEFAULT false NOT NULL,
    command text,
    columns text,
    rows text
);
CREATE VIEW settle.journal AS
 SELECT either.correlation_id,
    either.committed_at,
        CASE either.kind
            WHEN 'd'::"char" THEN 'do'::text
            WHEN 'u'::"char" THEN 'undo'::text
            ELSE 'start'::text
        END AS kind,
    either.group_id,
    either.job AS index,
    either.generation,
    either.attempts,
    either.replayed,
    either.started_at,
    either.command,
    either.row_count,
    (either.columns)::json AS columns,
    (either.rows)::json AS rows,
    either.truncated
   FROM ( SELECT journal_entry.group_id,
            journal_entry.started_at,
            journal_entry.ended_at,
            journal_entry.committed_at,
            journal_entry.row_count,
            journal_entry.job,
            journal_entry.generation,
            journal_entry.attempts,
            journal_entry.kind,
            journal_entry.replayed,
            journal_entry.truncated,
            journal_entry.correlation_id,
            journal_entry.command,
            journal_entry.columns,
            journal_entry.rows,
            journal_entry.notices
           FROM settle.journal_entry
        UNION ALL
         SELECT e.group_id,
            e.started_at,
            e.ended_at,
            e.committed_at,
            e.row_count,
            e.job,
            e.generation,
            e.attempts,
            e.kind,
            e.replayed,
            e.truncated,
            e.correlation_id,
            e.command,
            e.columns,
            e.rows,
            e.notices
           FROM settle.journal_batch b,
            LATERAL settle.unbatch(b.*) e(group_id, started_at, ended_at, committed_at, row_count, job, generation, attempts, kind, replayed, truncated, correlation_id, command, columns, rows, notices)) either;
CREATE VIEW settle.journal_range AS
 SELECT either.group_id,
    either.first,
    either.last,
    either.generation,
    either.kind,
    either.attempts,
    either.started_at,
    either.ended_at,
    either.committed_at,
    either.correlation_id,
    either.command,
    either.row_count,
    either.columns,
    either.rows,
    either.notices,
    either.replayed,
    either.truncated
   FROM ( SELECT journal_entry.group_id,
            journal_entry.job AS first,
            journal_entry.job AS last,
            journal_entry.generation,
            journal_entry.kind,
            journal_entry.attempts,
            journal_entry.started_at,
            journal_entry.ended_at,
            journal_entry.committed_at,
            journal_entry.correlation_id,
            journal_entry.command,
            journal_entry.row_count,
            journal_entry.columns,
            journal_entry.rows,
            journal_entry.notices,
            journal_entry.replayed,
            journal_entry.truncated
           FROM settle.journal_entry
        UNION ALL
         SELECT journal_batch.group_id,
            journal_batch.first,
            journal_batch.last,
            journal_batch.generation,
            journal_batch.kind,
            journal_batch.attempts,
            journal_batch.started_at,
            journal_batch.ended_at,
            journal_batch.committed_at,
            journal_batch.correlation_id,
            journal_batch.command,
            journal_batch.row_count,
            journal_batch.columns,
            journal_batch.rows,
            journal_batch.notices,
            journal_batch.replayed,
            journal_batch.truncated
           FROM settle.journal_batch) either
  WHERE (either.kind <> 'c'::"char");
CREATE TABLE settle.migration (
    series text NOT NULL,
    version integer NOT NULL,
    applied_at timestamp with time zone DEFAULT now() NOT NULL
);
INSERT INTO settle.backend VALUES (2077522632058571, 'other', 10699, '2026-12-26 10:50:24.673239+00', 16384);
INSERT INTO settle.fence VALUES (2077522632058571, 'other', NULL);
INSERT INTO settle.journal_batch VALUES ('01a2b1f9-2431-70dd-9b0e-67c104069a34', '2026-12-26 10:50:24.694443+00', '2026-12-26 10:50:24.696273+00', '2026-12-26 10:50:24.696606+00', 1, 33, 64, 0, 1, 'd', false, false, '01a2b1f9-2431-70dd-9b0e-67c104069a34/33', 'SELECT', '["pass"]', '[[""]]', NULL, '{[33,65)}');
INSERT INTO settle.journal_batch VALUES ('01a2b1f9-2431-70dd-9b0e-67c104069a34', '2026-12-26 10:50:24.697478+00', '2026-12-26 10:50:24.699082+00', '2026-12-26 10:50:24.699227+00', 1, 65, 65, 0, 1, 'd', false, false, '01a2b1f9-2431-70dd-9b0e-67c104069a34/65', 'SELECT', '["pass"]', '[[""]]', NULL, '{[65,66)}');
INSERT INTO settle.journal_entry VALUES ('01a2b1f9-23f9-78c0-a6c7-35c240125d61', '2026-12-26 10:50:24.680896+00', '2026-12-26 10:50:24.68186+00', '2026-12-26 10:50:24.682544+00', 1, 5, 0, 1, 'd', false, false, 'req-1/5', 'SELECT', '["int4","int4"]', '[["1","2"]]', NULL);
INSERT INTO settle.journal_entry VALUES ('01a2b1f9-23f9-78c0-a6c7-35c240125d61', '2026-12-26 10:50:24.680896+00', '2026-12-26 10:50:24.68186+00', '2026-12-26 10:50:24.682735+00', 1, 6, 0, 1, 'd', false, false, 'req-1/6', 'SELECT', '["int4","int4"]', '[["3","4"]]', NULL);
INSERT INTO settle.journal_entry VALUES ('01a2b1f9-23f9-78c0-a6c7-35c240125d61', '2026-12-26 10:50:24.683122+00', '2026-12-26 10:50:24.68525+00', '2026-12-26 10:50:24.686497+00', 1, 7, 0, 1, 'd', false, false, 'req-1/7', 'SELECT', '["int4","int4"]', '[["5","5"]]', NULL);
INSERT INTO settle.journal_entry VALUES ('01a2b1f9-2444-7e97-b79b-4ab3a1f5aa78', '2026-12-26 10:50:24.71057+00', '2026-12-26 10:50:24.711446+00', '2026-12-26 10:50:24.711542+00', 1, 1, 0, 1, 'd', false, false, '01a2b1f9-2444-7e97-b79b-4ab3a1f5aa78/1', 'SELECT', '["effect"]', '[["undone"]]', NULL);
INSERT INTO settle.journal_entry VALUES ('01a2b1f9-2444-7e97-b79b-4ab3a1f5aa78', '2026-12-26 10:50:24.715142+00', '2026-12-26 10:50:24.715469+00', '2026-12-26 10:50:24.715569+00', 1, 1, 0, 1, 'u', false, false, '01a2b1f9-2444-7e97-b79b-4ab3a1f5aa78/1', 'SELECT', '["effect"]', '[["undo undone"]]', NULL);
INSERT INTO settle.journal_entry VALUES ('01a2b1f9-244d-7fdb-a9be-55fe2b03e92f', '2026-12-26 10:50:24.719263+00', '2026-12-26 10:50:24.719696+00', '2026-12-26 10:50:24.719828+00', 1, 1, 0, 1, 'd', false, false, '01a2b1f9-244d-7fdb-a9be-55fe2b03e92f/1', 'SELECT', '["effect"]', '[["request"]]', NULL);
INSERT INTO settle.journal_entry VALUES ('01a2b1f9-244d-7fdb-a9be-55fe2b03e92f', '2026-12-26 10:50:24.734456+00', '2026-12-26 10:50:24.734927+00', '2026-12-26 10:50:24.735124+00', 1, 1, 0, 1, 'u', false, false, '01a2b1f9-244d-7fdb-a9be-55fe2b03e92f/1', 'SELECT', '["effect"]', '[["undo request"]]', NULL);
INSERT INTO settle.journal_entry VALUES ('01a2b1f9-246c-750e-afc5-122684da9a0c', '2026-12-26 10:50:24.750212+00', '2026-12-26 10:50:24.750577+00', '2026-12-26 10:50:24.750845+00', 1, 1, 0, 1, 'd', false, false, '01a2b1f9-246c-750e-afc5-122684da9a0c/1', 'SELECT', '["effect"]', '[["ran"]]', NULL);
INSERT INTO settle.migration VALUES ('journal', 1, '2026-12-26 10:50:24.646348+00');
ALTER TABLE ONLY settle.backend
    ADD CONSTRAINT backend_pkey PRIMARY KEY (node, target, pid, backend_start);
ALTER TABLE ONLY settle.journal_batch
    ADD CONSTRAINT batch_commits_once PRIMARY KEY (group_id, last, first, generation);
ALTER TABLE ONLY settle.fence
    ADD CONSTRAINT fence_pkey PRIMARY KEY (node, target);
ALTER TABLE ONLY settle.job_key
    ADD CONSTRAINT key_applies_once PRIMARY KEY (key);
ALTER TABLE ONLY settle.migration
    ADD CONSTRAINT migration_pkey PRIMARY KEY (series, version);
ALTER TABLE ONLY settle.journal_batch
    ADD CONSTRAINT overlap_commits_once EXCLUDE USING gist (((regexp_replace(replace((group_id)::text, '-'::text, ''::text), '(....)(?!$)'::text, '\1:'::text, 'g'::text))::inet) inet_ops WITH =, steps WITH &&);
ALTER TABLE ONLY settle.journal_entry
    ADD CONSTRAINT step_commits_once PRIMARY KEY (group_id, job, generation, kind);
CREATE INDEX job_key_age ON settle.job_key USING btree (claimed_at);
CREATE TRIGGER deletion INSTEAD OF DELETE ON settle.journal FOR EACH ROW EXECUTE FUNCTION settle.delete_from_journal();
