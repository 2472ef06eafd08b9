-- Whether a file has got to a fallback by a bare name, which is a mistake, or has named it in full.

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

-- A regular expression for the name, quoted or not. By default nothing of a longer name follows it.
CREATE FUNCTION settle.name_pattern(name text, ending text DEFAULT E'(?![\\w".])') RETURNS text
LANGUAGE sql IMMUTABLE SET search_path = pg_catalog SET standard_conforming_strings = on AS $$
    SELECT format('"?%s"?%s', regexp_replace(name, '\W', '\\\&', 'g'), ending)
$$;

CREATE FUNCTION settle.refuse_fallback(fallback settle.named_object, schema_name text)
RETURNS void LANGUAGE plpgsql SET search_path = pg_catalog AS $$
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

-- Lists them before the part runs. A prepared statement keeps the list for the session, as no setting
-- would outlast the RESET ALL after a script.
CREATE FUNCTION settle.note_fallbacks(schema_name text, path text, script text) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog SET standard_conforming_strings = on AS $$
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

-- The text without its lines of comment and the messages of its RAISEs.
CREATE FUNCTION settle.code_of(body text) RETURNS text
LANGUAGE sql IMMUTABLE SET search_path = pg_catalog SET standard_conforming_strings = on AS $$
    SELECT regexp_replace(body, $e$^[ \t]*--[^\n]*|\mRAISE\s+(\w+\s+)?'[^']*'$e$, ' ', 'giw')
$$;

CREATE FUNCTION settle.executes(code text) RETURNS boolean
LANGUAGE sql IMMUTABLE SET search_path = pg_catalog SET standard_conforming_strings = on AS $$
    SELECT code ~* '\mEXECUTE\M(?!\s+(FUNCTION|PROCEDURE|ON)\M)'
$$;

-- Whether the texts lead to this fallback by a name without a schema. `loose` and `pinned` are those of
-- settle.reached_texts. A name that is put together at run time is in no text, so where that can happen
-- the fallback has to be named in full somewhere.
CREATE FUNCTION settle.falls_back(fallback settle.named_object, schema_name text, loose text, pinned text,
                                  has_run boolean)
RETURNS boolean LANGUAGE plpgsql SET search_path = pg_catalog SET standard_conforming_strings = on AS $$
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

-- Fails if the transaction has changed a fallback by a name without a schema. A statement that cannot be
-- rolled back is checked before it runs, and so by the texts alone.
CREATE FUNCTION settle.check_fallbacks(schema_name text, path text, script text, has_run boolean)
RETURNS void LANGUAGE plpgsql SET search_path = pg_catalog SET standard_conforming_strings = on AS $$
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
