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
CREATE FUNCTION settle.begin_repetition(correlation_id text) RETURNS boolean
    LANGUAGE plpgsql
    AS $$
DECLARE
    noted   pg_catalog.text := pg_catalog.current_setting('settle.parsed_under');
    present pg_catalog.text :=
        CASE WHEN pg_catalog.starts_with(noted, 'n') THEN 'n' ELSE 'l'
            || pg_catalog.current_setting('TimeZone')
            || pg_catalog.current_setting('timezone_abbreviations')
            || pg_catalog.current_setting('DateStyle')
            || pg_catalog.current_setting('IntervalStyle')
            || pg_catalog.current_setting('extra_float_digits')
            || pg_catalog.current_setting('lc_monetary')
            || pg_catalog.current_setting('standard_conforming_strings')
            || pg_catalog.current_setting('array_nulls')
            || pg_catalog.current_setting('xmloption')
            || pg_catalog.current_setting('transform_null_equals') END
        || current_user || ' ' || pg_catalog.current_setting('search_path') || ' '
        -- These count the session's own DDL. The oids of catalogs are the same on every server.
        || (pg_catalog.pg_stat_get_xact_tuples_inserted(2608)       -- pg_depend
            + pg_catalog.pg_stat_get_xact_tuples_deleted(2608)
            + pg_catalog.pg_stat_get_xact_tuples_inserted(1255)     -- pg_proc
            + pg_catalog.pg_stat_get_xact_tuples_updated(1255)
            + pg_catalog.pg_stat_get_xact_tuples_deleted(1255)
            + pg_catalog.pg_stat_get_xact_tuples_updated(1247)      -- pg_type
            + pg_catalog.pg_stat_get_xact_tuples_updated(1249)      -- pg_attribute
            + pg_catalog.pg_stat_get_xact_tuples_updated(2615)      -- pg_namespace
           )::pg_catalog.text;
BEGIN
    RETURN pg_catalog.set_config('application_name', pg_catalog.set_config(
               'settle.correlation_id', correlation_id, true)::pg_catalog.name, true) IS NOT NULL
       AND (present = noted
            OR noted IN ('n', 'l') AND pg_catalog.current_setting('track_counts') = 'on'
               AND pg_catalog.set_config('settle.parsed_under', present, true) IS NOT NULL);
END $$;
CREATE DOMAIN settle.job_identity AS text
	CONSTRAINT parse_is_fresh CHECK (settle.begin_repetition(VALUE));
CREATE TYPE settle.named_object AS (
	catalog oid,
	id oid,
	schema text,
	name text,
	state text
);
CREATE FUNCTION settle.able_node(needed text[], me bigint) RETURNS SETOF bigint
    LANGUAGE sql STABLE
    AS $$ SELECT node FROM settle.live_targets WHERE needed <@ targets ORDER BY node <> me LIMIT 1 $$;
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
CREATE FUNCTION settle.activity(the_pid integer) RETURNS TABLE(pid integer, backend_start timestamp with time zone, login_role oid)
    LANGUAGE sql
    SET role TO 'none'
    AS $$
    SELECT a.pid, a.backend_start, a.usesysid
    FROM pg_catalog.pg_stat_get_activity(the_pid) a JOIN pg_catalog.pg_database d ON d.oid = a.datid
    WHERE d.datname = pg_catalog.current_database()
$$;
CREATE FUNCTION settle.add_waits(the_group uuid, keys text[]) RETURNS void
    LANGUAGE plpgsql
    AS $$
BEGIN
    IF EXISTS (SELECT FROM settle.progress WHERE id = the_group) THEN
        INSERT INTO settle.wait (group_id, awaited_id, key)
        SELECT the_group, coalesce((SELECT id FROM settle.spec WHERE key = k),
                                   pg_catalog.gen_random_uuid()), k
        FROM (SELECT DISTINCT pg_catalog.unnest(keys) AS k) listed;
        PERFORM settle.begin_waiting(the_group);
    END IF;
END $$;
CREATE FUNCTION settle.adopt(me bigint, urgent_room integer, room integer, offers jsonb) RETURNS TABLE(offer_number integer, visited text, more boolean)
    LANGUAGE plpgsql
    AS $$
DECLARE
    mine       text[] := settle.targets_of(me);
    urgent     uuid[];
    ids        uuid[] := '{}';
    taken      uuid[];
    offer      record;
    head       settle.ready;
    round      record;
    most       integer;
    unfinished text[] := '{}';
    line       text;
BEGIN
    urgent := ARRAY(
        SELECT id FROM settle.progress p
        WHERE stop_at <= pg_catalog.now() AND owner IS NULL AND settled_at IS NULL AND crashes < 6
          AND NOT (behind AND stopped) AND settle.may_stop(targets, deferrals, rests_until, mine)
          -- Undos count against a queue's limit, which only the node that runs it can keep.
          AND NOT (applied > 0 AND EXISTS (SELECT FROM settle.queue q
                                           WHERE q.name = p.queue AND q.owner <> me))
        ORDER BY stop_at LIMIT urgent_room FOR UPDATE SKIP LOCKED);
    offer_number := -1;
    FOR offer IN SELECT * FROM pg_catalog.jsonb_to_recordset(offers) AS o (
        queue text, targets text, deferred boolean, priority integer, after text, room integer,
        tenants integer, room_of_each integer, rooms jsonb, yields boolean)
    LOOP
        EXIT WHEN room <= 0;
        offer_number := offer_number + 1;
        head.queue := offer.queue;
        head.targets := pg_catalog.string_to_array(offer.targets, ',');
        head.targets_hash := pg_catalog.hash_array_extended(head.targets, 0);
        head.deferred := offer.deferred::integer;
        head.rank := ~offer.priority;
        line := ROW(head.queue, head.targets_hash, head.deferred);
        CONTINUE WHEN offer.yields AND line = ANY (unfinished);
        CONTINUE WHEN (head.targets <@ mine AND settle.may_run(me, head.queue)) IS NOT TRUE;
        round := settle.go_round(head, offer.after, least(offer.tenants, room), offer.rooms);
        offer.room := greatest(least(offer.room, room) / greatest(round.with_room, 1), 1);
        FOREACH visited IN ARRAY round.tenants LOOP
            most := least(offer.room, coalesce((offer.rooms -> visited)::integer, offer.room_of_each));
            taken := CASE WHEN most > 0 THEN ARRAY(
                SELECT r.id FROM settle.ready r
                WHERE r.queue = head.queue AND r.targets_hash = head.targets_hash
                  AND r.deferred = head.deferred AND r.rank = head.rank
                  AND r.tenant = visited COLLATE "C"
                ORDER BY r.deferrals, r.id LIMIT most FOR UPDATE SKIP LOCKED) ELSE '{}' END;
            ids := ids || taken;
            room := room - pg_catalog.cardinality(taken);
            more := pg_catalog.cardinality(taken) = most;
            IF more OR NOT round.whole THEN
                unfinished := pg_catalog.array_append(unfinished, line);
            END IF;
            RETURN NEXT;
        END LOOP;
        IF round.whole THEN
            visited := NULL;
            RETURN NEXT;
        END IF;
    END LOOP;
    ids := urgent || ids;
    IF ids <> '{}' THEN
        UPDATE settle.progress SET owner = me, due = true, rests_since = NULL, term = term + 1
        WHERE id = ANY (ids);
        PERFORM settle.heed_signals(ids, me);
    END IF;
    PERFORM pg_catalog.set_config('settle.adopted', ids::text, true);
END $$;
CREATE FUNCTION settle.adopt_files(history_name text, schema_name text, adopted_from text, files jsonb) RETURNS void
    LANGUAGE plpgsql
    SET search_path TO 'pg_catalog'
    AS $$
DECLARE
    known uuid;
    is_free boolean := pg_try_advisory_xact_lock(1936028789, settle.history_lock(history_name, schema_name));
BEGIN
    known := settle.find_history(history_name, schema_name,
        coalesce(to_regnamespace(quote_ident(schema_name))::oid, 0), settle.history_stamp());
    -- Another command has done the same, and may be busy with the next file for a long time.
    IF NOT is_free AND known IS NOT NULL AND NOT EXISTS (
            SELECT version, checksum FROM jsonb_to_recordset(files) AS r (version text, checksum text)
            EXCEPT SELECT version, checksum FROM settle.history_file WHERE history_id = known) THEN
        RETURN;
    END IF;
    IF NOT is_free THEN
        RAISE 'another command is migrating this schema' USING ERRCODE = 'lock_not_available';
    END IF;
    IF known IS NULL AND adopted_from IS NULL THEN
        RAISE 'the schema is not the one that the history was written for; run `settle migrate` again';
    END IF;
    known := settle.keep_history(known, history_name, schema_name);
    IF schema_name = 'public' AND adopted_from IS NOT NULL AND files <> '[]' THEN
        PERFORM settle.note_schemas(known, ARRAY(SELECT settle.schemas_without_history()
            UNION SELECT namespace FROM settle.history_schema WHERE history_id = known));
    END IF;
    UPDATE settle.history SET origin = adopted_from WHERE id = known AND adopted_from IS NOT NULL;
    INSERT INTO settle.history_file AS f (history_id, version, name, checksum, is_whole, correlation_id)
    SELECT known, version, name, checksum, true, current_setting('settle.correlation_id', true)
    FROM jsonb_to_recordset(files) AS r (version text, name text, checksum text)
    ON CONFLICT (history_id, version) DO UPDATE SET name = excluded.name, checksum = excluded.checksum
    WHERE adopted_from IS NULL AND f.is_whole;
END $$;
CREATE FUNCTION settle.adopt_own(me bigint, own uuid[], urgent_room integer, room integer) RETURNS void
    LANGUAGE plpgsql
    AS $$
DECLARE
    mine    text[] := settle.targets_of(me);
    limited text[] := ARRAY(SELECT name FROM settle.queue
                            WHERE owner IS NOT NULL OR concurrency > 0 OR rate > 0);
    ids     uuid[];
BEGIN
    ids := ARRAY(
        SELECT id FROM settle.progress
        WHERE id = ANY (own) AND owner IS NULL AND settled_at IS NULL
          AND stop_at <= pg_catalog.now() AND crashes < 6 AND NOT (behind AND stopped)
          AND settle.may_stop(targets, deferrals, rests_until, mine)
          AND NOT (applied > 0 AND queue = ANY (limited))
        ORDER BY stop_at LIMIT urgent_room FOR UPDATE SKIP LOCKED);
    ids := ids || ARRAY(
        SELECT id FROM settle.progress
        WHERE id = ANY (own) AND id <> ALL (ids) AND owner IS NULL AND settled_at IS NULL
          AND (due OR NOT behind AND greatest(start_at, rests_until) <= pg_catalog.now())
          AND paused IS NULL AND targets <@ mine
          AND queue <> ALL (limited) AND settle.may_run(me, queue)
        ORDER BY priority DESC, id LIMIT room FOR UPDATE SKIP LOCKED);
    IF ids <> '{}' THEN
        UPDATE settle.progress SET owner = me, due = true, rests_since = NULL, term = term + 1
        WHERE id = ANY (ids);
        PERFORM settle.heed_signals(ids, me);
    END IF;
    PERFORM pg_catalog.set_config('settle.adopted', ids::text, true);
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
CREATE FUNCTION settle.advance_schedule(the_name text, the_stamp uuid, plan jsonb, keys_kept boolean) RETURNS boolean
    LANGUAGE plpgsql
    AS $$
DECLARE
    s        settle.schedule;
    r        settle.slot;
    advanced boolean;
BEGIN
    SELECT * INTO s FROM settle.schedule WHERE name = the_name AND stamp = the_stamp
    FOR UPDATE SKIP LOCKED;
    advanced := FOUND;
    IF advanced THEN
        UPDATE settle.schedule
        SET stamp = DEFAULT, (counted_to, last_slot, next_slot, due_at, resumed_at, planned_at) = (
            SELECT counted_to, last_slot, next_slot, due_at, resumed_at, planned_at
            FROM pg_catalog.jsonb_populate_record(NULL::settle.schedule, plan))
        WHERE name = the_name;
        FOR r IN SELECT * FROM pg_catalog.jsonb_populate_recordset(NULL::settle.slot, plan -> 'records')
        LOOP
            r.schedule := the_name;
            IF r.state = 'queued' AND settle.is_forgotten(s, r.previous_slot, r.slot, keys_kept) THEN
                r.state := 'skipped';
                r.reason := 'forgotten';
            END IF;
            IF settle.record_slot(r) AND r.slot = (plan ->> 'replacing')::timestamptz THEN
                PERFORM settle.replace_runs(s, r.slot);
            END IF;
        END LOOP;
    END IF;
    PERFORM pg_catalog.set_config('settle.advanced', advanced::text, true),
            pg_catalog.set_config('settle.cleared', (advanced AND EXISTS (
                SELECT FROM settle.slot WHERE schedule = the_name AND state <> 'skipped'
                  AND slot = (plan ->> 'start')::timestamptz AND group_id IS NULL))::text, true);
    RETURN advanced;
END $$;
CREATE FUNCTION settle.advance_sequences(me bigint, names text[]) RETURNS boolean
    LANGUAGE plpgsql
    AS $$
DECLARE
    next_name text;
    head      settle.progress;
    advanced  boolean := false;
BEGIN
    FOR next_name IN SELECT DISTINCT pg_catalog.unnest(names) LOOP
        head := settle.head_of(next_name);
        CONTINUE WHEN (head.behind AND NOT head.awaits AND head.settled_at IS NULL) IS NOT TRUE;
        advanced := true;
        IF settle.let_start(head.id)
           OR EXISTS (SELECT FROM settle.queue WHERE name = head.queue AND owner <> me)
           OR NOT EXISTS (SELECT FROM settle.live_targets
                          WHERE node = me AND head.targets <@ targets) THEN
            NOTIFY settle;
        END IF;
    END LOOP;
    RETURN advanced;
END $$;
CREATE FUNCTION settle.awaited_key(the_group uuid, unowned boolean) RETURNS text
    LANGUAGE plpgsql STABLE
    AS $$
BEGIN
    RETURN (SELECT min(key) FROM settle.wait w WHERE group_id = the_group AND NOT met
            AND (NOT unowned OR (SELECT owner IS NULL FROM settle.progress WHERE id = w.awaited_id)));
END $$;
CREATE FUNCTION settle.backend_alive(the_pid integer, started timestamp with time zone, the_role oid DEFAULT NULL::oid) RETURNS boolean
    LANGUAGE sql
    SET role TO 'none'
    AS $$
    SELECT EXISTS (SELECT FROM pg_catalog.pg_stat_get_activity(the_pid) a
                   JOIN pg_catalog.pg_database d ON d.oid = a.datid
                   WHERE d.datname = pg_catalog.current_database()
                     AND coalesce(a.backend_start = started,
                                  a.usesysid = coalesce(the_role, a.usesysid)))
$$;
CREATE FUNCTION settle.backfill_schedule(the_name text, the_user text, was timestamp with time zone, slots timestamp with time zone[], previous timestamp with time zone[], keys_kept boolean, most integer, OUT problem text, OUT added integer) RETURNS record
    LANGUAGE plpgsql
    AS $$
DECLARE
    states text[];
    first  bigint;
BEGIN
    problem := settle.lock_schedule(the_name, the_user);
    states := ARRAY(SELECT its_state FROM settle.slot_states(the_name, slots, previous, keys_kept));
    added := pg_catalog.cardinality(pg_catalog.array_positions(states, 'missing'));
    problem := coalesce(problem, CASE
        WHEN (SELECT changed_at FROM settle.schedule WHERE name = the_name) <> was THEN 'stale'
        WHEN 'forgotten' = ANY (states) THEN 'forgotten'
        WHEN added + (SELECT count(*) FROM settle.open_slot WHERE schedule = the_name
                      AND state = 'queued') > most THEN 'full' END);
    IF problem IS NOT NULL OR added = 0 THEN
        RETURN;
    END IF;
    UPDATE settle.schedule SET last_number = last_number + added WHERE name = the_name
    RETURNING last_number - added INTO first;
    -- With OFFSET 0 all look-ups come before the sort, and need not pass over the new rows.
    INSERT INTO settle.slot (schedule, number, slot, last_slot, slots, previous_slot, cause, state)
    SELECT the_name, first + row_number() OVER (ORDER BY the_slot), the_slot, the_slot, 1, begins,
           'backfill', 'queued'
    FROM (SELECT the_slot, greatest(its_previous, settle.last_run(the_name, the_slot)) AS begins
          FROM settle.slot_states(the_name, slots, previous, keys_kept) WHERE its_state = 'missing'
          OFFSET 0) missing;
    PERFORM settle.wake_schedule(the_name);
END $$;
CREATE FUNCTION settle.bare_shape(the_table regclass) RETURNS bigint
    LANGUAGE plpgsql IMMUTABLE
    SET search_path TO 'pg_catalog', 'pg_temp'
    SET plan_cache_mode TO 'force_generic_plan'
    SET jit TO 'off'
    AS $$
DECLARE
    trees   text;
    type_id oid;
BEGIN
    -- At a stricter level the snapshot may be older than the lock.
    IF current_setting('transaction_isolation') <> 'read committed'
       OR NOT EXISTS (SELECT FROM pg_class WHERE oid = the_table AND relkind = 'r'
                      AND relpersistence <> 't'
                      AND NOT (relispartition OR relhasrules OR relrowsecurity))
       -- What is left checks a foreign key to another table, at once.
       OR EXISTS (SELECT FROM pg_trigger WHERE tgrelid = the_table AND tgtype & 4 <> 0
                  AND (NOT tgisinternal OR tgdeferrable OR tgconstrrelid = the_table)) THEN
        RETURN NULL;
    END IF;
    -- An operator class may be written in SQL or in a procedural language. Each session plans a
    -- query when it first gets to it, so the costly ones stand behind cheap ones.
    IF EXISTS (SELECT FROM pg_index WHERE indrelid = the_table AND 16384 <= ANY (indclass)) THEN
        IF EXISTS (SELECT FROM pg_index, unnest(indclass) class JOIN pg_opclass c ON c.oid = class,
                       LATERAL (SELECT amproc FROM pg_amproc WHERE amprocfamily = opcfamily
                                UNION ALL SELECT oprcode FROM pg_amop JOIN pg_operator o ON o.oid = amopopr
                                WHERE amopfamily = opcfamily) member (id)
                       JOIN pg_proc p ON p.oid = id JOIN pg_language l ON l.oid = prolang
                   WHERE indrelid = the_table AND class >= 16384 AND lanname NOT IN ('internal', 'c')) THEN
            RETURN NULL;
        END IF;
    END IF;
    -- A domain has checks, and an array, a range or a row may hold a domain.
    FOR type_id IN SELECT atttypid FROM pg_attribute WHERE attrelid = the_table AND attnum > 0
                   AND atttypid >= 16384 LOOP
        IF NOT (SELECT typtype = 'e' OR typtype = 'b' AND typelem = 0 FROM pg_type WHERE oid = type_id) THEN
            RETURN NULL;
        END IF;
    END LOOP;
    trees := concat(
        ARRAY(SELECT adbin::text FROM pg_attrdef WHERE adrelid = the_table),
        ARRAY(SELECT conbin::text FROM pg_constraint WHERE conrelid = the_table),
        ARRAY(SELECT concat(indexprs, indpred) FROM pg_index WHERE indrelid = the_table));
    -- These nodes call functions that they do not name.
    IF trees ~ '[{](COERCETODOMAIN|COERCEVIAIO|ROWCOMPARE|JSON|XML)' OR EXISTS (
        SELECT FROM regexp_matches(trees, ':(?:op)?funcid ([0-9]+)', 'g') called
        WHERE NOT EXISTS (
            SELECT FROM pg_proc WHERE oid = called[1]::oid AND oid < 16384
            AND (provolatile = 'i' OR starts_with(proname, 'timestamptz') OR proname IN (
                'nextval', 'now', 'transaction_timestamp', 'clock_timestamp', 'timestamp', 'date',
                'gen_random_uuid', 'uuidv4', 'uuidv7')))) THEN
        RETURN NULL;
    END IF;
    RETURN hashtextextended(concat(the_table::oid, ARRAY(
        SELECT concat(attnum, ' ', atttypid, ' ', attname) FROM pg_attribute
        WHERE attrelid = the_table AND attnum > 0 ORDER BY attnum)), 0);
EXCEPTION WHEN insufficient_privilege THEN
    RETURN NULL;
END $$;
CREATE FUNCTION settle.barrier() RETURNS void
    LANGUAGE sql
    AS $$ SELECT pg_catalog.pg_logical_emit_message(true, 'settle', '') $$;
CREATE FUNCTION settle.begin_run(the_name text, the_slot timestamp with time zone, the_key text, the_group uuid, refusal text) RETURNS text
    LANGUAGE plpgsql
    AS $$
DECLARE
    the_number bigint;
    taker      text;
BEGIN
    IF NOT pg_catalog.current_setting('settle.advanced')::boolean THEN
        RETURN NULL;
    END IF;
    SELECT number INTO the_number FROM settle.slot
    WHERE schedule = the_name AND slot = the_slot AND state <> 'skipped' AND group_id IS NULL;
    UPDATE settle.progress SET followed = true WHERE id = the_group;
    IF FOUND THEN
        UPDATE settle.slot SET state = 'running', group_id = the_group, unsettled = ARRAY[the_group]
        WHERE schedule = the_name AND number = the_number;
        UPDATE settle.schedule SET passed_by = NULL, passed_at = NULL, problem = NULL
        WHERE name = the_name AND problem IS NOT NULL;
        RETURN NULL;
    END IF;
    SELECT submitter INTO taker FROM settle.spec WHERE key = the_key;
    refusal := CASE
        WHEN the_number IS NULL OR taker = (SELECT owner FROM settle.schedule WHERE name = the_name)
            THEN NULL
        WHEN taker IS NOT NULL THEN 'its key belongs to another user'
        ELSE coalesce(refusal, nullif(pg_catalog.current_setting('settle.wait_refusal', true), ''),
                      'its key was taken') END;
    UPDATE settle.slot
    SET state = 'skipped', message = refusal,
        reason = CASE WHEN refusal IS NULL THEN 'key_taken' ELSE 'refused' END
    WHERE schedule = the_name AND number = the_number;
    PERFORM settle.count_run(the_name, CASE WHEN refusal IS NOT NULL THEN false END);
    IF refusal IS NOT NULL THEN
        PERFORM settle.raise_schedule_event('schedule.refused', the_name,
            pg_catalog.jsonb_build_object('slot', settle.time_text(the_slot)));
    END IF;
    RETURN refusal;
END $$;
CREATE FUNCTION settle.begin_waiting(the_group uuid) RETURNS void
    LANGUAGE plpgsql
    AS $$
DECLARE
    failed_key text;
BEGIN
    UPDATE settle.progress SET followed = true WHERE id = ANY (ARRAY(
        SELECT id FROM settle.progress
        WHERE id = ANY (ARRAY(SELECT awaited_id FROM settle.wait WHERE group_id = the_group))
        ORDER BY id FOR UPDATE));
    UPDATE settle.progress SET awaits = true, behind = true, due = false WHERE id = the_group;
    WITH unmet AS MATERIALIZED (
        SELECT awaited_id, key, coalesce(settle.ending_of(awaited_id), 'failed') AS ending
        FROM settle.wait WHERE group_id = the_group AND NOT met),
    noted AS (
        UPDATE settle.wait SET met = true WHERE group_id = the_group
          AND awaited_id = ANY (ARRAY(SELECT awaited_id FROM unmet WHERE ending = 'succeeded')))
    SELECT min(key) INTO failed_key FROM unmet WHERE ending = 'failed';
    PERFORM settle.review_waits(the_group, failed_key);
END $$;
CREATE FUNCTION settle.caller() RETURNS text
    LANGUAGE sql STABLE
    AS $$
    SELECT coalesce(nullif(pg_catalog.current_setting('role'), 'none'), session_user)
$$;
CREATE FUNCTION settle.came_with_history(object oid) RETURNS boolean
    LANGUAGE plpgsql STABLE
    SET search_path TO 'pg_catalog'
    AS $$
BEGIN
    RETURN (SELECT ((object::bigint - connamespace::bigint) & 4294967295)
                 < ((oid::bigint - connamespace::bigint) & 4294967295)
            FROM pg_constraint WHERE conrelid = 'settle.history'::regclass AND contype = 'p');
END $$;
CREATE FUNCTION settle.cease_holding(the_group uuid) RETURNS boolean
    LANGUAGE plpgsql
    AS $$
BEGIN
    -- The cast keeps the planner from the index of all groups that hold.
    UPDATE settle.progress SET holds = false
    WHERE id = the_group AND (holds AND settled_at IS NOT NULL)::integer = 1;
    RETURN FOUND;
END $$;
CREATE FUNCTION settle.changed_fallbacks(schema_name text, path text, script text) RETURNS settle.named_object[]
    LANGUAGE plpgsql
    SET search_path TO 'pg_catalog'
    AS $$
DECLARE
    noted   text;
    earlier settle.named_object[];
    present settle.named_object[];
    written oid[];
BEGIN
    IF settle.may_alter_fallbacks(script) THEN
        -- A part that has run DEALLOCATE ALL cannot be checked, and fails here.
        EXECUTE 'EXECUTE settle_fallbacks' INTO noted;
    END IF;
    -- With the search_path above, only the server's own relations print without a schema.
    written := ARRAY(SELECT id FROM settle.written_relations()
                     WHERE has_rows_written AND id >= 16384 AND NOT starts_with(id::regclass::text, 'settle.')
                         AND NOT starts_with(id::regclass::text, 'pg_toast.')
                         AND NOT starts_with(id::regclass::text, quote_ident(schema_name) || '.'));
    IF noted IS NULL AND written = '{}' THEN
        RETURN '{}';
    END IF;
    present := settle.fallbacks(schema_name, path);
    earlier := coalesce(noted::settle.named_object[], present);
    RETURN ARRAY(
        SELECT ROW(catalog, id, coalesce(e.schema, p.schema), coalesce(e.name, p.name), how)::settle.named_object
        FROM unnest(earlier) e FULL JOIN unnest(present) p USING (catalog, id), LATERAL (SELECT CASE
            WHEN e.state IS DISTINCT FROM p.state AND settle.is_own_change(catalog, id)
                THEN CASE WHEN e.state IS NULL THEN 'new' ELSE 'altered' END
            WHEN catalog = 'pg_class'::regclass AND id = ANY (written) THEN 'written' END AS how OFFSET 0) change
        WHERE how IS NOT NULL);
END $$;
CREATE FUNCTION settle.check_defaults(known text) RETURNS void
    LANGUAGE plpgsql STABLE
    AS $$
BEGIN
    IF settle.session_defaults() <> known THEN
        RAISE SQLSTATE '55S01'
        USING MESSAGE = 'the settings of a new session have changed, so Settle replaces this one';
    END IF;
END $$;
CREATE FUNCTION settle.check_disk() RETURNS void
    LANGUAGE plpgsql
    AS $$
DECLARE
    goal bigint := pg_catalog.pg_relation_size('settle.scratch') + 32768;
BEGIN
    WHILE pg_catalog.pg_relation_size('settle.scratch') < goal LOOP
        INSERT INTO settle.scratch VALUES (pg_catalog.repeat('x', 7000));
    END LOOP;
    RAISE SQLSTATE '55S02';
EXCEPTION WHEN SQLSTATE '55S02' THEN
END $$;
CREATE FUNCTION settle.check_fallbacks(schema_name text, path text, script text, has_run boolean) RETURNS void
    LANGUAGE plpgsql
    SET search_path TO 'pg_catalog'
    SET standard_conforming_strings TO 'on'
    AS $$
DECLARE
    suspects settle.named_object[] := CASE WHEN has_run THEN settle.changed_fallbacks(schema_name, path, script)
                                      ELSE settle.fallbacks(schema_name, path) END;
    suspect  settle.named_object;
    loose    text;
    pinned   text;
BEGIN
    IF cardinality(suspects) = 0 THEN
        RETURN;
    END IF;
    SELECT string_agg(body, ';') FILTER (WHERE NOT is_pinned),
        coalesce(string_agg(body, ';') FILTER (WHERE is_pinned), '')
    INTO loose, pinned FROM settle.reached_texts(schema_name, script, has_run);
    FOR suspect IN SELECT * FROM unnest(suspects) WHERE has_run OR strpos(lower(loose), lower(name)) > 0
                   ORDER BY id LOOP
        IF settle.falls_back(suspect, schema_name, loose, pinned, has_run) THEN
            PERFORM settle.refuse_fallback(suspect, schema_name);
        END IF;
    END LOOP;
    -- The file may speak for all that it reaches, and a function only for itself.
    IF NOT has_run AND script ~* '\m(CALL|DO)\M' AND script !~* '\mcurrent_schema\M' AND EXISTS (
            SELECT FROM settle.reached_texts(schema_name, script, false), settle.code_of(body) code
            WHERE NOT is_pinned AND (settle.executes(code) OR code ~* '\mSETVAL\M')
                AND code !~* '\m(current_schema|tg_table_schema)\M') THEN
        RAISE undefined_table USING MESSAGE = format(
            'this has an EXECUTE or a setval and no transaction, so a name that the schema %I lacks could'
            ' change %I for good', schema_name, suspects[1].schema),
            HINT = 'Give its names their schema, as in format(''%I.%I'', current_schema(), name).';
    END IF;
END $$;
CREATE FUNCTION settle.check_setval(fallbacks settle.named_object[], schema_name text, script text) RETURNS void
    LANGUAGE plpgsql
    SET search_path TO 'pg_catalog'
    SET standard_conforming_strings TO 'on'
    AS $$
DECLARE
    loose text := (SELECT string_agg(body, ';') FROM settle.reached_texts(schema_name, script, false)
                   WHERE NOT is_pinned);
BEGIN
    IF loose ~* '\mSETVAL\M' THEN
        PERFORM settle.refuse_fallback(f, schema_name)
        FROM unnest(fallbacks) f JOIN pg_sequence ON seqrelid = f.id, LATERAL (
            SELECT ARRAY[f.name] || ARRAY(
                SELECT relname::text FROM pg_depend JOIN pg_class c ON c.oid = refobjid AND refclassid = classid
                WHERE classid = f.catalog AND objid = f.id) AS names) n
        WHERE EXISTS (SELECT FROM unnest(names) name
                      WHERE loose ~* ('\m(SETVAL|PG_GET_SERIAL_SEQUENCE)\s*[(]\s*''+' || settle.name_pattern(name))
                          AND to_regclass(format('%I.%I', schema_name, name)) IS NULL)
            AND NOT EXISTS (SELECT FROM unnest(names) name WHERE script ~* (
                '\mCREATE\s+(UNLOGGED\s+)?(TABLE|SEQUENCE)\s+(IF\s+NOT\s+EXISTS\s+)?([^\s(]+[.])?'
                || settle.name_pattern(name)));
    END IF;
END $$;
CREATE FUNCTION settle.check_waits(own_key text, keys text[], the_submitter text, most integer, OUT problem text, OUT message text) RETURNS record
    LANGUAGE plpgsql
    AS $_$
DECLARE
    awaited_key text;
    awaited     record;
BEGIN
    FOREACH awaited_key IN ARRAY keys LOOP
        SELECT id, submitter INTO awaited FROM settle.spec WHERE key = awaited_key;
        problem := CASE
            WHEN awaited.submitter <> the_submitter THEN 'forbidden'
            WHEN (SELECT count(*) FROM settle.wait WHERE awaited_id = awaited.id AND NOT met) >= most
                 AND settle.ending_of(awaited.id) = 'open' THEN 'full'
            WHEN awaited.id IS NOT NULL THEN NULL
            WHEN (SELECT key = awaited_key FROM settle.request
                  WHERE key IN (awaited_key, own_key) AND method = 'submit' AND handled_at IS NULL
                  ORDER BY id + 0 LIMIT 1) THEN 'filed'
            ELSE 'unknown' END;
        IF problem IS NOT NULL THEN
            message := 'after: ' || pg_catalog.format(CASE problem
                WHEN 'unknown' THEN 'no group has the key "%s"; submit it first'
                WHEN 'filed' THEN 'the group "%s" is filed from SQL, and not yet accepted'
                WHEN 'forbidden' THEN 'the key "%s" belongs to another user'
                ELSE '%2$s groups wait for "%1$s" already, which is the most' END, awaited_key, most);
            PERFORM pg_catalog.set_config('settle.cleared', 'false', true),
                    pg_catalog.set_config('settle.wait_refusal', message, true);
            RETURN;
        END IF;
    END LOOP;
