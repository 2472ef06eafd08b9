"""Several daemons on one home."""

import pytest

from support import (APPLIED, CANCELLED, UNDONE, counted, group, insert, outcomes, swallows_cancel,
                     undoable, wait_until)

LEASE = "1s"


def test_any_daemon_reports_and_waits_for_any_group(daemon, settle, start_daemon, db):
    peer = start_daemon().client()
    with db.hold_lock(1):
        settle.start(group("g", insert("a"), insert("b", 1), concurrency=1))
        peer.status_when("g", lambda r: outcomes(r) == [APPLIED, "running/pending"])
        request = peer.send("wait", key="g")
    assert peer.receive(request) == settle.wait("g")


def test_an_abort_through_a_peer_has_closed_the_gate_when_it_answers(settle, start_daemon, db):
    peer = start_daemon().client()
    for turn in range(5):
        with db.hold_lock(1):
            settle.start(group(f"g{turn}", swallows_cancel(1)))
            db.wait_for_waiter(1)
            assert peer.abort(f"g{turn}").verdict == "rejected"
        assert outcomes(peer.wait(f"g{turn}")) == [CANCELLED]
    assert db.effects() == []


def test_a_peer_pauses_resumes_undoes_and_retries(settle, start_daemon, db):
    peer = start_daemon().client()
    with db.hold_lock(1):
        settle.start(group("g", undoable("a", 1), undoable("b"), concurrency=1))
        db.wait_for_waiter(1)
        assert peer.call("pause", key="g").paused
    db.wait_for_effects(1)
    settle.run_another_group()
    assert db.effects() == ["a"]
    peer.call("resume", key="g")
    assert outcomes(peer.wait("g")) == [APPLIED, APPLIED]
    assert outcomes(peer.call("undo", key="g")) == [UNDONE, UNDONE]
    assert outcomes(settle.call("retry", key="g")) == [APPLIED, APPLIED]
    assert db.effects() == ["a", "b", "undo b", "undo a", "a", "b"]


def test_a_new_daemon_leaves_a_live_peers_work_alone(settle, start_daemon, db):
    with db.hold_lock(1):
        settle.start(group("g", counted("a", 1)))
        pids = db.wait_for_waiter(1)
        peer = start_daemon()
        peer.client().run_another_group()
        peer.kill_and_restart().run_another_group()
        assert db.waiters(1) == pids
    assert (outcomes(settle.wait("g")), db.tries()) == ([APPLIED], 1)


def test_a_killed_daemons_group_resumes_on_a_peer_without_waiting_for_the_lease(start_daemon, db):
    owner, peer = start_daemon(lease="1h"), start_daemon(lease="1h")
    with db.hold_lock(1):
        owner.client().start(group("g", counted("a"), insert("b", 1), concurrency=1))
        orphans = db.wait_for_waiter(1)
        owner.kill()
        db.wait_for_waiter(1, other_than=orphans)
        assert not db.is_alive(*orphans)
    assert outcomes(peer.client().wait("g")) == [APPLIED, APPLIED]
    assert (db.effects(), db.tries()) == (["a", "b"], 1)


@pytest.fixture
def owner(start_daemon, proxy, db):
    return start_daemon(proxy.conninfo(db), lease=LEASE)


def assert_wakes_harmlessly(owner, node, report):
    owner.thaw()
    settle = owner.client()
    wait_until(lambda: (info := settle.info()).healthy and info.node != node, "a new node")
    assert settle.insist("status", key="g") == report


def test_a_frozen_daemon_is_taken_over_and_does_no_harm_when_it_wakes(owner, start_daemon, db):
    node = owner.client().info().node
    with db.hold_lock(1):
        owner.client().start(group("g", counted("a"), insert("b", 1), insert("c"), concurrency=1))
        db.wait_for_waiter(1)
        owner.freeze()
    report = start_daemon(lease=LEASE).client().insist("wait", key="g")
    assert outcomes(report) == [APPLIED] * 3
    assert_wakes_harmlessly(owner, node, report)
    assert (db.effects(), db.tries()) == (["a", "b", "c"], 1)


def test_a_job_that_committed_as_its_daemon_froze_stays_committed(owner, start_daemon, proxy, db):
    node = owner.client().info().node
    trap = proxy.trap("hold_reply")
    owner.client().start(group("g", counted("a"), insert("b"), concurrency=1))
    link = trap.wait()
    owner.freeze()
    link.release()
    report = start_daemon(lease=LEASE).client().insist("wait", key="g")
    assert outcomes(report) == [APPLIED] * 2
    assert_wakes_harmlessly(owner, node, report)
    assert (db.effects(), db.tries()) == (["a", "b"], 1)


def test_an_abort_of_a_frozen_daemons_group_answers_once_it_is_fenced(owner, start_daemon, db):
    node = owner.client().info().node
    peer = start_daemon(lease=LEASE).client()
    with db.hold_lock(1):
        owner.client().start(group("g", insert("a", 1)))
        pids = db.wait_for_waiter(1)
        owner.freeze()
        peer.insist("abort", key="g")
        assert not db.is_alive(*pids)
    report = peer.insist("wait", key="g")
    assert outcomes(report) == [CANCELLED]
    assert_wakes_harmlessly(owner, node, report)
    assert db.effects() == []


def test_a_frozen_daemon_does_not_keep_its_row_locks_for_ever(owner, db):
    db.sql("CREATE TABLE stock AS SELECT 0 AS n")
    with db.hold_lock(1):
        owner.client().start(group("g", {"script": "UPDATE stock SET n = n + 1; SELECT pass(1)"}))
        db.wait_for_waiter(1)
        owner.freeze()
    db.sql("SET lock_timeout = '30s'; UPDATE stock SET n = n + 10")
    owner.thaw()
    assert outcomes(owner.client().insist("wait", key="g")) == [APPLIED]
    assert db.value("SELECT n FROM stock") == 11
