-- The home: groups, and what became of their jobs apart from the commits in its own journal.
-- The tables that every group passes through have no CHECK or foreign key: the server would set
-- each up again for every statement.

-- A reason or another target's result that the home could not store would never let a group settle.
DO $$ BEGIN
    IF pg_catalog.getdatabaseencoding() NOT IN ('UTF8', 'SQL_ASCII') THEN
        RAISE feature_not_supported USING MESSAGE = pg_catalog.format(
            'the home must be a UTF8 database, and its encoding is %s; create one that is, and name '
            'this one in `target default { database = ... }`', pg_catalog.getdatabaseencoding());
    END IF;
END $$;

-- A group as it was accepted. Only pruning changes it, by freeing the key.
CREATE TABLE settle.spec (
    id             uuid        NOT NULL PRIMARY KEY,  -- sorts by time
    accepted_at    timestamptz NOT NULL,
    run_at         timestamptz,
    format         smallint    NOT NULL,              -- the version of `document` and `bindings`
    key            text COLLATE "C" CONSTRAINT one_group_a_key UNIQUE,
    correlation_id text COLLATE "C" NOT NULL,
    submitter      text        NOT NULL,
    mode           text        NOT NULL,
    fingerprint    bytea       NOT NULL,
    bindings       text        NOT NULL,              -- JSON: what globs and calls stood for
    document       bytea                              -- UTF-8 JSON; NULL if it is in parts
);
CREATE INDEX spec_by_correlation_id ON settle.spec (correlation_id);

-- A long document is stored ahead of its spec, so that it does not hold up other groups' writes.
CREATE TABLE settle.spec_part (
    group_id  uuid        NOT NULL,
    part      integer     NOT NULL,
    stored_at timestamptz NOT NULL DEFAULT pg_catalog.now(),
    bytes     bytea       NOT NULL,
    PRIMARY KEY (group_id, part)
);
ALTER TABLE settle.spec_part ALTER bytes SET STORAGE EXTERNAL;

-- The correlation ids of later submits of the same work.
CREATE TABLE settle.attachment (
    group_id       uuid             NOT NULL,
    correlation_id text COLLATE "C" NOT NULL,
    attached_at    timestamptz      NOT NULL DEFAULT pg_catalog.now(),
    PRIMARY KEY (group_id, correlation_id)
);
CREATE INDEX attachment_by_correlation_id ON settle.attachment (correlation_id);

-- A group's current round.
CREATE TABLE settle.progress (
    id              uuid        NOT NULL PRIMARY KEY,
    owner           bigint,                          -- the node that runs it
    start_at        timestamptz NOT NULL,
    stop_at         timestamptz,                     -- the deadline; long past once aborted
    rests_until     timestamptz,                     -- it could not run, and its room was needed
    verdict_at      timestamptz,
    settled_at      timestamptz,
    expires_at      timestamptz,                     -- set while it is settled
    retain_ms       bigint,                          -- NULL: for ever
    rate            float8      NOT NULL,            -- 0: no limit
    concurrency     integer     NOT NULL,            -- 0: no limit
    priority        integer     NOT NULL,
    round           integer     NOT NULL DEFAULT 1,
    winner          integer,
    reason_job      integer,
    -- Exact once settled. Until then they follow the journal at a short distance.
    total           integer     NOT NULL,
    waiting         integer     NOT NULL,
    running         integer     NOT NULL DEFAULT 0,
    fulfilled       integer     NOT NULL DEFAULT 0,
    rejected        integer     NOT NULL DEFAULT 0,
    cancelled       integer     NOT NULL DEFAULT 0,
    applied         integer     NOT NULL DEFAULT 0,
    undone          integer     NOT NULL DEFAULT 0,
    unknown         integer     NOT NULL DEFAULT 0,
    crashes         integer     NOT NULL DEFAULT 0,  -- of owners in a row that added no fact
    facts_seen      integer     NOT NULL DEFAULT 0,  -- how many it had at the last takeover
    due             boolean     NOT NULL,            -- start_at and rests_until have come
    ordered         boolean     NOT NULL DEFAULT false,  -- the owner has yet to read new orders
    stopped         boolean     NOT NULL DEFAULT false,  -- an abort has closed the gate
    pruning         boolean     NOT NULL DEFAULT false,
    queue           text COLLATE "C" NOT NULL,
    verdict         text        NOT NULL DEFAULT 'pending',
    reason_code     text,
    reason_sqlstate text,
    reason_message  text,
    abort_code      text,
    abort_message   text,
    paused          text,                            -- why: request or crashes
    signals         text[],
    past_owners     bigint[],                        -- nodes that other targets must fence
    tethers         bigint[],                        -- instances with abort_on_disconnect waiters
    live            text                             -- JSON: what the owner was last seen doing
);
-- A group that is run by the daemon that accepted it enters only the first and the last of these.
CREATE INDEX progress_owned ON settle.progress (owner) WHERE owner IS NOT NULL;
CREATE INDEX progress_ordered ON settle.progress (owner) WHERE ordered;
CREATE INDEX progress_sleeping ON settle.progress (greatest(start_at, rests_until)) WHERE NOT due;
-- The cast is for the planner, which takes a boolean AND apart and then misses the index.
CREATE INDEX progress_unowned
    ON settle.progress (((due AND paused IS NULL)::integer), queue, priority DESC, id)
    WHERE owner IS NULL AND settled_at IS NULL;
