-- Tenants, and sequences: groups that run one at a time, in the order of their acceptance.
--
-- A sequence has no row of its own. It is its groups that have not settled or that hold it, by
-- `ordinal`. At most one of the unsettled ones is not `behind`. Whoever changes which groups those are
-- calls settle.advance_sequences before the commit.

ALTER TABLE settle.progress
    ADD tenant   text COLLATE "C" NOT NULL DEFAULT '',  -- empty for none
    ADD sequence text COLLATE "C",
    ADD ordinal  bigint,                                -- rises with each accept into the sequence
    -- Another group of its sequence is ahead. It stays so if the round is stopped and settles meanwhile.
    ADD behind   boolean NOT NULL DEFAULT false,
    ADD holds    boolean NOT NULL DEFAULT false;        -- groups of a higher ordinal do not start
ALTER TABLE settle.key_record
    ADD tenant text COLLATE "C" NOT NULL DEFAULT '', ADD sequence text COLLATE "C";
ALTER TABLE settle.request ADD sequence text COLLATE "C";

-- No predicate follows from another, so that each query has only one of these to choose.
CREATE INDEX progress_in_sequence ON settle.progress (sequence, ordinal) WHERE ordinal > 0;
CREATE INDEX progress_lined_up ON settle.progress (sequence, behind, ordinal)
    WHERE sequence IS NOT NULL AND settled_at IS NULL;
CREATE INDEX progress_holding ON settle.progress (sequence, ordinal) WHERE holds;
CREATE INDEX request_in_sequence ON settle.request (sequence, id)
    WHERE handled_at IS NULL AND sequence IS NOT NULL;

-- A group that is behind is not `due`, and time does not make it so. It is adopted to be stopped,
-- but only once: its undos wait until it is the head.
DROP INDEX settle.progress_sleeping, settle.progress_stopping;
CREATE INDEX progress_sleeping ON settle.progress (greatest(start_at, rests_until))
    WHERE NOT due AND NOT behind;
CREATE INDEX progress_stopping ON settle.progress (stop_at)
    WHERE stop_at IS NOT NULL AND owner IS NULL AND settled_at IS NULL AND crashes < 6
      AND NOT (behind AND stopped);

-- The locks last until the commit, so ordinals rise in the order of commit. All that a transaction
-- needs are taken at once and in one order, or two daemons' batches would deadlock.
CREATE FUNCTION settle.lock_sequences(names text[]) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    PERFORM pg_catalog.pg_advisory_xact_lock(1936028789, hash)
    FROM (SELECT DISTINCT pg_catalog.hashtext(name) AS hash FROM pg_catalog.unnest(names) name
          ORDER BY hash) hashes;
END $$;

-- 0 if the sequence has no group. A pruned group cannot come back, so its ordinal is free again.
CREATE FUNCTION settle.last_ordinal(name text) RETURNS bigint LANGUAGE plpgsql STABLE STRICT AS $$
BEGIN
    RETURN coalesce((SELECT ordinal FROM settle.progress WHERE sequence = name AND ordinal > 0
                     ORDER BY ordinal DESC LIMIT 1), 0);
END $$;

-- The group that the others wait for, or NULL: the one that may run, or else the first that holds
-- the sequence. Only before settle.advance_sequences can it be one that is behind.
CREATE FUNCTION settle.head_of(name text) RETURNS settle.progress
LANGUAGE plpgsql STABLE STRICT AS $$
DECLARE
    head   settle.progress;
    holder settle.progress;
BEGIN
    SELECT * INTO head FROM settle.progress WHERE sequence = name AND settled_at IS NULL
    ORDER BY behind, ordinal LIMIT 1;
    IF head.behind IS NOT FALSE THEN
        SELECT * INTO holder FROM settle.progress WHERE sequence = name AND holds
        ORDER BY ordinal LIMIT 1;
        IF FOUND AND (head.id IS NULL OR holder.ordinal < head.ordinal) THEN
            RETURN holder;
        END IF;
    END IF;
    RETURN head;
END $$;

-- The head's key, its submitter, and whether it has settled.
CREATE FUNCTION settle.describe_head(name text, OUT key text, OUT submitter text, OUT settled boolean)
LANGUAGE plpgsql STABLE STRICT AS $$
DECLARE
    head settle.progress := settle.head_of(name);
BEGIN
    SELECT s.key, s.submitter, head.settled_at IS NOT NULL INTO key, submitter, settled
    FROM settle.spec s WHERE s.id = head.id;
END $$;

