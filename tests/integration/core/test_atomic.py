"""An atomic group is one transaction."""

from support import APPLIED, CANCELLED, REJECTED, fails, group, insert, outcomes, undoable


def test_all_jobs_run_in_order_in_one_transaction_and_pass_results_on(settle, db):
    report = settle.submit(group(
        "g", insert("a", name="a"), {"script": "SELECT effect('b')"},
        {"sql": "SELECT effect($1 || '+')", "params": [{"$result": "a.effect"}], "after": ["a"]},
        atomic=True, correlation_id="req"))
    assert outcomes(report) == [APPLIED] * 3
    assert db.sql("SELECT name, correlation_id FROM effects ORDER BY id") == [
        ("a", "req/0"), ("b", "req/1"), ("a+", "req/2")]
    assert db.value("SELECT count(DISTINCT xid) FROM effects") == 1


def test_one_rejection_rolls_all_back(settle, db):
    report = settle.submit(group("g", insert("a"), fails(), insert("c"), atomic=True))
    assert (outcomes(report), report.reason.job) == ([CANCELLED, REJECTED, CANCELLED], 1)
    assert (report.jobs[0].error.code, report.jobs[0].result) == ("rolled_back", None)
    assert db.effects() == []


def test_an_abort_rolls_all_back_and_a_retry_runs_all(settle, db):
    with db.hold_lock(1):
        settle.start(group("g", insert("a"), insert("b", 1), atomic=True))
        db.wait_for_waiter(1)
        assert settle.status("g").counts.applied == 0
        settle.abort("g")
        assert (outcomes(settle.wait("g")), db.effects()) == ([CANCELLED] * 2, [])
    assert outcomes(settle.call("retry", key="g")) == [APPLIED] * 2
    assert db.effects() == ["a", "b"]


def test_a_failure_that_may_be_retried_runs_the_whole_transaction_again(settle, db):
    flaky = {"sql": "SELECT CASE nextval('tries') WHEN 1 THEN fail('x', NULL, '40001') END",
             "retry": {"backoff": "1ms"}}
    report = settle.submit(group("g", insert("a"), flaky, atomic=True))
    assert [(job.effect, job.attempts) for job in report.jobs] == [("applied", 1), ("applied", 2)]
    assert db.effects() == ["a"]


def test_a_later_job_may_satisfy_an_earlier_ones_deferred_constraint(settle, db):
    db.sql("CREATE TABLE parents (id int PRIMARY KEY);"
           "CREATE TABLE children (parent int REFERENCES parents DEFERRABLE INITIALLY DEFERRED)")

    def family(child, parent):
        return settle.submit(group(f"g{child}", {"sql": f"INSERT INTO children VALUES ({child})"},
                                   {"sql": f"INSERT INTO parents VALUES ({parent})"}, atomic=True))
    assert family(1, 1).verdict == "fulfilled"
    broken = family(2, 3)
    assert (broken.reason.sqlstate, broken.counts.applied) == ("23503", 0)
    assert db.column("SELECT id FROM parents") == [1]


def test_a_retry_reads_the_result_of_a_job_that_was_not_undone(settle, db):
    settle.submit(group(
        "g", {"name": "look", "sql": "SELECT 'a' AS found", "read_only": True},
        undoable("a", after=["look"]) | {"params": [{"$result": "look.found"}, None]}, atomic=True))
    settle.call("undo", key="g")
    assert settle.call("retry", key="g").verdict == "fulfilled"
    assert db.effects() == ["a", "undo a", "a"]
