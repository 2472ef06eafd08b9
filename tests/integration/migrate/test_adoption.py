"""Databases that were migrated before, by hand or by another tool; and copies of tenants."""

import pytest

from support import target, wait_until
from support.copies import dump_into
from support.migrations import mark, marks

FLYWAY = """CREATE TABLE flyway_schema_history (installed_rank serial, version varchar(50),
    type varchar(20), script varchar(1000), success boolean);
    INSERT INTO flyway_schema_history (version, type, script, success) VALUES """
GOOSE = """CREATE TABLE goose_db_version (id serial, version_id bigint, is_applied boolean);
    INSERT INTO goose_db_version (version_id, is_applied) VALUES (0, true)"""
GOLANG = "CREATE TABLE schema_migrations (version bigint, dirty boolean);"
NAMES = {"flyway": "V{}__x.sql", "goose": "00{}_x.sql", "golang": "{}_x.up.sql",
         "dbmate": "{}_x.sql", "sql-migrate": "{}_x.sql", "plain": "{}_x.sql"}
MARKS = {"goose": "-- +goose Up\n", "dbmate": "-- migrate:up\n", "sql-migrate": "-- +migrate Up\n"}


def files_for(tool):
    return {NAMES[tool].format(n): MARKS.get(tool, "") + mark(n) for n in range(1, 5)}


def drop_tables(db):
    db.sql("""DELETE FROM effects; DROP TABLE IF EXISTS flyway_schema_history, goose_db_version,
              schema_migrations, my_migrations""")
    if db.value("SELECT to_regclass('settle.history') IS NOT NULL"):
        db.sql("TRUNCATE settle.history, settle.history_file")


def test_each_tools_table_is_adopted(cli, db, folder):
    tables = {
        "flyway": FLYWAY + """('1', 'BASELINE', '<< Baseline >>', true),
            ('2.0', 'SQL', 'V2__x.sql', true), ('3', 'SQL', 'V3__x.sql', true),
            ('3', 'UNDO_SQL', 'U3__x.sql', true)""",
        "goose": GOOSE + ", (1, true), (2, true), (3, true), (3, false)",
        "golang": GOLANG + "INSERT INTO schema_migrations VALUES (2, false)",
        "dbmate": "CREATE TABLE schema_migrations (version) AS VALUES ('001'), ('2')",
        "sql-migrate": """CREATE TABLE my_migrations (id, applied_at) AS
            VALUES ('1_x.sql', now()), ('2_x.sql', now())""",
    }
    for tool, table in tables.items():
        db.sql(table)
        command = (*folder.replace(files_for(tool)).command, "--history", tool)
        assert "takes 2 versions as applied" in cli(*command, "--dry-run", expect=0).stdout, tool
        for _ in range(2):
            cli(*command, expect=0)
        assert marks(db) == ["3", "4"], tool
        drop_tables(db)


def test_a_table_that_leaves_doubt_needs_a_baseline(cli, db, folder):
    failed = "('1', 'SQL', 'V1__x.sql', true), ('2', 'SQL', 'V2__x.sql', false)"
    doubts = [("flyway", FLYWAY + failed, "version 2 has failed"),
              ("flyway", FLYWAY + "('1', 'SQL', 'V1__other.sql', true)", "has V1__other.sql"),
              ("golang", GOLANG + "INSERT INTO schema_migrations VALUES (2, true)", "has failed"),
              ("golang", GOLANG + "INSERT INTO schema_migrations VALUES (9, false)",
               "at version 9, which the folder lacks"),
              ("goose", GOOSE, "has none of the folder's versions"),
              ("plain", GOOSE + ", (1, true)", "may be about another folder"),
              ("plain", "CREATE TABLE schema_migrations (a int, b int)", "cannot be read")]
    for number, (tool, table, doubt) in enumerate(doubts):
        db.sql(table)
        command = (*folder.replace(files_for(tool)).command, "--history", str(number))
        assert doubt in cli(*command, expect=4).stdout
        assert db.effects() == []
        cli(*command, "--baseline", "1", expect=0)
        cli(*command, expect=0)
        assert marks(db) == ["2", "3", "4"]
        drop_tables(db)


def test_what_the_old_tool_applies_later_is_adopted_too(cli, db, folder):
    db.sql(GOOSE + ", (1, true)")
    files = files_for("goose")
    cli(*folder.add(dict(list(files.items())[:2])).command, expect=0)
    db.sql("INSERT INTO goose_db_version (version_id, is_applied) VALUES (3, true)")
    cli(*folder.add(files).command, expect=0)
    assert marks(db) == ["2", "4"]


def test_a_baseline_can_be_repeated_but_skips_nothing_on_a_new_tenant(cli, db, folder):
    db.sql("CREATE SCHEMA old; CREATE TABLE old.t ()")
    command = (*folder.add(files_for("plain")).command, "--schemas", "[on]??")
    assert "no file has the version" in cli(*command, "--baseline", "7", expect=2).stderr
    for _ in range(2):
        cli(*command, "--baseline", "002", expect=0)
    db.sql("CREATE SCHEMA new")
    assert "new: it is empty" in cli(*command, "--baseline", "2", expect=4).stdout
    cli(*command, expect=0)
    assert (marks(db, "old"), marks(db, "new")) == (["3", "4"], ["1", "2", "3", "4"])
    assert db.column("SELECT adopted_from FROM settle.migrations WHERE schema = 'old'"
                     " ORDER BY version") == ["baseline", "baseline", None, None]


