"""A job's own key applies its effect once across groups."""

import pytest

from support import APPLIED, CANCELLED, REJECTED, group, insert, outcomes, refused, target


def billing(key, *rows, **fields):
    return group(key, {"sql": "SELECT effect($1 || ':' || $2::numeric)", "each": list(rows),
                       "key": "oct:{1}", **fields}, mode="all_settled")


@pytest.mark.parametrize("batch", [1, 10])
def test_a_corrected_file_bills_only_those_who_were_not_billed(settle, db, batch):
    first = settle.submit(billing("first", ["ann", 10], ["bob", "ten"], ["cy", 30], batch=batch))
    assert outcomes(first) == [APPLIED, REJECTED, APPLIED]
    second = settle.submit(billing("second", ["ann", 10], ["bob", 20], ["cy", 31], batch=batch))
    assert outcomes(second) == [APPLIED, APPLIED, REJECTED]
    assert [job.replayed for job in second.jobs] == [True, False, False]
    assert [job.job_key for job in second.jobs] == ["oct:ann", "oct:bob", "oct:cy"]
    assert second.jobs[0].result == first.jobs[0].result
    assert second.jobs[2].error.code == "key_conflict"
    assert sorted(db.effects()) == ["ann:10", "bob:20", "cy:30"]


def test_a_replay_is_still_one_after_a_restart(daemon, settle):
    settle.submit(group("first", insert("a", key="k")))
    settle.submit(group("second", insert("a", key="k")))
    assert daemon.kill_and_restart().status("second").jobs[0].replayed


@pytest.mark.parametrize("abort", [False, True])
def test_a_second_claim_waits_to_see_whether_the_first_commits(settle, db, abort):
    with db.hold_lock(1):
        settle.start(group("first", insert("a", 1, key="k")))
        db.wait_for_waiter(1)
        settle.start(group("second", insert("a", 1, key="k")))
        settle.status_when("second", lambda r: r.counts.running)
        if abort:
            settle.abort("first")
    second = settle.wait("second")
    assert outcomes(settle.wait("first")) == [CANCELLED if abort else APPLIED]
    assert (outcomes(second), second.jobs[0].replayed) == ([APPLIED], not abort)
    assert db.effects() == ["a"]


def test_a_unique_violation_of_the_job_itself_is_not_taken_for_a_replay(settle, db):
    db.sql("CREATE TABLE seats (seat int CONSTRAINT key_applies_once PRIMARY KEY);"
           "INSERT INTO seats VALUES (1)")
    job = settle.submit(group("g", {"sql": "INSERT INTO seats VALUES (1)", "key": "k"})).jobs[0]
    assert (job.state, job.error.code, job.error.sqlstate) == ("rejected", "sql", "23505")


def test_each_target_has_its_own_keys(start_daemon, db, new_db):
    other = new_db()
    settle = start_daemon(config=target("other", other.conninfo)).client()
    settle.submit(group("first", insert("a", key="k")))
    report = settle.submit(group("second", insert("a", key="k", targets=["default", "other"])))
    assert [job.replayed for job in report.jobs] == [True, False]
    assert db.effects() == other.effects() == ["a"]


def test_one_key_twice_in_a_group_is_refused(settle, db):
    with refused("invalid", "oct:ann"):
        settle.submit(billing("g", ["ann", 1], ["bob", 2], ["ann", 3]))
    assert db.effects() == []
