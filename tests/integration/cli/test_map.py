"""`settle map`: files as people save them, doubtful cells, and the file of rejects."""

import csv
import re
import signal

import pytest

from support import target
from support.terminal import Terminal
from . import map_one

ECHO = ("map", "-k", "g", "-c", "SELECT $1::int, $2::text, $3::numeric", "--json", "--csv", "-")
NAMED = ("--columns", "id,名前 é,amount")
CLEAN = 'id,名前 é,amount\n1,"Zoë, ""Z""",19.90\n2,"two\nlines",\n3,"",-5\n'
ROWS = [["1", 'Zoë, "Z"', "19.90"], ["2", "two\nlines", None], ["3", "", "-5"]]


def parted_by(delimiter):
    return re.sub(",(?! )", delimiter, CLEAN)


def ended_by(end):
    return re.sub("(?<!two)\n", end, CLEAN)


SAVED = {
    "clean": (CLEAN, ()),
    "windows": ("\ufeff" + ended_by("\r\n"), ()),
    "old mac": (ended_by("\r"), ()),
    "no last line end": (CLEAN.rstrip(), ()),
    "blank rows": ("\n" + CLEAN.replace("19.90\n", "19.90\n\n,,\n  \n") + "\n\n", ()),
    "semicolons": (parted_by(";"), ()),
    "tabs": (parted_by("\t"), ()),
    "sep line": ("sep=:\n" + parted_by(":"), ()),
    "spaces": (parted_by(" , "), ()),
    "empty last column": (ended_by(",\n"), ()),
    "all quoted": (CLEAN.replace('lines",', 'lines",""').replace("\n1,", '\n"1",'), ()),
    "title, by name": ("October; final,,\n\n" + CLEAN, NAMED),
    "title, skipped": ('5" disks\n' + CLEAN, ("--skip", "1")),
    "header case": (CLEAN.replace("id,名前 é,amount", '" ID ",名前 É,Amount\u00a0'), NAMED),
    "utf-16": (CLEAN.encode("utf-16"), ("--encoding", "utf-16")),
    "decimal commas": (parted_by(";").replace("19.90", "19,90"), ("--decimal-comma",)),
}


def test_a_file_is_the_same_work_however_it_was_saved(cli):
    for how, (content, flags) in SAVED.items():
        report = cli(*ECHO, *flags, input=content, expect=0).json
        assert [job.result.rows[0] for job in report.jobs] == ROWS, how
        assert report.replayed == (how != "clean")


def test_the_first_line_of_a_single_column_is_never_taken_for_the_header_in_silence(cli):
    command = ("map", "-k", "g", "-c", "SELECT $1::text", "--json", "--csv", "-")
    rows = "a@example.com\nb@example.com\n"
    assert '"a@example.com" does not look like one' in cli(*command, input=rows, expect=2).stderr
    assert 'the column is "email"' in cli(*command, input="email\n\n" + rows, expect=0).stderr
    for title in "October mailing\n\n", "# exported today\n", "Source: shop\n":
        content = title + "email\n" + rows
        assert "line 1 must be a header" in cli(*command, input=content, expect=2).stderr
        assert cli(*command, "--columns", "email", input=content, expect=0).json.replayed


def one_cell(cli, kind, cell, *flags, expect):
    return map_one(cli, f"SELECT $1::{kind}", cell, *flags, expect=expect)


