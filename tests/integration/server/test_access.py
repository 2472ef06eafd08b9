"""Allow rules, with real Unix users and database roles."""

import pytest

from support import fails, group, insert, refused, target, wait_until
from support.lines import exchange, request
from support.users import NEEDS_ROOT, SOCKET_GROUP, connect_as

pytestmark = NEEDS_ROOT

ALICE, BOB, CAROL, ADMIN, STRANGER = range(61001, 61006)
CALLERS = 61101

RULES = f"""
allow writers {{ users = {{{ALICE}, {BOB}}} targets = {{"default"}} sql = true }}
allow callers {{ groups = {{{CALLERS}}} targets = {{"default"}} statements = {{"app_*"}} }}
allow admins {{ users = {{{ADMIN}}} admin = true }}
"""


@pytest.fixture
def start_guarded(start_daemon, write_statements):
    folder = write_statements(app_add="SELECT effect($1)", secret="SELECT effect($1)",
                              app_walk="SELECT FROM effects WHERE {chunk}")
    return lambda config=RULES: start_daemon(config=config, statements=folder,
                                             socket_group=SOCKET_GROUP)


@pytest.fixture
def guarded(start_guarded):
    return start_guarded()


def call(name, effect="called", **fields):
    return {"call": name, "params": [effect], **fields}


def test_without_rules_the_sockets_group_may_do_everything_and_others_nothing(start_guarded):
    daemon = start_guarded("")
    with pytest.raises(PermissionError):
        connect_as(daemon, STRANGER, groups=[])
    connect_as(daemon, ALICE).submit(group("a", insert("a")))
    daemon.client().submit(group("r", insert("r")))
    bob = connect_as(daemon, BOB)
    assert {g.key: g.user for g in bob.call("list").groups} == {"a": str(ALICE), "r": "root"}
    assert bob.call("pause", queue="q").paused


def test_whom_no_rule_names_gets_only_plain_info_even_root(guarded):
    calls = {"submit": {"group": group("g")}, "check": {"group": group("g")}, "list": {},
             "watch": {}, "reconcile": {"correlation_ids": ["x"]}, "info": {"activity": True},
             "resolve": {"key": "g", "indexes": [0], "effect": "none"}, "abort": {"signal": "s"}}
    calls |= {method: {"key": "g"}
              for method in ("wait", "status", "retry", "undo", "pause", "resume", "trace",
                             "forget", "show")}
    for client in (connect_as(guarded, STRANGER), guarded.client()):
        assert client.info().healthy
        for method, params in calls.items():
            with refused("forbidden", "no allow rule names"):
                client.call(method, **params)


def test_a_caller_of_named_statements_has_no_way_to_raw_sql(guarded, db):
    carol = connect_as(guarded, CAROL, [SOCKET_GROUP, CALLERS])
    for naming, document in {
        "jobs[1].sql": group("g", call("app_add"), insert("raw")),
        "jobs[0].script": group("g", {"script": "SELECT effect('raw')"}),
        "jobs[0].call": group("g", call("secret")),
        "jobs[0].settings": group("g", call("app_add", settings={"search_path": "public"})),
        "jobs[0].undo": group("g", call("app_add", undo=insert("raw"))),
        'call "secret"': group("g", call("app_add", undo=call("secret"))),
        "hold_while": group("g", call("app_add"), hold_while="SELECT effect('raw') = ''"),
        "raw SQL": group("g", insert("x" * 200_000)),
    }.items():
        with refused("forbidden", naming):
            carol.submit(document)
        with refused("forbidden", naming):
            carol.call("check", group=document, prepare=True)
    report = carol.submit(group("g", call("app_add", undo=call("app_add", "undone"))))
    assert (report.verdict, report.replayed) == ("fulfilled", False)
    assert db.effects() == ["called"]


def test_a_primary_group_counts_and_so_does_the_last_of_many(guarded):
    many = [SOCKET_GROUP, *range(60000, 60100), CALLERS]
    for client in (connect_as(guarded, CAROL, primary=CALLERS), connect_as(guarded, CAROL, many)):
        assert client.submit(group("g", call("app_add"))).verdict == "fulfilled"


