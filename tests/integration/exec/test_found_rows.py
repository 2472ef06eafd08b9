"""Jobs from a `query` and from a `range` of dates."""

from support import APPLIED, UNDONE, group, outcomes, refused, values
from support.tables import changes, make_items


def by_query(query, sql="SELECT effect($1)", **entry):
    return group("g", {"sql": sql, "query": query, **entry}, mode="all_settled", concurrency=1)


def bounds(settle, first, last, step, zone):
    dates = {"from": first, "to": last, "step": step, "time_zone": zone}
    sql = "SELECT to_char($1::timestamptz, 'MM-DD HH24'), extract(epoch FROM $2 - $1)::int / 3600"
    report = settle.submit(group(f"{first} {step}", {"sql": sql, "range": dates}))
    return [(job.result.rows[0][0], int(job.result.rows[0][1])) for job in report.jobs]


def test_the_rows_are_read_once_and_outlive_a_crash(daemon, db):
    make_items(db, 12000)
    work = by_query("SELECT id, (id = 6000)::int FROM items WHERE n = 0 ORDER BY id",
                    "UPDATE items SET n = n + 1 + length(pass($2)::text) WHERE id = $1", batch=500)
    with db.hold_lock(1):
        daemon.client().start(work)
        [old] = db.wait_for_waiter(1)
        db.sql("INSERT INTO items SELECT generate_series(20001, 20010)")
        daemon.kill_and_restart()
        db.wait_for_waiter(1, other_than=[old])
    report = daemon.client().submit(work, limit=0)
    assert (report.counts.applied, report.rows_changed) == (12000, 12000)
    assert changes(db) == {1: 12000, 0: 10}


def test_values_arrive_unchanged_whatever_the_styles(settle):
    settings = {"DateStyle": "SQL, DMY", "extra_float_digits": -3}
    work = by_query("SELECT 0.1::float8 + 0.2, '2025-02-03'::date, NULL::text, E'é\"\\\\\\n'",
                    "SELECT $1 = 0.1::float8 + 0.2 AND $2 = '2025-02-03'::date AND $3::text IS NULL"
                    " AND $4 = E'é\"\\\\\\n'", settings=settings)
    assert values(settle.submit(work)) == ["t"]


def test_a_query_that_fails_writes_or_repeats_a_job_key_makes_no_job(settle, db):
    cases = [("SELECT 1 / (3 - i) FROM generate_series(1, 5) i", "division by zero"),
             ("SELECT effect('a')", "read-only transaction"),
             ("VALUES ('a'), ('b'), ('a')", 'row 3 has the key "k:a"'),
             ("SELECT repeat('x', 1100000)", "key: for row 1")]
    for query, cause in cases:
        [job] = settle.submit(by_query(query, key="k:{1}") | {"key": cause}).jobs
        assert (job.state, job.remainder) == ("rejected", True)
        assert cause in job.error.message
    assert db.effects() == []


def test_a_query_without_end_is_stopped_at_the_limit(settle):
    [job] = settle.submit(by_query("SELECT repeat('x', 500000), generate_series(1, 1e12)")).jobs
    assert (job.error.code, job.effect) == ("limit", "none")


def test_a_query_without_rows_runs_nothing(settle, db):
    report = settle.submit(by_query("SELECT 'a' WHERE false"))
    assert (report.verdict, outcomes(report), db.effects()) == ("fulfilled", ["fulfilled/none"], [])


def test_rows_can_be_undone_and_run_without_a_transaction(settle, db):
    undo = {"sql": "SELECT effect('undo ' || $1)", "params": [{"$param": 1}]}
    work = by_query("VALUES ('a'), ('b')", undo=undo, transactional=False)
    assert outcomes(settle.submit(work)) == [APPLIED] * 2
    assert outcomes(settle.call("undo", key="g")) == [UNDONE] * 2
    assert db.effects() == ["a", "b", "undo b", "undo a"]


def test_dates_step_by_the_wall_clock_of_their_zone(settle):
    assert bounds(settle, "2025-03-29", "2025-04-01", "1d", "Europe/Berlin") == [
        ("03-29 00", 24), ("03-30 00", 23), ("03-31 00", 24)]
    assert bounds(settle, "2025-01-31", "2025-04-10", "1mo", "UTC") == [
        ("01-31 00", 28 * 24), ("02-28 00", 31 * 24), ("03-31 00", 10 * 24)]
    assert bounds(settle, "2011-12-29", "2012-01-01", "1d", "Pacific/Apia") == [
        ("12-29 00", 24), ("12-31 00", 24)]
    assert bounds(settle, "2025-11-01", "2025-11-03", "1d", "America/Havana") == [
        ("11-01 00", 24), ("11-02 00", 25)]
    hours = bounds(settle, "2025-10-26", "2025-10-27", "1h", "Europe/Berlin")
    assert (len(hours), sum(length for _, length in hours)) == (24, 25)


def test_bad_dates_steps_and_zones_are_named(settle):
    good = {"from": "2025-01-01", "to": "2025-02-01", "step": "1d"}
    sql = "SELECT $1::date, $2::date"
    for change in {"from": "2025-02-30"}, {"to": "2025-01-01"}, {"step": "1m"}, {"step": 1}:
        with refused("invalid", f"range.{next(iter(change))}"):
            settle.submit(group("g", {"sql": sql, "range": good | change}))
    for zone in "UTC+2", "Europe/Bern":
        [job] = settle.submit(group(zone, {"sql": sql, "range": good | {"time_zone": zone}})).jobs
        assert zone in job.error.message


def test_a_statement_that_takes_the_end_of_a_step_in_is_refused(settle):
    def work(condition):
        dates = {"from": "2025-01-01", "to": "2025-01-03", "step": "1d"}
        sql = f"SELECT FROM (SELECT current_date AS day) t WHERE {condition}"
        return group(condition, {"sql": sql, "range": dates})

    for condition in ("day BETWEEN $1 AND $2", "day between $1::date and $2::date",
                      "day >= $1 AND day <= ($2)", "day >= $1 AND $2 >= day",
                      "day BETWEEN CAST($1 AS date) AND CAST($2 AS date)"):
        with refused("invalid", "would take those rows twice"):
            settle.submit(work(condition))
    undone = work("day >= $1 AND day < $2")
    undone["jobs"][0]["undo"] = {"sql": "SELECT now() BETWEEN $1 AND $2",
                                 "params": [{"$param": 1}, {"$param": 2}]}
    with refused("invalid", "would take those rows twice"):
        settle.submit(undone)
    for condition in ("day BETWEEN $1 AND $2::date - 1", "day >= $1 AND day <= ($2::date - 1)",
                      "1 BETWEEN 0 AND 2 AND $2 > day AND day >= $1"):
        assert outcomes(settle.submit(work(condition))) == [APPLIED] * 2
