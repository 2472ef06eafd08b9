"""`settle migrate` against a loop of psql, over many schemas."""

import subprocess
import tempfile
import time
from pathlib import Path

from support.cluster import pg_bin
from support.database import Database
from support.process import BUILD

from .figures import Figure, Target
from .rig import Trial, WrongResult

# In turn. {table} is the one that the last CREATE TABLE has made.
FILES = ["CREATE TABLE {table} (id bigint PRIMARY KEY, name text);",
         "ALTER TABLE {table} ADD at timestamptz;",
         "CREATE INDEX ON {table} (at);",
         "INSERT INTO {table} VALUES (1, 'first');",
         "ALTER TABLE {table} ADD CHECK (id > 0);"]


def _write(folder: Path, count: int) -> list[Path]:
    paths = [folder / f"{number + 1:03}_step.sql" for number in range(count)]
    for number, path in enumerate(paths):
        path.write_text(FILES[number % len(FILES)].format(table=f"t{number // len(FILES)}") + "\n")
    return paths


def _make_schemas(database: Database, prefix: str, count: int) -> list[str]:
    names = [f"{prefix}_{number}" for number in range(count)]
    database.sql("".join(f"CREATE SCHEMA {name};" for name in names))
    database.sql("CHECKPOINT", admin=True)
    return names


def _seconds(*command: object) -> float:
    began = time.perf_counter()
    subprocess.run([str(word) for word in command], check=True, stdout=subprocess.DEVNULL)
    return time.perf_counter() - began


def _columns(database: Database, prefix: str) -> int:
    return int(database.value(
        "SELECT count(*) FROM pg_attribute JOIN pg_class c ON c.oid = attrelid"
        " WHERE starts_with(c.relnamespace::regnamespace::text, %s)", prefix))


def figures(trial: Trial, schemas: int, files: int) -> list[Figure]:
    database = trial.database
    with tempfile.TemporaryDirectory(prefix="settle-bench-") as folder:
        paths = _write(Path(folder), files)
        migrate = (BUILD / "settle", "migrate", folder, "--schemas", "ours_*", "--quiet",
                   "--socket", trial.daemon.socket)
        _make_schemas(database, "ours", schemas)
        ours = _seconds(*migrate)
        again = _seconds(*migrate)
        loop = sum(_seconds(pg_bin() / "psql", "-Xq1", "-vON_ERROR_STOP=1", "-f", path,
                            database.conninfo_with(options=f"-c search_path={schema}"))
                   for schema in _make_schemas(database, "loop", schemas) for path in paths)
    if _columns(database, "ours") != _columns(database, "loop"):
        raise WrongResult("the schemas that Settle has migrated differ from those of psql")
    return [Figure("settle migrate, s", ours), Figure("a psql for each file, s", loop),
            Figure("times as fast", loop / ours, Target(3, at_least=True)),
            Figure("with nothing to do, s", again, Target(2))]
