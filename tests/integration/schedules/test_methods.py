"""Adding, changing, running and backfilling a schedule, and who may."""

from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

import pytest

from support import fails, group, insert, refused, wait_until
from support.metrics import wait_for_samples
from support.process import free_port
from support.users import NEEDS_ROOT, SOCKET_GROUP, connect_as

from .helpers import (HOUR, SLOT, add, add_rare, endings, go_back, periods, record, tile,
                      wait_for_row, work)

NOBODY, OTHER = 65534, 61002


def backfill(settle, first, last=None, **members):
    return settle.call("schedule_backfill", name="s", to=last, **{"from": first}, **members)


def next_times(settle, cron, zone, first, count):
    return settle.call("schedule_next", cron=cron, time_zone=zone, count=count,
                       **{"from": first}).times


def test_a_fixed_time_runs_once_where_clocks_change(settle):
    assert next_times(settle, "30 2 * * *", "Europe/Berlin", "2026-03-28T12:00:00Z", 2) == [
        "2026-03-29T01:00:00Z", "2026-03-30T00:30:00Z"]
    assert next_times(settle, "30 2 * * *", "cet", "2026-10-24T12:00:00Z", 2) == [
        "2026-10-25T00:30:00Z", "2026-10-26T01:30:00Z"]
    assert next_times(settle, "30 * * * *", "Europe/Berlin", "2026-10-25T00:00:00Z", 2) == [
        "2026-10-25T00:30:00Z", "2026-10-25T01:30:00Z"]


def test_the_homes_zones_are_read_rightly(settle):
    for zone in ("Europe/Dublin", "Australia/Lord_Howe", "America/Santiago", "Pacific/Apia",
                 "Asia/Kathmandu", "Africa/Casablanca"):
        times = next_times(settle, "0 12 * * *", zone, "2011-01-01T00:00:00Z", 1000)
        clocks = [datetime.fromisoformat(time).astimezone(ZoneInfo(zone)) for time in times]
        odd = [f"{clock:%F %R}" for clock in clocks if f"{clock:%R}" != "12:00"]
        assert len(times) == 1000 and odd == ["2011-12-31 00:00"] * (zone == "Pacific/Apia")


def test_a_mistake_is_refused_with_its_cause(settle):
    for members, cause in [
            ({"cron": "0 0 31 2 *"}, "never fires"),
            ({"cron": "* 2 * 3 0L", "time_zone": "Europe/Berlin"}, "never fires in Europe/Berlin"),
            ({"cron": "@daily", "time_zone": "UTC+2"}, "pg_timezone_names"),
            ({"cron": "@daily", "time_zone": "localtime"}, "pg_timezone_names"),
            ({"cron": "@daily", "every": "1h"}, "either cron or every"),
            ({"every": "500ms"}, "whole number of seconds"),
            ({"time_zone": "Europe/Berlin"}, "no effect"),
            ({"catch_up": "none", "catch_up_window": "1h"}, "no effect"),
            ({"overlap": "wait"}, "overlap"),
            ({"group": work(key="k")}, "no \"key\""),
            ({"group": work(run_at="2999-01-01T00:00:00Z")}, "run_at"),
            ({"group": {"jobs": [insert("a", key="once")]}}, "only the first"),
            ({"group": {"jobs": [insert({"$schedule": "slto"})]}}, "one of \"slot\""),
            ({"group": {"jobs": [insert("a", target="none")]}}, "no target"),
            ({"group": {"jobs": [{"sql": "-- tidy\nVACUUM"}]}}, "VACUUM cannot run in a"),
            ({"group": {"jobs": [{"script": "\\connect x"}]}}, "script")]:
        with refused("invalid", cause):
            add(settle, **members)
    with refused("invalid", "year 10000"):
        next_times(settle, "* * * * *", "Europe/Berlin", "9999-12-31T23:59:59Z", 1)
    with refused("too_large", "250 KiB"):
        add(settle, group={"jobs": [insert("x" * 256000)]})
    assert settle.call("schedule_list").schedules == []


