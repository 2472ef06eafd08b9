"""Queues and waiting groups with several daemons."""

import datetime
import signal

import pytest

from support import (APPLIED, CANCELLED, UNDONE, counted, group, insert, outcomes, undoable,
                     wait_until)
from support.pacing import SPAN, assert_waiting, make_spans_table


@pytest.fixture
def start_pair(start_daemon):
    """Two daemons. The first has claimed the queue "mail", if that has a limit."""
    return lambda limit="", **settings: [
        start_daemon(config=f"queue mail {{ {limit} }}", **settings) for _ in range(2)]


def clients(daemons):
    return [daemon.client() for daemon in daemons]


def mail(key, *jobs, **fields):
    return group(key, *jobs, queue="mail", **fields)


def run_through_both(pair, db, count, seconds):
    make_spans_table(db)
    for i, client in enumerate(pair):
        client.start(mail(f"g{i}", {"sql": SPAN, "each": [[seconds]] * count}))
    reports = [client.wait(f"g{i}") for i, client in enumerate(pair)]
    assert [report.counts.applied for report in reports] == [count] * 2
    return reports


def test_concurrency_holds_across_daemons(start_pair, db):
    run_through_both(clients(start_pair("concurrency = 3")), db, 15, 0.03)
    assert db.value("SELECT max((SELECT count(*) FROM spans b"
                    " WHERE b.began <= a.began AND a.began < b.ended)) FROM spans a") <= 3


def test_a_rate_holds_across_daemons(start_pair, db):
    reports = run_through_both(clients(start_pair("rate = 20")), db, 11, 0)
    starts = [datetime.datetime.fromisoformat(job.started_at)
              for report in reports for job in report.jobs]
    assert (max(starts) - min(starts)).total_seconds() >= 0.95


@pytest.mark.parametrize("how", ["kill", "stop", "freeze"])
def test_a_limited_queue_moves_on_from_a_daemon_that_ends_and_keeps_its_limit(start_pair, db, how):
    first, second = start_pair("concurrency = 1", lease="2s" if how == "freeze" else None)
    peer = second.client()
    with db.hold_lock(1):
        first.client().start(mail("g", insert("a", 1)))
        before = db.wait_for_waiter(1)
        peer.start(mail("h", insert("b", 1)))
        getattr(first, how)()
        db.wait_for_waiter(1, other_than=before)
        assert_waiting([peer], db, 1, 1)
    assert [peer.wait(key).verdict for key in "gh"] == ["fulfilled"] * 2
    assert sorted(db.effects()) == ["a", "b"]


@pytest.mark.parametrize("by", ["resume", "reload"])
def test_a_new_limit_counts_the_jobs_that_a_peer_is_running(start_pair, db, by):
    daemons = start_pair()
    first, peer = pair = clients(daemons)
    with db.hold_lock(1, 2) as release:
        peer.start(mail("old", insert("a", 1), insert("b", 1), insert("c", 2), concurrency=2))
        first.status_when("old", lambda report: report.counts.running == 2)
        if by == "resume":
            first.call("resume", queue="mail", concurrency=3)
        else:
            daemons[0].configure("queue mail { concurrency = 3 }")
            daemons[0].signal(signal.SIGHUP)
            wait_until(lambda: db.sql("SELECT 1 FROM settle.queue") and not db.sql(
                "SELECT 1 FROM settle.node WHERE revision = 0"), "the limit to be heard")
        peer.start(mail("new", *[insert("d", 2)] * 5))
        assert_waiting(pair, db, 2, 1)
        release(1)
        assert_waiting(pair, db, 2, 3)
    assert [first.wait(key).counts.applied for key in ("old", "new")] == [3, 5]


def test_a_queue_whose_limit_is_lifted_is_run_by_every_daemon(start_pair, db):
    first, peer = pair = clients(start_pair())
    first.call("resume", queue="mail", concurrency=1)
    assert peer.call("resume", queue="mail", concurrency=0).concurrency is None
    with db.hold_lock(1):
        for i, client in enumerate(pair):
            client.start(mail(f"g{i}", insert("a", 1)))
        db.wait_for_waiter(1, count=2)
        assert [client.info().groups_loaded for client in pair] == [1, 1]


