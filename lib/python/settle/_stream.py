"""Bytes to and from one daemon, over a Unix socket, TCP or TLS. A failure raises Lost."""

from __future__ import annotations

import errno
import os
import select
import socket
import ssl
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace
from typing import Any, NoReturn, TypeVar

from ._addresses import Address, SocketAddress
from ._errors import Lost
from ._waiting import Waiting

_Value = TypeVar("_Value")
_CONNECT_S = 5.0
_READ_SIZE = 1 << 18
# Finds a peer that has vanished within a minute, and keeps a long wait known to firewalls.
_KEEP_ALIVE = {"TCP_KEEPIDLE": 30, "TCP_KEEPINTVL": 10, "TCP_KEEPCNT": 3}


@dataclass(frozen=True)
class Limits:
    """A wait ends at the monotonic `deadline`, or after `silence_s` unless `is_alive` says yes."""

    silence_s: float
    deadline: float
    is_alive: Callable[[], Awaitable[bool]] | None = None


class Stream:
    def __init__(self, waiting: Waiting, family: int, limits: Limits) -> None:
        self.limits = limits
        self._waiting = waiting
        self._unread = bytearray()
        try:
            self._socket = socket.socket(family)
        except OSError as error:
            _raise_lost(error)
        self._socket.setblocking(False)

    @classmethod
    async def open(cls, waiting: Waiting, address: Address, limits: Limits) -> Stream:
        limits = replace(limits, silence_s=min(limits.silence_s, _CONNECT_S), is_alive=None)
        places: list[tuple[int, Any]]
        if isinstance(address, SocketAddress):
            places = [(socket.AF_UNIX, address.name)]
        else:
            try:
                found = await waiting.resolve(address.host, address.port)
            except OSError as error:
                _raise_lost(error)
            places = [(entry[0], entry[4]) for entry in found]
        failure = Lost("the host has no address")
        for family, place in places:
            try:
                return await cls(waiting, family, limits)._connect(address, place)
            except Lost as lost:
                failure = failure if failure.lasting else lost
        raise failure

    async def _connect(self, address: Address, place: Any) -> Stream:
        try:
            code = await self._do(lambda: self._socket.connect_ex(place))
            if code == errno.EINPROGRESS:
                await self._wait(to_write=True)
                code = self._socket.getsockopt(socket.SOL_SOCKET, socket.SO_ERROR)
            if code:
                raise Lost(os.strerror(code), lasting=code == errno.EACCES)
            if not isinstance(address, SocketAddress):
                await self._do(self._tune)
                if address.tls:
                    await self._secure(address.tls, address.host)
        except BaseException:
            self.close()
            raise
        return self

    async def _secure(self, tls: ssl.SSLContext, host: str) -> None:
        self._socket = secured = await self._do(lambda: tls.wrap_socket(
            self._socket, server_hostname=host, do_handshake_on_connect=False))
        await self._do(secured.do_handshake)

    def _tune(self) -> None:
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._socket.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
        for name, value in _KEEP_ALIVE.items():
            if hasattr(socket, name):
                self._socket.setsockopt(socket.IPPROTO_TCP, getattr(socket, name), value)

    def close(self) -> None:
        """Without a shutdown, which would also end a copy of the socket in a parent process."""
        self._socket.close()

    def is_quiet(self) -> bool:
        """False if the peer has closed the stream, or has sent what nobody asked for."""
        poll = select.poll()
        poll.register(self._socket, select.POLLIN)
        return not self._unread and not poll.poll(0)

    async def write(self, data: bytes) -> None:
        rest = memoryview(data)
        while rest:
            rest = rest[await self._do(lambda: self._socket.send(rest), to_write=True):]

    async def read_line(self) -> bytes:
        searched = 0
        while (end := self._unread.find(b"\n", searched)) < 0:
            searched = len(self._unread)
            await self._read_more()
        return self._take(end + 1)

    async def read(self, size: int) -> bytes:
        while len(self._unread) < size:
            await self._read_more()
        return self._take(size)

    async def read_some(self) -> bytes:
        """What has come so far, or nothing once the stream has ended."""
        return self._take(len(self._unread)) or await self._receive()

    def _take(self, size: int) -> bytes:
        taken = bytes(self._unread[:size])
        del self._unread[:size]
        return taken

    async def _receive(self) -> bytes:
        return await self._do(lambda: self._socket.recv(_READ_SIZE))

    async def _read_more(self) -> None:
        data = await self._receive()
        if not data:
            raise Lost("the connection was closed")
        self._unread += data

    async def _do(self, operation: Callable[[], _Value], to_write: bool = False) -> _Value:
        while True:
            try:
                return operation()
            except BlockingIOError:
                needs_write = to_write
            except (ssl.SSLWantReadError, ssl.SSLWantWriteError) as error:
                needs_write = isinstance(error, ssl.SSLWantWriteError)
            except OSError as error:
                _raise_lost(error)
            await self._wait(needs_write)

    async def _wait(self, to_write: bool) -> None:
        silence_s, is_alive = self.limits.silence_s, self.limits.is_alive
        while (left_s := self.limits.deadline - time.monotonic()) > 0:
            if await self._waiting.ready(self._socket.fileno(), to_write, min(left_s, silence_s)):
                return
            if silence_s < left_s and not (is_alive and await is_alive()):
                raise Lost(f"silent for {silence_s:g}s")
        raise Lost("no answer in time")


def _raise_lost(error: OSError) -> NoReturn:
    if isinstance(error, TimeoutError) and error.errno is None:
        raise error  # It comes from the caller's signal handler, not from the socket.
    raise Lost(str(error), isinstance(error, ssl.SSLCertVerificationError)) from None