def test_adding_again_changes_nothing_and_a_change_needs_replace(settle, db):
    first = add_rare(settle, db)
    reordered = {"priority": 0, "jobs": [dict(reversed(work()["jobs"][0].items()))]}
    again = add(settle, group=reordered, cron=first.cron, overlap="skip", time_zone="utc")
    assert (first.outcome, again.outcome) == ("added", "unchanged")
    assert again.changed_at == first.changed_at
    for members, what in [({"group": work(lock=1)}, "params[2]"), ({"jitter": "1s"}, "jitter"),
                          ({"group": work(deadline="1h")}, "deadline"),
                          ({"group": work(queue="q")}, "queue"),
                          ({"group": work(catch={"sql": "SELECT 1"})}, "catch")]:
        with refused("key_conflict", what):
            add(settle, cron=first.cron, **members)
    assert add(settle, replace=True, dry_run=True).outcome == "replaced"
    assert settle.call("schedule_show", name="s").cron == first.cron
    add(settle, replace=True)
    db.wait_for_effects(2)
    assert tile(periods(db)) and all(row.state != "skipped" for row in record(settle)[:1])
    assert periods(db)[0][0] == datetime.fromisoformat(first.times[0]) - HOUR


def test_a_conflict_names_each_difference(settle):
    add(settle, cron="@yearly", group={"jobs": [{"sql": "SELECT 1"}, {"sql": "SELECT 2"}]})
    other = {"jobs": [{"sql": "SELECT 3"}, {"sql": "SELECT 4"}], "deadline": "1h"}
    for what in "cron", "deadline", "jobs[0].sql", "jobs[1].sql":
        with refused("key_conflict", what):
            add(settle, cron="@daily", group=other)


def test_many_deployers_add_one_schedule(daemon):
    clients = [daemon.client() for _ in range(8)]
    calls = [c.send("schedule_add", name="s", cron="@daily", group=work()) for c in clients]
    outcomes = sorted(client.receive(call).outcome for client, call in zip(clients, calls))
    assert outcomes == ["added"] + ["unchanged"] * 7


def test_a_run_by_request_divides_the_period(settle, db):
    add_rare(settle, db, overlap="queue")
    settle.call("schedule_pause", name="s")
    first = settle.call("schedule_run", name="s", request_id="click")
    again = settle.call("schedule_run", name="s", request_id="click")
    assert (first.replayed, again.replayed, again.slot) == (False, True, first.slot)
    db.wait_for_effects(1)
    add(settle, overlap="queue", replace=True)
    settle.call("schedule_resume", name="s")
    db.wait_for_effects(2)
    found = periods(db)
    assert found[0][1] == datetime.fromisoformat(first.slot) <= found[1][0]


def test_a_run_by_request_is_refused_where_it_would_be_skipped(settle, db):
    add_rare(settle, db, group=work(lock=1))
    with db.hold_lock(1):
        settle.call("schedule_run", name="s")
        with refused("wrong_state", "has not settled"):
            settle.call("schedule_run", name="s")


def test_a_backfill_runs_only_the_slots_without_a_run(settle, db):
    add_rare(settle, db)
    go_back(db, 5)
    wait_for_row(settle, state="succeeded")
    assert backfill(settle, "5h", dry_run=True).counts.missing == 4
    assert backfill(settle, "5h").added == 4
    assert backfill(settle, "5h").added == 0
    wait_until(lambda: backfill(settle, "5h").counts.succeeded == 5)
    assert len(db.effects()) == 5 and tile(sorted(periods(db))) and tile(periods(db)[1:])
    with refused("too_large", "10,000"):
        backfill(settle, "500d")
    with refused("invalid", "no slot"):
        backfill(settle, "2999-01-01T00:00:00Z")


def test_a_backfill_does_not_repeat_days_that_ran_at_another_time(settle, db):
    add(settle, cron="30 2 1 1 *")
    backfill(settle, "2020-01-01T00:00:00Z", "2021-12-31T00:00:00Z")
    wait_for_row(settle, state="succeeded", count=2)
    add(settle, cron="0 3 1 1 *", replace=True)
    assert backfill(settle, "2020-01-01T00:00:00Z", "2022-12-31T00:00:00Z").added == 1


