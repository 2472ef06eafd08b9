-- Which node runs each queue that has a limit. One at a time does, so the limit holds across all.

DROP FUNCTION settle.claim_queues;

-- Gives `me` the limited queues that have no owner, and takes from it those that have no limit.
-- `configured` are the queues to which its configuration gives one, and `new` those of them that may
-- need a row. With its column named, the INSERT fails while a restore has yet to make the primary key.
CREATE FUNCTION settle.claim_queues(me bigint, configured text[], new text[]) RETURNS void
LANGUAGE plpgsql AS $$
BEGIN
    IF NOT EXISTS (SELECT FROM settle.node WHERE id = me AND ending IS NULL) THEN
        RETURN;
    END IF;
    INSERT INTO settle.queue (name) SELECT n FROM pg_catalog.unnest(new) n ORDER BY n
    ON CONFLICT (name) DO NOTHING;
    UPDATE settle.queue SET owner = CASE WHEN owner IS NULL THEN me END, revision = revision + 1
    WHERE CASE WHEN name IN (SELECT pg_catalog.unnest(configured)) OR concurrency > 0 OR rate > 0
               THEN owner IS NULL ELSE owner = me END;
    IF FOUND THEN
        NOTIFY settle;
    END IF;
END $$;

-- Moves limited queues to `me` from each peer that has at least two more. A peer with a target that
-- `me` lacks keeps its queues, or they would be passed back to it for ever.
CREATE FUNCTION settle.spread_queues(me bigint, configured text[]) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    peer record;
BEGIN
    FOR peer IN
        SELECT q.owner, count(*) AS queues
        FROM settle.queue q JOIN settle.live_targets t ON t.node = q.owner
        WHERE q.owner <> me AND t.targets <@ (SELECT targets FROM settle.live_targets WHERE node = me)
        GROUP BY q.owner ORDER BY count(*) DESC
    LOOP
        UPDATE settle.queue SET owner = me, leaves = owner, revision = revision + 1
        WHERE owner = peer.owner AND name IN (
            SELECT name FROM settle.queue q
            WHERE owner = peer.owner AND NOT settle.is_being_left(q)
              AND (name IN (SELECT pg_catalog.unnest(configured)) OR concurrency > 0 OR rate > 0)
            ORDER BY name DESC
            LIMIT greatest(peer.queues - (SELECT count(*) FROM settle.queue WHERE owner = me), 0) / 2);
        IF FOUND THEN
            NOTIFY settle;
        END IF;
    END LOOP;
END $$;

-- Deletes those of the queues that `me` runs and that no operator has changed. The sum of all
-- revisions must only ever rise, so theirs go to a row with no name.
CREATE FUNCTION settle.forget_queues(me bigint, names text[]) RETURNS void LANGUAGE sql AS $$
    WITH gone AS (
        DELETE FROM settle.queue
        WHERE name = ANY (names) AND owner = me AND NOT paused AND concurrency = 0 AND rate = 0
          AND leaves IS NULL
        RETURNING revision)
    INSERT INTO settle.queue AS q (name, revision)
    SELECT '', sum(revision) + 1 FROM gone HAVING count(*) > 0
    ON CONFLICT (name) DO UPDATE SET revision = q.revision + excluded.revision
$$;
