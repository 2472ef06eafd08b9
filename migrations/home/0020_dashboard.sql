-- Who has done what, counts for charts, and indexes for finding groups.

-- A row is written in the transaction of the change that it tells of.
CREATE TABLE settle.action (
    number    bigint      GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    at        timestamptz NOT NULL DEFAULT pg_catalog.clock_timestamp(),
    group_id  uuid,
    caller    text        NOT NULL,
    submitter text        NOT NULL,              -- the caller's owner
    method    text        NOT NULL,
    kind      text        NOT NULL,              -- group, queue or schedule
    subject   text COLLATE "C" NOT NULL,         -- its key or name
    detail    text        NOT NULL               -- JSON
);
CREATE INDEX action_of_subject ON settle.action (subject, number);

-- What one node has seen of one user's work in one minute.
CREATE TABLE settle.tally (
    minute        timestamptz NOT NULL,
    node          bigint      NOT NULL,
    fulfilled     bigint      NOT NULL,          -- these two count jobs
    rejected      bigint      NOT NULL,
    failed_groups bigint      NOT NULL,
    waits         bigint      NOT NULL,          -- of rounds, from being due to their first job
    waited_us     bigint      NOT NULL,
    longest_us    bigint      NOT NULL,
    submitter     text COLLATE "C" NOT NULL,
    PRIMARY KEY (minute, node, submitter)
) WITH (fillfactor = 70);

CREATE INDEX outcome_failed_undo ON settle.outcome (group_id)
    WHERE kind = 'u' AND state = 'rejected';

-- For `list`. A group without a tenant, in the default queue, enters only the last of these.
CREATE INDEX progress_of_tenant ON settle.progress (tenant, id) WHERE tenant <> '';
CREATE INDEX progress_of_queue ON settle.progress (queue, id) WHERE queue <> 'default';
CREATE INDEX spec_of_submitter ON settle.spec (submitter, id);