END $_$;
CREATE FUNCTION settle.claim_part(part jsonb, group_key text, job integer, job_role text, OUT known uuid, OUT answer text) RETURNS record
    LANGUAGE plpgsql
    SET search_path TO 'pg_catalog'
    AS $_$
DECLARE
    schema_name  text := coalesce(part ->> 'schema', 'public');
    namespace_id oid := coalesce(to_regnamespace(quote_ident(schema_name))::oid, 0);
    number       integer := part -> 'part';
    repeats      boolean := part ->> 'version' LIKE 'R%';
    file         settle.history_file;
BEGIN
    IF NOT pg_try_advisory_lock(1936028789, settle.history_lock(part ->> 'history', schema_name)) THEN
        answer := 'busy';
        RETURN;
    END IF;
    -- A search_path passes over such a schema in silence.
    IF part ->> 'schema' IS NOT NULL AND (namespace_id = 0 OR NOT has_schema_privilege(
            coalesce(nullif(job_role, 'none'), current_user::text), namespace_id, 'USAGE')) THEN
        answer := format('the schema %I does not exist, or the job''s role may not use it', schema_name);
        RETURN;
    END IF;
    known := settle.find_history(part ->> 'history', schema_name, namespace_id, settle.history_stamp());
    SELECT * INTO file FROM settle.history_file WHERE history_id = known AND version = part ->> 'version';
    IF NOT FOUND AND NOT repeats AND NOT (part -> 'out_of_order')::boolean THEN
        SELECT format('version %s is applied, which is newer', version) INTO answer
        FROM settle.history_file WHERE history_id = known AND CASE WHEN version NOT LIKE 'R%' THEN
            string_to_array(version, '.')::numeric[] > string_to_array(part ->> 'version', '.')::numeric[] END
        LIMIT 1;
    END IF;
    IF repeats AND file.checksum <> part ->> 'checksum' THEN
        file.is_whole := false;
        file.parts := '{}';
    END IF;
    answer := CASE
        WHEN answer IS NOT NULL THEN answer
        WHEN file.is_whole THEN CASE WHEN file.checksum <> part ->> 'checksum'
            THEN 'this version is applied, from a file with other text' ELSE 'applied' END
        WHEN file.parts[number] = part ->> 'digest' THEN 'applied'
        WHEN coalesce(cardinality(file.parts), 0) <> number - 1
            THEN 'this version is partly applied, from a file with other statements'
        WHEN (file.started_key, file.started_job) <> (group_key, job)
                AND file.started_key IS DISTINCT FROM part ->> 'resolves'
            THEN 'this statement was begun by another command and cut off; run `settle migrate` again'
        ELSE 'run' END;
    -- With IF NOT EXISTS the build would succeed, and leave it so.
    IF answer = 'run' AND (part -> 'builds')::boolean THEN
        SELECT coalesce(min(format('the index %1$I.%2$I is INVALID, as after a build that has failed.'
            ' Run DROP INDEX CONCURRENTLY %1$I.%2$I, and migrate again', nspname, relname)), answer)
        INTO answer
        FROM pg_index JOIN pg_class c ON c.oid = indexrelid JOIN pg_namespace n ON n.oid = relnamespace
        WHERE relname = (part ->> 'index')::name AND NOT indisvalid
            AND (part ->> 'schema' IS NULL OR n.oid = namespace_id);
    END IF;
END $_$;
CREATE FUNCTION settle.claim_queues(me bigint, configured text[], new text[]) RETURNS void
    LANGUAGE plpgsql
    AS $$
BEGIN
    IF NOT EXISTS (SELECT FROM settle.node WHERE id = me AND ending IS NULL) THEN
        RETURN;
    END IF;
    INSERT INTO settle.queue (name) SELECT n FROM pg_catalog.unnest(new) n ORDER BY n
    ON CONFLICT (name) DO NOTHING;
    UPDATE settle.queue SET owner = CASE WHEN owner IS NULL THEN me END, revision = revision + 1
    WHERE CASE WHEN name IN (SELECT pg_catalog.unnest(configured)) OR concurrency > 0 OR rate > 0
               THEN owner IS NULL ELSE owner = me END;
    IF FOUND THEN
        NOTIFY settle;
    END IF;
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
    passed_by bigint[],
    passed_at timestamp with time zone,
    differs text,
    sequence text COLLATE pg_catalog."C",
    CONSTRAINT method_is_known CHECK ((method = ANY (ARRAY['submit'::text, 'abort'::text])))
);
CREATE FUNCTION settle.claim_requests(me bigint, lowest bigint, holds bigint[], room integer, room_bytes bigint, wait_ms bigint) RETURNS SETOF settle.request
    LANGUAGE plpgsql
    AS $$
DECLARE
    skipped_max CONSTANT integer := 10000;
    peers   bigint[];
    ids     bigint[] := '{}';
    offered record;
    skipped boolean := false;
BEGIN
    PERFORM FROM settle.request WHERE handled_at IS NULL AND id >= lowest AND id <> ALL (holds)
    ORDER BY id LIMIT 1;
    IF NOT FOUND THEN
        RETURN;
    END IF;
    PERFORM pg_catalog.pg_advisory_xact_lock(1936028788, 12);
    peers := ARRAY(SELECT id FROM settle.node WHERE id <> me AND NOT retired);
    FOR offered IN
        WITH barred AS MATERIALIZED (
            SELECT key, sequence FROM settle.request
            WHERE handled_at IS NULL AND node = ANY (peers) AND id >= lowest
            UNION ALL
            SELECT key, sequence FROM settle.request
            WHERE handled_at IS NULL AND passed_by IS NOT NULL AND me = ANY (passed_by)
              AND id >= lowest AND NOT settle.is_unserved(passed_by, passed_at, wait_ms))
        SELECT id, key, sequence, coalesce(octet_length(argument), 0) AS bytes,
               EXISTS (SELECT FROM barred WHERE sequence IS NOT NULL) AS beside_barred_sequence
        FROM settle.request
        WHERE handled_at IS NULL AND id >= lowest AND id <> ALL (holds)
          AND (node IS NULL OR node <> ALL (peers))
          AND (key IS NULL OR key NOT IN (SELECT key FROM barred WHERE key IS NOT NULL))
          AND (sequence IS NULL
               OR sequence NOT IN (SELECT sequence FROM barred WHERE sequence IS NOT NULL))
        ORDER BY id LIMIT room + skipped_max
    LOOP
        EXIT WHEN pg_catalog.cardinality(ids) >= room OR room_bytes <= 0;
        -- A request that waits for its key keeps back the rest of its sequence, and the reverse.
        IF offered.sequence IS NOT NULL OR offered.beside_barred_sequence OR skipped THEN
            -- The pairs keep the planner from walking all pending requests by id.
            IF (SELECT id <> ALL (ids) FROM settle.request
                WHERE (sequence, id) >= (offered.sequence, lowest) AND sequence IS NOT NULL
                  AND (sequence, id) < (offered.sequence, offered.id)
                  AND handled_at IS NULL AND id <> ALL (holds)
                ORDER BY sequence DESC, id DESC LIMIT 1)
               OR EXISTS (SELECT FROM (SELECT id, handled_at FROM settle.request
                                       WHERE key = offered.key OFFSET 0) same_key
                          WHERE handled_at IS NULL AND id < offered.id AND id <> ALL (holds || ids))
            THEN
                skipped := true;
                CONTINUE;
            END IF;
        END IF;
        ids := pg_catalog.array_append(ids, offered.id);
        room_bytes := room_bytes - offered.bytes;
    END LOOP;
    RETURN QUERY
    WITH claimed AS (UPDATE settle.request r SET node = me WHERE r.id = ANY (ids) RETURNING r.*)
    SELECT * FROM claimed ORDER BY id;
END $$;
CREATE FUNCTION settle.code_of(body text) RETURNS text
    LANGUAGE sql IMMUTABLE
    SET search_path TO 'pg_catalog'
    SET standard_conforming_strings TO 'on'
    AS $_$
    SELECT regexp_replace(body, $e$^[ \t]*--[^\n]*|\mRAISE\s+(\w+\s+)?'[^']*'$e$, ' ', 'giw')
$_$;
CREATE FUNCTION settle.column_names(columns text) RETURNS json
    LANGUAGE sql IMMUTABLE
    SET search_path TO 'pg_catalog'
    AS $$
    SELECT array_to_json(ARRAY(SELECT item FROM json_array_elements(columns::json) item
                               WHERE json_typeof(item) <> 'array'))
    WHERE columns IS NOT NULL
$$;
CREATE FUNCTION settle.column_types(columns text) RETURNS json
    LANGUAGE sql IMMUTABLE STRICT
    SET search_path TO 'pg_catalog'
    AS $$
    SELECT CASE WHEN json_typeof(columns::json -> -1) = 'array' THEN columns::json -> -1
                ELSE array_to_json(array_fill(NULL::text, ARRAY[json_array_length(columns::json)]))
           END
    WHERE columns IS NOT NULL
$$;
CREATE FUNCTION settle.control_schedule(the_name text, the_user text, the_action text, the_note text, discards boolean, OUT problem text, OUT discarded integer, OUT running integer) RETURNS record
    LANGUAGE plpgsql
    AS $$
BEGIN
    problem := settle.lock_schedule(the_name, the_user);
    IF problem IS NOT NULL THEN
        RETURN;
    END IF;
    UPDATE settle.open_slot SET state = 'skipped', reason = 'discarded'
    WHERE schedule = the_name AND state = 'queued' AND (discards OR the_action = 'remove');
    GET DIAGNOSTICS discarded = ROW_COUNT;
    SELECT count(*) INTO running FROM settle.open_slot WHERE schedule = the_name AND state = 'running';
    IF the_action = 'remove' THEN
        DELETE FROM settle.schedule WHERE name = the_name;
        DELETE FROM settle.slot WHERE schedule = the_name AND state <> 'running';
    ELSIF the_action = 'pause' THEN
        UPDATE settle.schedule SET paused = coalesce(paused, 'request'), note = coalesce(the_note, note)
        WHERE name = the_name;
    ELSE
        UPDATE settle.schedule SET paused = NULL, note = NULL, failures = 0, resumed_at = pg_catalog.now()
        WHERE name = the_name AND paused IS NOT NULL;
    END IF;
    PERFORM settle.wake_schedule(the_name);
END $$;
CREATE FUNCTION settle.count_run(the_name text, succeeded boolean) RETURNS void
    LANGUAGE plpgsql
    AS $$
DECLARE
    s record;
BEGIN
    UPDATE settle.schedule
    SET stamp = DEFAULT,
        failures = CASE succeeded WHEN true THEN 0 WHEN false THEN failures + 1 ELSE failures END,
        last_success_at = CASE WHEN succeeded THEN pg_catalog.now() ELSE last_success_at END,
        alarm_at = CASE WHEN succeeded THEN pg_catalog.now() + expect_every_ms * interval '1 ms'
                        ELSE alarm_at END
    WHERE name = the_name RETURNING failures, pause_after INTO s;
    IF NOT FOUND THEN
        DELETE FROM settle.slot WHERE schedule = the_name AND state <> 'running';
    ELSIF NOT succeeded AND s.failures >= s.pause_after THEN
        PERFORM settle.stop_schedule(the_name, 'failures', NULL);
    END IF;
    IF EXISTS (SELECT FROM settle.open_slot WHERE schedule = the_name AND state = 'queued') THEN
        PERFORM settle.wake_schedule(the_name);
    END IF;
END $$;
CREATE FUNCTION settle.cover(the_name text, previous timestamp with time zone, the_slot timestamp with time zone, by_period boolean, OUT its_state text, OUT gaps text[]) RETURNS record
    LANGUAGE plpgsql STABLE
    AS $$
DECLARE
    ranked  CONSTANT text[] := '{queued,running,failed,succeeded}';
    gap     CONSTANT text := '{"from":"%s","to":"%s"}';
    reached timestamptz := coalesce(previous, 'epoch');
    has_run boolean := false;
    lowest  integer;
    r       settle.slot;
BEGIN
    FOR r IN SELECT * FROM settle.slot WHERE schedule = the_name AND state <> 'skipped'
                 AND slot > reached AND slot <= the_slot AND previous_slot IS DISTINCT FROM slot
             UNION ALL SELECT * FROM settle.run_across(the_name, the_slot) ORDER BY slot
    LOOP
        IF r.previous_slot > reached THEN
            gaps := gaps || pg_catalog.format(gap, settle.time_text(reached),
                                              settle.time_text(r.previous_slot));
        END IF;
        reached := r.slot;
        IF r.cause <> 'request' OR r.slot >= the_slot THEN
            has_run := true;
        ELSIF NOT by_period THEN
            CONTINUE;
        END IF;
        lowest := least(lowest, pg_catalog.array_position(ranked, r.state));
    END LOOP;
    IF NOT has_run AND gaps IS NULL THEN
        RETURN;
    ELSIF reached < the_slot THEN
        gaps := gaps || pg_catalog.format(gap, settle.time_text(reached), settle.time_text(the_slot));
    END IF;
    its_state := CASE WHEN gaps IS NULL THEN ranked[lowest] ELSE 'partial' END;
END $$;
CREATE FUNCTION settle.cut_name(name text) RETURNS text
    LANGUAGE sql IMMUTABLE
    AS $_$ SELECT coalesce(substring(name FROM $e$^.{255}.[\x80-\xbf]{0,3}$e$), name) $_$;
CREATE FUNCTION settle.declare_owners(declared json) RETURNS void
    LANGUAGE sql
    SET search_path TO 'pg_catalog'
    AS $$
    DELETE FROM settle.role_owner WHERE declared -> role IS NULL;
    INSERT INTO settle.role_owner AS o
    SELECT key, value FROM json_each_text(declared) EXCEPT SELECT role, owner FROM settle.role_owner
    ORDER BY 1 ON CONFLICT (role) DO UPDATE SET owner = excluded.owner;
$$;
CREATE FUNCTION settle.declare_targets(me bigint, offered text[], names text[], identities text[], addresses text[]) RETURNS boolean
    LANGUAGE plpgsql
    AS $$
DECLARE
    granted text[];
BEGIN
    PERFORM pg_catalog.pg_advisory_xact_lock_shared(1936028788, 30);
    INSERT INTO settle.target (name, identity, address)
    SELECT * FROM unnest(names, identities, addresses) ORDER BY 1
    -- Naming the column makes this fail while a restore has yet to make the primary key.
    ON CONFLICT (name) DO NOTHING;
    granted := ARRAY(SELECT name FROM unnest(names, identities) asked (name, identity)
                     JOIN settle.target USING (name, identity) WHERE confirmed ORDER BY 1);
    offered := ARRAY(SELECT unnest(offered)
                     EXCEPT (SELECT unnest(names) EXCEPT SELECT unnest(granted))
                     EXCEPT SELECT name FROM settle.target WHERE NOT confirmed ORDER BY 1);
    IF NOT EXISTS (SELECT FROM settle.node_targets
                   WHERE node = me AND targets = offered AND in_use = granted) THEN
        DELETE FROM settle.node_targets WHERE node IN (
            SELECT node FROM settle.node_targets t
            WHERE NOT EXISTS (SELECT FROM settle.node WHERE id = t.node) FOR UPDATE SKIP LOCKED);
        INSERT INTO settle.node_targets VALUES (me, offered, granted, 'settle.node_targets'::regclass)
        ON CONFLICT (node) DO UPDATE SET targets = offered, in_use = granted;
        UPDATE settle.target t SET address = asked.address
        FROM unnest(names, addresses) asked (name, address)
        WHERE t.name = asked.name AND t.name = ANY (granted) AND t.address <> asked.address;
    END IF;
    RETURN (SELECT own_table = tableoid FROM settle.node_targets WHERE node = me);
END $$;
CREATE FUNCTION settle.declare_webhooks(me bigint, declared jsonb) RETURNS void
    LANGUAGE sql
    AS $$
    INSERT INTO settle.webhook (name, node, events, max_backlog)
    SELECT name, me, events, max_backlog
    FROM pg_catalog.jsonb_to_recordset(declared) AS d (name text, events text[], max_backlog integer)
    ORDER BY name COLLATE "C"
    ON CONFLICT (name) DO UPDATE
    SET node = me, declared_at = DEFAULT, events = excluded.events, max_backlog = excluded.max_backlog;
    WITH gone AS (
        DELETE FROM settle.webhook w WHERE declared_at < pg_catalog.now() - interval '7 days'
          AND NOT EXISTS (SELECT FROM settle.node WHERE id = w.node AND id <> me)
        RETURNING name)
    DELETE FROM settle.delivery WHERE webhook = ANY (ARRAY(SELECT name FROM gone));
$$;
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
CREATE FUNCTION settle.describe_head(name text, OUT key text, OUT submitter text, OUT settled boolean) RETURNS record
    LANGUAGE plpgsql STABLE STRICT
    AS $$
DECLARE
    head settle.progress := settle.head_of(name);
BEGIN
    SELECT s.key, s.submitter, head.settled_at IS NOT NULL INTO key, submitter, settled
    FROM settle.spec s WHERE s.id = head.id;
END $$;
CREATE TABLE settle.target (
    name text NOT NULL COLLATE pg_catalog."C",
    identity text NOT NULL,
    address text NOT NULL,
    confirmed boolean DEFAULT true NOT NULL,
    former_places text[] DEFAULT '{}'::text[] NOT NULL,
    replaced_at timestamp with time zone,
    replaced_to uuid
);
CREATE FUNCTION settle.difference(t settle.target, seen text, the_address text) RETURNS text
    LANGUAGE sql
    AS $$
    SELECT CASE
        WHEN NOT t.confirmed
            THEN 'the home is a copy, and its original may still be running jobs on this target'
        WHEN settle.mark_of(seen) IS DISTINCT FROM settle.mark_of(t.identity)
            THEN pg_catalog.format('its database does not have the journal of the one that this '
                                   'name stands for (%s)', t.address)
        WHEN settle.role_of(seen) <> settle.role_of(t.identity)
            THEN pg_catalog.format('its jobs would run as the role "%s", not as "%s"',
                                   settle.role_of(seen), settle.role_of(t.identity))
        WHEN the_address <> t.address OR settle.place_of(seen) = ANY (t.former_places)
            THEN pg_catalog.format('its database is a copy of the one that this name stands for '
                                   '(%s)', t.address)
    END
$$;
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
    overdue_beat timestamp with time zone,
    server_start timestamp with time zone DEFAULT pg_postmaster_start_time(),
    join_xid xid8 DEFAULT pg_current_xact_id(),
    beat_xid xid8 DEFAULT pg_current_xact_id(),
    is_private boolean DEFAULT false NOT NULL,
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
CREATE FUNCTION settle.drop_unread_messages() RETURNS trigger
    LANGUAGE plpgsql
    AS $$
BEGIN
    DELETE FROM settle.relay WHERE node NOT IN (SELECT id FROM settle.node);
    RETURN NULL;
END $$;
CREATE FUNCTION settle.end_backend(the_pid integer, started timestamp with time zone) RETURNS void
    LANGUAGE sql
    SET role TO 'none'
    AS $$
    SELECT pg_catalog.pg_terminate_backend(a.pid)
    FROM pg_catalog.pg_stat_get_activity(the_pid) a JOIN pg_catalog.pg_database d ON d.oid = a.datid
    WHERE d.datname = pg_catalog.current_database() AND a.backend_start = started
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
    live text,
    targets text[] DEFAULT '{default}'::text[] NOT NULL,
    left_by text,
    retain_stated boolean DEFAULT false NOT NULL,
    term integer DEFAULT 0 NOT NULL,
    amendment jsonb,
    tenant text DEFAULT ''::text NOT NULL COLLATE pg_catalog."C",
    sequence text COLLATE pg_catalog."C",
    ordinal bigint,
    behind boolean DEFAULT false NOT NULL,
    holds boolean DEFAULT false NOT NULL,
    deferrals integer DEFAULT 0 NOT NULL,
    rests_since timestamp with time zone,
    revision integer DEFAULT 1 NOT NULL,
    uncounted integer DEFAULT 0,
    rows_changed bigint DEFAULT 0 NOT NULL,
    earlier_ms bigint DEFAULT 0 NOT NULL,
    table_rows bigint,
    table_rows_done bigint,
    grows_by text,
    followed boolean DEFAULT false NOT NULL,
    awaits boolean DEFAULT false NOT NULL,
    follow_ups text,
    webhooks text[],
    follows uuid
);
CREATE FUNCTION settle.end_part_of_run(p settle.progress, ending text, begun uuid[]) RETURNS text
    LANGUAGE plpgsql
    AS $$
DECLARE
    the_run uuid := coalesce(p.follows, p.id);
    r       settle.slot;
BEGIN
    PERFORM FROM settle.schedule
    WHERE name = (SELECT schedule FROM settle.slot WHERE group_id = the_run) FOR UPDATE;
    SELECT * INTO r FROM settle.slot WHERE group_id = the_run FOR UPDATE;
    IF NOT FOUND THEN
        RETURN NULL;
    END IF;
    UPDATE settle.progress SET followed = true, follows = the_run WHERE id = ANY (begun);
    r.unsettled := pg_catalog.array_remove(r.unsettled, p.id) || begun;
    r.failed := pg_catalog.array_remove(r.failed, p.id) || CASE ending WHEN 'failed' THEN ARRAY[p.id] END;
    r.state := CASE WHEN r.unsettled <> '{}' THEN 'running' WHEN r.failed <> '{}' THEN 'failed'
                    ELSE 'succeeded' END;
    r.reason := CASE
        WHEN p.id = the_run AND (r.reason = 'replaced' AND p.reason_code = 'aborted') IS NOT TRUE
            THEN p.reason_code
        WHEN the_run = ANY (r.failed || r.unsettled) THEN r.reason END;
    IF r.state = 'failed' AND the_run <> ALL (r.failed) THEN
        r.reason := 'follow_up';
    END IF;
    UPDATE settle.slot
    SET unsettled = nullif(r.unsettled, '{}'), failed = nullif(r.failed, '{}'), state = r.state,
        reason = r.reason, settled_at = CASE WHEN r.state <> 'running' THEN p.settled_at END,
        message = (SELECT pg_catalog.format('its follow-up "%s" has failed', key) FROM settle.spec
                   WHERE id = r.failed[1] AND key IS NOT NULL AND r.reason = 'follow_up')
    WHERE group_id = the_run;
    IF r.state <> 'running' THEN
        PERFORM settle.count_run(r.schedule, CASE
            WHEN (r.inherited OR r.reason IN ('replaced', 'undone')) IS NOT TRUE
            THEN r.state = 'succeeded' END);
    END IF;
    RETURN r.schedule;
END $$;
CREATE FUNCTION settle.ending_of(the_group uuid) RETURNS text
    LANGUAGE plpgsql STABLE
    AS $$
BEGIN
    RETURN (SELECT CASE WHEN failed OR settled AND unknown > 0 THEN 'failed'
                        WHEN settled THEN 'succeeded' ELSE 'open' END
            FROM settle.groups WHERE group_id = the_group);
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
            PERFORM settle.end_backend(b.pid, b.backend_start);
        END IF;
    END LOOP;
    RETURN alive;
END $$;
CREATE FUNCTION settle.executes(code text) RETURNS boolean
    LANGUAGE sql IMMUTABLE
    SET search_path TO 'pg_catalog'
    SET standard_conforming_strings TO 'on'
    AS $$
    SELECT code ~* '\mEXECUTE\M(?!\s+(FUNCTION|PROCEDURE|ON)\M)'
$$;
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
        FROM ROWS FROM (json_array_elements(settle.readable(convert_from(document, 'UTF8')) -> 'jobs'),
                        json_array_elements(bindings::json -> 'entries')) e (entry, bound))
    SELECT (first_job + (t.n - 1) * row_count + r.place)::integer, entry_name, t.name, r.params,
           CASE WHEN expands THEN settle.expand_key(template, r.params) ELSE template END, only_reads
    FROM entries, json_array_elements_text(targets) WITH ORDINALITY t (name, n),
         settle.entry_rows(entry, row_count) r;
END $$;
CREATE TABLE settle.grown_job (
    group_id uuid NOT NULL,
    size bigint NOT NULL,
    job integer NOT NULL,
    target integer NOT NULL,
    kind "char" NOT NULL,
    params text,
    table_key text
);
CREATE FUNCTION settle.expand(document bytea, bindings text, grown settle.grown_job[]) RETURNS TABLE(index integer, name text, target text, params json, job_key text, read_only boolean)
    LANGUAGE plpgsql STABLE ROWS 10
    SET search_path TO 'pg_catalog'
    AS $$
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
CREATE FUNCTION settle.expand_key(template text, params json) RETURNS text
    LANGUAGE sql IMMUTABLE STRICT
    SET search_path TO 'pg_catalog'
    AS $$
    SELECT string_agg(coalesce(params ->> (piece[2]::integer - 1), piece[1]), '' ORDER BY place)
    FROM regexp_matches(template, '([{]([0-9]+)[}]|[^{]+|[{])', 'g') WITH ORDINALITY m (piece, place)
$$;
CREATE FUNCTION settle.fallbacks(schema_name text, path text) RETURNS settle.named_object[]
    LANGUAGE plpgsql
    SET search_path TO 'pg_catalog'
    AS $$
DECLARE
    schemas name[];
BEGIN
    PERFORM set_config('search_path', path, true);
    schemas := pg_catalog.current_schemas(false);
    PERFORM pg_catalog.set_config('search_path', 'pg_catalog', true);
    RETURN ARRAY(SELECT settle.named_objects(array_remove(schemas, schema_name::name)));
END $$;
CREATE FUNCTION settle.falls_back(fallback settle.named_object, schema_name text, loose text, pinned text, has_run boolean) RETURNS boolean
    LANGUAGE plpgsql
    SET search_path TO 'pg_catalog'
    SET standard_conforming_strings TO 'on'
    AS $$
DECLARE
    code     text := settle.code_of(loose);
    bare     text := settle.name_pattern(fallback.name);
    prefix   text := settle.name_pattern(fallback.name, '[.]');
    in_full  text := format('\m%s\s*(%s|%s)', settle.name_pattern(fallback.schema, '\s*[.]'), bare, prefix);
    -- Not where it is named for less than has happened to it.
    for_less text := '\m(REFERENCES|JOIN|LIKE|' || CASE fallback.state
        WHEN 'altered' THEN 'FROM|INTO|UPDATE' ELSE '(?<!DELETE\s+)FROM' END || ')\s+"?';
    is_named boolean := pinned ~* ('\W' || bare)
        OR regexp_replace(loose, for_less || in_full, '', 'gi') ~* in_full;
    is_bare  boolean := code ~* ('[^\w".]' || bare) OR code ~* ('\mON\s+COLUMN\s+' || prefix);
    changing text := CASE fallback.catalog
        WHEN 'pg_proc'::regclass THEN '\m(ALTER|DROP|ON)\s+(FUNCTION|PROCEDURE|ROUTINE|AGGREGATE)\s+'
        WHEN 'pg_type'::regclass THEN '\m(ALTER|DROP|ON)\s+(TYPE|DOMAIN)\s+'
        ELSE '\m((INSERT\s+INTO|MERGE\s+INTO|UPDATE|DELETE\s+FROM|TRUNCATE(\s+TABLE)?|CLUSTER'
             '|(ALTER|DROP)\s+(TABLE|VIEW|SEQUENCE))\s+|(?<!DEFAULT\s+)(NEXT|SET)VAL\s*[(]\s*''+)' END;
BEGIN
    IF fallback.state = 'new' THEN
        RETURN is_bare AND NOT is_named AND code ~* 'search_path';
    ELSIF code ~* (changing || '(IF\s+EXISTS\s+)?(ONLY\s+)?' || bare) THEN
        RETURN has_run AND NOT is_named OR NOT EXISTS (
            SELECT FROM settle.named_objects(ARRAY[schema_name::name])
            WHERE catalog = fallback.catalog AND name = fallback.name);
    ELSIF is_named OR NOT has_run OR settle.serves_written_table(fallback.id) THEN
        RETURN false;
    END IF;
    RETURN is_bare OR settle.executes(code)
        OR code ~* '\m(NEXT|SET)VAL\M' AND EXISTS (SELECT FROM pg_sequence WHERE seqrelid = fallback.id);
END $$;
CREATE TABLE settle.history_file (
    history_id uuid NOT NULL,
    applied_at timestamp with time zone DEFAULT clock_timestamp() NOT NULL,
    started_job integer,
    is_whole boolean NOT NULL,
    version text NOT NULL,
    name text,
    checksum text,
    parts text[] DEFAULT '{}'::text[] NOT NULL,
    applied_by text,
    correlation_id text,
    started_key text,
    started_index text
);
CREATE FUNCTION settle.file_progress(file settle.history_file) RETURNS integer
    LANGUAGE sql IMMUTABLE
    AS $$
    SELECT CASE WHEN file.is_whole THEN 2147483647
        ELSE coalesce(2 * cardinality(file.parts) + (file.started_key IS NOT NULL)::integer, -1) END
$$;
CREATE FUNCTION settle.file_request(the_method text, the_key text, the_argument text, the_sequence text DEFAULT NULL::text) RETURNS bigint
    LANGUAGE plpgsql
    AS $$
DECLARE
    filed bigint;
BEGIN
    -- Text that has no UTF-8 form must fail here, or it would fail every claim that included it.
    PERFORM convert_to(the_key, 'UTF8'), convert_to(the_sequence, 'UTF8'),
            convert_to(settle.caller(), 'UTF8');
    IF octet_length(convert_to(the_argument, 'UTF8')) > 64 * 1024 * 1024 THEN
        RAISE program_limit_exceeded USING MESSAGE = 'too_large: a request is at most 64 MiB';
    END IF;
    -- settle.advance_floor relies on a filer having its transaction id before its request's id.
    PERFORM pg_current_xact_id();
    INSERT INTO settle.request (role, method, key, sequence, argument)
    VALUES (settle.caller(), the_method, settle.cut_name(the_key), settle.cut_name(the_sequence),
            the_argument)
    RETURNING id INTO filed;
    RETURN filed;
END $$;
CREATE FUNCTION settle.filers_are_committing() RETURNS boolean
    LANGUAGE sql
    AS $$
    SELECT CASE WHEN pg_catalog.pg_try_advisory_lock(1936028788, 10)
                THEN NOT pg_catalog.pg_advisory_unlock(1936028788, 10) ELSE true END
$$;
CREATE FUNCTION settle.find_history(history_name text, schema_name text, namespace_id oid, own_stamp text) RETURNS uuid
    LANGUAGE plpgsql STABLE
    SET search_path TO 'pg_catalog'
    AS $$
DECLARE
    history settle.history := settle.last_history(history_name, schema_name, namespace_id, own_stamp);
BEGIN
    RETURN CASE WHEN settle.lost_schema(history, own_stamp) IS NULL THEN history.id END;
END $$;
CREATE VIEW settle.ready AS
 SELECT progress.queue,
    hash_array_extended(progress.targets, (0)::bigint) AS targets_hash,
    LEAST(progress.deferrals, 1) AS deferred,
    (~ progress.priority) AS rank,
    progress.tenant,
    progress.deferrals,
    progress.id,
    progress.targets,
    progress.priority
   FROM settle.progress
  WHERE ((progress.owner IS NULL) AND (progress.settled_at IS NULL) AND (((progress.due AND (progress.paused IS NULL)))::integer = 1));
