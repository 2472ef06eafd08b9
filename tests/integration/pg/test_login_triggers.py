"""Event triggers: those that set a session up at login, and those that watch DDL."""

import pytest

from support import APPLIED, CANCELLED, group, insert, outcomes, target

pytestmark = pytest.mark.first_start

SESSION = """SELECT current_user, current_setting('TimeZone'), current_setting('app.tenant'),
                    (SELECT count(*) FROM pg_temp.basket)"""


def on_login(db, body):
    db.require_version(17)
    db.sql(f"""CREATE FUNCTION hello() RETURNS event_trigger LANGUAGE plpgsql AS $$ BEGIN
                 IF session_user = '{db.role}' THEN {body}; END IF;
               END $$;
               CREATE EVENT TRIGGER hello ON login EXECUTE FUNCTION hello()""", admin=True)


def rows(report):
    return [job.result.rows if job.result else job.error.message for job in report.jobs]


def test_every_job_finds_what_a_login_trigger_has_set_up(start_daemon, cluster):
    db = cluster.new_database()
    cluster.sql(f"CREATE ROLE clerk ROLE {db.role}")
    db.sql("CREATE TABLE logins ()", admin=True)
    db.sql("GRANT ALL ON logins TO clerk", admin=True)
    on_login(db, "INSERT INTO logins DEFAULT VALUES; SET ROLE clerk; SET timezone = 'Asia/Tokyo';"
                 " SET app.tenant = 'acme'; CREATE TEMP TABLE basket AS SELECT 1")
    settle = start_daemon(db.conninfo, connections=1).client()
    expected = [["clerk", "Asia/Tokyo", "acme", "1"]]
    jobs = [{"sql": SESSION} | more for more in (
        {}, {}, {"transactional": False}, {"key": "k"}, {"read_only": True},
        {"each": [[], []], "batch": 2}, {"transactional": False, "settings": {"work_mem": "9MB"}})]
    assert rows(settle.submit(group("g", *jobs))) == [expected] * 8

    other = {"sql": SESSION, "settings": {"timezone": "UTC", "app.tenant": "other"}}
    assert rows(settle.submit(group("atomic", other, {"sql": SESSION}, atomic=True))) == [
        [["clerk", "UTC", "other", "1"]], expected]

    script = {"script": "RESET ROLE; SET timezone = 'UTC'; SET app.tenant = 'other'; SELECT 1"}
    report = settle.submit(group("script", script, {"sql": SESSION}, atomic=True))
    assert rows(report)[1] == expected

    with db.hold_lock(1):
        settle.start(group("slow", {"sql": "SELECT pass(1)"}))
        db.wait_for_waiter(1)
        settle.abort("slow")
        assert outcomes(settle.wait("slow")) == [CANCELLED]


def test_a_keyed_script_that_locks_is_replayed_under_a_login_triggers_path(start_daemon, db):
    db.sql("CREATE SCHEMA tenant")
    on_login(db, "SET search_path = tenant, public")
    settle = start_daemon().client()
    job = {"script": "LOCK effects; SELECT effect('a')", "key": "k"}
    assert [rows(settle.submit(group(key, job))) for key in "gh"] == [[[["a"]]]] * 2
    assert db.effects() == ["a"]


def test_a_new_login_trigger_reaches_the_next_job(settle, db):
    job = {"sql": "SELECT current_setting('TimeZone')"}
    settle.submit(group("before", job))
    on_login(db, "SET timezone = 'Asia/Tokyo'")
    assert rows(settle.submit(group("after", job))) == [[["Asia/Tokyo"]]]


@pytest.mark.parametrize("chosen, used", [("off", "on"), ("local", "on"),
                                          ("remote_apply", "remote_apply")])
def test_a_login_trigger_can_only_strengthen_commits(start_daemon, db, chosen, used):
    on_login(db, f"SET synchronous_commit = {chosen}")
    settle = start_daemon().client()
    db.sql("""CREATE FUNCTION note() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
                PERFORM public.effect(current_setting('synchronous_commit'));
                RETURN NULL;
              END $$;
              CREATE TRIGGER note AFTER INSERT ON settle.journal_entry EXECUTE FUNCTION note();
              CREATE TRIGGER note AFTER INSERT ON settle.spec EXECUTE FUNCTION note()""")
    job = {"sql": "SELECT effect(current_setting('synchronous_commit'))"}
    settle.submit(group("g", job, job | {"transactional": False}))
    assert db.effects() == [used] * 6


def test_a_login_trigger_does_not_upset_the_daemon(start_daemon, db):
    on_login(db, "SET search_path = public; SET client_encoding = LATIN1; SET DateStyle = German;"
                 " SET default_transaction_isolation = serializable; SET exit_on_error = on")
    settle = start_daemon().client()
    report = settle.submit(group("é", {"sql": "SELECT length($1), chr(233)", "params": ["é"]},
                                 {"sql": "SELECT 1/0"}, mode="all_settled"))
    assert rows(report) == [[["1", "é"]], "division by zero"]


@pytest.mark.parametrize("remote", [False, True], ids=["home", "remote"])
def test_a_ddl_trigger_finds_its_table_by_the_databases_search_path(start_daemon, db, new_db,
                                                                    remote):
    db.sql(f"""CREATE SCHEMA audit; CREATE TABLE audit.ddl_log (tag text);
               ALTER DATABASE {db.name} SET search_path = audit, public""")
    db.sql("""CREATE FUNCTION audit() RETURNS event_trigger LANGUAGE plpgsql AS $$ BEGIN
                INSERT INTO ddl_log VALUES (tg_tag);
              END $$;
              CREATE EVENT TRIGGER audit ON ddl_command_end EXECUTE FUNCTION audit()""", admin=True)
    daemon = start_daemon(new_db().conninfo if remote else db.conninfo,
                          config=target("default", db.conninfo) if remote else "")
    assert outcomes(daemon.client().submit(group("g", insert("a")))) == [APPLIED]
    logged = db.column("SELECT tag FROM audit.ddl_log")
    assert "CREATE SCHEMA" in logged

    assert outcomes(daemon.kill_and_restart().submit(group("h", insert("b")))) == [APPLIED]
    assert db.column("SELECT tag FROM audit.ddl_log") == logged


def test_connections_are_reused_where_event_triggers_are_turned_off(start_daemon, cluster):
    db = cluster.new_database()
    on_login(db, "SET timezone = 'Asia/Tokyo'")
    cluster.sql(f"GRANT SET ON PARAMETER event_triggers TO {db.role}")
    settle = start_daemon(db.conninfo_with(options="-c event_triggers=off"), connections=1).client()
    job = {"sql": "SELECT current_setting('TimeZone'), pg_backend_pid()"}
    first, second = rows(settle.submit(group("g", job, job)))
    assert first == second and first[0][0] == "UTC"
