"""Tokens, TLS, and what a proxy in front of the daemon may answer."""

import socket
import traceback
from concurrent.futures import ThreadPoolExecutor

import pytest

from settle import OutcomeUnknown, Settle, SettleError
from support import group, insert
from support.web import Token, make_certificate, with_own_rule

from .clients import by_http, raises

RESULT = b'{"jsonrpc":"2.0","id":1,"result":{"n":1}}'


def page(status, body=b"<html>"):
    return b"HTTP/1.1 %d X\r\nContent-Length: %d\r\n\r\n%s" % (status, len(body), body)


@pytest.mark.parametrize("kind, transport", [("blocking", "http"), ("asyncio", "http")])
def test_tls_is_verified_and_carries_long_messages_and_events(site, new_client, workdir):
    files = make_certificate(workdir)
    url = site.start_peer(**files).address
    with raises(SettleError, "unreachable") as caught:
        new_client(url, reconnect_for=1000).run(group("g", insert("a")))
    assert "CERTIFICATE_VERIFY_FAILED" in str(caught.value)

    (workdir / "token").write_text(site.token + "\n")
    client = new_client(url.replace("127.0.0.1", "localhost") + "/", token=None,
                        token_file=workdir / "token", ca_file=files["tls_certificate"])
    with client.watch(events=["settled"]) as events:
        [job] = client.all([{"sql": "SELECT length($1)", "params": ["é" * 3000000]}], key="g")
        assert (job.rows, next(events)["key"]) == ([{"length": 3000000}], "g")


@by_http
def test_a_wrong_token_is_refused_once_even_for_a_long_request(site, relay, db):
    with raises(SettleError, "forbidden"):
        site.blocking(relay.address, token="wrong").run(group("g", insert("a")))
    assert relay.methods == ["submit"]
    with raises(SettleError, "forbidden"):
        site.blocking(token="wrong", reconnect_for=0).run(group("g", insert("a" * (16 << 20))))


def test_a_refusal_is_read_though_the_proxy_hangs_up_on_the_request():
    def refuse():
        with listener.accept()[0] as connection:
            connection.recv(1)
            connection.sendall(page(413))

    with socket.create_server(("127.0.0.1", 0)) as listener, ThreadPoolExecutor() as pool:
        pool.submit(refuse)
        url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        with raises(SettleError, "too_large"):
            Settle(url, token="t", reconnect_for=0).run(group("g", insert("a" * (16 << 20))))


@by_http
def test_a_proxys_answers_are_repeated_or_reported_and_never_quoted(site, relay, db):
    client = site.blocking(relay.address)
    for status, kind, code in [(404, SettleError, "wrong_url"), (413, SettleError, "too_large"),
                               (307, SettleError, "wrong_url"), (500, OutcomeUnknown, "internal")]:
        relay.trap("submit", page(status, site.token.encode()))
        with raises(kind, code) as caught:
            client.run(group("g", insert("a")))
        assert site.token not in "".join(traceback.format_exception(caught.value))
    for status in 200, 502, 504:
        relay.trap("submit", page(status))
    client.run(group("g", insert("a")))
    assert (relay.methods.count("submit"), db.effects()) == (8, ["a"])


@by_http
def test_a_proxy_may_frame_an_answer_in_its_own_way(site, relay):
    client = site.blocking(relay.address, reconnect_for=0)
    first, rest = RESULT[:9], RESULT[9:]
    chunks = b"9;x=y\r\n%s\r\n%x\r\n%s\r\n0\r\nA: b\r\n\r\n" % (first, len(rest), rest)
    relay.trap("info", b"HTTP/1.1 100 Continue\r\n\r\n"
                       b"HTTP/1.1 200 OK\r\ntransfer-encoding: Chunked\r\n\r\n" + chunks)
    relay.trap("info", page(200, RESULT).replace(b"\r\n", b"\r\nConnection: close\r\n", 1))
    assert [client.call("info"), client.call("info"), relay.connections] == [{"n": 1}, {"n": 1}, 1]
    assert client.call("info")["healthy"] and relay.connections == 2


@by_http
def test_a_token_that_is_revoked_in_mid_run_leaves_no_report(site, db, loop):
    work = group("g", insert("a"), insert("b", lock=1), concurrency=1)
    with db.hold_lock(1):
        task = loop.start(site.asyncio().run(work))
        db.wait_for_waiter(1)
        site.daemon.reload(with_own_rule(Token().allowed()), listen=f"127.0.0.1:{site.daemon.port}")
        with raises(OutcomeUnknown, "forbidden") as caught:
            raise task.outcome()
        assert "applied" not in str(caught.value)
        with raises(OutcomeUnknown, "forbidden"):
            site.blocking().wait("g")


@by_http
def test_after_a_401_each_other_daemon_is_tried_once(site, relay, db):
    def rotating():
        return site.blocking(relay.address, site.address, reconnect_for=0)

    for method in "submit", "undo":
        relay.trap(method, page(401))
    rotating().run(group("g", insert("a") | {"undo": insert("undone")}))
    rotating().call("undo", {"key": "g"})
    assert (relay.methods, db.effects()) == (["submit", "undo"], ["a", "undone"])
    with raises(SettleError, "forbidden"):
        site.blocking(relay.address, relay.address + "/", token="wrong").run(group("h"))
    assert relay.methods[2:] == ["submit"] * 2


def test_plain_http_is_not_switched_on_by_a_word():
    with raises(SettleError, "invalid"):
        Settle("http://127.0.0.1", token="t", plain_http="false")
