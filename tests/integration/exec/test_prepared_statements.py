"""Prepared statements, windows, and the bounds on what a job leaves behind."""

import hashlib

import pytest

from support import group, insert, outcomes, values, wait_until


@pytest.fixture
def settle(start_daemon):
    return start_daemon(connections=1).client()


def test_a_parameter_type_that_has_gone_stale_costs_no_attempt(settle, db):
    db.sql("CREATE TABLE t (n int)")
    sql = "INSERT INTO t VALUES ($1)"
    settle.submit(group("narrow", {"sql": sql, "each": [[1], [2]]}))
    db.sql("ALTER TABLE t ALTER n TYPE bigint")
    [job] = settle.submit(group("wide", {"sql": sql, "params": [2 ** 40]})).jobs
    assert (job.state, job.attempts) == ("fulfilled", 1)
    assert db.column("SELECT n FROM t ORDER BY n") == [1, 2, 2 ** 40]


def test_a_jobs_own_ddl_is_seen_by_the_very_next_statement(settle, db):
    db.sql("CREATE TABLE t (code int)")
    sql = "INSERT INTO t VALUES ($1)"
    settle.submit(group("g", {"sql": sql, "each": [["1"], ["2"]]},
                        {"sql": "ALTER TABLE t ALTER code TYPE text"},
                        {"sql": sql, "params": ["007"]}, concurrency=1))
    assert db.column("SELECT code FROM t ORDER BY code") == ["007", "1", "2"]


@pytest.mark.parametrize("literal", ["'now'::timestamptz", "timestamptz ' NOW '", "$$now$$"])
def test_a_literal_now_is_each_jobs_own_time(settle, literal):
    job = {"sql": f"SELECT {literal} = now() WHERE $1::int > 0", "each": [[1], [2], [3]]}
    assert values(settle.submit(group("g", job))) == ["t"] * 3


def test_an_error_at_run_time_does_not_run_a_cached_statement_twice(settle, db):
    job = {"sql": "SELECT nextval('tries') / $1::int", "each": [[1], [1], [0]]}
    report = settle.submit(group("g", job, mode="all_settled", concurrency=1))
    assert report.jobs[2].error.sqlstate == "22012"
    assert db.value("SELECT last_value FROM tries") == 3


def test_a_function_that_deallocates_everything_applies_once(settle, db):
    db.sql("""CREATE FUNCTION forget() RETURNS void LANGUAGE plpgsql
              AS $$ BEGIN EXECUTE 'DEALLOCATE ALL'; END $$""")
    job = {"sql": "SELECT effect($1), forget()", "each": [["b"], ["c"]]}
    report = settle.submit(group("g", insert("a"), job, insert("d"), concurrency=1))
    assert [job.attempts for job in report.jobs] == [1, 1, 1, 1]
    assert db.effects() == ["a", "b", "c", "d"]


def test_a_long_correlation_id_is_not_cut_inside_a_character(settle):
    look = {"sql": "SELECT current_setting('settle.correlation_id')"}
    [job] = settle.submit(group("g", look, correlation_id="é" * 40)).jobs
    assert (job.result.rows, job.notices) == ([["é" * 40 + "/0"]], [])


def test_each_job_of_a_batch_has_its_own_id_and_notices(settle, db):
    db.sql("""CREATE FUNCTION say(word text) RETURNS text LANGUAGE plpgsql AS $$ BEGIN
                RAISE NOTICE '%', word;
                RETURN current_setting('settle.correlation_id');
              END $$""")
    long_id = "x" * 200
    job = {"sql": "SELECT say($1)", "each": [["a"], ["b"], ["c"]], "batch": 3}
    report = settle.submit(group("g", job, correlation_id=long_id))
    assert values(report) == [f"{long_id}/{index}" for index in range(3)]
    assert [[n.message for n in job.notices] for job in report.jobs] == [["a"], ["b"], ["c"]]


def test_a_flood_of_notices_is_cut_short(settle):
    flood = "DO $$ BEGIN FOR n IN 1..5000 LOOP RAISE NOTICE '%', n; END LOOP; END $$"
    [job] = settle.submit(group("g", {"sql": flood})).jobs
    assert [notice.message for notice in job.notices] == [str(n) for n in range(1, 101)]


def test_a_timeout_in_a_batch_falls_on_the_job_that_is_slow(settle, db):
    job = {"sql": "SELECT effect($1, $2)", "each": [["a", None], ["b", 1], ["c", None]],
           "batch": 3, "timeout": "500ms"}
    with db.hold_lock(1):
        report = settle.submit(group("g", job, mode="all_settled"))
    assert outcomes(report) == ["fulfilled/applied", "rejected/none", "fulfilled/applied"]
    assert report.jobs[1].error.code == "timeout"
    assert sorted(db.effects()) == ["a", "c"]


