"""PostgreSQL servers for tests: one that is given to us, or private throwaway clusters."""

import atexit
import functools
import os
import shutil
import signal
import subprocess
import tempfile
import uuid
from pathlib import Path

import psycopg
from psycopg.conninfo import conninfo_to_dict, make_conninfo

from .database import SCHEMA, Database
from .process import TIMEOUT_S, as_user, environment, free_port, spawn, wait_until

# PostgreSQL refuses to run as root.
OWNER = "postgres" if os.geteuid() == 0 else None

# Tests crash processes, never the kernel, so they lose nothing without fsync.
SETTINGS = {
    "fsync": "off", "full_page_writes": "off", "shared_buffers": "32MB", "max_connections": 300,
    "jit": "off", "max_wal_size": "256MB", "wal_keep_size": "32MB", "timezone": "UTC",
    "wal_retrieve_retry_interval": "100ms", "log_line_prefix": "%m [%p] %d %a ",
    "log_checkpoints": "off",
}

ACCESS = """\
local all,replication all trust
host all postgres 127.0.0.1/32 reject
host all all 127.0.0.1/32 trust
"""


@functools.cache
def pg_bin():
    """The folder of PostgreSQL's programs."""
    if "SETTLE_PG_BIN" in os.environ:
        return Path(os.environ["SETTLE_PG_BIN"])
    found = [path.parent for path in Path("/usr/lib/postgresql").glob("*/bin/initdb")]
    if not found:
        raise RuntimeError("PostgreSQL is not installed: run ./dev test, or set SETTLE_PG_BIN")
    return max(found, key=lambda path: float(path.parent.name))


