"""settle.groups and settle.jobs say what reports say."""

from datetime import datetime

import pytest

from support import fails, group, insert, target, undoable, wait_until
from support.rpc import parse


@pytest.fixture
def daemon(start_daemon, other):
    return start_daemon(config=target("other", other.conninfo))


def comparable(row, names):
    return {name: datetime.fromisoformat(row[name]) if name.endswith("_at") and row[name]
            else row[name] for name in names}


def rows_of(db, view, key):
    return [parse(text) for text in db.column(
        f"SELECT to_json(v)::text FROM settle.{view} v WHERE key = %s", key)]


def assert_views_match(db, report):
    [row] = rows_of(db, "groups", report.key)
    names = ["correlation_id", "mode", "queue", "priority", "round", "verdict", "settled", "paused",
             "winner", "accepted_at", "verdict_at", "settled_at"]
    assert comparable(row, names) == comparable(report, names)
    assert {name: row[name] for name in report.counts} == report.counts
    assert (row.reason and row.reason.code) == (report.reason and report.reason.code)
    jobs = sorted(rows_of(db, "jobs", report.key), key=lambda job: job.index)
    for row, job in zip(jobs, report.jobs, strict=True):
        assert comparable(row, job) == comparable(job, job)


@pytest.mark.parametrize("where", ["default", "other"])
def test_settled_groups(settle, db, where):
    on = {"target": where}
    each = {"name": "each", "sql": "SELECT 1 / $1::int, $2::text", "key": "k{{2}:{1}",
            "each": [[1, "a"], [0, "é"], [2, True]], "batch": 3, **on}
    chunks = {"sql": "SELECT $1::int, $2::int", "range": {"from": -2, "to": 4, "step": 3},
              "targets": ["other", "default"], "read_only": True}
    noisy = {"script": "DO $$ BEGIN RAISE NOTICE 'hello'; END $$", "key": "{1}", **on}
    jobs = (each, {"sql": "SELECT $1", "each": []}, chunks, noisy,
            insert("a", after=["each"], **on), fails(transactional=False, **on))
    for key in ("mixed", "replayed"):
        assert_views_match(db, settle.submit(group(key, *jobs, mode="all_settled", priority=2)))
    last = settle.status("mixed").counts.total - 1
    assert_views_match(db, settle.call("resolve", key="mixed", indexes=[last], effect="applied"))

    saga = group("saga", undoable("a", **on), insert("b", undo=fails(), **on), undoable("c", **on),
                 fails(**on), chunks, concurrency=1)
    assert_views_match(db, settle.submit(saga))
    assert_views_match(db, settle.call("retry", key="saga"))
    settle.submit(group("again", undoable("a", **on)))
    assert_views_match(db, settle.call("undo", key="again"))
    assert_views_match(db, settle.call("retry", key="again"))
    assert_views_match(db, settle.submit(group("race", insert("a", **on), mode="race")))


def test_a_running_group_shows_a_moment_later_and_then_its_abort(settle, db):
    def states():
        return db.sql("SELECT state, effect, attempts FROM settle.jobs ORDER BY index")

    with db.hold_lock(1):
        settle.start(group("g", insert("a"), insert("b", lock=1), insert("c"), concurrency=1))
        wait_until(lambda: states() == [("fulfilled", "applied", 1), ("running", "pending", 1),
                                        ("waiting", "none", 0)], "the view to catch up")
        settle.abort("g")
        assert_views_match(db, settle.wait("g"))
