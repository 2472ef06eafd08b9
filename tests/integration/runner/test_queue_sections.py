"""Limits for each tenant, and sections whose name is a glob, with two daemons."""

from support import group, insert, refused, wait_until
from support.pacing import assert_waiting, seconds_of_starting

SECTIONS = """
queue "mail-eu-*" { concurrency = 2 }
queue "mail-*"    { concurrency = 1 }
queue mail-free   { }
queue "sms-?"     { concurrency = 1 }
queue "slow-*"    { tenant_rate = 0.001 }
"""


def waiting(key, lock, count, **fields):
    return group(key, *[insert(key, lock)] * count, **fields)


def test_a_tenants_limits_hold_across_daemons_and_cost_the_others_nothing(start_daemon, db):
    daemons = [start_daemon() for _ in range(2)]
    first, peer = pair = [daemon.client() for daemon in daemons]
    with db.hold_lock(1, 2, 3) as release:
        peer.start(waiting("before", 1, 1, queue="api", tenant="a"))
        db.wait_for_waiter(1)
        for daemon in daemons:
            daemon.reload("queue api { tenant_concurrency = 2 } queue sms { tenant_rate = 20 }")
            wait_until(lambda: db.value("SELECT count(owner) FROM settle.queue") == 2, "the claim")
        assert first.call("resume", queue="api").tenant_concurrency == 2
        for n, client in enumerate(pair):
            client.start(waiting(f"a{n}", 2, 2, queue="api", tenant="a"))
            client.start(waiting(f"b{n}", 3, 2, queue="api", tenant="b"))
        assert_waiting(pair, db, 3, 2)
        assert_waiting(pair, db, 2, 1)
        release(1)
        assert_waiting(pair, db, 2, 2)
    # Each group has left the daemon before the next comes.
    reports = [pair[n % 2].submit(group(f"sms{n}", insert("sms"), queue="sms", tenant="a"))
               for n in range(6)]
    assert seconds_of_starting(*reports) >= 0.2


def test_each_queue_that_matches_a_glob_has_its_limits_across_daemons(start_daemon, db):
    daemons = [start_daemon(config=SECTIONS) for _ in range(2)]
    pair = [daemon.client() for daemon in daemons]
    limits = {"mail-a": 1, "sms-ü": 1, "mail-eu-a": 2, "mail-free": 4, "other": 4}
    with db.hold_lock(*range(1, 6)):
        for lock, queue in enumerate(limits, 1):
            for n, client in enumerate(pair):
                client.start(waiting(f"{queue}{n}", lock, 2, queue=queue))
        for lock, limit in enumerate(limits.values(), 1):
            assert_waiting(pair, db, lock, limit)
        shown = pair[0].info(activity=True).queues
        assert {queue.name: queue.concurrency or 4 for queue in shown
                if queue.name != "default"} == limits
        with refused("invalid", "is a glob"):
            pair[0].call("pause", queue="mail-*")
        daemons[0].kill()
    verdicts = {pair[1].wait(f"{queue}{n}").verdict for queue in limits for n in (0, 1)}
    assert verdicts == {"fulfilled"}


def test_idle_queues_of_a_glob_are_forgotten_but_not_their_pauses_or_rates(start_daemon, db):
    settle = start_daemon(config=SECTIONS).client()
    revision = "SELECT sum(revision) FROM settle.queue"
    settle.call("pause", queue="mail-paused")
    settle.submit(group("slow", insert("slow"), queue="slow-a"))
    for n in range(100):
        settle.start(group(f"g{n}", insert("mail"), queue=f"mail-{n}"))
    assert {settle.wait(f"g{n}").verdict for n in range(100)} == {"fulfilled"}
    before = db.value(revision)
    assert settle.submit(group("new", insert("mail"), queue="mail-new")).verdict == "fulfilled"
    names = db.column("SELECT name FROM settle.queue")
    assert {"mail-new", "mail-paused", "slow-a"} <= set(names) and len(names) < 70
    assert db.value(revision) > before
    assert settle.submit(group("again", insert("mail"), queue="mail-0")).verdict == "fulfilled"
