"""One run: clients and faults side by side until both quotas are met, then a last look at all."""

import collections
import contextlib
import itertools
import random
import threading
import time
from concurrent.futures import ThreadPoolExecutor

from support.rpc import RpcError

from .checker import check_afterwards
from .clients import Caller, Stuck, Trial, digest
from .faults import Faults
from .workload import Workload
from .world import World

CLIENTS = 10
DAEMONS = 2


class Run:
    """The seed fixes the sequence of faults and each group's choices, not how they interleave."""

    def __init__(self, faults, jobs, seed):
        self.fault_quota, self.job_quota, self.seed = faults, jobs, seed
        self.faults = collections.Counter()
        self.totals = collections.Counter()
        self.violations = []
        self._lock = threading.Lock()
        self._ending = threading.Event()
        self._numbers = itertools.count()
        self._in_flight = set()
        self._digests = {}
        self._last_read = []
        self._key_claims = []

    def execute(self, folder, progress=lambda run: None):
        with World(folder, DAEMONS) as world, ThreadPoolExecutor(CLIENTS) as pool:
            clients = [pool.submit(self._client, world, i) for i in range(CLIENTS)]
            try:
                faults = Faults(world, self._chance("faults"), self._abort_all)
                while not self._is_over() and not any(client.done() for client in clients):
                    if name := faults.inject():
                        self.faults[name] += 1
                    progress(self)
            finally:
                self._ending.set()
            for client in clients:
                client.result()
            if not self.violations:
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
        for trial in list(self._in_flight):
            trial.abort_at = time.time()

    def _client(self, world, position):
        """The first client brings the large groups, whenever the jobs lag behind the faults."""
        with contextlib.closing(Caller(world, self._chance(position))) as caller:
            while not self._ending.is_set():
                key = f"g{next(self._numbers)}"
                chance = self._chance(key)
                due = (self.totals["large"] * 2 * self.fault_quota
                       <= self.faults.total() * self.job_quota)
                size = min(self.job_quota // 4, 4000) if position == 0 and due else 0
                trial = Trial(caller, Workload(chance, key).make(size), chance)
                self._in_flight.add(trial)
                try:
                    trial.run()
                except (Stuck, RpcError) as error:
                    trial.violations.append(("lost", str(error)))
                self._in_flight.remove(trial)
                with self._lock:
                    self._take_in(trial, size)

    def _take_in(self, trial, is_large):
        self.violations += [(kind, f"{trial.key}: {text}") for kind, text in trial.violations]
        if trial.violations:
            return
        jobs, report = trial.work.jobs, trial.report
        self.totals.update(job.effect for job in report.jobs)
        self.totals.update(groups=1, jobs=len(jobs), large=len(jobs) if is_large else 0,
                           aborts=trial.aborts, rounds=report.round)
        self._digests[trial.key] = digest(report)
        if jobs[0].keyed:
            self._key_claims += [(job.target, job.family, job.name)
                                 for job, reported in zip(jobs, report.jobs)
                                 if reported.effect == "applied" and not reported.replayed]
        else:
            self._last_read += trial.acts

    def _look_again(self, world):
        with contextlib.closing(Caller(world, self._chance("last"))) as caller:
            self.violations += [("false", f"{key}: its settled report has changed")
                                for key, expected in self._digests.items()
                                if digest(caller.whole_report(key)) != expected]
            for daemon in world.daemons:
                daemon.wait_until_healthy()
            audit = world.daemons[0].client(timeout=None).insist("reconcile")
            self.violations += [("false", f"reconcile: {found}") for found in audit.discrepancies]
            self.violations += check_afterwards(self._last_read, self._key_claims, caller.acts())
