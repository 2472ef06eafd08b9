-- What follows a group's settlement, in the same transaction: groups that wait for it go on, and
-- events are stored for webhooks.

ALTER TABLE settle.progress
    ADD followed   boolean NOT NULL DEFAULT false,  -- settle.note_settlement has work, come what may
    ADD awaits     boolean NOT NULL DEFAULT false,  -- it is `behind` for the groups in its `after`
    ADD follow_ups text,                            -- JSON: the keys of those that this round began
    ADD webhooks   text[];                          -- those that it has asked for

-- A row for each key in a group's `after`. `met` is written only with the awaited group's row locked,
-- and follows its every round, so it is still right when that group is gone.
CREATE TABLE settle.wait (
    group_id   uuid    NOT NULL,
    awaited_id uuid    NOT NULL,
    met        boolean NOT NULL DEFAULT false,  -- the awaited group has succeeded
    key        text    NOT NULL,
    PRIMARY KEY (group_id, awaited_id)
);
CREATE INDEX wait_by_awaited ON settle.wait (awaited_id, met);

-- `succeeded`, `failed` or `open`; NULL if the group is gone. An unknown effect is no success.
CREATE FUNCTION settle.ending_of(the_group uuid) RETURNS text LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN (SELECT CASE WHEN failed OR settled AND unknown > 0 THEN 'failed'
                        WHEN settled THEN 'succeeded' ELSE 'open' END
            FROM settle.groups WHERE group_id = the_group);
END $$;

-- The key of a group that this one still waits for; with `unowned`, of one that no daemon runs.
CREATE FUNCTION settle.awaited_key(the_group uuid, unowned boolean) RETURNS text
LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN (SELECT min(key) FROM settle.wait w WHERE group_id = the_group AND NOT met
            AND (NOT unowned OR (SELECT owner IS NULL FROM settle.progress WHERE id = w.awaited_id)));
END $$;

-- Lets the next group of each sequence start, if nothing is ahead of it and it awaits no other group.
-- Returns whether there was one. Peers are woken if `me` cannot run it.
CREATE OR REPLACE FUNCTION settle.advance_sequences(me bigint, names text[]) RETURNS boolean
LANGUAGE plpgsql AS $$
DECLARE
    next_name text;
    head      settle.progress;
    advanced  boolean := false;
BEGIN
    FOR next_name IN SELECT DISTINCT pg_catalog.unnest(names) LOOP
        head := settle.head_of(next_name);
        CONTINUE WHEN (head.behind AND NOT head.awaits AND head.settled_at IS NULL) IS NOT TRUE;
        advanced := true;
        IF settle.let_start(head.id)
           OR EXISTS (SELECT FROM settle.queue WHERE name = head.queue AND owner <> me)
           OR NOT EXISTS (SELECT FROM settle.live_targets
                          WHERE node = me AND head.targets <@ targets) THEN
            NOTIFY settle;
        END IF;
    END LOOP;
    RETURN advanced;
END $$;

-- No group is ahead of this one any more. Returns whether it has an owner, who must be told.
CREATE FUNCTION settle.let_start(the_group uuid, OUT has_owner boolean) LANGUAGE plpgsql AS $$
BEGIN
    -- Only `run_at` keeps it back. A start that the clock has been set back over has come.
    UPDATE settle.progress p
    SET behind = false, ordered = owner IS NOT NULL,
        due = due OR start_at <= pg_catalog.now()
              OR start_at IS DISTINCT FROM (SELECT run_at FROM settle.spec s WHERE s.id = p.id)
    WHERE id = the_group RETURNING ordered INTO has_owner;
END $$;

-- Aborts the group if there is a `failed_key`, also one that has been let go on and has no verdict
-- yet. Otherwise lets it go on if all that it awaits have succeeded. Of two of them that settle at
-- once, the second to get this group's row sees the first.
CREATE FUNCTION settle.review_waits(the_group uuid, failed_key text) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    its_sequence text;
    is_waiting   boolean;
BEGIN
    SELECT sequence, awaits INTO its_sequence, is_waiting FROM settle.progress
    WHERE id = the_group AND settled_at IS NULL
      AND (awaits OR failed_key IS NOT NULL AND verdict = 'pending') FOR UPDATE;
    IF NOT FOUND THEN
        RETURN;
    ELSIF failed_key IS NOT NULL THEN
        PERFORM settle.order_abort(ARRAY[the_group], 'dependency', pg_catalog.format(
            'the group "%s", which it comes after, did not succeed or was undone', failed_key), 0);
    ELSIF EXISTS (SELECT FROM settle.wait WHERE group_id = the_group AND NOT met) THEN
        RETURN;
    END IF;
    NOTIFY settle;
    IF NOT is_waiting THEN
        RETURN;
    END IF;
    UPDATE settle.progress SET awaits = false WHERE id = the_group;
    IF its_sequence IS NULL THEN
        PERFORM settle.let_start(the_group);
    ELSE
        PERFORM settle.lock_sequences(ARRAY[its_sequence]);
        PERFORM settle.advance_sequences(0, ARRAY[its_sequence]);
    END IF;
END $$;

