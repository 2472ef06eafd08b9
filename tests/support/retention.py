"""Looks at what Settle has stored, and makes it expire early."""


def traces(db, text):
    """The tables of Settle's that mention the text anywhere."""
    return [table for table in db.settle_tables()
            if db.sql(f"SELECT 1 FROM {table} t WHERE strpos(t::text, %s) > 0 LIMIT 1", text)]


def id_of(db, key):
    return db.value("SELECT group_id::text FROM settle.groups WHERE key = %s", key)


def expire(db, key):
    db.sql("UPDATE settle.progress SET expires_at = now() - interval '1min' WHERE id = %s",
           id_of(db, key))