def test_a_slot_does_not_cover_what_was_backfilled_since_the_times_changed(settle, db):
    add(settle, cron="0 0 29 2 *")
    add_rare(settle, db, replace=True)
    backfill(settle, "3h", "1h")
    wait_for_row(settle, state="succeeded", count=2)
    db.sql("UPDATE settle.schedule SET counted_to = counted_to - interval '1 h', due_at = now(),"
           " next_slot = next_slot - interval '1 h', stamp = DEFAULT")
    db.wait_for_effects(3)
    assert tile(periods(db))


def test_a_request_does_not_fall_into_the_period_of_a_later_run(settle, db):
    add_rare(settle, db, overlap="allow")
    backfill(settle, "1h")
    wait_for_row(settle, state="succeeded")
    # As if its time had been read just before that slot.
    assert db.value("SELECT r.problem FROM settle.schedule, settle.request_run(name, NULL,"
                    " changed_at, NULL, last_slot - interval '1 ms', NULL, 9) r") == "stale"
    # As if the clock had been set back since that run.
    db.sql("UPDATE settle.slot SET slot = slot + interval '1 h'")
    row = settle.call("schedule_run", name="s")
    assert row.previous_slot == row.slot


def test_a_slot_goes_ahead_of_a_backfill_and_is_not_skipped_for_it(settle, db):
    add_rare(settle, db, group=work(lock=1))
    with db.hold_lock(1):
        backfill(settle, "20h", "17h")
        db.wait_for_waiter(1)
        go_back(db, 1)
        wait_for_row(settle, state="queued", cause="catch_up")
    db.wait_for_effects(4)
    assert periods(db)[1] == max(periods(db))


def test_a_pause_holds_the_queue_and_can_empty_it(settle, db):
    add_rare(settle, db)
    settle.call("schedule_pause", name="s")
    assert backfill(settle, "3h").paused
    assert settle.call("schedule_pause", name="s", discard=True).discarded == 3
    settle.call("schedule_resume", name="s")
    settle.run_another_group()
    assert endings(settle) == [("skipped", "discarded", 1)] * 3 and db.effects() == []


@pytest.mark.parametrize("keys_expire", [True, False], ids=["keys_expire", "times_change"])
def test_the_record_is_bounded_and_what_has_left_it_is_not_run_again(settle, db, keys_expire):
    add_rare(settle, db, group=work(retain="0s" if keys_expire else None))
    backfill(settle, "10h", "9h")
    wait_for_row(settle, state="succeeded")
    db.sql("UPDATE settle.schedule SET last_number = 20099")
    settle.call("schedule_run", name="s")
    assert [row.cause for row in record(settle)] == ["request"]
    if not keys_expire:
        add(settle, cron="*/10 * * * *", replace=True)
    with refused("wrong_state", "might run twice"):
        backfill(settle, "10h")


def test_overdue_shows_with_every_daemon_down_and_is_told_once(start_daemon, endpoint, db):
    daemon = start_daemon(config=endpoint.section(), metrics=free_port())
    settle = daemon.client()
    add_rare(settle, db, expect_every="1h")
    add_rare(settle, db, "unwatched")
    daemon.stop()
    overdue = "SELECT name FROM settle.schedules WHERE overdue"
    assert db.column(overdue) == []
    db.sql("UPDATE settle.schedule SET created_at = created_at - interval '2 h',"
           " alarm_at = alarm_at - interval '2 h'")
    assert db.column(overdue) == ["s"]
    settle = daemon.start().client()
    assert [(e.type, e.data.schedule) for e in endpoint.wait_for(1)] == [("schedule.overdue", "s")]
    wait_for_samples(daemon, {"settle_schedules": 2, "settle_schedules_overdue": 1,
                              'settle_schedule_overdue{schedule="s"}': 1})
    settle.call("schedule_run", name="s")
    wait_for_samples(daemon, {"settle_schedules_overdue": 0})
    assert db.value("SELECT last_number FROM settle.webhook") == 1
    assert db.value("SELECT alarm_at - last_success_at FROM settle.schedule"
                    " WHERE name = 's'") == timedelta(hours=1)


