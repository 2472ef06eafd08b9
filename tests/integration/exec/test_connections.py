"""What a connection is set up with, and what happens around its loss."""

import pytest
from psycopg.conninfo import conninfo_to_dict

from support import group, insert, outcomes, target, wait_until


def setting(settle, name):
    job = {"sql": "SELECT current_setting($1)", "params": [name]}
    return settle.submit(group(name, job)).jobs[0].result.rows[0][0]


@pytest.mark.parametrize("default, used", [("off", "on"), ("remote_apply", "remote_apply")])
def test_a_default_for_synchronous_commit_is_kept_unless_it_is_off(start_daemon, db, default, used):
    db.sql(f"ALTER DATABASE {db.name} SET synchronous_commit = {default}")
    assert setting(start_daemon().client(), "synchronous_commit") == used


def test_a_job_cannot_weaken_its_own_commit(settle, db):
    db.sql("""CREATE FUNCTION note() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
                PERFORM public.effect(current_setting('synchronous_commit'));
                RETURN NULL;
              END $$;
              CREATE TRIGGER note AFTER INSERT ON settle.journal_entry EXECUTE FUNCTION note()""")
    jobs = [{"sql": "SELECT set_config('synchronous_commit', 'off', $1)", "params": [local]}
            for local in (True, False)]
    settle.submit(group("g", *jobs, {"sql": "SET synchronous_commit = local"}, concurrency=1))
    assert db.effects() == ["on", "on", "on"]


def test_the_users_options_are_kept_beside_the_pinned_ones(start_daemon, db):
    options = r"-c work_mem=77MB -c client_min_messages=warning -c my.note=it's\ a\\b"
    settle = start_daemon(db.conninfo_with(options=options, client_encoding="utf-8")).client()
    names = ["work_mem", "my.note", "client_min_messages", "client_encoding"]
    assert [setting(settle, name) for name in names] == ["77MB", r"it's a\b", "warning", "UTF8"]


def test_a_databases_defaults_reach_jobs_but_do_not_upset_the_daemon(start_daemon, db):
    db.sql(f"""ALTER DATABASE {db.name} SET default_transaction_isolation = serializable;
               ALTER DATABASE {db.name} SET search_path = nowhere;
               ALTER DATABASE {db.name} SET DateStyle = German""")
    settle = start_daemon().client()
    assert setting(settle, "transaction_isolation") == "serializable"
    assert setting(settle, "search_path") == "nowhere"


@pytest.mark.parametrize("path", ["DEFAULT", '"a, b", "$user", public'])
def test_a_role_named_settle_does_not_find_settles_tables_before_its_own(
        start_daemon, cluster, path):
    db = cluster.new_database()
    db.sql(f"""CREATE ROLE settle LOGIN IN ROLE {db.role};
               ALTER ROLE settle SET search_path = {path}""", admin=True)
    settle = start_daemon(db.conninfo_with(user="settle"), connections=1).client()
    report = settle.submit(group("g", {"sql": "CREATE TABLE jobs (n int)"},
                                 {"sql": "INSERT INTO jobs VALUES (1)"}, concurrency=1))
    assert outcomes(report) == ["fulfilled/applied"] * 2
    assert db.sql("SELECT n FROM public.jobs", admin=True) == [(1,)]


def test_the_hosts_of_a_service_file_are_tried_in_turn(start_daemon, db, workdir):
    options = conninfo_to_dict(db.conninfo)
    options["host"] = f"{workdir}/nobody-listens,{options['host']}"
    services = workdir / "services"
    services.write_text("[app]\n" + "".join(f"{name}={text}\n" for name, text in options.items()))
    settle = start_daemon("service=app", env={"PGSERVICEFILE": str(services)}).client()
    assert outcomes(settle.submit(group("g", insert("a")))) == ["fulfilled/applied"]


@pytest.mark.parametrize("conninfo, cause", [
    ("password=correct horse", "missing"),
    ("postgresql://me:correct%zzhorse@localhost/db", "percent-encoded"),
    ("password=horse sslmode=sometimes", "sslmode"),
    ("password=horse port=99999", "port"),
])
def test_a_bad_conninfo_is_refused_without_showing_its_password(start_daemon, conninfo, cause):
    daemon = start_daemon(conninfo, wait=None)
    assert daemon.wait_for_exit() != 0
    assert cause in daemon.log() and "horse" not in daemon.log()