def test_grants_of_different_rules_do_not_add_up_across_targets(start_guarded, new_db):
    scratch = new_db()
    daemon = start_guarded(target("scratch", scratch.conninfo) + f"""
        allow a {{ users = {{{ALICE}}} targets = {{"scr*"}} sql = true }}
        allow b {{ users = {{{ALICE}}} targets = {{"default"}} statements = {{"*"}} }}""")
    alice = connect_as(daemon, ALICE)
    for job, where in [(insert("a"), "default"), (insert("a", targets=["*"]), "default"),
                       (call("secret", target="scratch"), "scratch")]:
        with refused("forbidden", f'on target "{where}"'):
            alice.submit(group("g", job))
    assert alice.submit(group("g", insert("a", target="scratch"), call("secret"))).settled
    assert scratch.effects() == ["a"]


@pytest.mark.parametrize("running", [True, False])
def test_one_user_cannot_read_attach_to_stop_or_reconcile_anothers_work(guarded, db, running):
    alice, bob = connect_as(guarded, ALICE), connect_as(guarded, BOB)
    document = group("g", insert("first"), insert("second", lock=1), correlation_id="alices",
                     signals=["stop"], concurrency=1)
    with db.hold_lock(1) as release:
        alice.submit(document, wait="accepted")
        db.wait_for_waiter(1)
        if not running:
            release(1)
            alice.wait("g")
        calls = {method: {"key": "g"} for method in
                 ("wait", "status", "abort", "retry", "undo", "pause", "resume", "trace")}
        calls["resolve"] = {"key": "g", "indexes": [0], "effect": "none"}
        calls["submit"] = {"group": document}
        for method, params in calls.items():
            error = exchange(bob, request(method, **params)).error
            assert error.data.code in ("forbidden", "not_found", "key_conflict"), method
            assert "alices" not in error.message
        assert bob.call("abort", signal="stop") == {"groups": 0}
        assert bob.call("list").groups == []
        assert not exchange(bob, request("list", user=str(ALICE))).get("result", {}).get("groups")
        found = bob.call("reconcile", correlation_ids=["alices", "alices/0"])
        assert (found.jobs, found.not_found) == ([], ["alices", "alices/0"])
        activity = bob.info(activity=True)
        assert (activity.running, activity.waiting) == ([], [])
    assert alice.wait("g").verdict == "fulfilled"
    assert len(alice.call("reconcile", correlation_ids=["alices"]).jobs) == 2
    assert alice.submit(group("later", insert("a"), signals=["stop"])).verdict == "fulfilled"


def test_an_admin_reaches_all_groups_and_queues_but_runs_only_what_is_granted(guarded, db):
    alice, admin = connect_as(guarded, ALICE), connect_as(guarded, ADMIN)
    for method, params in [("pause", {"queue": "q"}), ("resume", {"queue": "q"}),
                           ("reconcile", {})]:
        with refused("forbidden", "needs admin"):
            alice.call(method, **params)
        admin.call(method, **params)
    with refused("forbidden", "raw SQL"):
        admin.submit(group("mine", insert("a")))
    with db.hold_lock(1):
        alice.submit(group("g", insert("a", lock=1)), wait="accepted")
        assert [g.user for g in admin.call("list").groups] == [str(ALICE)]
        admin.abort("g")
        assert alice.wait("g").reason.code == "aborted"


def test_a_watch_shows_only_ones_own_groups_and_follows_a_reload(guarded):
    alice, bob, admin = (connect_as(guarded, user) for user in (ALICE, BOB, ADMIN))
    for client in (bob, admin):
        client.call("watch", events=["settled"])
    alice.submit(group("alices", fails()))
    bob.submit(group("bobs"))
    assert bob.next_event().key == "bobs"
    assert [admin.next_event().key for _ in range(2)] == ["alices", "bobs"]

    guarded.reload(f"allow demoted {{ users = {{{ALICE}, {ADMIN}}} }}")
    alice.submit(group("unseen"))
    admin.submit(group("own"))
    assert admin.next_event().key == "own"
    with refused("forbidden"):
        bob.status("bobs")


