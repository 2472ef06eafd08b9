-- A job key stands for one piece of work. In a key that an earlier version claimed, each of these
-- columns is NULL unless it is filled in below.
ALTER TABLE settle.job_key
    ADD group_id         uuid,
    ADD installation     uuid,
    ADD owner            text,   -- the user whose group it was
    ADD target           text,   -- the name under which the database was reached
    ADD first_schema     text,   -- of that target's search path
    ADD login_digest     bytea,  -- of its role, search path and connection options
    ADD statement_digest bytea,
    ADD settings_digest  bytea,
    ADD plain_key        text COLLATE "C",  -- with plain values, if that is not the key itself
    ADD params           text;   -- a JSON array of texts; NULL if there are none, or once forgotten

-- A key was claimed by the next job to commit with its correlation id.
UPDATE settle.job_key k SET group_id = pg_catalog.right(found.claimant, 36)::uuid
FROM (SELECT key, min(claimant) OVER (PARTITION BY correlation_id ORDER BY at DESC) AS claimant
      FROM (SELECT key, correlation_id, claimed_at AS at, NULL AS claimant FROM settle.job_key
            UNION ALL
            SELECT NULL, correlation_id, committed_at,
                   pg_catalog.to_char(committed_at AT TIME ZONE 'UTC', 'YYYYMMDDHH24MISSUS')
                       || group_id::text COLLATE "C"
            FROM settle.journal
            WHERE kind = 'do' AND NOT replayed AND EXISTS (SELECT FROM settle.job_key)) either) found
WHERE found.key = k.key AND found.claimant IS NOT NULL;

-- A key's result rows go with its group's report, and these groups have gone.
UPDATE settle.job_key SET truncated = truncated OR rows IS NOT NULL, columns = NULL, rows = NULL
WHERE group_id IS NULL AND columns IS NOT NULL;

CREATE INDEX job_key_reported ON settle.job_key (group_id)
    WHERE columns IS NOT NULL OR installation IS NULL;
CREATE INDEX job_key_with_params ON settle.job_key (group_id) WHERE params IS NOT NULL;

-- Two spellings of a key cannot both be claimed.
CREATE UNIQUE INDEX value_applies_once ON settle.job_key ((coalesce(plain_key, key)));

-- A value's text, whatever the session's settings are. Plain keys hold it, so it must not change.
CREATE FUNCTION settle.plain_text(value anyelement) RETURNS text LANGUAGE plpgsql STABLE
SET search_path = pg_catalog SET DateStyle = 'ISO, YMD' SET TimeZone = 'UTC'
SET IntervalStyle = 'postgres' SET extra_float_digits = 1 SET bytea_output = 'hex'
AS $$ BEGIN RETURN value::text; END $$;

-- One spelling for all that the session reads as the same value of the type. A text that the type
-- refuses stays as it is, and fails its own job.
CREATE FUNCTION settle.plain_value(given text, type oid) RETURNS text LANGUAGE plpgsql STRICT AS $$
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
END $$;

-- Whether two spellings are one value of the type. A text that the type refuses, or a type that has
-- no equality, makes them differ.
CREATE FUNCTION settle.same_value(one text, other text, type oid) RETURNS boolean
LANGUAGE plpgsql STRICT AS $$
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
END $$;

-- The number of the first parameter whose value differs, or NULL. Both are JSON arrays of texts.
CREATE FUNCTION settle.first_other_parameter(one text, other text, types oid[]) RETURNS bigint
LANGUAGE sql AS $$
    SELECT min(n)
    FROM ROWS FROM (pg_catalog.json_array_elements_text(one::json),
                    pg_catalog.json_array_elements_text(other::json), pg_catalog.unnest(types))
         WITH ORDINALITY p (was, given, type, n)
    WHERE CASE WHEN was IS NOT DISTINCT FROM given THEN false
               ELSE settle.same_value(was, given, type) IS NOT TRUE END
$$;
