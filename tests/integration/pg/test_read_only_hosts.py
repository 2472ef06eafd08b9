"""A host that is made read-only while it stays up, as in a planned switchover."""

import pytest

from support import APPLIED, REJECTED, RpcError, group, insert, outcomes, target, wait_until

pytestmark = pytest.mark.first_start

MANY = {"sql": "SELECT effect($1)", "each": [[f"n{n}"] for n in range(50)]}


def start(start_daemon, new_db, conninfo, remote):
    """`conninfo` is the target `default`: the home, or a database beside it."""
    if remote:
        return start_daemon(new_db().conninfo, config=target("default", conninfo), connections=4)
    return start_daemon(conninfo, connections=4)


@pytest.mark.parametrize("remote", [False, True], ids=["home", "remote"])
def test_work_moves_to_the_writable_host_at_no_cost(start_daemon, new_db, cluster, new_cluster,
                                                    remote):
    db = cluster.new_database()
    standby = new_cluster(primary=cluster)
    settle = start(start_daemon, new_db, db.conninfo_through(cluster, standby), remote).client()
    settle.submit(group("before", insert("a")))
    with db.hold_lock(1):
        settle.start(group("running", insert("b", 1)))
        db.wait_for_waiter(1)
        standby.catch_up_with(cluster)
        cluster.configure(default_transaction_read_only="on")
        standby.promote()
    after = settle.insist("submit", group=group("after", MANY, insert("c", key="k"),
                                                insert("d", transactional=False)))
    jobs = after.jobs + settle.insist("wait", key="running").jobs
    assert {(job.effect, job.attempts) for job in jobs} == {("applied", 1)}
    assert (db.effects(), len(db.on(standby).effects())) == (["a"], 54)
    wait_until(lambda: not db.backends(), "the old host to be left")


@pytest.mark.parametrize("remote", [False, True], ids=["home", "remote"])
def test_a_database_that_is_read_only_for_new_sessions_is_left_too(start_daemon, new_db, cluster,
                                                                   new_cluster, remote):
    db = cluster.new_database()
    standby = new_cluster(primary=cluster)
    settle = start(start_daemon, new_db, db.conninfo_through(cluster, standby), remote).client()
    settle.submit(group("before", insert("a")))
    cluster.sql(f"ALTER DATABASE {db.name} SET default_transaction_read_only = on")
    standby.catch_up_with(cluster)
    standby.promote()
    standby.sql(f"ALTER DATABASE {db.name} RESET default_transaction_read_only")
    try:
        report = settle.insist("submit", group=group("after", MANY))
    except RpcError as error:
        # Sessions that were open can still write, so the old host may have stored the group.
        assert "was stored and is gone" in str(error)
        report = settle.insist("submit", group=group("after", MANY))
    assert outcomes(report) == [APPLIED] * 50
    assert (db.effects(), len(db.on(standby).effects())) == (["a"], 51)
    wait_until(lambda: not db.backends(), "the old host to be left")


def test_a_caller_is_told_when_its_group_stays_behind_on_the_old_host(start_daemon, cluster,
                                                                      new_cluster):
    db = cluster.new_database()
    standby = new_cluster(primary=cluster)
    daemon = start_daemon(db.conninfo_through(cluster, standby), lease="1m")
    caller = daemon.client()
    caller.call("pause", queue="default")
    standby.catch_up_with(cluster)
    standby.promote()
    request = caller.send("submit", group=group("g", insert("a")))
    daemon.wait_for_log("event=accepted")
    cluster.stop()
    with pytest.raises(RpcError, match="not_found: .* was stored and is gone.* may have been"):
        caller.receive(request)


@pytest.mark.parametrize("remote", [False, True], ids=["home", "remote"])
def test_jobs_wait_while_the_only_host_is_read_only(start_daemon, new_db, cluster, remote):
    db = cluster.new_database()
    settle = start(start_daemon, new_db, db.conninfo, remote).client()
    with db.hold_lock(1):
        settle.start(group("g", insert("a", 1), MANY, concurrency=1))
        db.wait_for_waiter(1)
        cluster.configure(default_transaction_read_only="on")
    wait_until(lambda: "read-only" in (settle.info().targets[0].message or ""), "the cause")
    assert db.effects() == []
    cluster.configure(default_transaction_read_only="off")
    assert outcomes(settle.insist("wait", key="g")) == [APPLIED] * 51
    assert len(db.effects()) == 51


def test_an_idle_connection_to_a_read_only_host_rejects_nothing(start_daemon, new_db, cluster):
    db = cluster.new_database()
    settle = start(start_daemon, new_db, db.conninfo, remote=True).client()
    settle.submit(group("before", insert("a")))
    cluster.configure(default_transaction_read_only="on")
    settle.start(group("g", insert("b")))
    wait_until(lambda: "read-only" in (settle.info().targets[0].message or ""), "the cause")
    cluster.configure(default_transaction_read_only="off")
    assert outcomes(settle.wait("g")) == [APPLIED]


def test_a_job_that_is_read_only_by_its_own_doing_is_rejected(settle, db):
    node = settle.info().node
    report = settle.submit(group(
        "g", insert("a", read_only=True),
        {"sql": "SELECT set_config('transaction_read_only', 'on', true), 1"},
        {"sql": "SELECT set_config('default_transaction_read_only', 'on', false), 1"},
        insert("b"), mode="all_settled", concurrency=1))
    assert outcomes(report) == [REJECTED, REJECTED, APPLIED, APPLIED]
    assert settle.info().node == node


@pytest.mark.parametrize("way", ["role", "options"])
def test_a_database_that_is_read_only_for_others_is_used(start_daemon, db, way):
    db.effects()
    if way == "role":
        db.sql(f"ALTER ROLE {db.role} IN DATABASE {db.name} SET default_transaction_read_only = no")
    db.sql(f"ALTER DATABASE {db.name} SET default_transaction_read_only = on")
    options = "-c default_transaction_read_only=off" if way == "options" else ""
    settle = start_daemon(db.conninfo_with(options=options)).client()
    assert outcomes(settle.submit(group("g", insert("a")))) == [APPLIED]