CREATE FUNCTION settle.first_of_ranks(me bigint, mine text[]) RETURNS SETOF settle.ready
    LANGUAGE plpgsql STABLE ROWS 10
    AS $$
DECLARE
    last  settle.ready := ROW('', 0, 0, 0, '', 0, NULL, NULL, 0);
    next  settle.ready;
    ranks integer;
    open  boolean;
BEGIN
    FOR step IN 1..10000 LOOP
        SELECT * INTO next FROM settle.ready r
        WHERE (r.queue, r.targets_hash, r.deferred, r.rank)
              > (last.queue, last.targets_hash, last.deferred, last.rank)
        ORDER BY r.queue, r.targets_hash, r.deferred, r.rank, r.tenant, r.deferrals, r.id LIMIT 1;
        EXIT WHEN NOT FOUND;
        IF (next.queue, next.targets_hash, next.deferred) <> (last.queue, last.targets_hash, last.deferred)
        THEN
            ranks := 0;
            open := mine IS NULL OR next.targets <@ mine AND settle.may_run(me, next.queue);
        END IF;
        last := next;
        ranks := ranks + 1;
        IF open THEN
            RETURN NEXT next;
        END IF;
        IF ranks = 32 OR NOT open THEN
            last.rank := 2147483647;
        END IF;
    END LOOP;
END $$;
CREATE FUNCTION settle.first_other_parameter(one text, other text, types oid[]) RETURNS bigint
    LANGUAGE sql
    AS $$
    SELECT min(n)
    FROM ROWS FROM (pg_catalog.json_array_elements_text(one::json),
                    pg_catalog.json_array_elements_text(other::json), pg_catalog.unnest(types))
         WITH ORDINALITY p (was, given, type, n)
    WHERE CASE WHEN was IS NOT DISTINCT FROM given THEN false
               ELSE settle.same_value(was, given, type) IS NOT TRUE END
$$;
CREATE FUNCTION settle.forget_queues(me bigint, names text[]) RETURNS void
    LANGUAGE sql
    AS $$
    WITH gone AS (
        DELETE FROM settle.queue
        WHERE name = ANY (names) AND owner = me AND NOT paused AND concurrency = 0 AND rate = 0
          AND leaves IS NULL
        RETURNING revision)
    INSERT INTO settle.queue AS q (name, revision)
    SELECT '', sum(revision) + 1 FROM gone HAVING count(*) > 0
    ON CONFLICT (name) DO UPDATE SET revision = q.revision + excluded.revision
$$;
CREATE FUNCTION settle.go_round(head settle.ready, after text, most integer, rooms jsonb, OUT tenants text[], OUT with_room integer, OUT whole boolean) RETURNS record
    LANGUAGE plpgsql STABLE
    AS $$
DECLARE
    first   text COLLATE "C" := coalesce(after || pg_catalog.chr(1), '');
    lowest  text COLLATE "C" := first;
    next    text COLLATE "C";
    wrapped boolean := false;
BEGIN
    tenants := '{}';
    with_room := 0;
    LOOP
        SELECT r.tenant INTO next FROM settle.ready r
        WHERE r.queue = head.queue AND r.targets_hash = head.targets_hash
          AND r.deferred = head.deferred AND r.rank = head.rank AND r.tenant >= lowest
        ORDER BY r.tenant LIMIT 1;
        IF next IS NULL AND NOT wrapped AND first <> '' THEN
            wrapped := true;
            lowest := '';
            CONTINUE;
        END IF;
        whole := next IS NULL OR wrapped AND next >= first;
        EXIT WHEN whole OR with_room >= most;
        tenants := pg_catalog.array_append(tenants, next);
        with_room := with_room + (rooms -> next IS DISTINCT FROM '0')::integer;
        lowest := next || pg_catalog.chr(1);
    END LOOP;
END $$;
CREATE FUNCTION settle.has_identity(expected text) RETURNS boolean
    LANGUAGE sql STABLE
    SET search_path TO 'pg_catalog'
    AS $$ SELECT expected IN (found, split_part(found, ' ', 1)) FROM settle.identify() found $$;
CREATE FUNCTION settle.has_objects(namespace_id oid) RETURNS boolean
    LANGUAGE plpgsql STABLE
    SET search_path TO 'pg_catalog'
    AS $$
BEGIN
    RETURN EXISTS (SELECT FROM settle.objects_of(namespace_id));
END $$;
CREATE FUNCTION settle.head_of(name text) RETURNS settle.progress
    LANGUAGE plpgsql STABLE STRICT
    AS $$
DECLARE
    head   settle.progress;
    holder settle.progress;
BEGIN
    SELECT * INTO head FROM settle.progress WHERE sequence = name AND settled_at IS NULL
    ORDER BY behind, ordinal LIMIT 1;
    IF head.behind IS NOT FALSE THEN
        SELECT * INTO holder FROM settle.progress WHERE sequence = name AND holds
        ORDER BY ordinal LIMIT 1;
        IF FOUND AND (head.id IS NULL OR holder.ordinal < head.ordinal) THEN
            RETURN holder;
        END IF;
    END IF;
    RETURN head;
END $$;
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
CREATE FUNCTION settle.history_doubt(history_name text, schema_name text) RETURNS text
    LANGUAGE plpgsql STABLE
    SET search_path TO 'pg_catalog'
    AS $$
DECLARE
    namespace_id oid := coalesce(to_regnamespace(quote_ident(coalesce(schema_name, 'public')))::oid, 0);
    own_stamp    text := settle.history_stamp();
    lost         text := settle.lost_schema(
        settle.last_history(history_name, coalesce(schema_name, 'public'), namespace_id, own_stamp), own_stamp);
BEGIN
    IF lost IS NOT NULL AND (settle.has_objects(namespace_id)
            OR schema_name IS NULL AND EXISTS (SELECT FROM settle.used_schemas())) THEN
        RETURN format('the schema %I is not the one that the history was written for; run'
                      ' `settle migrate` again', lost);
    END IF;
    RETURN NULL;
END $$;
CREATE FUNCTION settle.history_lock(history_name text, schema_name text) RETURNS integer
    LANGUAGE sql IMMUTABLE
    AS $$
    SELECT pg_catalog.hashtext(pg_catalog.concat(history_name, '/', schema_name))
        OPERATOR(pg_catalog.&) 2147483647
$$;
CREATE FUNCTION settle.history_stamp() RETURNS text
    LANGUAGE plpgsql STABLE
    AS $$
BEGIN
    RETURN (pg_catalog.pg_control_system()).system_identifier::text
        OPERATOR(pg_catalog.||) '/' OPERATOR(pg_catalog.||) 'settle.history'::regclass::oid::text;
END $$;
CREATE FUNCTION settle.identify() RETURNS text
    LANGUAGE sql STABLE
    SET search_path TO 'pg_catalog'
    AS $$ SELECT mark || ' ' || settle.place() || ' ' || session_user FROM settle.identity $$;
CREATE FUNCTION settle.is_backlog(cause text, catch_up text) RETURNS boolean
    LANGUAGE sql IMMUTABLE
    AS $$ SELECT cause = 'backfill' OR cause = 'catch_up' AND catch_up = 'all' $$;
CREATE TABLE settle.queue (
    name text NOT NULL COLLATE pg_catalog."C",
    owner bigint,
    paused boolean DEFAULT false NOT NULL,
    concurrency integer DEFAULT 0 NOT NULL,
    rate double precision DEFAULT 0 NOT NULL,
    revision bigint DEFAULT 1 NOT NULL,
    leaves bigint
);
CREATE FUNCTION settle.is_being_left(q settle.queue) RETURNS boolean
    LANGUAGE sql STABLE
    AS $$ SELECT q.leaves IS NOT NULL AND EXISTS (SELECT FROM settle.node WHERE id = q.leaves) $$;
CREATE TABLE settle.schedule (
    name text NOT NULL COLLATE pg_catalog."C",
    stamp uuid DEFAULT gen_random_uuid() NOT NULL,
    created_at timestamp with time zone DEFAULT now() NOT NULL,
    changed_at timestamp with time zone DEFAULT now() NOT NULL,
    every_ms bigint,
    catch_up_window_ms bigint NOT NULL,
    jitter_ms bigint NOT NULL,
    expect_every_ms bigint,
    pause_after integer,
    counted_to timestamp with time zone NOT NULL,
    last_slot timestamp with time zone,
    next_slot timestamp with time zone,
    due_at timestamp with time zone,
    planned_at timestamp with time zone DEFAULT now() NOT NULL,
    resumed_at timestamp with time zone,
    last_success_at timestamp with time zone,
    alarm_at timestamp with time zone,
    failures integer DEFAULT 0 NOT NULL,
    last_number bigint NOT NULL,
    forgotten_from timestamp with time zone,
    forgotten_to timestamp with time zone,
    keys_expire boolean NOT NULL,
    irregular boolean DEFAULT false NOT NULL,
    passed_at timestamp with time zone,
    passed_by bigint[],
    problem text,
    paused text,
    note text,
    owner text NOT NULL,
    cron text,
    time_zone text NOT NULL,
    catch_up text NOT NULL,
    overlap text NOT NULL,
    work text NOT NULL,
    CONSTRAINT has_one_timing CHECK ((((cron IS NULL) <> (every_ms IS NULL)) AND (every_ms >= 1000) AND ((every_ms % (1000)::bigint) = 0)))
);
CREATE FUNCTION settle.is_forgotten(s settle.schedule, previous timestamp with time zone, the_slot timestamp with time zone, keys_kept boolean) RETURNS boolean
    LANGUAGE sql IMMUTABLE
    AS $$
    SELECT (the_slot > s.forgotten_from AND coalesce(previous, '-infinity') < s.forgotten_to) IS TRUE
           AND (s.keys_expire OR s.irregular OR NOT keys_kept)
$$;
CREATE TABLE settle.history_schema (
    history_id uuid NOT NULL,
    namespace oid NOT NULL,
    has_objects boolean NOT NULL,
    schema text NOT NULL,
    tables oid[] NOT NULL,
    first_table text
);
CREATE FUNCTION settle.is_in_place(noted settle.history_schema) RETURNS boolean
    LANGUAGE sql STABLE
    AS $$
    SELECT noted.namespace::regnamespace::text = quote_ident(noted.schema)
        AND noted.tables[1]::regclass::text = quote_ident(noted.schema) || '.' || quote_ident(noted.first_table)
$$;
CREATE FUNCTION settle.is_overdue(n settle.node) RETURNS boolean
    LANGUAGE sql
    AS $$
    SELECT n.ending IS NOT DISTINCT FROM 'rejoined'
        OR n.overdue_beat IS NOT DISTINCT FROM n.heartbeat_at
$$;
CREATE FUNCTION settle.is_own_change(catalog oid, object oid) RETURNS boolean
    LANGUAGE plpgsql
    SET search_path TO 'pg_catalog'
    AS $$
DECLARE
    own bigint := pg_current_xact_id()::text;
BEGIN
    RETURN EXISTS (SELECT FROM pg_locks WHERE pid = pg_backend_pid() AND mode = 'AccessExclusiveLock'
                       AND (coalesce(classid, 'pg_class'::regclass), coalesce(objid, relation)) = (catalog, object))
        OR EXISTS (
            SELECT FROM unnest(settle.object_writers(catalog, object) || ARRAY(
                SELECT xmin FROM pg_class WHERE catalog = 'pg_class'::regclass AND oid = object)) writer,
                CAST(own + ((writer::text::bigint - own) & 4294967295) AS bigint) id,
                CAST(pg_snapshot_xmax(pg_current_snapshot())::text AS bigint) unseen
            -- A subtransaction's id comes after this one's. One that seems far ahead is an older one.
            WHERE CASE WHEN id < unseen THEN pg_xact_status(id::text::xid8) = 'in progress'
                ELSE id < greatest(own, unseen) + 1000000 END);
END $$;
CREATE FUNCTION settle.is_unserved(passed_by bigint[], passed_at timestamp with time zone, wait_ms bigint) RETURNS boolean
    LANGUAGE sql STABLE
    AS $$
    SELECT coalesce(greatest(pg_catalog.now() - passed_at, passed_at - pg_catalog.now())
                        >= wait_ms * interval '1 ms'
                    AND passed_by @> ARRAY(SELECT node FROM settle.live_targets), false)
$$;
CREATE FUNCTION settle."join"(me bigint, the_instance bigint, the_host text, the_pid integer, lease_ms bigint) RETURNS void
    LANGUAGE sql
    AS $$
    SELECT pg_catalog.pg_advisory_lock(me);
    UPDATE settle.node SET ending = 'rejoined' WHERE instance = the_instance AND NOT retired;
    INSERT INTO settle.node (id, instance, host, pid, lease, writer_pid, writer_start)
    SELECT me, the_instance, the_host, the_pid, lease_ms * interval '1 ms', a.pid, a.backend_start
    FROM settle.activity(pg_catalog.pg_backend_pid()) a
$$;
CREATE FUNCTION settle.join_privately(me bigint) RETURNS void
    LANGUAGE plpgsql
    AS $_$
DECLARE
    seen text := settle.identify();
    t    settle.target;
BEGIN
    UPDATE settle.node SET is_private = true WHERE id = me;
    SELECT * INTO t FROM settle.target WHERE name = 'default';
    -- In a copy of the home the name is about to stand for the copy: see settle.open_copy.
    IF settle.place_of(t.identity) = (SELECT place FROM settle.installation) THEN
        t.identity := pg_catalog.concat_ws(' ', settle.mark_of(seen), settle.place_of(seen),
                                           settle.role_of(t.identity));
    END IF;
    IF coalesce(settle.place_of(t.identity) <> settle.place_of(seen),
                (SELECT default_elsewhere FROM settle.installation)) THEN
        RAISE SQLSTATE 'SE001' USING MESSAGE =
            'this database is the home of a service whose target "default" is another database, '
            'so the same group would run in two places; use the service''s socket';
    ELSIF settle.role_of(t.identity) <> settle.role_of(seen) THEN
        RAISE SQLSTATE 'SE001' USING MESSAGE = pg_catalog.format(
            'jobs in this database run as the role "%s", and a daemon that logs in as "%s" could '
            'not take over from one that does; connect as "%1$s"',
            settle.role_of(t.identity), settle.role_of(seen));
    END IF;
END $_$;
CREATE FUNCTION settle.keep_history(known uuid, history_name text, schema_name text) RETURNS uuid
    LANGUAGE plpgsql
    SET search_path TO 'pg_catalog'
    AS $$
DECLARE
    namespace_id oid := coalesce(to_regnamespace(quote_ident(nullif(schema_name, 'public')))::oid, 0);
    own_stamp    text := settle.history_stamp();
    is_used      boolean;
    namespaces   oid[] := ARRAY[namespace_id];
    noted        settle.history_schema;
BEGIN
    SELECT * INTO noted FROM settle.history_schema
    WHERE history_id = known AND schema = schema_name AND schema <> 'public';
    IF settle.is_in_place(noted) THEN
        IF (SELECT stamp FROM settle.history WHERE id = known AND lost_in IS NULL) = own_stamp AND NOT EXISTS (
                SELECT FROM pg_depend WHERE refclassid = 'pg_namespace'::regclass AND refobjid = namespace_id
                    AND classid = 'pg_class'::regclass AND cardinality(noted.tables) < 8
                    AND objid > noted.tables[cardinality(noted.tables)]) THEN
            RETURN known;
        END IF;
    END IF;
    is_used := settle.has_objects(namespace_id);
    IF schema_name = 'public' THEN
        namespaces := ARRAY(
            SELECT id FROM (
                SELECT n.oid FROM settle.history_schema s JOIN settle.history h ON h.id = history_id
                    JOIN pg_namespace n ON nspname = s.schema::name OR n.oid = s.namespace AND stamp = own_stamp
                WHERE history_id = known
                UNION SELECT relnamespace FROM settle.written_relations() w JOIN pg_class c ON c.oid = w.id
                UNION SELECT refobjid FROM pg_depend
                WHERE refclassid = 'pg_namespace'::regclass AND xmin = pg_current_xact_id()::xid) written (id)
            JOIN pg_namespace ON oid = id
            WHERE nspname NOT IN ('settle', 'information_schema') AND NOT starts_with(nspname, 'pg_')
                AND settle.has_objects(id));
    END IF;
    IF known IS NULL THEN
        -- One that another command has begun meanwhile stays open, so that the insert fails.
        UPDATE settle.history h SET is_closed = true
        WHERE name = history_name AND NOT is_closed
            AND (namespace = namespace_id AND stamp = own_stamp OR schema = 'public' AND schema = schema_name
                 OR id = (SELECT (settle.last_history(history_name, schema_name, coalesce(
                     to_regnamespace(quote_ident(schema_name))::oid, 0), own_stamp)).id))
            AND (changed_at < now() OR settle.lost_schema(h, own_stamp) IS NOT NULL);
        INSERT INTO settle.history (namespace, has_objects, name, schema, stamp)
        VALUES (namespace_id, is_used, history_name, schema_name, own_stamp) RETURNING id INTO known;
    ELSE
        UPDATE settle.history SET namespace = namespace_id, schema = schema_name, stamp = own_stamp,
            has_objects = is_used, changed_at = clock_timestamp(), lost_in = NULL
        WHERE id = known AND (namespace, schema, stamp, has_objects, lost_in IS NULL)
            <> (namespace_id, schema_name, own_stamp, is_used, true);
    END IF;
    PERFORM settle.note_schemas(known, namespaces);
    RETURN known;
END $$;
CREATE TABLE settle.history (
    id uuid DEFAULT gen_random_uuid() NOT NULL,
    changed_at timestamp with time zone DEFAULT clock_timestamp() NOT NULL,
    namespace oid NOT NULL,
    has_objects boolean NOT NULL,
    name text NOT NULL,
    schema text NOT NULL,
    stamp text NOT NULL,
    origin text,
    is_closed boolean DEFAULT false NOT NULL,
    lost_in text
);
CREATE FUNCTION settle.last_history(history_name text, schema_name text, namespace_id oid, own_stamp text) RETURNS settle.history
    LANGUAGE plpgsql STABLE
    SET search_path TO 'pg_catalog'
    AS $$
DECLARE
    history settle.history;
BEGIN
    SELECT * INTO history FROM settle.history h WHERE name = history_name AND namespace = namespace_id
        AND namespace <> 0 AND stamp = own_stamp AND NOT is_closed;
    IF NOT FOUND THEN
        SELECT * INTO history FROM settle.history h
        WHERE name = history_name AND schema = schema_name AND NOT is_closed
            AND (schema = 'public' OR stamp <> own_stamp
                 OR NOT EXISTS (SELECT FROM pg_namespace WHERE oid = h.namespace))
        ORDER BY changed_at DESC LIMIT 1;
    END IF;
    RETURN history;
END $$;
CREATE FUNCTION settle.last_ordinal(name text) RETURNS bigint
    LANGUAGE plpgsql STABLE STRICT
    AS $$
BEGIN
    RETURN coalesce((SELECT ordinal FROM settle.progress WHERE sequence = name AND ordinal > 0
                     ORDER BY ordinal DESC LIMIT 1), 0);
END $$;
CREATE FUNCTION settle.last_run(the_name text, before timestamp with time zone) RETURNS timestamp with time zone
    LANGUAGE plpgsql STABLE
    AS $$
BEGIN
    RETURN (SELECT slot FROM settle.slot WHERE schedule = the_name AND slot < before AND state <> 'skipped'
            ORDER BY slot DESC LIMIT 1);
END $$;
CREATE FUNCTION settle.let_start(the_group uuid, OUT has_owner boolean) RETURNS boolean
    LANGUAGE plpgsql
    AS $$
BEGIN
    -- Only `run_at` keeps it back. A start that the clock has been set back over has come.
    UPDATE settle.progress p
    SET behind = false, ordered = owner IS NOT NULL,
        due = due OR start_at <= pg_catalog.now()
              OR start_at IS DISTINCT FROM (SELECT run_at FROM settle.spec s WHERE s.id = p.id)
    WHERE id = the_group RETURNING ordered INTO has_owner;
END $$;
CREATE FUNCTION settle.listeners(signal text, the_submitter text) RETURNS SETOF settle.progress
    LANGUAGE sql STABLE
    AS $$
    SELECT p.* FROM settle.progress p JOIN settle.spec s USING (id)
    WHERE p.signals @> ARRAY[signal] AND p.signals IS NOT NULL AND p.settled_at IS NULL
      AND the_submitter IN ('', s.submitter)
$$;
CREATE FUNCTION settle.lock_schedule(the_name text, the_user text) RETURNS text
    LANGUAGE plpgsql
    AS $$
DECLARE
    its_owner text;
BEGIN
    SELECT owner INTO its_owner FROM settle.schedule WHERE name = the_name FOR UPDATE;
    RETURN CASE WHEN NOT FOUND THEN 'not_found' WHEN its_owner <> the_user THEN 'forbidden' END;
END $$;
CREATE FUNCTION settle.lock_sequences(names text[]) RETURNS void
    LANGUAGE plpgsql
    AS $$
BEGIN
    PERFORM pg_catalog.pg_advisory_xact_lock(1936028789, hash)
    FROM (SELECT DISTINCT pg_catalog.hashtext(name) AS hash FROM pg_catalog.unnest(names) name
          ORDER BY hash) hashes;
END $$;
CREATE FUNCTION settle.lost_schema(history settle.history, own_stamp text) RETURNS text
    LANGUAGE plpgsql STABLE
    SET search_path TO 'pg_catalog'
    AS $$
DECLARE
    noted settle.history_schema;
BEGIN
    IF history.lost_in <> own_stamp THEN
        RETURN history.schema;
    END IF;
    FOR noted IN SELECT * FROM settle.history_schema WHERE history_id = history.id ORDER BY schema LOOP
        IF NOT settle.schema_is_intact(history, noted, own_stamp) THEN
            RETURN noted.schema;
        END IF;
    END LOOP;
    RETURN NULL;
END $$;
CREATE FUNCTION settle.mark_of(identity text) RETURNS text
    LANGUAGE sql IMMUTABLE
    AS $$ SELECT pg_catalog.split_part(identity, ' ', 1) $$;
CREATE FUNCTION settle.may_alter_fallbacks(script text) RETURNS boolean
    LANGUAGE sql IMMUTABLE
    AS $$
    SELECT script ~* (E'\\m(SELECT|VALUES|INSERT|UPDATE|DELETE|MERGE|TRUNCATE|DO|CALL|EXECUTE|COPY'
                      || E'|GRANT|REVOKE|COMMENT|CLUSTER|INHERITS?|PARTITION|STATISTICS)\\M')
$$;
CREATE FUNCTION settle.may_run(me bigint, the_queue text) RETURNS boolean
    LANGUAGE plpgsql STABLE
    AS $$
BEGIN
    RETURN NOT EXISTS (SELECT FROM settle.queue WHERE name = the_queue AND (paused OR owner <> me));
END $$;
CREATE FUNCTION settle.may_stop(needed text[], deferrals integer, rests_until timestamp with time zone, mine text[]) RETURNS boolean
    LANGUAGE sql STABLE
    AS $$
    SELECT needed <@ mine OR (deferrals > 0 AND rests_until > pg_catalog.now()) IS NOT TRUE
                             AND settle.unserved_target(needed) IS NOT NULL
$$;
CREATE FUNCTION settle.move_target(the_name text, seen text, newest uuid, the_address text, manner text, OUT outcome text, OUT reason text) RETURNS record
    LANGUAGE plpgsql
    AS $$
DECLARE
    t             settle.target;
    has_journal   boolean;
    same_database boolean;
BEGIN
    PERFORM pg_catalog.pg_advisory_xact_lock(1936028788, 30);
    SELECT * INTO t FROM settle.target WHERE name = the_name;
    outcome := 'same';
    IF t.name IS NULL OR t.confirmed AND t.identity = seen THEN
        RETURN;
    END IF;
    has_journal := settle.mark_of(seen) = settle.mark_of(t.identity);
    same_database := has_journal AND settle.place_of(seen) = settle.place_of(t.identity);
    outcome := 'differs';
    reason := CASE manner WHEN 'follow' THEN settle.difference(t, seen, the_address) END;
    IF reason IS NULL THEN
        outcome := 'in_use';
        SELECT pg_catalog.format('the daemon with pid %s on %s still uses the old database (%s), or '
                                 'has a commit in doubt there', n.pid, n.host, t.address)
        INTO reason FROM settle.node n JOIN settle.node_targets u ON u.node = n.id
        WHERE the_name = ANY (u.in_use) LIMIT 1;
    END IF;
    -- Only the old journal can say what an earlier owner of a group has committed.
    IF reason IS NULL AND NOT same_database AND manner <> 'force' THEN
        outcome := 'unfinished';
        SELECT pg_catalog.format('the group "%s" has begun in the old database (%s) and is not '
                                 'settled', s.key, t.address)
        INTO reason FROM (SELECT * FROM settle.progress WHERE owner IS NOT NULL UNION ALL
                          SELECT * FROM settle.progress WHERE owner IS NULL AND settled_at IS NULL) p
        JOIN settle.spec s USING (id)
        WHERE the_name = ANY (p.targets)
          AND (p.past_owners IS NOT NULL OR NOT has_journal AND (p.waiting < p.total OR p.round > 1))
        LIMIT 1;
    END IF;
    IF reason IS NULL AND has_journal AND NOT same_database AND manner <> 'force' THEN
        outcome := 'stale';
        SELECT pg_catalog.format('its database is a copy that lacks what the group "%s" committed in '
                                 'the old one (%s)', s.key, t.address)
        INTO reason FROM settle.progress p JOIN settle.spec s USING (id)
        WHERE p.id > greatest(newest, t.replaced_to, '00000000-0000-0000-0000-000000000000')
          AND the_name = ANY (p.targets) AND p.fulfilled > 0 AND NOT p.pruning
          AND (p.fulfilled = p.total OR p.targets = ARRAY[the_name])
        LIMIT 1;
    END IF;
    IF reason IS NULL THEN
        outcome := 'moved';
        UPDATE settle.target SET identity = seen, address = the_address, confirmed = true,
            former_places = pg_catalog.array_remove(former_places || settle.place_of(identity),
                                                    settle.place_of(seen))
        WHERE name = the_name;
    END IF;
    IF reason IS NULL AND NOT has_journal THEN
        UPDATE settle.target SET replaced_at = greatest(replaced_at, pg_catalog.now()),
            replaced_to = (SELECT id FROM settle.spec ORDER BY id DESC LIMIT 1)
        WHERE name = the_name;
        UPDATE settle.progress SET left_by = the_name
        WHERE the_name = ANY (targets) AND (applied > 0 OR unknown > 0)
          AND coalesce(settled_at >= pg_catalog.now(), true);
    END IF;
END $$;
CREATE FUNCTION settle.name_pattern(name text, ending text DEFAULT '(?![\w".])'::text) RETURNS text
    LANGUAGE sql IMMUTABLE
    SET search_path TO 'pg_catalog'
    SET standard_conforming_strings TO 'on'
    AS $$
    SELECT format('"?%s"?%s', regexp_replace(name, '\W', '\\\&', 'g'), ending)
$$;
CREATE FUNCTION settle.named_objects(schemas name[]) RETURNS SETOF settle.named_object
    LANGUAGE plpgsql
    SET search_path TO 'pg_catalog'
    SET plan_cache_mode TO 'force_generic_plan'
    SET jit TO 'off'
    AS $$
BEGIN
    RETURN QUERY SELECT catalog, object, nspname::text COLLATE "default", CASE catalog
            WHEN 'pg_class'::regclass THEN (SELECT relname FROM pg_class WHERE oid = object)
            WHEN 'pg_proc'::regclass THEN (SELECT proname FROM pg_proc WHERE oid = object)
            ELSE (SELECT typname FROM pg_type WHERE oid = object) END::text COLLATE "default",
        concat(settle.object_writers(catalog, object), (
            SELECT ROW(relname, relnamespace, relowner, relacl, relfilenode, reloptions, relrowsecurity,
                       relforcerowsecurity, relreplident, relispartition)
            FROM pg_class WHERE catalog = 'pg_class'::regclass AND oid = object))
    FROM pg_namespace n, settle.objects_of(n.oid)
    WHERE nspname = ANY (schemas)
        AND catalog IN ('pg_class'::regclass, 'pg_proc'::regclass, 'pg_type'::regclass);
END $$;
CREATE FUNCTION settle.newest_group() RETURNS uuid
    LANGUAGE sql STABLE
    AS $$
    SELECT greatest((SELECT group_id FROM settle.journal_entry ORDER BY group_id DESC LIMIT 1),
                    (SELECT group_id FROM settle.journal_batch ORDER BY group_id DESC LIMIT 1))
$$;
CREATE FUNCTION settle.note_fallbacks(schema_name text, path text, script text) RETURNS void
    LANGUAGE plpgsql
    SET search_path TO 'pg_catalog'
    SET standard_conforming_strings TO 'on'
    AS $$
DECLARE
    fallbacks settle.named_object[];
BEGIN
    IF settle.may_alter_fallbacks(script) THEN
        IF EXISTS (SELECT FROM pg_prepared_statement() WHERE name = 'settle_fallbacks') THEN
            DEALLOCATE settle_fallbacks;
        END IF;
        fallbacks := settle.fallbacks(schema_name, path);
        PERFORM settle.check_setval(fallbacks, schema_name, script) WHERE cardinality(fallbacks) > 0;
        EXECUTE format('PREPARE settle_fallbacks AS SELECT %L::pg_catalog.text', fallbacks);
    END IF;
END $$;
CREATE FUNCTION settle.note_loss(history_name text, schema_name text) RETURNS void
    LANGUAGE plpgsql
    SET search_path TO 'pg_catalog'
    AS $$
DECLARE
    own_stamp text := settle.history_stamp();
    history   settle.history := settle.last_history(history_name, schema_name,
        coalesce(to_regnamespace(quote_ident(schema_name))::oid, 0), own_stamp);
BEGIN
    IF settle.lost_schema(history, own_stamp) IS NOT NULL
            AND (history.stamp = own_stamp OR settle.rival_schema(history) IS NULL) THEN
        UPDATE settle.history h SET lost_in = own_stamp WHERE id = history.id AND lost_in IS NULL;
    END IF;
END $$;
CREATE FUNCTION settle.note_new_round(the_group uuid, is_undo boolean) RETURNS void
    LANGUAGE plpgsql
    AS $$
DECLARE
    the_run uuid := (SELECT coalesce(follows, id) FROM settle.progress WHERE id = the_group);
BEGIN
    PERFORM settle.tell_waiters(the_group, CASE WHEN is_undo THEN 'failed' ELSE 'open' END);
    UPDATE settle.schedule SET stamp = DEFAULT
    WHERE name = (SELECT schedule FROM settle.slot WHERE group_id = the_run);
    UPDATE settle.slot
    SET state = 'running', settled_at = NULL, message = NULL, unsettled = unsettled || the_group,
        failed = CASE WHEN the_group <> the_run THEN failed END,
        reason = CASE WHEN the_group <> the_run THEN nullif(reason, 'follow_up') END
    WHERE group_id = the_run;
    IF NOT is_undo AND EXISTS (SELECT FROM settle.wait WHERE group_id = the_group) THEN
        PERFORM settle.begin_waiting(the_group);
    END IF;
END $$;
CREATE FUNCTION settle.note_resolution(the_group uuid) RETURNS void
    LANGUAGE plpgsql
    AS $$
BEGIN
    IF settle.ending_of(the_group) = 'succeeded' THEN
        PERFORM settle.tell_waiters(the_group, 'succeeded');
        PERFORM settle.end_part_of_run(p, 'succeeded', '{}') FROM settle.progress p WHERE id = the_group;
    END IF;
