"""Clients that send the same request again after any failure, as the protocol asks."""

import contextlib
import hashlib
import json
import time

import psycopg

from support.command import Command
from support.rpc import Client, RpcError
from support.web import HttpClient

from .checker import Act, Round, check_round, undo_failed
from .world import LEASE_S, TOKEN

STUCK_S = 45
# No fault lasts this long, and none begins while a group stalls.
STARVED_S = 20
PAGE = 20
LASTING = ("round", "verdict", "reason", "winner", "counts", "settled_at", "jobs")


class Stuck(Exception):
    pass


def digest(report):
    """What must never change in a settled report."""
    return hashlib.sha256(json.dumps([report[name] for name in LASTING]).encode()).digest()


class Caller:
    """One thread's connections: to one daemon at a time, and straight to the databases."""

    def __init__(self, world, chance):
        self.world = world
        self.chance = chance
        self.databases = {name: db.on(db.server) for name, db in world.databases.items()}
        self.client = None

    def _connect(self, timeout):
        """To any daemon, by either transport."""
        daemon = self.chance.choice(self.world.daemons)
        if self.chance.random() < 0.5:
            return HttpClient(daemon.settings["listen"], TOKEN, timeout=timeout)
        return Client(daemon.socket, timeout=timeout)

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
            self.client = self.client or self._connect(5 * LEASE_S)
            return self.client.call(method, **params)
        return self._insist(method, attempt)

    def column(self, target, query):
        return self._insist(query, lambda: self.databases[target].column(query))

    def submit_from_sql(self, group):
        self._insist("settle.submit", lambda: self.databases["default"].sql(
            "SELECT settle.submit(%s)", json.dumps(group)))
        self._wait_for_acceptance(group)

    def _wait_for_acceptance(self, group):
        deadline = time.monotonic() + STUCK_S
        while not any(found.key == group["key"] for found in self.call(
                "list", correlation_id=group["correlation_id"]).groups):
            if time.monotonic() > deadline:
                raise Stuck(f"no daemon took up the request in {STUCK_S} s")
            time.sleep(0.02)

    @contextlib.contextmanager
    def submitting_by_command(self, work, seen):
        """Runs `settle` beside the block, and notes how it exits."""
        socket = self.chance.choice(self.world.daemons).socket
        with contextlib.closing(Command(socket, self.world.folder)) as settle:
            process = settle.start(*work.command, "--reconnect-for", f"{STUCK_S}s",
                                   env=self.world.clocks["cli"].env)
            self._wait_for_acceptance(work.document)
            yield
            seen.exit_status = settle.finish(process).returncode

    @contextlib.contextmanager
    def watching(self, key, seen):
        """Notes the events that one daemon sends during the block, unless it fails meanwhile."""
        with contextlib.ExitStack() as stack:
            watcher = None
            with contextlib.suppress(OSError):
                socket = self.chance.choice(self.world.daemons).socket
                watcher = stack.enter_context(Client(socket, timeout=LEASE_S))
                watcher.send("watch", key=key)
            yield
            with contextlib.suppress(OSError):
                seen.events = watcher.take_events() if watcher else []

    def submit_at_once(self, groups):
        """Those that do not get through are left to their trials."""
        socket = self.chance.choice(self.world.daemons).socket
        with contextlib.suppress(OSError, RpcError), Client(socket, timeout=LEASE_S) as client:
            for request in [client.send("submit", group=group, wait="accepted", limit=0)
                            for group in groups]:
                client.receive(request)

    def submit_and_hang_up(self, group):
        with contextlib.suppress(OSError), self._connect(LEASE_S) as client:
            client.send("submit", group=group, abort_on_disconnect=True)
            time.sleep(self.chance.uniform(0, 0.05))

    def whole_report(self, key):
        report = page = self.call("status", key=key)
        while page.next_offset is not None:
            page = self.call("status", key=key, offset=page.next_offset)
            report.jobs.extend(page.jobs)
        return report

    def write(self, target, sql):
        self._insist(sql, lambda: self.databases[target].sql(sql))

    def acts(self, family=None):
        condition = ("WHERE family = %s", family) if family else ("",)
        query = ("SELECT family, name, undo, xid::text, at,"
                 f" true_time(pg_xact_commit_timestamp(xid)) FROM all_acts {condition[0]}")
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
        self.is_small = len(work.jobs) < 100
        self.aborts = 0
        self.moved_at = time.monotonic()  # when a round began or a job was seen to end
        self.frontier = 0  # where the page begins that is asked for
        self.signalled = False  # A signal stops the later rounds too.
        self.violations = []
        self.report = None
        self.acts = None

    def run(self):
        if self.chance.random() < 0.2:
            self.abort_at = time.time() + self.chance.uniform(0, 0.08)
        seen = Round(hung_up=self.chance.random() < 0.05)
        with contextlib.ExitStack() as stack:
            if self.chance.random() < 0.15 and len(self.work.jobs) <= PAGE:
                stack.enter_context(self.caller.watching(self.key, seen))
            if self.work.command:
                stack.enter_context(self.caller.submitting_by_command(self.work, seen))
            self._submit(seen)
            self._meddle()
            self._follow_round(seen)
        self.violations += self._check(seen)
        while not self.violations and self.report.round < 3 and (method := self._next_method()):
            self.abort_at = None
            self._resolve()
            self.caller.call(method, key=self.key, round=self.report.round, wait="accepted",
                             limit=0)
            seen = Round(abort_sent=self.signalled, hung_up=seen.hung_up)
            self._follow_round(seen)
            self.violations += self._check(seen)

    def _check(self, seen):
        return check_round(self.work, seen, self.acts)

    def _submit(self, seen):
        if self.chance.random() < 0.05:
            self.caller.call("check", group=self.work.document)
        if seen.hung_up:
            self.caller.submit_and_hang_up(self.work.document)
        elif self.chance.random() < 0.05:
            self.caller.submit_from_sql(self.work.document)
        for _ in range(self.chance.choice([1, 1, 2])):
            self.caller.switch_daemon()
            self.caller.call("submit", group=self.work.document, wait="accepted", limit=0)

    def _meddle(self):
        """A paused group is resumed by whoever follows it."""
        if self.chance.random() < 0.3:
            self.caller.switch_daemon()
        if self.chance.random() < 0.05:
            self.caller.call("pause", key=self.key, limit=0)
        if "queue" in self.work.document and self.chance.random() < 0.2:
            for method in ("pause", "resume"):
                self.caller.call(method, queue=self.work.document["queue"])

    def _resolve(self):
        """Looks at the data, as a person would, and tells Settle."""
        written = {act.name for act in self.acts}
        for job, reported in zip(self.work.jobs, self.report.jobs):
            if reported.effect == "unknown":
                self.caller.call("resolve", key=self.key, indexes=[reported.index], limit=0,
                                 effect="applied" if job.name in written else "none")

    def _next_method(self):
        if self.chance.random() < 0.5:
            return None
        if self.report.verdict == "fulfilled":
            return "undo" if self.work.jobs[0].undoable else None
        if undo_failed(self.report) or (self.work.jobs[0].undoable and self.chance.random() < 0.2):
            return "undo"
        already_won = self.work.document.get("mode") in ("race", "any") and self.acts
        return None if already_won else "retry"

    def _follow_round(self, seen):
        ended = 0
        self.moved_at = time.monotonic()
        while not (report := self._next_report(seen)).settled:
            if report not in seen.earlier[-1:]:
                seen.earlier.append(report)
            begun = report.counts.total - report.counts.waiting
            self.frontier = max(0, begun - PAGE)
            if begun - report.counts.running > ended:
                ended = begun - report.counts.running
                self.moved_at = time.monotonic()
            if self.chance.random() < 0.05 and len(self.work.jobs) <= PAGE:
                seen.earlier.append(self._reconcile())
            if self.chance.random() < 0.02:
                seen.earlier.append(self.caller.call("trace", key=self.key, limit=PAGE))
            if report.paused:
                serial = report.concurrency == 1 or self.work.document.get("atomic")
                wider = {} if serial else {"concurrency": 8}
                self.caller.call("resume", key=self.key, limit=0, **wider)
            if (time.monotonic() > self.moved_at + STARVED_S and report.counts.waiting
                    and not report.counts.running):
                raise Stuck(f"a job that may run has not started in {STARVED_S} s: {report}")
            if time.monotonic() > self.moved_at + STUCK_S:
                raise Stuck(f"no progress for {STUCK_S} s: {report}")
        self.report = seen.report = self.caller.whole_report(self.key)
        page = [self.report.jobs[job.index] for job in report.jobs]
        if digest(report) != digest(self.report | {"jobs": page}):
            self.violations.append(("false", f"it settled as {report}, and is now {self.report}"))
        self.acts = self.caller.acts(self.work.jobs[0].family)
        if self.chance.random() < 0.1:
            seen.earlier.append(self._reconcile())

    def _reconcile(self):
        """What the journals say, as a report."""
        found = self.caller.call("reconcile", correlation_ids=[self.key])
        self.violations += [("false", f"reconcile: {trouble}")
                            for trouble in found.discrepancies + found.not_found]
        return {"verdict": "pending", "jobs": [] if found.unreachable else found.jobs}

    def _next_report(self, seen):
        abort_at = self.abort_at
        due_s = 0.1 if abort_at is None or seen.abort_answered_at else abort_at - time.time()
        if due_s > 0:
            # The jobs that have only just ended are those that a crash could take back.
            return self.caller.call("wait", key=self.key, limit=PAGE, offset=self.frontier,
                                    timeout=f"{int(due_s * 1000) + 1}ms")
        seen.abort_sent = True
        self.aborts += 1
        self.signalled = "signals" in self.work.document
        if self.signalled:
            self.caller.call("abort", signal=self.key)
            seen.abort_answered_at = time.time()
            return self.caller.call("status", key=self.key, limit=PAGE)
        report = self.caller.call("abort", key=self.key, limit=PAGE)
        seen.abort_answered_at = time.time()
        return report
