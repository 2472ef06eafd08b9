"""`then`, `catch` and `finally`."""

import json

import pytest

from support import fails, group, insert, refused, target, undoable
from support.users import NEEDS_ROOT, SOCKET_GROUP, connect_as

ALL = {kind: {"sql": f"SELECT effect('{kind} ' || $1 || ' ' || $2)"}
       for kind in ("then", "catch", "finally")}


def followed(settle, db, report):
    """The effects of the report's follow-ups, once they have settled."""
    assert report.follow_ups == settle.status(report.key).follow_ups
    return [settle.wait(key).jobs[0].result.rows[0][0] for key in report.follow_ups]


def test_each_ending_has_its_follow_ups(settle, db):
    lost = {"sql": "SELECT fail('x')", "transactional": False}
    for key, jobs, mode, expected in [
            ("ok", [insert("a")], "all", ["then ok fulfilled", "finally ok fulfilled"]),
            ("bad", [fails()], "all", ["catch bad rejected", "finally bad rejected"]),
            ("some", [fails(), insert("a")], "all_settled",
             ["catch some fulfilled", "finally some fulfilled"]),
            ("lost", [lost], "all", ["catch lost rejected", "finally lost rejected"]),
            ("none", [], "all", ["then none fulfilled", "finally none fulfilled"])]:
        assert followed(settle, db, settle.submit(group(key, *jobs, mode=mode, **ALL))) == expected
    effects = db.effects()
    assert followed(settle, db, settle.submit(group("ok", insert("a"), **ALL)))
    assert db.effects() == effects


def test_a_statement_gets_what_it_uses(settle, db):
    chosen = {"sql": "SELECT effect($1 || $2)", "params": ["round ", {"$group": "round"}]}
    report = settle.submit(group("é" * 127, insert("a"), fails(), concurrency=1, catch=chosen,
                                 **{"finally": {"sql": "SELECT effect($3) -- $1"}}))
    round_, counts = followed(settle, db, report)
    assert round_ == "round 1" and json.loads(counts) == report.counts


def test_each_round_has_its_own_and_an_undo_is_no_failure(settle, db):
    settle.submit(group("g", undoable("a"), **ALL))
    assert followed(settle, db, settle.call("undo", key="g")) == ["finally g rejected"]
    assert followed(settle, db, settle.call("retry", key="g"))[0] == "then g fulfilled"


def test_it_runs_only_once_the_undos_have_ended(settle, db):
    with db.hold_lock(1):
        settle.start(group("g", undoable("a", undo_lock=1), fails(), concurrency=1, **ALL))
        db.wait_for_waiter(1)
        settle.run_another_group()
        assert (db.effects(), settle.status("g").follow_ups) == (["a"], [])
    assert len(followed(settle, db, settle.wait("g"))) == 2


@pytest.mark.parametrize("action", ["drop", "drop_reply"])
def test_a_lost_settlement_leaves_one_follow_up(start_daemon, proxy, db, action):
    daemon = start_daemon(proxy.conninfo(db))
    trap = proxy.trap(action, "writer", b"g:then:1")
    daemon.client().start(group("g", insert("a"), then=ALL["then"]))
    trap.wait()
    settle = daemon.kill_and_restart()
    followed(settle, db, settle.wait("g"))
    assert db.effects() == ["a", "then g fulfilled"]


def test_it_runs_where_the_jobs_do_unless_it_says_otherwise(start_daemon, db, other):
    settle = start_daemon(config=target("other", other.conninfo)).client()
    report = settle.submit(group("g", insert("a", target="other"), then=ALL["then"],
                                 **{"finally": ALL["finally"] | {"target": "default"}}))
    followed(settle, db, report)
    assert (other.effects(), db.effects()) == (["a", "then g fulfilled"], ["finally g fulfilled"])
    with refused("invalid", "then.target: must name the one target"):
        settle.submit(group("two", insert("a", target="*"), then=ALL["then"]))