def test_the_history_follows_a_rename_but_not_a_schema_that_was_made_again(cli, db, folder):
    folder.add({"1_t.sql": "CREATE TABLE t ();" + mark("a")})
    command = (*folder.command, "--schemas", "s*")
    db.sql("CREATE SCHEMA s1")
    cli(*command, expect=0)
    db.sql("ALTER SCHEMA s1 RENAME TO s2; CREATE SCHEMA s1")
    cli(*command, expect=0)
    db.sql("DROP SCHEMA s1 CASCADE; CREATE SCHEMA s1")
    cli(*command, expect=0)
    db.sql("DROP SCHEMA s1 CASCADE; CREATE SCHEMA s1; CREATE TABLE s1.t ()")
    assert "as after a restore" in cli(*command, expect=4).stdout
    cli(*command, "--baseline", "1", expect=0)
    assert db.effects() == ["s1 a"] * 3


def test_a_dump_has_the_history_and_nothing_prunes_it(start_daemon, new_cli, other, new_db, folder):
    copy = new_db()
    config = target("other", other.conninfo) + target("copy", copy.conninfo)
    daemon = start_daemon(config=config, prune_interval="50ms", job_key_retain="1ms",
                          key_retain="1ms")
    cli = new_cli(daemon.socket)
    folder.add({"1_a.sql": "DROP SCHEMA IF EXISTS app; CREATE SCHEMA app;" + mark("a")})
    first = cli(*folder.command, "--target", "other", "--baseline", "none", "--json", expect=0)
    key = first.json.tenants[0].key
    cli("forget", key, expect=0)
    wait_until(lambda: not other.value("SELECT count(*) FROM settle.journal"), "the pruning")
    dump_into(copy, other)
    cli(*folder.add({"2_b.sql": mark("b")}).command, "--target", "[oc]*", expect=0)
    assert (marks(other), marks(copy)) == (["a", "b"], ["a", "b"])


def test_a_table_of_another_application_or_folder_is_not_adopted(cli, db, folder):
    db.sql(f"CREATE SCHEMA auth; SET search_path = auth; {GOLANG}"
           " INSERT INTO schema_migrations VALUES (2, false); RESET search_path")
    command = folder.add(files_for("golang")).command
    assert "may be about another folder" in cli(*command, expect=4).stdout
    db.sql("ALTER TABLE auth.schema_migrations SET SCHEMA public")
    cli(*command, expect=0)
    assert "may be about another folder" in cli(*command, "--history", "second", expect=4).stdout
    assert marks(db) == ["3", "4"]
    cli(*command, "--baseline", "none", expect=0)
    db.sql("UPDATE schema_migrations SET version = 5")
    cli(*folder.add({"5_x.up.sql": mark(5)}).command, expect=0)
    assert marks(db) == ["3", "4", "5"]


@pytest.mark.parametrize("first", [
    "CREATE TABLE IF NOT EXISTS Account ();",
    'DROP TABLE IF EXISTS account; CREATE TABLE :"schema".account ();'])
def test_a_copy_without_a_history_is_not_migrated_again(cli, db, folder, first):
    db.sql("CREATE SCHEMA s1; CREATE SCHEMA s2; CREATE TABLE s2.account ()")
    folder.add({"1_t.sql": "CREATE TABLE IF NOT EXISTS public.effects ();" + first + mark("a")})
    output = cli(*folder.command, "--schemas", "s*", expect=4).stdout
    assert output.startswith('s2: it has no history, but it has "account"')
    assert db.effects() == []


def test_a_forgotten_schemas_flag_builds_nothing_in_public(cli, db, folder):
    db.sql("CREATE SCHEMA s1")
    cli(*folder.add({"1_a.sql": mark("a")}).command, "--schemas", "s*", expect=0)
    assert "was applied to its schema s1" in cli(*folder.command, expect=4).stdout
    cli(*folder.replace({"1_a.sql": mark("shared")}).command, expect=0)
    assert db.effects() == ["s1 a", "public shared"]


@pytest.mark.parametrize("runs_between", [True, False])
def test_renames_and_drops_in_a_restored_database(start_daemon, new_cli, other, new_db, folder,
                                                  runs_between):
    copy = new_db()
    config = target("other", other.conninfo) + target("copy", copy.conninfo)
    cli = new_cli(start_daemon(config=config).socket)
    other.sql("CREATE SCHEMA s1; CREATE SCHEMA s2")
    folder.add({"1_t.sql": "SELECT 1 INTO t;" + mark("a")})
    cli(*folder.command, "--target", "other", "--schemas", "s*", expect=0)
    dump_into(copy, other)
    command = (*folder.command, "--target", "copy", "--schemas")
    if runs_between:
        assert "renamed, restored or upgraded" in cli(*command, "s*", expect=0).stdout
    copy.sql("ALTER SCHEMA s1 RENAME TO s3; DROP SCHEMA s2 CASCADE; CREATE SCHEMA s2")
    if not runs_between:
        assert cli(*command, "s*", expect=4).stdout.startswith("copy/s3: it has no history")
        cli(*command, "s3", "--baseline", "1", expect=0)
    cli(*command, "s*", expect=0)
    assert sorted(copy.effects()) == ["s1 a", "s2 a", "s2 a"]
