"""Many tenants, many deployers, locks and interruptions."""

import os
import signal

from support import target, wait_until
from support.migrations import make_schemas, mark, marks, seem_empty, states
from support.private import daemon_of

SCHEMAS = ("--schemas", "t*")
FAILS_WHERE_MARKED = "SELECT 1 / (to_regclass('bad_' || :'schema') IS NULL)::int;\n"


def test_each_schema_of_each_target_catches_up(start_daemon, new_cli, db, other, folder):
    cli = new_cli(start_daemon(config=target("other", other.conninfo)).socket)
    make_schemas(db, 2)
    other.sql('''CREATE SCHEMA "t O'dd""*"''')
    folder.add({"1_t.sql": "CREATE TABLE t (name text); INSERT INTO t VALUES (:'schema');"})
    command = (*folder.command, "--target", "*", *SCHEMAS)
    assert states(cli(*command, "--status", "--json", expect=1)) == ["behind"] * 3
    assert "On default/t00, default/t01, other/t O'dd\"*:\n  1_t.sql" in cli(
        *command, "--dry-run", expect=0).stdout
    assert other.value("SELECT to_regnamespace('settle') IS NULL")
    cli(*command, expect=0)
    db.sql("CREATE SCHEMA t02")
    folder.add({"2_b.sql": mark("b")})
    assert [len(tenant.applied) for tenant in cli(*command, "--json", expect=0).json.tenants] == [
        1, 1, 2, 1]
    assert other.column('''TABLE "t O'dd""*".t''') == ["t O'dd\"*"]
    assert "4 schemas: 4 up to date" in cli(*command, "--status", expect=0).stdout
    with other.down():
        folder.add({"3_c.sql": ""})
        assert states(cli(*command, "--json", expect=5)) == ["current"] * 3 + ["unreachable"]


def test_a_file_cannot_leave_its_schema_by_mistake(cli, db, folder):
    make_schemas(db, 1)
    folder.add({"1_t.sql": "SET search_path = public; CREATE TABLE t ();"})
    assert "leaves out the schema" in cli(*folder.command, *SCHEMAS, expect=2).stderr
    assert "matches no schema" in cli(*folder.command, "--schemas", "settle", expect=2).stderr
    folder.add({"1_t.sql": "CREATE TABLE t ();"})
    db.sql("CREATE SCHEMA theirs", admin=True)
    assert "may not use it" in cli(*folder.command, "--schemas", "theirs", expect=1).stdout
    assert db.value("SELECT to_regclass('public.t') IS NULL")


def test_a_failure_stops_only_its_own_tenant(cli, db, folder):
    make_schemas(db, 4)
    db.sql("CREATE TABLE bad_t01 ()")
    folder.add({"1_a.sql": mark("a"), "2_b.sql": FAILS_WHERE_MARKED, "3_c.sql": mark("c")})
    result = cli(*folder.command, *SCHEMAS, "--json", expect=3)
    assert [(tenant.state, tenant.version) for tenant in result.json.tenants] == [
        ("current", "3"), ("failed", "1"), ("current", "3"), ("current", "3")]
    assert (marks(db, "t01"), marks(db, "t03")) == (["a"], ["a", "c"])


def test_a_canary_and_a_budget_bound_the_failures(cli, db, folder):
    for schema in make_schemas(db, 8)[1:]:
        db.sql(f"CREATE TABLE bad_{schema} ()")
    command = (*folder.add({"1_a.sql": FAILS_WHERE_MARKED}).command, *SCHEMAS, "-j", "8", "--json")
    assert states(cli(*command, "--canary", "2", expect=3)) == (
        ["current", "failed"] + ["behind"] * 6)
    assert states(cli(*command, "--max-failures", "3", expect=1)) == (
        ["current"] + ["failed"] * 3 + ["behind"] * 4)
    db.sql("DROP TABLE bad_t01")
    assert states(cli(*command, "--canary", "1", expect=3)) == ["current"] * 2 + ["failed"] * 6


def test_five_deployers_apply_each_file_once_and_let_an_index_be_built(private, db, folder):
    schemas = make_schemas(db, 3)
    folder.add({"1_t.sql": "CREATE TABLE t AS SELECT 1 AS n;" + mark("a", lock=1),
                "2_i.sql": "CREATE INDEX CONCURRENTLY ON t ((n + 1));" + mark("b"),
                "3_c.sql": mark("c")})
    with db.hold_lock(1):
        deployers = [private.start(*folder.command, *SCHEMAS, "--json", "--set", "lock_timeout=0")
                     for _ in range(5)]
        db.wait_for_waiter(1, count=3)
        wait_until(lambda: db.value("SELECT count(*) FROM settle.groups") == 15, "all five")
    results = [private.finish(deployer, expect=0).json for deployer in deployers]
    assert sum(len(tenant.applied) for result in results for tenant in result.tenants) == 9
    assert [marks(db, schema) for schema in schemas] == [["a", "b", "c"]] * 3
    assert db.column("SELECT indisvalid FROM pg_index WHERE indrelid::regclass::text ~ '^t0'") == [
        True] * 3


