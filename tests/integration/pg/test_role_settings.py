"""What DBAs set on a role or a database reaches every job, and upsets nothing of Settle's."""

import pytest

from support import (APPLIED, CANCELLED, REJECTED, UNDONE, counted, group, insert, never_stops,
                     outcomes, target, undoable, wait_until)

pytestmark = pytest.mark.first_start

UNUSUAL = {
    "array_nulls": "off", "backslash_quote": "off", "bytea_output": "escape",
    "check_function_bodies": "off", "client_encoding": "LATIN1", "client_min_messages": "error",
    "DateStyle": "SQL, DMY", "default_transaction_deferrable": "on",
    "default_transaction_isolation": "serializable", "enable_indexscan": "off",
    "exit_on_error": "on", "extra_float_digits": "-15", "gin_fuzzy_search_limit": "1",
    "idle_in_transaction_session_timeout": "1ms", "idle_session_timeout": "1ms",
    "IntervalStyle": "sql_standard", "lock_timeout": "1min", "plpgsql.extra_errors": "all",
    "quote_all_identifiers": "on", "row_security": "off", "search_path": "public, pg_catalog",
    "session_replication_role": "replica", "standard_conforming_strings": "off",
    "statement_timeout": "1min", "TimeZone": "Asia/Kathmandu", "transform_null_equals": "on",
}


def set_default(db, name, value):
    """For the role in this database, which leaves the tests' superuser alone."""
    value = value if name == "search_path" else f"'{value}'"
    db.sql(f"ALTER ROLE {db.role} IN DATABASE {db.name} SET {name} = {value}", admin=True)


def read(settle, key, name):
    job = {"sql": "SELECT current_setting($1)", "params": [name]}
    return settle.submit(group(key, job)).jobs[0].result.rows[0][0]


def test_every_duty_works_under_unusual_defaults(start_daemon, db, other):
    for database in (db, other):
        database.effects()  # the tests' own session begins before the defaults do
        for name, value in UNUSUAL.items():
            set_default(database, name, value)
    first, second = [start_daemon(prune_interval="50ms", config=target("other", other.conninfo))
                     for _ in range(2)]
    settle, peer = first.client(), second.client()
    both = {"targets": ["default", "other"]}
    text = "é \\ ' \" {NULL}"

    kinds = group(text, insert(text, key=text, **both), {"script": r"SELECT E'\\'; SELECT 2"},
                  {"sql": "SELECT effect($1)", "each": [[None], ["NULL"]] * 20, "batch": 40},
                  insert("b", transactional=False), hold_while="SELECT false", rate=1234.5)
    report = settle.submit(kinds)
    assert outcomes(report) == [APPLIED] * 44
    assert peer.status(text).jobs == report.jobs
    assert peer.submit(kinds).replayed
    again = peer.submit(group("again", insert(text, key=text, **both)))
    assert [(job.replayed, job.result.rows) for job in again.jobs] == [(True, [[text]])] * 2
    assert settle.submit(group("error", {"sql": "SELECT 1/0"})).jobs[0].error.sqlstate == "22012"
    settle.submit(group("undone", undoable("c", **both)))
    assert outcomes(peer.call("undo", key="undone")) == [UNDONE] * 2

    settle.call("pause", queue="held")
    assert peer.call("resume", queue="held", rate=1234.5).rate == 1234.5
    for n in range(20):
        settle.start(group(f"listens{n}", insert("never"), signals=["stop"],
                           run_at="2100-01-02T03:04:05Z"))
    assert "2100-01-02T03:04:05" in peer.status("listens0").waiting_for[0].message
    peer.call("abort", signal="stop")
    assert {outcomes(peer.wait(f"listens{n}"))[0] for n in range(20)} == {CANCELLED}

    with db.hold_lock(1, admin=True), other.hold_lock(1, admin=True):
        settle.start(group("orphaned", insert("e", 1, **both)))
        orphans = db.wait_for_waiter(1) + other.wait_for_waiter(1)
        first.kill()
        db.wait_until_gone(*orphans)
    assert outcomes(peer.wait("orphaned")) == [APPLIED] * 2

    brief = group("brief", insert("d", **both), retain="1ms")
    db.submit(brief)
    wait_until(lambda: "d" in other.effects() and not other.sql(
        "SELECT 1 FROM settle.journal WHERE rows::text = '[[\"d\"]]'"), "the group to be pruned")
    assert peer.call("reconcile").discrepancies == []
    assert "_failed" not in first.log() + second.log()


