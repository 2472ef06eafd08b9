"""Runs the manual's commands, and compares what they print with what it shows."""

import os
import re
import subprocess

from psycopg.conninfo import conninfo_to_dict

from support import BUILD
from support.process import TIMEOUT_S, SANITIZER_REPORT, environment, spawn


class Shell:
    """bash, with `settle` aimed at the daemon, if there is one, and `psql` at the database."""

    def __init__(self, daemon, db, workdir):
        login = conninfo_to_dict(db.conninfo)
        names = {"host": "PGHOST", "port": "PGPORT", "user": "PGUSER", "password": "PGPASSWORD",
                 "dbname": "PGDATABASE"}
        env = {names[name]: value for name, value in login.items() if name in names}
        env |= {"SETTLE_SOCKET": daemon.socket if daemon else workdir / "no.sock",
                "DATABASE_URL": db.conninfo, "PATH": f"{BUILD}:{os.environ['PATH']}"}
        self.options = {"env": environment(env), "cwd": workdir, "stdin": subprocess.DEVNULL,
                        "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}

    def start(self, script):
        return spawn(["bash", "-o", "pipefail", "-c", script.strip()], **self.options)

    def finish(self, process, expect=0):
        output = process.communicate(timeout=TIMEOUT_S)[0].decode()
        assert process.returncode == expect and not SANITIZER_REPORT.search(output), output
        return output

    def __call__(self, script, expect=0):
        return self.finish(self.start(script), expect)

    def dry_run(self, script):
        return self(re.sub(r"settle (run|map|backfill)", r"\g<0> --dry-run", script))


def without_times(text):
    return [re.sub(r"\b[\d.]+ ?(ms|s)\b", "", row).split() for row in text.splitlines()]
