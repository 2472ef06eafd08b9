"""What `settle` does before it needs a daemon: help, and refusing bad usage and bad files."""

import re

import pytest

from support import ROOT

COMMANDS = ("run map backfill repeat migrate schedule check status show wait abort amend retry "
            "undo pause resume resolve forget reconcile list watch trace top info move "
            "token").split()
OF_SCHEDULES = [f"schedule {verb}" for verb in
                "add list show pause resume run backfill remove next".split()]


@pytest.fixture
def alone(new_cli, workdir):
    """No daemon listens, so anything that tried to submit would exit 5."""
    return new_cli(workdir / "none.sock")


def test_the_overview_and_the_manual_name_every_command(alone):
    listed = re.findall(r"^  ([a-z]+)  +[a-z]", alone("--help", expect=0).stdout, re.M)
    assert listed == COMMANDS
    manual = (ROOT / "docs/cli.md").read_text()
    assert [name for name in COMMANDS if f"`{name}" not in manual] == []


@pytest.mark.parametrize("command", COMMANDS + OF_SCHEDULES)
def test_help_has_an_example_and_fits_the_screen(alone, command):
    text = alone(*command.split(), "--help", expect=0).stdout
    assert f"settle {command}" in text.split("Examples:")[1]
    assert max(map(len, text.splitlines())) <= 100


def test_the_manual_names_only_flags_that_exist(alone):
    helps = "".join(alone(command, "--help").stdout for command in COMMANDS)
    manual = (ROOT / "docs/cli.md").read_text()
    flag = r"(?<![-\w])--[a-z][a-z-]+"
    assert set(re.findall(flag, manual)) - set(re.findall(flag, helps)) == set()


def test_version(alone):
    assert re.fullmatch(r"settle \d+\.\d+\.\d+\n", alone("--version", expect=0).stdout)


RUN = ("run", "-k", "g")
MAP = ("map", "-k", "g", "-c", "SELECT $1, $2")


@pytest.mark.parametrize("args, cause", [
    ((), "no command"),
    (("stat",), 'unknown command "stat"'),
    (("status",), "usage: settle status KEY"),
    (("status", "a", "b"), 'unexpected argument "b"'),
    (("list", "--nope"), "unknown option --nope"),
    (("list", "--since", "last week"), "neither a time"),
    (("abort",), "KEY or --signal"),
    (("pause", "g", "--queue", "q"), "KEY or --queue"),
    (("resolve", "g", "1"), "--effect applied"),
    (("run", "-c", "SELECT 1"), "a key is required"),
    (RUN, "no work"),
    ((*RUN, "-c"), "--command needs a value"),
    ((*RUN, "-c", "-- nothing"), "no statement"),
    ((*RUN, "-c", "SELECT $2", "-p", "1"), "uses $2"),
    ((*RUN, "-c", "SELECT '\udce9'"), "not valid UTF-8"),
    ((*RUN, "-c", "SELECT 1", "--deadline", "5"), "--deadline"),
    ((*RUN, "-c", "SELECT 1", "-j", "-1"), "not a whole number"),
    ((*RUN, "-c", "SELECT 1", "--mode", "some"), "all|all_settled|race|any"),
    ((*RUN, "-c", "SELECT 1", "--set", "work_mem"), "NAME=VALUE"),
    ((*RUN, "-c", "SELECT 1", "--new-key"), "not both"),
    ((*RUN, "-c", "VACUUM a; VACUUM b", "--no-transaction", "--job-key", "k"), "one statement"),
    ((*RUN, "-c", "BEGIN", "-c", "SELECT 1", "-c", "COMMIT"), "--atomic"),
    ((*RUN, "-c", "SELECT 1", "-v", "a-b=1"), "NAME=VALUE"),
    ((*RUN, "-", "-v", "a=1"), "not a JSON group"),
    ((*RUN, "-f", "-"), "standard input is empty"),
    ((*RUN, "missing.sql"), "missing.sql: No such file"),
    ((*RUN, "."), "Is a directory"),
    ((*RUN, "--lines", "-"), "standard input has no statements"),
    ((*RUN, "--lines", "-", "-p", "1"), "belongs to one statement"),
    ((*RUN, "-"), "standard input is empty"),
    (MAP, "--csv FILE, --range"),
    ((*MAP, "--range", "1..10"), "--step"),
    ((*MAP, "--range", "10..1", "--step", "1"), "rising order"),
    ((*MAP, "--range", "1..1e6", "--step", "1"), "whole numbers"),
    ((*MAP, "--range", "1..9", "--step", "1", "--rejects", "no/such.csv"), "No such file"),
    (("map", "-k", "g", "-c", "SELECT $1", "--range", "1..9", "--step", "1"), "$1 and $2"),
])
def test_bad_usage_exits_2_and_names_the_cause(alone, args, cause):
    result = alone(*args, expect=2)
    assert cause in result.stderr
    assert result.stdout == ""


