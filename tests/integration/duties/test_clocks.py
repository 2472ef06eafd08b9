"""A wall clock that is wrong, or steps, decides no order and no duration."""

import re
from datetime import date, datetime, timedelta

import pytest

from support import APPLIED, CANCELLED, group, insert, outcomes, target, wait_until
from support.clock import DAY, HOUR, Clock

EITHER_WAY = pytest.mark.parametrize("step", [DAY, -DAY], ids=["forward", "back"])


@pytest.fixture
def clock():
    return Clock()


@pytest.fixture
def home(new_cluster, clock):
    """A database on a server that goes by `clock`."""
    return new_cluster(env=clock.env).new_database()


@pytest.fixture(params=["daemon", "home"])
def stepping(request, start_daemon, clock):
    """stepping(...) starts a daemon, and gives a client and its home. One of them has `clock`."""
    db = request.getfixturevalue("db" if request.param == "daemon" else "home")
    env = clock.env if request.param == "daemon" else None
    return lambda **options: (start_daemon(db.conninfo, env=env, **options).client(), db)


def from_now(db, seconds):
    return (db.value("SELECT now()") + timedelta(seconds=seconds)).isoformat()


def wait_for_beats(db, count):
    """Of every node."""
    for _ in range(count):
        beats = db.column("SELECT heartbeat_at FROM settle.node")
        wait_until(lambda: not set(beats) & set(db.column("SELECT heartbeat_at FROM settle.node")),
                   "a heartbeat")


@EITHER_WAY
def test_stored_times_go_by_the_homes_clock(start_daemon, db, step):
    settle = start_daemon(env=Clock(step).env).client()
    before = db.value("SELECT now()")
    report = settle.submit(group("g", insert("a")))
    [job] = report.jobs
    times = [datetime.fromisoformat(time) for time in
             (report.accepted_at, job.started_at, job.ended_at, report.settled_at)]
    times = [before - timedelta(seconds=5), *times, db.value("SELECT now() + '5 s'")]
    assert times == sorted(times)


@EITHER_WAY
def test_run_at_goes_by_the_homes_clock(start_daemon, db, step):
    settle = start_daemon(env=Clock(step).env).client()
    settle.start(group("later", insert("later"), run_at=from_now(db, HOUR)))
    run_at = from_now(db, 0.3)
    settle.submit(group("soon", insert("soon"), run_at=run_at))
    assert db.sql("SELECT name, at >= %s FROM effects", run_at) == [("soon", True)]


def test_a_daemon_with_a_fast_clock_frees_no_key(start_daemon, db):
    settle = start_daemon(env=Clock(DAY).env, prune_interval="100ms").client()
    other = start_daemon().client()
    other.submit(group("kept", insert("kept"), retain="1h"))
    other.submit(group("brief", insert("brief"), retain="1ms"))
    wait_until(lambda: "brief" not in db.column("SELECT key FROM settle.groups"), "a pass")
    assert settle.submit(group("kept", insert("kept"), retain="1h")).replayed


def test_a_step_of_a_targets_clock_frees_no_job_key(start_daemon, new_cluster, clock):
    other = new_cluster(env=clock.env).new_database()
    settle = start_daemon(config=target("other", other.conninfo), prune_interval="100ms",
                          job_key_retain="1h").client()
    for key, step in [("stamped early", -DAY), ("judged late", 2 * DAY)]:
        clock.step(step)
        settle.submit(group(key, insert(key, key=key, target="other")))
    clock.step(DAY)
    settle.submit(group("old", insert("old", key="old", target="other")))
    other.sql("UPDATE settle.job_key SET claimed_at = '2001-01-01' WHERE key = 'old'")
    wait_until(lambda: "old" not in other.column("SELECT key FROM settle.job_key"), "a pass")
    assert other.value("SELECT count(*) FROM settle.job_key") == 2


def test_a_step_of_the_daemons_clock_passes_no_deadline(start_daemon, db, clock):
    settle = start_daemon(env=clock.env).client()
    with db.hold_lock(1):
        settle.start(group("g", insert("a", 1, timeout="1h"), insert("b"), deadline="1h",
                           concurrency=1))
        db.wait_for_waiter(1)
        clock.step(DAY)
        wait_for_beats(db, 2)
    assert outcomes(settle.wait("g")) == [APPLIED] * 2


def test_run_at_and_deadlines_follow_a_step_of_the_homes_clock(start_daemon, home, clock):
    settle = start_daemon(home.conninfo).client()
    with home.hold_lock(1):
        settle.start(group("later", insert("later"), run_at=from_now(home, HOUR)))
        settle.start(group("slow", insert("slow", 1), deadline="1h"))
        home.wait_for_waiter(1)
        clock.step(DAY)
        assert outcomes(settle.wait("later")) == [APPLIED]
        assert settle.wait("slow").reason.code == "deadline"


