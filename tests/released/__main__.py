"""Runs some groups part of the way, kills the daemon, and dumps its databases."""

import contextlib
import json
import tempfile
from pathlib import Path
from typing import Any

from support import fails, group, insert, target, undoable, wait_until
from support.cluster import Cluster
from support.daemon import Daemon
from support.database import Database
from support.psql import run

from . import HERE, migration_digests

# Nothing may expire, however old the dump grows.
KEPT = {"retain": "forever", "concurrency": 1}
BOTH = {"targets": ["default", "other"]}

SETTLED = [
    group("fulfilled", insert("fulfilled", name="first", key="once"),
          {"call": "add", "params": [{"$result": "first.effect"}], "after": ["first"]},
          {"sql": "SELECT $1::int, $2::int", "range": {"from": 1, "to": 5, "step": 2}, "batch": 2,
           "targets": ["*"]},
          {"sql": "SELECT $1::text", "each": [["é"], [None], [{"b": 1, "a": [True]}]]},
          correlation_id="req-1", **KEPT),
    group("batched", {"sql": "SELECT pass(least($1::int, $2::int))", "batch": 32,
                      "range": {"from": 1, "to": 33, "step": 1}, **BOTH}, **KEPT),
    group("undone", undoable("undone", name="a", **BOTH), fails(after=["a"]), **KEPT),
    group("undone-on-request", undoable("request", **BOTH), **KEPT),
    group("unknown", fails(transactional=False), **KEPT),
    group("by-time", {"sql": "SELECT $1::int", "each": [[n] for n in range(9)], "batch": "auto"},
          **KEPT),
    group("joining", {"sql": "SELECT 1", "batch": 8}, tenant="acme", sequence="s", **KEPT),
    group("after", {"sql": "SELECT 1"}, after=["joining"], sequence="s", **KEPT),
    group("walked", {"sql": "UPDATE walked SET n = n WHERE {chunk}",
                     "table": {"name": "walked", "chunk": 2}}, **KEPT),
    group("queried", {"sql": "SELECT $1::int", "query": "SELECT generate_series(1, 2)"}, **KEPT),
]
UNSETTLED = [
    group("running", insert("ran", name="a", **BOTH),
          insert("running", 1, target="other", name="b", after=["a"]),
          insert("waiting", after=["b"]), **KEPT),
    group("undoing", undoable("undoing", undo_lock=2), fails(), **KEPT),
    group("paused", insert("before the pause", 3), insert("paused"), **KEPT),
]
FILED = group("filed", insert("filed"), **KEPT)

# Comments, psql's own commands, and a setting that servers before 17 do not have.
DROPPED = ("--", "\\", "SET transaction_timeout")


def dump(database: Database, path: Path) -> None:
    text = run("pg_dump", "--schema=settle", "--no-owner", "--inserts",
               database.admin_conninfo).decode()
    kept = [line for line in text.splitlines() if line and not line.startswith(DROPPED)]
    path.write_text("\n".join(kept) + "\n")


def record(daemon: Daemon, home: Database, other: Database) -> None:
    settle = daemon.start().client()
    folder = HERE / settle.info().version
    folder.mkdir(exist_ok=True)
    home.sql("CREATE TABLE walked (n int PRIMARY KEY); INSERT INTO walked VALUES (1), (2), (3)")
    settle.call("schedule_add", name="yearly", cron="30 2 1 1 *", time_zone="Europe/Berlin",
                group={"jobs": [{"sql": "SELECT 1"}]})
    settle.call("schedule_pause", name="yearly")
    for document in SETTLED:
        settle.submit(document)
    settle.call("undo", key="undone-on-request")
    with other.hold_lock(1), home.hold_lock(2, 3) as release:
        for document in UNSETTLED:
            settle.start(document)
        other.wait_for_waiter(1)
        home.wait_for_waiter(2)
        home.wait_for_waiter(3)
        settle.call("pause", key="paused")
        release(3)
        wait_until(lambda: home.value("SELECT applied FROM settle.groups WHERE key = 'paused'"))
        manifest: dict[str, Any] = {
            "migrations": migration_digests(),
            "schedules": [{name: settle.call("schedule_show", name="yearly")[name]
                           for name in ("name", "cron", "time_zone", "paused", "group")}],
            "groups": [{"document": document, "report": settle.status(document["key"])}
                       for document in SETTLED + UNSETTLED]}
        daemon.kill()
        home.submit(FILED)
        # Nothing may depend on where, or by whom, the dump was made.
        home.sql("""UPDATE settle.node SET host = 'host';
                    UPDATE settle.target SET address = 'host=host dbname=' || name;
                    UPDATE settle.spec SET submitter = 'alice';
                    UPDATE settle.job_key SET owner = 'alice';
                    UPDATE settle.schedule SET owner = 'alice';
                    UPDATE settle.action SET caller = 'alice', submitter = 'alice';
                    UPDATE settle.request SET role = 'shop'""")
        dump(home, folder / "home.sql")
        dump(other, folder / "other.sql")
    (folder / "manifest.json").write_text(json.dumps(manifest, indent=1) + "\n")
    print(f"wrote {folder}")


def main() -> None:
    with contextlib.closing(Cluster()) as cluster, tempfile.TemporaryDirectory() as name:
        home, other = cluster.new_database(), cluster.new_database()
        statements = Path(name) / "statements"
        statements.mkdir()
        (statements / "add.sql").write_text("SELECT effect('after ' || $1)")
        daemon = Daemon(Path(name) / "daemon", home.conninfo, target("other", other.conninfo),
                        statements=statements)
        with contextlib.closing(daemon):
            record(daemon, home, other)


main()
