"""`settle backfill`, `repeat`, `map --query`, `amend` and `show`, beyond what the recipes do."""

import csv

from support import group, insert, undoable
from support.tables import BUMP, bump_waiting_at, changes, make_items
from support.terminal import Terminal

WALK = ("backfill", "-k", "g", "--table", "items")


def test_a_mistake_is_named_and_costs_no_key(cli, db):
    make_items(db, 10)
    mistakes = [((*WALK, "-c", "UPDATE items SET n = 1"), "has no {chunk}"),
                ((*WALK, "-c", "UPDATE items i SET n = 1 WHERE {chunk}"), "{chunk:ALIAS}"),
                ((*WALK, "-c", "UPDATE items SET m = 1 WHERE {chunk}"), 'column "m"'),
                ((*WALK, "-c", BUMP, "--by", "n"), "no index with the name or the columns n"),
                ((*WALK, "-c", BUMP, "--undo", "DELETE FROM items"), "undo: has no {chunk}"),
                ((*WALK, "-c", BUMP, "--max-wal-rate", "20"), "kB, MB or GB"),
                ((*WALK, "-c", BUMP, "--expect-rows", "5..1"), "rising order"),
                ((*WALK, "-c", BUMP + " AND now() > $1", "-p", "03/04/2026"), "--date-order"),
                (("map", "-k", "g", "--query", "TABLE items", "-c", "SELECT $1"), '"id", "n"'),
                (("map", "-k", "g", "--range", "1..9", "--step", "3", "--tz", "UTC", "-c",
                  "SELECT $1, $2"), "--tz goes with")]
    for command, cause in mistakes:
        assert cause in cli(*command, expect=2).stderr
    cli(*WALK, "-c", BUMP, expect=0)
    assert changes(db) == {1: 10}


def test_after_somebodys_abort_it_goes_on_only_with_resume(cli, settle, db):
    make_items(db, 30)
    command = (*WALK, "--chunk", "10", "-c", bump_waiting_at(15))
    with db.hold_lock(1):
        cli(*command, "--detach", expect=0)
        db.wait_for_waiter(1)
        cli("abort", "g", expect=0)
    assert "Add --resume" in cli(*command, expect=3).stderr
    assert changes(db) == {1: 10, 0: 20}
    cli(*command, "--resume", expect=0)
    assert changes(db) == {1: 30}


def test_a_terminal_shows_the_rows_and_what_holds_them(cli, db):
    make_items(db, 20000)
    db.sql("ANALYZE items")
    with Terminal(cli, *WALK, "--chunk", "10000", "--max-wal-rate", "1kB", "-c", BUMP) as terminal:
        terminal.wait_for("50% 10000/20000 rows")
        terminal.wait_for("held by --max-wal-rate")


def test_rejects_are_a_chunks_bounds_or_a_querys_columns(cli, db, workdir):
    def rejects():
        with open(workdir / "bad.csv", newline="", encoding="utf-8-sig") as file:
            return [row[:-2] for row in csv.reader(file)]

    db.sql("""CREATE TABLE items (a text, b int, n int, PRIMARY KEY (a, b));
              INSERT INTO items SELECT '=x', i FROM generate_series(1, 6) i""")
    cli(*WALK, "--chunk", "2", "-p", "3", "--rejects", "bad.csv",
        "-c", "UPDATE items SET n = 1 / (b - $1) WHERE {chunk}", expect=3)
    assert rejects() == [["from", "to"], ["'=x, 2", "'=x, 4"]]
    cli("map", "-k", "q", "--query", "SELECT a, b, n FROM items", "--job-key", "k:{b}",
        "--rejects", "bad.csv", "-c", "SELECT $1::text, 1 / ($2 - 3), $3::int", expect=3)
    assert rejects() == [["a", "b", "n"], ["'=x", "3", ""]]


def test_amend_replaces_the_chosen_statement_and_keeps_the_rest(cli, settle, db):
    broken = {"name": "second", "sql": "SELECT fail($1)", "params": ["b"]}
    settle.submit(group("g", undoable("a"), broken, concurrency=1, undo_on="request",
                        deadline="1h"))
    assert "say which with --job" in cli("amend", "g", "-c", "SELECT effect($1)", expect=2).stderr
    assert "42601" in cli("amend", "g", "--job", "1", "-c", "SELEC $1", expect=2).stderr
    assert "give something to change" in cli("amend", "g", expect=2).stderr
    cli("amend", "g", "--job", "second", "-c", "SELECT effect($1)", "--timeout", "5s", expect=0)
    cli("amend", "g", "--job", "1", "--undo", "SELECT effect('undo ' || $1)", expect=0)
    assert "revision 3: 1 job (1)" in cli("retry", "g", expect=0).stdout
    cli("undo", "g", expect=0)
    assert db.effects() == ["a", "b", "undo b", "undo a"]
    shown = cli("show", "g", expect=0).stdout
    assert "deadline: 1h" in shown and "entry 1, timeout: 5s" in shown


def test_a_mended_undo_keeps_its_parameters(cli, db):
    cli("run", "-k", "g", "-c", "SELECT effect($1) || '!' AS got", "-p", "a",
        "--undo", "SELECT fail($1)", "--undo-param", "$result.got", expect=0)
    cli("amend", "g", "--undo", "SELECT effect($1)", expect=0)
    cli("undo", "g", expect=0)
    assert db.effects() == ["a", "a!"]


def test_resume_with_the_first_text_goes_on_under_the_amended_one(cli, db):
    first = ("run", "-k", "g", "-c", "SELECT fail('typo')", "--resume")
    cli(*first, expect=1)
    cli("amend", "g", "-c", "SELECT effect('mended')", expect=0)
    assert "has been amended" in cli(*first, expect=0).stderr
    assert db.effects() == ["mended"]


def test_a_delayed_group_is_started_now(cli, settle, db):
    settle.start(group("g", insert("a"), run_at="2999-01-01T00:00:00Z"))
    cli("amend", "g", "--run-at", "now", expect=0)
    cli("wait", "g", expect=0)
    assert db.effects() == ["a"]


def test_show_escapes_control_characters(cli):
    cli("run", "-k", "g", "-c", "SELECT '\x1b[2J',\r\n\t$1::text", "-p", "\x07", expect=0)
    assert not set(cli("show", "g", expect=0).stdout) & set("\x1b\r\x07")


def test_a_failed_undo_is_shown_among_many_jobs(cli, db):
    make_items(db, 60)
    cli(*WALK, "--chunk", "1", "-c", BUMP,
        "--undo", "UPDATE items SET n = 0 / (id - 46) WHERE {chunk}", expect=0)
    assert "undo rejected: 22012: division by zero" in cli("undo", "g", expect=3).stdout


def test_refreshed_statements_are_prepared_first(start_daemon, new_cli, write_statements):
    daemon = start_daemon(statements=write_statements(fix="SELECT fail('typo')"))
    cli = new_cli(daemon.socket)
    cli("run", "-k", "g", "--call", "fix", expect=1)
    write_statements(fix="SELECT no_such_column")
    daemon.hang_up()
    assert "no_such_column" in cli("amend", "g", "--refresh-statements", expect=2).stderr