def test_rules_apply_to_database_roles_that_submit_from_sql(start_guarded, db):
    def submitted(key, job):
        db.submit(group(key, job))
        return wait_until(lambda: db.column(
            "SELECT to_jsonb(r)::text FROM settle.requests r WHERE key = %s AND state <> 'pending'",
            key), "the request to be taken up")[0]

    daemon = start_guarded()
    assert f"no allow rule names role:{db.role}" in submitted("unnamed", call("app_add"))
    daemon.reload(RULES + f"""
        allow role {{ roles = {{"{db.role}"}} targets = {{"*"}} statements = {{"app_*"}} }}""")
    assert "raw SQL" in submitted("raw", insert("raw"))
    submitted("named", call("app_add"))
    admin = connect_as(daemon, ADMIN)
    assert admin.wait("named").verdict == "fulfilled"
    assert [g.user for g in admin.call("list").groups] == [f"role:{db.role}"]
    assert db.effects() == ["called"]


def test_another_users_job_key_is_a_conflict_that_tells_nothing(start_guarded, db):
    daemon = start_guarded(RULES + 'allow root { users = {0} targets = {"*"} sql = true'
                                   ' admin = true }')
    alice, bob = connect_as(daemon, ALICE), connect_as(daemon, BOB)
    alice.submit(group("a", insert("hers", key="k"), correlation_id="her-id"))
    errors = [bob.submit(group(effect, insert(effect, key="k"))).jobs[0].error
              for effect in ("hers", "his")]
    assert [(e.code, e.message) for e in errors] == [
        ("key_conflict", 'job key "k" belongs to another user')] * 2
    # A group that is adopted later is still known to be an admin's.
    daemon.client().call("pause", queue="q")
    daemon.client().start(group("r", insert("hers", key="k"), queue="q"))
    daemon.client().call("resume", queue="q")
    for report in (daemon.client().wait("r"), alice.submit(group("b", insert("hers", key="k")))):
        assert (report.jobs[0].replayed, report.jobs[0].result.rows) == (True, [["hers"]])

    db.sql("UPDATE settle.job_key SET owner = NULL")
    job = bob.submit(group("ownerless", insert("hers", key="k"))).jobs[0]
    assert (job.replayed, job.result, db.effects()) == (True, None, ["hers"])


def test_a_group_is_forgotten_by_its_owner_or_an_admin_and_stays_the_owners(guarded):
    alice, bob = connect_as(guarded, ALICE), connect_as(guarded, BOB)
    for key, forgetter in [("one", alice), ("two", connect_as(guarded, ADMIN))]:
        alice.submit(group(key, insert("a")))
        with refused("forbidden"):
            bob.call("forget", key=key)
        assert alice.status(key).erased is None
        assert forgetter.call("forget", key=key).erased == "forgotten"
        for method, params in [("status", {"key": key}),
                               ("submit", {"group": group(key, insert("a"))})]:
            with refused("forbidden"):
                bob.call(method, **params)


def test_amending_needs_the_rights_of_the_new_text_and_the_group(guarded, db):
    carol = connect_as(guarded, CAROL, [SOCKET_GROUP, CALLERS])
    later = {"run_at": "2999-01-01T00:00:00Z"}
    carol.start(group("g", call("app_add"), **later))
    raw = {"sql": "SELECT effect($1)", "params": ["called"]}
    for entry in raw, call("secret"), call("app_add", undo=raw):
        with refused("forbidden"):
            carol.call("amend", group=group("g", entry), revision=1)
    for source in {"query": "TABLE effects"}, {"table": {"name": "effects"}}:
        with refused("forbidden", next(iter(source))):
            carol.submit(group("other", {"call": "app_walk", **source}))
    with refused("forbidden", "raw SQL"):
        carol.call("migrations", targets=["*"])
    alice = connect_as(guarded, ALICE)
    calls = {"amend": {"group": group("g", raw), "revision": 1}, "show": {"key": "g"}}
    for method, params in calls.items():
        with refused("forbidden"):
            alice.call(method, **params)
    assert "SELECT" not in str(carol.call("show", key="g"))
    assert connect_as(guarded, ADMIN).call("show", key="g").entries[0].sql == "SELECT effect($1)"
    assert carol.status("g").revision == 1
