"""`settle --url`: choosing the daemon, TLS, interruptions, and what a proxy may answer."""

import http.client
import json
import re
import shlex
import shutil
import signal
import socket
import subprocess
from pathlib import Path

import pytest

from support import group, insert
from support.process import BUILD, TIMEOUT_S, environment, free_port, wait_until
from support.terminal import Terminal, read_until
from support.web import Token, make_certificate, start_listening, with_own_rule

TOKEN = Token()
BY_TOKEN = {"SETTLE_TOKEN": TOKEN.secret}
RUN = ("run", "-k", "g", "-c", "SELECT effect('a')", "-c", "SELECT effect('b', 1)")


@pytest.fixture
def alone(new_cli):
    return new_cli(None)


@pytest.fixture
def daemon(start_daemon):
    return start_listening(start_daemon, TOKEN.allowed())


@pytest.fixture
def token_file(workdir):
    (workdir / "app token").write_text(TOKEN.secret + "\n")
    return "app token"


@pytest.fixture
def by_url(daemon, token_file):
    return "--url", daemon.url, "--token-file", token_file


class Front:
    """A server in the place of a proxy, whose every answer the test writes."""

    def __init__(self, listener):
        self.listener = listener
        self.url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        self.connection = None
        listener.settimeout(TIMEOUT_S)

    def take(self):
        """The next request's first line and its call."""
        if not self.connection:
            self.connection = self.listener.accept()[0]
            self.connection.settimeout(TIMEOUT_S)
        with self.connection.makefile("rb") as stream:
            line = stream.readline().decode()
            length = int(http.client.parse_headers(stream)["content-length"])
            return line, json.loads(stream.read(length))

    def answer(self, status, body="", headers=""):
        self.connection.sendall(f"HTTP/1.1 {status} X\r\nContent-Length: {len(body)}\r\n{headers}"
                                f"\r\n{body}".encode())

    def hang_up(self):
        if self.connection:
            self.connection.close()
        self.connection = None

    def has_visitor(self):
        self.listener.setblocking(False)
        try:
            self.listener.accept()[0].close()
        except BlockingIOError:
            return False
        return True


@pytest.fixture
def front():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        server = Front(listener)
        yield server
        server.hang_up()


def helpers_of(process):
    return Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text().split()


def test_commands_report_and_exit_as_on_the_socket(alone, by_url, daemon, db, workdir):
    alone(*RUN, *by_url, expect=0)
    assert "replay" in alone(*by_url, *RUN, expect=0).stderr
    alone("run", "-k", "g", "-c", "SELECT 1", *by_url, expect=4)
    alone("run", "-k", "h", "-c", "SELECT effect('c')", "-c", "SELECT 1 / 0", *by_url, expect=3)
    assert db.effects() == ["a", "b", "c"]
    for args in [("status", "g"), ("status", "h"), ("status", "none"), ("wait", "h"), ("list",),
                 ("show", "g"), ("trace", "g"), ("status", "g", "--format", "csv")]:
        here, there = alone(*args, "--socket", daemon.socket), alone(*args, *by_url)
        assert (there.returncode, there.stdout) == (here.returncode, here.stdout)
    assert f"at {daemon.url} is healthy" in alone("info", *by_url, expect=0).stdout


def test_megabytes_go_both_ways(alone, by_url, workdir):
    (workdir / "in.csv").write_text("v\n" + "".join(f"{n}{'é' * 200_000}\n" for n in range(20)))
    result = alone("map", "-k", "g", "-c", "SELECT $1::text AS v", "--csv", "in.csv",
                   "--format", "csv", *by_url, expect=0)
    assert result.stdout == (workdir / "in.csv").read_text()


def test_the_printed_command_works_as_it_is(alone, by_url):
    told = alone(*RUN, "--detach", *by_url, expect=0).stdout
    words = shlex.split(re.search("For its outcome: settle (.*)", told)[1])
    assert words == ["wait", *by_url, "g"]
    alone(*words, expect=0)


