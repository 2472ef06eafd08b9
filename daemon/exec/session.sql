-- Most of these are on every job's path, where each function call or cast costs about 1%.

-- fragment: set(name, value, local)
pg_catalog.set_config('{{name}}', {{value}}, {{local}}) IS NOT NULL

-- fragment: set_identity(local)
WHERE {{set(settle.correlation_id, :id, {{local}})}} AND {{set(application_name, :shown, {{local}})}}

-- name: set_local_identity
SELECT {{set_identity(true)}};

-- name: set_session_identity
SELECT {{set_identity(false)}};

-- name: begin_job
SELECT pg_catalog.setseed(:seed) {{set_identity(true)}};

-- name: begin_pipelined_job
SELECT pg_catalog.setseed(:seed), pg_catalog.pg_advisory_unlock_all() {{set_identity(true)}};

-- name: begin_bare_job
SELECT WHERE NOT {{set(application_name, :shown, true)}};

-- name: unlock_all
SELECT pg_catalog.pg_advisory_unlock_all();

-- name: check_defaults
SELECT settle.check_defaults(:known);

-- name: read_setting
SELECT pg_catalog.current_setting(:name, true);

-- name: change_setting
SELECT WHERE pg_catalog.set_config(:name, :value, :local) IS NULL;

-- name: save_setting
SELECT WHERE pg_catalog.set_config('settle.saved_' || :place,
    coalesce(pg_catalog.current_setting(:name, true), ''), true) IS NULL;

-- name: restore_setting
SELECT WHERE pg_catalog.set_config(:name,
    pg_catalog.current_setting('settle.saved_' || :place), true) IS NULL;

-- fragment: limit_lock_waits
{{set(lock_timeout, '5s', true)}}

-- fragment: reclaim(commits, local)
-- It follows RESET ALL, which leaves the role alone. A NULL value resets. Only built-in functions
-- will do: the job's role may have no access to ours. The role's time limits are for the job, not
-- for the gate or the journal.
SELECT pg_catalog.pg_my_temp_schema() AS temp_schema,
    pg_catalog.set_config('synchronous_commit', {{commits}}, true) AS commits,
    EXISTS (SELECT FROM pg_catalog.pg_prepared_statement() WHERE from_sql) AS has_prepared
WHERE {{set(session_authorization, NULL, {{local}})}} AND {{set(role, NULL, {{local}})}}
    AND {{set(application_name, :shown, true)}} AND {{limit_lock_waits}}
    AND {{set(statement_timeout, '0', true)}}
    AND CASE WHEN pg_catalog.current_setting('transaction_timeout', true) <> '0'
        THEN {{set(transaction_timeout, '0', true)}} ELSE true END

-- fragment: never_off
-- A reload can turn synchronous_commit off under a session that began with it on.
coalesce(nullif(pg_catalog.current_setting('synchronous_commit'), 'off'), 'on')

-- fragment: off_without_standby
-- Whoever has a synchronous standby counts on seeing nothing that a failover could take back.
CASE pg_catalog.current_setting('synchronous_standby_names') WHEN '' THEN 'off' END

-- name: reclaim_session
{{reclaim({{never_off}}, false)}};

-- name: reclaim_session_locally
{{reclaim({{never_off}}, true)}};

-- name: reclaim_session_unsynced
{{reclaim({{off_without_standby}}, false)}};

-- fragment: check_bare(commits)
-- The daemon puts the table's name in place of each 'pg_class'. A table of that name which has
-- appeared earlier in the search path does not have the statement planned again.
-- A statement_timeout that the INSERT has met will do for the journal's too.
SELECT CASE WHEN pg_catalog.to_regclass('pg_class') = 'pg_class'::pg_catalog.regclass
    THEN settle.bare_shape('pg_class') END AS shape,
    pg_catalog.set_config('synchronous_commit', {{commits}}, true) AS commits
WHERE {{limit_lock_waits}}

-- name: check_bare_table
{{check_bare({{never_off}})}};

-- name: check_bare_table_unsynced
{{check_bare({{off_without_standby}})}};

-- name: find_blank_settings
SELECT name FROM pg_catalog.unnest(:names::pg_catalog.text[]) name
WHERE pg_catalog.current_setting(name, true) = '';

-- name: restore_settings
-- A custom setting is not in pg_settings. One of another context may change by a reload.
SELECT pg_catalog.set_config(name, saved.value, true)
FROM ROWS FROM (pg_catalog.unnest(:names::pg_catalog.text[]),
    pg_catalog.unnest(:values::pg_catalog.text[])) saved (name, value)
LEFT JOIN pg_catalog.pg_settings USING (name)
WHERE CASE WHEN context IN ('user', 'superuser')
        OR context IS NULL AND pg_catalog.strpos(name, '.') > 0
    THEN pg_catalog.current_setting(name, true) <> saved.value END;
