"""What libevent's HTTP server does not guard against by itself."""

import contextlib
import http.client
import select
import socket
import ssl

import pytest

from support.groups import group, insert, outcomes
from support.metrics import wait_for_samples
from support.preloading import preload_env
from support.process import TIMEOUT_S, free_port, wait_until
from support.rpc import parse, refused
from support.web import (Token, connect, http_client, make_certificate, message, request_head,
                         start_listening)

TOKEN = Token()
STRANGERS_MAX = 128
MIB = 1024 * 1024


@pytest.fixture
def web(start_daemon):
    return start_listening(start_daemon, TOKEN.allowed(), metrics=free_port(), max_input_mb=4,
                           max_output_mb=1)


def read_answer(connection):
    response = http.client.HTTPResponse(connection)
    with contextlib.closing(response):
        response.begin()
        return response.status, response.read()


def read_to_the_end(connection):
    with contextlib.suppress(ConnectionError):
        while connection.recv(MIB):
            pass


def is_closed(connection):
    return bool(select.select([connection], [], [], 0)[0])


def wait_for_clients(settle, count):
    wait_until(lambda: settle.info().clients == count, f"{count} clients")


@pytest.mark.parametrize("more", ["", "X: Authorization: Bearer " + TOKEN.secret + "\r\n"],
                         ids=["none", "inside_another_header"])
def test_a_strangers_body_is_refused_before_it_has_arrived(web, more):
    with connect(web) as stranger:
        stranger.sendall(request_head(None, 60 * MIB, more=more) + b"x" * 20000)
        status, body = read_answer(stranger)
        assert (status, parse(body).error.data.code) == (401, "forbidden")


def test_a_stranger_that_sends_it_all_still_reads_why(web):
    assert http_client(web, Token()).fetch("POST", "/rpc", b"x" * (20 * MIB))[0] == 401


def test_strangers_are_few_and_do_not_shut_others_out(web):
    known = http_client(web, TOKEN)
    known.info()
    with contextlib.ExitStack() as stack:
        strangers = [stack.enter_context(connect(web)) for _ in range(STRANGERS_MAX + 50)]
        assert http_client(web, TOKEN).info().healthy
        assert sum(not is_closed(stranger) for stranger in strangers) <= STRANGERS_MAX
        assert known.info().healthy


def test_a_burst_of_callers_is_not_taken_for_a_flood(web):
    with contextlib.ExitStack() as stack:
        web.freeze()
        callers = [stack.enter_context(connect(web)) for _ in range(3 * STRANGERS_MAX)]
        for caller in callers:
            caller.sendall(request_head(TOKEN, len(message("info"))) + message("info"))
        web.thaw()
        assert {read_answer(caller)[0] for caller in callers} == {200}


def test_a_stranger_cannot_stay_by_trickling(web):
    known = http_client(web, TOKEN)
    known.info()
    with connect(web) as stranger:
        stranger.sendall(b"POST /rpc HTTP/1.1\r\nX: ")

        def is_thrown_out():
            with contextlib.suppress(ConnectionError):
                stranger.sendall(b"x")
            return is_closed(stranger)
        wait_until(is_thrown_out)
    assert known.info().healthy


@pytest.mark.parametrize("token", [None, TOKEN], ids=["stranger", "known"])
def test_headers_are_limited(web, token):
    with connect(web) as caller:
        caller.sendall(request_head(token, 0, more="X: y\r\n" * 5000))
        assert read_answer(caller)[0] in (400, 401, 413)


def test_a_body_counts_against_max_input_mb(web):
    with connect(web) as caller:
        caller.sendall(request_head(TOKEN, 100 * MIB) + b" " * MIB)
        wait_until(lambda: "settle_input_bytes 1" in
                   http_client(web, TOKEN).fetch("GET", "/metrics")[1].decode())
        caller.sendall(b" " * (4 * MIB))
        status, body = read_answer(caller)
    assert (status, parse(body).error.data.code) == (413, "too_large")
    assert "max_input_mb" in parse(body).error.message
    wait_for_samples(web, {"settle_input_bytes": 0})


@pytest.mark.parametrize("method", ["PATCH", "OPTIONS", "PUT", "GET"])
def test_other_methods_are_405(web, method):
    client = http_client(web, TOKEN)
    assert client.fetch(method, "/rpc")[0] == 405
    assert client.response.headers["allow"] == "POST"


@pytest.mark.parametrize("secure", [False, True])
def test_a_caller_that_leaves_while_it_waits_is_noticed(start_daemon, db, workdir, secure):
    files = make_certificate(workdir) if secure else {}
    web = start_listening(start_daemon, TOKEN.allowed(), **files)
    caller = http_client(web, TOKEN, certificate=files.get("tls_certificate"))
    with db.hold_lock(1):
        caller.send("submit", group=group("g", insert("a", 1)), abort_on_disconnect=True)
        db.wait_for_waiter(1)
        caller.close()
        report = web.client().wait("g")
    assert (report.reason.code, outcomes(report)) == ("disconnected", ["cancelled/none"])


def test_a_request_sent_behind_a_waiting_one_is_answered_after_it(web, db):
    first, second = message("submit", group=group("g", insert("a", 1))), message("info")
    with connect(web) as caller, caller.makefile("rb") as answers:
        with db.hold_lock(1):
            caller.sendall(request_head(TOKEN, len(first)) + first)
            db.wait_for_waiter(1)
            caller.sendall(request_head(TOKEN, len(second), more="Connection: close\r\n") + second)
            assert web.client().info().healthy
        bodies = [parse(line).result for line in answers if line.startswith(b"{")]
    assert (bodies[0].verdict, bodies[1].healthy) == ("fulfilled", True)


