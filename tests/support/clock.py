"""A wall clock that a test can set, for the processes that are given its `env`."""

import os
import struct
import tempfile

from .preloading import library, preload_env

HOUR = 3600
DAY = 24 * HOUR


class Clock:
    """It runs `ahead` seconds ahead of the machine's, which is never touched.

        clock = Clock(-HOUR)
        start_daemon(env=clock.env)    # or new_cluster(env=...), cli(..., env=...)
        clock.step(2 * HOUR)
    """

    def __init__(self, ahead=0):
        file, self._path = tempfile.mkstemp(dir=library("clock").parent)
        os.fchmod(file, 0o644)
        os.close(file)
        self.ahead = 0
        self.step(ahead)
        self.env = preload_env("clock") | {"CLOCK_SHIFT": self._path}

    def step(self, seconds):
        self.ahead += seconds
        with open(self._path, "r+b") as file:
            file.write(struct.pack("q", self.ahead))