def test_failures_do_not_keep_it_from_being_overdue(settle, db):
    add(settle, group={"jobs": [fails()]}, expect_every="1500ms")
    wait_until(lambda: settle.call("schedule_list").schedules[0].overdue)
    wait_for_row(settle, state="failed")


def test_the_list_comes_in_pages(settle):
    names = ["a", "b'; --", "é\n"]
    for name in names:
        add(settle, name, cron="@yearly")
    first = settle.call("schedule_list", limit=2)
    rest = settle.call("schedule_list", limit=2, cursor=first.next_cursor)
    assert [s.name for s in first.schedules + rest.schedules] == names
    assert rest.next_cursor is None


def rule(who, grant="sql = true"):
    return f'allow r{len(who)} {{ {who} targets = {{"default"}} {grant} }}\n'


@NEEDS_ROOT
def test_a_run_has_the_rights_that_its_owner_has_then(start_daemon, endpoint, db):
    daemon = start_daemon(config=endpoint.section() + rule(f"groups = {{{NOBODY}}}"),
                          socket_group=SOCKET_GROUP)
    settle = connect_as(daemon, NOBODY)
    add(settle)
    assert settle.status(wait_for_row(settle, state="succeeded")[0].key).settled
    daemon.reload(endpoint.section() + rule(f"groups = {{{NOBODY}}}", 'statements = {"x"}'))
    assert "raw SQL" in wait_for_row(settle, reason="refused")[0].message
    assert endpoint.wait_for(1)[0].type == "schedule.refused"
    count = len(db.effects())
    daemon.reload(rule(f"users = {{{NOBODY}}}"))
    db.wait_for_effects(count + 1)


@NEEDS_ROOT
def test_a_schedule_is_its_owners_alone(start_daemon, db):
    daemon = start_daemon(config=rule(f"users = {{{NOBODY}, {OTHER}}}") + rule("groups = {61101}"),
                          socket_group=SOCKET_GROUP)
    owner, other = connect_as(daemon, NOBODY), connect_as(daemon, OTHER)
    slot = add_rare(owner, db).times[0]
    assert other.call("schedule_list").schedules == []
    for method, members in [("show", {}), ("pause", {}), ("resume", {}), ("remove", {}),
                            ("run", {}), ("backfill", {"from": "5h"}),
                            ("add", {"every": "1s", "group": work(), "replace": True})]:
        with refused("forbidden", "another user"):
            other.call(f"schedule_{method}", name="s", **members)
    with refused("forbidden", "user database"):
        add(connect_as(daemon, 61003, groups=(SOCKET_GROUP, 61101)), "borrowed")
    last = (datetime.fromisoformat(slot) - HOUR).strftime("%FT%TZ")
    other.submit(group(f"s@{last}", insert(SLOT)))
    go_back(db, 1)
    assert "another user" in wait_for_row(owner, reason="refused")[0].message


@NEEDS_ROOT
def test_the_run_of_another_users_removed_schedule_is_out_of_reach(start_daemon, db):
    daemon = start_daemon(config=rule(f"users = {{{NOBODY}, {OTHER}}}"), socket_group=SOCKET_GROUP)
    owner, other = connect_as(daemon, NOBODY), connect_as(daemon, OTHER)
    with db.hold_lock(1):
        add_rare(owner, db, group=work(lock=1))
        owner.call("schedule_run", name="s")
        [row] = wait_for_row(owner, state="running")
        owner.call("schedule_remove", name="s")
        add_rare(other, db, overlap="replace")
        assert record(other) == []
        assert other.call("schedule_run", name="s").previous_slot == row.previous_slot
        wait_for_row(other, state="succeeded")
    assert owner.wait(row.key).verdict == "fulfilled"
