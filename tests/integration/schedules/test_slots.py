"""Each slot runs at most once, and one that does not is on record."""

from datetime import datetime, timedelta

import pytest

from support import fails, group, insert, refused, target, wait_until
from support.clock import DAY, Clock

from .helpers import (HOUR, SLOT, add, add_rare, endings, go_back, periods, record, tile,
                      wait_for_row, work)


def test_a_run_is_a_group_keyed_by_name_and_slot(settle, db):
    add(settle)
    row = wait_for_row(settle, state="succeeded")[0]
    report = settle.status(row.key)
    assert report.key == report.correlation_id == f"s@{row.slot}"
    assert report.jobs[0].params[:2] == [row.previous_slot, row.slot]
    assert report.accepted_at >= row.slot[:-1]
    assert db.value("SELECT key FROM settle.slots WHERE number = 1") == row.key


def test_three_daemons_and_their_deaths_run_each_slot_once(start_daemon, db):
    daemons = [start_daemon(lease="500ms") for _ in range(3)]
    for name in "abc":
        add(daemons[0].client(), name, {"jobs": [{"sql": f"SELECT effect('{name} ' || $1)",
                                                  "params": [SLOT]}]},
            catch_up="all", overlap="queue")
    for daemon in daemons:
        db.wait_for_effects(len(db.effects()) + 3)
        daemon.kill_and_restart()
    db.wait_for_effects(len(db.effects()) + 3)
    effects = db.effects()
    for name in "abc":
        slots = [datetime.fromisoformat(e[2:]) for e in effects if e[0] == name]
        assert slots == [slots[0] + timedelta(seconds=n) for n in range(len(slots))]


@pytest.mark.parametrize("action", ["drop", "drop_reply"])
def test_a_lost_accept_neither_doubles_nor_loses_its_slot(start_daemon, proxy, db, action):
    settle = start_daemon(proxy.conninfo(db)).client()
    add_rare(settle, db)
    trap = proxy.trap(action, "writer", b"records")
    go_back(db, 1)
    trap.wait()
    wait_for_row(settle, state="succeeded")
    assert endings(settle) == [("succeeded", None, 1)] and len(db.effects()) == 1


@pytest.mark.parametrize("members, expected", [
    ({}, [("skipped", "missed", 29), ("succeeded", None, 1)]),
    ({"catch_up": "none"}, [("skipped", "missed", 30)]),
    ({"catch_up": "all"}, [("skipped", "missed", 6)] + [("succeeded", None, 1)] * 24),
    ({"catch_up_window": "10m"}, [("skipped", "missed", 30)]),
], ids=["latest", "none", "all", "window"])
def test_missed_slots_are_caught_up_or_recorded(settle, db, members, expected):
    add_rare(settle, db, **members)
    go_back(db, 30)
    wait_until(lambda: endings(settle) == expected, expected)
    found = periods(db)
    assert len(found) == len(expected) - 1 and tile(found)
    assert all(last - first == HOUR for first, last in found)


def test_the_latest_missed_slot_waits_for_a_run_that_a_crash_has_delayed(start_daemon, db):
    daemon = start_daemon(lease="500ms")
    settle = daemon.client()
    add_rare(settle, db, group=work(lock=1))
    with db.hold_lock(1):
        settle.call("schedule_backfill", name="s", to="9h", **{"from": "10h"})
        db.wait_for_waiter(1)
        db.sql("UPDATE settle.slot SET cause = 'timer'")
        daemon.kill()
        go_back(db, 1)
        settle = daemon.start().client()
        wait_for_row(settle, state="queued", cause="catch_up")
    wait_for_row(settle, state="succeeded", count=2)


def test_a_month_of_skipped_seconds_is_one_row(settle, db):
    add(settle, catch_up="none")
    settle.call("schedule_pause", name="s")
    go_back(db, 24 * 30)
    settle.call("schedule_resume", name="s")
    wait_until(lambda: [r for r in record(settle) if (r.slots or 0) >= 30 * 86400], "the count")
    assert len([row for row in record(settle) if row.reason == "paused"]) == 1


def test_skip_counts_a_run_as_running_until_it_has_settled(settle, db):
    saga = {"jobs": [insert("a", undo=insert("undo", lock=1)), fails()], "concurrency": 1}
    with db.hold_lock(1):
        add(settle, group=saga)
        db.wait_for_waiter(1)
        wait_for_row(settle, reason="overlap")
        assert db.effects() == ["a"]
    wait_for_row(settle, state="failed", count=2)


