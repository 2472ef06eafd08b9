"""`info` with `activity`, `trace`, and `watch` across daemons."""

import pytest

from support import fails, group, insert, target, undoable, wait_until
from support.rpc import events_until_settled


def story(events):
    return [(e.round, e.event, e.job, e.undo) for e in events]


@pytest.fixture
def targets(new_db):
    return target("other", new_db().conninfo)


def test_any_daemon_shows_what_runs_and_what_blocks_it(start_daemon, other):
    config = target("other", other.conninfo) + "queue idle { concurrency = 2 }"
    owner, peer = (start_daemon(config=config).client() for _ in range(2))
    with other.hold_lock(1):
        owner.start(group("g", insert("a", 1, name="n", target="other"), insert("b", after=["n"]),
                          correlation_id="req", queue="q"))
        owner.start(group("later", insert("c"), run_at="2999-01-01T00:00:00Z"))
        [pid] = other.wait_for_waiter(1)
        for client in (owner, peer):
            info = wait_until(lambda: (i := client.info(activity=True)).running and i, "the job")
            [job] = info.running
            assert job == {
                "key": "g", "correlation_id": "req/0", "job": 0, "jobs": 1, "name": "n",
                "undo": False, "target": "other", "queue": "q", "attempt": 1, "phase": "running",
                "tenant": None, "sequence": None,
                "started_at": job.started_at, "pid": pid, "wait_event": "Lock:advisory",
                "blocked_by": other.value("SELECT pg_blocking_pids(%s)", pid)}
            assert {w.key: w.waiting_for[-1].code for w in info.waiting} == {
                "g": "after", "later": "run_at"}
            assert [node.id for node in info.nodes] == [owner.info().node, peer.info().node]
        assert {q.name: (q.groups, q.running, q.waiting, q.concurrency, bool(q.oldest_at))
                for q in info.queues} == {"q": (1, 1, 1, None, True), "idle": (0, 0, 0, 2, False),
                                          "default": (1, 0, 1, None, False)}


@pytest.mark.parametrize("where", ["default", "other"])
def test_a_trace_tells_again_what_a_watcher_was_told(start_daemon, targets, where):
    daemon = start_daemon(config=targets)
    settle, watcher = daemon.client(), daemon.client()
    watcher.call("watch")
    flaky = fails(sqlstate="40001", retry={"attempts": 2, "backoff": "1ms"}, target=where)
    settle.submit(group("g", undoable("a", target=where), flaky, concurrency=1))
    settle.call("retry", key="g")
    watched = [watcher.next_event()]
    while (watched[-1].event, watched[-1].round) != ("settled", 2):
        watched.append(watcher.next_event())
    traced = settle.call("trace", key="g").events

    def facts(events):
        """The SQLSTATE behind a verdict is in the report, and not repeated in a trace."""
        return sorted(str(e | {"at": None} | ({"sqlstate": None} if e.job is None else {}))
                      for e in events)

    assert facts(traced) == facts(watched)
    assert [e.at for e in traced] == sorted(e.at for e in traced)
    assert story(traced)[:10] == [
        (1, "accepted", None, False), (1, "started", 0, False), (1, "fulfilled", 0, False),
        (1, "started", 1, False), (1, "retrying", 1, False), (1, "started", 1, False),
        (1, "rejected", 1, False), (1, "verdict", None, False), (1, "started", 0, True),
        (1, "undone", 0, True)]


def test_a_trace_has_the_running_job_its_cancel_and_only_its_pages_jobs(settle, db):
    def of_job(index):
        events = settle.call("trace", key="g", offset=index, limit=1).events
        assert {e.job for e in events} <= {None, index}
        return [e.event for e in events if e.job is not None]

    with db.hold_lock(1):
        settle.start(group("g", insert("a", lock=1), {"sql": "SELECT $1::int", "each": [[1]] * 9},
                           concurrency=1))
        db.wait_for_waiter(1)
        assert (of_job(0), of_job(5)) == (["started"], [])
        settle.abort("g")
        settle.wait("g")
    assert (of_job(0), of_job(5)) == (["started", "cancel_requested", "cancelled"], ["cancelled"])
    assert [e.event for e in settle.call("trace", key="g", limit=0).events] == [
        "accepted", "verdict", "settled"]


def test_a_watcher_gets_every_event_of_a_peer_as_the_peers_own_watcher_does(start_daemon):
    owner, peer = start_daemon(), start_daemon()
    near, far = owner.client(), peer.client()
    near.call("watch")
    far.call("watch")
    key = "\x01" * 255
    rows = {"sql": "SELECT $1::int", "each": [[n] for n in range(100)]}
    owner.client().submit(group(key, rows, fails(), mode="all_settled", correlation_id=key))
    events = events_until_settled(near)
    assert len(events) == 205
    assert [far.next_event() for _ in events] == events


def test_a_watch_is_answered_though_a_peer_is_frozen_and_ignores_stray_notifications(
        start_daemon, db):
    daemon, frozen = start_daemon(), start_daemon()
    frozen.freeze()
    watcher = daemon.client()
    assert watcher.call("watch").watching
    for payload in ("", "[", '{"items": [1, {"event": "settled"}, {"heard": 1}]}'):
        db.sql("SELECT pg_notify('settle_events', %s)", payload)
    daemon.client().submit(group("g"))
    assert [watcher.next_event().event for _ in range(3)] == ["accepted", "verdict", "settled"]


def test_activity_shows_the_home_as_of_one_moment(settle, db):
    with db.connect() as holder, holder.transaction():
        holder.execute("LOCK settle.queue")
        info = settle.send("info", activity=True)
        wait_until(lambda: db.sql("SELECT 1 FROM pg_stat_activity WHERE wait_event_type = 'Lock'"
                                  " AND datname = current_database() AND query ~ 'oldest_at'"),
                   "the read to get from the nodes to the queues")
        holder.execute("INSERT INTO settle.queue (name, paused) VALUES ('late', true)")
    assert settle.receive(info).queues == []
    assert [queue.name for queue in settle.info(activity=True).queues] == ["late"]