-- For a group whose row is locked, and whose settle.ending_of has changed. An undo has failed from
-- its beginning.
CREATE FUNCTION settle.tell_waiters(the_group uuid, ending text) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    UPDATE settle.wait SET met = NOT met WHERE awaited_id = the_group AND met = (ending <> 'succeeded');
    PERFORM settle.review_waits(group_id, CASE ending WHEN 'failed' THEN key END)
    FROM (SELECT group_id, key FROM settle.wait WHERE awaited_id = the_group AND ending <> 'open'
          ORDER BY 1) w;
END $$;

-- Holds back a round that has just begun, and has no owner yet, for the groups in settle.wait. With
-- their rows locked, each either has settled or will see this one when it does.
CREATE FUNCTION settle.begin_waiting(the_group uuid) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    failed_key text;
BEGIN
    UPDATE settle.progress SET followed = true WHERE id = ANY (ARRAY(
        SELECT id FROM settle.progress
        WHERE id = ANY (ARRAY(SELECT awaited_id FROM settle.wait WHERE group_id = the_group))
        ORDER BY id FOR UPDATE));
    UPDATE settle.progress SET awaits = true, behind = true, due = false WHERE id = the_group;
    WITH unmet AS MATERIALIZED (
        SELECT awaited_id, key, coalesce(settle.ending_of(awaited_id), 'failed') AS ending
        FROM settle.wait WHERE group_id = the_group AND NOT met),
    noted AS (
        UPDATE settle.wait SET met = true WHERE group_id = the_group
          AND awaited_id = ANY (ARRAY(SELECT awaited_id FROM unmet WHERE ending = 'succeeded')))
    SELECT min(key) INTO failed_key FROM unmet WHERE ending = 'failed';
    PERFORM settle.review_waits(the_group, failed_key);
END $$;

-- What keeps a new group from waiting for these keys: `unknown`, `filed` (from SQL, and not yet
-- taken up), `forbidden` or `full`; or NULL. `the_submitter` is NULL for an admin. The message is
-- also left in the setting settle.wait_refusal.
CREATE FUNCTION settle.check_waits(own_key text, keys text[], the_submitter text, most integer,
                                   OUT problem text, OUT message text) LANGUAGE plpgsql AS $$
DECLARE
    awaited_key text;
    awaited     record;
BEGIN
    FOREACH awaited_key IN ARRAY keys LOOP
        SELECT id, submitter INTO awaited FROM settle.spec WHERE key = awaited_key;
        problem := CASE
            WHEN awaited.submitter <> the_submitter THEN 'forbidden'
            WHEN (SELECT count(*) FROM settle.wait WHERE awaited_id = awaited.id AND NOT met) >= most
                 AND settle.ending_of(awaited.id) = 'open' THEN 'full'
            WHEN awaited.id IS NOT NULL THEN NULL
            WHEN (SELECT key = awaited_key FROM settle.request
                  WHERE key IN (awaited_key, own_key) AND method = 'submit' AND handled_at IS NULL
                  ORDER BY id + 0 LIMIT 1) THEN 'filed'
            ELSE 'unknown' END;
        IF problem IS NOT NULL THEN
            message := 'after: ' || pg_catalog.format(CASE problem
                WHEN 'unknown' THEN 'no group has the key "%s"; submit it first'
                WHEN 'filed' THEN 'the group "%s" is filed from SQL, and not yet accepted'
                WHEN 'forbidden' THEN 'the key "%s" belongs to another user'
                ELSE '%2$s groups wait for "%1$s" already, which is the most' END, awaited_key, most);
            PERFORM pg_catalog.set_config('settle.cleared', 'false', true),
                    pg_catalog.set_config('settle.wait_refusal', message, true);
            RETURN;
        END IF;
    END LOOP;
END $$;

-- For a group that this transaction may have accepted. A key that has been freed since
-- settle.check_waits stands for a group that is gone.
CREATE FUNCTION settle.add_waits(the_group uuid, keys text[]) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    IF EXISTS (SELECT FROM settle.progress WHERE id = the_group) THEN
        INSERT INTO settle.wait (group_id, awaited_id, key)
        SELECT the_group, coalesce((SELECT id FROM settle.spec WHERE key = k),
                                   pg_catalog.gen_random_uuid()), k
        FROM (SELECT DISTINCT pg_catalog.unnest(keys) AS k) listed;
        PERFORM settle.begin_waiting(the_group);
    END IF;
END $$;

-- What the daemons' configurations say of a webhook, apart from its address and its secret. Any
-- daemon stores events for it, also one that does not have it.
CREATE TABLE settle.webhook (
    name        text COLLATE "C" NOT NULL PRIMARY KEY,
    node        bigint      NOT NULL,  -- the last to declare it
    declared_at timestamptz NOT NULL DEFAULT pg_catalog.now(),
    last_number bigint      NOT NULL DEFAULT 0,
    dropped     bigint      NOT NULL DEFAULT 0,
    max_backlog integer     NOT NULL,
    events      text[]      NOT NULL
);

