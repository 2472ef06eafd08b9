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
CREATE FUNCTION settle.activity(the_pid integer) RETURNS TABLE(pid integer, backend_start timestamp with time zone, login_role oid)
    LANGUAGE sql
    SET role TO 'none'
    AS $$
    SELECT a.pid, a.backend_start, a.usesysid
    FROM pg_catalog.pg_stat_get_activity(the_pid) a JOIN pg_catalog.pg_database d ON d.oid = a.datid
    WHERE d.datname = pg_catalog.current_database()
$$;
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
CREATE FUNCTION settle.came_with_history(object oid) RETURNS boolean
    LANGUAGE plpgsql STABLE
    SET search_path TO 'pg_catalog'
    AS $$
BEGIN
    RETURN (SELECT ((object::bigint - connamespace::bigint) & 4294967295)
                 < ((oid::bigint - connamespace::bigint) & 4294967295)
            FROM pg_constraint WHERE conrelid = 'settle.history'::regclass AND contype = 'p');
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
CREATE FUNCTION settle.end_backend(the_pid integer, started timestamp with time zone) RETURNS void
    LANGUAGE sql
    SET role TO 'none'
    AS $$
    SELECT pg_catalog.pg_terminate_backend(a.pid)
    FROM pg_catalog.pg_stat_get_activity(the_pid) a JOIN pg_catalog.pg_database d ON d.oid = a.datid
    WHERE d.datname = pg_catalog.current_database() AND a.backend_start = started
$$;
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
SET default_tablespace = '';
SET default_table_access_method = heap;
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
CREATE FUNCTION settle.find_history(history_name text, schema_name text, namespace_id oid, own_stamp text) RETURNS uuid
    LANGUAGE plpgsql STABLE
    SET search_path TO 'pg_catalog'
    AS $$
DECLARE
    history settle.history := settle.last_history(history_name, schema_name, namespace_id, own_stamp);
BEGIN
    RETURN CASE WHEN settle.lost_schema(history, own_stamp) IS NULL THEN history.id END;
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
CREATE FUNCTION settle.may_alter_fallbacks(script text) RETURNS boolean
    LANGUAGE sql IMMUTABLE
    AS $$
    SELECT script ~* (E'\\m(SELECT|VALUES|INSERT|UPDATE|DELETE|MERGE|TRUNCATE|DO|CALL|EXECUTE|COPY'
                      || E'|GRANT|REVOKE|COMMENT|CLUSTER|INHERITS?|PARTITION|STATISTICS)\\M')
$$;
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
CREATE FUNCTION settle.place() RETURNS text
    LANGUAGE sql STABLE
    SET search_path TO 'pg_catalog'
    AS $$
    SELECT c.system_identifier || '/' || d.oid
    FROM pg_control_system() c, pg_database d WHERE d.datname = current_database()
$$;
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
CREATE FUNCTION settle.used_schemas() RETURNS SETOF oid
    LANGUAGE plpgsql STABLE
    SET search_path TO 'pg_catalog'
    AS $$
BEGIN
    RETURN QUERY SELECT oid FROM pg_namespace WHERE nspname NOT IN ('settle', 'information_schema')
        AND NOT starts_with(nspname, 'pg_') AND settle.has_objects(oid);