-- Lets the next group of each sequence start, if nothing is ahead of it any more. Returns whether
-- there was one. Peers are woken if `me` cannot run it.
CREATE FUNCTION settle.advance_sequences(me bigint, names text[]) RETURNS boolean
LANGUAGE plpgsql AS $$
DECLARE
    next_name text;
    head      settle.progress;
    advanced  boolean := false;
BEGIN
    FOR next_name IN SELECT DISTINCT pg_catalog.unnest(names) LOOP
        head := settle.head_of(next_name);
        CONTINUE WHEN (head.behind AND head.settled_at IS NULL) IS NOT TRUE;
        advanced := true;
        -- Only `run_at` keeps it back. A start that the clock has been set back over has come.
        UPDATE settle.progress p
        SET behind = false, ordered = owner IS NOT NULL,
            due = due OR start_at <= pg_catalog.now()
                  OR start_at IS DISTINCT FROM (SELECT run_at FROM settle.spec s WHERE s.id = p.id)
        WHERE id = head.id RETURNING ordered INTO head.ordered;
        IF head.ordered OR EXISTS (SELECT FROM settle.queue WHERE name = head.queue AND owner <> me)
           OR NOT EXISTS (SELECT FROM settle.live_targets
                          WHERE node = me AND head.targets <@ targets) THEN
            NOTIFY settle;
        END IF;
    END LOOP;
    RETURN advanced;
END $$;

-- Returns whether the group had settled and held its sequence.
CREATE FUNCTION settle.cease_holding(the_group uuid) RETURNS boolean LANGUAGE plpgsql AS $$
BEGIN
    -- The cast keeps the planner from the index of all groups that hold.
    UPDATE settle.progress SET holds = false
    WHERE id = the_group AND (holds AND settled_at IS NOT NULL)::integer = 1;
    RETURN FOUND;
END $$;

-- Passes over the group with `the_key`, or if that is NULL over the head, provided that it holds
-- the sequence. With the head go up to `most` right behind it that were stopped while they waited.
-- `the_submitter` is NULL for an admin.
CREATE FUNCTION settle.pass_over(name text, the_key text, the_submitter text, most integer,
                                 OUT known boolean, OUT forbidden boolean, OUT unsettled boolean,
                                 OUT passed_key text, OUT passed integer) LANGUAGE plpgsql AS $$
DECLARE
    head       settle.progress := settle.head_of(name);
    chosen     record;
    later      record;
    next_ordinal bigint;
BEGIN
    passed := 0;
    SELECT p.id, p.sequence, p.settled_at, s.key, s.submitter INTO chosen
    FROM settle.progress p JOIN settle.spec s USING (id)
    WHERE id = CASE WHEN the_key IS NOT NULL THEN (SELECT id FROM settle.spec WHERE key = the_key)
                    WHEN head.settled_at IS NOT NULL THEN head.id END;
    known := CASE WHEN the_key IS NULL THEN settle.last_ordinal(name) > 0
                  ELSE chosen.sequence = name END;
    forbidden := chosen.submitter <> the_submitter;
    unsettled := chosen.id IS NOT NULL AND chosen.settled_at IS NULL;
    IF forbidden OR known IS NOT TRUE OR NOT settle.cease_holding(chosen.id) THEN
        RETURN;
    END IF;
    passed := 1;
    passed_key := chosen.key;
    IF chosen.id <> head.id THEN
        RETURN;
    END IF;
    SELECT ordinal INTO next_ordinal FROM settle.progress WHERE sequence = name AND settled_at IS NULL
    ORDER BY behind, ordinal LIMIT 1;
    FOR later IN
        SELECT id, ordinal, behind, (SELECT submitter FROM settle.spec WHERE id = p.id)
        FROM settle.progress p WHERE sequence = name AND holds ORDER BY ordinal LIMIT most
    LOOP
        EXIT WHEN later.ordinal >= next_ordinal OR NOT later.behind OR later.submitter <> the_submitter;
        passed := passed + settle.cease_holding(later.id)::integer;
    END LOOP;
END $$;

CREATE VIEW settle.held_sequences AS
SELECT p.sequence, s.key, s.submitter AS "user", p.queue, nullif(p.tenant, '') AS tenant,
       p.settled_at AS held_since, p.unknown,
       (SELECT count(*) FROM settle.progress w WHERE w.sequence = p.sequence AND w.settled_at IS NULL)
           AS groups_behind,
       p.id AS group_id
FROM (SELECT DISTINCT ON (sequence) sequence, id, queue, tenant, settled_at, unknown
      FROM settle.progress WHERE holds ORDER BY sequence, ordinal) p
