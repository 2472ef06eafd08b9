"""Copies of a home or a target work and audit clean, or are refused with the cure."""

import pytest

from support import (APPLIED, REJECTED, counted, fails, group, insert, outcomes, target,
                     wait_until)
from support.copies import dump_into, load, subscribe, template_into, wait_until_subscribed
from support.psql import run
from support.retention import expire

pytestmark = pytest.mark.first_start


def is_clean(settle):
    found = settle.call("reconcile")
    return (found.discrepancies, found.unreachable) == ([], [])


def test_a_daemon_on_a_copy_of_the_home_leaves_the_original_alone(start_daemon, db, new_db):
    far = new_db()
    config = target("t", far.conninfo)
    settle = start_daemon(config=config).client()
    with db.hold_lock(1), far.hold_lock(1):
        settle.start(group("near", insert("a", 1, transactional=False)))
        settle.start(group("far", counted("a", 1, target="t")))
        pids = db.wait_for_waiter(1), far.wait_for_waiter(1)
        copy = dump_into(new_db(), db)
        staging = start_daemon(copy.conninfo, config=config).client()
        assert outcomes(staging.wait("near")) == ["rejected/unknown"]
        staging.wait_for_reason("far", "the home is a copy")
        assert outcomes(staging.submit(group("own", insert("own")))) == [APPLIED]
        assert (db.waiters(1), far.waiters(1)) == pids
    assert [outcomes(settle.wait(key)) for key in ("near", "far")] == [[APPLIED]] * 2
    assert (far.tries(), copy.effects()) == (1, ["own"])


def test_a_home_that_has_moved_uses_its_targets_once_they_are_confirmed(start_daemon, db, new_db,
                                                                        new_cli):
    far = new_db()
    config = target("t", far.conninfo)
    daemon = start_daemon(config=config)
    work = group("before", insert("a", target="t"))
    daemon.client().submit(work)
    daemon.stop()
    moved = start_daemon(template_into(new_db(), db).conninfo, config=config)
    settle = moved.client()
    settle.start(group("after", insert("b", target="t")))
    settle.wait_for_reason("after", "settle move t")
    new_cli(moved.socket)("move", "*", expect=0)
    assert outcomes(settle.wait("after")) == [APPLIED]
    assert settle.submit(work).replayed and far.effects() == ["a", "b"] and is_clean(settle)


@pytest.mark.parametrize("make_copy", [dump_into, template_into])
def test_a_new_tenant_that_is_a_copy_of_another_works_and_audits_clean(start_daemon, db, new_db,
                                                                       make_copy):
    first = new_db()
    daemon = start_daemon(config=target("t1", first.conninfo), prune_interval="50ms")
    settle = daemon.client()
    settle.call("pause", queue="default")
    settle.start(group("brief", insert("a", target="t1"), retain="1h"))
    settle.call("resume", queue="default")
    settle.wait("brief")
    second = make_copy(new_db(), first)
    expire(db, "brief")
    wait_until(lambda: not db.sql("SELECT 1 FROM settle.progress"), "the group to be pruned")
    daemon.reload(target("t1", first.conninfo) + target("t2", second.conninfo))
    assert second.value("SELECT count(*) FROM settle.journal") == 1 and is_clean(settle)
    assert outcomes(settle.submit(group("both", insert("b", targets=["t*"])))) == [APPLIED] * 2
    assert first.effects() == second.effects() == ["a", "b"] and is_clean(settle)

    second.sql("UPDATE settle.journal_entry SET group_id = 'ffffffff-0000-0000-0000-000000000000'"
               " WHERE job = 1")
    assert "orphan_journal_rows" in [d.code for d in settle.call("reconcile").discrepancies]


def test_a_job_key_that_came_with_a_copy_says_so(start_daemon, new_db):
    first = new_db()
    daemon = start_daemon(config=target("t1", first.conninfo))
    settle = daemon.client()
    settle.submit(group("g", insert("a", target="t1", key="once")))
    second = dump_into(new_db(), first)
    daemon.reload(target("t1", first.conninfo) + target("t2", second.conninfo))
    [job] = settle.submit(group("h", insert("a", target="t2", key="once"))).jobs
    assert "before this database was copied" in job.error.message and second.effects() == ["a"]


def test_a_copy_without_rows_is_refused_with_the_cure(start_daemon, db, new_db):
    daemon = start_daemon()
    empty = dump_into(new_db(), db, "--schema-only")
    at_home = start_daemon(empty.conninfo, wait="listening")
    at_home.wait_for_log("DROP SCHEMA settle CASCADE")
    at_home.stop()

    daemon.reload(target("t", empty.conninfo))
    settle = daemon.client()
    settle.start(group("g", insert("a", target="t")))
    settle.wait_for_reason("g", "DROP SCHEMA settle CASCADE")
    empty.sql("DROP SCHEMA settle CASCADE")
    assert outcomes(settle.wait("g")) == [APPLIED]


def test_a_home_that_is_restored_under_its_daemon_goes_on_from_the_dump(daemon, settle, db):
    def file(key):
        db.submit(group(key, insert(key)))
        wait_until(lambda: key in db.effects(), f"the request {key} to run")
    file("kept")
    settle.wait("kept")
    dump = run("pg_dump", "--format=custom", db.conninfo)
    for n in range(3):
        file(f"lost{n}")
    node = settle.info().node
    run("pg_restore", "--clean", "--dbname", db.conninfo, input=dump)
    wait_until(lambda: settle.info().node not in (node, None), "the daemon to join anew")
    file("after")
    batch = {"sql": "SELECT effect($1)", "each": [["x"], ["y"]], "batch": 2}
    assert outcomes(settle.submit(group("batch", batch))) == [APPLIED] * 2
    assert db.effects() == ["kept", "after", "x", "y"] and is_clean(settle)


