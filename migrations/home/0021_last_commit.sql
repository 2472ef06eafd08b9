-- Settles a group, all of whose jobs are fulfilled, in the transaction of the last. It returns when,
-- or NULL if it has left that to the group's owner. The job must not fail for its sake, so it does
-- not wait long for a lock, and at a stricter isolation level, where the job's snapshot may be older
-- than the row, it does not try.
CREATE FUNCTION settle.settle_in_commit(the_id uuid, the_round integer, me bigint,
    jobs_applied integer, jobs_uncounted integer, the_rows bigint, earliest timestamptz)
RETURNS timestamptz LANGUAGE plpgsql
SET search_path = pg_catalog, pg_temp SET lock_timeout = 100
SET enable_seqscan = off SET plan_cache_mode = force_generic_plan AS $$
DECLARE
    at timestamptz := greatest(earliest, clock_timestamp());
BEGIN
    IF current_setting('transaction_isolation') <> 'read committed' THEN
        RETURN NULL;
    END IF;
    UPDATE settle.progress
    SET waiting = 0, running = 0, live = NULL, owner = NULL, ordered = false, paused = NULL,
        tethers = NULL, past_owners = NULL, awaits = false, fulfilled = total, rejected = 0,
        cancelled = 0, undone = 0, unknown = 0, applied = jobs_applied, uncounted = jobs_uncounted,
        rows_changed = the_rows, verdict = 'fulfilled', verdict_at = at, settled_at = at,
        expires_at = clock_timestamp() + retain_ms * interval '1 ms'
    WHERE id = the_id AND round = the_round AND coalesce(owner, 0) = me AND verdict = 'pending'
        AND abort_code IS NULL AND NOT followed;
    RETURN CASE WHEN FOUND THEN at END;
EXCEPTION WHEN OTHERS THEN
    RETURN NULL;
END $$;
