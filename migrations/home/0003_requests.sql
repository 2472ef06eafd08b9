-- The inbox: requests that are filed from SQL, for a daemon to take up after the commit.

CREATE TABLE settle.request (
    id            bigint      GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    filed_at      timestamptz NOT NULL DEFAULT pg_catalog.clock_timestamp(),
    handled_at    timestamptz,
    node          bigint,            -- the one that has claimed it
    replayed      boolean,
    role          text        NOT NULL,
    method        text        NOT NULL CONSTRAINT method_is_known CHECK (method IN ('submit', 'abort')),
    key           text COLLATE "C",
    argument      text,              -- the group, dropped once it is accepted; or an abort's reason
    error_code    text,
    error_message text
);
CREATE INDEX request_pending ON settle.request (id) WHERE handled_at IS NULL;
CREATE INDEX request_claimed ON settle.request (node, id)
    WHERE handled_at IS NULL AND node IS NOT NULL;
CREATE INDEX request_age ON settle.request (handled_at) WHERE handled_at IS NOT NULL;
CREATE INDEX request_by_key ON settle.request (key);

-- Not current_user, which inside a SECURITY DEFINER function is the function's owner.
CREATE FUNCTION settle.caller() RETURNS text LANGUAGE sql STABLE AS $$
    SELECT coalesce(nullif(pg_catalog.current_setting('role'), 'none'), session_user)
$$;

CREATE FUNCTION settle.file_request(the_method text, the_key text, the_argument text) RETURNS bigint
LANGUAGE plpgsql AS $$
DECLARE
    filed bigint;
BEGIN
    -- Text that has no UTF-8 form must fail here, or it would fail every claim that included it.
    PERFORM convert_to(the_key, 'UTF8');
    IF octet_length(convert_to(the_argument, 'UTF8')) > 64 * 1024 * 1024 THEN
        RAISE program_limit_exceeded USING MESSAGE = 'too_large: a request is at most 64 MiB';
    END IF;
    -- settle.advance_floor relies on a filer having its transaction id before its request's id.
    PERFORM pg_current_xact_id();
    -- A key that is too long stays so, to be refused, but must fit the index.
    INSERT INTO settle.request (role, method, key, argument)
    VALUES (settle.caller(), the_method, left(the_key, 256), the_argument) RETURNING id INTO filed;
    RETURN filed;
END $$;

CREATE FUNCTION settle.submit(document json) RETURNS bigint
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF document IS NULL THEN
        RAISE null_value_not_allowed USING MESSAGE = 'settle.submit: the group is NULL';
    END IF;
    RETURN settle.file_request('submit', document ->> 'key', document::text);
END $$;

CREATE FUNCTION settle.abort(key text, reason text DEFAULT NULL) RETURNS bigint
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF key IS NULL THEN
        RAISE null_value_not_allowed USING MESSAGE = 'settle.abort: the key is NULL';
    END IF;
    RETURN settle.file_request('abort', key, reason);
END $$;

REVOKE ALL ON FUNCTION settle.submit, settle.abort, settle.file_request FROM PUBLIC;

-- Commits that notify take turns across the whole server, so of those that overlap only one rings.
-- All of them hold the shared lock, and a daemon that has been woken polls for as long as anyone
-- does. A job never rings: its daemon knows when it commits.
CREATE FUNCTION settle.ring() RETURNS trigger LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp
AS $$
BEGIN
    IF coalesce(current_setting('settle.correlation_id', true), '') = '' THEN
        PERFORM pg_advisory_xact_lock_shared(1936028788, 10);
        IF pg_try_advisory_xact_lock(1936028788, 11) THEN
            NOTIFY settle_inbox;
        END IF;
    END IF;
    RETURN NULL;
END $$;

-- Deferred, so that a transaction that stays open does not keep the bell from the others.
CREATE CONSTRAINT TRIGGER ring AFTER INSERT ON settle.request
DEFERRABLE INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION settle.ring();

CREATE FUNCTION settle.filers_are_committing() RETURNS boolean LANGUAGE sql AS $$
    SELECT CASE WHEN pg_catalog.pg_try_advisory_lock(1936028788, 10)
                THEN NOT pg_catalog.pg_advisory_unlock(1936028788, 10) ELSE true END
$$;

-- While some session holds an old snapshot, handled requests stay in the indexes of pending ones. So
-- a daemon looks only from `lowest` on, below which every request is handled or will never commit.
-- Ids commit out of order: those up to `mark` are final once no transaction up to `mark_xid` is open.
CREATE FUNCTION settle.advance_floor(INOUT lowest bigint, INOUT mark bigint, INOUT mark_xid bigint)
LANGUAGE plpgsql AS $$
DECLARE
    newest bigint;
BEGIN
    IF pg_catalog.pg_snapshot_xmin(pg_catalog.pg_current_snapshot())::text::bigint <= mark_xid THEN
        RETURN;
    END IF;
    lowest := least(mark + 1, (SELECT id FROM settle.request
                               WHERE handled_at IS NULL AND id >= lowest ORDER BY id LIMIT 1));
    newest := (SELECT id FROM settle.request WHERE id > mark ORDER BY id DESC LIMIT 1);
    -- The id must be assigned now: an earlier one would not be above every filer's.
    IF newest IS NOT NULL AND pg_catalog.pg_current_xact_id_if_assigned() IS NULL THEN
        mark := newest;
        mark_xid := pg_catalog.pg_current_xact_id()::text::bigint;
    END IF;
END $$;

-- Gives `me` the oldest pending requests apart from those that it `holds`. A key's requests are
-- with one node at a time, which takes them in order.
CREATE FUNCTION settle.claim_requests(me bigint, lowest bigint, holds bigint[], room integer,
                                      room_bytes bigint)
RETURNS SETOF settle.request LANGUAGE plpgsql AS $$
DECLARE
    peers bigint[];
BEGIN
    PERFORM FROM settle.request WHERE handled_at IS NULL AND id >= lowest AND id <> ALL (holds)
    ORDER BY id LIMIT 1;
    IF NOT FOUND THEN
        RETURN;
    END IF;
    PERFORM pg_catalog.pg_advisory_xact_lock(1936028788, 12);
    peers := ARRAY(SELECT id FROM settle.node WHERE id <> me AND NOT retired);
    RETURN QUERY
    WITH oldest AS (
        SELECT id, coalesce(octet_length(argument), 0) AS bytes FROM settle.request
        WHERE handled_at IS NULL AND id >= lowest AND id <> ALL (holds)
          AND (node IS NULL OR node <> ALL (peers))
          AND (key IS NULL OR key NOT IN (
              SELECT key FROM settle.request
              WHERE handled_at IS NULL AND node = ANY (peers) AND id >= lowest AND key IS NOT NULL))
        ORDER BY id LIMIT room
    ), claimed AS (
        UPDATE settle.request r SET node = me WHERE r.id = ANY (ARRAY(
            SELECT id FROM (SELECT id, sum(bytes) OVER (ORDER BY id) - bytes AS before FROM oldest) o
            WHERE before < room_bytes))
        RETURNING r.*)
    SELECT * FROM claimed ORDER BY id;
END $$;
