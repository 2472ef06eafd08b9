"""`actions`, `counts`, and the filters and members that find what needs a person."""

from support.groups import fails, group, insert, undoable
from support.process import wait_until
from support.rpc import refused
from support.web import Token, http_client, start_listening

ALICE, BOB, OTHER = Token("alice"), Token("bob"), Token("other")
SQL = 'targets = {"*"} sql = true'
TEAM = (ALICE.allowed(f'owner = "shop" {SQL}') + BOB.allowed(f'owner = "shop" {SQL}')
        + OTHER.allowed(SQL))
LATER = "2999-01-01T00:00:00Z"


def record(client, **about):
    return [(action.caller, action.method, action.subject)
            for action in reversed(client.call("actions", **about).actions)]


def test_the_record_names_the_caller_and_leaves_out_what_changed_nothing(start_daemon):
    site = start_listening(start_daemon, TEAM)
    alice, bob, other = (http_client(site, token) for token in (ALICE, BOB, OTHER))
    alice.start(group("g", insert("a"), run_at=LATER))
    alice.call("schedule_add", name="s", cron="@yearly", group={"jobs": []})
    for method, params in [("abort", {"key": "g"}), ("schedule_pause", {"name": "s"}),
                           ("schedule_run", {"name": "s"}), ("actions", {"key": "g"})]:
        with refused("forbidden"):
            other.call(method, **params)
    bob.abort("g")
    alice.wait("g")
    for method in ("abort", "pause", "resume"):
        alice.call(method, key="g")
    for _ in range(2):
        alice.call("retry", key="g", round=1, wait="accepted")
        bob.call("schedule_run", name="s", request_id="once")
    expected = [("token:bob", "abort", "g"), ("token:alice", "retry", "g"),
                ("token:bob", "schedule_run", "s")]
    assert record(alice) == record(site.client()) == expected
    assert record(other) == record(other, schedule="s") == []
    assert record(bob, key="g") == expected[:2]
    assert bob.info().caller == {"name": "token:bob", "user": "shop", "reads": "own",
                                 "changes": "own"}


def test_counts_add_up_over_daemons_and_keep_to_the_callers_own(start_daemon):
    first, second = (start_listening(start_daemon, TEAM) for _ in range(2))
    many = {"sql": "SELECT $1::int", "each": [[n] for n in range(100)], "batch": 10}
    http_client(first, ALICE).submit(group("g", many))
    http_client(second, BOB).submit(group("h", insert("a"), fails(), concurrency=1))
    http_client(second, OTHER).submit(group("i", insert("b")))

    def sums(client):
        steps = client.call("counts", step="2m", count=3).steps
        assert len(steps) == 3 and steps[0].mean_wait_ms is None
        return [sum(step[name] for step in steps)
                for name in ("fulfilled", "rejected", "failed_groups")]
    admin = first.client()
    wait_until(lambda: sums(admin) == [102, 1, 1])
    assert (sums(http_client(first, BOB)), sums(http_client(first, OTHER))) == ([101, 1, 1],
                                                                                [1, 0, 0])
    assert any(step.mean_wait_ms for step in admin.call("counts").steps)
    for params, complaint in [({"step": "90s"}, "whole number"), ({"step": "1d"}, "7 days")]:
        with refused("invalid", complaint):
            admin.call("counts", **params)


def test_list_finds_what_is_still_applied(settle, db):
    db.sql("CREATE TABLE divisor AS SELECT 0 AS n")
    stuck = insert("c", undo={"sql": "SELECT 1 / n FROM divisor"})
    for key, first in [("kept", insert("a")), ("undone", undoable("b")), ("stuck", stuck)]:
        settle.submit(group(key, first, fails(), concurrency=1))

    def keys(**filters):
        return [found.key for found in settle.call("list", **filters).groups]
    assert (keys(applied=True), keys(applied=False)) == (["stuck", "kept"], ["undone"])
    assert (keys(undo_failed=True), keys(undo_failed=False)) == (["stuck"], ["undone", "kept"])
    db.sql("UPDATE divisor SET n = 1")
    settle.call("undo", key="stuck")
    assert keys(undo_failed=True) == []


def test_show_can_leave_out_the_rows(settle):
    settle.submit(group("g", {"sql": "SELECT $1::int", "each": [[1], [2]]}, priority=3))
    shown = settle.call("show", key="g", without_rows=True)
    assert shown.group == group("g", {"sql": "SELECT $1::int"}, priority=3)
    assert shown.entries[0].row_count == 2


def test_round_and_revision_keep_a_repair_to_what_its_caller_saw(settle):
    cut_off = {"sql": "SELECT pg_sleep(60)", "transactional": False, "timeout": "20ms"}
    finding = {"key": "g", "indexes": [0], "effect": "none", "round": 1}
    settle.submit(group("g", cut_off))
    for _ in range(2):
        settle.call("resolve", **finding)
    assert len(record(settle)) == 1
    settle.call("amend", group=group("g", cut_off | {"sql": "SELECT pg_sleep(61)"}), revision=1)
    with refused("wrong_state", "revision 2, not 1"):
        settle.call("retry", key="g", round=1, revision=1)
    assert settle.call("retry", key="g", round=1, revision=2).counts.unknown == 1
    with refused("wrong_state", "round 2, not 1"):
        settle.call("resolve", **finding)
