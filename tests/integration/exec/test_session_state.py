"""What PostgreSQL cannot reset reaches no later job, and costs ordinary jobs no new connection."""

import pytest

from support import APPLIED, CANCELLED, group, insert, outcomes, values, wait_until
from . import RUN

HIDDEN_READER = """CREATE FUNCTION tenant() RETURNS text LANGUAGE sql
                   AS $$ SELECT current_setting('app.tenant', true) $$"""
TENANT = {"settings": {"app.tenant": "acme"}}
PID = {"sql": "SELECT pg_backend_pid()"}


@pytest.fixture
def settle(start_daemon, db):
    db.sql(RUN)
    db.sql(HIDDEN_READER)
    return start_daemon(connections=1).client()


def hidden(sql):
    return {"sql": "SELECT run($1)", "params": [sql]}


@pytest.mark.parametrize("setter", [
    PID | TENANT,
    {"sql": "SELECT 1, set_config('App.Tenant', 'acme', true)"},
    {"sql": "SELECT set_config($1, 'acme', true)", "params": ["app.tenant"]},
    {"sql": "DO 'BEGIN PERFORM set_config(''app.tenant'', ''acme'', true); END'"},
    {"script": "SET LOCAL app.tenant = 'acme'; SELECT 1 / 0"},
    {"sql": "VACUUM effects", "transactional": False} | TENANT,
], ids=str)
@pytest.mark.parametrize("concurrency", [1, 2], ids=["idle", "following"])
def test_a_custom_setting_of_an_earlier_job_reads_as_null(settle, db, setter, concurrency):
    reader = {"sql": "SELECT tenant(), nextval('tries')"}
    report = settle.submit(group("g", setter, reader, mode="all_settled", concurrency=concurrency))
    assert (report.jobs[1].result.rows, report.jobs[1].attempts) == ([[None, "1"]], 1)


def test_so_does_one_that_a_function_has_set(settle):
    job = {"sql": "SELECT current_setting('app.tenant', true), run($1)",
           "each": [["SET LOCAL app.tenant = 'acme'"]] * 3}
    assert values(settle.submit(group("g", job))) == [None] * 3


@pytest.mark.parametrize("job", [
    PID,
    {"sql": "SELECT pg_backend_pid(), current_setting('app.tenant')"} | TENANT,
    {"sql": "SELECT pg_backend_pid(), set_config('app.tenant', 'a', true),"
            " current_setting('app.tenant')"},
    {"sql": "SELECT pg_backend_pid(), current_setting('app.unset', true)"},
    {"sql": "SELECT pg_backend_pid(), current_setting('app.blank')"},
    {"sql": "SELECT pg_backend_pid(), setseed(0.5), run('CREATE TEMP TABLE t AS SELECT 1')"},
], ids=str)
def test_jobs_that_cannot_tell_share_one_connection(start_daemon, db, job):
    db.sql(RUN)
    db.sql(f"ALTER DATABASE {db.name} SET app.blank = ''", admin=True)
    settle = start_daemon(connections=1).client()
    assert len(set(values(settle.submit(group("g", *[job] * 5))))) == 1


def test_jobs_of_two_kinds_that_come_in_turns_get_a_connection_each(start_daemon, db):
    settle = start_daemon(connections=2).client()
    settle.submit(group("first", PID | TENANT, PID, concurrency=1))
    wait_until(lambda: len(db.backends("job")) == 2, "a second connection")
    pids = values(settle.submit(group("g", *[PID | TENANT, PID] * 20, concurrency=1)))
    assert len(set(pids)) <= 4


def test_a_job_that_waits_for_its_new_connection_can_be_stopped(start_daemon, db, proxy):
    settle = start_daemon(proxy.conninfo(db), connections=1, connect_timeout="1h").client()
    [old] = values(settle.submit(group("first", PID | TENANT)))
    with db.hold_table("settle.backend"):
        settle.start(group("g", insert("stopped")))
        db.wait_until_gone(int(old))
        settle.abort("g")
        assert outcomes(settle.wait("g")) == [CANCELLED]
    assert outcomes(settle.submit(group("next", insert("next")))) == [APPLIED]
    assert db.effects() == ["next"]


