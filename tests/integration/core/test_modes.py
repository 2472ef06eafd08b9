"""Verdicts: the four modes, what becomes of the jobs that are left, and the order of a report."""

import pytest

from support import APPLIED, CANCELLED, REJECTED, fails, group, insert, outcomes, refused


def test_all_is_fulfilled_when_every_job_is(settle, db):
    report = settle.submit(group("g", insert("a"), insert("b"), correlation_id="req"))
    assert (report.verdict, report.settled, report.round) == ("fulfilled", True, 1)
    assert (report.reason, report.winner, report.replayed) == (None, None, False)
    assert report.counts == {"total": 2, "waiting": 0, "running": 0, "fulfilled": 2, "rejected": 0,
                             "cancelled": 0, "applied": 2, "undone": 0, "unknown": 0}
    assert [(job.correlation_id, job.attempts, job.error, job.undo) for job in report.jobs] == [
        ("req/0", 1, None, None), ("req/1", 1, None, None)]
    assert sorted(db.effects()) == ["a", "b"]


def test_jobs_are_reported_in_input_order_whatever_order_they_ended_in(settle, db):
    with db.hold_lock(1, 2, 3) as release:
        settle.start(group("g", insert("a", 1), insert("b", 2), insert("c", 3)))
        for ended, lock in enumerate([3, 1, 2], 1):
            release(lock)
            db.wait_for_effects(ended)
    jobs = settle.wait("g").jobs
    assert [(job.index, job.result.rows) for job in jobs] == [
        (0, [["a"]]), (1, [["b"]]), (2, [["c"]])]


def test_all_is_rejected_by_the_first_rejection_and_cancels_the_rest(settle, db):
    with db.hold_lock(1, 2) as release:
        settle.start(group("g", insert("early"), fails("no courier", 1), insert("slow", 2)))
        db.wait_for_effects(1)
        db.wait_for_waiter(2)
        release(1)
        report = settle.wait("g")
        assert db.waiters(2) == []
    assert report.verdict == "rejected"
    assert report.reason == {"code": "job_rejected", "job": 1, "sqlstate": "P0001",
                             "message": "no courier"}
    assert outcomes(report) == [APPLIED, REJECTED, CANCELLED]
    assert (report.jobs[2].cancel_requested, report.jobs[2].error.code) == (True, "cancelled")
    assert db.effects() == ["early"]


def test_with_continue_the_verdict_comes_early_and_the_rest_still_apply(settle, db):
    with db.hold_lock(1):
        early = settle.submit(group("g", fails(), insert("slow", 1), on_verdict="continue"),
                              wait="verdict")
        assert (early.verdict, early.settled) == ("rejected", False)
        running = settle.status_when("g", lambda r: r.jobs[1].state == "running")
        assert outcomes(running) == [REJECTED, "running/pending"]
    report = settle.wait("g")
    assert (report.verdict, outcomes(report)) == ("rejected", [REJECTED, APPLIED])
    assert db.effects() == ["slow"]


def test_all_settled_is_fulfilled_once_all_have_ended_however_they_did(settle, db):
    with db.hold_lock(1):
        settle.start(group("g", fails(), insert("a", 1), mode="all_settled"))
        assert settle.status_when("g", lambda r: r.counts.rejected).verdict == "pending"
    report = settle.wait("g")
    assert (report.verdict, outcomes(report)) == ("fulfilled", [REJECTED, APPLIED])


@pytest.mark.parametrize("mode", ["race", "any"])
def test_the_first_to_be_fulfilled_wins_though_it_is_listed_last(settle, db, mode):
    with db.hold_lock(1):
        report = settle.submit(group("g", insert("slow", 1), insert("quick"), mode=mode))
    assert (report.verdict, report.winner) == ("fulfilled", 1)
    assert outcomes(report) == [CANCELLED, APPLIED]
    assert db.effects() == ["quick"]


def test_a_race_is_lost_if_the_first_to_end_is_rejected(settle, db):
    with db.hold_lock(1):
        report = settle.submit(group("g", insert("slow", 1), fails(), mode="race"))
    assert (report.verdict, report.reason.code, report.reason.job) == (
        "rejected", "job_rejected", 1)
    assert outcomes(report) == [CANCELLED, REJECTED]
    assert db.effects() == []


def test_any_outlasts_rejections(settle, db):
    with db.hold_lock(1):
        settle.start(group("g", fails(), insert("a", 1), mode="any"))
        assert settle.status_when("g", lambda r: r.counts.rejected).verdict == "pending"
    report = settle.wait("g")
    assert (report.verdict, report.winner) == ("fulfilled", 1)


def test_any_lists_its_errors_in_input_order_when_all_are_rejected(settle, db):
    with db.hold_lock(1):
        settle.start(group("g", fails("late", 1), fails("early", sqlstate="22012"), mode="any"))
        settle.status_when("g", lambda r: r.counts.rejected)
    report = settle.wait("g")
    assert (report.verdict, report.reason.code) == ("rejected", "all_rejected")
    assert [(e.job, e.sqlstate, e.message) for e in report.reason.errors] == [
        (0, "P0001", "late"), (1, "22012", "early")]


@pytest.mark.parametrize("mode", ["race", "any"])
def test_of_jobs_that_finish_together_only_one_is_applied(settle, db, mode):
    for turn in range(5):
        with db.hold_lock(1):
            settle.start(group(f"g{turn}", *[insert(f"{turn}.{i}", 1) for i in range(6)],
                               mode=mode))
            db.wait_for_waiter(1, count=6)
        report = settle.wait(f"g{turn}")
        assert sorted(outcomes(report)) == [CANCELLED] * 5 + [APPLIED]
        assert db.effects()[turn:] == [f"{turn}.{report.winner}"]


def test_with_continue_the_losers_of_a_race_apply_too(settle, db):
    with db.hold_lock(1):
        settle.submit(group("g", insert("slow", 1), insert("quick"), mode="race",
                            on_verdict="continue"), wait="verdict")
    report = settle.wait("g")
    assert (report.winner, outcomes(report)) == (1, [APPLIED, APPLIED])


def test_a_group_without_jobs_has_the_verdict_of_its_mode(settle):
    verdicts = {mode: settle.submit(group(mode, mode=mode)).verdict
                for mode in ("all", "all_settled", "any")}
    assert verdicts == {"all": "fulfilled", "all_settled": "fulfilled", "any": "rejected"}
    with refused("invalid", "jobs"):
        settle.submit(group("race", mode="race"))


def test_a_wait_that_times_out_leaves_the_work_running(settle, db):
    with db.hold_lock(1):
        assert not settle.submit(group("g", insert("a", 1)), timeout="20ms").settled
        assert settle.wait("g", until="verdict", timeout="20ms").verdict == "pending"
    assert outcomes(settle.wait("g")) == [APPLIED]


def test_a_report_is_paged_and_filtered_while_its_counts_cover_all(settle):
    jobs = [fails() if i % 3 == 0 else insert(str(i)) for i in range(10)]
    settle.submit(group("g", *jobs, mode="all_settled"))
    page = settle.status("g", offset=4, limit=4)
    assert ([job.index for job in page.jobs], page.next_offset) == ([4, 5, 6, 7], 8)
    assert (page.counts.total, page.counts.rejected) == (10, 4)
    rejected = settle.status("g", state="rejected")
    assert ([job.index for job in rejected.jobs], rejected.next_offset) == ([0, 3, 6, 9], None)
