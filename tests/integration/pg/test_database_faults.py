"""The database restarts, crashes, goes silent or drops connections, and the work goes on."""

import contextlib
import os
import signal

import psycopg
import pytest

from support import APPLIED, REJECTED, counted, group, insert, outcomes, refused, wait_until


@pytest.mark.parametrize("how", ["stop", "crash"])
def test_work_goes_on_after_the_server_was_down(start_daemon, cluster, how):
    db = cluster.new_database()
    daemon = start_daemon(db.conninfo)
    settle = daemon.client()
    with db.hold_lock(1):
        settle.start(group("g", counted("a"), insert("b", 1), concurrency=1))
        db.wait_for_waiter(1)
        daemon.freeze()
        getattr(cluster, how)()
        daemon.thaw()
    daemon.wait_until_healthy(False)
    with refused("unavailable"):
        settle.submit(group("refused", insert("never")))
    cluster.start()
    report = settle.insist("wait", key="g")
    assert [(job.effect, job.attempts) for job in report.jobs] == [("applied", 1)] * 2
    assert db.effects() == ["a", "b"]
    with refused("not_found"):
        settle.status("refused")


def test_a_crashed_backend_that_resets_the_whole_server_loses_nothing(start_daemon, cluster):
    db = cluster.new_database()
    settle = start_daemon(db.conninfo).client()
    rows = [[str(i), 1 if i == 50 else None] for i in range(100)]
    with db.hold_lock(1):
        settle.start(group("g", {"sql": "SELECT effect($1, $2)", "each": rows}, concurrency=4))
        [pid] = db.wait_for_waiter(1)
        os.kill(pid, signal.SIGKILL)
    assert settle.insist("wait", key="g").counts.applied == 100
    assert sorted(db.effects(), key=int) == [str(i) for i in range(100)]


def test_database_restarts_do_not_count_as_crashes_of_a_group(start_daemon, proxy, db):
    daemon = start_daemon(proxy.conninfo(db))
    orphans = []
    with db.hold_lock(1):
        daemon.client().start(group("g", insert("a", 1)))
        for _ in range(4):
            orphans += db.wait_for_waiter(1, other_than=orphans)
            proxy.cut()
        db.wait_for_waiter(1, other_than=orphans)
    assert outcomes(daemon.client().insist("wait", key="g")) == [APPLIED]
    assert db.effects() == ["a"]


@pytest.mark.parametrize("purpose",
                         ["writer", "heartbeat", "wakeups", "home", "groups", "control", "admin",
                          "job"])
def test_any_one_kind_of_connection_can_be_lost(start_daemon, proxy, db, purpose):
    settle = start_daemon(proxy.conninfo(db)).client()
    with db.hold_lock(1):
        settle.start(group("g", insert("a"), insert("b", 1), concurrency=1))
        db.wait_for_waiter(1)
        settle.status("g")
        proxy.cut(purpose)
    assert outcomes(settle.insist("wait", key="g")) == [APPLIED, APPLIED]
    assert db.effects() == ["a", "b"]


def test_a_silent_database_is_given_up_on_and_reconciled_afterwards(start_daemon, proxy, db):
    daemon = start_daemon(proxy.conninfo(db), silence_timeout="300ms", connect_timeout="500ms",
                          lease="2s")
    settle = daemon.client()
    with db.hold_lock(1) as release:
        settle.start(group("g", insert("a", 1)))
        db.wait_for_waiter(1)
        with proxy.silent():
            release(1)
            request = settle.send("submit", group=group("h", insert("b")))
            assert daemon.client().info().version
            with refused("unavailable"):
                settle.receive(request)
            daemon.wait_until_healthy(False)
    assert outcomes(settle.insist("wait", key="g")) == [APPLIED]
    assert outcomes(settle.insist("submit", group=group("h", insert("b")))) == [APPLIED]
    assert sorted(db.effects()) == ["a", "b"]


