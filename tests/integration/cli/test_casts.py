"""A date or a number that reaches the statement as text is not left to the server's settings."""

import pytest

FLAGS = ("--date-order", "mdy", "--decimal-comma")


@pytest.fixture
def load(cli):
    def load(sql, row, *flags, expect):
        header = ";".join("abc"[:row.count(";") + 1])
        result = cli("map", "--new-key", "-c", sql, "--csv", "-", "--json", *flags,
                     input=f"{header}\n{row}\n", expect=expect)
        return result.stderr if expect else result.json.jobs[0].result.rows[0]
    return load


@pytest.mark.parametrize("flags", [(), ("--date-order", "mdy")])
def test_a_doubtful_date_that_is_cast_from_text_stops_the_command(cli, load, flags):
    for cast in ["nullif($2, '')::date", "CAST(NULLIF(trim($2), '') AS pg_catalog.date)",
                 "CASE WHEN $2 = '' THEN NULL ELSE $2::date END",
                 "(CASE WHEN $2 <> '' THEN $2 END)::date", "($2 || ' 09:30')::timestamp",
                 "date(coalesce($2, '2026-01-01'))", "d::date FROM (VALUES ($2)) v (d)",
                 "nullif(d, '')::date FROM (SELECT $2 AS d) v"]:
        message = load(f"SELECT $1::date, {cast}", "2026-01-01;03/04/2026", *flags, expect=2)
        assert 'column "b" (text): "03/04/2026"' in message and "parameter itself" in message
    assert cli("list", "--json").json.groups == []


def test_so_does_a_number_a_parameter_of_run_and_one_of_the_undo(cli, load):
    sql = "SELECT $1::numeric, nullif($2, '')::numeric"
    for flags in (), ("--decimal-comma",):
        assert "$1::numeric" in load(sql, "1;1.500", *flags, expect=2)
    assert "casts to numeric" in load("SELECT $1::int, replace($2, 'x', '')::numeric", "1;1.500",
                                      "--decimal-comma", expect=2)
    date = "SELECT nullif($1, '')::date"
    assert "casts to date" in cli("run", "--new-key", "-c", date, "-p", "03/04/2026",
                                  expect=2).stderr
    assert "casts to date" in load("SELECT $1::text", "03/04/2026", "--columns", "a", "--undo",
                                   date, expect=2)


def test_what_has_one_meaning_or_stays_text_passes(load):
    sql = "SELECT nullif($1, '')::date, nullif($2, '')::numeric, nullif($3, '')"
    assert load(sql, "2026-04-03;15;03/04/2026", *FLAGS, expect=0) == [
        "2026-04-03", "15", "03/04/2026"]
    sql = "SELECT $1::text::date, replace($2, ',', '.')::numeric, to_date($3, 'DD/MM/YYYY')::date"
    assert load(sql, "03/04/2026;1,5;03/04/2026", expect=0) == ["2026-03-04", "1.5", "2026-04-03"]


def test_a_flag_that_no_parameter_takes_is_refused(cli, db, load):
    db.sql("CREATE FUNCTION day(text) RETURNS date LANGUAGE sql AS 'SELECT $1::date'")
    assert "--date-order can have no effect" in load("SELECT day($1), $2::numeric", "03/04/2026;1",
                                                     *FLAGS, expect=2)
    assert "--decimal-comma can have no effect" in load("SELECT $1::date, $2", "03/04/2026;1,5",
                                                        *FLAGS, expect=2)
    assert "--date-order can have no effect" in cli(
        "run", "--new-key", "-c", "SELECT day($1)", "-p", "03/04/2026", *FLAGS, expect=2).stderr


def test_a_job_key_that_is_cast_from_text_must_have_the_usual_spelling(load):
    sql = "SELECT nullif($1, '')::date, $2"
    assert "another job key" in load(sql, "25-Dec-2026;x", "--job-key", "d:{a}", expect=2)
    assert load(sql, "2026-12-25;x", "--job-key", "d:{a}", expect=0) == ["2026-12-25", "x"]