END $$;
CREATE FUNCTION settle.note_schemas(known uuid, namespaces oid[]) RETURNS void
    LANGUAGE plpgsql
    SET search_path TO 'pg_catalog'
    AS $$
BEGIN
    DELETE FROM settle.history_schema WHERE history_id = known;
    INSERT INTO settle.history_schema (history_id, namespace, has_objects, schema, tables, first_table)
    SELECT known, n.oid, settle.has_objects(n.oid), nspname, coalesce(ids, '{}'), names[1]
    FROM pg_namespace n, LATERAL (
        SELECT array_agg(oid ORDER BY oid) AS ids, array_agg(relname::text ORDER BY oid) AS names
        FROM (SELECT c.oid, relname FROM settle.objects_of(n.oid) JOIN pg_class c ON c.oid = object
              WHERE catalog = 'pg_class'::regclass AND relkind IN ('r', 'p') AND NOT relispartition
              ORDER BY c.oid LIMIT 8) oldest) t
    WHERE n.oid = ANY (namespaces);
END $$;
CREATE FUNCTION settle.note_settlement(p settle.progress) RETURNS void
    LANGUAGE plpgsql
    AS $$
DECLARE
    ending   text;
    the_name text;
BEGIN
    IF p.followed THEN
        ending := settle.ending_of(p.id);
        PERFORM settle.tell_waiters(p.id, ending);
        the_name := settle.end_part_of_run(p, ending, ARRAY(
            SELECT (SELECT id FROM settle.spec WHERE key = listed)
            FROM pg_catalog.json_array_elements_text(p.follow_ups::json) listed));
    END IF;
    PERFORM settle.raise_group_events(p, the_name);
END $$;
CREATE FUNCTION settle.object_writers(catalog oid, object oid) RETURNS xid[]
    LANGUAGE plpgsql STABLE
    AS $$
DECLARE
    comments xid[] := ARRAY(SELECT xmin FROM pg_description WHERE objoid = object AND classoid = catalog);
BEGIN
    IF catalog = 'pg_class'::regclass THEN
        RETURN comments || settle.relation_writers(object);
    ELSIF catalog = 'pg_proc'::regclass THEN
        RETURN comments || ARRAY(SELECT xmin FROM pg_proc WHERE oid = object);
    END IF;
    RETURN comments || (SELECT xmin || settle.relation_writers(nullif(typrelid, 0)) FROM pg_type WHERE oid = object)
        || ARRAY(SELECT xmin FROM pg_enum WHERE enumtypid = object ORDER BY oid)
        || ARRAY(SELECT xmin FROM pg_constraint WHERE contypid = object ORDER BY oid);
END $$;
CREATE FUNCTION settle.objects_of(namespace_id oid) RETURNS TABLE(catalog oid, object oid)
    LANGUAGE sql STABLE
    AS $$
    SELECT classid, objid FROM pg_catalog.pg_depend d
    WHERE refclassid = 'pg_catalog.pg_namespace'::regclass AND refobjid = namespace_id AND deptype = 'n'
        AND classid <> 'pg_catalog.pg_extension'::regclass
        AND NOT EXISTS (SELECT FROM pg_catalog.pg_depend
                        WHERE classid = d.classid AND objid = d.objid AND deptype = 'e')
$$;
CREATE FUNCTION settle.open_copy(followed boolean) RETURNS void
    LANGUAGE plpgsql
    AS $_$
DECLARE
    was     text;
    counter record;
BEGIN
    SELECT place INTO was FROM settle.installation WHERE place <> settle.place() FOR UPDATE;
    IF FOUND THEN
        UPDATE settle.installation SET place = settle.place();
        DELETE FROM settle.target WHERE settle.place_of(identity) = was;
        UPDATE settle.target SET confirmed = confirmed AND followed;
    END IF;
    -- Logical replication copies no sequence. Two clusters from one image can even share a place.
    FOR counter IN
        SELECT attrelid::regclass AS relation, attname,
               pg_catalog.pg_get_serial_sequence(attrelid::regclass::text, attname)::regclass AS id
        FROM pg_catalog.pg_attribute JOIN pg_catalog.pg_class c ON c.oid = attrelid
        WHERE relnamespace = 'settle'::regnamespace AND attidentity <> ''
    LOOP
        CONTINUE WHEN was IS NULL AND pg_catalog.pg_sequence_last_value(counter.id) IS NOT NULL;
        EXECUTE pg_catalog.format(
            'SELECT pg_catalog.setval($1, max(%1$I)) FROM %2$s'
            ' HAVING max(%1$I) > coalesce(pg_catalog.pg_sequence_last_value($1), 0)',
            counter.attname, counter.relation) USING counter.id;
    END LOOP;
END $_$;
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
CREATE FUNCTION settle.pass_over(name text, the_key text, the_submitter text, most integer, OUT known boolean, OUT forbidden boolean, OUT unsettled boolean, OUT passed_key text, OUT passed integer) RETURNS record
    LANGUAGE plpgsql
    AS $$
DECLARE
    head       settle.progress := settle.head_of(name);
    chosen     record;
    later      record;
    next_ordinal bigint;
BEGIN
    passed := 0;
    SELECT p.id, p.sequence, p.settled_at, s.key, s.submitter INTO chosen
    FROM settle.progress p JOIN settle.spec s USING (id)
    WHERE id = CASE WHEN the_key IS NOT NULL THEN (SELECT id FROM settle.spec WHERE key = the_key)
                    WHEN head.settled_at IS NOT NULL THEN head.id END;
    known := CASE WHEN the_key IS NULL THEN settle.last_ordinal(name) > 0
                  ELSE chosen.sequence = name END;
    forbidden := chosen.submitter <> the_submitter;
    unsettled := chosen.id IS NOT NULL AND chosen.settled_at IS NULL;
    IF forbidden OR known IS NOT TRUE OR NOT settle.cease_holding(chosen.id) THEN
        RETURN;
    END IF;
    passed := 1;
    passed_key := chosen.key;
    IF chosen.id <> head.id THEN
        RETURN;
    END IF;
    SELECT ordinal INTO next_ordinal FROM settle.progress WHERE sequence = name AND settled_at IS NULL
    ORDER BY behind, ordinal LIMIT 1;
    FOR later IN
        SELECT id, ordinal, behind, (SELECT submitter FROM settle.spec WHERE id = p.id)
        FROM settle.progress p WHERE sequence = name AND holds ORDER BY ordinal LIMIT most
    LOOP
        EXIT WHEN later.ordinal >= next_ordinal OR NOT later.behind OR later.submitter <> the_submitter;
        passed := passed + settle.cease_holding(later.id)::integer;
    END LOOP;
END $$;
CREATE FUNCTION settle.pass_request(me bigint, the_id bigint, why text) RETURNS void
    LANGUAGE sql
    AS $$
    UPDATE settle.request
    SET node = NULL, passed_by = passed_by || me, passed_at = coalesce(passed_at, pg_catalog.now()),
        error_message = why
    WHERE id = the_id AND handled_at IS NULL AND node = me;
    UPDATE settle.request r SET node = NULL FROM settle.request passed
    WHERE passed.id = the_id AND (r.key = passed.key OR r.sequence = passed.sequence)
      AND r.id > the_id AND r.handled_at IS NULL AND r.node = me;
    NOTIFY settle_inbox;
$$;
CREATE FUNCTION settle.place() RETURNS text
    LANGUAGE sql STABLE
    SET search_path TO 'pg_catalog'
    AS $$
    SELECT c.system_identifier || '/' || d.oid
    FROM pg_control_system() c, pg_database d WHERE d.datname = current_database()
$$;
CREATE FUNCTION settle.place_of(identity text) RETURNS text
    LANGUAGE sql IMMUTABLE
    AS $$ SELECT pg_catalog.split_part(identity, ' ', 2) $$;
CREATE FUNCTION settle.plain_text(value anyelement) RETURNS text
    LANGUAGE plpgsql STABLE
    SET search_path TO 'pg_catalog'
    SET "DateStyle" TO 'ISO, YMD'
    SET "TimeZone" TO 'UTC'
    SET "IntervalStyle" TO 'postgres'
    SET extra_float_digits TO '1'
    SET bytea_output TO 'hex'
    AS $$ BEGIN RETURN value::text; END $$;
CREATE FUNCTION settle.plain_value(given text, type oid) RETURNS text
    LANGUAGE plpgsql STRICT
    AS $_$
DECLARE
    found_type record;
    plain      text;
BEGIN
    -- The commonest types need no dynamic statement.
    IF type IN ('pg_catalog.int2'::regtype, 'pg_catalog.int4'::regtype, 'pg_catalog.int8'::regtype,
                'pg_catalog.numeric'::regtype) THEN
        RETURN pg_catalog.trim_scale(given::numeric)::text;
    END IF;
    SELECT t.typname, t.typbasetype INTO found_type FROM pg_catalog.pg_type t WHERE t.oid = type;
    IF found_type.typbasetype <> 0 THEN
        RETURN settle.plain_value(given, found_type.typbasetype);
    END IF;
    EXECUTE pg_catalog.format('SELECT settle.plain_text(%s)', CASE found_type.typname
        WHEN 'money' THEN 'pg_catalog.trim_scale($1::pg_catalog.money::numeric)'
        WHEN 'json' THEN '$1::pg_catalog.jsonb'
        WHEN 'citext' THEN 'pg_catalog.lower($1)'
        WHEN '_numeric' THEN
            'ARRAY(SELECT pg_catalog.trim_scale(n) FROM pg_catalog.unnest($1::numeric[]) n)'
        ELSE '$1::' || pg_catalog.format_type(type, -1) END) INTO plain USING given;
    RETURN plain;
EXCEPTION WHEN data_exception OR integrity_constraint_violation OR invalid_schema_name
               OR syntax_error_or_access_rule_violation OR feature_not_supported THEN
    RETURN given;
END $_$;
CREATE FUNCTION settle.put_schedule(definition json, the_work text, was timestamp with time zone, most integer) RETURNS text
    LANGUAGE plpgsql
    AS $$
DECLARE
    d   settle.schedule := pg_catalog.json_populate_record(NULL::settle.schedule, definition);
    old settle.schedule;
    r   settle.slot;
BEGIN
    SELECT * INTO old FROM settle.schedule WHERE name = d.name FOR UPDATE;
    IF old.changed_at IS DISTINCT FROM was THEN
        RETURN 'stale';
    ELSIF was IS NULL THEN
        IF (SELECT count(*) FROM settle.schedule) >= most THEN
            RETURN 'too_many';
        END IF;
        INSERT INTO settle.schedule (name, cron, every_ms, time_zone, counted_to, last_slot, next_slot,
                                     catch_up_window_ms, jitter_ms, keys_expire, owner, catch_up,
                                     overlap, work, last_number)
        SELECT d.name, d.cron, d.every_ms, d.time_zone, d.counted_to, d.last_slot, d.next_slot, 0, 0,
               false, '', '', '', '', coalesce(max(number), 0)
        FROM settle.slot WHERE schedule = d.name ON CONFLICT (name) DO NOTHING;
        IF NOT FOUND THEN
            RETURN 'stale';
        END IF;
        DELETE FROM settle.slot WHERE schedule = d.name AND d.owner IS DISTINCT FROM (
            SELECT submitter FROM settle.spec WHERE id = ANY (unsettled) LIMIT 1);
        UPDATE settle.slot SET inherited = true WHERE schedule = d.name;
    ELSIF (old.cron, old.every_ms, old.time_zone) IS DISTINCT FROM (d.cron, d.every_ms, d.time_zone) THEN
        IF old.next_slot <= d.counted_to THEN
            r.schedule := d.name; r.slot := old.next_slot; r.last_slot := d.counted_to;
            r.cause := 'timer'; r.state := 'skipped'; r.reason := 'changed';
            PERFORM settle.record_slot(r);
        END IF;
        UPDATE settle.schedule
        SET counted_to = greatest(counted_to, d.counted_to), next_slot = d.next_slot, irregular = true,
            last_slot = CASE WHEN old.next_slot <= d.counted_to THEN greatest(last_slot, d.last_slot)
                             ELSE last_slot END
        WHERE name = d.name;
    END IF;
    UPDATE settle.schedule
    SET changed_at = greatest(pg_catalog.now(), was + interval '1 us'), owner = d.owner, cron = d.cron,
        every_ms = d.every_ms, time_zone = d.time_zone, catch_up = d.catch_up,
        catch_up_window_ms = d.catch_up_window_ms, overlap = d.overlap, jitter_ms = d.jitter_ms,
        pause_after = d.pause_after, expect_every_ms = d.expect_every_ms, work = the_work,
        keys_expire = keys_expire OR d.keys_expire, passed_by = NULL, passed_at = NULL, problem = NULL,
        alarm_at = CASE WHEN expect_every_ms = d.expect_every_ms THEN alarm_at ELSE
            coalesce(last_success_at, created_at) + d.expect_every_ms * interval '1 ms' END
    WHERE name = d.name;
    PERFORM settle.wake_schedule(d.name);
    RETURN NULL;
END $$;
CREATE FUNCTION settle.queues_to_pass(me bigint) RETURNS TABLE(name text, peer bigint)
    LANGUAGE plpgsql STABLE
    AS $$
BEGIN
    IF NOT EXISTS (SELECT FROM settle.live_targets WHERE NOT targets <@ settle.targets_of(me)) THEN
        RETURN;
    END IF;
    RETURN QUERY
    WITH firsts AS MATERIALIZED (SELECT * FROM settle.first_of_ranks(me, NULL))
    SELECT q.name COLLATE "default", next.node FROM settle.queue q CROSS JOIN LATERAL (
        (SELECT true AS stopping, p.id, p.priority, able.node
         FROM settle.progress p, settle.able_node(p.targets, me) able (node)
         WHERE p.stop_at <= pg_catalog.now() AND p.owner IS NULL AND p.settled_at IS NULL
           AND p.crashes < 6 AND NOT (p.behind AND p.stopped) AND p.applied > 0 AND p.queue = q.name
         ORDER BY p.stop_at LIMIT 1)
        UNION ALL
        (SELECT false, p.id, p.priority, able.node
         FROM firsts p, settle.able_node(p.targets, me) able (node)
         WHERE p.queue = q.name AND NOT q.paused
         ORDER BY p.priority DESC, p.id LIMIT 1)
        ORDER BY stopping DESC LIMIT 1) next
    WHERE q.owner = me AND next.node <> me AND NOT settle.is_being_left(q)
      AND (next.stopping OR NOT EXISTS (
          SELECT FROM settle.progress o WHERE o.owner = me AND o.queue = q.name
          AND (next.priority, o.id) < (o.priority, next.id)));
END $$;
CREATE FUNCTION settle.raise_event(type text, data jsonb, among text[] DEFAULT NULL::text[]) RETURNS void
    LANGUAGE plpgsql
    AS $$
DECLARE
    w    settle.webhook;
    gone bigint;
BEGIN
    FOR w IN SELECT * FROM settle.webhook WHERE type = ANY (events) AND (name = ANY (among)) IS NOT FALSE
             ORDER BY name FOR UPDATE
    LOOP
        DELETE FROM settle.delivery WHERE webhook = w.name AND number <= w.last_number + 1 - w.max_backlog;
        GET DIAGNOSTICS gone = ROW_COUNT;
        UPDATE settle.webhook SET last_number = last_number + 1, dropped = dropped + gone
        WHERE name = w.name;
        INSERT INTO settle.delivery (webhook, number, body)
        VALUES (w.name, w.last_number + 1, pg_catalog.jsonb_build_object(
            'type', type, 'timestamp', settle.time_text(pg_catalog.now()), 'data', data));
    END LOOP;
END $$;
CREATE FUNCTION settle.raise_group_events(p settle.progress, schedule text) RETURNS void
    LANGUAGE plpgsql
    AS $$
DECLARE
    g    record;
    data jsonb;
BEGIN
    IF NOT EXISTS (SELECT FROM settle.webhook) THEN
        RETURN;
    END IF;
    SELECT key, correlation_id, "user", tenant, failed, reason - 'message' AS reason INTO g
    FROM settle.groups WHERE group_id = p.id;
    data := pg_catalog.to_jsonb(g) || pg_catalog.jsonb_build_object(
        'queue', p.queue, 'schedule', schedule, 'round', p.round, 'verdict', p.verdict,
        'counts', pg_catalog.jsonb_build_object(
            'total', p.total, 'fulfilled', p.fulfilled, 'rejected', p.rejected,
            'cancelled', p.cancelled, 'applied', p.applied, 'undone', p.undone, 'unknown', p.unknown));
    IF g.failed AND p.reason_code IS DISTINCT FROM 'undone' THEN
        PERFORM settle.raise_event('group.failed', data);
    END IF;
    IF p.unknown > 0 THEN
        PERFORM settle.raise_event('group.unknown', data);
    END IF;
    IF p.applied > 0 AND EXISTS (SELECT FROM settle.outcome WHERE group_id = p.id AND round = p.round
                                 AND kind = 'u' AND state = 'rejected') THEN
        PERFORM settle.raise_event('group.undo_failed', data);
    END IF;
    IF p.webhooks IS NOT NULL THEN
        PERFORM settle.raise_event('group.settled', data, p.webhooks);
    END IF;
END $$;
CREATE FUNCTION settle.raise_overdue() RETURNS SETOF text
    LANGUAGE plpgsql
    AS $$
DECLARE
    the_name text;
BEGIN
    FOR the_name IN SELECT name FROM settle.schedule WHERE alarm_at < pg_catalog.now()
                    ORDER BY alarm_at LIMIT 100 FOR UPDATE SKIP LOCKED
    LOOP
        UPDATE settle.schedule SET alarm_at = NULL WHERE name = the_name;
        PERFORM settle.raise_schedule_event('schedule.overdue', the_name, '{}');
        RETURN NEXT the_name;
    END LOOP;
END $$;
CREATE FUNCTION settle.raise_schedule_event(type text, the_name text, more jsonb) RETURNS void
    LANGUAGE sql
    AS $$
    SELECT settle.raise_event(type, more || pg_catalog.jsonb_build_object(
        'schedule', name, 'user', owner, 'failures', failures,
        'last_success_at', settle.time_text(last_success_at)))
    FROM settle.schedule WHERE name = the_name
$$;
CREATE FUNCTION settle.reached_texts(schema_name text, script text, has_run boolean) RETURNS TABLE(body text, is_pinned boolean)
    LANGUAGE plpgsql
    SET search_path TO 'pg_catalog'
    SET plan_cache_mode TO 'force_generic_plan'
    SET standard_conforming_strings TO 'on'
    AS $_$
DECLARE
    reached oid[] := '{}';
    done    integer := 0;
