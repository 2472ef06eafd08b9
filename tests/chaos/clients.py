"""A client as the protocol asks for one: after any trouble it sends the same request again."""

import hashlib
import json
import time

import psycopg

from support.rpc import Client, RpcError

from .checker import Act, Round, check_round
from .world import LEASE_S

STUCK_S = 90


class Stuck(Exception):
    pass


def digest(report):
    """What must never change in a settled report."""
    jobs = [(job.state, job.effect, job.replayed, job.result) for job in report.jobs]
    return hashlib.sha256(json.dumps([report.round, report.verdict, jobs]).encode()).digest()


class Caller:
    """One thread's connections: to one daemon at a time, and straight to the databases."""

    def __init__(self, world, chance):
        self.world = world
        self.chance = chance
        self.databases = {name: db.on(db.server) for name, db in world.databases.items()}
        self.client = None

    def switch_daemon(self):
        if self.client:
            self.client.close()
        self.client = None

    def close(self):
        self.switch_daemon()
        for database in self.databases.values():
            database.disconnect()

    def _insist(self, what, attempt):
        deadline = time.monotonic() + STUCK_S
        while True:
            try:
                return attempt()
            except (OSError, RpcError, psycopg.OperationalError) as error:
                if isinstance(error, RpcError) and error.code not in ("unavailable", "overloaded"):
                    raise
                if time.monotonic() > deadline:
                    raise Stuck(f"{what} failed for {STUCK_S} s, lastly with {error!r}") from None
            self.switch_daemon()
            time.sleep(0.02)

    def call(self, method, **params):
        def attempt():
            if not self.client:
                daemon = self.chance.choice(self.world.daemons)
                self.client = Client(daemon.socket, timeout=5 * LEASE_S)
            return self.client.call(method, **params)
        return self._insist(method, attempt)

    def whole_report(self, key):
        report = page = self.call("status", key=key)
        while page.next_offset is not None:
            page = self.call("status", key=key, offset=page.next_offset)
            report.jobs.extend(page.jobs)
        return report

    def acts(self, family=None):
        condition = ("WHERE family = %s", family) if family else ("",)
        query = f"SELECT family, name, undo, xid::text, at FROM acts {condition[0]}"
        return self._insist("reading the effects", lambda: [
            Act(target, *row) for target, database in self.databases.items()
            for row in database.sql(query, *condition[1:])])


class Trial:
    """Takes one group through its rounds, and checks each when it has settled."""

    def __init__(self, caller, work, chance):
        self.caller = caller
        self.work = work
        self.chance = chance
        self.key = work.document["key"]
        self.abort_at = None  # Any thread may set it.
        self.aborts = 0
        self.violations = []
        self.report = None
        self.acts = None

    def run(self):
        if self.chance.random() < 0.2:
            self.abort_at = time.time() + self.chance.uniform(0, 0.08)
        for _ in range(self.chance.choice([1, 1, 2])):
            self.caller.switch_daemon()
            self.caller.call("submit", group=self.work.document, wait="accepted", limit=0)
        if self.chance.random() < 0.3:
            self.caller.switch_daemon()
        self._follow_round()
        while not self.violations and self.report.round < 3 and (method := self._next_method()):
            self.abort_at = None
            self.caller.call(method, key=self.key, round=self.report.round, wait="accepted",
                             limit=0)
            self._follow_round()

    def _next_method(self):
        if self.chance.random() < 0.5:
            return None
        if self.report.verdict == "fulfilled":
            return "undo" if self.work.jobs[0].undoable else None
        already_won = self.work.document.get("mode") in ("race", "any") and self.acts
        return None if already_won else "retry"

    def _follow_round(self):
        seen = Round()
        deadline = time.monotonic() + STUCK_S
        while not (report := self._next_report(seen)).settled:
            if report not in seen.earlier[-1:]:
                seen.earlier.append(report)
                deadline = time.monotonic() + STUCK_S
            if report.paused:
                self.caller.call("resume", key=self.key, limit=0)
            if time.monotonic() > deadline:
                raise Stuck(f"no progress for {STUCK_S} s: {report}")
        self.report = seen.report = self.caller.whole_report(self.key)
        self.acts = self.caller.acts(self.work.jobs[0].family)
        self.violations += check_round(self.work, seen, self.acts)

    def _next_report(self, seen):
        due_s = 0.1 if self.abort_at is None or seen.abort_sent else self.abort_at - time.time()
        if due_s > 0:
            return self.caller.call("wait", key=self.key, limit=20,
                                    timeout=f"{int(due_s * 1000) + 1}ms")
        seen.abort_sent = True
        report = self.caller.call("abort", key=self.key, limit=20)
        seen.abort_answered_at = time.time()
        self.aborts += 1
        return report
