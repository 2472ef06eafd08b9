"""The errors. Their class says what is known about the data, and `code` says why."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ._report import Report


class SettleError(Exception):
    """The base of the others. As such, and without a report, the call has started nothing."""

    def __init__(self, code: str, message: str, report: Report | None = None,
                 sqlstate: str | None = None) -> None:
        super().__init__(message)
        self.code = code
        self.report = report
        self.sqlstate = sqlstate

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.code, str(self), self.report, self.sqlstate)


class GroupFailed(SettleError):
    """The group was rejected. Some of its jobs may be applied all the same: see `report`."""

    report: Report


class GroupAborted(SettleError):
    """An abort or the deadline stopped the group. Some jobs may be applied: see `report`."""

    report: Report


class OutcomeUnknown(SettleError):
    """The work may be applied, now or later. `report` is the last one seen, if there was one."""


class Lost(Exception):
    """One attempt got no answer. If `lasting`, another attempt at that address will fare alike."""

    def __init__(self, message: str, lasting: bool = False) -> None:
        super().__init__(message)
        self.lasting = lasting
