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
CREATE FUNCTION settle.abort(key text, reason text DEFAULT NULL::text) RETURNS bigint
    LANGUAGE plpgsql SECURITY DEFINER
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $$
BEGIN
    IF key IS NULL THEN
        RAISE null_value_not_allowed USING MESSAGE = 'settle.abort: the key is NULL';
    END IF;
    RETURN settle.file_request('abort', key, reason);
END $$;
CREATE FUNCTION settle.adopt(me bigint, at timestamp with time zone, urgent_room integer, room integer, queue_rooms jsonb) RETURNS uuid[]
    LANGUAGE plpgsql
    AS $$
DECLARE
    ids uuid[];
BEGIN
    UPDATE settle.progress SET due = true WHERE id = ANY (ARRAY(
        SELECT id FROM settle.progress WHERE NOT due AND greatest(start_at, rests_until) <= at
        ORDER BY greatest(start_at, rests_until) LIMIT 1000 FOR UPDATE SKIP LOCKED));
    ids := ARRAY(
        SELECT id FROM settle.progress p
        WHERE stop_at <= at AND owner IS NULL AND settled_at IS NULL AND crashes < 6
          -- Undos count against a queue's limit, which only the node that runs it can keep.
          AND NOT (applied > 0 AND EXISTS (SELECT FROM settle.queue q
                                           WHERE q.name = p.queue AND q.owner <> me))
        ORDER BY stop_at LIMIT urgent_room FOR UPDATE SKIP LOCKED
    ) || ARRAY(
        SELECT ready.id FROM settle.open_queues(me) q (name) CROSS JOIN LATERAL (
            SELECT p.id, p.priority FROM settle.progress p
            WHERE p.owner IS NULL AND p.settled_at IS NULL AND p.queue = q.name COLLATE "C"
              AND (p.due AND p.paused IS NULL)::integer = 1
            ORDER BY p.priority DESC, p.id
            LIMIT least(room, (queue_rooms ->> q.name)::integer) FOR UPDATE SKIP LOCKED) ready
        ORDER BY ready.priority DESC,
                 row_number() OVER (PARTITION BY q.name ORDER BY ready.priority DESC, ready.id),
                 random()
        LIMIT room);
    UPDATE settle.progress SET owner = me, due = true WHERE id = ANY (ids);
    PERFORM settle.heed_signals(ids, me);
    RETURN ids;
END $$;
CREATE FUNCTION settle.advance_floor(INOUT lowest bigint, INOUT mark bigint, INOUT mark_xid bigint) RETURNS record
    LANGUAGE plpgsql
    AS $$
DECLARE
    newest bigint;
BEGIN
    IF pg_catalog.pg_snapshot_xmin(pg_catalog.pg_current_snapshot())::text::bigint <= mark_xid THEN
        RETURN;
    END IF;
    lowest := least(mark + 1, (SELECT id FROM settle.request
                               WHERE handled_at IS NULL AND id >= lowest ORDER BY id LIMIT 1));
    newest := (SELECT id FROM settle.request WHERE id > mark ORDER BY id DESC LIMIT 1);
    -- The id must be assigned now: an earlier one would not be above every filer's.
    IF newest IS NOT NULL AND pg_catalog.pg_current_xact_id_if_assigned() IS NULL THEN
        mark := newest;
        mark_xid := pg_catalog.pg_current_xact_id()::text::bigint;
    END IF;
END $$;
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
CREATE FUNCTION settle.caller() RETURNS text
    LANGUAGE sql STABLE
    AS $$
    SELECT coalesce(nullif(pg_catalog.current_setting('role'), 'none'), session_user)
$$;
CREATE FUNCTION settle.claim_queues(me bigint, configured text[]) RETURNS void
    LANGUAGE plpgsql
    AS $$
BEGIN
    INSERT INTO settle.queue (name) SELECT n FROM pg_catalog.unnest(configured) n ORDER BY n
    ON CONFLICT DO NOTHING;
    UPDATE settle.queue SET owner = CASE WHEN owner IS NULL THEN me END, revision = revision + 1
    WHERE CASE WHEN name = ANY (configured) OR concurrency > 0 OR rate > 0 THEN owner IS NULL
               ELSE owner = me END;
END $$;
SET default_tablespace = '';
SET default_table_access_method = heap;
CREATE TABLE settle.request (
    id bigint NOT NULL,
    filed_at timestamp with time zone DEFAULT clock_timestamp() NOT NULL,
    handled_at timestamp with time zone,
    node bigint,
    replayed boolean,
    role text NOT NULL,
    method text NOT NULL,
    key text COLLATE pg_catalog."C",
    argument text,
    error_code text,
    error_message text,
    CONSTRAINT method_is_known CHECK ((method = ANY (ARRAY['submit'::text, 'abort'::text])))
);
CREATE FUNCTION settle.claim_requests(me bigint, lowest bigint, holds bigint[], room integer, room_bytes bigint) RETURNS SETOF settle.request
    LANGUAGE plpgsql
    AS $$
DECLARE
    peers bigint[];
BEGIN
    PERFORM FROM settle.request WHERE handled_at IS NULL AND id >= lowest AND id <> ALL (holds)
    ORDER BY id LIMIT 1;
    IF NOT FOUND THEN
        RETURN;
    END IF;
    PERFORM pg_catalog.pg_advisory_xact_lock(1936028788, 12);
    peers := ARRAY(SELECT id FROM settle.node WHERE id <> me AND NOT retired);
    RETURN QUERY
    WITH oldest AS (
        SELECT id, coalesce(octet_length(argument), 0) AS bytes FROM settle.request
        WHERE handled_at IS NULL AND id >= lowest AND id <> ALL (holds)
          AND (node IS NULL OR node <> ALL (peers))
          AND (key IS NULL OR key NOT IN (
              SELECT key FROM settle.request
              WHERE handled_at IS NULL AND node = ANY (peers) AND id >= lowest AND key IS NOT NULL))
        ORDER BY id LIMIT room
    ), claimed AS (
        UPDATE settle.request r SET node = me WHERE r.id = ANY (ARRAY(
            SELECT id FROM (SELECT id, sum(bytes) OVER (ORDER BY id) - bytes AS before FROM oldest) o
            WHERE before < room_bytes))
        RETURNING r.*)
    SELECT * FROM claimed ORDER BY id;
END $$;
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
CREATE TABLE settle.node (
    id bigint NOT NULL,
    instance bigint NOT NULL,
    host text NOT NULL,
    pid integer NOT NULL,
    started_at timestamp with time zone DEFAULT now() NOT NULL,
    heartbeat_at timestamp with time zone DEFAULT now() NOT NULL,
    lease interval NOT NULL,
    writer_pid integer NOT NULL,
    writer_start timestamp with time zone NOT NULL,
    watching boolean DEFAULT false NOT NULL,
    revision bigint DEFAULT 0 NOT NULL,
    ending text,
    retired boolean DEFAULT false NOT NULL,
    CONSTRAINT ending_is_known CHECK ((ending = ANY (ARRAY['stopped'::text, 'rejoined'::text, 'interrupted'::text, 'crashed'::text])))
);
CREATE FUNCTION settle.dissolve(dead settle.node) RETURNS integer
    LANGUAGE plpgsql
    AS $$
DECLARE
    released integer;
BEGIN
    WITH tally AS MATERIALIZED (
        SELECT p.id, (SELECT count(*) FROM settle.journal_range WHERE group_id = p.id)
                     + (SELECT count(*) FROM settle.outcome WHERE group_id = p.id) AS facts
        FROM settle.progress p WHERE p.owner = dead.id)
    UPDATE settle.progress p
    SET owner = NULL, past_owners = p.past_owners || dead.id, ordered = false, live = NULL,
        waiting = p.waiting + p.running, running = 0, facts_seen = t.facts,
        crashes = CASE WHEN t.facts <> p.facts_seen THEN 0
                       ELSE p.crashes + (dead.ending = 'crashed')::integer END,
        paused = coalesce(p.paused, CASE WHEN t.facts = p.facts_seen AND dead.ending = 'crashed'
                                              AND p.crashes >= 2 THEN 'crashes' END)
    FROM tally t WHERE p.id = t.id;
    GET DIAGNOSTICS released = ROW_COUNT;
    UPDATE settle.queue SET owner = NULL, revision = revision + 1 WHERE owner = dead.id;
    DELETE FROM settle.node WHERE id = dead.id;
    NOTIFY settle;
    RETURN released;
END $$;
CREATE FUNCTION settle.entry_rows(entry json, row_count integer) RETURNS TABLE(place bigint, params json)
    LANGUAGE plpgsql IMMUTABLE ROWS 10
    SET search_path TO 'pg_catalog'
    AS $$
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
CREATE FUNCTION settle.expand(document bytea, bindings text) RETURNS TABLE(index integer, name text, target text, params json, job_key text, read_only boolean)
    LANGUAGE plpgsql STABLE ROWS 10
    SET search_path TO 'pg_catalog'
    AS $$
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
CREATE FUNCTION settle.expand_key(template text, params json) RETURNS text
    LANGUAGE sql IMMUTABLE STRICT
    SET search_path TO 'pg_catalog'
    AS $$
    SELECT string_agg(coalesce(params ->> (piece[2]::integer - 1), piece[1]), '' ORDER BY place)
    FROM regexp_matches(template, '(\{([0-9]+)\}|[^{]+|\{)', 'g') WITH ORDINALITY m (piece, place)
$$;
CREATE FUNCTION settle.file_request(the_method text, the_key text, the_argument text) RETURNS bigint
    LANGUAGE plpgsql
    AS $$
DECLARE
    filed bigint;
BEGIN
    -- Text that has no UTF-8 form must fail here, or it would fail every claim that included it.
    PERFORM convert_to(the_key, 'UTF8');
    IF octet_length(convert_to(the_argument, 'UTF8')) > 64 * 1024 * 1024 THEN
        RAISE program_limit_exceeded USING MESSAGE = 'too_large: a request is at most 64 MiB';
    END IF;
    -- settle.advance_floor relies on a filer having its transaction id before its request's id.
    PERFORM pg_current_xact_id();
    -- A key that is too long stays so, to be refused, but must fit the index.
    INSERT INTO settle.request (role, method, key, argument)
    VALUES (settle.caller(), the_method, left(the_key, 256), the_argument) RETURNING id INTO filed;
    RETURN filed;
END $$;
CREATE FUNCTION settle.filers_are_committing() RETURNS boolean
    LANGUAGE sql
    AS $$
    SELECT CASE WHEN pg_catalog.pg_try_advisory_lock(1936028788, 10)
                THEN NOT pg_catalog.pg_advisory_unlock(1936028788, 10) ELSE true END
