"""The events of a `watch`, across lost connections."""

from collections.abc import Mapping
from typing import Any

from ._calls import FIRST_BACKOFF_S, Calls, Patience
from ._connection import Connection
from ._errors import Lost, SettleError
from ._request import Request


class Events:
    def __init__(self, calls: Calls, patience: Patience, filters: Mapping[str, object]) -> None:
        self._calls = calls
        self._patience = patience
        self._filters = filters
        self._connection: Connection | None = None
        self._is_open = False

    async def open(self) -> None:
        request = Request("watch", self._filters)
        _, self._connection, _ = await self._calls.ask(request, self._patience)
        self._is_open = True

    def close(self) -> None:
        self._is_open = False
        self._disconnect()

    async def next(self) -> dict[str, Any]:
        """The next event, or {"event": "gap"} once a lost watch is in place again."""
        if not self._is_open:
            raise RuntimeError("a watch gives events only inside its `with`")
        await self._calls.waiting.pause(0)  # A flood of events must not starve other tasks.
        if self._connection:
            try:
                return await self._connection.next_event()
            except (Lost, SettleError):
                self._disconnect()
            except BaseException:
                self._disconnect()  # It may be in the middle of a message.
                raise
        await self._calls.waiting.pause(FIRST_BACKOFF_S)
        await self.open()
        return {"event": "gap"}

    def _disconnect(self) -> None:
        connection, self._connection = self._connection, None
        if connection:
            connection.stream.close()
