-- What `settle migrate` has applied in this database. Nothing prunes it.

-- The history of one folder in one schema. A whole database's is that of `public`.
--
-- While `stamp` is the database's own, `namespace` tells a schema that was renamed from one that was
-- dropped and made again. A dump and an upgrade change the oids. Until the next `settle migrate`, the
-- history is then that of the schema of its name, unless that has lost all its objects.
CREATE TABLE settle.history (
    id          uuid        NOT NULL PRIMARY KEY DEFAULT pg_catalog.gen_random_uuid(),
    changed_at  timestamptz NOT NULL DEFAULT pg_catalog.clock_timestamp(),
    namespace   oid         NOT NULL,  -- 0 if the schema did not exist
    has_objects boolean     NOT NULL,
    name        text        NOT NULL,
    schema      text        NOT NULL,
    stamp       text        NOT NULL,
    origin      text,                  -- `baseline`, or the table that it was adopted from
    CONSTRAINT history_is_one UNIQUE (name, namespace, stamp)
);
CREATE INDEX history_by_schema ON settle.history (name, schema);

-- A file is applied in one part, or in one for each statement if it has no transaction.
CREATE TABLE settle.history_file (
    history_id     uuid        NOT NULL,
    applied_at     timestamptz NOT NULL DEFAULT pg_catalog.clock_timestamp(),
    started_job    integer,
    is_whole       boolean     NOT NULL,
    version        text        NOT NULL,  -- numbers with points between, or R: and a name
    name           text,                  -- these two are NULL if it was adopted without a file
    checksum       text,
    parts          text[]      NOT NULL DEFAULT '{}',  -- the digests of those that are applied
    applied_by     text,                  -- NULL if it was adopted
    correlation_id text,
    started_key    text,  -- the group whose job has begun the next part outside a transaction
    started_index  text,  -- that this part builds or drops
    PRIMARY KEY (history_id, version)
);

CREATE VIEW settle.migrations AS
SELECT h.name AS history, h.schema, f.version, f.name, f.checksum, f.is_whole AS applied,
       f.applied_at, f.applied_by, CASE WHEN f.applied_by IS NULL THEN h.origin END AS adopted_from,
       f.correlation_id
FROM settle.history h JOIN settle.history_file f ON f.history_id = h.id;

CREATE FUNCTION settle.history_stamp() RETURNS text LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN (pg_catalog.pg_control_system()).system_identifier::text
        OPERATOR(pg_catalog.||) '/' OPERATOR(pg_catalog.||) 'settle.history'::regclass::oid::text;
END $$;

CREATE FUNCTION settle.has_objects(namespace_id oid) RETURNS boolean
LANGUAGE plpgsql STABLE SET search_path = pg_catalog AS $$
BEGIN
    RETURN EXISTS (SELECT FROM pg_depend WHERE refclassid = 'pg_namespace'::regclass
        AND refobjid = namespace_id AND classid = 'pg_class'::regclass);
END $$;

CREATE FUNCTION settle.find_history(history_name text, schema_name text, namespace_id oid, own_stamp text)
RETURNS uuid LANGUAGE plpgsql STABLE SET search_path = pg_catalog AS $$
DECLARE
    found_id uuid;
BEGIN
    SELECT id INTO found_id FROM settle.history
    WHERE name = history_name AND namespace = namespace_id AND stamp = own_stamp;
    IF NOT FOUND THEN
        SELECT CASE WHEN stamp <> own_stamp AND (NOT has_objects OR settle.has_objects(namespace_id))
            THEN id END INTO found_id
        FROM settle.history
        WHERE name = history_name AND schema = schema_name ORDER BY changed_at DESC LIMIT 1;
    END IF;
    RETURN found_id;
END $$;

-- Creates the history if `known` is NULL, and otherwise notes where its schema is now.
CREATE FUNCTION settle.keep_history(known uuid, history_name text, schema_name text) RETURNS uuid
LANGUAGE plpgsql SET search_path = pg_catalog AS $$
DECLARE
    namespace_id oid := coalesce(to_regnamespace(quote_ident(schema_name))::oid, 0);
    own_stamp    text := settle.history_stamp();
    is_used      boolean := settle.has_objects(namespace_id);
BEGIN
    IF known IS NULL THEN
        INSERT INTO settle.history (namespace, has_objects, name, schema, stamp)
        VALUES (namespace_id, is_used, history_name, schema_name, own_stamp) RETURNING id INTO known;
    ELSE
        UPDATE settle.history SET namespace = namespace_id, schema = schema_name, stamp = own_stamp,
            has_objects = is_used, changed_at = clock_timestamp()
        WHERE id = known AND (namespace, schema, stamp, has_objects)
            <> (namespace_id, schema_name, own_stamp, is_used);
    END IF;
    RETURN known;
END $$;

-- Whoever applies a part holds the advisory lock (1936028789, this). Nobody waits for it inside a
-- statement, whose snapshot would hold up the holder's concurrent index build.
CREATE FUNCTION settle.history_lock(history_name text, schema_name text) RETURNS integer
LANGUAGE sql IMMUTABLE AS $$
    SELECT pg_catalog.hashtext(pg_catalog.concat(history_name, '/', schema_name))
        OPERATOR(pg_catalog.&) 2147483647
$$;

-- Takes the lock for the session. `part` is an entry's `migration`, with all its members. `answer` is
-- run, applied, busy, or why the part must not run.
CREATE FUNCTION settle.claim_part(part jsonb, group_key text, job integer, job_role text,
                                  OUT known uuid, OUT answer text)
LANGUAGE plpgsql SET search_path = pg_catalog AS $$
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
END $$;

-- Notes that the part is applied or, with a `group_key`, that it is about to begin outside a
-- transaction. It holds each part to one execution even if the job has given up the lock.
CREATE FUNCTION settle.record_part(known uuid, part jsonb, submitter text, correlation text,
                                   group_key text, job integer) RETURNS uuid
LANGUAGE plpgsql SET search_path = pg_catalog AS $$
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

-- Takes files as applied, all or none. Each is {version, name, checksum}. Without an `adopted_from`
-- they are applied already, and only get these checksums.
CREATE FUNCTION settle.adopt_files(history_name text, schema_name text, adopted_from text, files jsonb)
RETURNS void LANGUAGE plpgsql SET search_path = pg_catalog AS $$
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
    known := settle.keep_history(known, history_name, schema_name);
    UPDATE settle.history SET origin = adopted_from WHERE id = known AND adopted_from IS NOT NULL;
    INSERT INTO settle.history_file AS f (history_id, version, name, checksum, is_whole, correlation_id)
    SELECT known, version, name, checksum, true, current_setting('settle.correlation_id', true)
    FROM jsonb_to_recordset(files) AS r (version text, name text, checksum text)
    ON CONFLICT (history_id, version) DO UPDATE SET name = excluded.name, checksum = excluded.checksum
    WHERE adopted_from IS NULL AND f.is_whole;
END $$;
