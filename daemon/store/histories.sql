-- fragment: is_users_schema
nspname NOT IN ('settle', 'information_schema') AND nspname NOT LIKE 'pg\_%'

-- name: users_schemas
SELECT nspname::text AS name FROM pg_catalog.pg_namespace WHERE {{is_users_schema}}
ORDER BY nspname COLLATE "C";

-- name: choose_histories
-- NULL stands for the whole database.
SELECT FROM pg_catalog.set_config('settle.history', :history, true) h,
    pg_catalog.set_config('settle.schemas', coalesce(:schemas::text[], '{NULL}')::text, true) s,
    pg_catalog.set_config('settle.tables', :tables::text[]::text, true) t,
    pg_catalog.set_config('jit', 'off', true) j,
    pg_catalog.set_config('search_path', coalesce(pg_catalog.current_setting('settle.login_path', true),
        pg_catalog.current_setting('search_path')), true) login,
    LATERAL pg_catalog.set_config('settle.path', pg_catalog.current_schemas(login IS NULL)::text, true) path,
    LATERAL pg_catalog.set_config('search_path', 'pg_catalog', path IS NOT NULL) p;

-- fragment: tools_tables
-- They go by their columns, since each tool lets its table be named otherwise.
SELECT relnamespace AS namespace, format('%I.%I', nspname, relname) AS name, tool,
    nspname = ANY (default_path) AS is_on_path
FROM (SELECT attrelid, array_agg(attname::text) AS columns FROM pg_attribute
      WHERE attname IN ('installed_rank', 'success', 'script', 'version_id', 'is_applied', 'version',
                        'dirty', 'id', 'applied_at') AND NOT attisdropped
      GROUP BY attrelid) a
    RIGHT JOIN pg_class c ON c.oid = attrelid
    JOIN pg_namespace n ON n.oid = relnamespace AND relkind = 'r' AND {{is_users_schema}},
    LATERAL (SELECT CASE
        WHEN columns @> '{installed_rank,version,script,success}' THEN 'flyway'
        WHEN columns @> '{id,version_id,is_applied}' THEN 'goose'
        WHEN columns @> '{version,dirty}' AND relnatts = 2 THEN 'golang-migrate'
        WHEN columns @> '{id,applied_at}' AND relnatts = 2 AND relname ~ 'migrat' THEN 'sql-migrate'
        WHEN columns @> '{version}' AND relname ~ 'migrat' AND relnatts = 1 THEN 'dbmate'
        WHEN relname IN ('flyway_schema_history', 'goose_db_version', 'schema_migrations',
                         'gorp_migrations') THEN 'other' END AS tool) t
WHERE tool IS NOT NULL

-- fragment: tools_rows
-- A query of the table %s that gives `version`, `name` and `state`: applied, up_to or failed.
CASE other ->> 'tool'
WHEN 'flyway' THEN $q$ SELECT * FROM (
    SELECT DISTINCT ON (version) version::text, CASE WHEN type = 'SQL' THEN script::text END AS name,
        CASE WHEN NOT success THEN 'failed' WHEN type ~ 'BASELINE' THEN 'up_to'
             WHEN type !~ '^(UNDO|DELETE|SCHEMA)' THEN 'applied' END AS state
    FROM %s WHERE version IS NOT NULL ORDER BY version, installed_rank DESC) latest
    WHERE state IS NOT NULL $q$
WHEN 'goose' THEN $q$ SELECT version_id::text AS version, NULL AS name, 'applied' AS state FROM (
    SELECT DISTINCT ON (version_id) * FROM %s ORDER BY version_id, id DESC) latest
    WHERE is_applied AND version_id > 0 $q$
WHEN 'golang-migrate' THEN $q$ SELECT version::text, NULL AS name,
    CASE WHEN dirty THEN 'failed' ELSE 'up_to' END AS state FROM %s $q$
WHEN 'sql-migrate' THEN $q$ SELECT id::text AS version, id::text AS name, 'applied' AS state FROM %s $q$
WHEN 'dbmate' THEN $q$ SELECT version::text, NULL AS name, 'applied' AS state FROM %s $q$
ELSE $q$ SELECT FROM %s WHERE false $q$ END