def test_a_doubtful_cell_stops_the_command_and_names_the_flag(cli, db):
    db.sql("CREATE DOMAIN due AS date; CREATE DOMAIN price AS numeric")
    for kind, cell, flags, way_out in [
        ("date", "03/04/2026", (), "--date-order"),
        ("date", "25.12.26", (), "--date-order"),
        ("date", "030426", (), "--date-order"),
        ("timestamptz", "Fri 3-4-2026 10:00", (), "--date-order"),
        ("due", "03/04/2026", (), "--date-order"),
        ("date", "12/25/2026", ("--date-order", "dmy"), "does not fit --date-order dmy"),
        ("numeric", "1.234,50", (), "--decimal-comma"),
        ("numeric", "1,234", (), "--decimal-point"),
        ("numeric", "1.234", (), "--decimal-point"),
        ("price", "1.234", (), "--decimal-point"),
        ("money", "1.234,50", (), "--decimal-comma"),
        ("money", "$1.234,50", (), "--decimal-comma"),
        ("float8", "0,5", (), "--decimal-comma"),
        ("int", "1.000", (), "--decimal-comma"),
        ("numeric", "19.90", ("--decimal-comma",), "does not fit --decimal-comma"),
        ("numeric", "1.23457E+11", (), "--allow-exponent"),
        ("bigint", "1.042E+03", ("--decimal-comma",), "does not fit --decimal-comma"),
        ("bigint", "1,23457E+11", ("--decimal-comma",), "--allow-exponent"),
    ]:
        message = one_cell(cli, kind, cell, *flags, expect=2).stderr
        assert 'line 2: column "v"' in message and cell in message and way_out in message
    assert cli("list", "--json").json.groups == []


def test_a_cell_that_is_settled_is_read_rightly(cli):
    for kind, cell, flags, value in [
        ("date", "03/04/2026", ("--date-order", "dmy"), "2026-04-03"),
        ("date", "03/04/2026", ("--date-order", "mdy"), "2026-03-04"),
        ("date", "26/3/4", ("--date-order", "ymd"), "2026-03-04"),
        ("date", "2026-03-04", ("--date-order", "dmy"), "2026-03-04"),
        ("date", "25.12.2026", (), "2026-12-25"),
        ("date", "4 Mar 2026", (), "2026-03-04"),
        ("timestamp", "3/4/99 1:05 PM", ("--date-order", "dmy"), "1999-04-03 13:05:00"),
        ("numeric", "-1.234,50", ("--decimal-comma",), "-1234.50"),
        ("numeric", "1.234", ("--decimal-comma",), "1234"),
        ("numeric", "1.234", ("--decimal-point",), "1.234"),
        ("numeric", "12,34,567.5", ("--decimal-point",), "1234567.5"),
        ("numeric", "\u22121\u202f234.50", (), "-1234.50"),
        ("numeric", "0.125", (), "0.125"),
        ("numeric", "1.5E+3", ("--allow-exponent",), "1500"),
        ("bigint", "-1.23457E+11", ("--allow-exponent",), "-123457000000"),
        ("numeric", "1.990E+01", (), "19.90"),
        ("numeric", "1e-05", (), "0.00001"),
        ("int", "1.250E+02", (), "125"),
        ("float8", "1.5E+3", (), "1500"),
        ("int", "007.0", (), "7"),
        ("text", "03/04/2026", (), "03/04/2026"),
        ("text", "1.234,50", (), "1.234,50"),
        ("inet", "192.168.100.200", (), "192.168.100.200"),
    ]:
        report = one_cell(cli, kind, cell, *flags, expect=0).json
        assert report.jobs[0].result.rows == [[value]], cell


def test_a_shortened_number_in_text_goes_through_with_a_warning(cli):
    result = one_cell(cli, "text", "1.23457E+11", expect=0)
    assert result.json.jobs[0].params == ["1.23457E+11"]
    assert "warning" in result.stderr and "line 2" in result.stderr


@pytest.mark.parametrize("rows, cause", [
    ("7,1\n8,1\n007,2\n", 'line 4: the job key "k:7" is that of line 2 too'),
    ("7,1\n,2\n", 'line 3: column "Customer" is empty'),
])
def test_job_keys_are_checked_by_line(cli, rows, cause):
    result = cli("map", "-k", "g", "-c", "SELECT $1::int, $2::int", "--csv", "-",
                 "--job-key", "k:{customer}", input="Customer,n\n" + rows, expect=2)
    assert cause in result.stderr