def test_a_strangers_cancel_is_an_ordinary_failure(settle, db):
    with db.hold_lock(1):
        settle.submit(group("g", insert("a", lock=1)), wait="accepted")
        db.sql("SELECT pg_cancel_backend(%s)", *db.wait_for_waiter(1))
        [job] = settle.wait("g").jobs
    assert (job.state, job.error.code, job.error.sqlstate) == ("rejected", "sql", "57014")


def test_a_backend_that_outlives_its_connection_is_terminated(start_daemon, proxy, db):
    settle = start_daemon(proxy.conninfo(db)).client()
    with db.hold_lock(1):
        settle.submit(group("g", insert("a", lock=1)), wait="accepted")
        [stray] = db.wait_for_waiter(1)
        for link in proxy.links("job"):
            link.cut_client()
        db.wait_until_gone(stray)
    assert settle.wait("g").jobs[0].attempts == 1
    assert db.effects() == ["a"]


def test_a_cut_network_is_not_held_against_the_job(start_daemon, proxy, db):
    settle = start_daemon(proxy.conninfo(db)).client()
    lost = []
    with db.hold_lock(1):
        settle.submit(group("g", insert("a", lock=1)), wait="accepted")
        for _ in range(11):
            lost += db.wait_for_waiter(1, other_than=lost)
            proxy.cut("job")
    assert outcomes(settle.wait("g")) == ["fulfilled/applied"]
    assert db.effects() == ["a"]


def test_rows_of_dead_backends_do_not_pile_up(start_daemon, db):
    settle = start_daemon(connections=1).client()
    for number in range(3):
        job = {"sql": "SELECT pg_backend_pid()"}
        pid = int(settle.submit(group(f"g{number}", job)).jobs[0].result.rows[0][0])
        assert db.column("SELECT pid FROM settle.backend") == [pid]
        db.terminate(pid)


def test_a_target_that_is_always_busy_gives_another_its_turn(start_daemon, db, other):
    settle = start_daemon(connections=4, max_connections=1, config=(
        target("busy", db.conninfo, 64) + target("other", other.conninfo, 1))).client()
    endless = {"sql": "SELECT pg_sleep(0.02), $1::int, $2::int", "target": "busy",
               "range": {"from": 1, "to": 1000000, "step": 1}}
    settle.submit(group("busy", endless), wait="accepted", limit=0)
    wait_until(lambda: settle.status("busy", limit=0).counts.fulfilled > 200, "a full pool")
    assert outcomes(settle.submit(group("g", insert("a", target="other")))) == ["fulfilled/applied"]
    assert not settle.status("busy", limit=0).settled


@pytest.mark.parametrize("before, after", [("on", "off"), ("local", "off"), ("local", "on")])
def test_a_reload_cannot_turn_synchronous_commit_off_for_the_daemon(start_daemon, cluster, before,
                                                                    after):
    cluster.configure(synchronous_commit=before)
    db = cluster.new_database()
    settle = start_daemon(db.conninfo).client()
    settle.submit(group("before", insert("a")))
    db.sql("""CREATE FUNCTION note() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
                PERFORM public.effect(TG_TABLE_NAME || ' '
                                      || current_setting('synchronous_commit'));
                RETURN NULL;
              END $$;
              CREATE TRIGGER note AFTER INSERT ON settle.journal_entry EXECUTE FUNCTION note();
              CREATE TRIGGER note AFTER INSERT ON settle.spec EXECUTE FUNCTION note();
              -- The heartbeat, which commits asynchronously, updates no row of this table here.
              CREATE TRIGGER note AFTER UPDATE ON settle.progress
                FOR EACH ROW EXECUTE FUNCTION note()""")
    cluster.configure(synchronous_commit=after)
    settle.submit(group("after", insert("b", key="waits for the disk itself")))
    assert set(db.effects()) == {"a", "b", "spec on", "progress on", "journal_entry on"}