@pytest.mark.parametrize("name, content, cause", [
    ("a.sql", b"-- up\nBEGIN;\nSELECT 1;\n", "a.sql: line 2: this BEGIN has no COMMIT"),
    ("a.sql", b"SELECT 1;\r\n/* done */ commit;", "line 2: commit does not end an outer BEGIN"),
    ("a.sql", b"\\set tenant 7\nSELECT 1;", "line 1: \\set is a psql command"),
    ("a.sql", b"SELECT 1;\nSELECT 2 \\gexec\n", "line 2: \\gexec is a psql command"),
    ("a.sql", b"SELECT 1;\nSELECT 'caf\xe9';", "line 2 is not UTF-8"),
    ("a.sql", "SELECT 1".encode("utf-16"), "--encoding utf-16"),
    ("a.json", b'{"jobs": [\n{"sql": "SELECT 1"},]}', "line 2"),
    ("a.json", b'{"jobs": [], "jobs": []}', "jobs"),
    ("a.json", b'{"key": 7, "jobs": []}', "key must be a string"),
    ("a.txt", b"SELECT 1;", "-f FILE"),
])
def test_a_bad_file_is_refused_with_its_line(alone, workdir, name, content, cause):
    (workdir / name).write_bytes(content)
    assert cause in alone(*RUN, name, expect=2).stderr


def test_lines_from_psql_with_its_table_around_them_are_refused(alone):
    table = "  format\n----------\n VACUUM a\n(1 row)\n"
    assert "run psql with -At" in alone(*RUN, "--lines", "-", input=table, expect=2).stderr


@pytest.mark.parametrize("content, flags, cause", [
    ("", (), "the file is empty"),
    ("a,b\n", (), "no rows under the header"),
    ('a,b\n"x\ny",2\n\n3\n', (), "line 5 has 1 cell, but the header on line 1 has 2"),
    ("a,b\n1,2\n1,2,50\n", (), "line 3 has 3 cells"),
    ('a,b\n1,2\n5" disk,2\n', (), "line 3: a quote is out of place"),
    ('a,b\n1,"open\n2,3\n', (), "line 2: a quote is opened and never closed"),
    ("October\na,b\n1,2\n", (), "--skip"),
    ("October,\na,b\n1,2\n", (), "--skip"),
    ("October\na;b\n1;2\n", (), "--skip"),
    ("7,19.90\n8,5.00\n", (), "must be a header"),
    ("a,b\n1,2\na,b\n3,4\n", (), "line 3 repeats the header"),
    ("a,b;c\n1,2;3\n", (), "--delimiter"),
    ("a,b,c\n1,2,3\n", (), 'takes 2 parameters, but would get 3: "a", "b", "c"'),
    ("a,b\n1,2\n", ("--columns", "a,z"), 'no column is named "z"; line 1 has "a", "b"'),
    ("a,b,A\n1,2,3\n", ("--columns", "a,b"), '2 columns are named "a"'),
    ("a,b\n1,2\n", ("--job-key", "k:{c}"), "{c} is not among"),
    ("a,b\n1,2\n", ("--rejects", "in.csv"), "would overwrite the input"),
    ("a,b\n1,2\n", ("--encoding", "klingon"), "is not known"),
    ("\ufeffa,b\n1,é\n", ("--encoding", "windows-1252"), "marked as UTF-8"),
])
def test_a_bad_csv_is_refused_with_its_line(alone, workdir, content, flags, cause):
    (workdir / "in.csv").write_text(content)
    assert cause in alone(*MAP, "--csv", "in.csv", *flags, expect=2).stderr


def test_without_a_daemon_the_exit_is_5_and_says_that_nothing_was_submitted(alone):
    result = alone("run", "-k", "it's", "-c", "SELECT 1", "--reconnect-for", "0s", expect=5)
    assert "none.sock: No such file" in result.stderr
    assert "submitted nothing" in result.stderr
    assert "settle status 'it'\\''s'" in result.stderr
