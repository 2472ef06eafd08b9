"""--format csv and jsonl: a group's rows, and exit 6 when any are missing."""

import csv
import io
import json
import signal

import pytest

from support import fails, group, insert, target, undoable, wait_until
from support.retention import expire
from support.terminal import Terminal, read_until

CSV = ("--format", "csv")
JSONL = ("--format", "jsonl")
TOO_BIG = "SELECT n, repeat('x', 1000) AS x FROM generate_series(1, 2000) n"
MESSY = [None, "", " ", " padded ", 'say "hi"', "a,b", "a;=b", "two\nlines", "cr\rhere", "crlf\r\n",
         "naïve 長い 🙂", "\\.", "\\N", "NULL", "back\\slash", "'tis", "007", "1234567890123456789",
         "\x1b[2J\x07\x7f\x9b\u202e", "-5", "-0.25", "-1.5e-07", "-Infinity", "-$1,234.50"]
FORMULAS = ["=1+1", "+1", "-1+2", "-", "-e", "-1e+", "-$A$1", "@SUM(A1)", "  =x", "\t=x", "\r=x",
            '=HYPERLINK("a","b")']


def select(sql, **fields):
    return {"sql": f"SELECT {sql}", **fields}


def objects(result):
    """Each line's members in order, so that a repeated name shows."""
    return [json.loads(line, object_pairs_hook=list) for line in result.stdout.split("\n")[:-1]]


def texts(values):
    return select("$1::text AS v, 1 AS one", each=[[value] for value in values])


@pytest.fixture
def two_targets(start_daemon, new_cli, other):
    daemon = start_daemon(config=target("other", other.conninfo))
    return new_cli(daemon.socket), daemon.client()


def test_every_command_that_reports_prints_only_the_rows(cli):
    work = ("-c", "SELECT 1 AS a, 'x' AS b", "-c", "DELETE FROM effects",
            "-c", "SELECT 2 AS a, NULL AS b")
    for command in (("run", "-k", "g", *work), ("run", "-k", "g", *work), ("status", "g"),
                    ("wait", "g"), ("retry", "g"), ("abort", "g")):
        result = cli(*command, *CSV, expect=0)
        assert result.stdout == "a,b\n1,x\n2,\n"
        assert "is fulfilled" in result.stderr and "Applied: 3 of 3 jobs." in result.stderr
        assert cli(*command, *JSONL, expect=0).stdout == '{"a":"1","b":"x"}\n{"a":"2","b":null}\n'


def test_map_keeps_its_remarks_out_of_the_rows(cli):
    for key in "first", "second":
        result = cli("map", "-k", key, "--range", "1..4", "--step", "2", "--job-key", "k:{1}",
                     "-c", "SELECT $1::int AS a, $2::int AS b", *CSV, expect=0)
        assert result.stdout == "a,b\n1,2\n3,4\n"
    assert "2 earlier" in result.stderr


def test_the_flag_is_refused_where_it_has_no_effect(new_cli, workdir):
    alone = new_cli(workdir / "none.sock")
    run = ("run", "-k", "g", "-c", "SELECT 1")
    for args, cause in [
            ((*run, "--json"), "not both"), ((*run, "--detach"), "no rows yet"),
            ((*run, "--dry-run"), "a dry run"), ((*run, "--all"), "every row"),
            ((*run, *JSONL), "takes one value"), ((*run, "--format", "xml"), "csv|jsonl"),
            (("retry", "g", "-d"), "no rows yet"), (("undo", "g"), "--format"),
            (("check", "-c", "SELECT 1"), "--format"), (("abort", "--signal", "s"), "with a KEY"),
            (("status", "g", "--state", "rejected"), "--state rejected chooses none"),
            (("status", "g", "--effect", "unknown"), "--effect unknown chooses none"),
            (("status", "g", "--limit", "0"), "--limit 0 chooses none")]:
        result = alone(*args, *CSV, expect=2)
        assert cause in result.stderr and result.stdout == ""


