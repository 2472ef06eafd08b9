"""Files without a transaction: going on at a statement, and statements that are cut off."""

import shlex

import psycopg
import pytest

from support import group, refused
from support.migrations import mark, marks, seem_empty

UNIQUE = "CREATE UNIQUE INDEX CONCURRENTLY IF NOT EXISTS one_each ON people (name);\n"


@pytest.fixture
def people(db):
    db.sql("CREATE TABLE people (name) AS VALUES ('Ann'), ('Ann')")
    seem_empty(db)


def commands_in(output):
    return [line.strip() for line in output.splitlines() if line.startswith("  ")]


def test_it_goes_on_at_the_statement_that_failed_which_may_be_mended(cli, db, folder):
    def with_statements(*statements):
        text = "-- no-transaction\nSET app.who = 'me';\n" + "".join(statements)
        return folder.add({"1_a.sql": text}).command

    who = "SELECT effect('public ' || current_setting('app.who'));\n"
    output = cli(*with_statements(mark("a"), "SELECT fail('boom');", who), expect=3).stdout
    assert "1_a.sql:4: boom" in output and "the first part of 1_a.sql is applied" in output
    changed = cli(*with_statements(mark("x"), who), expect=4)
    assert "statement number 1 has changed" in changed.stdout
    cli(*with_statements(mark("a"), who, "SELECT fail('boom');"), expect=3)
    cli(*with_statements(mark("a"), who), expect=0)
    cli(*folder.command, "--status", expect=0)
    assert marks(db) == ["a", "me"]


def test_a_failed_build_shows_its_index_and_the_commands_that_go_on(cli, db, folder, people):
    folder.add({"1_i.sql": mark("a") + UNIQUE + mark("b")})
    for flags in (), (), ("--status",), ("--resolve", "none"), ("--resolve", "applied"):
        output = cli(*folder.command, *flags, expect=3).stdout
        assert "The index public.one_each is INVALID." in output
        assert ("is refused" in output) == ("--resolve" in flags)
    drop, again = commands_in(output)
    db.sql(drop)
    db.sql("DELETE FROM people")
    assert "There is no index one_each." in cli(*folder.command, expect=3).stdout
    cli(*shlex.split(again)[1:], expect=0)
    assert db.value("SELECT indisvalid FROM pg_index WHERE indexrelid = 'one_each'::regclass")
    assert marks(db) == ["a", "b"]
    assert db.value("SELECT sum(unknown) FROM settle.groups") == 0
    assert "no statement is cut off" in cli(*folder.command, "--resolve", "none", expect=2).stderr


def test_a_build_whose_record_was_lost_in_a_crash_is_shown_valid(start_daemon, new_cli, db, proxy,
                                                                 folder, people):
    db.sql("DELETE FROM people")
    daemon = start_daemon(proxy.conninfo(db))
    cli = new_cli(daemon.socket)
    trap = proxy.trap("hold_reply", containing=b"one_each ON", skip=1)
    running = cli.start(*folder.add({"1_i.sql": UNIQUE + mark("b")}).command)
    trap.wait()
    daemon.kill_and_restart()
    output = cli.finish(running, expect=3).stdout
    assert "The index public.one_each is valid." in output
    cli(*shlex.split(commands_in(output)[0])[1:], expect=0)
    assert marks(db) == ["b"]


def test_resolving_the_job_itself_does_as_well(cli, db, folder):
    db.sql("CREATE PROCEDURE half() LANGUAGE plpgsql AS"
           " $$ BEGIN PERFORM effect('public half'); COMMIT; RAISE 'boom'; END $$")
    seem_empty(db)
    folder.add({"1_p.sql": "-- no-transaction\nCALL half();\n" + mark("b")})
    [tenant] = cli(*folder.command, "--json", expect=3).json.tenants
    assert tenant.state == "cut_off"
    amended = cli("amend", tenant.key, "--job", "1", "-c", "SELECT 1", expect=2)
    assert "mend the file" in amended.stderr
    cli("resolve", tenant.key, "0", "--effect", "applied", expect=0)
    cli(*folder.command, expect=0)
    assert marks(db) == ["half", "b"]


def test_the_claim_holds_a_version_to_its_text_and_its_place(settle, db):
    def work(key, version, checksum="c"):
        migration = {"version": version, "name": "n", "checksum": checksum, "digest": checksum}
        return group(key, {"script": mark(key), "migration": migration})

    assert not settle.submit(work("first", "2")).jobs[0].replayed
    assert settle.submit(work("again", "2")).jobs[0].replayed
    assert "other text" in settle.submit(work("changed", "2", "d")).jobs[0].error.message
    assert "newer" in settle.submit(work("older", "1.5")).jobs[0].error.message
    with refused("invalid", "migration.version"):
        settle.submit(work("bad", "02"))
    with refused("key_conflict", "migration differs"):
        settle.submit(work("first", "3"))
    assert marks(db) == ["first"]


def test_a_build_does_not_pass_over_an_index_that_another_has_left_invalid(cli, db, folder, people):
    with pytest.raises(psycopg.errors.UniqueViolation):
        db.sql(UNIQUE)
    output = cli(*folder.add({"1_i.sql": UNIQUE}).command, expect=1).stdout
    assert "Run DROP INDEX CONCURRENTLY public.one_each," in output
    db.sql("DROP INDEX one_each; DELETE FROM people")
    cli(*folder.command, expect=0)
