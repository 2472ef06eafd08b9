-- The daemons that share a home, and how groups pass between them.

-- A daemon for as long as it keeps its writing connection, which holds the advisory lock `id`.
CREATE TABLE settle.node (
    id           bigint      NOT NULL PRIMARY KEY,
    instance     bigint      NOT NULL,  -- the process: the same when it joins again
    host         text        NOT NULL,
    pid          integer     NOT NULL,
    started_at   timestamptz NOT NULL DEFAULT pg_catalog.now(),
    heartbeat_at timestamptz NOT NULL DEFAULT pg_catalog.now(),
    lease        interval    NOT NULL,
    writer_pid   integer     NOT NULL,
    writer_start timestamptz NOT NULL,
    watching     boolean     NOT NULL DEFAULT false,  -- it wants its peers' events
    revision     bigint      NOT NULL DEFAULT 0,      -- the sum of the queues', as it follows them
    ending       text CONSTRAINT ending_is_known
                 CHECK (ending IN ('stopped', 'rejoined', 'interrupted', 'crashed')),
    retired      boolean     NOT NULL DEFAULT false   -- it can neither write nor start a job here
);

-- A queue that has a limit, or has been paused or changed.
CREATE TABLE settle.queue (
    name        text COLLATE "C" NOT NULL PRIMARY KEY,
    owner       bigint,                          -- the one node that runs it, if it has a limit
    paused      boolean NOT NULL DEFAULT false,
    concurrency integer NOT NULL DEFAULT 0,      -- these two are 0 unless `resume` has set them
    rate        float8  NOT NULL DEFAULT 0,
    revision    bigint  NOT NULL DEFAULT 1       -- rises with each change
);

CREATE FUNCTION settle.join(me bigint, the_instance bigint, the_host text, the_pid integer,
                            lease_ms bigint) RETURNS void LANGUAGE sql AS $$
    SELECT pg_catalog.pg_advisory_lock(me);
    UPDATE settle.node SET ending = 'rejoined' WHERE instance = the_instance AND NOT retired;
    INSERT INTO settle.node (id, instance, host, pid, lease, writer_pid, writer_start)
    SELECT me, the_instance, the_host, the_pid, lease_ms * interval '1 ms', a.pid, a.backend_start
    FROM pg_catalog.pg_stat_get_activity(pg_catalog.pg_backend_pid()) a
$$;

-- A backend lets go of its session locks only after its last transaction has ended.
CREATE FUNCTION settle.writer_is_gone(node bigint) RETURNS boolean LANGUAGE sql
AS $$ SELECT pg_catalog.pg_try_advisory_xact_lock_shared(node) $$;

CREATE FUNCTION settle.is_overdue(n settle.node) RETURNS boolean LANGUAGE sql
AS $$ SELECT n.ending IS NOT DISTINCT FROM 'rejoined' OR n.heartbeat_at + n.lease < pg_catalog.now() $$;

-- Hands back the groups and queues of a node that can do nothing more in the home.
CREATE FUNCTION settle.dissolve(dead settle.node) RETURNS integer LANGUAGE plpgsql AS $$
DECLARE
    released integer;
BEGIN
    WITH tally AS MATERIALIZED (
        SELECT p.id, (SELECT count(*) FROM settle.journal_range WHERE group_id = p.id)
                     + (SELECT count(*) FROM settle.outcome WHERE group_id = p.id) AS facts
        FROM settle.progress p WHERE p.owner = dead.id)
    UPDATE settle.progress p
    SET owner = NULL, past_owners = p.past_owners || dead.id, ordered = false, live = NULL,
        waiting = p.waiting + p.running, running = 0, facts_seen = t.facts,
        crashes = CASE WHEN t.facts <> p.facts_seen THEN 0
                       ELSE p.crashes + (dead.ending = 'crashed')::integer END,
        paused = coalesce(p.paused, CASE WHEN t.facts = p.facts_seen AND dead.ending = 'crashed'
                                              AND p.crashes >= 2 THEN 'crashes' END)
    FROM tally t WHERE p.id = t.id;
    GET DIAGNOSTICS released = ROW_COUNT;
    UPDATE settle.queue SET owner = NULL, revision = revision + 1 WHERE owner = dead.id;
    DELETE FROM settle.node WHERE id = dead.id;
    NOTIFY settle;
    RETURN released;
