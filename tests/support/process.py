"""Where the programs are, starting them, and waiting for conditions."""

import errno
import os
import pwd
import random
import re
import socket
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("SETTLE_BUILD", ROOT / "build")).resolve()

# Only a failing test waits this long, so it can be generous to a loaded machine.
TIMEOUT_S = 30

SANITIZER_REPORT = re.compile(r"^==\d+==.*Sanitizer|^\S+:\d+:\d+: runtime error: ", re.MULTILINE)

# The parent-death signal follows the thread that forked, so one lasting thread forks them all.
_forker = ThreadPoolExecutor(1)


def wait_until(condition, what=None, timeout=TIMEOUT_S):
    """Returns the first true value of condition(); fails, naming `what`, if none comes."""
    deadline = time.monotonic() + timeout
    pause = 0.002
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise AssertionError(f"waited {timeout}s for {what or condition}")
        time.sleep(pause)
        pause = min(pause * 1.5, 0.05)
    return value


def environment(extra=None):
    """Our environment in UTC and without libpq's and Settle's variables, plus `extra` (None unsets
    one)."""
    env = {k: v for k, v in os.environ.items() if not k.startswith(("PG", "SETTLE_"))}
    for name in ("NOTIFY_SOCKET", "JOURNAL_STREAM", "NO_COLOR"):
        env.pop(name, None)
    env.setdefault("UBSAN_OPTIONS", "print_stacktrace=1")
    env["TZ"] = "UTC0"
    env.update(extra or {})
    return {k: str(v) for k, v in env.items() if v is not None}


def as_user(user):
    """The prefix that runs a command as another Unix user, which takes root. None: as we are."""
    if user is None:
        return []
    return ["setpriv", "--reuid", user, "--regid", str(_group_of(user)), "--init-groups"]


def _group_of(user):
    return pwd.getpwnam(user).pw_gid


def spawn(command, user=None, death_signal="KILL", **options):
    """subprocess.Popen for a child that does not outlive us, even if we are killed."""
    prefix = (as_user(user) or ["setpriv"]) + ["--pdeathsig", death_signal]
    return _forker.submit(subprocess.Popen, prefix + [str(c) for c in command], **options).result()


def free_port():
    """A loopback port that is free, below the range that the kernel gives to clients."""
    while True:
        port = random.SystemRandom().randrange(10000, 32000)
        with socket.socket() as probe:
            try:
                probe.bind(("127.0.0.1", port))
            except OSError as error:
                if error.errno != errno.EADDRINUSE:
                    raise
            else:
                return port
