"""Every duty of the daemon, as a role that has only what docs/sql.md asks for."""

import json

import pytest

from support import (APPLIED, CANCELLED, UNDONE, group, insert, never_stops, outcomes, target,
                     undoable, wait_until)
from support.database import Database

# The last two statements are the jobs' own rights.
GRANTS = """
REVOKE ALL ON DATABASE {name} FROM PUBLIC;
GRANT CONNECT ON DATABASE {name} TO settled;
{schema};
GRANT INSERT ON effects TO settled;
GRANT USAGE ON SEQUENCE effects_id_seq TO settled
"""


@pytest.mark.parametrize("schema", ["CREATE SCHEMA settle AUTHORIZATION settled",
                                    "GRANT CREATE ON DATABASE {name} TO settled"],
                         ids=["own_schema", "create"])
def test_the_documented_grants_are_enough(start_daemon, cluster, schema):
    db, other = cluster.new_database(), cluster.new_database()
    cluster.sql("CREATE ROLE settled LOGIN")
    for database in (db, other):
        database.sql(GRANTS.format(name=database.name, schema=schema.format(name=database.name)),
                     admin=True)
    first, second = [
        start_daemon(db.conninfo_with(user="settled"), cancel_grace="50ms", prune_interval="50ms",
                     config=target("other", other.conninfo_with(user="settled"))
                     + "queue mail { concurrency = 2 }") for _ in range(2)]
    settle, peer = first.client(), second.client()
    both = {"targets": ["default", "other"]}

    assert outcomes(settle.submit(group(
        "kinds", insert("keyed", key="once", **both), {"script": "SELECT 1; SELECT effect('a')"},
        {"sql": "SELECT effect('b')", "transactional": False}, queue="mail",
        hold_while="SELECT false"))) == [APPLIED] * 4
    settle.submit(group("undone", undoable("c", **both)))
    assert outcomes(peer.call("undo", key="undone")) == [UNDONE] * 2
    brief = group("brief", insert("d", **both), retain="1ms")
    db.submit(brief, admin=True)

    with db.hold_lock(1, 2), other.hold_lock(2):
        settle.start(group("stubborn", never_stops(1)))
        db.wait_for_waiter(1)
        assert [job.wait_event for job in settle.info(activity=True).running
                if job.key == "stubborn"] == ["Lock:advisory"]
        peer.abort("stubborn")
        assert outcomes(peer.wait("stubborn")) == [CANCELLED]
        settle.start(group("orphaned", insert("e", 2, **both)))
        orphans = db.wait_for_waiter(2) + other.wait_for_waiter(2)
        first.kill()
        db.wait_until_gone(*orphans)
    assert outcomes(peer.wait("orphaned")) == [APPLIED] * 2

    wait_until(lambda: "d" in other.effects() and not peer.call("list", key_prefix="brief").groups,
               "the filed group to run and be pruned")
    audit = peer.call("reconcile")
    assert (audit.discrepancies, audit.unreachable) == ([], [])
    assert sorted(other.effects()) == ["c", "d", "e", "keyed", "undo c"]
    assert "permission denied" not in cluster.log()


@pytest.mark.parametrize("encoding", ["UTF8", "SQL_ASCII"])
def test_select_on_a_view_is_enough_where_default_privileges_are_revoked(start_daemon, cluster,
                                                                         encoding):
    cluster.new_database()
    cluster.sql(f"CREATE DATABASE shop OWNER {cluster.role} TEMPLATE template0 ENCODING {encoding}")
    db = Database(cluster, "shop")
    db.sql("""ALTER DEFAULT PRIVILEGES REVOKE EXECUTE ON FUNCTIONS FROM PUBLIC;
              ALTER DEFAULT PRIVILEGES REVOKE USAGE ON TYPES FROM PUBLIC""")
    settle = start_daemon(db.conninfo).client()
    cluster.sql("CREATE ROLE analyst")
    db.sql("""GRANT USAGE ON SCHEMA settle TO analyst;
              GRANT EXECUTE ON FUNCTION settle.submit, settle.abort TO analyst""")
    rows = {"sql": "SELECT WHERE $1 <> ''", "each": [[f"é{n}"] for n in range(40)], "batch": 40}
    with db.connect(admin=True) as analyst:
        analyst.execute("SET ROLE analyst; SET client_encoding = UTF8")
        analyst.execute("SELECT settle.abort('nothing'), settle.submit(%s)",
                        [json.dumps(group("g", rows, rows | {"key": "{1}"}))])
        wait_until(lambda: settle.call("list").groups, "the group")
        assert settle.wait("g").counts.applied == 80

        views = analyst.execute("SELECT viewname FROM pg_views WHERE schemaname = 'settle'")
        counts = {}
        for (view,) in views.fetchall():
            db.sql(f"GRANT SELECT ON settle.{view} TO analyst")
            counts[view] = len(analyst.execute(f"SELECT v::text FROM settle.{view} v").fetchall())
    assert [counts[view] for view in ("groups", "jobs", "journal", "requests")] == [1, 80, 80, 2]
