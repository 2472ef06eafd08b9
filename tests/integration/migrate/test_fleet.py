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


def test_a_file_drops_and_alters_nothing_of_the_same_name_in_public(cli, db, folder):
    make_schemas(db, 1)
    db.sql("""CREATE TABLE a AS SELECT 1 AS n; CREATE TABLE "B" (); CREATE INDEX i ON a (n);
              CREATE TYPE e AS ENUM (); CREATE FUNCTION f(int, e) RETURNS int RETURN 1""")
    folder.add({"1_a.sql": """DROP TABLE IF EXISTS a,"B" CASCADE;
                              ALTER TABLE IF EXISTS ONLY a ADD m int;
                              DROP FUNCTION IF EXISTS g(), f(int, e); DROP TYPE IF EXISTS e;
                              CREATE TEMP TABLE t (); DROP TABLE t; CREATE TABLE own (x e);
                              ALTER TABLE own ADD y int, ADD z int; TRUNCATE own;""",
                "2_i.sql": "DROP INDEX CONCURRENTLY IF EXISTS i;", "3_t.sql": "TRUNCATE a;"})
    assert '"t00.a" does not exist' in cli(*folder.command, *SCHEMAS, expect=3).stdout
    assert db.sql("""SELECT *, f(1, NULL), 'i'::regclass::text, '"B"'::regclass::text
                     FROM a""") == [(1, 1, "i", '"B"')]
    mistyped = cli(*folder.command, *SCHEMAS, "--schemas", "typo", expect=2)
    assert "--schemas typo matches no schema" in mistyped.stderr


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


def test_a_file_changes_no_rows_of_a_table_that_only_public_has(cli, db, folder):
    db.sql(r'''CREATE SCHEMA "t$$\"; CREATE TABLE a AS SELECT 1 AS n''')
    for statement in ("UPDATE a SET n = 2", "UPDATE ONLY a AS x SET n = 2", "DELETE FROM a",
                      "INSERT INTO a VALUES (2)", "CREATE INDEX i ON a (n)",
                      "CREATE POLICY p ON a USING (true)", "GRANT SELECT ON a TO PUBLIC",
                      "CREATE RULE r AS ON INSERT TO a DO NOTHING", "COMMENT ON TABLE a IS ''",
                      "WITH gone AS (DELETE FROM a RETURNING n) TABLE gone",
                      "WITH two AS (SELECT 2) UPDATE a x SET n = 2",
                      "DO $x$ BEGIN IF true THEN DELETE FROM a; END IF; END $x$",
                      "DO $$ BEGIN NULL; TRUNCATE a; END $$"):
        failed = cli(*folder.add({"1_a.sql": statement}).command, *SCHEMAS, expect=1)
        assert '.a" does not exist' in failed.stdout, statement
    folder.add({"1_a.sql": """CREATE TABLE own (update int PRIMARY KEY, n int);
        INSERT INTO own SELECT n FROM a ON CONFLICT (update) DO UPDATE SET n = 0;
        DO $$ BEGIN DROP TABLE IF EXISTS a; PERFORM 1, 2; CREATE TEMP TABLE t (n int);
                    DELETE FROM t; UPDATE own SET n = 5; END $$;
        UPDATE public.a SET n = n + 10;"""})
    cli(*folder.command, *SCHEMAS, expect=0)
    assert db.sql(r'''SELECT * FROM a, "t$$\".own''') == [(11, 1, 5)]


