-- Which installation this home is, which database each target's name stands for, and which daemon
-- can serve what.

CREATE TABLE settle.installation (
    only_row boolean NOT NULL PRIMARY KEY DEFAULT true CHECK (only_row),
    id       uuid    NOT NULL,
    place    text    NOT NULL  -- where a daemon last found the home
);
INSERT INTO settle.installation (id, place) VALUES (pg_catalog.gen_random_uuid(), settle.place());

-- A name is bound to a database and a role when its first job is due.
CREATE TABLE settle.target (
    name          text COLLATE "C" NOT NULL PRIMARY KEY,
    identity      text    NOT NULL,              -- as settle.identify gives it there
    address       text    NOT NULL,              -- the hosts, database and role of its conninfo
    confirmed     boolean NOT NULL DEFAULT true, -- false in a copy of the home, until it is moved
    former_places text[]  NOT NULL DEFAULT '{}',
    replaced_at   timestamptz,                   -- when it last moved without its journal
    replaced_to   uuid                           -- the newest group at that time
);

-- Apart from settle.node, whose row must be free for the heartbeat while a write of this one waits.
CREATE TABLE settle.node_targets (
    node      bigint NOT NULL PRIMARY KEY,
    targets   text[] NOT NULL,  -- it takes the groups that name no others
    in_use    text[] NOT NULL,  -- it may have jobs there, so they cannot be moved
    own_table oid    NOT NULL   -- differs from tableoid once the home has been restored
);

-- `left_by` is a target that has moved away from the group's effects, where `replaced_at` does not
-- show that: the group had yet to settle, or the clock had been set back.
ALTER TABLE settle.progress ADD targets text[] NOT NULL DEFAULT '{default}', ADD left_by text;
UPDATE settle.progress p SET targets = bound.names
FROM settle.spec s, LATERAL (
    SELECT ARRAY(SELECT DISTINCT name #>> '{}'
                 FROM pg_catalog.jsonb_path_query(s.bindings::jsonb, '$.entries[*].targets[*]') name)
           AS names) bound
WHERE s.id = p.id AND bound.names <> '{default}';

ALTER TABLE settle.request
    ADD passed_by bigint[],     -- nodes that lack one of its targets or statements
    ADD passed_at timestamptz;  -- when the first of them found that

CREATE FUNCTION settle.mark_of(identity text) RETURNS text LANGUAGE sql IMMUTABLE
AS $$ SELECT pg_catalog.split_part(identity, ' ', 1) $$;

CREATE FUNCTION settle.place_of(identity text) RETURNS text LANGUAGE sql IMMUTABLE
AS $$ SELECT pg_catalog.split_part(identity, ' ', 2) $$;

CREATE FUNCTION settle.role_of(identity text) RETURNS text LANGUAGE sql IMMUTABLE
AS $$ SELECT pg_catalog.regexp_replace(identity, '^\S+ \S+ ', '') $$;

-- Makes a home that is a copy fit to use. Its original may still be at work, so its other targets
-- wait for an operator's word, unless the daemon has `followed` it here from the original.
CREATE FUNCTION settle.open_copy(followed boolean) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    was     text;
    counter record;
BEGIN
    SELECT place INTO was FROM settle.installation WHERE place <> settle.place() FOR UPDATE;
    IF FOUND THEN
        UPDATE settle.installation SET place = settle.place();
        DELETE FROM settle.target WHERE settle.place_of(identity) = was;
        UPDATE settle.target SET confirmed = confirmed AND followed;
    END IF;
    -- Logical replication copies no sequence. Two clusters from one image can even share a place.
    FOR counter IN
        SELECT attrelid::regclass AS relation, attname,
               pg_catalog.pg_get_serial_sequence(attrelid::regclass::text, attname)::regclass AS id
        FROM pg_catalog.pg_attribute JOIN pg_catalog.pg_class c ON c.oid = attrelid
        WHERE relnamespace = 'settle'::regnamespace AND attidentity <> ''
    LOOP
        CONTINUE WHEN was IS NULL AND pg_catalog.pg_sequence_last_value(counter.id) IS NOT NULL;
        EXECUTE pg_catalog.format(
            'SELECT pg_catalog.setval($1, max(%1$I)) FROM %2$s'
            ' HAVING max(%1$I) > coalesce(pg_catalog.pg_sequence_last_value($1), 0)',
            counter.attname, counter.relation) USING counter.id;
    END LOOP;
