"""`settle run`: its sources of work, its flags, its exit codes and what it tells a person."""

import json
import re

import pytest

from support import fails, group, insert, outcomes, undoable
from support.terminal import Terminal


def effect(name, lock="NULL"):
    return ("-c", f"SELECT effect('{name}', {lock})")


FAIL = ("-c", "SELECT fail('boom')")


def test_statements_run_in_order_and_a_replay_says_so(cli, db):
    command = ("run", "-k", "g", *effect("a"), *effect("b"), *effect("a"))
    first = cli(*command, expect=0)
    assert first.effects_line == "Applied: 3 of 3 jobs."
    assert first.stderr == ""
    again = cli(*command, "--json", expect=0)
    assert "replay" in again.stderr
    assert (again.json.replayed, again.json.concurrency) == (True, 1)
    assert outcomes(again.json) == ["fulfilled/applied"] * 3
    assert db.effects() == ["a", "b", "a"]


@pytest.mark.parametrize("work, code, closing", [
    ((*FAIL, *effect("a")), 1, "Nothing is applied."),
    ((*effect("a"), *FAIL), 3, "Still applied: 1 of 2 jobs (job 0)."),
    ((*effect("a"), *FAIL, "--atomic"), 1, "Nothing is applied."),
    ((*effect("a"), "--undo", "SELECT 1", *FAIL), 1, "Nothing is applied. Undone: 1 job."),
    ((*effect("a"), "--undo", "SELECT 1/0", *FAIL), 3, "Still applied: 1 of 2 jobs (job 0)."),
    ((*FAIL, *effect("a"), "--mode", "all_settled"), 3, "Still applied: 1 of 2 jobs (job 1)."),
    ((*FAIL, "--mode", "all_settled"), 1, "Nothing is applied."),
    ((*FAIL, *effect("a"), "--mode", "any", "-j", "1"), 0, "Applied: 1 of 2 jobs (job 1)."),
    ((*FAIL, "--no-transaction"), 3, "Nothing is known to be applied. Effect unknown: 1 job."),
])
def test_the_exit_code_and_the_last_line_say_what_remains(cli, work, code, closing):
    assert cli("run", "-k", "g", *work, expect=code).effects_line == closing
    assert cli("wait", "g", expect=code).effects_line == closing
    assert cli("status", "g", expect=0).effects_line == closing


def test_other_work_under_a_key_exits_4(cli, db):
    cli("run", "-k", "g", *effect("a"), expect=0)
    assert "settle status g" in cli("run", "-k", "g", *effect("b"), expect=4).stderr
    assert db.effects() == ["a"]


def test_what_the_daemon_refuses_exits_2_and_leaves_the_key_free(cli):
    assert "nowhere" in cli("run", "-k", "g", *effect("a"), "-t", "nowhere", expect=2).stderr
    cli("run", "-k", "g", *effect("b"), expect=0)


def test_new_key_prints_the_key(cli):
    result = cli("run", "--new-key", *effect("a"), "--json", expect=0)
    assert f"the key is {result.json.key}\n" in result.stderr


def test_a_race_starts_every_statement_at_once(cli, db):
    with db.hold_lock(1):
        report = cli("run", "-k", "g", "--mode", "race", *effect("slow", 1), *effect("fast"),
                     "--json", expect=0).json
    assert (report.winner, db.effects()) == (1, ["fast"])


def test_group_flags_reach_the_daemon(cli):
    report = cli("run", "-k", "g", *effect("a"), "--correlation-id", "req", "--queue", "q",
                 "--priority", "-3", "-j", "7", "--rate", "2.5", "--retain", "forever",
                 "--on-verdict", "continue", "--undo-on", "request", "--max-failures", "9",
                 "--signal", "s", "--run-at", "2020-01-01T00:00:00Z",
                 "--deadline", "36000d", "--hold-while", "SELECT false", "--json", expect=0).json
    assert (report.correlation_id, report.queue, report.priority) == ("req", "q", -3)
    assert (report.concurrency, float(report.rate)) == (7, 2.5)