def test_a_retried_run_is_running_again(settle, db):
    db.sql("CREATE TABLE ok ()")
    job = {"sql": "SELECT CASE WHEN EXISTS (TABLE ok) THEN effect('a', 1) ELSE fail('x') END"}
    add_rare(settle, db, group={"jobs": [job]})
    settle.call("schedule_run", name="s")
    [row] = wait_for_row(settle, state="failed")
    db.sql("INSERT INTO ok DEFAULT VALUES")
    with db.hold_lock(1):
        settle.call("retry", key=row.key, wait="accepted")
        with refused("wrong_state", "has not settled"):
            settle.call("schedule_run", name="s")
    wait_for_row(settle, state="succeeded", key=row.key)
    assert settle.call("schedule_show", name="s").failures == 0


def test_queue_runs_every_slot_in_order(settle, db):
    with db.hold_lock(1):
        add(settle, group=work(lock=1), overlap="queue")
        wait_for_row(settle, state="queued", count=2)
        assert len(db.waiters(1)) == 1
    db.wait_for_effects(4)
    assert tile(periods(db))


def test_replace_aborts_the_run_and_waits_until_it_has_settled(settle, db):
    saga = {"jobs": [insert("a", undo=insert("undo", lock=2)), insert("b", lock=1)],
            "concurrency": 1}
    with db.hold_lock(1):
        with db.hold_lock(2):
            add(settle, group=saga, overlap="replace", pause_after=1)
            db.wait_for_waiter(2)
            wait_for_row(settle, state="skipped", reason="replaced")
            assert db.effects() == ["a"]
        db.wait_for_effects(3)
        assert db.effects()[:3] == ["a", "undo", "a"]
    assert endings(settle)[0] == ("failed", "replaced", 1)
    assert not settle.call("schedule_show", name="s").paused


def test_allow_runs_slots_side_by_side(settle, db):
    with db.hold_lock(1):
        add(settle, group=work(lock=1), overlap="allow")
        db.wait_for_waiter(1, count=2)


def test_jitter_delays_the_start_and_not_the_slot(settle, db):
    for n in range(20):
        add(settle, f"s{n}", jitter="900ms")
    db.wait_for_effects(20)
    delays = db.column("SELECT due_at - next_slot FROM settle.schedule WHERE due_at > now()")
    assert len(set(delays)) > 1 and max(delays) < timedelta(milliseconds=900)
    assert all(slot.microsecond == 0 for _, slot in periods(db))


def test_a_pause_skips_its_slots_on_record(settle, db):
    add_rare(settle, db, catch_up="all")
    assert settle.call("schedule_pause", name="s", note="why").note == "why"
    assert add_rare(settle, db, catch_up="all", replace=True).paused
    go_back(db, 3)
    settle.call("schedule_resume", name="s")
    wait_until(lambda: endings(settle) == [("skipped", "paused", 3)])
    assert db.effects() == []


def test_it_pauses_after_failures_in_a_row(start_daemon, endpoint):
    settle = start_daemon(config=endpoint.section(more='events = {"schedule.paused"}')).client()
    add(settle, group={"jobs": [fails()]}, pause_after=2)
    [event] = endpoint.wait_for(1)
    assert (event.data.schedule, event.data.reason, event.data.failures) == ("s", "failures", 2)
    assert settle.call("schedule_show", name="s").paused_reason == "failures"
    assert len(wait_for_row(settle, state="failed")) == 2


def test_a_broken_schedule_stops_only_itself(settle, db):
    edits = {"zone": "time_zone = 'Mars/Olympus'", "cron": "cron = '0-99999999999 * * * *'",
             "work": "work = '{\"jobs\": 7}'", "text": "work = 'no JSON'"}
    for name in ["good", "locked", *edits]:
        add_rare(settle, db, name)
    for name, edit in edits.items():
        db.sql(f"UPDATE settle.schedule SET {edit} WHERE name = %s", name)
    settle.call("schedule_pause", name="good")
    go_back(db, 1)
    wait_for_row(settle, "locked", state="succeeded")
    with db.connect(autocommit=False) as holder:
        db.sql("UPDATE settle.schedule SET due_at = now() + '200 ms' WHERE name = 'locked'")
        holder.execute("SELECT FROM settle.schedule WHERE name = 'locked' FOR UPDATE")
        add(settle, "good", replace=True)
        settle.call("schedule_resume", name="good")
        wait_for_row(settle, "good", state="succeeded", count=2)
    for name in "zone", "cron":
        shown = settle.call("schedule_show", name=name)
        assert shown.paused_reason == "broken" and shown.note and shown.times == []
        assert add_rare(settle, db, name, replace=True).outcome == "replaced"
    for name in "work", "text":
        assert wait_for_row(settle, name, reason="refused")[0].message


