"""A call as it is sent, and whether it may be sent again."""

from collections.abc import Mapping

from ._connection import CALL_ID
from ._errors import SettleError
from ._json import Written, write

MESSAGE_MAX = 64 << 20

_READING = {"wait", "status", "show", "reconcile", "migrations", "list", "watch", "trace", "check",
            "info", "actions", "counts", "schedule_next", "schedule_list", "schedule_show"}
_REPEATABLE = {"submit", "abort", "resolve", "forget", "move", "pause", "resume", "amend",
               "schedule_add", "schedule_pause", "schedule_resume", "schedule_remove",
               "schedule_backfill"}
_REPEATABLE_WITH = {"retry": "round", "undo": "round", "schedule_run": "request_id"}


class Request:
    def __init__(self, method: str, params: Mapping[str, object]) -> None:
        written = Written(write(params, method if method == "schedule_add" else ""))
        call = {"jsonrpc": "2.0", "id": CALL_ID, "method": method, "params": written}
        self.body = write(call).encode()
        if len(self.body) > MESSAGE_MAX:
            raise SettleError("too_large", f"{method}: the request is over 64 MiB")
        self.method = method
        self.only_reads = method in _READING
        self.is_repeatable = self.only_reads or _is_repeatable(method, params)
        self.times_sent = 0


def _is_repeatable(method: str, params: Mapping[str, object]) -> bool:
    """A method that is not known here is not."""
    if method == "resume" and params.get("sequence") is not None:
        return params.get("key") is not None
    if method in _REPEATABLE_WITH:
        return params.get(_REPEATABLE_WITH[method]) is not None
    return method in _REPEATABLE