def test_a_flag_beats_the_environment(alone, by_url, daemon, db, token_file):
    wrong = {"SETTLE_URL": "nonsense", "SETTLE_SOCKET": "none.sock", "SETTLE_TOKEN": "wrong",
             "SETTLE_TOKEN_FILE": "none"}
    assert daemon.url in alone("info", *by_url, env=wrong, expect=0).stdout
    assert str(daemon.socket) in alone("info", "--socket", daemon.socket, env=wrong).stdout
    assert "private" in alone("info", "--database", db.conninfo, env=wrong).stdout
    right = {"SETTLE_URL": daemon.url + "/", "SETTLE_TOKEN_FILE": token_file, "SETTLE_SOCKET": ""}
    assert daemon.url in alone("info", env=right, expect=0).stdout


def test_what_is_ambiguous_or_useless_is_refused_and_nothing_is_sent(alone, front, token_file):
    url, secure = front.url, front.url.replace("http", "https")
    for args, env, cause in [
            (("--url", url, "--socket", "s"), BY_TOKEN, "not both"),
            (("--url", url, "--database", "dbname=a"), BY_TOKEN, "does not go with --url"),
            (("--url", url, "--url", secure), BY_TOKEN, "takes one value"),
            ((), BY_TOKEN | {"SETTLE_URL": url, "SETTLE_SOCKET": "s"}, "both set"),
            (("--url", url), BY_TOKEN | {"SETTLE_TOKEN_FILE": token_file}, "both set"),
            (("--url", url), {}, "needs a token"),
            (("--token-file", token_file), {"SETTLE_SOCKET": "s"}, "only for a URL"),
            (("--socket", "s", "--ca-file", "a"), {"SETTLE_URL": url}, "not for --socket"),
            (("--database", "dbname=a", "--plain-http"), {}, "only for a URL"),
            ((), BY_TOKEN | {"SETTLE_SOCKET": "s"}, "there is no URL"),
            (("--url", url.replace("//", "//me:hunter2@")), BY_TOKEN, "a user or a password"),
            (("--url", url + "?token=hunter2"), BY_TOKEN, "no ?"),
            (("--url", url.removeprefix("http://")), BY_TOKEN, "must begin with"),
            (("--url", ""), BY_TOKEN, "must begin with"),
            (("--url", "postgres://me:hunter2@localhost/a"), BY_TOKEN, "--database"),
            (("--url", "http://localhost:port"), BY_TOKEN, "cannot be read"),
            (("--url", url), BY_TOKEN | {"SETTLE_PLAIN_HTTP": "yes"}, "true or false"),
            (("--url", secure, "--ca-file", "none.crt"), BY_TOKEN, "none.crt: No such file"),
            (("--url", secure, "--ca-file", token_file), BY_TOKEN, "no certificate")]:
        said = alone(*RUN, *args, env=env, expect=2).stderr
        assert cause in said and "hunter2" not in said and TOKEN.secret not in said
    assert not front.has_visitor()


def test_a_token_leaves_loopback_unencrypted_only_if_asked(alone, daemon, front):
    """0.0.0.0 is no loopback address, and yet leads to the test's own daemon."""
    info = ("info", "--url", f"http://0.0.0.0:{daemon.port}")
    env = BY_TOKEN | {"http_proxy": front.url, "all_proxy": front.url, "no_proxy": None,
                      "NO_PROXY": None}
    assert "unencrypted" in alone(*info, env=env, expect=2).stderr
    alone(*info, env=env | {"SETTLE_PLAIN_HTTP": "false"}, expect=2)
    alone(*info, env=env | {"SETTLE_PLAIN_HTTP": "true"}, expect=0)
    alone(*info, "--plain-http", env=env, expect=0)
    alone("info", "--url", f"http://localhost:{daemon.port}", env=env, expect=0)
    assert not front.has_visitor()