END $$;

CREATE VIEW settle.live_targets AS
SELECT t.node, t.targets FROM settle.node_targets t JOIN settle.node n ON n.id = t.node
WHERE n.ending IS NULL;

CREATE FUNCTION settle.targets_of(me bigint) RETURNS text[] LANGUAGE sql STABLE
AS $$ SELECT targets FROM settle.node_targets WHERE node = me $$;

-- Records which targets `me` has, and asks for the use of those in `names`, where it has found
-- `identities`. False: the home has been restored since the node joined.
CREATE FUNCTION settle.declare_targets(me bigint, offered text[], names text[], identities text[],
                                       addresses text[]) RETURNS boolean LANGUAGE plpgsql AS $$
DECLARE
    granted text[];
BEGIN
    PERFORM pg_catalog.pg_advisory_xact_lock_shared(1936028788, 30);
    INSERT INTO settle.target (name, identity, address)
    SELECT * FROM unnest(names, identities, addresses) ORDER BY 1
    -- Naming the column makes this fail while a restore has yet to make the primary key.
    ON CONFLICT (name) DO NOTHING;
    granted := ARRAY(SELECT name FROM unnest(names, identities) asked (name, identity)
                     JOIN settle.target USING (name, identity) WHERE confirmed ORDER BY 1);
    offered := ARRAY(SELECT unnest(offered)
                     EXCEPT (SELECT unnest(names) EXCEPT SELECT unnest(granted))
                     EXCEPT SELECT name FROM settle.target WHERE NOT confirmed ORDER BY 1);
    IF NOT EXISTS (SELECT FROM settle.node_targets
                   WHERE node = me AND targets = offered AND in_use = granted) THEN
        DELETE FROM settle.node_targets WHERE node IN (
            SELECT node FROM settle.node_targets t
            WHERE NOT EXISTS (SELECT FROM settle.node WHERE id = t.node) FOR UPDATE SKIP LOCKED);
        INSERT INTO settle.node_targets VALUES (me, offered, granted, 'settle.node_targets'::regclass)
        ON CONFLICT (node) DO UPDATE SET targets = offered, in_use = granted;
        UPDATE settle.target t SET address = asked.address
        FROM unnest(names, addresses) asked (name, address)
        WHERE t.name = asked.name AND t.name = ANY (granted) AND t.address <> asked.address;
    END IF;
    RETURN (SELECT own_table = tableoid FROM settle.node_targets WHERE node = me);
END $$;

-- What keeps a daemon from going on unasked with the database that it has found under the name, or
-- NULL. A copy that answers where the original did is a failover, unless the name has left it before.
CREATE FUNCTION settle.difference(t settle.target, seen text, the_address text) RETURNS text
LANGUAGE sql AS $$
    SELECT CASE
        WHEN NOT t.confirmed
            THEN 'the home is a copy, and its original may still be running jobs on this target'
        WHEN settle.mark_of(seen) IS DISTINCT FROM settle.mark_of(t.identity)
            THEN pg_catalog.format('its database does not have the journal of the one that this '
                                   'name stands for (%s)', t.address)
        WHEN settle.role_of(seen) <> settle.role_of(t.identity)
            THEN pg_catalog.format('its jobs would run as the role "%s", not as "%s"',
                                   settle.role_of(seen), settle.role_of(t.identity))
        WHEN the_address <> t.address OR settle.place_of(seen) = ANY (t.former_places)
            THEN pg_catalog.format('its database is a copy of the one that this name stands for '
                                   '(%s)', t.address)
    END
$$;

-- Binds the name to the database and role that were `seen`. The manner is `follow` for a daemon
-- that acts by itself, and `move` or `force` for an operator. The outcome is `same`, `moved`, or
-- why not: `differs`, `in_use`, `unfinished` or `stale`. `newest` is the last group in its journal.
CREATE FUNCTION settle.move_target(the_name text, seen text, newest uuid, the_address text,
                                   manner text,
                                   OUT outcome text, OUT reason text) LANGUAGE plpgsql AS $$
DECLARE
    t             settle.target;
    has_journal   boolean;
    same_database boolean;
