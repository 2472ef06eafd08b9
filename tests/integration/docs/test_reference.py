"""The reference pages name all that the daemon takes and gives, and their limits hold."""

import re

import pytest

from support import ROOT, RpcError, fails, group, insert, undoable
from support.lines import MIB, line, request
from support.rpc import parse
from support.tables import backfill, make_items

METHODS = ["submit", "wait", "status", "abort", "retry", "undo", "resolve", "pause", "resume",
           "reconcile", "list", "watch", "trace", "check", "info", "forget", "amend", "move",
           "show", "migrations", "actions", "counts"]


def words_of(*pages):
    text = "".join((ROOT / "docs" / page).read_text() for page in pages)
    spans = re.findall(r"`[^`]+`", text.replace("```", "`"))
    return set(re.findall(r"\w+", " ".join(spans)))


def members(value):
    if isinstance(value, dict):
        return set(value).union(*map(members, value.values()))
    return set().union(*map(members, value)) if isinstance(value, list) else set()


def test_every_parameter_of_every_method_is_documented(settle):
    for method in METHODS:
        with pytest.raises(RpcError) as caught:
            settle.call(method, no_such_member=1)
        taken = caught.value.message.split(f"{method} takes ")[1].split(", ")
        assert {method, *taken} - words_of("protocol.md") == set()


def test_the_methods_of_schedules_are_documented(settle):
    documented = words_of("schedules.md")
    for verb in "add list show pause resume run backfill remove next".split():
        with pytest.raises(RpcError) as caught:
            settle.call(f"schedule_{verb}", no_such_member=1)
        assert {f"schedule_{verb}", *caught.value.message.split(" takes ")[1].split(", ")} <= (
            documented)
    results = [settle.call("schedule_add", name="s", cron="@daily", group={"jobs": []}),
               settle.call("schedule_backfill", name="s", **{"from": "2d"}),
               settle.call("schedule_pause", name="s"), settle.call("schedule_list"),
               settle.call("schedule_show", name="s"), settle.call("schedule_remove", name="s")]
    assert members(results) - documented == {"jobs"}


def test_every_member_of_every_result_is_documented(settle, db):
    saga = group("saga", undoable("a"), {"sql": "DO $$ BEGIN RAISE NOTICE 'n'; END $$"}, fails(),
                 concurrency=1, correlation_id="req")
    make_items(db, 1)
    with db.hold_lock(1):
        settle.start(group("running", insert("r", lock=1)))
        settle.start(group("later", insert("l"), run_at="2999-01-01T00:00:00Z"))
        reports = [settle.submit(saga), settle.submit(group("any", fails(), mode="any")),
                   settle.status("later"), settle.submit(backfill("table"))]
        settle.call("amend", group=group("later", undoable("l", timeout="1s")), revision=1)
        results = [settle.call("trace", key="saga"), settle.call("list"),
                   settle.call("check", group=saga, prepare=True), settle.info(activity=True),
                   settle.call("reconcile", correlation_ids=["req"]),
                   settle.call("check", group=backfill("table"), prepare=True),
                   settle.call("show", key="later"), settle.call("show", key="table"),
                   settle.call("migrations", targets=["default"]).targets,
                   settle.call("pause", queue="q"), settle.call("abort", signal="s"),
                   settle.call("actions"), settle.call("counts")]
    assert members(reports) - words_of("groups.md") == set()
    assert members(results) - words_of("groups.md", "protocol.md") == set()


def test_a_page_ends_before_16_mib(settle):
    rows = {"sql": "SELECT repeat('x', $1)", "each": [[1000000]] * 18}
    settle.write(line(request("submit", group=group("g", rows))))
    answer = settle.read_line()
    first = parse(answer).result
    assert 15 * MIB < len(answer) <= 16 * MIB
    rest = settle.status("g", offset=first.next_offset)
    assert [job.index for job in first.jobs + rest.jobs] == list(range(18))
    assert rest.next_offset is None
