"""Whatever a client can grow has a limit, and reaching it does not stop the other clients."""

import contextlib
import os
import resource
import socket

import pytest

from support import RpcError, fails, group, insert, refused, wait_until
from support.lines import MIB, exchange, is_closed, line, refusal, request, wait_for_clients
from support.process import TIMEOUT_S

HEAD = b'{"jsonrpc":"2.0","id":7,"method":"info","params":{'


def padded(length):
    """An `info` with the id 7 that is this long, not counting a line end."""
    return HEAD + b" " * (length - len(HEAD) - 2) + b"}}"


def code_of(answer):
    return answer.error.data.code if "error" in answer else "result"


def test_64_mib_pass_and_one_byte_more_is_refused_before_the_line_ends(start_disconnected):
    client = start_disconnected().client()
    assert exchange(client, padded(64 * MIB) + b"\r\n").result.version
    assert refusal(exchange(client, padded(64 * MIB + 1))) == (7, -32005, "too_large")
    client.write(b"the rest of the same line" * 20_000 + b"\n")
    assert client.info().version


def test_deep_json_long_batches_and_long_lists_are_too_large(start_disconnected):
    client = start_disconnected().client()
    deep = HEAD + b'"activity":' + b"[" * 100_000 + b"]" * 100_000 + b"}}\n"
    assert refusal(exchange(client, deep)) == (7, -32005, "too_large")
    assert len(exchange(client, [request("info")] * 1000)) == 1000
    assert refusal(exchange(client, [request("info")] * 1001)) == (None, -32005, "too_large")
    assert refusal(exchange(client, [1] * 1_000_000)) == (None, -32005, "too_large")
    with refused("too_large", "correlation_ids"):
        client.call("reconcile", correlation_ids=["a"] * 1001)


def test_a_client_beyond_max_clients_is_told_and_gets_in_later(start_disconnected):
    daemon = start_disconnected(max_clients=2)
    first = daemon.client()
    wait_for_clients(first, 1)
    second = daemon.client()
    wait_for_clients(first, 2)
    silent = [daemon.client() for _ in range(40)]
    assert refusal(exchange(daemon.client(), request("info", 9))) == (9, -32006, "overloaded")
    assert refusal(silent[0].read()) == (None, -32006, "overloaded")
    assert is_closed(silent[0])
    second.close()
    wait_for_clients(first, 1)
    assert daemon.client().info().clients == 2


def test_clients_cannot_take_the_descriptors_that_jobs_need(start_daemon, db):
    daemon = start_daemon(prefix=["prlimit", "--nofile=160"])
    settle = daemon.client()
    crowd = [daemon.client() for _ in range(200)]
    with refused("overloaded", "open files"):
        crowd[-1].info()
    with db.hold_lock(1):
        sent = settle.send("submit", group=group("g", *[insert("a", lock=1)] * 8))
        db.wait_for_waiter(1, count=8)
    assert settle.receive(sent).verdict == "fulfilled"


def test_with_no_descriptor_left_a_client_is_told_and_the_others_go_on(start_disconnected):
    daemon = start_disconnected()
    settle = daemon.client()
    wait_for_clients(settle, 1)
    pid = daemon.process.pid
    plenty = resource.prlimit(pid, resource.RLIMIT_NOFILE)
    resource.prlimit(pid, resource.RLIMIT_NOFILE, (len(os.listdir(f"/proc/{pid}/fd")), plenty[1]))
    codes = [code_of(exchange(daemon.client(), request("info"))) for _ in range(8)]
    assert "overloaded" in codes
    daemon.wait_for_log("Too many open files")
    assert settle.info().version
    resource.prlimit(pid, resource.RLIMIT_NOFILE, plenty)
    assert daemon.client().info().version


def test_calls_beyond_max_waiters_are_refused_but_others_can_still_abort(start_daemon, db):
    daemon = start_daemon(max_waiters=10)
    greedy = daemon.client()
    with db.hold_lock(1):
        greedy.submit(group("g", insert("a", lock=1)), wait="accepted")
        waits = [greedy.send("wait", key="g") for _ in range(11)]
        with refused("overloaded", "max_waiters"):
            greedy.receive(waits.pop())
        daemon.client().abort("g")
        assert [greedy.receive(sent).verdict for sent in waits] == ["rejected"] * 10