def test_job_flags_reach_the_transaction(cli):
    names = ("transaction_isolation", "transaction_read_only", "work_mem")
    sql = "SELECT " + ", ".join(f"current_setting('{name}')" for name in names)
    report = cli("run", "-k", "g", "-c", sql, "--isolation", "serializable", "--read-only",
                 "--set", "work_mem=7MB", "--json", expect=0).json
    assert report.jobs[0].result.rows == [["serializable", "on", "7MB"]]


def test_retry_flags_decide_the_attempts(cli):
    report = cli("run", "-k", "g", *FAIL, "--retry-on", "P0001", "--attempts", "3",
                 "--backoff", "1ms", "--max-backoff", "2ms", "--json", expect=1).json
    assert report.jobs[0].attempts == 3


def test_after_and_undo_belong_to_the_statement_before_them(cli, db):
    cli("run", "-k", "g", "-j", "0",
        *FAIL, "--after", "second",
        "-c", "SELECT effect($1)", "-p", "b", "--name", "second", "--after", "first",
        "--undo", "SELECT effect($1 || $2 || $3)",
        "--undo-param", "undo ", "--undo-param", "$1", "--undo-param", "$result.effect",
        "-c", "SELECT effect($1)", "-p", "a", "--name", "first",
        "--undo", "SELECT effect('undo ' || $1)", expect=1)
    assert db.effects() == ["a", "b", "undo bb", "undo a"]


def test_a_json_group_keeps_its_numbers_and_takes_flags_over_it(cli, workdir):
    (workdir / "g.json").write_bytes(
        b'\xef\xbb\xbf{"key": "own", "concurrency": 3, "queue": "old",\r\n "jobs": [{"sql": '
        b'"SELECT $1::numeric, current_setting(\'work_mem\')", "params": [19.90],'
        b' "target": "nowhere"}]}\r\n')
    flags = ("--queue", "new", "-j", "0", "--set", "work_mem=7MB", "-t", "default", "--json")
    report = cli("run", "g.json", *flags, expect=0).json
    assert (report.key, report.queue, report.concurrency) == ("own", "new", None)
    assert report.jobs[0].result.rows == [["19.90", "7MB"]]
    assert cli("run", "-k", "other", "g.json", *flags, expect=0).json.key == "other"


SCRIPT = r"""-- BEGIN; \i is only a comment here
CREATE FUNCTION one() RETURNS text LANGUAGE sql
BEGIN ATOMIC SELECT CASE WHEN true THEN 'x;COMMIT' END; END;
DO $body$ BEGIN PERFORM effect($$a\b$$); END $body$;
/* nested /* COMMIT; */ \copy */
SELECT effect(E'it\'s; COMMIT'), effect('two
lines') AS "end;commit", effect(one());
"""


def test_a_script_is_the_same_work_however_it_was_saved(cli, db, workdir):
    (workdir / "a.sql").write_text(SCRIPT)
    cli("run", "-k", "g", "a.sql", expect=0)
    assert db.effects() == ["a\\b", "it's; COMMIT", "two\nlines", "x;COMMIT"]
    windows = SCRIPT.replace("\n", "\r\n")
    for encoding, flags in ("utf-8-sig", ()), ("utf-16", ("--encoding", "utf-16")):
        (workdir / "A.SQL").write_bytes(windows.encode(encoding))
        assert cli("run", "-k", "g", "A.SQL", *flags, "--json", expect=0).json.replayed


def test_lines_are_named_by_their_numbers(cli, db):
    lines = "SELECT effect('a');\r\n\r\n-- none\r\nSELECT effect('b')\r\n"
    report = cli("run", "-k", "g", "--lines", "-", "--json", input=lines, expect=0).json
    assert [job.name.split(":")[0] for job in report.jobs] == ["line 1", "line 4"]
    assert db.effects() == ["a", "b"]


def test_detach_returns_while_the_job_runs(cli, db):
    with db.hold_lock(1):
        assert "settle wait g" in cli("run", "-k", "g", *effect("a", 1), "-d", expect=0).stdout
        db.wait_for_waiter(1)
        waited = cli("wait", "g", "--timeout", "10ms", expect=5)
        assert "has not settled" in waited.effects_line
    cli("wait", "g", expect=0)


