"""Collects a value of each figure a round, and prints their medians, ranges and targets."""

import math
import statistics
from dataclasses import dataclass


@dataclass(frozen=True)
class Target:
    """A bound on a figure's median: from below if `at_least`, else from above."""

    bound: float
    at_least: bool = False

    def judge(self, value: float) -> str:
        met = value >= self.bound if self.at_least else value <= self.bound
        return f"{'>=' if self.at_least else '<='} {self.bound:g} {'met' if met else 'MISSED'}"


@dataclass(frozen=True)
class Figure:
    name: str
    value: float
    target: Target | None = None


def percentile(samples: list[float], percent: int) -> float:
    """By nearest rank: always one of the samples."""
    return sorted(samples)[math.ceil(len(samples) * percent / 100) - 1]


def number(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"


class Table:
    def __init__(self) -> None:
        self._rows: dict[str, dict[str, list[Figure]]] = {}

    def add(self, title: str, figures: list[Figure]) -> None:
        for figure in figures:
            self._rows.setdefault(title, {}).setdefault(figure.name, []).append(figure)

    def __str__(self) -> str:
        lines = [f"{'':52}{'median':>9}  {'range':21}target"]
        for title, row in self._rows.items():
            lines.append(title)
            for name, rounds in row.items():
                values = [figure.value for figure in rounds]
                median = statistics.median(values)
                spread = f"{number(min(values))} - {number(max(values))}"
                verdict = rounds[0].target.judge(median) if rounds[0].target else ""
                lines.append(f"  {name:50}{number(median):>9}  {spread:21}{verdict}".rstrip())
        return "\n".join(lines)
