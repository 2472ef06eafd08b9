"""A job means what it would mean in a session of its own: its statement is read afresh, its LOCK
TABLE comes before its snapshot, and if it is `read_only` it leaves nothing."""

import pytest

from support import APPLIED, group, insert, outcomes, values, wait_until

TENANTS = """
CREATE SCHEMA a; CREATE TABLE a.item (code int);
CREATE SCHEMA b; CREATE TABLE b.item (code text)"""


@pytest.fixture
def settle(start_daemon):
    return start_daemon(connections=1).client()


def batch(sql, *rows, **fields):
    return {"sql": sql, "each": list(rows), "batch": len(rows)} | fields


@pytest.mark.parametrize("size", [1, 3])
def test_a_parameter_has_the_type_that_another_client_has_just_given_its_column(settle, db, size):
    db.sql("CREATE TABLE price (v real)")
    job = {"sql": "INSERT INTO price VALUES ($1)", "each": [["1234567.89"]] * 3, "batch": size}
    settle.submit(group("before", job))
    db.sql("TRUNCATE price; ALTER TABLE price ALTER v TYPE numeric(12, 2)")
    settle.submit(group("after", job))
    assert db.column("SELECT v::text FROM price") == ["1234567.89"] * 3


def test_a_literal_is_read_in_each_groups_own_time_zone(settle):
    read = {"sql": "SELECT timestamptz '2026-03-02 09:00'::timestamp::text"}
    for zone in ("UTC", "Asia/Tokyo", "America/New_York"):
        choose = {"sql": "SELECT set_config('timezone', $1, true)", "params": [zone]}
        report = settle.submit(group(zone, choose, read, atomic=True))
        assert values(report)[1] == "2026-03-02 09:00:00"


@pytest.mark.parametrize("setting, choices, literal, meanings", [
    ("timezone", ["UTC", "Asia/Tokyo"],
     "extract(hour FROM timestamptz '2026-03-02 09:00' AT TIME ZONE 'UTC')", ["9", "0"]),
    ("datestyle", ["ISO, MDY", "ISO, DMY"], "extract(month FROM date '03/04/2026')", ["3", "4"]),
    ("array_nulls", ["on", "off"], "('{NULL}'::text[])[1]", [None, "NULL"]),
])
def test_a_literal_follows_a_setting_that_the_step_before_it_made(settle, setting, choices, literal,
                                                                  meanings):
    turns = [0, 0, 1, 0, 0]
    job = batch(f"SELECT {literal}, set_config('{setting}', $1, true)",
                *[[choices[turn]] for turn in turns])
    report = settle.submit(group("g", job))
    assert values(report) == [meanings[turn] for turn in [0] + turns[:-1]]
    assert {job.attempts for job in report.jobs} == {1}


@pytest.mark.parametrize("code", ["007", "x7"])
def test_a_parameter_follows_the_search_path_that_the_step_before_it_set(settle, db, code):
    db.sql(TENANTS)
    job = batch("INSERT INTO item VALUES ($1) RETURNING set_config($2, $3, true)",
                ["1", "search_path", "a"], ["2", "search_path", "b"], [code, "search_path", "a"],
                settings={"search_path": "a"})
    assert outcomes(settle.submit(group("g", job))) == [APPLIED] * 3
    assert db.column("SELECT code FROM b.item") == [code]


def test_a_parameter_follows_a_table_that_the_step_before_it_made(settle, db):
    db.sql("""CREATE TABLE item (code int);
              CREATE FUNCTION hide(wanted bool) RETURNS void LANGUAGE plpgsql AS $$ BEGIN
                IF wanted THEN CREATE TEMP TABLE item (code text); END IF;
              END $$""")
    job = batch("INSERT INTO item VALUES ($1) RETURNING code, hide($2)",
                ["01", False], ["02", True], ["007", False])
    assert values(settle.submit(group("g", job))) == ["1", "2", "007"]


def test_a_batch_that_changes_nothing_is_run_once_and_not_parsed_for_each_job(settle, db):
    db.sql("""CREATE FUNCTION planned() RETURNS bigint IMMUTABLE LANGUAGE plpgsql
              AS $$ BEGIN RETURN nextval('plans'); END $$; CREATE SEQUENCE plans""")
    job = batch("SELECT planned(), nextval('tries'), $1::int", *[[n] for n in range(300)],
                settings={"work_mem": "9MB"})
    assert len(set(values(settle.submit(group("g", job))))) < 10
    assert db.tries() == 300