def test_postgresql_reads_messy_values_back_from_the_csv(cli, settle, db):
    settle.submit(group("g", texts(MESSY)))
    result = cli("status", "g", *CSV, expect=0)
    assert result.stdout.startswith('v,one\n,1\n"",1\n" ",1\n') and "formula" not in result.stderr
    db.sql("CREATE TABLE back (n serial, v text, one int)")
    with db.connect() as connection, connection.cursor().copy(
            "COPY back (v, one) FROM STDIN (FORMAT csv, HEADER)") as copy:
        copy.write(result.stdout)
    assert db.column("SELECT v FROM back ORDER BY n") == MESSY


def test_a_formula_is_marked_as_text_in_csv_and_the_command_says_so(cli, settle):
    settle.submit(group("g", texts(FORMULAS)))
    result = cli("status", "g", *CSV, expect=0)
    rows = list(csv.reader(io.StringIO(result.stdout, newline="")))
    assert rows[1:] == [["'" + value, "1"] for value in FORMULAS]
    assert f"{len(FORMULAS)} cells that a spreadsheet would run" in result.stderr
    assert cli("run", "-k", "h", "-c", 'SELECT -1 AS "=a,b"', *CSV).stdout == '"\'=a,b"\n-1\n'


def test_jsonl_changes_no_value(cli, settle):
    settle.submit(group("g", texts(MESSY + FORMULAS)))
    result = cli("status", "g", *JSONL, expect=0)
    assert objects(result) == [[("v", value), ("one", "1")] for value in MESSY + FORMULAS]
    assert not set("\x1b\x07\x7f\x9b\u202e\r") & set(result.stdout)


def test_a_terminal_gets_no_control_characters(cli, settle):
    settle.submit(group("g", texts(["\x1b[2J\x07\u202e\rx"])))
    with Terminal(cli, "status", "g", *CSV, env={"TERM": "dumb"}) as terminal:
        assert terminal.wait_for_exit() == 0
        assert terminal.output.startswith("v,one\r\n\\x1b[2J\\x07\\u202e\\rx,1\r\n")


def test_no_value_is_lost_to_a_name(two_targets):
    cli, settle = two_targets
    columns = "1 AS target, 2, 3, 4 AS target_2, 5"
    settle.submit(group("one", select(columns)))
    settle.submit(group("both", select(columns, targets=["default", "other"])))
    assert cli("status", "one", *CSV, expect=0).stdout == (
        "target,?column?,?column?_2,target_2,?column?_3\n1,2,3,4,5\n")
    names = ["target", "target_3", "?column?", "?column?_2", "target_2", "?column?_3"]
    result = cli("status", "both", *JSONL, expect=0)
    assert objects(result) == [list(zip(names, [name, *"12345"])) for name in ("default", "other")]
    assert '"target" is printed as "target_3"' in result.stderr
    assert cli("status", "both", *CSV, expect=0).stdout.splitlines()[0] == ",".join(names)


def test_a_second_target_counts_wherever_its_jobs_are(two_targets):
    cli, settle = two_targets
    many = select("$1::int AS n WHERE $2::int > 0", range={"from": 1, "to": 12000, "step": 1},
                  batch=2000)
    last = select("0 AS n", target="other")
    settle.submit(group("g", many, last, select("-1 AS n")), limit=0)
    assert cli("status", "g", *CSV, expect=0).stdout.splitlines() == [
        "target,n", *(f"default,{n}" for n in range(1, 12001)), "other,0", "default,-1"]
    part = cli("status", "g", "--offset", "3", "--limit", "5002", *CSV, expect=0)
    assert part.stdout.splitlines() == ["target,n", *(f"default,{n}" for n in range(4, 5006))]
    assert "--offset 5005" in part.stderr


