-- Groups that wait for a daemon stand in lines: by queue and targets, then by priority (a rank), then
-- by tenant. Every query here steps through one index from key to key, so none reads a backlog.

-- `deferrals` counts how often in a row it was handed back stuck. Such groups have lines of their
-- own, where those that have been looked at least come first.
ALTER TABLE settle.progress ADD deferrals integer NOT NULL DEFAULT 0, ADD rests_since timestamptz;
UPDATE settle.progress SET deferrals = 1, rests_since = rests_until - interval '10 s'
WHERE rests_until IS NOT NULL AND NOT due;
-- The node from which a queue was taken, until it has said that it starts no more of its jobs.
ALTER TABLE settle.queue ADD leaves bigint;
DROP INDEX settle.progress_unowned;
CREATE INDEX progress_resting ON settle.progress (rests_since) WHERE rests_since IS NOT NULL;

-- The cast is for the planner, which takes a boolean AND apart and then misses the index. The names
-- of a thousand targets would not fit an index entry. `~` puts the highest priority first.
CREATE INDEX progress_unowned ON settle.progress (
    ((due AND paused IS NULL)::integer), queue, pg_catalog.hash_array_extended(targets, 0),
    least(deferrals, 1), (~priority), tenant, deferrals, id)
WHERE owner IS NULL AND settled_at IS NULL;

CREATE VIEW settle.ready AS
SELECT queue, pg_catalog.hash_array_extended(targets, 0) AS targets_hash,
       least(deferrals, 1) AS deferred, ~priority AS rank, tenant, deferrals, id, targets, priority
FROM settle.progress
WHERE owner IS NULL AND settled_at IS NULL AND (due AND paused IS NULL)::integer = 1;

DROP FUNCTION settle.open_queues, settle.outlook, settle.adopt;

-- The first group of each rank, but only of a line's 32 highest, since every group may have a
-- priority of its own. With `mine`, only of the queues that `me` may run and lines of those targets.
CREATE FUNCTION settle.first_of_ranks(me bigint, mine text[]) RETURNS SETOF settle.ready
LANGUAGE plpgsql STABLE ROWS 10 AS $$
DECLARE
    last  settle.ready := ROW('', 0, 0, 0, '', 0, NULL, NULL, 0);
    next  settle.ready;
    ranks integer;
    open  boolean;
BEGIN
    FOR step IN 1..10000 LOOP
        SELECT * INTO next FROM settle.ready r
        WHERE (r.queue, r.targets_hash, r.deferred, r.rank)
              > (last.queue, last.targets_hash, last.deferred, last.rank)
        ORDER BY r.queue, r.targets_hash, r.deferred, r.rank, r.tenant, r.deferrals, r.id LIMIT 1;
        EXIT WHEN NOT FOUND;
        IF (next.queue, next.targets_hash, next.deferred) <> (last.queue, last.targets_hash, last.deferred)
        THEN
            ranks := 0;
            open := mine IS NULL OR next.targets <@ mine AND settle.may_run(me, next.queue);
        END IF;
        last := next;
        ranks := ranks + 1;
        IF open THEN
            RETURN NEXT next;
        END IF;
        IF ranks = 32 OR NOT open THEN
            last.rank := 2147483647;
        END IF;
    END LOOP;
END $$;

CREATE FUNCTION settle.may_run(me bigint, the_queue text) RETURNS boolean LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN NOT EXISTS (SELECT FROM settle.queue WHERE name = the_queue AND (paused OR owner <> me));
END $$;

-- Whether a node with the targets `mine` may take a group that has to be stopped. If nobody has its
-- targets anybody will do, since a group that never began settles without them.
CREATE FUNCTION settle.may_stop(needed text[], deferrals integer, rests_until timestamptz, mine text[])
RETURNS boolean LANGUAGE sql STABLE AS $$
    SELECT needed <@ mine OR (deferrals > 0 AND rests_until > pg_catalog.now()) IS NOT TRUE
                             AND settle.unserved_target(needed) IS NOT NULL
$$;

-- A node that has all of these targets, if there is one: `me` rather than another.
CREATE FUNCTION settle.able_node(needed text[], me bigint) RETURNS SETOF bigint LANGUAGE sql STABLE
AS $$ SELECT node FROM settle.live_targets WHERE needed <@ targets ORDER BY node <> me LIMIT 1 $$;

CREATE FUNCTION settle.is_being_left(q settle.queue) RETURNS boolean LANGUAGE sql STABLE
AS $$ SELECT q.leaves IS NOT NULL AND EXISTS (SELECT FROM settle.node WHERE id = q.leaves) $$;

