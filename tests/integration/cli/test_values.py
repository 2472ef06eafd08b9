"""Dates, numbers and money in -p, JSON groups and CSV files are stored as they were meant."""

import json
import subprocess
import tempfile
from pathlib import Path

import pytest

from support import group, target
from . import map_one


def run_one(cli, kind, text, *flags, expect):
    return cli("run", "--new-key", "-c", f"SELECT $1::{kind}", "-p", text, "--json", *flags,
               expect=expect)


def value_of(result):
    return result.json.jobs[0].result.rows[0][0]


@pytest.fixture
def types(db):
    db.sql("CREATE DOMAIN due AS date; CREATE DOMAIN phone AS text;"
           "CREATE TYPE version AS ENUM ('1.2.3'); CREATE TYPE visit AS (id int, day date)")


def test_a_doubtful_parameter_stops_the_command_and_names_the_flag(cli, types):
    for kind, text, flags, way_out in [
        ("date", "03.04.2026", (), "--date-order"),
        ("date", "030426", (), "--date-order"),
        ("due", " 3/4/26", (), "--date-order"),
        ("date[]", "{2026-01-01,03/04/2026}", (), "--date-order"),
        ("daterange", "[03/04/2026,)", (), "--date-order"),
        ("visit", "(1,03/04/2026)", ("--date-order", "dmy"), "--as-written"),
        ("date", "12/25/2026", ("--date-order", "dmy"), "does not fit --date-order dmy"),
        ("date", "03-Apr-26", ("--set", "DateStyle=YMD"), "the year first"),
        ("date", "26-Apr-03", ("--date-order", "ymd"), "the year last"),
        ("numeric", "1.234,50", (), "--decimal-comma"),
        ("numeric", "19.90", ("--decimal-comma",), "does not fit --decimal-comma"),
        ("integer", "1.000", (), "--decimal-comma"),
        ("numeric", "1.23457E+11", (), "--allow-exponent"),
        ("money", "-$19,90", (), "--decimal-comma"),
        ("money", "1,2345.6", (), "is no amount"),
    ]:
        message = run_one(cli, kind, text, *flags, expect=2).stderr
        assert f'$1 ({kind}): "{text}"' in message and way_out in message
    assert cli("list", "--json").json.groups == []


def test_a_parameter_obeys_the_flags_and_text_stays_as_it_is(cli, types):
    dmy = ("--date-order", "dmy")
    for kind, text, flags, value in [
        ("date", "03.04.2026", dmy, "2026-04-03"),
        ("due", "25/12/2026", (), "2026-12-25"),
        ("date", "03-Apr-26", (), "2026-04-03"),
        ("date", "03/04/2026", ("--as-written",), "2026-03-04"),
        ("daterange", "[03/04/2026,05/06/2026)", dmy, "[2026-04-03,2026-06-05)"),
        ("numeric", "1.234", ("--decimal-comma",), "1234"),
        ("numeric", "1.234", (), "1.234"),
        ("bigint", "1.5E+3", ("--allow-exponent",), "1500"),
        ("money", "(1.234,50)", ("--decimal-comma",), "-$1,234.50"),
    ]:
        assert value_of(run_one(cli, kind, text, *flags, expect=0)) == value, text
    for kind, text in [("text", " 03.04.2026 "), ("phone", "555 123 456"), ("version", "1.2.3"),
                       ("point", "(1,2)")]:
        command = ("--new-key", "-c", f"SELECT $1::{kind}, $2::date, $3::numeric", "--json", *dmy,
                   "--decimal-comma")
        assert value_of(cli("run", *command, "-p", text, "-p", "3.4.26", "-p", "1,5",
                            expect=0)) == text
        assert value_of(cli("map", *command, "--csv", "-", input=f'a;b;c\n"{text}";3.4.26;1,5\n',
                            expect=0)) == text


