"""Clients of other Unix users, which only root can make."""

import os
import socket
import subprocess
import sys

import pytest

NEEDS_ROOT = pytest.mark.skipif(os.geteuid() != 0, reason="only root can become other users")
SOCKET_GROUP = 61100
CONNECT = "import socket, sys; socket.socket(fileno=int(sys.argv[1])).connect(sys.argv[2])"


def connect_as(daemon, user, groups=(SOCKET_GROUP,), primary=None):
    """A client whose socket was connected by a process of that user."""
    with socket.socket(socket.AF_UNIX) as theirs:
        done = subprocess.run(
            [sys.executable, "-IS", "-c", CONNECT, str(theirs.fileno()), daemon.socket],
            user=user, group=primary or user, extra_groups=groups, pass_fds=[theirs.fileno()],
            cwd="/", capture_output=True, text=True)
        if "PermissionError" in done.stderr:
            raise PermissionError(done.stderr)
        assert done.returncode == 0, done.stderr
        client = daemon.client()
        theirs.setblocking(False)
        os.dup2(theirs.fileno(), client.socket.fileno(), inheritable=False)
    return client