END $$;

-- Whether the database went away rather than the daemon: the server has started since its last
-- heartbeat, or we have had to join again since then too.
CREATE FUNCTION settle.was_interrupted(dead settle.node, me bigint) RETURNS boolean
LANGUAGE sql AS $$
    SELECT dead.heartbeat_at < pg_catalog.pg_postmaster_start_time()
        OR EXISTS (SELECT FROM settle.node
                   WHERE id = me AND id <> instance AND started_at > dead.heartbeat_at)
$$;

-- Takes each dead node one stage further: its writer is ended, it is retired, its job connections
-- are ended, and its groups are released. Each stage must commit before the next, so the caller
-- repeats this while any is `pending`.
CREATE FUNCTION settle.take_over(me bigint, OUT pending integer, OUT dissolved integer,
                                 OUT released integer) LANGUAGE plpgsql AS $$
DECLARE
    n settle.node;
BEGIN
    pending := 0; dissolved := 0; released := 0;
    PERFORM pg_catalog.pg_advisory_xact_lock(1936028788, 2);
    FOR n IN SELECT * FROM settle.node WHERE id <> me ORDER BY id LOOP
        IF n.retired AND settle.evict(ARRAY[n.id], 'default') = 0 THEN
            released := released + settle.dissolve(n);
            dissolved := dissolved + 1;
            CONTINUE;
        ELSIF n.retired THEN
            NULL;
        ELSIF settle.writer_is_gone(n.id) THEN
            UPDATE settle.node d SET retired = true, ending = coalesce(d.ending,
                CASE WHEN settle.was_interrupted(d, me) THEN 'interrupted' ELSE 'crashed' END)
            WHERE id = n.id;
            PERFORM settle.retire(ARRAY[n.id], 'default');
        ELSIF settle.is_overdue(n) THEN
            PERFORM pg_catalog.pg_terminate_backend(a.pid)
            FROM pg_catalog.pg_stat_get_activity(n.writer_pid) a
            WHERE a.backend_start = n.writer_start;
        ELSE
            CONTINUE;
        END IF;
        pending := pending + 1;
    END LOOP;
END $$;

-- Up to `most` queues that `me` may run and that have an unowned group ready to start. It steps
-- through the index from name to name, so its cost does not grow with the backlog.
CREATE FUNCTION settle.open_queues(me bigint, most integer DEFAULT NULL) RETURNS SETOF text
LANGUAGE plpgsql STABLE AS $$
DECLARE
    found_queue text COLLATE "C" := '';
BEGIN
    WHILE most IS DISTINCT FROM 0 LOOP
        SELECT p.queue INTO found_queue FROM settle.progress p
        WHERE p.owner IS NULL AND p.settled_at IS NULL
          AND (p.due AND p.paused IS NULL)::integer = 1 AND p.queue > found_queue
        ORDER BY p.queue LIMIT 1;
        EXIT WHEN NOT FOUND;
        IF NOT EXISTS (SELECT FROM settle.queue q
                       WHERE q.name = found_queue AND (q.paused OR q.owner <> me)) THEN
            RETURN NEXT found_queue;
            most := most - 1;
        END IF;
    END LOOP;
END $$;

