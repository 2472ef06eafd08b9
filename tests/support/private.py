"""Runs the `settle` command with --database, and finds the private daemon that it starts."""

from pathlib import Path

from .process import wait_until


class Private:
    """Like Command, with --database naming `db`. The password is in the environment.

        private("run", "-k", "g", "-c", "SELECT 1", expect=0)
    """

    def __init__(self, command, db):
        self.command = command
        self.conninfo = db.conninfo_with(password=None)
        self.env = {"PGPASSWORD": db.server.password}
        self.finish = command.finish

    def start(self, *args, database=None, env=None, **options):
        conninfo = self.conninfo if database is None else database
        return self.command.start("--database", conninfo, *args, env=self.env | (env or {}),
                                  **options)

    def __call__(self, *args, input=None, expect=None, **options):
        return self.finish(self.start(*args, **options), input, expect)


def _state_and_parent(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[:2]
    except OSError:
        return "Z", None


def is_running(pid):
    return _state_and_parent(pid)[0] != "Z"


def daemon_of(process):
    """The pid of a command's private daemon."""
    def find():
        return next((int(path.name) for path in Path("/proc").glob("[0-9]*")
                     if _state_and_parent(path.name)[1] == str(process.pid)
                     and is_running(path.name)), None)
    return wait_until(find, "a private daemon")
