"""A tenant's file changes nothing in `public` by mistake, and what it means to change it may."""

from support import wait_until
from support.migrations import make_schemas

SCHEMAS = ("--schemas", "t*")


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
        "INSERT INTO public.a VALUES (1);" + dynamic("TRUNCATE %I"),
        dynamic("CREATE INDEX ON %I (n)"), dynamic("CREATE POLICY p ON %I USING (true)"),
        "DO $$ BEGIN EXECUTE 'GRANT ALL ON a TO PUBLIC'; EXCEPTION WHEN no_data_found THEN END $$",
        "COMMENT ON COLUMN a.n IS 'x'", "CREATE STATISTICS s ON (n + 1) FROM a",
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
                              INSERT INTO c DEFAULT VALUES""",
                "3_c.sql": "COMMENT ON COLUMN public.a.n IS 'x'; UPDATE own SET n = (TABLE a)",
                "4_d.sql": "DO $$ BEGIN EXECUTE 'DROP TABLE own'; END $$"})
    cli(*folder.command, *SCHEMAS, expect=0)


def test_what_another_session_changes_meanwhile_is_not_the_files_doing(cli, db, folder):
    make_schemas(db, 1)
    db.sql("""CREATE TABLE a (n int); CREATE TABLE b (); CREATE TYPE e AS ENUM ();
              CREATE FUNCTION f() RETURNS int RETURN 1""")
    folder.add({"1_a.sql": "CREATE TABLE t (x e); DO $$ BEGIN EXECUTE 'SELECT pass(1)'; END $$"})
    with db.hold_lock(1):
        running = cli.start(*folder.command, *SCHEMAS, "--set", "lock_timeout=0")
        db.wait_for_waiter(1)
        db.sql("""ALTER TYPE e ADD VALUE 'x'; ALTER TABLE a ADD m int; GRANT ALL ON a TO PUBLIC;
                  DROP TABLE b; ALTER FUNCTION f STABLE""")
    cli.finish(running, expect=0)


def test_tenants_that_collide_over_a_shared_object_are_told_so(cli, db, folder):
    make_schemas(db, 2)
    folder.add({"1_a.sql": "CREATE SCHEMA IF NOT EXISTS common; SELECT pass(1)"})
    with db.hold_lock(1):
        running = cli.start(*folder.command, *SCHEMAS, "--set", "lock_timeout=0")
        wait_until(lambda: db.value("SELECT count(*) FROM pg_stat_activity WHERE datname ="
                                    " current_database() AND wait_event = 'transactionid'"))
    assert "Run the command again, with -j 1" in cli.finish(running, expect=3).stdout
    cli(*folder.command, *SCHEMAS, "-j", "1", expect=0)


def test_code_without_a_transaction_is_checked_before_it_runs(cli, db, folder):
    make_schemas(db, 1)
    db.sql("""CREATE TABLE a AS SELECT 1 AS n; CREATE FUNCTION log() RETURNS trigger
              LANGUAGE plpgsql AS 'BEGIN INSERT INTO a VALUES (2); RETURN NEW; END'""")
    folder.add({"1_t.sql": """CREATE TABLE t AS TABLE a; CREATE TABLE u AS TABLE a;
                              CREATE TRIGGER l AFTER INSERT ON t EXECUTE FUNCTION log()"""})
    cli(*folder.command, *SCHEMAS, expect=0)

    def run(statement, expect):
        folder.add({"2_a.sql": f"DO $$ BEGIN {statement}; COMMIT; END $$"})
        return cli(*folder.command, *SCHEMAS, expect=expect).stdout
    assert "would change public.a" in run("INSERT INTO t VALUES (2)", 1)
    assert "current_schema(), name" in run("EXECUTE format('DELETE FROM %I', chr(97))", 1)
    db.sql("""CREATE FUNCTION own() RETURNS void LANGUAGE plpgsql
              AS $$ BEGIN EXECUTE format('DELETE FROM %I.u', current_schema()); END $$""")
    assert "has an EXECUTE" in run("PERFORM own(); EXECUTE format('DELETE FROM %I', chr(97))", 1)
    run("PERFORM own(); RAISE NOTICE 'about to update a row'", 0)
    assert (db.sql("TABLE a"), db.sql("TABLE t00.u")) == ([(1,)], [])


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