def test_the_calls_of_a_client_that_left_free_their_places(start_daemon, db):
    daemon = start_daemon(max_waiters=10)
    settle = daemon.client()
    with db.hold_lock(1):
        settle.submit(group("g", insert("a", lock=1)), wait="accepted")
        with daemon.client() as leaving:
            leaving.write(line([request("wait", key="g")] * 10))
            with refused("overloaded"):
                leaving.info()
        wait_for_clients(settle, 1)
        assert {code_of(a) for a in exchange(settle, [request("info")] * 10)} == {"result"}


def is_overloaded(client, message):
    return code_of(exchange(client, message)) == "overloaded"


def test_what_clients_leave_unfinished_counts_until_it_is_done(start_daemon, db):
    daemon = start_daemon(max_waiters=10, max_input_mb=1)
    settle = daemon.client()

    def send_and_leave(message):
        with daemon.client() as leaving:
            leaving.write(line(message))

    big = padded(600_000) + b"\n"
    with db.connect(autocommit=False) as blocker:
        blocker.execute("LOCK settle.spec_part")
        send_and_leave(request("submit", group=group("big", insert("x" * 600_000))))
        wait_for_clients(settle, 1)
        db.wait_for_table_waiter("settle.spec_part")
        assert is_overloaded(settle, big)
        blocker.execute("LOCK settle.spec")
        for _ in range(12):
            send_and_leave(request("status", key="g"))
        wait_until(lambda: is_overloaded(settle, request("info")), "max_waiters to be full")
    wait_until(lambda: not is_overloaded(settle, big), "room")


def test_a_flood_of_pipelined_requests_gets_one_answer_each(start_disconnected):
    daemon = start_disconnected()
    flooder, other = daemon.client(), daemon.client()
    flooder.write(b"".join(line(request("info", id)) for id in range(10_000)))
    assert other.info().version
    assert sorted(flooder.read().id for _ in range(10_000)) == list(range(10_000))


def test_a_client_that_never_reads_is_no_longer_read_and_loses_nothing(start_disconnected):
    daemon = start_disconnected(max_output_mb=2)
    deaf, other = daemon.client(), daemon.client()
    one = line(request("info"))
    deaf.socket.setblocking(False)
    sent = refusals_in_a_row = 0
    while refusals_in_a_row < 50:
        assert sent < 50_000, "the daemon keeps reading"
        try:
            sent += deaf.socket.send(one * 100) // len(one)
            refusals_in_a_row = 0
        except BlockingIOError:
            refusals_in_a_row += bool(other.info())
    deaf.socket.settimeout(TIMEOUT_S)
    assert {code_of(deaf.read()) for _ in range(sent)} == {"result"}


def test_unfinished_lines_share_max_input_mb_and_a_stalled_one_gives_way(start_disconnected):
    daemon = start_disconnected(max_input_mb=2)
    stalled, other = daemon.client(), daemon.client()
    assert refusal(exchange(other, padded(3 * MIB) + b"\n")) == (7, -32005, "too_large")
    stalled.write(padded(2 * MIB)[:-2])
    assert other.info().version
    wait_until(lambda: code_of(exchange(other, padded(MIB) + b"\n")) == "result", "room")
    assert refusal(stalled.read()) == (7, -32006, "overloaded")
    stalled.write(b"}}\n")
    assert stalled.info().version


def test_messages_of_unanswered_calls_count_against_max_input_mb(start_daemon, db):
    daemon = start_daemon(max_input_mb=1)
    first, second = daemon.client(), daemon.client()
    big = group("b", insert("b" * 600_000))
    with db.hold_lock(1):
        sent = first.send("submit", group=group("a", insert("a" * 600_000, lock=1)), limit=0)
        db.wait_for_waiter(1)
        with refused("overloaded", "max_input_mb"):
            second.submit(big)
        assert second.submit(group("small", insert("c"))).settled
    first.receive(sent)
    assert second.submit(big, limit=0).replayed is False


@pytest.fixture
def roomless(start_daemon):
    """A daemon with 1 MiB for output, and a group `g` whose report is larger than that."""
    daemon = start_daemon(max_output_mb=1)
    with daemon.client() as client:
        assert len(client.submit(group("g", insert("a" * 900_000))).jobs) == 1
    return daemon


def test_answers_beyond_a_clients_share_of_max_output_mb_become_overloaded(roomless):
    answers = exchange(roomless.client(), [request("status", id, key="g") for id in range(3)])
    assert sorted(map(code_of, answers)) == ["overloaded", "overloaded", "result"]


