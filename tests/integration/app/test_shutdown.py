"""SIGTERM: a bounded exit that loses nothing and spends no attempt."""

import signal

import pytest

from support import APPLIED, RpcError, counted, group, insert, never_stops, outcomes, wait_until


def test_a_running_job_may_finish_and_no_other_starts(start_daemon, db):
    daemon = start_daemon(drain_timeout="1h")
    settle = daemon.client()

    def is_refusing():
        try:
            settle.start(group("late"))
        except RpcError as error:
            return error.code == "unavailable"

    with db.hold_lock(1):
        settle.start(group("g", counted("a", 1), insert("b"), concurrency=1))
        db.wait_for_waiter(1)
        daemon.signal(signal.SIGTERM)
        wait_until(is_refusing)
    assert (daemon.wait_for_exit(), db.effects()) == (0, ["a"])
    assert outcomes(daemon.start().client().wait("g")) == [APPLIED, APPLIED]
    assert (db.effects(), db.tries()) == (["a", "b"], 1)


def test_a_long_job_is_rolled_back_and_resumes_however_many_clean_stops_it_sees(daemon, db):
    with db.hold_lock(1):
        daemon.client().start(group("g", insert("a", 1, retry={"attempts": 1})))
        for _ in range(4):
            db.wait_for_waiter(1)
            daemon.stop()
            assert db.waiters(1) == []
            daemon.start()
    report = daemon.client().wait("g")
    assert (outcomes(report), report.jobs[0].attempts, db.effects()) == ([APPLIED], 1, ["a"])


def test_a_job_that_catches_every_cancel_does_not_hold_up_the_exit(start_daemon, db):
    daemon = start_daemon(cancel_grace="100ms")
    with db.hold_lock(1):
        daemon.client().start(group("g", never_stops(1)))
        pids = db.wait_for_waiter(1)
        daemon.stop()
        db.wait_until_gone(*pids)
    assert db.effects() == []


@pytest.mark.parametrize("trouble", ["refusing", "silent"])
def test_the_exit_does_not_wait_for_a_database_that_is_out_of_reach(start_daemon, proxy, db,
                                                                    trouble):
    daemon = start_daemon(proxy.conninfo(db), cancel_grace="100ms", silence_timeout="1h",
                          connect_timeout="1h")
    with db.hold_lock(1):
        daemon.client().start(group("g", insert("a", 1)))
        db.wait_for_waiter(1)
        with getattr(proxy, trouble)():
            daemon.stop()
    report = daemon.start().client().wait("g")
    assert (outcomes(report), report.jobs[0].attempts, db.effects()) == ([APPLIED], 1, ["a"])


def test_a_waiter_is_told_to_ask_again(daemon, settle, db):
    with db.hold_lock(1):
        request = settle.send("submit", group=group("g", insert("a", 1)), abort_on_disconnect=True)
        db.wait_for_waiter(1)
        daemon.stop()
    with pytest.raises(RpcError, match="^unavailable"):
        settle.receive(request)
    assert outcomes(daemon.start().client().wait("g")) == [APPLIED]


def test_a_peer_takes_what_a_stopping_daemon_leaves(start_daemon, db):
    first = start_daemon(lease="1h")
    with db.hold_lock(1):
        first.client().start(group("g", insert("a", 1)))
        db.wait_for_waiter(1)
        peer = start_daemon(lease="1h").client()
        first.stop()
    assert (outcomes(peer.wait("g")), db.effects()) == ([APPLIED], ["a"])


def test_a_daemon_claims_no_queue_in_the_write_with_which_it_leaves(start_daemon, proxy, db):
    daemon = start_daemon(proxy.conninfo(db), config="queue q { concurrency = 1 }")
    trap = proxy.trap("hold", purpose="writer", containing=b"ahead")
    daemon.client().send("abort", signal="ahead")
    link = trap.wait()
    daemon.signal(signal.SIGTERM)
    daemon.wait_for_log("event=stopping")
    # A change to a queue makes it claim those that are free. One beat brings the news, and the
    # next shows that it has been heard.
    db.sql("UPDATE settle.queue SET revision = revision + 1")
    for _ in range(2):
        since = db.value("SELECT now()")
        db.sql("NOTIFY settle")
        wait_until(lambda: db.value("SELECT heartbeat_at > %s FROM settle.node", since), "a beat")
    link.release()
    assert daemon.wait_for_exit() == 0
    assert db.sql("SELECT owner FROM settle.queue") == [(None,)]
    assert outcomes(daemon.start().client().submit(group("g", insert("a"), queue="q"))) == [APPLIED]
