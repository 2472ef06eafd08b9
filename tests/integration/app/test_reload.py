"""What SIGHUP does to targets and to work that is under way."""

from support import APPLIED, group, insert, outcomes, refused, target, wait_until


def test_a_group_goes_on_once_its_targets_conninfo_is_mended(start_daemon, other):
    daemon = start_daemon(config=target("t", other.conninfo_with(dbname="mistyped")))
    settle = daemon.client()
    settle.start(group("g", insert("a", target="t")))
    settle.status_when("g", lambda report: report.waiting_for)
    daemon.reload(target("t", other.conninfo))
    assert outcomes(settle.wait("g")) == [APPLIED]
    assert other.effects() == ["a"]


def test_a_removed_targets_jobs_wait_until_it_is_back(start_daemon, other):
    daemon = start_daemon(config=target("t", other.conninfo))
    settle = daemon.client()
    with other.hold_lock(1):
        settle.start(group("g", insert("a", lock=1, target="t"), insert("b", target="t"),
                           concurrency=1))
        other.wait_for_waiter(1)
        daemon.reload()
    # While it is being handed back, it has other reasons.
    settle.wait_for_reason("g", "no running daemon has this target")
    assert other.effects() == ["a"]
    with refused("invalid", '"t"'):
        settle.submit(group("new", insert("c", target="t")))
    daemon.reload(target("t", other.conninfo))
    assert outcomes(settle.wait("g")) == [APPLIED, APPLIED]
    assert other.effects() == ["a", "b"]


def test_raised_limits_let_waiting_work_start(start_daemon, db):
    daemon = start_daemon(connections=1, max_groups=1)
    settle = daemon.client()
    with db.hold_lock(1):
        for key in "abc":
            settle.start(group(key, insert(key, lock=1)))
        db.wait_for_waiter(1)
        daemon.reload(connections=3, max_groups=3)
        db.wait_for_waiter(1, count=3)


def test_a_shorter_prune_interval_does_not_wait_out_the_old_one(start_daemon, db):
    daemon = start_daemon(prune_interval="100ms")
    daemon.reload(prune_interval="1h")
    daemon.client().submit(group("g", insert("a"), retain="500ms"))
    wait_until(lambda: db.value("SELECT expires_at < now() FROM settle.progress"), "its expiry")
    daemon.reload(prune_interval="100ms")
    wait_until(lambda: not db.sql("SELECT 1 FROM settle.journal"), "its pruning")