BEGIN
    PERFORM pg_catalog.pg_advisory_xact_lock(1936028788, 30);
    SELECT * INTO t FROM settle.target WHERE name = the_name;
    outcome := 'same';
    IF t.name IS NULL OR t.confirmed AND t.identity = seen THEN
        RETURN;
    END IF;
    has_journal := settle.mark_of(seen) = settle.mark_of(t.identity);
    same_database := has_journal AND settle.place_of(seen) = settle.place_of(t.identity);

    outcome := 'differs';
    reason := CASE manner WHEN 'follow' THEN settle.difference(t, seen, the_address) END;
    IF reason IS NULL THEN
        outcome := 'in_use';
        SELECT pg_catalog.format('the daemon with pid %s on %s still uses the old database (%s), or '
                                 'has a commit in doubt there', n.pid, n.host, t.address)
        INTO reason FROM settle.node n JOIN settle.node_targets u ON u.node = n.id
        WHERE the_name = ANY (u.in_use) LIMIT 1;
    END IF;
    -- Only the old journal can say what an earlier owner of a group has committed.
    IF reason IS NULL AND NOT same_database AND manner <> 'force' THEN
        outcome := 'unfinished';
        SELECT pg_catalog.format('the group "%s" has begun in the old database (%s) and is not '
                                 'settled', s.key, t.address)
        INTO reason FROM (SELECT * FROM settle.progress WHERE owner IS NOT NULL UNION ALL
                          SELECT * FROM settle.progress WHERE owner IS NULL AND settled_at IS NULL) p
        JOIN settle.spec s USING (id)
        WHERE the_name = ANY (p.targets)
          AND (p.past_owners IS NOT NULL OR NOT has_journal AND (p.waiting < p.total OR p.round > 1))
        LIMIT 1;
    END IF;
    IF reason IS NULL AND has_journal AND NOT same_database AND manner <> 'force' THEN
        outcome := 'stale';
        SELECT pg_catalog.format('its database is a copy that lacks what the group "%s" committed in '
                                 'the old one (%s)', s.key, t.address)
        INTO reason FROM settle.progress p JOIN settle.spec s USING (id)
        WHERE p.id > greatest(newest, t.replaced_to, '00000000-0000-0000-0000-000000000000')
          AND the_name = ANY (p.targets) AND p.fulfilled > 0 AND NOT p.pruning
          AND (p.fulfilled = p.total OR p.targets = ARRAY[the_name])
        LIMIT 1;
    END IF;
    IF reason IS NULL THEN
        outcome := 'moved';
        UPDATE settle.target SET identity = seen, address = the_address, confirmed = true,
            former_places = pg_catalog.array_remove(former_places || settle.place_of(identity),
                                                    settle.place_of(seen))
        WHERE name = the_name;
    END IF;
    IF reason IS NULL AND NOT has_journal THEN
        UPDATE settle.target SET replaced_at = greatest(replaced_at, pg_catalog.now()),
            replaced_to = (SELECT id FROM settle.spec ORDER BY id DESC LIMIT 1)
        WHERE name = the_name;
        UPDATE settle.progress SET left_by = the_name
        WHERE the_name = ANY (targets) AND (applied > 0 OR unknown > 0)
          AND coalesce(settled_at >= pg_catalog.now(), true);
    END IF;
END $$;

-- NULL if some node has all of these targets. Otherwise the one that the fewest have.
CREATE FUNCTION settle.unserved_target(needed text[]) RETURNS text LANGUAGE plpgsql STABLE AS $$
BEGIN
    IF EXISTS (SELECT FROM settle.live_targets WHERE needed <@ targets) THEN
        RETURN NULL;
    END IF;
    RETURN (SELECT name FROM pg_catalog.unnest(needed) name
            ORDER BY (SELECT count(*) FROM settle.live_targets WHERE name = ANY (targets)), name
            LIMIT 1);
END $$;

-- Whether every node has passed the request on, and it has waited for another long enough. A
-- big step of the clock ends that wait, also a step back, which would otherwise prolong it.
CREATE FUNCTION settle.is_unserved(passed_by bigint[], passed_at timestamptz, wait_ms bigint)
RETURNS boolean LANGUAGE sql STABLE AS $$
    SELECT coalesce(greatest(pg_catalog.now() - passed_at, passed_at - pg_catalog.now())
                        >= wait_ms * interval '1 ms'
                    AND passed_by @> ARRAY(SELECT node FROM settle.live_targets), false)
$$;

CREATE INDEX request_passed ON settle.request (id) WHERE handled_at IS NULL AND passed_by IS NOT NULL;
