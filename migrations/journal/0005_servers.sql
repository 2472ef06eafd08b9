-- Servers that are not set up in the default way.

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
    -- A standby that has caught up goes on showing its last lag for a while.
    RETURN greatest(interval '0', silence, (SELECT max(replay_lag) FROM pg_stat_replication
                                            WHERE replay_lsn < pg_current_wal_flush_lsn()));
END $$;

-- Where default privileges take EXECUTE from PUBLIC, SELECT on settle.journal must still suffice.
GRANT EXECUTE ON FUNCTION settle.unbatch, settle.replica_lag TO PUBLIC;