def test_a_pause_is_in_force_on_every_daemon_when_it_answers(start_pair, db):
    daemons = start_pair()
    first, peer = pair = clients(daemons)
    daemons[1].freeze()
    pausing = first.send("pause", queue="mail")
    wait_until(lambda: db.sql("SELECT 1 FROM settle.queue WHERE paused"), "the order")
    first.run_another_group()
    assert not first.is_answered(pausing)
    daemons[1].thaw()
    assert first.receive(pausing).paused
    assert [w.code for w in peer.start(mail("g", counted("a"))).waiting_for] == ["queue"]
    for client in pair:
        client.run_another_group()
    assert db.tries() == 0
    peer.call("resume", queue="mail")
    assert outcomes(first.wait("g")) == [APPLIED]


def test_a_pause_does_not_wait_for_a_daemon_that_is_gone(start_pair):
    first, second = start_pair()
    second.kill()
    assert first.client().call("pause", queue="mail").paused


@pytest.mark.parametrize("method", ["abort", "undo"])
def test_undos_that_are_asked_of_a_peer_count_against_the_limit(start_pair, db, method):
    first, peer = pair = clients(start_pair("concurrency = 1"))
    with db.hold_lock(1):
        first.start(mail("g", undoable("a", 1, undo_lock=2), *[insert("b")] * (method == "abort")))
        db.wait_for_waiter(1)
        first.call("pause", key="g")
    wait_until(lambda: first.info().groups_loaded == 0, "the group to be put aside")
    with db.hold_lock(2):
        first.start(mail("busy", insert("c", 2)))
        db.wait_for_waiter(2)
        peer.call(method, key="g", **{"wait": "verdict"} if method == "undo" else {})
        assert_waiting(pair, db, 2, 1)
    assert outcomes(peer.wait("g"))[0] == UNDONE


def test_a_group_that_has_not_run_is_aborted_without_its_queues_daemon(start_pair):
    first, second = start_pair("concurrency = 1", lease="1m")
    peer = second.client()
    first.freeze()
    peer.start(mail("g", insert("a")))
    peer.abort("g")
    assert outcomes(peer.wait("g")) == [CANCELLED]


def test_a_limited_queue_goes_by_priority_then_by_arrival_at_either_daemon(start_pair, db):
    pair = clients(start_pair("concurrency = 1", max_groups=2))
    with db.hold_lock(1):
        pair[0].start(mail("blocker", insert("blocker", 1)))
        db.wait_for_waiter(1)
        for i, priority in enumerate((0, 0, -1, 5, 0, 5)):
            pair[i % 2].start(mail(f"g{i}", insert(str(i)), priority=priority))
        wait_until(lambda: db.column("SELECT key FROM settle.spec JOIN settle.progress USING (id)"
                                     " WHERE owner > 0 ORDER BY key") == ["blocker", "g3"],
                   "the daemon to keep only the next group")
    db.wait_for_effects(7)
    assert db.effects() == ["blocker", *"350142"]


def test_a_limited_queues_backlog_leaves_room_for_other_groups(start_daemon, db):
    settle = start_daemon(config="queue mail { concurrency = 1 }", max_groups=4).client()
    with db.hold_lock(1):
        for i in range(10):
            settle.start(mail(f"g{i}", insert("a", 1)))
        assert_waiting([settle], db, 1, 1)
    db.wait_for_effects(10)


def test_a_peer_with_room_takes_what_a_full_daemon_has_accepted(start_daemon, db):
    pair = clients([start_daemon(max_groups=1), start_daemon(max_groups=2)])
    with db.hold_lock(1):
        for i in range(5):
            pair[0].start(group(f"g{i}", insert(str(i), 1)))
        db.wait_for_waiter(1, count=3)
        assert [client.info().groups_loaded for client in pair] == [1, 2]
    db.wait_for_effects(5)
    assert sorted(db.effects()) == list("01234")


def test_groups_that_fall_due_together_run_once_each_and_not_before(start_pair, db):
    pair = clients(start_pair(max_groups=8))
    due = db.value("SELECT now() + '1 s'")
    for i in range(40):
        pair[i % 2].start(group(f"g{i}", counted(str(i)), run_at=due.isoformat()))
    assert {pair[0].wait(f"g{i}").verdict for i in range(40)} == {"fulfilled"}
    assert (db.tries(), len(db.effects())) == (40, 40)
    assert db.value("SELECT min(at) FROM effects") >= due
