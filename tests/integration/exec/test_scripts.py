"""A script: its statements one by one in the job's transaction."""

import json

import pytest

from support import (APPLIED, CANCELLED, REJECTED, RpcError, group, insert, outcomes, refused,
                     wait_until)

ISOLATION = "SELECT current_setting('transaction_isolation')"


def run(settle, script, key="g", **fields):
    return settle.submit(group(key, {"script": script, **fields})).jobs[0]


def test_a_script_reports_the_rows_that_it_changed_and_its_last_result(settle, db):
    job = run(settle, """CREATE TABLE t AS SELECT generate_series(1, 3) AS n;
                         SELECT generate_series(1, 1000000);
                         SAVEPOINT s; DELETE FROM t; ROLLBACK TO s;
                         UPDATE t SET n = 7 WHERE n = 1 RETURNING n AS seven;
                         COPY t FROM stdin;\n4\n5\n\\.
                         ANALYZE t""")
    assert job.result == {"command": "SCRIPT", "row_count": 6, "columns": ["seven"],
                          "column_types": ["integer"],
                          "rows": [["7"]], "truncated": False}
    assert db.column("SELECT n FROM t ORDER BY n") == [2, 3, 4, 5, 7]


def test_a_scripts_result_can_be_read_unchanged_by_a_later_job(settle, db):
    first = {"name": "a", "script": "SET DateStyle = 'SQL, DMY'; SET extra_float_digits = -3;"
                                    "SELECT date '2026-03-04' AS day, 1 / 3::float8 AS third"}
    second = {"after": ["a"], "sql": "SELECT $1::date::text, $2 = 1 / 3::float8",
              "params": [{"$result": "a.day"}, {"$result": "a.third"}]}
    assert settle.submit(group("g", first, second)).jobs[1].result.rows == [["2026-03-04", "t"]]


def test_comments_alone_do_nothing(settle):
    job = run(settle, "-- withdrawn\n/* for good */")
    assert (job.state, job.result.row_count) == ("fulfilled", None)


@pytest.mark.parametrize("opening", ["BEGIN ISOLATION LEVEL SERIALIZABLE",
                                     "SET work_mem = '5MB'; START TRANSACTION;"
                                     "SET TRANSACTION ISOLATION LEVEL SERIALIZABLE"])
def test_an_outer_transaction_is_the_jobs_own(settle, db, opening):
    job = run(settle, f"{opening}; SELECT effect('a'); {ISOLATION}; COMMIT;")
    assert (job.result.rows, job.notices) == ([["serializable"]], [])
    with refused("invalid", "isolation"):
        run(settle, f"{opening}; COMMIT", "other", isolation="read committed")
    assert db.effects() == ["a"]


def test_the_commit_of_a_script_does_not_pass_the_gate(settle, db):
    with db.hold_lock(1):
        settle.start(group("g", {"script": "BEGIN; SELECT effect('a'); COMMIT"},
                           insert("b", lock=1), atomic=True))
        db.wait_for_waiter(1)
        assert db.effects() == []
        settle.abort("g")
    assert outcomes(settle.wait("g")) == [CANCELLED] * 2
    assert db.effects() == []


def test_a_read_only_script_cannot_write(settle, db):
    assert run(settle, "BEGIN READ ONLY; SELECT 1; COMMIT").effect == "none"
    assert run(settle, "BEGIN READ ONLY; SELECT effect('a'); END", "h").error.sqlstate == "25006"
    with refused("invalid", "savepoint"):
        run(settle, "RELEASE settle_read_only; SELECT effect('a')", "i", read_only=True)
    assert db.effects() == []


def test_all_that_a_script_may_not_hold_is_refused_at_once(settle, db):
    with pytest.raises(RpcError, match="invalid: jobs.0..script: line 2: COMMIT.*line 3, line 4"):
        run(settle, "SELECT nextval('tries');\nCOMMIT;\n\\i more.sql\nROLLBACK;")
    assert db.tries() == 0
    assert run(settle, "SELECT 1").state == "fulfilled"