-- The limited queues of `me` whose next group only a peer can run, each with that peer. A group that
-- may have to be undone comes first, paused or not. Otherwise a queue stays while `me` has an earlier
-- group of it, or two nodes could pass it to and fro without running any.
CREATE FUNCTION settle.queues_to_pass(me bigint) RETURNS TABLE (name text, peer bigint)
LANGUAGE plpgsql STABLE AS $$
BEGIN
    IF NOT EXISTS (SELECT FROM settle.live_targets WHERE NOT targets <@ settle.targets_of(me)) THEN
        RETURN;
    END IF;
    RETURN QUERY
    WITH firsts AS MATERIALIZED (SELECT * FROM settle.first_of_ranks(me, NULL))
    SELECT q.name COLLATE "default", next.node FROM settle.queue q CROSS JOIN LATERAL (
        (SELECT true AS stopping, p.id, p.priority, able.node
         FROM settle.progress p, settle.able_node(p.targets, me) able (node)
         WHERE p.stop_at <= pg_catalog.now() AND p.owner IS NULL AND p.settled_at IS NULL
           AND p.crashes < 6 AND NOT (p.behind AND p.stopped) AND p.applied > 0 AND p.queue = q.name
         ORDER BY p.stop_at LIMIT 1)
        UNION ALL
        (SELECT false, p.id, p.priority, able.node
         FROM firsts p, settle.able_node(p.targets, me) able (node)
         WHERE p.queue = q.name AND NOT q.paused
         ORDER BY p.priority DESC, p.id LIMIT 1)
        ORDER BY stopping DESC LIMIT 1) next
    WHERE q.owner = me AND next.node <> me AND NOT settle.is_being_left(q)
      AND (next.stopping OR NOT EXISTS (
          SELECT FROM settle.progress o WHERE o.owner = me AND o.queue = q.name
          AND (next.priority, o.id) < (o.priority, next.id)));
END $$;

-- When settle.adopt will have something to do for `me`, apart from the groups that are ready.
CREATE FUNCTION settle.wake_at(me bigint) RETURNS timestamptz LANGUAGE plpgsql STABLE AS $$
DECLARE
    mine text[] := settle.targets_of(me);
BEGIN
    RETURN least(
        (SELECT pg_catalog.now() FROM settle.queues_to_pass(me) LIMIT 1),
        (SELECT greatest(start_at, rests_until) FROM settle.progress WHERE NOT due AND NOT behind
         ORDER BY 1 LIMIT 1),
        (SELECT stop_at FROM settle.progress
         WHERE stop_at <= pg_catalog.now() AND owner IS NULL AND settled_at IS NULL AND crashes < 6
           AND NOT (behind AND stopped) AND settle.may_stop(targets, deferrals, rests_until, mine)
         ORDER BY stop_at LIMIT 1),
        -- Whoever's it is: finding the next that `me` may stop could mean reading a peer's backlog.
        (SELECT stop_at FROM settle.progress
         WHERE stop_at > pg_catalog.now() AND owner IS NULL AND settled_at IS NULL AND crashes < 6
           AND NOT (behind AND stopped)
         ORDER BY stop_at LIMIT 1));
END $$;

-- Makes groups ready whose time has come, and passes on the queues that a peer has to run.
CREATE FUNCTION settle.wake(me bigint) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    UPDATE settle.progress SET due = true, rests_since = NULL WHERE id = ANY (ARRAY(
        SELECT id FROM settle.progress
        WHERE NOT due AND NOT behind AND greatest(start_at, rests_until) <= pg_catalog.now()
        ORDER BY greatest(start_at, rests_until) LIMIT 1000 FOR UPDATE SKIP LOCKED));
    UPDATE settle.queue q SET owner = passed.peer, leaves = me, revision = revision + 1
    FROM settle.queues_to_pass(me) passed WHERE q.name = passed.name;
    IF FOUND THEN
        NOTIFY settle;
    END IF;
END $$;

-- The tenants of a rank, beginning after `after` and going round once, up to the last of `most` that
-- have room. `whole`: those were all.
CREATE FUNCTION settle.go_round(head settle.ready, after text, most integer, rooms jsonb,
                                OUT tenants text[], OUT with_room integer, OUT whole boolean)
LANGUAGE plpgsql STABLE AS $$
DECLARE
    first   text COLLATE "C" := coalesce(after || pg_catalog.chr(1), '');
    lowest  text COLLATE "C" := first;
    next    text COLLATE "C";
    wrapped boolean := false;