@EITHER_WAY
def test_a_group_that_comes_right_after_a_step_has_its_whole_time(stepping, clock, step):
    settle, db = stepping(prune_interval="100ms")
    clock.step(step)
    report = settle.start(group("later", insert("later"), run_at=from_now(db, HOUR)))
    assert [wait.code for wait in report.waiting_for] == ["run_at"]
    clock.step(step)
    with db.hold_lock(1):
        settle.start(group("g", insert("a", 1), deadline="1h", retain="1h"))
        wait_for_beats(db, 2)
    assert outcomes(settle.wait("g")) == [APPLIED]
    wait_for_beats(db, 1)
    assert settle.status("g").settled


def test_a_step_back_stalls_no_rate_backoff_or_waiting_group(stepping, clock):
    settle, db = stepping()
    flaky = {"sql": "SELECT CASE WHEN nextval('tries') = 1 THEN fail('x', 1, '40001') END",
             "retry": {"attempts": 2, "backoff": "500ms"}}
    with db.hold_lock(1):
        settle.start(group("backoff", flaky))
        settle.start(group("rate", insert("a", 1), insert("b"), insert("c"), rate=2, concurrency=1))
        settle.call("pause", queue="shut")
        settle.start(group("paused", insert("d"), queue="shut"))
        db.wait_for_waiter(1, 2)
    db.wait_for_effects(1)
    clock.step(-DAY)
    settle.call("resume", queue="shut")
    for key in ("backoff", "rate", "paused"):
        assert settle.wait(key).verdict == "fulfilled"


def test_a_step_forward_cuts_no_rate_or_backoff_short(stepping, clock):
    settle, db = stepping()
    settle.start(group("rate", insert("a"), insert("b"), rate=0.001))
    settle.start(group("backoff", {"sql": "SELECT fail(nextval('tries')::text, NULL, '40001')",
                                   "retry": {"attempts": 2, "backoff": "1h", "max_backoff": "1h"}}))
    wait_until(lambda: db.effects() and db.sql("SELECT 1 FROM settle.outcome"), "both to wait")
    clock.step(DAY)
    wait_for_beats(db, 3)
    assert (db.effects(), db.tries()) == (["a"], 1)


def test_groups_keep_their_turns_and_are_listed_by_time_across_steps(start_daemon, home, clock):
    daemon = start_daemon(home.conninfo, max_groups=1)
    settle = daemon.client()
    settle.call("pause", queue="shut")
    for key, step in [("a", 0), ("b", -2 * DAY), ("c", 4 * DAY), ("d", -DAY)]:
        clock.step(step)
        if step < 0:
            settle = daemon.kill_and_restart()
        since = from_now(home, -60)
        settle.start(group(key, insert(key), queue="shut"))
        found = settle.call("list", since=since, until=from_now(home, 60)).groups
        assert [listed.key for listed in found] == [key]
    settle.call("resume", queue="shut")
    home.wait_for_effects(4)
    assert home.effects() == ["a", "b", "c", "d"]


def test_a_step_back_does_not_lengthen_a_rest(start_daemon, home, clock, new_db):
    tenant = new_db()
    settle = start_daemon(home.conninfo, config=target("tenant", tenant.conninfo),
                          max_groups=1).client()
    settle.submit(group("first", insert("first", target="tenant")))
    with tenant.down():
        settle.start(group("rests", insert("rests", target="tenant")))
        settle.submit(group("web", insert("web")))
        clock.step(-DAY)
    assert outcomes(settle.wait("rests")) == [APPLIED]


def test_a_step_forward_ends_no_lease(start_daemon, home, clock):
    daemons = [start_daemon(home.conninfo) for _ in range(3)]
    nodes = home.column("SELECT id FROM settle.node ORDER BY id")
    for _ in range(3):
        clock.step(DAY)
        wait_for_beats(home, 1)
    wait_for_beats(home, 1)
    assert sorted(daemon.client().info().node for daemon in daemons) == nodes


def test_a_step_back_does_not_extend_a_frozen_daemons_lease(start_daemon, home, clock):
    frozen = start_daemon(home.conninfo, lease="1s")
    peer = start_daemon(home.conninfo).client()
    with home.hold_lock(1):
        frozen.client().start(group("g", insert("a", 1)))
        home.wait_for_waiter(1)
        frozen.freeze()
        clock.step(-DAY)
    assert outcomes(peer.wait("g")) == [APPLIED]
    assert home.effects() == ["a"]


def test_a_crash_counts_as_one_though_the_clock_is_back_before_the_servers_start(
        start_daemon, home, clock):
    clock.step(-DAY)
    daemon = start_daemon(home.conninfo)
    with home.hold_lock(1):
        daemon.client().start(group("g", insert("a", 1)))
        [pid] = home.wait_for_waiter(1)
        daemon.kill_and_restart()
        home.wait_for_waiter(1, other_than=[pid])
        assert home.value("SELECT crashes FROM settle.progress") == 1


