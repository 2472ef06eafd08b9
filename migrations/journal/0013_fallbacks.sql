-- A file that migrates one schema changes nothing of another by mistake. A fallback is what a name
-- reaches further along the search_path if the schema lacks it.

-- `state` changes with the object's definition, rights or comment.
CREATE TYPE settle.named_object AS (catalog oid, id oid, schema text, name text, state text);

-- A foreign key that refers to the relation is no part of it.
CREATE FUNCTION settle.relation_state(relation oid) RETURNS text
LANGUAGE plpgsql STABLE SET search_path = pg_catalog SET plan_cache_mode = force_generic_plan AS $$
BEGIN
    RETURN (SELECT concat(ROW(relname, relowner, relacl, relfilenode, reloptions, relrowsecurity,
                              relforcerowsecurity, relreplident, relispartition),
        ARRAY(SELECT xmin FROM pg_attribute WHERE attrelid = relation ORDER BY attnum),
        ARRAY(SELECT xmin FROM pg_trigger WHERE tgrelid = relation AND NOT tgisinternal ORDER BY tgname),
        ARRAY(SELECT oid FROM pg_constraint WHERE conrelid = relation ORDER BY oid),
        ARRAY(SELECT inhrelid FROM pg_inherits WHERE inhparent = relation ORDER BY inhrelid))
        FROM pg_class WHERE oid = relation);
END $$;

CREATE FUNCTION settle.type_state(type_id oid) RETURNS text
LANGUAGE plpgsql STABLE SET search_path = pg_catalog SET plan_cache_mode = force_generic_plan AS $$
BEGIN
    RETURN (SELECT concat(xmin, settle.relation_state(typrelid),
        ARRAY(SELECT xmin FROM pg_enum WHERE enumtypid = type_id ORDER BY oid),
        ARRAY(SELECT xmin FROM pg_constraint WHERE contypid = type_id ORDER BY oid))
        FROM pg_type WHERE oid = type_id);
END $$;

CREATE FUNCTION settle.named_objects(schemas name[]) RETURNS SETOF settle.named_object
LANGUAGE plpgsql SET search_path = pg_catalog SET plan_cache_mode = force_generic_plan SET jit = off AS $$
BEGIN
    RETURN QUERY SELECT catalog, object, nspname::text COLLATE "default", CASE catalog
            WHEN 'pg_class'::regclass THEN (SELECT relname FROM pg_class WHERE oid = object)
            WHEN 'pg_proc'::regclass THEN (SELECT proname FROM pg_proc WHERE oid = object)
            ELSE (SELECT typname FROM pg_type WHERE oid = object) END::text COLLATE "default",
        concat(CASE catalog
            WHEN 'pg_class'::regclass THEN settle.relation_state(object)
            WHEN 'pg_proc'::regclass THEN (SELECT xmin::text FROM pg_proc WHERE oid = object)
            ELSE settle.type_state(object) END,
            ARRAY(SELECT xmin FROM pg_description WHERE objoid = object AND classoid = catalog))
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

-- Those that this transaction has changed, dropped or created. Their `state` says how: `altered`, `new`,
-- or `locked` if only its locks show a change.
CREATE FUNCTION settle.changed_fallbacks(schema_name text, path text) RETURNS settle.named_object[]
LANGUAGE plpgsql SET search_path = pg_catalog AS $$
DECLARE
    noted   text;
    earlier settle.named_object[];
    present settle.named_object[];
    -- With the search_path above, only the server's own relations print without a schema.
    written oid[] := ARRAY(SELECT id FROM settle.written_relations()
                           WHERE id >= 16384 AND NOT starts_with(id::regclass::text, 'pg_toast.')
                               AND NOT starts_with(id::regclass::text, 'settle.')
                               AND NOT starts_with(id::regclass::text, quote_ident(schema_name) || '.'));
