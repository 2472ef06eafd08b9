"""The blocking client."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from . import _filing
from ._client import Client
from ._errors import SettleError
from ._events import Events
from ._groups import Entries, Group, group_of
from ._report import Jobs, Report, Winner, winner_of
from ._waiting import Blocking, finish


class Settle(Client):
    """Connects when it is first used. Threads may share it, and it may be used after a fork."""

    _waiting = Blocking()

    def __enter__(self) -> Settle:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Closes the idle connections, and each of the others when its call ends."""
        self._calls.close()

    def run(self, group: Group) -> Report:
        """Runs the group until it has settled. Raises GroupFailed or GroupAborted if rejected.

        An exception from a signal handler, such as KeyboardInterrupt, aborts the group and is
        then raised again: see report_of.
        """
        run = self._new_run(group)
        try:
            return finish(run.run())
        except SettleError:
            raise
        except BaseException as interruption:
            try:
                run.record(interruption, finish(run.abort_for(interruption, self._abort_timeout_s)))
            except BaseException as second:
                run.record(second, run.not_awaited())
                raise
            raise

    def all(self, jobs: Entries, *, key: str, **fields: Any) -> Jobs:
        """Returns the jobs if all are fulfilled. `fields` are further members of the group."""
        return Jobs(self.run(group_of("all", key, jobs, fields)))

    def all_settled(self, jobs: Entries, *, key: str, **fields: Any) -> Jobs:
        """Returns the jobs once each has ended, well or not."""
        return Jobs(self.run(group_of("all_settled", key, jobs, fields)))

    def race(self, jobs: Entries, *, key: str, **fields: Any) -> Winner:
        """Returns the first job to end, if it is fulfilled. By default no other commits."""
        return winner_of(self.run(group_of("race", key, jobs, fields)))

    def any(self, jobs: Entries, *, key: str, **fields: Any) -> Winner:
        """Returns the first job that is fulfilled. By default no other commits."""
        return winner_of(self.run(group_of("any", key, jobs, fields)))

    def wait(self, key: str, *, timeout: float | None = None,
             request: int | None = None) -> Report:
        """Like `run`, for a group that is submitted or filed. It never aborts the group.
        Given the `request` that `file` returned, it fails if that was refused."""
        return finish(self._new_run(key).wait(timeout, request))

    def abort(self, group: Group | str, reason: str | None = None) -> Report:
        """Aborts a group, and returns its final report. Given the group and not only its key, it
        also stops a submit that has yet to arrive."""
        return finish(self._new_run(group).abort(reason, self._abort_timeout_s))

    def call(self, method: str, params: Mapping[str, object] | None = None) -> Any:
        """Calls any method of the protocol, and returns its result as plain data."""
        return finish(self._call(method, params))

    def watch(self, **filters: object) -> Watch:
        """For `with`, which begins the watch and gives an iterator of its events."""
        return Watch(self._new_events(filters))

    @staticmethod
    def file(connection: Any, group: Group) -> int:
        """Files the group in the transaction of a driver's connection; returns the request's id."""
        return finish(_filing.file(connection, group, may_await=False))


class Watch:
    def __init__(self, events: Events) -> None:
        self._events = events

    def __enter__(self) -> Watch:
        finish(self._events.open())
        return self

    def __exit__(self, *_: object) -> None:
        self._events.close()

    def __iter__(self) -> Watch:
        return self

    def __next__(self) -> dict[str, Any]:
        return finish(self._events.next())
