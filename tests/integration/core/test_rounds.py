"""`retry` starts a new round that runs only what is not applied."""

from support import (APPLIED, CANCELLED, REJECTED, UNDONE, counted, fails, group, insert, outcomes,
                     refused, undoable)


def needs_table(**fields):
    """Fails until mend() is called."""
    return {"sql": "INSERT INTO later SELECT effect('mended')", **fields}


def mend(db):
    db.sql("CREATE TABLE later (name text)")


def test_retry_runs_the_rejected_and_cancelled_jobs_and_no_others(settle, db):
    first = settle.submit(group("g", counted("a"), needs_table(), insert("c"), concurrency=1))
    assert outcomes(first) == [APPLIED, REJECTED, CANCELLED]
    mend(db)
    report = settle.call("retry", key="g", round=1)
    assert (report.round, report.verdict, report.reason) == (2, "fulfilled", None)
    assert (outcomes(report), report.jobs[1].error) == ([APPLIED] * 3, None)
    assert report.jobs[0] == first.jobs[0]
    assert (db.effects(), db.tries()) == (["a", "mended", "c"], 1)


def test_retries_of_the_same_round_start_one_round_between_them(daemon, settle, start_daemon, db):
    settle.submit(group("g", {"sql": "SELECT fail(nextval('tries')::text)"}))
    clients = [d.client() for d in (daemon, start_daemon()) for _ in range(5)]
    requests = [client.send("retry", key="g", round=1) for client in clients]
    assert {client.receive(request).round for client, request in zip(clients, requests)} == {2}
    assert (settle.wait("g").round, db.tries()) == (2, 2)


def test_an_undone_job_is_applied_again_and_can_be_undone_again(settle, db):
    work = group("g", undoable("a"), needs_table(), concurrency=1)
    settle.submit(work)
    assert outcomes(settle.call("retry", key="g")) == [UNDONE, REJECTED]
    mend(db)
    report = settle.call("retry", key="g")
    assert (report.round, outcomes(report), report.jobs[0].undo) == (3, [APPLIED] * 2, None)
    assert settle.submit(work) == report | {"replayed": True}
    assert db.effects() == ["a", "undo a", "a", "undo a", "a", "mended"]


def test_an_abort_does_not_carry_over_into_the_next_round(daemon, settle, db):
    with db.hold_lock(1):
        settle.start(group("g", insert("a", 1)))
        settle.abort("g")
        settle.wait("g")
        assert settle.call("retry", key="g", wait="accepted").verdict == "pending"
        db.wait_for_waiter(1)
        settle = daemon.kill_and_restart()
    report = settle.wait("g")
    assert (report.round, outcomes(report), db.effects()) == (2, [APPLIED], ["a"])
    assert not report.jobs[0].cancel_requested


def test_a_new_round_gets_a_new_deadline(settle, db):
    with db.hold_lock(1):
        assert settle.submit(group("g", insert("a", 1), deadline="1s")).reason.code == "deadline"
    assert settle.call("retry", key="g").verdict == "fulfilled"


def test_a_result_from_an_earlier_round_is_passed_on(settle, db):
    settle.submit(group("g", insert("a", name="a"), {
        "sql": "INSERT INTO later SELECT effect($1 || '+')", "params": [{"$result": "a.effect"}],
        "after": ["a"]}))
    mend(db)
    settle.call("retry", key="g")
    assert db.effects() == ["a", "a+"]


def test_a_group_that_is_running_or_already_won_cannot_be_retried(settle, db):
    with db.hold_lock(1):
        settle.start(group("running", insert("a", 1)))
        settle.submit(group("won", insert("b"), insert("c", 1), mode="race"))
        for key in ("running", "won"):
            with refused("wrong_state"):
                settle.call("retry", key=key)


def test_retry_is_refused_if_an_applied_job_depends_on_an_undone_one(settle):
    report = settle.submit(group("g", undoable("a", name="a"), insert("b", name="b", after=["a"]),
                                 fails(after=["b"])))
    assert outcomes(report) == [UNDONE, APPLIED, REJECTED]
    with refused("wrong_state"):
        settle.call("retry", key="g")
