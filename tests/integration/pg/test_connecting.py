"""Which server the daemon connects to, and which it refuses."""

import contextlib
import shutil
import signal
import socket
import subprocess

import pytest

from support import APPLIED, group, insert, outcomes, refused, wait_until
from support.cluster import OWNER
from support.process import free_port, spawn

pytestmark = pytest.mark.first_start


def test_a_daemon_waits_for_a_database_that_is_down_at_its_start(start_daemon, db):
    with db.down():
        daemon = start_daemon(wait="listening")
        settle = daemon.client()
        with refused("unavailable"):
            settle.submit(group("g", insert("a")))
        wait_until(lambda: db.name in (settle.info().database.message or ""), "the cause in info")
    daemon.wait_until_healthy()
    assert outcomes(settle.submit(group("g", insert("a")))) == [APPLIED]


def test_daemons_that_start_together_migrate_once(start_daemon):
    daemons = [start_daemon(wait=None) for _ in range(3)]
    for daemon in daemons:
        daemon.wait_until_healthy()
        daemon.client().run_another_group()


def test_libpqs_environment_is_honoured(start_daemon, db):
    host, port = db.server.address
    daemon = start_daemon("", env={"PGHOST": host, "PGPORT": port, "PGUSER": db.role,
                                   "PGPASSWORD": db.server.password, "PGDATABASE": db.name})
    daemon.client().submit(group("g", insert("a")))
    assert db.effects() == ["a"]


def test_hosts_that_refuse_or_never_answer_are_passed_over(start_daemon, proxy, db):
    with socket.socket() as closed, socket.create_server(("127.0.0.1", 0)) as mute:
        closed.bind(("127.0.0.1", 0))
        ports = [closed.getsockname()[1], mute.getsockname()[1], proxy.port]
        conninfo = db.conninfo_with(host="127.0.0.1,127.0.0.1,localhost",
                                    port=",".join(map(str, ports)))
        settle = start_daemon(conninfo, connect_timeout="300ms").client()
        assert outcomes(settle.submit(group("g", insert("a")))) == [APPLIED]


@pytest.fixture
def tls_db(new_cluster):
    return new_cluster(tls=True).new_database()


def verified(db, host):
    return db.conninfo_with(host=host, sslmode="verify-full", sslrootcert=db.server.certificate)


def test_jobs_run_and_are_cancelled_over_verified_tls(start_daemon, tls_db):
    settle = start_daemon(verified(tls_db, "localhost")).client()
    report = settle.submit(group("g", {
        "sql": "SELECT ssl, repeat('x', 500000) FROM pg_stat_ssl WHERE pid = pg_backend_pid()"}))
    assert report.jobs[0].result.rows == [["t", "x" * 500000]]
    with tls_db.hold_lock(1):
        assert settle.submit(group("h", insert("a", 1), deadline="100ms")).counts.cancelled == 1


def test_a_certificate_for_another_name_is_not_accepted(start_daemon, tls_db):
    daemon = start_daemon(verified(tls_db, "127.0.0.1"), wait="listening")
    daemon.wait_for_log("does not match host name")
    assert not daemon.client().info().healthy
    assert tls_db.value("SELECT to_regnamespace('settle')") is None


@contextlib.contextmanager
def pgbouncer(db, folder, settings):
    """Yields a conninfo that reaches `db` through a pooler on a Unix socket."""
    folder.mkdir(mode=0o700)
    if OWNER:
        shutil.chown(folder, OWNER)
    host, server_port = db.server.address
    port = free_port()
    (folder / "pgbouncer.ini").write_text(
        f"[databases]\n{db.name} = host={host} port={server_port} user={db.role}"
        f" password={db.server.password}\n"
        f"[pgbouncer]\nunix_socket_dir = {folder}\nlisten_port = {port}\nauth_type = any\n"
        f"{settings}\n")
    command = [shutil.which("pgbouncer") or "/usr/sbin/pgbouncer", folder / "pgbouncer.ini"]
    with spawn(command, user=OWNER, stderr=subprocess.DEVNULL) as pooler:
        try:
            wait_until((folder / f".s.PGSQL.{port}").exists, "PgBouncer to listen")
            yield db.conninfo_with(host=str(folder), port=port)
        finally:
            pooler.send_signal(signal.SIGKILL)


@pytest.mark.parametrize("settings", [
    "pool_mode = transaction",
    "pool_mode = transaction\nignore_startup_parameters = options",
    "pool_mode = session\nignore_startup_parameters = options",
])
def test_a_connection_pooler_is_refused_with_the_reason(start_daemon, db, workdir, settings):
    with pgbouncer(db, workdir / "pgbouncer", settings) as conninfo:
        daemon = start_daemon(conninfo, wait=None)
        assert daemon.wait_for_exit() > 0
    assert "pooler" in daemon.log()
    assert db.value("SELECT to_regnamespace('settle')") is None