def test_the_certificate_is_verified(alone, start_daemon, db, workdir):
    files = make_certificate(workdir)
    own, other = files["tls_certificate"], make_certificate(workdir, "other")["tls_certificate"]
    daemon = start_listening(start_daemon, TOKEN.allowed(), **files)
    another_name = daemon.url.replace("127.0.0.1", "0.0.0.0")
    env = BY_TOKEN | {"no_proxy": "*"}
    for args in [(daemon.url,), (daemon.url, "--ca-file", other), (another_name, "--ca-file", own)]:
        said = alone(*RUN, "--reconnect-for", "1h", "--url", *args, env=env, expect=5).stderr
        assert "is not trusted" in said and "submitted nothing" in said
    plain = daemon.url.replace("https", "http")
    assert "Use https://" in alone(*RUN, "--url", plain, "--ca-file", own, env=env, expect=2).stderr
    assert db.effects() == []
    alone(*RUN, "--url", daemon.url, env=env | {"SETTLE_CA_FILE": own}, expect=0)
    (workdir / "windows.crt").write_text("\ufeff" + own.read_text(), newline="\r\n")
    alone("info", "--url", daemon.url, "--ca-file", "windows.crt", env=env, expect=0)


def test_a_wrong_token_or_path_is_exit_2(alone, daemon, db, workdir):
    wrong = {"SETTLE_TOKEN": Token().secret}
    (workdir / "big.sql").write_text(f"SELECT '{'x' * 8_000_000}'")
    for args in RUN, ("run", "-k", "g", "big.sql"), ("wait", "g"), ("watch",), ("retry", "g"):
        said = alone(*args, "--url", daemon.url, env=wrong, expect=2).stderr
        assert "401" in said and wrong["SETTLE_TOKEN"] not in said
    assert "path" in alone(*RUN, "--url", daemon.url + "/rpc", env=BY_TOKEN, expect=2).stderr
    assert db.effects() == []


def test_a_token_that_is_revoked_during_the_wait_leaves_the_outcome_open(alone, by_url, daemon, db):
    with db.hold_lock(1):
        running = alone.start(*RUN, *by_url)
        db.wait_for_waiter(1)
        daemon.reload(with_own_rule(""))
        assert "is not known" in alone.finish(running, expect=5).stderr


def test_a_refused_connection_submits_nothing(alone):
    said = alone(*RUN, "--url", f"http://127.0.0.1:{free_port()}", env=BY_TOKEN, expect=5).stderr
    assert "Connection refused" in said and "submitted nothing" in said


def test_leaving_before_the_handshake_ends_submits_nothing(alone, front):
    running = alone.start(*RUN, "--url", front.url.replace("http", "https"), env=BY_TOKEN)
    with front.listener.accept()[0]:
        running.send_signal(signal.SIGHUP)
        assert "submitted nothing" in alone.finish(running, expect=5).stderr


def test_leaving_once_the_request_is_out_leaves_the_outcome_open(alone, front):
    running = alone.start(*RUN, "--url", front.url, env=BY_TOKEN)
    front.take()
    running.send_signal(signal.SIGHUP)
    assert "is not known" in alone.finish(running, expect=5).stderr


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupt_aborts_and_says_what_was_applied(alone, by_url, db, number):
    with db.hold_lock(1):
        running = alone.start(*RUN, *by_url)
        db.wait_for_waiter(1)
        running.send_signal(number)
        result = alone.finish(running, expect=3)
        assert db.waiters(1) == []
    assert result.effects_line == "Still applied: 1 of 2 jobs (job 0)."


def test_run_rides_out_a_crash_of_the_daemon(alone, by_url, daemon, db):
    with db.hold_lock(1):
        running = alone.start(*RUN, *by_url)
        db.wait_for_waiter(1)
        daemon.kill_and_restart()
    alone.finish(running, expect=0)
    assert db.effects() == ["a", "b"]


def test_watch_prints_events_and_goes_on_after_a_restart(alone, by_url, daemon):
    watching = alone.start("watch", "--event", "settled", *by_url)
    for key in "first", "second":
        read_until(watching.stderr, "watching")
        daemon.client().submit(group(key, insert(key)))
        read_until(watching.stdout, key)
        daemon.kill_and_restart()
    watching.send_signal(signal.SIGINT)
    alone.finish(watching, expect=0)


def test_top_shows_a_job_come(alone, by_url, settle, db):
    with Terminal(alone, "top", "--interval", "100ms", *by_url) as terminal, db.hold_lock(1):
        terminal.wait_for("q quits")
        settle.start(group("slow-one", {"sql": "SELECT effect('a', 1)"}))
        terminal.wait_for("slow-one")
        terminal.type("q")
        assert terminal.wait_for_exit() == 0