def test_no_function_or_execute_changes_a_table_that_only_public_has(cli, db, folder):
    make_schemas(db, 2)
    db.sql("""CREATE TABLE a AS SELECT 1 AS n; CREATE TABLE "B b" ();
        CREATE FUNCTION bump() RETURNS void LANGUAGE sql AS 'UPDATE a SET n = n + 1';
        CREATE FUNCTION by_way_of() RETURNS void LANGUAGE sql AS 'SELECT bump()';
        CREATE PROCEDURE in_steps() LANGUAGE plpgsql AS 'BEGIN PERFORM bump(); COMMIT; END';
        CREATE FUNCTION log() RETURNS trigger LANGUAGE plpgsql
            AS 'BEGIN INSERT INTO a VALUES (2); RETURN NEW; END'""")
    statements = [
        "SELECT bump()", "SELECT public.by_way_of() FROM public.a",
        "CREATE TABLE t (); CREATE TRIGGER l AFTER INSERT ON t EXECUTE FUNCTION log();"
        " INSERT INTO t DEFAULT VALUES",
        "DO 'BEGIN DELETE FROM a; END'", "DO $$ BEGIN EXECUTE 'INSERT INTO a VALUES (2)'; END $$",
        "DO $$ BEGIN EXECUTE format('TRUNCATE %I', chr(97)); END $$",
        "DO $$ BEGIN EXECUTE 'DROP TABLE IF EXISTS a'; END $$; CREATE TABLE a ()",
        """DO $$ BEGIN EXECUTE 'ALTER TABLE "B b" ADD m int'; END $$""",
        "PREPARE p AS UPDATE a SET n = 2; EXECUTE p", "RESET ALL; SELECT bump()",
        "-- no-transaction\nCALL in_steps()"]
    for statement in statements:
        failed = cli(*folder.add({"1_a.sql": statement}).command, *SCHEMAS, expect=1)
        assert "by a name that the schema t01 lacks" in failed.stdout, statement
    if int(db.value("SHOW server_version_num")) >= 150000:
        folder.add({"1_a.sql": "MERGE INTO a USING (SELECT) s ON true WHEN MATCHED THEN DELETE"})
        assert '.a" does not exist' in cli(*folder.command, *SCHEMAS, expect=1).stdout
    assert db.sql("TABLE a") == [(1,)]


def test_no_code_changes_a_sequence_function_or_type_that_only_public_has(cli, db, folder):
    make_schemas(db, 1)
    db.sql("""CREATE TABLE a (n serial); CREATE TYPE e AS ENUM (); CREATE DOMAIN d AS int;
        CREATE TYPE c AS (n int); CREATE FUNCTION f() RETURNS int RETURN 1;
        CREATE FUNCTION rewind() RETURNS int8 LANGUAGE sql AS 'SELECT setval(''a_n_seq'', 7)';
        CREATE FUNCTION tidy() RETURNS void LANGUAGE sql AS 'DROP FUNCTION IF EXISTS g, f'""")
    dynamic = ["'DROP FUNCTION f'", "format('ALTER FUNCTION %I STABLE', chr(102))",
               "$q$ALTER TYPE e ADD VALUE 'x'$q$",
               "format('ALTER DOMAIN %I ADD CHECK (true)', 'd')",
               "format('ALTER TYPE %I ADD ATTRIBUTE m int', 'c')", "'DROP TYPE ' || 'e'",
               "'ALTER SEQUENCE a_n_seq INCREMENT 2'"]
    for statement in ["SELECT tidy()", *[f"DO $$ BEGIN EXECUTE {it}; END $$" for it in dynamic]]:
        failed = cli(*folder.add({"1_a.sql": statement}).command, *SCHEMAS, expect=1)
        assert "by a name that the schema t00 lacks" in failed.stdout, statement
    for statement in ("SELECT rewind()", "SELECT setval('a_n_seq', 7)",
                      "SELECT setval(pg_get_serial_sequence('a', 'n'), 7)"):
        failed = cli(*folder.add({"1_a.sql": statement}).command, *SCHEMAS, expect=1)
        assert "by a name that the schema t00 lacks" in failed.stdout, statement
    assert db.sql("SELECT f(), enum_range(NULL::e)::text, ROW(1)::c::text") == [(1, "{}", "(1)")]
    assert db.sql("SELECT last_value, is_called FROM a_n_seq") == [(1, False)]
    failed = cli(*folder.add({"1_a.sql": "SELECT nextval('a_n' || '_seq')"}).command, *SCHEMAS,
                 expect=1)
    assert "has changed the sequence public.a_n_seq, which no rollback undoes" in failed.stdout
    folder.add({"1_a.sql": """CREATE TABLE own (n serial); SELECT setval('own_n_seq', 3);
        INSERT INTO public.a DEFAULT VALUES; SELECT nextval('public.a_n_seq');
        DO $$ BEGIN EXECUTE 'DROP FUNCTION public.f'; END $$""",
                "2_b.sql": "CREATE TABLE a (n serial); SELECT setval('a_n_seq', 9)"})
    cli(*folder.command, *SCHEMAS, expect=0)
    assert db.sql("SELECT last_value, to_regproc('f') FROM a_n_seq") == [(3, None)]


