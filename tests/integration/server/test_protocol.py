"""JSON-RPC 2.0 on the socket: envelopes, framing and the members of each method."""

import json

import pytest

from support import group, insert, refused
from support.lines import (exchange, half_close, is_closed, line, notification, refusal, request,
                           wait_for_clients)


@pytest.fixture
def client(start_disconnected):
    return start_disconnected().client()


def test_an_id_comes_back_exactly_as_it_was_written(client):
    for text in (b"0", b"-1", b"1.50", b"1e2", b"9" * 40, b'""', b'"\\u00e9\\u0000"', b"null",
                 '"é"'.encode()):
        client.write(b'{"method":"info","id": %s ,"jsonrpc":"2.0"}\n' % text)
        assert client.read_line().startswith(b'{"jsonrpc":"2.0","id":%s,"result":{' % text)


def test_what_is_not_a_request_gets_the_standard_error(client):
    cases = {
        b'{"jsonrpc":"2.0","id":1,"method":"info"': (None, -32700, "invalid"),
        b'{"jsonrpc":"2.0","id":1,"method":"info"} {}': (None, -32700, "invalid"),
        b"\x00\xff": (None, -32700, "invalid"),
        b"[]": (None, -32600, "invalid"),
        b"7": (None, -32600, "invalid"),
        b'{"jsonrpc":"2.0","method":1,"params":"bar"}': (None, -32600, "invalid"),
        b'{"id":1,"method":"info"}': (1, -32600, "invalid"),
        b'{"jsonrpc":2.0,"id":1,"method":"info"}': (1, -32600, "invalid"),
        b'{"jsonrpc":"2.0","id":{},"method":"info"}': (None, -32600, "invalid"),
        b'{"jsonrpc":"2.0","id":"\xff","method":"info"}': (None, -32600, "invalid"),
        b'{"jsonrpc":"2.0","id":"%s","method":"info"}' % (b"x" * 2000): (None, -32600, "invalid"),
        b'{"jsonrpc":"2.0","id":1,"method":"info","params":3}': (1, -32600, "invalid"),
        b'{"jsonrpc":"2.0","id":1,"method":"info","parms":{}}': (1, -32600, "invalid"),
        b'{"jsonrpc":"2.0","id":1,"method":"info","method":"list"}': (1, -32600, "invalid"),
        b'{"jsonrpc":"2.0","id":1,"method":"infos"}': (1, -32601, "not_found"),
        b'{"jsonrpc":"2.0","id":1,"method":"info\\u0000"}': (1, -32601, "not_found"),
        b'{"jsonrpc":"2.0","id":1,"method":"\xff"}': (1, -32601, "not_found"),
        b'{"jsonrpc":"2.0","id":1,"method":"status","params":["g"]}': (1, -32602, "invalid"),
    }
    assert {text: refusal(exchange(client, text + b"\n")) for text in cases} == cases
    assert client.info().version


def test_unsafe_content_is_invalid_and_carries_the_id(client):
    for params in (b'{"key":"a\\u0000"}', b'{"key":"\\ud800"}', b'{"key":"\xc3"}',
                   b'{"key":"a","key":"a"}', b'{"key":"a","\\u006bey":"b"}'):
        answer = exchange(client,
                          b'{"jsonrpc":"2.0","method":"status","params":%s,"id":5}\n' % params)
        assert refusal(answer) == (5, -32602, "invalid")
        assert "key" in answer.error.message


def test_a_wrong_member_is_refused_by_name(client):
    good = group("g", insert("a"))
    for method, params, naming in [
        ("submit", {}, "group: is required"),
        ("submit", {"group": good, "wait": "done"}, "wait: must be accepted, verdict or settled"),
        ("submit", {"group": good, "timeout": 5}, "timeout: "),
        ("submit", {"group": good, "abort_on_disconnect": 1}, "abort_on_disconnect: "),
        ("submit", {"group": good, "key": "g"}, 'unknown member "key"'),
        ("submit", {"group": group("g", insert("a", target="nope"))}, "nope"),
        ("wait", {"key": "g", "until": "accepted"}, "until: "),
        ("wait", {"key": "g", "timeout": "-1s"}, "timeout: "),
        ("status", {"key": None}, "key: is required"),
        ("status", {"key": ""}, "key: "),
        ("status", {"key": "k" * 256}, "key: "),
        ("status", {"key": "g", "limit": 100001}, "limit: "),
        ("status", {"key": "g", "offset": -1}, "offset: "),
        ("status", {"key": "g", "offset": 1.5}, "offset: "),
        ("status", {"key": "g", "state": 3}, "state: "),
        ("status", {"key": "g", "effect": "lost"}, "effect: "),
        ("abort", {}, "exactly one of key and signal"),
        ("abort", {"key": "g", "signal": "s"}, "exactly one of key and signal"),
        ("abort", {"key": "g", "reason": "r" * 4097}, "reason: "),
        ("abort", {"signal": "s", "limit": 0}, "limit: goes with key, not with signal"),
        ("pause", {"queue": "q", "state": "running"}, "state: goes with key, not with queue"),
        ("resume", {"key": "g", "rate": 1e-7}, "rate: "),
        ("retry", {"key": "g", "round": 0}, "round: "),
        ("undo", {"key": "g", "until": "settled"}, 'unknown member "until"'),
        ("resolve", {"key": "g", "indexes": [0]}, "effect: is required"),
        ("resolve", {"key": "g", "indexes": [0], "effect": "undone"}, "applied or none"),
        ("resolve", {"key": "g", "indexes": [], "effect": "none"}, "indexes: "),
        ("resolve", {"key": "g", "indexes": [0, "1"], "effect": "none"}, "indexes[1]: "),
        ("pause", {"key": "g", "queue": "q"}, "exactly one of key and queue"),
        ("pause", {"key": "g", "rate": 1}, 'unknown member "rate"'),
        ("resume", {"queue": "q" * 64}, "queue: "),
        ("resume", {"key": "g", "rate": -1}, "rate: "),
        ("resume", {"key": "g", "concurrency": 2**31}, "concurrency: "),
        ("reconcile", {"correlation_ids": "a"}, "correlation_ids: "),
        ("reconcile", {"correlation_ids": ["a", None]}, "correlation_ids[1]: "),
        ("list", {"limit": 1001}, "limit: "),
        ("list", {"since": "yesterday"}, "since: "),
        ("list", {"settled": "yes"}, "settled: "),
        ("watch", {"events": ["started", "begun"]}, "events[1]: "),
        ("trace", {}, "key: is required"),
        ("check", {"group": good, "wait": "accepted"}, "check takes group, prepare"),
        ("info", {"activity": "true"}, "activity: "),
    ]:
        with refused("invalid", naming):
            client.call(method, **params)


