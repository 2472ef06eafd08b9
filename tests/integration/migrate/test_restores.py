"""Schemas that are copied, restored, dropped or renamed apart from their history."""

import pytest

from support import target
from support.copies import dump_into, load
from support.migrations import mark
from support.psql import run, whole_dump

FIRST = {"1_t.sql": "CREATE TABLE t AS SELECT 1 AS n"}
SECOND = {"2_n.sql": "UPDATE t SET n = n + 1"}
REPLACE = "--replace-history"
IN_APP = {"1_t.sql": "CREATE SCHEMA IF NOT EXISTS app; SELECT 1 AS n INTO app.t"}


@pytest.fixture
def copy(new_db):
    return new_db()


@pytest.fixture
def migrate(start_daemon, new_cli, other, copy, folder):
    config = target("other", other.conninfo) + target("copy", copy.conninfo)
    cli = new_cli(start_daemon(config=config).socket)

    def call(where, *flags, expect=0):
        return cli(*folder.command, "--target", where, *flags, expect=expect).stdout
    return call


def leave_behind(migrate, other, folder, behind, ahead):
    """Makes two schemas. Both get FIRST, and only `ahead` gets SECOND."""
    other.sql(f"CREATE SCHEMA {behind}; CREATE SCHEMA {ahead}")
    folder.add(FIRST)
    migrate("other", "--schemas", "s*")
    folder.add(SECOND)
    migrate("other", "--schemas", ahead)


@pytest.mark.parametrize("creation", ["SELECT 1 INTO t", "CREATE TYPE e AS ENUM ()"])
def test_a_copied_schema_needs_a_baseline(migrate, other, copy, folder, creation):
    other.sql("CREATE SCHEMA s1")
    folder.add({"1_a.sql": mark("a"), "2_t.sql": creation})
    migrate("other", "--schemas", "s*")
    dump = whole_dump(other, "-n", "s1")
    load(copy, dump)
    other.sql("ALTER SCHEMA s1 RENAME TO s2")
    load(other, dump)
    for where in "copy", "other":
        assert f"{where}/s1: it has no history" in migrate(where, "--schemas", "s*", expect=4)
        migrate(where, "--schemas", "s1", "--baseline", "2")
        migrate(where, "--schemas", "s*")
    assert (other.effects(), copy.effects()) == (["s1 a"], [])


def test_a_second_folder_needs_a_baseline_only_in_a_copy(migrate, other, copy, folder):
    other.sql("CREATE SCHEMA s1")
    folder.add(FIRST)
    migrate("other", "--schemas", "s1")
    load(copy, whole_dump(other, "-n", "s1"))
    migrate("copy", "--schemas", "s1", "--baseline", "1")
    folder.replace(SECOND)
    migrate("other", "--schemas", "s1", "--history", "second")
    migrate("copy", "--schemas", "s1", "--history", "second", expect=4)


def test_a_copied_database_runs_no_file_before_one_that_would_fail(migrate, other, copy, folder):
    folder.add({"1_a.sql": mark("a"), "2_v.sql": "CREATE VIEW v AS SELECT 1"})
    migrate("other", "--baseline", "none")
    dump_into(copy, other, "-N", "settle")
    assert 'it has "v"' in migrate("copy", expect=4)
    assert copy.effects() == ["public a"]


def test_a_copied_database_needs_a_baseline_whatever_its_files_create(migrate, other, copy, folder):
    folder.add({"1_a.sql": mark("a")})
    migrate("other", "--baseline", "none")
    dump_into(copy, other, "-N", "settle")
    assert "it has no history and is not empty" in migrate("copy", expect=4)
    migrate("copy", "--baseline", "1")
    assert copy.effects() == ["public a"]


