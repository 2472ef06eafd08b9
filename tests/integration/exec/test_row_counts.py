"""`expect_rows`, and the rows that a report says were changed."""

from support import APPLIED, REJECTED, fails, group, insert, outcomes, refused, target
from support.tables import changes, make_items

UP_TO = "UPDATE items SET n = n + 1 WHERE id <= $1"


def test_a_job_that_changes_other_rows_than_expected_is_rolled_back_alone(settle, db):
    make_items(db, 5)
    for batch in 1, 4:
        db.sql("UPDATE items SET n = 0")
        entry = {"sql": UP_TO, "each": [[0], [1], [5], [2]], "batch": batch,
                 "expect_rows": {"min": 1, "max": 2}}
        report = settle.submit(group(f"by {batch}", entry, mode="all_settled", concurrency=1))
        assert outcomes(report) == [REJECTED, APPLIED, REJECTED, APPLIED]
        assert report.jobs[2].error.message == (
            "it changed 5 rows and was rolled back: expect_rows is 1 to 2")
        assert (report.rows_changed, changes(db)) == (3, {2: 1, 1: 1, 0: 3})


def test_it_holds_for_a_script_and_rolls_back_an_atomic_group(settle, db):
    make_items(db, 5)
    script = {"script": "UPDATE items SET n = 1; DELETE FROM items", "expect_rows": 5}
    report = settle.submit(group("g", insert("a"), script, atomic=True))
    assert [job.error.code for job in report.jobs] == ["rolled_back", "row_count"]
    assert (db.effects(), changes(db)) == ([], {0: 5})


def test_it_is_refused_where_it_could_not_guard(settle):
    update = {"sql": UP_TO, "params": [1], "expect_rows": 1}
    for entry in ({"script": "DELETE FROM a; TRUNCATE b", "expect_rows": 1},
                  insert("a", expect_rows=1), update | {"transactional": False},
                  update | {"read_only": True}, update | {"expect_rows": {"min": 2, "max": 1}}):
        with refused("invalid", "expect_rows"):
            settle.submit(group("g", entry))


def test_every_reader_counts_the_same_rows(start_daemon, db, other, where, data):
    daemon = start_daemon(config=target("other", other.conninfo))
    settle = daemon.client()
    make_items(data, 5)
    jobs = [{"sql": UP_TO, "each": [[2]] * 40 + [[3]], "batch": 50}, insert("a"),
            {"sql": "SELECT 1", "read_only": True}, fails()]
    work = group("g", *[job | {"target": where} for job in jobs], mode="all_settled")
    first = settle.submit(work)
    daemon.kill_and_restart()
    settle = daemon.client()
    for report in (first, settle.status("g"), settle.status("g", limit=0),
                   settle.call("list").groups[0], settle.call("retry", key="g"),
                   settle.call("forget", key="g")):
        assert (report.rows_changed, report.uncounted) == (83, 1)
        assert report.duration_ms >= first.duration_ms
    assert db.sql("SELECT rows_changed, uncounted FROM settle.groups") == [(83, 1)]


def test_rows_that_nobody_counted_are_not_reported_as_none(settle, db):
    assert settle.submit(group("call", insert("a"))).rows_changed is None
    assert settle.submit(group("unknown", fails(transactional=False))).rows_changed is None
    assert settle.submit(group("failed", fails())).rows_changed == 0
    assert db.column("SELECT rows_changed FROM settle.groups ORDER BY key") == [None, 0, None]
