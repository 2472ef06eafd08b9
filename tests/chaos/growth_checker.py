"""The checks of a group that finds its jobs as it runs. Its report says which jobs it has, and the
rows of its table say what they did."""

import collections
import dataclasses
import datetime
import itertools
import math

from .checker import check_group, is_applied
from .growth_workload import FIRST_DAY
from .workload import Work


@dataclasses.dataclass
class Amendment:
    """Revision 2, and how the group stood at some time after that was answered."""

    at: float
    settled: bool
    jobs_found: int


def has_finished_well(report):
    return report["verdict"] == "fulfilled" and all(
        job["state"] == "fulfilled" for job in report["jobs"])


def check_growing_round(work, seen, acts, amendment):
    """`acts` were read after the round settled and before another began."""
    jobs = seen.report["jobs"]
    if [job["index"] for job in jobs] != list(range(len(jobs))):
        yield "false", "the jobs are not all there in the order of their indexes"
        return
    acts = sorted(acts, key=lambda act: act.at)
    histories = _passes(jobs, acts) if work.kind == "repeat" else [
        [act for act in acts if act.target == job["target"] and _id(act) in _ids(work, job)]
        for job in jobs]
    yield from _rows(work, seen.report, acts)
    if collections.Counter(itertools.chain(*histories)) != collections.Counter(acts):
        yield "false", f"the jobs {[job['params'] for job in jobs]} do not share out {acts}"
    for job, history in zip(jobs, histories):
        for check in (_effect, _ending, _revision):
            for kind, text in check(work, job, history, amendment):
                yield kind, f"job {job['index']}: {text}"
    yield from _last_passes(work, seen.report)
    yield from _exit_status(seen)
    yield from check_group(Work(work.document, [work.jobs[0]] * len(jobs)), seen, histories)


def _id(act):
    return int(act.name.split("/")[0])


def _ids(work, job):
    """Those within the job's bounds."""
    if not job["params"]:
        return range(0)
    if work.kind == "dates":
        return range(*((datetime.date.fromisoformat(bound[:10]) - FIRST_DAY).days
                       for bound in job["params"]))
    if work.kind == "query":
        return [int(job["params"][0])]
    lower, upper = map(int, job["params"])
    return range(lower + (job["index"] >= len(work.targets)), upper + 1)


def _row_count(job):
    return job["result"]["row_count"] if job["effect"] == "applied" else 0


def _passes(jobs, acts):
    """On each target, the passes that changed rows are its transactions, one after another."""
    transactions = collections.defaultdict(dict)
    for act in acts:
        transactions[act.target].setdefault(act.xid, []).append(act)
    left = {target: iter(found.values()) for target, found in transactions.items()}
    return [next(left.get(job["target"], iter([])), []) if _row_count(job) else [] for job in jobs]


def _by_row(acts):
    found = collections.defaultdict(list)
    for act in acts:
        found[act.target, _id(act)].append(act)
    return found


def _rows(work, report, acts):
    rows = _by_row(acts)
    most = report["round"] if "undo" in work.entry else 1
    for row, history in rows.items():
        story = ["undo" if act.undo else "do" for act in history]
        if story != (["do", "undo"] * most)[:len(story)]:
            yield "doubled", f"row {row} has {story}"
    if has_finished_well(report):
        for row in ((job.target, int(job.name)) for job in work.jobs):
            if row[1] % 2 == 0 and not is_applied(rows[row]):
                yield "lost", f"it finished well without row {row}"
    changed = sum(not act.undo for act in acts)
    if report["rows_changed"] != changed:
        yield "false", f"rows_changed is {report['rows_changed']}, and {changed} were changed"


def _applied(history):
    return [acts[-1] for acts in _by_row(history).values() if is_applied(acts)]


def _effect(work, job, history, amendment):
    applied = _applied(history)
    if len(applied) != _row_count(job) or len({act.xid for act in applied}) > 1:
        yield "false", f"reported {job['effect']} with {job['result']}, and applied {applied}"
    expected = work.entry.get("expect_rows", {})
    bounds = expected if isinstance(expected, dict) else {"min": expected, "max": expected}
    if job["effect"] == "applied" and not (
            bounds.get("min", 0) <= len(applied) <= bounds.get("max", math.inf)):
        yield "broken", f"changed {len(applied)} rows, though expect_rows is {expected}"


def _own_errors(work, job):
    """As codes and SQLSTATEs."""
    ids = _ids(work, job)
    manners = {row.manner for row in work.jobs if work.kind == "repeat" or int(row.name) in ids}
    possible = {"timeout": "timeout" in work.entry,
                "P0001": "bad" in manners and job["revision"] != 2, "40001": "flaky" in manners,
                "row_count": "expect_rows" in work.entry and (
                    work.kind != "query" or any(i % 2 for i in ids)),
                "limit": work.kind == "repeat"
                and job["index"] >= work.entry["repeat"]["max_passes"]}
    return {error for error, may_be in possible.items() if may_be}


def _ending(work, job, history, amendment):
    state, error = job["state"], job["error"]
    if state not in ("fulfilled", "rejected", "cancelled") or job["effect"] not in (
            ["applied", "undone", "none"] if state == "fulfilled" else ["none"]):
        yield "false", f"{state} with effect {job['effect']} in a settled group"
    elif state == "fulfilled" and job["remainder"]:
        yield "false", "a remainder is fulfilled"
    elif state == "rejected" and error["code"] != "interrupted" and not (
            {error["code"], error["sqlstate"]} & _own_errors(work, job)):
        yield "broken", f"rejected with an error that is not its own: {error}"


def _revision(work, job, history, amendment):
    """A job that was found before the amendment may have been running then."""
    for act in _applied(history):
        revision = int(act.name.split("/")[1])
        if revision != job["revision"]:
            yield "false", f"reported revision {job['revision']}, and wrote {act}"
        if amendment and revision == 1 and (job["index"] >= amendment.jobs_found
                                            or (amendment.settled and act.at > amendment.at)):
            yield "broken", f"wrote {act} under the revision before the amendment"


def _last_passes(work, report):
    if work.kind == "repeat" and has_finished_well(report):
        for target, job in {job["target"]: job for job in report["jobs"]}.items():
            if _row_count(job):
                yield "lost", f"it finished well, though its last pass on {target} changed rows"


def _exit_status(seen):
    applied = any(job["effect"] == "applied" for job in seen.report["jobs"])
    if seen.exit_status not in (None, 5, 0 if has_finished_well(seen.report) else
                                3 if applied else 1):
        yield "false", f"the command exited with {seen.exit_status}"
