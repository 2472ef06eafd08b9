"""Timeouts of one attempt, and the retries that a job makes by itself."""

import datetime

from support import (APPLIED, CANCELLED, REJECTED, counted, fails, group, insert, outcomes,
                     swallows_cancel)


def fails_at_first(failures, sqlstate, **retry):
    return {"sql": "SELECT CASE WHEN nextval('tries') <= $1 THEN fail('not yet', NULL, $2)"
                   " ELSE effect('a') END",
            "params": [failures, sqlstate], "retry": {"backoff": "1ms"} | retry}


def test_a_serialization_failure_is_retried_and_applies_once(settle, db):
    report = settle.submit(group("g", fails_at_first(2, "40001")))
    assert (outcomes(report), report.jobs[0].attempts, report.jobs[0].error) == ([APPLIED], 3, None)
    assert db.effects() == ["a"]


def test_a_job_is_rejected_when_its_five_attempts_are_spent(settle, db):
    job = settle.submit(group("g", fails_at_first(99, "40P01"))).jobs[0]
    assert (job.state, job.attempts, job.error.sqlstate, db.tries()) == ("rejected", 5, "40P01", 5)


def test_other_errors_are_not_retried(settle, db):
    job = settle.submit(group("g", fails_at_first(1, "23505"))).jobs[0]
    assert (job.state, job.attempts, db.tries()) == ("rejected", 1, 1)


def test_a_class_of_errors_can_be_retried(settle):
    job = settle.submit(group("g", fails_at_first(1, "23505", on=["23"]))).jobs[0]
    assert (job.state, job.attempts) == ("fulfilled", 2)


def test_the_backoff_is_waited_for(settle, db):
    report = settle.submit(group("g", fails_at_first(1, "40001", backoff="400ms")))
    accepted = datetime.datetime.fromisoformat(report.accepted_at)
    assert db.value("SELECT at FROM effects") - accepted >= datetime.timedelta(milliseconds=200)


def test_the_backoff_stays_capped_long_after_doubling_would_overflow(settle):
    job = fails_at_first(99, "40001", attempts=100, max_backoff="1ms")
    assert settle.submit(group("g", job)).jobs[0].attempts == 100


def test_an_abort_does_not_wait_for_a_backoff(settle, db):
    settle.start(group("g", fails(sqlstate="40001", retry={"backoff": "1h", "max_backoff": "1h"})))
    settle.status_when("g", lambda r: (r.jobs[0].state, r.jobs[0].attempts) == ("waiting", 1))
    settle.abort("g")
    assert outcomes(settle.wait("g")) == [CANCELLED]


def test_a_real_deadlock_between_two_jobs_is_retried(settle, db):
    db.sql("CREATE TABLE accounts AS SELECT id, 0 AS n FROM generate_series(1, 2) id")
    db.sql(f"ALTER DATABASE {db.name} SET deadlock_timeout = '20ms'", admin=True)
    script = ("UPDATE accounts SET n = n + 1 WHERE id = {}; SELECT pass(1);"
              "UPDATE accounts SET n = n + 1 WHERE id = {}")
    with db.hold_lock(1):
        settle.start(group("g", {"script": script.format(1, 2)}, {"script": script.format(2, 1)}))
        db.wait_for_waiter(1, count=2)
    report = settle.wait("g")
    assert sorted(job.attempts for job in report.jobs) == [1, 2]
    assert db.column("SELECT n FROM accounts") == [2, 2]


def test_write_skew_that_is_found_as_late_as_commit_is_retried(settle, db):
    job = {"sql": "SELECT effect(count(*)::text, 1) FROM effects", "isolation": "serializable",
           "retry": {"backoff": "1ms"}}
    with db.hold_lock(1):
        settle.start(group("g", job, job))
        db.wait_for_waiter(1, count=2)
    assert outcomes(settle.wait("g")) == [APPLIED, APPLIED]
    assert db.effects() == ["0", "1"]


def test_an_attempt_that_outlasts_its_timeout_is_cancelled_and_rejected(settle, db):
    with db.hold_lock(1):
        report = settle.submit(group("g", insert("a", 1, timeout="50ms")))
        assert db.waiters(1) == []
    assert (outcomes(report), report.jobs[0].error.code) == ([REJECTED], "timeout")
    assert (report.jobs[0].attempts, db.effects()) == (1, [])


def test_swallowing_the_cancel_does_not_get_round_a_timeout(settle, db):
    with db.hold_lock(1):
        job = settle.submit(group("g", swallows_cancel(1, timeout="100ms"))).jobs[0]
    assert (job.state, job.error.code, db.effects()) == ("rejected", "timeout", [])


def test_a_timeout_is_retried_if_asked(settle, db):
    retry = {"attempts": 3, "backoff": "1ms", "on": ["timeout"]}
    with db.hold_lock(1):
        job = settle.submit(group("g", counted("a", 1, timeout="50ms", retry=retry))).jobs[0]
    assert (job.error.code, job.attempts, db.effects()) == ("timeout", 3, [])


def test_a_lost_backend_does_not_spend_an_attempt(settle, db):
    with db.hold_lock(1):
        settle.start(group("g", insert("a", 1, retry={"attempts": 1})))
        db.terminate(*db.wait_for_waiter(1))
    job = settle.wait("g").jobs[0]
    assert (job.state, job.attempts, db.effects()) == ("fulfilled", 1, ["a"])


def test_a_job_that_keeps_losing_its_backend_is_rejected_the_tenth_time(settle, db):
    report = settle.submit(group("g", {
        "sql": "SELECT nextval('tries'), effect('a'), pg_terminate_backend(pg_backend_pid()),"
               " pg_sleep(10)"}))
    assert (outcomes(report), report.jobs[0].error.code) == ([REJECTED], "interrupted")
    assert (db.tries(), db.effects()) == (10, [])