def test_a_slot_whose_key_has_run_does_not_run_again(settle, db):
    add_rare(settle, db)
    go_back(db, 1)
    wait_for_row(settle, state="succeeded")
    settle.call("schedule_remove", name="s")
    add_rare(settle, db)
    go_back(db, 1)
    wait_for_row(settle, reason="key_taken")
    assert len(db.effects()) == 1


def test_a_new_schedule_sees_the_run_of_a_removed_one(settle, db):
    with db.hold_lock(1):
        add(settle, group=work(lock=1))
        db.wait_for_waiter(1)
        assert settle.call("schedule_remove", name="s").running == 1
        add(settle)
        wait_for_row(settle, reason="overlap")


def test_the_run_of_a_removed_schedule_does_not_count_for_a_new_one(settle, db):
    with db.hold_lock(1):
        add_rare(settle, db, group={"jobs": [{"sql": "SELECT fail('x', 1)"}]})
        settle.call("schedule_run", name="s")
        db.wait_for_waiter(1)
        settle.call("schedule_remove", name="s")
        add_rare(settle, db, pause_after=1)
    wait_for_row(settle, state="failed")
    shown = settle.call("schedule_show", name="s")
    assert (shown.failures, shown.paused) == (0, False)


def test_a_run_lasts_and_fails_with_its_follow_ups(start_daemon, endpoint, db):
    settle = start_daemon(config=endpoint.section()).client()
    db.sql("CREATE TABLE ok ()")
    then = {"sql": "SELECT CASE WHEN EXISTS (TABLE ok) THEN effect('a') ELSE fail('x', 1) END"}
    add_rare(settle, db, group=work(then=then, **{"finally": {"sql": "SELECT 1"}}))
    with db.hold_lock(1):
        settle.call("schedule_run", name="s")
        db.wait_for_waiter(1)
        assert endings(settle) == [("running", None, 1)]
    [row] = wait_for_row(settle, state="failed", reason="follow_up")
    key = settle.status(row.key).follow_ups[0]
    shown = settle.call("schedule_show", name="s")
    assert key in row.message and (shown.failures, shown.last_success_at) == (1, None)
    assert [(e.data.key, e.data.schedule) for e in endpoint.wait_for(1)] == [(key, "s")]
    db.sql("INSERT INTO ok DEFAULT VALUES")
    settle.call("retry", key=key)
    assert endings(settle) == [("succeeded", None, 1)]
    assert settle.call("schedule_show", name="s").failures == 0


def test_a_daemon_leaves_a_schedule_to_the_peer_that_has_its_target(start_daemon, db, other):
    able = start_daemon(config=target("other", other.conninfo))
    add_rare(able.client(), db, group={"jobs": [insert("a", target="other")]})
    unable = start_daemon()
    able.stop()
    go_back(db, 1)
    settle = unable.client()
    wait_until(lambda: "other" in (settle.call("schedule_show", name="s").problem or ""))
    assert record(settle) == []
    able.start()
    wait_for_row(settle, state="succeeded")
    assert settle.call("schedule_show", name="s").problem is None
    able.stop()
    unable.reload(request_wait="0s")
    settle.call("schedule_run", name="s")
    assert "no target is named" in wait_for_row(settle, reason="refused")[0].message


def test_a_clock_that_was_ahead_neither_silences_nor_doubles(start_daemon, new_cluster):
    clock = Clock()
    db = new_cluster(env=clock.env).new_database()
    settle = start_daemon(db.conninfo, env=Clock(-400 * DAY).env).client()
    add(settle, group=work(retain="1h"))
    db.wait_for_effects(2)
    for step in DAY, -DAY - 6:
        clock.step(step)
        now = db.value("SELECT now()")
        before = len(db.effects())
        wait_until(lambda: [slot for _, slot in periods(db)[before:] if abs(slot - now) < HOUR])
    db.wait_for_effects(len(db.effects()) + 2)
    assert len(set(db.effects())) == len(db.effects())


def test_a_slot_has_its_zones_date(settle, db):
    job = {"sql": "SELECT effect($1::date::text)", "params": [SLOT]}
    add(settle, group={"jobs": [job]}, cron="30 0 * * *", time_zone="Europe/Berlin")
    settle.call("schedule_backfill", name="s", to="2024-07-01T00:00:00Z",
                **{"from": "2024-06-30T00:00:00Z"})
    db.wait_for_effects(1)
    assert db.effects()[0] == "2024-07-01"


def test_a_run_waits_for_the_groups_in_its_after(settle, db):
    add_rare(settle, db, group=work(after=["first"]))
    settle.call("schedule_run", name="s")
    assert 'has the key "first"' in wait_for_row(settle, reason="refused")[0].message
    settle.submit(group("first", insert("first")))
    settle.call("schedule_run", name="s")
    wait_for_row(settle, state="succeeded")
    with refused("not_found"):
        settle.call("schedule_run", name="other")
