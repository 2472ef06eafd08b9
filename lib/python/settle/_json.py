"""JSON in which no number is rounded, and the text that PostgreSQL gets for a Python value."""

import json
import math
import re
from collections.abc import Iterable, Mapping
from datetime import date, time, timedelta
from decimal import Context, Decimal
from enum import Enum
from typing import Any
from uuid import UUID

from ._errors import SettleError
from ._references import PARAMETER, confusion_of

# Turns what Decimal cannot hold into NaN, whatever the caller's own context traps.
_QUIET = Context(traps=[])
_PLAIN_EXPONENT_MAX = 1000

_NOT_TEXT = re.compile(r"[\0\ud800-\udfff]")
_DATA = "value"  # The path of what is written apart from any group.

_encode = json.JSONEncoder(ensure_ascii=False).encode


class Written(str):
    """A part of a request that is already written, and so is passed through."""


class _Data(str):
    """What to_json has made: text as a parameter, and the value itself inside other JSON."""


def to_json(value: object) -> str:
    """A parameter that is this value as JSON, whatever it holds. It may also be a part of one."""
    return _Data(write(value, _DATA))


def write(value: object, path: str = "") -> str:
    """The JSON of the value at `path` in a call or a group. Raises TypeError for a type that has
    no sure form."""
    if isinstance(value, Written) or (isinstance(value, _Data) and _is_inside_data(path)):
        return value
    if isinstance(value, Enum):
        return write(value.value, path)
    if value is None:
        return "null"
    if isinstance(value, (list, tuple)):
        return "[" + ",".join(write(item, f"{path}[{n}]") for n, item in enumerate(value)) + "]"
    if isinstance(value, Mapping):
        if confusion := confusion_of(value, path):
            raise SettleError("invalid", f"{path}: {confusion}")
        return "{" + ",".join(_member(name, member, path) for name, member in value.items()) + "}"
    text = _text(value)
    is_bare = isinstance(value, (int, float, Decimal)) and not text.endswith(("NaN", "Infinity"))
    return text if is_bare else _quote(text, path)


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


def _is_inside_data(path: str) -> bool:
    parameter = PARAMETER.match(path)
    return parameter.end() < len(path) if parameter else path.startswith(_DATA)


def _quote(text: str, path: str) -> str:
    if _NOT_TEXT.search(text):
        raise SettleError("invalid", f"{path}: has a NUL or a surrogate, which PostgreSQL's text "
                                     "cannot hold")
    return _encode(text)


def _member(name: object, value: object, path: str) -> str:
    if not isinstance(name, str):
        raise TypeError(f"the name of a member must be a str, not {type(name).__name__}")
    # A str that is an Enum is joined as its value, but formatted as its name.
    return _quote(name, path) + ":" + write(value, ".".join((path, name) if path else (name,)))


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
