-- Which database this is.

-- Where the database is: its cluster and its number there. A physical standby has the same place as
-- its primary. A dump, a TEMPLATE copy and a logical replica each have another.
CREATE FUNCTION settle.place() RETURNS text LANGUAGE sql STABLE SET search_path = pg_catalog AS $$
    SELECT c.system_identifier || '/' || d.oid
    FROM pg_control_system() c, pg_database d WHERE d.datname = current_database()
$$;

CREATE TABLE settle.identity (
    only_row     boolean NOT NULL PRIMARY KEY DEFAULT true CHECK (only_row),
    mark         uuid    NOT NULL,  -- of this journal, and of every copy of it
    place        text    NOT NULL,  -- where a daemon last found it
    inherited_to uuid               -- the rows of groups up to this one came with a copy
);
INSERT INTO settle.identity (mark, place) VALUES (pg_catalog.gen_random_uuid(), settle.place());

-- The mark, the place and the login role, with a space between them.
CREATE FUNCTION settle.identify() RETURNS text LANGUAGE sql STABLE SET search_path = pg_catalog
AS $$ SELECT mark || ' ' || settle.place() || ' ' || session_user FROM settle.identity $$;

-- `expected` is a whole identity, or only a mark.
CREATE FUNCTION settle.has_identity(expected text) RETURNS boolean
LANGUAGE sql STABLE SET search_path = pg_catalog
AS $$ SELECT expected IN (found, split_part(found, ' ', 1)) FROM settle.identify() found $$;

CREATE FUNCTION settle.newest_group() RETURNS uuid LANGUAGE sql STABLE AS $$
    SELECT greatest((SELECT group_id FROM settle.journal_entry ORDER BY group_id DESC LIMIT 1),
                    (SELECT group_id FROM settle.journal_batch ORDER BY group_id DESC LIMIT 1))
$$;

-- A daemon is about to use this journal. If it is a copy that begins a life of its own, as a new
-- tenant does, the rows and job keys that it has so far are its original's.
CREATE FUNCTION settle.take_place(is_new_target boolean) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog AS $$
BEGIN
    UPDATE settle.identity SET place = settle.place(),
        inherited_to = CASE WHEN is_new_target THEN greatest(settle.newest_group(), (
            SELECT group_id FROM settle.job_key ORDER BY group_id DESC NULLS LAST LIMIT 1))
            ELSE inherited_to END
    WHERE place <> settle.place();
END $$;

-- An undo compensates for a commit. Where a failover or a stale copy has lost that commit, the undo
-- would do damage of its own.
CREATE FUNCTION settle.require_commit(the_group uuid, the_job integer, the_generation integer)
RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    IF NOT EXISTS (SELECT FROM settle.journal_range
                   WHERE group_id = the_group AND last BETWEEN the_job AND the_job + 2047
                     AND first <= the_job AND generation = the_generation AND kind <> 'u') THEN
        RAISE object_not_in_prerequisite_state USING
            MESSAGE = 'the undo was rolled back, because this database does not have the job''s '
                      'commit: a failover, a restore or a move has lost it',
            HINT = 'Run `settle reconcile`.';
    END IF;
END $$;

-- A copy of the database has the rows of its original's backends, which are not ours to end. A
-- backend whose start we may not see counts as alive, unless its role shows that the pid has gone to
-- another process.
CREATE OR REPLACE FUNCTION settle.backend_alive(the_pid integer, started timestamptz,
                                                the_role oid DEFAULT NULL)
RETURNS boolean LANGUAGE sql AS $$
    SELECT EXISTS (SELECT FROM pg_catalog.pg_stat_get_activity(the_pid) a
                   JOIN pg_catalog.pg_database d ON d.oid = a.datid
                   WHERE d.datname = pg_catalog.current_database()
                     AND coalesce(a.backend_start = started,
                                  a.usesysid = coalesce(the_role, a.usesysid)))
$$;
