"""The benchmark's PostgreSQL server, and the database and daemon of one trial."""

import contextlib
import ctypes
import json
import os
import re
import subprocess
import tempfile
import time
import uuid
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from support.cluster import OWNER, Cluster, pg_bin
from support.daemon import Daemon
from support.database import Database
from support.process import as_user

INSERT = "INSERT INTO effect(n) VALUES ($1)"
# The same work, in a statement that is no bare insert.
CALLING_INSERT = "INSERT INTO effect(n) VALUES (abs($1::int))"
TIMEOUT_S = 1200


class WrongResult(Exception):
    """The work was not done exactly once, so its speed means nothing."""


@contextlib.contextmanager
def durable_cluster() -> Iterator[Cluster]:
    """A server with PostgreSQL's defaults, fsync included, and 1 GB of shared buffers."""
    with contextlib.closing(Cluster()) as cluster:
        # The tests' clusters trade durability and speed under load for a quick start.
        cluster.stop()
        subprocess.run([*as_user(OWNER), pg_bin() / "pg_resetwal", "--wal-segsize=16",
                        cluster.data], check=True, cwd="/", stdout=subprocess.DEVNULL)
        cluster.settings = {name: cluster.settings[name]
                            for name in ("unix_socket_directories", "port", "listen_addresses")}
        cluster.start(shared_buffers="1GB")
        yield cluster


@contextlib.contextmanager
def empty_database(cluster: Cluster) -> Iterator[Database]:
    database = cluster.new_database()
    try:
        reset_effects(database)
        yield database
    finally:
        database.drop()


def reset_effects(database: Database) -> None:
    database.sql("DROP TABLE IF EXISTS effect; CREATE TABLE effect"
                 " (id bigserial PRIMARY KEY, n int, at timestamptz DEFAULT now())")
    database.sql("CHECKPOINT", admin=True)


def check_effects(database: Database, jobs: int = 0, groups: int = 0) -> None:
    """The table must hold 1..jobs and, from the load generator, -1..-groups: each of them once."""
    [found] = database.sql(
        "SELECT count(*), count(DISTINCT n) FILTER (WHERE n BETWEEN %s AND %s AND n <> 0)"
        " FROM effect", -groups, jobs)
    if found != (jobs + groups, jobs + groups):
        raise WrongResult(f"expected {jobs + groups} effects, each once, but the table has "
                          f"{found[0]} rows with {found[1]} of them")


def copy_group(database: Database, key: str, copies: int, first: int = 1,
               scattered: bool = False) -> None:
    """The copies are numbered from `first`. `scattered` keys are random, and slower to store."""
    count = "SELECT count(*) FROM settle.progress"
    before = database.value(count)
    database.sql((Path(__file__).parent / "copy_group.sql").read_text())
    database.sql("CALL pg_temp.copy_group(%s, %s::int, %s::int, %s)", key, first, copies, scattered)
    if database.value(count) != before + copies:
        raise WrongResult(f"the group {key} was not copied {copies} times")


def each_entry(jobs: int, batch: int | str = 1, sql: str = INSERT) -> dict[str, object]:
    return {"sql": sql, "each": [[n] for n in range(1, jobs + 1)], "batch": batch}


def range_entry(jobs: int, batch: int = 1) -> dict[str, object]:
    return {"sql": "INSERT INTO effect(n) VALUES (least($1::int, $2::int))",
            "range": {"from": 1, "to": jobs, "step": 1}, "batch": batch}


def submission(entry: dict[str, object], **fields: object) -> bytes:
    group: dict[str, object] = {"key": uuid.uuid4().hex, "jobs": [entry], **fields}
    params = {"group": group, "limit": 0}
    request = {"jsonrpc": "2.0", "id": 0, "method": "submit", "params": params}
    return json.dumps(request, separators=(",", ":")).encode() + b"\n"


@dataclass
class Trial:
    """A fresh daemon with default settings, logging to a file."""

    database: Database
    daemon: Daemon
    generator: Path
    address: str | None = None  # for the generator, in place of the socket

    @property
    def pid(self) -> int:
        assert self.daemon.process is not None
        return int(self.daemon.process.pid)

    def submit(self, message: bytes, jobs: int) -> float:
        """Returns the seconds until the group was reported settled."""
        client = self.daemon.client(timeout=TIMEOUT_S)
        began = time.perf_counter()
        client.write(message)
        report = client.receive(0)
        seconds = time.perf_counter() - began
        if not report.settled or report.counts.applied != jobs:
            raise WrongResult(f"expected {jobs} jobs applied, but the report is {report}")
        return seconds

    def start_load(self, *arguments: object) -> "subprocess.Popen[str]":
        address = self.address or self.daemon.socket
        command = [str(part) for part in (self.generator, address, *arguments)]
        return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True,
                                pipesize=1024 * 1024)

    def finish_load(self, process: "subprocess.Popen[str]") -> list[float]:
        """Returns its samples, in milliseconds."""
        output, _ = process.communicate(timeout=TIMEOUT_S)
        if process.returncode != 0:
            raise WrongResult("the load generator did not get the answers it expected")
        return [float(line) for line in output.split()]

    def load(self, *arguments: object) -> list[float]:
        return self.finish_load(self.start_load(*arguments))

    def memory_mib(self, field: str) -> float:
        """VmRSS is what is resident now, and VmHWM the most that has been."""
        status = Path(f"/proc/{self.pid}/status").read_text()
        return int(re.findall(rf"{field}:\s*(\d+) kB", status)[0]) / 1024

    def cpu_seconds(self) -> float:
        clock = ctypes.c_int()
        ctypes.CDLL(None).clock_getcpuclockid(self.pid, ctypes.byref(clock))
        return time.clock_gettime(clock.value)

    def server_cpu_seconds(self) -> float:
        """Of the postmaster and its children, living and ended."""
        postmaster = self.database.server.process.pid
        ticks = 0
        for path in Path("/proc").glob("[0-9]*/stat"):
            with contextlib.suppress(OSError):
                fields = path.read_text().rpartition(")")[2].split()
                if postmaster in (int(path.parent.name), int(fields[1])):
                    ticks += sum(int(field) for field in fields[11:15])
        return ticks / os.sysconf("SC_CLK_TCK")

    def wal_bytes(self) -> int:
        return int(self.database.value("SELECT pg_current_wal_insert_lsn() - '0/0'"))


@contextlib.contextmanager
def trial_on(database: Database, generator: Path, config: str = "",
             conninfo: str | None = None, **settings: object) -> Iterator[Trial]:
    with tempfile.TemporaryDirectory(prefix="settle-bench-") as folder:
        daemon = Daemon(Path(folder) / "daemon", conninfo or database.conninfo, config,
                        drain_timeout=None, **settings)
        try:
            with contextlib.closing(daemon):
                yield Trial(database, daemon.start(), generator)
        except Exception:
            print(f"The daemon's log ends:\n{daemon.log()[-4000:]}")
            raise