@pytest.mark.parametrize("restores_database", [True, False])
@pytest.mark.parametrize("keeps_schema", [True, False])
def test_an_older_dump_of_a_schema_is_not_current(migrate, other, copy, folder, restores_database,
                                                  keeps_schema):
    other.sql("CREATE SCHEMA s1; CREATE SCHEMA s2")
    folder.add(FIRST)
    migrate("other", "--schemas", "s*")
    older = whole_dump(other, "-Fc", "-n", "s1")
    folder.add(SECOND)
    migrate("other", "--schemas", "s*")
    where, database = ("copy", dump_into(copy, other)) if restores_database else ("other", other)
    run("pg_restore", "--clean", "-d", database.conninfo, *["-n", "s1"] * keeps_schema, input=older)
    migrate(where, "--schemas", "s*", "--status", expect=4)
    output = migrate(where, "--schemas", "s*", expect=4)
    assert "s1: its history no longer holds" in output and "s2:" not in output
    migrate(where, "--schemas", "s1", "--baseline", "1", REPLACE)
    migrate(where, "--schemas", "s*")
    assert database.sql("SELECT * FROM s1.t, s2.t u") == [(2, 2)]


def test_an_older_dump_of_a_schema_of_a_whole_database_is_not_current(migrate, other, copy, folder):
    folder.add(IN_APP)
    migrate("other", "--baseline", "none")
    older = whole_dump(other, "--clean", "-n", "app")
    folder.add({"2_n.sql": "UPDATE app.t SET n = n + 1"})
    migrate("other")
    load(dump_into(copy, other), older)
    assert "the schema app has lost" in migrate("copy", expect=4)
    migrate("copy", "--baseline", "1", REPLACE)
    assert copy.value("TABLE app.t") == 2


@pytest.mark.parametrize("change", [
    "DROP SCHEMA public CASCADE", "DROP SCHEMA public CASCADE; CREATE SCHEMA public",
    "ALTER SCHEMA public RENAME TO old; CREATE SCHEMA public"])
def test_a_databases_history_does_not_follow_public(migrate, other, folder, change):
    folder.add(IN_APP)
    migrate("other", "--baseline", "none")
    other.sql(change, admin=True)
    folder.add({"2_n.sql": "UPDATE app.t SET n = n + 1"})
    migrate("other")
    assert other.value("TABLE app.t") == 2
    if "old" in change:
        assert "it has no history" in migrate("other", "--schemas", "old", expect=4)


def test_a_database_that_has_lost_what_its_files_made_is_not_current(migrate, other, folder):
    folder.add({**IN_APP, "2_u.sql": "CREATE TABLE u ()"})
    migrate("other", "--baseline", "none")
    other.sql("DROP SCHEMA app CASCADE")
    assert "the schema app has lost" in migrate("other", expect=4)
    other.sql("DROP SCHEMA public CASCADE; CREATE SCHEMA public;"
              " GRANT ALL ON SCHEMA public TO PUBLIC", admin=True)
    migrate("other")
    assert other.sql("SELECT n FROM app.t LEFT JOIN u ON true") == [(1,)]


def test_the_files_themselves_may_replace_tables_and_schemas(migrate, other, folder):
    folder.add({**IN_APP, "2_t.sql": "DROP TABLE app.t; SELECT 2 AS n INTO app.t",
                "3_s.sql": "ALTER SCHEMA app RENAME TO shop"})
    migrate("other", "--baseline", "none")
    migrate("other", "--status")
    folder.add({"4_s.sql": "DROP SCHEMA shop CASCADE"})
    migrate("other")
    migrate("other", "--status")


@pytest.mark.parametrize("change", [
    "DROP SCHEMA s_live CASCADE; ALTER SCHEMA s_next RENAME TO s_live",
    "ALTER SCHEMA s_live RENAME TO x; ALTER SCHEMA s_next RENAME TO s_live;"
    " ALTER SCHEMA x RENAME TO s_next",
], ids=["promoted", "exchanged"])
def test_a_schema_that_took_anothers_name_before_the_dump_gets_no_file_twice(migrate, other, copy,
                                                                             folder, change):
    leave_behind(migrate, other, folder, "s_live", "s_next")
    other.sql(change)
    dump_into(copy, other)
    for _ in range(2):
        assert "copy/s_live" in migrate("copy", "--schemas", "s_*", expect=4)
    migrate("copy", "--schemas", "s_live", "--baseline", "2", REPLACE)
    assert copy.value("TABLE s_live.t") == 2


