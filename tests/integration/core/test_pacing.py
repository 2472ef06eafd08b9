"""When jobs start: the limits of a group and of a queue, pauses, priority and fairness."""

import pytest

from support import APPLIED, CANCELLED, counted, group, insert, outcomes
from support.pacing import SPAN, assert_waiting, make_spans_table, most_at_once, seconds_of_starting


@pytest.fixture
def spans(db):
    """spans(count, seconds) is an entry whose jobs each record when they ran."""
    make_spans_table(db)
    return lambda count, seconds=0: {"sql": SPAN, "each": [[seconds]] * count}


def test_concurrency_one_runs_strictly_in_order_even_across_a_retry(settle, db):
    flaky = {"sql": "SELECT CASE nextval('tries') WHEN 1 THEN fail('x', NULL, '40001')"
                    " ELSE effect('flaky') END", "retry": {"backoff": "50ms"}}
    settle.submit(group("g", flaky, *[insert(str(i)) for i in range(20)], concurrency=1))
    assert db.effects() == ["flaky"] + [str(i) for i in range(20)]


def test_concurrency_is_reached_not_passed_and_can_be_raised_while_running(settle, db):
    with db.hold_lock(1):
        settle.start(group("g", *[insert("a", 1)] * 8, concurrency=2))
        assert_waiting([settle], db, 1, 2)
        assert settle.call("resume", key="g", concurrency=5).concurrency == 5
        assert_waiting([settle], db, 1, 5)
    assert settle.wait("g").counts.applied == 8


def test_no_more_jobs_run_than_there_are_connections(start_daemon, db, spans):
    start_daemon(connections=3).client().submit(group("g", spans(30, 0.01)))
    assert most_at_once(db) <= 3


def test_a_rate_spreads_the_starts(settle, spans):
    assert seconds_of_starting(settle.submit(group("g", spans(22), rate=20))) >= 0.95


@pytest.mark.parametrize("held", ["SELECT true", "SELECT 1 / 0 = 1"])
def test_no_job_starts_while_hold_while_is_true_or_fails(settle, db, held):
    db.sql(f"CREATE VIEW busy (busy) AS {held}")
    settle.start(group("g", counted("a"), hold_while="TABLE busy"))
    report = settle.status_when("g", lambda r: r.waiting_for)
    settle.run_another_group()
    assert ([w.code for w in report.waiting_for], db.tries()) == (["hold_while"], 0)
    db.sql("CREATE OR REPLACE VIEW busy (busy) AS SELECT false")
    assert outcomes(settle.wait("g")) == [APPLIED]


def test_hold_while_is_asked_again_as_the_group_runs(settle, db):
    settle.start(group("g", {"sql": "SELECT effect('a'), pg_sleep(0.05)", "each": [[]] * 1000},
                       concurrency=1, hold_while="SELECT count(*) > 0 FROM effects"), limit=0)
    report = settle.status_when("g", lambda r: r.counts.applied and r.waiting_for
                                and not r.counts.running)
    settle.run_another_group()
    assert len(db.effects()) == report.counts.applied < 1000


@pytest.mark.parametrize("what", [{"key": "g"}, {"queue": "mail"}], ids=["group", "queue"])
def test_a_pause_lets_running_jobs_finish_and_survives_a_restart(daemon, settle, db, what):
    with db.hold_lock(1):
        settle.start(group("g", insert("a", 1), insert("b"), concurrency=1, queue="mail"))
        db.wait_for_waiter(1)
        assert settle.call("pause", **what).paused
    db.wait_for_effects(1)
    settle.run_another_group()
    settle = daemon.kill_and_restart()
    settle.run_another_group()
    report = settle.status_when("g", lambda r: r.waiting_for and not r.counts.running)
    assert (outcomes(report), db.effects()) == ([APPLIED, "waiting/none"], ["a"])
    assert not settle.call("resume", **what).paused
    assert outcomes(settle.wait("g")) == [APPLIED, APPLIED]


def test_a_deadline_goes_on_during_a_pause(settle, db):
    settle.call("pause", queue="mail")
    report = settle.submit(group("g", counted("a"), queue="mail", deadline="100ms"))
    assert (report.reason.code, outcomes(report), db.tries()) == ("deadline", [CANCELLED], 0)


def test_a_group_starts_at_run_at_on_whichever_daemon_is_there(daemon, settle, db):
    due = db.value("SELECT now() + '1.5 s'")
    settle.start(group("g", insert("a"), run_at=due.isoformat(), deadline="1400ms"))
    assert outcomes(daemon.kill_and_restart().wait("g")) == [APPLIED]
    assert db.value("SELECT at FROM effects") >= due


def test_a_group_that_is_not_due_waits_in_postgresql(settle):
    report = settle.start(group("g", insert("a"), run_at="2999-01-01T00:00:00Z"))
    assert [w.code for w in report.waiting_for] == ["run_at"]
    assert settle.info().groups_loaded == 0
    settle.abort("g")
    assert outcomes(settle.wait("g")) == [CANCELLED]


def test_groups_beyond_what_a_daemon_loads_wait_their_turn(start_daemon, db):
    settle = start_daemon(max_groups=2).client()
    with db.hold_lock(1):
        for i in range(7):
            settle.start(group(f"g{i}", insert(str(i), 1)))
        db.wait_for_waiter(1, count=2)
        assert settle.info().groups_loaded == 2
    assert [settle.wait(f"g{i}").verdict for i in range(7)] == ["fulfilled"] * 7
    assert sorted(db.effects()) == list("0123456")


def test_a_higher_priority_runs_first(start_daemon, db):
    settle = start_daemon(connections=1).client()
    with db.hold_lock(1):
        settle.start(group("blocker", insert("blocker", 1)))
        db.wait_for_waiter(1)
        for priority in (0, -5, 9, 3):
            settle.start(group(f"g{priority}", insert(str(priority)), priority=priority))
    db.wait_for_effects(5)
    assert db.effects() == ["blocker", "9", "3", "0", "-5"]


def test_a_backfill_does_not_starve_a_small_group(start_daemon, db):
    settle = start_daemon(connections=1).client()
    with db.hold_lock(1):
        settle.start(group("backfill", {"sql": "SELECT effect($1, 1), $2::int",
                                        "range": {"from": 1, "to": 10**6, "step": 1}}), limit=0)
        db.wait_for_waiter(1)
        settle.start(group("request", insert("request")))
    settle.wait("request")
    settle.abort("backfill", limit=0)
    assert db.effects().index("request") <= 3


def test_a_reserved_connection_is_free_for_its_queue(start_daemon, db):
    settle = start_daemon(connections=3, config="queue web { reserve = 1 }").client()
    with db.hold_lock(1):
        settle.start(group("backfill", *[insert("a", 1)] * 5))
        db.wait_for_waiter(1, count=2)
        settle.run_another_group(queue="web")
        assert len(db.waiters(1)) == 2


def test_a_queues_concurrency_covers_all_its_groups_and_can_be_changed(start_daemon, db):
    settle = start_daemon(config="queue mail { concurrency = 2 }").client()
    with db.hold_lock(1):
        for i in range(6):
            settle.start(group(f"g{i}", insert("a", 1), queue="mail"))
        assert_waiting([settle], db, 1, 2)
        assert settle.call("resume", queue="mail", concurrency=4).concurrency == 4
        assert_waiting([settle], db, 1, 4)
    db.wait_for_effects(6)
