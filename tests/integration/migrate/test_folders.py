"""The folders of each tool, and those that are refused."""

import hashlib

from support.migrations import mark, marks

INDEX = "CREATE INDEX CONCURRENTLY by_name ON effects (name);\n"
FUNCTION = "CREATE FUNCTION one() RETURNS int AS $$ BEGIN RETURN 1; END $$ LANGUAGE plpgsql;\n"
DOWN = "SELECT fail('down');\n"

TOOLS = {
    "plain": {"9_a.sql": mark("a"), "10-b.sql": "-- no-transaction\n" + INDEX + mark("b"),
              "10.1.sql": FUNCTION + mark("c"), "README.md": "x", ".hidden.sql": DOWN},
    "flyway": {"V1_9__a.sql": mark("${first}"), "sub/V1.10__b.sql": INDEX + mark("b"),
               "sub/V1.10__b.sql.conf": "executeInTransaction = false\r\n", "U1_9__a.sql": DOWN,
               "R__views.sql": FUNCTION + mark("c")},
    "goose": {"00001_a.sql": f"-- +goose Up\n{mark('a')}-- +goose Down\n{DOWN}",
              "00002_b.sql": f"-- +goose NO TRANSACTION\n-- +goose Up\n{INDEX}{mark('b')}",
              "00003_c.sql": f"-- +goose Up\n-- +goose StatementBegin\n{FUNCTION}"
                             f"-- +goose StatementEnd\n{mark('c')}", "embed.go": "package x"},
    "dbmate": {"20250101000000_a.sql": f"-- migrate:up\n{mark('a')}\n-- migrate:down\n{DOWN}",
               "20250102000000_b.sql": f"-- migrate:up transaction:false\n{INDEX}{mark('b')}"
                                       "-- migrate:down\n",
               "20250103000000_c.sql": f"-- migrate:up\n{FUNCTION}{mark('c')}"},
    "golang-migrate": {"1_a.up.sql": f"BEGIN;\n{mark('a')}COMMIT;\nBEGIN;\n{mark('b')}COMMIT;",
                       "1_a.down.sql": DOWN, "2_index.up.sql": INDEX, "3_empty.up.sql": "",
                       "4_c.up.sql": f"BEGIN;\n{FUNCTION}{mark('c')}COMMIT;\n"},
    "sql-migrate": {"1_a.sql": f"-- +migrate Up\n{mark('a')}COMMIT;\nBEGIN;\n{mark('b')}"
                               f"-- +migrate Down\n{DOWN}",
                    "2_b.sql": f"-- +migrate Up notransaction\n{INDEX}",
                    "3_c.sql": f"-- +migrate Up\n-- +migrate StatementBegin\n{FUNCTION}"
                               f"-- +migrate StatementEnd\n{mark('c')}"},
}


def test_each_tools_folder_runs_unchanged_and_once(cli, db, folder):
    for tool, files in TOOLS.items():
        folder.replace(files)
        for _ in range(2):
            cli(*folder.command, "--history", tool, "-v", "first=a", expect=0)
        assert marks(db) == ["a", "b", "c"], tool
        db.sql("DELETE FROM effects; DROP INDEX by_name; DROP FUNCTION one")


def test_a_file_and_its_record_commit_together(cli, db, folder):
    text = mark("a")
    folder.add({"1_a.sql": text, "2_b.sql": mark("b") + "SELECT 1 / 0;\n", "3_c.sql": mark("c")})
    assert "2_b.sql:2: division by zero" in cli(*folder.command, expect=3).stdout
    assert "This command applied 0 migrations" in cli(*folder.command, expect=1).stdout
    assert db.sql("SELECT schema, version, name, checksum, applied FROM settle.migrations") == [
        ("public", "1", "1_a.sql", hashlib.sha256(text.encode()).hexdigest(), True)]
    assert db.value("SELECT (SELECT xmin FROM effects) = (SELECT xmin FROM settle.history_file)")
    folder.add({"2_b.sql": mark("b")})
    [tenant] = cli(*folder.command, "--json", expect=0).json.tenants
    assert tenant.applied == ["2_b.sql", "3_c.sql"]
    assert marks(db) == ["a", "b", "c"]


def test_a_repeatable_file_runs_again_when_it_has_changed(cli, db, folder):
    for text in "one", "one", "two", "one":
        folder.add({"V1__a.sql": mark("a"), "R__view.sql": mark(text)})
        cli(*folder.command, expect=0)
    assert marks(db) == ["a", "one", "two", "one"]


