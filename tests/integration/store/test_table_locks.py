"""A long lock on one of Settle's tables, as VACUUM FULL takes, delays work and loses none."""

import re
import time

import pytest

from support import APPLIED, ROOT, counted, group, insert, outcomes, target

LEASE_S = 1


def tables_of(series):
    text = "".join(path.read_text() for path in sorted((ROOT / "migrations" / series).iterdir()))
    return re.findall(r"^CREATE (?:UNLOGGED )?TABLE settle\.(\w+)", text, re.MULTILINE)


JOURNAL_TABLES = ["migration", *tables_of("journal")]
# Those by which daemons watch each other and share out work.
TABLES_OF_PEERS = ["node", "node_targets", "progress", "queue", "request", "relay", "fence",
                   "backend"]


def most_backends(db, seconds):
    """How many there are at most, over that time."""
    most, end = 0, time.monotonic() + seconds
    while time.monotonic() < end:
        most = max(most, db.value("SELECT count(*) FROM pg_stat_activity, pg_sleep(0.1)"
                                  " WHERE datname = current_database()"
                                  " AND application_name <> 'test'", admin=True))
    return most


def newcomers(**fields):
    """Between them, they write to every table that a job does."""
    rows = {"sql": "SELECT left(effect($1), 0)", "each": [[f"row{i}"] for i in range(32)]}
    return [group("plain", insert("plain", timeout="2s", **fields)),
            group("keyed", insert("keyed", key="k", timeout="2s", **fields)),
            group("bare", insert("bare", transactional=False, timeout="2s", **fields)),
            group("batch", rows | {"batch": 32, "timeout": "2s"} | fields, signals=["s"])]


def assert_all_applied_once(settle, requests, db, others):
    for request in requests:
        assert set(outcomes(settle.receive(request))) == {APPLIED}
    assert sorted(db.effects()) == sorted(
        ["plain", "keyed", "bare", *others, *(f"row{i}" for i in range(32))])


@pytest.mark.parametrize("table, daemon_count",
                         [(table, 1) for table in JOURNAL_TABLES + tables_of("home")]
                         + [(table, 3) for table in TABLES_OF_PEERS])
def test_jobs_outlast_a_lock_in_the_home(start_daemon, db, table, daemon_count):
    clients = [start_daemon(lease=f"{LEASE_S}s", connections=6, prune_interval="500ms").client()
               for _ in range(daemon_count)]
    nodes = [client.info().node for client in clients]
    with db.hold_lock(1):
        clients[0].start(group("long", counted("long", 1)))
        clients[-1].start(group("long bare", counted("long bare", 1, transactional=False)))
        pids = db.wait_for_waiter(1, 2)
        with db.hold_table(f"settle.{table}"):
            requests = [clients[0].send("submit", group=new) for new in newcomers()]
            # Three of a daemon's own, its readers, and those for jobs.
            assert most_backends(db, 4 * LEASE_S) <= 16 * daemon_count
        assert most_backends(db, LEASE_S) and db.waiters(1) == pids
    for key in ("long", "long bare"):
        assert outcomes(clients[0].wait(key)) == [APPLIED]
    assert_all_applied_once(clients[0], requests, db, ["long", "long bare"])
    assert (db.tries(), [client.info().node for client in clients]) == (2, nodes)


@pytest.mark.parametrize("table", JOURNAL_TABLES)
def test_jobs_outlast_a_lock_in_a_target_whose_role_waits_for_none(start_daemon, other, table):
    config = target("other", other.conninfo, connections=4)
    first = start_daemon(config=config)
    first.client().submit(group("first", insert("first", target="other")))
    first.stop()
    other.sql(f"ALTER DATABASE {other.name} SET lock_timeout = '50ms'", admin=True)
    settle = first.start().client()
    with other.hold_table(f"settle.{table}"):
        requests = [settle.send("submit", group=new) for new in newcomers(target="other")]
        assert most_backends(other, 3) <= 8
    assert_all_applied_once(settle, requests, other, ["first"])


def test_a_frozen_daemon_is_taken_over_once_the_lock_has_gone(start_daemon, db):
    frozen, peer = start_daemon(lease=f"{LEASE_S}s"), start_daemon().client()
    with db.hold_lock(1):
        frozen.client().start(group("g", insert("a", 1)))
        db.wait_for_waiter(1)
        with db.hold_table("settle.node"):
            frozen.freeze()
            db.wait_for_table_waiter("settle.node")
    assert outcomes(peer.wait("g")) == [APPLIED]
    assert db.effects() == ["a"]


def test_a_wait_for_another_claimant_of_a_key_still_counts_against_the_timeout(settle, db):
    with db.hold_lock(1):
        settle.start(group("first", insert("a", 1, key="k")))
        db.wait_for_waiter(1)
        report = settle.submit(group("second", insert("a", 1, key="k", timeout="200ms")))
    assert report.jobs[0].error.code == "timeout"


def test_a_submit_waits_for_a_lock_and_the_log_says_so(daemon, settle, db):
    with db.hold_table("settle.progress"):
        request = settle.send("submit", group=group("g", insert("a")))
        daemon.wait_for_log("write_blocked")
    assert outcomes(settle.receive(request)) == [APPLIED]
