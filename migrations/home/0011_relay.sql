-- What daemons tell each other for `watch`. Any role can hear and send a notification, so the
-- messages go through a table, and a notification only says that it is time to look there.

-- An identity column's sequence would be unlogged like its table, and a promoted standby can find
-- such a sequence unreadable.
CREATE SEQUENCE settle.relay_id;

-- Unlogged, because no node outlives a crash of the server.
CREATE UNLOGGED TABLE settle.relay (
    node   bigint NOT NULL,  -- the one that is to read it
    id     bigint NOT NULL DEFAULT pg_catalog.nextval('settle.relay_id'),
    sender bigint NOT NULL,  -- an instance
    items  text   NOT NULL,  -- a JSON array
    PRIMARY KEY (node, id)
);

-- The lock makes ids commit in order, so that a reader need never look below the last that it saw.
CREATE FUNCTION settle.relay_to_peers(the_sender bigint, the_items text) RETURNS void
LANGUAGE sql AS $$
    SELECT pg_catalog.pg_advisory_xact_lock(1936028788, 20);
    INSERT INTO settle.relay (node, sender, items)
    SELECT id, the_sender, the_items FROM settle.node WHERE instance <> the_sender AND NOT retired;
    NOTIFY settle_events;
$$;

CREATE FUNCTION settle.drop_unread_messages() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    DELETE FROM settle.relay WHERE node NOT IN (SELECT id FROM settle.node);
    RETURN NULL;
END $$;

CREATE TRIGGER drop_unread_messages AFTER DELETE ON settle.node
FOR EACH ROW EXECUTE FUNCTION settle.drop_unread_messages();