def test_a_batch_runs_after_a_restore_has_given_settles_type_another_oid(settle, db):
    job = batch("SELECT effect($1), current_setting('settle.correlation_id')", ["a"], ["b"], ["c"])
    settle.submit(group("before", job))
    db.sql("""DROP DOMAIN settle.job_identity;
              CREATE DOMAIN settle.job_identity AS text
              CONSTRAINT parse_is_fresh CHECK (settle.begin_repetition(VALUE))""")
    report = settle.submit(group("after", job, correlation_id="id"))
    assert [(job.attempts, job.result.rows[0][1]) for job in report.jobs] == [
        (1, f"id/{n}") for n in range(3)]


@pytest.mark.parametrize("fields", [
    {}, {"settings": {"timezone": "Asia/Tokyo"}},
    {"script": "SELECT stamp()::timestamp::text"},
], ids=str)
def test_a_function_does_not_keep_a_literal_from_another_jobs_time_zone(settle, db, fields):
    db.sql("""CREATE FUNCTION stamp() RETURNS timestamptz LANGUAGE plpgsql
              AS $$ BEGIN RETURN timestamptz '2026-03-02 09:00'; END $$""")
    look = "SELECT effect(stamp()::timestamp::text)"
    first = {"sql": look, "settings": {"timezone": "America/New_York"}}
    second = {"script": look} if "script" in fields else {"sql": look} | fields
    settle.submit(group("g", first, second, concurrency=1))
    assert db.effects() == ["2026-03-02 09:00:00"] * 2


LOCK = "LOCK TABLE invoice IN EXCLUSIVE MODE"
NUMBER = "INSERT INTO invoice SELECT coalesce(max(n), 0) + 1 FROM invoice"
ODD_PATH = {"search_path": 'a , "it\'s ""B"", too\\",PUBLIC', "app.note": "it's \\ here"}


def number_behind_another_session(settle, db, work):
    """Another session takes number 1 while the work waits for the table."""
    db.sql("CREATE TABLE invoice (n int); CREATE TABLE other ()")
    settle.submit(group("earlier", insert("a")))
    with db.connect(autocommit=False) as other:
        other.execute(LOCK)
        settle.start(work)
        db.wait_for_table_waiter("invoice")
        other.execute(NUMBER)
    report = settle.wait(work["key"])
    assert report.verdict == "fulfilled", report.reason
    assert db.column("SELECT n FROM invoice ORDER BY n") == [1, 2]
    return report


@pytest.mark.parametrize("before", [
    [{"sql": LOCK}],
    [{"sql": LOCK, "read_only": True}],
    [{"sql": "LOCK other", "settings": {"work_mem": "9MB"}}, {"sql": LOCK, "settings": ODD_PATH}],
    [{"sql": "SET LOCAL lock_timeout = '1h'"}, {"sql": LOCK}],
    [{"script": f"SET app.note = 'a'; {LOCK}"}],
    [{"script": "SET lock_timeout = '1h'; LOCK other"}, {"sql": LOCK}],
], ids=["plain", "read_only", "settings", "set", "script", "after_script"])
@pytest.mark.parametrize("login_trigger", [False, True])
def test_lock_table_comes_before_the_snapshot_of_an_atomic_group(settle, db, before, login_trigger):
    if login_trigger:
        db.require_version(17)
        db.sql("""CREATE FUNCTION hello() RETURNS event_trigger LANGUAGE plpgsql AS 'BEGIN END';
                  CREATE EVENT TRIGGER hello ON login EXECUTE FUNCTION hello()""", admin=True)
    jobs = [job | {"isolation": "repeatable read"} for job in [*before, {"sql": NUMBER}]]
    number_behind_another_session(settle, db, group("g", *jobs, atomic=True))


@pytest.mark.parametrize("fields", [{}, {"key": "k"}, {"key": "k", "timeout": "1h"},
                                    {"settings": ODD_PATH}], ids=str)
def test_lock_table_comes_before_the_snapshot_of_a_script(start_daemon, db, fields):
    db.sql(f"ALTER DATABASE {db.name} SET default_transaction_isolation = 'repeatable read'")
    settle = start_daemon(connections=1).client()
    job = {"script": f"{LOCK}; {NUMBER}"} | fields
    number_behind_another_session(settle, db, group("g", job))
    if "key" in fields:
        assert settle.submit(group("again", job)).jobs[0].replayed
        assert db.value("SELECT count(*) FROM invoice") == 2


@pytest.mark.parametrize("isolation", ["read committed", "repeatable read"])
def test_two_such_scripts_with_one_key_apply_once(start_daemon, db, isolation):
    db.sql("CREATE TABLE invoice (n int)")
    settle = start_daemon().client()
    job = {"script": "LOCK invoice IN SHARE MODE; SELECT effect('a', 1)", "key": "k",
           "isolation": isolation}
    with db.hold_lock(1):
        settle.start(group("one", job))
        settle.start(group("two", job))
        db.wait_for_waiter(1, count=2)
    jobs = [settle.wait(key).jobs[0] for key in ("one", "two")]
    assert sorted((job.replayed, job.attempts, job.result.rows) for job in jobs) == [
        (False, 1, [["a"]]), (True, 1, [["a"]])]
    assert db.effects() == ["a"]


