"""The system under test: two servers, each behind a fault proxy, and several daemons."""

import contextlib
import shutil

from support import target
from support.cluster import Cluster
from support.daemon import Daemon
from support.proxy import Proxy

LEASE_S = 0.6
TARGETS = ("default", "remote")

# There is less room than the clients have groups, so some of those wait in the home.
SETTINGS = {"connections": 4, "max_groups": 6, "lease": f"{LEASE_S * 1000:.0f}ms",
            "cancel_grace": "200ms", "silence_timeout": "500ms", "connect_timeout": "1s",
            "prune_interval": "1s"}
# The WAL writer is slowed, so that a crash loses every commit that nobody asked to have flushed.
SERVER = {"max_wal_size": "32MB", "wal_writer_delay": "10s", "wal_writer_flush_after": "1GB",
          "bgwriter_lru_maxpages": 0}
QUEUES = "queue narrow { concurrency = 2 }\nqueue paced { rate = 200 }\n"

# The row is inserted last, so its time is never later than the job's COMMIT was sent.
SCHEMA = """
CREATE TABLE acts (
    family text, name text, undo boolean,
    xid xid8 DEFAULT pg_current_xact_id(),
    at float8 DEFAULT extract(epoch FROM clock_timestamp())
);
CREATE INDEX ON acts (family);

CREATE FUNCTION act(family text, name text, seconds float8, manner text) RETURNS text
LANGUAGE plpgsql AS $$
DECLARE
    ends timestamptz := clock_timestamp() + seconds * interval '1 s';
    tuned boolean := coalesce(current_setting('chaos.tuned', true), '') <> '';
BEGIN
    IF (tuned <> (manner = 'tuned') AND manner NOT LIKE '%undo')
       OR current_setting('transaction_read_only')::boolean <> (manner = 'reading') THEN
        RAISE 'the session is not as this job asked' USING ERRCODE = 'assert_failure';
    END IF;
    WHILE manner = 'deaf' AND clock_timestamp() < ends LOOP
        BEGIN PERFORM pg_sleep_until(ends); EXCEPTION WHEN query_canceled THEN END;
    END LOOP;
    PERFORM pg_sleep_until(ends);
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
    """`clusters`, `databases` and `proxies` by target, and `daemons`, with files in `folder`."""

    def __init__(self, folder, daemon_count):
        super().__init__()
        self.folder = folder
        self.clusters, self.databases, self.proxies = {}, {}, {}
        for name in TARGETS:
            cluster = self.clusters[name] = self._own(Cluster(**SERVER))
            self.callback(shutil.copy, cluster.folder / "log", folder / f"{name}.log")
            self.databases[name] = cluster.new_database()
            self.databases[name].sql(SCHEMA)
            self.callback(self.databases[name].disconnect)
            self.proxies[name] = self._own(Proxy(cluster))
        home, remote = [self.proxies[name].conninfo(self.databases[name]) for name in TARGETS]
        config = target("remote", remote) + QUEUES
        self.daemons = [self._own(Daemon(folder / f"daemon{i}", home, config, **SETTINGS,
                                         shared_flush=True if i > 0 else None))
                        for i in range(daemon_count)]
        for daemon in self.daemons:
            daemon.start()

    def _own(self, resource):
        return self.enter_context(contextlib.closing(resource))
