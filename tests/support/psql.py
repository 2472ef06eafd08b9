"""PostgreSQL's own client programs: psql, pg_dump and the like."""

import re
import subprocess

from .cluster import pg_bin
from .process import TIMEOUT_S, environment


def run(program, *args, input=None):
    """Runs a program that must succeed, and returns the bytes of its standard output."""
    done = subprocess.run([pg_bin() / program, *args], input=input, capture_output=True,
                          timeout=TIMEOUT_S, env=environment({"PGCLIENTENCODING": "UTF8"}))
    assert done.returncode == 0, done.stderr.decode(errors="replace")
    return done.stdout


def psql(db, path, *flags):
    """Runs the file, which must succeed, in one transaction."""
    run("psql", "-X", "-1", "-v", "ON_ERROR_STOP=1", *flags, "-f", path, db.conninfo)


def whole_dump(db, *flags):
    return run("pg_dump", *flags, db.conninfo)


def pg_dump(db, *flags):
    """The bytes of a dump, without Settle's schema and the tests' effects."""
    return whole_dump(db, "--exclude-schema=settle", "--exclude-table-data=effects", *flags)


def contents(db, *flags):
    """A dump that can be compared with another."""
    return re.sub(r"(?m)^\\(un)?restrict .*", "", pg_dump(db, "--encoding=UTF8", *flags).decode())