BEGIN
    tenants := '{}';
    with_room := 0;
    LOOP
        SELECT r.tenant INTO next FROM settle.ready r
        WHERE r.queue = head.queue AND r.targets_hash = head.targets_hash
          AND r.deferred = head.deferred AND r.rank = head.rank AND r.tenant >= lowest
        ORDER BY r.tenant LIMIT 1;
        IF next IS NULL AND NOT wrapped AND first <> '' THEN
            wrapped := true;
            lowest := '';
            CONTINUE;
        END IF;
        whole := next IS NULL OR wrapped AND next >= first;
        EXIT WHEN whole OR with_room >= most;
        tenants := pg_catalog.array_append(tenants, next);
        with_room := with_room + (rooms -> next IS DISTINCT FROM '0')::integer;
        lowest := next || pg_catalog.chr(1);
    END LOOP;
END $$;

-- Makes `me` the owner of up to `urgent_room` groups that have to be stopped, and of up to `room`
-- from the `offers` in their order: see `struct offer`. The result has a row for each tenant that it
-- came to, and then one without a tenant if those were all. The groups' ids are left in a setting.
CREATE FUNCTION settle.adopt(me bigint, urgent_room integer, room integer, offers jsonb)
RETURNS TABLE (offer_number integer, visited text, more boolean) LANGUAGE plpgsql AS $$
DECLARE
    mine       text[] := settle.targets_of(me);
    urgent     uuid[];
    ids        uuid[] := '{}';
    taken      uuid[];
    offer      record;
    head       settle.ready;
    round      record;
    most       integer;
    unfinished text[] := '{}';
    line       text;
BEGIN
    urgent := ARRAY(
        SELECT id FROM settle.progress p
        WHERE stop_at <= pg_catalog.now() AND owner IS NULL AND settled_at IS NULL AND crashes < 6
          AND NOT (behind AND stopped) AND settle.may_stop(targets, deferrals, rests_until, mine)
          -- Undos count against a queue's limit, which only the node that runs it can keep.
          AND NOT (applied > 0 AND EXISTS (SELECT FROM settle.queue q
                                           WHERE q.name = p.queue AND q.owner <> me))
        ORDER BY stop_at LIMIT urgent_room FOR UPDATE SKIP LOCKED);
    offer_number := -1;
    FOR offer IN SELECT * FROM pg_catalog.jsonb_to_recordset(offers) AS o (
        queue text, targets text, deferred boolean, priority integer, after text, room integer,
        tenants integer, room_of_each integer, rooms jsonb, yields boolean)
    LOOP
        EXIT WHEN room <= 0;
        offer_number := offer_number + 1;
        head.queue := offer.queue;
        head.targets := pg_catalog.string_to_array(offer.targets, ',');
        head.targets_hash := pg_catalog.hash_array_extended(head.targets, 0);
        head.deferred := offer.deferred::integer;
        head.rank := ~offer.priority;
        line := ROW(head.queue, head.targets_hash, head.deferred);
        CONTINUE WHEN offer.yields AND line = ANY (unfinished);
        CONTINUE WHEN (head.targets <@ mine AND settle.may_run(me, head.queue)) IS NOT TRUE;

        round := settle.go_round(head, offer.after, least(offer.tenants, room), offer.rooms);
        offer.room := greatest(least(offer.room, room) / greatest(round.with_room, 1), 1);
        FOREACH visited IN ARRAY round.tenants LOOP
            most := least(offer.room, coalesce((offer.rooms -> visited)::integer, offer.room_of_each));
            taken := CASE WHEN most > 0 THEN ARRAY(
                SELECT r.id FROM settle.ready r
                WHERE r.queue = head.queue AND r.targets_hash = head.targets_hash
                  AND r.deferred = head.deferred AND r.rank = head.rank
                  AND r.tenant = visited COLLATE "C"
                ORDER BY r.deferrals, r.id LIMIT most FOR UPDATE SKIP LOCKED) ELSE '{}' END;
            ids := ids || taken;
            room := room - pg_catalog.cardinality(taken);
            more := pg_catalog.cardinality(taken) = most;
            IF more OR NOT round.whole THEN
                unfinished := pg_catalog.array_append(unfinished, line);
            END IF;
            RETURN NEXT;
        END LOOP;
        IF round.whole THEN
            visited := NULL;
            RETURN NEXT;
        END IF;
    END LOOP;
    ids := urgent || ids;
    IF ids <> '{}' THEN
        UPDATE settle.progress SET owner = me, due = true, rests_since = NULL, term = term + 1
        WHERE id = ANY (ids);
        PERFORM settle.heed_signals(ids, me);
    END IF;
    PERFORM pg_catalog.set_config('settle.adopted', ids::text, true);
END $$;
