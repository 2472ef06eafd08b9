-- What every target holds, the home included: the journal, job keys and the fence.

-- One row for each step that committed, written in the step's own transaction. The primary key lets
-- only one of two executions commit. It has no other index or constraint: it is on every job's path.
CREATE TABLE settle.journal_entry (
    group_id       uuid        NOT NULL,
    started_at     timestamptz NOT NULL,  -- by the daemon's clock
    ended_at       timestamptz NOT NULL,  -- by the daemon's clock
    committed_at   timestamptz NOT NULL DEFAULT pg_catalog.clock_timestamp(),
    row_count      bigint,
    job            integer     NOT NULL,
    generation     integer     NOT NULL,
    attempts       smallint    NOT NULL,
    kind           "char"      NOT NULL,  -- d: do, u: undo, s: start of a non-transactional job
    replayed       boolean     NOT NULL DEFAULT false,
    truncated      boolean     NOT NULL DEFAULT false,
    correlation_id text        NOT NULL,  -- the job's
    command        text,
    columns        text,                  -- these three are JSON; NULL stands for []
    rows           text,
    notices        text,
    CONSTRAINT step_commits_once PRIMARY KEY (group_id, job, generation, kind)
);

-- Every attempt at an entry with a `batch` of 32 or more writes a row here, for each generation and
-- each 2,048 jobs. If the jobs follow one another and ended alike, it replaces their rows above.
-- Two executions may cut their batches differently, so it takes more than a key to let only one
-- commit. Without an extension GiST cannot compare a uuid, but it can an IPv6 address of those bits.
CREATE TABLE settle.journal_batch (
    group_id       uuid        NOT NULL,
    started_at     timestamptz NOT NULL,
    ended_at       timestamptz NOT NULL,
    committed_at   timestamptz NOT NULL DEFAULT pg_catalog.clock_timestamp(),
    row_count      bigint,
    first          integer     NOT NULL,
    last           integer     NOT NULL,
    generation     integer     NOT NULL,
    attempts       smallint    NOT NULL,
    kind           "char"      NOT NULL,  -- d: do, c: only a claim, as the jobs have rows above
    replayed       boolean     NOT NULL,
    truncated      boolean     NOT NULL,
    correlation_id text        NOT NULL,  -- the first job's
    command        text,
    columns        text,
    rows           text,
    notices        text,
    steps          int8multirange NOT NULL,  -- generation * 2^32 + job, of each
    CONSTRAINT batch_commits_once PRIMARY KEY (group_id, last, first, generation),
    CONSTRAINT overlap_commits_once EXCLUDE USING gist (
        (pg_catalog.regexp_replace(pg_catalog.replace(group_id::text, '-', ''),
                                   '(....)(?!$)', '\1:', 'g')::inet) inet_ops WITH =,
        steps WITH &&)
);

-- The whole journal: what is so of each of the jobs `first` to `last`. The keys find those from
-- `low` to `high` by: last BETWEEN low AND high + 2047 AND first <= high.
CREATE VIEW settle.journal_range AS
SELECT * FROM (
    SELECT group_id, job AS first, job AS last, generation, kind, attempts, started_at, ended_at,
           committed_at, correlation_id, command, row_count, columns, rows, notices, replayed,
           truncated
    FROM settle.journal_entry
    UNION ALL
    SELECT group_id, first, last, generation, kind, attempts, started_at, ended_at,
           committed_at, correlation_id, command, row_count, columns, rows, notices, replayed,
           truncated
    FROM settle.journal_batch) either
WHERE kind <> 'c';

-- The rows of settle.journal_entry that a batch stands for.
CREATE FUNCTION settle.unbatch(b settle.journal_batch) RETURNS SETOF settle.journal_entry
LANGUAGE sql IMMUTABLE AS $$
    SELECT b.group_id, b.started_at, b.ended_at, b.committed_at, b.row_count, job, b.generation,
           b.attempts, b.kind, b.replayed, b.truncated,
           pg_catalog.rtrim(b.correlation_id, '0123456789') || job::text, b.command, b.columns,
           b.rows, b.notices
    FROM pg_catalog.generate_series(b.first, b.last) job WHERE b.kind = 'd'
$$;

CREATE VIEW settle.journal AS
SELECT correlation_id,
       committed_at,
       CASE kind WHEN 'd' THEN 'do' WHEN 'u' THEN 'undo' ELSE 'start' END AS kind,
       group_id, job AS index, generation, attempts, replayed, started_at, command, row_count,
       columns::json, rows::json, truncated
FROM (SELECT * FROM settle.journal_entry
      UNION ALL SELECT e.* FROM settle.journal_batch b, settle.unbatch(b) e) either;

-- A row of the view can be deleted as from a table. The rest of its batch then get their own.
CREATE FUNCTION settle.delete_from_journal() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    WITH opened AS (
        DELETE FROM settle.journal_batch b
        WHERE group_id = OLD.group_id AND OLD.index BETWEEN first AND last AND OLD.kind = 'do'
          AND steps @> (OLD.generation::bigint << 32) + OLD.index RETURNING b)
    INSERT INTO settle.journal_entry SELECT e.* FROM opened, settle.unbatch(b) e;
    DELETE FROM settle.journal_entry
    WHERE (group_id, job, generation, kind)
        = (OLD.group_id, OLD.index, OLD.generation, pg_catalog.left(OLD.kind, 1)::"char");
    RETURN OLD;