-- An event that its webhook has yet to take.
CREATE TABLE settle.delivery (
    webhook   text COLLATE "C" NOT NULL,
    number    bigint      NOT NULL,
    id        uuid        NOT NULL DEFAULT pg_catalog.gen_random_uuid(),
    stored_at timestamptz NOT NULL DEFAULT pg_catalog.now(),
    due_at    timestamptz NOT NULL DEFAULT pg_catalog.now(),
    attempts  integer     NOT NULL DEFAULT 0,
    failure   text,
    body      text        NOT NULL,
    PRIMARY KEY (webhook, number)
);
CREATE INDEX delivery_due ON settle.delivery (webhook, due_at);

CREATE VIEW settle.webhooks AS
SELECT w.name, w.events, b.backlog, w.max_backlog, w.dropped, b.oldest_at,
       (SELECT failure FROM settle.delivery WHERE webhook = w.name AND failure IS NOT NULL
        ORDER BY due_at DESC LIMIT 1) AS failure
FROM settle.webhook w, LATERAL (
    SELECT count(*) AS backlog, min(stored_at) AS oldest_at FROM settle.delivery
    WHERE webhook = w.name) b;

CREATE FUNCTION settle.time_text(at timestamptz) RETURNS text LANGUAGE sql STABLE
AS $$ SELECT pg_catalog.to_char(at AT TIME ZONE 'UTC', 'YYYY-MM-DD"T"HH24:MI:SS.US"Z"') $$;

-- Stores the event for each webhook that takes its type, and is `among` those if they are given. An
-- event that `max_backlog` later ones have passed is dropped.
CREATE FUNCTION settle.raise_event(type text, data jsonb, among text[] DEFAULT NULL) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    w    settle.webhook;
    gone bigint;
BEGIN
    FOR w IN SELECT * FROM settle.webhook WHERE type = ANY (events) AND (name = ANY (among)) IS NOT FALSE
             ORDER BY name FOR UPDATE
    LOOP
        DELETE FROM settle.delivery WHERE webhook = w.name AND number <= w.last_number + 1 - w.max_backlog;
        GET DIAGNOSTICS gone = ROW_COUNT;
        UPDATE settle.webhook SET last_number = last_number + 1, dropped = dropped + gone
        WHERE name = w.name;
        INSERT INTO settle.delivery (webhook, number, body)
        VALUES (w.name, w.last_number + 1, pg_catalog.jsonb_build_object(
            'type', type, 'timestamp', settle.time_text(pg_catalog.now()), 'data', data));
    END LOOP;
END $$;

-- The events of a round that has settled. The server's message is left out, as it may quote
-- parameters.
CREATE FUNCTION settle.raise_group_events(p settle.progress, schedule text) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    g    record;
    data jsonb;
BEGIN
    IF NOT EXISTS (SELECT FROM settle.webhook) THEN
        RETURN;
    END IF;
    SELECT key, correlation_id, "user", tenant, failed, reason - 'message' AS reason INTO g
    FROM settle.groups WHERE group_id = p.id;
    data := pg_catalog.to_jsonb(g) || pg_catalog.jsonb_build_object(
        'queue', p.queue, 'schedule', schedule, 'round', p.round, 'verdict', p.verdict,
        'counts', pg_catalog.jsonb_build_object(
            'total', p.total, 'fulfilled', p.fulfilled, 'rejected', p.rejected,
            'cancelled', p.cancelled, 'applied', p.applied, 'undone', p.undone, 'unknown', p.unknown));
    IF g.failed AND p.reason_code IS DISTINCT FROM 'undone' THEN
        PERFORM settle.raise_event('group.failed', data);
    END IF;
    IF p.unknown > 0 THEN
        PERFORM settle.raise_event('group.unknown', data);
    END IF;
    IF p.applied > 0 AND EXISTS (SELECT FROM settle.outcome WHERE group_id = p.id AND round = p.round
                                 AND kind = 'u' AND state = 'rejected') THEN
        PERFORM settle.raise_event('group.undo_failed', data);
    END IF;
    IF p.webhooks IS NOT NULL THEN
        PERFORM settle.raise_event('group.settled', data, p.webhooks);
    END IF;
END $$;

-- `declared` is a JSON array of {name, events, max_backlog}. A webhook that no daemon has declared for
-- a week goes, with its backlog.
CREATE FUNCTION settle.declare_webhooks(me bigint, declared jsonb) RETURNS void LANGUAGE sql AS $$
    INSERT INTO settle.webhook (name, node, events, max_backlog)
    SELECT name, me, events, max_backlog
    FROM pg_catalog.jsonb_to_recordset(declared) AS d (name text, events text[], max_backlog integer)
    ORDER BY name COLLATE "C"
    ON CONFLICT (name) DO UPDATE
    SET node = me, declared_at = DEFAULT, events = excluded.events, max_backlog = excluded.max_backlog;
    WITH gone AS (
        DELETE FROM settle.webhook w WHERE declared_at < pg_catalog.now() - interval '7 days'
          AND NOT EXISTS (SELECT FROM settle.node WHERE id = w.node AND id <> me)
        RETURNING name)
    DELETE FROM settle.delivery WHERE webhook = ANY (ARRAY(SELECT name FROM gone));
$$;