def test_a_script_that_comes_from_sql_is_checked_too(daemon, db):
    db.submit(group("g", {"script": "SELECT 1;\nCOMMIT"}))
    message = wait_until(lambda: db.value("SELECT error_message FROM settle.requests"))
    assert message.startswith("jobs[0].script: line 2: COMMIT")


def test_a_commit_that_only_the_run_uncovers_is_not_sent(settle, db):
    job = run(settle, r"""SELECT set_config('standard_conforming_strings', 'of' || 'f', false);
                          SELECT effect('\''); COMMIT; --');""")
    assert (job.state, job.effect) == ("rejected", "none")
    assert job.error.message.startswith("line 2: COMMIT")
    assert db.effects() == []


def test_a_script_cannot_roll_back_an_earlier_job(settle, db):
    first = {"script": "SAVEPOINT s; SELECT effect('a'); SAVEPOINT s"}
    with refused("invalid", "jobs[1].script"):
        settle.submit(group("g", first, {"script": "ROLLBACK TO s"}, atomic=True))
    second = {"script": "SAVEPOINT s; SELECT effect('b'); ROLLBACK TO s"}
    assert outcomes(settle.submit(group("g", first, second, atomic=True))) == [APPLIED] * 2
    assert db.effects() == ["a"]


def test_statement_timeout_holds_for_each_later_statement(settle, db):
    with db.hold_lock(1):
        job = run(settle, "SET statement_timeout = '50ms';\nSELECT pass(1)")
    assert (job.error.sqlstate, job.error.message[:7]) == ("57014", "line 2:")
    lifted = run(settle, "SET LOCAL statement_timeout = 0; SELECT pg_sleep(0.7)", "h",
                 settings={"statement_timeout": "500ms"})
    assert lifted.state == "fulfilled"


def test_the_timeout_of_a_job_covers_all_of_its_script(settle):
    assert run(settle, "SELECT pg_sleep(0.05);" * 2000, timeout="200ms").error.code == "timeout"


def test_a_timeout_names_the_statement_that_was_running(settle, db):
    with db.hold_lock(1):
        job = run(settle, "SELECT 1;\nSELECT pass(1)", timeout="2s")
    assert job.error.message == "line 2: timed out after 2s, in: SELECT pass(1)"


def test_a_statement_that_takes_many_turns_to_read_is_read_whole(settle, db):
    script = "BEGIN; SELECT count(*) FROM (VALUES " + "('; )'),\n" * 100000 + "('')) v; COMMIT"
    assert run(settle, script).result.rows == [["100001"]]
    [error] = check(settle, {"script": script.replace(" v;", " v v;")})
    assert error.message.startswith("line 100001: syntax error")


def test_settings_that_change_how_text_is_read_hold(settle, db):
    run(settle, r"""SET standard_conforming_strings = off; SELECT effect('a\';\x41');
                    SET DateStyle = 'ISO, DMY'; SELECT effect(date '03/04/2026'::text);
                    SET client_encoding = 'LATIN1'; SELECT effect('é日')""")
    assert db.effects() == ["a';A", "2026-04-03", "é日"]


def test_a_reset_goes_back_to_the_jobs_own_settings(settle):
    look = "SELECT current_setting('work_mem'), current_setting('settle.correlation_id')"
    for key, reset in ("g", "RESET ALL"), ("h", "RESET work_mem"), ("i", "SET work_mem = DEFAULT"):
        script = {"script": f"SET work_mem = '5MB'; {reset}; {look}",
                  "settings": {"work_mem": "7MB"}}
        report = settle.submit(group(key, script, correlation_id="c"))
        assert report.jobs[0].result.rows == [["7MB", "c/0"]]