JOIN settle.spec s USING (id)
WHERE NOT EXISTS (SELECT FROM settle.progress r
                  WHERE r.sequence = p.sequence AND r.settled_at IS NULL AND NOT r.behind OFFSET 0);

-- Only an unsettled group has an owner. `settled` is spelled so that a search for NOT settled can
-- use the partial indexes on that column.
CREATE OR REPLACE VIEW settle.groups AS
SELECT s.key, s.correlation_id, s.mode, p.queue, p.priority, s.submitter AS "user", p.round,
       p.verdict, p.owner IS NULL AND (p.owner IS NOT NULL OR p.settled_at IS NOT NULL) AS settled,
       p.paused IS NOT NULL AND p.settled_at IS NULL AS paused, p.winner,
       CASE WHEN p.reason_code IS NOT NULL THEN pg_catalog.jsonb_build_object(
           'code', p.reason_code, 'job', p.reason_job, 'sqlstate', p.reason_sqlstate,
           'message', p.reason_message) END AS reason,
       p.total, p.waiting, p.running, p.fulfilled, p.rejected, p.cancelled,
       p.applied, p.undone, p.unknown,
       s.accepted_at, s.run_at, p.verdict_at, p.settled_at, s.id AS group_id, NULL::text AS erased,
       p.verdict = 'rejected'
           OR (s.mode = 'all_settled' AND p.winner IS NULL AND (p.rejected > 0 OR p.cancelled > 0))
           AS failed,
       nullif(p.tenant, '') AS tenant, p.sequence, p.holds AS holds_sequence
FROM settle.spec s JOIN settle.progress p USING (id)
WHERE NOT p.pruning
UNION ALL
SELECT s.key, s.correlation_id, s.mode, r.queue, r.priority, s.submitter, r.round,
       r.verdict, true, false, r.winner,
       CASE WHEN r.reason_code IS NOT NULL THEN pg_catalog.jsonb_build_object(
           'code', r.reason_code, 'job', r.reason_job, 'sqlstate', r.reason_sqlstate,
           'message', NULL) END,
       r.total, 0, 0, r.fulfilled, r.rejected, r.cancelled, r.applied, r.undone, 0,
       s.accepted_at, s.run_at, r.verdict_at, r.settled_at, s.id, r.erased,
       r.verdict = 'rejected' OR (s.mode = 'all_settled' AND (r.rejected > 0 OR r.cancelled > 0)),
       nullif(r.tenant, ''), r.sequence, false
FROM settle.spec s JOIN settle.key_record r USING (id);

DROP FUNCTION settle.file_request, settle.claim_requests;

-- A name that is too long stays so, to be refused, but must fit an index. In SQL_ASCII the pattern
-- counts bytes, and goes on to the end of a character.
CREATE FUNCTION settle.cut_name(name text) RETURNS text LANGUAGE sql IMMUTABLE
AS $$ SELECT coalesce(substring(name FROM $e$^.{255}.[\x80-\xbf]{0,3}$e$), name) $$;

CREATE FUNCTION settle.file_request(the_method text, the_key text, the_argument text,
                                    the_sequence text DEFAULT NULL) RETURNS bigint
LANGUAGE plpgsql AS $$
DECLARE
    filed bigint;
BEGIN
    -- Text that has no UTF-8 form must fail here, or it would fail every claim that included it.
    PERFORM convert_to(the_key, 'UTF8'), convert_to(the_sequence, 'UTF8'),
            convert_to(settle.caller(), 'UTF8');
    IF octet_length(convert_to(the_argument, 'UTF8')) > 64 * 1024 * 1024 THEN
        RAISE program_limit_exceeded USING MESSAGE = 'too_large: a request is at most 64 MiB';
    END IF;
    -- settle.advance_floor relies on a filer having its transaction id before its request's id.
    PERFORM pg_current_xact_id();
    INSERT INTO settle.request (role, method, key, sequence, argument)
    VALUES (settle.caller(), the_method, settle.cut_name(the_key), settle.cut_name(the_sequence),
            the_argument)
    RETURNING id INTO filed;
    RETURN filed;
END $$;
REVOKE ALL ON FUNCTION settle.file_request FROM PUBLIC;

CREATE OR REPLACE FUNCTION settle.submit(document json) RETURNS bigint
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    readable json := settle.readable(document::text);
BEGIN
    IF document IS NULL THEN
        RAISE null_value_not_allowed USING MESSAGE = 'settle.submit: the group is NULL';
    END IF;
    RETURN settle.file_request('submit', readable ->> 'key', document::text, readable ->> 'sequence');