-- A deadline ends even a group that is paused for crashes, unless loading it is what crashes.
CREATE INDEX progress_stopping ON settle.progress (stop_at)
    WHERE stop_at IS NOT NULL AND owner IS NULL AND settled_at IS NULL AND crashes < 6;
CREATE INDEX progress_listening ON settle.progress USING gin (signals) WITH (fastupdate = off)
    WHERE signals IS NOT NULL AND settled_at IS NULL;
CREATE INDEX progress_expiring ON settle.progress (expires_at) WHERE expires_at IS NOT NULL;

-- The rounds before the current one.
CREATE TABLE settle.past_round (
    group_id    uuid        NOT NULL,
    round       integer     NOT NULL,
    start_at    timestamptz NOT NULL,
    verdict_at  timestamptz NOT NULL,
    settled_at  timestamptz NOT NULL,
    verdict     text        NOT NULL,
    reason_code text,
    PRIMARY KEY (group_id, round)
);

-- What happened to the jobs `first` to `last`, at most 1,024 of them: failures, cancellations,
-- retries, and copies of commits on other targets. Rows are only added; a later one replaces an
-- earlier one. `waiting` means that the step is to run again, and `running` only notes a cancel.
CREATE TABLE settle.outcome (
    group_id            uuid     NOT NULL,
    seq                 bigint   GENERATED ALWAYS AS IDENTITY,
    started_at          timestamptz,
    ended_at            timestamptz,
    cancel_requested_at timestamptz,
    row_count           bigint,
    first               integer  NOT NULL,
    last                integer  NOT NULL,
    round               integer  NOT NULL,
    generation          integer  NOT NULL,
    attempts            integer  NOT NULL,
    losses              integer  NOT NULL,
    kind                "char"   NOT NULL,  -- d: do, u: undo
    cancel_requested    boolean  NOT NULL,
    replayed            boolean  NOT NULL,
    truncated           boolean  NOT NULL,
    state               text     NOT NULL,
    effect              text     NOT NULL,  -- the job's, also in the row of an undo
    command             text,
    columns             text,               -- these three are JSON; NULL stands for []
    rows                text,
    notices             text,
    failure             text,
    sqlstate            text,
    message             text,
    detail              text,
    hint                text,
    PRIMARY KEY (group_id, first, seq),
    CONSTRAINT range_is_short CHECK (last - first BETWEEN 0 AND 1023)
);
CREATE INDEX outcome_ranges ON settle.outcome (group_id, first) WHERE last > first;

-- Every commit that the home knows of, and the start rows of its own journal.
CREATE VIEW settle.known_commit AS
SELECT group_id, first, last, generation, kind, attempts::integer, ended_at
FROM settle.journal_range
UNION ALL
SELECT group_id, first, last, generation, kind, attempts, ended_at
FROM settle.outcome WHERE state = 'fulfilled';

CREATE TABLE settle.signal (
    name       text COLLATE "C" NOT NULL,
    submitter  text        NOT NULL,  -- whose groups it stops; empty for everybody's
    reason     text,
    aborted_at timestamptz NOT NULL DEFAULT pg_catalog.now(),
    PRIMARY KEY (name, submitter)
);
CREATE INDEX signal_age ON settle.signal (aborted_at);

-- Files an abort for the current round; the first one stands. A node that owns the group and is not
-- `me` is told to come and read it.
CREATE FUNCTION settle.order_abort(ids uuid[], code text, message text, me bigint) RETURNS void
LANGUAGE plpgsql AS $$
BEGIN
    UPDATE settle.progress
    SET abort_code = code, abort_message = message, stop_at = '2000-01-02Z', crashes = 0,
        ordered = ordered OR coalesce(owner <> me, false)
    WHERE id = ANY (ids) AND settled_at IS NULL AND abort_code IS NULL;
    IF EXISTS (SELECT FROM settle.progress WHERE id = ANY (ids) AND ordered) THEN
        NOTIFY settle;
    END IF;
END $$;

-- Aborts those of the groups whose signals were aborted at most 30 days before their acceptance.
-- It must run after the accept has committed: a signal that it misses then finds the group itself.
CREATE FUNCTION settle.heed_signals(ids uuid[], me bigint) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    PERFORM settle.order_abort(ARRAY[p.id], 'aborted', heard.reason, me)
    FROM settle.progress p JOIN settle.spec s USING (id)
    CROSS JOIN LATERAL (
        SELECT g.reason FROM settle.signal g
        WHERE g.name = ANY (p.signals) AND g.submitter IN ('', s.submitter)
          AND g.aborted_at > s.accepted_at - interval '30 days'
        ORDER BY g.aborted_at LIMIT 1) heard
    WHERE p.id = ANY (ids) AND p.signals IS NOT NULL;
END $$;

CREATE FUNCTION settle.listeners(signal text, the_submitter text) RETURNS SETOF settle.progress
LANGUAGE sql STABLE AS $$
    SELECT p.* FROM settle.progress p JOIN settle.spec s USING (id)
    WHERE p.signals @> ARRAY[signal] AND p.signals IS NOT NULL AND p.settled_at IS NULL
      AND the_submitter IN ('', s.submitter)
$$;

-- A barrier for a read that is to be reported. Without a synchronous standby, whatever is visible
-- outside the journal is durable; with one, a commit whose wait was cut short is visible before it
-- is replicated.
CREATE FUNCTION settle.read_barrier() RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    IF pg_catalog.current_setting('synchronous_standby_names') <> '' THEN
        PERFORM settle.barrier();
    END IF;
END $$;
