"""`each`, `range` and `batch`."""

from support import APPLIED, CANCELLED, REJECTED, group, outcomes, refused

DIVIDE = "SELECT effect($1::int::text), 1 / $1::int"


def test_each_makes_a_job_of_every_row(settle, db):
    report = settle.submit(group("g", {"name": "rows", "sql": "SELECT effect($1 || $2)",
                                       "each": [["a", 1], ["b", 2]]}, concurrency=1))
    assert [(job.name, job.params) for job in report.jobs] == [
        ("rows", ["a", 1]), ("rows", ["b", 2])]
    assert db.effects() == ["a1", "b2"]


def test_a_range_is_covered_once_and_its_last_chunk_is_clamped(settle, db):
    report = settle.submit(group("g", {
        "sql": "SELECT effect(n::text) FROM generate_series($1::int, $2::int) n",
        "range": {"from": -2, "to": 7, "step": 4}}))
    assert [job.params for job in report.jobs] == [[-2, 1], [2, 5], [6, 7]]
    assert sorted(map(int, db.effects())) == list(range(-2, 8))


def test_a_range_may_end_at_the_largest_bigint(settle):
    top = 2**63 - 1
    report = settle.submit(group("g", {"sql": "SELECT $1::bigint, $2::bigint",
                                       "range": {"from": top - 4, "to": top, "step": 3}}))
    assert report.jobs[-1].result.rows == [[str(top - 1), str(top)]]


def test_a_million_jobs_are_accepted_and_aborted_and_one_more_is_too_large(settle, db):
    def chunks(count):
        return group("g", {"sql": "SELECT pass(1), $1::int, $2::int",
                           "range": {"from": 1, "to": count, "step": 1}}, concurrency=2)
    with refused("too_large"):
        settle.start(chunks(1_000_001))
    with db.hold_lock(1):
        report = settle.start(chunks(1_000_000))
        assert (report.counts.total, len(report.jobs), report.next_offset) == (10**6, 1000, 1000)
        settle.abort("g", limit=0)
        last = settle.wait("g", offset=999_999)
    assert (last.counts.cancelled, last.jobs[0].params) == (10**6, [10**6, 10**6])


def test_a_batch_shares_a_transaction_and_reports_each_job(settle, db):
    report = settle.submit(group("g", {"sql": "SELECT effect($1)", "batch": 4,
                                       "each": [[str(i)] for i in range(10)]},
                                 correlation_id="req"))
    assert [job.result.rows for job in report.jobs] == [[[str(i)]] for i in range(10)]
    assert db.column("SELECT count(*) FROM effects GROUP BY xid ORDER BY 1") == [2, 4, 4]
    assert db.sql("SELECT name, correlation_id FROM effects ORDER BY name") == [
        (str(i), f"req/{i}") for i in range(10)]


def test_a_bad_row_does_not_cost_its_neighbours(settle, db):
    rows = [1, 0, 2, 3, "x", 4, 5, 0]
    report = settle.submit(group("g", {"sql": DIVIDE, "each": [[n] for n in rows], "batch": 8},
                                 mode="all_settled"))
    assert [job.error and job.error.sqlstate for job in report.jobs] == [
        None, "22012", None, None, "22P02", None, None, "22012"]
    assert {job.attempts for job in report.jobs} == {1}
    assert sorted(db.effects()) == list("12345")


def test_a_deferred_failure_in_a_batch_is_traced_to_its_row(settle, db):
    db.sql("CREATE TABLE parents AS SELECT generate_series(1, 7) AS id;"
           "ALTER TABLE parents ADD PRIMARY KEY (id);"
           "CREATE TABLE children (parent int REFERENCES parents DEFERRABLE INITIALLY DEFERRED)")
    report = settle.submit(group("g", {"sql": "INSERT INTO children VALUES ($1)", "batch": 8,
                                       "each": [[n] for n in [1, 2, 3, 99, 4, 5, 6, 7]]},
                                 mode="all_settled"))
    assert outcomes(report) == [APPLIED] * 3 + [REJECTED] + [APPLIED] * 4
    assert db.column("SELECT parent FROM children ORDER BY 1") == list(range(1, 8))


def test_an_abort_rolls_a_whole_batch_back(settle, db):
    with db.hold_lock(1):
        settle.start(group("g", {"sql": "SELECT effect($1, $2)", "batch": 3,
                                 "each": [["a", None], ["b", 1], ["c", None]]}))
        db.wait_for_waiter(1)
        settle.abort("g")
    assert (outcomes(settle.wait("g")), db.effects()) == ([CANCELLED] * 3, [])


def test_a_batch_larger_than_the_socket_buffers_does_not_deadlock(settle, db):
    report = settle.submit(group("g", {"sql": "SELECT effect('x'), $1::text", "batch": 200,
                                       "each": [["y" * 20000]] * 200}), limit=0)
    assert (report.counts.applied, len(db.effects())) == (200, 200)


def test_max_failures_aborts_the_group(settle, db):
    report = settle.submit(group("g", {"sql": DIVIDE, "each": [[1], [0], [2], [0], [3]]},
                                 mode="all_settled", max_failures=2, concurrency=1))
    assert (report.verdict, report.reason.code) == ("rejected", "max_failures")
    assert outcomes(report) == [APPLIED, REJECTED, APPLIED, REJECTED, CANCELLED]
    assert db.effects() == ["1", "2"]
