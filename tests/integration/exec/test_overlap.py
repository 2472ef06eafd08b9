"""With every connection busy, the next job is sent in the same write as the last one's COMMIT."""

import pytest

from support import group, insert, outcomes, wait_until

# Fires at COMMIT itself: the first firing, which Settle forces early, defers a second one.
LATE_TRIGGER = """
CREATE TABLE late (round int, lock int, fails bool);
CREATE FUNCTION late() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    IF NEW.round = 1 THEN
        SET CONSTRAINTS ALL DEFERRED;
        INSERT INTO late VALUES (2, NEW.lock, NEW.fails);
    ELSE
        PERFORM pass(NEW.lock);
        IF NEW.fails THEN RAISE 'too late'; END IF;
    END IF;
    RETURN NULL;
END $$;
CREATE CONSTRAINT TRIGGER late AFTER INSERT ON late INITIALLY DEFERRED
FOR EACH ROW EXECUTE FUNCTION late();
"""


def slow_commit(lock, fails=False):
    """Waits for lock 1 in its statement, and for `lock` in its COMMIT."""
    return {"sql": "INSERT INTO late SELECT 1, $1, $2 FROM effect('leader', 1)",
            "params": [lock, fails]}


@pytest.fixture
def settle(start_daemon, db):
    db.sql(LATE_TRIGGER)
    return start_daemon(connections=1).client()


def queue_behind(settle, db, release, leader, follower):
    """Returns the backend's pid once it is in the leader's COMMIT, with the follower behind it."""
    settle.submit(group("leader", leader), wait="accepted")
    [pid] = db.wait_for_waiter(1)
    settle.submit(group("follower", follower), wait="accepted")
    release(1)
    settle.status_when("follower", lambda report: report.counts.running == 1)
    return pid


def test_stopping_a_follower_does_not_cancel_the_commit_ahead_of_it(settle, db):
    with db.hold_lock(1, 2, 3) as release:
        pid = queue_behind(settle, db, release, slow_commit(2), insert("follower", lock=3))
        assert db.wait_for_waiter(2) == [pid]
        settle.abort("follower")
        assert db.waiters(2) == [pid]
        release(2)
        assert outcomes(settle.wait("leader")) == ["fulfilled/applied"]
        assert outcomes(settle.wait("follower")) == ["cancelled/none"]
    assert db.effects() == ["leader"]


def test_a_commit_is_reported_while_its_follower_still_runs(settle, db):
    with db.hold_lock(1, 3) as release:
        queue_behind(settle, db, release, slow_commit(None), insert("follower", lock=3))
        assert outcomes(settle.wait("leader")) == ["fulfilled/applied"]
        assert db.effects() == ["leader"]
    assert outcomes(settle.wait("follower")) == ["fulfilled/applied"]


def test_a_failed_commit_costs_its_follower_nothing(settle, db):
    follower = {"sql": "SELECT effect('follower'), nextval('tries')"}
    with db.hold_lock(1, 2) as release:
        queue_behind(settle, db, release, slow_commit(2, fails=True), follower)
    assert settle.wait("leader").jobs[0].error.message == "too late"
    [job] = settle.wait("follower").jobs
    assert (job.attempts, job.result.rows) == (1, [["follower", "1"]])
    assert db.effects() == ["follower"]


def test_both_run_again_if_the_connection_is_lost_in_the_commit(settle, db):
    with db.hold_lock(1, 2) as release:
        pid = queue_behind(settle, db, release, slow_commit(2), insert("follower"))
        db.wait_for_waiter(2)
        db.terminate(pid)
    assert [settle.wait(key).jobs[0].attempts for key in ("leader", "follower")] == [1, 1]
    assert sorted(db.effects()) == ["follower", "leader"]


def test_a_follower_inherits_nothing_from_a_plain_statement(settle, db):
    db.sql("""CREATE FUNCTION litter() RETURNS void LANGUAGE plpgsql AS $$ BEGIN
                CREATE TEMP TABLE litter ();
                PERFORM pg_advisory_lock(pg_backend_pid()), set_config('work_mem', '77MB', false);
              END $$""")
    look = """SELECT to_regclass('pg_temp.litter'), current_setting('work_mem') = '77MB',
                     (SELECT count(*) FROM pg_locks
                      WHERE pid = pg_backend_pid() AND locktype = 'advisory'), litter()
              WHERE $1::int > 0"""
    report = settle.submit(group("g", {"sql": look, "each": [[1], [2], [3]]}))
    assert [job.result.rows for job in report.jobs] == [[[None, "f", "0", ""]]] * 3


def test_a_session_lock_is_held_until_the_job_has_committed_and_no_longer(settle, db):
    job = {"sql": "INSERT INTO late SELECT 1, 2, false FROM pg_advisory_lock(42)"}
    is_free = "SELECT pg_try_advisory_xact_lock(42)"
    with db.hold_lock(2):
        settle.submit(group("g", job), wait="accepted")
        db.wait_for_waiter(2)
        assert not db.value(is_free)
    assert settle.wait("g").verdict == "fulfilled"
    wait_until(lambda: db.value(is_free), "the lock to be released")


def test_slow_jobs_right_after_quick_ones_still_get_every_connection(start_daemon, db):
    settle = start_daemon(connections=8).client()
    quick = {"name": "quick", "sql": "SELECT $1::int + $2::int",
             "range": {"from": 1, "to": 300, "step": 1}}
    with db.hold_lock(1):
        settle.start(group("opening", *[insert("opening", 1)] * 8))
        db.wait_for_waiter(1, count=8)
    settle.wait("opening")
    with db.hold_lock(1):
        settle.start(group("g", quick, *[insert("slow", 1, after=["quick"])] * 8))
        db.wait_for_waiter(1, count=8)
    assert settle.wait("g").verdict == "fulfilled"
    assert db.effects().count("slow") == 8
