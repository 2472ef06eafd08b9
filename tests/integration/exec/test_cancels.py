"""A cancel hits only its own job, and no job inherits anything from another."""

import random

import pytest

from support import APPLIED, CANCELLED, counted, group, insert, outcomes
from . import RUN


def test_cancels_among_many_short_jobs_on_two_connections_hit_no_other(start_daemon, db):
    daemon = start_daemon(connections=2)
    settle = daemon.client()
    chance = random.Random(1)

    def short_jobs(key, count, sql):
        rows = [[f"{key}.{i}", chance.uniform(0, 0.005)] for i in range(count)]
        return group(key, {"sql": sql, "each": rows}, mode="all_settled")

    applied = []
    for turn in range(100):
        settle.start(short_jobs(f"aborted{turn}", 10, "SELECT effect($1), pg_sleep($2)"))
        settle.start(short_jobs(f"kept{turn}", 10,
                                "SELECT nextval('tries'), effect($1), pg_sleep($2)"))
        settle.wait(f"aborted{turn}", timeout=f"{chance.randint(1, 20)}ms", limit=0)
        settle.abort(f"aborted{turn}", limit=0)
        kept, aborted = settle.wait(f"kept{turn}"), settle.wait(f"aborted{turn}")
        assert [(job.state, job.attempts) for job in kept.jobs] == [("fulfilled", 1)] * 10
        assert set(outcomes(aborted)) <= {APPLIED, CANCELLED}
        applied += [job.params[0] for job in kept.jobs + aborted.jobs if job.effect == "applied"]
    assert len(applied) < 2000, "no abort came in time to cancel anything"
    assert db.tries() == 1000
    assert sorted(db.effects()) == sorted(applied)


def test_a_cancel_that_arrives_late_does_not_hit_the_next_job(start_daemon, proxy, db):
    settle = start_daemon(proxy.conninfo(db), connections=1, cancel_grace="1h").client()
    with db.hold_lock(1, 2) as release:
        settle.start(group("aborted", insert("a", 1)))
        db.wait_for_waiter(1)
        settle.start(group("next", counted("b", 2)))
        with proxy.silent("control"):
            settle.abort("aborted")
            release(1)
            # Time for a daemon that does not wait for the cancel's reply to start the next job,
            settle.wait("next", timeout="300ms")
        db.wait_for_waiter(2)
        # and for the cancel to reach it.
        assert not settle.wait("next", timeout="200ms").settled
    assert outcomes(settle.wait("next")) == [APPLIED]
    assert (db.tries(), db.effects()) == (1, ["b"])


SESSION = """
    SELECT current_user::text, current_setting('search_path'), current_setting('statement_timeout'),
           current_setting('synchronous_commit'), current_setting('default_transaction_read_only'),
           current_setting('idle_in_transaction_session_timeout'), current_setting('TimeZone'),
           coalesce(current_setting('app.tenant', true), ''), to_regclass('pg_temp.effects'),
           (SELECT count(*) FROM pg_locks WHERE pid = pg_backend_pid() AND locktype = 'advisory'),
           (SELECT count(*) FROM pg_listening_channels()),
           (SELECT count(*) FROM pg_cursors WHERE is_holdable),
           (SELECT count(*) FROM pg_prepared_statements WHERE from_sql)"""

MESS = """
    CREATE TEMP TABLE effects (name text);
    CREATE TEMP TABLE journal_entry (LIKE settle.journal_entry);
    SELECT pg_advisory_lock(99), set_config('app.tenant', 'acme', false);
    DEALLOCATE ALL;
    PREPARE mine AS SELECT 1;
    LISTEN gossip;
    DECLARE kept CURSOR WITH HOLD FOR SELECT 1;
    SET search_path = pg_temp; SET statement_timeout = '1h'; SET synchronous_commit = off;
    SET default_transaction_read_only = on; SET idle_in_transaction_session_timeout = 0;
    SET TimeZone = 'Asia/Tokyo';
    SET ROLE pg_monitor;"""


@pytest.mark.parametrize("ending, state", [("", "fulfilled"), ("SELECT 1 / 0", "rejected")])
def test_a_job_leaves_nothing_in_its_session_for_the_next(start_daemon, db, ending, state):
    db.sql(f"GRANT pg_monitor TO {db.role}", admin=True)
    try:
        settle = start_daemon(connections=1).client()
        before = settle.submit(group("before", {"sql": SESSION})).jobs[0]
        messy = settle.submit(group("messy", {"script": MESS + ending})).jobs[0]
        after = settle.submit(group("after", {"sql": SESSION}, insert("a")))
    finally:
        db.sql(f"REVOKE pg_monitor FROM {db.role}", admin=True)
    assert (messy.state, messy.attempts) == (state, 1), messy.error
    assert after.jobs[0].result.rows == before.result.rows
    assert [job.attempts for job in after.jobs] == [1, 1]
    assert db.effects() == ["a"]
    assert db.value("SELECT count(*) FROM settle.journal") == 3 + (state == "fulfilled")


def test_the_fields_of_one_job_do_not_outlive_it(start_daemon):
    settle = start_daemon(connections=1).client()
    look = {"sql": "SELECT current_setting('work_mem'), current_setting('transaction_isolation'),"
                   " current_setting('transaction_read_only')"}
    special = look | {"settings": {"work_mem": "77MB"}, "isolation": "serializable",
                      "read_only": True}
    jobs = settle.submit(group("g", look, special, look, concurrency=1)).jobs
    assert jobs[1].result.rows == [["77MB", "serializable", "on"]]
    assert jobs[2].result.rows == jobs[0].result.rows != jobs[1].result.rows


@pytest.mark.parametrize("statement, sqlstate", [
    ("PREPARE mine AS SELECT 1", "42P05"), ("DECLARE mine CURSOR WITH HOLD FOR SELECT 1", "42P03")])
def test_a_name_that_a_function_has_left_taken_fails_no_later_job(start_daemon, db, statement,
                                                                  sqlstate):
    db.sql(RUN)
    settle = start_daemon(connections=1).client()
    rows = [["a", statement], ["b", statement], ["twice", f"{statement}; {statement}"]]
    report = settle.submit(group("g", {"sql": "SELECT effect($1), run($2)", "each": rows},
                                 mode="all_settled"))
    assert [(job.attempts, job.error and job.error.sqlstate) for job in report.jobs] == [
        (1, None), (1, None), (1, sqlstate)]
    assert db.effects() == ["a", "b"]


def test_one_statement_under_two_tenants_settings_shares_nothing(start_daemon, db):
    db.sql(RUN)
    settle = start_daemon(connections=1).client()
    sql = """SELECT (SELECT count(*) FROM pg_cursors WHERE is_holdable),
                    (SELECT count(*) FROM pg_listening_channels()), run($1)"""
    litter = "LISTEN gossip; DECLARE kept CURSOR WITH HOLD FOR SELECT effect('without settings')"
    report = settle.submit(group(
        "g", {"sql": sql, "params": [litter], "settings": {"app.tenant": "one"}},
        {"sql": sql, "params": ["SELECT 1"], "settings": {"app.tenant": "two"}}))
    assert report.jobs[1].result.rows == [["0", "0", ""]]
    assert db.effects() == []


def test_the_last_value_of_a_sequence_is_not_inherited(start_daemon):
    settle = start_daemon(connections=1).client()
    report = settle.submit(group("g", counted("a"), {"sql": "SELECT lastval()"}, concurrency=1))
    assert report.jobs[1].error.sqlstate == "55000"