$$;
CREATE FUNCTION settle.heed_signals(ids uuid[], me bigint) RETURNS void
    LANGUAGE plpgsql
    AS $$
BEGIN
    PERFORM settle.order_abort(ARRAY[p.id], 'aborted', heard.reason, me)
    FROM settle.progress p JOIN settle.spec s USING (id)
    CROSS JOIN LATERAL (
        SELECT g.reason FROM settle.signal g
        WHERE g.name = ANY (p.signals) AND g.submitter IN ('', s.submitter)
          AND g.aborted_at > s.accepted_at - interval '30 days'
        ORDER BY g.aborted_at LIMIT 1) heard
    WHERE p.id = ANY (ids) AND p.signals IS NOT NULL;
END $$;
CREATE FUNCTION settle.is_overdue(n settle.node) RETURNS boolean
    LANGUAGE sql
    AS $$ SELECT n.ending IS NOT DISTINCT FROM 'rejoined' OR n.heartbeat_at + n.lease < pg_catalog.now() $$;
CREATE FUNCTION settle."join"(me bigint, the_instance bigint, the_host text, the_pid integer, lease_ms bigint) RETURNS void
    LANGUAGE sql
    AS $$
    SELECT pg_catalog.pg_advisory_lock(me);
    UPDATE settle.node SET ending = 'rejoined' WHERE instance = the_instance AND NOT retired;
    INSERT INTO settle.node (id, instance, host, pid, lease, writer_pid, writer_start)
    SELECT me, the_instance, the_host, the_pid, lease_ms * interval '1 ms', a.pid, a.backend_start
    FROM pg_catalog.pg_stat_get_activity(pg_catalog.pg_backend_pid()) a
$$;
CREATE TABLE settle.progress (
    id uuid NOT NULL,
    owner bigint,
    start_at timestamp with time zone NOT NULL,
    stop_at timestamp with time zone,
    rests_until timestamp with time zone,
    verdict_at timestamp with time zone,
    settled_at timestamp with time zone,
    expires_at timestamp with time zone,
    retain_ms bigint,
    rate double precision NOT NULL,
    concurrency integer NOT NULL,
    priority integer NOT NULL,
    round integer DEFAULT 1 NOT NULL,
    winner integer,
    reason_job integer,
    total integer NOT NULL,
    waiting integer NOT NULL,
    running integer DEFAULT 0 NOT NULL,
    fulfilled integer DEFAULT 0 NOT NULL,
    rejected integer DEFAULT 0 NOT NULL,
    cancelled integer DEFAULT 0 NOT NULL,
    applied integer DEFAULT 0 NOT NULL,
    undone integer DEFAULT 0 NOT NULL,
    unknown integer DEFAULT 0 NOT NULL,
    crashes integer DEFAULT 0 NOT NULL,
    facts_seen integer DEFAULT 0 NOT NULL,
    due boolean NOT NULL,
    ordered boolean DEFAULT false NOT NULL,
    stopped boolean DEFAULT false NOT NULL,
    pruning boolean DEFAULT false NOT NULL,
    queue text NOT NULL COLLATE pg_catalog."C",
    verdict text DEFAULT 'pending'::text NOT NULL,
    reason_code text,
    reason_sqlstate text,
    reason_message text,
    abort_code text,
    abort_message text,
    paused text,
    signals text[],
    past_owners bigint[],
    tethers bigint[],
    live text
);
CREATE FUNCTION settle.listeners(signal text, the_submitter text) RETURNS SETOF settle.progress
    LANGUAGE sql STABLE
    AS $$
    SELECT p.* FROM settle.progress p JOIN settle.spec s USING (id)
    WHERE p.signals @> ARRAY[signal] AND p.signals IS NOT NULL AND p.settled_at IS NULL
      AND the_submitter IN ('', s.submitter)
$$;
CREATE FUNCTION settle.open_queues(me bigint, most integer DEFAULT NULL::integer) RETURNS SETOF text
    LANGUAGE plpgsql STABLE
    AS $$
DECLARE
    found_queue text COLLATE "C" := '';
BEGIN
    WHILE most IS DISTINCT FROM 0 LOOP
        SELECT p.queue INTO found_queue FROM settle.progress p
        WHERE p.owner IS NULL AND p.settled_at IS NULL
          AND (p.due AND p.paused IS NULL)::integer = 1 AND p.queue > found_queue
        ORDER BY p.queue LIMIT 1;
        EXIT WHEN NOT FOUND;
        IF NOT EXISTS (SELECT FROM settle.queue q
                       WHERE q.name = found_queue AND (q.paused OR q.owner <> me)) THEN
            RETURN NEXT found_queue;
            most := most - 1;
        END IF;
    END LOOP;
END $$;
CREATE FUNCTION settle.order_abort(ids uuid[], code text, message text, me bigint) RETURNS void
    LANGUAGE plpgsql
    AS $$
BEGIN
    UPDATE settle.progress
    SET abort_code = code, abort_message = message, stop_at = '2000-01-02Z', crashes = 0,
        ordered = ordered OR coalesce(owner <> me, false)
    WHERE id = ANY (ids) AND settled_at IS NULL AND abort_code IS NULL;
    IF EXISTS (SELECT FROM settle.progress WHERE id = ANY (ids) AND ordered) THEN
        NOTIFY settle;
    END IF;
END $$;
CREATE FUNCTION settle.outlook(me bigint, OUT backlog boolean, OUT wake_at timestamp with time zone) RETURNS record
    LANGUAGE plpgsql STABLE
    AS $$
BEGIN
    backlog := EXISTS (SELECT FROM settle.open_queues(me, 1));
    wake_at := least(
        (SELECT greatest(start_at, rests_until) FROM settle.progress WHERE NOT due
         ORDER BY 1 LIMIT 1),
        (SELECT stop_at FROM settle.progress
         WHERE stop_at IS NOT NULL AND owner IS NULL AND settled_at IS NULL AND crashes < 6
         ORDER BY stop_at LIMIT 1));
END $$;
CREATE FUNCTION settle.read_barrier() RETURNS void
    LANGUAGE plpgsql
    AS $$
BEGIN
    IF pg_catalog.current_setting('synchronous_standby_names') <> '' THEN
        PERFORM settle.barrier();
    END IF;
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
CREATE FUNCTION settle.ring() RETURNS trigger
    LANGUAGE plpgsql
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $$
BEGIN
    IF coalesce(current_setting('settle.correlation_id', true), '') = '' THEN
        PERFORM pg_advisory_xact_lock_shared(1936028788, 10);
        IF pg_try_advisory_xact_lock(1936028788, 11) THEN
            NOTIFY settle_inbox;
        END IF;
    END IF;
    RETURN NULL;
END $$;
CREATE FUNCTION settle.submit(document json) RETURNS bigint
    LANGUAGE plpgsql SECURITY DEFINER
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $$
BEGIN
    IF document IS NULL THEN
        RAISE null_value_not_allowed USING MESSAGE = 'settle.submit: the group is NULL';
    END IF;
    RETURN settle.file_request('submit', document ->> 'key', document::text);
END $$;
CREATE FUNCTION settle.take_over(me bigint, OUT pending integer, OUT dissolved integer, OUT released integer) RETURNS record
    LANGUAGE plpgsql
    AS $$
DECLARE
    n settle.node;
BEGIN
    pending := 0; dissolved := 0; released := 0;
    PERFORM pg_catalog.pg_advisory_xact_lock(1936028788, 2);
    FOR n IN SELECT * FROM settle.node WHERE id <> me ORDER BY id LOOP
        IF n.retired AND settle.evict(ARRAY[n.id], 'default') = 0 THEN
            released := released + settle.dissolve(n);
            dissolved := dissolved + 1;
            CONTINUE;
        ELSIF n.retired THEN
            NULL;
        ELSIF settle.writer_is_gone(n.id) THEN
            UPDATE settle.node d SET retired = true, ending = coalesce(d.ending,
                CASE WHEN settle.was_interrupted(d, me) THEN 'interrupted' ELSE 'crashed' END)
            WHERE id = n.id;
            PERFORM settle.retire(ARRAY[n.id], 'default');
        ELSIF settle.is_overdue(n) THEN
            PERFORM pg_catalog.pg_terminate_backend(a.pid)
            FROM pg_catalog.pg_stat_get_activity(n.writer_pid) a
            WHERE a.backend_start = n.writer_start;
        ELSE
            CONTINUE;
        END IF;
        pending := pending + 1;
    END LOOP;
END $$;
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
CREATE FUNCTION settle.untether(the_group uuid, the_round integer, the_instance bigint, vanished boolean) RETURNS void
    LANGUAGE plpgsql
    AS $$
DECLARE
    others bigint[];
BEGIN
    UPDATE settle.progress SET tethers = pg_catalog.array_remove(tethers, the_instance)
    WHERE id = the_group AND round = the_round AND settled_at IS NULL RETURNING tethers INTO others;
    IF FOUND AND vanished
       AND NOT EXISTS (SELECT FROM settle.node WHERE instance = ANY (others) AND NOT retired) THEN
        PERFORM settle.order_abort(ARRAY[the_group], 'disconnected', NULL, 0);
    END IF;
END $$;
CREATE FUNCTION settle.was_interrupted(dead settle.node, me bigint) RETURNS boolean
    LANGUAGE sql
    AS $$
    SELECT dead.heartbeat_at < pg_catalog.pg_postmaster_start_time()
        OR EXISTS (SELECT FROM settle.node
                   WHERE id = me AND id <> instance AND started_at > dead.heartbeat_at)
$$;
CREATE FUNCTION settle.writer_is_gone(node bigint) RETURNS boolean
    LANGUAGE sql
    AS $$ SELECT pg_catalog.pg_try_advisory_xact_lock_shared(node) $$;
