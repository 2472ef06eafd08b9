"""A job key stands for its parameters' values, however they are spelled."""

import pytest

from support import APPLIED, CANCELLED, REJECTED, group, outcomes, wait_until


def keyed(key, kind, *texts, amount=1, **fields):
    return group(key, {"sql": f"SELECT effect($1::{kind} || ':' || $2::int)", "key": "k:{1}",
                       "each": [[text, amount] for text in texts], **fields}, mode="all_settled")


@pytest.mark.parametrize("kind, spellings", [
    ("date", ["25-Dec-26", "2026-12-25", "25/12/2026 00:00"]),
    ("timestamp", ["2026-12-25 09:30:00", "2026-12-25 09:30", "25/12/2026 9:30"]),
    ("timestamptz", ["2026-12-25 09:30+01", "2026-12-25T08:30:00Z"]),
    ("numeric", ["7.0", "7", "007"]),
    ("amount", ["7", "7.00"]),
    ("bigint", ["007", " 7"]),
    ("uuid", ["A0EEBC99-9C0B-4EF8-BB6D-6BB9BD380A11", "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"]),
])
def test_each_spelling_of_a_value_is_the_same_key(settle, db, kind, spellings):
    db.sql("CREATE DOMAIN amount AS numeric")
    for i, text in enumerate(spellings):
        job = settle.submit(keyed(f"g{i}", kind, text, settings={"DateStyle": "SQL, DMY"})).jobs[0]
        assert (job.effect, job.replayed, job.job_key) == ("applied", i > 0, f"k:{text}")
    assert len(db.effects()) == 1


def test_text_is_never_respelled(settle, db):
    assert outcomes(settle.submit(keyed("g", "text", "7", "007", "7.0"))) == [APPLIED] * 3
    assert len(db.effects()) == 3


def test_a_respelled_key_with_other_work_is_a_conflict(settle, db):
    settle.submit(keyed("first", "numeric", "7"))
    error = settle.submit(keyed("second", "numeric", "7.0", amount=2)).jobs[0].error
    assert error.code == "key_conflict" and "another value of $2" in error.message
    assert db.effects() == ["7:1"]


def test_the_style_of_the_session_does_not_change_a_key(settle, db):
    settle.submit(keyed("first", "date", "25-Dec-26", settings={"DateStyle": "German"}))
    assert settle.submit(keyed("second", "date", "2026-12-25")).jobs[0].error.code == "key_conflict"


@pytest.mark.parametrize("batch", [1, 10])
def test_two_spellings_in_one_group_have_one_effect_and_a_bad_value_fails_alone(settle, db, batch):
    report = settle.submit(keyed("g", "numeric", "7", "seven", "7.0", "8", batch=batch))
    assert [outcomes(report)[i] for i in (1, 3)] == [REJECTED, APPLIED]
    assert sorted(db.effects()) in (["7:1", "8:1"], ["7.0:1", "8:1"])


@pytest.mark.parametrize("isolation", ["read_committed", "serializable"])
@pytest.mark.parametrize("abort", [False, True])
def test_another_spelling_waits_to_see_whether_the_first_commits(settle, db, abort, isolation):
    fields = {"sql": "SELECT effect($1::numeric || ':' || $2::int, 1)", "isolation": isolation}
    with db.hold_lock(1):
        settle.start(keyed("first", "numeric", "7.0", **fields))
        db.wait_for_waiter(1)
        settle.start(keyed("second", "numeric", "007", **fields))
        wait_until(lambda: db.sql("SELECT pid FROM pg_locks WHERE locktype = 'transactionid'"
                                  " AND NOT granted"), "the second claim to wait")
        if abort:
            settle.abort("first")
    assert outcomes(settle.wait("first")) == [CANCELLED if abort else APPLIED]
    assert settle.wait("second").jobs[0].replayed == (not abort)
    assert len(db.effects()) == 1


def test_keys_that_were_stored_only_as_written_still_stop_a_run(settle, db):
    settle.submit(keyed("old", "numeric", "7.0", "8"))
    db.sql("UPDATE settle.job_key SET plain_key = NULL, params = NULL")
    report = settle.submit(keyed("new", "numeric", "7.0", "008"))
    assert (report.jobs[0].replayed, report.jobs[1].error.code) == (True, "key_conflict")
    assert len(db.effects()) == 2


def test_an_applied_key_replays_after_its_table_is_gone(settle, db):
    db.sql("CREATE TABLE t (n numeric, a int)")
    sql = "INSERT INTO t VALUES ($1, $2)"
    settle.submit(keyed("first", "", "7.0", sql=sql))
    db.sql("DROP TABLE t")
    report = settle.submit(keyed("second", "", "7.0", "8", sql=sql))
    assert (report.jobs[0].replayed, report.jobs[1].error.sqlstate) == (True, "42P01")


def test_a_file_that_a_spreadsheet_has_saved_again_bills_nobody_twice(cli, db):
    db.sql("CREATE TABLE kd (c timestamp, a numeric)")
    for i, cell in enumerate(["2026-12-25 09:30:00", "25/12/2026 9:30", "25-Dec-26 09:30"]):
        cli("map", "-k", f"k{i}", "--csv", "-", "--job-key", "d:{c}", "-c",
            "INSERT INTO kd VALUES ($1, $2)", input=f"c,a\n{cell},5\n", expect=0)
    assert len(db.sql("SELECT * FROM kd")) == 1
