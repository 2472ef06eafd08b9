"""The protocol over HTTP: tokens, calls, watches and TLS."""

import itertools
import json
import signal
import ssl
import subprocess

import pytest

from support.groups import fails, group, insert, outcomes
from support.process import BUILD, wait_until
from support.rpc import events_until_settled, parse, refused
from support.web import (Token, connect, http_client, make_certificate, message, request_head,
                         start_listening, with_own_rule)

TOKEN = Token()


@pytest.fixture
def web(start_daemon):
    return start_listening(start_daemon, TOKEN.allowed())


def test_a_group_runs_once_over_one_kept_alive_connection(web, db):
    client = http_client(web, TOKEN)
    first = client.submit(group("g", insert("a")))
    port = client.http.sock.getsockname()
    assert (outcomes(first), first.replayed) == (["fulfilled/applied"], False)
    assert client.submit(group("g", insert("a"))).replayed
    with refused("key_conflict"):
        client.submit(group("g", insert("b")))
    assert client.response.status == 200
    assert client.call("show", key="g").user == "token:app"
    assert client.http.sock.getsockname() == port
    assert db.effects() == ["a"]


def test_batches_notifications_and_bad_bodies(web, db):
    client = http_client(web, TOKEN)
    status, body = client.fetch("POST", "/rpc", b"[%s,%s]" % (message("info"), message("nothing")))
    assert (status, sorted("error" in answer for answer in parse(body))) == (200, [False, True])
    notice = {"jsonrpc": "2.0", "method": "submit", "params": {"group": group("g", insert("a"))}}
    assert client.fetch("POST", "/rpc", json.dumps(notice)) == (204, b"")
    assert client.wait("g").verdict == "fulfilled"
    assert parse(client.fetch("POST", "/rpc", b"{")[1]).error.code == -32700
    assert parse(client.fetch("POST", "/rpc", message("info") * 2)[1]).error.code == -32700
    status, body = client.fetch("POST", "/rpc", b" \r\n")
    assert (status, "empty" in parse(body).error.message) == (400, True)


def test_an_indented_body_does_not_break_the_lines_of_the_socket(web):
    work = group("g", {"sql": "SELECT $1::json", "params": [{"a": [1, 2]}]},
                 then={"sql": "SELECT 1"})
    body = json.dumps(json.loads(message("submit", group=work)), indent=2).replace("\n", "\r\n")
    status, answer = http_client(web, TOKEN).fetch("POST", "/rpc", body)
    assert (status, answer.count(b"\n"), parse(answer).result.verdict) == (200, 1, "fulfilled")
    assert web.client().call("show", key="g").group == work


@pytest.mark.parametrize("chunked", [False, True])
def test_a_big_group_arrives_whole(web, chunked):
    text = "x" * 3_000_000
    body = message("submit", group=group("g", {"sql": "SELECT length($1)", "params": [text]}))
    client = http_client(web, TOKEN)
    status, answer = client.fetch("POST", "/rpc", iter([body[:9], body[9:]]) if chunked else body)
    assert (status, parse(answer).result.jobs[0].result.rows) == (200, [["3000000"]])
    assert client.info().healthy


@pytest.mark.parametrize("header", [
    None, "", "Bearer", "Bearer wrong", f"Basic {TOKEN.secret}", TOKEN.secret,
    f"Bearer {TOKEN.secret}x", "Bearer " + TOKEN.section.split('"')[1]],
    ids=["none", "empty", "bare", "wrong", "basic", "no_scheme", "longer", "the_hash"])
def test_anything_but_the_token_is_401(web, db, header):
    client = http_client(web, None)
    headers = {} if header is None else {"Authorization": header}
    for method, path in [("POST", "/rpc"), ("GET", "/metrics"), ("GET", "/other")]:
        status, body = client.fetch(method, path, message("submit", group=group("g", insert("a"))),
                                    headers)
        assert (status, parse(body).error.data.code) == (401, "forbidden")
        assert client.response.headers["www-authenticate"] == "Bearer"
    assert client.fetch("GET", "/healthz", None, headers) == (200, b"ok\n")
    assert db.effects() == []
    web.wait_for_log("event=token_refused")
    assert TOKEN.secret not in web.log()


