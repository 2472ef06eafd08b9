"""Groups that wait for the whole run, more of each kind than all daemons have room for.

They must cost the clients' groups nothing, say why they wait, and run once each when let go.
"""

import collections
import signal
import time

from .clients import STUCK_S, Stuck
from .world import ROOM

INSERT = "INSERT INTO backlog VALUES ($1)"
JOB = {"sql": INSERT}
# The clocks step by days.
RETRY = {"attempts": 100, "backoff": "30d", "max_backoff": "30d"}

# The code in `waiting_for`, the group's fields and its job's.
KINDS = {
    "backoff": ("backoff", {}, {"sql": "SELECT refuse($1)", "retry": RETRY}),
    "queue": ("queue", {"queue": "slow"}, {}),
    "hold": ("hold_while", {"hold_while": "SELECT NOT EXISTS (TABLE let_go)"}, {}),
    "target": ("target", {}, {"target": "silent"}),
    "sequence": ("sequence", {"sequence": "held"}, {}),
}


class Backlogs:
    def __init__(self, caller):
        self.caller = caller
        self.world = caller.world
        self.keys = {f"{kind}-{n}": kind for kind in KINDS for n in range(ROOM + 2)}

    def submit(self):
        """They have the highest priority, and are older than any group that can run."""
        self.caller.call("submit", group={"key": "head", "sequence": "held",
                                          "jobs": [{"sql": "SELECT 1 / 0"}]})
        for key, kind in self.keys.items():
            _, fields, job = KINDS[kind]
            self.caller.call("submit", wait="accepted", limit=0, group={
                "key": key, "priority": 2, "jobs": [JOB | {"params": [key]} | job], **fields})

    def _rows(self):
        return collections.Counter(key for database in self.world.databases.values()
                                   for key in database.column("SELECT key FROM backlog"))

    def _await(self, key, what, condition):
        """A group is paused if its daemons keep being killed."""
        deadline = time.monotonic() + STUCK_S
        while not condition(report := self.caller.call("status", key=key)):
            if report.paused:
                self.caller.call("resume", key=key, limit=0)
            if time.monotonic() > deadline:
                raise Stuck(f"{key} did not {what} in {STUCK_S} s: {report}")
            time.sleep(0.02)
        return report

    def _let_go(self):
        self.world.databases["default"].sql("INSERT INTO let_go DEFAULT VALUES")
        self.caller.call("resume", queue="slow", rate=1000)
        self.caller.call("resume", sequence="held")
        self.world.end_silence()
        for daemon in self.world.daemons:
            daemon.configure(self.world.config())
            daemon.signal(signal.SIGHUP)
        for key, kind in self.keys.items():
            if kind == "backoff":
                self.caller.call("abort", key=key, limit=0)

    def finish(self):
        """Yields findings. The slow queue starts a job whenever it changes daemons."""
        for key in self._rows():
            if self.keys[key] != "queue":
                yield "broken", f"{key} ran while it had to wait"
        for key, kind in self.keys.items():
            codes = {KINDS[kind][0], "daemon"}
            self._await(key, "say why it waits", lambda report: report.settled or codes & {
                wait.code for wait in report.waiting_for})
        self._let_go()
        reports = {key: self._await(key, "settle", lambda r: r.settled) for key in self.keys}
        rows = self._rows()
        for key, report in reports.items():
            if rows[key] != report.counts.applied:
                yield "doubled" if rows[key] > 1 else "false", f"{key}: {rows[key]} rows, {report}"
            elif not rows[key] and self.keys[key] != "backoff":
                yield "lost", f"{key} did not run: {report}"