BEGIN
    IF EXISTS (SELECT FROM pg_prepared_statement() WHERE name = 'settle_fallbacks') THEN
        EXECUTE 'EXECUTE settle_fallbacks' INTO noted;
    ELSIF written = '{}' THEN
        RETURN '{}';
    END IF;
    present := settle.fallbacks(schema_name, path);
    earlier := coalesce(noted::settle.named_object[], present);
    RETURN ARRAY(
        SELECT ROW(catalog, id, coalesce(e.schema, p.schema), coalesce(e.name, p.name), CASE
            WHEN e.state IS NULL THEN 'new' WHEN e.state = p.state THEN 'locked' ELSE 'altered' END)
            ::settle.named_object
        FROM unnest(earlier) e FULL JOIN unnest(present) p USING (catalog, id)
        WHERE e.state IS DISTINCT FROM p.state OR catalog = 'pg_class'::regclass AND id = ANY (written));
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

-- The part's text, and the definitions of the functions that it or a trigger may have called. One with
-- a search_path of its own `is_pinned`: the schema that is migrated has no bearing on its names.
CREATE FUNCTION settle.reached_texts(schema_name text, script text, has_run boolean)
RETURNS TABLE (body text, is_pinned boolean)
LANGUAGE plpgsql SET search_path = pg_catalog SET plan_cache_mode = force_generic_plan
SET standard_conforming_strings = on AS $$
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
END $$;

-- A regular expression for the name, quoted or not, with nothing of a longer name after it.
CREATE FUNCTION settle.name_pattern(name text) RETURNS text
LANGUAGE sql IMMUTABLE SET search_path = pg_catalog SET standard_conforming_strings = on AS $$
    SELECT format('"?%s"?(?![\w".])', regexp_replace(name, '\W', '\\\&', 'g'))
$$;

CREATE FUNCTION settle.refuse_fallback(fallback settle.named_object, schema_name text)
RETURNS void LANGUAGE plpgsql SET search_path = pg_catalog AS $$
BEGIN
    RAISE undefined_table USING MESSAGE = format(CASE
        WHEN fallback.state = 'locked' AND EXISTS (
            SELECT FROM pg_sequence WHERE seqrelid = fallback.id AND xmin <> pg_current_xact_id()::xid)
        THEN 'this has changed the sequence %I.%I, which no rollback undoes'
            || ', by a name that the schema %I lacks'
        WHEN fallback.state = 'new' THEN 'this would create %I.%I, as its search_path leaves out the schema %I'
        ELSE 'this would change %I.%I, by a name that the schema %I lacks' END,
        fallback.schema, fallback.name, schema_name), HINT = format(
        'Create it in the schema. If %1$I.%2$I is meant, write it so in the file, or in the'
        ' function that changes it.', fallback.schema, fallback.name);
END $$;

-- No rollback undoes a setval, so it is looked for before the part runs. It may name the sequence, or
-- that one's table. A name that the part itself creates is the schema's own.
CREATE FUNCTION settle.check_setval(fallbacks settle.named_object[], schema_name text, script text)
RETURNS void LANGUAGE plpgsql SET search_path = pg_catalog SET standard_conforming_strings = on AS $$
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

-- Lists them before a part that may run code, or that has a statement whose names the command line does
-- not confine. A prepared statement keeps the list for the session, as no setting would outlast the
-- RESET ALL after a script.
CREATE FUNCTION settle.note_fallbacks(schema_name text, path text, script text) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog SET standard_conforming_strings = on AS $$
DECLARE
    fallbacks settle.named_object[];
BEGIN
    IF script ~* ('\m(SELECT|VALUES|INSERT|UPDATE|DELETE|MERGE|TRUNCATE|DO|CALL|EXECUTE|COPY'
                  '|GRANT|REVOKE|COMMENT|CLUSTER|INHERITS?|PARTITION)\M') THEN
        IF EXISTS (SELECT FROM pg_prepared_statement() WHERE name = 'settle_fallbacks') THEN
            DEALLOCATE settle_fallbacks;
        END IF;
        fallbacks := settle.fallbacks(schema_name, path);
        PERFORM settle.check_setval(fallbacks, schema_name, script) WHERE cardinality(fallbacks) > 0;
        EXECUTE format('PREPARE settle_fallbacks AS SELECT %L::pg_catalog.text', fallbacks);
    END IF;
END $$;

