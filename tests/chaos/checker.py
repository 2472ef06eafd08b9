"""Compares what clients were told with the rows that the jobs wrote.

Each check yields violations as (kind, text). The kinds:
    doubled  an effect is there more often than it may be
    lost     accepted work vanished, or ended without a reason
    false    a report says something that the data, or another report, contradicts
    broken   another promise: a commit after an abort, a second winner, a wrong order
"""

import collections
import dataclasses
import math

Act = collections.namedtuple("Act", "target family name undo xid at committed_at")


@dataclasses.dataclass
class Round:
    """What one client saw of one round."""

    report: dict = None  # the settled one, with all its jobs
    earlier: list = dataclasses.field(default_factory=list)  # the other reports
    events: list = dataclasses.field(default_factory=list)  # those that a watcher got
    exit_status: int = None  # of the command that submitted it
    abort_sent: bool = False
    hung_up: bool = False  # a waiter with abort_on_disconnect
    abort_answered_at: float = None


def acts_by_job(acts):
    found = collections.defaultdict(list)
    for act in sorted(acts, key=lambda act: act.at):
        found[act.target, act.family, act.name].append(act)
    return found


def check_round(work, seen, acts):
    """`acts` were read after the round settled and before another began."""
    found = acts_by_job(acts)
    histories = [found[job.target, job.family, job.name] for job in work.jobs]
    if [job["index"] for job in seen.report["jobs"]] != list(range(len(work.jobs))):
        yield "false", "the jobs are not all there in input order"
        return
    for job, reported, history in zip(work.jobs, seen.report["jobs"], histories):
        for check in (_effect, _ending, _attempts):
            for kind, text in check(job, reported, history, seen):
                yield kind, f"job {reported['index']}: {text}"
    for check in (check_group, _exit_status, _one_winner, _atomic, _order, _undo_order, _in_turn):
        yield from check(work, seen, histories)


def check_group(work, seen, histories):
    """What holds however a group comes by its jobs. `histories` has the acts of each."""
    for check in (_counts, _verdict, _steadiness, _events, _undos, _stopped):
        yield from check(work, seen, histories)


def is_applied(history):
    return bool(history) and not history[-1].undo


def undo_failed(report):
    return any(job["undo"] and job["undo"]["state"] == "rejected" for job in report["jobs"])


def _effect(job, reported, history, seen):
    story = ["undo" if act.undo else "do" for act in history]
    most = seen.report["round"] if job.undoable else 1
    if story != (["do", "undo"] * most)[:len(story)]:
        yield "doubled", f"its rows are {story}"
    truthful = {
        "applied": is_applied(history),
        "undone": story[-1:] == ["undo"],
        "none": job.keyed or not is_applied(history),  # A key's row may be another group's.
        "unknown": not job.transactional,
    }
    if not truthful.get(reported["effect"]):
        yield "false", f"reported {reported['effect']}, and its rows are {story}"


def _ending(job, reported, history, seen):
    state, error = reported["state"], reported["error"]
    if state == "fulfilled":
        if reported["effect"] not in (["none"] if job.manner == "reading" else
                                      ["applied", "undone"]):
            yield "false", f"fulfilled with effect {reported['effect']}"
        rows = reported["result"] and reported["result"]["rows"]
        resolved = not job.transactional and not rows and seen.report["round"] > 1
        expected = [] if job.bare else [["1" if job.script else "" if job.mute else job.name]]
        if rows != expected and not resolved:
            yield "false", f"has the result {rows}"
    elif state == "rejected":
        own = {"bad": "23514" if job.bare else "P0001", "flaky": "40001"}.get(job.manner, "")
        cut_off = error["code"] == "interrupted" or not job.transactional
        timed_out = job.timed and error["code"] == "timeout"
        key_taken = job.keyed and error["code"] == "key_conflict" and history
        if error["sqlstate"] != own and not (cut_off or timed_out or key_taken):
            yield "broken", f"rejected with an error that is not its own: {error}"
    elif state != "cancelled":
        yield "false", f"{state} in a settled group"


def _attempts(job, reported, history, seen):
    if job.manner != "flaky" and reported["attempts"] > seen.report["round"]:
        yield "broken", f"spent {reported['attempts']} attempts through no fault of its own"


def _counts(work, seen, histories):
    jobs = seen.report["jobs"]
    tally = collections.Counter([job["state"] for job in jobs] + [job["effect"] for job in jobs])
    tally["total"] = len(jobs)
    if any(tally[name] != count for name, count in seen.report["counts"].items()):
        yield "false", f"the counts {seen.report['counts']} are not those of the jobs"


def _verdict(work, seen, histories):
    report, mode = seen.report, work.document.get("mode", "all")
    states = [job["state"] for job in report["jobs"]]
    if report["verdict"] == "fulfilled":
        unexplained = [job for job in report["jobs"] if job["state"] == "cancelled"
                       and job["error"]["code"] != "dependency"]
        earned = {"all": set(states) == {"fulfilled"}, "all_settled": not unexplained}.get(
            mode, "fulfilled" in states)
    elif report["verdict"] == "pending":
        earned = False
    else:
        reason = report["reason"]
        earned = {
            "job_rejected": mode in ("all", "race") and "rejected" in states,
            "all_rejected": mode == "any" and set(states) == {"rejected"},
            "aborted": seen.abort_sent,
            "disconnected": seen.hung_up,
            "deadline": "deadline" in work.document,
            "max_failures": states.count("rejected") >= work.document.get("max_failures", math.inf),
            "undone": report["round"] > 1,
        }.get(reason["code"])
    if not earned:
        yield "lost", f"{report['verdict']} ({report['reason']}) with jobs {states[:20]}"