def test_a_long_job_on_a_healthy_connection_is_not_taken_for_a_dead_one(start_daemon, db):
    settle = start_daemon(silence_timeout="200ms").client()
    report = settle.submit(group("g", {"sql": "SELECT nextval('tries'), pg_sleep(1.2)"}))
    assert (outcomes(report), db.tries()) == ([APPLIED], 1)


def test_a_job_whose_answer_never_comes_is_run_again(start_daemon, proxy, db):
    settle = start_daemon(proxy.conninfo(db), silence_timeout="300ms").client()
    trap = proxy.trap("hold_reply", containing=b"needle")
    report = settle.submit(group("g", insert("needle")))
    trap.wait()
    assert (outcomes(report), report.jobs[0].attempts, db.effects()) == ([APPLIED], 1, ["needle"])


def test_a_server_with_no_free_connections_only_slows_the_work(start_daemon, db):
    settle = start_daemon().client()
    settle.run_another_group()
    db.sql(f"ALTER DATABASE {db.name} CONNECTION LIMIT 1", admin=True)
    settle.start(group("g", {"sql": "SELECT effect($1), pg_sleep(0.01)",
                             "each": [[str(i)] for i in range(20)]}), limit=0)
    wait_until(lambda: db.sql("SELECT 1 FROM effects HAVING count(*) = 20", admin=True))
    db.sql(f"ALTER DATABASE {db.name} CONNECTION LIMIT -1", admin=True)
    assert {(job.effect, job.attempts) for job in settle.insist("wait", key="g").jobs} == {
        ("applied", 1)}


def test_a_job_that_crashes_the_server_ten_times_is_rejected_and_no_other(start_daemon, cluster):
    db = cluster.new_database()
    db.sql("CREATE TABLE go ()")
    settle = start_daemon(db.conninfo).client()
    settle.start(group("bystander", {"script": """
        DO $$ BEGIN WHILE NOT EXISTS (SELECT FROM go) LOOP PERFORM pg_sleep(0.05); END LOOP; END $$;
        SELECT effect('bystander')"""}))
    batch = {"sql": "SELECT effect($1), pg_sleep($2)", "each": [["a", 0], ["poison", 600]],
             "batch": 2}
    settle.start(group("g", batch, mode="all_settled", correlation_id="g", concurrency=1))
    killed = []

    def crash_until_settled():
        with contextlib.suppress(psycopg.OperationalError):
            for pid in db.column("SELECT pid FROM pg_stat_activity WHERE wait_event = 'PgSleep'"
                                 " AND application_name ~ 'g/[01]$' AND pid <> ALL (%s)", killed):
                os.kill(pid, signal.SIGKILL)
                killed.append(pid)
            return len(killed) > 11 or db.value("SELECT settled FROM settle.groups WHERE key = 'g'")

    wait_until(crash_until_settled, "the group to settle", timeout=120)
    assert len(killed) == 11, "once in its batch, and ten times alone"
    report = settle.insist("status", key="g")
    assert (outcomes(report), report.jobs[1].error.code) == ([APPLIED, REJECTED], "interrupted")
    db.sql("INSERT INTO go DEFAULT VALUES")
    assert outcomes(settle.wait("bystander")) == [APPLIED]
    assert sorted(db.effects()) == ["a", "bystander"]


def test_a_full_server_gets_back_the_connections_that_the_daemon_is_not_using(start_daemon, db):
    settle = start_daemon(idle_timeout="1h").client()
    sessions = "SELECT count(*) FROM pg_stat_activity WHERE datname = current_database()"
    settle.call("pause", queue="default")
    settle.start(group("g", insert("a")))
    with db.hold_table("settle.attachment"):
        lists = [settle.send("list", correlation_id="x") for _ in range(4)]
        wait_until(lambda: db.value(f"{sessions} AND wait_event = 'relation'", admin=True) >= 4)
    for request in lists:
        settle.receive(request)
    limit = db.value(f"{sessions} AND usename = %s", db.value("SELECT current_user")) - 1
    db.sql(f"ALTER DATABASE {db.name} CONNECTION LIMIT {limit}", admin=True)
    settle.call("resume", queue="default")
    assert outcomes(settle.wait("g")) == [APPLIED]