def test_a_jobs_settings_give_way_to_what_an_earlier_job_of_its_transaction_set(settle):
    look = {"sql": "SELECT current_setting('search_path')"}
    report = settle.submit(group(
        "g", {"sql": "SELECT set_config('search_path', 'a', true), 1"},
        look | {"settings": {"search_path": "b", "seed": "0.5"}}, look, atomic=True))
    assert values(report) == ["a", "b", "a"]


@pytest.mark.parametrize("job", [{"sql": "LOCK effects"}, {"script": "RESET ALL; SELECT 1"}],
                         ids=str)
def test_they_do_so_around_a_lock_or_a_reset_too(settle, job):
    look = {"sql": "SELECT current_setting('search_path'), current_setting('app.n')"}
    report = settle.submit(group(
        "g", {"sql": "SET search_path = 'A, b', public"}, {"sql": "SET app.n = 1"},
        {"sql": "SHOW port"}, job | {"settings": {"search_path": "public", "app.n": "2"}}, look,
        atomic=True))
    assert report.jobs[4].result.rows == [['"A, b", public', "1"]]


def test_settings_mean_the_same_ahead_of_a_snapshot(settle, db):
    db.sql('CREATE SCHEMA a; CREATE SCHEMA "it\'s ""B"", too\\"')
    look = """public.effect(concat(current_schemas(false), current_setting('app.note'),
                                   current_setting('settle.correlation_id')))"""
    for key, sql in (("query", f"SELECT {look}"), ("do", f"DO $$ BEGIN PERFORM {look}; END $$")):
        settle.submit(group(key, {"sql": sql, "settings": ODD_PATH}, correlation_id="o'id\\"))
    [by_query, by_do] = db.effects()
    assert by_query == by_do and "too" in by_do


@pytest.mark.parametrize("job", [
    {"sql": "SELECT lo_unlink(4242)"},
    {"sql": "SELECT lo_put(4242, 0, 'CHANGED!')"},
    {"sql": "DO $$ BEGIN RESET transaction_read_only; PERFORM effect('a'); END $$"},
    {"sql": "SELECT pg_notify('ship', 'order 7')"},
    {"script": "NOTIFY ship"},
    {"script": "RESET transaction_read_only; SELECT effect('a')"},
], ids=str)
@pytest.mark.parametrize("atomic", [False, True])
def test_a_read_only_job_leaves_nothing(settle, db, job, atomic):
    db.sql("SELECT lo_from_bytea(4242, 'original')")
    heard = []
    with db.connect() as listener:
        listener.add_notify_handler(heard.append)
        listener.execute("LISTEN ship")
        report = settle.submit(group("g", job | {"read_only": True}, {"sql": "SELECT 1"},
                                     atomic=atomic))
        db.sql("NOTIFY ship, 'last'")
        wait_until(lambda: listener.execute("SELECT 1") and heard, "the last notification")
    assert report.jobs[0].effect == "none"
    assert [notification.payload for notification in heard] == ["last"]
    assert (db.value("SELECT encode(lo_get(4242), 'escape')"), db.effects()) == ("original", [])


@pytest.mark.parametrize("key", ["-5000000000", "-1, 2"])
@pytest.mark.parametrize("mode", ["", "_shared"])
def test_its_advisory_lock_still_guards_the_rest_of_its_atomic_group(settle, db, key, mode):
    guard = {"sql": f"SELECT pg_advisory_xact_lock{mode}({key})", "read_only": True}
    is_free = f"SELECT pg_try_advisory_xact_lock({key})"
    with db.hold_lock(1):
        settle.start(group("g", guard, insert("a", lock=1), atomic=True))
        db.wait_for_waiter(1)
        assert not db.value(is_free)
        assert db.value(f"SELECT pg_try_advisory_xact_lock_shared({key})") == bool(mode)
    assert settle.wait("g").verdict == "fulfilled"
    wait_until(lambda: db.value(is_free), "the lock to be released")


def test_it_is_rejected_if_the_rest_of_its_group_would_lose_its_table_lock(settle, db):
    guard = {"sql": "DO $$ BEGIN LOCK effects; END $$", "read_only": True}
    report = settle.submit(group("g", guard, insert("a"), atomic=True))
    assert "cannot keep a table locked" in report.jobs[0].error.message
    assert db.effects() == []


def test_the_job_after_it_has_its_own_correlation_id(settle, db):
    settle.submit(group("g", {"sql": "SELECT 1", "read_only": True}, insert("a"), atomic=True,
                        correlation_id="id"))
    assert db.column("SELECT correlation_id FROM effects") == ["id/1"]
