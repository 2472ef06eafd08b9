"""The benchmark's job through pgbench, graphile-worker and pg-boss, each in an empty database."""

import re
import subprocess
from pathlib import Path

from support.cluster import Cluster, pg_bin
from support.database import Database
from support.process import environment

from .links import Link
from .rig import TIMEOUT_S, check_effects, empty_database

# Each client counts its own transactions in `done`, so that every effect has its own number.
PGBENCH_SCRIPT = r"""
\set done :done + 1
\set n :client_id * :share + :done
INSERT INTO effect(n) VALUES (:n);
"""


def _output(database: Database, *command: object, script: str = "",
            link: Link | None = None) -> str:
    host, port = database.server.address
    env = environment({"PGHOST": link.host if link else host, "PGPORT": port,
                       "PGUSER": database.role, "PGDATABASE": database.name})
    return subprocess.run([str(part) for part in command], env=env, input=script, text=True,
                          stdout=subprocess.PIPE, check=True, timeout=TIMEOUT_S).stdout


def pgbench_rate(cluster: Cluster, jobs: int, clients: int) -> float:
    """The bare prepared statement: no queue and no journal."""
    share = max(jobs // clients, 1)
    with empty_database(cluster) as database:
        output = _output(database, pg_bin() / "pgbench", "--no-vacuum", "--protocol=prepared",
                         f"--client={clients}", f"--jobs={min(clients, 2)}",
                         f"--transactions={share}", f"--define=share={share}", "--define=done=0",
                         "--file=-", script=PGBENCH_SCRIPT)
        check_effects(database, share * clients)
    return float(re.findall(r"tps = ([\d.]+)", output)[0])


def queue_figure(cluster: Cluster, driver: Path, measure: str, jobs: int,
                 link: Link | None = None) -> float:
    """What peers.mjs prints for `measure`."""
    with empty_database(cluster) as database:
        output = _output(database, "node", driver, measure, jobs, link=link)
        check_effects(database, jobs)
    return float(output)
