"""The framing of calls and events over HTTP/1.1."""

import contextlib
import re
from typing import Any

from ._addresses import HttpAddress
from ._connection import Connection, read_message
from ._errors import Lost, SettleError
from ._stream import Stream

_STATUS_LINE = re.compile(rb"HTTP/1\.([01]) (\d{3})\b")
_WORTH_REPEATING = {408, 429, 502, 503, 504}
# For an answer without a JSON-RPC error. After any other status, the call may have been made.
_REFUSALS = {401: "forbidden", 403: "forbidden", 413: "too_large",
             **dict.fromkeys((301, 302, 307, 308, 404, 405), "wrong_url")}


class HttpConnection(Connection):
    def __init__(self, stream: Stream, address: HttpAddress) -> None:
        super().__init__(stream)
        self._address = address
        self._stays_open = False
        self._is_chunked = False
        self._length: int | None = None  # of the unread body, if that is known
        self._events = bytearray()

    def is_reusable(self) -> bool:
        return self._stays_open and super().is_reusable()

    async def _send(self, request: bytes) -> None:
        await self.stream.write(self._head(len(request)) + request)

    def _head(self, length: int) -> bytes:
        return (f"POST {self._address.path} HTTP/1.1\r\nHost: {self._address.authority}\r\n"
                f"Authorization: Bearer {self._address.token}\r\n"
                f"Content-Type: application/json\r\nContent-Length: {length}\r\n\r\n").encode()

    async def _receive_answer(self) -> dict[str, Any]:
        status, headers = await self._read_head()
        if status == 200 and headers.get(b"content-type", b"").startswith(b"text/event-stream"):
            return await super()._receive_answer()
        if status == 200:
            return read_message(await self._read_body())
        try:
            with contextlib.suppress(Lost):
                read_message(await self._read_body())
            if status in _WORTH_REPEATING:
                raise Lost(f"HTTP status {status}")
            raise SettleError(_REFUSALS.get(status, "internal"),
                              f"{self._address.name} answered with HTTP status {status}")
        except SettleError as error:
            error.http_status = status
            raise

    async def _receive_message(self) -> bytes:
        """The data of the next server-sent event."""
        while True:
            while (end := self._events.find(b"\n")) < 0:
                if not (piece := await self._read_piece()):
                    raise Lost("the events have ended")
                self._events += piece
            line = bytes(self._events[:end])
            del self._events[:end + 1]
            if line.startswith(b"data:"):
                return line.removeprefix(b"data:")

    async def _read_head(self) -> tuple[int, dict[bytes, bytes]]:
        status = 100
        while status < 200:
            start = _STATUS_LINE.match(await self.stream.read_line())
            if not start:
                raise Lost("the answer is not HTTP")
            status, headers = int(start[2]), await self._read_headers()
            self._stays_open = start[1] == b"1" and b"close" not in headers.get(b"connection", b"")
        self._is_chunked = b"chunked" in headers.get(b"transfer-encoding", b"")
        length = None if self._is_chunked else headers.get(b"content-length")
        self._length = 0 if status == 204 else None if length is None else _size(length, 10)
        return status, headers

    async def _read_headers(self) -> dict[bytes, bytes]:
        headers = {}
        while line := (await self.stream.read_line()).strip():
            name, _, value = line.lower().partition(b":")
            headers[name] = value.strip()
        return headers

    async def _read_body(self) -> bytes:
        pieces = []
        while piece := await self._read_piece():
            pieces.append(piece)
        return b"".join(pieces)

    async def _read_piece(self) -> bytes:
        """More of the body, or nothing at its end."""
        if self._length is not None:
            length, self._length = self._length, 0
            return await self.stream.read(length)
        if not self._is_chunked:
            return await self.stream.read_some()
        size = _size((await self.stream.read_line()).partition(b";")[0], 16)
        piece = await self.stream.read(size)
        await self._read_headers()  # The end of the chunk's line, or the last chunk's trailers.
        return piece


def _size(text: bytes, base: int) -> int:
    with contextlib.suppress(ValueError):
        if (size := int(text, base)) >= 0:
            return size
    raise Lost("the answer is not HTTP")
