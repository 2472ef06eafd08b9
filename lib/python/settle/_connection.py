"""A connection that carries one call at a time, and its framing on the socket."""

from typing import Any

from ._errors import Lost, SettleError
from ._json import from_json
from ._stream import Stream

CALL_ID = 1


class Connection:
    """A message is a line."""

    def __init__(self, stream: Stream) -> None:
        self.stream = stream

    async def ask(self, request: bytes) -> Any:
        """The call's result. Raises SettleError for the daemon's error, and Lost for no answer."""
        try:
            await self._send(request)
        except Lost:
            # A peer that refuses a long request may close before it has all of it.
            if self.stream.is_quiet():
                raise
        answer = await self._receive_answer()
        if answer.get("id") != CALL_ID or "result" not in answer:
            raise Lost("the answer is not to this call")
        return answer["result"]

    async def next_event(self) -> dict[str, Any]:
        while True:
            message = read_message(await self._receive_message())
            if message.get("method") == "event":
                return dict(message["params"])

    def is_reusable(self) -> bool:
        return self.stream.is_quiet()

    async def _send(self, request: bytes) -> None:
        await self.stream.write(request + b"\n")

    async def _receive_answer(self) -> dict[str, Any]:
        return read_message(await self._receive_message())

    async def _receive_message(self) -> bytes:
        return await self.stream.read_line()


def read_message(text: bytes) -> dict[str, Any]:
    """Raises the error that the message holds. What is no message is never quoted: a proxy's
    page may repeat the request's headers, with the token."""
    try:
        message = from_json(text)
        if message["jsonrpc"] == "2.0" and "error" not in message:
            return dict(message)
        data = message["error"]["data"]
        error = SettleError(data["code"], message["error"]["message"], None, data.get("sqlstate"))
    except (ValueError, LookupError, TypeError, RecursionError):
        raise Lost("the answer is not from a Settle daemon") from None
    raise error
