"""One test's database: its effect table, and locks that put jobs in the order a test wants."""

import contextlib
import json

import psycopg
import pytest
from psycopg.conninfo import make_conninfo

from .process import wait_until

# The first half of the tests' two-part advisory lock keys, apart from any lock of the daemon's.
LOCK_CLASS = 7357

# `effects` has no unique constraint, so an effect that is applied twice shows.
SCHEMA = f"""
CREATE TABLE public.effects (
    id bigserial,
    name text,
    correlation_id text DEFAULT current_setting('settle.correlation_id', true),
    xid xid8 DEFAULT pg_current_xact_id(),
    at timestamptz DEFAULT clock_timestamp()
);

-- Waits while the test holds the lock. Jobs share it, so they never wait for each other.
CREATE FUNCTION public.pass(lock int) RETURNS void LANGUAGE sql
AS 'SELECT pg_advisory_xact_lock_shared({LOCK_CLASS}, lock)';

-- Inserts a row, then passes the lock, if one is given, with the row not yet committed.
CREATE FUNCTION public.effect(name text, lock int DEFAULT NULL) RETURNS text
LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO public.effects (name) VALUES (effect.name);
    PERFORM public.pass(lock);
    RETURN name;
END $$;

-- Inserts a row that must never be seen, passes the lock, and raises.
CREATE FUNCTION public.fail(message text, lock int DEFAULT NULL, state text DEFAULT 'P0001')
RETURNS text LANGUAGE plpgsql AS $$
BEGIN
    PERFORM public.effect('failed: ' || message, lock);
    RAISE '%', message USING ERRCODE = state;
END $$;

-- A sequence is not rolled back, so nextval('tries') counts executions.
CREATE SEQUENCE public.tries;
"""


