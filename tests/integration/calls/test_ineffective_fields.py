"""A field that could not take effect is refused, unless its group has been accepted already."""

import json

import pytest

from support import APPLIED, group, insert, outcomes, refused

SET = {"sql": "SET search_path = nowhere"}

IDLE = [
    ("concurrency: ", [insert("a")], {"atomic": True, "concurrency": 1}),
    ("rate: ", [insert("a")], {"atomic": True, "rate": 5}),
    ("on_verdict: ", [insert("a")], {"atomic": True, "on_verdict": "continue"}),
    ("max_failures: ", [insert("a")], {"max_failures": 2}),
    ("jobs[0].retry: ", [insert("a", transactional=False, retry={"attempts": 3})], {}),
    ("jobs[0].retry.on: ", [insert("a", retry={"on": ["timeout"]})], {}),
    ("jobs[0].retry.backoff: ", [insert("a", retry={"backoff": "2s", "max_backoff": "1s"})], {}),
    ("jobs[0].settings: ", [insert("a", settings={"work_mem": "5MB", "WORK_MEM": "6MB"})], {}),
    ("jobs[0].sql: a SET", [SET, insert("a")], {}),
    ("jobs[0].sql: a SET", [{"sql": "SELECT set_config('role', 'x', false)"}, insert("a")], {}),
    ("jobs[0].sql: a SET", [SET | {"read_only": True}, insert("a")], {"atomic": True}),
    ("jobs[0].sql: a SET", [SET, insert("a", settings={"search_path": "x"})], {"atomic": True}),
    ("jobs[0].script: a SET", [{"script": "SET a.b = 1; RESET ALL"}, insert("a")], {}),
]


def test_each_is_refused_and_leaves_its_key_free(settle, db):
    for cause, jobs, fields in IDLE:
        for method in ("submit", "check"):
            with refused("invalid", cause):
                settle.call(method, group=group("g", *jobs, **fields))
    assert (settle.call("list").groups, db.effects()) == ([], [])


def test_one_is_no_reason_to_refuse_a_replay(settle, db):
    settle.submit(group("g", insert("a"), atomic=True))
    again = group("g", insert("a"), atomic=True, concurrency=1)
    assert settle.submit(again).replayed
    assert settle.call("check", group=again).existing == "same"
    assert db.effects() == ["a"]


def test_a_group_that_was_stored_with_them_still_runs(settle, db):
    stored = group("g", insert("a", transactional=False, retry={"attempts": 3}), max_failures=2)
    settle.call("pause", queue="default")
    settle.start(group("g", insert("a", transactional=False)))
    db.sql("UPDATE settle.spec SET document = %s", json.dumps(stored).encode())
    settle.call("resume", queue="default")
    report = settle.submit(stored)
    assert (report.replayed, report.differs, outcomes(report)) == (True, [], [APPLIED])


def test_the_same_fields_are_taken_where_they_have_an_effect(settle):
    bare = {"transactional": False}
    report = settle.submit(group(
        "g", insert("a", retry={"attempts": 1}, **bare),
        insert("b", retry={"attempts": 2}, undo=insert("undo b"), **bare),
        insert("c", retry={"on": ["timeout"]}, timeout="1h"), max_failures=2, in_order=True))
    assert outcomes(report) == [APPLIED] * 3
    shown = settle.submit(group("h", SET, {"script": "SET search_path = a; SELECT"},
                                {"sql": "SHOW search_path"}, atomic=True))
    assert shown.jobs[2].result.rows == [["nowhere"]]


@pytest.mark.parametrize("wait", [{"wait": "accepted"}, {"timeout": "0s"}])
def test_abort_on_disconnect_needs_a_wait(settle, wait):
    with refused("invalid", "abort_on_disconnect: "):
        settle.submit(group("g", insert("a")), abort_on_disconnect=True, **wait)


def test_an_atomic_group_takes_no_pace_later_either(settle, db):
    with db.hold_lock(1):
        settle.start(group("running", insert("a", lock=1), atomic=True))
        settle.start(group("later", insert("b"), atomic=True, run_at="2999-01-01T00:00:00Z"))
        for key in ("running", "later"):
            with refused("invalid", "concurrency: "):
                settle.call("resume", key=key, concurrency=2)


def test_a_lone_set_on_the_command_line_is_refused_with_the_way_out(cli, db):
    command = ("run", "-k", "g", "-c", "SET search_path = public", "-c", "SELECT effect('a')")
    assert "--set NAME=VALUE" in cli(*command, expect=2).stderr
    assert db.effects() == []
    cli(*command, "--atomic", expect=0)
