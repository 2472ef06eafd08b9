"""`settle schedule`."""

from support.tables import make_items

from .helpers import periods, tile

NIGHTLY = ["--cron", "30 2 * * *", "--tz", "Europe/Berlin"]
ROLLUP = ["-c", "SELECT effect($1::text || ' ' || $2::text)", "-p", "$previous_slot", "-p", "$slot"]


def test_next_shows_the_times_in_words_and_as_json(cli):
    words = cli("schedule", "next", *NIGHTLY, "--from", "2026-03-28", "-n", "2", expect=0).stdout
    assert words.splitlines() == [
        "Slots at 02:30, every day (Europe/Berlin):", "  Sat 28 Mar 2026 02:30:00 +01:00",
        "  Sun 29 Mar 2026 03:00:00 +02:00, 23h30m later; the clocks have changed"]
    assert cli("--json", "schedule", "next", "--every", "90s", "--from", "2026-01-01T00:00:00Z",
               "-n", "1", expect=0).json.times == ["2026-01-01T00:01:30Z"]
    assert "never fires" in cli("schedule", "next", "--cron", "0 0 30 2 *", expect=2).stderr


def test_add_can_be_repeated_also_from_another_checkout(cli, workdir):
    (workdir / "a.sql").write_bytes(b"SELECT 1;\nSELECT 2;\n")
    assert "is added: at 02:30" in cli("schedule", "add", "s", *NIGHTLY, "a.sql", expect=0).stdout
    (workdir / "a.sql").write_bytes(b"\xef\xbb\xbfSELECT 1;\r\nSELECT 2;\r\n")
    assert "is unchanged" in cli("schedule", "add", "s", *NIGHTLY, "a.sql", expect=0).stdout
    assert "--replace" in cli("schedule", "add", "s", "--cron", "@daily", "a.sql", expect=4).stderr
    cli("schedule", "add", "s", "--cron", "@daily", "a.sql", "--replace", expect=0)
    assert "at 00:00, every day (UTC)" in cli("schedule", "list", expect=0).stdout
    cli("schedule", "remove", "s", expect=0)
    cli("schedule", "show", "s", expect=2)


def test_add_refuses_what_could_not_have_been_meant(cli, workdir):
    (workdir / "g.json").write_text('{"jobs": [{"sql": "SELECT $1", "params": ["$slot"]}]}')
    for arguments, cause in [(["-c", "SELEC 1"], "42601"), (["g.json"], "$schedule"),
                             (["-c", "SELECT $1", "-p", "$Slot"], "neither"),
                             (["-c", "SELECT :'d'", "-v", "d=$slot"], "plain text"),
                             (["-c", "SELECT 1", "-k", "k"], "unknown option"),
                             (["-c", "SELECT 1", "--chunk", "5"], "--table"),
                             (["-c", "SELECT 1", "--database", "dbname=x"], "only a service"),
                             (["-c", "SELECT 1", "--catch", "SELEC"], "catch: ")]:
        assert cause in cli("schedule", "add", "s", *NIGHTLY, *arguments, expect=2).stderr
    assert "would fail" in cli("schedule", "add", "s", *NIGHTLY, "-c", "CALL later()", "-n",
                               expect=0).stderr
    assert cli("schedule", "list", "--json", expect=0).json.schedules == []


def test_add_warns_of_what_cannot_work_yet(cli):
    for arguments, cause in [(["SELECT 1", "--after-group", "nope"], 'the key "nope"'),
                             (["SELECT '$slot'"], "plain text")]:
        assert cause in cli("schedule", "add", "s", *NIGHTLY, "-n", "-c", *arguments,
                            expect=0).stderr


def test_a_name_or_a_key_must_be_utf_8(cli):
    for command in (["schedule", "add", *NIGHTLY, "-c", "SELECT 1"], ["schedule", "remove"],
                    ["abort"]):
        assert "not valid UTF-8" in cli(*command, "\udcff", expect=2).stderr


def test_the_help_lists_database_only_where_it_is_taken(cli):
    assert "--database" not in cli("schedule", "add", "--help", expect=0).stdout
    assert "--database" in cli("schedule", "list", "--help", expect=0).stdout