def test_what_the_server_reads_rightly_is_the_same_work_as_on_the_socket(cli, settle):
    job = {"sql": "SELECT $1::int, $2::numeric, $3::money, $4::date, $5::text",
           "params": ["007", "+19.90", "$5.25", "3 Apr 26", "1,5"]}
    settle.submit(group("g", job))
    assert cli("run", "-", "--json", input=json.dumps(group("g", job)), expect=0).json.replayed


def test_every_value_of_a_json_group_is_judged(cli, db):
    note = "SELECT effect($1::date::text || ' ' || $2::numeric)"
    document = json.dumps(group(
        "g", {"undo": {"sql": note, "params": ["01.02.2026", "0,5"]}, "sql": note,
              "params": ["03.04.2026", 1.234]},
        {"sql": note, "each": [["2026-01-01", "1"], ["05.06.2026", "1.234"]]},
        concurrency=1), indent=1)
    assert 'jobs[0]: undo: $1 (date): "01.02.2026"' in cli("check", "-", input=document,
                                                           expect=2).stderr
    cli("run", "-", "--date-order", "dmy", "--decimal-comma", input=document, expect=0)
    cli("undo", "g", expect=3)
    assert db.effects() == ["2026-04-03 1.234", "2026-01-01 1", "2026-06-05 1234", "2026-02-01 0.5"]


def test_the_undo_parameters_of_a_map_are_judged(cli, db):
    command = ("map", "-k", "g", "--range", "1..1", "--step", "1", "-c", "SELECT $1::int, $2::int",
               "--undo", "SELECT effect($1::date::text)", "--undo-param", "03.04.2026")
    assert "--date-order" in cli(*command, expect=2).stderr
    cli(*command, "--date-order", "dmy", expect=0)
    cli("undo", "g", expect=0)
    assert db.effects() == ["2026-04-03"]


def test_text_that_an_undo_takes_for_a_date_must_have_one_meaning(cli):
    undo = ("--undo", "SELECT $1::date")
    assert "--date-order" in run_one(cli, "text", "03.04.2026", *undo, expect=2).stderr
    result = run_one(cli, "text", "03.04.2026", *undo, "--date-order", "dmy", expect=2)
    assert "in the undo, where it is date" in result.stderr
    run_one(cli, "text", "2026-04-03", *undo, expect=0)


def test_a_value_is_not_respelled_into_another_job_key(cli, settle, db):
    job = {"sql": "SELECT effect($1::date::text)", "each": [["12/25/2026"]], "key": "day:{1}"}
    settle.submit(group("first", job))
    again = json.dumps(group("again", job))
    assert "would change its job key" in cli("run", "-", input=again, expect=2).stderr
    assert cli("run", "-", "--as-written", "--json", input=again, expect=0).json.jobs[0].replayed
    assert db.effects() == ["2026-12-25"]


def test_a_doubtful_value_of_unknown_type_stops_the_command_but_not_a_replay(cli, db):
    command = ("run", "-c", "CREATE TEMP TABLE t (v text) ON COMMIT DROP", "--atomic",
               "-c", "INSERT INTO t VALUES ($1) RETURNING effect(v)", "-p")
    for flags in (), ("--date-order", "dmy"):
        message = cli(*command, "1.2.3", "-k", "g", *flags, expect=2).stderr
        assert "--as-written" in message and '"t" does not exist' in message
    cli(*command, "1.2.3", "-k", "g", "--as-written", expect=0)
    assert cli(*command, "1.2.3", "-k", "g", "--json", expect=0).json.replayed
    for plain in "19.90", "030426", "1.234", "555 123 456":
        cli(*command, plain, "-k", plain, expect=0)
    assert db.effects() == ["1.2.3", "19.90", "030426", "1.234", "555 123 456"]


