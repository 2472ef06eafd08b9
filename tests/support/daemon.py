"""A settled process, its configuration file and its log."""

import json
import signal
import subprocess

from .process import BUILD, TIMEOUT_S, SANITIZER_REPORT, environment, spawn, wait_until
from .rpc import Client


def quoted(text):
    """A string for settled.conf, in which nothing is expanded."""
    return "'" + str(text).replace("\\", "\\\\").replace("'", "\\'") + "'"


def target(name, conninfo, connections=None):
    """The configuration text of a target."""
    limit = "" if connections is None else f" connections = {connections}"
    return f"target {name} {{ database = {quoted(conninfo)}{limit} }}\n"


class Daemon:
    """A daemon with its files in `folder`: `config_path`, `socket`, `log_path`.

    `settings` are lines of settled.conf (None leaves one out) and `config` is text after them.
    `args` follow --config FILE on the command line, and `prefix` is a command to run it under.
    """

    def __init__(self, folder, database, config="", args=(), env=None, prefix=(), **settings):
        folder.mkdir()
        self.config_path = folder / "settled.conf"
        self.log_path = folder / "log"
        self.settings = {"database": database, "socket": folder / "settle.sock",
                         "drain_timeout": "100ms"} | settings
        self.socket = self.settings["socket"]
        self.command = [*prefix, BUILD / "settled", "--config", self.config_path, *args]
        self.env = environment(env)
        self.process = None
        self._end_was_expected = True
        self._clients = []
        self.configure(config)

    def configure(self, config="", **settings):
        """Rewrites the configuration file, for the next start() or a SIGHUP."""
        self.settings |= settings
        lines = [f"{name} = {json.dumps(v) if isinstance(v, (int, float)) else quoted(v)}\n"
                 for name, v in self.settings.items() if v is not None]
        self.config_path.write_text("".join(lines) + config)

    def start(self, wait="healthy"):
        """Starts it, or starts it again. `wait` is "healthy", "listening" or None."""
        assert self._end_was_expected, "the last process is running, or ended by itself"
        with open(self.log_path, "ab") as log:
            self.process = spawn(self.command, env=self.env, stdin=subprocess.DEVNULL, stdout=log,
                                 stderr=log, start_new_session=True)
        self._end_was_expected = False
        if wait == "healthy":
            self.wait_until_healthy()
        elif wait == "listening":
            wait_until(self._info, "the daemon to listen")
        return self

    def _info(self):
        assert self.process.poll() is None, f"settled exited with {self.process.returncode}"
        try:
            with Client(self.socket) as client:
                return client.info()
        except (FileNotFoundError, ConnectionError):
            return None

    def wait_until_healthy(self, healthy=True):
        wait_until(lambda: (info := self._info()) and info.healthy == healthy,
                   f"info.healthy to be {healthy}")

    def client(self, **options):
        """A new rpc.Client, closed when the test ends."""
        return self.keep(Client(self.socket, **options))

    def keep(self, client):
        """Has the client closed when the test ends."""
        self._clients.append(client)
        return client

    def signal(self, number):
        self.process.send_signal(number)

    def hang_up(self, outcome="reloaded"):
        """SIGHUP, then waits for the log to tell of this outcome."""
        before = self.log().count(f"event={outcome}")
        self.signal(signal.SIGHUP)
        wait_until(lambda: self.log().count(f"event={outcome}") > before, outcome)

    def reload(self, config="", **settings):
        """configure(), then SIGHUP; waits until the new configuration is in force."""
        self.configure(config, **settings)
        self.hang_up()

    def freeze(self):
        self.signal(signal.SIGSTOP)

    def thaw(self):
        self.signal(signal.SIGCONT)

    def wait_for_exit(self, timeout=TIMEOUT_S):
        """Returns the exit status, which the caller is to judge."""
        status = self.process.wait(timeout)
        self._end_was_expected = True
        return status

    def kill(self):
        """kill -9."""
        self.signal(signal.SIGKILL)
        status = self.wait_for_exit()
        assert status == -signal.SIGKILL, f"settled had already exited with {status}"

    def stop(self, timeout=TIMEOUT_S):
        """SIGTERM, after which it must exit with 0."""
        # In this order: a SIGCONT that comes during the exit discards the SIGSTOP with which
        # LeakSanitizer halts the process, and the leak check then waits for ever.
        self.thaw()
        self.signal(signal.SIGTERM)
        status = self.wait_for_exit(timeout)
        assert status == 0, f"settled exited with {status}"

    def kill_and_restart(self):
        """kill -9, then start(); returns a client of the new process."""
        self.kill()
        return self.start().client()

    def log(self):
        """What all its processes have written so far."""
        return self.log_path.read_text(errors="replace")

    def wait_for_log(self, text):
        wait_until(lambda: text in self.log(), f"{text!r} in the log")

    def close(self):
        """Stops it; fails if it ended by itself, does not stop cleanly or tripped a sanitizer."""
        for client in self._clients:
            client.close()
        try:
            if not self._end_was_expected:
                self.stop()
        finally:
            if self.process is not None:
                self.process.kill()
                self.process.wait()
        assert not SANITIZER_REPORT.search(self.log()), "a sanitizer reported on settled"
