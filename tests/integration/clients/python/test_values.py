"""Values on their way to PostgreSQL and back."""

import decimal
import enum
from datetime import date, datetime, time, timedelta, timezone
from decimal import Decimal
from uuid import UUID

import pytest

from settle import Settle, SettleError, array, to_json
from support import group

from .clients import by_socket, raises

LONG = Decimal("123456789012345678901234567890.123456789012345678901234567890")
ZONE = timezone(-timedelta(hours=3, minutes=30, seconds=15))
MOMENT = datetime(2026, 4, 3, 1, 2, 3, 450, timezone.utc)

ROUND_TRIPS = {
    "boolean": [True, False, None],
    "bigint": [2**63 - 1, -2**63],
    "numeric": [LONG, Decimal("19.90"), Decimal("NaN"), Decimal("-Infinity"), Decimal("1E-2000")],
    "float8": [0.1 + 0.2, 5e-324, 1.7976931348623157e308, -0.0, float("nan"), float("inf")],
    "text": ["", "NULL", 'é"\\\n😀\u2028', "{1}"],
    "bytea": [b"", bytes(range(256))],
    "uuid": [UUID(int=2**127 + 5)],
    "date": [date.min, date.max],
    "time": [time(23, 59, 59, 999999), time(0, 0, 0, 500000)],
    "timetz": [time(1, 2, 3, tzinfo=ZONE)],
    "timestamp": [datetime.min, datetime.max],
    "timestamptz": [MOMENT],
    "interval": [timedelta(), timedelta(days=1), timedelta(microseconds=-1), timedelta.max,
                 -timedelta(days=3, hours=4, microseconds=50)],
    "jsonb": [{"n": [LONG, 2**80, Decimal("1.10"), None, True, "x"]}],
}


def values(client, key, *selects, **fields):
    entries = [{"sql": f"SELECT {sql}", "params": params, **fields} for sql, *params in selects]
    return [job.result.tuples[0][0] for job in client.all(entries, key=key, atomic=True)]


def test_values_come_back_as_they_were_sent(client):
    cases = [(f"$1::{name}", value) for name, items in ROUND_TRIPS.items() for value in items]
    lists = [(f"$1::{name}[]", array([*items, None])) for name, items in ROUND_TRIPS.items()]
    got = values(client, "g", *cases, *lists, settings={"TimeZone": "UTC"})
    assert list(map(repr, got)) == [*(repr(value) for _, value in cases),
                                    *(repr([*items, None]) for items in ROUND_TRIPS.values())]


@by_socket
def test_what_python_cannot_hold_stays_text(site):
    cases = {
        "'infinity'::date": "infinity",
        "'0044-03-15 BC'::date": "0044-03-15 BC",
        "'10000-01-01'::date": "10000-01-01",
        "'0044-03-15 12:00 BC'::timestamp": "0044-03-15 12:00:00 BC",
        "'-infinity'::timestamptz": "-infinity",
        "'24:00'::time": "24:00:00",
        "'1 month 2 days'::interval": "1 mon 2 days",
        "'2000000000 days'::interval": "2000000000 days",
        "'-1 day 2 hours'::interval": timedelta(hours=-22),
        """'{"a":1,"a":2}'::json""": '{"a":1,"a":2}',
        "'[1e99999999999999999999]'::json": "[1e99999999999999999999]",
        "'[0:1]={1,2}'::int[]": "[0:1]={1,2}",
        "'{{1,2},{3,NULL}}'::int[]": [[1, 2], [3, None]],
        "'{}'::int[]": [],
        "'{infinity,2026-04-03}'::date[]": ["infinity", date(2026, 4, 3)],
        "ROW(1, 2)": "(1,2)",
        "'[1,3)'::int4range": "[1,3)",
    }
    assert values(site.blocking(), "g", *zip(cases)) == list(cases.values())


@by_socket
def test_a_jobs_settings_never_change_a_value(site):
    span = -timedelta(days=1, hours=2)
    selects = [("$1::date", MOMENT.date()), ("$1::timestamptz", MOMENT), ("$1::interval", span),
               ("$1::bytea", b"\\x00\xff"), ("$1::float8", 1.7976931348623157e308)]

    def under(key, **settings):
        return values(site.blocking(), key, *selects, settings={"TimeZone": "UTC"} | settings)

    assert under("sql", DateStyle="SQL, DMY", IntervalStyle="sql_standard", bytea_output="escape",
                 extra_float_digits=0) == [
        "03/04/2026", "03/04/2026 01:02:03.00045 UTC", "-1 2:00:00", b"\\x00\xff",
        "1.79769313486232e+308"]
    assert under("old", DateStyle="Postgres, DMY", IntervalStyle="iso_8601")[:3:2] == [
        "03-04-2026", "P-1DT-2H"]
    assert under("far", TimeZone="Asia/Kathmandu")[:3] == [MOMENT.date(), MOMENT, span]


@by_socket
def test_numbers_keep_every_digit_whatever_the_decimal_context(site):
    class Size(enum.IntEnum):
        LARGE = 3

    huge = 10**5000 + 1
    with decimal.localcontext(decimal.Context(prec=2, traps=[decimal.FloatOperation])):
        assert values(site.blocking(), "g", ("$1::numeric", LONG), ("$1::numeric", huge),
                      ("$1::jsonb", [huge]), ("$1::int", Decimal("1E+3")), ("$1::int", Size.LARGE),
                      ("$1::text", float("-inf")), ("$1::json", to_json({"$result": LONG}))) == [
            LONG, huge, [huge], 1000, 3, "-Infinity", {"$result": LONG}]
        assert site.blocking().call("status", {"key": "g"})["jobs"][0]["params"] == [LONG]


def test_what_has_no_sure_form_is_refused_before_anything_is_sent(workdir):
    client = Settle(workdir / "no.sock", reconnect_for=0)
    for value in {1, 2}, object(), {1: "a"}:
        with pytest.raises(TypeError):
            client.all([{"sql": "SELECT $1", "params": [value]}], key="g")
    with raises(SettleError, "too_large"):
        client.run(group("g", {"sql": "x" * (64 << 20)}))