-- fragment: indexes_of_part
SELECT coalesce(jsonb_agg(jsonb_build_object('name', format('%I.%I', nspname, relname),
    'valid', indisvalid, 'is_own', relname = f.started_index IS TRUE) ORDER BY nspname, relname), '[]')
FROM pg_index JOIN pg_class c ON c.oid = indexrelid JOIN pg_namespace n ON n.oid = relnamespace
WHERE (relname = f.started_index OR NOT indisvalid AND relkind = 'i')
    AND (tenant.schema IS NULL OR n.oid = tenant.namespace)

-- fragment: part_is_running
EXISTS (SELECT FROM pg_locks WHERE locktype = 'advisory' AND classid = 1936028789 AND objsubid = 2
    AND objid = settle.history_lock(history_name, coalesce(tenant.schema, 'public'))::oid
    AND database = (SELECT oid FROM pg_database WHERE datname = current_database()))

-- fragment: read_own_history
known := settle.find_history(history_name, coalesce(tenant.schema, 'public'), tenant.namespace, own_stamp);
SELECT jsonb_build_object('origin', (SELECT origin FROM settle.history WHERE id = known), 'applied',
        coalesce(jsonb_agg(jsonb_build_object('version', version, 'name', name, 'checksum', checksum)
            ORDER BY version COLLATE "C") FILTER (WHERE is_whole), '[]')),
    coalesce(jsonb_agg(CASE WHEN NOT is_whole THEN jsonb_build_object('version', version, 'name', name,
        'checksum', checksum, 'parts', parts, 'started', CASE WHEN started_key IS NOT NULL THEN
        jsonb_build_object('key', started_key, 'job', started_job, 'index', started_index,
            'running', {{part_is_running}}, 'indexes', ({{indexes_of_part}})) END) END)
        FILTER (WHERE NOT is_whole), '[]')
INTO own, unfinished FROM settle.history_file f WHERE history_id = known;
moved := EXISTS (SELECT FROM settle.history h WHERE id = known
    AND ((schema, stamp) <> (coalesce(tenant.schema, 'public'), own_stamp)
         OR to_jsonb(h) ->> 'lost_in' IS NOT NULL));
shared := EXISTS (SELECT FROM settle.history WHERE name <> history_name
    AND schema = coalesce(tenant.schema, 'public'));
IF known IS NULL THEN
    -- A journal is upgraded by its first job, whose claim then asks the same.
    IF to_regclass('settle.history_schema') IS NOT NULL THEN
        SELECT settle.lost_schema(h, own_stamp),
            CASE WHEN stamp <> own_stamp AND NOT settle.was_behind(h) THEN settle.rival_schema(h) END,
            (SELECT jsonb_build_object('version', version, 'whole', is_whole) FROM settle.history_file
             WHERE history_id = h.id AND version NOT LIKE 'R%'
             ORDER BY string_to_array(version, '.')::numeric[] DESC LIMIT 1)
        INTO lost, rival, former FROM settle.last_history(history_name, coalesce(tenant.schema, 'public'),
                                                          tenant.namespace, own_stamp) h;
        built_here := tenant.schema IS NULL AND NOT EXISTS (SELECT FROM settle.schemas_without_history());
    END IF;
    built_here := built_here OR shared AND EXISTS (SELECT FROM settle.history
        WHERE schema = coalesce(tenant.schema, 'public') AND origin IS NULL
            AND id = settle.find_history(name, schema, tenant.namespace, own_stamp));
    SELECT jsonb_build_object('schema', schema, 'version', version, 'checksum', checksum) INTO elsewhere
    FROM settle.history h JOIN settle.history_file ON history_id = h.id
    WHERE tenant.schema IS NULL AND h.name = history_name AND schema <> 'public' AND checksum IS NOT NULL
    ORDER BY applied_at LIMIT 1;
END IF;

-- fragment: first_table
SELECT place - 1
FROM unnest(current_setting('settle.tables')::text[]) WITH ORDINALITY t (name, place),
    parse_ident(name) parts, coalesce(parts[cardinality(parts) - 1], tenant.schema, default_path[1]) home
WHERE home = coalesce(tenant.schema, home) AND EXISTS (
    SELECT FROM pg_class JOIN pg_namespace n ON n.oid = relnamespace
    WHERE relname = parts[cardinality(parts)]::name AND nspname = home::name)
