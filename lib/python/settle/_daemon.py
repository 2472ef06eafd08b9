"""One attempt at a call on one daemon, whose idle connections are kept for later calls.

A call has its connection to itself, and the shared state changes only in single steps. So
threads, tasks and event loops can share it without a lock, which a fork could leave held.
"""

import contextlib
import os
import time
from collections import deque
from dataclasses import replace
from typing import Any

from ._addresses import Address, HttpAddress
from ._connection import Connection
from ._errors import Lost, SettleError
from ._http import HttpConnection
from ._request import Request
from ._stream import Limits, Stream
from ._waiting import Waiting

_IDLE_MAX = 8
_IDLE_MAX_S = 30.0  # Half the time after which the daemon closes an HTTP connection.


class Daemon:
    def __init__(self, waiting: Waiting, address: Address) -> None:
        self.address = address
        self._waiting = waiting
        self._idle: deque[tuple[Connection, int, float]] = deque()
        self._is_closed = False

    async def ask(self, request: Request, limits: Limits) -> tuple[Any, Connection]:
        """The result, and the connection, which is now the caller's to `keep` or to close."""
        # An idle connection may turn out to be dead, when it is too late for what is sent once.
        connection = self._take_idle() if request.is_repeatable else None
        connection = connection or await self._connect(limits)
        try:
            connection.stream.limits = limits
            request.times_sent += 1
            return await connection.ask(request.body), connection
        except BaseException:
            connection.stream.close()
            raise

    async def is_alive(self, limits: Limits) -> bool:
        try:
            _, connection = await self.ask(Request("info", {}), replace(limits, is_alive=None))
        except Lost:
            return False
        except SettleError:
            return True
        self.keep(connection)
        return True

    def keep(self, connection: Connection) -> None:
        if self._is_closed or len(self._idle) >= _IDLE_MAX:
            connection.stream.close()
        else:
            self._idle.append((connection, os.getpid(), time.monotonic()))

    def drop_idle(self) -> None:
        with contextlib.suppress(IndexError):
            while True:
                self._idle.pop()[0].stream.close()

    def close(self) -> None:
        self._is_closed = True
        self.drop_idle()

    def _take_idle(self) -> Connection | None:
        with contextlib.suppress(IndexError):
            while True:
                connection, pid, since = self._idle.pop()
                if (pid == os.getpid() and time.monotonic() - since < _IDLE_MAX_S
                        and connection.is_reusable()):
                    return connection
                connection.stream.close()
        return None

    async def _connect(self, limits: Limits) -> Connection:
        stream = await Stream.open(self._waiting, self.address, limits)
        if isinstance(self.address, HttpAddress):
            return HttpConnection(stream, self.address)
        return Connection(stream)
