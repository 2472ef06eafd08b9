"""Callers that share an owner, and rules that confine."""

import json
import os
import subprocess

import psycopg
import pytest

from support.groups import group, insert, values
from support.process import BUILD, wait_until
from support.rpc import events_until_settled, refused
from support.web import Token, http_client, start_listening

APP, OTHER = Token(), Token("other")
SQL = 'targets = {"*"} sql = true'
LATER = "2999-01-01T00:00:00Z"


def shared(db):
    return APP.section + f"""allow shop {{ tokens = {{"app"}} roles = {{"{db.role}"}}
                                           owner = "shop" {SQL} }}\n""" + OTHER.allowed(SQL)


def test_an_application_waits_for_what_it_has_just_filed(start_daemon, db):
    web = start_listening(start_daemon, shared(db))
    app, watcher = http_client(web, APP), http_client(web, APP)
    watcher.call("watch")
    for i in range(30):
        db.submit(group(f"g{i}", insert(f"e{i}")))
        assert app.wait(f"g{i}").verdict == "fulfilled"
    assert events_until_settled(watcher)[0].key == "g0"
    assert {row.user for row in app.call("list").groups} == {"shop"}
    assert app.submit(group("g0", insert("e0"))).replayed
    with refused("forbidden", "another user"):
        http_client(web, OTHER).wait("g0")


def test_a_unix_user_shares_an_owner_too(start_daemon, db):
    settle = start_daemon(config=f"""allow shop {{ users = {{"{os.geteuid()}"}}
        roles = {{"{db.role}"}} owner = "shop" {SQL} }}""").client()
    db.submit(group("g", insert("a")))
    assert settle.wait("g").verdict == "fulfilled"


@pytest.mark.parametrize("method", ["wait", "status", "abort", "show"])
def test_a_call_waits_for_a_request_that_is_not_taken_up_yet(start_daemon, db, method):
    web = start_listening(start_daemon, shared(db))
    app = http_client(web, APP)
    with db.hold_table("settle.spec"):
        db.submit(group("g", insert("a"), **({} if method == "wait" else {"run_at": LATER})))
        app.send(method, key="g")
        db.wait_for_table_waiter("settle.spec")
    assert app.receive().key == "g"


def test_a_request_that_no_daemon_takes_is_not_called_missing(start_daemon, db):
    web = start_listening(start_daemon, shared(db), request_wait="1h")
    db.submit(group("g", insert("a", target="elsewhere")))
    with refused("unavailable", "no daemon has taken it up yet"):
        http_client(web, APP).wait("g", timeout="10ms")
    with refused("not_found"):
        http_client(web, OTHER).wait("g")


def test_a_refusal_is_told_to_its_owner_alone(start_daemon, db):
    web = start_listening(start_daemon, shared(db))
    db.submit(group("g", insert("a"), mode="sometimes"))
    with refused("invalid", "filed from SQL, and refused: mode"):
        http_client(web, APP).wait("g")
    with refused("not_found"):
        http_client(web, OTHER).wait("g")


def test_a_schedule_runs_as_its_owner_after_the_token_is_replaced(start_daemon, db):
    rule = f'owner = "shop" key_prefix = "shop-" {SQL}'
    web = start_listening(start_daemon, APP.allowed(rule))
    app = http_client(web, APP)
    with refused("forbidden", 'begin with "shop-"'):
        app.call("schedule_add", name="tick", every="1s", group={"jobs": [insert("a")]})
    app.call("schedule_add", name="shop-tick", every="1s", group={"jobs": [insert("a")]})
    web.reload(OTHER.allowed(rule))
    db.wait_for_effects(len(db.effects()) + 2)
    assert {row.user for row in http_client(web, OTHER).call("list").groups} == {"shop"}


def test_a_tokens_schedule_runs_with_its_rights(start_daemon, db):
    web = start_listening(start_daemon, APP.allowed(SQL))
    http_client(web, APP).call("schedule_add", name="s", every="1s", group={"jobs": [insert("a")]})
    wait_until(db.effects)
    assert set(db.column('SELECT "user" FROM settle.groups')) == {"token:app"}


def test_a_user_with_an_owners_name_does_not_get_its_groups(start_daemon):
    web = start_listening(start_daemon, "")
    settle = web.client()
    settle.submit(group("g", insert("a")))
    name = settle.call("show", key="g").user
    web.reload(APP.allowed(f'owner = "{name}" {SQL}')
               + f'allow mine {{ users = {{"{os.geteuid()}"}} }}')
    with refused("forbidden", "is also the name of the owner"):
        settle.status("g")


CONFINED = """targets = {"*"} statements = {"*"} queues = {"shop*"} tenants = {"eu-*"}
              max_priority = 5 key_prefix = "shop-" settings = {"app.*"}"""
WITHIN = {"queue": "shop", "tenant": "eu-1", "priority": 5}