BEGIN
    IF has_run THEN
        reached := ARRAY(SELECT tgfoid FROM settle.written_relations() w JOIN pg_trigger ON tgrelid = w.id
                         WHERE NOT tgisinternal UNION SELECT evtfoid FROM pg_event_trigger);
    END IF;
    body := script;
    is_pinned := false;
    LOOP
        RETURN NEXT;
        reached := reached || ARRAY(
            SELECT oid FROM pg_proc
            WHERE prokind IN ('f', 'p') AND pronamespace <> 'pg_catalog'::regnamespace AND oid <> ALL (reached)
                AND proname = ANY (ARRAY(
                    SELECT DISTINCT coalesce(word[1], lower(word[2]))::name
                    FROM regexp_matches(body, $e$(?:"([^"]+)"|(\w+))\s*[(]$e$, 'g') word)));
        IF NOT has_run AND script ~* '\m(CALL|DO)\M' THEN
            reached := reached || ARRAY(
                SELECT DISTINCT tgfoid FROM settle.objects_of(to_regnamespace(quote_ident(schema_name)))
                    JOIN pg_class c ON c.oid = object JOIN pg_trigger ON tgrelid = c.oid
                WHERE catalog = 'pg_class'::regclass AND NOT tgisinternal AND tgfoid <> ALL (reached)
                    AND body ~* ('\m(INTO|UPDATE|FROM|TRUNCATE|TABLE|ONLY)\s+([^\s.]+[.])?'
                                 || settle.name_pattern(relname)));
        END IF;
        done := done + 1;
        EXIT WHEN done > cardinality(reached);
        SELECT pg_get_functiondef(oid), EXISTS (SELECT FROM unnest(proconfig) setting
                                                WHERE starts_with(setting, 'search_path='))
        INTO body, is_pinned FROM pg_proc WHERE oid = reached[done];
    END LOOP;
END $_$;
CREATE FUNCTION settle.read_barrier() RETURNS void
    LANGUAGE plpgsql
    AS $$
BEGIN
    IF pg_catalog.current_setting('synchronous_standby_names') <> '' THEN
        PERFORM settle.barrier();
    END IF;
END $$;
CREATE FUNCTION settle.readable(document text) RETURNS json
    LANGUAGE plpgsql STABLE STRICT
    SET search_path TO 'pg_catalog'
    AS $_$
BEGIN
    IF getdatabaseencoding() <> 'SQL_ASCII' OR strpos(document, $e$\u$e$) = 0 THEN
        RETURN document::json;
    END IF;
    RETURN (SELECT string_agg(coalesce(piece[4], settle.unescape(coalesce(piece[1], piece[3]), piece[2])),
                              '' ORDER BY place)
            FROM regexp_matches(document, $e$\\u(d[89ab]..)\\u(d[c-f]..)$e$
                                       || $e$|\\u(?!00[0-7]|d[89a-f])(....)|(\\.|[^\\]+)$e$, 'gi')
                 WITH ORDINALITY m (piece, place))::json;
END $_$;
CREATE FUNCTION settle.record_part(known uuid, part jsonb, submitter text, correlation text, group_key text, job integer) RETURNS uuid
    LANGUAGE plpgsql
    SET search_path TO 'pg_catalog'
    AS $$
DECLARE
    added text[] := CASE WHEN group_key IS NULL THEN ARRAY[part ->> 'digest'] ELSE '{}' END;
    number integer := part -> 'part';
BEGIN
    known := settle.keep_history(known, part ->> 'history', coalesce(part ->> 'schema', 'public'));
    INSERT INTO settle.history_file AS f (history_id, version, name, checksum, parts, is_whole,
        applied_by, correlation_id, started_key, started_job, started_index)
    VALUES (known, part ->> 'version', part ->> 'name', part ->> 'checksum', added,
        group_key IS NULL AND (part -> 'last')::boolean, submitter, correlation, group_key, job,
        CASE WHEN group_key IS NOT NULL THEN part ->> 'index' END)
    ON CONFLICT (history_id, version) DO UPDATE SET parts = f.parts[1:number - 1] || added,
        (name, checksum, is_whole, applied_at, applied_by, correlation_id, started_key, started_job,
         started_index) =
        (excluded.name, excluded.checksum, excluded.is_whole, excluded.applied_at, excluded.applied_by,
         excluded.correlation_id, excluded.started_key, excluded.started_job, excluded.started_index)
    WHERE NOT f.is_whole AND cardinality(f.parts) = number - 1
        OR f.version LIKE 'R%' AND number = 1 AND f.checksum <> excluded.checksum;
    IF NOT FOUND THEN
        RAISE 'another command has applied this meanwhile' USING ERRCODE = 'serialization_failure';
    END IF;
    RETURN known;
END $$;
CREATE TABLE settle.slot (
    schedule text NOT NULL COLLATE pg_catalog."C",
    number bigint NOT NULL,
    slot timestamp with time zone NOT NULL,
    last_slot timestamp with time zone NOT NULL,
    slots bigint,
    previous_slot timestamp with time zone,
    recorded_at timestamp with time zone DEFAULT now() NOT NULL,
    settled_at timestamp with time zone,
    group_id uuid,
    cause text NOT NULL,
    state text NOT NULL,
    reason text,
    message text,
    request_id text,
    unsettled uuid[],
    failed uuid[],
    inherited boolean
);
CREATE FUNCTION settle.record_slot(r settle.slot) RETURNS boolean
    LANGUAGE plpgsql
    AS $$
BEGIN
    r.last_slot := coalesce(r.last_slot, r.slot);
    IF r.last_slot = r.slot AND EXISTS (SELECT FROM settle.slot WHERE schedule = r.schedule
                                        AND slot = r.slot AND state <> 'skipped') THEN
        RETURN false;
    END IF;
    -- Only a clock that was set back brings a slot into the period of a later one.
    IF r.state = 'queued' AND EXISTS (SELECT FROM settle.run_across(r.schedule, r.slot)) THEN
        IF r.cause = 'request' THEN
            r.previous_slot := r.slot;
        ELSE
            r.state := 'skipped';
            r.reason := 'changed';
        END IF;
    END IF;
    IF r.state = 'skipped' THEN
        UPDATE settle.slot SET last_slot = r.last_slot, slots = slots + r.slots
        WHERE schedule = r.schedule AND state = 'skipped' AND reason = r.reason AND cause = r.cause
          AND number = (SELECT last_number FROM settle.schedule WHERE name = r.schedule)
          AND last_slot = r.previous_slot;
        IF FOUND THEN
            RETURN true;
        END IF;
    END IF;
    UPDATE settle.schedule SET last_number = last_number + 1 WHERE name = r.schedule
    RETURNING last_number INTO r.number;
    r.recorded_at := pg_catalog.now();
    r.previous_slot := greatest(r.previous_slot, settle.last_run(r.schedule, r.slot));
    INSERT INTO settle.slot SELECT r.*;
    IF r.number % 100 = 0 THEN
        WITH gone AS (
            DELETE FROM settle.slot WHERE schedule = r.schedule AND number <= r.number - 20000
              AND state NOT IN ('queued', 'running')
            RETURNING coalesce(previous_slot, '-infinity') AS previous, slot, state, cause)
        UPDATE settle.schedule
        SET (forgotten_from, forgotten_to, irregular) = (
            SELECT least(forgotten_from, min(previous)), greatest(forgotten_to, max(slot)),
                   irregular OR bool_or(cause = 'request') IS TRUE
            FROM gone WHERE state <> 'skipped')
        WHERE name = r.schedule;
    END IF;
    RETURN true;
END $$;
CREATE FUNCTION settle.refuse_fallback(fallback settle.named_object, schema_name text) RETURNS void
    LANGUAGE plpgsql
    SET search_path TO 'pg_catalog'
    AS $_$
BEGIN
    RAISE undefined_table USING MESSAGE = format(CASE
        WHEN fallback.state = 'written' AND EXISTS (
            SELECT FROM pg_sequence WHERE seqrelid = fallback.id AND xmin <> pg_current_xact_id()::xid)
        THEN 'this has changed the sequence %I.%I, which no rollback undoes'
            || ', by a name that the schema %I lacks'
        WHEN fallback.state = 'new' THEN 'this would create %I.%I, as its search_path leaves out the schema %I'
        ELSE 'this would change %I.%I, by a name that the schema %I lacks' END,
        fallback.schema, fallback.name, schema_name), HINT = format(
        'Create it in the schema. If %1$I.%2$I is meant, write it so in the statement that changes it, which'
        ' may be in a function or a trigger. For a name that an EXECUTE computes, a comment will do.',
        fallback.schema, fallback.name);
END $_$;
CREATE FUNCTION settle.register(the_node bigint, the_target text) RETURNS boolean
    LANGUAGE plpgsql
    AS $$
DECLARE
    retired boolean;
BEGIN
    INSERT INTO settle.fence (node, target) VALUES (the_node, the_target)
    ON CONFLICT (node, target) DO NOTHING;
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
    SELECT the_node, the_target, a.pid, a.backend_start, a.login_role
    FROM settle.activity(pg_catalog.pg_backend_pid()) a;
    RETURN true;
END $$;
CREATE FUNCTION settle.relation_writers(relation oid) RETURNS xid[]
    LANGUAGE plpgsql STABLE
    AS $$
BEGIN
    RETURN ARRAY(SELECT xmin FROM pg_attribute WHERE attrelid = relation ORDER BY attnum)
        || ARRAY(SELECT xmin FROM pg_trigger WHERE tgrelid = relation AND NOT tgisinternal ORDER BY tgname)
        || ARRAY(SELECT xmin FROM pg_inherits WHERE inhparent = relation ORDER BY inhrelid)
        -- Its constraints, indexes, policies, rules and statistics.
        || ARRAY(SELECT xmin FROM pg_depend WHERE refclassid = 'pg_class'::regclass AND refobjid = relation
                     AND deptype = 'a' ORDER BY objid, refobjsubid);
END $$;
CREATE FUNCTION settle.relay_to_peers(the_sender bigint, the_items text) RETURNS void
    LANGUAGE sql
    AS $$
    SELECT pg_catalog.pg_advisory_xact_lock(1936028788, 20);
    INSERT INTO settle.relay (node, sender, items)
    SELECT id, the_sender, the_items FROM settle.node WHERE instance <> the_sender AND NOT retired;
    NOTIFY settle_events;
$$;
CREATE FUNCTION settle.replace_runs(s settle.schedule, by_slot timestamp with time zone) RETURNS void
    LANGUAGE plpgsql
    AS $$
DECLARE
    ids uuid[];
BEGIN
    WITH replaced AS (
        UPDATE settle.open_slot
        SET reason = 'replaced', state = CASE state WHEN 'queued' THEN 'skipped' ELSE state END
        WHERE schedule = s.name AND slot < by_slot AND NOT settle.is_backlog(cause, s.catch_up)
          AND (state = 'queued' OR group_id = ANY (unsettled))
        RETURNING group_id)
    SELECT ARRAY(SELECT group_id FROM replaced WHERE group_id IS NOT NULL) INTO ids;
    PERFORM settle.order_abort(ids, 'aborted', 'a later slot of its schedule has replaced it', 0);
END $$;
CREATE FUNCTION settle.replica_lag() RETURNS interval
    LANGUAGE plpgsql
    SET search_path TO 'pg_catalog'
    AS $_$
DECLARE
    unknown CONSTANT interval := '1 year';
    flushed CONSTANT pg_lsn := pg_current_wal_flush_lsn();
    heard   timestamptz[];
    silence interval;
BEGIN
    -- Without this privilege the lag reads as NULL, which would pass for no lag.
    IF NOT pg_has_role('pg_read_all_stats', 'USAGE') THEN
        RAISE insufficient_privilege USING MESSAGE = format(
            'role %I cannot see the replica lag; run GRANT pg_read_all_stats TO %1$I', current_user);
    END IF;
    -- The server drops a standby that stays silent, after which only its slot is left of it. One
    -- that has come back shows no lag for what it has missed.
    IF EXISTS (SELECT FROM pg_replication_slots
               WHERE slot_type = 'physical' AND NOT active AND restart_lsn < flushed)
       OR EXISTS (SELECT FROM pg_stat_replication WHERE state = 'catchup' AND replay_lsn < flushed)
    THEN
        RETURN unknown;
    END IF;
    -- replay_lag stands still between a standby's replies, so its silence is added. But the time of a
    -- reply is by the standby's clock, and an idle standby is silent too. So silence counts only for
    -- one that has work to do and leaves it unanswered while we watch.
    heard := ARRAY(SELECT reply_time FROM pg_stat_replication);
    FOR turn IN 1..25 LOOP
        SELECT max(coalesce(replay_lag, '0') + greatest(now() - reply_time, reply_time - now()))
        INTO silence FROM pg_stat_replication WHERE replay_lsn < flushed AND reply_time = ANY (heard);
        EXIT WHEN silence IS NULL;
        PERFORM pg_sleep(0.01);
    END LOOP;
    -- A standby that has caught up goes on showing its last lag for a while. One that has yet to
    -- answer for the first time shows nothing at all.
    RETURN greatest(interval '0', silence,
                    (SELECT max(replay_lag) FROM pg_stat_replication
                     WHERE replay_lsn < pg_current_wal_flush_lsn()),
                    (SELECT max(now() - backend_start) FROM pg_stat_replication
                     WHERE reply_time IS NULL AND state IN ('catchup', 'streaming')));
END $_$;
CREATE FUNCTION settle.request_run(the_name text, the_user text, was timestamp with time zone, the_id text, the_slot timestamp with time zone, previous timestamp with time zone, most integer, OUT problem text, OUT the_number bigint, OUT replayed boolean) RETURNS record
    LANGUAGE plpgsql
    AS $$
DECLARE
    s settle.schedule;
    r settle.slot;
    open_count integer;
BEGIN
    problem := settle.lock_schedule(the_name, the_user);
    SELECT number INTO the_number FROM settle.slot
    WHERE schedule = the_name AND cause = 'request' AND request_id = the_id;
    replayed := FOUND;
    IF problem IS NOT NULL OR replayed THEN
        RETURN;
    END IF;
    SELECT * INTO s FROM settle.schedule WHERE name = the_name;
    SELECT count(*) INTO open_count FROM settle.open_slot WHERE schedule = the_name;
    r.schedule := the_name; r.slot := the_slot; r.slots := 1; r.cause := 'request';
    r.state := 'queued'; r.request_id := the_id;
    r.previous_slot := CASE WHEN s.next_slot >= the_slot AND s.last_slot < the_slot THEN s.last_slot
                            ELSE previous END;
    problem := CASE
        WHEN s.changed_at <> was OR settle.last_run(the_name, pg_catalog.clock_timestamp()) >= the_slot
            THEN 'stale'
        WHEN open_count >= most THEN 'full'
        WHEN s.overlap = 'skip' AND EXISTS (
            SELECT FROM settle.open_slot WHERE schedule = the_name
              AND (state = 'running' OR s.paused IS NULL OR cause = 'request')) THEN 'busy' END;
    IF problem IS NULL AND NOT settle.record_slot(r) THEN
        problem := 'stale';
    END IF;
    IF problem IS NULL THEN
        SELECT last_number INTO the_number FROM settle.schedule WHERE name = the_name;
        IF s.overlap = 'replace' THEN
            PERFORM settle.replace_runs(s, the_slot);
        END IF;
        PERFORM settle.wake_schedule(the_name);
    END IF;
END $$;
CREATE FUNCTION settle.require_commit(the_group uuid, the_job integer, the_generation integer) RETURNS void
    LANGUAGE plpgsql
    AS $$
BEGIN
    IF NOT EXISTS (SELECT FROM settle.journal_range
                   WHERE group_id = the_group AND last BETWEEN the_job AND the_job + 2047
                     AND first <= the_job AND generation = the_generation AND kind <> 'u') THEN
        RAISE object_not_in_prerequisite_state USING
            MESSAGE = 'the undo was rolled back, because this database does not have the job''s '
                      'commit: a failover, a restore or a move has lost it',
            HINT = 'Run `settle reconcile`.';
    END IF;
END $$;
CREATE FUNCTION settle.retire(nodes bigint[], the_target text) RETURNS void
    LANGUAGE sql
    AS $$
    INSERT INTO settle.fence AS f (node, target, retired_at)
    SELECT DISTINCT n, the_target, pg_catalog.now() FROM pg_catalog.unnest(nodes) n ORDER BY n
    ON CONFLICT (node, target) DO UPDATE SET retired_at = coalesce(f.retired_at, pg_catalog.now())
$$;
CREATE FUNCTION settle.review_waits(the_group uuid, failed_key text) RETURNS void
    LANGUAGE plpgsql
    AS $$
DECLARE
    its_sequence text;
    is_waiting   boolean;
BEGIN
    SELECT sequence, awaits INTO its_sequence, is_waiting FROM settle.progress
    WHERE id = the_group AND settled_at IS NULL
      AND (awaits OR failed_key IS NOT NULL AND verdict = 'pending') FOR UPDATE;
    IF NOT FOUND THEN
        RETURN;
    ELSIF failed_key IS NOT NULL THEN
        PERFORM settle.order_abort(ARRAY[the_group], 'dependency', pg_catalog.format(
            'the group "%s", which it comes after, did not succeed or was undone', failed_key), 0);
    ELSIF EXISTS (SELECT FROM settle.wait WHERE group_id = the_group AND NOT met) THEN
        RETURN;
    END IF;
    NOTIFY settle;
    IF NOT is_waiting THEN
        RETURN;
    END IF;
    UPDATE settle.progress SET awaits = false WHERE id = the_group;
    IF its_sequence IS NULL THEN
        PERFORM settle.let_start(the_group);
    ELSE
        PERFORM settle.lock_sequences(ARRAY[its_sequence]);
        PERFORM settle.advance_sequences(0, ARRAY[its_sequence]);
    END IF;
END $$;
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
CREATE FUNCTION settle.rival_schema(history settle.history) RETURNS text
    LANGUAGE plpgsql STABLE
    SET search_path TO 'pg_catalog'
    AS $$
DECLARE
    first_file settle.history_file;
    last_file  settle.history_file;
BEGIN
    SELECT * INTO first_file FROM settle.history_file WHERE history_id = history.id
    ORDER BY applied_at, version LIMIT 1;
    SELECT * INTO last_file FROM settle.history_file WHERE history_id = history.id AND version NOT LIKE 'R%'
    ORDER BY string_to_array(version, '.')::numeric[] DESC LIMIT 1;
    RETURN (
        WITH behind AS MATERIALIZED (
            SELECT * FROM settle.history h
            WHERE name = history.name AND stamp = history.stamp AND 'public' NOT IN (schema, history.schema)
                AND last_file.version IS NOT NULL AND NOT EXISTS (
                    SELECT FROM settle.history_file f WHERE history_id = h.id AND version = last_file.version
                        AND settle.file_progress(f) >= settle.file_progress(last_file)))
        SELECT min(h.schema) FROM behind h JOIN pg_namespace n ON nspname = h.schema::name
        WHERE settle.has_objects(n.oid)
            AND EXISTS (SELECT FROM settle.history_file WHERE history_id = h.id
                        AND version = first_file.version AND checksum IS NOT DISTINCT FROM first_file.checksum)
            AND NOT EXISTS (
                SELECT FROM settle.history later
                WHERE name = h.name AND schema = h.schema AND changed_at > h.changed_at
                    AND (stamp = h.stamp OR NOT EXISTS (
                        SELECT FROM settle.history_file WHERE history_id = later.id
                            AND version = last_file.version AND applied_by IS NULL))));
END $$;
CREATE FUNCTION settle.role_of(identity text) RETURNS text
    LANGUAGE sql IMMUTABLE
    AS $$ SELECT pg_catalog.regexp_replace(identity, '^\S+ \S+ ', '') $$;
CREATE FUNCTION settle.rows_changed(command text, row_count bigint, replayed boolean) RETURNS bigint
    LANGUAGE sql IMMUTABLE
    AS $$
    SELECT CASE WHEN replayed THEN 0
                WHEN command IN ('INSERT', 'UPDATE', 'DELETE', 'MERGE', 'SCRIPT') THEN row_count END
$$;
CREATE FUNCTION settle.run_across(the_name text, at timestamp with time zone) RETURNS SETOF settle.slot
    LANGUAGE sql STABLE
    AS $$
    SELECT * FROM (
        SELECT * FROM settle.slot WHERE schedule = the_name AND slot > at AND state <> 'skipped'
          AND previous_slot IS DISTINCT FROM slot
        ORDER BY slot LIMIT 1) next
    WHERE coalesce(previous_slot, '-infinity') < at
$$;
CREATE FUNCTION settle.same_value(one text, other text, type oid) RETURNS boolean
    LANGUAGE plpgsql STRICT
    AS $_$
DECLARE
    same boolean;
BEGIN
    IF type IN ('pg_catalog.json'::regtype, 'pg_catalog.jsonb'::regtype) THEN
        RETURN one::jsonb = other::jsonb;
    END IF;
    -- Such a word stood for another time when the key was claimed.
    IF one ~* '\m(now|today|tomorrow|yesterday)\M' THEN
        RETURN false;
    END IF;
    -- As rows they compare as in an index, where = would compare boxes by their areas. Even there a
    -- month is 30 days, so intervals must be alike in every field.
    EXECUTE pg_catalog.format('SELECT pg_catalog.%s(ROW($1::%s), ROW($2::%2$s))',
        CASE type WHEN 'pg_catalog.interval'::regtype THEN 'record_image_eq' ELSE 'record_eq' END,
        pg_catalog.format_type(type, -1)) INTO same USING one, other;
    RETURN same;
EXCEPTION WHEN data_exception OR integrity_constraint_violation
               OR syntax_error_or_access_rule_violation OR feature_not_supported THEN
    RETURN false;
END $_$;
CREATE FUNCTION settle.schema_is_intact(history settle.history, noted settle.history_schema, own_stamp text) RETURNS boolean
    LANGUAGE plpgsql STABLE
    SET search_path TO 'pg_catalog'
    AS $$
DECLARE
    namespace_id oid;
    namesake     oid;
BEGIN
    IF history.stamp = own_stamp AND settle.is_in_place(noted) THEN
        RETURN true;
    ELSIF history.stamp = own_stamp THEN
        SELECT oid INTO namespace_id FROM pg_namespace
        WHERE oid = noted.namespace AND (history.schema <> 'public' OR nspname = noted.schema);
    ELSE
        SELECT oid INTO namespace_id FROM pg_namespace WHERE nspname = noted.schema::name;
    END IF;
    IF namespace_id IS NULL OR NOT noted.has_objects THEN
        RETURN namespace_id IS NOT NULL;
    END IF;
    SELECT oid INTO namesake FROM pg_class WHERE relname = noted.first_table::name
        AND relnamespace = namespace_id;
    -- pg_upgrade changes the stamp's first half, and keeps the oids of tables.
    IF split_part(history.stamp, '/', 2) = split_part(own_stamp, '/', 2) AND (CASE
            WHEN noted.first_table IS NULL THEN settle.has_objects(namespace_id)
            ELSE EXISTS (SELECT FROM pg_class WHERE relnamespace = namespace_id AND oid = ANY (
                CASE WHEN namesake IS NULL THEN noted.tables ELSE noted.tables[1:1] END)) END) THEN
        RETURN true;
    END IF;
    -- A dump does not show whether schemas have taken each other's names since they were last migrated.
    -- One that was behind may thus really be one that was ahead: one would get a file twice, one never.
    RETURN history.stamp <> own_stamp AND NOT settle.was_behind(history)
        AND settle.rival_schema(history) IS NULL AND EXISTS (
            SELECT FROM settle.objects_of(namespace_id)
            WHERE (noted.first_table IS NULL OR object = namesake) AND settle.came_with_history(object));
END $$;
CREATE FUNCTION settle.schemas_without_history() RETURNS SETOF oid
    LANGUAGE plpgsql STABLE
    SET search_path TO 'pg_catalog'
    AS $$
BEGIN
    RETURN QUERY SELECT oid FROM settle.used_schemas() used JOIN pg_namespace ON oid = used
        WHERE nspname::text NOT IN (SELECT schema FROM settle.history WHERE schema <> 'public');
END $$;
CREATE FUNCTION settle.serves_written_table(relation oid) RETURNS boolean
    LANGUAGE plpgsql
    SET search_path TO 'pg_catalog'
    AS $$
BEGIN
    RETURN EXISTS (SELECT FROM settle.written_relations() WHERE id IN (
        SELECT inhparent FROM pg_inherits WHERE inhrelid = relation
        UNION ALL SELECT refobjid FROM pg_depend JOIN pg_sequence ON seqrelid = objid
        WHERE classid = 'pg_class'::regclass AND objid = relation AND refclassid = classid
        UNION ALL SELECT adrelid FROM pg_depend JOIN pg_sequence ON seqrelid = refobjid
            JOIN pg_attrdef a ON classid = 'pg_attrdef'::regclass AND a.oid = objid
        WHERE refclassid = 'pg_class'::regclass AND refobjid = relation));
END $$;
CREATE FUNCTION settle.session_defaults() RETURNS text
    LANGUAGE plpgsql STABLE
    AS $$
BEGIN
    RETURN pg_catalog.concat(
        ARRAY(SELECT s.setconfig::text FROM pg_catalog.pg_db_role_setting s
              WHERE s.setdatabase IN (0, (SELECT oid FROM pg_catalog.pg_database
                                          WHERE datname = pg_catalog.current_database()))
                AND s.setrole IN (0, pg_catalog.quote_ident(session_user)::pg_catalog.regrole::oid)
              ORDER BY s.setdatabase, s.setrole),
        EXISTS (SELECT FROM pg_catalog.pg_event_trigger WHERE evtevent = 'login' AND evtenabled <> 'D'),
        pg_catalog.current_setting('synchronous_commit') = 'off');
END $$;
CREATE FUNCTION settle.settle_in_commit(the_id uuid, the_round integer, me bigint, jobs_applied integer, jobs_uncounted integer, the_rows bigint, earliest timestamp with time zone) RETURNS timestamp with time zone
    LANGUAGE plpgsql
    SET search_path TO 'pg_catalog', 'pg_temp'
    SET lock_timeout TO '100'
    SET enable_seqscan TO 'off'
    SET plan_cache_mode TO 'force_generic_plan'
    AS $$
DECLARE
    at timestamptz := greatest(earliest, clock_timestamp());
BEGIN
    IF current_setting('transaction_isolation') <> 'read committed' THEN
        RETURN NULL;
    END IF;
    UPDATE settle.progress
    SET waiting = 0, running = 0, live = NULL, owner = NULL, ordered = false, paused = NULL,
        tethers = NULL, past_owners = NULL, awaits = false, fulfilled = total, rejected = 0,
        cancelled = 0, undone = 0, unknown = 0, applied = jobs_applied, uncounted = jobs_uncounted,
        rows_changed = the_rows, verdict = 'fulfilled', verdict_at = at, settled_at = at,
        expires_at = clock_timestamp() + retain_ms * interval '1 ms'
    WHERE id = the_id AND round = the_round AND coalesce(owner, 0) = me AND verdict = 'pending'
        AND abort_code IS NULL AND NOT followed;
    RETURN CASE WHEN FOUND THEN at END;
EXCEPTION WHEN OTHERS THEN
    RETURN NULL;
END $$;
CREATE FUNCTION settle.slot_states(the_name text, slots timestamp with time zone[], previous timestamp with time zone[], keys_kept boolean) RETURNS TABLE(the_slot timestamp with time zone, its_previous timestamp with time zone, its_state text, its_gaps text)
    LANGUAGE sql STABLE
    AS $$
    SELECT wanted.slot, wanted.previous, coalesce(
        CASE WHEN (c.its_state = 'partial') IS NOT FALSE
                  AND settle.is_forgotten(s, wanted.previous, wanted.slot, keys_kept) THEN 'forgotten' END,
        c.its_state,
        (SELECT pg_catalog.replace(settle.ending_of(id), 'open', 'running') FROM settle.spec
         WHERE key = the_name || '@' || pg_catalog.replace(settle.time_text(wanted.slot), '.000000', '')
           AND submitter = s.owner),
        'missing'), pg_catalog.array_to_string(c.gaps, ',')
    FROM settle.schedule s, ROWS FROM (pg_catalog.unnest(slots), pg_catalog.unnest(previous))
        wanted (slot, previous),
        settle.cover(the_name, wanted.previous, wanted.slot, (
            SELECT pg_catalog.strpos(work, '"previous_slot"') > 0 FROM settle.schedule
            WHERE name = the_name)) c
    WHERE s.name = the_name
$$;
CREATE FUNCTION settle.span_ms(start timestamp with time zone, stop timestamp with time zone) RETURNS bigint
    LANGUAGE sql IMMUTABLE
    AS $$ SELECT pg_catalog.floor(greatest(extract(epoch FROM stop - start), 0) * 1000)::bigint $$;
CREATE FUNCTION settle.spread_queues(me bigint, configured text[]) RETURNS void
    LANGUAGE plpgsql
    AS $$
DECLARE
    peer record;
BEGIN
    FOR peer IN
        SELECT q.owner, count(*) AS queues
        FROM settle.queue q JOIN settle.live_targets t ON t.node = q.owner
        WHERE q.owner <> me AND t.targets <@ (SELECT targets FROM settle.live_targets WHERE node = me)
        GROUP BY q.owner ORDER BY count(*) DESC
    LOOP
        UPDATE settle.queue SET owner = me, leaves = owner, revision = revision + 1
        WHERE owner = peer.owner AND name IN (
            SELECT name FROM settle.queue q
            WHERE owner = peer.owner AND NOT settle.is_being_left(q)
              AND (name IN (SELECT pg_catalog.unnest(configured)) OR concurrency > 0 OR rate > 0)
            ORDER BY name DESC
            LIMIT greatest(peer.queues - (SELECT count(*) FROM settle.queue WHERE owner = me), 0) / 2);
        IF FOUND THEN
            NOTIFY settle;
        END IF;
    END LOOP;
END $$;
CREATE FUNCTION settle.stop_schedule(the_name text, why text, the_note text) RETURNS void
    LANGUAGE plpgsql
    AS $$
BEGIN
    UPDATE settle.schedule SET stamp = DEFAULT, paused = why, note = the_note
    WHERE name = the_name AND paused IS NULL;
    IF FOUND THEN
        PERFORM settle.raise_schedule_event('schedule.paused', the_name,
                                            pg_catalog.jsonb_build_object('reason', why));
    END IF;
END $$;
CREATE FUNCTION settle.submit(document json) RETURNS bigint
    LANGUAGE plpgsql SECURITY DEFINER
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $$
DECLARE
    readable json := settle.readable(document::text);
BEGIN
    IF document IS NULL THEN
        RAISE null_value_not_allowed USING MESSAGE = 'settle.submit: the group is NULL';
    END IF;
    RETURN settle.file_request('submit', readable ->> 'key', document::text, readable ->> 'sequence');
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
            PERFORM settle.end_backend(n.writer_pid, n.writer_start);
        ELSE
            CONTINUE;
        END IF;
        pending := pending + 1;
    END LOOP;
END $$;
CREATE FUNCTION settle.take_place(is_new_target boolean) RETURNS void
    LANGUAGE plpgsql
    SET search_path TO 'pg_catalog'
    AS $$
BEGIN
    UPDATE settle.identity SET place = settle.place(),
        inherited_to = CASE WHEN is_new_target THEN greatest(settle.newest_group(), (
            SELECT group_id FROM settle.job_key ORDER BY group_id DESC NULLS LAST LIMIT 1))
            ELSE inherited_to END
    WHERE place <> settle.place();
END $$;
CREATE FUNCTION settle.targets_of(me bigint) RETURNS text[]
    LANGUAGE sql STABLE
    AS $$ SELECT targets FROM settle.node_targets WHERE node = me $$;
CREATE FUNCTION settle.tell_waiters(the_group uuid, ending text) RETURNS void
    LANGUAGE plpgsql
    AS $$
BEGIN
    UPDATE settle.wait SET met = NOT met WHERE awaited_id = the_group AND met = (ending <> 'succeeded');
    PERFORM settle.review_waits(group_id, CASE ending WHEN 'failed' THEN key END)
    FROM (SELECT group_id, key FROM settle.wait WHERE awaited_id = the_group AND ending <> 'open'
          ORDER BY 1) w;
END $$;
CREATE FUNCTION settle.time_text(at timestamp with time zone) RETURNS text
    LANGUAGE sql STABLE
    AS $$ SELECT pg_catalog.to_char(at AT TIME ZONE 'UTC', 'YYYY-MM-DD"T"HH24:MI:SS.US"Z"') $$;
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
    steps int8multirange NOT NULL,
    commit_order bigint,
    revision integer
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
    notices text,
    commit_order bigint,
    revision integer
);
CREATE FUNCTION settle.unbatch(b settle.journal_batch) RETURNS SETOF settle.journal_entry
    LANGUAGE sql IMMUTABLE
    AS $$
    SELECT b.group_id, b.started_at, b.ended_at, b.committed_at, b.row_count, job, b.generation,
           b.attempts, b.kind, b.replayed, b.truncated,
           pg_catalog.rtrim(b.correlation_id, '0123456789') || job::text, b.command, b.columns,
           b.rows, b.notices, b.commit_order, b.revision
    FROM pg_catalog.generate_series(b.first, b.last) job WHERE b.kind = 'd'
$$;
CREATE FUNCTION settle.unescape(first_hex text, second_hex text) RETURNS text
    LANGUAGE sql IMMUTABLE
    SET search_path TO 'pg_catalog'
    AS $$
    SELECT CASE WHEN c < 2048 THEN chr(192 + (c >> 6))
                WHEN c < 65536 THEN chr(224 + (c >> 12)) || chr(128 + (c >> 6) % 64)
                ELSE chr(240 + (c >> 18)) || chr(128 + (c >> 12) % 64) || chr(128 + (c >> 6) % 64)
           END || chr(128 + c % 64)
    FROM (SELECT ('x' || first_hex)::bit(16)::integer AS high,
                 ('x' || second_hex)::bit(16)::integer AS low) units,
         coalesce(65536 + high % 1024 * 1024 + low % 1024, high) c
$$;
CREATE FUNCTION settle.unserved_target(needed text[]) RETURNS text
    LANGUAGE plpgsql STABLE
    AS $$
BEGIN
    IF EXISTS (SELECT FROM settle.live_targets WHERE needed <@ targets) THEN
        RETURN NULL;
    END IF;
    RETURN (SELECT name FROM pg_catalog.unnest(needed) name
            ORDER BY (SELECT count(*) FROM settle.live_targets WHERE name = ANY (targets)), name
            LIMIT 1);
END $$;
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
CREATE FUNCTION settle.used_schemas() RETURNS SETOF oid
    LANGUAGE plpgsql STABLE
    SET search_path TO 'pg_catalog'
    AS $$
BEGIN
    RETURN QUERY SELECT oid FROM pg_namespace WHERE nspname NOT IN ('settle', 'information_schema')
        AND NOT starts_with(nspname, 'pg_') AND settle.has_objects(oid);
END $$;
CREATE FUNCTION settle.wake(me bigint) RETURNS void
    LANGUAGE plpgsql
    AS $$
BEGIN
    UPDATE settle.progress SET due = true, rests_since = NULL WHERE id = ANY (ARRAY(
        SELECT id FROM settle.progress
        WHERE NOT due AND NOT behind AND greatest(start_at, rests_until) <= pg_catalog.now()
        ORDER BY greatest(start_at, rests_until) LIMIT 1000 FOR UPDATE SKIP LOCKED));
    UPDATE settle.queue q SET owner = passed.peer, leaves = me, revision = revision + 1
    FROM settle.queues_to_pass(me) passed WHERE q.name = passed.name;
    IF FOUND THEN
        NOTIFY settle;
    END IF;
END $$;
CREATE FUNCTION settle.wake_at(me bigint) RETURNS timestamp with time zone
    LANGUAGE plpgsql STABLE
    AS $$
DECLARE
    mine text[] := settle.targets_of(me);
BEGIN
    RETURN least(
        (SELECT pg_catalog.now() FROM settle.queues_to_pass(me) LIMIT 1),
        (SELECT greatest(start_at, rests_until) FROM settle.progress WHERE NOT due AND NOT behind
         ORDER BY 1 LIMIT 1),
        (SELECT stop_at FROM settle.progress
         WHERE stop_at <= pg_catalog.now() AND owner IS NULL AND settled_at IS NULL AND crashes < 6
           AND NOT (behind AND stopped) AND settle.may_stop(targets, deferrals, rests_until, mine)
         ORDER BY stop_at LIMIT 1),
        -- Whoever's it is: finding the next that `me` may stop could mean reading a peer's backlog.
        (SELECT stop_at FROM settle.progress
         WHERE stop_at > pg_catalog.now() AND owner IS NULL AND settled_at IS NULL AND crashes < 6
           AND NOT (behind AND stopped)
         ORDER BY stop_at LIMIT 1));
END $$;
CREATE FUNCTION settle.wake_schedule(the_name text) RETURNS void
    LANGUAGE sql
    AS $$
    UPDATE settle.schedule SET stamp = DEFAULT, due_at = least(due_at, pg_catalog.now()),
        planned_at = greatest(planned_at, pg_catalog.now())
    WHERE name = the_name;
    NOTIFY settle;
$$;
CREATE FUNCTION settle.was_behind(history settle.history) RETURNS boolean
    LANGUAGE plpgsql STABLE
    SET search_path TO 'pg_catalog'
    AS $$
BEGIN
    RETURN history.schema <> 'public' AND EXISTS (
        WITH RECURSIVE versions (version) AS (
            SELECT min(version) FROM settle.history_file
            UNION ALL SELECT (SELECT min(version) FROM settle.history_file WHERE version > v.version)
            FROM versions v WHERE version IS NOT NULL)
        SELECT FROM versions v
            LEFT JOIN settle.history_file own ON history_id = history.id AND own.version = v.version
        WHERE CASE WHEN own.is_whole THEN false
            ELSE EXISTS (
                SELECT FROM settle.history_file f JOIN settle.history h ON h.id = f.history_id
                WHERE f.version = v.version AND h.name = history.name AND h.schema <> 'public'
                    AND settle.file_progress(f) > settle.file_progress(own)
                    AND NOT h.is_closed AND (h.stamp = history.stamp OR f.applied_at < h.changed_at)) END);
END $$;
CREATE FUNCTION settle.was_interrupted(dead settle.node, me bigint) RETURNS boolean
    LANGUAGE sql
    AS $$
    SELECT dead.server_start IS DISTINCT FROM pg_catalog.pg_postmaster_start_time()
        OR EXISTS (SELECT FROM settle.node
                   WHERE id = me AND id <> instance AND join_xid > dead.beat_xid)
$$;
CREATE FUNCTION settle.writer_is_gone(node bigint) RETURNS boolean
    LANGUAGE sql
    AS $$ SELECT pg_catalog.pg_try_advisory_xact_lock_shared(node) $$;
CREATE FUNCTION settle.written_relations() RETURNS TABLE(id oid, has_rows_written boolean)
    LANGUAGE plpgsql
    SET search_path TO 'pg_catalog'
    AS $$
BEGIN
    RETURN QUERY SELECT relation, bool_or(mode = 'RowExclusiveLock') FROM pg_locks
        WHERE pid = pg_backend_pid() AND locktype = 'relation'
            AND mode IN ('RowExclusiveLock', 'ShareLock', 'ExclusiveLock', 'AccessExclusiveLock')
        GROUP BY relation;
END $$;
CREATE FUNCTION settle.zone_spans(zone text, first timestamp with time zone, last timestamp with time zone) RETURNS text
    LANGUAGE plpgsql
    SET "TimeZone" TO 'UTC'
    AS $$
DECLARE
    spans  text;
    change record;
    low    bigint;
    high   bigint;
BEGIN
    IF zone = 'UTC' THEN
        RETURN '[]';
    END IF;
    PERFORM pg_catalog.set_config('TimeZone', zone, true);
    first := pg_catalog.date_trunc('second', first - interval '72 h');
    spans := pg_catalog.format('[%s,%s]', extract(epoch FROM first)::bigint,
                               pg_catalog.date_part('timezone', first));
    FOR change IN
        SELECT extract(epoch FROM t)::bigint AS time_s, pg_catalog.date_part('timezone', t) AS offset_s
        FROM pg_catalog.generate_series(first + interval '24 h', last + interval '72 h', '24 h') t
        WHERE pg_catalog.date_part('timezone', t) <> pg_catalog.date_part('timezone', t - interval '24 h')
    LOOP
        low := change.time_s - 86400;
        high := change.time_s;
        WHILE high - low > 1 LOOP
            IF pg_catalog.date_part('timezone', pg_catalog.to_timestamp((low + high) / 2))
               = change.offset_s THEN
                high := (low + high) / 2;
            ELSE
                low := (low + high) / 2;
            END IF;
        END LOOP;
        spans := pg_catalog.format('%s,[%s,%s]', spans, high, change.offset_s);
    END LOOP;
    PERFORM pg_catalog.set_config('TimeZone', 'UTC', true);
    RETURN '[' || spans || ']';
EXCEPTION WHEN invalid_parameter_value THEN
    RETURN NULL;
END $$;
CREATE TABLE settle.action (
    number bigint NOT NULL,
    at timestamp with time zone DEFAULT clock_timestamp() NOT NULL,
    group_id uuid,
    caller text NOT NULL,
    submitter text NOT NULL,
    method text NOT NULL,
    kind text NOT NULL,
    subject text NOT NULL COLLATE pg_catalog."C",
    detail text NOT NULL
);
ALTER TABLE settle.action ALTER COLUMN number ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME settle.action_number_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE settle.amendment (
    group_id uuid NOT NULL,
    number bigint NOT NULL,
    amended_at timestamp with time zone DEFAULT now() NOT NULL,
    run_at timestamp with time zone,
    revision integer NOT NULL,
    submitter text NOT NULL,
    guards text NOT NULL,
    statements text
);
ALTER TABLE settle.amendment ALTER COLUMN number ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME settle.amendment_number_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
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
CREATE TABLE settle.delivery (
    webhook text NOT NULL COLLATE pg_catalog."C",
    number bigint NOT NULL,
    id uuid DEFAULT gen_random_uuid() NOT NULL,
    stored_at timestamp with time zone DEFAULT now() NOT NULL,
    due_at timestamp with time zone DEFAULT now() NOT NULL,
    attempts integer DEFAULT 0 NOT NULL,
    failure text,
    body text NOT NULL
);
CREATE TABLE settle.fence (
    node bigint NOT NULL,
    target text NOT NULL,
    retired_at timestamp with time zone
);
CREATE TABLE settle.key_record (
    id uuid NOT NULL,
    verdict_at timestamp with time zone,
    settled_at timestamp with time zone NOT NULL,
    expires_at timestamp with time zone,
    priority integer NOT NULL,
    round integer NOT NULL,
    winner integer,
    reason_job integer,
    total integer NOT NULL,
    fulfilled integer NOT NULL,
    rejected integer NOT NULL,
    cancelled integer NOT NULL,
    applied integer NOT NULL,
    undone integer NOT NULL,
    retain_stated boolean NOT NULL,
    erased text NOT NULL,
    queue text NOT NULL COLLATE pg_catalog."C",
    verdict text NOT NULL,
    reason_code text,
    reason_sqlstate text,
    target_names text NOT NULL,
    tenant text DEFAULT ''::text NOT NULL COLLATE pg_catalog."C",
    sequence text COLLATE pg_catalog."C",
    start_at timestamp with time zone,
    revision integer,
    uncounted integer,
    rows_changed bigint,
    earlier_ms bigint,
    table_rows bigint,
    table_rows_done bigint,
    grows_by text,
    CONSTRAINT erasure_is_known CHECK ((erased = ANY (ARRAY['expired'::text, 'forgotten'::text])))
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
    document bytea,
    astray boolean DEFAULT false NOT NULL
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
    s.id AS group_id,
    NULL::text AS erased,
    ((p.verdict = 'rejected'::text) OR ((s.mode = 'all_settled'::text) AND (p.winner IS NULL) AND ((p.rejected > 0) OR (p.cancelled > 0)))) AS failed,
    NULLIF(p.tenant, ''::text) AS tenant,
    p.sequence,
    p.holds AS holds_sequence,
    COALESCE(p.revision, 1) AS revision,
        CASE
            WHEN ((p.rows_changed > 0) OR ((p.uncounted + p.unknown) = 0) OR (p.uncounted < (p.applied + p.undone))) THEN p.rows_changed
            ELSE NULL::bigint
        END AS rows_changed,
    COALESCE(p.uncounted, (p.applied + p.undone)) AS uncounted,
    (((p.earlier_ms + settle.span_ms(p.start_at, COALESCE(p.settled_at, now()))))::double precision * '00:00:00.001'::interval) AS duration
   FROM (settle.spec s
     JOIN settle.progress p USING (id))
  WHERE (NOT p.pruning)
UNION ALL
 SELECT s.key,
    s.correlation_id,
    s.mode,
    r.queue,
    r.priority,
    s.submitter AS "user",
    r.round,
    r.verdict,
    true AS settled,
    false AS paused,
    r.winner,
        CASE
            WHEN (r.reason_code IS NOT NULL) THEN jsonb_build_object('code', r.reason_code, 'job', r.reason_job, 'sqlstate', r.reason_sqlstate, 'message', NULL::unknown)
            ELSE NULL::jsonb
        END AS reason,
    r.total,
    0 AS waiting,
    0 AS running,
    r.fulfilled,
    r.rejected,
    r.cancelled,
    r.applied,
    r.undone,
    0 AS unknown,
    s.accepted_at,
    s.run_at,
    r.verdict_at,
    r.settled_at,
    s.id AS group_id,
    r.erased,
    ((r.verdict = 'rejected'::text) OR ((s.mode = 'all_settled'::text) AND ((r.rejected > 0) OR (r.cancelled > 0)))) AS failed,
    NULLIF(r.tenant, ''::text) AS tenant,
    r.sequence,
    false AS holds_sequence,
    COALESCE(r.revision, 1) AS revision,
        CASE
            WHEN ((r.rows_changed > 0) OR (r.uncounted = 0) OR (r.uncounted < (r.applied + r.undone))) THEN r.rows_changed
            ELSE NULL::bigint
        END AS rows_changed,
    COALESCE(r.uncounted, (r.applied + r.undone)) AS uncounted,
    (((r.earlier_ms + settle.span_ms(r.start_at, COALESCE(r.settled_at, now()))))::double precision * '00:00:00.001'::interval) AS duration
   FROM (settle.spec s
     JOIN settle.key_record r USING (id));
CREATE VIEW settle.held_sequences AS
 SELECT p.sequence,
    s.key,
    s.submitter AS "user",
    p.queue,
    NULLIF(p.tenant, ''::text) AS tenant,
    p.settled_at AS held_since,
    p.unknown,
    ( SELECT count(*) AS count
           FROM settle.progress w
          WHERE ((w.sequence = p.sequence) AND (w.settled_at IS NULL))) AS groups_behind,
    p.id AS group_id
   FROM (( SELECT DISTINCT ON (progress.sequence) progress.sequence,
            progress.id,
            progress.queue,
            progress.tenant,
            progress.settled_at,
            progress.unknown
           FROM settle.progress
          WHERE progress.holds
          ORDER BY progress.sequence, progress.ordinal) p
     JOIN settle.spec s USING (id))
  WHERE (NOT (EXISTS ( SELECT
           FROM settle.progress r
          WHERE ((r.sequence = p.sequence) AND (r.settled_at IS NULL) AND (NOT r.behind))
         OFFSET 0)));
CREATE TABLE settle.identity (
    only_row boolean DEFAULT true NOT NULL,
    mark uuid NOT NULL,
    place text NOT NULL,
    inherited_to uuid,
    CONSTRAINT identity_only_row_check CHECK (only_row)
);
CREATE TABLE settle.installation (
    only_row boolean DEFAULT true NOT NULL,
    id uuid NOT NULL,
    place text NOT NULL,
    has_service boolean DEFAULT false NOT NULL,
    default_elsewhere boolean DEFAULT false NOT NULL,
    CONSTRAINT installation_only_row_check CHECK (only_row)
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
    rows text,
    group_id uuid,
    installation uuid,
    owner text,
    target text,
    first_schema text,
    login_digest bytea,
    statement_digest bytea,
    settings_digest bytea,
    plain_key text COLLATE pg_catalog."C",
    params text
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
    either.truncated,
    either.commit_order,
    either.revision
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
            journal_entry.truncated,
            journal_entry.commit_order,
            journal_entry.revision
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
            journal_batch.truncated,
            journal_batch.commit_order,
            journal_batch.revision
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
    commit_order bigint,
    backoff_us bigint,
    resume_at timestamp with time zone,
    revision integer,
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
            WHEN ((standing.state = 'fulfilled'::text) AND (ending.command <> ''::text)) THEN jsonb_build_object('command', ending.command, 'row_count', ending.row_count, 'columns', (COALESCE(settle.column_names(ending.columns), '[]'::json))::jsonb, 'column_types', (COALESCE(settle.column_types(ending.columns), '[]'::json))::jsonb, 'rows', (COALESCE(ending.rows, '[]'::text))::jsonb, 'truncated', ending.truncated)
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
    s.id AS group_id,
        CASE
            WHEN ((standing.state <> ALL (ARRAY['waiting'::text, 'running'::text])) AND (ending.started_at IS NOT NULL)) THEN COALESCE(ending.revision, 1)
            ELSE NULL::integer
        END AS revision
   FROM (((((((settle.spec s
     JOIN settle.progress p ON (((p.id = s.id) AND (NOT p.pruning))))
     CROSS JOIN LATERAL settle.expand(COALESCE(s.document, ( SELECT string_agg(spec_part.bytes, '\x'::bytea ORDER BY spec_part.part) AS string_agg
           FROM settle.spec_part
          WHERE (spec_part.group_id = s.id))), s.bindings, ARRAY( SELECT g.*::settle.grown_job AS g
           FROM settle.grown_job g
          WHERE ((g.group_id = s.id) AND (g.job < p.total)))) j(index, name, target, params, job_key, read_only))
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
            o.commit_order,
            o.backoff_us,
            o.resume_at,
            o.revision,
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
                    outcome.hint,
                    outcome.commit_order,
                    outcome.backoff_us,
                    outcome.resume_at,
                    outcome.revision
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
                    outcome.hint,
                    outcome.commit_order,
                    outcome.backoff_us,
                    outcome.resume_at,
                    outcome.revision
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
            candidate.error,
            candidate.revision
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
                    NULL::jsonb AS error,
                    journal_range.revision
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
                    latest.error,
                    latest.revision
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
                            outcome.hint,
                            outcome.commit_order,
                            outcome.backoff_us,
                            outcome.resume_at,
                            outcome.revision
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
                            outcome.hint,
                            outcome.commit_order,
                            outcome.backoff_us,
                            outcome.resume_at,
                            outcome.revision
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
    settle.column_names(either.columns) AS columns,
    (either.rows)::json AS rows,
    either.truncated,
    settle.column_types(either.columns) AS column_types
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
            journal_entry.notices,
            journal_entry.commit_order,
            journal_entry.revision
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
            e.notices,
            e.commit_order,
            e.revision
           FROM settle.journal_batch b,
            LATERAL settle.unbatch(b.*) e(group_id, started_at, ended_at, committed_at, row_count, job, generation, attempts, kind, replayed, truncated, correlation_id, command, columns, rows, notices, commit_order, revision)) either;
CREATE VIEW settle.known_commit AS
 SELECT journal_range.group_id,
    journal_range.first,
    journal_range.last,
    journal_range.generation,
    journal_range.kind,
    (journal_range.attempts)::integer AS attempts,
    journal_range.ended_at,
    journal_range.commit_order,
    settle.rows_changed(journal_range.command, journal_range.row_count, journal_range.replayed) AS rows_changed,
    journal_range.revision
   FROM settle.journal_range
UNION ALL
 SELECT outcome.group_id,
    outcome.first,
    outcome.last,
    outcome.generation,
    outcome.kind,
    outcome.attempts,
    outcome.ended_at,
    outcome.commit_order,
    settle.rows_changed(outcome.command, outcome.row_count, outcome.replayed) AS rows_changed,
    outcome.revision
   FROM settle.outcome
  WHERE (outcome.state = 'fulfilled'::text);
CREATE TABLE settle.node_targets (
    node bigint NOT NULL,
    targets text[] NOT NULL,
    in_use text[] NOT NULL,
    own_table oid NOT NULL
);
CREATE VIEW settle.live_targets AS
 SELECT t.node,
    t.targets
   FROM (settle.node_targets t
     JOIN settle.node n ON ((n.id = t.node)))
  WHERE ((n.ending IS NULL) AND (NOT n.is_private));
CREATE TABLE settle.migration (
    series text NOT NULL,
    version integer NOT NULL,
    applied_at timestamp with time zone DEFAULT now() NOT NULL
);
CREATE VIEW settle.migrations AS
 SELECT h.name AS history,
    h.schema,
    f.version,
    f.name,
    f.checksum,
    f.is_whole AS applied,
    f.applied_at,
    f.applied_by,
        CASE
            WHEN (f.applied_by IS NULL) THEN h.origin
            ELSE NULL::text
        END AS adopted_from,
    f.correlation_id
   FROM (settle.history h
     JOIN settle.history_file f ON ((f.history_id = h.id)));
CREATE VIEW settle.open_slot AS
 SELECT slot.schedule,
    slot.number,
    slot.slot,
    slot.last_slot,
    slot.slots,
    slot.previous_slot,
    slot.recorded_at,
    slot.settled_at,
    slot.group_id,
    slot.cause,
    slot.state,
    slot.reason,
    slot.message,
    slot.request_id,
    slot.unsettled,
    slot.failed,
    slot.inherited
   FROM settle.slot
  WHERE (((slot.state = ANY (ARRAY['queued'::text, 'running'::text])))::integer = 1);
ALTER TABLE settle.outcome ALTER COLUMN seq ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME settle.outcome_seq_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE settle.role_owner (
    role text NOT NULL COLLATE pg_catalog."C",
    owner text NOT NULL
);
CREATE VIEW settle.own_groups WITH (security_barrier='true') AS
 SELECT groups.key,
    groups.correlation_id,
    groups.mode,
    groups.queue,
    groups.priority,
    groups."user",
    groups.round,
    groups.verdict,
    groups.settled,
    groups.paused,
    groups.winner,
    groups.reason,
    groups.total,
    groups.waiting,
    groups.running,
    groups.fulfilled,
    groups.rejected,
    groups.cancelled,
    groups.applied,
    groups.undone,
    groups.unknown,
    groups.accepted_at,
    groups.run_at,
    groups.verdict_at,
    groups.settled_at,
    groups.group_id,
    groups.erased,
    groups.failed,
    groups.tenant,
    groups.sequence,
    groups.holds_sequence,
    groups.revision,
    groups.rows_changed,
    groups.uncounted,
    groups.duration
   FROM settle.groups
  WHERE (groups."user" = ANY (ARRAY[('role:'::text || settle.caller()), ( SELECT role_owner.owner
           FROM settle.role_owner
          WHERE (role_owner.role = settle.caller()))]));
CREATE VIEW settle.own_jobs WITH (security_barrier='true') AS
 SELECT s.key,
    j.index,
    j.name,
    j.correlation_id,
    j.target,
    j.job_key,
    j.params,
    j.state,
    j.effect,
    j.attempts,
    j.cancel_requested,
    j.replayed,
    j.started_at,
    j.ended_at,
    j.result,
    j.notices,
    j.error,
    j.undo,
    s.id AS group_id,
    j.revision
   FROM settle.spec s,
    LATERAL ( SELECT jobs.key,
            jobs.index,
            jobs.name,
            jobs.correlation_id,
            jobs.target,
            jobs.job_key,
            jobs.params,
            jobs.state,
            jobs.effect,
            jobs.attempts,
            jobs.cancel_requested,
            jobs.replayed,
            jobs.started_at,
            jobs.ended_at,
            jobs.result,
            jobs.notices,
            jobs.error,
            jobs.undo,
            jobs.group_id,
            jobs.revision
           FROM settle.jobs
          WHERE (jobs.group_id = s.id)
         OFFSET 0) j
  WHERE (s.submitter = ANY (ARRAY[('role:'::text || settle.caller()), ( SELECT role_owner.owner
           FROM settle.role_owner
          WHERE (role_owner.role = settle.caller()))]));
CREATE TABLE settle.past_round (
    group_id uuid NOT NULL,
    round integer NOT NULL,
    start_at timestamp with time zone NOT NULL,
    verdict_at timestamp with time zone NOT NULL,
    settled_at timestamp with time zone NOT NULL,
    verdict text NOT NULL,
    reason_code text
);
CREATE SEQUENCE settle.relay_id
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
CREATE UNLOGGED TABLE settle.relay (
    node bigint NOT NULL,
    id bigint DEFAULT nextval('settle.relay_id'::regclass) NOT NULL,
    sender bigint NOT NULL,
    items text NOT NULL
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
        END AS reason,
    (request.differs)::jsonb AS differs
   FROM settle.request
  WHERE ((request.role = ( SELECT settle.caller() AS caller)) OR ( SELECT has_table_privilege(('settle.groups'::regclass)::oid, 'SELECT'::text) AS has_table_privilege));
CREATE VIEW settle.schedules AS
 SELECT schedule.name,
    schedule.owner AS "user",
    schedule.cron,
    ((schedule.every_ms)::double precision * '00:00:00.001'::interval) AS every,
    schedule.time_zone,
    schedule.catch_up,
    ((schedule.catch_up_window_ms)::double precision * '00:00:00.001'::interval) AS catch_up_window,
    schedule.overlap,
    ((schedule.jitter_ms)::double precision * '00:00:00.001'::interval) AS jitter,
    schedule.pause_after,
    ((schedule.expect_every_ms)::double precision * '00:00:00.001'::interval) AS expect_every,
    (schedule.paused IS NOT NULL) AS paused,
    schedule.paused AS paused_reason,
    schedule.note,
    schedule.problem,
        CASE
            WHEN (schedule.paused IS NULL) THEN schedule.next_slot
            ELSE NULL::timestamp with time zone
        END AS next_slot,
    schedule.last_success_at,
    schedule.failures,
    COALESCE(((abs(EXTRACT(epoch FROM (statement_timestamp() - COALESCE(schedule.last_success_at, schedule.created_at)))) * (1000)::numeric) > (schedule.expect_every_ms)::numeric), false) AS overdue,
    ( SELECT count(*) AS count
           FROM settle.open_slot
          WHERE ((open_slot.schedule = schedule.name) AND (open_slot.state = 'running'::text))) AS running,
    ( SELECT count(*) AS count
           FROM settle.open_slot
          WHERE ((open_slot.schedule = schedule.name) AND (open_slot.state = 'queued'::text))) AS queued,
    schedule.created_at,
    schedule.changed_at,
    (schedule.work)::json AS work
   FROM settle.schedule;
CREATE TABLE settle.scratch (
    filler text
);
ALTER TABLE ONLY settle.scratch ALTER COLUMN filler SET STORAGE PLAIN;
CREATE TABLE settle.signal (
    name text NOT NULL COLLATE pg_catalog."C",
    submitter text NOT NULL,
    reason text,
    aborted_at timestamp with time zone DEFAULT now() NOT NULL
);
CREATE VIEW settle.slots AS
 SELECT slot.schedule,
    slot.number,
    slot.slot,
    slot.last_slot,
    slot.slots,
    slot.previous_slot,
    slot.cause,
    slot.state,
    slot.reason,
    slot.message,
        CASE
            WHEN (slot.group_id IS NOT NULL) THEN ((slot.schedule || '@'::text) || replace(settle.time_text(slot.slot), '.000000'::text, ''::text))
            ELSE NULL::text
        END AS key,
    slot.recorded_at,
    slot.settled_at,
    slot.group_id,
    COALESCE(( SELECT p.unknown
           FROM settle.progress p
          WHERE (p.id = slot.group_id)), 0) AS unknown
   FROM settle.slot;
CREATE TABLE settle.tally (
    minute timestamp with time zone NOT NULL,
    node bigint NOT NULL,
    fulfilled bigint NOT NULL,
    rejected bigint NOT NULL,
    failed_groups bigint NOT NULL,
    waits bigint NOT NULL,
    waited_us bigint NOT NULL,
    longest_us bigint NOT NULL,
    submitter text NOT NULL COLLATE pg_catalog."C"
)
WITH (fillfactor='70');
CREATE TABLE settle.wait (
    group_id uuid NOT NULL,
    awaited_id uuid NOT NULL,
    met boolean DEFAULT false NOT NULL,
    key text NOT NULL
);
CREATE TABLE settle.webhook (
    name text NOT NULL COLLATE pg_catalog."C",
    node bigint NOT NULL,
    declared_at timestamp with time zone DEFAULT now() NOT NULL,
    last_number bigint DEFAULT 0 NOT NULL,
    dropped bigint DEFAULT 0 NOT NULL,
    max_backlog integer NOT NULL,
    events text[] NOT NULL
);
CREATE VIEW settle.webhooks AS
 SELECT w.name,
    w.events,
    b.backlog,
    w.max_backlog,
    w.dropped,
    b.oldest_at,
    ( SELECT delivery.failure
           FROM settle.delivery
          WHERE ((delivery.webhook = w.name) AND (delivery.failure IS NOT NULL))
          ORDER BY delivery.due_at DESC
         LIMIT 1) AS failure
   FROM settle.webhook w,
    LATERAL ( SELECT count(*) AS backlog,
            min(delivery.stored_at) AS oldest_at
           FROM settle.delivery
          WHERE (delivery.webhook = w.name)) b;
INSERT INTO settle.action OVERRIDING SYSTEM VALUE VALUES (1, '2027-01-01 01:51:12.224067+00', NULL, 'alice', 'alice', 'schedule_pause', 'schedule', 'yearly', '{}');
INSERT INTO settle.action OVERRIDING SYSTEM VALUE VALUES (2, '2027-01-01 01:51:12.40228+00', '01a2cef1-a3dd-7a6a-acd6-81925a7c181e', 'alice', 'alice', 'undo', 'group', 'undone-on-request', '{}');
INSERT INTO settle.action OVERRIDING SYSTEM VALUE VALUES (3, '2027-01-01 01:51:12.44129+00', '01a2cef1-a42b-737c-8178-a4a367fc23a7', 'alice', 'alice', 'pause', 'group', 'paused', '{}');
INSERT INTO settle.backend VALUES (1015069208178110, 'default', 948, '2027-01-01 01:51:12.230401+00', 16384);
INSERT INTO settle.backend VALUES (1015069208178110, 'default', 954, '2027-01-01 01:51:12.427608+00', 16384);
INSERT INTO settle.fence VALUES (1015069208178110, 'default', NULL);
INSERT INTO settle.grown_job VALUES ('01a2cef1-a401-76b0-b126-f4c235192f94', 0, 1, 0, 'j', '["2"]', NULL);
INSERT INTO settle.grown_job VALUES ('01a2cef1-a401-76b0-b126-f4c235192f94', 0, 0, 0, 'j', '["1"]', NULL);
INSERT INTO settle.identity VALUES (true, 'fe470313-1b22-4af5-8a01-549319882cb4', '7725650897402467217/16400', NULL);
INSERT INTO settle.installation VALUES (true, 'c5a7c65e-0ead-4d30-94e7-991d27f80af3', '7725650897402467217/16400', true, false);
INSERT INTO settle.job_key VALUES ('once', '\x8f0320d28322c9e460123ce895109d355a1719a2c9f234eda03a3e9fe779f37a', 'req-1/0', '2027-01-01 01:51:12.242409+00', 1, false, 'SELECT', '["effect",["text"]]', '[["fulfilled"]]', '01a2cef1-a361-7f02-9a5d-7f5b7711a906', 'c5a7c65e-0ead-4d30-94e7-991d27f80af3', 'alice', 'default', 'public', '\xcb4768273a5ca27861f48cda692a5a9e8111baf044e0be9c6c414b542d64198f', '\x1f4bd729b9d5db1e52bc9cb197a498b2e2a4e31e', '\x3345524abf6bbe1809449224b5972c41790b6cf2', NULL, '["fulfilled",null]');
INSERT INTO settle.journal_batch VALUES ('01a2cef1-a3c5-73f7-82bb-d6081a4bb196', '2027-01-01 01:51:12.32558+00', '2027-01-01 01:51:12.326724+00', '2027-01-01 01:51:12.327002+00', 1, 0, 31, 0, 1, 'd', false, false, '01a2cef1-a3c5-73f7-82bb-d6081a4bb196/0', 'SELECT', '["pass",["void"]]', '[[""]]', NULL, '{[0,32)}', NULL, NULL);
INSERT INTO settle.journal_batch VALUES ('01a2cef1-a3c5-73f7-82bb-d6081a4bb196', '2027-01-01 01:51:12.327565+00', '2027-01-01 01:51:12.327818+00', '2027-01-01 01:51:12.327938+00', 1, 32, 32, 0, 1, 'd', false, false, '01a2cef1-a3c5-73f7-82bb-d6081a4bb196/32', 'SELECT', '["pass",["void"]]', '[[""]]', NULL, '{[32,33)}', NULL, NULL);
INSERT INTO settle.journal_batch VALUES ('01a2cef1-a3e2-7a8b-98af-4f38a28eed60', '2027-01-01 01:51:12.354947+00', '2027-01-01 01:51:12.355773+00', '2027-01-01 01:51:12.355966+00', 1, 0, 0, 0, 1, 'd', false, false, '01a2cef1-a3e2-7a8b-98af-4f38a28eed60/0', 'SELECT', '["int4",["integer"]]', '[["0"]]', NULL, '{[0,1)}', NULL, NULL);
INSERT INTO settle.journal_batch VALUES ('01a2cef1-a3e2-7a8b-98af-4f38a28eed60', '2027-01-01 01:51:12.356152+00', '2027-01-01 01:51:12.356813+00', '2027-01-01 01:51:12.356954+00', NULL, 1, 4, 0, 1, 'c', false, false, '01a2cef1-a3e2-7a8b-98af-4f38a28eed60/1', NULL, NULL, NULL, NULL, '{[1,5)}', NULL, NULL);
INSERT INTO settle.journal_batch VALUES ('01a2cef1-a3e2-7a8b-98af-4f38a28eed60', '2027-01-01 01:51:12.357443+00', '2027-01-01 01:51:12.357852+00', '2027-01-01 01:51:12.357967+00', NULL, 5, 8, 0, 1, 'c', false, false, '01a2cef1-a3e2-7a8b-98af-4f38a28eed60/5', NULL, NULL, NULL, NULL, '{[5,9)}', NULL, NULL);
INSERT INTO settle.journal_entry VALUES ('01a2cef1-a361-7f02-9a5d-7f5b7711a906', '2027-01-01 01:51:12.242385+00', '2027-01-01 01:51:12.247198+00', '2027-01-01 01:51:12.247443+00', 1, 0, 0, 1, 'd', false, false, 'req-1/0', 'SELECT', '["effect",["text"]]', '[["fulfilled"]]', NULL, NULL, NULL);
INSERT INTO settle.journal_entry VALUES ('01a2cef1-a361-7f02-9a5d-7f5b7711a906', '2027-01-01 01:51:12.24814+00', '2027-01-01 01:51:12.248603+00', '2027-01-01 01:51:12.248711+00', 1, 1, 0, 1, 'd', false, false, 'req-1/1', 'SELECT', '["effect",["text"]]', '[["after fulfilled"]]', NULL, NULL, NULL);
INSERT INTO settle.journal_entry VALUES ('01a2cef1-a361-7f02-9a5d-7f5b7711a906', '2027-01-01 01:51:12.248761+00', '2027-01-01 01:51:12.249786+00', '2027-01-01 01:51:12.250285+00', 1, 2, 0, 1, 'd', false, false, 'req-1/2', 'SELECT', '["int4","int4",["integer","integer"]]', '[["1","2"]]', NULL, NULL, NULL);
INSERT INTO settle.journal_entry VALUES ('01a2cef1-a361-7f02-9a5d-7f5b7711a906', '2027-01-01 01:51:12.248761+00', '2027-01-01 01:51:12.249786+00', '2027-01-01 01:51:12.250301+00', 1, 3, 0, 1, 'd', false, false, 'req-1/3', 'SELECT', '["int4","int4",["integer","integer"]]', '[["3","4"]]', NULL, NULL, NULL);
INSERT INTO settle.journal_entry VALUES ('01a2cef1-a361-7f02-9a5d-7f5b7711a906', '2027-01-01 01:51:12.250368+00', '2027-01-01 01:51:12.250744+00', '2027-01-01 01:51:12.250864+00', 1, 4, 0, 1, 'd', false, false, 'req-1/4', 'SELECT', '["int4","int4",["integer","integer"]]', '[["5","5"]]', NULL, NULL, NULL);
INSERT INTO settle.journal_entry VALUES ('01a2cef1-a361-7f02-9a5d-7f5b7711a906', '2027-01-01 01:51:12.250945+00', '2027-01-01 01:51:12.251282+00', '2027-01-01 01:51:12.251401+00', 1, 8, 0, 1, 'd', false, false, 'req-1/8', 'SELECT', '["text",["text"]]', '[["é"]]', NULL, NULL, NULL);
INSERT INTO settle.journal_entry VALUES ('01a2cef1-a361-7f02-9a5d-7f5b7711a906', '2027-01-01 01:51:12.251462+00', '2027-01-01 01:51:12.251743+00', '2027-01-01 01:51:12.251848+00', 1, 9, 0, 1, 'd', false, false, 'req-1/9', 'SELECT', '["text",["text"]]', '[[null]]', NULL, NULL, NULL);
INSERT INTO settle.journal_entry VALUES ('01a2cef1-a361-7f02-9a5d-7f5b7711a906', '2027-01-01 01:51:12.251893+00', '2027-01-01 01:51:12.252099+00', '2027-01-01 01:51:12.252203+00', 1, 10, 0, 1, 'd', false, false, 'req-1/10', 'SELECT', '["text",["text"]]', '[["{\"b\":1,\"a\":[true]}"]]', NULL, NULL, NULL);
INSERT INTO settle.journal_entry VALUES ('01a2cef1-a3d2-7066-a8fd-4a4bfdff8467', '2027-01-01 01:51:12.338488+00', '2027-01-01 01:51:12.339017+00', '2027-01-01 01:51:12.339128+00', 1, 0, 0, 1, 'd', false, false, '01a2cef1-a3d2-7066-a8fd-4a4bfdff8467/0', 'SELECT', '["effect",["text"]]', '[["undone"]]', NULL, 2, NULL);
INSERT INTO settle.journal_entry VALUES ('01a2cef1-a3d2-7066-a8fd-4a4bfdff8467', '2027-01-01 01:51:12.345887+00', '2027-01-01 01:51:12.346789+00', '2027-01-01 01:51:12.34826+00', 1, 0, 0, 1, 'u', false, false, '01a2cef1-a3d2-7066-a8fd-4a4bfdff8467/0', 'SELECT', '["effect",["text"]]', '[["undo undone"]]', NULL, NULL, NULL);
INSERT INTO settle.journal_entry VALUES ('01a2cef1-a3dd-7a6a-acd6-81925a7c181e', '2027-01-01 01:51:12.350005+00', '2027-01-01 01:51:12.350514+00', '2027-01-01 01:51:12.35067+00', 1, 0, 0, 1, 'd', false, false, '01a2cef1-a3dd-7a6a-acd6-81925a7c181e/0', 'SELECT', '["effect",["text"]]', '[["request"]]', NULL, 2, NULL);
INSERT INTO settle.journal_entry VALUES ('01a2cef1-a3e0-7028-abc1-ab8a432e41b2', '2027-01-01 01:51:12.35234+00', '2027-01-01 01:51:12.35234+00', '2027-01-01 01:51:12.353281+00', NULL, 0, 0, 1, 's', false, false, '01a2cef1-a3e0-7028-abc1-ab8a432e41b2/0', NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO settle.journal_entry VALUES ('01a2cef1-a3e2-7a8b-98af-4f38a28eed60', '2027-01-01 01:51:12.356152+00', '2027-01-01 01:51:12.356813+00', '2027-01-01 01:51:12.357353+00', 1, 1, 0, 1, 'd', false, false, '01a2cef1-a3e2-7a8b-98af-4f38a28eed60/1', 'SELECT', '["int4",["integer"]]', '[["1"]]', NULL, NULL, NULL);
INSERT INTO settle.journal_entry VALUES ('01a2cef1-a3e2-7a8b-98af-4f38a28eed60', '2027-01-01 01:51:12.356152+00', '2027-01-01 01:51:12.356813+00', '2027-01-01 01:51:12.357368+00', 1, 2, 0, 1, 'd', false, false, '01a2cef1-a3e2-7a8b-98af-4f38a28eed60/2', 'SELECT', '["int4",["integer"]]', '[["2"]]', NULL, NULL, NULL);
INSERT INTO settle.journal_entry VALUES ('01a2cef1-a3e2-7a8b-98af-4f38a28eed60', '2027-01-01 01:51:12.356152+00', '2027-01-01 01:51:12.356813+00', '2027-01-01 01:51:12.357374+00', 1, 3, 0, 1, 'd', false, false, '01a2cef1-a3e2-7a8b-98af-4f38a28eed60/3', 'SELECT', '["int4",["integer"]]', '[["3"]]', NULL, NULL, NULL);
INSERT INTO settle.journal_entry VALUES ('01a2cef1-a3e2-7a8b-98af-4f38a28eed60', '2027-01-01 01:51:12.356152+00', '2027-01-01 01:51:12.356813+00', '2027-01-01 01:51:12.357378+00', 1, 4, 0, 1, 'd', false, false, '01a2cef1-a3e2-7a8b-98af-4f38a28eed60/4', 'SELECT', '["int4",["integer"]]', '[["4"]]', NULL, NULL, NULL);
INSERT INTO settle.journal_entry VALUES ('01a2cef1-a3e2-7a8b-98af-4f38a28eed60', '2027-01-01 01:51:12.357443+00', '2027-01-01 01:51:12.357852+00', '2027-01-01 01:51:12.358133+00', 1, 5, 0, 1, 'd', false, false, '01a2cef1-a3e2-7a8b-98af-4f38a28eed60/5', 'SELECT', '["int4",["integer"]]', '[["5"]]', NULL, NULL, NULL);
INSERT INTO settle.journal_entry VALUES ('01a2cef1-a3e2-7a8b-98af-4f38a28eed60', '2027-01-01 01:51:12.357443+00', '2027-01-01 01:51:12.357852+00', '2027-01-01 01:51:12.358144+00', 1, 6, 0, 1, 'd', false, false, '01a2cef1-a3e2-7a8b-98af-4f38a28eed60/6', 'SELECT', '["int4",["integer"]]', '[["6"]]', NULL, NULL, NULL);
INSERT INTO settle.journal_entry VALUES ('01a2cef1-a3e2-7a8b-98af-4f38a28eed60', '2027-01-01 01:51:12.357443+00', '2027-01-01 01:51:12.357852+00', '2027-01-01 01:51:12.358148+00', 1, 7, 0, 1, 'd', false, false, '01a2cef1-a3e2-7a8b-98af-4f38a28eed60/7', 'SELECT', '["int4",["integer"]]', '[["7"]]', NULL, NULL, NULL);
INSERT INTO settle.journal_entry VALUES ('01a2cef1-a3e2-7a8b-98af-4f38a28eed60', '2027-01-01 01:51:12.357443+00', '2027-01-01 01:51:12.357852+00', '2027-01-01 01:51:12.358152+00', 1, 8, 0, 1, 'd', false, false, '01a2cef1-a3e2-7a8b-98af-4f38a28eed60/8', 'SELECT', '["int4",["integer"]]', '[["8"]]', NULL, NULL, NULL);
INSERT INTO settle.journal_entry VALUES ('01a2cef1-a3e8-7cb4-89ca-cf0527f149aa', '2027-01-01 01:51:12.362794+00', '2027-01-01 01:51:12.363195+00', '2027-01-01 01:51:12.363365+00', 1, 0, 0, 1, 'd', false, false, '01a2cef1-a3e8-7cb4-89ca-cf0527f149aa/0', 'SELECT', '["?column?",["integer"]]', '[["1"]]', NULL, NULL, NULL);
INSERT INTO settle.journal_entry VALUES ('01a2cef1-a3ec-709f-b1c1-f6b951a5a401', '2027-01-01 01:51:12.376276+00', '2027-01-01 01:51:12.37667+00', '2027-01-01 01:51:12.377514+00', 1, 0, 0, 1, 'd', false, false, '01a2cef1-a3ec-709f-b1c1-f6b951a5a401/0', 'SELECT', '["?column?",["integer"]]', '[["1"]]', NULL, NULL, NULL);
INSERT INTO settle.journal_entry VALUES ('01a2cef1-a401-76b0-b126-f4c235192f94', '2027-01-01 01:51:12.387496+00', '2027-01-01 01:51:12.388133+00', '2027-01-01 01:51:12.388295+00', 1, 0, 0, 1, 'd', false, false, '01a2cef1-a401-76b0-b126-f4c235192f94/0', 'SELECT', '["int4",["integer"]]', '[["1"]]', NULL, NULL, NULL);
INSERT INTO settle.journal_entry VALUES ('01a2cef1-a401-76b0-b126-f4c235192f94', '2027-01-01 01:51:12.38839+00', '2027-01-01 01:51:12.388653+00', '2027-01-01 01:51:12.388753+00', 1, 1, 0, 1, 'd', false, false, '01a2cef1-a401-76b0-b126-f4c235192f94/1', 'SELECT', '["int4",["integer"]]', '[["2"]]', NULL, NULL, NULL);
INSERT INTO settle.journal_entry VALUES ('01a2cef1-a3dd-7a6a-acd6-81925a7c181e', '2027-01-01 01:51:12.415729+00', '2027-01-01 01:51:12.416269+00', '2027-01-01 01:51:12.416817+00', 1, 0, 0, 1, 'u', false, false, '01a2cef1-a3dd-7a6a-acd6-81925a7c181e/0', 'SELECT', '["effect",["text"]]', '[["undo request"]]', NULL, NULL, NULL);
INSERT INTO settle.journal_entry VALUES ('01a2cef1-a429-7083-adda-28ca9af43eb0', '2027-01-01 01:51:12.425518+00', '2027-01-01 01:51:12.425969+00', '2027-01-01 01:51:12.426263+00', 1, 0, 0, 1, 'd', false, false, '01a2cef1-a429-7083-adda-28ca9af43eb0/0', 'SELECT', '["effect",["text"]]', '[["ran"]]', NULL, NULL, NULL);
INSERT INTO settle.journal_entry VALUES ('01a2cef1-a429-7bd2-b67f-51b5548ed613', '2027-01-01 01:51:12.426354+00', '2027-01-01 01:51:12.426696+00', '2027-01-01 01:51:12.427348+00', 1, 0, 0, 1, 'd', false, false, '01a2cef1-a429-7bd2-b67f-51b5548ed613/0', 'SELECT', '["effect",["text"]]', '[["undoing"]]', NULL, 2, NULL);
INSERT INTO settle.journal_entry VALUES ('01a2cef1-a42b-737c-8178-a4a367fc23a7', '2027-01-01 01:51:12.428657+00', '2027-01-01 01:51:12.442376+00', '2027-01-01 01:51:12.442752+00', 1, 0, 0, 1, 'd', false, false, '01a2cef1-a42b-737c-8178-a4a367fc23a7/0', 'SELECT', '["effect",["text"]]', '[["before the pause"]]', NULL, NULL, NULL);
INSERT INTO settle.migration VALUES ('journal', 1, '2027-01-01 01:51:11.875372+00');
INSERT INTO settle.migration VALUES ('journal', 2, '2027-01-01 01:51:11.875372+00');
INSERT INTO settle.migration VALUES ('journal', 3, '2027-01-01 01:51:11.875372+00');
INSERT INTO settle.migration VALUES ('journal', 4, '2027-01-01 01:51:11.875372+00');
INSERT INTO settle.migration VALUES ('journal', 5, '2027-01-01 01:51:11.875372+00');
INSERT INTO settle.migration VALUES ('journal', 6, '2027-01-01 01:51:11.875372+00');
INSERT INTO settle.migration VALUES ('journal', 7, '2027-01-01 01:51:11.875372+00');
INSERT INTO settle.migration VALUES ('journal', 8, '2027-01-01 01:51:11.875372+00');
INSERT INTO settle.migration VALUES ('journal', 9, '2027-01-01 01:51:11.875372+00');
INSERT INTO settle.migration VALUES ('journal', 10, '2027-01-01 01:51:11.875372+00');
INSERT INTO settle.migration VALUES ('journal', 11, '2027-01-01 01:51:11.875372+00');
INSERT INTO settle.migration VALUES ('journal', 12, '2027-01-01 01:51:11.875372+00');
INSERT INTO settle.migration VALUES ('journal', 13, '2027-01-01 01:51:11.875372+00');
INSERT INTO settle.migration VALUES ('journal', 14, '2027-01-01 01:51:11.875372+00');
INSERT INTO settle.migration VALUES ('home', 1, '2027-01-01 01:51:11.875372+00');
INSERT INTO settle.migration VALUES ('home', 2, '2027-01-01 01:51:11.875372+00');
INSERT INTO settle.migration VALUES ('home', 3, '2027-01-01 01:51:11.875372+00');
INSERT INTO settle.migration VALUES ('home', 4, '2027-01-01 01:51:11.875372+00');
INSERT INTO settle.migration VALUES ('home', 5, '2027-01-01 01:51:11.875372+00');
INSERT INTO settle.migration VALUES ('home', 6, '2027-01-01 01:51:11.875372+00');
INSERT INTO settle.migration VALUES ('home', 7, '2027-01-01 01:51:11.875372+00');
INSERT INTO settle.migration VALUES ('home', 8, '2027-01-01 01:51:11.875372+00');
INSERT INTO settle.migration VALUES ('home', 9, '2027-01-01 01:51:11.875372+00');
INSERT INTO settle.migration VALUES ('home', 10, '2027-01-01 01:51:11.875372+00');
INSERT INTO settle.migration VALUES ('home', 11, '2027-01-01 01:51:11.875372+00');
INSERT INTO settle.migration VALUES ('home', 12, '2027-01-01 01:51:11.875372+00');
INSERT INTO settle.migration VALUES ('home', 13, '2027-01-01 01:51:11.875372+00');
INSERT INTO settle.migration VALUES ('home', 14, '2027-01-01 01:51:11.875372+00');
INSERT INTO settle.migration VALUES ('home', 15, '2027-01-01 01:51:11.875372+00');
INSERT INTO settle.migration VALUES ('home', 16, '2027-01-01 01:51:11.875372+00');
INSERT INTO settle.migration VALUES ('home', 17, '2027-01-01 01:51:11.875372+00');
INSERT INTO settle.migration VALUES ('home', 18, '2027-01-01 01:51:11.875372+00');
INSERT INTO settle.migration VALUES ('home', 19, '2027-01-01 01:51:11.875372+00');
INSERT INTO settle.migration VALUES ('home', 20, '2027-01-01 01:51:11.875372+00');
INSERT INTO settle.migration VALUES ('home', 21, '2027-01-01 01:51:11.875372+00');
INSERT INTO settle.node VALUES (1015069208178110, 1015069208178110, 'host', 933, '2027-01-01 01:51:12.104418+00', '2027-01-01 01:51:12.569108+00', '00:00:10', 940, '2027-01-01 01:51:11.86706+00', false, 0, NULL, false, NULL, '2027-01-01 01:51:11.725375+00', '730', '823', false);
INSERT INTO settle.node_targets VALUES (1015069208178110, '{default,other}', '{default,other}', 16782);
INSERT INTO settle.outcome OVERRIDING SYSTEM VALUE VALUES ('01a2cef1-a361-7f02-9a5d-7f5b7711a906', 1, '2027-01-01 01:51:12.319384+00', '2027-01-01 01:51:12.320776+00', NULL, 1, 5, 5, 1, 0, 1, 0, 'd', false, false, false, 'fulfilled', 'applied', 'SELECT', '["int4","int4",["integer","integer"]]', '[["1","2"]]', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO settle.outcome OVERRIDING SYSTEM VALUE VALUES ('01a2cef1-a361-7f02-9a5d-7f5b7711a906', 2, '2027-01-01 01:51:12.319384+00', '2027-01-01 01:51:12.320776+00', NULL, 1, 6, 6, 1, 0, 1, 0, 'd', false, false, false, 'fulfilled', 'applied', 'SELECT', '["int4","int4",["integer","integer"]]', '[["3","4"]]', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO settle.outcome OVERRIDING SYSTEM VALUE VALUES ('01a2cef1-a361-7f02-9a5d-7f5b7711a906', 3, '2027-01-01 01:51:12.321677+00', '2027-01-01 01:51:12.323682+00', NULL, 1, 7, 7, 1, 0, 1, 0, 'd', false, false, false, 'fulfilled', 'applied', 'SELECT', '["int4","int4",["integer","integer"]]', '[["5","5"]]', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO settle.outcome OVERRIDING SYSTEM VALUE VALUES ('01a2cef1-a3c5-73f7-82bb-d6081a4bb196', 4, '2027-01-01 01:51:12.328061+00', '2027-01-01 01:51:12.329539+00', NULL, 1, 33, 33, 1, 0, 1, 0, 'd', false, false, false, 'fulfilled', 'applied', 'SELECT', '["pass",["void"]]', '[[""]]', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO settle.outcome OVERRIDING SYSTEM VALUE VALUES ('01a2cef1-a3c5-73f7-82bb-d6081a4bb196', 5, '2027-01-01 01:51:12.328061+00', '2027-01-01 01:51:12.329539+00', NULL, 1, 34, 34, 1, 0, 1, 0, 'd', false, false, false, 'fulfilled', 'applied', 'SELECT', '["pass",["void"]]', '[[""]]', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO settle.outcome OVERRIDING SYSTEM VALUE VALUES ('01a2cef1-a3c5-73f7-82bb-d6081a4bb196', 6, '2027-01-01 01:51:12.328061+00', '2027-01-01 01:51:12.329539+00', NULL, 1, 35, 35, 1, 0, 1, 0, 'd', false, false, false, 'fulfilled', 'applied', 'SELECT', '["pass",["void"]]', '[[""]]', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO settle.outcome OVERRIDING SYSTEM VALUE VALUES ('01a2cef1-a3c5-73f7-82bb-d6081a4bb196', 7, '2027-01-01 01:51:12.328061+00', '2027-01-01 01:51:12.329539+00', NULL, 1, 36, 36, 1, 0, 1, 0, 'd', false, false, false, 'fulfilled', 'applied', 'SELECT', '["pass",["void"]]', '[[""]]', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO settle.outcome OVERRIDING SYSTEM VALUE VALUES ('01a2cef1-a3c5-73f7-82bb-d6081a4bb196', 8, '2027-01-01 01:51:12.328061+00', '2027-01-01 01:51:12.329539+00', NULL, 1, 37, 37, 1, 0, 1, 0, 'd', false, false, false, 'fulfilled', 'applied', 'SELECT', '["pass",["void"]]', '[[""]]', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO settle.outcome OVERRIDING SYSTEM VALUE VALUES ('01a2cef1-a3c5-73f7-82bb-d6081a4bb196', 9, '2027-01-01 01:51:12.328061+00', '2027-01-01 01:51:12.329539+00', NULL, 1, 38, 38, 1, 0, 1, 0, 'd', false, false, false, 'fulfilled', 'applied', 'SELECT', '["pass",["void"]]', '[[""]]', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO settle.outcome OVERRIDING SYSTEM VALUE VALUES ('01a2cef1-a3c5-73f7-82bb-d6081a4bb196', 10, '2027-01-01 01:51:12.328061+00', '2027-01-01 01:51:12.329539+00', NULL, 1, 39, 39, 1, 0, 1, 0, 'd', false, false, false, 'fulfilled', 'applied', 'SELECT', '["pass",["void"]]', '[[""]]', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO settle.outcome OVERRIDING SYSTEM VALUE VALUES ('01a2cef1-a3c5-73f7-82bb-d6081a4bb196', 11, '2027-01-01 01:51:12.328061+00', '2027-01-01 01:51:12.329539+00', NULL, 1, 40, 40, 1, 0, 1, 0, 'd', false, false, false, 'fulfilled', 'applied', 'SELECT', '["pass",["void"]]', '[[""]]', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO settle.outcome OVERRIDING SYSTEM VALUE VALUES ('01a2cef1-a3c5-73f7-82bb-d6081a4bb196', 12, '2027-01-01 01:51:12.328061+00', '2027-01-01 01:51:12.329539+00', NULL, 1, 41, 41, 1, 0, 1, 0, 'd', false, false, false, 'fulfilled', 'applied', 'SELECT', '["pass",["void"]]', '[[""]]', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO settle.outcome OVERRIDING SYSTEM VALUE VALUES ('01a2cef1-a3c5-73f7-82bb-d6081a4bb196', 13, '2027-01-01 01:51:12.328061+00', '2027-01-01 01:51:12.329539+00', NULL, 1, 42, 42, 1, 0, 1, 0, 'd', false, false, false, 'fulfilled', 'applied', 'SELECT', '["pass",["void"]]', '[[""]]', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO settle.outcome OVERRIDING SYSTEM VALUE VALUES ('01a2cef1-a3c5-73f7-82bb-d6081a4bb196', 14, '2027-01-01 01:51:12.328061+00', '2027-01-01 01:51:12.329539+00', NULL, 1, 43, 43, 1, 0, 1, 0, 'd', false, false, false, 'fulfilled', 'applied', 'SELECT', '["pass",["void"]]', '[[""]]', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO settle.outcome OVERRIDING SYSTEM VALUE VALUES ('01a2cef1-a3c5-73f7-82bb-d6081a4bb196', 15, '2027-01-01 01:51:12.328061+00', '2027-01-01 01:51:12.329539+00', NULL, 1, 44, 44, 1, 0, 1, 0, 'd', false, false, false, 'fulfilled', 'applied', 'SELECT', '["pass",["void"]]', '[[""]]', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO settle.outcome OVERRIDING SYSTEM VALUE VALUES ('01a2cef1-a3c5-73f7-82bb-d6081a4bb196', 16, '2027-01-01 01:51:12.328061+00', '2027-01-01 01:51:12.329539+00', NULL, 1, 45, 45, 1, 0, 1, 0, 'd', false, false, false, 'fulfilled', 'applied', 'SELECT', '["pass",["void"]]', '[[""]]', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO settle.outcome OVERRIDING SYSTEM VALUE VALUES ('01a2cef1-a3c5-73f7-82bb-d6081a4bb196', 17, '2027-01-01 01:51:12.328061+00', '2027-01-01 01:51:12.329539+00', NULL, 1, 46, 46, 1, 0, 1, 0, 'd', false, false, false, 'fulfilled', 'applied', 'SELECT', '["pass",["void"]]', '[[""]]', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO settle.outcome OVERRIDING SYSTEM VALUE VALUES ('01a2cef1-a3c5-73f7-82bb-d6081a4bb196', 18, '2027-01-01 01:51:12.328061+00', '2027-01-01 01:51:12.329539+00', NULL, 1, 47, 47, 1, 0, 1, 0, 'd', false, false, false, 'fulfilled', 'applied', 'SELECT', '["pass",["void"]]', '[[""]]', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO settle.outcome OVERRIDING SYSTEM VALUE VALUES ('01a2cef1-a3c5-73f7-82bb-d6081a4bb196', 19, '2027-01-01 01:51:12.328061+00', '2027-01-01 01:51:12.329539+00', NULL, 1, 48, 48, 1, 0, 1, 0, 'd', false, false, false, 'fulfilled', 'applied', 'SELECT', '["pass",["void"]]', '[[""]]', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO settle.outcome OVERRIDING SYSTEM VALUE VALUES ('01a2cef1-a3c5-73f7-82bb-d6081a4bb196', 20, '2027-01-01 01:51:12.328061+00', '2027-01-01 01:51:12.329539+00', NULL, 1, 49, 49, 1, 0, 1, 0, 'd', false, false, false, 'fulfilled', 'applied', 'SELECT', '["pass",["void"]]', '[[""]]', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO settle.outcome OVERRIDING SYSTEM VALUE VALUES ('01a2cef1-a3c5-73f7-82bb-d6081a4bb196', 21, '2027-01-01 01:51:12.328061+00', '2027-01-01 01:51:12.329539+00', NULL, 1, 50, 50, 1, 0, 1, 0, 'd', false, false, false, 'fulfilled', 'applied', 'SELECT', '["pass",["void"]]', '[[""]]', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO settle.outcome OVERRIDING SYSTEM VALUE VALUES ('01a2cef1-a3c5-73f7-82bb-d6081a4bb196', 22, '2027-01-01 01:51:12.328061+00', '2027-01-01 01:51:12.329539+00', NULL, 1, 51, 51, 1, 0, 1, 0, 'd', false, false, false, 'fulfilled', 'applied', 'SELECT', '["pass",["void"]]', '[[""]]', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO settle.outcome OVERRIDING SYSTEM VALUE VALUES ('01a2cef1-a3c5-73f7-82bb-d6081a4bb196', 23, '2027-01-01 01:51:12.328061+00', '2027-01-01 01:51:12.329539+00', NULL, 1, 52, 52, 1, 0, 1, 0, 'd', false, false, false, 'fulfilled', 'applied', 'SELECT', '["pass",["void"]]', '[[""]]', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO settle.outcome OVERRIDING SYSTEM VALUE VALUES ('01a2cef1-a3c5-73f7-82bb-d6081a4bb196', 24, '2027-01-01 01:51:12.328061+00', '2027-01-01 01:51:12.329539+00', NULL, 1, 53, 53, 1, 0, 1, 0, 'd', false, false, false, 'fulfilled', 'applied', 'SELECT', '["pass",["void"]]', '[[""]]', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO settle.outcome OVERRIDING SYSTEM VALUE VALUES ('01a2cef1-a3c5-73f7-82bb-d6081a4bb196', 25, '2027-01-01 01:51:12.328061+00', '2027-01-01 01:51:12.329539+00', NULL, 1, 54, 54, 1, 0, 1, 0, 'd', false, false, false, 'fulfilled', 'applied', 'SELECT', '["pass",["void"]]', '[[""]]', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO settle.outcome OVERRIDING SYSTEM VALUE VALUES ('01a2cef1-a3c5-73f7-82bb-d6081a4bb196', 26, '2027-01-01 01:51:12.328061+00', '2027-01-01 01:51:12.329539+00', NULL, 1, 55, 55, 1, 0, 1, 0, 'd', false, false, false, 'fulfilled', 'applied', 'SELECT', '["pass",["void"]]', '[[""]]', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO settle.outcome OVERRIDING SYSTEM VALUE VALUES ('01a2cef1-a3c5-73f7-82bb-d6081a4bb196', 27, '2027-01-01 01:51:12.328061+00', '2027-01-01 01:51:12.329539+00', NULL, 1, 56, 56, 1, 0, 1, 0, 'd', false, false, false, 'fulfilled', 'applied', 'SELECT', '["pass",["void"]]', '[[""]]', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO settle.outcome OVERRIDING SYSTEM VALUE VALUES ('01a2cef1-a3c5-73f7-82bb-d6081a4bb196', 28, '2027-01-01 01:51:12.328061+00', '2027-01-01 01:51:12.329539+00', NULL, 1, 57, 57, 1, 0, 1, 0, 'd', false, false, false, 'fulfilled', 'applied', 'SELECT', '["pass",["void"]]', '[[""]]', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO settle.outcome OVERRIDING SYSTEM VALUE VALUES ('01a2cef1-a3c5-73f7-82bb-d6081a4bb196', 29, '2027-01-01 01:51:12.328061+00', '2027-01-01 01:51:12.329539+00', NULL, 1, 58, 58, 1, 0, 1, 0, 'd', false, false, false, 'fulfilled', 'applied', 'SELECT', '["pass",["void"]]', '[[""]]', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO settle.outcome OVERRIDING SYSTEM VALUE VALUES ('01a2cef1-a3c5-73f7-82bb-d6081a4bb196', 30, '2027-01-01 01:51:12.328061+00', '2027-01-01 01:51:12.329539+00', NULL, 1, 59, 59, 1, 0, 1, 0, 'd', false, false, false, 'fulfilled', 'applied', 'SELECT', '["pass",["void"]]', '[[""]]', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO settle.outcome OVERRIDING SYSTEM VALUE VALUES ('01a2cef1-a3c5-73f7-82bb-d6081a4bb196', 31, '2027-01-01 01:51:12.328061+00', '2027-01-01 01:51:12.329539+00', NULL, 1, 60, 60, 1, 0, 1, 0, 'd', false, false, false, 'fulfilled', 'applied', 'SELECT', '["pass",["void"]]', '[[""]]', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO settle.outcome OVERRIDING SYSTEM VALUE VALUES ('01a2cef1-a3c5-73f7-82bb-d6081a4bb196', 32, '2027-01-01 01:51:12.328061+00', '2027-01-01 01:51:12.329539+00', NULL, 1, 61, 61, 1, 0, 1, 0, 'd', false, false, false, 'fulfilled', 'applied', 'SELECT', '["pass",["void"]]', '[[""]]', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO settle.outcome OVERRIDING SYSTEM VALUE VALUES ('01a2cef1-a3c5-73f7-82bb-d6081a4bb196', 33, '2027-01-01 01:51:12.328061+00', '2027-01-01 01:51:12.329539+00', NULL, 1, 62, 62, 1, 0, 1, 0, 'd', false, false, false, 'fulfilled', 'applied', 'SELECT', '["pass",["void"]]', '[[""]]', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO settle.outcome OVERRIDING SYSTEM VALUE VALUES ('01a2cef1-a3c5-73f7-82bb-d6081a4bb196', 34, '2027-01-01 01:51:12.328061+00', '2027-01-01 01:51:12.329539+00', NULL, 1, 63, 63, 1, 0, 1, 0, 'd', false, false, false, 'fulfilled', 'applied', 'SELECT', '["pass",["void"]]', '[[""]]', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO settle.outcome OVERRIDING SYSTEM VALUE VALUES ('01a2cef1-a3c5-73f7-82bb-d6081a4bb196', 35, '2027-01-01 01:51:12.328061+00', '2027-01-01 01:51:12.329539+00', NULL, 1, 64, 64, 1, 0, 1, 0, 'd', false, false, false, 'fulfilled', 'applied', 'SELECT', '["pass",["void"]]', '[[""]]', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO settle.outcome OVERRIDING SYSTEM VALUE VALUES ('01a2cef1-a3c5-73f7-82bb-d6081a4bb196', 36, '2027-01-01 01:51:12.330327+00', '2027-01-01 01:51:12.331641+00', NULL, 1, 65, 65, 1, 0, 1, 0, 'd', false, false, false, 'fulfilled', 'applied', 'SELECT', '["pass",["void"]]', '[[""]]', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO settle.outcome OVERRIDING SYSTEM VALUE VALUES ('01a2cef1-a3d2-7066-a8fd-4a4bfdff8467', 37, '2027-01-01 01:51:12.339213+00', '2027-01-01 01:51:12.340104+00', NULL, 1, 1, 1, 1, 0, 1, 0, 'd', false, false, false, 'fulfilled', 'applied', 'SELECT', '["effect",["text"]]', '[["undone"]]', NULL, NULL, NULL, NULL, NULL, NULL, 3, NULL, NULL, NULL);
INSERT INTO settle.outcome OVERRIDING SYSTEM VALUE VALUES ('01a2cef1-a3d2-7066-a8fd-4a4bfdff8467', 38, '2027-01-01 01:51:12.340614+00', '2027-01-01 01:51:12.341172+00', NULL, NULL, 2, 2, 1, 0, 1, 0, 'd', false, false, false, 'rejected', 'none', NULL, NULL, NULL, NULL, 'sql', 'P0001', 'boom', NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO settle.outcome OVERRIDING SYSTEM VALUE VALUES ('01a2cef1-a3d2-7066-a8fd-4a4bfdff8467', 39, '2027-01-01 01:51:12.344076+00', '2027-01-01 01:51:12.344509+00', NULL, 1, 1, 1, 1, 0, 1, 0, 'u', false, false, false, 'fulfilled', 'undone', 'SELECT', '["effect",["text"]]', '[["undo undone"]]', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO settle.outcome OVERRIDING SYSTEM VALUE VALUES ('01a2cef1-a3dd-7a6a-acd6-81925a7c181e', 40, '2027-01-01 01:51:12.350742+00', '2027-01-01 01:51:12.351154+00', NULL, 1, 1, 1, 1, 0, 1, 0, 'd', false, false, false, 'fulfilled', 'applied', 'SELECT', '["effect",["text"]]', '[["request"]]', NULL, NULL, NULL, NULL, NULL, NULL, 3, NULL, NULL, NULL);
INSERT INTO settle.outcome OVERRIDING SYSTEM VALUE VALUES ('01a2cef1-a3e0-7028-abc1-ab8a432e41b2', 41, '2027-01-01 01:51:12.35234+00', '2027-01-01 01:51:12.353727+00', NULL, NULL, 0, 0, 1, 0, 1, 0, 'd', false, false, false, 'rejected', 'unknown', NULL, NULL, NULL, NULL, 'sql', 'P0001', 'boom', NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO settle.outcome OVERRIDING SYSTEM VALUE VALUES ('01a2cef1-a3fa-7385-b3b0-41ec9e2f0435', 42, '2027-01-01 01:51:12.378501+00', '2027-01-01 01:51:12.384098+00', NULL, NULL, 0, 0, 1, 0, 1, 0, 'd', false, false, false, 'rejected', 'none', NULL, NULL, NULL, NULL, 'cut', NULL, 'the statement sets n, by which the table is walked, so a row could move into another chunk and be changed again; walk it by another key (--by)', NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO settle.outcome OVERRIDING SYSTEM VALUE VALUES ('01a2cef1-a401-76b0-b126-f4c235192f94', 43, NULL, NULL, NULL, NULL, 0, 0, 1, 0, 0, 0, 'd', false, false, false, 'waiting', 'none', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO settle.outcome OVERRIDING SYSTEM VALUE VALUES ('01a2cef1-a3dd-7a6a-acd6-81925a7c181e', 44, '2027-01-01 01:51:12.414743+00', '2027-01-01 01:51:12.415205+00', NULL, 1, 1, 1, 2, 0, 1, 0, 'u', false, false, false, 'fulfilled', 'undone', 'SELECT', '["effect",["text"]]', '[["undo request"]]', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO settle.outcome OVERRIDING SYSTEM VALUE VALUES ('01a2cef1-a429-7083-adda-28ca9af43eb0', 45, '2027-01-01 01:51:12.426384+00', '2027-01-01 01:51:12.426855+00', NULL, 1, 1, 1, 1, 0, 1, 0, 'd', false, false, false, 'fulfilled', 'applied', 'SELECT', '["effect",["text"]]', '[["ran"]]', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO settle.outcome OVERRIDING SYSTEM VALUE VALUES ('01a2cef1-a429-7bd2-b67f-51b5548ed613', 46, '2027-01-01 01:51:12.427674+00', '2027-01-01 01:51:12.428646+00', NULL, NULL, 1, 1, 1, 0, 1, 0, 'd', false, false, false, 'rejected', 'none', NULL, NULL, NULL, NULL, 'sql', 'P0001', 'boom', NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO settle.past_round VALUES ('01a2cef1-a3dd-7a6a-acd6-81925a7c181e', 1, '2027-01-01 01:51:12.349741+00', '2027-01-01 01:51:12.351356+00', '2027-01-01 01:51:12.351363+00', 'fulfilled', NULL);
INSERT INTO settle.progress VALUES ('01a2cef1-a429-7bd2-b67f-51b5548ed613', 1015069208178110, '2027-01-01 01:51:12.425988+00', NULL, NULL, '2027-01-01 01:51:12.428648+00', NULL, NULL, NULL, 0, 1, 0, 1, NULL, 1, 2, 0, 0, 1, 1, 0, 1, 0, 0, 0, 0, true, false, false, false, 'default', 'rejected', 'job_rejected', 'P0001', 'boom', NULL, NULL, NULL, NULL, NULL, NULL, '{"running":[{"job":0,"jobs":1,"name":null,"undo":true,"target":"default","attempt":1,"phase":"running","started_at":"2027-01-01T01:51:12.436763Z","pid":954}],"waiting_for":[]}', '{default}', NULL, true, 0, NULL, '', NULL, NULL, false, false, 0, NULL, 1, 1, 0, 0, NULL, NULL, NULL, false, false, NULL, NULL, NULL);
INSERT INTO settle.progress VALUES ('01a2cef1-a361-7f02-9a5d-7f5b7711a906', NULL, '2027-01-01 01:51:12.226042+00', NULL, NULL, '2027-01-01 01:51:12.323979+00', '2027-01-01 01:51:12.323987+00', NULL, NULL, 0, 1, 0, 1, NULL, NULL, 11, 0, 0, 11, 0, 0, 11, 0, 0, 0, 0, true, false, false, false, 'default', 'fulfilled', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, '{default,other}', NULL, true, 0, NULL, '', NULL, NULL, false, false, 0, NULL, 1, 11, 0, 0, NULL, NULL, NULL, false, false, NULL, NULL, NULL);
INSERT INTO settle.progress VALUES ('01a2cef1-a3fa-7385-b3b0-41ec9e2f0435', NULL, '2027-01-01 01:51:12.378301+00', NULL, NULL, '2027-01-01 01:51:12.384101+00', '2027-01-01 01:51:12.384112+00', NULL, NULL, 0, 1, 0, 1, NULL, 0, 1, 0, 0, 0, 1, 0, 0, 0, 0, 0, 0, true, false, false, false, 'default', 'rejected', 'job_rejected', NULL, 'the statement sets n, by which the table is walked, so a row could move into another chunk and be changed again; walk it by another key (--by)', NULL, NULL, NULL, NULL, NULL, NULL, NULL, '{default}', NULL, true, 0, NULL, '', NULL, NULL, false, false, 0, NULL, 1, 0, 0, 0, 0, 0, 'table', false, false, NULL, NULL, NULL);
INSERT INTO settle.progress VALUES ('01a2cef1-a3c5-73f7-82bb-d6081a4bb196', NULL, '2027-01-01 01:51:12.32532+00', NULL, NULL, '2027-01-01 01:51:12.331844+00', '2027-01-01 01:51:12.331849+00', NULL, NULL, 0, 1, 0, 1, NULL, NULL, 66, 0, 0, 66, 0, 0, 66, 0, 0, 0, 0, true, false, false, false, 'default', 'fulfilled', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, '{default,other}', NULL, true, 0, NULL, '', NULL, NULL, false, false, 0, NULL, 1, 66, 0, 0, NULL, NULL, NULL, false, false, NULL, NULL, NULL);
INSERT INTO settle.progress VALUES ('01a2cef1-a3d2-7066-a8fd-4a4bfdff8467', NULL, '2027-01-01 01:51:12.338119+00', NULL, NULL, '2027-01-01 01:51:12.341174+00', '2027-01-01 01:51:12.348405+00', NULL, NULL, 0, 1, 0, 1, NULL, 2, 3, 0, 0, 2, 1, 0, 0, 2, 0, 0, 0, true, false, false, false, 'default', 'rejected', 'job_rejected', 'P0001', 'boom', NULL, NULL, NULL, NULL, NULL, NULL, NULL, '{default,other}', NULL, true, 0, NULL, '', NULL, NULL, false, false, 0, NULL, 1, 2, 0, 0, NULL, NULL, NULL, false, false, NULL, NULL, NULL);
INSERT INTO settle.progress VALUES ('01a2cef1-a3e0-7028-abc1-ab8a432e41b2', NULL, '2027-01-01 01:51:12.352095+00', NULL, NULL, '2027-01-01 01:51:12.353729+00', '2027-01-01 01:51:12.353734+00', NULL, NULL, 0, 1, 0, 1, NULL, 0, 1, 0, 0, 0, 1, 0, 0, 0, 1, 0, 0, true, false, false, false, 'default', 'rejected', 'job_rejected', 'P0001', 'boom', NULL, NULL, NULL, NULL, NULL, NULL, NULL, '{default}', NULL, true, 0, NULL, '', NULL, NULL, false, false, 0, NULL, 1, 0, 0, 0, NULL, NULL, NULL, false, false, NULL, NULL, NULL);
INSERT INTO settle.progress VALUES ('01a2cef1-a3e2-7a8b-98af-4f38a28eed60', NULL, '2027-01-01 01:51:12.354732+00', NULL, NULL, '2027-01-01 01:51:12.358504+00', '2027-01-01 01:51:12.358504+00', NULL, NULL, 0, 1, 0, 1, NULL, NULL, 9, 0, 0, 9, 0, 0, 9, 0, 0, 0, 0, true, false, false, false, 'default', 'fulfilled', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, '{default}', NULL, true, 0, NULL, '', NULL, NULL, false, false, 0, NULL, 1, 9, 0, 0, NULL, NULL, NULL, false, false, NULL, NULL, NULL);
INSERT INTO settle.progress VALUES ('01a2cef1-a3e8-7cb4-89ca-cf0527f149aa', NULL, '2027-01-01 01:51:12.360887+00', NULL, NULL, '2027-01-01 01:51:12.363451+00', '2027-01-01 01:51:12.363458+00', NULL, NULL, 0, 1, 0, 1, NULL, NULL, 1, 0, 0, 1, 0, 0, 1, 0, 0, 0, 0, true, false, false, false, 'default', 'fulfilled', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, '{default}', NULL, true, 0, NULL, 'acme', 's', 1, false, false, 0, NULL, 1, 1, 0, 0, NULL, NULL, NULL, true, false, NULL, NULL, NULL);
INSERT INTO settle.progress VALUES ('01a2cef1-a42b-737c-8178-a4a367fc23a7', NULL, '2027-01-01 01:51:12.427802+00', NULL, NULL, NULL, NULL, NULL, NULL, 0, 1, 0, 1, NULL, NULL, 2, 1, 0, 1, 0, 0, 1, 0, 0, 0, 0, true, false, false, false, 'default', 'pending', NULL, NULL, NULL, NULL, NULL, 'request', NULL, NULL, NULL, NULL, '{default}', NULL, true, 0, NULL, '', NULL, NULL, false, false, 0, NULL, 1, 1, 0, 0, NULL, NULL, NULL, false, false, NULL, NULL, NULL);
INSERT INTO settle.progress VALUES ('01a2cef1-a3ec-709f-b1c1-f6b951a5a401', NULL, '2027-01-01 01:51:12.364126+00', NULL, NULL, '2027-01-01 01:51:12.377569+00', '2027-01-01 01:51:12.377577+00', NULL, NULL, 0, 1, 0, 1, NULL, NULL, 1, 0, 0, 1, 0, 0, 1, 0, 0, 0, 0, true, false, false, false, 'default', 'fulfilled', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, '{default}', NULL, true, 1, NULL, '', 's', 2, false, false, 0, NULL, 1, 1, 0, 0, NULL, NULL, NULL, false, false, NULL, NULL, NULL);
INSERT INTO settle.progress VALUES ('01a2cef1-a401-76b0-b126-f4c235192f94', NULL, '2027-01-01 01:51:12.385503+00', NULL, NULL, '2027-01-01 01:51:12.388791+00', '2027-01-01 01:51:12.388796+00', NULL, NULL, 0, 1, 0, 1, NULL, NULL, 2, 0, 0, 2, 0, 0, 2, 0, 0, 0, 0, true, false, false, false, 'default', 'fulfilled', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, '{default}', NULL, true, 0, NULL, '', NULL, NULL, false, false, 0, NULL, 1, 2, 0, 0, 0, 0, 'query', false, false, NULL, NULL, NULL);
INSERT INTO settle.progress VALUES ('01a2cef1-a3dd-7a6a-acd6-81925a7c181e', NULL, '2027-01-01 01:51:12.399379+00', NULL, NULL, '2027-01-01 01:51:12.399273+00', '2027-01-01 01:51:12.416874+00', NULL, NULL, 0, 1, 0, 2, NULL, NULL, 2, 0, 0, 2, 0, 0, 0, 2, 0, 0, 0, true, false, false, false, 'default', 'rejected', 'undone', NULL, 'undone on request', NULL, NULL, NULL, NULL, NULL, NULL, NULL, '{default,other}', NULL, true, 1, NULL, '', NULL, NULL, false, false, 0, NULL, 1, 2, 0, 1, NULL, NULL, NULL, false, false, NULL, NULL, NULL);
INSERT INTO settle.progress VALUES ('01a2cef1-a429-7083-adda-28ca9af43eb0', 1015069208178110, '2027-01-01 01:51:12.425134+00', NULL, NULL, NULL, NULL, NULL, NULL, 0, 1, 0, 1, NULL, NULL, 4, 1, 1, 2, 0, 0, 2, 0, 0, 0, 0, true, false, false, false, 'default', 'pending', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, '{"running":[{"job":2,"jobs":1,"name":"b","undo":false,"target":"other","attempt":1,"phase":"running","started_at":"2027-01-01T01:51:12.427719Z","pid":950}],"waiting_for":[{"code":"after","target":null,"message":"some jobs wait for others of the group"}]}', '{default,other}', NULL, true, 0, NULL, '', NULL, NULL, false, false, 0, NULL, 1, 2, 0, 0, NULL, NULL, NULL, false, false, NULL, NULL, NULL);
INSERT INTO settle.request OVERRIDING SYSTEM VALUE VALUES (1, '2027-01-01 01:51:12.648113+00', NULL, NULL, NULL, 'shop', 'submit', 'filed', '{"key": "filed", "jobs": [{"sql": "SELECT effect($1, $2)", "params": ["filed", null]}], "retain": "forever", "concurrency": 1}', NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO settle.schedule VALUES ('yearly', '6756197a-adac-488e-8c4e-14887d9dae23', '2027-01-01 01:51:12.217719+00', '2027-01-01 01:51:12.217719+00', NULL, 86400000, 0, NULL, NULL, '2027-01-01 01:51:12.212296+00', '2027-01-01 01:30:00+00', '2028-01-01 01:30:00+00', NULL, '2027-01-01 01:51:12.222832+00', NULL, NULL, NULL, 0, 0, NULL, NULL, false, false, NULL, NULL, NULL, 'request', NULL, 'alice', '30 2 1 1 *', 'Europe/Berlin', 'latest', 'skip', '{"jobs":[{"sql":"SELECT 1"}]}');
INSERT INTO settle.spec VALUES ('01a2cef1-a361-7f02-9a5d-7f5b7711a906', '2027-01-01 01:51:12.226042+00', NULL, 1, 'fulfilled', 'req-1', 'alice', 'all', '\x02feb106e5f86426456ac2b183cc12eb125ad9a7ef736f8da6f91d01bcfe629d13', '{"entries":[{"first_job":0,"row_count":1,"targets":["default"]},{"first_job":1,"row_count":1,"targets":["default"],"sql":"SELECT effect(''after '' || $1)"},{"first_job":2,"row_count":3,"targets":["default","other"]},{"first_job":8,"row_count":3,"targets":["default"]}],"admin":true}', '\x7b226b6579223a202266756c66696c6c6564222c20226a6f6273223a205b7b2273716c223a202253454c454354206566666563742824312c20243229222c2022706172616d73223a205b2266756c66696c6c6564222c206e756c6c5d2c20226e616d65223a20226669727374222c20226b6579223a20226f6e6365227d2c207b2263616c6c223a2022616464222c2022706172616d73223a205b7b2224726573756c74223a202266697273742e656666656374227d5d2c20226166746572223a205b226669727374225d7d2c207b2273716c223a202253454c4543542024313a3a696e742c2024323a3a696e74222c202272616e6765223a207b2266726f6d223a20312c2022746f223a20352c202273746570223a20327d2c20226261746368223a20322c202274617267657473223a205b222a225d7d2c207b2273716c223a202253454c4543542024313a3a74657874222c202265616368223a205b5b225c7530306539225d2c205b6e756c6c5d2c205b7b2262223a20312c202261223a205b747275655d7d5d5d7d5d2c2022636f7272656c6174696f6e5f6964223a20227265712d31222c202272657461696e223a2022666f7265766572222c2022636f6e63757272656e6379223a20317d', false);
INSERT INTO settle.spec VALUES ('01a2cef1-a3c5-73f7-82bb-d6081a4bb196', '2027-01-01 01:51:12.32532+00', NULL, 1, 'batched', '01a2cef1-a3c5-73f7-82bb-d6081a4bb196', 'alice', 'all', '\x02faa0aa2813cbbd791088e53cbd29846c79b8cdcaa6519b8f638f7681e0ef7c21', '{"entries":[{"first_job":0,"row_count":33,"targets":["default","other"]}],"admin":true}', '\x7b226b6579223a202262617463686564222c20226a6f6273223a205b7b2273716c223a202253454c4543542070617373286c656173742824313a3a696e742c2024323a3a696e742929222c20226261746368223a2033322c202272616e6765223a207b2266726f6d223a20312c2022746f223a2033332c202273746570223a20317d2c202274617267657473223a205b2264656661756c74222c20226f74686572225d7d5d2c202272657461696e223a2022666f7265766572222c2022636f6e63757272656e6379223a20317d', false);
INSERT INTO settle.spec VALUES ('01a2cef1-a3d2-7066-a8fd-4a4bfdff8467', '2027-01-01 01:51:12.338119+00', NULL, 1, 'undone', '01a2cef1-a3d2-7066-a8fd-4a4bfdff8467', 'alice', 'all', '\x0257fb86640dbffe22d1a29d834f07b795506e03324e2c1587d1f1f78e6321d3a9', '{"entries":[{"first_job":0,"row_count":1,"targets":["default","other"]},{"first_job":2,"row_count":1,"targets":["default"]}],"admin":true}', '\x7b226b6579223a2022756e646f6e65222c20226a6f6273223a205b7b2273716c223a202253454c454354206566666563742824312c20243229222c2022706172616d73223a205b22756e646f6e65222c206e756c6c5d2c2022756e646f223a207b2273716c223a202253454c454354206566666563742824312c20243229222c2022706172616d73223a205b22756e646f20756e646f6e65222c206e756c6c5d7d2c20226e616d65223a202261222c202274617267657473223a205b2264656661756c74222c20226f74686572225d7d2c207b2273716c223a202253454c454354206661696c2824312c2024322c20243329222c2022706172616d73223a205b22626f6f6d222c206e756c6c2c20225030303031225d2c20226166746572223a205b2261225d7d5d2c202272657461696e223a2022666f7265766572222c2022636f6e63757272656e6379223a20317d', false);
INSERT INTO settle.spec VALUES ('01a2cef1-a3dd-7a6a-acd6-81925a7c181e', '2027-01-01 01:51:12.349741+00', NULL, 1, 'undone-on-request', '01a2cef1-a3dd-7a6a-acd6-81925a7c181e', 'alice', 'all', '\x02df4b5d38e6d9d3da83c27f773c888c2e5fc1deeffef14dd9262d3e2ef30369d8', '{"entries":[{"first_job":0,"row_count":1,"targets":["default","other"]}],"admin":true}', '\x7b226b6579223a2022756e646f6e652d6f6e2d72657175657374222c20226a6f6273223a205b7b2273716c223a202253454c454354206566666563742824312c20243229222c2022706172616d73223a205b2272657175657374222c206e756c6c5d2c2022756e646f223a207b2273716c223a202253454c454354206566666563742824312c20243229222c2022706172616d73223a205b22756e646f2072657175657374222c206e756c6c5d7d2c202274617267657473223a205b2264656661756c74222c20226f74686572225d7d5d2c202272657461696e223a2022666f7265766572222c2022636f6e63757272656e6379223a20317d', false);
INSERT INTO settle.spec VALUES ('01a2cef1-a3e0-7028-abc1-ab8a432e41b2', '2027-01-01 01:51:12.352095+00', NULL, 1, 'unknown', '01a2cef1-a3e0-7028-abc1-ab8a432e41b2', 'alice', 'all', '\x02b85e9228ce70fae3ba8b448e3ac0788cf0fa9b36d7e18047bfe8d5781b520e35', '{"entries":[{"first_job":0,"row_count":1,"targets":["default"]}],"admin":true}', '\x7b226b6579223a2022756e6b6e6f776e222c20226a6f6273223a205b7b2273716c223a202253454c454354206661696c2824312c2024322c20243329222c2022706172616d73223a205b22626f6f6d222c206e756c6c2c20225030303031225d2c20227472616e73616374696f6e616c223a2066616c73657d5d2c202272657461696e223a2022666f7265766572222c2022636f6e63757272656e6379223a20317d', false);
INSERT INTO settle.spec VALUES ('01a2cef1-a3e2-7a8b-98af-4f38a28eed60', '2027-01-01 01:51:12.354732+00', NULL, 1, 'by-time', '01a2cef1-a3e2-7a8b-98af-4f38a28eed60', 'alice', 'all', '\x029ad109e811df92c4b642b4945023c3d0daf7be9f969db51df3c2717ed05143b9', '{"entries":[{"first_job":0,"row_count":9,"targets":["default"]}],"admin":true}', '\x7b226b6579223a202262792d74696d65222c20226a6f6273223a205b7b2273716c223a202253454c4543542024313a3a696e74222c202265616368223a205b5b305d2c205b315d2c205b325d2c205b335d2c205b345d2c205b355d2c205b365d2c205b375d2c205b385d5d2c20226261746368223a20226175746f227d5d2c202272657461696e223a2022666f7265766572222c2022636f6e63757272656e6379223a20317d', false);
INSERT INTO settle.spec VALUES ('01a2cef1-a3e8-7cb4-89ca-cf0527f149aa', '2027-01-01 01:51:12.360887+00', NULL, 1, 'joining', '01a2cef1-a3e8-7cb4-89ca-cf0527f149aa', 'alice', 'all', '\x0290d718da6b82968a46bb2886ef47489a8249dee2b8bee3cf1e685b1f9a3bb8b1', '{"entries":[{"first_job":0,"row_count":1,"targets":["default"]}],"admin":true}', '\x7b226b6579223a20226a6f696e696e67222c20226a6f6273223a205b7b2273716c223a202253454c4543542031222c20226261746368223a20387d5d2c202274656e616e74223a202261636d65222c202273657175656e6365223a202273222c202272657461696e223a2022666f7265766572222c2022636f6e63757272656e6379223a20317d', false);
INSERT INTO settle.spec VALUES ('01a2cef1-a3ec-709f-b1c1-f6b951a5a401', '2027-01-01 01:51:12.364126+00', NULL, 1, 'after', '01a2cef1-a3ec-709f-b1c1-f6b951a5a401', 'alice', 'all', '\x0290d718da6b82968a46bb2886ef47489a8249dee2b8bee3cf1e685b1f9a3bb8b1', '{"entries":[{"first_job":0,"row_count":1,"targets":["default"]}],"admin":true}', '\x7b226b6579223a20226166746572222c20226a6f6273223a205b7b2273716c223a202253454c4543542031227d5d2c20226166746572223a205b226a6f696e696e67225d2c202273657175656e6365223a202273222c202272657461696e223a2022666f7265766572222c2022636f6e63757272656e6379223a20317d', false);
INSERT INTO settle.spec VALUES ('01a2cef1-a3fa-7385-b3b0-41ec9e2f0435', '2027-01-01 01:51:12.378301+00', NULL, 1, 'walked', '01a2cef1-a3fa-7385-b3b0-41ec9e2f0435', 'alice', 'all', '\x02176e413875a14f25a27d30f29d867e2c81eb51eb02000e3ac2373a766c25ab4d', '{"entries":[{"first_job":0,"row_count":1,"targets":["default"]}],"grows":true,"admin":true}', '\x7b226b6579223a202277616c6b6564222c20226a6f6273223a205b7b2273716c223a20225550444154452077616c6b656420534554206e203d206e205748455245207b6368756e6b7d222c20227461626c65223a207b226e616d65223a202277616c6b6564222c20226368756e6b223a20327d7d5d2c202272657461696e223a2022666f7265766572222c2022636f6e63757272656e6379223a20317d', false);
INSERT INTO settle.spec VALUES ('01a2cef1-a401-76b0-b126-f4c235192f94', '2027-01-01 01:51:12.385503+00', NULL, 1, 'queried', '01a2cef1-a401-76b0-b126-f4c235192f94', 'alice', 'all', '\x028b4b3a43b4051d3d01186b6206d43212091ad6000601e067b2b03379f45deab5', '{"entries":[{"first_job":0,"row_count":1,"targets":["default"]}],"grows":true,"admin":true}', '\x7b226b6579223a202271756572696564222c20226a6f6273223a205b7b2273716c223a202253454c4543542024313a3a696e74222c20227175657279223a202253454c4543542067656e65726174655f73657269657328312c203229227d5d2c202272657461696e223a2022666f7265766572222c2022636f6e63757272656e6379223a20317d', false);
INSERT INTO settle.spec VALUES ('01a2cef1-a429-7083-adda-28ca9af43eb0', '2027-01-01 01:51:12.425134+00', NULL, 1, 'running', '01a2cef1-a429-7083-adda-28ca9af43eb0', 'alice', 'all', '\x02efa538e94e6e041e169ec93138ea18d9cbe5807cadb7327f8c786b8c8d5b8c03', '{"entries":[{"first_job":0,"row_count":1,"targets":["default","other"]},{"first_job":2,"row_count":1,"targets":["other"]},{"first_job":3,"row_count":1,"targets":["default"]}],"admin":true}', '\x7b226b6579223a202272756e6e696e67222c20226a6f6273223a205b7b2273716c223a202253454c454354206566666563742824312c20243229222c2022706172616d73223a205b2272616e222c206e756c6c5d2c20226e616d65223a202261222c202274617267657473223a205b2264656661756c74222c20226f74686572225d7d2c207b2273716c223a202253454c454354206566666563742824312c20243229222c2022706172616d73223a205b2272756e6e696e67222c20315d2c2022746172676574223a20226f74686572222c20226e616d65223a202262222c20226166746572223a205b2261225d7d2c207b2273716c223a202253454c454354206566666563742824312c20243229222c2022706172616d73223a205b2277616974696e67222c206e756c6c5d2c20226166746572223a205b2262225d7d5d2c202272657461696e223a2022666f7265766572222c2022636f6e63757272656e6379223a20317d', false);
INSERT INTO settle.spec VALUES ('01a2cef1-a429-7bd2-b67f-51b5548ed613', '2027-01-01 01:51:12.425988+00', NULL, 1, 'undoing', '01a2cef1-a429-7bd2-b67f-51b5548ed613', 'alice', 'all', '\x02bb5da805c9739ec970d428c6dfbc57866ba91544d6d5cec6cb28525617993890', '{"entries":[{"first_job":0,"row_count":1,"targets":["default"]},{"first_job":1,"row_count":1,"targets":["default"]}],"admin":true}', '\x7b226b6579223a2022756e646f696e67222c20226a6f6273223a205b7b2273716c223a202253454c454354206566666563742824312c20243229222c2022706172616d73223a205b22756e646f696e67222c206e756c6c5d2c2022756e646f223a207b2273716c223a202253454c454354206566666563742824312c20243229222c2022706172616d73223a205b22756e646f20756e646f696e67222c20325d7d7d2c207b2273716c223a202253454c454354206661696c2824312c2024322c20243329222c2022706172616d73223a205b22626f6f6d222c206e756c6c2c20225030303031225d7d5d2c202272657461696e223a2022666f7265766572222c2022636f6e63757272656e6379223a20317d', false);
INSERT INTO settle.spec VALUES ('01a2cef1-a42b-737c-8178-a4a367fc23a7', '2027-01-01 01:51:12.427802+00', NULL, 1, 'paused', '01a2cef1-a42b-737c-8178-a4a367fc23a7', 'alice', 'all', '\x02af7631104d2fac42e1ed378a3dadf556fc2376a8a3d46f53b6d354ba064ed1db', '{"entries":[{"first_job":0,"row_count":1,"targets":["default"]},{"first_job":1,"row_count":1,"targets":["default"]}],"admin":true}', '\x7b226b6579223a2022706175736564222c20226a6f6273223a205b7b2273716c223a202253454c454354206566666563742824312c20243229222c2022706172616d73223a205b226265666f726520746865207061757365222c20335d7d2c207b2273716c223a202253454c454354206566666563742824312c20243229222c2022706172616d73223a205b22706175736564222c206e756c6c5d7d5d2c202272657461696e223a2022666f7265766572222c2022636f6e63757272656e6379223a20317d', false);
INSERT INTO settle.target VALUES ('default', 'fe470313-1b22-4af5-8a01-549319882cb4 7725650897402467217/16400 app_90fb669d', 'host=host dbname=default', true, '{}', NULL, NULL);
INSERT INTO settle.target VALUES ('other', '8764c34a-7ade-403f-aa23-d7e8d958e925 7725650897402467217/16401 app_90fb669d', 'host=host dbname=other', true, '{}', NULL, NULL);
INSERT INTO settle.wait VALUES ('01a2cef1-a3ec-709f-b1c1-f6b951a5a401', '01a2cef1-a3e8-7cb4-89ca-cf0527f149aa', true, 'joining');
SELECT pg_catalog.setval('settle.action_number_seq', 3, true);
SELECT pg_catalog.setval('settle.amendment_number_seq', 1, false);
SELECT pg_catalog.setval('settle.outcome_seq_seq', 46, true);
SELECT pg_catalog.setval('settle.relay_id', 1, false);
SELECT pg_catalog.setval('settle.request_id_seq', 1, true);
ALTER TABLE ONLY settle.action
    ADD CONSTRAINT action_pkey PRIMARY KEY (number);
ALTER TABLE ONLY settle.amendment
    ADD CONSTRAINT amendment_pkey PRIMARY KEY (group_id, number);
ALTER TABLE ONLY settle.attachment
    ADD CONSTRAINT attachment_pkey PRIMARY KEY (group_id, correlation_id);
ALTER TABLE ONLY settle.backend
    ADD CONSTRAINT backend_pkey PRIMARY KEY (node, target, pid, backend_start);
ALTER TABLE ONLY settle.journal_batch
    ADD CONSTRAINT batch_commits_once PRIMARY KEY (group_id, last, first, generation);
ALTER TABLE ONLY settle.delivery
    ADD CONSTRAINT delivery_pkey PRIMARY KEY (webhook, number);
ALTER TABLE ONLY settle.fence
    ADD CONSTRAINT fence_pkey PRIMARY KEY (node, target);
ALTER TABLE ONLY settle.grown_job
    ADD CONSTRAINT grown_job_pkey PRIMARY KEY (group_id, job);
ALTER TABLE ONLY settle.history_file
    ADD CONSTRAINT history_file_pkey PRIMARY KEY (history_id, version);
ALTER TABLE ONLY settle.history
    ADD CONSTRAINT history_pkey PRIMARY KEY (id);
ALTER TABLE ONLY settle.history_schema
    ADD CONSTRAINT history_schema_pkey PRIMARY KEY (history_id, schema);
ALTER TABLE ONLY settle.identity
    ADD CONSTRAINT identity_pkey PRIMARY KEY (only_row);
ALTER TABLE ONLY settle.installation
    ADD CONSTRAINT installation_pkey PRIMARY KEY (only_row);
ALTER TABLE ONLY settle.job_key
    ADD CONSTRAINT key_applies_once PRIMARY KEY (key);
ALTER TABLE ONLY settle.key_record
    ADD CONSTRAINT key_record_pkey PRIMARY KEY (id);
ALTER TABLE ONLY settle.migration
    ADD CONSTRAINT migration_pkey PRIMARY KEY (series, version);
ALTER TABLE ONLY settle.node
    ADD CONSTRAINT node_pkey PRIMARY KEY (id);
ALTER TABLE ONLY settle.node_targets
    ADD CONSTRAINT node_targets_pkey PRIMARY KEY (node);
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
ALTER TABLE ONLY settle.relay
    ADD CONSTRAINT relay_pkey PRIMARY KEY (node, id);
ALTER TABLE ONLY settle.request
    ADD CONSTRAINT request_pkey PRIMARY KEY (id);
ALTER TABLE ONLY settle.role_owner
    ADD CONSTRAINT role_owner_pkey PRIMARY KEY (role);
ALTER TABLE ONLY settle.schedule
    ADD CONSTRAINT schedule_pkey PRIMARY KEY (name);
ALTER TABLE ONLY settle.signal
    ADD CONSTRAINT signal_pkey PRIMARY KEY (name, submitter);
ALTER TABLE ONLY settle.slot
    ADD CONSTRAINT slot_pkey PRIMARY KEY (schedule, number);
ALTER TABLE ONLY settle.spec_part
    ADD CONSTRAINT spec_part_pkey PRIMARY KEY (group_id, part);
ALTER TABLE ONLY settle.spec
    ADD CONSTRAINT spec_pkey PRIMARY KEY (id);
ALTER TABLE ONLY settle.journal_entry
    ADD CONSTRAINT step_commits_once PRIMARY KEY (group_id, job, generation, kind);
ALTER TABLE ONLY settle.tally
    ADD CONSTRAINT tally_pkey PRIMARY KEY (minute, node, submitter);
ALTER TABLE ONLY settle.target
    ADD CONSTRAINT target_pkey PRIMARY KEY (name);
ALTER TABLE ONLY settle.wait
    ADD CONSTRAINT wait_pkey PRIMARY KEY (group_id, awaited_id);
ALTER TABLE ONLY settle.webhook
    ADD CONSTRAINT webhook_pkey PRIMARY KEY (name);
CREATE INDEX action_of_subject ON settle.action USING btree (subject, number);
CREATE INDEX attachment_by_correlation_id ON settle.attachment USING btree (correlation_id);
CREATE INDEX delivery_due ON settle.delivery USING btree (webhook, due_at);
CREATE INDEX history_by_schema ON settle.history USING btree (name, schema);
CREATE INDEX history_file_by_version ON settle.history_file USING btree (version);
CREATE UNIQUE INDEX history_is_one ON settle.history USING btree (name, namespace, stamp) WHERE (NOT is_closed);
CREATE INDEX job_key_age ON settle.job_key USING btree (claimed_at);
CREATE INDEX job_key_reported ON settle.job_key USING btree (group_id) WHERE ((columns IS NOT NULL) OR (installation IS NULL));
CREATE INDEX job_key_with_params ON settle.job_key USING btree (group_id) WHERE (params IS NOT NULL);
CREATE INDEX key_record_age ON settle.key_record USING btree (settled_at) WHERE (NOT retain_stated);
CREATE INDEX key_record_expiring ON settle.key_record USING btree (expires_at) WHERE retain_stated;
CREATE INDEX key_record_troubled ON settle.key_record USING btree (id) WHERE ((verdict = 'rejected'::text) OR (rejected > 0) OR (cancelled > 0));
CREATE UNIQUE INDEX one_run_a_slot ON settle.slot USING btree (schedule, slot) WHERE (state <> 'skipped'::text);
CREATE INDEX outcome_failed_undo ON settle.outcome USING btree (group_id) WHERE ((kind = 'u'::"char") AND (state = 'rejected'::text));
CREATE INDEX outcome_ranges ON settle.outcome USING btree (group_id, first) WHERE (last > first);
CREATE INDEX progress_expiring ON settle.progress USING btree (expires_at) WHERE (expires_at IS NOT NULL);
CREATE INDEX progress_holding ON settle.progress USING btree (sequence, ordinal) WHERE holds;
CREATE INDEX progress_in_sequence ON settle.progress USING btree (sequence, ordinal) WHERE (ordinal > 0);
CREATE INDEX progress_lined_up ON settle.progress USING btree (sequence, behind, ordinal) WHERE ((sequence IS NOT NULL) AND (settled_at IS NULL));
CREATE INDEX progress_listening ON settle.progress USING gin (signals) WITH (fastupdate=off) WHERE ((signals IS NOT NULL) AND (settled_at IS NULL));
CREATE INDEX progress_of_queue ON settle.progress USING btree (queue, id) WHERE (queue <> 'default'::text);
CREATE INDEX progress_of_tenant ON settle.progress USING btree (tenant, id) WHERE (tenant <> ''::text);
CREATE INDEX progress_ordered ON settle.progress USING btree (owner) WHERE ordered;
CREATE INDEX progress_owned ON settle.progress USING btree (owner) WHERE (owner IS NOT NULL);
CREATE INDEX progress_resting ON settle.progress USING btree (rests_since) WHERE (rests_since IS NOT NULL);
CREATE INDEX progress_sleeping ON settle.progress USING btree (GREATEST(start_at, rests_until)) WHERE ((NOT due) AND (NOT behind));
CREATE INDEX progress_stopping ON settle.progress USING btree (stop_at) WHERE ((stop_at IS NOT NULL) AND (owner IS NULL) AND (settled_at IS NULL) AND (crashes < 6) AND (NOT (behind AND stopped)));
CREATE INDEX progress_troubled ON settle.progress USING btree (id) WHERE ((verdict = 'rejected'::text) OR (unknown > 0) OR ((winner IS NULL) AND ((rejected > 0) OR (cancelled > 0))));
CREATE INDEX progress_unowned ON settle.progress USING btree ((((due AND (paused IS NULL)))::integer), queue, hash_array_extended(targets, (0)::bigint), LEAST(deferrals, 1), ((~ priority)), tenant, deferrals, id) WHERE ((owner IS NULL) AND (settled_at IS NULL));
CREATE INDEX request_age ON settle.request USING btree (handled_at) WHERE (handled_at IS NOT NULL);
CREATE INDEX request_by_key ON settle.request USING btree (key);
CREATE INDEX request_claimed ON settle.request USING btree (node, id) WHERE ((handled_at IS NULL) AND (node IS NOT NULL));
CREATE INDEX request_in_sequence ON settle.request USING btree (sequence, id) WHERE ((handled_at IS NULL) AND (sequence IS NOT NULL));
CREATE INDEX request_passed ON settle.request USING btree (id) WHERE ((handled_at IS NULL) AND (passed_by IS NOT NULL));
CREATE INDEX request_pending ON settle.request USING btree (id) WHERE (handled_at IS NULL);
CREATE INDEX schedule_alarm ON settle.schedule USING btree (alarm_at) WHERE (alarm_at IS NOT NULL);
CREATE INDEX schedule_due ON settle.schedule USING btree (due_at) WHERE (due_at IS NOT NULL);
CREATE INDEX schedule_planned ON settle.schedule USING btree (planned_at);
CREATE INDEX signal_age ON settle.signal USING btree (aborted_at);
CREATE INDEX slot_by_group ON settle.slot USING btree (group_id) WHERE (group_id IS NOT NULL);
CREATE INDEX slot_open ON settle.slot USING btree (schedule, state, ((cause = 'backfill'::text)), slot) WHERE (((state = ANY (ARRAY['queued'::text, 'running'::text])))::integer = 1);
CREATE INDEX slot_requested ON settle.slot USING btree (schedule, request_id) WHERE (cause = 'request'::text);
CREATE INDEX spec_astray ON settle.spec USING btree (id) WHERE astray;
CREATE INDEX spec_by_correlation_id ON settle.spec USING btree (correlation_id);
CREATE INDEX spec_of_submitter ON settle.spec USING btree (submitter, id);
CREATE UNIQUE INDEX value_applies_once ON settle.job_key USING btree (COALESCE(plain_key, key));
CREATE INDEX wait_by_awaited ON settle.wait USING btree (awaited_id, met);
CREATE TRIGGER deletion INSTEAD OF DELETE ON settle.journal FOR EACH ROW EXECUTE FUNCTION settle.delete_from_journal();
CREATE TRIGGER drop_unread_messages AFTER DELETE ON settle.node FOR EACH ROW EXECUTE FUNCTION settle.drop_unread_messages();
CREATE CONSTRAINT TRIGGER ring AFTER INSERT ON settle.request DEFERRABLE INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION settle.ring();
REVOKE ALL ON FUNCTION settle.abort(key text, reason text) FROM PUBLIC;
REVOKE ALL ON FUNCTION settle.declare_owners(declared json) FROM PUBLIC;
REVOKE ALL ON FUNCTION settle.file_request(the_method text, the_key text, the_argument text, the_sequence text) FROM PUBLIC;
REVOKE ALL ON FUNCTION settle.submit(document json) FROM PUBLIC;
