"""JSON in which no number is rounded, and the text that PostgreSQL gets for a Python value."""

import json
import math
from collections.abc import Iterable, Mapping
from datetime import date, time, timedelta
from decimal import Context, Decimal
from enum import Enum
from typing import Any
from uuid import UUID

# Turns what Decimal cannot hold into NaN, whatever the caller's own context traps.
_QUIET = Context(traps=[])
_PLAIN_EXPONENT_MAX = 1000

_quote = json.JSONEncoder(ensure_ascii=False).encode


class Written(str):
    """JSON text, which to_json passes through."""


def to_json(value: object) -> str:
    """A value as JSON, written as in a group. Raises TypeError for a type that has no sure form."""
    if isinstance(value, Written):
        return value
    if isinstance(value, Enum):
        return to_json(value.value)
    if value is None:
        return "null"
    if isinstance(value, (list, tuple)):
        return "[" + ",".join(map(to_json, value)) + "]"
    if isinstance(value, Mapping):
        return "{" + ",".join(f"{_name(k)}:{to_json(v)}" for k, v in value.items()) + "}"
    text = _text(value)
    is_bare = isinstance(value, (int, float, Decimal)) and not text.endswith(("NaN", "Infinity"))
    return text if is_bare else _quote(text)


def array(items: Iterable[object]) -> str:
    """A parameter for a PostgreSQL array. A plain list is sent as JSON."""
    if isinstance(items, (str, bytes)):
        raise TypeError("array takes the items, not a string")
    return "{" + ",".join(map(_element, items)) + "}"


def from_json(text: str | bytes) -> Any:
    """Reads the daemon's JSON. A number too large even for Decimal stays text."""
    return json.loads(text, parse_int=integer, parse_float=_decimal_or_text)


def integer(text: str) -> int | Decimal:
    try:
        return int(text)
    except ValueError:  # Python limits the digits of int().
        return decimal(text)


def decimal(text: str) -> Decimal:
    number = Decimal(text, _QUIET)
    if number.is_nan() and text != "NaN":
        raise ValueError("Decimal cannot hold this")
    return number


def _decimal_or_text(text: str) -> Decimal | str:
    try:
        return decimal(text)
    except ValueError:
        return text


def _name(name: object) -> str:
    if not isinstance(name, str):
        raise TypeError(f"the name of a member must be a str, not {type(name).__name__}")
    return _quote(name)


def _element(item: object) -> str:
    if isinstance(item, Enum):
        return _element(item.value)
    if item is None:
        return "NULL"
    if isinstance(item, (list, tuple)):
        return array(item)
    text = to_json(item) if isinstance(item, Mapping) else _text(item)
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"') + '"'


def _text(value: object) -> str:
    if isinstance(value, str):
        return value
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, int):
        return str(Decimal(value))  # Unlike str() of an int, this has no limit of digits.
    if isinstance(value, float):
        return float.__repr__(value) if math.isfinite(value) else _text(Decimal.from_float(value))
    if isinstance(value, Decimal):
        return _decimal_text(value)
    if isinstance(value, (date, time)):
        return value.isoformat()
    if isinstance(value, timedelta):
        # Each part has a sign, or the IntervalStyle sql_standard would lend it the first one's.
        sign, size = "-" if value < timedelta() else "+", abs(value)
        return (f"{sign}{size.days} days {sign}{size.seconds} seconds"
                f" {sign}{size.microseconds} microseconds")
    if isinstance(value, (bytes, bytearray, memoryview)):
        return "\\x" + value.hex()
    if isinstance(value, UUID):
        return str(value)
    raise TypeError(f"Settle cannot send a value of type {type(value).__name__}")


def _decimal_text(value: Decimal) -> str:
    if value.is_nan():
        return "NaN"
    # An integer parameter takes 1000, and refuses 1E+3.
    return format(value, "f" if abs(value.adjusted()) <= _PLAIN_EXPONENT_MAX else "E")