def _steadiness(work, seen, histories):
    """What was once said of a verdict or an ended job stays so for the round. A commit that was
    reported, lost in a crash and made again shows as a later start."""
    may_become = {"none": ["none"], "applied": ["applied", "undone"], "undone": ["undone"],
                  "unknown": ["unknown"]}
    for earlier in seen.earlier:
        if earlier["verdict"] not in ("pending", seen.report["verdict"]):
            yield "false", f"the verdict was {earlier['verdict']} before"
        for job in earlier["jobs"]:
            now = seen.report["jobs"][job["index"]]
            members = ["state", "result", "error"] + ["started_at"] * (job["state"] == "fulfilled")
            steady = now["effect"] in may_become.get(job["effect"], []) and all(
                now[member] == job[member] for member in members)
            if job["state"] not in ("waiting", "running") and not steady:
                yield "false", f"a job ended as {job}, and is now {now}"


def _events(work, seen, histories):
    for event in seen.events:
        if event["event"] in ("verdict", "settled"):
            agrees = event["verdict"] == seen.report["verdict"]
        elif event["event"] in ("fulfilled", "rejected", "cancelled") and not event["undo"]:
            agrees = event["event"] == seen.report["jobs"][event["job"]]["state"]
        else:
            agrees = event["event"] != "undone" or not is_applied(histories[event["job"]])
        if not agrees:
            yield "false", f"a watcher was told {event}"


def _exit_status(work, seen, histories):
    """The exit status 5 says that the outcome is not known, so it is never false."""
    done = seen.report["verdict"] == "fulfilled" and all(histories)
    if seen.exit_status not in (None, 5, 0 if done else 3 if any(histories) else 1):
        yield "false", f"the command exited with {seen.exit_status}"


def _undos(work, seen, histories):
    report = seen.report
    due = report["verdict"] == "rejected" and (work.document.get("undo_on") != "request"
                                               or report["reason"]["code"] == "undone")
    for index, (job, history) in enumerate(zip(work.jobs, histories)):
        if due and job.undoable and is_applied(history) and not undo_failed(report):
            yield "lost", f"job {index}: its undo was due and did not run"
        if not due and report["round"] == 1 and any(act.undo for act in history):
            yield "broken", f"job {index} was undone unasked"


def _stopped(work, seen, histories):
    if seen.abort_answered_at is None:
        return
    for job, reported, history in zip(work.jobs, seen.report["jobs"], histories):
        own = not job.keyed or (reported["effect"] == "applied" and not reported["replayed"])
        late = [act for act in history if not act.undo and act.at > seen.abort_answered_at]
        if job.transactional and own and late:
            yield "broken", f"job {reported['index']} ran on after the abort and committed"


def _one_winner(work, seen, histories):
    if work.document.get("mode") in ("race", "any"):
        applied = [index for index, history in enumerate(histories) if history]
        if len(applied) > 1:
            yield "doubled", f"jobs {applied} all won"
        elif seen.report["verdict"] == "fulfilled" and applied != [seen.report["winner"]]:
            yield "false", f"the winner is {seen.report['winner']}, and {applied} applied"


def _atomic(work, seen, histories):
    transactions = {history[0].xid if history else None for history in histories}
    if work.document.get("atomic") and len(transactions) > 1:
        yield "broken", f"an atomic group's jobs are in the transactions {transactions}"


def _order(work, seen, histories):
    for index, (job, history) in enumerate(zip(work.jobs, histories)):
        for earlier in job.after:
            for act in history:
                before = [other for other in histories[earlier] if other.at < act.at]
                if not is_applied(before):
                    what = "was undone" if act.undo else "ran"
                    yield "broken", f"job {index} {what} while job {earlier} was not applied"


def _came_later(act, than):
    """Two transactions that overlap have no order."""
    together = (act.target, act.xid) == (than.target, than.xid)
    return act.at > (than.at if together else than.committed_at)


def _undo_order(work, seen, histories):
    undoable = {index: histories[index] for index, job in enumerate(work.jobs) if job.undoable}
    for index, history in undoable.items():
        for done, undone in zip(history[::2], history[1::2]):
            for other, acts in undoable.items():
                before = [act for act in acts if act.at < undone.at]
                if is_applied(before) and _came_later(before[-1], done):
                    yield "broken", f"job {index} was undone before job {other}, a later commit"


def _in_turn(work, seen, histories):
    if work.document.get("concurrency") == 1 and seen.report["round"] == 1:
        for target in {job.target for job in work.jobs}:
            times = [history[0].at for job, history in zip(work.jobs, histories)
                     if history and job.target == target and not job.keyed]
            if times != sorted(times):
                yield "broken", f"with concurrency 1, the jobs on {target} ran out of order"


def check_afterwards(last_read, key_claims, acts):
    """Nothing has changed since the groups settled, and one job wrote each job key's row.

    `last_read` has the rows of jobs without keys as they were last checked; `key_claims` has
    (target, family, name) once for each job that was reported applied and not replayed.
    """
    now = collections.Counter(act for act in acts if not act.family.startswith("keys"))
    then = collections.Counter(last_read)
    for act in now - then:
        yield "false", f"{act} appeared after its group had settled"
    for act in then - now:
        yield "lost", f"{act} has gone"
    rows = collections.Counter(act[:3] for act in acts if act.family.startswith("keys"))
    claims = collections.Counter(key_claims)
    for key in rows | claims:
        if rows[key] > 1:
            yield "doubled", f"the job key {key} has {rows[key]} rows"
        elif rows[key] != claims[key]:
            yield "false", f"the job key {key} has {rows[key]} rows and {claims[key]} authors"