def test_the_views_are_right_under_a_readers_settings(settle, db):
    settle.submit(group("g", {"sql": "SELECT $1::text", "each": [["a\\b"], ["c"]], "key": "k{1}"}))
    query = "SELECT job_key, params::text, result::text FROM settle.jobs ORDER BY index"
    expected = db.sql(query)
    assert [row[0] for row in expected] == ["ka\\b", "kc"]
    with db.connect() as reader:
        for name in ("standard_conforming_strings", "array_nulls", "bytea_output",
                     "plpgsql.extra_errors", "transform_null_equals"):
            reader.execute("SELECT set_config(%s, %s, false)", (name, UNUSUAL[name]))
        assert reader.execute(query).fetchall() == expected
        reader.execute("SELECT settle.abort('g')")


@pytest.mark.parametrize("scope", ["DATABASE {db.name}", "ROLE {db.role} IN DATABASE {db.name}"])
def test_a_changed_default_reaches_the_very_next_job(settle, db, scope):
    scope = scope.format(db=db)
    usual = read(settle, "before", "work_mem")
    db.sql(f"ALTER {scope} SET work_mem = '77MB'")
    assert read(settle, "set", "work_mem") == "77MB"
    db.sql(f"ALTER {scope} RESET work_mem")
    [job] = settle.submit(group("once", counted("a"))).jobs
    assert (job.attempts, db.tries()) == (1, 1)
    assert read(settle, "reset", "work_mem") == usual


def test_a_dry_run_goes_by_a_changed_default(settle, db):
    settle.run_another_group()
    db.sql(f"""CREATE SCHEMA shop; CREATE TABLE shop.orders ();
               ALTER DATABASE {db.name} SET search_path = shop""")
    checked = settle.call("check", group=group("g", {"sql": "SELECT FROM orders"}), prepare=True)
    assert checked.entries[0].error is None and "orders" in checked.entries[0].plan[0]


@pytest.mark.parametrize("limit", ["statement_timeout", "transaction_timeout"])
def test_a_roles_time_limit_is_for_the_job_and_not_for_its_journal(start_daemon, db, limit):
    if limit == "transaction_timeout":
        db.require_version(17)
    db.effects()
    set_default(db, limit, "1s")
    settle = start_daemon().client()
    db.sql("""CREATE FUNCTION dawdle() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
                PERFORM pg_sleep(1.1);
                RETURN NULL;
              END $$;
              CREATE TRIGGER dawdle AFTER INSERT ON settle.journal_entry EXECUTE FUNCTION dawdle();
              CREATE TRIGGER dawdle AFTER INSERT ON settle.spec EXECUTE FUNCTION dawdle()""")
    assert outcomes(settle.submit(group("g", counted("a")))) == [APPLIED]
    assert db.tries() == 1


@pytest.fixture
def impatient(start_daemon, db):
    db.require_version(17)
    db.effects()
    set_default(db, "transaction_timeout", "500ms")
    return start_daemon().client()


@pytest.mark.parametrize("fields, outcome", [({}, REJECTED),
                                             ({"transactional": False}, "rejected/unknown")])
def test_transaction_timeout_is_the_jobs_own_failure(impatient, db, fields, outcome):
    report = impatient.submit(group("g", {"sql": "SELECT nextval('tries'), pg_sleep(60)"} | fields))
    assert (outcomes(report), report.jobs[0].error.sqlstate) == ([outcome], "25P04")
    assert "transaction_timeout" in report.jobs[0].error.message
    assert db.tries() == 1


