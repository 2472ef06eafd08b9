"""kill -9 at any point: the next daemon finishes the group, and each effect is there once."""

import pytest

from support import (APPLIED, CANCELLED, REJECTED, UNDONE, counted, fails, group, insert, outcomes,
                     target, undoable)


def test_a_group_that_was_only_accepted_is_run(start_daemon, proxy, db):
    daemon = start_daemon(proxy.conninfo(db))
    with proxy.refusing("job"):
        daemon.client().start(group("g", insert("a")))
        daemon.kill()
    assert db.effects() == []
    daemon.start()
    db.wait_for_effects(1)
    assert (outcomes(daemon.client().wait("g")), db.effects()) == ([APPLIED], ["a"])


def test_a_statement_that_was_running_is_ended_and_run_again(daemon, settle, db):
    with db.hold_lock(1):
        settle.start(group("g", counted("a"), insert("b", 1), insert("c"), concurrency=1))
        orphans = db.wait_for_waiter(1)
        settle = daemon.kill_and_restart()
        db.wait_for_waiter(1, other_than=orphans)
        assert not db.is_alive(*orphans)
    report = settle.wait("g")
    assert [(job.effect, job.attempts) for job in report.jobs] == [("applied", 1)] * 3
    assert (db.effects(), db.tries()) == (["a", "b", "c"], 1)


def test_a_rejection_is_not_run_again(daemon, settle, db):
    with db.hold_lock(1):
        settle.start(group("g", {"sql": "SELECT fail(nextval('tries')::text)"}, insert("a", 1),
                           mode="all_settled"))
        settle.status_when("g", lambda r: r.counts.rejected)
        settle = daemon.kill_and_restart()
    assert (outcomes(settle.wait("g")), db.tries()) == ([REJECTED, APPLIED], 1)


def test_a_process_that_took_over_an_orphans_pid_is_left_alone(daemon, settle, db):
    with db.hold_lock(1), db.connect() as stranger:
        settle.start(group("g", insert("a", 1)))
        [orphan] = db.wait_for_waiter(1)
        daemon.kill()
        db.terminate(orphan)
        assert db.sql("UPDATE settle.backend SET pid = %s WHERE pid = %s RETURNING 1",
                      stranger.info.backend_pid, orphan)
        daemon.start()
        db.wait_for_waiter(1)
        assert stranger.execute("SELECT 1").fetchone() == (1,)


def test_a_deadline_that_passed_while_no_daemon_ran_starts_nothing_more(daemon, settle, db):
    with db.hold_lock(1):
        settle.start(group("g", insert("a", 1), deadline="500ms"))
        daemon.kill()
    db.sql("SELECT pg_sleep(0.5)")
    report = daemon.start().client().wait("g")
    assert (report.reason.code, outcomes(report), db.effects()) == ("deadline", [CANCELLED], [])


def test_a_deadline_still_fires_after_a_restart(daemon, settle, db):
    with db.hold_lock(1):
        settle.start(group("g", insert("a", 1), deadline="1s"))
        assert daemon.kill_and_restart().wait("g").reason.code == "deadline"


def test_a_group_that_outlives_three_crashes_without_progress_is_paused(daemon, settle, db):
    orphans = []
    with db.hold_lock(1):
        settle.start(group("g", insert("a", 1)))
        for _ in range(3):
            orphans += db.wait_for_waiter(1, other_than=orphans)
            settle = daemon.kill_and_restart()
        assert settle.status_when("g", lambda r: r.paused).paused_reason == "crashes"
    settle.run_another_group()
    assert db.effects() == []
    settle.call("resume", key="g")
    assert (outcomes(settle.wait("g")), db.effects()) == ([APPLIED], ["a"])


def test_a_group_that_makes_progress_between_crashes_is_not_paused(daemon, settle, db):
    locks = [1, 2, 3, 4, 5]
    with db.hold_lock(*locks) as release:
        settle.start(group("g", *[insert(str(lock), lock) for lock in locks], concurrency=1))
        for lock in locks[:-1]:
            release(lock)
            db.wait_for_waiter(lock + 1)
            settle = daemon.kill_and_restart()
    assert outcomes(settle.wait("g")) == [APPLIED] * 5


ROWS = {"sql": "SELECT effect($1)", "each": [["a"], ["b"], ["c"], ["d"]]}
SAGA = [undoable("a"), undoable("b"), fails()]
CHAIN = [insert("a", name="first"),
         {"sql": "SELECT effect($1 || '+')", "params": [{"$result": "first.effect"}],
          "after": ["first"]}]

# The group, how many COMMITs it takes, and its outcomes and effects.
WORK = {
    "batch": (group("g", ROWS | {"batch": 2}), 2, [APPLIED] * 4, list("abcd")),
    "job_key": (group("g", ROWS | {"key": "k:{1}"}), 1, [APPLIED] * 4, list("abcd")),
    "atomic": (group("g", ROWS, atomic=True), 1, [APPLIED] * 4, list("abcd")),
    "result": (group("g", *CHAIN), 2, [APPLIED] * 2, ["a", "a+"]),
    "race": (group("g", insert("a"), insert("b"), mode="race"), 1, [APPLIED, CANCELLED], ["a"]),
    "undo": (group("g", *SAGA), 4, [UNDONE, UNDONE, REJECTED], ["a", "b", "undo b", "undo a"]),
}


@pytest.mark.parametrize("remote", [False, True], ids=["home", "remote"])
@pytest.mark.parametrize("fault", ["hold", "hold_reply"])
@pytest.mark.parametrize("feature, commit", [(feature, commit) for feature in WORK
                                             for commit in range(WORK[feature][1])])
def test_kill_9_just_before_or_after_a_commit(start_daemon, proxy, db, new_db, feature, commit,
                                              fault, remote):
    work, _, expected_outcomes, expected_effects = WORK[feature]
    home = new_db() if remote else db
    daemon = start_daemon(proxy.conninfo(home),
                          config=target("default", proxy.conninfo(db)) if remote else "")
    trap = proxy.trap(fault, skip=commit)
    daemon.client().start(work if feature in ("batch", "atomic") else work | {"concurrency": 1})
    link = trap.wait()
    report = daemon.kill_and_restart().wait("g")
    link.release()
    link.wait_until_server_closed()
    assert outcomes(report) == expected_outcomes
    assert not any(job.replayed for job in report.jobs)
    assert (sorted if feature == "batch" else list)(db.effects()) == expected_effects
