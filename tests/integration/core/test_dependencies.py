"""`after`, and results that flow from one job into another."""

import pytest

from support import APPLIED, CANCELLED, REJECTED, fails, group, insert, outcomes, refused


def uses(reference, after, **fields):
    return {"sql": "SELECT effect($1)", "params": [{"$result": reference}], "after": [after],
            **fields}


def test_a_diamond_runs_as_wide_as_its_order_allows(settle, db):
    with db.hold_lock(1, 2) as release:
        settle.start(group("g", insert("bottom", after=["left", "right"]),
                           insert("left", 1, name="left", after=["top"]),
                           insert("right", 2, name="right", after=["top"]),
                           insert("top", name="top")))
        db.wait_for_waiter(1)
        db.wait_for_waiter(2)
        release(1)
        db.wait_for_effects(2)
        settle.run_another_group()
        assert db.effects() == ["top", "left"]
    assert outcomes(settle.wait("g")) == [APPLIED] * 4
    assert db.effects()[-1] == "bottom"


def test_a_job_waits_for_every_job_of_an_entry(settle, db):
    many = {"name": "many", "sql": "SELECT effect('x')", "each": [[]] * 30}
    report = settle.submit(group("g", {"sql": "SELECT count(*) FROM effects", "after": ["many"]},
                                 many))
    assert report.jobs[0].result.rows == [["30"]]


def test_what_depends_on_a_rejected_job_is_cancelled_all_the_way_down(settle, db):
    report = settle.submit(group("g", fails(name="a"), insert("b", name="b", after=["a"]),
                                 insert("c", after=["b"]), insert("free"), mode="all_settled"))
    assert outcomes(report) == [REJECTED, CANCELLED, CANCELLED, APPLIED]
    assert [job.error.code for job in report.jobs[1:3]] == ["dependency"] * 2
    assert db.effects() == ["free"]


def test_a_result_is_passed_on_as_its_exact_text_or_null(settle, db):
    source = {"name": "s", "sql": "VALUES (19.90, NULL), (2, 'second row')"}
    report = settle.submit(group("g", source, uses("s.column1", "s"), uses("s.column2", "s"),
                                 concurrency=1))
    assert db.effects() == ["19.90", None]
    assert report.jobs[1].params == [{"$result": "s.column1"}]


@pytest.mark.parametrize("sql", ["SELECT 1 AS id WHERE false", "SELECT 1 AS other",
                                 "SELECT repeat('x', 2000000) AS id"])
def test_a_result_that_is_missing_or_cut_off_fails_the_job_that_needs_it(settle, db, sql):
    report = settle.submit(group("g", {"name": "s", "sql": sql}, uses("s.id", "s")))
    assert (outcomes(report), report.jobs[1].error.code) == ([APPLIED, REJECTED], "result")
    assert db.effects() == []


def test_a_cycle_or_an_unknown_name_is_refused(settle):
    with refused("invalid", "after"):
        settle.submit(group("g", insert("a", name="a", after=["b"]),
                            insert("b", name="b", after=["a"])))
    with refused("invalid", "nobody"):
        settle.submit(group("g", insert("a", after=["nobody"])))