END $$;

-- Leaves a request that `me` cannot serve to its peers, with those for its key or its sequence that
-- come after it.
CREATE FUNCTION settle.pass_request(me bigint, the_id bigint, why text) RETURNS void
LANGUAGE sql AS $$
    UPDATE settle.request
    SET node = NULL, passed_by = passed_by || me, passed_at = coalesce(passed_at, pg_catalog.now()),
        error_message = why
    WHERE id = the_id AND handled_at IS NULL AND node = me;
    UPDATE settle.request r SET node = NULL FROM settle.request passed
    WHERE passed.id = the_id AND (r.key = passed.key OR r.sequence = passed.sequence)
      AND r.id > the_id AND r.handled_at IS NULL AND r.node = me;
    NOTIFY settle_inbox;
$$;

-- Gives `me` the oldest pending requests apart from those that it `holds`. The requests for one key,
-- and those for one sequence, are with one node at a time, which takes them in order. One that `me`
-- has passed on comes back to it only to be refused.
CREATE FUNCTION settle.claim_requests(me bigint, lowest bigint, holds bigint[], room integer,
                                      room_bytes bigint, wait_ms bigint)
RETURNS SETOF settle.request LANGUAGE plpgsql AS $$
DECLARE
    skipped_max CONSTANT integer := 10000;
    peers   bigint[];
    ids     bigint[] := '{}';
    offered record;
    skipped boolean := false;
BEGIN
    PERFORM FROM settle.request WHERE handled_at IS NULL AND id >= lowest AND id <> ALL (holds)
    ORDER BY id LIMIT 1;
    IF NOT FOUND THEN
        RETURN;
    END IF;
    PERFORM pg_catalog.pg_advisory_xact_lock(1936028788, 12);
    peers := ARRAY(SELECT id FROM settle.node WHERE id <> me AND NOT retired);
    FOR offered IN
        WITH barred AS MATERIALIZED (
            SELECT key, sequence FROM settle.request
            WHERE handled_at IS NULL AND node = ANY (peers) AND id >= lowest
            UNION ALL
            SELECT key, sequence FROM settle.request
            WHERE handled_at IS NULL AND passed_by IS NOT NULL AND me = ANY (passed_by)
              AND id >= lowest AND NOT settle.is_unserved(passed_by, passed_at, wait_ms))
        SELECT id, key, sequence, coalesce(octet_length(argument), 0) AS bytes,
               EXISTS (SELECT FROM barred WHERE sequence IS NOT NULL) AS beside_barred_sequence
        FROM settle.request
        WHERE handled_at IS NULL AND id >= lowest AND id <> ALL (holds)
          AND (node IS NULL OR node <> ALL (peers))
          AND (key IS NULL OR key NOT IN (SELECT key FROM barred WHERE key IS NOT NULL))
          AND (sequence IS NULL
               OR sequence NOT IN (SELECT sequence FROM barred WHERE sequence IS NOT NULL))
        ORDER BY id LIMIT room + skipped_max
    LOOP
        EXIT WHEN pg_catalog.cardinality(ids) >= room OR room_bytes <= 0;
        -- A request that waits for its key keeps back the rest of its sequence, and the reverse.
        IF offered.sequence IS NOT NULL OR offered.beside_barred_sequence OR skipped THEN
            -- The pairs keep the planner from walking all pending requests by id.
            IF (SELECT id <> ALL (ids) FROM settle.request
                WHERE (sequence, id) >= (offered.sequence, lowest) AND sequence IS NOT NULL
                  AND (sequence, id) < (offered.sequence, offered.id)
                  AND handled_at IS NULL AND id <> ALL (holds)
                ORDER BY sequence DESC, id DESC LIMIT 1)
               OR EXISTS (SELECT FROM (SELECT id, handled_at FROM settle.request
                                       WHERE key = offered.key OFFSET 0) same_key
                          WHERE handled_at IS NULL AND id < offered.id AND id <> ALL (holds || ids))
            THEN
                skipped := true;
                CONTINUE;
            END IF;
        END IF;
        ids := pg_catalog.array_append(ids, offered.id);
        room_bytes := room_bytes - offered.bytes;
    END LOOP;
    RETURN QUERY
    WITH claimed AS (UPDATE settle.request r SET node = me WHERE r.id = ANY (ids) RETURNING r.*)
    SELECT * FROM claimed ORDER BY id;
END $$;
