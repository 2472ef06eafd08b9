"""A JSON-RPC client for the daemon's socket, written apart from libsettle."""

import contextlib
import itertools
import json
import socket
import uuid

import pytest

from .process import TIMEOUT_S, wait_until


class Object(dict):
    """A JSON object whose members also read as attributes: report.jobs[0].effect."""

    def __getattr__(self, name):
        try:
            return self[name]
        except KeyError:
            raise AttributeError(f"no member {name!r} in {self}") from None


def parse(text):
    return json.loads(text, object_hook=Object)


class RpcError(Exception):
    """An error answer: `code` is error.data.code, `number` is error.code."""

    def __init__(self, error):
        self.number = error["code"]
        self.message = error["message"]
        self.data = error.get("data", {})
        self.code = self.data.get("code")
        super().__init__(f"{self.code}: {self.message}")


@contextlib.contextmanager
def refused(code, naming=""):
    """Expects the block to get the error `code`, with `naming` in its message."""
    with pytest.raises(RpcError) as caught:
        yield
    assert caught.value.code == code, caught.value
    assert naming in caught.value.message


def events_until_settled(client, key=None):
    """The next events of a `watch`, up to the `settled` of that group or, without a key, of any."""
    events = [client.next_event()]
    while events[-1].event != "settled" or key not in (None, events[-1].key):
        events.append(client.next_event())
    return events


class Client:
    """One connection, for one thread. A closed connection raises ConnectionError."""

    def __init__(self, path, timeout=TIMEOUT_S):
        self.socket = socket.socket(socket.AF_UNIX)
        self.socket.settimeout(timeout)
        try:
            self.socket.connect(str(path))
        except OSError:
            self.socket.close()
            raise
        self._lines = self.socket.makefile("rb")
        self._ids = itertools.count(1)
        self._answers = {}
        self._events = []

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()

    def close(self):
        self._lines.close()
        self.socket.close()

    def write(self, data):
        """Sends bytes as they are: add the newline."""
        self.socket.sendall(data)

    def read_line(self):
        """The next message, as bytes."""
        line = self._lines.readline()
        if not line.endswith(b"\n"):
            raise ConnectionError("the daemon closed the connection")
        return line

    def read(self):
        """The next message, parsed."""
        return parse(self.read_line())

    def send(self, method, /, **params):
        """Sends a request without waiting, and returns its id for receive()."""
        request = {"jsonrpc": "2.0", "id": next(self._ids), "method": method, "params": params}
        self.write(json.dumps(request).encode() + b"\n")
        return request["id"]

    def _take_message(self):
        message = self.read()
        if "id" not in message:
            self._events.append(message.params)
        elif message.id is None:
            raise RpcError(message.error)
        else:
            self._answers[message.id] = message

    def receive(self, request):
        """The result of a request that was sent; raises RpcError for an error."""
        while request not in self._answers:
            self._take_message()
        answer = self._answers.pop(request)
        if "error" in answer:
            raise RpcError(answer.error)
        return answer.result

    def is_answered(self, request):
        """Whether the answer came before that to an `info` that is asked now."""
        self.info()
        return request in self._answers

    def next_event(self):
        """The next event of a `watch`."""
        while not self._events:
            self._take_message()
        return self._events.pop(0)

    def take_events(self):
        """The events that came before the answer to an `info` that is asked now."""
        self.info()
        events, self._events = self._events, []
        return events

    def call(self, method, /, **params):
        return self.receive(self.send(method, **params))

    def submit(self, group, **params):
        return self.call("submit", group=group, **params)

    def wait(self, key, **params):
        return self.call("wait", key=key, **params)

    def status(self, key, **params):
        return self.call("status", key=key, **params)

    def abort(self, key, **params):
        return self.call("abort", key=key, **params)

    def info(self, **params):
        return self.call("info", **params)

    def start(self, group, **params):
        """Submits without waiting for more than acceptance."""
        return self.submit(group, wait="accepted", **params)

    def run_another_group(self, **fields):
        """Runs a new one-job group to its end: by then, any job that could start has."""
        job = {"sql": "SELECT 1", "read_only": True}
        report = self.submit({"key": f"another-{uuid.uuid4()}", "jobs": [job], **fields})
        assert report.verdict == "fulfilled", report

    def insist(self, method, /, **params):
        """call(), repeated for as long as the daemon answers `unavailable`."""
        def answer():
            try:
                return [self.call(method, **params)]
            except RpcError as error:
                if error.code != "unavailable":
                    raise
        return wait_until(answer, f"{method} to be available")[0]

    def status_when(self, key, condition):
        """The first report of the group for which condition(report) is true."""
        reports = [None]

        def holds():
            reports[0] = self.insist("status", key=key)
            return condition(reports[0])
        try:
            wait_until(holds, f"the report of {key} to change")
        except AssertionError as error:
            raise AssertionError(f"{error}; the last was {reports[0]}") from None
        return reports[0]

    def wait_for_reason(self, key, text):
        """Waits until `text` is in one of the reasons why the group waits."""
        self.status_when(key, lambda report: any(text in w.message for w in report.waiting_for))