-- Whether some group waits only for room in `me`, and when time alone will bring more work.
CREATE FUNCTION settle.outlook(me bigint, OUT backlog boolean, OUT wake_at timestamptz)
LANGUAGE plpgsql STABLE AS $$
BEGIN
    backlog := EXISTS (SELECT FROM settle.open_queues(me, 1));
    wake_at := least(
        (SELECT greatest(start_at, rests_until) FROM settle.progress WHERE NOT due
         ORDER BY 1 LIMIT 1),
        (SELECT stop_at FROM settle.progress
         WHERE stop_at IS NOT NULL AND owner IS NULL AND settled_at IS NULL AND crashes < 6
         ORDER BY stop_at LIMIT 1));
END $$;

-- One node at a time runs a queue that has a limit, which makes the limit hold across all of them.
CREATE FUNCTION settle.claim_queues(me bigint, configured text[]) RETURNS void
LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO settle.queue (name) SELECT n FROM pg_catalog.unnest(configured) n ORDER BY n
    ON CONFLICT DO NOTHING;
    UPDATE settle.queue SET owner = CASE WHEN owner IS NULL THEN me END, revision = revision + 1
    WHERE CASE WHEN name = ANY (configured) OR concurrency > 0 OR rate > 0 THEN owner IS NULL
               ELSE owner = me END;
END $$;

-- Makes `me` the owner of up to `urgent_room` groups that have to be stopped and `room` that can
-- start, from the queues in turn. `queue_rooms` gives smaller numbers for some queues.
CREATE FUNCTION settle.adopt(me bigint, at timestamptz, urgent_room integer, room integer,
                             queue_rooms jsonb) RETURNS uuid[] LANGUAGE plpgsql AS $$
DECLARE
    ids uuid[];
BEGIN
    UPDATE settle.progress SET due = true WHERE id = ANY (ARRAY(
        SELECT id FROM settle.progress WHERE NOT due AND greatest(start_at, rests_until) <= at
        ORDER BY greatest(start_at, rests_until) LIMIT 1000 FOR UPDATE SKIP LOCKED));
    ids := ARRAY(
        SELECT id FROM settle.progress p
        WHERE stop_at <= at AND owner IS NULL AND settled_at IS NULL AND crashes < 6
          -- Undos count against a queue's limit, which only the node that runs it can keep.
          AND NOT (applied > 0 AND EXISTS (SELECT FROM settle.queue q
                                           WHERE q.name = p.queue AND q.owner <> me))
        ORDER BY stop_at LIMIT urgent_room FOR UPDATE SKIP LOCKED
    ) || ARRAY(
        SELECT ready.id FROM settle.open_queues(me) q (name) CROSS JOIN LATERAL (
            SELECT p.id, p.priority FROM settle.progress p
            WHERE p.owner IS NULL AND p.settled_at IS NULL AND p.queue = q.name COLLATE "C"
              AND (p.due AND p.paused IS NULL)::integer = 1
            ORDER BY p.priority DESC, p.id
            LIMIT least(room, (queue_rooms ->> q.name)::integer) FOR UPDATE SKIP LOCKED) ready
        ORDER BY ready.priority DESC,
                 row_number() OVER (PARTITION BY q.name ORDER BY ready.priority DESC, ready.id),
                 random()
        LIMIT room);
    UPDATE settle.progress SET owner = me, due = true WHERE id = ANY (ids);
    PERFORM settle.heed_signals(ids, me);
    RETURN ids;
END $$;

-- The instance has no more abort_on_disconnect waiters for the round. If it was the last that had
-- any, and they `vanished` rather than being answered, the round is aborted.
CREATE FUNCTION settle.untether(the_group uuid, the_round integer, the_instance bigint,
                                vanished boolean) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    others bigint[];
BEGIN
    UPDATE settle.progress SET tethers = pg_catalog.array_remove(tethers, the_instance)
    WHERE id = the_group AND round = the_round AND settled_at IS NULL RETURNING tethers INTO others;
    IF FOUND AND vanished
       AND NOT EXISTS (SELECT FROM settle.node WHERE instance = ANY (others) AND NOT retired) THEN
        PERFORM settle.order_abort(ARRAY[the_group], 'disconnected', NULL, 0);
    END IF;
END $$;
