"""What is measured. A row returns its figures for one round; every ratio is within that round."""

import contextlib
import json
import random
import statistics
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from support.cluster import Cluster
from support.daemon import Daemon
from support.database import Database
from support.process import free_port, wait_until
from support.web import Token, with_own_rule

from . import backfill, backlogs, dashboard, migrate, pace, schedules, peers
from .figures import Figure, Target, percentile
from .rig import (INSERT, Trial, check_effects, copy_group, each_entry, empty_database,
                  range_entry, reset_effects, submission, trial_on)

CONNECTIONS = 16
CLIENTS = 64
BATCH = 128
MIB = 1024 * 1024

BULK_JOBS = 30_000
BATCHED_JOBS = 300_000
CLIENT_GROUPS = 20_000
KILLS = 5
HEARTBEAT_S = 0.5
LONE_JOBS = 500
ABORTS = 200
PACE_S = 0.005
FILERS = 8
FILED_GROUPS = 200
FILING_PAUSE_S = 0.01
LARGE_JOBS = 1_000_000
RETAINED_GROUPS = 1_000_000
WAITING_GROUPS = 1_000_000
GROUPS_BESIDE = 1_000
NOISY_GROUPS = 50_000
QUIET_GROUPS = 30
NAMES = 10_000
NAMED_GROUPS = 10_000
SERIAL_GROUPS = 2_000
PACED_JOBS = 3_000
BACKFILL_ROWS = 10_000_000
SMALL_CHUNK = 1_000
SCHEMAS = 200
FILES = 50
IDLE_MS = 4_000
SCHEDULES = 10_000
SLOTS = 1_200


@dataclass
class Bench:
    """What all rounds share. `driver` is peers.mjs, or None to leave the peers out."""

    cluster: Cluster
    generator: Path
    driver: Path | None
    scale: float
    large_batch: int

    def size(self, full: int) -> int:
        return max(round(full * self.scale), 2)

    @contextlib.contextmanager
    def trial(self) -> Iterator[Trial]:
        with empty_database(self.cluster) as database, trial_on(database, self.generator) as trial:
            yield trial

    @cached_property
    def full_database(self) -> Database:
        """Holds copies of one group that was really run."""
        database: Database = self.cluster.new_database()
        reset_effects(database)
        with trial_on(database, self.generator) as trial:
            trial.load("alone", 1)
        copy_group(database, database.value("SELECT key FROM settle.groups"),
                   self.size(RETAINED_GROUPS) - 1, scattered=True)
        database.sql("VACUUM ANALYZE", admin=True)
        return database

    @contextlib.contextmanager
    def full_trial(self) -> Iterator[Trial]:
        reset_effects(self.full_database)
        with trial_on(self.full_database, self.generator) as trial:
            yield trial


def _rate(trial: Trial, jobs: int, run: Callable[[], float]) -> list[Figure]:
    """Jobs a second, then what each cost. `run` returns its seconds."""
    cpu, server_cpu, wal = trial.cpu_seconds(), trial.server_cpu_seconds(), trial.wal_bytes()
    return [Figure("Settle, jobs/s", jobs / run()),
            Figure("the daemon's CPU a job, us", (trial.cpu_seconds() - cpu) / jobs * 1e6),
            Figure("PostgreSQL's CPU a job, us",
                   (trial.server_cpu_seconds() - server_cpu) / jobs * 1e6),
            Figure("WAL a job, bytes", (trial.wal_bytes() - wal) / jobs)]


def _one_group(trial: Trial, jobs: int, batch: int = 1) -> list[Figure]:
    message = submission(each_entry(jobs, batch))
    figures = _rate(trial, jobs, lambda: trial.submit(message, jobs))
    check_effects(trial.database, jobs)
    return figures


def _many_groups(trial: Trial, groups: int) -> list[Figure]:
    figures = _rate(trial, groups, lambda: trial.load("clients", groups, CLIENTS)[0] / 1000)
    check_effects(trial.database, groups=groups)
    return figures