def test_what_a_script_sets_reaches_no_other_job_of_its_transaction(start_daemon, db):
    look = {"sql": """SELECT current_user, current_setting('search_path'), '\\', 'é',
                             current_setting('session_replication_role'), current_setting('app.n'),
                             current_setting('statement_timeout'), current_setting('TimeZone')"""}
    mess = {"script": """SET session_replication_role = replica; SET statement_timeout = '1h';
                         DO $$ BEGIN SET TimeZone = 'Asia/Tokyo'; END $$; DEALLOCATE ALL;
                         SET app.n = 2; SET app.n = 3; SET standard_conforming_strings = off;
                         SELECT pg_catalog.set_config('search_path', '', false);
                         SET SESSION AUTHORIZATION pg_monitor; SET NAMES 'LATIN1'"""}
    earlier = {"sql": "SELECT set_config('search_path', 'a', true), set_config('app.n', '1', true)"}
    settle = start_daemon(db.admin_conninfo).client()
    report = settle.submit(group("g", earlier, look, mess, look, mess, atomic=True))
    assert outcomes(report) == [APPLIED] * 5
    assert report.jobs[3].result.rows == report.jobs[1].result.rows


@pytest.mark.parametrize("earlier, statement, expected", [
    ("SELECT set_config('app.n', '1', true)", "DO $$ BEGIN SET app.n = 2; END $$", "1"),
    ("SELECT set_config('app.n', '1', true)", "SELECT set_n(2)", "1"),
    ("SELECT set_n(1)", "SELECT 2", "1"),
    (None, "SELECT set_n(2)", ""),
])
def test_nor_does_a_custom_setting_that_its_functions_make(settle, db, earlier, statement,
                                                           expected):
    db.sql("""CREATE FUNCTION set_n(n int) RETURNS text RETURN set_config('app.n', n::text, false);
              CREATE FUNCTION n() RETURNS text RETURN current_setting('app.n')""")
    first = {"sql": earlier} if earlier else {"script": "SELECT 1"}
    report = settle.submit(group("g", first, {"script": statement}, {"sql": "SELECT n()"},
                                 atomic=True))
    assert report.jobs[2].result.rows == [[expected]]


def test_a_script_does_not_lift_the_guard_against_a_frozen_daemon(settle):
    look = "SHOW idle_in_transaction_session_timeout"
    usual = run(settle, look).result.rows
    assert usual != [["0"]]
    lifted = run(settle, f"SET idle_in_transaction_session_timeout = 0; {look}", "h")
    assert lifted.result.rows == usual


def test_deferred_triggers_fire_under_the_scripts_settings(settle, db):
    db.sql("""CREATE TABLE t (n int);
              CREATE FUNCTION note() RETURNS trigger LANGUAGE plpgsql
              AS $$ BEGIN PERFORM effect(current_setting('work_mem')); RETURN NULL; END $$;
              CREATE CONSTRAINT TRIGGER note AFTER INSERT ON t INITIALLY DEFERRED
              FOR EACH ROW EXECUTE FUNCTION note()""")
    run(settle, "SET work_mem = '7MB'; INSERT INTO t VALUES (1)")
    assert db.effects() == ["7MB"]


@pytest.mark.parametrize("bad, message", [
    ("SELECT 1 /\n 0;", "a.sql:12: division by zero, in: SELECT 1 / 0"),
    ("/* é\n */ SELECT 'é日本語日本語',\n\n nope;", 'a.sql:15: column "nope" does not exist, in: SELECT'),
    ("COPY t FROM stdin;\n1\nx\n\\.", 'a.sql:14: invalid input syntax for type integer: "x"'),
    ('CREATE TABLE "t 7" (n int); COPY public."t 7" FROM stdin;\nx\n\\.', "a.sql:13: invalid"),
    ("ALTER ROLE nobody PASSWORD 'secret';", "a.sql:12: "),
])
def test_an_error_names_file_line_and_statement(settle, db, bad, message):
    job = run(settle, f"CREATE TABLE t (n int);\nSELECT effect('a');\n{bad}\nSELECT 2",
              file="a.sql", line=10)
    assert job.error.message.startswith(message) and "secret" not in job.error.message
    assert (job.effect, db.effects()) == ("none", [])


