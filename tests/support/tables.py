"""A table `items` to walk, whose column `n` counts how often each row was changed."""

from .groups import group

BUMP = "UPDATE items SET n = n + 1 WHERE {chunk}"


def make_items(db, count):
    db.sql(f"""CREATE TABLE items (id bigint PRIMARY KEY, n int NOT NULL DEFAULT 0);
               INSERT INTO items SELECT generate_series(1, {count})""")


def bump_waiting_at(row, lock=1):
    """Like BUMP, and the chunk that has this row waits for the lock."""
    return ("UPDATE items SET n = n + 1 + length(pass(CASE id WHEN "
            f"{row} THEN {lock} ELSE 0 END)::text) WHERE {{chunk}}")


def backfill(key="g", sql=BUMP, chunk=None, by=None, table="items", entry=None, **fields):
    """A group as `settle backfill` sends it. `entry` has further members of its entry."""
    walked = {"name": table, "chunk": chunk, "by": by}
    return group(key, {"sql": sql, "table": walked, **(entry or {})},
                 **{"mode": "all_settled", "concurrency": 1} | fields)


def changes(db, where="true"):
    """How many rows were changed how often: {times: rows}."""
    return dict(db.sql(f"SELECT n, count(*) FROM items WHERE {where} GROUP BY n"))
