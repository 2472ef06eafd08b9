"""A wall clock that a test can set, for the processes that are given its `env`."""

import atexit
import functools
import os
import shutil
import struct
import subprocess
import tempfile
from pathlib import Path

HOUR = 3600
DAY = 24 * HOUR


@functools.cache
def _library():
    """In a folder that PostgreSQL's Unix user can read."""
    folder = Path(tempfile.mkdtemp(prefix="settle-clock-"))
    atexit.register(shutil.rmtree, folder)
    folder.chmod(0o755)
    subprocess.run(["cc", "-shared", "-fPIC", "-D_GNU_SOURCE", "-o", folder / "clock.so",
                    Path(__file__).parent / "preload/clock.c"], check=True)
    return folder / "clock.so"


class Clock:
    """It runs `ahead` seconds ahead of the machine's, which is never touched.

        clock = Clock(-HOUR)
        start_daemon(env=clock.env)    # or new_cluster(env=...), cli(..., env=...)
        clock.step(2 * HOUR)
    """

    def __init__(self, ahead=0):
        file, self._path = tempfile.mkstemp(dir=_library().parent)
        os.fchmod(file, 0o644)
        os.close(file)
        self.ahead = 0
        self.step(ahead)
        sanitizer = os.environ.get("ASAN_OPTIONS", "") + ":verify_asan_link_order=0"
        self.env = {"LD_PRELOAD": _library(), "CLOCK_SHIFT": self._path, "ASAN_OPTIONS": sanitizer}

    def step(self, seconds):
        self.ahead += seconds
        with open(self._path, "r+b") as file:
            file.write(struct.pack("q", self.ahead))