def test_each_request_of_a_connection_has_the_rights_of_its_own_token(start_daemon):
    """A proxy shares its connections among its callers."""
    other = Token("other")
    rights = 'targets = {"*"} sql = true'
    web = start_listening(start_daemon, TOKEN.allowed(rights) + other.allowed(rights))
    client = http_client(web, TOKEN)
    client.submit(group("g", insert("a")))
    client.token = other
    with refused("forbidden", "another user"):
        client.status("g")
    client.token = None
    assert client.fetch("POST", "/rpc", message("status", key="g"))[0] == 401


def test_without_a_rule_nothing_is_allowed(start_daemon):
    web = start_listening(start_daemon, "")
    web.reload(TOKEN.section)
    assert web.client().submit(group("own", insert("a"))).verdict == "fulfilled"
    client = http_client(web, TOKEN)
    for method, params in [("info", {}), ("list", {}), ("submit", {"group": group("g", fails())})]:
        with refused("forbidden", "no allow rule names token:app"):
            client.call(method, **params)
    assert client.fetch("GET", "/metrics")[0] == 403


def test_metrics_are_for_those_allowed(start_daemon):
    scraper, user = Token("scraper"), Token("user")
    web = start_listening(start_daemon, TOKEN.allowed() + user.allowed("")
                          + scraper.allowed("metrics = true read_only = true"))
    web.client().submit(group("g", insert("a")))
    for token in (TOKEN, scraper):
        status, text = http_client(web, token).fetch("GET", "/metrics")
        assert (status, b'settle_jobs_total{queue="default"' in text) == (200, True)
    assert http_client(web, user).fetch("GET", "/metrics")[0] == 403


def test_watch_is_a_stream_of_the_callers_own_events(start_daemon):
    web = start_listening(start_daemon, TOKEN.allowed('targets = {"*"} sql = true'))
    watcher = http_client(web, TOKEN)
    with refused("invalid", "events"):
        watcher.call("watch", events=["nothing"])
    assert watcher.call("watch") == {"watching": True}
    web.client().submit(group("not-mine", insert("b")))
    http_client(web, TOKEN).submit(group("g", insert("a")))
    assert [(event.key, event.event) for event in events_until_settled(watcher)] == [
        ("g", name) for name in ["accepted", "started", "fulfilled", "verdict", "settled"]]


@pytest.mark.parametrize("instead", ["", Token().section], ids=["removed", "replaced"])
def test_a_reload_revokes_a_token_on_open_connections(web, db, instead):
    idle, waiter, watcher = (http_client(web, TOKEN) for _ in range(3))
    idle.info()
    watcher.call("watch", events=["settled"])
    with db.hold_lock(1):
        waiter.send("submit", group=group("g", insert("a", 1)))
        db.wait_for_waiter(1)
        web.reload(with_own_rule(TOKEN.allowed().replace(TOKEN.section, instead)))
        with refused("unavailable", "revoked"):
            waiter.receive()
    assert web.client().wait("g").verdict == "fulfilled"
    with pytest.raises(ConnectionError):
        watcher.next_event()
    with pytest.raises(ConnectionError):
        idle.info()
    assert http_client(web, TOKEN).fetch("POST", "/rpc", message("info"))[0] == 401
    assert ("which has no section" in web.log()) == (instead == "")


def test_max_clients_counts_both_transports(start_daemon):
    web = start_listening(start_daemon, TOKEN.allowed(), max_clients=2)
    own, first = web.client(), http_client(web, TOKEN)
    wait_until(lambda: own.info().clients == 1)
    first.info()
    second = http_client(web, TOKEN)
    with refused("overloaded", "max_clients"):
        second.info()
    assert second.response.status == 503
    first.close()
    wait_until(lambda: own.info().clients == 1)
    assert second.info().clients == 2


def test_a_stopping_daemon_answers_those_that_wait(web, db):
    waiter = http_client(web, TOKEN)
    with db.hold_lock(1):
        waiter.send("submit", group=group("g", insert("a", 1)))
        db.wait_for_waiter(1)
        web.signal(signal.SIGTERM)
        with refused("unavailable"):
            waiter.receive()
        assert web.wait_for_exit() == 0


