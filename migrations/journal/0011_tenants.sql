-- A history knows the schemas that it is about, and holds only while they are the ones that it was
-- written for.

-- The history of `public` is that of the whole database. Its `namespace` is 0, so it follows no schema.
-- A history is closed when another takes its place. `lost_in` is the stamp of the database in which it was
-- seen not to hold, which a dump of that would no longer show.
ALTER TABLE settle.history ADD is_closed boolean NOT NULL DEFAULT false, ADD lost_in text,
    DROP CONSTRAINT history_is_one;
CREATE UNIQUE INDEX history_is_one ON settle.history (name, namespace, stamp) WHERE NOT is_closed;

-- A schema's history has that schema, and a database's has those that its files have written to. The
-- oids go with the history's `stamp`.
CREATE TABLE settle.history_schema (
    history_id  uuid    NOT NULL,
    namespace   oid     NOT NULL,
    has_objects boolean NOT NULL,
    schema      text    NOT NULL,
    tables      oid[]   NOT NULL,  -- its oldest few, oldest first
    first_table text,              -- the name of tables[1]
    PRIMARY KEY (history_id, schema)
);

-- It sets no search_path, so that it is inlined. Its callers have one.
CREATE FUNCTION settle.objects_of(namespace_id oid) RETURNS TABLE (catalog oid, object oid)
LANGUAGE sql STABLE AS $$
    SELECT classid, objid FROM pg_catalog.pg_depend d
    WHERE refclassid = 'pg_catalog.pg_namespace'::regclass AND refobjid = namespace_id AND deptype = 'n'
        AND classid <> 'pg_catalog.pg_extension'::regclass
        AND NOT EXISTS (SELECT FROM pg_catalog.pg_depend
                        WHERE classid = d.classid AND objid = d.objid AND deptype = 'e')
$$;

CREATE OR REPLACE FUNCTION settle.has_objects(namespace_id oid) RETURNS boolean
LANGUAGE plpgsql STABLE SET search_path = pg_catalog AS $$
BEGIN
    RETURN EXISTS (SELECT FROM settle.objects_of(namespace_id));
END $$;

CREATE FUNCTION settle.used_schemas() RETURNS SETOF oid
LANGUAGE plpgsql STABLE SET search_path = pg_catalog AS $$
BEGIN
    RETURN QUERY SELECT oid FROM pg_namespace WHERE nspname NOT IN ('settle', 'information_schema')
        AND NOT starts_with(nspname, 'pg_') AND settle.has_objects(oid);
END $$;

-- Nothing says where the files of an adopted database have written, so it may be any of these.
CREATE FUNCTION settle.schemas_without_history() RETURNS SETOF oid
LANGUAGE plpgsql STABLE SET search_path = pg_catalog AS $$
BEGIN
    RETURN QUERY SELECT oid FROM settle.used_schemas() used JOIN pg_namespace ON oid = used
        WHERE nspname::text NOT IN (SELECT schema FROM settle.history WHERE schema <> 'public');
END $$;

-- The relations that this transaction has changed or dropped, by its locks. That which a foreign key
-- takes on the table that it refers to does not count.
CREATE FUNCTION settle.written_relations() RETURNS TABLE (id oid, has_rows_written boolean)
LANGUAGE plpgsql SET search_path = pg_catalog AS $$
BEGIN
    RETURN QUERY SELECT relation, bool_or(mode = 'RowExclusiveLock') FROM pg_locks
        WHERE pid = pg_backend_pid() AND locktype = 'relation'
            AND mode IN ('RowExclusiveLock', 'ShareLock', 'ExclusiveLock', 'AccessExclusiveLock')
        GROUP BY relation;
END $$;

CREATE FUNCTION settle.note_schemas(known uuid, namespaces oid[]) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog AS $$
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

-- A restore creates all schemas, then their objects, and then the constraints. So what came from the
-- same dump as the histories got its oid after the schema `settle`, and before their primary key. The
-- counter of oids wraps around.
CREATE FUNCTION settle.came_with_history(object oid) RETURNS boolean
LANGUAGE plpgsql STABLE SET search_path = pg_catalog AS $$
BEGIN
    RETURN (SELECT ((object::bigint - connamespace::bigint) & 4294967295)
                 < ((oid::bigint - connamespace::bigint) & 4294967295)
            FROM pg_constraint WHERE conrelid = 'settle.history'::regclass AND contype = 'p');
END $$;

CREATE INDEX history_file_by_version ON settle.history_file (version);