-- Whether the texts lead to this fallback by a name without a schema. `loose` and `pinned` are those of
-- settle.reached_texts. A name that is put together at run time is in no text, so where that can happen
-- the fallback has to be named in full somewhere.
CREATE FUNCTION settle.falls_back(fallback settle.named_object, schema_name text, loose text, pinned text,
                                  has_run boolean)
RETURNS boolean LANGUAGE plpgsql SET search_path = pg_catalog SET standard_conforming_strings = on AS $$
DECLARE
    bare     text := settle.name_pattern(fallback.name);
    in_full  text := format('"?\m%s"?\s*[.]\s*%s', regexp_replace(fallback.schema, '\W', '\\\&', 'g'), bare);
    -- Not where it is only read or referred to.
    is_named boolean := pinned ~* ('\W' || bare)
        OR regexp_replace(loose, '\m(REFERENCES|JOIN|LIKE|(?<!DELETE\s+)FROM)\s+' || in_full, '', 'gi') ~* in_full;
    is_bare  boolean := loose ~* ('[^\w".]' || bare);
    executes boolean := loose ~* '\mEXECUTE\M(?!\s+(FUNCTION|PROCEDURE|ON)\M)';
    changing text := CASE fallback.catalog
        WHEN 'pg_proc'::regclass THEN '\m(ALTER|DROP|ON)\s+(FUNCTION|PROCEDURE|ROUTINE|AGGREGATE)\s+'
        WHEN 'pg_type'::regclass THEN '\m(ALTER|DROP|ON)\s+(TYPE|DOMAIN)\s+'
        ELSE '\m((INSERT\s+INTO|MERGE\s+INTO|UPDATE|DELETE\s+FROM|TRUNCATE(\s+TABLE)?|CLUSTER'
             '|(ALTER|DROP)\s+(TABLE|VIEW|SEQUENCE))\s+|(?<!DEFAULT\s+)(NEXT|SET)VAL\s*[(]\s*''+)' END;
BEGIN
    IF fallback.state = 'new' THEN
        RETURN is_bare AND NOT is_named AND loose ~* 'search_path';
    ELSIF loose ~* (changing || '(IF\s+EXISTS\s+)?(ONLY\s+)?' || bare) THEN
        RETURN has_run AND NOT is_named OR NOT EXISTS (
            SELECT FROM settle.named_objects(ARRAY[schema_name::name])
            WHERE catalog = fallback.catalog AND name = fallback.name);
    ELSIF is_named OR NOT has_run OR settle.serves_written_table(fallback.id) THEN
        RETURN false;
    ELSIF fallback.state = 'altered' OR EXISTS (
            SELECT FROM settle.written_relations() WHERE id = fallback.id AND has_rows_written) THEN
        RETURN executes OR is_bare OR loose ~* '\m(NEXT|SET)VAL\M'
            AND EXISTS (SELECT FROM pg_sequence WHERE seqrelid = fallback.id);
    END IF;
    RETURN executes OR loose ~* ('\m(TRUNCATE|DROP|INDEX|REFRESH|POLICY|RULE)\M[^;(]*[^\w".]' || bare);
END $$;

-- Fails if the transaction has changed a fallback by a name without a schema. A statement that cannot be
-- rolled back is checked before it runs, and so by the texts alone.
CREATE FUNCTION settle.check_fallbacks(schema_name text, path text, script text, has_run boolean)
RETURNS void LANGUAGE plpgsql SET search_path = pg_catalog SET standard_conforming_strings = on AS $$
DECLARE
    suspects settle.named_object[] := CASE WHEN has_run THEN settle.changed_fallbacks(schema_name, path)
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
    IF NOT has_run AND script ~* '\m(CALL|DO)\M' AND loose !~* '\m(current_schema|tg_table_schema)\M'
            AND loose ~* '\m(SETVAL\M|EXECUTE\M(?!\s+(FUNCTION|PROCEDURE|ON)\M))' THEN
        RAISE undefined_table USING MESSAGE = format(
            'this has an EXECUTE or a setval and no transaction, so a name that the schema %I lacks could'
            ' change %I for good', schema_name, suspects[1].schema),
            HINT = 'Give its names their schema, as in format(''%I.%I'', current_schema(), name).';
    END IF;
END $$;