END $$;
CREATE TRIGGER deletion INSTEAD OF DELETE ON settle.journal
FOR EACH ROW EXECUTE FUNCTION settle.delete_from_journal();

-- An effect's own idempotency key, claimed in the transaction that applies it.
CREATE TABLE settle.job_key (
    key            text COLLATE "C" NOT NULL CONSTRAINT key_applies_once PRIMARY KEY,
    params_digest  bytea       NOT NULL,
    correlation_id text        NOT NULL,
    claimed_at     timestamptz NOT NULL DEFAULT pg_catalog.clock_timestamp(),
    row_count      bigint,
    truncated      boolean     NOT NULL DEFAULT false,
    command        text,                  -- NULL only until the claimant has its result
    columns        text,
    rows           text
);
CREATE INDEX job_key_age ON settle.job_key (claimed_at);

-- Two targets may be one database reached by two roles, so the fence is kept for each target name.
CREATE TABLE settle.fence (
    node       bigint NOT NULL,
    target     text   NOT NULL,
    retired_at timestamptz,
    PRIMARY KEY (node, target)
);

CREATE TABLE settle.backend (
    node          bigint      NOT NULL,
    target        text        NOT NULL,
    pid           integer     NOT NULL,
    backend_start timestamptz NOT NULL,
    login_role    oid,
    PRIMARY KEY (node, target, pid, backend_start)
);

-- A job of a batch gets its correlation id as one more parameter, of this type, which its statement
-- does not use. Reading that parameter sets the id, for less than a statement of its own would cost.
CREATE DOMAIN settle.job_identity AS text CHECK (pg_catalog.set_config('application_name',
    pg_catalog.set_config('settle.correlation_id', VALUE, true)::name, true) IS NOT NULL);

-- Makes the transaction one that writes. Its commit then waits until everything that it could see
-- is flushed, and replicated if the server asks for that.
CREATE FUNCTION settle.barrier() RETURNS void LANGUAGE sql
AS $$ SELECT pg_catalog.pg_logical_emit_message(true, 'settle', '') $$;

-- A backend whose start we may not see counts as alive, unless its role shows that the pid has gone
-- to another process.
CREATE FUNCTION settle.backend_alive(the_pid integer, started timestamptz, the_role oid DEFAULT NULL)
RETURNS boolean LANGUAGE sql AS $$
    SELECT EXISTS (SELECT FROM pg_catalog.pg_stat_get_activity(the_pid) a
                   WHERE coalesce(a.backend_start = started,
                                  a.usesysid = coalesce(the_role, a.usesysid)))
$$;

-- Every job connection commits this before its first job. False: the node is retired. The share
-- lock makes settle.retire wait, so that it sees every backend that was let in.
CREATE FUNCTION settle.register(the_node bigint, the_target text) RETURNS boolean
LANGUAGE plpgsql AS $$
DECLARE
    retired boolean;
BEGIN
    INSERT INTO settle.fence (node, target) VALUES (the_node, the_target) ON CONFLICT DO NOTHING;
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
    SELECT the_node, the_target, a.pid, a.backend_start, a.usesysid
    FROM pg_catalog.pg_stat_get_activity(pg_catalog.pg_backend_pid()) a;
    RETURN true;
END $$;

-- The first half of a fence: once this has committed, the nodes get no new job connection.
CREATE FUNCTION settle.retire(nodes bigint[], the_target text) RETURNS void LANGUAGE sql AS $$
    INSERT INTO settle.fence AS f (node, target, retired_at)
    SELECT DISTINCT n, the_target, pg_catalog.now() FROM pg_catalog.unnest(nodes) n ORDER BY n
    ON CONFLICT (node, target) DO UPDATE SET retired_at = coalesce(f.retired_at, pg_catalog.now())
$$;

-- The second half: terminates the nodes' backends and counts those still alive. At zero, the
-- journal is final for these nodes.
CREATE FUNCTION settle.evict(nodes bigint[], the_target text) RETURNS integer
LANGUAGE plpgsql AS $$
DECLARE
    alive integer := 0;
    b     settle.backend;
BEGIN
    PERFORM pg_catalog.pg_stat_clear_snapshot();
    FOR b IN SELECT * FROM settle.backend WHERE node = ANY (nodes) AND target = the_target LOOP
        IF settle.backend_alive(b.pid, b.backend_start, b.login_role) THEN
            alive := alive + 1;
            PERFORM pg_catalog.pg_terminate_backend(a.pid)
            FROM pg_catalog.pg_stat_get_activity(b.pid) a WHERE a.backend_start = b.backend_start;
        END IF;
    END LOOP;
    RETURN alive;
END $$;

-- For `hold_while`: how far the slowest standby is behind.
CREATE FUNCTION settle.replica_lag() RETURNS interval
LANGUAGE plpgsql SET search_path = pg_catalog AS $$
BEGIN
    -- Without this privilege the lag reads as NULL, which would pass for no lag.
    IF NOT pg_has_role('pg_read_all_stats', 'USAGE') THEN
        RAISE insufficient_privilege USING MESSAGE = format(
            'role %I cannot see the replica lag; run GRANT pg_read_all_stats TO %1$I', current_user);
    END IF;
    -- A standby that has caught up goes on showing its last lag for a while.
    RETURN (SELECT coalesce(max(replay_lag), interval '0') FROM pg_stat_replication
            WHERE replay_lsn < pg_current_wal_flush_lsn());
END $$;
