-- Servers that are not set up in the default way.

-- A backend of this database. Only its login role may see when it started, or signal it, and a
-- default `role` takes those rights from our sessions. So these functions give that role up.
CREATE FUNCTION settle.activity(the_pid integer)
RETURNS TABLE (pid integer, backend_start timestamptz, login_role oid)
LANGUAGE sql SET role = 'none' AS $$
    SELECT a.pid, a.backend_start, a.usesysid
    FROM pg_catalog.pg_stat_get_activity(the_pid) a JOIN pg_catalog.pg_database d ON d.oid = a.datid
    WHERE d.datname = pg_catalog.current_database()
$$;

CREATE FUNCTION settle.end_backend(the_pid integer, started timestamptz) RETURNS void
LANGUAGE sql SET role = 'none' AS $$
    SELECT pg_catalog.pg_terminate_backend(a.pid)
    FROM pg_catalog.pg_stat_get_activity(the_pid) a JOIN pg_catalog.pg_database d ON d.oid = a.datid
    WHERE d.datname = pg_catalog.current_database() AND a.backend_start = started
$$;

ALTER FUNCTION settle.backend_alive SET role = 'none';

-- Every job connection commits this before its first job. False: the node is retired. The share
-- lock makes settle.retire wait, so that it sees every backend that was let in.
CREATE OR REPLACE FUNCTION settle.register(the_node bigint, the_target text) RETURNS boolean
LANGUAGE plpgsql AS $$
DECLARE
    retired boolean;
BEGIN
    INSERT INTO settle.fence (node, target) VALUES (the_node, the_target)
    ON CONFLICT (node, target) DO NOTHING;
    SELECT f.retired_at IS NOT NULL INTO retired
    FROM settle.fence f WHERE f.node = the_node AND f.target = the_target FOR SHARE;
    IF retired THEN
        RETURN false;
    END IF;
    -- The list of backends must be newer than the rows, or a new backend would pass for a dead one.
    PERFORM pg_catalog.pg_stat_clear_snapshot();
    DELETE FROM settle.backend WHERE ctid = ANY (ARRAY(
        SELECT b.ctid FROM settle.backend b
        WHERE NOT settle.backend_alive(b.pid, b.backend_start, b.login_role)
        FOR UPDATE SKIP LOCKED));
    INSERT INTO settle.backend
    SELECT the_node, the_target, a.pid, a.backend_start, a.login_role
    FROM settle.activity(pg_catalog.pg_backend_pid()) a;
    RETURN true;
END $$;

-- Terminates the retired nodes' backends and counts those still alive. At zero, the journal is final
-- for these nodes.
CREATE OR REPLACE FUNCTION settle.evict(nodes bigint[], the_target text) RETURNS integer
LANGUAGE plpgsql AS $$
DECLARE
    alive integer := 0;
    b     settle.backend;
BEGIN
    PERFORM pg_catalog.pg_stat_clear_snapshot();
    FOR b IN SELECT * FROM settle.backend WHERE node = ANY (nodes) AND target = the_target LOOP
        IF settle.backend_alive(b.pid, b.backend_start, b.login_role) THEN
            alive := alive + 1;
            PERFORM settle.end_backend(b.pid, b.backend_start);
        END IF;
    END LOOP;
    RETURN alive;
END $$;

-- Changes when a new session would start with other settings than this one did: by ALTER ROLE or
-- ALTER DATABASE, by a first login trigger, or because commits have been reloaded not to wait.
CREATE FUNCTION settle.session_defaults() RETURNS text LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN pg_catalog.concat(
        ARRAY(SELECT s.setconfig::text FROM pg_catalog.pg_db_role_setting s
              WHERE s.setdatabase IN (0, (SELECT oid FROM pg_catalog.pg_database
                                          WHERE datname = pg_catalog.current_database()))
                AND s.setrole IN (0, pg_catalog.quote_ident(session_user)::pg_catalog.regrole::oid)
              ORDER BY s.setdatabase, s.setrole),
        EXISTS (SELECT FROM pg_catalog.pg_event_trigger WHERE evtevent = 'login' AND evtenabled <> 'D'),
        pg_catalog.current_setting('synchronous_commit') = 'off');