def test_a_daemon_adds_no_row_that_would_fail_a_restore_in_progress(daemon, settle, db):
    """pg_restore makes a table's primary key some time after it has loaded the rows."""
    def names():
        return db.column("SELECT name FROM settle.target")

    settle.submit(group("before", insert("a")))
    db.sql("ALTER TABLE settle.target DROP CONSTRAINT target_pkey")
    daemon.reload()
    wait_until(lambda: "event=write_failed" in daemon.log() or len(names()) > 1, "its next write")
    assert names() == ["default"]
    db.sql("ALTER TABLE settle.target ADD PRIMARY KEY (name)")
    assert outcomes(settle.insist("submit", group=group("after", insert("b")))) == [APPLIED]


@pytest.fixture
def publisher(new_cluster):
    shop = new_cluster(wal_level="logical").new_database()
    shop.sql("CREATE PUBLICATION everything FOR ALL TABLES", admin=True)
    return shop


def test_a_dry_run_creates_nothing(start_daemon, db, new_db):
    far = new_db()
    settle = start_daemon(config=target("t", far.conninfo)).client()
    work = group("g", *[insert(str(n), target="t") for n in range(20)])
    entries = settle.call("check", group=work, prepare=True).entries
    assert [(entry.error, entry.parameter_types) for entry in entries] == [
        (None, ["text", "integer"])] * 20
    assert far.value("SELECT to_regnamespace('settle')") is None
    assert db.column("SELECT name FROM settle.target") == ["default"]
    assert settle.submit(work).counts.applied == 20


def test_no_schema_is_made_under_a_publication_until_its_subscribers_are_ready(
        start_daemon, publisher, cluster, new_db):
    copy = cluster.new_database()
    subscribe(copy, publisher)
    daemon = start_daemon(config=target("t", publisher.conninfo))
    settle = daemon.client()
    settle.start(group("g", insert("a", target="t")))
    settle.wait_for_reason("g", "subscribers_ready")
    at_home = start_daemon(publisher.conninfo, wait="listening")
    at_home.wait_for_log("subscribers_ready")
    at_home.stop()
    assert publisher.value("SELECT to_regnamespace('settle')") is None

    scratch = new_db()
    start_daemon(scratch.conninfo).stop()
    schema = run("pg_dump", "--schema-only", "--no-owner", "-n", "settle", scratch.conninfo)
    load(copy, schema)
    daemon.reload(target("t", publisher.conninfo).replace("}", "subscribers_ready = true }"))
    assert outcomes(settle.wait("g")) == [APPLIED]
    copy.sql("ALTER SUBSCRIPTION everything REFRESH PUBLICATION", admin=True)
    wait_until_subscribed(copy)
    settle.submit(group("h", insert("b", target="t")))
    copy.wait_for_effects(2)
    assert copy.value("SELECT count(*) FROM settle.journal") == 2

    # The steps for an upgrade.
    copy.sql("ALTER SUBSCRIPTION everything DISABLE", admin=True)
    copy.sql("DROP SCHEMA settle CASCADE")
    load(copy, schema)
    copy.sql("ALTER SUBSCRIPTION everything ENABLE", admin=True)
    settle.submit(group("i", insert("c", target="t")))
    copy.sql("ALTER SUBSCRIPTION everything REFRESH PUBLICATION", admin=True)
    wait_until_subscribed(copy)
    copy.wait_for_effects(3)
    assert copy.value("SELECT count(*) FROM settle.journal") == 3


def test_a_replica_that_has_not_been_copied_whole_is_refused(start_daemon, publisher, cluster):
    start_daemon(publisher.conninfo, subscribers_ready=True).stop()
    copy = dump_into(cluster.new_database(), publisher, "--no-publications")
    copy.sql(f"CREATE SUBSCRIPTION everything CONNECTION '{publisher.admin_conninfo}'"
             " PUBLICATION everything WITH (enabled = false)", admin=True)
    start_daemon(copy.conninfo, wait="listening").wait_for_log("has not finished copying")


def test_a_logical_replica_of_the_home_takes_over_with_its_sequences_mended(
        start_daemon, publisher, cluster):
    daemon = start_daemon(publisher.conninfo, subscribers_ready=True)
    settle = daemon.client()
    flaky = {"sql": "SELECT 1 / count(*) FROM effects WHERE name = 'mended'"}
    for n in range(3):
        settle.submit(group(f"noise{n}", fails()))
    publisher.submit(group("g", flaky))
    wait_until(lambda: publisher.sql("SELECT 1 FROM settle.groups WHERE key = 'g' AND settled"),
               "the request to be carried out")
    daemon.stop()
    copy = dump_into(cluster.new_database(), publisher, "--schema-only", "--no-publications")
    subscribe(copy, publisher)

    successor = start_daemon(copy.conninfo, wait="listening")
    successor.wait_for_log("ALTER SUBSCRIPTION")
    copy.sql("ALTER SUBSCRIPTION everything DISABLE", admin=True)
    successor.wait_until_healthy()
    settle = successor.client()
    settle.call("move", target="default")
    assert outcomes(settle.status("g")) == [REJECTED]
    copy.sql("DROP TABLE effects")
    assert settle.call("retry", key="g").jobs[0].error.sqlstate == "42P01"
    assert copy.value("SELECT error ->> 'sqlstate' FROM settle.jobs WHERE key = 'g'") == "42P01"
    assert copy.value("SELECT settle.submit('{}')") > 1 and is_clean(settle)