def test_backfill_names_what_runs_at_earlier_times_have_left_out(cli, db):
    def backfill(cron, first, last, *flags, expect):
        cli("schedule", "add", "s", "--cron", cron, "--replace", *ROLLUP, expect=0)
        return cli("schedule", "backfill", "s", "--from", f"2024-{first}:00:00Z", "--to",
                   f"2024-{last}:00:00Z", *flags, expect=expect)

    backfill("0 2 * 1 *", "01-25T00", "01-27T02", expect=0)
    answer = backfill("0 */12 * 1 *", "01-24T00", "01-28T00", "--json", expect=3).json
    assert (answer.added, answer.counts.succeeded, answer.counts.partial) == (2, 7, 2)
    assert [(gap["from"][:13], gap.to[:13]) for gap in answer.gaps] == [
        ("2024-01-24T00", "2024-01-24T02"), ("2024-01-27T02", "2024-01-27T12")]
    # This slot's key has had a run, but for half of its period.
    result = backfill("0 0 * 1 *", "01-24T00", "01-24T00", "--detach", expect=3)
    assert "1 partly covered" in result.stdout and "2024-01-23 12:00" in result.stderr
    found = sorted(periods(db))
    assert len(found) == 5 and all(one[1] <= other[0] for one, other in zip(found, found[1:]))


def test_backfill_fails_if_a_follow_up_does(cli):
    cli("schedule", "add", "s", *NIGHTLY, "-c", "SELECT 1", "--then", "SELECT fail('x')", expect=0)
    assert "1 failed" in cli("schedule", "backfill", "s", "--from", "2024-01-01", "--to",
                             "2024-01-01", expect=3).stdout
    assert "its follow-up" in cli("schedule", "show", "s", expect=0).stdout


def test_show_tells_of_an_unknown_effect_until_it_is_resolved(cli):
    cli("schedule", "add", "s", *NIGHTLY, "--no-transaction", "-c", "SELECT fail('x')", expect=0)
    key = cli("schedule", "run", "s", "--json", expect=3).json.key
    assert "1 effect unknown" in cli("schedule", "show", "s", expect=0).stdout
    cli("resolve", key, "0", "--effect", "none")
    assert "unknown" not in cli("schedule", "show", "s", expect=0).stdout


def test_backfill_takes_whole_days_in_the_schedules_zone(cli, db):
    cli("schedule", "add", "s", "--cron", "30 0 * * *", "--tz", "Asia/Tokyo", *ROLLUP, expect=0)
    days = ["schedule", "backfill", "s", "--from", "2024-03-01", "--to", "2024-03-03"]
    assert "3 without a run" in cli(*days, "-n", expect=0).stdout
    assert "3 succeeded" in cli(*days, expect=0).stdout
    assert cli(*days, "--json", expect=0).json.added == 0
    assert [slot.day for _, slot in periods(db)] == [1, 2, 3] and tile(periods(db))
    assert "s@2024-02-29T15:30:00Z" in cli("schedule", "show", "s", expect=0).stdout


def test_run_and_backfill_exit_by_what_happened(cli):
    cli("schedule", "add", "s", *NIGHTLY, "-c", "SELECT 1", "-c", "SELECT fail('no')",
        "--pause-after", "2", expect=0)
    assert cli("schedule", "run", "s", "--json", expect=3).json.counts.applied == 1
    assert "1 failed" in cli("schedule", "backfill", "s", "--from", "2024-01-01", "--to",
                             "2024-01-01", expect=3).stdout
    assert "resume" in cli("schedule", "backfill", "s", "--from", "2024-02-01", "--to",
                           "2024-02-01", expect=5).stderr
    assert "kept failing" in cli("schedule", "show", "s", expect=0).stdout


def test_the_work_may_be_a_backfill_or_a_repeat(cli, db):
    make_items(db, 10)
    db.sql("CREATE TABLE old AS SELECT now() - n * interval '1 h' AS at"
           " FROM generate_series(1, 9) n")
    cli("schedule", "add", "walk", *NIGHTLY, "--table", "items", "--chunk", "4", "-c",
        "UPDATE items SET n = 1 WHERE {chunk} AND $1::date > '2000-01-01'", "-p", "$slot",
        expect=0)
    cli("schedule", "add", "purge", *NIGHTLY, "--repeat", "-p", "$slot", "-c",
        "DELETE FROM old WHERE at IN (SELECT at FROM old WHERE at < $1 LIMIT 2)", expect=0)
    assert cli("schedule", "run", "walk", "--json", expect=0).json.rows_changed == 10
    assert cli("schedule", "run", "purge", "--json", expect=0).json.rows_changed == 9