def test_a_long_result_from_another_target_is_whole(two_targets):
    cli, _ = two_targets
    result = cli("run", "-k", "g", "-t", "other", "-c", TOO_BIG + " LIMIT 900", *CSV, expect=0)
    assert result.stdout.splitlines() == ["n,x", *(f"{n},{'x' * 1000}" for n in range(1, 901))]


def test_jobs_with_other_columns_need_jsonl(cli, settle):
    settle.submit(group("g", select("1 AS a"), select("2 AS b"), select("3 AS a, 4 AS b"),
                        select("5 AS a")))
    result = cli("wait", "g", *CSV, expect=6)
    assert result.stdout == "a\n1\n5\n"
    assert "jobs 1, 2: the columns differ" in result.stderr and "--format jsonl" in result.stderr
    assert objects(cli("wait", "g", *JSONL, expect=0)) == [
        [("a", "1")], [("b", "2")], [("a", "3"), ("b", "4")], [("a", "5")]]


def test_no_rows_give_a_header_and_no_columns_a_remark(cli):
    result = cli("run", "-k", "g", "-c", "SELECT 1 AS a WHERE false", *CSV, expect=0)
    assert result.stdout == "a\n" and "nothing to print" not in result.stderr
    for flag in CSV, JSONL:
        result = cli("run", "-k", "h", "-c", "DELETE FROM effects", *flag, expect=0)
        assert result.stdout == "" and "no job returned columns" in result.stderr
    assert "no chosen job" in cli("status", "g", "--offset", "9", *CSV, expect=0).stderr


def test_a_truncated_result_is_never_silent(cli):
    run = ("run", "-k", "g", "-c", TOO_BIG)
    for command in run, ("status", "g"), ("wait", "g"), ("retry", "g"), ("abort", "g"):
        for flag, code in (CSV, 6), (JSONL, 6), (("--json",), 0):
            result = cli(*command, *flag, expect=code)
            assert "rows are missing from job 0: the result is truncated" in result.stderr
            assert 1000 < result.stdout.count("x" * 1000) < 2000
        assert "and more that was not kept" in cli(*command, expect=0).stdout


def test_a_failure_outranks_missing_rows(cli, settle):
    settle.submit(group("g", select("1 AS a"), *[fails()] * 10, select("2 AS a"),
                        mode="all_settled"))
    for command, code in ("wait", 3), ("status", 6):
        result = cli(command, "g", *CSV, expect=code)
        assert result.stdout == "a\n1\n2\n" and "P0001: boom" in result.stderr
        assert "jobs 1, 2, 3, 4, 5, 6, 7, 8 and 2 more: rejected or cancelled" in result.stderr
    assert cli("status", "g", "--state", "fulfilled", *CSV, expect=0).stdout == "a\n1\n2\n"
    assert cli("status", "g", "--limit", "1", *CSV, expect=0).stdout == "a\n1\n"
    assert cli("status", "g", "--offset", "10", *CSV, expect=6).stdout == "a\n2\n"
    assert cli("run", "-k", "h", "-c", "SELECT 1/0", *CSV, expect=1).stdout == ""
    assert cli("run", "-k", "h", "-c", "SELECT 1", *CSV, expect=4).stdout == ""


def test_a_group_that_has_not_ended_gives_the_rows_so_far(cli, db):
    with db.hold_lock(1):
        running = cli.start("run", "-k", "g", "-c", "SELECT effect('a')",
                            "-c", "SELECT effect('b', 1)", *CSV)
        db.wait_for_waiter(1)
        wait_until(lambda: cli("status", "g", "--json").json.counts.fulfilled, "the first job")
        for command, code in (("status", "g"), 6), (("wait", "g", "--timeout", "1ms"), 5):
            result = cli(*command, *CSV, expect=code)
            assert result.stdout == "effect\na\n" and "job 1: not ended yet" in result.stderr
        running.send_signal(signal.SIGINT)
        assert cli.finish(running, expect=3).stdout == "effect\na\n"