def _run(*command):
    done = subprocess.run(as_user(OWNER) + [str(c) for c in command], cwd="/", text=True,
                          env=environment(), stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
    assert done.returncode == 0, done.stdout


def _private_folder():
    folder = Path(tempfile.mkdtemp(prefix="settle-pg-"))
    if OWNER:
        shutil.chown(folder, OWNER)
    return folder


@functools.cache
def _initial_data():
    """A data folder made once: copying it is ten times quicker than initdb."""
    folder = _private_folder()
    atexit.register(shutil.rmtree, folder)
    _run(pg_bin() / "initdb", "--pgdata", folder / "data", "--username=postgres", "--auth=trust",
         "--encoding=UTF8", "--locale=C", "--wal-segsize=1", "--no-sync")
    return folder / "data"


class Server:
    """A running server, reached as a superuser through `conninfo`.

    `role` is an ordinary login role, which owns the test databases and which daemons log in as.
    """

    def __init__(self, conninfo):
        self.conninfo = conninfo
        self.role = f"app_{uuid.uuid4().hex[:8]}"
        self.password = uuid.uuid4().hex
        self._template = None

    @property
    def address(self):
        """(host or socket folder, port)."""
        options = conninfo_to_dict(self.conninfo)
        return options["host"], int(options.get("port", 5432))

    def sql(self, statement, *params):
        """Runs a statement as the superuser, outside the test databases, and returns its rows."""
        with psycopg.connect(self.conninfo, autocommit=True) as connection:
            cursor = connection.execute(statement, params or None)
            return cursor.fetchall() if cursor.description else []

    def new_database(self, copy_of=None):
        """A fresh Database, owned by `role`, with the objects of database.SCHEMA or `copy_of`."""
        if self._template is None:
            self.sql(f"CREATE ROLE {self.role} LOGIN PASSWORD '{self.password}'")
            template = self._create("template0")
            template.sql(SCHEMA)
            template.disconnect()
            self._template = template.name
        return self._create(copy_of.name if copy_of else self._template)

    def _create(self, template):
        name = f"test_{uuid.uuid4().hex[:12]}"
        self.sql(f"CREATE DATABASE {name} OWNER {self.role} TEMPLATE {template}")
        return Database(self, name)

    def close(self):
        if self._template is not None:
            self.sql(f"DROP DATABASE {self._template}")
            self.sql(f"DROP ROLE {self.role}")


class Cluster(Server):
    """A running private cluster in a temporary folder. Keywords are PostgreSQL settings.

    It listens on a Unix socket in `folder`, and with tcp=True also on 127.0.0.1:`port`.
    tls=True implies that, with a certificate for "localhost" that is its own authority:
    `certificate`. With primary=CLUSTER it is a streaming standby named "standby".
    `env` is added to its environment.
    """

    def __init__(self, tcp=False, tls=False, primary=None, env=None, **settings):
        self.env = environment(env)
        self.folder = _private_folder()
        self.data = self.folder / "data"
        self.port = free_port()
        self.process = None
        super().__init__(make_conninfo(host=str(self.folder), port=self.port, user="postgres",
                                       dbname="postgres"))
        self.settings = SETTINGS | {
            "unix_socket_directories": self.folder, "port": self.port,
            "listen_addresses": "127.0.0.1" if tcp or tls else "",
        } | settings
        if primary is None:
            _run("cp", "-a", _initial_data(), self.data)
        else:
            self._copy_primary(primary)
        (self.data / "pg_hba.conf").write_text(ACCESS)
        if tls:
            self._make_certificate()
        self.start()

    def _copy_primary(self, primary):
        self.role, self.password = primary.role, primary.password
        self._template = primary._template
        source = make_conninfo(primary.conninfo, application_name="standby")
        _run(pg_bin() / "pg_basebackup", "--dbname", source, "--pgdata", self.data,
             "--checkpoint=fast", "--no-sync", "--no-manifest", "--write-recovery-conf")

    def _make_certificate(self):
        self.certificate = self.data / "server.crt"
        _run("openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256",
             "-nodes", "-days", "2", "-subj", "/CN=localhost", "-out", self.certificate,
             "-keyout", self.data / "server.key")
        self.settings["ssl"] = "on"

    def start(self, **settings):
        """Starts the server, with further settings, and waits until it accepts connections."""
        self.settings |= settings
        lines = [f"{name} = '{value}'\n" for name, value in self.settings.items()]
        (self.data / "postgresql.conf").write_text("".join(lines))
        with open(self.folder / "log", "ab") as log:
            self.process = spawn([pg_bin() / "postgres", "-D", self.data], user=OWNER,
                                 death_signal="QUIT", cwd="/", env=self.env, stdout=log,
                                 stderr=log, stdin=subprocess.DEVNULL, start_new_session=True)
        self.wait_until_ready()

    def wait_until_ready(self):
        wait_until(self._answers, "PostgreSQL to accept connections")

    def _answers(self):
        assert self.process.poll() is None, f"PostgreSQL exited:\n{self.log()}"
        try:
            return self.sql("SELECT 1")
        except psycopg.OperationalError:
            return False

    def _end(self, how):
        self.process.send_signal(how)
        self.process.wait(TIMEOUT_S)

    def stop(self):
        """A fast shutdown: sessions are ended and a checkpoint is written."""
        self._end(signal.SIGINT)

    def crash(self):
        """An immediate shutdown: the next start() recovers from the write-ahead log."""
        self._end(signal.SIGQUIT)

    def restart(self, **settings):
        self.stop()
        self.start(**settings)

    def configure(self, **settings):
        """Changes settings of the running server, and waits until new sessions have them."""
        for name, value in settings.items():
            self.sql(f"ALTER SYSTEM SET {name} = '{value}'")
        loaded = self.sql("SELECT pg_conf_load_time()")
        self.sql("SELECT pg_reload_conf()")
        wait_until(lambda: self.sql("SELECT pg_conf_load_time()") != loaded, "the reload")

    def catch_up_with(self, primary):
        """Waits until this standby has replayed all that `primary` has committed."""
        [(position,)] = primary.sql("SELECT pg_current_wal_flush_lsn()::text")
        wait_until(lambda: self.sql("SELECT pg_last_wal_replay_lsn() >= %s::pg_lsn",
                                    position)[0][0], "the standby to catch up")

    def promote(self):
        assert self.sql("SELECT pg_promote()") == [(True,)]

    def start_read_only(self):
        """Starts a stopped cluster as a standby that follows nothing."""
        (self.data / "standby.signal").touch()
        self.start()

    def log(self):
        return (self.folder / "log").read_text(errors="replace")

    def close(self):
        self.crash()
        shutil.rmtree(self.folder)
