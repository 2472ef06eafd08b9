"""A group's report, with the members that docs/groups.md describes."""

from __future__ import annotations

from dataclasses import dataclass, field, fields
from functools import cached_property
from typing import Any, Literal, TypeVar

from ._errors import SettleError
from ._values import native

Members = dict[str, Any]
_Part = TypeVar("_Part")


@dataclass(frozen=True)
class Counts:
    total: int
    waiting: int
    running: int
    fulfilled: int
    rejected: int
    cancelled: int
    applied: int
    undone: int
    unknown: int


@dataclass(frozen=True)
class Reason:
    code: str
    message: str | None
    job: int | None
    sqlstate: str | None


@dataclass(frozen=True)
class JobError:
    code: str
    sqlstate: str | None
    message: str | None
    detail: str | None
    hint: str | None


@dataclass(frozen=True)
class Result:
    """`rows` has PostgreSQL's text. If `truncated`, there were more rows than Settle keeps."""

    command: str
    row_count: int | None
    columns: list[str]
    column_types: list[str | None]
    rows: list[list[str | None]] = field(repr=False)
    truncated: bool

    @cached_property
    def tuples(self) -> list[tuple[Any, ...]]:
        """The rows, in Python's types."""
        return [tuple(map(native, row, self.column_types)) for row in self.rows]


@dataclass(frozen=True)
class Job:
    """`effect` is what happened to the data. `raw` has all members, as the daemon sent them."""

    index: int
    name: str | None
    target: str
    state: Literal["waiting", "running", "fulfilled", "rejected", "cancelled"]
    effect: Literal["none", "pending", "applied", "undone", "unknown"]
    attempts: int
    cancel_requested: bool
    replayed: bool
    result: Result | None
    error: JobError | None
    raw: Members = field(repr=False)

    @cached_property
    def rows(self) -> list[dict[str, Any]]:
        """The result's rows, in Python's types. Of two columns with one name, the last is kept."""
        result = self.result
        return [dict(zip(result.columns, row)) for row in result.tuples] if result else []


@dataclass(frozen=True)
class Report:
    """Of a group that has settled. `raw` has all members, as the daemon sent them."""

    key: str
    correlation_id: str
    mode: str
    round: int
    verdict: Literal["pending", "fulfilled", "rejected"]
    settled: bool
    replayed: bool
    erased: str | None
    winner: int | None
    reason: Reason | None
    counts: Counts
    rows_changed: int | None
    follow_ups: list[str]
    raw: Members = field(repr=False)

    @cached_property
    def jobs(self) -> list[Job]:
        """All jobs, by index. Raises if they are erased, lest they be taken for not applied."""
        if self.erased:
            raise SettleError("erased", f"{self}; its list of jobs is {self.erased}", self)
        return [_job(members) for members in self.raw["jobs"]]

    @property
    def applied(self) -> list[Job]:
        """The jobs whose changes are in the data."""
        return [job for job in self.jobs if job.effect == "applied"]

    def __str__(self) -> str:
        text = f'group "{self.key}" is {self.verdict}'
        if self.reason:
            text += f" ({': '.join(filter(None, (self.reason.code, self.reason.message)))})"
        text += f", with {self.counts.applied} of {self.counts.total} jobs applied"
        if self.counts.unknown:
            text += f" and the effect of {self.counts.unknown} unknown"
        return text


class Jobs(list[Job]):
    """A group's jobs in their order, with its `report`."""

    def __init__(self, report: Report) -> None:
        super().__init__(report.jobs)
        self.report = report


@dataclass(frozen=True)
class Winner(Job):
    """The job that won, with its group's `report`."""

    report: Report = field(repr=False)


def winner_of(report: Report) -> Winner:
    [job] = [job for job in report.jobs if job.index == report.winner]
    return _fill(Winner, vars(job), report=report)


def read_report(members: Members) -> Report:
    reason = members["reason"] and _fill(Reason, members["reason"])
    return _fill(Report, members, reason=reason, counts=_fill(Counts, members["counts"]),
                 raw=members)


def _job(members: Members) -> Job:
    return _fill(Job, members, result=members["result"] and _result(members["result"]),
                 error=members["error"] and _fill(JobError, members["error"]), raw=members)


def _result(members: Members) -> Result:
    columns = members["columns"] or []
    return _fill(Result, members, columns=columns, rows=members["rows"] or [],
                 column_types=members.get("column_types") or [None] * len(columns))


def _fill(part: type[_Part], members: Members, /, **given: Any) -> _Part:
    described: Any = part
    return part(**{f.name: members.get(f.name) for f in fields(described)} | given)