def test_tls_and_a_certificate_that_reloads(start_daemon, workdir):
    old, new = make_certificate(workdir, "old"), make_certificate(workdir, "new")
    web = start_listening(start_daemon, TOKEN.allowed(), **old)
    config = with_own_rule(TOKEN.allowed())
    client = http_client(web, TOKEN, certificate=old["tls_certificate"])
    big = {"sql": "SELECT $1::text", "params": ["x" * 500_000]}
    assert client.submit(group("g", big)).jobs[0].result.rows == [big["params"]]

    web.reload(with_own_rule(""), tls_key=new["tls_key"])
    assert "event=certificate_kept" in web.log()
    revoked = http_client(web, TOKEN, certificate=old["tls_certificate"])
    assert revoked.fetch("POST", "/rpc", message("info"))[0] == 401
    web.reload(config)
    client = http_client(web, TOKEN, certificate=old["tls_certificate"])
    client.info()
    web.reload(config, **new)
    assert client.info().healthy
    with pytest.raises(ssl.SSLCertVerificationError):
        http_client(web, TOKEN, certificate=old["tls_certificate"]).info()

    web.reload(config, tls_certificate=None, tls_key=None)
    assert "TLS stays on" in web.log()
    assert http_client(web, TOKEN, certificate=new["tls_certificate"]).info().healthy
    with connect(web) as plain:
        plain.sendall(request_head(None, 0, "/healthz", "GET"))
        with pytest.raises(ConnectionError):
            while data := plain.recv(100):
                assert b"HTTP" not in data
            raise ConnectionError


def test_an_expired_certificate_does_not_replace_a_good_one(start_daemon, workdir):
    good, stale = make_certificate(workdir, "good"), make_certificate(workdir, "stale")
    subprocess.run(["openssl", "x509", "-in", stale["tls_certificate"], "-signkey",
                    stale["tls_key"], "-days", "-1", "-out", workdir / "expired"], check=True)
    web = start_listening(start_daemon, TOKEN.allowed(), **good)
    web.reload(with_own_rule(TOKEN.allowed()), **stale | {"tls_certificate": workdir / "expired"})
    assert "the new one has expired" in web.log()
    assert http_client(web, TOKEN, certificate=good["tls_certificate"]).info().healthy


@pytest.mark.parametrize("config, complaint", [
    ('listen = "0.0.0.0:7433"', "beyond loopback needs tls_certificate"),
    ('listen = "[::]:7433"', "beyond loopback needs tls_certificate"),
    ('listen = "0.0.0.0:7433" tls_by_proxy = true', None),
    ('listen = "[::1]:7433"', None),
    ('listen = "0.0.0.0:7433" tls_certificate = "server.crt" tls_key = "server.key"', None),
    ('listen = "7433" tls_certificate = "server.crt"', "go together"),
    ('listen = "7433" tls_certificate = "gone" tls_key = "server.key"', "No such file"),
    ('listen = "7433" tls_certificate = "server.key" tls_key = "server.key"', "not a certificate"),
    ('listen = "7433" tls_certificate = "server.crt" tls_key = "locked.key"', "has a passphrase"),
    ("tls_by_proxy = true", "listen, which is not set"),
    (f'token app {{ hash = "{TOKEN.secret}" }}', "not the token itself"),
    ("token app { }", "needs a hash"),
    (TOKEN.section + TOKEN.section.replace("token app", "token twin"), "hash of another token"),
    ('otlp_header = "A: b"', "otlp, which is not set"),
], ids=itertools.count())
def test_the_configuration_is_checked(workdir, config, complaint):
    key = make_certificate(workdir)["tls_key"]
    subprocess.run(["openssl", "pkey", "-in", key, "-aes128", "-passout", "pass:word", "-out",
                    workdir / "locked.key"], check=True)
    (workdir / "c").write_text(config)
    done = subprocess.run([BUILD / "settled", "--check", "--config", workdir / "c"], text=True,
                          capture_output=True)
    assert (done.returncode == 0) == (complaint is None), done.stderr
    assert (complaint or "") in done.stderr and TOKEN.secret not in done.stderr
