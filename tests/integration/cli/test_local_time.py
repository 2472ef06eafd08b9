"""Times for people are in the local zone, both those printed and those that `list` takes."""

import datetime as dt
import re

from support import fails, group, insert
from support.clock import DAY, Clock
from support.terminal import read_until

# POSIX rules, which need no zone files.
NEPAL = "<+0545>-5:45"
BERLIN = "CET-1CEST,M3.5.0,M10.5.0/3"
NEWFOUNDLAND = "NST3:30NDT,M3.2.0,M11.1.0"
HAVANA = "CST5CDT,M3.2.0/0,M11.1.0/1"  # skips one midnight, and has another twice
KIRITIMATI = "<+14>-14"
BAKER = "<-12>12"
IN_NEPAL = {"TZ": NEPAL}


def nepali(utc, fraction=False):
    time = dt.datetime.fromisoformat(utc) + dt.timedelta(hours=5, minutes=45)
    return time.strftime("%F %T.%f +05:45" if fraction else "%F %T +05:45")


def keys(cli, zone, *flags):
    listed = cli("list", "--json", *flags, env={"TZ": zone}, expect=0).json.groups
    return sorted(each.key for each in listed)


def accept_at(settle, db, **times):
    for key, time in times.items():
        settle.submit(group(key))
        db.sql("UPDATE settle.spec SET accepted_at = %s, astray = true WHERE key = %s", time, key)


def test_every_command_shows_local_time_and_json_stays_utc(cli, settle):
    def text(*args):
        result = cli(*args, env=IN_NEPAL)
        shown = result.stdout + result.stderr
        assert not re.search(r"UTC|\d\dT\d\d:", shown), shown
        return shown

    run = ("run", "-k", "g", "--correlation-id", "req", "-c", "SELECT effect('a')")
    report = cli(*run, "--json", env=IN_NEPAL, expect=0).json
    assert report.accepted_at.endswith("Z")
    other_work = ("-k", "g", "-c", "SELECT 2")
    for args in (run, ("list",), ("trace", "g"), ("trace", "g", "--svg"), ("reconcile", "lost"),
                 ("run", *other_work), ("check", *other_work)):
        assert nepali(report.accepted_at) in text(*args)
    assert report.accepted_at in cli("check", *other_work, "--json", env=IN_NEPAL).json.conflict
    committed_at = cli("reconcile", "req", "--json", env=IN_NEPAL).json.jobs[0].committed_at
    assert nepali(committed_at, fraction=True) in text("reconcile", "req")
    assert nepali(settle.info().started_at) in text("info")
    assert re.search(r"settle top  [-\d]+ [:\d]+ \+05:45", text("top", "--once"))
    cli("forget", "g", expect=0)
    assert nepali(report.settled_at) in text("status", "g")


def test_watch_shows_local_time(cli, settle):
    for_people = cli.start("watch", "--event", "verdict", env=IN_NEPAL)
    as_json = cli.start("watch", "--event", "verdict", "--json", env=IN_NEPAL)
    for watching in for_people, as_json:
        read_until(watching.stderr, "watching")
    settle.submit(group("g", insert("a")))
    at = re.search(r'"at":"(.*?Z)"', read_until(as_json.stdout, "\n"))[1]
    assert read_until(for_people.stdout, "\n").startswith(nepali(at, fraction=True) + "  verdict")


def test_a_time_has_the_offset_of_its_own_date(cli, settle):
    settle.start(group("winter", insert("a"), run_at="2999-01-01T00:00:00Z"))
    settle.start(group("summer", insert("a"), run_at="2999-07-01T00:00:00Z"))
    for zone, key, shown in [(BERLIN, "winter", "2999-01-01 01:00:00 +01:00"),
                             (BERLIN, "summer", "2999-07-01 02:00:00 +02:00"),
                             (NEWFOUNDLAND, "winter", "2998-12-31 20:30:00 -03:30"),
                             ("<-0030>0:30", "winter", "2998-12-31 23:30:00 -00:30"),
                             (KIRITIMATI, "winter", "2999-01-01 14:00:00 +14:00"),
                             ("Europe/Misspelt", "winter", "2999-01-01 00:00:00 UTC")]:
        assert f"not due before {shown}\n" in cli("status", key, env={"TZ": zone}).stdout
    assert "before 2999-01-01 05:45:00 +05:45" in cli("top", "--once", env=IN_NEPAL).stdout


def test_the_end_of_a_backoff_is_in_local_time(cli, settle):
    retry = {"attempts": 2, "backoff": "1h", "max_backoff": "1h"}
    settle.start(group("g", fails(sqlstate="40001", retry=retry)))
    settle.wait_for_reason("g", "not tried again before")
    assert re.search(r"again before [-\d]+ [:\d]+ \+05:45\n",
                     cli("status", "g", env=IN_NEPAL).stdout)


