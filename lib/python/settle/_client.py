"""The options and the state that the blocking and the asyncio client share."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from ._addresses import Place, find_addresses
from ._calls import Calls, Patience
from ._errors import SettleError
from ._events import Events
from ._groups import Group, Run
from ._references import revive
from ._request import Request
from ._waiting import Waiting


class Client:
    _waiting: Waiting

    def __init__(self, *addresses: Place, token: str | None = None, token_file: Place | None = None,
                 ca_file: Place | None = None, plain_http: bool | None = None,
                 reconnect_for: float = 30, silence: float = 30, abort_timeout: float = 10) -> None:
        """`addresses` are sockets and URLs of daemons with one home; by default the environment's.

        Times are in seconds. A call is repeated for `reconnect_for`, a daemon counts as gone after
        `silence`, and an abort waits `abort_timeout` for the final report.
        """
        if not (reconnect_for >= 0 and 0 < silence <= 86400 and 0 < abort_timeout <= 86400):
            raise SettleError("invalid", "reconnect_for must not be negative, and silence and "
                                         "abort_timeout must be above zero and at most a day")
        if not isinstance(plain_http, bool | None):
            raise SettleError("invalid", "plain_http must be True or False")
        found = find_addresses(addresses, token, token_file, ca_file, plain_http)
        self._calls = Calls(self._waiting, found)
        self._patience = Patience(reconnect_for, silence)
        self._abort_timeout_s = abort_timeout

    def __repr__(self) -> str:
        names = ", ".join(repr(daemon.address.name) for daemon in self._calls.daemons)
        return f"{type(self).__name__}({names})"

    def _new_run(self, group: Group | str) -> Run:
        return Run(self._calls, self._patience, group)

    def _new_events(self, filters: Mapping[str, object]) -> Events:
        return Events(self._calls, replace(self._patience, probes=True), filters)

    async def _call(self, method: str, params: Mapping[str, object] | None) -> Any:
        if method == "watch":
            raise SettleError("invalid", "watch goes on after its answer, so use the method watch")
        answer = await self._calls.call(Request(method, params or {}),
                                        replace(self._patience, probes=True))
        if method in ("show", "schedule_show") and "group" in answer:
            answer["group"] = revive(answer["group"])
        return answer
