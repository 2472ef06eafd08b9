"""Pairs of groups, the second after the first, each with follow-ups and a webhook."""

import collections
import time

from support import wait_until

from .clients import STUCK_S, Stuck
from .world import TARGETS

MARK = "INSERT INTO marks VALUES ($1, $2)"
FOLLOW_UPS = {kind: {"sql": f"INSERT INTO marks VALUES ($1, '{kind} ' || $2)"}
              for kind in ("then", "catch", "finally")}


def _settled(caller, key):
    deadline = time.monotonic() + 4 * STUCK_S
    while not (report := caller.call("wait", key=key, timeout="200ms")).settled:
        if report.paused:
            caller.call("resume", key=key, limit=0)
        if time.monotonic() > deadline:
            raise Stuck(f"{key} does not get on: {report}")
    return report


def _submit(caller, key, **fields):
    target = caller.chance.choice(TARGETS)
    jobs = [{"sql": MARK, "params": [key, "job"], "target": target}]
    if caller.chance.random() < 0.3:
        jobs = [{"sql": "SELECT 1 / 0", "target": target}]
    caller.switch_daemon()
    caller.call("submit", wait="accepted", group={"key": key, "jobs": jobs, "webhooks": ["hook"],
                                                  **FOLLOW_UPS, **fields})


def feed(caller, ending):
    """Returns each pair's two reports, and those of the follow-ups by their keys."""
    pairs, followed = [], {}
    while not ending.is_set():
        keys = f"first-{len(pairs)}", f"second-{len(pairs)}"
        _submit(caller, keys[0])
        _submit(caller, keys[1], after=[keys[0]])
        pairs.append([_settled(caller, key) for key in keys])
        followed |= {key: _settled(caller, key) for r in pairs[-1] for key in r.follow_ups}
    return pairs, followed


def _check_marks(report, followed, marks):
    due = ["then" if report.verdict == "fulfilled" else "catch", "finally"]
    if [key.split(":")[1] for key in report.follow_ups] != due:
        yield "lost", f"{report.key} is {report.verdict}, and followed by {report.follow_ups}"
    expected = collections.Counter(["job"] * report.counts.applied + [
        f"{key.split(':')[1]} {report.verdict}" for key in report.follow_ups
        if followed[key].counts.applied])
    if marks != expected:
        yield "doubled" if marks - expected else "false", f"{report.key} has left {marks}"


def check(world, pairs, followed):
    marks = collections.defaultdict(collections.Counter)
    for database in world.databases.values():
        for key, what in database.sql("TABLE marks"):
            marks[key][what] += 1
    for first, second in pairs:
        cancelled = second.reason is not None and second.reason.code == "dependency"
        if cancelled != (first.verdict == "rejected"):
            yield "broken", f"{first.key} is {first.verdict}, and the next has {second.reason}"
        for report in first, second:
            yield from _check_marks(report, followed, marks[report.key])
    home = world.databases["default"]
    world.endpoint.status = 200
    wait_until(lambda: home.value("SELECT backlog = 0 FROM settle.webhooks"), "the deliveries",
               4 * STUCK_S)
    told = sorted((event.data.key, event.data.verdict) for event in world.endpoint.taken())
    if told != sorted((report.key, report.verdict) for pair in pairs for report in pair):
        yield "lost", f"{len(told)} events with ids of their own, for {2 * len(pairs)} groups"