def test_an_atomic_group_longer_than_any_window_is_one_transaction(settle, db):
    first = {"name": "first", "sql": "SELECT 'v' AS value"}
    bulk = {"sql": "SELECT effect($1::int::text) WHERE $2::int > 0",
            "range": {"from": 1, "to": 5000, "step": 1}}
    last = {"sql": "SELECT effect($1)", "params": [{"$result": "first.value"}], "after": ["first"]}
    assert settle.submit(group("g", first, bulk, last, atomic=True), limit=0).counts.applied == 5002
    assert db.effects() == [str(n) for n in range(1, 5001)] + ["v"]
    assert db.value("SELECT count(DISTINCT xid) FROM effects") == 1
    assert db.value("SELECT count(*) FROM settle.journal") == 5002


def test_each_entry_of_an_atomic_group_has_only_its_own_settings(settle):
    look = "SELECT current_setting('work_mem') = '77MB', current_setting('transaction_read_only')"
    report = settle.submit(group(
        "g", {"sql": look, "settings": {"work_mem": "77MB"}, "read_only": True}, {"sql": look},
        atomic=True))
    assert [job.result.rows for job in report.jobs] == [[["t", "on"]], [["f", "off"]]]


def test_the_digest_of_a_job_keys_parameters_keeps_its_stored_form(settle, db):
    settle.submit(group("g", {"sql": "SELECT $1::text, $2::text, $3::text", "key": "k",
                              "params": ["é", None, ""]}))
    expected = hashlib.blake2b("\1é\0\0\1\0".encode(), digest_size=32).digest()
    assert db.value("SELECT params_digest FROM settle.job_key") == expected


def test_a_serializable_claim_that_waited_for_the_holder_spends_no_attempt(start_daemon, db):
    settle = start_daemon().client()
    job = insert("a", lock=1, key="k", isolation="serializable")
    with db.hold_lock(1):
        settle.submit(group("first", job), wait="accepted")
        [holder] = db.wait_for_waiter(1)
        settle.submit(group("second", job), wait="accepted")
        wait_until(lambda: db.sql("SELECT 1 FROM pg_stat_activity WHERE %s = ANY"
                                  " (pg_blocking_pids(pid))", holder), "the second claim to wait")
    [second] = settle.wait("second").jobs
    assert (second.replayed, second.attempts, second.result.rows) == (True, 1, [["a"]])
    assert db.effects() == ["a"]


def test_each_job_of_a_batch_has_its_own_correlation_id(settle, db):
    look = """SELECT current_setting('settle.correlation_id'), current_setting('application_name'),
                     effect($1)"""
    long_id = "x" * 70
    for correlation_id in ("req", long_id):
        job = {"sql": look, "each": [[name] for name in "abcde"], "batch": 3}
        report = settle.submit(group(correlation_id, job, correlation_id=correlation_id))
        ids = [f"{correlation_id}/{index}" for index in range(5)]
        assert [job.result.rows[0][:2] for job in report.jobs] == [[id, id[:63]] for id in ids]
        assert not any(job.notices for job in report.jobs)


def test_a_parameter_that_a_batch_lacks_is_an_error(settle, db):
    job = {"sql": "SELECT effect($1::text || $2::text)", "each": [["a"], ["b"], ["c"]], "batch": 3}
    report = settle.submit(group("g", job, mode="all_settled"))
    assert [job.error.sqlstate for job in report.jobs] == ["08P01"] * 3
    assert db.effects() == []


@pytest.mark.parametrize("batch", [1, 3])
@pytest.mark.parametrize("returning, rows", [("", None), ("RETURNING name", [["a"]])])
def test_the_journal_has_the_same_rows_however_they_are_sent(settle, db, batch, returning, rows):
    sql = f"INSERT INTO effects (name) SELECT 'a' FROM generate_series(1, $1::int) {returning}"
    job = {"sql": sql, "each": [[1], [0], [2]], "batch": batch}
    settle.submit(group("g", job, correlation_id="req"))
    assert db.sql("""SELECT correlation_id, kind, index, generation, attempts, command, row_count,
                            replayed, truncated FROM settle.journal ORDER BY index""") == [
        (f"req/{index}", "do", index, 0, 1, "INSERT", count, False, False)
        for index, count in enumerate([1, 0, 2])]
    assert db.value("SELECT rows FROM settle.journal WHERE index = 0") == rows
