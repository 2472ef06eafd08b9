"""A daemon that is stopping, or has more than its share, leaves work to its peers."""

import signal

from support import APPLIED, group, insert, outcomes, wait_until
from support.pacing import assert_waiting

QUEUES = "".join(f"queue q{n} {{ concurrency = 2 }}\n" for n in range(6))


def shares(db):
    return db.column("SELECT count(*) FROM settle.queue GROUP BY owner ORDER BY 1")


def test_while_one_job_drains_all_else_goes_on_at_a_peer(start_daemon, db):
    settings = {"config": "queue mail { concurrency = 2 }", "drain_timeout": "100s"}
    old = start_daemon(**settings)
    settle = old.client()
    with db.hold_lock(1, 2) as release:
        settle.start(group("slow", insert("slow", 1), queue="mail"))
        settle.start(group("steps", insert("first", 2), insert("second"), concurrency=1))
        db.wait_for_waiter(1)
        db.wait_for_waiter(2)
        start_daemon(**settings)
        beat = "SELECT heartbeat_at FROM settle.node ORDER BY started_at LIMIT 1"
        for _ in range(2):
            seen = db.value(beat)
            wait_until(lambda: db.value(beat) > seen, "the old daemon to hear of its peer")
        old.signal(signal.SIGTERM)
        old.wait_for_log("stopping")
        release(2)
        assert outcomes(settle.wait("steps")) == [APPLIED] * 2
        assert outcomes(old.client().submit(group("new", insert("new"), queue="mail"))) == [APPLIED]
        assert not settle.status("slow").settled
    assert old.wait_for_exit() == 0
    assert sorted(db.effects()) == ["first", "new", "second", "slow"]


def test_limited_queues_spread_over_the_daemons(start_daemon, db):
    daemons = []
    for expected in ([6], [3, 3], [2, 2, 2]):
        daemons.append(start_daemon(config=QUEUES))
        wait_until(lambda: shares(db) == expected, f"shares of {expected}")
    daemons.pop(0).stop()
    wait_until(lambda: shares(db) == [3, 3], "the rest to share its queues")
    settle = daemons[0].client()
    for n in range(6):
        assert outcomes(settle.submit(group(f"g{n}", insert("a"), queue=f"q{n}"))) == [APPLIED]


def test_a_queue_that_is_taken_from_a_live_daemon_keeps_its_limit(start_daemon, db):
    settings = {"config": "queue a { concurrency = 1 } queue z { concurrency = 1 }", "lease": "1m"}
    old = start_daemon(**settings)
    settle = old.client()
    with db.hold_lock(1):
        old.freeze()
        request = settle.send("submit", group=group("old", insert("a", 1), queue="z"),
                              wait="accepted")
        new = start_daemon(**settings).client()
        new.start(group("new", insert("b", 1), queue="z"))
        assert outcomes(new.submit(group("other", insert("c")))) == [APPLIED]
        assert shares(db) == [1, 1] and db.waiters(1) == []
        old.thaw()
        settle.receive(request)
        assert_waiting([settle, new], db, 1, 1)
    assert [new.wait(key).verdict for key in ("old", "new")] == ["fulfilled"] * 2
