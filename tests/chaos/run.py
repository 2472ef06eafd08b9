"""One run: clients and faults side by side until both quotas are met, then a last look at all."""

import collections
import contextlib
import itertools
import random
import threading
import time
from concurrent.futures import FIRST_COMPLETED, ThreadPoolExecutor, wait

from support import wait_until
from support.rpc import RpcError

from . import follow_ups, schedules, sequence
from .backlogs import Backlogs
from .checker import check_afterwards
from .clients import Caller, Stuck, Trial, digest
from .faults import WEIGHTS, Faults, Victims
from .growth_trial import GrowingTrial
from .growth_workload import GrowingWorkload
from .migrations import Deployers
from .workload import Workload
from .world import TARGETS, World

CLIENTS = 10
DAEMONS = 3
SABOTEURS = 3
FAULTS_BETWEEN_CALMS = 30
STALLED_S = 5
GROWING_SHARE = 0.25
JOINING_SHARE = 0.12


class Run:
    """The seed fixes the sequences of faults and each group's choices, not how they interleave."""

    def __init__(self, faults, jobs, seed):
        self.fault_quota, self.job_quota, self.seed = faults, jobs, seed
        self.faults = collections.Counter(dict.fromkeys(WEIGHTS, 0))
        self.totals = collections.Counter()
        self.violations = []
        self._lock = threading.Lock()
        self._ending = threading.Event()
        self._numbers = itertools.count()
        self._in_flight = set()
        self._awaited = set()
        self._digests = {}
        self._last_read = []
        self._key_claims = []

    def execute(self, folder, progress=lambda run: None):
        with (World(folder, DAEMONS) as world, ThreadPoolExecutor(CLIENTS + SABOTEURS + 4) as pool,
              contextlib.closing(Caller(world, self._chance("schedules"))) as scheduling,
              contextlib.closing(Caller(world, self._chance("follow-ups"))) as following,
              contextlib.closing(Caller(world, self._chance("deployers"))) as deploying,
              contextlib.closing(Caller(world, self._chance("backlogs"))) as caller):
            backlogs = Backlogs(caller)
            backlogs.submit()
            deployers = Deployers(deploying)
            victims = Victims(world)
            threads = [pool.submit(self._saboteur, world, victims, i) for i in range(SABOTEURS)]
            threads += [pool.submit(self._client, world, i) for i in range(CLIENTS)]
            threads.append(fed := pool.submit(sequence.feed, caller, self._ending))
            threads.append(pool.submit(deployers.feed, self._ending))
            threads.append(pool.submit(schedules.feed, scheduling, self._ending))
            threads.append(followed := pool.submit(follow_ups.feed, following, self._ending))
            try:
                while not self._is_over() and not wait(threads, 0.1, FIRST_COMPLETED).done:
                    progress(self)
            finally:
                self._ending.set()
            for thread in threads:
                thread.result()
            self.violations += deployers.violations
            self.totals["migrations"] = len(deployers.names)
            if not self.violations:
                self.violations += backlogs.finish()
                self.violations += sequence.check(world.databases["default"], fed.result())
                self.violations += schedules.check(world.databases["default"])
                self.violations += follow_ups.check(world, *followed.result())
                self.totals["runs"] = world.databases["default"].value("SELECT count(*) FROM slots")
                self.totals["follow-ups"] = len(followed.result()[1])
                self._count_paths(world.databases["default"])
                self._look_again(world)

    def summary(self):
        found = collections.Counter(kind for kind, _ in self.violations)
        return (f"{self.faults.total()} faults, {self.totals['jobs']} jobs"
                f" in {self.totals['groups']} groups: {found['doubled']} doubled,"
                f" {found['lost']} lost, {found['false']} false reports,"
                f" {found['broken']} other broken promises")

    def _chance(self, purpose):
        return random.Random(f"{self.seed} {purpose}")

    def _is_over(self):
        return self.violations or (self.faults.total() >= self.fault_quota
                                   and self.totals["jobs"] >= self.job_quota)

    def _abort_all(self):
        """Most large groups are spared, or too few jobs would ever run."""
        for trial in list(self._in_flight):
            if trial.is_small or random.random() < 0.2:
                trial.abort_at = time.time()

    def _saboteur(self, world, victims, position):
        faults = Faults(world, victims, self._chance(f"faults {position}"), self._abort_all)
        while not self._ending.is_set():
            if self._is_calm():
                time.sleep(0.02)
            elif name := faults.inject():
                with self._lock:
                    self.faults[name] += 1
                    if self.faults.total() % FAULTS_BETWEEN_CALMS == 0:
                        self._awaited = {trial for trial in list(self._in_flight) if trial.is_small}

    def _is_calm(self):
        """Now and then, and whenever one stalls, groups must get on with no further fault. Else
        the next kill would free a group that is stuck, and a slow machine might finish none."""
        return any(trial in self._awaited or time.monotonic() - trial.moved_at > STALLED_S
                   for trial in list(self._in_flight))

    def _next_trials(self, caller, position):
        """The first client brings the large groups, whenever the jobs lag behind the faults."""
        key = f"g{next(self._numbers)}"
        chance = self._chance(key)
        due = self.totals["jobs"] * self.fault_quota <= self.faults.total() * self.job_quota * 1.1
        size = min(self.job_quota // 4, 4000) if position == 0 and due else 0
        if not size and chance.random() < GROWING_SHARE:
            yield GrowingTrial(caller, GrowingWorkload(chance, key).make(), chance)
        elif not size and chance.random() < JOINING_SHARE:
            target = chance.choice(TARGETS)
            works = [Workload(chance, f"{key}-{n}").make_joining(target) for n in range(5)]
            caller.submit_at_once([work.document for work in works])
            yield from (Trial(caller, work, chance) for work in works)
        else:
            yield Trial(caller, Workload(chance, key).make(size), chance)

    def _client(self, world, position):
        with contextlib.closing(Caller(world, self._chance(position))) as caller:
            while not self._ending.is_set():
                for trial in self._next_trials(caller, position):
                    self._in_flight.add(trial)
                    try:
                        trial.run()
                    except (Stuck, RpcError) as error:
                        trial.violations.append(("lost", str(error)))
                    self._in_flight.remove(trial)
                    with self._lock:
                        self._take_in(trial)

    def _take_in(self, trial):
        self.violations += [(kind, f"{trial.key}: {text}") for kind, text in trial.violations]
        if trial.violations:
            return
        jobs, report = trial.work.jobs, trial.report
        self.totals.update(job.effect for job in report.jobs)
        self.totals.update(groups=1, jobs=len(report.jobs), aborts=trial.aborts,
                           rounds=report.round)
        if isinstance(trial, GrowingTrial):
            self.totals.update({trial.work.kind: 1, "amendments": int(bool(trial.amendment))})
        self._digests[trial.key] = digest(report)
        if jobs[0].keyed:
            self._key_claims += [(job.target, job.family, job.name)
                                 for job, reported in zip(jobs, report.jobs)
                                 if reported.effect == "applied" and not reported.replayed]
        else:
            self._last_read += trial.acts

    def _count_paths(self, home):
        """These only show that the run has taken such paths, and check nothing."""
        self.totals["joint"] = home.value(
            "SELECT count(*) FROM (SELECT FROM acts GROUP BY xid"
            " HAVING count(DISTINCT family) > 1) shared")
        self.totals["settled in commit"] = home.value(
            "SELECT count(DISTINCT p.id) FROM settle.progress p JOIN settle.journal_entry j"
            " ON j.group_id = p.id AND p.xmin::text::bigint - j.xmin::text::bigint = 1")
        # Rows of one transaction that one statement wrote have one command id.
        self.totals["merged"] = home.value(
            "SELECT count(*) FROM (SELECT FROM bare_acts GROUP BY xmin::text, cmin::text"
            " HAVING count(*) > 1) merged")

    def _look_again(self, world):
        with contextlib.closing(Caller(world, self._chance("last"))) as caller:
            self.violations += [("false", f"{key}: its settled report has changed")
                                for key, expected in self._digests.items()
                                if digest(caller.whole_report(key)) != expected]
            for daemon in world.daemons:
                daemon.wait_until_healthy()
                wait_until(lambda: daemon.client().info().groups_loaded == 0, "an empty daemon")
            audit = world.daemons[0].client(timeout=None).insist("reconcile")
            self.violations += [("false", f"reconcile: {found}")
                                for found in audit.discrepancies + audit.unreachable]
            self.violations += check_afterwards(self._last_read, self._key_claims, caller.acts())
