"""A group's last job settles the group in its own transaction."""

import pytest

from support import (APPLIED, UNDONE, counted, fails, group, insert, outcomes, target, undoable,
                     wait_until)
from support.retention import expire

# What a settlement leaves in a group's row, but for its times.
ROW = """SELECT to_jsonb(p) - '{id, start_at, verdict_at, settled_at, expires_at}'::text[],
                verdict_at IS NOT NULL, expires_at - settled_at > '29 days'
         FROM settle.progress p JOIN settle.spec USING (id) WHERE key = %s"""


@pytest.fixture
def daemon(start_daemon, db, proxy):
    return start_daemon(proxy.conninfo(db), silence_timeout="1m")


@pytest.fixture
def settle(daemon):
    return daemon.client()


def stored(db, key="g"):
    return db.sql("SELECT verdict, settled, applied FROM settle.groups WHERE key = %s", key)[0]


def test_a_group_settles_without_the_writer(settle, db, proxy):
    with db.hold_lock(1) as release:
        settle.start(group("g", insert("a", name="a"), insert("b", 1, after=["a"])))
        db.wait_for_waiter(1)
        with proxy.silent("writer"):
            release(1)
            report = settle.wait("g")
            assert (report.verdict, outcomes(report)) == ("fulfilled", [APPLIED] * 2)
            assert stored(db) == ("fulfilled", True, 2)
    assert settle.status("g").settled_at == report.settled_at
    settle.run_another_group()


def test_it_stores_what_the_writer_would(settle, db):
    db.sql("CREATE TABLE t (n int)")
    jobs = [{"sql": "INSERT INTO t VALUES (1), (2)"}, insert("uncounted"),
            {"sql": "SELECT 1", "read_only": True}]
    for key, level in ("commit", "read committed"), ("writer", "serializable"):
        settle.submit(group(key, *[job | {"isolation": level} for job in jobs], concurrency=1))
    assert db.sql(ROW, "commit") == db.sql(ROW, "writer")


def test_an_abort_that_is_stored_first_wins(settle, db, proxy):
    trap = proxy.trap("hold")
    settle.start(group("g", insert("a")))
    link = trap.wait()
    assert settle.abort("g").verdict == "rejected"
    link.release()
    report = settle.wait("g")
    assert (outcomes(report), report.jobs[0].cancel_requested) == ([APPLIED], True)
    assert stored(db) == ("rejected", True, 1)


@pytest.mark.parametrize("action", ["hold", "hold_reply"])
def test_an_abort_that_comes_second_finds_the_group_fulfilled(start_daemon, daemon, settle, db,
                                                              proxy, action):
    trap = proxy.trap(action, containing=b"COMMIT\0")
    settle.start(group("g", insert("a")))
    link = trap.wait()
    wait_until(lambda: db.value("SELECT xmax <> 0 OR settled_at IS NOT NULL FROM settle.progress"))
    aborting = settle.send("abort", key="g")
    daemon.wait_for_log("event=cancel_requested")
    if action == "hold":
        link.release()
    report = settle.receive(aborting)
    assert (report.verdict, report.settled, outcomes(report)) == ("fulfilled", True, [APPLIED])
    assert stored(db) == ("fulfilled", True, 1)
    assert start_daemon().client().status("g").jobs == settle.status("g").jobs == report.jobs
    settle.run_another_group()
    assert "event=home_lost" not in daemon.log()


@pytest.mark.parametrize("action, tries", [("drop", 2), ("drop_reply", 1)])
def test_a_commit_in_doubt_settles_its_group_once(daemon, settle, db, proxy, action, tries):
    proxy.trap(action, containing=b"COMMIT\0")
    report = settle.submit(group("g", counted("a")))
    assert (outcomes(report), db.effects(), db.tries()) == ([APPLIED], ["a"], tries)
    assert db.value("SELECT settled_at = %s FROM settle.groups", report.settled_at)
    daemon.wait_for_log("event=settled")
    assert "event=home_lost" not in daemon.log()


@pytest.mark.parametrize("job, purpose, mark", [(insert("a"), "job", None),
                                                (fails(), "writer", b"job_rejected")])
def test_a_group_that_a_peer_has_shown_as_settled_is_so_on_its_own_daemon(
        start_daemon, settle, proxy, job, purpose, mark):
    peer = start_daemon().client()
    trap = proxy.trap("hold_reply", purpose, containing=mark)
    settle.start(group("g", job))
    link = trap.wait()
    shown = peer.wait("g")
    assert settle.status("g") == shown
    assert settle.call("trace", key="g").settled
    assert settle.call("wait", key="g", timeout="1ms").settled
    link.release()


@pytest.mark.parametrize("how", ["forget", "prune"])
def test_a_group_that_is_erased_while_its_commit_is_in_doubt_does_not_run_again(
        start_daemon, daemon, settle, db, proxy, how):
    peer = start_daemon(prune_interval="10ms").client()
    trap = proxy.trap("hold_reply")
    settle.start(group("g", counted("a")))
    link = trap.wait()
    assert peer.wait("g").verdict == "fulfilled"
    with proxy.silent("writer"):
        if how == "forget":
            peer.call("forget", key="g")
        else:
            expire(db, "g")
        wait_until(lambda: not db.sql("TABLE settle.journal_entry"), "the journal row to go")
        link.cut()
        daemon.wait_for_log("event=superseded")
    assert settle.insist("wait", key="g").verdict == "fulfilled"
    settle.run_another_group()
    assert (db.effects().count("a"), db.tries()) == (1, 1)


def test_an_undo_while_the_commit_is_in_doubt_disturbs_nothing(start_daemon, daemon, settle, db,
                                                               proxy):
    peer = start_daemon().client()
    trap = proxy.trap("hold_reply")
    settle.start(group("g", undoable("a")))
    link = trap.wait()
    peer.wait("g")
    with proxy.silent("writer"):
        assert outcomes(peer.call("undo", key="g")) == [UNDONE]
        link.cut()
        daemon.wait_for_log("event=settled")
    settle.run_another_group()
    assert "event=home_lost" not in daemon.log()


def test_a_lock_on_the_groups_row_does_not_hold_the_job_up(settle, db):
    with db.hold_lock(1) as release:
        settle.start(group("g", counted("a", 1)))
        db.wait_for_waiter(1)
        with db.connect(autocommit=False) as other:
            other.execute("SELECT FROM settle.progress FOR UPDATE")
            release(1)
            db.wait_for_effects(1)
    assert (outcomes(settle.wait("g")), db.tries()) == ([APPLIED], 1)


def test_a_group_that_another_has_come_to_wait_for_lets_that_one_go_on(settle, db):
    with db.hold_lock(1):
        settle.start(group("g", insert("a", 1)))
        db.wait_for_waiter(1)
        settle.start(group("waiter", insert("b"), after=["g"]))
    assert outcomes(settle.wait("waiter")) == [APPLIED]


def test_a_job_in_another_database_leaves_it_to_the_writer(start_daemon, db, other):
    settle = start_daemon(config=target("other", other.conninfo)).client()
    assert outcomes(settle.submit(group("g", insert("a", target="other")))) == [APPLIED]
    assert stored(db) == ("fulfilled", True, 1)