def test_the_helper_ends_with_a_command_that_is_killed(alone, by_url, settle):
    watching = alone.start("watch", *by_url)
    read_until(watching.stderr, "watching")
    [helper] = helpers_of(watching)
    assert TOKEN.secret not in Path(f"/proc/{helper}/cmdline").read_text()
    watching.kill()
    # The helper holds standard error too, so this waits for both.
    alone.finish(watching)
    wait_until(lambda: settle.info().clients == 1, "its connection to close")


@pytest.mark.parametrize("answers, code, cause", [
    ([(307, "", "Location: /elsewhere\r\n")], 2, "never followed"),
    ([(413, "<html>")], 2, "too large"),
    ([(429,), (401,)], 2, "submitted nothing"),
    ([(502, "<html>"), (401,)], 5, "is not known"),
    ([(504,), (403,)], 5, "is not known"),
    ([None, (401,)], 5, "is not known"),
    ([(200, '{"jsonrpc": "2.0", "id": 2, "res'), (401,)], 5, "is not known"),
    ([(200, "<html>Please log in")], 5, "no answer of the daemon's"),
    ([(200, '{"jsonrpc": "2.0", "id": 99, "result": {}}')], 5, "no answer of the daemon's"),
    ([(204,)], 5, "no answer of the daemon's"),
    ([(500,)], 5, "is not known"),
])
def test_what_a_proxy_answers(alone, front, answers, code, cause):
    running = alone.start(*RUN, "--url", front.url + "/jobs/", env=BY_TOKEN)
    for answer in answers:
        line, call = front.take()
        assert (line, call["method"]) == ("POST /jobs/rpc HTTP/1.1\r\n", "submit")
        if answer:
            front.answer(*answer)
        else:
            front.hang_up()
    assert cause in alone.finish(running, expect=code).stderr
    assert not front.has_visitor()


def test_a_call_that_is_unsafe_to_repeat_is_sent_once_also_on_a_reused_connection(alone, front):
    running = alone.start("resume", "--sequence", "s", "--reconnect-for", "1h", "--url", front.url,
                          env=BY_TOKEN)
    front.take()
    front.answer(429)
    assert front.take()[1]["method"] == "resume"
    front.hang_up()
    assert "was lost" in alone.finish(running, expect=5).stderr


def test_the_command_names_its_missing_helper_and_loads_no_libcurl_itself(workdir):
    copy = shutil.copy(BUILD / "settle", workdir)
    result = subprocess.run([copy, "info", "--url", "http://localhost"], text=True,
                            capture_output=True, env=environment(BY_TOKEN))
    assert result.returncode == 2 and f"needs {workdir}/settle-http" in result.stderr
    assert "libcurl" not in subprocess.check_output(["ldd", copy], text=True)


def test_a_confined_token_can_use_the_commands_that_ask_about_types(start_daemon, alone, db,
                                                                    workdir):
    daemon = start_listening(start_daemon, TOKEN.allowed(
        'targets = {"*"} sql = true queues = {"shop"} tenants = {"eu"} key_prefix = "shop-"'))
    (workdir / "rows.csv").write_text("amount\n2.50\n")
    (workdir / "lines.sql").write_text("SELECT effect('line')\n")
    within = ("--url", daemon.url, "--queue", "shop", "--tenant", "eu")
    sql = ("-c", "SELECT effect($1::numeric::text)")
    for command in [("run", "-k", "shop-1", *sql, "-p", "19.90", "--then", "SELECT 1"),
                    ("map", "-k", "shop-2", *sql, "--csv", "rows.csv", "--columns", "amount"),
                    ("run", "-k", "shop-3", "--lines", "lines.sql"),
                    ("schedule", "add", "shop-s", "--cron", "@yearly", *sql, "-p", "1.5")]:
        alone(*command, *within, env=BY_TOKEN, expect=0)
    assert sorted(db.effects()) == ["19.90", "2.50", "line"]
    assert "shop-" in alone("run", "-k", "g", *sql, "-p", "1.5", *within, env=BY_TOKEN,
                            expect=2).stderr
