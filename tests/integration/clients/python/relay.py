"""A relay between a client and a daemon, which holds, loses or answers chosen requests."""

import contextlib
import re
import socket
import threading

from support.process import TIMEOUT_S


class Trap:
    """Catches the next request of a method.

    "hold" keeps the request until release(), even if its client has left by then. "mute" passes it
    on and withholds the answer; "cut" also closes the connection. Bytes are sent as the answer.
    """

    def __init__(self, method, action):
        self.method, self.action = method, action
        self.sprung, self.released, self.answered = (threading.Event() for _ in range(3))

    def wait(self):
        assert self.sprung.wait(TIMEOUT_S), f"no {self.method} came"

    def release(self):
        """Delivers the request, and waits until the daemon has answered it."""
        self.released.set()
        assert self.answered.wait(TIMEOUT_S)


class Relay:
    """`address` stands for the daemon's. `methods` lists the requests that have come."""

    def __init__(self, address, path):
        self.methods, self.connections = [], 0
        self._traps, self._all_traps, self._sockets = [], [], []
        self._is_http = address.startswith("http")
        if self._is_http:
            self._daemon = socket.AF_INET, ("127.0.0.1", int(address.rpartition(":")[2]))
            self._listener = socket.create_server(("127.0.0.1", 0))
            self.address = f"http://127.0.0.1:{self._listener.getsockname()[1]}"
        else:
            self._daemon = socket.AF_UNIX, address
            self._listener = socket.create_server(str(path), family=socket.AF_UNIX)
            self.address = str(path)
        _in_background(self._accept)

    def trap(self, method, action):
        trap = Trap(method, action)
        self._traps.append(trap)
        self._all_traps.append(trap)
        return trap

    def cut(self):
        for side in list(self._sockets):
            _shut(side)

    def close(self):
        _shut(self._listener)
        self.cut()
        for trap in self._all_traps:
            trap.released.set()
        for side in [self._listener, *self._sockets]:
            side.close()

    def _accept(self):
        while True:
            client, _ = self._listener.accept()
            self.connections += 1
            self._sockets.append(client)
            _in_background(self._serve, client)

    def _serve(self, client):
        daemon, sprung = socket.socket(self._daemon[0]), []
        self._sockets.append(daemon)
        try:
            daemon.connect(self._daemon[1])
            _in_background(self._pass_answers, daemon, client, sprung)
            with client.makefile("rb") as source:
                while request := self._read_request(source):
                    self._pass_request(request, client, daemon, sprung)
        finally:
            _shut(client)
            _shut(daemon)

    def _read_request(self, source):
        request = line = source.readline()
        while self._is_http and line.strip():
            request += (line := source.readline())
        if length := self._is_http and re.search(rb"Content-Length: (\d+)", request):
            request += source.read(int(length[1]))
        return request

    def _pass_request(self, request, client, daemon, sprung):
        method = re.search(rb'"method":"(\w+)"', request)[1].decode()
        self.methods.append(method)
        trap = next((trap for trap in self._traps if trap.method == method), None)
        if trap is None:
            return daemon.sendall(request)
        self._traps.remove(trap)
        if isinstance(trap.action, bytes):
            client.sendall(trap.action)
            return trap.sprung.set()
        sprung.append(trap)
        if trap.action == "hold":
            trap.sprung.set()
            trap.released.wait()
        daemon.sendall(request)
        trap.answered.wait(TIMEOUT_S)

    def _pass_answers(self, daemon, client, sprung):
        try:
            while data := daemon.recv(1 << 16):
                if not sprung:
                    client.sendall(data)
                    continue
                trap = sprung[0]
                trap.answered.set()
                trap.sprung.set()
                if trap.action == "cut":
                    return
                if trap.action == "hold":
                    client.sendall(data)
                    sprung.clear()
        finally:
            _shut(client)


def _in_background(function, *args):
    def run():
        with contextlib.suppress(OSError):
            function(*args)
    threading.Thread(target=run, daemon=True).start()


def _shut(side):
    with contextlib.suppress(OSError):
        side.shutdown(socket.SHUT_RDWR)
