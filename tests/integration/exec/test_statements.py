"""One job: its statement or script, its transaction, and what is reported of it."""

import pytest

from support import APPLIED, REJECTED, group, insert, outcomes, refused


def run(settle, **job):
    return settle.submit(group("g", job)).jobs[0]


def test_a_result_has_postgresqls_own_text(settle):
    job = run(settle, sql="SELECT n, 1.50 AS price, NULL AS nothing FROM generate_series(1, 2) n")
    assert job.result == {"command": "SELECT", "row_count": 2, "truncated": False,
                          "column_types": ["integer", "numeric", "text"],
                          "columns": ["n", "price", "nothing"],
                          "rows": [["1", "1.50", None], ["2", "1.50", None]]}
    assert job.started_at <= job.ended_at


def test_a_result_over_the_limit_is_truncated_and_the_job_still_applies(settle, db):
    job = run(settle, sql="SELECT effect(repeat('x', 1000)) FROM generate_series(1, 1500)")
    assert (job.effect, job.result.truncated, job.result.row_count) == ("applied", True, 1500)
    assert 900 < len(job.result.rows) <= 1049
    assert db.value("SELECT count(*) FROM effects") == 1500


def test_notices_and_an_errors_detail_and_hint_are_kept(settle):
    report = settle.submit(group(
        "g", {"sql": "DO $$ BEGIN RAISE NOTICE 'mind the gap'; END $$"},
        {"sql": "DO $$ BEGIN RAISE 'no' USING DETAIL = 'why', HINT = 'how'; END $$"},
        mode="all_settled"))
    assert [(n.severity, n.message) for n in report.jobs[0].notices] == [("NOTICE", "mind the gap")]
    assert report.jobs[1].error == {"code": "sql", "sqlstate": "P0001", "message": "no",
                                    "detail": "why", "hint": "how"}
    assert report.jobs[1].result is None


def test_a_job_knows_its_correlation_id_and_shows_it_to_others(settle, db):
    with db.hold_lock(1):
        settle.start(group("g", insert("a", 1), correlation_id="req-7f3a"))
        [pid] = db.wait_for_waiter(1)
        assert "req-7f3a/0" in db.value(
            "SELECT application_name FROM pg_stat_activity WHERE pid = %s", pid)
    settle.wait("g")
    assert db.column("SELECT correlation_id FROM effects") == ["req-7f3a/0"]
    assert db.column("SELECT correlation_id FROM settle.journal") == ["req-7f3a/0"]


def test_the_journal_row_is_written_in_the_effects_own_transaction(settle, db):
    settle.submit(group("g", insert("a")))
    assert db.value("SELECT xmin::text FROM settle.journal_entry") == db.value(
        "SELECT xid::text FROM effects")


def test_a_deferred_constraint_that_fails_rejects_the_job(settle, db):
    db.sql("CREATE TABLE seats (seat int UNIQUE DEFERRABLE INITIALLY DEFERRED)")
    job = run(settle, sql="INSERT INTO seats VALUES (1), (1)")
    assert (job.state, job.effect, job.error.sqlstate) == ("rejected", "none", "23505")
    assert db.value("SELECT count(*) FROM seats") == 0


def test_a_script_is_one_transaction(settle, db):
    report = settle.submit(group(
        "g", {"script": "SELECT effect('a'); -- it's fine; really\nSELECT effect('b;');"},
        {"script": "SELECT effect('lost'); SELECT 1 / 0"}, mode="all_settled"))
    assert outcomes(report) == [APPLIED, REJECTED]
    assert db.effects() == ["a", "b;"]


def test_a_statement_that_controls_the_transaction_is_refused_and_leaves_the_key_free(settle):
    for sql in ["COMMIT", " ;/* a /* b */ */ end", "--x\rRollBack AND CHAIN", "\fabort",
                "PREPARE TRANSACTION 'x'", "SAVEPOINT s", "START TRANSACTION"]:
        with refused("invalid", "sql"):
            settle.submit(group("g", {"sql": sql}))
    assert not settle.submit(group("g", insert("a"))).replayed


@pytest.mark.parametrize("sql", ["DO $$ BEGIN PERFORM effect('a'); COMMIT; END $$",
                                 "SELECT effect('a'); COMMIT"])
def test_a_commit_hidden_in_a_statement_applies_nothing(settle, db, sql):
    job = run(settle, sql=sql)
    assert (job.state, job.effect, db.effects()) == ("rejected", "none", [])


def test_isolation_and_settings_apply_to_the_jobs_transaction(settle):
    job = run(settle, isolation="serializable", settings={"lock_timeout": "2s"},
              sql="SELECT current_setting('transaction_isolation'),"
                  " current_setting('lock_timeout')")
    assert job.result.rows == [["serializable", "2s"]]


def test_an_unknown_setting_rejects_the_job(settle, db):
    job = run(settle, **insert("a", settings={"lock_timeuot": "2s"}))
    assert (job.state, db.effects()) == ("rejected", [])
    assert "lock_timeuot" in job.error.message


def test_a_read_only_job_has_no_effect_and_its_result_is_kept(daemon, settle, db):
    settle.submit(group("g", {"sql": "SELECT 42", "read_only": True},
                        insert("a", read_only=True), mode="all_settled"))
    report = daemon.kill_and_restart().status("g")
    assert outcomes(report) == ["fulfilled/none", REJECTED]
    assert (report.jobs[0].result.rows, report.jobs[1].error.sqlstate) == ([["42"]], "25006")
    assert db.effects() == []


def test_a_statement_still_runs_after_its_table_has_changed_shape(start_daemon, db):
    settle = start_daemon(connections=1).client()
    job = {"sql": "SELECT * FROM effects WHERE id = $1", "each": [[1]] * 8}
    before = settle.submit(group("before", job))
    db.sql("ALTER TABLE effects ADD note text")
    after = settle.submit(group("after", job))
    assert after.verdict == "fulfilled"
    assert {job.attempts for job in after.jobs} == {1}
    assert after.jobs[0].result.columns == before.jobs[0].result.columns + ["note"]
