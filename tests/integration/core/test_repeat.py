"""A `repeat` runs until a pass changes no row."""

import pytest

from support import APPLIED, group, outcomes, refused, target
from support.tables import changes, make_items

SOME = "UPDATE items SET n = n + 1 WHERE id IN (SELECT id FROM items WHERE n = 0 LIMIT 10)"


def repeat(sql=SOME, max_passes=None, **entry):
    return group("g", {"sql": sql, "repeat": {"max_passes": max_passes}, **entry})


def test_each_target_repeats_until_it_has_nothing_left(start_daemon, db, other):
    settle = start_daemon(config=target("other", other.conninfo)).client()
    make_items(db, 25)
    make_items(other, 10)
    report = settle.submit(repeat(targets=["default", "other"]))
    assert [[job.result.row_count for job in report.jobs if job.target == name]
            for name in ("default", "other")] == [[10, 10, 5, 0], [10, 0]]
    assert (report.verdict, report.rows_changed) == ("fulfilled", 35)


def test_the_bound_fails_the_group_and_can_be_raised(settle, db):
    make_items(db, 45)
    report = settle.submit(repeat(max_passes=2))
    assert (report.verdict, report.jobs[2].error.code) == ("rejected", "limit")
    assert changes(db) == {1: 20, 0: 25}
    settle.call("amend", group=repeat(max_passes=6))
    assert (outcomes(settle.call("retry", key="g")), changes(db)) == ([APPLIED] * 6, {1: 45})


@pytest.mark.parametrize("action", ["hold", "hold_reply"])
def test_a_crash_around_a_commit_does_not_end_it_early(start_daemon, db, proxy, action):
    daemon = start_daemon(proxy.conninfo(db))
    make_items(db, 25)
    trap = proxy.trap(action, skip=1)
    daemon.client().start(repeat())
    link = trap.wait()
    daemon.kill()
    link.cut()
    report = start_daemon().client().wait("g")
    assert ([job.result.row_count for job in report.jobs], changes(db)) == ([10, 10, 5, 0], {1: 25})


def test_a_statement_whose_changes_are_not_counted_is_never_taken_for_finished(settle, db):
    make_items(db, 25)
    with refused("invalid", "needs an INSERT, UPDATE, DELETE or MERGE"):
        settle.submit(repeat("SELECT effect('a')"))
    [job] = settle.submit(repeat(f"WITH done AS ({SOME} RETURNING 1) TABLE done")).jobs
    assert (job.error.code, changes(db)) == ("row_count", {0: 25})


def test_a_pass_whose_with_part_has_changed_rows_is_not_the_last(settle, db):
    make_items(db, 30)
    db.sql("CREATE TABLE archive (id int PRIMARY KEY)")
    db.sql("INSERT INTO archive SELECT generate_series(11, 20)")
    settle.submit(repeat("""WITH gone AS (
        DELETE FROM items WHERE id IN (SELECT id FROM items ORDER BY id LIMIT 10) RETURNING id)
        INSERT INTO archive TABLE gone ON CONFLICT DO NOTHING"""))
    assert (changes(db), db.value("SELECT count(*) FROM archive")) == ({}, 30)