CREATE TABLE settle.attachment (
    group_id uuid NOT NULL,
    correlation_id text NOT NULL COLLATE pg_catalog."C",
    attached_at timestamp with time zone DEFAULT now() NOT NULL
);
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
CREATE TABLE settle.spec (
    id uuid NOT NULL,
    accepted_at timestamp with time zone NOT NULL,
    run_at timestamp with time zone,
    format smallint NOT NULL,
    key text COLLATE pg_catalog."C",
    correlation_id text NOT NULL COLLATE pg_catalog."C",
    submitter text NOT NULL,
    mode text NOT NULL,
    fingerprint bytea NOT NULL,
    bindings text NOT NULL,
    document bytea
);
CREATE VIEW settle.groups AS
 SELECT s.key,
    s.correlation_id,
    s.mode,
    p.queue,
    p.priority,
    s.submitter AS "user",
    p.round,
    p.verdict,
    ((p.owner IS NULL) AND ((p.owner IS NOT NULL) OR (p.settled_at IS NOT NULL))) AS settled,
    ((p.paused IS NOT NULL) AND (p.settled_at IS NULL)) AS paused,
    p.winner,
        CASE
            WHEN (p.reason_code IS NOT NULL) THEN jsonb_build_object('code', p.reason_code, 'job', p.reason_job, 'sqlstate', p.reason_sqlstate, 'message', p.reason_message)
            ELSE NULL::jsonb
        END AS reason,
    p.total,
    p.waiting,
    p.running,
    p.fulfilled,
    p.rejected,
    p.cancelled,
    p.applied,
    p.undone,
    p.unknown,
    s.accepted_at,
    s.run_at,
    p.verdict_at,
    p.settled_at,
    s.id AS group_id
   FROM (settle.spec s
     JOIN settle.progress p USING (id))
  WHERE (NOT p.pruning);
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
CREATE TABLE settle.outcome (
    group_id uuid NOT NULL,
    seq bigint NOT NULL,
    started_at timestamp with time zone,
    ended_at timestamp with time zone,
    cancel_requested_at timestamp with time zone,
    row_count bigint,
    first integer NOT NULL,
    last integer NOT NULL,
    round integer NOT NULL,
    generation integer NOT NULL,
    attempts integer NOT NULL,
    losses integer NOT NULL,
    kind "char" NOT NULL,
    cancel_requested boolean NOT NULL,
    replayed boolean NOT NULL,
    truncated boolean NOT NULL,
    state text NOT NULL,
    effect text NOT NULL,
    command text,
    columns text,
    rows text,
    notices text,
    failure text,
    sqlstate text,
    message text,
    detail text,
    hint text,
    CONSTRAINT range_is_short CHECK ((((last - first) >= 0) AND ((last - first) <= 1023)))
);
CREATE TABLE settle.spec_part (
    group_id uuid NOT NULL,
    part integer NOT NULL,
    stored_at timestamp with time zone DEFAULT now() NOT NULL,
    bytes bytea NOT NULL
);
ALTER TABLE ONLY settle.spec_part ALTER COLUMN bytes SET STORAGE EXTERNAL;
CREATE VIEW settle.jobs AS
 SELECT s.key,
    j.index,
    j.name,
    ((s.correlation_id || '/'::text) || j.index) AS correlation_id,
    j.target,
    j.job_key,
    j.params,
    standing.state,
        CASE
            WHEN j.read_only THEN 'none'::text
            WHEN (undo.state = 'fulfilled'::text) THEN 'undone'::text
            WHEN (standing.state = 'running'::text) THEN 'pending'::text
            WHEN (standing.state = 'waiting'::text) THEN 'none'::text
            ELSE ending.effect
        END AS effect,
    COALESCE(seen.attempt, ending.attempts, 0) AS attempts,
    (COALESCE(latest.cancel_requested, false) OR (EXISTS ( SELECT
           FROM settle.outcome o
          WHERE ((o.group_id = s.id) AND (o.kind = 'd'::"char") AND (o.state = 'running'::text) AND o.cancel_requested AND (o.seq > COALESCE(latest.seq, (0)::bigint)) AND ((o.first = j.index) OR ((o.last > o.first) AND (o.last >= j.index) AND ((o.first >= (j.index - 1023)) AND (o.first <= j.index)))))
         OFFSET 0))) AS cancel_requested,
    COALESCE(ending.replayed, false) AS replayed,
        CASE
            WHEN (standing.state <> 'waiting'::text) THEN COALESCE(seen.started_at, ending.started_at)
            ELSE NULL::timestamp with time zone
        END AS started_at,
        CASE
            WHEN (standing.state <> ALL (ARRAY['waiting'::text, 'running'::text])) THEN ending.ended_at
            ELSE NULL::timestamp with time zone
        END AS ended_at,
        CASE
            WHEN ((standing.state = 'fulfilled'::text) AND (ending.command <> ''::text)) THEN jsonb_build_object('command', ending.command, 'row_count', ending.row_count, 'columns', (COALESCE(ending.columns, '[]'::text))::jsonb, 'rows', (COALESCE(ending.rows, '[]'::text))::jsonb, 'truncated', ending.truncated)
            ELSE NULL::jsonb
        END AS result,
    (COALESCE(ending.notices, '[]'::text))::jsonb AS notices,
        CASE
            WHEN (standing.state = ANY (ARRAY['rejected'::text, 'cancelled'::text])) THEN ending.error
            ELSE NULL::jsonb
        END AS error,
        CASE
            WHEN (undo.state <> 'waiting'::text) THEN jsonb_build_object('state', undo.state, 'error', undo.error)
            ELSE NULL::jsonb
        END AS undo,
    s.id AS group_id
   FROM (((((((settle.spec s
     JOIN settle.progress p ON (((p.id = s.id) AND (NOT p.pruning))))
     CROSS JOIN LATERAL settle.expand(COALESCE(s.document, ( SELECT string_agg(spec_part.bytes, '\x'::bytea ORDER BY spec_part.part) AS string_agg
           FROM settle.spec_part
          WHERE (spec_part.group_id = s.id))), s.bindings) j(index, name, target, params, job_key, read_only))
     LEFT JOIN LATERAL ( SELECT o.group_id,
            o.seq,
            o.started_at,
            o.ended_at,
            o.cancel_requested_at,
            o.row_count,
            o.first,
            o.last,
            o.round,
            o.generation,
            o.attempts,
            o.losses,
            o.kind,
            o.cancel_requested,
            o.replayed,
            o.truncated,
            o.state,
            o.effect,
            o.command,
            o.columns,
            o.rows,
            o.notices,
            o.failure,
            o.sqlstate,
            o.message,
            o.detail,
            o.hint,
                CASE
                    WHEN (o.failure IS NOT NULL) THEN jsonb_build_object('code', o.failure, 'sqlstate', o.sqlstate, 'message', o.message, 'detail', o.detail, 'hint', o.hint)
                    ELSE NULL::jsonb
                END AS error
           FROM ( SELECT outcome.group_id,
                    outcome.seq,
                    outcome.started_at,
                    outcome.ended_at,
                    outcome.cancel_requested_at,
                    outcome.row_count,
                    outcome.first,
                    outcome.last,
                    outcome.round,
                    outcome.generation,
                    outcome.attempts,
                    outcome.losses,
                    outcome.kind,
                    outcome.cancel_requested,
                    outcome.replayed,
                    outcome.truncated,
                    outcome.state,
                    outcome.effect,
                    outcome.command,
                    outcome.columns,
                    outcome.rows,
                    outcome.notices,
                    outcome.failure,
                    outcome.sqlstate,
                    outcome.message,
                    outcome.detail,
                    outcome.hint
                   FROM settle.outcome
                  WHERE ((outcome.group_id = s.id) AND (outcome.first = j.index))
                UNION ALL
                 SELECT outcome.group_id,
                    outcome.seq,
                    outcome.started_at,
                    outcome.ended_at,
                    outcome.cancel_requested_at,
                    outcome.row_count,
                    outcome.first,
                    outcome.last,
                    outcome.round,
                    outcome.generation,
                    outcome.attempts,
                    outcome.losses,
                    outcome.kind,
                    outcome.cancel_requested,
                    outcome.replayed,
                    outcome.truncated,
                    outcome.state,
                    outcome.effect,
                    outcome.command,
                    outcome.columns,
                    outcome.rows,
                    outcome.notices,
                    outcome.failure,
                    outcome.sqlstate,
                    outcome.message,
                    outcome.detail,
                    outcome.hint
                   FROM settle.outcome
                  WHERE ((outcome.group_id = s.id) AND (outcome.last > outcome.first) AND ((outcome.first >= (j.index - 1023)) AND (outcome.first <= (j.index - 1))) AND (outcome.last >= j.index))) o
          WHERE ((o.kind = 'd'::"char") AND (o.state <> 'running'::text))
          ORDER BY o.seq DESC
         LIMIT 1) latest ON (true))
     LEFT JOIN LATERAL ( SELECT candidate.generation,
            candidate.rank,
            candidate.state,
            candidate.effect,
            candidate.attempts,
            candidate.replayed,
            candidate.started_at,
            candidate.ended_at,
            candidate.command,
            candidate.row_count,
            candidate.columns,
            candidate.rows,
            candidate.truncated,
            candidate.notices,
            candidate.error
           FROM ( SELECT journal_range.generation,
                        CASE journal_range.kind
                            WHEN 'd'::"char" THEN 3
                            ELSE 1
                        END AS rank,
                        CASE journal_range.kind
                            WHEN 'd'::"char" THEN 'fulfilled'::text
                            ELSE 'running'::text
                        END AS state,
                    'applied'::text AS effect,
                    (journal_range.attempts)::integer AS attempts,
                    journal_range.replayed,
                    journal_range.started_at,
                    journal_range.ended_at,
                    journal_range.command,
                    journal_range.row_count,
                    journal_range.columns,
                    journal_range.rows,
                    journal_range.truncated,
                    journal_range.notices,
                    NULL::jsonb AS error
                   FROM settle.journal_range
                  WHERE ((journal_range.group_id = s.id) AND ((journal_range.last >= j.index) AND (journal_range.last <= (j.index + 2047))) AND (journal_range.first <= j.index) AND (journal_range.kind <> 'u'::"char"))
                UNION ALL
                 SELECT latest.generation,
                        CASE latest.state
                            WHEN 'waiting'::text THEN 0
                            ELSE 2
                        END AS "case",
                    latest.state,
                    latest.effect,
                    latest.attempts,
                    latest.replayed,
                    latest.started_at,
                    latest.ended_at,
                    latest.command,
                    latest.row_count,
                    latest.columns,
                    latest.rows,
                    latest.truncated,
                    latest.notices,
                    latest.error
                  WHERE (latest.seq IS NOT NULL)) candidate
          ORDER BY candidate.generation DESC, candidate.rank DESC
         LIMIT 1) ending ON (true))
     LEFT JOIN LATERAL ( SELECT ((item.value ->> 'attempt'::text))::integer AS attempt,
            ((item.value ->> 'started_at'::text))::timestamp with time zone AS started_at
           FROM json_array_elements(
                CASE
                    WHEN (COALESCE(ending.state, 'waiting'::text) = 'waiting'::text) THEN ((p.live)::json -> 'running'::text)
                    ELSE NULL::json
                END) item(value)
          WHERE (((item.value ->> 'undo'::text) = 'false'::text) AND (((j.index - ((item.value ->> 'job'::text))::integer) >= 0) AND ((j.index - ((item.value ->> 'job'::text))::integer) <= (((item.value ->> 'jobs'::text))::integer - 1))))
         LIMIT 1) seen ON (true))
     CROSS JOIN LATERAL ( SELECT
                CASE
                    WHEN (seen.attempt IS NOT NULL) THEN 'running'::text
                    ELSE COALESCE(ending.state, 'waiting'::text)
                END AS state) standing)
     LEFT JOIN LATERAL ( SELECT candidate.seq,
            candidate.state,
            candidate.error
           FROM ( SELECT NULL::bigint AS seq,
                    'fulfilled'::text AS state,
                    NULL::jsonb AS error
                   FROM settle.journal_entry
                  WHERE ((journal_entry.group_id = s.id) AND (journal_entry.job = j.index) AND (journal_entry.generation = ending.generation) AND (journal_entry.kind = 'u'::"char"))
                UNION ALL
                 SELECT o.seq,
                    o.state,
                        CASE
                            WHEN (o.failure IS NOT NULL) THEN jsonb_build_object('code', o.failure, 'sqlstate', o.sqlstate, 'message', o.message, 'detail', o.detail, 'hint', o.hint)
                            ELSE NULL::jsonb
                        END AS "case"
                   FROM ( SELECT outcome.group_id,
                            outcome.seq,
                            outcome.started_at,
                            outcome.ended_at,
                            outcome.cancel_requested_at,
                            outcome.row_count,
                            outcome.first,
                            outcome.last,
                            outcome.round,
                            outcome.generation,
                            outcome.attempts,
                            outcome.losses,
                            outcome.kind,
                            outcome.cancel_requested,
                            outcome.replayed,
                            outcome.truncated,
                            outcome.state,
                            outcome.effect,
                            outcome.command,
                            outcome.columns,
                            outcome.rows,
                            outcome.notices,
                            outcome.failure,
                            outcome.sqlstate,
                            outcome.message,
                            outcome.detail,
                            outcome.hint
                           FROM settle.outcome
                          WHERE ((outcome.group_id = s.id) AND (outcome.first = j.index))
                        UNION ALL
                         SELECT outcome.group_id,
                            outcome.seq,
                            outcome.started_at,
                            outcome.ended_at,
                            outcome.cancel_requested_at,
                            outcome.row_count,
                            outcome.first,
                            outcome.last,
                            outcome.round,
                            outcome.generation,
                            outcome.attempts,
                            outcome.losses,
                            outcome.kind,
                            outcome.cancel_requested,
                            outcome.replayed,
                            outcome.truncated,
                            outcome.state,
                            outcome.effect,
                            outcome.command,
                            outcome.columns,
                            outcome.rows,
                            outcome.notices,
                            outcome.failure,
                            outcome.sqlstate,
                            outcome.message,
                            outcome.detail,
                            outcome.hint
                           FROM settle.outcome
                          WHERE ((outcome.group_id = s.id) AND (outcome.last > outcome.first) AND ((outcome.first >= (j.index - 1023)) AND (outcome.first <= (j.index - 1))) AND (outcome.last >= j.index))) o
                  WHERE ((o.kind = 'u'::"char") AND (o.state <> 'running'::text) AND (o.generation = ending.generation))) candidate
          ORDER BY candidate.seq DESC
         LIMIT 1) undo ON (true));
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
CREATE VIEW settle.known_commit AS
 SELECT journal_range.group_id,
    journal_range.first,
    journal_range.last,
    journal_range.generation,
    journal_range.kind,
    (journal_range.attempts)::integer AS attempts,
    journal_range.ended_at
   FROM settle.journal_range
