"""The socket file, the service manager's side of the daemon, and stopping."""

import os
import signal
import socket
import stat
import sys

import pytest

from support import group, insert, wait_until
from support.lines import is_closed, wait_for_clients
from support.process import TIMEOUT_S

ACTIVATE = """
import os, socket, sys
listener = socket.socket(socket.AF_UNIX)
listener.bind(sys.argv[1])
listener.listen()
os.dup2(listener.fileno(), 3)
os.set_inheritable(3, True)
os.execve(sys.argv[2], sys.argv[2:], {**os.environ, "LISTEN_FDS": "1",
                                      "LISTEN_PID": str(os.getpid())})
"""


def test_the_socket_has_mode_0660_and_goes_with_the_daemon(start_disconnected):
    daemon = start_disconnected(prefix=["sh", "-c", 'umask 077; exec "$@"', "sh"])
    assert stat.S_IMODE(daemon.socket.stat().st_mode) == 0o660
    daemon.stop()
    assert sorted(path.name for path in daemon.socket.parent.iterdir()) == ["log", "settled.conf"]


def test_a_stale_socket_goes_to_exactly_one_of_several_daemons(start_disconnected):
    first = start_disconnected()
    first.kill()
    rivals = [start_disconnected(socket=first.socket, wait=None) for _ in range(4)]
    wait_until(lambda: sum(d.process.poll() is None for d in rivals) == 1, "three to give up")
    for daemon in rivals:
        if daemon.process.poll() is None:
            daemon.wait_for_log("event=listening")
            assert daemon.client().info().version
        else:
            assert daemon.wait_for_exit() == 1
            assert "another daemon is already listening" in daemon.log()


def test_what_is_not_a_stale_socket_is_left_alone(start_disconnected, workdir):
    (workdir / "file").write_text("precious")
    with socket.socket(socket.AF_UNIX) as other:
        other.bind(str(workdir / "live"))
        other.listen()
        for name, reason in [("file", "is not a socket"), ("live", "already listening"),
                             ("missing/s", "folder does not exist"), ("x" * 110, "at most 107")]:
            daemon = start_disconnected(socket=workdir / name, wait=None)
            assert daemon.wait_for_exit() == 1
            assert reason in daemon.log()
    assert (workdir / "file").read_text() == "precious"
    assert (workdir / "live").is_socket()


def test_an_activated_socket_is_served_and_not_removed(start_disconnected, workdir):
    path = workdir / "activated.sock"
    daemon = start_disconnected(socket=path, prefix=[sys.executable, "-c", ACTIVATE, path])
    daemon.stop()
    assert "socket=activated" in daemon.log()
    assert path.is_socket()


def test_the_service_manager_hears_of_each_state(start_daemon, db, workdir):
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as manager:
        manager.bind(str(workdir / "notify"))
        manager.settimeout(TIMEOUT_S)

        def hears(start):
            wait_until(lambda: b"\n" + start in b"\n" + manager.recv(4096), start)

        with db.down():
            daemon = start_daemon(wait=None, env={"NOTIFY_SOCKET": workdir / "notify",
                                                  "WATCHDOG_USEC": 900_000})
            hears(b"READY=1")
            assert not daemon.client().info().healthy
            hears(b"STATUS=Waiting for the database: ")
        hears(b"STATUS=Serving")
        hears(b"WATCHDOG=1")
        daemon.signal(signal.SIGHUP)
        hears(b"RELOADING=1")
        hears(b"READY=1")
        daemon.signal(signal.SIGINT)
        hears(b"STOPPING=1")
    assert daemon.wait_for_exit() == 0


def test_a_password_credential_works_though_it_looks_group_readable(start_daemon, cluster, workdir):
    db = cluster.new_database()
    cluster.sql(f"ALTER ROLE {db.role} PASSWORD 'from-credential'")
    with open(db.value("SHOW hba_file", admin=True), "r+") as rules:
        text = rules.read()
        rules.seek(0)
        rules.write(f"local all {db.role} scram-sha-256\n{text}")
    cluster.restart()
    (workdir / "pgpass").write_text("*:*:*:*:from-credential\r\n")
    os.chmod(workdir / "pgpass", 0o440)
    without = start_daemon(db.conninfo_with(password=""), wait="listening")
    wait_until(lambda: "password" in (without.client().info().database.message or ""), "a refusal")
    daemon = start_daemon(db.conninfo_with(password=""), env={"CREDENTIALS_DIRECTORY": workdir})
    assert daemon.client().submit(group("g", insert("a"))).verdict == "fulfilled"


def test_a_drain_frees_the_socket_at_once_and_delivers_the_last_answer(start_daemon, db):
    daemon = start_daemon(drain_timeout="1m")
    client = daemon.client()
    with db.hold_lock(1):
        sent = client.send("submit", group=group("g", insert("a" * 500_000, lock=1)))
        db.wait_for_waiter(1)
        daemon.signal(signal.SIGTERM)
        wait_until(lambda: not daemon.socket.exists(), "the socket to go")
        successor = start_daemon(socket=daemon.socket)
    assert len(client.receive(sent).jobs[0].params[0]) == 500_000
    assert is_closed(client)
    assert daemon.wait_for_exit() == 0
    wait_for_clients(successor.client(), 1)


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
def test_a_client_that_never_reads_does_not_hold_up_the_exit(start_disconnected, number):
    daemon = start_disconnected()
    client = daemon.client()
    client.write(b"1\n" * 150_000)
    daemon.signal(number)
    assert daemon.wait_for_exit() == 0
