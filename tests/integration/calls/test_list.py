"""`list`: its filters and its pages."""

import pytest

from support import fails, group, insert, refused


def keys(settle, **filters):
    return [found.key for found in settle.call("list", **filters).groups]


def test_each_filter_narrows_the_list_and_they_combine(settle, db):
    settle.submit(group("a-good", insert("a"), correlation_id="one"))
    settle.submit(group("a-good", insert("a"), correlation_id="again"))
    middle = settle.submit(group("a-bad", fails(), queue="q", correlation_id="one")).accepted_at
    settle.submit(group("b-unknown", fails(transactional=False)))
    settle.start(group("b-later", insert("b"), run_at="2999-01-01T00:00:00Z"))
    settle.call("pause", key="b-later")
    with db.hold_lock(1):
        settle.start(group("c-running", insert("c", lock=1), queue="q"))
        everything = ["c-running", "b-later", "b-unknown", "a-bad", "a-good"]
        for filters, expected in [
            ({}, everything),
            ({"verdict": "pending"}, ["c-running", "b-later"]),
            ({"verdict": "fulfilled"}, ["a-good"]),
            ({"verdict": "rejected"}, ["b-unknown", "a-bad"]),
            ({"settled": False}, everything[:2]),
            ({"settled": True}, everything[2:]),
            ({"paused": True}, ["b-later"]),
            ({"paused": False}, ["c-running", *everything[2:]]),
            ({"unknown": True}, ["b-unknown"]),
            ({"unknown": False, "verdict": "rejected"}, ["a-bad"]),
            ({"queue": "q"}, ["c-running", "a-bad"]),
            ({"queue": "q", "settled": True}, ["a-bad"]),
            ({"key_prefix": "b-"}, ["b-later", "b-unknown"]),
            ({"correlation_id": "one"}, ["a-bad", "a-good"]),
            ({"correlation_id": "again"}, ["a-good"]),
            ({"user": "nobody"}, []),
            ({"since": middle}, everything[:4]),
            ({"until": middle}, ["a-good"]),
            ({"since": "1971-01-01T00:00:00Z", "until": "9999-01-01T00:00:00Z"}, everything),
        ]:
            assert keys(settle, **filters) == expected, filters


def test_a_row_says_what_the_report_says(settle):
    report = settle.submit(group("g", insert("a"), fails(), concurrency=1, queue="q", priority=3))
    [row] = settle.call("list").groups
    shared = ["key", "correlation_id", "mode", "queue", "priority", "round", "verdict", "settled",
              "paused", "reason", "winner", "counts", "accepted_at", "settled_at"]
    assert {name: row[name] for name in shared} == {name: report[name] for name in shared}
    assert (keys(settle, user=row.user), row.run_at) == (["g"], None)


def test_a_prefix_is_text_not_a_pattern(settle):
    for key in ("a%b", "a_b", "a\\b", "axb", "é"):
        settle.submit(group(key))
    for prefix, key in {"a%": "a%b", "a_": "a_b", "a\\": "a\\b", "é": "é"}.items():
        assert keys(settle, key_prefix=prefix) == [key]


@pytest.mark.parametrize("count", [6, 7])
def test_pages_miss_and_repeat_nothing_while_groups_arrive(settle, count):
    for n in range(count):
        settle.submit(group(f"old{n}"))
    pages = [settle.call("list", limit=3)]
    while pages[-1].next_cursor:
        settle.submit(group(f"new{len(pages)}"))
        pages.append(settle.call("list", limit=3, cursor=pages[-1].next_cursor))
    assert all(page.groups for page in pages)
    assert [g.key for page in pages for g in page.groups] == [f"old{n}" for n in range(count)][::-1]
    with refused("invalid", "cursor"):
        settle.call("list", cursor="nonsense")
