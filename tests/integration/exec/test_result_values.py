"""`$result` passes a value on unchanged, however the sessions at either end write values."""

import pytest

from support import APPLIED, counted, group, outcomes, target

LOSSY = {"DateStyle": "SQL, DMY", "TimeZone": "Asia/Kolkata", "IntervalStyle": "sql_standard",
         "extra_float_digits": "-3"}

TYPES = """CREATE TYPE visit AS (day date, weight real);
           CREATE TABLE kept (at timestamptz, day date, span interval, x float8, days date[],
                              stay tstzrange, visit visit, spot point, note text, gap date)"""
COLUMNS = "at day span x days stay visit spot note gap".split()
VALUES = """'2026-03-01 09:00Z', '2026-04-03', '-1 day -02:03:04', 0.1::float8 + 0.2,
            '{2026-04-03}', '[2026-03-01 09:00Z,)', '(2026-04-03,1.2345678)',
            point(1 / 3.0, 2 / 3.0), 'é"', NULL"""
KEEP = f"INSERT INTO kept VALUES ({VALUES}) RETURNING *"
COPY = {"sql": f"INSERT INTO kept VALUES ({', '.join(f'${n}' for n in range(1, 11))})",
        "params": [{"$result": f"first.{column}"} for column in COLUMNS], "after": ["first"]}


def make_lossy(db, settings=LOSSY):
    db.sql(TYPES)
    for name, value in settings.items():
        db.sql(f"ALTER DATABASE {db.name} SET {name} = '{value}'")


def kept(db):
    db.sql("SET DateStyle = ISO; SET IntervalStyle = postgres; SET extra_float_digits = 1;"
           " SET TimeZone = UTC")
    return db.column("SELECT kept::text FROM kept")


@pytest.mark.parametrize("fields, atomic", [
    ({}, False), ({}, True), ({"script": True}, False), ({"script": True}, True),
    ({"transactional": False}, False), ({"key": "k"}, False)], ids=str)
def test_on_one_target(start_daemon, db, fields, atomic):
    make_lossy(db)
    first = {"name": "first", "sql": KEEP.replace("*", "*, nextval('tries')")} | fields
    if "script" in first:
        first["script"] = f"SELECT now(); {first.pop('sql')}; SET work_mem = '9MB'"
    report = start_daemon().client().submit(group("g", first, COPY, atomic=atomic))
    assert outcomes(report) == [APPLIED] * 2
    [original, copy] = kept(db)
    assert copy == original
    assert db.tries() == 1


@pytest.mark.parametrize("lossy_end", ["source", "reader"])
def test_between_two_targets(start_daemon, new_db, lossy_end):
    ends = {"source": new_db(), "reader": new_db()}
    for name, db in ends.items():
        make_lossy(db, LOSSY if name == lossy_end else {})
    config = "".join(target(name, db.conninfo) for name, db in ends.items())
    report = start_daemon(config=config).client().submit(group(
        "g", {"name": "first", "sql": KEEP, "target": "source"}, COPY | {"target": "reader"}))
    assert outcomes(report) == [APPLIED] * 2
    assert kept(ends["reader"]) == kept(ends["source"])


@pytest.mark.parametrize("name", ["DateStyle", "IntervalStyle", "extra_float_digits"])
@pytest.mark.parametrize("by", ["settings", "function"])
def test_from_a_job_that_chooses_its_own_style(settle, db, name, by):
    db.sql(TYPES)
    if by == "settings":
        first = {"sql": KEEP, "settings": {name: LOSSY[name]}}
    else:
        first = {"sql": f"{KEEP}, set_config($1, $2, true)", "params": [name, LOSSY[name]]}
    report = settle.submit(group("g", first | {"name": "first"}, COPY))
    assert [job.attempts for job in report.jobs] == [1, 1]
    [original, copy] = kept(db)
    assert copy == original


def test_into_the_undos_of_a_batch_after_a_restart(start_daemon, db):
    make_lossy(db)
    daemon = start_daemon()
    job = {"sql": "INSERT INTO kept (at, x) VALUES (clock_timestamp(), $1::int / 7::float8)"
                  " RETURNING at, x", "each": [[n] for n in range(300)], "batch": 300,
           "undo": {"sql": "DELETE FROM kept WHERE at = $1 AND x = $2",
                    "params": [{"$result": "at"}, {"$result": "x"}]}}
    assert daemon.client().submit(group("g", job), limit=0).counts.applied == 300
    daemon.kill_and_restart()
    assert daemon.client().call("undo", key="g", limit=0).counts.undone == 300
    assert kept(db) == []


def test_from_a_job_key_that_nothing_read_when_it_was_applied(start_daemon, db):
    make_lossy(db)
    settle = start_daemon().client()
    first = {"name": "first", "sql": KEEP, "key": "k"}
    settle.submit(group("alone", first))
    assert settle.submit(group("read", first, COPY)).jobs[0].replayed
    [original, copy] = kept(db)
    assert copy == original


def test_the_jobs_themselves_keep_the_styles_of_their_database(start_daemon, db):
    make_lossy(db)
    show = "SELECT date '2026-04-03' AS day, date '03/04/2026'::text, $1::text"
    report = start_daemon().client().submit(group(
        "g", {"name": "first", "sql": show, "params": [None]},
        {"sql": show, "params": [{"$result": "first.day"}], "after": ["first"]}, atomic=True))
    assert [job.result.rows for job in report.jobs] == [
        [["2026-04-03", "03/04/2026", None]], [["03/04/2026", "03/04/2026", "2026-04-03"]]]


def test_a_long_result_is_still_cut_and_its_first_row_is_read(start_daemon, db):
    make_lossy(db)
    first = {"name": "first", "sql": "SELECT date '2026-04-03' AS day, repeat('x', 10000)"
                                     " FROM generate_series(1, 200)"}
    reader = {"sql": "SELECT effect($1)", "params": [{"$result": "first.day"}], "after": ["first"]}
    result = start_daemon().client().submit(group("g", first, reader)).jobs[0].result
    assert (result.truncated, result.row_count, len(result.rows)) == (True, 200, 104)
    assert db.effects() == ["2026-04-03"]


@pytest.mark.parametrize("column", ["row(now(), 1)", "makeaclitem(0, 10, 'SELECT', false)"])
def test_a_result_that_cannot_be_kept_exactly_is_not_passed_on(start_daemon, db, column):
    make_lossy(db)
    settle = start_daemon().client()
    first = {"name": "first", "sql": f"SELECT effect('a'), now() AS at, {column}"}
    reader = {"sql": "SELECT $1::timestamptz", "params": [{"$result": "first.at"}],
              "after": ["first"]}
    error = settle.submit(group("read", first, reader)).jobs[0].error
    assert (error.code, db.effects()) == ("result", [])
    assert "cast it to text" in error.message
    assert outcomes(settle.submit(group("keyed", first | {"key": "k"}))) == [APPLIED]


def test_under_the_default_styles_any_type_will_do(settle, db):
    first = {"name": "first", "sql": "SELECT row(1, date '2026-04-03') AS r, nextval('tries')"}
    reader = counted("a") | {"params": [{"$result": "first.r"}, None], "after": ["first"]}
    settle.submit(group("g", first, reader))
    assert (db.effects(), db.tries()) == (["(1,2026-04-03)"], 2)