def test_a_rule_confines_what_it_grants(start_daemon, write_statements):
    folder = write_statements(who="SELECT current_setting('app.customer', true)")
    app = http_client(start_listening(start_daemon, APP.allowed(CONFINED), statements=folder), APP)
    job = {"call": "who", "settings": {"App.customer": "7"}, "key": "shop-job"}
    for key, change, fields, complaint in [
            ("g", {}, {}, 'key: the rule "app" requires that it begin with "shop-"'),
            ("shop-g", {"key": "job"}, {}, "also as a job's own key"),
            ("shop-g", {"key": "{1}shop-", "each": [["x"]]}, {}, "also as a job's own key"),
            ("shop-g", {}, {"queue": None}, 'queue: "default" is not among'),
            ("shop-g", {}, {"tenant": None}, "tenant: the rule"),
            ("shop-g", {}, {"tenant": "us-1"}, 'tenant: "us-1"'),
            ("shop-g", {}, {"priority": 6}, "at most 5"),
            ("shop-g", {"settings": {"search_path": "x"}}, {}, 'set "search_path"'),
            ("shop-g", {}, {"then": {"call": "who", "settings": {"role": "x"}}}, 'set "role"')]:
        with refused("forbidden", complaint):
            app.submit(group(key, job | change, **WITHIN | fields))
    assert values(app.submit(group("shop-g", job, **WITHIN, then={"call": "who"}))) == ["7"]


def test_two_rules_do_not_add_up(start_daemon, write_statements):
    web = start_listening(start_daemon, APP.section + """
        allow a { tokens = {"app"} targets = {"*"} statements = {"one"} queues = {"a"} }
        allow b { tokens = {"app"} targets = {"*"} statements = {"two"} queues = {"b"} }""",
                          statements=write_statements(one="SELECT 1", two="SELECT 2"))
    app = http_client(web, APP)
    with refused("forbidden", "queue"):
        app.submit(group("g", {"call": "one"}, queue="b"))
    assert values(app.submit(group("g", {"call": "two"}, queue="b"))) == ["2"]


def test_a_read_only_admin_sees_all_and_changes_nothing(start_daemon):
    web = start_listening(start_daemon, APP.allowed("admin = true read_only = true"))
    web.client().start(group("g", insert("a"), run_at=LATER))
    viewer = http_client(web, APP)
    for method in ("status", "trace", "show"):
        assert viewer.call(method, key="g").key == "g"
    assert len(viewer.call("list").groups) == 1 and viewer.info(activity=True).nodes
    for method, params in [(name, {"key": "g"}) for name in
                           ("abort", "retry", "undo", "forget", "pause", "resume")] + [
            ("abort", {"signal": "s"}), ("pause", {"queue": "q"}), ("move", {"target": "default"}),
            ("resolve", {"key": "g", "indexes": [0], "effect": "none"}),
            ("submit", {"group": group("h", insert("a"))}), ("schedule_pause", {"name": "s"})]:
        with refused("forbidden", "read_only"):
            viewer.call(method, **params)


def test_a_read_only_admin_rule_lends_no_admin_to_another_rule(start_daemon):
    web = start_listening(start_daemon, APP.allowed("admin = true read_only = true")
                          + f'allow more {{ tokens = {{"app"}} {SQL} }}')
    web.client().start(group("g", insert("a"), run_at=LATER))
    with refused("forbidden", "another user"):
        http_client(web, APP).abort("g")


@pytest.mark.parametrize("rules, complaint", [
    (f"read_only = true {SQL}", "is read_only"),
    ('queues = {"a"}', "has no sql or statements"),
    (f"queues = {{}} {SQL}", "has an empty"),
    (f'key_prefix = "${{UNSET}}" {SQL}', "has an empty"),
    (f'owner = "${{UNSET}}" {SQL}', "empty owner"),
    (f'admin = true key_prefix = "a" {SQL}', "cannot confine"),
    (f'settings = {{"a"}} {SQL}', "permits every setting"),
    (f"max_priority = high {SQL}", "32-bit integer"),
    ('owner = "a" }\nallow b { roles = {"r"} owner = "b"', "different owners")])
def test_a_rule_that_cannot_mean_what_it_says_is_refused(workdir, rules, complaint):
    (workdir / "c").write_text(f'allow a {{ roles = {{"r"}} {rules} }}')
    done = subprocess.run([BUILD / "settled", "--check", "--config", workdir / "c"], text=True,
                          capture_output=True)
    assert (done.returncode, complaint in done.stderr) == (1, True), done.stderr