@pytest.mark.parametrize("exchanges", [True, False])
def test_a_schema_that_was_ahead_holds_once_the_other_is_known_to_be_behind(migrate, other, copy,
                                                                            folder, exchanges):
    leave_behind(migrate, other, folder, "s1", "s2")
    if exchanges:
        other.sql("ALTER SCHEMA s1 RENAME TO x; ALTER SCHEMA s2 RENAME TO s1;"
                  " ALTER SCHEMA x RENAME TO s2")
    dump_into(copy, other)
    assert "the schema s1 was behind" in migrate("copy", "--schemas", "s2", expect=4)
    assert "s2: its history is in doubt, and had version 2" in migrate(
        "copy", "--schemas", "s*", "--baseline", "1", expect=4)
    migrate("copy", "--schemas", "s1", "--baseline", *("2", REPLACE) if exchanges else "1")
    if exchanges:
        migrate("copy", "--schemas", "s*", expect=4)
        migrate("copy", "--schemas", "s2", "--baseline", "1", REPLACE)
    migrate("copy", "--schemas", "s*")
    assert copy.sql("SELECT * FROM s1.t, s2.t u") == [(2, 2)]


def test_a_schema_that_was_given_other_tables_before_the_dump_is_not_current(migrate, other, copy,
                                                                             folder):
    other.sql("CREATE SCHEMA s1")
    folder.add(FIRST)
    migrate("other", "--schemas", "s1")
    other.sql("DROP SCHEMA s1 CASCADE; CREATE SCHEMA s1; CREATE TABLE s1.u ()")
    dump_into(copy, other)
    assert "no longer holds" in migrate("copy", "--schemas", "s1", expect=4)


def test_a_history_outlasts_the_oldest_table_if_a_later_file_made_another(migrate, other, folder):
    other.sql("CREATE SCHEMA s1")
    folder.add({**FIRST, **SECOND, "3_u.sql": "CREATE TABLE u ()"})
    migrate("other", "--schemas", "s1")
    other.sql("DROP TABLE s1.t")
    migrate("other", "--schemas", "s1", "--status")


def test_tenants_that_were_level_all_go_on_after_a_restore(migrate, other, copy, folder):
    other.sql("CREATE SCHEMA s1; CREATE SCHEMA s2; CREATE SCHEMA s3")
    folder.add(FIRST)
    migrate("other", "--schemas", "s*")
    dump_into(copy, other)
    folder.add(SECOND)
    migrate("copy", "--schemas", "s1")
    migrate("copy", "--schemas", "s*")
    assert copy.column("TABLE s1.t UNION ALL TABLE s2.t UNION ALL TABLE s3.t") == [2] * 3


def test_a_dump_does_not_hide_a_doubt_that_was_reported(migrate, other, copy, folder):
    other.sql("CREATE SCHEMA s1")
    folder.add(FIRST)
    migrate("other", "--schemas", "s1")
    older = whole_dump(other, "--clean", "-n", "s1")
    folder.add(SECOND)
    migrate("other", "--schemas", "s1")
    load(other, older)
    migrate("other", "--schemas", "s1", expect=4)
    dump_into(copy, other)
    assert "no longer holds" in migrate("copy", "--schemas", "s1", expect=4)
    migrate("copy", "--schemas", "s1", "--baseline", "none", expect=4)
    migrate("copy", "--schemas", "s1", "--baseline", "1", REPLACE)
    assert copy.value("TABLE s1.t") == 2


def test_a_doubt_that_was_put_right_is_forgotten(migrate, other, copy, folder):
    folder.add(IN_APP)
    migrate("other", "--baseline", "none")
    other.sql("ALTER SCHEMA app RENAME TO away")
    migrate("other", "--baseline", "none", expect=4)
    other.sql("ALTER SCHEMA away RENAME TO app")
    migrate("other")
    dump_into(copy, other)
    migrate("copy", "--status")


def test_a_schema_that_was_behind_by_a_part_of_a_file_is_in_doubt(migrate, other, copy, folder):
    other.sql("CREATE SCHEMA s1; CREATE SCHEMA s2")
    folder.add({**FIRST, "2_n.sql": """-- no-transaction
        UPDATE t SET n = n + 1; SELECT 1 / (current_schema() = 's2')::int"""})
    migrate("other", "--schemas", "s*", expect=3)
    dump_into(copy, other)
    assert "2 drifted" in migrate("copy", "--schemas", "s*", expect=4)
    assert "a part of version 2" in migrate("copy", "--schemas", "s1", "--baseline", "1", expect=4)
