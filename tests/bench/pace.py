"""How evenly a rate spaces its starts, by the server's clock."""

import uuid

from support.daemon import Daemon
from support.database import Database

from .figures import Figure, Target, percentile
from .rig import TIMEOUT_S, check_effects, each_entry, reset_effects

RATE = 1000
SECTIONS = f"queue paced {{ rate = {RATE} }} queue tenants {{ tenant_rate = {RATE} }}"
KINDS: dict[str, dict[str, object]] = {
    "a group's": {"rate": RATE}, "a queue's": {"queue": "paced"},
    "a tenant's": {"queue": "tenants", "tenant": "a"}}


def figures(daemon: Daemon, database: Database, jobs: int) -> list[Figure]:
    daemon.reload(SECTIONS)
    found = []
    for kind, fields in KINDS.items():
        reset_effects(database)
        group: dict[str, object] = {"key": uuid.uuid4().hex, "jobs": [each_entry(jobs)], **fields}
        daemon.client(timeout=TIMEOUT_S).submit(group, limit=0)
        check_effects(database, jobs)
        gaps = database.column("SELECT extract(epoch FROM at - lag(at) OVER (ORDER BY at))::float8"
                               " * 1000 FROM effect ORDER BY at OFFSET 1")
        found += [Figure(f"{kind}, starts/s", 1000 * len(gaps) / sum(gaps),
                         Target(0.95 * RATE, at_least=True)),
                  Figure(f"{kind} gaps, p10, ms", percentile(gaps, 10), Target(0.5, at_least=True)),
                  Figure(f"{kind} gaps, p90, ms", percentile(gaps, 90), Target(1.5))]
    return found
