"""Standbys: failover, and what is reported while a synchronous one is absent."""

import contextlib
import os
import signal

import psycopg
import pytest

from support import APPLIED, RpcError, counted, group, insert, outcomes, target, wait_until


def test_a_standby_that_is_listed_first_is_passed_over(start_daemon, cluster, new_cluster):
    db = cluster.new_database()
    standby = new_cluster(primary=cluster)
    settle = start_daemon(db.conninfo_through(standby, cluster)).client()
    assert outcomes(settle.submit(group("g", insert("a")))) == [APPLIED]


def test_work_moves_to_a_promoted_standby_while_the_old_primary_is_read_only(
        start_daemon, cluster, new_cluster):
    db = cluster.new_database()
    standby = new_cluster(primary=cluster)
    daemon = start_daemon(db.conninfo_through(cluster, standby))
    settle = daemon.client()
    with db.hold_lock(1):
        settle.start(group("g", counted("a"), insert("b", 1), concurrency=1))
        db.wait_for_waiter(1)
        standby.catch_up_with(cluster)
        daemon.freeze()
        cluster.crash()
    cluster.start_read_only()
    daemon.thaw()
    daemon.wait_until_healthy(False)
    standby.promote()
    promoted = db.on(standby)
    assert outcomes(settle.insist("wait", key="g")) == [APPLIED, APPLIED]
    assert (promoted.effects(), db.effects()) == (["a", "b"], ["a"])
    promoted.submit(group("from sql", insert("c")))
    promoted.wait_for_effects(3)


def claims(daemon):
    """The job's effect and whether the group is settled, or None if the daemon will not say."""
    with contextlib.suppress(TimeoutError):
        try:
            report = daemon.client(timeout=0.6).wait("g", timeout="200ms")
            return report.jobs[0].effect, report.settled
        except RpcError as error:
            assert error.code == "unavailable"
    return None


@pytest.mark.parametrize("remote", [False, True], ids=["home", "remote"])
@pytest.mark.parametrize("disturbance", ["abort", "terminate", "cancel", "restart"])
def test_nothing_is_claimed_of_a_commit_until_the_synchronous_standby_has_it(
        start_daemon, cluster, new_cluster, new_db, disturbance, remote):
    db = cluster.new_database()
    standby = new_cluster(primary=cluster)
    cluster.configure(synchronous_standby_names="standby")
    daemon = start_daemon(new_db().conninfo if remote else db.conninfo, cancel_grace="100ms",
                          config=target("default", db.conninfo) if remote else "")
    settle = daemon.client()
    with db.hold_lock(1):
        settle.start(group("g", insert("a", 1)))
        [pid] = db.wait_for_waiter(1)
        standby.stop()
    wait_until(lambda: db.sql("SELECT 1 FROM pg_stat_activity"
                              " WHERE pid = %s AND wait_event = 'SyncRep'", pid))

    if disturbance == "abort":
        settle.send("abort", key="g")
    elif disturbance == "restart":
        cluster.crash()
        cluster.start()
    else:
        db.sql(f"SELECT pg_{disturbance}_backend(%s)", pid)
    assert claims(daemon) in (None, ("pending", False))

    standby.start()
    assert outcomes(daemon.client().insist("wait", key="g")) == [APPLIED]
    cluster.crash()
    standby.promote()
    assert db.on(standby).effects() == ["a"]


def waits_for_the_standby(db):
    return db.sql("SELECT 1 FROM pg_stat_activity WHERE wait_event = 'SyncRep'", admin=True)


def test_a_reload_to_local_commits_frees_the_daemon_from_a_lost_standby(start_daemon, cluster):
    db = cluster.new_database()
    settle = start_daemon(db.conninfo, silence_timeout="1h").client()
    settle.submit(group("before", insert("a")))
    settle.call("reconcile")
    cluster.configure(synchronous_commit="local")
    cluster.configure(synchronous_standby_names="gone")
    report = settle.submit(group("after", insert("b"), insert("c", transactional=False)))
    assert outcomes(report) == outcomes(settle.status("after")) == [APPLIED] * 2
    assert settle.call("reconcile").discrepancies == []


def test_a_commit_that_already_waits_for_the_standby_is_freed_too(start_daemon, cluster):
    db = cluster.new_database()
    settle = start_daemon(db.conninfo, silence_timeout="200ms").client()
    with db.hold_lock(1):
        settle.start(group("g", insert("a", 1)))
        db.wait_for_waiter(1)
        cluster.configure(synchronous_standby_names="gone")
    wait_until(lambda: waits_for_the_standby(db), "the commit to wait")
    cluster.configure(synchronous_commit="local")
    assert outcomes(settle.insist("wait", key="g")) == [APPLIED]
    assert db.effects() == ["a"]


def lag_is_over(db, limit):
    return db.value("SELECT settle.replica_lag() > %s::interval", limit)


@pytest.fixture
def replicated(start_daemon, cluster, new_cluster):
    """A database, its standby, and a client of its daemon."""
    db = cluster.new_database()
    cluster.sql(f"GRANT pg_read_all_stats TO {db.role}")
    settle = start_daemon(db.conninfo).client()
    standby = new_cluster(primary=cluster)
    standby.catch_up_with(cluster)
    wait_until(lambda: cluster.sql("SELECT 1 FROM pg_stat_replication WHERE state = 'streaming'"))
    return db, standby, settle


def test_a_standby_that_has_stopped_answering_holds_jobs_back(replicated):
    db, standby, settle = replicated
    [(receiver,)] = standby.sql("SELECT pid FROM pg_stat_wal_receiver")
    os.kill(receiver, signal.SIGSTOP)
    try:
        db.sql("SELECT effect('unreplicated')")
        wait_until(lambda: lag_is_over(db, "1s"), "the lag to grow")
        settle.start(group("g", insert("a"), hold_while="SELECT settle.replica_lag() > '1s'"))
        wait_until(lambda: lag_is_over(db, "2.5s"), "the lag to grow further")
        assert outcomes(settle.status("g")) == ["waiting/none"]
    finally:
        os.kill(receiver, signal.SIGCONT)
    assert outcomes(settle.wait("g")) == [APPLIED]


def test_a_standby_that_has_never_answered_is_behind(cluster, start_daemon):
    db = cluster.new_database()
    cluster.sql(f"GRANT pg_read_all_stats TO {db.role}")
    start_daemon(db.conninfo)
    [(position,)] = cluster.sql("SELECT pg_current_wal_flush_lsn()::text")
    with contextlib.closing(psycopg.connect(cluster.conninfo, replication="true")) as mute:
        mute.pgconn.exec_(f"START_REPLICATION {position}".encode())
        db.sql("SELECT effect('unreplicated')")
        wait_until(lambda: lag_is_over(db, "0s"), "the lag to grow")


def test_a_standby_that_is_away_counts_as_behind_by_its_slot(replicated, cluster):
    db, standby, _ = replicated
    cluster.sql("SELECT pg_create_physical_replication_slot('standby')")
    assert not lag_is_over(db, "1 day")
    standby.restart(primary_slot_name="standby")
    wait_until(lambda: cluster.sql("SELECT 1 FROM pg_replication_slots WHERE restart_lsn > '0/0'"))
    standby.stop()
    db.sql("SELECT effect('unreplicated')")
    wait_until(lambda: lag_is_over(db, "1 day"), "the slot to count")
    standby.start()
    wait_until(lambda: not lag_is_over(db, "1 day"), "the standby to catch up")