def test_a_waiting_alter_gives_way_to_the_application_and_tries_again(cli, db, folder):
    db.sql("CREATE TABLE busy (n int)")
    seem_empty(db)
    folder.add({"1_a.sql": mark("a") + "ALTER TABLE busy ADD m int;"})
    with db.connect(autocommit=False) as reader:
        reader.execute("TABLE busy")
        running = cli.start(*folder.command)
        db.wait_for_table_waiter("busy")
        assert db.sql("TABLE busy") == []
    cli.finish(running, expect=0)
    assert marks(db) == ["a"]


def test_a_lock_in_a_file_comes_before_its_snapshot(cli, db, folder):
    db.sql("CREATE TABLE busy (n int)")
    seem_empty(db)
    folder.add({"1_a.sql": """BEGIN ISOLATION LEVEL REPEATABLE READ; LOCK busy;
                              INSERT INTO effects (name) SELECT count(*) FROM busy; COMMIT;"""})
    with db.connect(autocommit=False) as writer:
        writer.execute("INSERT INTO busy VALUES (1)")
        running = cli.start(*folder.command, "--set", "lock_timeout=0")
        db.wait_for_table_waiter("busy")
    cli.finish(running, expect=0)
    assert db.effects() == ["1"]


def test_ctrl_c_cancels_on_the_server_and_begins_no_more(cli, db, folder):
    make_schemas(db, 3)
    folder.add({"1_a.sql": mark("a"), "2_b.sql": mark("b", lock=1)})
    with db.hold_lock(1):
        running = cli.start(*folder.command, *SCHEMAS, "-j", "2", "--json",
                            "--set", "lock_timeout=0")
        db.wait_for_waiter(1, count=2)
        running.send_signal(signal.SIGINT)
        assert states(cli.finish(running, expect=3)) == ["failed", "failed", "behind"]
        assert db.waiters(1) == []
    assert sorted(db.effects()) == ["t00 a", "t01 a"]


def test_after_kill_9_the_same_command_goes_on_with_the_files_as_they_are_now(private, db, folder):
    schemas = make_schemas(db, 3)
    folder.add({"1_a.sql": mark("a"), "2_b.sql": mark("wrong", lock=1)})
    with db.hold_lock(1):
        running = private.start(*folder.command, *SCHEMAS, "--set", "lock_timeout=0")
        first = db.wait_for_waiter(1, count=3)
        os.kill(daemon_of(running), signal.SIGKILL)
        db.wait_for_waiter(1, count=3, other_than=first)
        daemon = daemon_of(running)
        os.kill(daemon, signal.SIGSTOP)
        running.kill()
        os.kill(daemon, signal.SIGKILL)
        private(*folder.add({"2_b.sql": mark("b")}).command, *SCHEMAS, expect=0)
    assert [marks(db, schema) for schema in schemas] == [["a", "b"]] * 3
    assert db.value("SELECT bool_and(settled) FROM settle.groups")


def test_looking_at_a_new_database_creates_nothing(private, db, folder):
    folder.add({"1_a.sql": mark("a")})
    assert "1_a.sql" in private(*folder.command, "--dry-run", expect=0).stdout
    assert "1 behind" in private(*folder.command, "--status", expect=1).stdout
    assert db.value("SELECT to_regnamespace('settle') IS NULL")


def test_a_commit_whose_answer_is_lost_is_not_applied_again(start_daemon, new_cli, db, proxy,
                                                            folder):
    cli = new_cli(start_daemon(proxy.conninfo(db)).socket)
    trap = proxy.trap("drop_reply")
    cli(*folder.add({"1_a.sql": mark("a"), "2_b.sql": mark("b")}).command, expect=0)
    trap.wait()
    assert marks(db) == ["a", "b"]


def test_a_tenant_whose_daemons_keep_crashing_fails_and_does_not_wait(daemon, cli, db, folder):
    orphans = []
    with db.hold_lock(1):
        running = cli.start(*folder.add({"1_a.sql": mark("a", lock=1)}).command,
                            "--set", "lock_timeout=0")
        for _ in range(3):
            orphans += db.wait_for_waiter(1, other_than=orphans)
            daemon.kill_and_restart()
        assert "kept crashing" in cli.finish(running, expect=1).stdout
    cli(*folder.command, expect=0)
    assert marks(db) == ["a"]
