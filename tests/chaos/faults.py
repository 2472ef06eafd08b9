"""The faults. Each is over with its method, which returns whether it found a victim."""

import contextlib
import signal
import threading
import time

import psycopg

from support.clock import DAY

from .world import LEASE_S, TARGETS

PURPOSES = (None, "writer", "heartbeat", "wakeups", "home", "groups", "control", "admin", "reads",
            "job", "flush")

WEIGHTS = {
    "kill": 4, "sigterm": 1, "freeze": 2, "server_crash": 1, "server_restart": 1,
    "crash_before_flush": 2, "crash_before_record": 2, "orphan_commit": 1,
    "drop_commit": 2, "drop_reply": 2, "late_commit": 3, "lost_home_write": 2,
    "late_cancel": 2, "cut": 2, "silence": 2, "terminate_backend": 2,
    "step_server_clock": 2, "step_local_clock": 2, "reload": 2, "lock_table": 1,
    "alter_table": 2, "late_settlement": 1,
}
# Enough for a session to have learnt that they are bare inserts.
ROWS_TO_LEARN = 32


class Victims:
    """Keeps two faults from stopping and starting the same process at once."""

    def __init__(self, world):
        self._locks = {victim: threading.Lock()
                       for victim in [*world.daemons, *world.clusters.values()]}

    @contextlib.contextmanager
    def claim(self, *victims):
        """Yields those that no other fault has."""
        claimed = [victim for victim in victims if self._locks[victim].acquire(blocking=False)]
        try:
            yield claimed
        finally:
            for victim in claimed:
                self._locks[victim].release()


