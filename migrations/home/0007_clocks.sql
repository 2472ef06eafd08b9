-- Orders and durations that no wall clock decides.

-- `heartbeat_at` is only ever compared for equality. A peer that has seen it stand still for the
-- whole lease copies it to `overdue_beat`.
ALTER TABLE settle.node ADD overdue_beat timestamptz, ADD server_start timestamptz,
    ADD join_xid xid8, ADD beat_xid xid8;
ALTER TABLE settle.node ALTER server_start SET DEFAULT pg_catalog.pg_postmaster_start_time(),
    ALTER join_xid SET DEFAULT pg_catalog.pg_current_xact_id(),
    ALTER beat_xid SET DEFAULT pg_catalog.pg_current_xact_id();

CREATE OR REPLACE FUNCTION settle.is_overdue(n settle.node) RETURNS boolean LANGUAGE sql AS $$
    SELECT n.ending IS NOT DISTINCT FROM 'rejoined'
        OR n.overdue_beat IS NOT DISTINCT FROM n.heartbeat_at
$$;

-- Whether the database went away rather than the daemon: the server has started since the node
-- joined, or we have had to join again since its last heartbeat.
CREATE OR REPLACE FUNCTION settle.was_interrupted(dead settle.node, me bigint) RETURNS boolean
LANGUAGE sql AS $$
    SELECT dead.server_start IS DISTINCT FROM pg_catalog.pg_postmaster_start_time()
        OR EXISTS (SELECT FROM settle.node
                   WHERE id = me AND id <> instance AND join_xid > dead.beat_xid)
$$;

-- It rises with each new owner, and is the upper half of the `commit_order` that the owner gives.
ALTER TABLE settle.progress ADD term integer NOT NULL DEFAULT 0;

-- A step that is `waiting` after a failure waits for `backoff_us`, which ends at `resume_at`.
ALTER TABLE settle.outcome ADD commit_order bigint, ADD backoff_us bigint, ADD resume_at timestamptz;

CREATE OR REPLACE VIEW settle.known_commit AS
SELECT group_id, first, last, generation, kind, attempts::integer, ended_at, commit_order
FROM settle.journal_range
UNION ALL
SELECT group_id, first, last, generation, kind, attempts, ended_at, commit_order
FROM settle.outcome WHERE state = 'fulfilled';

-- Ids go on rising when the clock steps, so the time in an id can be far from `accepted_at`.
ALTER TABLE settle.spec ADD astray boolean NOT NULL DEFAULT false;
CREATE INDEX spec_astray ON settle.spec (id) WHERE astray;
