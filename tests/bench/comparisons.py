"""The rows that set Settle beside other queues. Every ratio is within one round."""

import statistics
from collections.abc import Callable
from functools import cached_property

from . import links, peers
from .bench import Bench
from .figures import Figure, Target
from .links import Link
from .rig import CALLING_INSERT, INSERT, Trial, check_effects, each_entry, submission

CONNECTIONS = 16
CLIENTS = 64
BATCH = 128
FIXED_BATCHES = (32, 128, 512, 2048, 10_000)

BULK_JOBS = 30_000
BATCHED_JOBS = 300_000
CLIENT_GROUPS = 20_000
CALLERS_JOBS = 10_000
LONE_JOBS = 500
LINK_MS = 2


def _rate(trial: Trial, jobs: int, run: Callable[[], float]) -> list[Figure]:
    """Jobs a second, then what each cost. `run` returns its seconds."""
    cpu, server_cpu, wal = trial.cpu_seconds(), trial.server_cpu_seconds(), trial.wal_bytes()
    return [Figure("Settle, jobs/s", jobs / run()),
            Figure("the daemon's CPU a job, us", (trial.cpu_seconds() - cpu) / jobs * 1e6),
            Figure("PostgreSQL's CPU a job, us",
                   (trial.server_cpu_seconds() - server_cpu) / jobs * 1e6),
            Figure("WAL a job, bytes", (trial.wal_bytes() - wal) / jobs)]


def one_group(trial: Trial, jobs: int, batch: int | str = 1, sql: str = INSERT) -> list[Figure]:
    message = submission(each_entry(jobs, batch, sql))
    figures = _rate(trial, jobs, lambda: trial.submit(message, jobs))
    check_effects(trial.database, jobs)
    return figures


def many_groups(trial: Trial, groups: int, how: str = "clients") -> list[Figure]:
    figures = _rate(trial, groups, lambda: trial.load(how, groups, CLIENTS)[0] / 1000)
    check_effects(trial.database, groups=groups)
    return figures


def _against(figures: list[Figure], rates: list[Figure], times: float | None) -> list[Figure]:
    if not rates:
        return figures
    ratio = figures[0].value / max(rate.value for rate in rates)
    target = Target(times, at_least=True) if times else None
    return [*figures, Figure("times the faster queue", ratio, target)]


def _named(name: str, figures: list[Figure]) -> list[Figure]:
    return [Figure(f"{name}: {figure.name}", figure.value, figure.target) for figure in figures]


