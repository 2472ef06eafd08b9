"""Runs `settle` on a pseudo-terminal, as a person would."""

import fcntl
import os
import re
import select
import struct
import termios

from .process import wait_until

ESCAPE = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")


class Terminal:
    """`settle` with all three streams on one terminal. `output` is all that it has written."""

    def __init__(self, cli, *args, columns=100, env=None):
        self.master, self.device = os.openpty()
        fcntl.ioctl(self.device, termios.TIOCSWINSZ, struct.pack("HHHH", 24, columns, 0, 0))
        streams = dict.fromkeys(("stdin", "stdout", "stderr"), self.device)
        self.process = cli.start(*args, env={"TERM": "xterm", "NO_COLOR": None} | (env or {}),
                                 **streams)
        self._bytes = b""

    def __enter__(self):
        return self

    def __exit__(self, *_):
        os.close(self.master)
        os.close(self.device)

    @property
    def output(self):
        while select.select([self.master], [], [], 0)[0]:
            self._bytes += os.read(self.master, 65536)
        return self._bytes.decode(errors="replace")

    @property
    def text(self):
        """`output` without its escape sequences."""
        return ESCAPE.sub("", self.output)

    def wait_for(self, pattern):
        return wait_until(lambda: re.search(pattern, self.text), f"{pattern!r} on the terminal")

    def type(self, keys):
        os.write(self.master, keys.encode())

    def wait_for_exit(self):
        # Reading keeps it from blocking on a full terminal.
        wait_until(lambda: (self.output, self.process.poll())[1] is not None, "settle to exit")
        return self.process.returncode


def read_until(stream, text):
    """Reads a process's pipe until `text` has come, and returns all that was read."""
    seen = bytearray()

    def has_come():
        while select.select([stream], [], [], 0)[0] and (more := os.read(stream.fileno(), 65536)):
            seen.extend(more)
        return text.encode() in seen
    wait_until(has_come, f"{text!r} from the process")
    return seen.decode()
