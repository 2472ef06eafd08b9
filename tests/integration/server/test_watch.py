"""`watch`: which events a connection gets, and in what form."""

from support import fails, group, insert, refused, undoable
from support.lines import exchange, half_close, line, request, wait_for_clients
from support.rpc import events_until_settled


def test_a_watch_tells_a_groups_story(daemon, settle):
    watcher = daemon.client()
    assert watcher.call("watch") == {"watching": True}
    settle.submit(group("g", fails(), correlation_id="req"))
    events = events_until_settled(watcher, "g")
    assert [(e.event, e.correlation_id, e.job) for e in events] == [
        ("accepted", "req", None), ("started", "req/0", 0), ("rejected", "req/0", 0),
        ("verdict", "req", None), ("settled", "req", None)]
    assert events[2] == {
        "event": "rejected", "at": events[2].at, "key": "g", "correlation_id": "req/0", "round": 1,
        "job": 0, "undo": False, "target": "default", "attempt": 1, "verdict": None,
        "effect": "none", "code": "sql", "sqlstate": "P0001"}
    assert events[4].verdict == "rejected"


def test_the_round_of_an_undo_has_a_verdict_like_any_other(settle):
    settle.submit(group("g", undoable("a")))
    settle.call("watch")
    settle.call("undo", key="g")
    assert [(e.event, e.round, e.code) for e in events_until_settled(settle, "g")] == [
        ("verdict", 2, "undone"), ("started", 2, None), ("undone", 2, None),
        ("settled", 2, "undone")]


def test_filters_choose_events_and_overlapping_watches_send_each_once(daemon, settle):
    def watching(*filters):
        client = daemon.client()
        for chosen in (*filters, {"key": "last", "events": ["settled"]}):
            client.call("watch", **chosen)
        return client

    ends = {"events": ["fulfilled"]}
    expected = {
        watching({"key": "a"} | ends): ["A/0", "A/1"],
        watching({"queue": "q"} | ends): ["B/0"],
        watching({"correlation_id": "A"} | ends, {"key": "a"} | ends): ["A/0", "A/1"],
        watching({"correlation_id": "A/1"}, {"correlation_id": "A/1"} | ends): ["A/1", "A/1"],
        watching({"correlation_id": "A/01"}, {"key": "a", "queue": "q"}): [],
    }
    settle.submit(group("a", insert("0"), insert("1"), correlation_id="A", concurrency=1))
    settle.submit(group("b", insert("0"), correlation_id="B", queue="q"))
    settle.submit(group("last"))
    for client, ids in expected.items():
        assert [e.correlation_id for e in events_until_settled(client, "last")[:-1]] == ids


def test_a_submit_sent_right_behind_the_watch_is_seen_after_the_watchs_answer(settle):
    settle.write(line(request("watch", "w")) + line(request("submit", "s", group=group("g"))))
    messages = [settle.read() for _ in range(5)]
    order = [m.id if "id" in m else m.params.event for m in messages]
    order.remove("s")
    assert order == ["w", "accepted", "verdict", "settled"]


def test_every_job_of_a_cancelled_range_gets_its_event(daemon, settle):
    watcher = daemon.client()
    watcher.call("watch", events=["cancelled", "settled"])
    half_close(watcher)
    chunks = {"sql": "SELECT $1::int, $2::int", "range": {"from": 1, "to": 5000, "step": 1}}
    settle.submit(group("g", fails(), chunks, concurrency=1), limit=0)
    assert [e.job for e in events_until_settled(watcher, "g")[:-1]] == list(range(1, 5001))
    watcher.close()
    wait_for_clients(settle, 1)


def test_a_connection_has_a_limited_number_of_watches(settle):
    answers = exchange(settle, [request("watch", i, key=f"g{i}") for i in range(64)])
    assert all(answer.result.watching for answer in answers)
    with refused("overloaded", "64 watches"):
        settle.call("watch")
