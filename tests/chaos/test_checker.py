"""The checker accepts a true account, and finds each kind of untrue one."""

import collections

import pytest

from .checker import Act, Round, check_afterwards, check_round
from .workload import Job, Work

ERRORS = {"rejected": {"code": "sql", "sqlstate": "57014"}, "cancelled": {"code": "cancelled"}}


def act(name, at=1, undo=False, xid="1", family="g"):
    return Act("default", family, name, undo, xid, at, at + 0.5)


def report(outcomes, reason=None, winner=None, started_at=1):
    jobs = [{"index": i, "state": state, "effect": effect, "replayed": False, "attempts": 1,
             "undo": None, "result": {"rows": [[str(i)]]}, "error": ERRORS.get(state),
             "started_at": started_at}
            for i, (state, effect) in enumerate(outcome.split("/") for outcome in outcomes)]
    return {"round": 1, "verdict": "rejected" if reason else "fulfilled", "winner": winner,
            "reason": reason and {"code": reason}, "jobs": jobs,
            "counts": collections.Counter(job["state"] for job in jobs)}


def kinds(seen, acts, second=None, **document):
    work = Work(document, [Job("g", "0"), second or Job("g", "1")])
    return {kind for kind, _ in check_round(work, seen, acts)}


BOTH = ["fulfilled/applied"] * 2
FIRST = ["fulfilled/applied", "cancelled/none"]
UNDOABLE = Job("g", "1", undoable=True)


def test_a_true_account_passes():
    assert kinds(Round(report(BOTH)), [act("0"), act("1")]) == set()
    assert kinds(Round(report(FIRST, "aborted"), abort_sent=True, abort_answered_at=2),
                 [act("0")]) == set()


@pytest.mark.parametrize("seen, acts, options, kind", [
    (Round(report(BOTH)), [act("0"), act("1"), act("1", 2)], {}, "doubled"),
    (Round(report(BOTH)), [act("0")], {}, "false"),
    (Round(report(FIRST, "aborted"), abort_sent=True), [act("0"), act("1")], {}, "false"),
    (Round(report(FIRST, "aborted")), [act("0")], {}, "lost"),
    (Round(report(FIRST)), [act("0")], {"mode": "all_settled"}, "lost"),
    (Round(report(BOTH), [report(FIRST)]), [act("0"), act("1")], {}, "false"),
    (Round(report(BOTH), abort_answered_at=2), [act("0"), act("1", 3)], {}, "broken"),
    (Round(report(BOTH, winner=0)), [act("0"), act("1")], {"mode": "race"}, "doubled"),
    (Round(report(BOTH)), [act("0"), act("1", xid="2")], {"atomic": True}, "broken"),
    (Round(report(BOTH)), [act("0", 2), act("1")], {"second": Job("g", "1", after=(0,))}, "broken"),
    (Round(report(BOTH)), [act("0", 2), act("1")], {"concurrency": 1}, "broken"),
    (Round(report(["fulfilled/applied", "rejected/none"], "job_rejected")), [act("0")], {},
     "broken"),
    (Round(report(BOTH, started_at=2), [report(BOTH)]), [act("0"), act("1")], {}, "false"),
    (Round(report(BOTH), events=[{"event": "cancelled", "job": 1, "undo": False}]),
     [act("0"), act("1")], {}, "false"),
    (Round(report(FIRST, "aborted"), abort_sent=True, exit_status=1), [act("0")], {}, "false"),
    (Round(report(BOTH, "aborted"), abort_sent=True), [act("0"), act("1")],
     {"second": UNDOABLE}, "lost"),
    (Round(report(["fulfilled/applied", "fulfilled/undone"], "aborted"), abort_sent=True),
     [act("0"), act("1"), act("1", 2, True)], {"second": UNDOABLE, "undo_on": "request"}, "broken"),
], ids=["twice", "applied but absent", "none but present", "aborted unasked", "cancelled unasked",
        "taken back", "commit after abort", "two winners", "atomic split", "out of order",
        "out of turn", "bystander", "reported and made again", "untrue event", "untrue exit",
        "undo skipped", "undone unasked"])
def test_an_untrue_account_is_found(seen, acts, options, kind):
    assert kinds(seen, acts, **options) == {kind}


@pytest.mark.parametrize("second, undone, found", [
    (act("1", 2, xid="2"), "10", set()),
    (act("1", 2, xid="2"), "01", {"broken"}),
    (act("1", 1.2, xid="2"), "01", set()),
    (act("1", 1.2), "01", {"broken"}),
], ids=["latest first", "earliest first", "overlapping", "in one transaction"])
def test_undos_out_of_order_are_found(second, undone, found):
    work = Work({}, [Job("g", "0", undoable=True), UNDOABLE])
    seen = Round(report(["fulfilled/undone"] * 2, "aborted"), abort_sent=True)
    undos = [act(name, 5 + turn, True, xid=f"u{turn}") for turn, name in enumerate(undone)]
    assert {kind for kind, _ in check_round(work, seen, [act("0"), second, *undos])} == found


@pytest.mark.parametrize("last_read, claims, acts, found", [
    ([act("0")], [("default", "keys0", "k")], [act("0"), act("k", family="keys0")], []),
    ([], [], [act("0")], ["false"]),
    ([act("0")], [], [], ["lost"]),
    ([], [], [act("k", family="keys0")], ["false"]),
    ([], [("default", "keys0", "k")] * 2, [act("k", family="keys0")] * 2, ["doubled"]),
])
def test_what_changed_after_settling_is_found(last_read, claims, acts, found):
    assert [kind for kind, _ in check_afterwards(last_read, claims, acts)] == found
