-- A file that migrates one schema changes nothing of another by mistake. A fallback is what a name
-- reaches further along the search_path if the schema lacks it. These find which fallbacks it has changed.

-- `state` changes with the object's definition, rights or comment.
CREATE TYPE settle.named_object AS (catalog oid, id oid, schema text, name text, state text);

-- The transactions that wrote the catalog's rows about it. A foreign key that refers to it is no part of it.
-- This and the next are called for every fallback, so they go by their callers' search_path.
CREATE FUNCTION settle.relation_writers(relation oid) RETURNS xid[]
LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN ARRAY(SELECT xmin FROM pg_attribute WHERE attrelid = relation ORDER BY attnum)
        || ARRAY(SELECT xmin FROM pg_trigger WHERE tgrelid = relation AND NOT tgisinternal ORDER BY tgname)
        || ARRAY(SELECT xmin FROM pg_inherits WHERE inhparent = relation ORDER BY inhrelid)
        -- Its constraints, indexes, policies, rules and statistics.
        || ARRAY(SELECT xmin FROM pg_depend WHERE refclassid = 'pg_class'::regclass AND refobjid = relation
                     AND deptype = 'a' ORDER BY objid, refobjsubid);
END $$;

CREATE FUNCTION settle.object_writers(catalog oid, object oid) RETURNS xid[]
LANGUAGE plpgsql STABLE AS $$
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

-- Whether the change to it is this transaction's, and not another session's. A row that is visible while
-- its writer is in progress is this transaction's own, and what drops something holds a lock on it.
CREATE FUNCTION settle.is_own_change(catalog oid, object oid) RETURNS boolean
LANGUAGE plpgsql SET search_path = pg_catalog AS $$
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

CREATE FUNCTION settle.named_objects(schemas name[]) RETURNS SETOF settle.named_object
LANGUAGE plpgsql SET search_path = pg_catalog SET plan_cache_mode = force_generic_plan SET jit = off AS $$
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

CREATE FUNCTION settle.fallbacks(schema_name text, path text) RETURNS settle.named_object[]
LANGUAGE plpgsql SET search_path = pg_catalog AS $$
DECLARE
    schemas name[];
BEGIN
    PERFORM set_config('search_path', path, true);
    schemas := pg_catalog.current_schemas(false);
    PERFORM pg_catalog.set_config('search_path', 'pg_catalog', true);
    RETURN ARRAY(SELECT settle.named_objects(array_remove(schemas, schema_name::name)));
END $$;

-- Whether it may run code, or has a statement whose names the command line does not confine.
CREATE FUNCTION settle.may_alter_fallbacks(script text) RETURNS boolean
LANGUAGE sql IMMUTABLE AS $$
    SELECT script ~* (E'\\m(SELECT|VALUES|INSERT|UPDATE|DELETE|MERGE|TRUNCATE|DO|CALL|EXECUTE|COPY'
                      || E'|GRANT|REVOKE|COMMENT|CLUSTER|INHERITS?|PARTITION|STATISTICS)\\M')
$$;

-- Those that this transaction has changed. Their `state` says how: `new`, `altered`, which includes
-- dropped, or `written` if only rows or a sequence's value have changed.
CREATE FUNCTION settle.changed_fallbacks(schema_name text, path text, script text)
RETURNS settle.named_object[] LANGUAGE plpgsql SET search_path = pg_catalog AS $$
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

-- Whether it is a partition or a child of a table that this transaction has changed, or a sequence
-- that fills a column of one.
CREATE FUNCTION settle.serves_written_table(relation oid) RETURNS boolean
LANGUAGE plpgsql SET search_path = pg_catalog AS $$
BEGIN
    RETURN EXISTS (SELECT FROM settle.written_relations() WHERE id IN (
        SELECT inhparent FROM pg_inherits WHERE inhrelid = relation
        UNION ALL SELECT refobjid FROM pg_depend JOIN pg_sequence ON seqrelid = objid
        WHERE classid = 'pg_class'::regclass AND objid = relation AND refclassid = classid
        UNION ALL SELECT adrelid FROM pg_depend JOIN pg_sequence ON seqrelid = refobjid
            JOIN pg_attrdef a ON classid = 'pg_attrdef'::regclass AND a.oid = objid
        WHERE refclassid = 'pg_class'::regclass AND refobjid = relation));
END $$;