def test_parameters_may_be_left_out_or_empty(client):
    for params in ({}, {"params": None}, {"params": []}, {"params": {"activity": None}}):
        assert exchange(client, {"jsonrpc": "2.0", "id": 1, "method": "info"} | params).result


def test_a_batch_is_answered_by_one_array_without_its_notifications(client):
    answers = exchange(client, [request("info", "a"), notification("info"), 1,
                                request("nope", "b"), notification("nope"), request("status", "c")])
    assert {a.id: a.error.code if "error" in a else "result" for a in answers} == {
        "a": "result", None: -32600, "b": -32601, "c": -32602}
    assert len(answers) == 4


def test_notifications_are_never_answered(client):
    client.write(line(notification("info")) + line(notification("nope")))
    client.write(line(notification("status")) + line([notification("info")] * 2))
    half_close(client)
    assert is_closed(client)


def test_line_endings_and_blank_lines_do_not_matter(client):
    first, second, last = (json.dumps(request("info", id)).encode() for id in (1, 2, 3))
    client.write(b"\xef\xbb\xbf" + first + b"\r\n\r\n \t\n\n")
    for byte in second + b"\n" + last:
        client.write(bytes([byte]))
    half_close(client)
    assert sorted(client.read().id for _ in range(3)) == [1, 2, 3]
    assert is_closed(client)


def test_big_and_small_lines_mix_on_one_connection(client):
    sizes = [0, 120 * 1024 - 70, 0, 128 * 1024 - 61, 128 * 1024, 300_000, 0, 1_000_000, 130_000]
    client.write(b"\n".join(b" " * size + line(request("info", id)).strip()
                            for id, size in enumerate(sizes)))
    half_close(client)
    assert sorted(client.read().id for _ in sizes) == list(range(len(sizes)))
    assert is_closed(client)


def test_requests_on_one_connection_run_side_by_side(settle, db):
    with db.hold_lock(1):
        slow = settle.send("submit", group=group("slow", insert("slow", lock=1)))
        assert settle.submit(group("quick", insert("quick"))).settled
        assert not settle.is_answered(slow)
    assert settle.receive(slow).verdict == "fulfilled"


def test_a_half_close_gets_its_answer_and_is_no_disconnect(daemon, db):
    client = daemon.client()
    with db.hold_lock(1):
        sent = client.send("submit", group=group("g", insert("a", lock=1)),
                           abort_on_disconnect=True)
        half_close(client)
        db.wait_for_waiter(1)
    assert client.receive(sent).verdict == "fulfilled"
    assert is_closed(client)


@pytest.mark.parametrize("half_first", [False, True])
def test_a_full_close_is_noticed_while_the_call_waits(daemon, settle, db, half_first):
    client = daemon.client()
    with db.hold_lock(1):
        client.send("submit", group=group("g", insert("a", lock=1)), abort_on_disconnect=True)
        if half_first:
            half_close(client)
        db.wait_for_waiter(1)
        client.close()
        assert settle.wait("g").reason.code == "disconnected"
    wait_for_clients(settle, 1)
    assert db.effects() == []


def test_what_a_client_sent_before_it_left_is_carried_out(daemon, db):
    daemon.freeze()
    with daemon.client() as client:
        client.write(line(request("info")) * 300)
        client.write(line(notification("submit", group=group("small", insert("small")))))
        client.write(b" " * 135_000 + line(request("submit", group=group("big", insert("big")))))
    daemon.thaw()
    db.wait_for_effects(2)
    assert sorted(db.effects()) == ["big", "small"]


def test_each_group_of_a_big_batch_keeps_its_own_document(daemon, settle, db):
    sizes = {"a": 10, "b": 200_000, "c": 150_000}
    with db.hold_lock(1):
        answers = exchange(settle, [
            request("submit", key, group=group(key, insert(key * size, lock=1)), wait="accepted")
            for key, size in sizes.items()])
        assert {answer.id: answer.result.key for answer in answers} == {key: key for key in sizes}
        settle = daemon.kill_and_restart()
    assert [settle.wait(key).verdict for key in sizes] == ["fulfilled"] * 3
    assert {name[0]: len(name) for name in db.effects()} == sizes


def test_errors_of_the_engine_have_their_numbers(settle):
    settle.submit(group("g", insert("a")))
    other = group("g", insert("b"))
    assert refusal(exchange(settle, request("submit", group=other))) == (1, -32001, "key_conflict")
    assert refusal(exchange(settle, request("status", key="h"))) == (1, -32002, "not_found")


def test_without_its_database_the_daemon_says_unavailable(client):
    assert refusal(exchange(client, request("status", key="g"))) == (1, -32007, "unavailable")