ORDER BY place LIMIT 1

-- fragment: has_objects
EXISTS (SELECT FROM pg_depend d
    WHERE refclassid = 'pg_namespace'::regclass AND deptype = 'n' AND classid <> 'pg_extension'::regclass
        AND refobjid = ANY (CASE WHEN tenant.schema IS NOT NULL THEN ARRAY[tenant.namespace]
                            ELSE ARRAY(SELECT oid FROM pg_namespace WHERE {{is_users_schema}}) END)
        AND NOT EXISTS (SELECT FROM pg_depend
            WHERE classid = d.classid AND objid = d.objid AND deptype = 'e'))

-- name: gather_histories
-- It is no function of the journal's, since a target need have none yet. Tenants that have the same
-- history share its text.
DO $$
DECLARE
    history_name text := current_setting('settle.history');
    has_journal boolean := to_regclass('settle.history_file') IS NOT NULL;
    default_path text[] := current_setting('settle.path');
    own_stamp text; known uuid; is_empty boolean; tenant record; rival text; former jsonb;
    moved boolean; shared boolean; built_here boolean; lost text; elsewhere jsonb; first_table integer;
    own jsonb; unfinished jsonb; other jsonb; others jsonb; other_rows jsonb; digest text;
    tenants jsonb[] := '{}'; digests text[] := '{}'; histories jsonb[] := '{}';
BEGIN
    IF has_journal THEN own_stamp := settle.history_stamp(); END IF;
    FOR tenant IN
        WITH tools AS MATERIALIZED ({{tools_tables}})
        SELECT schema, id AS namespace, coalesce(
            (SELECT jsonb_agg(jsonb_build_object('table', name, 'tool', tool, 'near', true))
             FROM tools WHERE tools.namespace = id),
            (SELECT jsonb_agg(jsonb_build_object('table', name, 'tool', tool, 'near', is_on_path))
             FROM tools WHERE schema IS NULL), '[]') AS tables
        FROM unnest(current_setting('settle.schemas')::text[]) schema,
            coalesce(to_regnamespace(quote_ident(coalesce(schema, 'public')))::oid, 0) id
    LOOP
        own := '{"origin": null, "applied": []}'; unfinished := '[]'; known := NULL;
        is_empty := NULL; built_here := false; others := '[]'; rival := NULL; former := NULL;
        moved := false; shared := false; lost := NULL; elsewhere := NULL; first_table := NULL;
        IF has_journal THEN {{read_own_history}}; END IF;
        IF known IS NULL THEN
            is_empty := NOT {{has_objects}};
            first_table := ({{first_table}});
        END IF;
        FOR other IN SELECT jsonb_array_elements(tenant.tables)
                     WHERE own ->> 'origin' IS DISTINCT FROM 'baseline' LOOP
            BEGIN
                EXECUTE format('SELECT coalesce(jsonb_agg(r), ''[]'') FROM (' || {{tools_rows}} || ') r',
                               other ->> 'table') INTO other_rows;
            EXCEPTION WHEN insufficient_privilege OR undefined_column OR undefined_function
                    OR datatype_mismatch THEN
                other_rows := NULL;
            END;
            others := others || (other || jsonb_build_object('rows', other_rows));
        END LOOP;
        digest := encode(sha256(convert_to((own -> 'applied')::text, 'UTF8')), 'hex');
        IF digest <> ALL (digests) THEN
            digests := digests || digest;
            histories := array_append(histories, own -> 'applied');
        END IF;
        tenants := array_append(tenants, jsonb_build_object('schema', tenant.schema, 'applied', digest,
            'has_history', known IS NOT NULL, 'origin', own -> 'origin', 'unfinished', unfinished,
            'moved', moved, 'shared', shared, 'empty', is_empty, 'lost', lost, 'elsewhere', elsewhere,
            'rival', rival, 'former', former, 'built_here', built_here,
            'first_table', first_table, 'other_tools', others));
    END LOOP;
    PERFORM set_config('settle.found', jsonb_build_object('tenants', tenants, 'applied',
        (SELECT jsonb_object_agg(d, h) FROM unnest(digests, histories) pairs (d, h)))::text, true);
END $$;

-- name: gathered_histories
SELECT pg_catalog.current_setting('settle.found') AS found;
