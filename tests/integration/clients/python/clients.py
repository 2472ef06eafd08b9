"""Drives both clients from plain test functions."""

import asyncio
import contextlib
import inspect
import threading

import pytest

from settle import OutcomeUnknown, SettleError
from support.process import TIMEOUT_S

every_way = pytest.mark.parametrize("kind, transport", [
    (kind, transport) for kind in ("blocking", "asyncio") for transport in ("socket", "http")])
by_socket = pytest.mark.parametrize("transport", ["socket"])
by_http = pytest.mark.parametrize("transport", ["http"])


class Loop:
    """An event loop in a thread of its own, so that a test can block while its tasks go on."""

    def __init__(self):
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()

    def finish(self, coroutine):
        return asyncio.run_coroutine_threadsafe(coroutine, self._loop).result(TIMEOUT_S)

    def start(self, coroutine):
        return Task(self, coroutine)

    def close(self):
        async def end_tasks():
            while tasks := asyncio.all_tasks() - {asyncio.current_task()}:
                for task in tasks:
                    task.cancel()
                await asyncio.wait(tasks)
        self.finish(end_tasks())
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()


class Task:
    def __init__(self, loop, coroutine):
        async def create():
            return asyncio.create_task(coroutine)
        self._loop = loop
        self._task = loop.finish(create())

    def cancel(self):
        async def cancel():
            assert self._task.cancel()
        self._loop.finish(cancel())
        return self

    def outcome(self):
        """What the task returns or raises."""
        async def catch():
            try:
                return await self._task
            except BaseException as error:
                return error
        return self._loop.finish(catch())

    def cancellation(self):
        error = self.outcome()
        assert type(error) is asyncio.CancelledError and self._task.cancelled(), error
        return error


class AsBlocking:
    """An AsyncSettle with the methods of Settle."""

    def __init__(self, client, loop):
        self._client, self._loop = client, loop

    def __getattr__(self, name):
        method = getattr(self._client, name)
        assert inspect.iscoroutinefunction(method)
        return lambda *args, **options: self._loop.finish(method(*args, **options))

    @contextlib.contextmanager
    def watch(self, **filters):
        async def next_event():
            return await anext(watch)
        watch = self._loop.finish(self._client.watch(**filters).__aenter__())
        try:
            yield iter(lambda: self._loop.finish(next_event()), None)
        finally:
            self._loop.finish(watch.__aexit__())


@contextlib.contextmanager
def raises(kind, code):
    """Expects exactly this class, since a subclass says something else about the data.
    For OutcomeUnknown, `code` is that of the cause, or None."""
    with pytest.raises(SettleError) as caught:
        yield caught
    error = caught.value
    assert type(error) is kind, error
    if kind is OutcomeUnknown:
        assert (error.code, error.cause and error.cause.code) == ("outcome_unknown", code), error
        assert (error.report is None) == (error.cause is not None)
    else:
        assert error.code == code, error


def outcomes(report):
    return [f"{job.state}/{job.effect}" for job in report.jobs]