def test_a_statement_that_cannot_be_prepared_submits_nothing(cli):
    result = cli("map", "-k", "g", "-c", "INSERT INTO missing VALUES ($1)", "--csv", "-",
                 input="a\n1\n", expect=2)
    assert '"missing" does not exist' in result.stderr
    cli("status", "g", expect=2)


def test_rejects_stay_text_in_a_spreadsheet_and_read_back_as_they_were(cli, db, workdir):
    names = ["=1+1", "+1", "-1", "@x", " =x", "'q", "007", "123456789012", "é;\n\"x\"", "", None]
    cells = ["" if name is None else '"' + name.replace('"', '""') + '"' for name in names]
    content = "Title\nname;note\n" + "".join(f"{cell};n\n" for cell in cells)
    db.sql("ALTER TABLE effects ADD CONSTRAINT closed CHECK (false)")
    command = ("map", "-c", "SELECT effect($1)", "--columns", "name")
    cli(*command, "-k", "g", "--csv", "-", "--rejects", "bad.csv", input=content, expect=1)

    with open(workdir / "bad.csv", encoding="utf-8-sig", newline="") as file:
        header, *rows = csv.reader(file, delimiter=";")
    assert header == ["name", "note", "settle_line", "settle_reason"]
    assert [row[0] for row in rows[:8]] == ["'" + name for name in names[:8]]
    assert [int(row[2]) for row in rows] == [*range(3, 12), 13, 14]
    assert all("closed" in row[3] for row in rows)

    db.sql("ALTER TABLE effects DROP CONSTRAINT closed")
    (workdir / "bad2.csv").write_text("stale")
    cli(*command, "-k", "h", "--csv", "bad.csv", "--rejects", "bad2.csv", expect=0)
    assert db.effects() == names
    assert (workdir / "bad2.csv").read_text() == "name;note;settle_line;settle_reason\n"


def test_rejects_have_the_chunks_that_an_interrupt_left(cli, db, workdir):
    with db.hold_lock(4):
        running = cli.start("map", "-k", "g", "--range", "1..8", "--step", "3", "--rejects", "left",
                            "-c", "SELECT effect($2, $1)")
        db.wait_for_waiter(4)
        running.send_signal(signal.SIGINT)
        cli.finish(running, expect=3)
    cli("map", "-k", "h", "--csv", "left", "-c", "SELECT effect($2, $1)", expect=0)
    assert db.effects() == ["3", "6", "8"]


def test_a_row_that_fails_on_one_target_is_rejected_by_its_line(start_daemon, new_cli, other,
                                                                workdir):
    other.sql("ALTER TABLE effects ADD CHECK (name <> 'b')")
    cli = new_cli(start_daemon(config=target("other", other.conninfo)).socket)
    cli("map", "-k", "g", "-c", "SELECT effect($1)", "--csv", "-", "-t", "*", "--rejects", "bad",
        input="name\na\nb\nc\n", expect=3)
    [_, row] = (workdir / "bad").read_text().splitlines()
    assert row.startswith('b,3,"on other: 23514')


def test_a_terminal_gets_a_bar_with_rate_and_time_left(cli, db):
    with db.hold_lock(1, 3) as release, Terminal(
            cli, "map", "-k", "g", "--range", "1..4", "--step", "1",
            "-c", "SELECT effect($2, $1)") as terminal:
        terminal.wait_for(r"\[-+\] +0% 0/4 jobs")
        release(1)
        terminal.wait_for(r"\[#+-+\] +50% 2/4 jobs, 1 running, [\d.]+/s, \S+ left")
        release(3)
        assert terminal.wait_for_exit() == 0
        assert terminal.text.splitlines()[-1].startswith("Applied: 4 of 4 jobs.")


def test_batch_lets_jobs_share_a_transaction(cli):
    report = cli("map", "-k", "g", "--range", "1..6", "--step", "1", "--batch", "3", "--json",
                 "-c", "SELECT txid_current(), $1::int, $2::int", expect=0).json
    transactions = [job.result.rows[0][0] for job in report.jobs]
    assert [transactions.count(each) for each in transactions] == [3] * 6
