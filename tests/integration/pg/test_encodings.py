"""Databases that are not in UTF-8."""

import contextlib
import json

import pytest

from support import APPLIED, REJECTED, group, outcomes, target, wait_until
from support.database import Database

pytestmark = pytest.mark.first_start

TEXT = "é 日本 \u0085 \u2028 \x7f \x01 🙂"


@pytest.fixture
def encoded_db(server, db):
    with contextlib.ExitStack() as stack:
        def make(encoding):
            made = Database(server, f"{db.name}_{encoding.lower()}")
            server.sql(f"CREATE DATABASE {made.name} OWNER {server.role} TEMPLATE template0"
                       f" ENCODING '{encoding}' LOCALE 'C'")
            stack.callback(made.drop)
            return made
        yield make


def test_a_home_that_cannot_hold_every_character_is_not_used(encoded_db, start_daemon):
    home = encoded_db("LATIN1")
    daemon = start_daemon(home.conninfo, wait="listening")
    daemon.wait_for_log("its encoding is LATIN1")
    assert not daemon.client().info().healthy
    assert home.value("SELECT to_regnamespace('settle')") is None


def test_a_home_without_an_encoding_keeps_every_character(encoded_db, start_daemon, db):
    settle = start_daemon(encoded_db("SQL_ASCII").conninfo,
                          config=target("other", db.conninfo)).client()
    jobs = [{"sql": sql, "params": [TEXT], "target": "other"}
            for sql in ("SELECT effect($1)", "SELECT fail($1)")]
    settle.submit(group(TEXT, *jobs, concurrency=1, queue="日本"))
    report = settle.status(TEXT)
    assert (report.jobs[0].result.rows, report.jobs[1].error.message) == ([[TEXT]], TEXT)
    settle.start(group("g", {"sql": "SELECT pg_sleep(60)"}))
    assert settle.abort("g", reason=TEXT).reason.message == TEXT


def test_a_target_refuses_only_the_job_that_it_cannot_hold(encoded_db, start_daemon):
    settle = start_daemon(config=target("default", encoded_db("LATIN1").conninfo)).client()
    report = settle.submit(
        group("g", {"sql": "SELECT $1::text", "each": [["é"], ["日本"]]}, mode="all_settled"))
    assert outcomes(report) == [APPLIED, REJECTED]
    assert (report.jobs[0].result.rows, report.jobs[1].error.sqlstate) == ([["é"]], "22P05")


@pytest.mark.parametrize("flags", [(), ("--no-transaction",), ("--dry-run",)])
def test_comments_around_a_statement_need_not_fit_the_target(encoded_db, start_daemon, new_cli,
                                                             workdir, flags):
    cli = new_cli(start_daemon(config=target("default", encoded_db("LATIN1").conninfo)).socket)
    path = workdir / "don’t.sql"
    path.write_text("-- don’t\nSELECT 'é'; -- 日本\n")
    cli("run", "-k", "g–1", path.name, *flags, expect=0)
    path.write_text("-- 日本 日本\nSELECT\n1 1\n;")
    assert ".sql:3: syntax error" in cli("run", "-k", "h", path.name, *flags).stdout


@pytest.mark.parametrize("flags", [(), ("--no-transaction",), ("--dry-run",)])
@pytest.mark.parametrize("sql", ["SELECT 1", "SELECT 1; SELECT 2"])
def test_a_correlation_id_that_the_target_cannot_hold_is_named(encoded_db, start_daemon, new_cli,
                                                               sql, flags):
    cli = new_cli(start_daemon(config=target("default", encoded_db("LATIN1").conninfo)).socket)
    result = cli("run", "-k", "g", "--correlation-id", "ticket–7", "-c", sql, *flags)
    assert result.returncode in (1, 2) and 'correlation id "ticket–7"' in result.stdout
    cli("run", "-k", "h", "--correlation-id", "é", "-c", sql, *flags, expect=0)


def test_a_home_without_an_encoding_reads_escaped_characters(encoded_db, start_daemon):
    home = encoded_db("SQL_ASCII")
    settle = start_daemon(home.conninfo).client()
    text = TEXT + " \\u00e9 \u07ff \u0800 \uffff"
    job = {"name": "é", "sql": "SELECT $1::text", "each": [[text]], "key": "é{1}"}
    settle.submit(group("socket é", job))
    with home.connect() as session:
        session.execute("SET client_encoding = UTF8")
        session.execute("SELECT settle.submit(%s)", [json.dumps(group("filed é", job))])
        wait_until(lambda: settle.call("list", key_prefix="filed é").groups, "the filed group")
        settle.wait("filed é")
        assert session.execute("SELECT key FROM settle.requests").fetchall() == [("filed é",)]
        jobs = session.execute("SELECT name, job_key, params ->> 0, result -> 'rows' -> 0 ->> 0"
                               " FROM settle.jobs")
        assert jobs.fetchall() == [("é", "é" + text, text, text)] * 2


@pytest.mark.parametrize("encoding", ["SQL_ASCII", "UTF8"])
def test_a_key_that_is_too_long_holds_up_no_other_request(encoded_db, start_daemon, encoding):
    home = encoded_db(encoding)
    start_daemon(home.conninfo)
    with home.connect() as session:
        session.execute("SET client_encoding = UTF8")
        for start in ("", "x", "xx", "xxx"):
            session.execute("SELECT settle.abort(%s)", [start + "🙂" * 3000])
        session.execute("SELECT settle.submit(%s)", [json.dumps(group("g", {"sql": "SELECT 1"}))])

        def answers():
            return session.execute("SELECT state, error_code, length(key) > 0 FROM settle.requests"
                                   " WHERE state <> 'pending' ORDER BY id").fetchall()
        wait_until(lambda: len(answers()) == 5, "all requests to be handled")
        assert answers() == [("refused", "invalid", True)] * 4 + [("accepted", None, True)]
