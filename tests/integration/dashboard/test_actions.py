"""What the buttons do, and say before and after."""

import pytest
from selenium.webdriver import ActionChains
from selenium.webdriver.common.keys import Keys

from support.groups import counted, fails, group, insert, undoable
from support.process import wait_until
from support.web import Token, http_client, start_listening

LATER = "2999-01-01T00:00:00Z"


def begin(page, verb, says):
    page.click(".action", verb)
    page.wait_for(says, "dialog")


def confirm(page, says):
    """With a double click, and then a script's two."""
    button = page.find("dialog .primary")
    page.run("arguments[0].addEventListener('click', () => setTimeout(() => {"
             " arguments[0].click(); arguments[0].click(); }), {once: true})", button)
    ActionChains(page.driver).double_click(button).perform()
    page.wait_for(says, "dialog [role=status]")
    page.click("dialog button", "Close")


def record(site, **about):
    return [(action.caller, action.method)
            for action in reversed(site.client().call("actions", **about).actions)]


def test_abort_says_what_stays_applied(site, page, db):
    with db.hold_lock(1):
        site.client().start(group("g", insert("a"), insert("b", 1), concurrency=1))
        db.wait_for_waiter(1)
        page.open("group?key=g")
        begin(page, "Abort", "This is no rollback. 1 job applied so far.")
        page.find("[name=reason]").send_keys("wrong list")
        confirm(page, "1 of 2 jobs is applied.")
    page.wait_for('token:oncall abort reason: "wrong list"', "[aria-label='Who did what']")
    assert (db.effects(), record(site, key="g")) == (["a"], [("token:oncall", "abort")])


def test_retry_and_undo_happen_once(site, page, db):
    settle = site.client()
    failing = counted("b") | {"sql": "SELECT fail($1, $2, 'P0001') WHERE nextval('tries') > 0"}
    settle.submit(group("g", undoable("a"), insert("kept"), failing, concurrency=1,
                        undo_on="request"))
    page.open("group?key=g")
    begin(page, "Retry", "Not run again: 2 jobs applied")
    confirm(page, "Round 2, a retry, has ended.")
    assert (settle.status("g").round, db.tries()) == (2, 2)
    page.wait_for("Round 2", "[aria-label=Timeline]")
    begin(page, "Undo", "1 job without an undo will stay applied")
    confirm(page, "1 of 3 jobs is applied. 1 job undone.")
    assert sorted(db.effects()) == ["a", "kept", "undo a"]
    assert [method for _, method in record(site, key="g")] == ["retry", "undo"]


@pytest.mark.parametrize("meanwhile", ["retry", "amend"])
def test_a_retry_is_not_sent_if_the_group_has_changed_under_its_dialog(site, page, meanwhile):
    settle = site.client()
    settle.submit(group("g", {"sql": "SELECT 1 / 0"}))
    page.open("group?key=g")
    begin(page, "Retry", "run again")
    settle.call(meanwhile, **({"key": "g"} if meanwhile == "retry" else {
        "group": group("g", {"sql": "SELECT 1"}), "revision": 1}))
    confirm(page, "Nothing was done: things have changed")
    assert settle.status("g").round == 1 + (meanwhile == "retry")


def test_a_change_of_pace_does_not_lift_anothers_pause(site, page):
    settle = site.client()
    settle.start(group("g", insert("a"), run_at=LATER))
    page.open("group?key=g")
    begin(page, "Change pace", "no limit")
    page.find("[name=rate]").send_keys("5")
    settle.call("pause", key="g")
    confirm(page, "Nothing was done")
    assert settle.status("g").paused


def test_the_dialogs_tell_of_undos_that_would_run_or_have_failed(site, page):
    site.client().submit(group("g", insert("a", undo=fails("ledger closed")), fails(),
                               concurrency=1))
    page.open("group?key=g")
    begin(page, "Retry", "If it is rejected again, its undos run")
    page.click("dialog button", "Go back")
    begin(page, "Undo", "1 job applied")
    assert "without an undo" not in page.text("dialog")
    confirm(page, "An undo failed: ledger closed")