def test_a_plain_amount_waits_for_no_job_connection(start_daemon, new_cli, db):
    cli = new_cli(start_daemon(connections=1).socket)
    with db.hold_lock(1):
        cli("run", "-k", "busy", "--detach", "-c", "SELECT effect('a', 1)", expect=0)
        db.wait_for_waiter(1)
        cli("run", "-k", "g", "--detach", "-c", "SELECT $1::money", "-p", "19.90", expect=0)


def test_a_target_out_of_reach_stops_only_a_value_that_depends_on_it(start_daemon, new_cli, other):
    cli = new_cli(start_daemon(config=target("other", other.conninfo)).socket)
    command = ("run", "--new-key", "--detach", "-t", "other", "-c", "SELECT $1::numeric", "-p")
    with other.down():
        cli(*command, "19", expect=0)
        assert "submitted nothing" in cli(*command, "19.90", expect=5).stderr
        cli(*command, "19.90", "--as-written", expect=0)


def test_a_mistake_in_the_group_is_named_by_its_own_place(cli):
    document = group("g", {"sql": "SELECT 1"}, {"sql": "SELECT $1", "params": [1.5], "target": "x"})
    assert "jobs[1].target" in cli("run", "-", input=json.dumps(document), expect=2).stderr


def test_a_flag_with_no_value_to_judge_is_refused(cli):
    result = cli("run", "-k", "g", "-c", "SELECT date '3.4.26'", "--date-order", "dmy", expect=2)
    assert "no effect on what the SQL itself holds" in result.stderr


@pytest.fixture(scope="module")
def locales():
    with tempfile.TemporaryDirectory() as folder:
        Path(folder).chmod(0o755)
        for name in "de_DE", "fr_FR", "is_IS":
            subprocess.run(["localedef", "-i", name, "-f", "UTF-8", f"{folder}/{name}.UTF-8"],
                           check=True)
        yield folder


def test_money_is_right_under_any_lc_monetary(locales, new_cluster, start_daemon, new_cli):
    cluster = new_cluster(env={"LOCPATH": locales}, lc_monetary="de_DE.UTF-8")
    german, plain = cluster.new_database(), cluster.new_database()
    plain.sql(f"ALTER DATABASE {plain.name} SET lc_monetary = 'C'")
    cli = new_cli(start_daemon(german.conninfo, config=target("plain", plain.conninfo)).socket)
    sql = "SELECT $1::money::numeric"

    for flags, amount in [((), "1234.90"), (("-t", "plain"), "1234.90"),
                          (("--set", "lc_monetary=fr_FR.UTF-8"), "1234.90"),
                          (("--set", "lc_monetary=is_IS.UTF-8"), "1235")]:
        document = json.dumps({"jobs": [{"sql": sql, "params": [1234.9]}]})
        assert [value_of(result) for result in (
            map_one(cli, sql, "1.234,90", "--decimal-comma", *flags, expect=0),
            map_one(cli, sql, "1234.90", *flags, expect=0),
            run_one(cli, "money::numeric", "1234.90", *flags, expect=0),
            cli("run", "-", "--new-key", "--json", *flags, input=document, expect=0),
        )] == [amount] * 4, flags
    assert value_of(run_one(cli, "money::numeric", "-19.90 €", expect=0)) == "-19.90"
    assert run_one(cli, "numeric", "19.90", expect=0).json.jobs[0].params == ["19.90"]

    assert "--decimal-comma" in run_one(cli, "money", "1.234", expect=2).stderr
    assert "$1::numeric[]::money[]" in run_one(cli, "money[]", "{19.90}", expect=2).stderr
    for flags in ("-t", "*"), ("--undo", "SELECT $1::numeric"), ("--job-key", "{1}"):
        assert "$1::numeric::money" in map_one(cli, sql, "19.90", *flags, expect=2).stderr
    both = map_one(cli, "SELECT $1::numeric::money::numeric", "19.90", "-t", "*", expect=0).json
    assert [job.result.rows for job in both.jobs] == [[["19.90"]]] * 2