def test_losers_are_not_missing(cli, settle, db):
    with db.hold_lock(1):
        settle.submit(group("race", insert("slow", lock=1), insert("quick"), mode="race"))
    settle.submit(group("any", fails(), insert("quick"), mode="any", concurrency=1))
    for key in "race", "any":
        for command in "wait", "status":
            result = cli(command, key, *CSV, expect=0)
            assert result.stdout == "effect\nquick\n" and "missing" not in result.stderr
    settle.submit(group("none", fails(), mode="any"))
    cli("status", "none", *CSV, expect=6)


def test_the_rows_of_undone_jobs_are_printed_only_when_asked_for(cli, settle):
    settle.submit(group("g", undoable("a"), insert("b")))
    cli("undo", "g", expect=3)
    result = cli("status", "g", *CSV, expect=6)
    assert result.stdout == "effect\nb\n" and "job 0: undone" in result.stderr
    assert cli("status", "g", "--effect", "undone", *CSV, expect=0).stdout == "effect\na\n"


def test_a_resolved_job_has_no_result(cli, settle):
    settle.submit(group("g", fails(transactional=False)))
    cli("resolve", "g", "0", "--effect", "applied", expect=0)
    assert "job 0: fulfilled, but no result" in cli("status", "g", *CSV, expect=6).stderr


def test_results_that_are_no_longer_kept_are_missing(cli, db):
    work = ("-c", "SELECT effect('a')", "--job-key", "k")
    cli("run", "-k", "g", *work, expect=0)
    expire(db, "g")
    wait_until(lambda: cli("status", "g", "--json").json.erased, "the report to expire")
    for command in ("run", "-k", "g", *work), ("status", "g"), ("status", "g", "--offset", "1"):
        result = cli(*command, *CSV, expect=6)
        assert result.stdout == "" and "the group is expired" in result.stderr
    wait_until(lambda: db.value("SELECT rows IS NULL FROM settle.job_key"), "the result to go")
    result = cli("run", "-k", "h", *work, *JSONL, expect=6)
    assert result.stdout == "" and "job 0: applied earlier under a job key" in result.stderr
    assert "more that was not kept" in cli("status", "h", expect=0).stdout


@pytest.fixture
def printing(cli, settle):
    """Starts a command that is then held up in the first of two pages, as nobody reads its rows."""
    rows = select("$1::int AS n, $2::int AS m, repeat('x', 100) AS x", batch=2000,
                  range={"from": 1, "to": 6000, "step": 1})
    settle.submit(group("g", rows), limit=0)

    def start(command):
        process = cli.start(command, "g", *CSV)
        assert process.stdout.raw.read(len("n,m,x\n")) == b"n,m,x\n"
        return process
    return start


@pytest.mark.parametrize("event, cause", [
    ("stop", ""), ("forget", "forgotten"), ("undo", "another round"), ("interrupt", "interrupted")])
def test_a_page_that_cannot_be_had_is_told_of(cli, daemon, settle, printing, event, cause):
    process = printing("wait" if event == "interrupt" else "status")
    if event == "stop":
        daemon.stop()
    elif event == "interrupt":
        process.send_signal(signal.SIGINT)
    else:
        settle.call(event, key="g", limit=0)
    result = cli.finish(process, expect=6)
    assert len(result.stdout.splitlines()) == 5000 and "aborting" not in result.stderr
    assert cause in result.stderr.split("rows are missing from job 5000 on: ")[1]


def test_output_that_cannot_be_written_is_told_of_once(cli, printing):
    for command in "status", "wait":
        process = printing(command)
        process.stdout.close()
        read_until(process.stderr, "cannot write to standard output: Broken pipe")
        assert wait_until(process.poll, "settle to exit") == 6
    with open("/dev/full", "wb") as full:
        for flags in (), ("--limit", "1"):
            result = cli("status", "g", *flags, *CSV, stdout=full, expect=6)
            assert result.stderr.count("cannot write to standard output: No space left") == 1