def test_a_big_copy_arrives_whole_whatever_its_triggers_say(settle, db):
    db.sql("""CREATE TABLE t (n int, filler text);
              CREATE FUNCTION chat() RETURNS trigger LANGUAGE plpgsql
              AS $$ BEGIN RAISE NOTICE '%', NEW.filler; RETURN NEW; END $$;
              CREATE TRIGGER chat BEFORE INSERT ON t FOR EACH ROW EXECUTE FUNCTION chat()""")
    rows = "".join(f"{n}\t{'é;' * 300}\n" for n in range(8000))
    job = run(settle, f"COPY t FROM stdin;\n{rows}\\.\n"
                      "SELECT sum(n), count(DISTINCT filler) FROM t")
    assert (job.result.row_count, job.result.rows) == (8000, [[str(sum(range(8000))), "1"]])


@pytest.mark.parametrize("table, sqlstate", [("missing", "42P01"), ("v", "42809"), ("t", "22P02")])
def test_a_copy_that_fails_leaves_the_connection_fit(start_daemon, db, table, sqlstate):
    db.sql("CREATE TABLE t (n int); CREATE VIEW v AS SELECT 1")
    settle = start_daemon(connections=1).client()
    look = {"sql": "SELECT pg_backend_pid()"}
    copy = {"script": f"COPY {table} FROM stdin;\n" + "x\n" * 300000 + "\\."}
    report = settle.submit(group("g", look, copy, look, mode="all_settled", concurrency=1))
    assert report.jobs[1].error.sqlstate == sqlstate
    assert report.jobs[2].result.rows == report.jobs[0].result.rows


@pytest.fixture
def held_copy(db):
    """Far more rows than a socket holds, of which the first waits for lock 1."""
    db.sql("CREATE TABLE t (filler text CHECK (effect('row', 1) IS NOT NULL))")
    return {"script": "COPY t FROM stdin;\n" + ("x" * 99999 + "\n") * 50 + "\\.\n"}


def test_a_copy_is_stopped_halfway(settle, db, held_copy):
    with db.hold_lock(1):
        settle.start(group("g", held_copy))
        db.wait_for_waiter(1)
        settle.run_another_group()
        settle.abort("g")
        assert outcomes(settle.wait("g")) == [CANCELLED]
    assert "row" not in db.effects()


def test_a_copy_whose_backend_is_lost_runs_again(settle, db, held_copy):
    with db.hold_lock(1):
        settle.start(group("g", held_copy))
        db.terminate(*db.wait_for_waiter(1))
    assert outcomes(settle.wait("g")) == [APPLIED]
    assert db.effects() == ["row"] * 50


def test_a_copy_that_keeps_ending_its_backend_is_rejected(settle, db, held_copy):
    db.sql("ALTER TABLE t ADD CHECK (pg_terminate_backend(pg_backend_pid()))")
    assert settle.submit(group("g", held_copy)).jobs[0].error.code == "interrupted"


def test_a_file_on_the_server_is_copied(start_daemon, cluster):
    db = cluster.new_database()
    path = cluster.folder / "rows"
    job = run(start_daemon(db.admin_conninfo).client(),
              f"COPY (VALUES ('a'), ('b')) TO '{path}'; COPY effects (name) FROM '{path}'")
    assert (job.result.row_count, db.effects()) == (2, ["a", "b"])