class Faults:
    """One thread's faults. `abort_all` asks the clients to abort whatever they have in flight."""

    def __init__(self, world, victims, chance, abort_all):
        self.world = world
        self.claim = victims.claim
        self.chance = chance
        self.abort_all = abort_all
        self._deck = []

    def inject(self):
        """Injects one and returns its name, or None. Dealt from a deck, every kind comes early."""
        if not self._deck:
            first = self.chance.sample(list(WEIGHTS), len(WEIGHTS))
            rest = [name for name, weight in WEIGHTS.items() for _ in range(weight - 1)]
            self._deck = first + self.chance.sample(rest, len(rest))
        name = self._deck.pop(0)
        self._linger(0.3)
        return name if getattr(self, name)() else None

    def _linger(self, most_s):
        time.sleep(self.chance.uniform(0, most_s))

    def _daemon(self):
        return self.chance.choice(self.world.daemons)

    def _proxy(self):
        return self.world.proxies[self.chance.choice(TARGETS)]

    def _cluster(self):
        return self.world.clusters[self.chance.choice(TARGETS)]

    def kill(self):
        wanted = self.world.daemons if self.chance.random() < 0.15 else [self._daemon()]
        with self.claim(*wanted) as daemons:
            self._kill_and_start(daemons)
        return daemons

    def _kill_and_start(self, daemons):
        for daemon in daemons:
            daemon.kill()
        self._linger(0.1)
        for daemon in daemons:
            daemon.start("listening")

    def sigterm(self):
        with self.claim(self._daemon()) as daemons:
            for daemon in daemons:
                daemon.stop()
                daemon.start("listening")
        return daemons

    def freeze(self):
        with self.claim(self._daemon()) as daemons:
            for daemon in daemons:
                daemon.freeze()
                self._linger(3 * LEASE_S)
                daemon.thaw()
        return daemons

    def server_crash(self):
        with self.claim(self._cluster()) as clusters:
            for cluster in clusters:
                cluster.crash()
                cluster.start()
        return clusters

    def crash_before_flush(self):
        """The server crashes with commits that it has answered and whose flush is held up."""
        name = self.chance.choice(TARGETS)
        proxy = self.world.proxies[name]
        with self.claim(self.world.clusters[name]) as clusters:
            link = clusters and self._spring(proxy, "hold", 1, purpose="flush", containing=b"",
                                             skip=self.chance.randint(10, 30))
            if link:
                with proxy.silent("job"):
                    self._linger(0.02)
                    clusters[0].crash()
                link.cut()
                clusters[0].start()
        return link

    def crash_before_record(self):
        """The home crashes with groups' last commits answered, and their records held up."""
        proxy = self.world.proxies["default"]
        with self.claim(self.world.clusters["default"]) as clusters:
            for cluster in clusters:
                with proxy.silent("writer"), proxy.silent("heartbeat"):
                    self._linger(0.05)
                    cluster.crash()
                    proxy.cut("writer")
                cluster.start()
        return clusters

    def server_restart(self):
        with self.claim(self._cluster()) as clusters:
            for cluster in clusters:
                cluster.restart()
        return clusters

    def _spring(self, proxy, action, timeout_s=0.5, **which):
        """The link that a trap caught, or False if none came by in time."""
        trap = proxy.trap(action, **which)
        if not trap.triggered.wait(timeout_s) and proxy.disarm(trap):
            return False
        return trap.wait()

    def drop_commit(self):
        return self._spring(self._proxy(), "drop")

    def drop_reply(self):
        return self._spring(self._proxy(), "drop_reply")

    def _deliver_late(self, link):
        link.cut_client()
        self._linger(0.4)
        link.release()
        return True

    def late_commit(self):
        link = self._spring(self._proxy(), "hold")
        if link and self.chance.random() < 0.5:
            self.abort_all()
            time.sleep(0.15)
        return link and self._deliver_late(link)

    def late_settlement(self):
        """A COMMIT is held up after its transaction may have locked its group's row."""
        link = self._spring(self.world.proxies["default"], "hold", containing=b"COMMIT\0")
        if link:
            self.abort_all()
            self._linger(0.3)
            link.release()
        return link

    def orphan_commit(self):
        """A dead daemon's COMMIT arrives after its successor has had time to report on the job."""
        link = self._spring(self._proxy(), "hold")
        if not link:
            return False
        self.abort_all()
        time.sleep(0.15)
        with self.claim(*self.world.daemons) as daemons:
            self._kill_and_start(daemons)
        time.sleep(0.4)
        return self._deliver_late(link)

    def lost_home_write(self):
        action = self.chance.choice(["drop_reply", "hold"])
        purpose = self.chance.choice(["writer", "writer", "home", "groups"])
        link = self._spring(self.world.proxies["default"], action, purpose=purpose, containing=b"")
        return link and self._deliver_late(link)

    def cut(self):
        proxy, purpose = self._proxy(), self.chance.choice(PURPOSES)
        if links := proxy.links(purpose):
            with proxy.refusing(purpose):
                self._linger(0.1)
        return links

    def silence(self):
        proxy, purpose = self._proxy(), self.chance.choice(PURPOSES)
        if links := proxy.links(purpose):
            with proxy.silent(purpose):
                self._linger(2 * LEASE_S)
        return links

    def late_cancel(self):
        """The cancels arrive when their jobs have ended and others could be running."""
        proxy = self._proxy()
        with proxy.silent("control"):
            self.abort_all()
            time.sleep(0.2)
            self._linger(0.2)
            return proxy.links("control")

    def terminate_backend(self):
        cluster = self._cluster()
        with self.claim(cluster) as clusters:
            return clusters and cluster.sql(
                "SELECT pg_terminate_backend(pid) FROM (SELECT pid FROM pg_stat_activity"
                " WHERE usename = %s AND application_name <> 'test' ORDER BY random() LIMIT 1) one",
                cluster.role)

    def _set_clock(self, owner, days_ahead):
        clock = self.world.clocks[owner]
        others = [days for days in days_ahead if days * DAY != clock.ahead]
        clock.step(self.chance.choice(others) * DAY - clock.ahead)

    def step_server_clock(self):
        """It never goes behind the true time, by which the clients give their `run_at`."""
        with self.claim(self._cluster()) as clusters:
            for cluster in clusters:
                self._set_clock(cluster, [0, 0, 0, 1, 3])
                # A pg_sleep that was under way goes by that clock, and may now last for days.
                time.sleep(0.15)
                cluster.sql("SELECT pg_terminate_backend(pid) FROM pg_stat_activity"
                            " WHERE wait_event = 'PgSleep' AND query_start > now() + '1 h'")
        return clusters

    def step_local_clock(self):
        self._set_clock(self.chance.choice([*self.world.daemons, "cli"]), [-400, -1, 0, 1, 400])
        return True

    def reload(self):
        """The second target may get another connection string for the same database."""
        with self.claim(self._daemon()) as daemons:
            for daemon in daemons:
                config = self.world.config(narrow=self.chance.randint(1, 3),
                                           keepalives_count=self.chance.choice([3, 4]))
                daemon.configure(config, connections=self.chance.randint(2, 6),
                                 max_groups=self.chance.randint(4, 8))
                daemon.signal(signal.SIGHUP)
                self._linger(0.1)
        return daemons

    def lock_table(self):
        database = self.world.databases[self.chance.choice(TARGETS)]
        with contextlib.suppress(psycopg.OperationalError), database.connect() as holder:
            tables = holder.execute("SELECT tablename FROM pg_tables WHERE schemaname = 'settle'"
                                    " ORDER BY 1").fetchall()
            if tables:
                with holder.transaction():
                    holder.execute(f"LOCK settle.{self.chance.choice(tables)[0]}")
                    self._linger(3 * LEASE_S)
            return tables
        return False

    def alter_table(self):
        """While rows come in, the bare table gets a trigger, which sessions have to notice."""
        database = self.world.databases[self.chance.choice(TARGETS)]
        trigger = ("CREATE OR REPLACE TRIGGER tune BEFORE {} ON bare_acts"
                   " FOR EACH ROW EXECUTE FUNCTION tune()").format
        with contextlib.suppress(psycopg.OperationalError), database.connect() as altering:
            def count():
                return altering.execute("SELECT count(*) FROM bare_acts").fetchone()[0]

            def await_rows(more, most_s):
                wanted, end = count() + more, time.monotonic() + most_s
                while count() < wanted and time.monotonic() < end:
                    time.sleep(0.01)
                return count() >= wanted
            altering.execute("SET lock_timeout = '1s'")
            altering.execute(trigger("UPDATE"))
            if await_rows(ROWS_TO_LEARN, 1):
                altering.execute(trigger("INSERT"))
                await_rows(ROWS_TO_LEARN, 0.3)
                altering.execute(trigger("UPDATE"))
                return True
        return False