class Comparisons:
    """Rows that need the same measurement share it."""

    def __init__(self, bench: Bench) -> None:
        self.bench = bench

    def _rates_of_queues(self, jobs: int, how: str = "", link: Link | None = None) -> list[Figure]:
        bench = self.bench
        if bench.driver is None:
            return []
        return [Figure(f"{name}, jobs/s", peers.queue_figure(bench.cluster, bench.driver,
                                                             name + how, bench.size(jobs), link))
                for name in ("graphile-worker", "pg-boss")]

    @cached_property
    def _bulk_rates(self) -> list[Figure]:
        return self._rates_of_queues(BULK_JOBS)

    def _group(self, jobs: int, batch: int | str = 1, sql: str = INSERT) -> list[Figure]:
        with self.bench.trial() as trial:
            return one_group(trial, self.bench.size(jobs), batch, sql)

    @cached_property
    def _clients(self) -> list[Figure]:
        with self.bench.trial() as trial:
            return many_groups(trial, self.bench.size(CLIENT_GROUPS))

    def _alone_ms(self, link: Link | None = None) -> float:
        jobs = self.bench.size(LONE_JOBS)
        with self.bench.trial(link) as trial:
            samples = trial.load("alone", jobs)
            check_effects(trial.database, groups=jobs)
        return statistics.median(samples)

    def single(self) -> list[Figure]:
        """One group, a transaction a job, 16 connections"""
        ours = self._group(BULK_JOBS)
        bare = peers.pgbench_rate(self.bench.cluster, self.bench.size(BULK_JOBS), CONNECTIONS)
        return [*_against(ours, self._bulk_rates, 1.5), *self._bulk_rates,
                Figure("pgbench, the statement alone, jobs/s", bare),
                Figure("times pgbench", ours[0].value / bare)]

    def shared(self) -> list[Figure]:
        """The same with shared_flush"""
        with self.bench.trial(shared_flush=True) as trial:
            ours = one_group(trial, self.bench.size(BULK_JOBS))
        return _against(ours, self._bulk_rates, 2.3)

    def batch(self) -> list[Figure]:
        """One group, 128 jobs a transaction"""
        return _against(self._group(BATCHED_JOBS, BATCH), self._bulk_rates, 20)

    def auto(self) -> list[Figure]:
        """The same with batches that are sized by time"""
        sizes: list[int | str] = ["auto", *FIXED_BATCHES]
        rates = [Figure(f"batch {batch}, jobs/s", self._group(BATCHED_JOBS, batch)[0].value)
                 for batch in sizes]
        ratio = rates[0].value / max(rate.value for rate in rates[1:])
        return [*rates, Figure("times the best fixed size", ratio, Target(0.9, at_least=True))]

    def other(self) -> list[Figure]:
        """A statement that is no bare insert, and so is parsed and reset after"""
        return [figure for batch, jobs in ((1, BULK_JOBS), (BATCH, BATCHED_JOBS))
                for figure in _named(f"batch {batch}", _against(
                    self._group(jobs, batch, CALLING_INSERT), self._bulk_rates, None))]

    def clients(self) -> list[Figure]:
        """One-job groups from 64 clients, against the queues' jobs in bulk"""
        return _against(self._clients, self._bulk_rates, 1)

    def joint(self) -> list[Figure]:
        """The same with `batch`, so that groups share transactions"""
        with self.bench.trial() as trial:
            ours = many_groups(trial, self.bench.size(CLIENT_GROUPS), "joint")
        return _against(ours, self._bulk_rates, 1)

    def callers(self) -> list[Figure]:
        """As `clients`, against 64 clients of the queues that each add one job at a time"""
        theirs = self._rates_of_queues(CALLERS_JOBS, "-clients")
        return [*_against(self._clients[:1], theirs, None), *theirs]

    def latency(self) -> list[Figure]:
        """One job alone"""
        bench, jobs, ours = self.bench, self.bench.size(LONE_JOBS), self._alone_ms()
        figures = [Figure("Settle, submit to settled, median, ms", ours),
                   Figure("pgbench, no pauses, mean, ms",
                          1000 / peers.pgbench_rate(bench.cluster, jobs, 1))]
        if bench.driver is None:
            return figures
        theirs = peers.queue_figure(bench.cluster, bench.driver, "graphile-worker-latency", jobs)
        return [*figures, Figure("graphile-worker, submit to effect, median, ms", theirs),
                Figure("times graphile-worker's", ours / theirs, Target(0.45))]

    def link(self) -> list[Figure]:
        """Over a link with a round trip of 2 ms"""
        bench = self.bench
        with links.delayed(bench.cluster, bench.link, LINK_MS) as link:
            theirs = self._rates_of_queues(BULK_JOBS, link=link)
            with bench.trial(link) as trial:
                trip_ms = link.round_trip_ms(trial.database)
                single = one_group(trial, bench.size(BULK_JOBS))[:1]
            with bench.trial(link) as trial:
                clients = many_groups(trial, bench.size(CLIENT_GROUPS))[:1]
            with bench.trial(link) as trial:
                joint = many_groups(trial, bench.size(CLIENT_GROUPS), "joint")[:1]
            alone_ms = self._alone_ms(link)
        trips = (alone_ms - self._alone_ms()) / trip_ms
        return [Figure("the round trip, ms", trip_ms), Figure("one job alone, ms", alone_ms),
                Figure("more than without the link, in round trips", trips),
                Figure("to the nearest", round(trips), Target(3)),
                *_named("single", _against(single, theirs, 1)),
                *_named("clients", _against(clients, theirs, 1)),
                *_named("joint", _against(joint, theirs, 1)), *theirs]
