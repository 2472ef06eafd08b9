"""The checker of groups that grow accepts a true account, and finds each kind of untrue one."""

import pytest

from .checker import Act, Round
from .growth_checker import Amendment, check_growing_round
from .growth_workload import GrowingWork
from .workload import Job


def act(row, xid, revision=1):
    return Act("default", "g", f"{row}/{revision}", False, str(xid), xid + row / 10, xid + 0.9)


def job(params, rows, **members):
    return {"target": "default", "params": [str(param) for param in params], "remainder": False,
            "state": "fulfilled", "effect": "applied", "result": {"row_count": rows},
            "revision": 1, "error": None, "undo": None, **members}


def kinds(jobs, acts, kind="table", amendment=None, rows_changed=None, **entry):
    document = {"mode": "all_settled", "jobs": [{"targets": ["default"], **entry}]}
    work = GrowingWork(document, [Job("g", name) for name in "024"], kind=kind)
    report = {"round": 1, "verdict": "fulfilled", "counts": {"total": len(jobs)},
              "rows_changed": rows_changed or len(acts),
              "jobs": [members | {"index": index} for index, members in enumerate(jobs)]}
    return {kind for kind, _ in check_growing_round(work, Round(report), acts, amendment)}


FIRST, SECOND = job([0, 2], 2), job([2, 4], 1)
ACTS = [act(0, 1), act(2, 1), act(4, 2)]
PASSES = [job([], 2), job([], 1), job([], 0)]
REJECTED = {"state": "rejected", "effect": "none", "error": {"code": "sql", "sqlstate": "P0001"}}


@pytest.mark.parametrize("jobs, acts, options, found", [
    ([FIRST, SECOND], ACTS, {}, set()),
    (PASSES, ACTS, {"kind": "repeat"}, set()),
    ([FIRST, job([2, 4], 1, revision=2)], ACTS[:2] + [act(4, 2, revision=2)],
     {"amendment": Amendment(1.5, False, 1)}, set()),
    ([FIRST, SECOND], ACTS + [act(4, 3)], {}, {"doubled"}),
    ([FIRST], ACTS[:2], {}, {"lost"}),
    ([FIRST, job([2, 4], 2)], ACTS, {}, {"false"}),
    ([FIRST, SECOND], ACTS + [act(5, 2)], {}, {"false"}),
    ([FIRST, SECOND], ACTS, {"rows_changed": 4}, {"false"}),
    ([FIRST, SECOND], ACTS, {"expect_rows": {"max": 1}}, {"broken"}),
    ([FIRST, SECOND | REJECTED], ACTS[:2], {}, {"broken"}),
    (PASSES[:2], ACTS, {"kind": "repeat"}, {"lost"}),
    ([FIRST, job([2, 4], 1, revision=2)], ACTS, {}, {"false"}),
    ([FIRST, SECOND], ACTS, {"amendment": Amendment(1.5, False, 1)}, {"broken"}),
    ([FIRST, SECOND], ACTS, {"amendment": Amendment(1.5, True, 2)}, {"broken"}),
], ids=["true chunks", "true passes", "true revisions", "row twice", "row missed", "wrong count",
        "row of no chunk", "wrong total", "unexpected rows", "bystander", "last pass changed rows",
        "wrong revision", "old revision in a new job", "old revision in a new round"])
def test_only_an_untrue_account_is_found(jobs, acts, options, found):
    assert kinds(jobs, acts, **options) == found