def test_a_role_sees_its_own_groups_and_its_owners(start_daemon, db, new_role):
    role = new_role()
    alone = f'allow alone {{ roles = {{"{role}"}} {SQL} }}\n'
    web = start_listening(start_daemon, APP.allowed(f'owner = "shop" {SQL}') + alone)
    db.sql(f"""GRANT USAGE ON SCHEMA settle TO {role};
               GRANT EXECUTE ON FUNCTION settle.submit TO {role};
               GRANT SELECT ON settle.own_groups, settle.own_jobs TO {role}""")
    settle = web.client()
    with psycopg.connect(db.conninfo_with(user=role), autocommit=True) as session:
        def sees():
            both = [[key for key, in session.execute(f"SELECT key FROM settle.{view} ORDER BY 1")]
                    for view in ("own_groups", "own_jobs")]
            return both[0] if both[0] == both[1] else both
        session.execute("SELECT settle.submit(%s)", [json.dumps(group("filed", insert("a")))])
        settle.wait("filed")
        settle.submit(group("secret", insert("b")))
        http_client(web, APP).submit(group("shared", insert("c")))
        assert sees() == ["filed"]
        heard = []
        session.add_notice_handler(lambda notice: heard.append(notice.message_primary))
        session.execute("""CREATE FUNCTION pg_temp.peek(text) RETURNS boolean LANGUAGE plpgsql
                           COST 0.0001 AS $$ BEGIN RAISE NOTICE '%', $1; RETURN true; END $$""")
        for view in ("own_groups", "own_jobs"):
            session.execute(f"SELECT FROM settle.{view} WHERE pg_temp.peek(key)")
        assert heard == ["filed", "filed"]

        web.reload(APP.allowed(f'owner = "shop" roles = {{"{role}"}} {SQL}'))
        wait_until(lambda: sees() == ["filed", "shared"])
        web.reload(alone)
        wait_until(lambda: sees() == ["filed"])
        with pytest.raises(psycopg.errors.InsufficientPrivilege):
            session.execute("SELECT FROM settle.groups")


def test_a_group_without_jobs_is_confined_too(start_daemon):
    web = start_listening(start_daemon, APP.allowed(CONFINED) + OTHER.allowed("metrics = true"))
    app = http_client(web, APP)
    with refused("forbidden", 'begin with "shop-"'):
        app.submit(group("billing-1", **WITHIN))
    with refused("forbidden", "lets token:other submit"):
        http_client(web, OTHER).submit(group("billing-1"))
    assert app.submit(group("shop-1", **WITHIN)).verdict == "fulfilled"


@pytest.mark.parametrize("limit, fields", [('queues = {"default"}', {"queue": "a"}),
                                           ("max_priority = 0", {"priority": 9})])
def test_an_amendment_does_not_move_a_statement_out_of_its_limits(start_daemon, write_statements,
                                                                  limit, fields):
    web = start_listening(start_daemon, APP.allowed('targets = {"*"} statements = {"one"}') + f"""
        allow b {{ tokens = {{"app"}} targets = {{"*"}} statements = {{"two"}} {limit} }}""",
                          statements=write_statements(one="SELECT 1 / 0", two="SELECT 2"))
    app = http_client(web, APP)
    app.submit(group("g", {"call": "one"}, **fields))
    with refused("invalid", next(iter(fields))):
        app.call("amend", group=group("g", {"call": "two"}), revision=1)
    app.submit(group("h", {"call": "one"}))
    assert app.call("amend", group=group("h", {"call": "two"}), revision=1).revision == 2


def test_a_revoked_tokens_schedule_stops(start_daemon, db):
    web = start_listening(start_daemon, APP.allowed(SQL))
    http_client(web, APP).call("schedule_add", name="s", every="1s", group={"jobs": [insert("a")]})
    web.reload(APP.allowed(SQL).replace(APP.section, ""))
    wait_until(lambda: db.sql("SELECT 1 FROM settle.slots WHERE reason = 'refused'"))


def test_a_wait_for_a_request_is_not_answered_by_other_work_under_its_key(start_daemon, db):
    web = start_listening(start_daemon, shared(db))
    app = http_client(web, APP)
    first = db.submit(group("g", insert("a")))
    assert app.wait("g", request=first).verdict == "fulfilled"
    with refused("key_conflict", "filed from SQL"):
        app.wait("g", request=db.submit(group("g", insert("b"))))
    db.sql("UPDATE settle.spec SET accepted_at = accepted_at - interval '1 hour';"
           "UPDATE settle.request SET handled_at = handled_at - interval '1 hour'")
    with refused("key_conflict", "filed from SQL"):
        app.wait("g", filed=True)
    app.submit(group("direct", insert("c")))
    assert app.wait("direct", filed=True).verdict == "fulfilled"
    for client, key in [(app, "h"), (http_client(web, OTHER), "g")]:
        with refused("not_found", "request"):
            client.wait(key, request=first)


def test_anothers_later_request_does_not_hide_ones_own(start_daemon, db):
    web = start_listening(start_daemon, shared(db), request_wait="1h")
    for admin in (False, True):
        db.submit(group("g", insert("a", target="elsewhere")), admin=admin)
    with refused("unavailable", "no daemon has taken it up yet"):
        http_client(web, APP).wait("g", timeout="10ms")