def test_a_mistake_is_refused_before_the_work_runs(settle, db):
    for then, cause in [({}, "then: has no statement"), ({"sql": "COMMIT"}, "then.sql"),
                        ({"sql": "SELECT $4"}, "beyond $3"), ({"call": "x"}, "then.call"),
                        ({"sql": "SELECT $2", "params": [1, 2]}, "does not use $1"),
                        ({"sql": "SELECT $1", "params": [{"$group": "x"}]}, "one of \"key\""),
                        ({"sql": "SELECT 1", "undo": {}}, "undo"), ("SELECT 1", "then")]:
        with refused("invalid", cause):
            settle.submit(group("g", insert("a"), then=then))
    settle.submit(group("g", insert("a"), then=ALL["then"]))
    with refused("key_conflict", "the follow-up \"then\""):
        settle.submit(group("g", insert("a")))
    assert settle.submit(group("g", insert("a"),
                               then=ALL["then"] | {"timeout": "1s"})).differs == ["then"]
    with refused("invalid", "then"):
        settle.call("amend", group=group("g", insert("a"), then=ALL["then"] | {"timeout": "1s"}))


def test_one_whose_group_could_not_be_stored_is_refused(settle, db):
    with refused("too_large", "then: its group would be longer"):
        settle.submit(group("g", insert("a"), then={"sql": "SELECT 1" + "\f" * 50000 + " "}))
    for depth in 60, 61:
        param = json.loads("[" * depth + "1" + "]" * depth)
        db.submit(group(f"g{depth}", then={"sql": "SELECT $1::text", "params": [param]}))
    db.wait_for_requests()
    assert db.column("SELECT state FROM settle.requests ORDER BY id") == ["accepted", "refused"]
    assert followed(settle, db, settle.wait("g60"))


def test_its_key_cannot_be_taken_beforehand(settle, db):
    with db.hold_lock(1):
        group_id = settle.start(group("g", insert("a", lock=1), then=ALL["then"])).correlation_id
        settle.submit(group("g:then:1:" + group_id[-12:], insert("other")))
    assert followed(settle, db, settle.wait("g")) == ["then g fulfilled"]


def test_a_dry_run_fails_if_one_would(cli):
    broken = ["--then", "INSERT INTO nothing VALUES (1)"]
    for command in ["check"], ["repeat", "-k", "g", "--dry-run"]:
        assert "would fail" in cli(*command, "-c", "DELETE FROM effects", *broken, expect=2).stderr


@NEEDS_ROOT
def test_it_needs_the_rights_of_a_job_and_keeps_its_text(start_daemon, write_statements, db):
    daemon = start_daemon(config='allow a { users = {61001} targets = {"*"} statements = {"*"} }',
                          statements=write_statements(add="SELECT effect($1, $2)",
                                                      note="SELECT effect('first ' || $2)"),
                          socket_group=SOCKET_GROUP)
    settle = connect_as(daemon, 61001)
    job = {"call": "add", "params": ["a", 1]}
    with refused("forbidden", "then.sql"):
        settle.submit(group("g", job, then=ALL["then"]))
    with db.hold_lock(1):
        settle.start(group("g", job, then={"call": "note"}))
        write_statements(note="SELECT effect('second')")
        daemon.kill_and_restart()
    settle = connect_as(daemon, 61001)
    report = settle.wait("g")
    assert followed(settle, db, report) == ["first fulfilled"]
    assert "effect" not in json.dumps(settle.call("show", key=report.follow_ups[0]))


def test_the_command_waits_for_them_and_tells_of_a_failure(cli, db):
    result = cli("run", "-k", "g", "-c", "SELECT 1", "--then", "SELECT fail($1)", "--finally",
                 "SELECT effect(current_setting('app.x'))", "--set", "app.x=set", expect=3)
    assert "P0001: g" in result.stderr and "is applied" in result.stdout
    assert db.effects() == ["set"]


def test_a_private_daemon_runs_them(private, db):
    private("run", "-k", "g", "-c", "SELECT fail('x')", "--catch", "SELECT effect($2)", expect=1)
    assert db.effects() == ["rejected"]
