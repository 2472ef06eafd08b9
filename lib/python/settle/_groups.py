"""Takes one group from its submit to its final report, or aborts it on the way."""

from __future__ import annotations

import logging
import math
import re
import time
import uuid
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

from ._calls import Calls, Patience
from ._errors import GroupAborted, GroupFailed, OutcomeUnknown, SettleError
from ._json import Written, write
from ._report import Members, Reason, Report, read_report
from ._request import Request

Group = Mapping[str, Any]
Entries = Iterable[Mapping[str, Any]]
Outcome = Report | SettleError

_FIRST_PAGE = 500  # The daemon puts larger pages together in turn.
_LATER_PAGE = 20000
_SIGNALS_MAX = 100
_LAST_ANSWER_S = 1.0
_ABORTS = {"aborted", "deadline", "disconnected"}
_ONLY_IN_A_SUBMIT = ("replayed", "differs", "further_targets", "correlation_id_unrecorded")
_SAME_ON_EVERY_PAGE = ("accepted_at", "round", "settled", "counts")
_OUTCOMES = "_settle_outcomes"
# By its code alone, a filed group that was forbidden looks like a caller who may not ask.
_FILED_AND_REFUSED = re.compile(r'the group ".*" was filed from SQL, and refused: ', re.DOTALL)

_log = logging.getLogger("settle")


def group_of(mode: str, key: str, jobs: Entries, fields: Mapping[str, Any]) -> Group:
    if "mode" in fields:
        raise TypeError(f"{mode}() sets the mode itself")
    return {"key": key, "mode": mode, "jobs": list(jobs), **fields}


