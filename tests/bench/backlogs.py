"""Homes in which many groups wait, and groups of many tenants or sequences."""

import contextlib
import functools
import time
from collections.abc import Iterator
from pathlib import Path

from support import target
from support.cluster import Cluster
from support.database import Database
from support.process import wait_until

from .figures import Figure, Target
from .links import Link
from .rig import (INSERT, TIMEOUT_S, Trial, WrongResult, check_effects, copy_group, empty_database,
                  trial_on)

QUEUES = ("a", "b", "c", "d")
CONFIG = "".join(f"queue {name} {{ concurrency = 1  rate = 1 }}\n" for name in QUEUES)
NOISY_JOB_S = 0.1
WINDOW = 200

Document = dict[str, object]

_NOTHING = {"sql": "SELECT 1"}
_REFUSED = {"sql": "DO $$ BEGIN RAISE serialization_failure; END $$",
            "retry": {"backoff": "1d", "max_backoff": "1d"}}

# The groups that are really submitted. Those whose keys begin with "model" are then copied.
SEEDS: dict[str, list[Document]] = {
    "in backoff": [{"key": "model", "jobs": [_REFUSED]}],
    "behind a held sequence": [
        {"key": "head", "sequence": "held", "jobs": [{"sql": "SELECT 1 / 0"}]},
        {"key": "model", "sequence": "held", "jobs": [_NOTHING]}],
    "in limited queues": [{"key": f"model {name}", "queue": name, "jobs": [_NOTHING]}
                          for name in QUEUES],
    "of a noisy tenant": [{"key": "model", "queue": "shared", "tenant": "noisy",
                           "jobs": [{"sql": f"SELECT pg_sleep({NOISY_JOB_S})"}]}],
}


def _submit_seeds(trial: Trial, seeds: list[Document]) -> None:
    """Their queues are paused until the daemon has stopped, so that they stay in the home."""
    client = trial.daemon.client()
    for seed in seeds:
        if "queue" in seed:
            client.call("pause", queue=seed["queue"])
        client.start(seed)
        client.status_when(seed["key"], lambda report: report.settled or any(
            wait.code in ("backoff", "sequence", "queue") for wait in report.waiting_for))


@contextlib.contextmanager
def trial_beside(cluster: Cluster, generator: Path, kind: str, groups: int) -> Iterator[Trial]:
    """A daemon that has just started on a home in which so many groups wait."""
    models = [str(seed["key"]) for seed in SEEDS[kind] if seed["key"] != "head"]
    with empty_database(cluster) as database:
        with trial_on(database, generator, CONFIG) as trial:
            _submit_seeds(trial, SEEDS[kind])
        for number, key in enumerate(models):
            share = groups // len(models)
            copy_group(database, key, max(share - 1, 1), first=number * (share + 1) + 1)
        database.sql("UPDATE settle.queue SET paused = false")
        _tidy(database)
        with trial_on(database, generator, CONFIG) as trial:
            yield trial


def _all_have_settled(database: Database) -> bool:
    """It pauses first, so that counting takes little of the server's time."""
    time.sleep(0.1)
    return not database.value("SELECT count(*) FROM settle.progress WHERE settled_at IS NULL")


def _adopted_a_second(cluster: Cluster, generator: Path, link: Link, groups: int,
                      **job: object) -> float:
    """From the first that settles to the last, so that connecting does not count."""
    with empty_database(cluster) as database, empty_database(cluster) as near:
        config = target("near", near.conninfo)
        entry: Document = {"sql": INSERT, "params": [1], **job}
        with trial_on(database, generator, config) as trial:
            _submit_seeds(trial, [{"key": "model", "queue": "waiting", "jobs": [entry]}])
        copy_group(database, "model", groups - 1)
        _tidy(database)
        with trial_on(database, generator, config, link.conninfo(database)) as trial:
            trial.daemon.client().call("resume", queue="waiting")
            wait_until(lambda: _all_have_settled(database), "all groups to run", TIMEOUT_S)
        if sum(each.value("SELECT count(*) FROM effect") for each in (database, near)) != groups:
            raise WrongResult(f"{groups} groups did not have one effect each")
        return groups / float(database.value(
            "SELECT extract(epoch FROM max(settled_at) - min(settled_at)) FROM settle.progress"))


def adoption(cluster: Cluster, generator: Path, link: Link, groups: int) -> list[Figure]:
    """A daemon adopts only as fast as it runs, and a connection runs one transaction a round trip.
    So adoption itself shows only where the jobs do not each cross the link."""
    rate = functools.partial(_adopted_a_second, cluster, generator, link)
    wanted = Target(2000, at_least=True)
    return [Figure("with jobs on a near target, groups/s", rate(groups, target="near"), wanted),
            Figure("with jobs that share transactions", rate(groups, batch=128), wanted),
            Figure("with a transaction each over the link", rate(max(groups // 4, 2)))]


def _tidy(database: Database) -> None:
    database.sql("VACUUM ANALYZE", admin=True)
    database.sql("CHECKPOINT", admin=True)


def cpu_a_job(trial: Trial, field: str, names: int, groups: int) -> tuple[float, float]:
    """The daemon's and the server's seconds for a one-job group, of which all wait at once."""
    client = trial.daemon.client(timeout=TIMEOUT_S)
    client.call("pause", queue="default")
    before = trial.cpu_seconds(), trial.server_cpu_seconds()
    for first in range(1, groups + 1, WINDOW):
        for request in [client.send("submit", wait="accepted", limit=0, group={
                "key": str(n), field: f"name {n % names}",
                "jobs": [{"sql": INSERT, "params": [n]}]})
                        for n in range(first, min(first + WINDOW, groups + 1))]:
            client.receive(request)
    client.call("resume", queue="default")
    wait_until(lambda: trial.database.value("SELECT coalesce(max(id), 0) FROM effect") >= groups
               and client.info().groups_loaded == 0, "all groups to run", TIMEOUT_S)
    after = trial.cpu_seconds(), trial.server_cpu_seconds()
    check_effects(trial.database, groups)
    return (after[0] - before[0]) / groups, (after[1] - before[1]) / groups
