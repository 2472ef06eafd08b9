"""The errors. Their class says what is known about the data, and `code` says why."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ._report import Report


class SettleError(Exception):
    """The base of the others. As such, and without a report, the call has started nothing."""

    http_status: int | None = None  # of an HTTP answer other than 200

    def __init__(self, code: str, message: str, report: Report | None = None,
                 sqlstate: str | None = None) -> None:
        super().__init__(message)
        self.code = code
        self.report = report
        self.sqlstate = sqlstate

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.code, str(self), self.report, self.sqlstate), vars(self)


class GroupFailed(SettleError):
    """The group was rejected. Some of its jobs may be applied all the same: see `report`."""

    report: Report


class GroupAborted(SettleError):
    """An abort or the deadline stopped the group. Some jobs may be applied: see `report`."""

    report: Report


class OutcomeUnknown(SettleError):
    """The work may be applied, now or later.

    There is a `report` only if the group has settled with an unknown effect. Otherwise `cause` says
    what prevented an answer, and `last_seen` is the last report that came, as plain data. That is
    out of date: more may have been applied or undone since.
    """

    def __init__(self, message: str, cause: SettleError | None = None, *,
                 report: Report | None = None, last_seen: dict[str, Any] | None = None) -> None:
        super().__init__("outcome_unknown", message, report, cause.sqlstate if cause else None)
        self.cause = cause
        self.last_seen = last_seen

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (str(self),), vars(self)


class Lost(Exception):
    """One attempt got no answer. If `lasting`, another attempt at that address will fare alike."""

    def __init__(self, message: str, lasting: bool = False) -> None:
        super().__init__(message)
        self.lasting = lasting