-- A number that grows as a file is applied; -1 for no row.
CREATE FUNCTION settle.file_progress(file settle.history_file) RETURNS integer
LANGUAGE sql IMMUTABLE AS $$
    SELECT CASE WHEN file.is_whole THEN 2147483647
        ELSE coalesce(2 * cardinality(file.parts) + (file.started_key IS NOT NULL)::integer, -1) END
$$;

-- Whether another schema had a file, or a part of one, that this one lacked when the two were dumped. A
-- history's `changed_at` is when it was first seen after the restore, if it has been.
CREATE FUNCTION settle.was_behind(history settle.history) RETURNS boolean
LANGUAGE plpgsql STABLE SET search_path = pg_catalog AS $$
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

-- A schema that lacked this one's last file when the two were dumped, and so may have exchanged names
-- with it; or NULL. A baseline that agrees with that schema's history clears both.
CREATE FUNCTION settle.rival_schema(history settle.history) RETURNS text
LANGUAGE plpgsql STABLE SET search_path = pg_catalog AS $$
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

-- Every part's session plans its queries afresh. This takes no planning, and settles the usual case.
CREATE FUNCTION settle.is_in_place(noted settle.history_schema) RETURNS boolean
LANGUAGE sql STABLE AS $$
    SELECT noted.namespace::regnamespace::text = quote_ident(noted.schema)
        AND noted.tables[1]::regclass::text = quote_ident(noted.schema) || '.' || quote_ident(noted.first_table)
$$;

CREATE FUNCTION settle.schema_is_intact(history settle.history, noted settle.history_schema, own_stamp text)
RETURNS boolean LANGUAGE plpgsql STABLE SET search_path = pg_catalog AS $$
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

-- The history that was last written for this schema, whether or not it still holds.
CREATE FUNCTION settle.last_history(history_name text, schema_name text, namespace_id oid, own_stamp text)
RETURNS settle.history LANGUAGE plpgsql STABLE SET search_path = pg_catalog AS $$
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

-- One of the history's schemas that is not the one that it was written for, or NULL.
CREATE FUNCTION settle.lost_schema(history settle.history, own_stamp text) RETURNS text
LANGUAGE plpgsql STABLE SET search_path = pg_catalog AS $$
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

-- A doubt that only another schema causes is not noted, since that one's baseline may clear it.
CREATE FUNCTION settle.note_loss(history_name text, schema_name text) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog AS $$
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

CREATE OR REPLACE FUNCTION settle.find_history(history_name text, schema_name text, namespace_id oid,
                                               own_stamp text)
RETURNS uuid LANGUAGE plpgsql STABLE SET search_path = pg_catalog AS $$
DECLARE
    history settle.history := settle.last_history(history_name, schema_name, namespace_id, own_stamp);
BEGIN
    RETURN CASE WHEN settle.lost_schema(history, own_stamp) IS NULL THEN history.id END;
END $$;

-- Why a tenant for which no history holds must not begin one, or NULL. `schema_name` is NULL for the
-- whole database.
CREATE FUNCTION settle.history_doubt(history_name text, schema_name text) RETURNS text
LANGUAGE plpgsql STABLE SET search_path = pg_catalog AS $$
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

-- Creates the history if `known` is NULL, and notes its schemas as this transaction leaves them.
CREATE OR REPLACE FUNCTION settle.keep_history(known uuid, history_name text, schema_name text) RETURNS uuid
LANGUAGE plpgsql SET search_path = pg_catalog AS $$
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

-- Takes files as applied, all or none. Each is {version, name, checksum}. Without an `adopted_from`
-- they are applied already, and only get these checksums.
CREATE OR REPLACE FUNCTION settle.adopt_files(history_name text, schema_name text, adopted_from text,
                                              files jsonb)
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

UPDATE settle.history h SET is_closed = true WHERE schema = 'public' AND EXISTS (
    SELECT FROM settle.history WHERE name = h.name AND schema = 'public'
        AND (changed_at, id) > (h.changed_at, h.id));
INSERT INTO settle.history_schema (history_id, namespace, has_objects, schema, tables)
SELECT id, namespace, has_objects, schema, '{}'::oid[] FROM settle.history
WHERE has_objects OR schema <> 'public'
UNION ALL
SELECT id, n.oid, true, nspname::text, '{}'
FROM settle.history, settle.schemas_without_history() used JOIN pg_namespace n ON n.oid = used
WHERE schema = 'public' AND nspname <> 'public';
UPDATE settle.history SET namespace = 0 WHERE schema = 'public';
