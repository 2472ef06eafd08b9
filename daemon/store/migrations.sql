-- name: wait_for_locks
SELECT set_config('lock_timeout', '0', true);

-- fragment: settle_lock_class
-- The first half of Settle's advisory locks: the bytes of "sett".
1936028788

-- name: take_migration_turn
SELECT pg_advisory_xact_lock({{settle_lock_class}}, 1);

-- name: check_schema_copy
-- A copy of the schema must be whole, and must no longer be fed by its original. pg_restore adds
-- the primary keys after the rows.
DO $$ BEGIN
    IF to_regclass('settle.migration') IS NULL THEN
        RETURN;
    ELSIF EXISTS (SELECT FROM pg_subscription_rel JOIN pg_class c ON c.oid = srrelid
                  WHERE relnamespace = 'settle'::regnamespace
                      AND srsubid IN (SELECT oid FROM pg_subscription WHERE subenabled)) THEN
        RAISE 'its tables are replicated from another database; to use this one in its place, stop
            the daemons there, let this one catch up, and run ALTER SUBSCRIPTION ... DISABLE here';
    ELSIF EXISTS (SELECT FROM pg_subscription_rel JOIN pg_class c ON c.oid = srrelid
                  WHERE relnamespace = 'settle'::regnamespace AND srsubstate NOT IN ('s', 'r')) THEN
        RAISE 'a subscription has not finished copying its tables, so keys would be missing; let it
            finish (see pg_subscription_rel), and disable it then';
    ELSIF NOT EXISTS (SELECT FROM settle.migration) THEN
        RAISE 'it is a copy without its rows, as pg_dump --schema-only makes; unless a restore is
            under way, run DROP SCHEMA settle CASCADE in this database';
    ELSIF EXISTS (SELECT FROM pg_class c WHERE relnamespace = 'settle'::regnamespace
                  AND relname IN ('migration', 'journal_entry', 'journal_batch', 'job_key', 'spec',
                                  'progress', 'outcome')
                  AND NOT EXISTS (SELECT FROM pg_constraint
                      WHERE conrelid = c.oid AND contype = 'p'))
    THEN
        RAISE 'its tables lack their primary keys; let the restore finish, or repeat it';
    END IF;
END $$;

-- name: name_wanted_migrations
-- DO takes no parameter, so the checks below read the names from a setting.
SELECT set_config('settle.wanted', :names::text[]::text, true);

-- fragment: return_if_all_are_made
IF to_regclass('settle.migration') IS NOT NULL THEN
    IF current_setting('settle.wanted')::text[]
        <@ ARRAY(SELECT series || version FROM settle.migration) THEN
        RETURN;
    END IF;
END IF

-- name: check_earlier_daemons
-- A daemon of an earlier version would go on writing what the new schema takes differently.
DO $$ DECLARE found_text text; BEGIN
    {{return_if_all_are_made}};
    IF to_regclass('settle.node') IS NULL THEN
        RETURN;
    END IF;
    SELECT format('pid %s on %s', pid, host) INTO found_text FROM settle.node
    WHERE NOT pg_try_advisory_xact_lock_shared(id) LIMIT 1;
    IF FOUND THEN
        RAISE 'it must be upgraded, and a daemon of an earlier version (%) still uses it; stop
            all of those', found_text;
    END IF;
END $$;

-- name: check_private_upgrade
-- A service that is stopped may come back, and could not open a newer schema. The column
-- has_service came with the home's migration 16.
DO $$ BEGIN
    {{return_if_all_are_made}};
    IF to_regclass('settle.migration') IS NULL THEN
        RETURN;
    ELSIF to_regclass('settle.node') IS NULL THEN
        RAISE SQLSTATE 'SE001' USING MESSAGE = 'this database is a target of a service, whose keys
            are kept elsewhere, so work that it has done could run again; use the service''s socket';
    ELSIF EXISTS (SELECT FROM settle.migration WHERE (series, version) = ('home', 16)) THEN
        IF NOT (SELECT has_service FROM settle.installation)
            AND NOT EXISTS (SELECT FROM settle.fence WHERE target <> 'default') THEN
            PERFORM settle.join_privately(0);
            RETURN;
        END IF;
    END IF;
    RAISE SQLSTATE 'SE001' USING MESSAGE = 'the schema "settle" is that of an earlier version, and a
        service has used it, which could not start again after an upgrade; upgrade and start the
        service first';
END $$;

-- name: check_schema_is_current
DO $$ BEGIN
    {{return_if_all_are_made}};
    IF to_regclass('settle.migration') IS NULL THEN
        RAISE SQLSTATE 'SE002' USING MESSAGE = 'Settle has never run in this database. A command
            that submits work creates the schema "settle" there; this one does not';
    END IF;
    RAISE SQLSTATE 'SE001' USING MESSAGE = 'the schema "settle" is that of an earlier version. A
        command that submits work upgrades it; this one does not';
END $$;

-- name: check_publications
-- A subscriber stops for good at the first row of a table or a column that it does not have.
DO $$ DECLARE found_text text; BEGIN
    {{return_if_all_are_made}};
    SELECT pubname INTO found_text FROM pg_publication WHERE puballtables
    UNION ALL SELECT pubname FROM pg_publication_tables WHERE schemaname = 'settle' LIMIT 1;
    IF FOUND THEN
        RAISE 'the publication "%" would send Settle''s new tables and columns to subscribers that
            lack them, which stops their replication; create them there, then set
            subscribers_ready = true (see "Logical replication" in the manual)', found_text;
    END IF;
END $$;

-- name: widen_search_path
-- An event trigger counts on the search path that other sessions have.
SELECT set_config('search_path',
    concat_ws(',', 'pg_catalog', nullif(current_setting('settle.login_path', true), '')), true)
WHERE EXISTS (SELECT FROM pg_event_trigger WHERE evtenabled <> 'D' AND evtevent <> 'login');

-- name: create_schema
-- IF NOT EXISTS would need the right to create even when there is nothing to do.
DO $$ BEGIN
    IF NOT EXISTS (SELECT FROM pg_namespace WHERE nspname = 'settle') THEN
        CREATE SCHEMA settle;
    END IF;
    IF NOT EXISTS (SELECT FROM pg_tables WHERE (schemaname, tablename) = ('settle', 'migration'))
    THEN
        CREATE TABLE settle.migration (series text, version integer,
            applied_at timestamptz NOT NULL DEFAULT now(), PRIMARY KEY (series, version));
    END IF;
END $$;

-- name: stage_migration
-- A pipeline takes one statement at a time, so the script goes to a DO by way of a setting.
WITH new AS (
    INSERT INTO settle.migration (series, version) VALUES (:series, :version)
    ON CONFLICT (series, version) DO NOTHING RETURNING 1)
SELECT set_config('settle.migration', coalesce((SELECT :script FROM new), ''), true) IS NULL;

-- name: apply_migration
DO $$ BEGIN EXECUTE current_setting('settle.migration'); END $$;

-- name: narrow_search_path
SELECT pg_catalog.set_config('search_path', 'pg_catalog', true);

-- name: take_place
SELECT settle.take_place(:is_new_target);

-- name: identify_database
SELECT settle.identify() AS identity;

-- name: schema_versions
SELECT series, max(version) AS version FROM settle.migration GROUP BY 1;