UNION ALL
 SELECT outcome.group_id,
    outcome.first,
    outcome.last,
    outcome.generation,
    outcome.kind,
    outcome.attempts,
    outcome.ended_at
   FROM settle.outcome
  WHERE (outcome.state = 'fulfilled'::text);
CREATE TABLE settle.migration (
    series text NOT NULL,
    version integer NOT NULL,
    applied_at timestamp with time zone DEFAULT now() NOT NULL
);
ALTER TABLE settle.outcome ALTER COLUMN seq ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME settle.outcome_seq_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE settle.past_round (
    group_id uuid NOT NULL,
    round integer NOT NULL,
    start_at timestamp with time zone NOT NULL,
    verdict_at timestamp with time zone NOT NULL,
    settled_at timestamp with time zone NOT NULL,
    verdict text NOT NULL,
    reason_code text
);
CREATE TABLE settle.queue (
    name text NOT NULL COLLATE pg_catalog."C",
    owner bigint,
    paused boolean DEFAULT false NOT NULL,
    concurrency integer DEFAULT 0 NOT NULL,
    rate double precision DEFAULT 0 NOT NULL,
    revision bigint DEFAULT 1 NOT NULL
);
ALTER TABLE settle.request ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME settle.request_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE VIEW settle.requests WITH (security_barrier='true') AS
 SELECT request.id,
    request.filed_at,
    request.role,
    request.method,
    request.key,
        CASE
            WHEN (request.handled_at IS NULL) THEN 'pending'::text
            WHEN (request.error_code IS NULL) THEN 'accepted'::text
            ELSE 'refused'::text
        END AS state,
    request.replayed,
    request.error_code,
    request.error_message,
    request.handled_at,
        CASE request.method
            WHEN 'submit'::text THEN (request.argument)::json
            ELSE NULL::json
        END AS document,
        CASE request.method
            WHEN 'abort'::text THEN request.argument
            ELSE NULL::text
        END AS reason
   FROM settle.request
  WHERE ((request.role = ( SELECT settle.caller() AS caller)) OR ( SELECT has_table_privilege(('settle.groups'::regclass)::oid, 'SELECT'::text) AS has_table_privilege));
