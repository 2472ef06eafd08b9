"""Standbys: failover, and what is reported while a synchronous one is absent."""

import contextlib
import json

import pytest

from support import APPLIED, RpcError, counted, group, insert, outcomes, target, wait_until


def through_both(db, *servers):
    hosts, ports = zip(*[server.address for server in servers])
    return db.conninfo_with(host=",".join(hosts), port=",".join(map(str, ports)))


def test_a_standby_that_is_listed_first_is_passed_over(start_daemon, cluster, new_cluster):
    db = cluster.new_database()
    standby = new_cluster(primary=cluster)
    settle = start_daemon(through_both(db, standby, cluster)).client()
    assert outcomes(settle.submit(group("g", insert("a")))) == [APPLIED]


def test_work_moves_to_a_promoted_standby_while_the_old_primary_is_read_only(
        start_daemon, cluster, new_cluster):
    db = cluster.new_database()
    standby = new_cluster(primary=cluster)
    daemon = start_daemon(through_both(db, cluster, standby))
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
    promoted.sql("SELECT settle.submit(%s)", json.dumps(group("from sql", insert("c"))))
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
