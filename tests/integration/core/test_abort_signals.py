"""Aborts that nobody aims at one key: signals, and a waiter that goes away."""

from support import APPLIED, CANCELLED, counted, group, insert, outcomes, wait_until
from support.lines import half_close


def test_a_signal_aborts_the_groups_that_listen_to_it_on_every_daemon(settle, start_daemon, db):
    peer = start_daemon().client()
    done = settle.submit(group("done", insert("done"), signals=["deploy"]))
    with db.hold_lock(1):
        settle.start(group("here", insert("a", 1), signals=["deploy"]))
        peer.start(group("there", insert("b", 1), signals=["other", "deploy"]))
        settle.start(group("deaf", insert("c", 1), signals=["other"]))
        db.wait_for_waiter(1, count=3)
        assert settle.call("abort", signal="deploy", reason="rolling back") == {"groups": 2}
    for key in ("here", "there"):
        report = settle.wait(key)
        assert (report.reason.code, report.reason.message) == ("aborted", "rolling back")
        assert outcomes(report) == [CANCELLED]
    assert outcomes(settle.wait("deaf")) == [APPLIED]
    assert settle.status("done") == done
    assert db.effects() == ["done", "c"]


def test_a_signal_stops_a_later_group_before_it_starts_even_after_a_restart(daemon, settle, db):
    assert settle.call("abort", signal="tab-closed", reason="gone") == {"groups": 0}
    report = daemon.kill_and_restart().submit(group("g", counted("a"), signals=["tab-closed"]))
    assert (report.reason.message, outcomes(report), db.tries()) == ("gone", [CANCELLED], 0)


def test_a_signal_that_crosses_a_submit_is_never_missed(settle, start_daemon, db):
    peer = start_daemon().client()
    with db.hold_lock(1):
        for turn in range(30):
            request = settle.send("submit", group=group(f"g{turn}", insert("a", 1),
                                                        signals=[f"s{turn}"]))
            peer.call("abort", signal=f"s{turn}")
            assert outcomes(settle.receive(request)) == [CANCELLED]


def test_a_signal_reaches_a_group_that_is_not_due_yet(settle):
    settle.start(group("g", insert("a"), signals=["s"], run_at="2999-01-01T00:00:00Z"))
    assert settle.call("abort", signal="s") == {"groups": 1}
    assert outcomes(settle.wait("g")) == [CANCELLED]


def waiter(daemon, **params):
    """A client that is waiting for the group "g", once the daemon is sure to know of it."""
    client = daemon.client()
    client.request = client.send("submit", group=group("g", insert("a", 1)), **params)
    client.start(group("g", insert("a", 1)))
    return client


def leave(client, settle):
    """Closes the client, and waits until the daemon has had time to act on that."""
    clients = settle.info().clients
    client.close()
    wait_until(lambda: settle.info().clients < clients, "the daemon to notice")
    settle.run_another_group()


def test_by_default_the_work_outlives_its_client(daemon, settle, db):
    with db.hold_lock(1):
        leave(waiter(daemon), settle)
    assert outcomes(settle.wait("g")) == [APPLIED]


def test_abort_on_disconnect_fires_when_the_last_such_waiter_is_gone(daemon, settle, db):
    with db.hold_lock(1):
        first, second = [waiter(daemon, abort_on_disconnect=True) for _ in range(2)]
        leave(first, settle)
        assert settle.status("g").verdict == "pending"
        second.close()
        report = settle.wait("g")
    assert (report.reason.code, outcomes(report)) == ("disconnected", [CANCELLED])


def test_a_waiter_on_another_daemon_keeps_the_group_from_being_aborted(daemon, settle, db,
                                                                       start_daemon):
    peer = start_daemon()
    with db.hold_lock(1):
        first, second = [waiter(d, abort_on_disconnect=True) for d in (daemon, peer)]
        leave(first, settle)
        assert settle.status("g").verdict == "pending"
        second.close()
        assert settle.wait("g").reason.code == "disconnected"


def test_shutting_only_the_writing_side_is_no_disconnect(daemon, settle, db):
    with db.hold_lock(1):
        client = waiter(daemon, abort_on_disconnect=True)
        half_close(client)
        settle.run_another_group()
    assert outcomes(client.receive(client.request)) == [APPLIED]


def test_a_waiter_that_was_answered_may_leave(daemon, settle, db):
    with db.hold_lock(1):
        client = waiter(daemon, abort_on_disconnect=True, timeout="10ms")
        assert not client.receive(client.request).settled
        leave(client, settle)
    assert outcomes(settle.wait("g")) == [APPLIED]
