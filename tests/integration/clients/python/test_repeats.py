"""Lost answers, daemons that die or fall silent, and what is and is not sent again."""

import json
import os
import time
from concurrent.futures import ThreadPoolExecutor

from settle import OutcomeUnknown, Settle, SettleError
from support import APPLIED, fails, group, insert, wait_until
from support.groups import counted

from .clients import every_way, outcomes, raises


def error_answer(transport, code):
    body = json.dumps({"jsonrpc": "2.0", "id": 1,
                       "error": {"code": -1, "message": "no", "data": {"code": code}}}).encode()
    head = b"HTTP/1.1 200 OK\r\nContent-Length: %d\r\n\r\n" % len(body)
    return body + b"\n" if transport == "socket" else head + body


@every_way
def test_lost_answers_and_busy_daemons_are_tried_again(new_client, relay, transport, db):
    for action in error_answer(transport, "overloaded"), "cut", b"nonsense\n":
        relay.trap("submit", action)
    for action in error_answer(transport, "unavailable"), "cut":
        relay.trap("wait", action)
    assert outcomes(new_client(relay.address).run(group("g", insert("a")))) == [APPLIED]
    assert relay.methods == ["submit"] * 4 + ["wait"] * 3
    assert db.effects() == ["a"]


def test_a_refusal_after_a_lost_answer_does_not_say_that_nothing_ran(
        new_client, relay, transport, db):
    client = new_client(relay.address)
    relay.trap("submit", "cut")
    relay.trap("submit", error_answer(transport, "forbidden"))
    with raises(OutcomeUnknown, "forbidden"):
        client.run(group("g", insert("a")))
    relay.trap("submit", error_answer(transport, "internal"))
    with raises(OutcomeUnknown, "internal"):
        client.run(group("g", insert("a")))
    relay.trap("wait", error_answer(transport, "invalid"))
    with raises(OutcomeUnknown, "invalid"):
        client.run(group("g", insert("a")))
    db.wait_for_effects(1)


def test_only_what_is_safe_is_repeated(new_client, relay, site, db):
    client = new_client(relay.address)
    site.admin.submit(group("g", fails()))
    for method, params in [("retry", {"key": "g", "round": None}), ("undo", {"key": "g"}),
                           ("resume", {"sequence": "s"}), ("schedule_run", {"name": "s"}),
                           ("of_a_later_release", {})]:
        relay.trap(method, "cut")
        with raises(OutcomeUnknown, "disconnected"):
            client.call(method, params)
        assert relay.methods.count(method) == 1
    last = site.admin.status("g").round
    relay.trap("retry", "cut")
    assert client.call("retry", {"key": "g", "round": last})["round"] == last + 1
    assert relay.methods.count("retry") == 3


def test_repeats_back_off_and_end(new_client, relay, transport):
    for _ in range(100):
        relay.trap("submit", error_answer(transport, "unavailable"))
    began = time.monotonic()
    with raises(OutcomeUnknown, "unavailable"):
        new_client(relay.address, reconnect_for=0.3).run(group("g", insert("a")))
    assert time.monotonic() - began >= 0.3 and 2 <= len(relay.methods) <= 6


def test_a_daemon_that_was_never_reached_has_started_nothing(workdir):
    with raises(SettleError, "unreachable") as caught:
        Settle(workdir / "a.sock", workdir / "b.sock", reconnect_for=0).run(group("g"))
    assert "a.sock: No such file" in str(caught.value) and "b.sock" in str(caught.value)


def test_a_run_outlasts_a_kill_and_a_restart(client, site, db):
    with ThreadPoolExecutor() as pool:
        with db.hold_lock(1):
            running = pool.submit(client.run, group("g", insert("a"), insert("b", lock=1)))
            db.wait_for_waiter(1)
            site.daemon.kill_and_restart()
        assert outcomes(running.result()) == [APPLIED, APPLIED]
    assert sorted(db.effects()) == ["a", "b"]


def test_a_client_moves_on_from_a_silent_daemon_and_from_a_dead_one(new_client, site, db):
    peer = site.start_peer()
    first, second = (new_client(site.address, peer.address, silence=0.5) for _ in range(2))
    here, there = site.admin.info().node, peer.admin.info().node
    assert first.call("info")["node"] == second.call("info")["node"] == here
    site.daemon.freeze()
    assert outcomes(first.run(group("g", counted("a")))) == [APPLIED]
    assert second.call("info")["node"] == there
    site.daemon.thaw()
    assert first.call("info")["node"] == there
    peer.daemon.kill()
    assert outcomes(first.run(group("g", counted("a")))) == [APPLIED]
    assert db.tries() == 1


def test_a_long_wait_is_not_taken_for_silence(new_client, relay, db):
    client = new_client(relay.address, silence=0.9, reconnect_for=0)
    with ThreadPoolExecutor() as pool:
        with db.hold_lock(1):
            run = pool.submit(client.run, group("g", insert("a", lock=1)))
            call = pool.submit(client.call, "submit", {"group": group("h", insert("b", lock=1))})
            wait_until(lambda: relay.methods.count("wait") > 3 and "info" in relay.methods)
        assert run.result().verdict == call.result()["verdict"] == "fulfilled"
    assert relay.methods.count("submit") == 2


def test_threads_and_forked_children_get_their_own_answers(site, relay):
    client = site.blocking(relay.address)

    def echo(number):
        return client.all([insert(number)], key=f"g{number}")[0].rows == [{"effect": str(number)}]

    assert echo(100) and echo(101) and relay.connections == 1
    if (child := os.fork()) == 0:
        try:
            os._exit(0 if echo(102) else 1)
        finally:
            os._exit(1)
    assert os.waitpid(child, 0)[1] == 0 and relay.connections == 2
    assert echo(103) and relay.connections == 2
    with ThreadPoolExecutor(8) as pool:
        assert all(pool.map(echo, range(40)))