@pytest.mark.parametrize("method, params", [("watch", {}), ("wait", {"key": "g"})])
def test_input_during_an_answer_is_limited(web, method, params):
    settle = web.client()
    settle.start(group("g", insert("a"), run_at="2999-01-01T00:00:00Z"))
    with connect(web) as caller:
        caller.sendall(request_head(TOKEN, len(message(method, **params)))
                       + message(method, **params))
        wait_for_clients(settle, 2)
        with contextlib.suppress(ConnectionError):
            caller.sendall(b"x" * MIB)
        read_to_the_end(caller)
    wait_for_clients(settle, 1)


@pytest.mark.timeout(2 * TIMEOUT_S + 30)
def test_a_silent_watcher_gets_heartbeats_and_stays(web):
    watcher = http_client(web, TOKEN)
    watcher.call("watch", events=["settled"])
    assert watcher.response.readline() == b":\n"
    web.client().submit(group("g", insert("a")))
    assert watcher.next_event().key == "g"


def test_a_watcher_that_does_not_read_is_told_and_closed(web):
    watcher, settle = http_client(web, TOKEN), web.client()
    watcher.http.sock = socket.socket()
    watcher.http.sock.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
    watcher.http.sock.settimeout(TIMEOUT_S)
    watcher.http.sock.connect(("127.0.0.1", web.port))
    watcher.call("watch")
    # One event of a million jobs fills the kernel's buffers, and the next ones are kept.
    many = {"sql": "SELECT $1::int, $2::int", "range": {"from": 1, "to": 1000000, "step": 1}}
    settle.start(group("many", many, run_at="2999-01-01T00:00:00Z"), limit=0)
    settle.abort("many", limit=0)
    settle.submit(group("k" * 200, many | {"range": {"from": 1, "to": 1000, "step": 1}}), limit=0)
    with refused("overloaded", "the watch has ended"):
        while watcher.next_event():
            pass
    wait_for_clients(settle, 1)
    wait_for_samples(web, {"settle_output_bytes": 0})


def test_requests_of_callers_that_have_left_are_freed(web):
    """The sanitizer's leak check, when the daemon stops, is part of this test."""
    settle = web.client()
    settle.start(group("g", insert("a"), run_at="2999-01-01T00:00:00Z"))
    callers = [http_client(web, TOKEN) for _ in range(6)]
    for caller in callers[:3]:
        caller.send("wait", key="g")
    for caller in callers[3:]:
        caller.call("watch")
    wait_for_clients(settle, 7)
    for caller in callers[1:5]:
        caller.close()
    wait_for_clients(settle, 3)
    settle.abort("g")
    assert callers[0].receive().reason.code == "aborted"


def test_a_connection_for_which_tls_fails_to_begin_does_not_go_on_in_plain_text(start_daemon,
                                                                                workdir):
    web = start_listening(start_daemon, TOKEN.allowed(), env=preload_env("no_tls"),
                          **make_certificate(workdir))
    with pytest.raises(ConnectionError):
        http_client(web, None).fetch("GET", "/healthz")


def test_strangers_that_keep_asking_do_not_shut_others_out(web):
    strangers = [http_client(web, None) for _ in range(STRANGERS_MAX)]
    caller = http_client(web, TOKEN)

    def ask_all():
        for stranger in strangers:
            with contextlib.suppress(OSError, http.client.HTTPException):
                stranger.fetch("GET", "/healthz")
    ask_all()
    caller.send("info")
    wait_until(lambda: ask_all() or is_closed(caller.http.sock))
    assert caller.receive().healthy


@pytest.mark.parametrize("method", ["HEAD", "TRACE", "CONNECT", "FOO"])
def test_a_body_is_never_taken_for_a_request(web, method):
    inner = request_head(TOKEN, len(message("info"))) + message("info")
    with connect(web) as caller, caller.makefile("rb") as answers:
        path = "localhost:1" if method == "CONNECT" else "/healthz"
        caller.sendall(request_head(TOKEN, len(inner), path, method) + inner)
        assert answers.read().count(b"HTTP/1.1 ") == 1


@pytest.mark.parametrize("token, status", [(None, b"401"), (TOKEN, b"404")])
def test_an_answer_straight_after_100_continue_is_not_lost(start_daemon, workdir, token, status):
    files = make_certificate(workdir)
    web = start_listening(start_daemon, TOKEN.allowed(), **files)
    context = ssl.create_default_context(cafile=files["tls_certificate"])
    with context.wrap_socket(connect(web), server_hostname="localhost") as caller:
        web.freeze()
        caller.sendall(request_head(token, 2, "/other", more="Expect: 100-continue\r\n"))
        caller.sendall(b"{}")
        web.thaw()
        with caller.makefile("rb") as answers:
            assert any(line.startswith(b"HTTP/1.1 " + status) for line in answers)


def test_a_daemon_stops_cleanly_while_callers_wait_over_tls(start_daemon, workdir):
    files = make_certificate(workdir)
    web = start_listening(start_daemon, TOKEN.allowed(), **files)
    settle = web.client()
    settle.start(group("g", insert("a"), run_at="2999-01-01T00:00:00Z"))
    callers = [http_client(web, TOKEN, certificate=files["tls_certificate"]) for _ in range(3)]
    for caller in callers:
        caller.send("wait", key="g")
    wait_for_clients(settle, 4)
    web.stop()
    for caller in callers:
        with refused("unavailable"):
            caller.receive()
