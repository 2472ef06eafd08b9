"""The two ways to wait, which is all that the blocking and the asyncio client differ in.

Everything else is written once, as coroutines on non-blocking sockets. With `Blocking` they never
suspend, so `finish` runs one to its end without an event loop.
"""

import asyncio
import select
import socket
import time
from collections.abc import Coroutine, Sequence
from typing import Any, Protocol, TypeVar

_Value = TypeVar("_Value")
_POLL_MAX_S = 86400.0


class Waiting(Protocol):
    async def ready(self, descriptor: int, to_write: bool, seconds: float) -> bool:
        """Waits until the descriptor is ready. False if the time has passed first."""

    async def pause(self, seconds: float) -> None: ...

    async def resolve(self, host: str, port: int) -> Sequence[tuple[Any, ...]]: ...


class Blocking:
    async def ready(self, descriptor: int, to_write: bool, seconds: float) -> bool:
        poll = select.poll()
        poll.register(descriptor, select.POLLOUT if to_write else select.POLLIN)
        return bool(poll.poll(min(seconds, _POLL_MAX_S) * 1000))

    async def pause(self, seconds: float) -> None:
        time.sleep(seconds)

    async def resolve(self, host: str, port: int) -> Sequence[tuple[Any, ...]]:
        return socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)


class Asyncio:
    async def ready(self, descriptor: int, to_write: bool, seconds: float) -> bool:
        loop = asyncio.get_running_loop()
        outcome: asyncio.Future[bool] = loop.create_future()

        def end(is_ready: bool) -> None:
            if not outcome.done():
                outcome.set_result(is_ready)

        (loop.add_writer if to_write else loop.add_reader)(descriptor, end, True)
        timer = loop.call_later(seconds, end, False)
        try:
            return await outcome
        finally:
            timer.cancel()
            (loop.remove_writer if to_write else loop.remove_reader)(descriptor)

    async def pause(self, seconds: float) -> None:
        await asyncio.sleep(seconds)

    async def resolve(self, host: str, port: int) -> Sequence[tuple[Any, ...]]:
        return await asyncio.get_running_loop().getaddrinfo(host, port, type=socket.SOCK_STREAM)


def finish(coroutine: Coroutine[Any, Any, _Value]) -> _Value:
    try:
        coroutine.send(None)
    except StopIteration as end:
        value: _Value = end.value
        return value
    raise AssertionError("a blocking call was suspended")