def test_resolve_by_the_keyboard_alone(site, page):
    settle = site.client()
    settle.submit(group("g", {"sql": "SELECT pg_sleep(60)", "transactional": False,
                              "timeout": "20ms"}))
    page.open("")

    def press(*keys):
        ActionChains(page.driver).send_keys(*keys).perform()

    def tab_to(text):
        wait_until(lambda: press(Keys.TAB) or page.run("return document.activeElement.innerText")
                   == text)
    tab_to("g")
    press(Keys.ENTER)
    tab_to("Resolve")
    press(Keys.ENTER)
    page.wait_for("What did you find?", "dialog")
    press(Keys.ENTER)
    assert settle.status("g").counts.unknown == 1
    press(Keys.SPACE, Keys.ENTER)
    page.wait_for("Job 0 is recorded as applied", "dialog")
    press(Keys.ENTER)
    wait_until(lambda: page.texts("dialog") == [])
    assert settle.status("g").jobs[0].effect == "applied"


def test_pause_resume_and_pace(site, page):
    settle = site.client()
    settle.start(group("g", insert("a"), run_at=LATER, queue="q", rate=3))
    page.open("group?key=g")
    begin(page, "Pause", "Running ones finish")
    confirm(page, "It is paused.")
    begin(page, "Resume", "3 a second")
    page.find("[name=concurrency]").send_keys("2")
    confirm(page, "Its pace: 2 at once, 3 a second.")
    assert not settle.status("g").paused
    page.open("queues")
    begin(page, "Change pace", "no limit")
    page.find("[name=rate]").send_keys("0.5")
    confirm(page, "0.5 a second")
    begin(page, "Pause", "No daemon starts")
    confirm(page, "paused on every daemon")
    queue, = settle.info(activity=True).queues
    assert (queue.paused, queue.rate) == (True, 0.5)
    assert [method for _, method in record(site)] == ["pause", "resume", "resume", "pause"]


def test_a_schedule_runs_now_once_and_a_sequence_goes_on(site, page, db):
    settle = site.client()
    settle.call("schedule_add", name="s", cron="@yearly", overlap="allow",
                group={"jobs": [insert("a")]})
    page.open("schedule?name=s")
    begin(page, "Run now", "changes data")
    confirm(page, "1 of 1 job is applied.")
    begin(page, "Pause", "skipped")
    confirm(page, "It is paused")
    assert record(site, schedule="s") == [("token:oncall", "schedule_run"),
                                          ("token:oncall", "schedule_pause")]
    settle.submit(group("head", fails(), sequence="q"))
    settle.start(group("next", insert("b"), sequence="q"))
    page.open("group?key=head")
    begin(page, "Pass over", "run without it")
    confirm(page, "The sequence goes on.")
    settle.wait("next")
    assert (db.effects(), record(site, key="head")) == (["a", "b"], [("token:oncall", "resume")])


def test_an_action_whose_answer_is_lost_is_not_sent_again(site, page):
    site.client().start(group("g", insert("a"), run_at=LATER))
    page.open("queues")
    begin(page, "Pause", "No daemon starts")
    page.run("""const send = fetch;
                window.fetch = (path, init) => send(path, init).then((answer) =>
                    init.body.includes('"pause"') ? Promise.reject(new Error()) : answer)""")
    page.click("dialog .primary")
    page.wait_for("may or may not have been carried out", "dialog")
    site.client().call("resume", queue="default")
    confirm(page, "It was not sent again")
    assert [method for _, method in record(site)] == ["pause", "resume"]


@pytest.mark.parametrize("key, verbs", [("own", ["Pause", "Change pace", "Abort"]), ("other", [])])
def test_buttons_are_only_for_what_the_token_may_change(start_daemon, browser, key, verbs):
    token = Token()
    site = start_listening(start_daemon, token.allowed("admin = true read_only = true")
                           + 'allow more { tokens = {"app"} targets = {"*"} sql = true }')
    http_client(site, token).start(group("own", insert("a"), run_at=LATER))
    site.client().start(group("other", insert("b"), run_at=LATER))
    browser.sign_in(site.url, token)
    browser.open(f"group?key={key}")
    assert browser.texts(".action") == verbs
    browser.open("queues")
    assert (browser.texts("a.name"), browser.texts(".action")) == (["default"], [])
