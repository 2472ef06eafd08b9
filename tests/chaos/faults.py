"""The faults. Each is over when its method returns, and returns False if it found no victim."""

import time

from .world import LEASE_S, TARGETS

PURPOSES = (None, "writer", "heartbeat", "home", "control", "admin", "job")

WEIGHTS = {
    "kill": 4, "sigterm": 1, "freeze": 2, "server_crash": 1, "server_restart": 1,
    "drop_commit": 2, "drop_reply": 2, "late_commit": 3, "lost_home_write": 2,
    "cut": 2, "silence": 2, "terminate_backend": 1,
}


class Faults:
    """`abort_all` asks the clients to abort whatever they have in flight."""

    def __init__(self, world, chance, abort_all):
        self.world = world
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
        return None if getattr(self, name)() is False else name

    def _linger(self, most_s):
        time.sleep(self.chance.uniform(0, most_s))

    def _daemon(self):
        return self.chance.choice(self.world.daemons)

    def _proxy(self):
        return self.world.proxies[self.chance.choice(TARGETS)]

    def kill(self):
        victims = self.world.daemons if self.chance.random() < 0.15 else [self._daemon()]
        for daemon in victims:
            daemon.kill()
        self._linger(0.1)
        for daemon in victims:
            daemon.start("listening")

    def sigterm(self):
        daemon = self._daemon()
        daemon.stop()
        daemon.start("listening")

    def freeze(self):
        daemon = self._daemon()
        daemon.freeze()
        self._linger(3 * LEASE_S)
        daemon.thaw()

    def server_crash(self):
        cluster = self.world.clusters[self.chance.choice(TARGETS)]
        cluster.crash()
        cluster.start()

    def server_restart(self):
        self.world.clusters[self.chance.choice(TARGETS)].restart()

    def _spring(self, proxy, action, **which):
        """The link that a trap caught, or False if none came by in time."""
        trap = proxy.trap(action, **which)
        if not trap.sprung.wait(1) and proxy.disarm(trap):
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

    def late_commit(self):
        link = self._spring(self._proxy(), "hold")
        if link and self.chance.random() < 0.5:
            self.abort_all()
            time.sleep(0.15)
        return link and self._deliver_late(link)

    def lost_home_write(self):
        action = self.chance.choice(["drop_reply", "hold"])
        link = self._spring(self.world.proxies["default"], action, purpose="writer", containing=b"")
        return link and self._deliver_late(link)

    def cut(self):
        proxy, purpose = self._proxy(), self.chance.choice(PURPOSES)
        if not proxy.links(purpose):
            return False
        with proxy.refusing(purpose):
            self._linger(0.1)

    def silence(self):
        proxy, purpose = self._proxy(), self.chance.choice(PURPOSES + ("control",) * 2)
        if not proxy.links(purpose):
            return False
        with proxy.silent(purpose):
            self._linger(2 * LEASE_S)

    def terminate_backend(self):
        database = self.world.databases[self.chance.choice(TARGETS)]
        return bool(database.sql(
            "SELECT pg_terminate_backend(pid) FROM (SELECT pid FROM pg_stat_activity"
            " WHERE usename = %s AND application_name <> 'test' ORDER BY random() LIMIT 1) victim",
            database.role, admin=True))
