"""Parameters that the daemon fills in.

In JSON they are objects such as {"$result": "charge.id"}, which data from outside could imitate.
So only the functions here make them.
"""

import re
from collections.abc import Mapping
from typing import Any, Literal

_HELPERS = {"$result": "result", "$param": "param", "$group": "group_value",
            "$schedule": "schedule_value"}

# Matches the path of a parameter, and the beginning of the path of anything inside one.
PARAMETER = re.compile(r"(?P<schedule>schedule_add\.)?(group\.)?"
                       r"(jobs\[\d+\](\.undo)?|(?P<follow_up>then|catch|finally))"
                       r"\.(params|each\[\d+\])\[\d+\]")


class Reference(dict[str, Any]):
    """A parameter that the daemon fills in."""


class _Shown(Reference):
    """From a group that the daemon has shown. It goes back as it came."""


def result(column: str) -> Reference:
    """A column of the first row that an entry returned: "entry.column", or "column" in an undo."""
    return Reference({"$result": column})


def param(number: int) -> Reference:
    """In an undo: the job's own parameter with this number, from 1."""
    return Reference({"$param": number})


def group_value(name: Literal["key", "verdict", "counts", "round"]) -> Reference:
    """In a follow-up: this fact about the group that it follows."""
    return Reference({"$group": name})


def schedule_value(name: Literal["slot", "previous_slot"]) -> Reference:
    """In a schedule's work: the time for which the run is, or the one before."""
    return Reference({"$schedule": name})


def confusion_of(value: Mapping[Any, Any], path: str) -> str | None:
    """Why the daemon would take the mapping at `path` for something else than it is."""
    mark = _mark_of(value)
    if mark is None:
        return None
    helper, place = f"{_HELPERS[mark]}()", PARAMETER.fullmatch(path)
    if not isinstance(value, Reference):
        return (f'is a plain dict with the member "{mark}". For a reference, use {helper}; '
                "to send it as data, wrap it in to_json()") if place else None
    if not place:
        return f"{helper} must be a whole parameter"
    if isinstance(value, _Shown):
        return None
    if mark == "$group" and not place["follow_up"]:
        return f"{helper} is only for a follow-up"
    if mark == "$schedule" and not place["schedule"]:
        return f"{helper} is only for a schedule's work"
    return None


def revive(value: Any, path: str = "group") -> Any:
    """A group from the daemon, with references that are fit to be sent again."""
    if PARAMETER.fullmatch(path):
        return _Shown(value) if isinstance(value, dict) and _mark_of(value) else value
    if isinstance(value, list):
        return [revive(item, f"{path}[{index}]") for index, item in enumerate(value)]
    if isinstance(value, dict):
        return {name: revive(member, f"{path}.{name}") for name, member in value.items()}
    return value


def _mark_of(value: Mapping[Any, Any]) -> str | None:
    return next((name for name in value if name in _HELPERS), None)
