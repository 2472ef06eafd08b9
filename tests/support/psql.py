"""PostgreSQL's own client programs, as the measure of what a SQL file means."""

import re
import subprocess

from .cluster import pg_bin
from .process import PATIENCE_S, environment


def _run(program, *args):
    done = subprocess.run([pg_bin() / program, *args], capture_output=True, timeout=PATIENCE_S,
                          env=environment({"PGCLIENTENCODING": "UTF8"}))
    assert done.returncode == 0, done.stderr.decode(errors="replace")
    return done.stdout


def psql(db, path, *flags):
    """Runs the file, which must succeed, in one transaction."""
    _run("psql", "-X", "-1", "-v", "ON_ERROR_STOP=1", *flags, "-f", path, db.conninfo)


def whole_dump(db, *flags):
    return _run("pg_dump", *flags, db.conninfo)


def pg_dump(db, *flags):
    """The bytes of a dump, without Settle's schema and the tests' effects."""
    return whole_dump(db, "--exclude-schema=settle", "--exclude-table-data=effects", *flags)


def contents(db, *flags):
    """A dump that can be compared with another."""
    return re.sub(r"(?m)^\\(un)?restrict .*", "", pg_dump(db, "--encoding=UTF8", *flags).decode())
