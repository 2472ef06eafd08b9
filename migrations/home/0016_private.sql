-- Private daemons. One lasts as long as a command, and runs only the groups that the command names.
-- Any other daemon is a service.

ALTER TABLE settle.node ADD is_private boolean NOT NULL DEFAULT false;

ALTER TABLE settle.installation
    ADD has_service       boolean NOT NULL DEFAULT false,  -- one has joined, and may come back
    ADD default_elsewhere boolean NOT NULL DEFAULT false;  -- its target `default` is not the home
-- Only a service can have made a home before this transaction.
UPDATE settle.installation SET has_service = true
WHERE EXISTS (SELECT FROM settle.migration WHERE applied_at <> pg_catalog.now() AND series = 'home');

-- Nobody may count on a private daemon to take a group, a queue or a request.
CREATE OR REPLACE VIEW settle.live_targets AS
SELECT t.node, t.targets FROM settle.node_targets t JOIN settle.node n ON n.id = t.node
WHERE n.ending IS NULL AND NOT n.is_private;

-- Marks the node as private. Its only target is `default`, which it takes to be the home, so it is
-- refused where that name stands for another database or role.
CREATE FUNCTION settle.join_privately(me bigint) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    seen text := settle.identify();
    t    settle.target;
BEGIN
    UPDATE settle.node SET is_private = true WHERE id = me;
    SELECT * INTO t FROM settle.target WHERE name = 'default';
    -- In a copy of the home the name is about to stand for the copy: see settle.open_copy.
    IF settle.place_of(t.identity) = (SELECT place FROM settle.installation) THEN
        t.identity := pg_catalog.concat_ws(' ', settle.mark_of(seen), settle.place_of(seen),
                                           settle.role_of(t.identity));
    END IF;
    IF coalesce(settle.place_of(t.identity) <> settle.place_of(seen),
                (SELECT default_elsewhere FROM settle.installation)) THEN
        RAISE SQLSTATE 'SE001' USING MESSAGE =
            'this database is the home of a service whose target "default" is another database, '
            'so the same group would run in two places; use the service''s socket';
    ELSIF settle.role_of(t.identity) <> settle.role_of(seen) THEN
        RAISE SQLSTATE 'SE001' USING MESSAGE = pg_catalog.format(
            'jobs in this database run as the role "%s", and a daemon that logs in as "%s" could '
            'not take over from one that does; connect as "%1$s"',
            settle.role_of(t.identity), settle.role_of(seen));
    END IF;
END $$;

-- settle.adopt for a private daemon: it looks only at the groups `own`, of which it takes up to
-- `urgent_room` that have to be stopped and `room` that can start. It leaves alone a queue that has
-- an owner or a limit. The groups' ids are left in a setting.
CREATE FUNCTION settle.adopt_own(me bigint, own uuid[], urgent_room integer, room integer)
RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    mine    text[] := settle.targets_of(me);
    limited text[] := ARRAY(SELECT name FROM settle.queue
                            WHERE owner IS NOT NULL OR concurrency > 0 OR rate > 0);
    ids     uuid[];
BEGIN
    ids := ARRAY(
        SELECT id FROM settle.progress
        WHERE id = ANY (own) AND owner IS NULL AND settled_at IS NULL
          AND stop_at <= pg_catalog.now() AND crashes < 6 AND NOT (behind AND stopped)
          AND settle.may_stop(targets, deferrals, rests_until, mine)
          AND NOT (applied > 0 AND queue = ANY (limited))
        ORDER BY stop_at LIMIT urgent_room FOR UPDATE SKIP LOCKED);
    ids := ids || ARRAY(
        SELECT id FROM settle.progress
        WHERE id = ANY (own) AND id <> ALL (ids) AND owner IS NULL AND settled_at IS NULL
          AND (due OR NOT behind AND greatest(start_at, rests_until) <= pg_catalog.now())
          AND paused IS NULL AND targets <@ mine
          AND queue <> ALL (limited) AND settle.may_run(me, queue)
        ORDER BY priority DESC, id LIMIT room FOR UPDATE SKIP LOCKED);
    IF ids <> '{}' THEN
        UPDATE settle.progress SET owner = me, due = true, rests_since = NULL, term = term + 1
        WHERE id = ANY (ids);
        PERFORM settle.heed_signals(ids, me);
    END IF;
    PERFORM pg_catalog.set_config('settle.adopted', ids::text, true);
END $$;