def test_an_amended_deadline_counts_from_now_after_a_step_back(start_daemon, home, clock):
    settle = start_daemon(home.conninfo).client()
    with home.hold_lock(1):
        settle.start(group("g", insert("a", 1)))
        clock.step(-DAY)
        settle.call("amend", group=group("g", insert("a", 1), deadline="100ms"))
        assert settle.wait("g").reason.code == "deadline"


@EITHER_WAY
def test_the_command_does_not_go_by_its_own_clock(settle, cli, db, step):
    env = Clock(10 * step).env
    with db.hold_lock(1):
        settle.start(group("g", insert("a", 1)))
        db.wait_for_waiter(1)
        for flag, keys in [("--since", ["g"]), ("--until", [])]:
            listed = cli("list", flag, "1h", "--json", env=env).json
            assert [found.key for found in listed.groups] == keys
        for command in (["top", "--once"], ["trace", "g"]):
            assert re.search(r"\b\d+d\d\dh\b", cli(*command, env=env).stdout) is None
        [shown] = re.findall(r"\d{4}-\d\d-\d\d", cli("top", "--once", env=env).stdout)
        assert abs(date.fromisoformat(shown) - date.today()).days <= 1


def fails_once(backoff):
    return {"sql": "SELECT CASE nextval('tries') WHEN 1 THEN fail('x', NULL, '40001')"
                   " ELSE effect('again') END",
            "retry": {"attempts": 2, "backoff": backoff, "max_backoff": backoff}}


def wait_for_backoff(db):
    return wait_until(lambda: db.column("SELECT resume_at FROM settle.outcome"
                                        " WHERE resume_at IS NOT NULL"), "a backoff")[0]


@pytest.mark.parametrize("step", ["job", "undo", "job elsewhere"])
@pytest.mark.parametrize("interruption", ["pause", "stop", "kill"])
def test_a_backoff_survives(start_daemon, db, new_db, interruption, step):
    data = new_db() if step == "job elsewhere" else db
    daemon = start_daemon(config=target("data", data.conninfo))
    settle = daemon.client()
    job = fails_once("2s")
    if step == "undo":
        job = insert("a", undo={"sql": job["sql"]}, retry=job["retry"])
    settle.start(group("g", job | ({"target": "data"} if data is not db else {})))
    if step == "undo":
        settle.wait("g")
        settle.call("undo", key="g", wait="accepted")
    resume_at = wait_for_backoff(db)
    if interruption == "pause":
        settle.call("pause", key="g")
        wait_until(lambda: db.value("SELECT owner IS NULL FROM settle.progress"), "the release")
        settle.call("resume", key="g")
    else:
        getattr(daemon, interruption)()
        settle = daemon.start().client()
    settle.wait("g")
    assert data.value("SELECT at FROM effects WHERE name = 'again'") >= resume_at


def test_a_step_back_between_two_owners_at_most_starts_a_backoff_over(start_daemon, home, clock):
    daemon = start_daemon(home.conninfo)
    daemon.client().start(group("g", fails_once("1s")))
    wait_for_backoff(home)
    daemon.kill()
    clock.step(-DAY)
    assert outcomes(daemon.start().client().wait("g")) == [APPLIED]


def test_retry_does_not_wait_for_the_backoff_of_the_round_before(settle, db):
    settle.start(group("g", fails_once("1h")))
    wait_for_backoff(db)
    settle.abort("g")
    settle.wait("g")
    assert outcomes(settle.call("retry", key="g")) == [APPLIED]


def test_retry_keeps_run_at(settle, db):
    run_at = from_now(db, HOUR)
    settle.start(group("g", insert("a"), run_at=run_at, deadline="1s"))
    settle.abort("g")
    assert outcomes(settle.wait("g")) == [CANCELLED]
    report = settle.call("retry", key="g", wait="accepted")
    assert (report.round, [wait.code for wait in report.waiting_for]) == (2, ["run_at"])
    settle.run_another_group()
    assert "a" not in db.effects()
    assert db.value("SELECT stop_at - %s FROM settle.progress WHERE round = 2",
                    run_at) == timedelta(seconds=1)


def test_a_retried_group_starts_when_its_run_at_comes(start_daemon, home, clock):
    settle = start_daemon(home.conninfo).client()
    settle.start(group("g", insert("a"), run_at=from_now(home, HOUR)))
    settle.abort("g")
    settle.wait("g")
    settle.call("retry", key="g", wait="accepted")
    clock.step(HOUR)
    assert outcomes(settle.wait("g")) == [APPLIED]


def test_a_sequence_goes_on_after_the_homes_clock_is_set_back(start_daemon, home, clock):
    settle = start_daemon(home.conninfo).client()
    with home.hold_lock(1):
        for key in ("head", "behind"):
            settle.start(group(key, insert(key, 1), sequence="s"))
        clock.step(-DAY)
    assert outcomes(settle.wait("behind")) == [APPLIED]