CREATE TABLE settle.signal (
    name text NOT NULL COLLATE pg_catalog."C",
    submitter text NOT NULL,
    reason text,
    aborted_at timestamp with time zone DEFAULT now() NOT NULL
);
INSERT INTO settle.backend VALUES (2077522632058571, 'default', 10697, '2026-12-26 10:50:24.637149+00', 16384);
INSERT INTO settle.backend VALUES (2077522632058571, 'default', 10704, '2026-12-26 10:50:24.755459+00', 16384);
INSERT INTO settle.fence VALUES (2077522632058571, 'default', NULL);
INSERT INTO settle.job_key VALUES ('once', '\x8f0320d28322c9e460123ce895109d355a1719a2c9f234eda03a3e9fe779f37a', 'req-1/0', '2026-12-26 10:50:24.649177+00', 1, false, 'SELECT', '["effect"]', '[["fulfilled"]]');
INSERT INTO settle.journal_batch VALUES ('01a2b1f9-2431-70dd-9b0e-67c104069a34', '2026-12-26 10:50:24.689655+00', '2026-12-26 10:50:24.692012+00', '2026-12-26 10:50:24.692498+00', 1, 0, 31, 0, 1, 'd', false, false, '01a2b1f9-2431-70dd-9b0e-67c104069a34/0', 'SELECT', '["pass"]', '[[""]]', NULL, '{[0,32)}');
INSERT INTO settle.journal_batch VALUES ('01a2b1f9-2431-70dd-9b0e-67c104069a34', '2026-12-26 10:50:24.693657+00', '2026-12-26 10:50:24.693958+00', '2026-12-26 10:50:24.694086+00', 1, 32, 32, 0, 1, 'd', false, false, '01a2b1f9-2431-70dd-9b0e-67c104069a34/32', 'SELECT', '["pass"]', '[[""]]', NULL, '{[32,33)}');
INSERT INTO settle.journal_entry VALUES ('01a2b1f9-23f9-78c0-a6c7-35c240125d61', '2026-12-26 10:50:24.646616+00', '2026-12-26 10:50:24.653927+00', '2026-12-26 10:50:24.654395+00', 1, 0, 0, 1, 'd', false, false, 'req-1/0', 'SELECT', '["effect"]', '[["fulfilled"]]', NULL);
INSERT INTO settle.journal_entry VALUES ('01a2b1f9-23f9-78c0-a6c7-35c240125d61', '2026-12-26 10:50:24.655723+00', '2026-12-26 10:50:24.658299+00', '2026-12-26 10:50:24.658482+00', 1, 1, 0, 1, 'd', false, false, 'req-1/1', 'SELECT', '["effect"]', '[["after fulfilled"]]', NULL);
INSERT INTO settle.journal_entry VALUES ('01a2b1f9-23f9-78c0-a6c7-35c240125d61', '2026-12-26 10:50:24.658729+00', '2026-12-26 10:50:24.659378+00', '2026-12-26 10:50:24.659956+00', 1, 2, 0, 1, 'd', false, false, 'req-1/2', 'SELECT', '["int4","int4"]', '[["1","2"]]', NULL);
INSERT INTO settle.journal_entry VALUES ('01a2b1f9-23f9-78c0-a6c7-35c240125d61', '2026-12-26 10:50:24.658729+00', '2026-12-26 10:50:24.659378+00', '2026-12-26 10:50:24.659975+00', 1, 3, 0, 1, 'd', false, false, 'req-1/3', 'SELECT', '["int4","int4"]', '[["3","4"]]', NULL);
INSERT INTO settle.journal_entry VALUES ('01a2b1f9-23f9-78c0-a6c7-35c240125d61', '2026-12-26 10:50:24.660211+00', '2026-12-26 10:50:24.660504+00', '2026-12-26 10:50:24.660614+00', 1, 4, 0, 1, 'd', false, false, 'req-1/4', 'SELECT', '["int4","int4"]', '[["5","5"]]', NULL);
INSERT INTO settle.journal_entry VALUES ('01a2b1f9-23f9-78c0-a6c7-35c240125d61', '2026-12-26 10:50:24.660877+00', '2026-12-26 10:50:24.661226+00', '2026-12-26 10:50:24.661337+00', 1, 8, 0, 1, 'd', false, false, 'req-1/8', 'SELECT', '["text"]', '[["é"]]', NULL);
INSERT INTO settle.journal_entry VALUES ('01a2b1f9-23f9-78c0-a6c7-35c240125d61', '2026-12-26 10:50:24.661576+00', '2026-12-26 10:50:24.661839+00', '2026-12-26 10:50:24.661942+00', 1, 9, 0, 1, 'd', false, false, 'req-1/9', 'SELECT', '["text"]', '[[null]]', NULL);
INSERT INTO settle.journal_entry VALUES ('01a2b1f9-23f9-78c0-a6c7-35c240125d61', '2026-12-26 10:50:24.662192+00', '2026-12-26 10:50:24.662452+00', '2026-12-26 10:50:24.662551+00', 1, 10, 0, 1, 'd', false, false, 'req-1/10', 'SELECT', '["text"]', '[["{\"b\":1,\"a\":[true]}"]]', NULL);
INSERT INTO settle.journal_entry VALUES ('01a2b1f9-2444-7e97-b79b-4ab3a1f5aa78', '2026-12-26 10:50:24.709611+00', '2026-12-26 10:50:24.710237+00', '2026-12-26 10:50:24.710349+00', 1, 0, 0, 1, 'd', false, false, '01a2b1f9-2444-7e97-b79b-4ab3a1f5aa78/0', 'SELECT', '["effect"]', '[["undone"]]', NULL);
INSERT INTO settle.journal_entry VALUES ('01a2b1f9-2444-7e97-b79b-4ab3a1f5aa78', '2026-12-26 10:50:24.715729+00', '2026-12-26 10:50:24.716373+00', '2026-12-26 10:50:24.716545+00', 1, 0, 0, 1, 'u', false, false, '01a2b1f9-2444-7e97-b79b-4ab3a1f5aa78/0', 'SELECT', '["effect"]', '[["undo undone"]]', NULL);
INSERT INTO settle.journal_entry VALUES ('01a2b1f9-244d-7fdb-a9be-55fe2b03e92f', '2026-12-26 10:50:24.718433+00', '2026-12-26 10:50:24.718834+00', '2026-12-26 10:50:24.718951+00', 1, 0, 0, 1, 'd', false, false, '01a2b1f9-244d-7fdb-a9be-55fe2b03e92f/0', 'SELECT', '["effect"]', '[["request"]]', NULL);
INSERT INTO settle.journal_entry VALUES ('01a2b1f9-2450-7e97-a576-620f2a587f65', '2026-12-26 10:50:24.721371+00', '2026-12-26 10:50:24.721371+00', '2026-12-26 10:50:24.721887+00', NULL, 0, 0, 1, 's', false, false, '01a2b1f9-2450-7e97-a576-620f2a587f65/0', NULL, NULL, NULL, NULL);
INSERT INTO settle.journal_entry VALUES ('01a2b1f9-244d-7fdb-a9be-55fe2b03e92f', '2026-12-26 10:50:24.735382+00', '2026-12-26 10:50:24.736195+00', '2026-12-26 10:50:24.737217+00', 1, 0, 0, 1, 'u', false, false, '01a2b1f9-244d-7fdb-a9be-55fe2b03e92f/0', 'SELECT', '["effect"]', '[["undo request"]]', NULL);
INSERT INTO settle.journal_entry VALUES ('01a2b1f9-246c-750e-afc5-122684da9a0c', '2026-12-26 10:50:24.74908+00', '2026-12-26 10:50:24.749781+00', '2026-12-26 10:50:24.749922+00', 1, 0, 0, 1, 'd', false, false, '01a2b1f9-246c-750e-afc5-122684da9a0c/0', 'SELECT', '["effect"]', '[["ran"]]', NULL);
INSERT INTO settle.journal_entry VALUES ('01a2b1f9-246d-7a2d-8c98-5332c3afe6b1', '2026-12-26 10:50:24.750958+00', '2026-12-26 10:50:24.751512+00', '2026-12-26 10:50:24.75165+00', 1, 0, 0, 1, 'd', false, false, '01a2b1f9-246d-7a2d-8c98-5332c3afe6b1/0', 'SELECT', '["effect"]', '[["undoing"]]', NULL);
INSERT INTO settle.journal_entry VALUES ('01a2b1f9-246f-7866-afb8-7e8772f148d3', '2026-12-26 10:50:24.754619+00', '2026-12-26 10:50:24.775964+00', '2026-12-26 10:50:24.776198+00', 1, 0, 0, 1, 'd', false, false, '01a2b1f9-246f-7866-afb8-7e8772f148d3/0', 'SELECT', '["effect"]', '[["before the pause"]]', NULL);
INSERT INTO settle.migration VALUES ('journal', 1, '2026-12-26 10:50:24.517494+00');
INSERT INTO settle.migration VALUES ('home', 1, '2026-12-26 10:50:24.517494+00');
INSERT INTO settle.migration VALUES ('home', 2, '2026-12-26 10:50:24.517494+00');
INSERT INTO settle.migration VALUES ('home', 3, '2026-12-26 10:50:24.517494+00');
INSERT INTO settle.migration VALUES ('home', 4, '2026-12-26 10:50:24.517494+00');
INSERT INTO settle.node VALUES (2077522632058571, 2077522632058571, 'host', 10687, '2026-12-26 10:50:24.59621+00', '2026-12-26 10:50:24.903831+00', '00:00:10', 10692, '2026-12-26 10:50:24.507392+00', false, 0, NULL, false);
INSERT INTO settle.outcome OVERRIDING SYSTEM VALUE VALUES ('01a2b1f9-23f9-78c0-a6c7-35c240125d61', 1, '2026-12-26 10:50:24.680896+00', '2026-12-26 10:50:24.68186+00', NULL, 1, 5, 5, 1, 0, 1, 0, 'd', false, false, false, 'fulfilled', 'applied', 'SELECT', '["int4","int4"]', '[["1","2"]]', NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO settle.outcome OVERRIDING SYSTEM VALUE VALUES ('01a2b1f9-23f9-78c0-a6c7-35c240125d61', 2, '2026-12-26 10:50:24.680896+00', '2026-12-26 10:50:24.68186+00', NULL, 1, 6, 6, 1, 0, 1, 0, 'd', false, false, false, 'fulfilled', 'applied', 'SELECT', '["int4","int4"]', '[["3","4"]]', NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO settle.outcome OVERRIDING SYSTEM VALUE VALUES ('01a2b1f9-23f9-78c0-a6c7-35c240125d61', 3, '2026-12-26 10:50:24.683122+00', '2026-12-26 10:50:24.68525+00', NULL, 1, 7, 7, 1, 0, 1, 0, 'd', false, false, false, 'fulfilled', 'applied', 'SELECT', '["int4","int4"]', '[["5","5"]]', NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO settle.outcome OVERRIDING SYSTEM VALUE VALUES ('01a2b1f9-2431-70dd-9b0e-67c104069a34', 4, '2026-12-26 10:50:24.694443+00', '2026-12-26 10:50:24.696273+00', NULL, 1, 33, 33, 1, 0, 1, 0, 'd', false, false, false, 'fulfilled', 'applied', 'SELECT', '["pass"]', '[[""]]', NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO settle.outcome OVERRIDING SYSTEM VALUE VALUES ('01a2b1f9-2431-70dd-9b0e-67c104069a34', 5, '2026-12-26 10:50:24.694443+00', '2026-12-26 10:50:24.696273+00', NULL, 1, 34, 34, 1, 0, 1, 0, 'd', false, false, false, 'fulfilled', 'applied', 'SELECT', '["pass"]', '[[""]]', NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO settle.outcome OVERRIDING SYSTEM VALUE VALUES ('01a2b1f9-2431-70dd-9b0e-67c104069a34', 6, '2026-12-26 10:50:24.694443+00', '2026-12-26 10:50:24.696273+00', NULL, 1, 35, 35, 1, 0, 1, 0, 'd', false, false, false, 'fulfilled', 'applied', 'SELECT', '["pass"]', '[[""]]', NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO settle.outcome OVERRIDING SYSTEM VALUE VALUES ('01a2b1f9-2431-70dd-9b0e-67c104069a34', 7, '2026-12-26 10:50:24.694443+00', '2026-12-26 10:50:24.696273+00', NULL, 1, 36, 36, 1, 0, 1, 0, 'd', false, false, false, 'fulfilled', 'applied', 'SELECT', '["pass"]', '[[""]]', NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO settle.outcome OVERRIDING SYSTEM VALUE VALUES ('01a2b1f9-2431-70dd-9b0e-67c104069a34', 8, '2026-12-26 10:50:24.694443+00', '2026-12-26 10:50:24.696273+00', NULL, 1, 37, 37, 1, 0, 1, 0, 'd', false, false, false, 'fulfilled', 'applied', 'SELECT', '["pass"]', '[[""]]', NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO settle.outcome OVERRIDING SYSTEM VALUE VALUES ('01a2b1f9-2431-70dd-9b0e-67c104069a34', 9, '2026-12-26 10:50:24.694443+00', '2026-12-26 10:50:24.696273+00', NULL, 1, 38, 38, 1, 0, 1, 0, 'd', false, false, false, 'fulfilled', 'applied', 'SELECT', '["pass"]', '[[""]]', NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO settle.outcome OVERRIDING SYSTEM VALUE VALUES ('01a2b1f9-2431-70dd-9b0e-67c104069a34', 10, '2026-12-26 10:50:24.694443+00', '2026-12-26 10:50:24.696273+00', NULL, 1, 39, 39, 1, 0, 1, 0, 'd', false, false, false, 'fulfilled', 'applied', 'SELECT', '["pass"]', '[[""]]', NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO settle.outcome OVERRIDING SYSTEM VALUE VALUES ('01a2b1f9-2431-70dd-9b0e-67c104069a34', 11, '2026-12-26 10:50:24.694443+00', '2026-12-26 10:50:24.696273+00', NULL, 1, 40, 40, 1, 0, 1, 0, 'd', false, false, false, 'fulfilled', 'applied', 'SELECT', '["pass"]', '[[""]]', NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO settle.outcome OVERRIDING SYSTEM VALUE VALUES ('01a2b1f9-2431-70dd-9b0e-67c104069a34', 12, '2026-12-26 10:50:24.694443+00', '2026-12-26 10:50:24.696273+00', NULL, 1, 41, 41, 1, 0, 1, 0, 'd', false, false, false, 'fulfilled', 'applied', 'SELECT', '["pass"]', '[[""]]', NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO settle.outcome OVERRIDING SYSTEM VALUE VALUES ('01a2b1f9-2431-70dd-9b0e-67c104069a34', 13, '2026-12-26 10:50:24.694443+00', '2026-12-26 10:50:24.696273+00', NULL, 1, 42, 42, 1, 0, 1, 0, 'd', false, false, false, 'fulfilled', 'applied', 'SELECT', '["pass"]', '[[""]]', NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO settle.outcome OVERRIDING SYSTEM VALUE VALUES ('01a2b1f9-2431-70dd-9b0e-67c104069a34', 14, '2026-12-26 10:50:24.694443+00', '2026-12-26 10:50:24.696273+00', NULL, 1, 43, 43, 1, 0, 1, 0, 'd', false, false, false, 'fulfilled', 'applied', 'SELECT', '["pass"]', '[[""]]', NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO settle.outcome OVERRIDING SYSTEM VALUE VALUES ('01a2b1f9-2431-70dd-9b0e-67c104069a34', 15, '2026-12-26 10:50:24.694443+00', '2026-12-26 10:50:24.696273+00', NULL, 1, 44, 44, 1, 0, 1, 0, 'd', false, false, false, 'fulfilled', 'applied', 'SELECT', '["pass"]', '[[""]]', NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO settle.outcome OVERRIDING SYSTEM VALUE VALUES ('01a2b1f9-2431-70dd-9b0e-67c104069a34', 16, '2026-12-26 10:50:24.694443+00', '2026-12-26 10:50:24.696273+00', NULL, 1, 45, 45, 1, 0, 1, 0, 'd', false, false, false, 'fulfilled', 'applied', 'SELECT', '["pass"]', '[[""]]', NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO settle.outcome OVERRIDING SYSTEM VALUE VALUES ('01a2b1f9-2431-70dd-9b0e-67c104069a34', 17, '2026-12-26 10:50:24.694443+00', '2026-12-26 10:50:24.696273+00', NULL, 1, 46, 46, 1, 0, 1, 0, 'd', false, false, false, 'fulfilled', 'applied', 'SELECT', '["pass"]', '[[""]]', NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO settle.outcome OVERRIDING SYSTEM VALUE VALUES ('01a2b1f9-2431-70dd-9b0e-67c104069a34', 18, '2026-12-26 10:50:24.694443+00', '2026-12-26 10:50:24.696273+00', NULL, 1, 47, 47, 1, 0, 1, 0, 'd', false, false, false, 'fulfilled', 'applied', 'SELECT', '["pass"]', '[[""]]', NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO settle.outcome OVERRIDING SYSTEM VALUE VALUES ('01a2b1f9-2431-70dd-9b0e-67c104069a34', 19, '2026-12-26 10:50:24.694443+00', '2026-12-26 10:50:24.696273+00', NULL, 1, 48, 48, 1, 0, 1, 0, 'd', false, false, false, 'fulfilled', 'applied', 'SELECT', '["pass"]', '[[""]]', NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO settle.outcome OVERRIDING SYSTEM VALUE VALUES ('01a2b1f9-2431-70dd-9b0e-67c104069a34', 20, '2026-12-26 10:50:24.694443+00', '2026-12-26 10:50:24.696273+00', NULL, 1, 49, 49, 1, 0, 1, 0, 'd', false, false, false, 'fulfilled', 'applied', 'SELECT', '["pass"]', '[[""]]', NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO settle.outcome OVERRIDING SYSTEM VALUE VALUES ('01a2b1f9-2431-70dd-9b0e-67c104069a34', 21, '2026-12-26 10:50:24.694443+00', '2026-12-26 10:50:24.696273+00', NULL, 1, 50, 50, 1, 0, 1, 0, 'd', false, false, false, 'fulfilled', 'applied', 'SELECT', '["pass"]', '[[""]]', NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO settle.outcome OVERRIDING SYSTEM VALUE VALUES ('01a2b1f9-2431-70dd-9b0e-67c104069a34', 22, '2026-12-26 10:50:24.694443+00', '2026-12-26 10:50:24.696273+00', NULL, 1, 51, 51, 1, 0, 1, 0, 'd', false, false, false, 'fulfilled', 'applied', 'SELECT', '["pass"]', '[[""]]', NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO settle.outcome OVERRIDING SYSTEM VALUE VALUES ('01a2b1f9-2431-70dd-9b0e-67c104069a34', 23, '2026-12-26 10:50:24.694443+00', '2026-12-26 10:50:24.696273+00', NULL, 1, 52, 52, 1, 0, 1, 0, 'd', false, false, false, 'fulfilled', 'applied', 'SELECT', '["pass"]', '[[""]]', NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO settle.outcome OVERRIDING SYSTEM VALUE VALUES ('01a2b1f9-2431-70dd-9b0e-67c104069a34', 24, '2026-12-26 10:50:24.694443+00', '2026-12-26 10:50:24.696273+00', NULL, 1, 53, 53, 1, 0, 1, 0, 'd', false, false, false, 'fulfilled', 'applied', 'SELECT', '["pass"]', '[[""]]', NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO settle.outcome OVERRIDING SYSTEM VALUE VALUES ('01a2b1f9-2431-70dd-9b0e-67c104069a34', 25, '2026-12-26 10:50:24.694443+00', '2026-12-26 10:50:24.696273+00', NULL, 1, 54, 54, 1, 0, 1, 0, 'd', false, false, false, 'fulfilled', 'applied', 'SELECT', '["pass"]', '[[""]]', NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO settle.outcome OVERRIDING SYSTEM VALUE VALUES ('01a2b1f9-2431-70dd-9b0e-67c104069a34', 26, '2026-12-26 10:50:24.694443+00', '2026-12-26 10:50:24.696273+00', NULL, 1, 55, 55, 1, 0, 1, 0, 'd', false, false, false, 'fulfilled', 'applied', 'SELECT', '["pass"]', '[[""]]', NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO settle.outcome OVERRIDING SYSTEM VALUE VALUES ('01a2b1f9-2431-70dd-9b0e-67c104069a34', 27, '2026-12-26 10:50:24.694443+00', '2026-12-26 10:50:24.696273+00', NULL, 1, 56, 56, 1, 0, 1, 0, 'd', false, false, false, 'fulfilled', 'applied', 'SELECT', '["pass"]', '[[""]]', NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO settle.outcome OVERRIDING SYSTEM VALUE VALUES ('01a2b1f9-2431-70dd-9b0e-67c104069a34', 28, '2026-12-26 10:50:24.694443+00', '2026-12-26 10:50:24.696273+00', NULL, 1, 57, 57, 1, 0, 1, 0, 'd', false, false, false, 'fulfilled', 'applied', 'SELECT', '["pass"]', '[[""]]', NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO settle.outcome OVERRIDING SYSTEM VALUE VALUES ('01a2b1f9-2431-70dd-9b0e-67c104069a34', 29, '2026-12-26 10:50:24.694443+00', '2026-12-26 10:50:24.696273+00', NULL, 1, 58, 58, 1, 0, 1, 0, 'd', false, false, false, 'fulfilled', 'applied', 'SELECT', '["pass"]', '[[""]]', NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO settle.outcome OVERRIDING SYSTEM VALUE VALUES ('01a2b1f9-2431-70dd-9b0e-67c104069a34', 30, '2026-12-26 10:50:24.694443+00', '2026-12-26 10:50:24.696273+00', NULL, 1, 59, 59, 1, 0, 1, 0, 'd', false, false, false, 'fulfilled', 'applied', 'SELECT', '["pass"]', '[[""]]', NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO settle.outcome OVERRIDING SYSTEM VALUE VALUES ('01a2b1f9-2431-70dd-9b0e-67c104069a34', 31, '2026-12-26 10:50:24.694443+00', '2026-12-26 10:50:24.696273+00', NULL, 1, 60, 60, 1, 0, 1, 0, 'd', false, false, false, 'fulfilled', 'applied', 'SELECT', '["pass"]', '[[""]]', NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO settle.outcome OVERRIDING SYSTEM VALUE VALUES ('01a2b1f9-2431-70dd-9b0e-67c104069a34', 32, '2026-12-26 10:50:24.694443+00', '2026-12-26 10:50:24.696273+00', NULL, 1, 61, 61, 1, 0, 1, 0, 'd', false, false, false, 'fulfilled', 'applied', 'SELECT', '["pass"]', '[[""]]', NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO settle.outcome OVERRIDING SYSTEM VALUE VALUES ('01a2b1f9-2431-70dd-9b0e-67c104069a34', 33, '2026-12-26 10:50:24.694443+00', '2026-12-26 10:50:24.696273+00', NULL, 1, 62, 62, 1, 0, 1, 0, 'd', false, false, false, 'fulfilled', 'applied', 'SELECT', '["pass"]', '[[""]]', NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO settle.outcome OVERRIDING SYSTEM VALUE VALUES ('01a2b1f9-2431-70dd-9b0e-67c104069a34', 34, '2026-12-26 10:50:24.694443+00', '2026-12-26 10:50:24.696273+00', NULL, 1, 63, 63, 1, 0, 1, 0, 'd', false, false, false, 'fulfilled', 'applied', 'SELECT', '["pass"]', '[[""]]', NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO settle.outcome OVERRIDING SYSTEM VALUE VALUES ('01a2b1f9-2431-70dd-9b0e-67c104069a34', 35, '2026-12-26 10:50:24.694443+00', '2026-12-26 10:50:24.696273+00', NULL, 1, 64, 64, 1, 0, 1, 0, 'd', false, false, false, 'fulfilled', 'applied', 'SELECT', '["pass"]', '[[""]]', NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO settle.outcome OVERRIDING SYSTEM VALUE VALUES ('01a2b1f9-2431-70dd-9b0e-67c104069a34', 36, '2026-12-26 10:50:24.697478+00', '2026-12-26 10:50:24.699082+00', NULL, 1, 65, 65, 1, 0, 1, 0, 'd', false, false, false, 'fulfilled', 'applied', 'SELECT', '["pass"]', '[[""]]', NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO settle.outcome OVERRIDING SYSTEM VALUE VALUES ('01a2b1f9-2444-7e97-b79b-4ab3a1f5aa78', 37, '2026-12-26 10:50:24.71057+00', '2026-12-26 10:50:24.711446+00', NULL, 1, 1, 1, 1, 0, 1, 0, 'd', false, false, false, 'fulfilled', 'applied', 'SELECT', '["effect"]', '[["undone"]]', NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO settle.outcome OVERRIDING SYSTEM VALUE VALUES ('01a2b1f9-2444-7e97-b79b-4ab3a1f5aa78', 38, '2026-12-26 10:50:24.712267+00', '2026-12-26 10:50:24.713036+00', NULL, NULL, 2, 2, 1, 0, 1, 0, 'd', false, false, false, 'rejected', 'none', NULL, NULL, NULL, NULL, 'sql', 'P0001', 'boom', NULL, NULL);
INSERT INTO settle.outcome OVERRIDING SYSTEM VALUE VALUES ('01a2b1f9-2444-7e97-b79b-4ab3a1f5aa78', 39, '2026-12-26 10:50:24.715142+00', '2026-12-26 10:50:24.715469+00', NULL, 1, 1, 1, 1, 0, 1, 0, 'u', false, false, false, 'fulfilled', 'undone', 'SELECT', '["effect"]', '[["undo undone"]]', NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO settle.outcome OVERRIDING SYSTEM VALUE VALUES ('01a2b1f9-244d-7fdb-a9be-55fe2b03e92f', 40, '2026-12-26 10:50:24.719263+00', '2026-12-26 10:50:24.719696+00', NULL, 1, 1, 1, 1, 0, 1, 0, 'd', false, false, false, 'fulfilled', 'applied', 'SELECT', '["effect"]', '[["request"]]', NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO settle.outcome OVERRIDING SYSTEM VALUE VALUES ('01a2b1f9-2450-7e97-a576-620f2a587f65', 41, '2026-12-26 10:50:24.721371+00', '2026-12-26 10:50:24.722603+00', NULL, NULL, 0, 0, 1, 0, 1, 0, 'd', false, false, false, 'rejected', 'unknown', NULL, NULL, NULL, NULL, 'sql', 'P0001', 'boom', NULL, NULL);
INSERT INTO settle.outcome OVERRIDING SYSTEM VALUE VALUES ('01a2b1f9-244d-7fdb-a9be-55fe2b03e92f', 42, '2026-12-26 10:50:24.734456+00', '2026-12-26 10:50:24.734927+00', NULL, 1, 1, 1, 2, 0, 1, 0, 'u', false, false, false, 'fulfilled', 'undone', 'SELECT', '["effect"]', '[["undo request"]]', NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO settle.outcome OVERRIDING SYSTEM VALUE VALUES ('01a2b1f9-246c-750e-afc5-122684da9a0c', 43, '2026-12-26 10:50:24.750212+00', '2026-12-26 10:50:24.750577+00', NULL, 1, 1, 1, 1, 0, 1, 0, 'd', false, false, false, 'fulfilled', 'applied', 'SELECT', '["effect"]', '[["ran"]]', NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO settle.outcome OVERRIDING SYSTEM VALUE VALUES ('01a2b1f9-246d-7a2d-8c98-5332c3afe6b1', 44, '2026-12-26 10:50:24.752219+00', '2026-12-26 10:50:24.754539+00', NULL, NULL, 1, 1, 1, 0, 1, 0, 'd', false, false, false, 'rejected', 'none', NULL, NULL, NULL, NULL, 'sql', 'P0001', 'boom', NULL, NULL);
INSERT INTO settle.past_round VALUES ('01a2b1f9-244d-7fdb-a9be-55fe2b03e92f', 1, '2026-12-26 10:50:24.717991+00', '2026-12-26 10:50:24.719985+00', '2026-12-26 10:50:24.720009+00', 'fulfilled', NULL);
INSERT INTO settle.progress VALUES ('01a2b1f9-23f9-78c0-a6c7-35c240125d61', NULL, '2026-12-26 10:50:24.633547+00', NULL, NULL, '2026-12-26 10:50:24.68666+00', '2026-12-26 10:50:24.686696+00', NULL, NULL, 0, 1, 0, 1, NULL, NULL, 11, 0, 0, 11, 0, 0, 11, 0, 0, 0, 0, true, false, false, false, 'default', 'fulfilled', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO settle.progress VALUES ('01a2b1f9-2431-70dd-9b0e-67c104069a34', NULL, '2026-12-26 10:50:24.689054+00', NULL, NULL, '2026-12-26 10:50:24.699513+00', '2026-12-26 10:50:24.699535+00', NULL, NULL, 0, 1, 0, 1, NULL, NULL, 66, 0, 0, 66, 0, 0, 66, 0, 0, 0, 0, true, false, false, false, 'default', 'fulfilled', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO settle.progress VALUES ('01a2b1f9-2444-7e97-b79b-4ab3a1f5aa78', NULL, '2026-12-26 10:50:24.708912+00', NULL, NULL, '2026-12-26 10:50:24.713052+00', '2026-12-26 10:50:24.716722+00', NULL, NULL, 0, 1, 0, 1, NULL, 2, 3, 0, 0, 2, 1, 0, 0, 2, 0, 0, 0, true, false, false, false, 'default', 'rejected', 'job_rejected', 'P0001', 'boom', NULL, NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO settle.progress VALUES ('01a2b1f9-2450-7e97-a576-620f2a587f65', NULL, '2026-12-26 10:50:24.720912+00', NULL, NULL, '2026-12-26 10:50:24.722613+00', '2026-12-26 10:50:24.722652+00', NULL, NULL, 0, 1, 0, 1, NULL, 0, 1, 0, 0, 0, 1, 0, 0, 0, 1, 0, 0, true, false, false, false, 'default', 'rejected', 'job_rejected', 'P0001', 'boom', NULL, NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO settle.progress VALUES ('01a2b1f9-244d-7fdb-a9be-55fe2b03e92f', NULL, '2026-12-26 10:50:24.728781+00', NULL, NULL, '2026-12-26 10:50:24.728781+00', '2026-12-26 10:50:24.737435+00', NULL, NULL, 0, 1, 0, 2, NULL, NULL, 2, 0, 0, 2, 0, 0, 0, 2, 0, 0, 0, true, false, false, false, 'default', 'rejected', 'undone', NULL, 'undone on request', NULL, NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO settle.progress VALUES ('01a2b1f9-246c-750e-afc5-122684da9a0c', 2077522632058571, '2026-12-26 10:50:24.748316+00', NULL, NULL, NULL, NULL, NULL, NULL, 0, 1, 0, 1, NULL, NULL, 4, 1, 1, 2, 0, 0, 2, 0, 0, 0, 0, true, false, false, false, 'default', 'pending', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, '{"running":[{"job":2,"jobs":1,"name":"b","undo":false,"target":"other","attempt":1,"phase":"running","started_at":"2026-12-26T10:50:24.752550Z","pid":10699}],"waiting_for":[]}');
INSERT INTO settle.progress VALUES ('01a2b1f9-246d-7a2d-8c98-5332c3afe6b1', 2077522632058571, '2026-12-26 10:50:24.749636+00', NULL, NULL, '2026-12-26 10:50:24.754549+00', NULL, NULL, NULL, 0, 1, 0, 1, NULL, 1, 2, 0, 0, 1, 1, 0, 1, 0, 0, 0, 0, true, false, false, false, 'default', 'rejected', 'job_rejected', 'P0001', 'boom', NULL, NULL, NULL, NULL, NULL, NULL, '{"running":[{"job":0,"jobs":1,"name":null,"undo":true,"target":"default","attempt":1,"phase":"running","started_at":"2026-12-26T10:50:24.765632Z","pid":10704}],"waiting_for":[]}');
INSERT INTO settle.progress VALUES ('01a2b1f9-246f-7866-afb8-7e8772f148d3', NULL, '2026-12-26 10:50:24.751525+00', NULL, NULL, NULL, NULL, NULL, NULL, 0, 1, 0, 1, NULL, NULL, 2, 1, 0, 1, 0, 0, 1, 0, 0, 0, 0, true, false, false, false, 'default', 'pending', NULL, NULL, NULL, NULL, NULL, 'request', NULL, NULL, NULL, NULL);
INSERT INTO settle.request OVERRIDING SYSTEM VALUE VALUES (1, '2026-12-26 10:50:24.974599+00', NULL, NULL, NULL, 'shop', 'submit', 'filed', '{"key": "filed", "jobs": [{"sql": "SELECT effect($1, $2)", "params": ["filed", null]}], "retain": "forever", "concurrency": 1}', NULL, NULL);
INSERT INTO settle.spec VALUES ('01a2b1f9-23f9-78c0-a6c7-35c240125d61', '2026-12-26 10:50:24.633547+00', NULL, 1, 'fulfilled', 'req-1', 'alice', 'all', '\x01feb106e5f86426456ac2b183cc12eb125ad9a7ef736f8da6f91d01bcfe629d13', '{"entries":[{"first_job":0,"row_count":1,"targets":["default"]},{"first_job":1,"row_count":1,"targets":["default"],"sql":"SELECT effect(''after '' || $1)"},{"first_job":2,"row_count":3,"targets":["default","other"]},{"first_job":8,"row_count":3,"targets":["default"]}]}', '\x7b226b6579223a202266756c66696c6c6564222c20226a6f6273223a205b7b2273716c223a202253454c454354206566666563742824312c20243229222c2022706172616d73223a205b2266756c66696c6c6564222c206e756c6c5d2c20226e616d65223a20226669727374222c20226b6579223a20226f6e6365227d2c207b2263616c6c223a2022616464222c2022706172616d73223a205b7b2224726573756c74223a202266697273742e656666656374227d5d2c20226166746572223a205b226669727374225d7d2c207b2273716c223a202253454c4543542024313a3a696e742c2024323a3a696e74222c202272616e6765223a207b2266726f6d223a20312c2022746f223a20352c202273746570223a20327d2c20226261746368223a20322c202274617267657473223a205b222a225d7d2c207b2273716c223a202253454c4543542024313a3a74657874222c202265616368223a205b5b225c7530306539225d2c205b6e756c6c5d2c205b7b2262223a20312c202261223a205b747275655d7d5d5d7d5d2c2022636f7272656c6174696f6e5f6964223a20227265712d31222c202272657461696e223a2022666f7265766572222c2022636f6e63757272656e6379223a20317d');
INSERT INTO settle.spec VALUES ('01a2b1f9-2431-70dd-9b0e-67c104069a34', '2026-12-26 10:50:24.689054+00', NULL, 1, 'batched', '01a2b1f9-2431-70dd-9b0e-67c104069a34', 'alice', 'all', '\x01faa0aa2813cbbd791088e53cbd29846c79b8cdcaa6519b8f638f7681e0ef7c21', '{"entries":[{"first_job":0,"row_count":33,"targets":["default","other"]}]}', '\x7b226b6579223a202262617463686564222c20226a6f6273223a205b7b2273716c223a202253454c4543542070617373286c656173742824313a3a696e742c2024323a3a696e742929222c20226261746368223a2033322c202272616e6765223a207b2266726f6d223a20312c2022746f223a2033332c202273746570223a20317d2c202274617267657473223a205b2264656661756c74222c20226f74686572225d7d5d2c202272657461696e223a2022666f7265766572222c2022636f6e63757272656e6379223a20317d');
INSERT INTO settle.spec VALUES ('01a2b1f9-2444-7e97-b79b-4ab3a1f5aa78', '2026-12-26 10:50:24.708912+00', NULL, 1, 'undone', '01a2b1f9-2444-7e97-b79b-4ab3a1f5aa78', 'alice', 'all', '\x0157fb86640dbffe22d1a29d834f07b795506e03324e2c1587d1f1f78e6321d3a9', '{"entries":[{"first_job":0,"row_count":1,"targets":["default","other"]},{"first_job":2,"row_count":1,"targets":["default"]}]}', '\x7b226b6579223a2022756e646f6e65222c20226a6f6273223a205b7b2273716c223a202253454c454354206566666563742824312c20243229222c2022706172616d73223a205b22756e646f6e65222c206e756c6c5d2c2022756e646f223a207b2273716c223a202253454c454354206566666563742824312c20243229222c2022706172616d73223a205b22756e646f20756e646f6e65222c206e756c6c5d7d2c20226e616d65223a202261222c202274617267657473223a205b2264656661756c74222c20226f74686572225d7d2c207b2273716c223a202253454c454354206661696c2824312c2024322c20243329222c2022706172616d73223a205b22626f6f6d222c206e756c6c2c20225030303031225d2c20226166746572223a205b2261225d7d5d2c202272657461696e223a2022666f7265766572222c2022636f6e63757272656e6379223a20317d');
INSERT INTO settle.spec VALUES ('01a2b1f9-244d-7fdb-a9be-55fe2b03e92f', '2026-12-26 10:50:24.717991+00', NULL, 1, 'undone-on-request', '01a2b1f9-244d-7fdb-a9be-55fe2b03e92f', 'alice', 'all', '\x01df4b5d38e6d9d3da83c27f773c888c2e5fc1deeffef14dd9262d3e2ef30369d8', '{"entries":[{"first_job":0,"row_count":1,"targets":["default","other"]}]}', '\x7b226b6579223a2022756e646f6e652d6f6e2d72657175657374222c20226a6f6273223a205b7b2273716c223a202253454c454354206566666563742824312c20243229222c2022706172616d73223a205b2272657175657374222c206e756c6c5d2c2022756e646f223a207b2273716c223a202253454c454354206566666563742824312c20243229222c2022706172616d73223a205b22756e646f2072657175657374222c206e756c6c5d7d2c202274617267657473223a205b2264656661756c74222c20226f74686572225d7d5d2c202272657461696e223a2022666f7265766572222c2022636f6e63757272656e6379223a20317d');
INSERT INTO settle.spec VALUES ('01a2b1f9-2450-7e97-a576-620f2a587f65', '2026-12-26 10:50:24.720912+00', NULL, 1, 'unknown', '01a2b1f9-2450-7e97-a576-620f2a587f65', 'alice', 'all', '\x01b85e9228ce70fae3ba8b448e3ac0788cf0fa9b36d7e18047bfe8d5781b520e35', '{"entries":[{"first_job":0,"row_count":1,"targets":["default"]}]}', '\x7b226b6579223a2022756e6b6e6f776e222c20226a6f6273223a205b7b2273716c223a202253454c454354206661696c2824312c2024322c20243329222c2022706172616d73223a205b22626f6f6d222c206e756c6c2c20225030303031225d2c20227472616e73616374696f6e616c223a2066616c73657d5d2c202272657461696e223a2022666f7265766572222c2022636f6e63757272656e6379223a20317d');
INSERT INTO settle.spec VALUES ('01a2b1f9-246c-750e-afc5-122684da9a0c', '2026-12-26 10:50:24.748316+00', NULL, 1, 'running', '01a2b1f9-246c-750e-afc5-122684da9a0c', 'alice', 'all', '\x01efa538e94e6e041e169ec93138ea18d9cbe5807cadb7327f8c786b8c8d5b8c03', '{"entries":[{"first_job":0,"row_count":1,"targets":["default","other"]},{"first_job":2,"row_count":1,"targets":["other"]},{"first_job":3,"row_count":1,"targets":["default"]}]}', '\x7b226b6579223a202272756e6e696e67222c20226a6f6273223a205b7b2273716c223a202253454c454354206566666563742824312c20243229222c2022706172616d73223a205b2272616e222c206e756c6c5d2c20226e616d65223a202261222c202274617267657473223a205b2264656661756c74222c20226f74686572225d7d2c207b2273716c223a202253454c454354206566666563742824312c20243229222c2022706172616d73223a205b2272756e6e696e67222c20315d2c2022746172676574223a20226f74686572222c20226e616d65223a202262222c20226166746572223a205b2261225d7d2c207b2273716c223a202253454c454354206566666563742824312c20243229222c2022706172616d73223a205b2277616974696e67222c206e756c6c5d2c20226166746572223a205b2262225d7d5d2c202272657461696e223a2022666f7265766572222c2022636f6e63757272656e6379223a20317d');
INSERT INTO settle.spec VALUES ('01a2b1f9-246d-7a2d-8c98-5332c3afe6b1', '2026-12-26 10:50:24.749636+00', NULL, 1, 'undoing', '01a2b1f9-246d-7a2d-8c98-5332c3afe6b1', 'alice', 'all', '\x01bb5da805c9739ec970d428c6dfbc57866ba91544d6d5cec6cb28525617993890', '{"entries":[{"first_job":0,"row_count":1,"targets":["default"]},{"first_job":1,"row_count":1,"targets":["default"]}]}', '\x7b226b6579223a2022756e646f696e67222c20226a6f6273223a205b7b2273716c223a202253454c454354206566666563742824312c20243229222c2022706172616d73223a205b22756e646f696e67222c206e756c6c5d2c2022756e646f223a207b2273716c223a202253454c454354206566666563742824312c20243229222c2022706172616d73223a205b22756e646f20756e646f696e67222c20325d7d7d2c207b2273716c223a202253454c454354206661696c2824312c2024322c20243329222c2022706172616d73223a205b22626f6f6d222c206e756c6c2c20225030303031225d7d5d2c202272657461696e223a2022666f7265766572222c2022636f6e63757272656e6379223a20317d');
INSERT INTO settle.spec VALUES ('01a2b1f9-246f-7866-afb8-7e8772f148d3', '2026-12-26 10:50:24.751525+00', NULL, 1, 'paused', '01a2b1f9-246f-7866-afb8-7e8772f148d3', 'alice', 'all', '\x01af7631104d2fac42e1ed378a3dadf556fc2376a8a3d46f53b6d354ba064ed1db', '{"entries":[{"first_job":0,"row_count":1,"targets":["default"]},{"first_job":1,"row_count":1,"targets":["default"]}]}', '\x7b226b6579223a2022706175736564222c20226a6f6273223a205b7b2273716c223a202253454c454354206566666563742824312c20243229222c2022706172616d73223a205b226265666f726520746865207061757365222c20335d7d2c207b2273716c223a202253454c454354206566666563742824312c20243229222c2022706172616d73223a205b22706175736564222c206e756c6c5d7d5d2c202272657461696e223a2022666f7265766572222c2022636f6e63757272656e6379223a20317d');
SELECT pg_catalog.setval('settle.outcome_seq_seq', 44, true);
SELECT pg_catalog.setval('settle.request_id_seq', 1, true);
ALTER TABLE ONLY settle.attachment
    ADD CONSTRAINT attachment_pkey PRIMARY KEY (group_id, correlation_id);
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
ALTER TABLE ONLY settle.node
    ADD CONSTRAINT node_pkey PRIMARY KEY (id);
ALTER TABLE ONLY settle.spec
    ADD CONSTRAINT one_group_a_key UNIQUE (key);
ALTER TABLE ONLY settle.outcome
    ADD CONSTRAINT outcome_pkey PRIMARY KEY (group_id, first, seq);
ALTER TABLE ONLY settle.journal_batch
    ADD CONSTRAINT overlap_commits_once EXCLUDE USING gist (((regexp_replace(replace((group_id)::text, '-'::text, ''::text), '(....)(?!$)'::text, '\1:'::text, 'g'::text))::inet) inet_ops WITH =, steps WITH &&);
ALTER TABLE ONLY settle.past_round
    ADD CONSTRAINT past_round_pkey PRIMARY KEY (group_id, round);
ALTER TABLE ONLY settle.progress
    ADD CONSTRAINT progress_pkey PRIMARY KEY (id);
ALTER TABLE ONLY settle.queue
    ADD CONSTRAINT queue_pkey PRIMARY KEY (name);
ALTER TABLE ONLY settle.request
    ADD CONSTRAINT request_pkey PRIMARY KEY (id);
ALTER TABLE ONLY settle.signal
    ADD CONSTRAINT signal_pkey PRIMARY KEY (name, submitter);
ALTER TABLE ONLY settle.spec_part
    ADD CONSTRAINT spec_part_pkey PRIMARY KEY (group_id, part);
ALTER TABLE ONLY settle.spec
    ADD CONSTRAINT spec_pkey PRIMARY KEY (id);
ALTER TABLE ONLY settle.journal_entry
    ADD CONSTRAINT step_commits_once PRIMARY KEY (group_id, job, generation, kind);
CREATE INDEX attachment_by_correlation_id ON settle.attachment USING btree (correlation_id);
CREATE INDEX job_key_age ON settle.job_key USING btree (claimed_at);
CREATE INDEX outcome_ranges ON settle.outcome USING btree (group_id, first) WHERE (last > first);
CREATE INDEX progress_expiring ON settle.progress USING btree (expires_at) WHERE (expires_at IS NOT NULL);
CREATE INDEX progress_listening ON settle.progress USING gin (signals) WITH (fastupdate=off) WHERE ((signals IS NOT NULL) AND (settled_at IS NULL));
CREATE INDEX progress_ordered ON settle.progress USING btree (owner) WHERE ordered;
CREATE INDEX progress_owned ON settle.progress USING btree (owner) WHERE (owner IS NOT NULL);
CREATE INDEX progress_sleeping ON settle.progress USING btree (GREATEST(start_at, rests_until)) WHERE (NOT due);
CREATE INDEX progress_stopping ON settle.progress USING btree (stop_at) WHERE ((stop_at IS NOT NULL) AND (owner IS NULL) AND (settled_at IS NULL) AND (crashes < 6));
CREATE INDEX progress_troubled ON settle.progress USING btree (id) WHERE ((verdict = 'rejected'::text) OR (unknown > 0));
CREATE INDEX progress_unowned ON settle.progress USING btree ((((due AND (paused IS NULL)))::integer), queue, priority DESC, id) WHERE ((owner IS NULL) AND (settled_at IS NULL));
CREATE INDEX request_age ON settle.request USING btree (handled_at) WHERE (handled_at IS NOT NULL);
CREATE INDEX request_by_key ON settle.request USING btree (key);
CREATE INDEX request_claimed ON settle.request USING btree (node, id) WHERE ((handled_at IS NULL) AND (node IS NOT NULL));
CREATE INDEX request_pending ON settle.request USING btree (id) WHERE (handled_at IS NULL);
CREATE INDEX signal_age ON settle.signal USING btree (aborted_at);
CREATE INDEX spec_by_correlation_id ON settle.spec USING btree (correlation_id);
CREATE TRIGGER deletion INSTEAD OF DELETE ON settle.journal FOR EACH ROW EXECUTE FUNCTION settle.delete_from_journal();
CREATE CONSTRAINT TRIGGER ring AFTER INSERT ON settle.request DEFERRABLE INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION settle.ring();
REVOKE ALL ON FUNCTION settle.abort(key text, reason text) FROM PUBLIC;
REVOKE ALL ON FUNCTION settle.file_request(the_method text, the_key text, the_argument text) FROM PUBLIC;
REVOKE ALL ON FUNCTION settle.submit(document json) FROM PUBLIC;