class Run:
    """One caller's dealings with a group, which it knows by its document or only by its key."""

    def __init__(self, calls: Calls, patience: Patience, group: Group | str) -> None:
        key = group if isinstance(group, str) else group.get("key")
        if not isinstance(key, str):
            raise SettleError("invalid", "key: must be a string")
        self.key = key
        self._calls = calls
        self._patience = patience
        self._last: Members | None = None
        self._request: int | None = None
        self._follows_filed = False
        self._from_submit: Members = {}
        self._submit: Request | None = None
        if not isinstance(group, str):
            # Written now, so that an abort sends the same work whatever the caller changes.
            self._document = {name: Written(write(value, name)) for name, value in group.items()}
            signals = group.get("signals")
            self._signals = list(signals) if isinstance(signals, (list, tuple)) else []
            self._submit = _submit(self._document)

    async def run(self) -> Report:
        if self._submit is None:
            raise TypeError("run takes a group; to follow a key, use wait")
        self._last = accepted = await self._calls.call(self._submit, self._patience)
        self._from_submit = {name: accepted[name] for name in _ONLY_IN_A_SUBMIT if name in accepted}
        return await self.wait()

    async def wait(self, timeout_s: float | None = None, request: int | None = None) -> Report:
        self._request = request
        self._follows_filed = self._submit is None
        deadline = math.inf if timeout_s is None else time.monotonic() + timeout_s
        try:
            report = await self._final_report(replace(self._patience, deadline=deadline))
        except SettleError as error:
            if not self._last and _is_definite(error):
                raise
            raise self._unknown(error) from None
        if report.verdict == "fulfilled":
            return report
        reason = report.reason or Reason("rejected", None, None, None)
        kind = GroupAborted if reason.code in _ABORTS else GroupFailed
        raise kind(reason.code, str(report), report, reason.sqlstate)

    async def abort(self, reason: str | None, timeout_s: float) -> Report:
        # Short enough that a silent daemon leaves time for the others.
        silence_s = min(self._patience.silence_s, timeout_s / 4)
        patience = Patience(timeout_s, silence_s, time.monotonic() + timeout_s)
        try:
            if self._submit and not self._last:
                await self._take_key(reason, patience)
            await self._call("abort", patience, key=self.key, reason=reason, limit=0)
            return await self._final_report(patience)
        except SettleError as error:
            if not self._last and error.code == "key_conflict":
                raise
            raise self._unknown(error) from None

    async def abort_for(self, interruption: BaseException, timeout_s: float) -> Outcome:
        """Aborts a `run` that was interrupted."""
        reason = f"the caller was interrupted by {type(interruption).__name__}"
        try:
            if self._submit and not self._submit.times_sent:
                await self._check_reach(timeout_s)
            return await self.abort(reason, timeout_s)
        except SettleError as error:
            if isinstance(error, OutcomeUnknown):
                _log.warning("after an interruption, %s", error)
            return error

    def record(self, interruption: BaseException, outcome: Outcome) -> None:
        """Leaves the outcome for report_of. The exception itself must be raised again, since
        asyncio.timeout and TaskGroup do not take a subclass of CancelledError for one."""
        vars(interruption).setdefault(_OUTCOMES, {})[self.key] = outcome
        vars(interruption).setdefault("__notes__", []).append(f"Settle: {outcome}")

    def not_awaited(self) -> OutcomeUnknown:
        return self._unknown(SettleError("interrupted", "the wait for its abort was interrupted"))

    async def _check_reach(self, timeout_s: float) -> None:
        """Nothing was sent, so daemons that are away are not worth holding up the caller."""
        patience = Patience(0, timeout_s / 4, time.monotonic() + timeout_s / 4)
        try:
            await self._call("info", patience)
        except SettleError as error:
            raise SettleError("unreachable", f"submit was not sent, and {error}") from None

    async def _take_key(self, reason: str | None, patience: Patience) -> None:
        """Makes sure that the key holds this work, without starting it.

        While the submit is unanswered, an abort by key is wrong twice over: it may find nothing
        and the submit land later, on any daemon; or it may stop other work that has the key. So
        the same work is submitted with a signal that is aborted already. If that is stored, it
        never starts, and a late submit is its replay. Otherwise it attaches to the first.
        """
        signal = f"abort-{uuid.uuid4()}"
        await self._call("abort", patience, signal=signal, reason=reason)
        stopped = self._document | {"signals": [signal, *self._signals[:_SIGNALS_MAX - 1]]}
        self._last = accepted = await self._calls.call(_submit(stopped), patience)
        self._from_submit = {"replayed": accepted["replayed"]}

    async def _final_report(self, patience: Patience) -> Report:
        while True:
            report = await self._until_settled(patience)
            if await self._add_pages(report, replace(patience, deadline=math.inf)):
                break
        final = read_report(report | self._from_submit)
        if final.counts.unknown:
            raise OutcomeUnknown(f"{final}: look at the data, then resolve the group", report=final)
        return final

    async def _until_settled(self, patience: Patience) -> Members:
        """Waits in turns that the daemon ends, so that its silence means that it is gone."""
        lenient = replace(patience, deadline=patience.deadline + _LAST_ANSWER_S)
        while True:
            turn_s = max(0, min(patience.silence_s / 3, patience.deadline - time.monotonic()))
            self._last = report = await self._call(
                "wait", lenient, key=self.key, limit=_FIRST_PAGE, request=self._request,
                filed=self._follows_filed and not self._last,
                timeout=f"{math.ceil(turn_s * 1000)}ms")
            if report["settled"]:
                return report
            if time.monotonic() >= patience.deadline:
                raise SettleError("timeout", "it has not settled in time")

    async def _add_pages(self, report: Members, patience: Patience) -> bool:
        """False if the group has changed between two pages, by a retry, an undo or a resolve."""
        while report.get("next_offset") is not None:
            page = await self._call("status", patience, key=self.key, limit=_LATER_PAGE,
                                    offset=report["next_offset"])
            if any(page[name] != report[name] for name in _SAME_ON_EVERY_PAGE):
                return False
            report["jobs"] += page["jobs"]
            report["next_offset"] = page["next_offset"]
        return True

    async def _call(self, method: str, patience: Patience, **params: object) -> Members:
        result: Members = await self._calls.call(Request(method, params), patience)
        return result

    def _unknown(self, error: SettleError) -> OutcomeUnknown:
        if isinstance(error, OutcomeUnknown) and error.report:
            return error
        cause = error.cause if isinstance(error, OutcomeUnknown) else error
        return OutcomeUnknown(f'the outcome of "{self.key}" is unknown: {error}', cause,
                              last_seen=self._last and self._last | self._from_submit)


def _is_definite(error: SettleError) -> bool:
    """Whether an error of `wait` is about the group or the arguments, and not about the way in."""
    return error.http_status is None and (error.code in ("invalid", "key_conflict")
                                          or bool(_FILED_AND_REFUSED.match(str(error))))


def _submit(document: Mapping[str, object]) -> Request:
    return Request("submit", {"group": document, "wait": "accepted", "limit": 0})


def report_of(error: BaseException, key: str) -> Report:
    """The final report of the group whose run was ended by a cancellation or an interrupt.

    `error` is that exception, or one that it caused, such as a TimeoutError. Raises OutcomeUnknown
    if there is no final report, and SettleError if the run is known to have started nothing.
    """
    seen: set[int] = set()
    link: BaseException | None = error
    while link is not None and id(link) not in seen:
        seen.add(id(link))
        outcome: Outcome | None = vars(link).get(_OUTCOMES, {}).get(key)
        if isinstance(outcome, SettleError):
            raise outcome
        if outcome:
            return outcome
        link = link.__cause__ or link.__context__
    name = type(error).__name__
    raise OutcomeUnknown(f'this {name} does not tell the outcome of "{key}"; abort the group to '
                         "learn it", SettleError("interrupted", f"interrupted by {name}"))