def _file_requests(database: Database, numbers: range) -> None:
    with database.connect() as connection:
        for n in numbers:
            document = {"key": str(n), "jobs": [{"sql": INSERT, "params": [n]}]}
            connection.execute("SELECT settle.submit(%s)", [json.dumps(document)])
            time.sleep(FILING_PAUSE_S)


def _bare_commits(database: Database, done: threading.Event) -> list[float]:
    """Milliseconds of an INSERT without Settle, paced and timed like the one-job groups."""
    samples: list[float] = []
    with database.connect() as connection:
        connection.execute("CREATE TABLE bare (n int)")
        due = time.perf_counter()
        while not done.wait(max(due - time.perf_counter(), 0)) or not samples:
            connection.execute("INSERT INTO bare VALUES (1)")
            samples.append((time.perf_counter() - due) * 1000)
            due += PACE_S
    return samples


class Round:
    """Rows that need the same measurement share it."""

    def __init__(self, bench: Bench) -> None:
        self.bench = bench

    @cached_property
    def _queue_rates(self) -> list[Figure]:
        bench = self.bench
        if bench.driver is None:
            return []
        jobs = bench.size(BULK_JOBS)
        return [Figure(f"{name}, jobs/s",
                       peers.queue_figure(bench.cluster, bench.driver, name, jobs))
                for name in ("graphile-worker", "pg-boss")]

    def _against_queues(self, figures: list[Figure], times: float) -> list[Figure]:
        if not self._queue_rates:
            return figures
        ratio = figures[0].value / max(rate.value for rate in self._queue_rates)
        return [*figures, Figure("times the faster queue", ratio, Target(times, at_least=True))]

    def single(self) -> list[Figure]:
        """One group, a transaction a job, 16 connections"""
        jobs = self.bench.size(BULK_JOBS)
        with self.bench.trial() as trial:
            ours = _one_group(trial, jobs)
        bare = peers.pgbench_rate(self.bench.cluster, jobs, CONNECTIONS)
        return [*self._against_queues(ours, 1.5), *self._queue_rates,
                Figure("pgbench, the bare statement, jobs/s", bare),
                Figure("times pgbench", ours[0].value / bare)]

    def batch(self) -> list[Figure]:
        """One group, 128 jobs a transaction"""
        with self.bench.trial() as trial:
            ours = _one_group(trial, self.bench.size(BATCHED_JOBS), BATCH)
        return self._against_queues(ours, 15)

    def clients(self) -> list[Figure]:
        """One-job groups from 64 clients"""
        with self.bench.trial() as trial:
            ours = _many_groups(trial, self.bench.size(CLIENT_GROUPS))
        return self._against_queues(ours, 1)

    def http(self) -> list[Figure]:
        """One-job groups from 64 clients over kept-alive HTTP, against the socket"""
        bench, token, port = self.bench, Token(), free_port()
        with bench.trial() as trial:
            socket = _many_groups(trial, bench.size(CLIENT_GROUPS))[0].value
        with empty_database(bench.cluster) as database, trial_on(
                database, bench.generator, with_own_rule(token.allowed()), listen=port) as trial:
            trial.address = f"{port}:{token.secret}"
            ours = _many_groups(trial, bench.size(CLIENT_GROUPS))
        return [*ours, Figure("times the socket's rate", ours[0].value / socket,
                              Target(0.8, at_least=True))]

    def latency(self) -> list[Figure]:
        """One job alone"""
        bench, jobs = self.bench, self.bench.size(LONE_JOBS)
        with bench.trial() as trial:
            ours = statistics.median(trial.load("alone", jobs))
            check_effects(trial.database, groups=jobs)
        figures = [Figure("Settle, submit to settled, median, ms", ours),
                   Figure("pgbench, no pauses, mean, ms",
                          1000 / peers.pgbench_rate(bench.cluster, jobs, 1))]
        if bench.driver is None:
            return figures
        theirs = peers.queue_figure(bench.cluster, bench.driver, "graphile-worker-latency", jobs)
        return [*figures, Figure("graphile-worker, submit to effect, median, ms", theirs),
                Figure("times graphile-worker's", ours / theirs, Target(0.7))]

    def abort(self) -> list[Figure]:
        """From sending abort until the last of 16 running backends has stopped"""
        with self.bench.trial() as trial:
            samples = trial.load("abort", self.bench.size(ABORTS), trial.database.conninfo)
            check_effects(trial.database)
        return [Figure("median, ms", statistics.median(samples)),
                Figure("p99, ms", percentile(samples, 99), Target(20))]

    def _take_over(self) -> float:
        with self.bench.trial() as trial, contextlib.closing(Daemon(
                trial.daemon.socket.parent / "peer", trial.database.conninfo)) as peer:
            database = trial.database
            peer.start()
            with database.hold_lock(1):
                job = {"sql": f"{INSERT} RETURNING pass(1)", "params": [1]}
                trial.daemon.client().start({"key": "g", "jobs": [job]})
                orphans = database.wait_for_waiter(1)
                time.sleep(random.uniform(0, HEARTBEAT_S))
                began = time.perf_counter()
                trial.daemon.kill()
                database.wait_for_waiter(1, other_than=orphans)
                seconds = time.perf_counter() - began
            peer.client().wait("g")
            check_effects(database, 1)
            return seconds

    def takeover(self) -> list[Figure]:
        """From kill -9 of a daemon until its running job runs again on a peer"""
        kills = [self._take_over() for _ in range(self.bench.size(KILLS))]
        return [Figure("median, s", statistics.median(kills)),
                Figure("slowest, s", max(kills), Target(2))]

    def _take_up(self, filers: int) -> list[Figure]:
        groups = self.bench.size(FILED_GROUPS) * filers
        with self.bench.trial() as trial, ThreadPoolExecutor(filers) as threads:
            database = trial.database
            list(threads.map(_file_requests, [database] * filers,
                             [range(first + 1, groups + 1, filers) for first in range(filers)]))
            wait_until(lambda: database.value("SELECT count(*) FROM effect") >= groups)
            check_effects(database, groups)
            samples = database.column(
                "SELECT extract(epoch FROM at - filed_at)::float8 * 1000"
                " FROM settle.requests JOIN effect ON key = n::text")
        return [Figure(f"{filers} filing, median, ms", statistics.median(samples)),
                Figure(f"{filers} filing, p99, ms", percentile(samples, 99), Target(50))]

    def sql(self) -> list[Figure]:
        """From the call of settle.submit until its job starts, each session filing every 10 ms"""
        return [*self._take_up(1), *self._take_up(FILERS)]

    def _range_group(self, jobs: int) -> tuple[float, float]:
        with self.bench.trial() as trial:
            seconds = trial.submit(submission(range_entry(jobs, self.bench.large_batch)), jobs)
            check_effects(trial.database, jobs)
            return seconds, trial.memory_mib("VmHWM")

    def range(self) -> list[Figure]:
        """A large range group"""
        jobs = self.bench.size(LARGE_JOBS)
        tenth, _ = self._range_group(jobs // 10)
        seconds, peak = self._range_group(jobs)
        return [Figure(f"{jobs:,} jobs, {self.bench.large_batch} a transaction, s", seconds),
                Figure("times the time of a tenth as many", seconds / tenth, Target(13)),
                Figure("peak resident, MiB", peak, Target(64))]

    def _beside_large(self, **fields: object) -> list[Figure]:
        jobs = self.bench.size(LARGE_JOBS)
        message = submission(each_entry(jobs, self.bench.large_batch), **fields)
        done = threading.Event()
        with self.bench.trial() as trial, ThreadPoolExecutor(1) as thread:
            idle = trial.memory_mib("VmRSS")
            with trial.start_load("paced") as beside:
                bare = thread.submit(_bare_commits, trial.database, done)
                try:
                    seconds = trial.submit(message, jobs)
                finally:
                    done.set()
                samples = trial.finish_load(beside)
            check_effects(trial.database, jobs, groups=len(samples))
            growth = trial.memory_mib("VmHWM") - idle
        return [Figure(f"{jobs:,} jobs, {self.bench.large_batch} a transaction, s", seconds),
                Figure("peak resident above idle, MiB", growth),
                Figure("times the message's size", growth * MIB / len(message), Target(4)),
                Figure("one-job groups, median, ms", statistics.median(samples)),
                Figure("one-job groups, p99, ms", percentile(samples, 99), Target(50)),
                Figure("one-job groups, slowest, ms", max(samples)),
                Figure("a bare INSERT every 5 ms, p99, ms", percentile(bare.result(), 99))]

    def each(self) -> list[Figure]:
        """A large each group, and a one-job group every 5 ms while it is accepted and run"""
        return self._beside_large()

    def limited(self) -> list[Figure]:
        """The same, when the large group has a concurrency of 4"""
        return self._beside_large(concurrency=4)

    def _against_empty(self, run: Callable[[Trial, int], list[Figure]], size: int) -> float:
        with self.bench.full_trial() as trial:
            full = run(trial, self.bench.size(size))[0].value
        with self.bench.trial() as trial:
            return full / run(trial, self.bench.size(size))[0].value

    def retained(self) -> list[Figure]:
        """With many settled groups retained, times the rate of an empty database"""
        within = Target(0.85, at_least=True)
        retained = f"{self.bench.size(RETAINED_GROUPS):,} retained"
        return [Figure(f"one group, {retained}", self._against_empty(_one_group, BULK_JOBS),
                       within),
                Figure(f"one-job groups, {retained}",
                       self._against_empty(_many_groups, CLIENT_GROUPS), within)]

    def dashboard(self) -> list[Figure]:
        """The dashboard's calls, with many groups retained and a large one running"""
        bench, config = self.bench, with_own_rule(dashboard.TOKEN.allowed())
        with empty_database(bench.cluster) as database, trial_on(
                database, bench.generator, config, listen=free_port()) as trial:
            trial.submit(submission(each_entry(1), key="original"), 1)
            copy_group(database, "original", bench.size(RETAINED_GROUPS), scattered=True)
            database.sql("VACUUM ANALYZE", admin=True)
            return dashboard.figures(trial, bench.size(LARGE_JOBS))

    def _p99_alone(self, trial: Trial) -> float:
        groups = self.bench.size(GROUPS_BESIDE)
        samples = trial.load("alone", groups)
        check_effects(trial.database, groups=groups)
        return percentile(samples, 99)

    def backlog(self) -> list[Figure]:
        """One job alone, submit to settled, beside many groups that wait"""
        bench, groups = self.bench, self.bench.size(WAITING_GROUPS)
        with bench.trial() as trial:
            unloaded = self._p99_alone(trial)
        figures = [Figure("none waiting, p99, ms", unloaded)]
        for kind in ("in backoff", "behind a held sequence", "in limited queues"):
            with backlogs.trial_beside(bench.cluster, bench.generator, kind, groups) as trial:
                p99 = self._p99_alone(trial)
                figures += [Figure(f"{groups:,} {kind}, p99, ms", p99),
                            Figure(f"{kind}, times none", p99 / unloaded, Target(2)),
                            Figure(f"{kind}, peak resident, MiB", trial.memory_mib("VmHWM"),
                                   Target(128))]
        return figures

    def quiet(self) -> list[Figure]:
        """A quiet tenant's wait to start, while a noisy one's jobs fill every connection"""
        bench, groups = self.bench, self.bench.size(QUIET_GROUPS)
        with backlogs.trial_beside(bench.cluster, bench.generator, "of a noisy tenant",
                                   max(bench.size(NOISY_GROUPS), 20 * CONNECTIONS)) as trial:
            client, database = trial.daemon.client(), trial.database
            wait_until(lambda: database.value("SELECT count(*) FROM pg_stat_activity"
                                              " WHERE wait_event = 'PgSleep'") == CONNECTIONS)
            for n in range(1, groups + 1):
                time.sleep(random.uniform(0, backlogs.NOISY_JOB_S))
                client.submit({"key": f"quiet {n}", "queue": "shared", "tenant": "quiet",
                               "jobs": [{"sql": INSERT, "params": [n]}]})
            check_effects(database, groups)
            waits = database.column(
                "SELECT extract(epoch FROM at - accepted_at)::float8 / %s"
                " FROM effect JOIN settle.groups ON key = 'quiet ' || n", backlogs.NOISY_JOB_S)
        return [Figure("median, in jobs of the noisy tenant", statistics.median(waits)),
                Figure("longest, in jobs of the noisy tenant", max(waits), Target(1))]

    def _cpu_a_job(self, field: str, names: int, groups: int) -> tuple[float, float]:
        with self.bench.trial() as trial:
            return backlogs.cpu_a_job(trial, field, names, self.bench.size(groups))

    def names(self) -> list[Figure]:
        """CPU a job, with many tenants or sequences waiting at once and with one"""
        names, figures = self.bench.size(NAMES), []
        for field, groups_of_one in (("tenant", NAMED_GROUPS), ("sequence", SERIAL_GROUPS)):
            one = self._cpu_a_job(field, 1, groups_of_one)
            many = self._cpu_a_job(field, names, NAMED_GROUPS)
            figures += [Figure(f"one {field}, daemon and server, us", sum(one) * 1e6),
                        Figure(f"{names:,} {field}s, times one", sum(many) / sum(one), Target(1.5)),
                        Figure(f"{names:,} {field}s, the daemon alone, times one",
                               many[0] / one[0], Target(1.5))]
        return figures

    def pace(self) -> list[Figure]:
        """The gaps between starts at a rate of 1,000 a second"""
        with self.bench.trial() as trial:
            return pace.figures(trial.daemon, trial.database, max(self.bench.size(PACED_JOBS), 10))

    def backfill(self) -> list[Figure]:
        """A backfill of 10,000,000 rows on one connection"""
        figures = []
        for chunk in None, SMALL_CHUNK:
            with self.bench.trial() as trial:
                figures += backfill.figures(trial, self.bench.size(BACKFILL_ROWS), chunk)
        return figures

    def migrate(self) -> list[Figure]:
        """200 schemas by 50 files"""
        with self.bench.trial() as trial:
            return migrate.figures(trial, self.bench.size(SCHEMAS), FILES)

    def schedules(self) -> list[Figure]:
        """10,000 schedules that wait, and then ten more with a slot every second"""
        size = self.bench.size
        with self.bench.trial() as trial:
            return schedules.figures(trial, size(SCHEDULES), size(SLOTS), size(IDLE_MS) / 1000)

    def idle(self) -> list[Figure]:
        """Idle, after a group that opened every connection"""
        seconds = self.bench.size(IDLE_MS) / 1000
        with self.bench.trial() as trial:
            _one_group(trial, 10 * CONNECTIONS)
            before = trial.cpu_seconds()
            time.sleep(seconds)
            return [Figure("resident, MiB", trial.memory_mib("VmRSS"), Target(15)),
                    Figure("% of a core", (trial.cpu_seconds() - before) / seconds * 100,
                           Target(1))]


ROWS: dict[str, Callable[[Round], list[Figure]]] = {
    row.__name__: row for row in (Round.single, Round.batch, Round.clients, Round.http,
                                  Round.latency, Round.abort, Round.takeover, Round.sql,
                                  Round.range, Round.each, Round.limited, Round.retained,
                                  Round.backlog, Round.quiet, Round.names, Round.pace,
                                  Round.backfill, Round.migrate, Round.schedules, Round.dashboard,
                                  Round.idle)
}
