"""Compensation: each applied job is undone once, latest first."""

from support import (APPLIED, CANCELLED, REJECTED, UNDONE, fails, group, insert, outcomes, refused,
                     undoable)


def test_a_rejection_undoes_in_the_reverse_of_the_order_of_commits(settle, db):
    with db.hold_lock(1, 2, 3, 4) as release:
        settle.start(group("g", undoable("a", 1), undoable("b", 2), undoable("c", 3),
                           fails(lock=4)))
        for applied, lock in enumerate([2, 3, 1], 1):
            release(lock)
            settle.status_when("g", lambda r: r.counts.applied == applied)
    report = settle.wait("g")
    assert outcomes(report) == [UNDONE] * 3 + [REJECTED]
    assert (report.counts.applied, report.counts.undone) == (0, 3)
    assert [job.undo and job.undo.state for job in report.jobs] == ["fulfilled"] * 3 + [None]
    assert db.effects()[3:] == ["undo a", "undo c", "undo b"]


def test_an_undo_reads_the_jobs_own_result_and_parameters(settle, db):
    charge = {"name": "charge", "sql": "SELECT $1::int * 2 AS id", "each": [[1], [2]],
              "undo": {"sql": "SELECT effect($1 || ' for ' || $2)",
                       "params": [{"$result": "charge.id"}, {"$param": 1}]}}
    settle.submit(group("g", charge, fails(after=["charge"]), concurrency=1))
    assert db.effects() == ["4 for 2", "2 for 1"]


def test_an_abort_undoes_what_was_applied_and_only_that(settle, db):
    with db.hold_lock(1):
        settle.start(group("g", undoable("a"), insert("plain"), undoable("b", 1), concurrency=1))
        db.wait_for_waiter(1)
        settle.abort("g")
    assert outcomes(settle.wait("g")) == [UNDONE, APPLIED, CANCELLED]
    assert db.effects() == ["a", "plain", "undo a"]


def test_the_group_is_not_settled_while_an_undo_runs_and_an_abort_does_not_stop_it(settle, db):
    with db.hold_lock(1):
        settle.start(group("g", undoable("a", undo_lock=1), fails(), concurrency=1))
        db.wait_for_waiter(1)
        report = settle.abort("g")
        assert (report.verdict, report.settled) == ("rejected", False)
    assert outcomes(settle.wait("g")) == [UNDONE, REJECTED]


def test_undo_waits_for_the_jobs_that_continue(settle, db):
    with db.hold_lock(1):
        settle.submit(group("g", undoable("a", name="a"), undoable("slow", 1), fails(after=["a"]),
                            on_verdict="continue"), wait="verdict")
        settle.run_another_group()
        assert db.effects() == ["a"]
    assert outcomes(settle.wait("g")) == [UNDONE, UNDONE, REJECTED]
    assert db.effects()[2:] == ["undo slow", "undo a"]


def test_a_commit_that_crossed_the_abort_is_undone_too(start_daemon, proxy, db):
    settle = start_daemon(proxy.conninfo(db)).client()
    trap = proxy.trap("hold")
    settle.start(group("g", undoable("a")))
    link = trap.wait()
    settle.abort("g")
    link.release()
    assert (outcomes(settle.wait("g")), db.effects()) == ([UNDONE], ["a", "undo a"])


def test_a_failed_undo_stops_the_earlier_ones_until_undo_is_asked_again(settle, db):
    refund = {"sql": "INSERT INTO refunds SELECT effect('undo b')"}
    report = settle.submit(group("g", undoable("a"), insert("b", undo=refund), undoable("c"),
                                 fails(), concurrency=1))
    assert (report.settled, outcomes(report)) == (True, [APPLIED, APPLIED, UNDONE, REJECTED])
    assert (report.jobs[1].undo.state, report.jobs[1].undo.error.sqlstate) == ("rejected", "42P01")
    db.sql("CREATE TABLE refunds (name text)")
    report = settle.call("undo", key="g", round=1)
    assert (report.round, outcomes(report)) == (2, [UNDONE] * 3 + [REJECTED])
    assert db.effects() == ["a", "b", "c", "undo c", "undo b", "undo a"]


def test_with_undo_on_request_a_rejection_undoes_nothing(settle, db):
    report = settle.submit(group("g", undoable("a"), fails(), concurrency=1, undo_on="request"))
    assert (outcomes(report), report.jobs[0].undo) == ([APPLIED, REJECTED], None)
    assert outcomes(settle.call("undo", key="g")) == [UNDONE, REJECTED]


def test_a_fulfilled_group_is_undone_on_request_once(settle, db):
    settle.submit(group("g", undoable("a")))
    report = settle.call("undo", key="g", round=1)
    assert (report.round, report.verdict, report.reason.code) == (2, "rejected", "undone")
    assert settle.call("undo", key="g", round=1).round == 2
    assert db.effects() == ["a", "undo a"]


def test_a_running_group_cannot_be_undone(settle, db):
    with db.hold_lock(1):
        settle.start(group("g", undoable("a", 1)))
        with refused("wrong_state"):
            settle.call("undo", key="g")


def test_an_undo_that_was_running_at_kill_9_is_applied_once(daemon, settle, db):
    with db.hold_lock(1):
        settle.submit(group("g", undoable("a"), undoable("b", undo_lock=1), undoable("c"),
                            concurrency=1))
        settle.call("undo", key="g", wait="accepted")
        db.wait_for_waiter(1)
        settle = daemon.kill_and_restart()
    assert outcomes(settle.wait("g")) == [UNDONE] * 3
    assert db.effects() == ["a", "b", "c", "undo c", "undo b", "undo a"]
