"""Repeats a call, on one daemon after another, and says what is known if it has to give up."""

import math
import random
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from ._addresses import Address
from ._connection import Connection
from ._daemon import Daemon
from ._errors import Lost, OutcomeUnknown, SettleError
from ._request import Request
from ._stream import Limits
from ._waiting import Waiting

FIRST_BACKOFF_S = 0.05
_LONGEST_BACKOFF_S = 2.0

_WORTH_REPEATING = {"overloaded", "unavailable"}
_REFUSALS = {"invalid", "key_conflict", "not_found", "wrong_state", "forbidden", "too_large",
             "wrong_url"}


@dataclass(frozen=True)
class Patience:
    """With `probes`, a call may be silent for as long as its daemon answers other calls."""

    reconnect_for_s: float
    silence_s: float
    deadline: float = math.inf
    probes: bool = False


class Calls:
    def __init__(self, waiting: Waiting, addresses: Sequence[Address]) -> None:
        self.waiting = waiting
        self.daemons = [Daemon(waiting, address) for address in addresses]
        self._in_use = 0

    def close(self) -> None:
        for daemon in self.daemons:
            daemon.close()

    async def call(self, request: Request, patience: Patience) -> Any:
        result, connection, daemon = await self.ask(request, patience)
        daemon.keep(connection)
        return result

    async def ask(self, request: Request, patience: Patience) -> tuple[Any, Connection, Daemon]:
        """Like `call`, but leaves the connection to the caller."""
        give_up_at, backoff_s = patience.deadline, FIRST_BACKOFF_S
        failures: dict[str, Lost | SettleError] = {}
        unwilling: set[Daemon] = set()
        while True:
            first = self._in_use
            for step in range(len(self.daemons)):
                index = (first + step) % len(self.daemons)
                daemon = self.daemons[index]
                if daemon in unwilling:
                    continue
                try:
                    return *await daemon.ask(request, _limits(daemon, patience)), daemon
                except (Lost, SettleError) as error:
                    failures[daemon.address.name] = failure = error
                if isinstance(failure, SettleError) and failure.http_status == 401:
                    # It has done nothing. While tokens are rotated, another may know this one.
                    unwilling.add(daemon)
                    if len(unwilling) == len(self.daemons):
                        raise _judge_error(request, failure)
                    request.times_sent -= 1
                elif isinstance(failure, SettleError) and failure.code not in _WORTH_REPEATING:
                    raise _judge_error(request, failure)
                daemon.drop_idle()
                self._in_use = (index + 1) % len(self.daemons)
                now = time.monotonic()
                if now >= patience.deadline or (request.times_sent and not request.is_repeatable):
                    raise _judge_failures(request, failures)
                give_up_at = min(give_up_at, now + patience.reconnect_for_s)
            left_s = give_up_at - time.monotonic()
            if left_s <= 0 or all(map(_is_lasting, failures.values())):
                raise _judge_failures(request, failures)
            await self.waiting.pause(min(left_s, backoff_s * random.uniform(0.5, 1)))
            if time.monotonic() >= patience.deadline:
                raise _judge_failures(request, failures)
            backoff_s = min(backoff_s * 2, _LONGEST_BACKOFF_S)


def _is_lasting(failure: Lost | SettleError) -> bool:
    return failure.lasting if isinstance(failure, Lost) else failure.http_status == 401


def _limits(daemon: Daemon, patience: Patience) -> Limits:
    limits = Limits(patience.silence_s, patience.deadline)
    return replace(limits, is_alive=partial(daemon.is_alive, limits)) if patience.probes else limits


def _judge_error(request: Request, error: SettleError) -> SettleError:
    """A refusal speaks for its own attempt only, unless it shows that the key has other work."""
    is_sure = error.code in _REFUSALS and request.times_sent == 1
    if request.only_reads or is_sure or error.code == "key_conflict":
        return error
    return OutcomeUnknown(f"{request.method} may have been carried out; the last answer was: "
                          f"{error}", error)


def _judge_failures(request: Request, failures: dict[str, Lost | SettleError]) -> SettleError:
    causes = "; ".join(f"{name}: {failure}" for name, failure in failures.items())
    if not request.times_sent:
        return SettleError("unreachable", f"{request.method} was not sent: {causes}")
    codes = [failure.code for failure in failures.values() if isinstance(failure, SettleError)]
    code = codes[-1] if codes else "disconnected"
    if request.only_reads:
        return SettleError(code, f"{request.method} has failed: {causes}")
    return OutcomeUnknown(f"{request.method} may have been carried out: {causes}",
                          SettleError(code, causes))