def test_a_verdict_with_a_job_still_running_is_not_exit_1(cli, settle, db):
    with db.hold_lock(1):
        settle.submit(group("g", insert("a", lock=1), fails(), on_verdict="continue"),
                      wait="verdict")
        cli("wait", "g", "--until", "verdict", expect=5)
    cli("wait", "g", expect=3)


def test_resume_runs_only_what_is_left(cli, db):
    command = ("run", "-k", "g", *effect("a"), "-c", "TABLE later", *effect("b"))
    cli(*command, expect=3)
    db.sql("CREATE TABLE later ()")
    assert "--resume" in cli(*command, expect=3).stderr
    assert cli(*command, "--resume", "--json", expect=0).json.round == 2
    assert cli(*command, "--resume", "--json", expect=0).json.round == 2
    assert db.effects() == ["a", "b"]


def test_rows_notices_and_hints_are_shown(cli):
    noisy = "DO $$ BEGIN RAISE NOTICE 'look'; RAISE 'no' USING HINT = 'try this'; END $$"
    text = cli("run", "-k", "g", "-c", "VALUES ('日本', 1), ('x', NULL)", "-c", "SELECT 88 AS id",
               "-c", "SELECT generate_series(1, 30)", "-c", noisy, expect=3).stdout
    assert "  column1  column2\n  日本     1\n  x        NULL\n" in text
    assert "id=88" in text
    assert "job 3 NOTICE: look\njob 3 HINT: try this\n" in text
    assert "  20\n" in text and "  21\n" not in text
    assert "  30\n" in cli("status", "g", "--all", expect=0).stdout


def test_a_large_group_lists_what_needs_attention(cli, settle):
    settle.submit(group("g", {"sql": "SELECT 1 / ($1::int - 77)", "batch": 50,
                              "each": [[n] for n in range(120)]}, mode="all_settled"))

    def listed(*flags):
        return list(map(int, re.findall(r"^(\d+) ", cli("status", "g", *flags).stdout, re.M)))
    assert listed() == [77]
    assert listed("--all") == list(range(120))
    assert listed("--state", "fulfilled", "--offset", "76", "--limit", "2") == [76, 78]


HOSTILE = "a\x1b[2J\x07\x7f\x9b\u202e\r<&b"


@pytest.mark.parametrize("flags", [(), ("--json",)])
def test_control_characters_never_come_out_raw(cli, flags):
    document = json.dumps(group(HOSTILE, undoable(HOSTILE, name=HOSTILE), fails(HOSTILE),
                                concurrency=1, correlation_id=HOSTILE))
    results = [cli("run", "-", *flags, input=document, expect=1)]
    results += [cli(*args, *flags, expect=0) for args in (
        ("status", HOSTILE), ("trace", HOSTILE), ("list",), ("reconcile", HOSTILE))]
    for result in results:
        assert "[2J" in result.stdout
        assert not re.search("[\0-\t\v-\x1f\x7f-\x9f\u202e]", result.stdout + result.stderr)
    if flags:
        assert results[0].json.key == HOSTILE


def test_colour_is_for_terminals_that_want_it(cli):
    assert "\x1b" not in cli("run", "-k", "g", *effect("a"), expect=0).stdout
    for env, coloured in ({}, True), ({"NO_COLOR": "1"}, False):
        with Terminal(cli, "status", "g", env=env) as terminal:
            assert terminal.wait_for_exit() == 0
            assert ("\x1b[32mapplied" in terminal.output) == coloured


def test_a_report_that_cannot_be_written_is_not_a_success(cli):
    with open("/dev/full", "wb") as full:
        result = cli("run", "-k", "g", *effect("a"), "--json", stdout=full, expect=5)
    assert "cannot write" in result.stderr


def test_a_dry_run_exits_by_what_it_finds(cli, db):
    assert "Nothing was run" in cli("check", *effect("a"), expect=0).stdout
    assert "42P01" in cli("check", "-c", "TABLE missing", expect=2).stdout
    cli("check", "-c", "TABLE missing", "--no-prepare", expect=0)
    assert db.effects() == []
    cli("run", "-k", "g", *effect("a"), expect=0)
    assert "would be a replay" in cli("run", "-k", "g", *effect("a"), "-n", expect=0).stdout
    assert "different work" in cli("run", "-k", "g", *effect("b"), "-n", expect=4).stdout
