-- fragment: strength_of(commits)
pg_catalog.strpos(' off local remote_write on remote_apply ', ' ' || {{commits}} || ' ')

-- name: greet_server
-- For a role named settle, "$user" is Settle's schema, whose tables would hide the user's own:
-- safe_path is NULL unless the search path needs that mended. login_commits is NULL unless a login
-- trigger has made synchronous_commit stronger than it started. Only the login role may see the
-- backend's start, so any other is given up for this statement.
SELECT a.pid, a.backend_start, a.usesysid, pg_catalog.pg_postmaster_start_time() AS server_start,
    path, CASE WHEN who = 'settle' THEN nullif(pg_catalog.array_to_string(ARRAY(
        SELECT item FROM pg_catalog.unnest(pg_catalog.string_to_array(path, ',')) item
        WHERE pg_catalog.btrim(item, ' "') <> '$user'), ','), path) END AS safe_path,
    started_commits, CASE WHEN {{strength_of(commits)}} > {{strength_of(started_commits)}}
        THEN commits END AS login_commits,
    pg_catalog.current_setting('event_triggers', true) = 'on' AND EXISTS (
        SELECT FROM pg_catalog.pg_event_trigger WHERE evtevent = 'login' AND evtenabled <> 'D'
    ) AS has_login_trigger
FROM (SELECT current_user AS who, pg_catalog.pg_backend_pid() AS pid,
    pg_catalog.current_setting('search_path') AS path,
    pg_catalog.current_setting('synchronous_commit') AS commits,
    pg_catalog.set_config('synchronous_commit', NULL, true) AS started_commits,
    pg_catalog.set_config('session_authorization', NULL, true),
    pg_catalog.set_config('role', 'none', true)) me, pg_catalog.pg_stat_get_activity(me.pid) a;

-- name: take_usual_role
-- A login trigger may have left the session in another role.
SELECT pg_catalog.set_config('session_authorization', NULL, true),
    pg_catalog.set_config('role', NULL, true);

-- name: set_up_job_session
-- A job finds what a login trigger has set, apart from what Settle depends on. NULL returns a
-- setting to its value at startup.
SELECT pg_catalog.set_config(name, NULL, false) FROM pg_catalog.unnest(
    '{client_encoding, client_min_messages, client_connection_check_interval, exit_on_error,
    idle_in_transaction_session_timeout, idle_session_timeout, synchronous_commit}'::pg_catalog.text[]
) name;

-- name: set_up_own_session
-- These cannot be startup settings. A login trigger needs the usual search path, libpq's
-- PGDATESTYLE and PGTZ outrank `options`, and a server before 17 refuses transaction_timeout.
-- Migrations read settle.login_path.
SELECT pg_catalog.set_config(name, value, false) FROM (VALUES ('settle.login_path', :login_path),
    ('search_path', 'pg_catalog'), ('DateStyle', 'ISO, YMD'), ('TimeZone', 'UTC'),
    ('session_authorization', NULL), ('role', :role),
    (CASE WHEN pg_catalog.current_setting('transaction_timeout', true) IS NOT NULL
        THEN 'transaction_timeout' END, '0')) setting (name, value) WHERE name IS NOT NULL;

-- name: keep_commit_durable
-- Takes up what synchronous_commit has been reloaded to, unless that is `off`, and keeps a reload
-- from changing it before the commit.
SELECT WHERE set_config('synchronous_commit',
    coalesce(nullif(set_config('synchronous_commit', NULL, false), 'off'), 'on'), false) IS NULL;

-- name: find_read_only_default
-- ALTER DATABASE and ALTER ROLE do not reach a session that is open. If a new one would be
-- read-only, this gives a row and keeps the transaction from writing. The conninfo's `options`
-- outrank both.
SELECT set_config('transaction_read_only', 'on', true) WHERE CASE WHEN (
    SELECT split_part(item, '=', 2)::boolean FROM pg_db_role_setting, unnest(setconfig) item
    WHERE setdatabase IN (0, (SELECT oid FROM pg_database WHERE datname = current_database()))
        AND setrole IN (0, quote_ident(session_user)::regrole::oid)
        AND starts_with(item, 'default_transaction_read_only=')
    ORDER BY setrole DESC, setdatabase DESC LIMIT 1
) THEN (SELECT source <> 'client' FROM pg_settings WHERE name = 'default_transaction_read_only') END;

-- fragment: of_what_may_be_that_backend
-- A backend whose start we may not see counts as the one that is meant.
FROM pg_stat_get_activity(:pid) a
WHERE coalesce(a.backend_start = :started, true) AND a.usesysid = :role

-- name: check_liveness
-- No row: the backend is gone. One that we may not look at counts as at work. A commit goes on
-- waiting for a standby even after a reload has said that none is to, and only its end stops that.
SELECT a.wait_event IN ('ClientRead', 'ClientWrite') AS waits_for_us,
    CASE WHEN a.wait_event = 'SyncRep' AND current_setting('synchronous_commit') = 'local'
        THEN pg_terminate_backend(a.pid) END
{{of_what_may_be_that_backend}};