END $$;

-- It raises an error so that the server skips the job that was sent behind it.
CREATE FUNCTION settle.check_defaults(known text) RETURNS void LANGUAGE plpgsql STABLE AS $$
BEGIN
    IF settle.session_defaults() <> known THEN
        RAISE SQLSTATE '55S01'
        USING MESSAGE = 'the settings of a new session have changed, so Settle replaces this one';
    END IF;
END $$;

-- Always empty; see settle.check_disk.
CREATE TABLE settle.scratch (filler text);
ALTER TABLE settle.scratch ALTER filler SET STORAGE PLAIN;

-- Fails while the disk is full. It writes until a file has grown, since a row that fits into a page
-- which is there already proves nothing, and then takes the rows back.
CREATE FUNCTION settle.check_disk() RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    goal bigint := pg_catalog.pg_relation_size('settle.scratch') + 32768;
BEGIN
    WHILE pg_catalog.pg_relation_size('settle.scratch') < goal LOOP
        INSERT INTO settle.scratch VALUES (pg_catalog.repeat('x', 7000));
    END LOOP;
    RAISE SQLSTATE '55S02';
EXCEPTION WHEN SQLSTATE '55S02' THEN
END $$;

-- For `hold_while`: how far the slowest standby is behind. A year stands for "nobody can tell".
CREATE OR REPLACE FUNCTION settle.replica_lag() RETURNS interval
LANGUAGE plpgsql SET search_path = pg_catalog AS $$
DECLARE
    unknown CONSTANT interval := '1 year';
    flushed CONSTANT pg_lsn := pg_current_wal_flush_lsn();
    heard   timestamptz[];
    silence interval;
BEGIN
    -- Without this privilege the lag reads as NULL, which would pass for no lag.
    IF NOT pg_has_role('pg_read_all_stats', 'USAGE') THEN
        RAISE insufficient_privilege USING MESSAGE = format(
            'role %I cannot see the replica lag; run GRANT pg_read_all_stats TO %1$I', current_user);
    END IF;
    -- The server drops a standby that stays silent, after which only its slot is left of it. One
    -- that has come back shows no lag for what it has missed.
    IF EXISTS (SELECT FROM pg_replication_slots
               WHERE slot_type = 'physical' AND NOT active AND restart_lsn < flushed)
       OR EXISTS (SELECT FROM pg_stat_replication WHERE state = 'catchup' AND replay_lsn < flushed)
    THEN
        RETURN unknown;
    END IF;
    -- replay_lag stands still between a standby's replies, so its silence is added. But the time of a
    -- reply is by the standby's clock, and an idle standby is silent too. So silence counts only for
    -- one that has work to do and leaves it unanswered while we watch.
    heard := ARRAY(SELECT reply_time FROM pg_stat_replication);
    FOR turn IN 1..25 LOOP
        SELECT max(coalesce(replay_lag, '0') + greatest(now() - reply_time, reply_time - now()))
        INTO silence FROM pg_stat_replication WHERE replay_lsn < flushed AND reply_time = ANY (heard);
        EXIT WHEN silence IS NULL;
        PERFORM pg_sleep(0.01);
    END LOOP;
    -- A standby that has caught up goes on showing its last lag for a while. One that has yet to
    -- answer for the first time shows nothing at all.
    RETURN greatest(interval '0', silence,
                    (SELECT max(replay_lag) FROM pg_stat_replication
                     WHERE replay_lsn < pg_current_wal_flush_lsn()),
                    (SELECT max(now() - backend_start) FROM pg_stat_replication
                     WHERE reply_time IS NULL AND state IN ('catchup', 'streaming')));
END $$;

-- Where default privileges take EXECUTE from PUBLIC, SELECT on settle.journal must still suffice.
GRANT EXECUTE ON FUNCTION settle.unbatch, settle.replica_lag TO PUBLIC;
