"""A backfill against a hand-written keyset loop with the same chunks."""

import time
import uuid

from support.database import Database

from .figures import Figure, Target
from .rig import TIMEOUT_S, Trial, WrongResult

UPDATE = "UPDATE walked SET n = n + 1 WHERE "


def _fill(database: Database, rows: int) -> None:
    database.sql(f"""DROP TABLE IF EXISTS walked;
        CREATE TABLE walked WITH (autovacuum_enabled = off) AS
            SELECT id * 3 AS id, 0 AS n FROM generate_series(1::bigint, {rows}) id;
        ALTER TABLE walked ADD PRIMARY KEY (id)""")
    database.sql("VACUUM ANALYZE walked")
    database.sql("CHECKPOINT", admin=True)


def _check(database: Database, rows: int) -> None:
    found = database.sql("SELECT n, count(*) FROM walked GROUP BY n")
    if found != [(1, rows)]:
        raise WrongResult(f"expected {rows} rows changed once, but the counts are {found}")


def _loop_seconds(database: Database, sizes: list[int]) -> float:
    with database.connect() as connection:
        began = time.perf_counter()
        low = 0
        for size in sizes:
            [(high,)] = connection.execute(
                "SELECT id FROM walked WHERE id > %s ORDER BY id OFFSET %s LIMIT 1",
                (low, size - 1))
            connection.execute(UPDATE + "id > %s AND id <= %s", (low, high))
            low = high
        return time.perf_counter() - began


def figures(trial: Trial, rows: int, chunk: int | None) -> list[Figure]:
    database = trial.database
    key = uuid.uuid4().hex
    entry = {"sql": UPDATE + "{chunk}", "table": {"name": "walked", "chunk": chunk}}
    _fill(database, rows)
    began = time.perf_counter()
    trial.daemon.client(timeout=TIMEOUT_S).submit(
        {"key": key, "jobs": [entry], "mode": "all_settled", "concurrency": 1}, limit=0)
    ours = time.perf_counter() - began
    memory = trial.memory_mib("VmHWM")
    _check(database, rows)
    of_group = "FROM settle.journal JOIN settle.groups USING (group_id) WHERE key = %s"
    sizes = database.column(f"SELECT row_count {of_group} ORDER BY index", key)
    first = database.value(
        f"SELECT extract(epoch FROM min(committed_at - accepted_at))::float8 {of_group}", key)
    _fill(database, rows)
    loop = _loop_seconds(database, sizes)
    _check(database, rows)
    name = f"chunks of {chunk:,}" if chunk else "sized by time"
    return [Figure(f"{name}, s", ours),
            Figure(f"{name}, times the loop", ours / loop, Target(1.15)),
            Figure(f"{name}, until the first commit, s", first, Target(2)),
            Figure(f"{name}, peak resident, MiB", memory, Target(32))]
