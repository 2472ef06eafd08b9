"""Once a group is aborted, its jobs stop on the server and do not commit."""

import time

import pytest

from support import (APPLIED, CANCELLED, group, insert, never_stops, outcomes, swallows_cancel,
                     wait_until)


def test_an_abort_stops_running_jobs_on_the_server_and_starts_no_more(settle, db):
    with db.hold_lock(1):
        settle.start(group("g", *[insert(name, 1) for name in "abc"], concurrency=2))
        pids = db.wait_for_waiter(1, count=2)
        answer = settle.abort("g", reason="the customer left")
        assert answer.verdict == "rejected"
        assert (answer.reason.code, answer.reason.message) == ("aborted", "the customer left")
        report = settle.wait("g")
        assert db.waiters(1) == []
    assert outcomes(report) == [CANCELLED] * 3
    assert [job.cancel_requested for job in report.jobs[:2]] == [True, True]
    assert (report.jobs[2].attempts, report.jobs[2].started_at) == (0, None)
    assert all(map(db.is_alive, pids)), "a cancel was enough, so nothing is terminated"
    assert db.effects() == []


def test_a_job_that_sleeps_and_then_inserts_never_inserts(settle, db):
    sleepers = "SELECT pid FROM pg_stat_activity WHERE wait_event = 'PgSleep' AND datname = %s"
    settle.start(group("g", {"script": "SELECT pg_sleep(600); SELECT effect('late')"}))
    [pid] = wait_until(lambda: db.column(sleepers, db.name))
    settle.abort("g")
    assert outcomes(settle.wait("g")) == [CANCELLED]
    assert db.column("SELECT state FROM pg_stat_activity WHERE pid = %s", pid) == ["idle"]
    assert db.effects() == []


def test_a_job_that_swallows_the_cancel_does_not_commit(settle, db):
    with db.hold_lock(1):
        settle.start(group("g", swallows_cancel(1)))
        db.wait_for_waiter(1)
        settle.abort("g")
        assert outcomes(settle.wait("g")) == [CANCELLED]
    assert db.effects() == []


def test_a_job_that_outlasts_the_grace_period_is_terminated(start_daemon, db):
    settle = start_daemon(cancel_grace="200ms").client()
    with db.hold_lock(1):
        settle.start(group("g", never_stops(1)))
        [pid] = db.wait_for_waiter(1)
        began = time.monotonic()
        settle.abort("g")
        assert outcomes(settle.wait("g")) == [CANCELLED]
        assert time.monotonic() - began >= 0.2
        db.wait_until_gone(pid)
    assert db.effects() == []
    settle.run_another_group()


def test_the_cancel_is_repeated_until_it_takes(start_daemon, db):
    settle = start_daemon(cancel_grace="1h").client()
    job = {"sql": """DO $$ BEGIN
                       BEGIN PERFORM pass(1); EXCEPTION WHEN query_canceled THEN END;
                       PERFORM pass(1);
                     END $$"""}
    with db.hold_lock(1):
        settle.start(group("g", job))
        db.wait_for_waiter(1)
        settle.abort("g")
        assert outcomes(settle.wait("g")) == [CANCELLED]


def test_what_committed_before_the_abort_stays_applied(settle, db):
    with db.hold_lock(1):
        settle.start(group("g", insert("done"), insert("slow", 1), concurrency=1))
        db.wait_for_waiter(1)
        settle.abort("g")
        report = settle.wait("g")
    assert (report.verdict, outcomes(report)) == ("rejected", [APPLIED, CANCELLED])
    assert (report.jobs[0].cancel_requested, db.effects()) == (False, ["done"])


@pytest.mark.parametrize("delayed", ["hold", "hold_reply"])
def test_a_commit_that_was_on_its_way_is_reported_applied(start_daemon, proxy, db, delayed):
    settle = start_daemon(proxy.conninfo(db)).client()
    trap = proxy.trap(delayed)
    # At this level its commit does not settle the group.
    settle.start(group("g", insert("a", isolation="repeatable read")))
    link = trap.wait()
    answer = settle.abort("g")
    assert answer.verdict == "rejected" and answer.jobs[0].effect != "none"
    link.release()
    report = settle.wait("g")
    assert (report.verdict, outcomes(report)) == ("rejected", [APPLIED])
    assert (report.jobs[0].cancel_requested, db.effects()) == (True, ["a"])


def test_an_abort_holds_while_no_cancel_can_be_sent(start_daemon, proxy, db):
    settle = start_daemon(proxy.conninfo(db)).client()
    with db.hold_lock(1) as release, proxy.refusing("control"):
        settle.start(group("g", insert("a", 1)))
        db.wait_for_waiter(1)
        settle.abort("g")
        release(1)
        assert outcomes(settle.wait("g")) == [CANCELLED]
    assert db.effects() == []


def test_a_job_is_stopped_once_the_control_connection_is_back(start_daemon, proxy, db):
    settle = start_daemon(proxy.conninfo(db)).client()
    with db.hold_lock(1):
        settle.start(group("g", insert("a", 1)))
        db.wait_for_waiter(1)
        with proxy.refusing("control"):
            settle.abort("g")
        assert outcomes(settle.wait("g")) == [CANCELLED]
        wait_until(lambda: not db.waiters(1), "the backend to stop")


def test_an_abort_holds_across_kill_9_just_after_its_answer(start_daemon, proxy, db):
    daemon = start_daemon(proxy.conninfo(db))
    settle = daemon.client()
    with db.hold_lock(1):
        settle.start(group("g", insert("a", 1), insert("b"), concurrency=1))
        db.wait_for_waiter(1)
        with proxy.refusing("control"):
            settle.abort("g", reason="stop")
            daemon.kill()
    report = daemon.start().client().wait("g")
    assert (report.reason.message, outcomes(report)) == ("stop", [CANCELLED] * 2)
    assert db.effects() == []


def test_an_abort_leaves_a_settled_group_as_it_is(settle):
    report = settle.submit(group("g", insert("a")))
    assert settle.abort("g") == report == settle.status("g")


def test_an_abort_stops_the_jobs_that_continued_but_leaves_the_verdict(settle, db):
    with db.hold_lock(1):
        settle.submit(group("g", insert("a"), insert("b", 1), mode="any", on_verdict="continue"),
                      wait="verdict")
        settle.abort("g")
        report = settle.wait("g")
    assert (report.verdict, outcomes(report)) == ("fulfilled", [APPLIED, CANCELLED])


def test_a_deadline_aborts_the_group(settle, db):
    with db.hold_lock(1):
        report = settle.submit(group("g", insert("a", 1), deadline="100ms"))
        assert db.waiters(1) == []
    assert (report.reason.code, outcomes(report), db.effects()) == ("deadline", [CANCELLED], [])