def test_no_trigger_key_grant_or_child_is_given_to_what_only_public_has(cli, db, folder):
    make_schemas(db, 1)
    db.sql("""CREATE TABLE a (n int PRIMARY KEY); CREATE TYPE e AS ENUM ();
        CREATE FUNCTION f() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NEW; END'""")

    def dynamic(statement):
        return f"DO $$ BEGIN EXECUTE format($q${statement}$q$, chr(97)); END $$"
    statements = [
        dynamic("CREATE TRIGGER t BEFORE UPDATE ON %I FOR EACH ROW EXECUTE FUNCTION public.f()"),
        dynamic("ALTER TABLE %I ADD FOREIGN KEY (n) REFERENCES a"),
        dynamic("GRANT SELECT ON %I TO PUBLIC"), dynamic("COMMENT ON TABLE %I IS 'x'"),
        "CREATE TABLE m (n int REFERENCES public.a);" + dynamic("ALTER TABLE %I ADD m int"),
        "REVOKE ALL ON FUNCTION f() FROM PUBLIC", "REVOKE USAGE ON TYPE e FROM PUBLIC",
        "CLUSTER a USING a_pkey", "CREATE TABLE k (n int NOT NULL); ALTER TABLE k INHERIT a"]
    for statement in statements:
        failed = cli(*folder.add({"1_a.sql": statement}).command, *SCHEMAS, expect=1)
        assert "by a name that the schema t00 lacks" in failed.stdout, statement
    folder.add({"1_a.sql": "DO $$ BEGIN SET LOCAL search_path = public; END $$; CREATE TABLE b ()"})
    assert "would create public.b" in cli(*folder.command, *SCHEMAS, expect=1).stdout
    folder.add({"1_a.sql": """CREATE TABLE public.b (n serial);
        CREATE TABLE k () INHERITS (public.a);
        CREATE TABLE own (n int REFERENCES a); INSERT INTO own TABLE a;
        CREATE TRIGGER t BEFORE UPDATE ON own FOR EACH ROW EXECUTE FUNCTION f()""",
                "2_b.sql": """CREATE TABLE c (n int DEFAULT nextval('b_n_seq'));
                              INSERT INTO c DEFAULT VALUES"""})
    cli(*folder.command, *SCHEMAS, expect=0)


def test_code_without_a_transaction_is_checked_before_it_runs(cli, db, folder):
    make_schemas(db, 1)
    db.sql("""CREATE TABLE a AS SELECT 1 AS n; CREATE FUNCTION log() RETURNS trigger
              LANGUAGE plpgsql AS 'BEGIN INSERT INTO a VALUES (2); RETURN NEW; END'""")
    folder.add({"1_t.sql": """CREATE TABLE t AS TABLE a;
                              CREATE TRIGGER l AFTER INSERT ON t EXECUTE FUNCTION log()"""})
    cli(*folder.command, *SCHEMAS, expect=0)

    def run(statement, expect):
        folder.add({"2_a.sql": f"DO $$ BEGIN {statement}; COMMIT; END $$"})
        return cli(*folder.command, *SCHEMAS, expect=expect).stdout
    assert "would change public.a" in run("INSERT INTO t VALUES (2)", 1)
    assert "current_schema(), name" in run("EXECUTE format('DELETE FROM %I', chr(97))", 1)
    run("EXECUTE format('DELETE FROM %I.%I', current_schema(), 't')", 0)
    assert (db.sql("TABLE a"), db.sql("TABLE t00.t")) == ([(1,)], [])


def test_a_file_may_read_public_and_change_what_it_names_in_full(cli, db, folder):
    make_schemas(db, 1)
    db.sql("""CREATE TABLE a (n int PRIMARY KEY); CREATE TABLE b (n int) PARTITION BY LIST (n);
        CREATE TABLE b_rest PARTITION OF b DEFAULT; CREATE TABLE c (n serial);
        CREATE FUNCTION pinned() RETURNS void LANGUAGE sql SET search_path = public
            AS 'INSERT INTO c DEFAULT VALUES'""")
    folder.add({"1_a.sql": """INSERT INTO public.a VALUES (1); SELECT pinned();
                              DO $$ BEGIN EXECUTE 'INSERT INTO public.b TABLE a'; END $$""",
                "2_b.sql": "CREATE TABLE t (n int REFERENCES a); INSERT INTO t TABLE a",
                "3_c.sql": """DROP TABLE t; CREATE TABLE t (n int REFERENCES a);
                              CREATE INDEX ON t (n); GRANT SELECT, UPDATE (n) ON t TO PUBLIC;
                              COMMENT ON COLUMN t.n IS ''; GRANT USAGE ON SCHEMA t00 TO PUBLIC"""})
    cli(*folder.command, *SCHEMAS, expect=0)
    assert db.sql("SELECT * FROM a, b, c") == [(1, 1, 1)]