@pytest.mark.parametrize("stored, outcome, effects", [
    ("SELECT effect('a'); SELECT effect('b')", APPLIED, ["a", "b"]),
    ("SELECT effect('a'); COMMIT; SELECT effect('b')", REJECTED, []),
    ("-- +goose Up\nSELECT effect('a');\n-- +goose Down\nSELECT effect('b')", REJECTED, []),
])
def test_a_script_that_was_stored_unchecked_ends_truthfully(settle, db, stored, outcome, effects):
    settle.call("pause", queue="default")
    settle.start(group("g", {"script": "SELECT 'placeholder'"}))
    db.sql("UPDATE settle.spec SET document ="
           " convert_to(replace(convert_from(document, 'UTF8'), %s, %s), 'UTF8')",
           json.dumps("SELECT 'placeholder'"), json.dumps(stored))
    settle.call("resume", queue="default")
    assert (outcomes(settle.wait("g")), db.effects()) == ([outcome], effects)
    # A fingerprint of the first version makes the stored document the judge of a replay.
    db.sql("UPDATE settle.spec SET fingerprint = set_byte(fingerprint, 0, 1)")
    assert settle.submit(group("g", {"script": stored})).replayed
    assert db.effects() == effects


def check(settle, *jobs):
    return [entry.error for entry in settle.call("check", group=group("g", *jobs),
                                                 prepare=True).entries]


def test_a_dry_run_names_the_line_of_a_syntax_error(settle, db):
    sound = ("\\restrict k\nBEGIN;\nCREATE TABLE t (n int);\nCOPY t FROM stdin;\n'\n\\.\n"
             "SET standard_conforming_strings = off; SELECT 'é\\';', nextval('tries');\n"
             + "INSERT INTO t VALUES (1);\n" * 30000)
    errors = check(settle, {"script": sound + "COMMIT"}, {"script": sound + "SELECT\n1 1; COMMIT"})
    assert errors[0] is None and errors[1].message.startswith("line 30009: syntax error")
    assert db.tries() == 0


SHUNNING = ["VACUUM t", "CREATE UNIQUE INDEX CONCURRENTLY ON t (n)", "DROP INDEX CONCURRENTLY i",
            "REINDEX (VERBOSE) TABLE CONCURRENTLY t", "REINDEX SCHEMA public", "CLUSTER",
            "ALTER TABLE p DETACH PARTITION t CONCURRENTLY", "CREATE DATABASE d", "DROP DATABASE d",
            "ALTER DATABASE d SET TABLESPACE s", "DROP TABLESPACE s", "DISCARD ALL",
            "ALTER SYSTEM RESET work_mem"]
TAKING = ["ANALYZE t", "REINDEX TABLE t", "REINDEX (CONCURRENTLY false) TABLE t",
          "CLUSTER t USING i", "CREATE INDEX \"concurrently\" ON t (n)",
          "ALTER TABLE p DETACH PARTITION t", "DISCARD PLANS"]


def test_a_dry_run_finds_what_the_server_refuses_in_a_transaction(start_daemon, db):
    db.sql("""CREATE TABLE p (n int) PARTITION BY LIST (n); CREATE TABLE t PARTITION OF p
              FOR VALUES IN (1); CREATE INDEX i ON t (n)""")
    settle = start_daemon(db.admin_conninfo).client()
    jobs = [{"script": f"SELECT 1;\n{statement}"} for statement in SHUNNING + TAKING]
    found = [error and (error.sqlstate, error.message[:7]) for error in check(settle, *jobs)]
    assert found == [("25001", "line 2:")] * len(SHUNNING) + [None] * len(TAKING)
    report = settle.submit(group("g", *jobs, mode="all_settled", concurrency=1))
    assert [job.error and (job.error.sqlstate, job.error.message[:7])
            for job in report.jobs] == found


def test_a_dry_run_asks_for_a_transaction_only_of_jobs_that_have_one(settle):
    alone, bare, several = check(settle, {"sql": "VACUUM"},
                                 {"sql": "VACUUM", "transactional": False},
                                 {"script": "VACUUM;\nSELECT 1;\nVACUUM"})
    assert (alone.sqlstate, bare) == ("25001", None)
    assert "line 1" in several.message and "line 3" in several.message
