"""Runs the `settle` command."""

import re
import subprocess

from .process import BUILD, TIMEOUT_S, SANITIZER_REPORT, environment, spawn
from .rpc import parse


class Result(subprocess.CompletedProcess):
    """`returncode`, `stdout` and `stderr` (text), and `json`: standard output, parsed."""

    @property
    def json(self):
        return parse(self.stdout)

    @property
    def effects_line(self):
        """A report's last line, without the rows changed and the time taken that it ends with."""
        return re.fullmatch(r"(.*) Rows changed.* Time (taken|so far): \S+\.",
                            self.stdout.splitlines()[-1])[1]


class Command:
    """`settle`, with SETTLE_SOCKET naming `socket`, run in the folder `cwd`.

        assert cli("run", "-k", "g", "-c", "SELECT 1", "--json", expect=0).json.settled

        running = cli.start("wait", "g")
        running.send_signal(signal.SIGINT)
        result = cli.finish(running)
    """

    def __init__(self, socket, cwd):
        self.socket = socket
        self.cwd = cwd
        self._started = []

    def start(self, *args, env=None, **options):
        """Returns a subprocess.Popen, to which `options` go; its streams are pipes of bytes."""
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        env = environment({"SETTLE_SOCKET": self.socket} | (env or {}))
        # If the tests run under nohup, settle would inherit that and ignore a hangup.
        command = ["env", "--default-signal=HUP", BUILD / "settle", *args]
        self._started.append(spawn(command, env=env, **{"cwd": self.cwd} | pipes | options))
        return self._started[-1]

    def finish(self, process, input=None, expect=None):
        """Feeds it `input` (text or bytes) and returns its Result. `expect` is an exit status."""
        data = input.encode() if isinstance(input, str) else input
        streams = process.communicate(data, TIMEOUT_S)
        result = Result(process.args, process.returncode,
                        *[(s or b"").decode(errors="surrogateescape") for s in streams])
        assert not SANITIZER_REPORT.search(result.stderr), result.stderr
        assert expect in (None, result.returncode), (
            f"settle exited with {result.returncode}\n{result.stdout}{result.stderr}")
        return result

    def __call__(self, *args, input=None, expect=None, **options):
        return self.finish(self.start(*args, **options), input, expect)

    def close(self):
        for process in self._started:
            with process:
                process.kill()