@pytest.mark.parametrize("limit", ["0", "1min"])
def test_a_job_can_lift_or_raise_transaction_timeout(impatient, limit):
    job = {"sql": "SELECT pg_sleep(0.7)", "settings": {"transaction_timeout": limit}}
    assert outcomes(impatient.submit(group("g", job))) == [APPLIED]


def test_transaction_timeout_does_not_count_a_wait_for_the_table_of_job_keys(impatient, db):
    slow = {"sql": "SELECT pg_sleep(60)", "key": "slow"}
    with db.hold_table("settle.job_key", admin=True):
        impatient.start(group("g", insert("a", key="k"), slow, mode="all_settled"))
        wait_until(lambda: db.value(
            "SELECT count(*) = 2 FROM pg_stat_activity WHERE datname = current_database()"
            " AND wait_event = 'relation' AND application_name NOT LIKE 'settled%'"
            " AND xact_start < now() - interval '1s'", admin=True), "both to outlast the limit")
    report = impatient.wait("g")
    assert (outcomes(report), report.jobs[1].error.sqlstate) == ([APPLIED, REJECTED], "25P04")


def test_a_file_without_a_transaction_can_lift_transaction_timeout(start_daemon, new_cli, db,
                                                                   workdir):
    db.require_version(17)
    set_default(db, "transaction_timeout", "500ms")
    (workdir / "a.sql").write_text("SET transaction_timeout = 0;\nSELECT pg_sleep(0.7);")
    new_cli(start_daemon().socket)("run", "-k", "g", "a.sql", "--no-transaction", expect=0)


def test_a_batch_that_outlasts_transaction_timeout_is_split(impatient, db):
    job = {"sql": "SELECT effect($1), pg_sleep(0.1)", "each": [[str(n)] for n in range(6)],
           "batch": 6}
    assert outcomes(impatient.submit(group("g", job))) == [APPLIED] * 6
    assert len(db.effects()) == 6


@pytest.mark.parametrize("inherit", ["INHERIT", "NOINHERIT"])
def test_under_a_default_role_jobs_are_seen_stopped_and_taken_over(start_daemon, cluster, inherit):
    db, other = cluster.new_database(), cluster.new_database()
    cluster.sql(f"CREATE ROLE deploy LOGIN {inherit} IN ROLE {db.role}")
    cluster.sql(f"ALTER ROLE deploy SET role = {db.role}")
    first, second = [start_daemon(db.conninfo_with(user="deploy"), lease="2s", cancel_grace="50ms",
                                  config=target("other", other.conninfo_with(user="deploy")))
                     for _ in range(2)]
    settle, peer = first.client(), second.client()
    both = {"targets": ["default", "other"]}
    report = settle.submit(group("who", {"sql": "SELECT current_user", "key": "k", **both}))
    assert [job.result.rows for job in report.jobs] == [[[db.role]]] * 2
    assert db.column("SELECT DISTINCT relowner::regrole::text FROM pg_class"
                     " WHERE relnamespace = 'settle'::regnamespace") == [db.role]

    with db.hold_lock(1, 2), other.hold_lock(2):
        settle.start(group("stubborn", never_stops(1)))
        stubborn = db.wait_for_waiter(1)
        assert [job.wait_event for job in settle.info(activity=True).running] == ["Lock:advisory"]
        settle.abort("stubborn")
        assert outcomes(settle.wait("stubborn")) == [CANCELLED]
        db.wait_until_gone(*stubborn)

        settle.start(group("orphaned", insert("a", 2, **both)))
        orphans = db.wait_for_waiter(2) + other.wait_for_waiter(2)
        first.freeze()
        db.wait_until_gone(*orphans)
    assert outcomes(peer.wait("orphaned")) == [APPLIED] * 2
    assert db.effects() == other.effects() == ["a"]
    assert "must be a member" not in cluster.log() and "permission denied" not in cluster.log()