def test_it_spends_no_attempt_if_that_connection_is_lost(settle, db):
    settle.submit(group("first", PID | TENANT))
    with db.hold_table("settle.backend"):
        settle.start(group("g", insert("a")))
        db.terminate(*wait_until(lambda: db.column(
            "SELECT pid FROM pg_stat_activity WHERE wait_event_type = 'Lock'"
            " AND application_name = 'settled job' AND datname = current_database()"),
            "the new connection"))
    [job] = settle.wait("g").jobs
    assert (job.attempts, db.effects()) == (1, ["a"])


@pytest.mark.parametrize("job", [
    {"sql": "SELECT 1", "settings": {"temp_buffers": "16MB"}}, hidden("SET temp_buffers = '16MB'"),
    {"sql": "VACUUM effects", "transactional": False, "settings": {"temp_buffers": "16MB"}},
], ids=str)
def test_a_job_can_set_temp_buffers_after_another_has_used_a_temporary_table(settle, job):
    report = settle.submit(group("g", hidden("CREATE TEMP TABLE t AS SELECT 1"), job))
    assert [(job.state, job.attempts) for job in report.jobs] == [("fulfilled", 1)] * 2


def test_but_not_after_it_has_used_one_itself(settle):
    job = hidden("CREATE TEMP TABLE t AS SELECT 1; SET temp_buffers = '16MB'")
    assert settle.submit(group("g", insert("a"), job)).jobs[1].error.sqlstate == "22023"


@pytest.mark.parametrize("draw", [
    {"sql": "SELECT effect(random()::text)"}, {"script": "SELECT effect(random()::text)"}], ids=str)
def test_random_does_not_go_on_from_an_earlier_jobs_seed(settle, db, draw):
    settle.submit(group("g", *[hidden("SELECT setseed(0.5)"), draw] * 3))
    assert len(set(db.effects())) == 3


def test_a_job_can_still_choose_its_seed(settle):
    job = {"sql": "SELECT random()", "settings": {"seed": "0.5"}}
    assert len(set(values(settle.submit(group("g", job, job))))) == 1


def test_one_statement_leaves_nothing_for_its_own_next_job(settle, db):
    sql = """SELECT (SELECT count(*) FROM pg_cursors WHERE is_holdable),
                    (SELECT count(*) FROM pg_listening_channels()),
                    (SELECT count(*) FROM pg_prepared_statements WHERE from_sql), run($1)"""
    litter = ["LISTEN gossip; DECLARE kept CURSOR WITH HOLD FOR SELECT effect('in COMMIT')",
              "PREPARE mine AS SELECT 1", "SELECT 1"]
    report = settle.submit(group("g", {"sql": sql, "each": [[text] for text in litter]}))
    assert [job.result.rows for job in report.jobs] == [[["0", "0", "0", ""]]] * 3
    assert db.effects() == []


def test_not_even_the_last_value_of_a_sequence(settle):
    job = {"sql": "SELECT run($1)", "each": [["SELECT nextval('tries')"], ["SELECT lastval()"]]}
    assert settle.submit(group("g", job)).jobs[1].error.sqlstate == "55000"


@pytest.mark.parametrize("visible", [True, False])
def test_a_named_dblink_connection_is_not_inherited(settle, db, visible):
    db.sql("CREATE EXTENSION dblink", admin=True)
    db.sql(f"GRANT EXECUTE ON FUNCTION dblink_connect_u(text, text) TO {db.role}", admin=True)
    sql = f"SELECT dblink_connect_u('link', $link${db.conninfo}$link$)"
    job = {"sql": sql} if visible else hidden(sql)
    report = settle.submit(group("g", job, job, {"sql": "SELECT dblink_get_connections()"}))
    assert [(job.state, job.attempts) for job in report.jobs] == [("fulfilled", 1)] * 3
    assert report.jobs[2].result.rows == [[None]]