END $$;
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
CREATE TABLE settle.identity (
    only_row boolean DEFAULT true NOT NULL,
    mark uuid NOT NULL,
    place text NOT NULL,
    inherited_to uuid,
    CONSTRAINT identity_only_row_check CHECK (only_row)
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
CREATE TABLE settle.scratch (
    filler text
);
ALTER TABLE ONLY settle.scratch ALTER COLUMN filler SET STORAGE PLAIN;
INSERT INTO settle.backend VALUES (1015069208178110, 'other', 950, '2027-01-01 01:51:12.311173+00', 16384);
INSERT INTO settle.fence VALUES (1015069208178110, 'other', NULL);
INSERT INTO settle.identity VALUES (true, '8764c34a-7ade-403f-aa23-d7e8d958e925', '7725650897402467217/16401', NULL);
INSERT INTO settle.journal_batch VALUES ('01a2cef1-a3c5-73f7-82bb-d6081a4bb196', '2027-01-01 01:51:12.328061+00', '2027-01-01 01:51:12.329539+00', '2027-01-01 01:51:12.329851+00', 1, 33, 64, 0, 1, 'd', false, false, '01a2cef1-a3c5-73f7-82bb-d6081a4bb196/33', 'SELECT', '["pass",["void"]]', '[[""]]', NULL, '{[33,65)}', NULL, NULL);
INSERT INTO settle.journal_batch VALUES ('01a2cef1-a3c5-73f7-82bb-d6081a4bb196', '2027-01-01 01:51:12.330327+00', '2027-01-01 01:51:12.331641+00', '2027-01-01 01:51:12.331756+00', 1, 65, 65, 0, 1, 'd', false, false, '01a2cef1-a3c5-73f7-82bb-d6081a4bb196/65', 'SELECT', '["pass",["void"]]', '[[""]]', NULL, '{[65,66)}', NULL, NULL);
INSERT INTO settle.journal_entry VALUES ('01a2cef1-a361-7f02-9a5d-7f5b7711a906', '2027-01-01 01:51:12.319384+00', '2027-01-01 01:51:12.320776+00', '2027-01-01 01:51:12.321359+00', 1, 5, 0, 1, 'd', false, false, 'req-1/5', 'SELECT', '["int4","int4",["integer","integer"]]', '[["1","2"]]', NULL, NULL, NULL);
INSERT INTO settle.journal_entry VALUES ('01a2cef1-a361-7f02-9a5d-7f5b7711a906', '2027-01-01 01:51:12.319384+00', '2027-01-01 01:51:12.320776+00', '2027-01-01 01:51:12.32154+00', 1, 6, 0, 1, 'd', false, false, 'req-1/6', 'SELECT', '["int4","int4",["integer","integer"]]', '[["3","4"]]', NULL, NULL, NULL);
INSERT INTO settle.journal_entry VALUES ('01a2cef1-a361-7f02-9a5d-7f5b7711a906', '2027-01-01 01:51:12.321677+00', '2027-01-01 01:51:12.323682+00', '2027-01-01 01:51:12.323902+00', 1, 7, 0, 1, 'd', false, false, 'req-1/7', 'SELECT', '["int4","int4",["integer","integer"]]', '[["5","5"]]', NULL, NULL, NULL);
INSERT INTO settle.journal_entry VALUES ('01a2cef1-a3d2-7066-a8fd-4a4bfdff8467', '2027-01-01 01:51:12.339213+00', '2027-01-01 01:51:12.340104+00', '2027-01-01 01:51:12.340213+00', 1, 1, 0, 1, 'd', false, false, '01a2cef1-a3d2-7066-a8fd-4a4bfdff8467/1', 'SELECT', '["effect",["text"]]', '[["undone"]]', NULL, 3, NULL);
INSERT INTO settle.journal_entry VALUES ('01a2cef1-a3d2-7066-a8fd-4a4bfdff8467', '2027-01-01 01:51:12.344076+00', '2027-01-01 01:51:12.344509+00', '2027-01-01 01:51:12.345827+00', 1, 1, 0, 1, 'u', false, false, '01a2cef1-a3d2-7066-a8fd-4a4bfdff8467/1', 'SELECT', '["effect",["text"]]', '[["undo undone"]]', NULL, NULL, NULL);
INSERT INTO settle.journal_entry VALUES ('01a2cef1-a3dd-7a6a-acd6-81925a7c181e', '2027-01-01 01:51:12.350742+00', '2027-01-01 01:51:12.351154+00', '2027-01-01 01:51:12.351302+00', 1, 1, 0, 1, 'd', false, false, '01a2cef1-a3dd-7a6a-acd6-81925a7c181e/1', 'SELECT', '["effect",["text"]]', '[["request"]]', NULL, 3, NULL);
INSERT INTO settle.journal_entry VALUES ('01a2cef1-a3dd-7a6a-acd6-81925a7c181e', '2027-01-01 01:51:12.414743+00', '2027-01-01 01:51:12.415205+00', '2027-01-01 01:51:12.415663+00', 1, 1, 0, 1, 'u', false, false, '01a2cef1-a3dd-7a6a-acd6-81925a7c181e/1', 'SELECT', '["effect",["text"]]', '[["undo request"]]', NULL, NULL, NULL);
INSERT INTO settle.journal_entry VALUES ('01a2cef1-a429-7083-adda-28ca9af43eb0', '2027-01-01 01:51:12.426384+00', '2027-01-01 01:51:12.426855+00', '2027-01-01 01:51:12.426961+00', 1, 1, 0, 1, 'd', false, false, '01a2cef1-a429-7083-adda-28ca9af43eb0/1', 'SELECT', '["effect",["text"]]', '[["ran"]]', NULL, NULL, NULL);
INSERT INTO settle.migration VALUES ('journal', 1, '2027-01-01 01:51:12.246257+00');
INSERT INTO settle.migration VALUES ('journal', 2, '2027-01-01 01:51:12.246257+00');
INSERT INTO settle.migration VALUES ('journal', 3, '2027-01-01 01:51:12.246257+00');
INSERT INTO settle.migration VALUES ('journal', 4, '2027-01-01 01:51:12.246257+00');
INSERT INTO settle.migration VALUES ('journal', 5, '2027-01-01 01:51:12.246257+00');
INSERT INTO settle.migration VALUES ('journal', 6, '2027-01-01 01:51:12.246257+00');
INSERT INTO settle.migration VALUES ('journal', 7, '2027-01-01 01:51:12.246257+00');
INSERT INTO settle.migration VALUES ('journal', 8, '2027-01-01 01:51:12.246257+00');
INSERT INTO settle.migration VALUES ('journal', 9, '2027-01-01 01:51:12.246257+00');
INSERT INTO settle.migration VALUES ('journal', 10, '2027-01-01 01:51:12.246257+00');
INSERT INTO settle.migration VALUES ('journal', 11, '2027-01-01 01:51:12.246257+00');
INSERT INTO settle.migration VALUES ('journal', 12, '2027-01-01 01:51:12.246257+00');
INSERT INTO settle.migration VALUES ('journal', 13, '2027-01-01 01:51:12.246257+00');
INSERT INTO settle.migration VALUES ('journal', 14, '2027-01-01 01:51:12.246257+00');
ALTER TABLE ONLY settle.backend
    ADD CONSTRAINT backend_pkey PRIMARY KEY (node, target, pid, backend_start);
ALTER TABLE ONLY settle.journal_batch
    ADD CONSTRAINT batch_commits_once PRIMARY KEY (group_id, last, first, generation);
ALTER TABLE ONLY settle.fence
    ADD CONSTRAINT fence_pkey PRIMARY KEY (node, target);
ALTER TABLE ONLY settle.history_file
    ADD CONSTRAINT history_file_pkey PRIMARY KEY (history_id, version);
ALTER TABLE ONLY settle.history
    ADD CONSTRAINT history_pkey PRIMARY KEY (id);
ALTER TABLE ONLY settle.history_schema
    ADD CONSTRAINT history_schema_pkey PRIMARY KEY (history_id, schema);
ALTER TABLE ONLY settle.identity
    ADD CONSTRAINT identity_pkey PRIMARY KEY (only_row);
ALTER TABLE ONLY settle.job_key
    ADD CONSTRAINT key_applies_once PRIMARY KEY (key);
ALTER TABLE ONLY settle.migration
    ADD CONSTRAINT migration_pkey PRIMARY KEY (series, version);
ALTER TABLE ONLY settle.journal_batch
    ADD CONSTRAINT overlap_commits_once EXCLUDE USING gist (((regexp_replace(replace((group_id)::text, '-'::text, ''::text), '(....)(?!$)'::text, '\1:'::text, 'g'::text))::inet) inet_ops WITH =, steps WITH &&);
ALTER TABLE ONLY settle.journal_entry
    ADD CONSTRAINT step_commits_once PRIMARY KEY (group_id, job, generation, kind);
CREATE INDEX history_by_schema ON settle.history USING btree (name, schema);
CREATE INDEX history_file_by_version ON settle.history_file USING btree (version);
CREATE UNIQUE INDEX history_is_one ON settle.history USING btree (name, namespace, stamp) WHERE (NOT is_closed);
CREATE INDEX job_key_age ON settle.job_key USING btree (claimed_at);
CREATE INDEX job_key_reported ON settle.job_key USING btree (group_id) WHERE ((columns IS NOT NULL) OR (installation IS NULL));
CREATE INDEX job_key_with_params ON settle.job_key USING btree (group_id) WHERE (params IS NOT NULL);
CREATE UNIQUE INDEX value_applies_once ON settle.job_key USING btree (COALESCE(plain_key, key));
CREATE TRIGGER deletion INSTEAD OF DELETE ON settle.journal FOR EACH ROW EXECUTE FUNCTION settle.delete_from_journal();
