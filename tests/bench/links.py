"""A delayed link to the benchmark's server."""

import contextlib
import statistics
import subprocess
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import psycopg

from support.cluster import Cluster
from support.database import Database

PINGS = 50


@dataclass(frozen=True)
class Link:
    """`host` is a folder with a socket, which stands for the server's."""

    host: str

    def conninfo(self, database: Database) -> str:
        return str(database.conninfo_with(host=self.host))

    def round_trip_ms(self, database: Database) -> float:
        """What the link really adds to a query."""
        return _ping_ms(self.conninfo(database)) - _ping_ms(database.conninfo)


def _ping_ms(conninfo: str) -> float:
    samples = []
    with psycopg.connect(conninfo, autocommit=True) as connection:
        for _ in range(PINGS):
            began = time.perf_counter()
            connection.execute("")
            samples.append((time.perf_counter() - began) * 1000)
    return statistics.median(samples)


@contextlib.contextmanager
def delayed(cluster: Cluster, program: Path, round_trip_ms: int) -> Iterator[Link]:
    host, port = cluster.address
    name = f".s.PGSQL.{port}"
    with tempfile.TemporaryDirectory(prefix="settle-link-") as folder, subprocess.Popen(
            [program, Path(folder, name), Path(host, name), str(round_trip_ms * 1000)],
            stdout=subprocess.PIPE) as process:
        try:
            if not process.stdout or not process.stdout.readline():
                raise RuntimeError("the link did not start")
            yield Link(folder)
        finally:
            process.kill()
