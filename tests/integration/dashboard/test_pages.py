"""What the pages show."""

import contextlib
import json
from urllib.parse import quote

from selenium.webdriver.common.keys import Keys

from support.browser import PHONE
from support.command import Command
from support.groups import fails, group, insert
from support.process import wait_until
from support.shop import CONFIG, ROUTES, open_shop
from support.web import Token, start_listening

MARKUP = "<img src=x onerror=alert(1)>&amp;\u202e#?/%"


def test_every_page_of_a_shop_on_a_bad_day(start_daemon, db, workdir, browser):
    viewer = Token("viewer")
    site = start_listening(start_daemon, viewer.allowed("admin = true read_only = true") + CONFIG)
    with contextlib.closing(Command(site.socket, workdir)) as cli:
        open_shop(site, db, cli, workdir)
    browser.sign_in(site.url, viewer)
    browser.set_screen(PHONE)
    expected = {
        "overview": ["target down reports", "unknown effect index-users-email",
                     "undo failed order-1041", "still applied order-1042",
                     "sequence held account:311", "schedule overdue nightly-rollup", "this one"],
        "groups": ["order-1030", "2 of 2 applied", "1 unknown"],
        "group": ["✕ rejected", "2 of 4 jobs are applied", "a cancel was sent", "req-7f3a",
                  "INSERT INTO shipments"],
        "unknown": ["1 job may or may not have changed data"],
        "backfill": ["of about 60,000 rows done", " left", "2 a second"],
        "queues": ["mail 0.01 a second; each tenant 2 at once", "globex mail 2 800"],
        "schedules": ["3 failed in a row", "every 15m"],
        "schedule": ["02:30:00+0", "✕ failed"],
        "migrations": ["reports could not be read", "1 behind or different",
                       "default / initech – – – ✓ ✓ ✓ ✓"],
        "nothing": ["No group matches"],
        "missing": ["Not found"]}
    for name, route in ROUTES.items():
        browser.open(route)
        for text in expected[name]:
            browser.wait_for(text)
        assert browser.texts(".action") == [], name
        assert browser.run("return document.documentElement.scrollWidth") <= PHONE, name


def test_each_page_says_when_it_is_empty(page):
    for route, text in {"": "Nothing needs a person", "groups": "No groups yet",
                        "queues": "No tenant has work", "schedules": "No schedules yet",
                        "migrations": "No migrations found", "constructor": "leads nowhere",
                        "groups?since=soon": "This link has a mistake"}.items():
        page.open(route)
        page.wait_for(text)


def test_text_stays_text_and_numbers_keep_their_digits(site, page):
    digits = ["9007199254740993", "0.1000000000000000000001", "1.10", "1e400"]
    work = group(MARKUP, {"name": "n", "sql": f"SELECT '{MARKUP}' AS c, $1::text, $2::text,"
                                              " $3::text, $4::text", "params": "PARAMS"},
                 fails(MARKUP, after=["n"]), queue="<b>q</b>")
    settle = site.client()
    settle.write(json.dumps({"jsonrpc": "2.0", "id": 1, "method": "submit", "params": {
        "group": work}}).replace('"PARAMS"', f"[{','.join(digits)}]").encode() + b"\n")
    assert settle.read().result.counts.applied == 1
    shown = MARKUP.replace("\u202e", "\\u202e")
    page.open("groups")
    page.click("a.name")
    page.wait_for(shown, "h1")
    page.click(".jobs summary")
    page.wait_for(f"{shown} {' '.join(digits)}", ".rows")
    page.wait_for(f"params [{', '.join(digits)}]")
    assert page.texts("main img, main b:not(.track b)") == []


def test_a_search_takes_a_key_an_id_or_a_line_of_the_log_and_is_in_the_link(site, page):
    settle = site.client()
    settle.submit(group("order-1", insert("a"), fails(), correlation_id="req 7"))
    for number in range(51):
        settle.start(group(f"bulk-{number:02}"))
    site.wait_for_log("event=rejected")
    line = next(line for line in site.log().splitlines() if "event=rejected" in line)
    for typed in ("order-", "req 7", "req 7/1", line):
        page.open("groups")
        page.find("[name=q]").send_keys(typed, Keys.ENTER)
        wait_until(lambda: page.texts("a.name") == ["order-1"])
    page.open("groups?q=bulk&view=")
    page.click(".pager a", "Next")
    wait_until(lambda: page.texts("a.name") == ["bulk-00"])
    page.open(page.driver.current_url.split("#/")[1])
    assert (page.texts("a.name"), page.find("[name=q]").get_attribute("value")) == (["bulk-00"],
                                                                                    "bulk")


def test_a_list_changes_in_place_and_adds_rows_only_when_asked(site, page, db):
    settle = site.client()
    with db.hold_lock(1):
        settle.start(group("first", insert("a", 1)))
        page.open("groups")
        place = page.find("a.name").location
        settle.submit(group("second", insert("b")))
    page.wait_for("1 of 1 applied")
    newer = page.find("button", "Show newer groups")
    assert (page.texts("a.name"), page.find("a.name").location) == (["first"], place)
    newer.click()
    wait_until(lambda: page.texts("a.name") == ["second", "first"])


def test_a_group_shows_its_blocker_a_late_commit_its_revisions_and_the_journal(site, page, db):
    settle = site.client()
    work = group("a b", insert("late", 1), fails(), on_verdict="continue")
    with db.hold_lock(1):
        settle.start(work)
        blocker = db.value("SELECT (pg_blocking_pids(%s))[1]", db.wait_for_waiter(1)[0])
        page.open("group?key=" + quote("a b"))
        page.wait_for(str(blocker), ".waits")
        page.wait_for("Nothing is known to be applied so far", "[aria-label=Effect]")
    page.wait_for("committed after the verdict", "[aria-label=Timeline]")
    work["jobs"][1] = {"sql": "SELECT 'mended', $1::text, $2::text, $3::text",
                       "params": work["jobs"][1]["params"]}
    settle.call("amend", group=work, revision=1)
    page.wait_for("'mended'", "[aria-label=Revisions]")
    page.click("button", "Reconcile")
    page.wait_for("The journals agree with the report")
    db.sql("DELETE FROM settle.journal")
    page.click("button", "Reconcile")
    page.find("[aria-label=Journals] .note.bad")
    assert "agree" not in page.text("[aria-label=Journals]")


def test_it_says_when_the_daemon_is_out_of_reach_and_goes_on_after_a_restart(site, page):
    site.client().submit(group("g", insert("a"), fails(), concurrency=1))
    page.open("")
    site.kill()
    page.wait_for("The daemon is out of reach")
    page.wait_for("Not up to date", "[aria-label='Needs a person']")
    assert page.texts(".matters a") == ["g"]
    site.start()
    wait_until(lambda: page.texts(".banner, .stale") == [])