def test_a_fault_in_the_folder_is_named_before_anything_runs(cli, db, folder):
    faults = [({"2_b.sql": "", "002_c.sql": ""}, "002_c.sql and 2_b.sql both have the version 2"),
              ({"V2__b.sql": "", "V2.0__c.sql": ""}, "both have the version 2"),
              ({"seed.sql": ""}, "--ignore seed.sql"),
              ({"2_b.go": ""}, "Settle runs only .sql files"),
              ({"V2__b.sql": "SELECT\n'${who}'"}, "line 2: the placeholder ${who} has no value"),
              ({"V2__b.sql": "", "V2__b.sql.conf": "shouldExecute=false"}, "shouldExecute"),
              ({"2_b.sql": "SELECT 1;\n\\i other.sql\n"}, "2_b.sql: line 2"),
              ({"2_b.sql": "BEGIN; SELECT 1;"}, "2_b.sql: line 1"),
              ({"2_b.sql": f"BEGIN;\n{INDEX}COMMIT;"}, "cannot run inside the BEGIN of line 1"),
              ({"2_b.sql": "SELECT 'é'".encode("latin1")}, "--encoding")]
    for files, cause in faults:
        folder.replace({"1_a.sql": mark("a")} | files)
        assert cause in cli(*folder.command, expect=2).stderr
    assert "has no migrations" in cli(*folder.replace({}).command, expect=2).stderr
    assert "No such file" in cli("migrate", "absent", expect=2).stderr
    assert db.effects() == []
    folder.add({"1_a.sql": mark("${a}"), "V2__b.sql": mark("${b}"), "seed.sql": DOWN})
    cli(*folder.command, "--ignore", "seed.*", "--no-placeholders", expect=0)
    assert marks(db) == ["${a}", "${b}"]


def test_line_ends_and_a_byte_order_mark_are_no_change_but_all_else_is(cli, db, folder):
    text = "-- é\n" + mark("a")
    cli(*folder.add({"1_a.sql": text}).command, expect=0)
    for saved in ("\ufeff" + text, text.replace("\n", "\r\n"), text.replace("\n", "\r"),
                  text.strip()):
        cli(*folder.add({"1_a.sql": saved}).command, expect=0)
    folder.add({"1_a.sql": text + "-- more\n", "2_b.sql": mark("b")})
    for flags in (), ("--status",), ("--dry-run",):
        assert "1_a.sql has changed" in cli(*folder.command, *flags, expect=4).stdout
    assert marks(db) == ["a"]
    cli(*folder.command, "--accept-changes", expect=0)
    cli(*folder.command, expect=0)
    assert marks(db) == ["a", "b"]


def test_an_older_or_a_missing_file_stops_it_unless_allowed(cli, db, folder):
    cli(*folder.add({"1_a.sql": mark("a"), "3_c.sql": mark("c")}).command, expect=0)
    folder.add({"2_b.sql": mark("b"), "4_d.sql": mark("d")})
    assert "--out-of-order" in cli(*folder.command, expect=4).stdout
    cli(*folder.command, "--out-of-order", expect=0)
    (folder.path / "2_b.sql").rename(folder.path / "5_b.sql")
    assert "--allow-missing" in cli(*folder.command, expect=4).stdout
    (folder.path / "5_b.sql").unlink()
    cli(*folder.command, "--allow-missing", expect=0)
    earlier_release = folder.replace({"1_a.sql": mark("a")})
    assert "newer versions than the folder" in cli(*earlier_release.command, expect=0).stdout
    assert marks(db) == ["a", "c", "b", "d"]


def test_a_repeatable_file_follows_its_values_but_not_an_earlier_release(cli, db, folder):
    folder.add({"V1__a.sql": "", "V2__b.sql": "", "R__view.sql": mark("${app.n}")})
    for value in "1", "1", "2":
        cli(*folder.command, "-v", f"app.n={value}", expect=0)
    cli(*folder.replace({"V1__a.sql": "", "R__view.sql": mark("old")}).command, expect=0)
    folder.add({"V2__b.sql": "", "R__view.sql": "-- ${flyway:timestamp}\n" + mark("always")})
    for _ in range(2):
        cli(*folder.command, expect=0)
    assert marks(db) == ["1", "2", "always", "always"]


def test_a_date_is_a_version_and_a_new_enum_value_is_explained(private, db, folder):
    uses = "ALTER TYPE e ADD VALUE 'x'; SELECT 'x'::e;"
    folder.add({"2024-01-15_a.sql": "CREATE TYPE e AS ENUM ();", "2024-02-01_b.sql": uses})
    failed = private(*folder.command, expect=3)
    assert "-- no-transaction" in failed.stdout and failed.stderr == ""
    folder.add({"2024-02-01_b.sql": "-- no-transaction\n" + uses})
    assert private(*folder.command, "--json", expect=0).json.version == "2024.2.1"