def test_long_reports_take_turns_and_a_short_one_goes_past_them(daemon, settle, db):
    rows = {"sql": "SELECT $1::int", "each": [[n] for n in range(2500)]}
    settle.start(group("g", rows, hold_while="SELECT true"), limit=0)
    settle.write(line(request("status", "long", key="g", limit=2500)) * 4 +
                 line(request("status", "fifth", key="g", limit=501)) +
                 line(request("status", "short", key="g", limit=500)))
    order = [settle.read().id for _ in range(6)]
    assert order[:2] == ["short", "long"] and "fifth" in order

    settle.abort("g", limit=0)
    settle.wait("g", limit=0)
    # Those that still wait at the stop are freed, or the sanitizer says so.
    with db.hold_table("settle.outcome"):
        for _ in range(12):
            settle.send("status", key="g")
        settle.info()
        daemon.stop()


def test_readers_that_leave_the_end_of_an_answer_unread_hold_only_that(start_daemon):
    daemon = start_daemon(max_output_mb=32, env={"ASAN_OPTIONS": "quarantine_size_mb=0"})

    def resident():
        with open(f"/proc/{daemon.process.pid}/statm") as file:
            return int(file.read().split()[1]) * resource.getpagesize()

    def read_most():
        client = daemon.client()
        client.send("status", key="g")
        left = 7_500_000
        while left:
            piece = client.socket.recv(left)
            assert piece and b"\n" not in piece
            left -= len(piece)

    rows = {"sql": "SELECT repeat('x', $1)", "each": [[1_000_000]] * 8}
    daemon.client().submit(group("g", rows), limit=0)
    read_most()
    before = resident()
    for _ in range(20):
        read_most()
    assert resident() - before < 32 * MIB


def test_unread_errors_of_batches_count_against_max_output_mb(start_disconnected):
    daemon = start_disconnected(max_output_mb=4)
    batch = line([request("nope", f"{id:01000}") for id in range(1000)])
    clients = [daemon.client() for _ in range(8)]
    for client in clients:
        client.write(batch)
    firsts = [client.socket.recv(1, socket.MSG_PEEK) for client in clients]
    assert refusal(clients[firsts.index(b"{")].read()) == (None, -32006, "overloaded")


def test_a_stalled_reader_is_dropped_when_another_client_needs_its_room(roomless):
    deaf, other = roomless.client(), roomless.client()
    deaf.send("status", key="g")
    assert deaf.socket.recv(1) == b"{"
    assert other.status("g", limit=0).settled

    def full_report():
        with contextlib.suppress(RpcError):
            return other.status("g")
    assert len(wait_until(full_report, "room").jobs) == 1
    assert is_closed(deaf)
    roomless.wait_for_log("event=client_dropped")


def test_a_watcher_that_falls_behind_is_told_and_closed(start_daemon):
    daemon = start_daemon(max_output_mb=1, log_level="warning")
    watcher, settle = daemon.client(), daemon.client()
    watcher.call("watch")
    rows = {"sql": "SELECT $1::int, $2::int", "range": {"from": 1, "to": 1000, "step": 1}}
    assert settle.submit(group("k" * 255, rows), limit=0).counts.fulfilled == 1000
    with refused("overloaded", "the watch has ended"):
        while True:
            watcher.next_event()
    assert is_closed(watcher)


def test_a_million_events_for_a_watcher_that_never_reads_stop_nobody(start_daemon):
    daemon = start_daemon(max_output_mb=1)
    watcher, settle = daemon.client(), daemon.client()
    watcher.call("watch", events=["cancelled"])
    rows = {"sql": "SELECT $1::int, $2::int", "range": {"from": 1, "to": 999_999, "step": 1}}
    report = settle.submit(group("g", fails(), rows, concurrency=1), limit=0)
    assert report.counts.cancelled == 999_999
    assert [watcher.next_event().job for _ in range(3)] == [1, 2, 3]


def test_a_small_request_overtakes_a_big_message_that_is_being_decoded(start_disconnected):
    client = start_disconnected().client()
    big = b'{"jsonrpc":"2.0","id":"big","method":"status","params":{"key":[%s0]}}\n' % (
        b"0," * 2_000_000)
    client.write(big + line(request("nope", "small")))
    assert [client.read().id for _ in range(2)] == ["small", "big"]
