"""Turns PostgreSQL's text into Python values. What cannot be read with certainty stays text.

A job runs under its own DateStyle and IntervalStyle, which its result does not name. So only the
forms that mean the same under all of them are read.
"""

import json
import math
import re
from collections.abc import Callable
from datetime import date, datetime, time, timedelta, timezone
from typing import Any
from uuid import UUID

from ._json import decimal, integer

_Reader = Callable[[str], Any]

_DATE = re.compile(r"(\d{4})-(\d\d)-(\d\d)")
_TIME = re.compile(r"(\d\d):(\d\d):(\d\d)(?:\.(\d{1,6}))?(?:([+-])(\d\d)(?::(\d\d))?(?::(\d\d))?)?")
_INTERVAL = re.compile(r"(?:([+-]?\d+) days? ?)?(?:([+-]?)(\d+):(\d\d):(\d\d)(?:\.(\d{1,6}))?)?")
_ESCAPED_BYTE = re.compile(rb"\\(\\|[0-7]{3})")
_ARRAY_PART = re.compile(r'([{}])|"((?:[^"\\]|\\.)*)"|([^{},"]+)', re.DOTALL)
_ESCAPED = re.compile(r"\\(.)", re.DOTALL)


def native(text: str | None, type_name: str | None) -> Any:
    if text is None or type_name is None:
        return text
    read = _READERS.get(type_name.removesuffix("[]"))
    if read is None:
        return text
    return _array(text, read) if type_name.endswith("[]") else _or_text(text, read)


def _or_text(text: str, read: _Reader) -> Any:
    try:
        return read(text)
    except (ValueError, OverflowError, RecursionError):
        return text


def _parts(pattern: re.Pattern[str], text: str) -> tuple[str, ...]:
    match = pattern.fullmatch(text)
    if not match:
        raise ValueError("not in the expected form")
    return match.groups("")


def _float(text: str) -> float:
    number = float(text)
    if math.isinf(number) and not text.endswith("Infinity"):
        raise ValueError("the server rounded the largest float up")
    return number


def _date(text: str) -> date:
    return date(*map(int, _parts(_DATE, text)))


def _span(sign: str, hours: str, minutes: str, seconds: str, fraction: str = "") -> timedelta:
    size = timedelta(hours=int(hours or 0), minutes=int(minutes or 0), seconds=int(seconds or 0),
                     microseconds=int(fraction.ljust(6, "0")))
    return -size if sign == "-" else size


def _time(text: str) -> time:
    hour, minute, second, fraction, *offset = _parts(_TIME, text)
    zone = timezone(_span(*offset)) if offset[0] else None
    return time(int(hour), int(minute), int(second), int(fraction.ljust(6, "0")), zone)


def _timestamp(text: str) -> datetime:
    day, _, rest = text.partition(" ")
    return datetime.combine(_date(day), _time(rest))


def _interval(text: str) -> timedelta:
    days, *rest = _parts(_INTERVAL, text)
    return timedelta(days=int(days or 0)) + _span(*rest)


def _bytes(text: str) -> bytes:
    if text.startswith("\\x"):
        return bytes.fromhex(text[2:])
    return _ESCAPED_BYTE.sub(lambda m: m[1] if m[1] == b"\\" else bytes([int(m[1], 8)]),
                             text.encode("ascii"))


def _object(members: list[tuple[str, Any]]) -> dict[str, Any]:
    named = dict(members)
    if len(named) < len(members):
        raise ValueError("a dict would lose a repeated member")
    return named


def _json(text: str) -> Any:
    return json.loads(text, parse_int=integer, parse_float=decimal, object_pairs_hook=_object)


def _array(text: str, read: _Reader) -> Any:
    if not text.startswith("{"):  # It states bounds, which a list would lose.
        return text
    open_lists: list[list[Any]] = [[]]
    for brace, quoted, bare in _ARRAY_PART.findall(text):
        if brace == "{":
            open_lists.append([])
        elif brace == "}":
            closed = open_lists.pop()
            open_lists[-1].append(closed)
        elif bare == "NULL":
            open_lists[-1].append(None)
        else:
            open_lists[-1].append(_or_text(bare or _ESCAPED.sub(r"\1", quoted), read))
    return open_lists[0][0]


_READERS: dict[str, _Reader] = {
    "boolean": lambda text: text == "t",
    "smallint": int,
    "integer": int,
    "bigint": int,
    "oid": int,
    "numeric": decimal,
    "real": _float,
    "double precision": _float,
    "text": str,
    "character varying": str,
    "character": str,
    "name": str,
    "bytea": _bytes,
    "uuid": UUID,
    "json": _json,
    "jsonb": _json,
    "date": _date,
    "time without time zone": _time,
    "time with time zone": _time,
    "timestamp without time zone": _timestamp,
    "timestamp with time zone": _timestamp,
    "interval": _interval,
}