class Database:
    """`conninfo` logs in as `role`, which owns the database and is no superuser;
    `admin_conninfo` as a superuser. Placeholders in statements are psycopg's %s."""

    def __init__(self, server, name):
        self.server = server
        self.name = name
        self.role = server.role
        self.admin_conninfo = make_conninfo(server.conninfo, dbname=name)
        self.conninfo = self.conninfo_with()
        self._connections = {}

    def conninfo_with(self, **changes):
        """`conninfo` with some of libpq's keywords changed."""
        login = {"user": self.role, "password": self.server.password}
        return make_conninfo(self.admin_conninfo, **login | changes)

    def conninfo_through(self, *servers):
        """`conninfo` with a list of hosts."""
        hosts, ports = zip(*[server.address for server in servers])
        return self.conninfo_with(host=",".join(hosts), port=",".join(map(str, ports)))

    def on(self, server):
        """This database's copy on a standby."""
        return Database(server, self.name)

    def connect(self, admin=False, autocommit=True):
        """A psycopg connection of the caller's own."""
        return psycopg.connect(self.admin_conninfo if admin else self.conninfo,
                               autocommit=autocommit, prepare_threshold=None,
                               application_name="test")

    def _connection(self, admin):
        """A kept connection, replaced if the server has ended it."""
        if admin in self._connections:
            try:
                self._connections[admin].execute("")
            except psycopg.OperationalError:
                self._connections.pop(admin).close()
        if admin not in self._connections:
            self._connections[admin] = self.connect(admin)
        return self._connections[admin]

    def sql(self, statement, *params, admin=False):
        """Runs and commits a statement, or several without parameters; returns a list of rows."""
        cursor = self._connection(admin).execute(statement, params or None)
        return cursor.fetchall() if cursor.description else []

    def column(self, statement, *params, admin=False):
        """The first column of each row."""
        return [row[0] for row in self.sql(statement, *params, admin=admin)]

    def value(self, statement, *params, admin=False):
        """The only column of the only row."""
        [(value,)] = self.sql(statement, *params, admin=admin)
        return value

    def require_version(self, major):
        """Skips the test on an older server."""
        if int(self.value("SHOW server_version_num", admin=True)) < major * 10000:
            pytest.skip(f"needs PostgreSQL {major}")

    def effects(self):
        """The names of the committed effects, in the order of their insertion."""
        return self.column("SELECT name FROM public.effects ORDER BY id")

    def tries(self):
        """How often nextval('tries') was called."""
        return self.value("SELECT CASE WHEN is_called THEN last_value ELSE 0 END FROM tries")

    def wait_for_effects(self, count):
        wait_until(lambda: len(self.effects()) >= count, f"{count} effects")

    def settle_tables(self):
        return self.column("SELECT oid::regclass::text FROM pg_class"
                           " WHERE relnamespace = 'settle'::regnamespace AND relkind = 'r'")

    def submit(self, group, admin=False):
        """Submits a group from SQL, and returns the request's id."""
        return self.value("SELECT settle.submit(%s)", json.dumps(group), admin=admin)

    def wait_for_requests(self):
        """Waits until no request from SQL is pending."""
        wait_until(lambda: not self.sql("SELECT 1 FROM settle.requests WHERE state = 'pending'"),
                   "the requests to be taken up")

    @contextlib.contextmanager
    def hold_table(self, table, admin=False):
        """Locks everybody else out of a table until the block ends."""
        with self.connect(admin) as holder, holder.transaction():
            holder.execute(f"SET LOCAL lock_timeout = 0; LOCK {table}")
            yield

    def wait_for_table_waiter(self, table):
        wait_until(lambda: self.sql(
            "SELECT 1 FROM pg_locks JOIN pg_database d ON d.oid = database WHERE NOT granted"
            " AND datname = current_database() AND relation = %s::regclass", table),
            f"a session to wait for {table}")

    @contextlib.contextmanager
    def hold_lock(self, *locks, admin=False):
        """Stops jobs at `pass(lock)` until the block ends. Yields release(lock), to end one early.

            with db.hold_lock(1):
                settle.submit(group("g", insert("a", lock=1)), wait="accepted")
                [pid] = db.wait_for_waiter(1)
        """
        with contextlib.closing(self.connect(admin)) as holder:
            for lock in locks:
                holder.execute("SELECT pg_advisory_lock(%s, %s)", (LOCK_CLASS, lock))
            yield lambda lock: holder.execute("SELECT pg_advisory_unlock(%s, %s)",
                                              (LOCK_CLASS, lock))

    def waiters(self, lock):
        """The pids of the backends that wait for the lock."""
        return self.column(
            "SELECT pid FROM pg_locks JOIN pg_database d ON d.oid = database"
            " WHERE locktype = 'advisory' AND NOT granted AND datname = current_database()"
            " AND (classid, objid, objsubid) = (%s, %s, 2) ORDER BY pid", LOCK_CLASS, lock)

    def wait_for_waiter(self, lock, count=1, other_than=()):
        """Waits until `count` backends, not counting `other_than`, wait; returns their pids."""
        def enough():
            pids = [pid for pid in self.waiters(lock) if pid not in other_than]
            return len(pids) >= count and pids
        return wait_until(enough, f"{count} waiting for lock {lock}")

    def backends(self, purpose=""):
        """The pids of the daemons' sessions named "settled PURPOSE". A running job's is not."""
        return self.column(
            "SELECT pid FROM pg_stat_activity WHERE datname = current_database()"
            " AND starts_with(application_name, %s)", f"settled {purpose}", admin=True)

    def is_alive(self, pid):
        return bool(self.sql("SELECT 1 FROM pg_stat_activity WHERE pid = %s", pid))

    def wait_until_gone(self, *pids):
        wait_until(lambda: not any(map(self.is_alive, pids)), f"backends {pids} to end")

    def terminate(self, *pids):
        """Ends backends, as an administrator might, and waits until they are gone."""
        for pid in pids:
            self.sql("SELECT pg_terminate_backend(%s)", pid, admin=True)
        self.wait_until_gone(*pids)

    @contextlib.contextmanager
    def down(self):
        """Ends this database's sessions, ours too, and refuses new ones until the block ends."""
        self.server.sql(f"ALTER DATABASE {self.name} ALLOW_CONNECTIONS false")
        try:
            wait_until(lambda: not self.server.sql(
                "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = %s",
                self.name), "the sessions to end")
            yield
        finally:
            self.server.sql(f"ALTER DATABASE {self.name} ALLOW_CONNECTIONS true")

    def disconnect(self):
        while self._connections:
            self._connections.popitem()[1].close()

    def drop(self):
        self.disconnect()
        self.server.sql(f"DROP DATABASE {self.name} WITH (FORCE)")
