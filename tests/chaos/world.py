"""The system under test: two servers, each behind a fault proxy, and several daemons."""

import contextlib
import os
import random
import shutil
import socket
import time

from support import target
from support.clock import DAY, Clock
from support.cluster import Cluster
from support.daemon import Daemon
from support.endpoint import Endpoint
from support.process import free_port
from support.proxy import Proxy
from support.web import EVERYTHING, Token

LEASE_S = 0.6
TARGETS = ("default", "remote")
TOKEN = Token()

# There is less room than the clients have groups, so some of those wait in the home.
SETTINGS = {"connections": 4, "max_groups": 6, "lease": f"{LEASE_S * 1000:.0f}ms",
            "cancel_grace": "200ms", "silence_timeout": "500ms", "connect_timeout": "1s",
            "prune_interval": "1s"}
ROOM = 72  # for groups, in all daemons together, whatever the reloads set
# The WAL writer is slowed, so that a crash loses every commit that nobody asked to have flushed.
SERVER = {"max_wal_size": "32MB", "wal_writer_delay": "10s", "wal_writer_flush_after": "1GB",
          "bgwriter_lru_maxpages": 0, "track_commit_timestamp": "on"}

# The row is inserted last, so its time is never later than the job's COMMIT was sent.
# Clocks are wrong by whole days, and a run is shorter than one, so true_time can tell the truth.
SCHEMA = """
CREATE FUNCTION true_time(shown timestamptz DEFAULT clock_timestamp()) RETURNS float8 LANGUAGE sql
RETURN {began} + mod(extract(epoch FROM shown) - {began} + 1000 * {day}, {day});

CREATE TABLE acts (
    family text, name text, undo boolean,
    xid xid8 DEFAULT pg_current_xact_id(),
    at float8 DEFAULT true_time()
);
CREATE INDEX ON acts (family);

-- A bare table, but for the times at which a fault has the trigger fire on INSERT.
CREATE TABLE bare_acts (
    family text, name text, seconds float8, manner text CHECK (manner <> 'bad'),
    at timestamptz DEFAULT clock_timestamp()
);
CREATE INDEX ON bare_acts (family);
CREATE FUNCTION tune() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    PERFORM set_config('chaos.tuned', 'by a trigger', false);
    -- A row that commits although its job was taken for a bare insert is then a stranger's.
    IF current_setting('settle.correlation_id', true) IS DISTINCT FROM NEW.family || '/' || NEW.name
    THEN
        NEW.name := 'stranger';
    END IF;
    RETURN NEW;
END $$;
CREATE TRIGGER tune BEFORE UPDATE ON bare_acts FOR EACH ROW EXECUTE FUNCTION tune();

CREATE VIEW all_acts AS
SELECT family, name, undo, xid::xid, at FROM acts
UNION ALL SELECT family, name, false, xmin, true_time(at) FROM bare_acts;

CREATE TABLE backlog (key text);
CREATE TABLE let_go ();
CREATE TABLE in_sequence (place serial, number integer);
CREATE TABLE slots (name text, previous timestamptz, slot timestamptz, began float8, ended float8);
CREATE TABLE marks (key text, what text);
CREATE FUNCTION refuse(key text) RETURNS void LANGUAGE plpgsql
AS $$ BEGIN RAISE serialization_failure; END $$;

CREATE FUNCTION act(family text, name text, seconds float8, manner text) RETURNS text
LANGUAGE plpgsql AS $$
DECLARE
    ends float8 := true_time() + seconds;
    tuned boolean := coalesce(current_setting('chaos.tuned', true), '') <> '';
BEGIN
    IF (tuned <> (manner = 'tuned') AND manner NOT LIKE '%undo')
       OR current_setting('transaction_read_only')::boolean <> (manner = 'reading') THEN
        RAISE 'the session is not as this job asked' USING ERRCODE = 'assert_failure';
    END IF;
    WHILE manner = 'deaf' AND true_time() < ends LOOP
        BEGIN PERFORM pg_sleep(ends - true_time()); EXCEPTION WHEN query_canceled THEN END;
    END LOOP;
    PERFORM pg_sleep(ends - true_time());
    IF manner <> 'reading' THEN
        INSERT INTO acts VALUES (family, name, manner LIKE '%undo');
    END IF;
    IF manner = 'bad' THEN
        RAISE 'bad job';
    ELSIF manner LIKE 'flaky%' AND random() < 0.6 THEN
        RAISE serialization_failure;
    END IF;
    RETURN name;
END $$;
"""


class World(contextlib.ExitStack):
    """`clusters`, `databases` and `proxies` by target, and `daemons`, with files in `folder`.

    `clocks` has one for each cluster and each daemon, and one for "cli".
    """

    def __init__(self, folder, daemon_count):
        super().__init__()
        self.folder = folder
        self.clusters, self.databases, self.proxies = {}, {}, {}
        self.clocks = {"cli": Clock(-DAY)}
        schema = SCHEMA.format(began=int(time.time()), day=DAY)
        for position, name in enumerate(TARGETS):
            clock = Clock(position * DAY)
            cluster = self.clusters[name] = self._own(Cluster(env=clock.env, **SERVER))
            self.clocks[cluster] = clock
            self.callback(shutil.copy, cluster.folder / "log", folder / f"{name}.log")
            self.databases[name] = cluster.new_database()
            self.databases[name].sql(schema)
            self.callback(self.databases[name].disconnect)
            self.proxies[name] = self._own(Proxy(cluster))
        hole = self._own(socket.create_server(("127.0.0.1", 0), backlog=4096))
        self._silent = self.databases["remote"].conninfo_with(host="127.0.0.1",
                                                              port=hole.getsockname()[1])
        home = self.proxies["default"].conninfo(self.databases["default"])
        self.endpoint = self._own(Endpoint())
        self.endpoint.status = lambda _: random.choice([200, 200, 200, 503])
        self.daemons = []
        for i in range(daemon_count):
            clock = Clock((i - 1) * 400 * DAY)
            daemon = self._own(Daemon(folder / f"daemon{i}", home, self.config(), env=clock.env,
                                      shared_flush=True if i > 0 else None, listen=free_port(),
                                      **SETTINGS))
            self.clocks[daemon] = clock
            self.daemons.append(daemon.start())

    def config(self, narrow=2, **changes):
        """The daemons' sections. `changes` are to the second target's conninfo."""
        callers = f'users = {{"{os.geteuid()}"}} roles = {{"{self.databases["default"].role}"}}'
        remote = self.proxies["remote"].conninfo(self.databases["remote"], **changes)
        return (f"{target('remote', remote)}queue narrow {{ concurrency = {narrow} }}\n"
                "queue paced { rate = 200 }\nqueue slow { rate = 0.001 }\n"
                f"{target('silent', self._silent)}"
                + TOKEN.allowed(f'{callers} owner = "chaos" {EVERYTHING}')
                + self.endpoint.section("hook", 'events = {"group.settled"} timeout = "1s"'))

    def end_silence(self):
        """In configurations from now on, the target `silent` leads to the second database."""
        self._silent = self.databases["remote"].conninfo

    def _own(self, resource):
        return self.enter_context(contextlib.closing(resource))
