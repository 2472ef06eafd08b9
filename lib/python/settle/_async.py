"""The asyncio client."""

from __future__ import annotations

import asyncio
from collections.abc import Mapping
from typing import Any

from . import _filing
from ._client import Client
from ._events import Events
from ._groups import Entries, Group, Outcome, Run, group_of
from ._report import Jobs, Report, Winner, winner_of
from ._waiting import Asyncio

# The aborts under way, with their clients. An event loop holds its tasks only weakly.
_aborts: dict[asyncio.Task[Outcome], AsyncSettle] = {}


class AsyncSettle(Client):
    """Connects when it is first used. Tasks and event loops may share it."""

    _waiting = Asyncio()

    async def __aenter__(self) -> AsyncSettle:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def close(self) -> None:
        """Closes the connections as Settle.close does, and waits for the aborts under way."""
        self._calls.close()
        loop = asyncio.get_running_loop()
        own = [task for task, client in _aborts.copy().items()
               if client is self and task.get_loop() is loop]
        if own:
            await asyncio.wait(own)

    async def run(self, group: Group) -> Report:
        """Runs the group until it has settled. Raises GroupFailed or GroupAborted if rejected.

        Cancelling the task aborts the group. The CancelledError comes once the group has settled:
        see report_of.
        """
        run = self._new_run(group)
        try:
            return await run.run()
        except asyncio.CancelledError as cancellation:
            await self._abort_for(run, cancellation)
            raise

    async def _abort_for(self, run: Run, cancellation: asyncio.CancelledError) -> None:
        # A task of its own, so that a second cancel ends only the wait for the abort.
        task = asyncio.create_task(run.abort_for(cancellation, self._abort_timeout_s))
        _aborts[task] = self
        task.add_done_callback(_aborts.pop)
        try:
            run.record(cancellation, await asyncio.shield(task))
        except asyncio.CancelledError as second:
            run.record(second, run.not_awaited())
            raise

    async def all(self, jobs: Entries, *, key: str, **fields: Any) -> Jobs:
        """Returns the jobs if all are fulfilled. `fields` are further members of the group."""
        return Jobs(await self.run(group_of("all", key, jobs, fields)))

    async def all_settled(self, jobs: Entries, *, key: str, **fields: Any) -> Jobs:
        """Returns the jobs once each has ended, well or not."""
        return Jobs(await self.run(group_of("all_settled", key, jobs, fields)))

    async def race(self, jobs: Entries, *, key: str, **fields: Any) -> Winner:
        """Returns the first job to end, if it is fulfilled. By default no other commits."""
        return winner_of(await self.run(group_of("race", key, jobs, fields)))

    async def any(self, jobs: Entries, *, key: str, **fields: Any) -> Winner:
        """Returns the first job that is fulfilled. By default no other commits."""
        return winner_of(await self.run(group_of("any", key, jobs, fields)))

    async def wait(self, key: str, *, timeout: float | None = None,
                   request: int | None = None) -> Report:
        """Like `run`, for a group that is submitted or filed. It never aborts the group.
        Given the `request` that `file` returned, it fails if that was refused."""
        return await self._new_run(key).wait(timeout, request)

    async def abort(self, group: Group | str, reason: str | None = None) -> Report:
        """Aborts a group, and returns its final report. Given the group and not only its key, it
        also stops a submit that has yet to arrive."""
        return await self._new_run(group).abort(reason, self._abort_timeout_s)

    async def call(self, method: str, params: Mapping[str, object] | None = None) -> Any:
        """Calls any method of the protocol, and returns its result as plain data."""
        return await self._call(method, params)

    def watch(self, **filters: object) -> AsyncWatch:
        """For `async with`, which begins the watch and gives an iterator of its events."""
        return AsyncWatch(self._new_events(filters))

    @staticmethod
    async def file(connection: Any, group: Group) -> int:
        """Files the group in the transaction of a driver's connection; returns the request's id."""
        return await _filing.file(connection, group, may_await=True)


class AsyncWatch:
    def __init__(self, events: Events) -> None:
        self._events = events

    async def __aenter__(self) -> AsyncWatch:
        await self._events.open()
        return self

    async def __aexit__(self, *_: object) -> None:
        self._events.close()

    def __aiter__(self) -> AsyncWatch:
        return self

    async def __anext__(self) -> dict[str, Any]:
        return await self._events.next()
