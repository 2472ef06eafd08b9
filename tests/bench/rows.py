"""What is measured. A row returns its figures for one round; every ratio is within that round."""

import contextlib
import json
import random
import statistics
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

from support.daemon import Daemon
from support.database import Database
from support.process import free_port, wait_until
from support.web import Token, with_own_rule

from . import backfill, backlogs, dashboard, links, migrate, pace, schedules
from .bench import RETAINED_GROUPS
from .comparisons import BULK_JOBS, CLIENT_GROUPS, CONNECTIONS, Comparisons, many_groups, one_group
from .figures import Figure, Target, percentile
from .rig import (INSERT, Trial, check_effects, copy_group, each_entry, empty_database,
                  range_entry, submission, trial_on)

MIB = 1024 * 1024

ADOPTED_GROUPS = 10_000
KILLS = 5
HEARTBEAT_S = 0.5
ABORTS = 200
PACE_S = 0.005
FILERS = 8
FILED_GROUPS = 200
FILING_PAUSE_S = 0.01
LARGE_JOBS = 1_000_000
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


class Round(Comparisons):
    """The rows that measure Settle alone."""

    def adoption(self) -> list[Figure]:
        """Waiting groups that a daemon adopts over a link with a round trip of 20 ms"""
        bench = self.bench
        with links.delayed(bench.cluster, bench.link, 20) as link:
            return backlogs.adoption(bench.cluster, bench.generator, link,
                                     bench.size(ADOPTED_GROUPS))

    def http(self) -> list[Figure]:
        """One-job groups from 64 clients over kept-alive HTTP, against the socket"""
        bench, token, port = self.bench, Token(), free_port()
        with bench.trial() as trial:
            socket = many_groups(trial, bench.size(CLIENT_GROUPS))[0].value
        with empty_database(bench.cluster) as database, trial_on(
                database, bench.generator, with_own_rule(token.allowed()), listen=port) as trial:
            trial.address = f"{port}:{token.secret}"
            ours = many_groups(trial, bench.size(CLIENT_GROUPS))
        return [*ours, Figure("times the socket's rate", ours[0].value / socket,
                              Target(0.8, at_least=True))]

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
                Figure("slowest, s", max(kills), Target(0.25))]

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
        return [Figure(f"one group, {retained}", self._against_empty(one_group, BULK_JOBS),
                       within),
                Figure(f"one-job groups, {retained}",
                       self._against_empty(many_groups, CLIENT_GROUPS), within)]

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
            one_group(trial, 10 * CONNECTIONS)
            before = trial.cpu_seconds()
            time.sleep(seconds)
            return [Figure("resident, MiB", trial.memory_mib("VmRSS"), Target(15)),
                    Figure("% of a core", (trial.cpu_seconds() - before) / seconds * 100,
                           Target(1))]


ROWS: dict[str, Callable[[Round], list[Figure]]] = {
    row.__name__: row for row in (
        Round.single, Round.shared, Round.batch, Round.auto, Round.other, Round.clients,
        Round.joint, Round.callers, Round.latency, Round.link, Round.adoption, Round.http,
        Round.abort, Round.takeover, Round.sql, Round.range, Round.each, Round.limited,
        Round.retained, Round.backlog, Round.quiet, Round.names, Round.pace, Round.backfill,
        Round.migrate, Round.schedules, Round.dashboard, Round.idle)
}
