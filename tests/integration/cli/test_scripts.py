"""SQL files on the command line mean what they mean to psql and to migration tools."""

import re

import pytest

from support import APPLIED, CANCELLED, group, outcomes, target
from support.psql import contents, pg_dump, psql, whole_dump

RUN = ("run", "-k", "g")


@pytest.fixture
def write(workdir):
    def write(text, name="a.sql"):
        (workdir / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return name
    return write


def refused_lines(result):
    return re.findall(r"(\w+\.sql): line (\d+):", result.stderr)


SHOP = r"""
CREATE SCHEMA shop;
CREATE TYPE shop.mood AS ENUM ('é;', 'it''s');
CREATE TABLE shop.item (id serial PRIMARY KEY, note text, mood shop.mood, data bytea);
CREATE TABLE shop.empty (id int REFERENCES shop.item);
CREATE FUNCTION shop.sign(n int) RETURNS int
BEGIN ATOMIC SELECT CASE WHEN n > 0 THEN 1 END; END;
CREATE FUNCTION shop.touch() RETURNS trigger LANGUAGE plpgsql
AS $$ BEGIN /* COMMIT; */ RETURN NEW; END $$;
CREATE TRIGGER touch BEFORE UPDATE ON shop.item FOR EACH ROW EXECUTE FUNCTION shop.touch();
CREATE RULE twice AS ON DELETE TO shop.empty DO (SELECT 1; SELECT 2);
CREATE VIEW shop.slice AS SELECT (ARRAY[1, 2])[1:id] FROM shop.item;
COMMENT ON TABLE shop.item IS E'a\\b\n-- +goose Down\n:x';
INSERT INTO shop.item (note, mood, data)
VALUES (E'\\.', 'é;', '\x00ff'), (E'a\r\nb\t', NULL, NULL), ('-- +goose Down', 'it''s', '');
"""


@pytest.mark.parametrize("dump_flags, flags", [
    ((), ()), (("--inserts",), ()), (("--clean", "--if-exists"), ()), ((), ("--no-transaction",)),
    (("--encoding=LATIN1",), ("--encoding", "latin1")),
])
def test_a_dump_is_restored(cli, db, new_db, write, dump_flags, flags):
    original = new_db()
    original.sql(SHOP)
    cli(*RUN, write(pg_dump(original, "--schema=shop", *dump_flags)), *flags, expect=0)
    assert contents(db, "--schema=shop") == contents(original, "--schema=shop")


def test_line_ends_inside_quotes_are_what_psql_makes_of_them(cli, db, new_db, write, workdir):
    text = ("CREATE TABLE t (note text);\nINSERT INTO t VALUES ('a\nb');\n"
            "COPY t FROM stdin;\nc\n\\.\nCOPY t FROM stdin (FORMAT csv);\n\"d\ne\"\n\\.\n")
    cli(*RUN, write(text.replace("\n", "\r\n")), expect=0)
    other = new_db()
    psql(other, workdir / "a.sql")
    assert db.column("TABLE t") == other.column("TABLE t") == ["a\r\nb", "c", "d\r\ne"]


def test_a_file_that_names_another_encoding_is_not_guessed_at(cli, db, write):
    name = write("SET client_encoding = 'LATIN1';\nSELECT effect('é');")
    assert "--encoding" in cli(*RUN, name, expect=2).stderr
    cli(*RUN, name, "--encoding", "utf-8", expect=0)
    assert db.effects() == ["é"]


@pytest.mark.parametrize("field, text", [("sql", "-- one\nSELECT effect('a');"),
                                         ("script", "SELECT effect('a');\n\nSELECT 2; -- two")])
def test_a_file_is_the_work_that_its_bare_text_is(cli, settle, db, write, field, text):
    """That is what the command of 0.1.0 sent, so its keys are replays."""
    settle.submit(group("g", {field: text}))
    for saved in f"\n\n{text}\n", f"\ufeff{text}\n".replace("\n", "\r\n"):
        assert cli(*RUN, write(saved), "--json", expect=0).json.replayed
    assert db.effects() == ["a"]


def test_every_offending_line_of_every_file_is_named_and_nothing_runs(cli, db, write):
    first = write("SELECT nextval('tries');\n\\i b.sql\nCOMMIT;\nSELECT :x;\nCOPY t TO STDOUT;")
    second = write("BEGIN;\nSELECT 1;\nCOMMIT;\nSELECT 'open", "b.sql")
    assert refused_lines(cli(*RUN, first, second, expect=2)) == [
        *[("a.sql", str(line)) for line in (2, 3, 4, 5)], ("b.sql", "3"), ("b.sql", "4")]
    assert db.tries() == 0


@pytest.mark.parametrize("before", ["", "SELECT 1;"])
@pytest.mark.parametrize("flags", [(), ("--no-transaction",), ("--dry-run",)])
def test_an_error_names_the_line_of_the_file(cli, write, before, flags):
    result = cli(*RUN, write(f"\n\n{before}-- a\nSELECT 1,\n  2 2;\n"), *flags)
    assert result.returncode != 0
    assert 'a.sql:5: syntax error at or near "2", in: SELECT 1, 2 2' in result.stdout


def test_a_script_shows_its_rows_changed_and_its_last_result(cli, write):
    text = "INSERT INTO effects (name) VALUES ('a'), ('b'); SELECT count(*) FROM effects"
    assert "2 rows changed: count=2" in cli(*RUN, write(text), expect=0).stdout


@pytest.mark.parametrize("flags", [(), ("--no-transaction",)])
def test_a_file_of_comments_is_a_job_that_does_nothing(cli, write, flags):
    report = cli(*RUN, write("-- withdrawn\n"), "-c", "SELECT 1", "--json", *flags, expect=0).json
    assert report.counts.fulfilled == 2


def test_variables_are_filled_as_psql_fills_them(cli, db, new_db, write, workdir):
    name = write("""CREATE TABLE :"table" (note text); -- :unused
                    INSERT INTO :"table" VALUES (:'text'), (:sum), (':n'), ($$:n$$), (:n::text),
                        ((ARRAY[7, 8, 9])[2:n]), (:{?n}), (:{?none}), (:'empty');
                    COPY :"table" FROM stdin;\n:n\n\\.\n""")
    flags = [part for value in ('table=a "b"', "text=it's\n\\; :n", "n=1", "n=3", "sum=:n + 1",
                                "empty=", "unused=1") for part in ("-v", value)]
    result = cli(*RUN, name, *flags, "-v", "ON_ERROR_STOP=1", expect=0)
    assert re.findall(r"-v (\w+) fills nothing", result.stderr) == ["unused"]
    other = new_db()
    psql(other, workdir / name, *flags)
    assert db.column('TABLE "a ""b"""') == other.column('TABLE "a ""b"""')
    cli(*RUN, name, *flags, "-v", "n=2", expect=4)


@pytest.mark.parametrize("up, down", [("+goose Up", "+goose Down"), ("migrate:up", "migrate:down"),
                                      ("+migrate Up", "+migrate Down")])
def test_only_the_up_half_of_a_migration_runs(cli, db, write, up, down):
    text = f"-- {up}\nSELECT effect('up')\n\n-- {down}\nSELECT effect('down');\nROLLBACK;\n"
    assert "only its up half runs" in cli(*RUN, write(text), expect=0).stderr
    reversed_text = f"-- {down}\nSELECT effect('down');\n-- {up}\nSELECT 1;\nSELECT 1 / 0;"
    assert "a.sql:5:" in cli("run", "-k", "h", write(reversed_text), expect=1).stdout
    assert db.effects() == ["up"]


@pytest.mark.parametrize("text, line", [
    ("SELECT 1;\n-- +goose Up\nSELECT 2;", "1"),
    ("-- migrate:down\nSELECT 1;", "1"),
    ("-- +goose Up\n-- +goose ENVSUB ON\nSELECT '${HOME}';", "2"),
    ("SELECT 1;\n---- create above / drop below ----\nSELECT 2;", "3"),
])
def test_a_migration_that_could_be_misread_is_refused(cli, write, text, line):
    assert refused_lines(cli(*RUN, write(text), expect=2)) == [("a.sql", line)]


@pytest.mark.parametrize("marker", ["+goose NO TRANSACTION\n-- +goose Up",
                                    "migrate:up transaction:false", "+migrate Up notransaction"])
def test_a_migration_can_ask_to_run_without_a_transaction(cli, db, write, marker):
    name = write(f"-- {marker}\nCREATE INDEX CONCURRENTLY i ON effects (name);")
    assert "--no-transaction" in cli(*RUN, name, expect=0).stderr
    assert db.value("SELECT indisvalid FROM pg_index WHERE indexrelid = 'i'::regclass")


def test_without_a_transaction_a_file_stops_at_its_first_failure(start_daemon, new_cli, db, other,
                                                                 write):
    other.sql("CREATE TABLE t (n int)")
    cli = new_cli(start_daemon(config=target("other", other.conninfo)).socket)
    name = write("SELECT effect('a'); VACUUM effects;\nSELECT n FROM t;\nSELECT effect('b');")
    command = (*RUN, name, "--no-transaction", "--json", "-t", "default", "-t", "other", "-j", "8",
               "--mode", "all_settled")
    report = cli(*command, expect=3).json
    assert outcomes(report)[::2] == [APPLIED, APPLIED, "rejected/none", CANCELLED]
    assert (db.effects(), other.effects()) == (["a"], ["a", "b"])
    db.sql("CREATE TABLE t (n int)")
    cli(*command, "--resume", expect=0)
    assert (db.effects(), other.effects()) == (["a", "b"], ["a", "b"])


def test_without_a_transaction_a_set_holds_for_the_rest_of_its_file(cli, db, write):
    look = "SELECT public.effect(current_setting('search_path') || current_setting('work_mem'));"
    first = write(f"""SET search_path = "A b", C; SET work_mem TO '5MB'; {look}
                      RESET work_mem; {look} SET search_path = d; RESET ALL; {look}
                      SET search_path = e;""")
    cli(*RUN, first, write(look, "b.sql"), "--no-transaction", "--set", "work_mem=7MB", expect=0)
    assert db.effects() == ['"A b", c5MB', '"A b", c7MB'] + ['"$user", public7MB'] * 2


def test_without_a_transaction_what_needs_one_session_is_refused(cli, db, write):
    lines = ["BEGIN", "SET LOCAL work_mem = '5MB'", "CREATE TEMP TABLE effects ()",
             "PREPARE p AS TABLE t", "SELECT set_config('search_path', current_user, false)",
             "SET a.b = E'c'", "DO $$ BEGIN SET search_path = x; END $$",
             "SET SESSION AUTHORIZATION x", "COMMIT"]
    result = cli(*RUN, write(";\n".join(lines)), "--no-transaction", expect=2)
    assert refused_lines(result) == [("a.sql", str(n + 1)) for n in range(len(lines))]


def test_a_dry_run_advises_no_transaction(cli, write):
    name = write("SELECT 1;\nCREATE INDEX CONCURRENTLY ON effects (name);")
    text = cli(*RUN, name, "--dry-run", expect=2).stdout
    assert "a.sql:2:" in text and "--no-transaction" in text
    cli(*RUN, name, "--dry-run", "--no-transaction", expect=0)


def test_without_a_transaction_a_set_means_what_it_means_in_psql(cli, db, new_db, write, workdir):
    look = ("INSERT INTO t VALUES (concat_ws(' ', '03/04/05'::date, current_setting('DateStyle'),"
            " current_setting('app.x', true), current_setting('lock_timeout')));")
    sets = ["datestyle = mdy", "datestyle = iso", "datestyle = ymd", "datestyle = german",
            "datestyle = sql", "datestyle = 'Postgres, US'", "datestyle = euro",
            "datestyle = 'iso, default'", "datestyle = sql", "app.x = 007", "app.x = -0",
            "app.x = '007'", "app.x = 00.50", "app.x = 02147483648", "lock_timeout = 0100"]
    name = write("".join(f"SET {each}; {look}\n" for each in sets))
    other = new_db()
    for database in db, other:
        database.sql(f"ALTER DATABASE {database.name} SET DateStyle = 'SQL, DMY'")
        database.sql("CREATE TABLE t (note text)")
    cli(*RUN, name, "--no-transaction", expect=0)
    psql(other, workdir / name)
    assert db.column("TABLE t") == other.column("TABLE t")


def test_without_a_transaction_a_custom_setting_is_not_read_after_its_reset(cli, db, write):
    look = "SELECT effect(current_setting('app.x', true));"
    text = f"SET app.x = 1; {look} RESET app.x; SELECT 1;\n"
    result = cli(*RUN, write(text + look), "--no-transaction", expect=2)
    assert refused_lines(result) == [("a.sql", "2")] and "SET app.x = ''" in result.stderr
    cli(*RUN, write(f"{text} SET app.x = ''; {look}"), "--no-transaction", expect=0)
    assert db.effects() == ["1", ""]


def test_without_a_transaction_a_seed_is_refused(cli, write):
    name = write("SET seed = 0.5;\nSELECT setseed(0.5);\nSELECT random();")
    assert refused_lines(cli(*RUN, name, "--no-transaction", expect=2)) == [
        ("a.sql", "1"), ("a.sql", "2")]


@pytest.mark.parametrize("first, second", [
    ("SET search_path = x; SELECT 1;", ""),
    ("SET search_path = x;", ""),
    ("SELECT 1; SET LOCAL search_path = x;", "SELECT 1; SET search_path = public;"),
    ("SET DateStyle = dmy; SELECT 1;", "SET DateStyle = iso;"),
    ("DO $$ BEGIN SET search_path = x; END $$; SELECT 1;", ""),
])
def test_an_atomic_file_whose_setting_the_next_would_miss_is_refused(cli, db, write, first, second):
    first, second = write(first), write(second + "SELECT effect('a');", "b.sql")
    result = cli(*RUN, "--atomic", first, second, expect=2)
    assert refused_lines(result) == [("a.sql", "1")] and db.effects() == []
    assert "one file" in result.stderr and "-c 'RESET ALL'" in result.stderr
    cli(*RUN, "--atomic", first, "-c", "RESET ALL", second, expect=0)
    assert db.effects() == ["a"]


def test_atomic_files_that_mind_their_own_settings_run(cli, db, write):
    look = "SELECT effect(current_setting('work_mem'));"
    texts = [f"SET work_mem = '5MB'; {look}", f"BEGIN; SET work_mem = '6MB'; {look} COMMIT;",
             f"SET work_mem = '7MB'; {look} RESET work_mem;",
             f"SELECT 1; SET work_mem = '8MB'; {look}"]
    names = [write(text, f"{n}.sql") for n, text in enumerate(texts)]
    cli(*RUN, "--atomic", *names, expect=0)
    assert db.effects() == ["5MB", "6MB", "7MB", "8MB"]


def test_two_dumps_are_restored_in_one_transaction(cli, db, new_db, write):
    original = new_db()
    original.sql(SHOP + "CREATE SCHEMA depot; CREATE TABLE depot.t AS SELECT 1 AS n")
    shop, depot = (write(pg_dump(original, f"--schema={name}"), f"{name}.sql")
                   for name in ("shop", "depot"))
    cli(*RUN, "--atomic", shop, "-c", "RESET ALL", depot, expect=0)
    both = "--schema=shop", "--schema=depot"
    assert contents(db, *both) == contents(original, *both)


@pytest.mark.parametrize("flags", [(), ("--clean", "--if-exists"), ("--data-only",)])
def test_a_dump_of_settles_own_schema_is_refused(cli, db, write, flags):
    cli("run", "-k", "first", "-c", "SELECT effect('a')", "--job-key", "k", expect=0)
    name = write(whole_dump(db, *flags))
    for how in (), ("--dry-run",), ("--no-transaction",):
        assert cli(*RUN, name, *how, expect=2).stderr.count("--exclude-schema=settle") == 1
    assert db.column("SELECT key FROM settle.job_key") == ["k"]


@pytest.mark.parametrize("sql", ['DROP SCHEMA IF EXISTS a, "settle" CASCADE',
                                 "ALTER SCHEMA Settle RENAME TO old"])
def test_a_statement_that_removes_settles_own_schema_is_refused(cli, sql):
    assert "schema settle" in cli(*RUN, "-c", sql, expect=2).stderr
    cli(*RUN, "-c", 'CREATE SCHEMA "Settle"; CREATE TABLE settle (n int)', expect=0)


def test_a_dump_with_large_objects_is_restored(cli, db, new_db, write):
    original = new_db()
    original.sql("SELECT lo_from_bytea(77001, 'one'), lo_from_bytea(77002, 'two')")
    original.sql("CREATE SCHEMA shop")
    dump = pg_dump(original, "--schema=shop", "--blobs")
    cli(*RUN, write(dump + b"SELECT 1 / 0;"), expect=1)
    assert db.column("SELECT oid FROM pg_largeobject_metadata") == []
    cli("run", "-k", "h", write(dump), expect=0)
    assert db.column("SELECT encode(lo_get(n), 'escape') FROM generate_series(77001, 77002) n") == [
        "one", "two"]


def test_other_work_cannot_hide_among_large_objects(cli, write):
    name = write("SELECT 1;\nBEGIN;\nSELECT pg_catalog.lo_open(1, 1);\nSELECT 2;\nCOMMIT;")
    assert refused_lines(cli(*RUN, name, expect=2)) == [("a.sql", "4")]


@pytest.mark.parametrize("flags", [("-f",), ("--no-transaction", "-f"), ("--lines",)])
@pytest.mark.parametrize("text, stored", [
    (r"SELECT effect('O\'Brien');", "O'Brien"),
    (r"SELECT effect('say \'hi; there\' ok');", "say 'hi; there' ok"),
    (r"SELECT effect('a\'); SELECT effect(:x); --');", "a'); SELECT effect(:x); --"),
])
def test_a_string_whose_end_depends_on_the_target_is_not_guessed_at(cli, db, write, flags, text,
                                                                    stored):
    db.sql(f"ALTER DATABASE {db.name} SET standard_conforming_strings = off")
    command = (*RUN, "-v", "x=1", *flags, write(f"SELECT 1;\n{text}"))
    result = cli(*command, expect=2)
    assert refused_lines(result) == [("a.sql", "2")]
    assert "--set standard_conforming_strings=off" in result.stderr
    cli(*command, "--set", "standard_conforming_strings=off", expect=0)
    assert db.effects() == [stored]


def test_a_string_that_ends_in_a_backslash_needs_no_flag(cli, db, write):
    cli(*RUN, write(r"SELECT effect('C:\'); SELECT effect('D:\');"), expect=0)
    assert db.effects() == ["C:\\", "D:\\"]


def test_an_undo_is_read_under_the_commands_setting(cli, db):
    command = (*RUN, "-c", "SELECT 1", "--undo", r"SELECT effect('O\'Brien')", "-c", "SELECT 1 / 0")
    assert "standard_conforming_strings=off" in cli(*command, expect=2).stderr
    cli(*command, "--set", "standard_conforming_strings=off", expect=1)
    assert db.effects() == ["O'Brien"]


def test_a_mended_file_without_a_transaction_is_told_where_to_go_on(cli, db, write):
    command = (*RUN, "--no-transaction", write("SELECT effect('a');\nSELECT efect('b');"))
    cli(*command, expect=3)
    write("SELECT effect('a');\nSELECT effect('b');")
    said = cli(*command, "--resume", expect=4).stderr
    assert 'On target default, "a.sql:2: ' in said and "from the failed line on" in said
    assert db.effects() == ["a"]


def test_variables_reach_all_sql_of_the_command(cli, db):
    flags = ("-v", "u=undone", "--undo", "SELECT effect(:'u')", "--hold-while", "SELECT :held")
    command = (*RUN, "-c", "SELECT 1", *flags, "-c", "SELECT 1 / 0")
    assert "--hold-while: :held" in cli(*command, expect=2).stderr
    assert "fills nothing" not in cli(*command, "-v", "held=false", expect=1).stderr
    cli("map", "-k", "m", "--range", "1..1", "--step", "1", "-v", "held=false", "-v", "f=effect",
        "-c", "SELECT :f(($1::int + $2::int)::text)", *flags, expect=0)
    cli("undo", "m")
    assert db.effects() == ["undone", "2", "undone"]
