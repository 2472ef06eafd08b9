-- name: check_target_disk
SELECT settle.check_disk();

-- name: register_backend
-- The row need not be durable: a crash that loses it ends the backend too.
SELECT settle.register(:node, :target) AS registered,
    'settle.job_identity'::pg_catalog.regtype::pg_catalog.oid AS identity_type,
    settle.session_defaults() AS defaults, {{styles_are_lossy}} AS lossy,
    pg_catalog.current_setting('transaction_timeout', true) <> '0' AS times_transactions,
    pg_catalog.set_config('synchronous_commit', 'off', true);

-- fragment: of_that_backend
-- The call that signals stays in the select list: in WHERE it could be made before these guards.
FROM pg_stat_get_activity(:pid) a WHERE a.backend_start = :started AND a.usesysid = :role

-- name: cancel_statement
SELECT pg_cancel_backend(a.pid) {{of_that_backend}};

-- name: terminate_backend
SELECT pg_terminate_backend(a.pid) {{of_that_backend}};

-- name: terminate_if_there
-- A row means that the backend is still there.
SELECT CASE WHEN a.backend_start = :started THEN pg_terminate_backend(a.pid) END
{{of_what_may_be_that_backend}};

-- name: is_same_server
SELECT WHERE pg_postmaster_start_time() = :started;