def test_a_users_own_text_keeps_its_times(cli, settle):
    time = "2026-03-01T09:00:00.000000Z"
    key = f'k" belongs to different work, so nothing was run. That group, accepted at {time}, x'
    message = f"it is not due before {time}"
    report = settle.submit(group(key, fails(message)))
    assert message in cli("status", key, env=IN_NEPAL).stdout
    conflict = cli("run", "-k", key, "-c", "SELECT 1", env=IN_NEPAL, expect=4).stderr
    assert f'the key "{key}" belongs' in conflict and nepali(report.accepted_at) in conflict


def test_list_takes_local_dates_and_times(cli, settle, db):
    accept_at(settle, db, a="2020-02-28T18:14:59Z", b="2020-02-28T18:15:00Z",
              c="2020-02-29T03:15:30Z")
    for time, later in [("2020-02-29", "bc"), ("2020-02-29 00:00", "bc"), ("2020-02-29 09:00", "c"),
                        ("2020-02-29T09:00:30", "c"), ("2020-02-29 09:00:31", ""),
                        ("2020-02-28T18:15:00Z", "bc"), ("2020-02-28 18:15:00 UTC", "bc"),
                        ("2020-02-28 14:45:00.000001 -03:30", "c"), ("1970-01-01T00:00:00Z", "abc"),
                        ("0001-01-01", "abc"), ("9999-12-31", ""), ("1h", "")]:
        assert keys(cli, NEPAL, "--since", time) == list(later), time
        assert keys(cli, NEPAL, "--until", time) == sorted(set("abc") - set(later)), time
    assert keys(cli, BAKER, "--since", "2020-02-28", "--until", "2020-02-29") == list("abc")


def test_a_day_begins_at_its_first_moment_when_the_clocks_change_at_midnight(cli, settle, db):
    accept_at(settle, db, a="2020-03-08T04:59:59Z", b="2020-03-08T05:00:00Z",
              c="2020-11-01T03:59:59Z", d="2020-11-01T04:00:00Z")
    assert keys(cli, HAVANA, "--since", "2020-03-08", "--until", "2020-11-01") == ["b", "c"]
    assert keys(cli, HAVANA, "--since", "2020-03-08 01:00") == ["b", "c", "d"]
    assert keys(cli, HAVANA, "--until", "2020-10-31 23:59:59") == ["a", "b"]


def test_today_and_yesterday_go_by_the_local_zone_and_the_homes_clock(cli, settle, db):
    # A zone in which it is now about noon, so that the day cannot end during the test.
    now = dt.datetime.fromisoformat(settle.info().now)
    ahead = 12 - now.hour
    zone = f"<zone>{-ahead}"
    midnight = now.replace(hour=0, minute=0, second=0, microsecond=0) - dt.timedelta(hours=ahead)
    day, second = dt.timedelta(days=1), dt.timedelta(seconds=1)
    accept_at(settle, db, a=midnight - day - second, b=midnight - day, c=midnight - second,
              d=midnight)
    assert keys(cli, zone, "--since", "today") == ["d"]
    assert keys(cli, zone, "--until", "yesterday") == ["a"]
    assert keys(cli, zone, "--since", "yesterday", "--until", "today") == ["b", "c"]
    wrong = Clock(5 * DAY).env | {"TZ": zone}
    assert len(cli("list", "--since", "today", "--json", env=wrong).json.groups) == 1


def test_a_time_that_is_impossible_or_has_two_meanings_is_refused(new_cli, workdir):
    alone = new_cli(workdir / "none.sock")
    for time, cause in [("2026-02-29", "2026-02 has the days 1 to 28"),
                        ("2026-04-31T09:00:00Z", "2026-04 has the days 1 to 30"),
                        ("2026-03-00", "the days 1 to 31"), ("2026-13-01", "no month 13"),
                        ("0000-01-01", "no year 0"), ("2026-03-01 24:00", "to 23:59:59"),
                        ("2026-03-01 09:60", "to 23:59:59"), ("2026-03-29 02:30", "clocks skip it"),
                        ("2026-10-25 02:30", "2026-10-25T02:30:00+02:00 for the first or "
                                             "2026-10-25T02:30:00+01:00 for the second"),
                        *((text, "neither a time") for text in (
                            "", "tomorrow", "03/01/2026", "2026-3-1", "2026-03-01 9:00",
                            "2026-03-01 09", "2026-03-01 09:00 pm", "2026-03-01 09:00:00 CET"))]:
        for flag in "--since", "--until":
            stderr = alone("list", flag, time, env={"TZ": BERLIN}, expect=2).stderr
            assert f'{flag}: "{time}"' in stderr and cause in stderr
    one_day = alone("list", "--since", "2026-03-01", "--until", "2026-03-01", expect=2)
    assert "before that day begins" in one_day.stderr
