"""A big batch whose jobs ended alike has one journal row, which reads as a row for each."""

import pytest

from support import APPLIED, REJECTED, UNDONE, group, outcomes, target

# Job N inserts the effect N, and waits for the lock 1.
ALIKE = "INSERT INTO effects (name) SELECT least($1::int, $2::int) FROM pass(1)"
UNLIKE = f"{ALIKE} RETURNING name"


@pytest.fixture
def daemon(start_daemon, proxy, db, other):
    return start_daemon(proxy.conninfo(db), config=target("other", proxy.conninfo(other)))


def jobs(count, where="default", sql=ALIKE, batch=32, **fields):
    return {"sql": sql, "range": {"from": 0, "to": count - 1, "step": 1}, "batch": batch,
            "target": where} | fields


def numbers(data):
    return sorted(map(int, data.effects()))


def stored_rows(data):
    return data.value("SELECT count(*) FROM settle.journal_range")


def readings(settle, db, data, key):
    """All that can be read of a group's jobs, apart from times and the group's own ids."""
    def timeless(found):
        return [{name: value.removeprefix(key) if name == "correlation_id" else value
                 for name, value in job.items() if not name.endswith("_at") and name != "key"}
                for job in found]
    return {
        "status": timeless(settle.status(key).jobs),
        "page": timeless(settle.status(key, offset=45, limit=30).jobs),
        "reconcile": timeless(settle.call("reconcile", correlation_ids=[key]).jobs),
        "one job": timeless(settle.call("reconcile", correlation_ids=[f"{key}/50"]).jobs),
        "jobs": db.sql("SELECT index, state, effect, attempts, result, notices, ended_at IS NULL"
                       " FROM settle.jobs WHERE key = %s ORDER BY index", key),
        "journal": data.sql(
            "SELECT substr(correlation_id, %s), kind, index, generation, attempts, command,"
            " row_count, rows::text FROM settle.journal WHERE starts_with(correlation_id, %s)"
            " ORDER BY index", len(key) + 1, key)}


@pytest.mark.parametrize("sql, rows", [
    (ALIKE, 4),
    ("SELECT pass(least($1::int, $2::int))", 4),
    (UNLIKE, 100),
    (f"{ALIKE} WHERE $1 <> 40", 3 + 32),
], ids=["inserts", "one result", "many results", "one count differs"])
def test_every_reader_sees_it_as_it_sees_small_batches(daemon, settle, db, data, where, sql, rows):
    settle.submit(group("big-7", jobs(100, where, sql), correlation_id="big-7"))
    assert stored_rows(data) == rows
    settle.submit(group("small-7", jobs(100, where, sql, batch=31), correlation_id="small-7"))
    assert stored_rows(data) == rows + 100
    settle = daemon.kill_and_restart()
    found = readings(settle, db, data, "big-7")
    assert found == readings(settle, db, data, "small-7")
    assert [len(reading) for reading in found.values()] == [100, 30, 100, 1, 100, 100]
    assert settle.call("reconcile").discrepancies == []


def test_a_batch_longer_than_one_row_can_be_is_found_at_every_job(settle, db):
    settle.submit(group("g", jobs(5000, batch=5000), correlation_id="req"), limit=0)
    assert stored_rows(db) == 3
    assert db.value("SELECT count(*) FROM settle.jobs WHERE effect = 'applied'") == 5000
    edges = [0, 2047, 2048, 4095, 4096, 4999]
    found = settle.call("reconcile", correlation_ids=[f"req/{job}" for job in edges])
    assert [(job.index, job.effect) for job in found.jobs] == [(job, "applied") for job in edges]


def test_the_trace_has_each_job(settle):
    settle.submit(group("g", jobs(40)))
    events = settle.call("trace", key="g").events
    assert sorted(event.job for event in events if event.event == "fulfilled") == list(range(40))


def test_a_retry_fills_the_gaps_that_failures_left(settle, data, where):
    data.sql("ALTER TABLE effects ADD CONSTRAINT picky CHECK (name NOT IN ('5', '6', '40'))")
    report = settle.submit(group("g", jobs(70, where), mode="all_settled"))
    assert outcomes(report) == [REJECTED if job in (5, 6, 40) else APPLIED for job in range(70)]
    data.sql("ALTER TABLE effects DROP CONSTRAINT picky")
    assert outcomes(settle.call("retry", key="g")) == [APPLIED] * 70
    assert numbers(data) == data.column("SELECT index FROM settle.journal ORDER BY 1") == [
        *range(70)]
    assert settle.call("reconcile").discrepancies == []


def test_jobs_that_were_undone_can_commit_again(daemon, settle, data, where):
    undo = {"sql": "DELETE FROM effects WHERE name = $1::text", "params": [{"$param": 1}]}
    settle.submit(group("g", jobs(40, where, undo=undo)))
    assert (outcomes(settle.call("undo", key="g")), numbers(data)) == ([UNDONE] * 40, [])
    settle.call("retry", key="g")
    settle = daemon.kill_and_restart()
    assert (outcomes(settle.status("g")), numbers(data)) == ([APPLIED] * 40, [*range(40)])
    assert settle.call("reconcile").discrepancies == []


def test_each_generation_in_a_batch_has_a_claim_of_its_own(settle, db):
    """One claim for both would be compared with all the group's others, at every commit."""
    undo = {"sql": "DELETE FROM effects WHERE name = $1::text", "params": [{"$param": 1}]}
    db.sql("ALTER TABLE effects ADD CONSTRAINT picky CHECK (name NOT IN ('0', '5', '6'))")
    settle.submit(group("g", jobs(32, undo=undo), mode="all_settled"))
    settle.call("undo", key="g")
    db.sql("ALTER TABLE effects DROP CONSTRAINT picky")
    assert (outcomes(settle.call("retry", key="g")), numbers(db)) == ([APPLIED] * 32, [*range(32)])
    second = 2 ** 32
    assert db.sql("SELECT generation, first, last, steps::text FROM settle.journal_batch"
                  " WHERE kind = 'c' ORDER BY 1") == [
        (0, 0, 6, "{[0,1),[5,7)}"),
        (1, 1, 31, f"{{[{second + 1},{second + 5}),[{second + 7},{second + 32})}}")]


@pytest.mark.parametrize("sql", [ALIKE, UNLIKE], ids=["alike", "unlike"])
@pytest.mark.parametrize("fault", ["drop", "drop_reply"])
def test_a_commit_in_doubt_is_found_out(settle, proxy, data, where, sql, fault):
    trap = proxy.trap(fault, skip=1)
    report = settle.submit(group("g", jobs(96, where, sql), concurrency=1))
    assert outcomes(report) == [APPLIED] * 96
    trap.wait()
    assert numbers(data) == [*range(96)]


def test_a_successor_runs_only_what_is_not_in_the_journal(daemon, settle, proxy, data, where):
    trap = proxy.trap("hold_reply", skip=1)
    settle.start(group("g", jobs(96, where), concurrency=1))
    trap.wait()
    data.wait_for_effects(64)
    report = daemon.kill_and_restart().wait("g")
    assert [(job.effect, job.result.row_count) for job in report.jobs] == [("applied", 1)] * 96
    assert numbers(data) == [*range(96)]


def commit_elsewhere(db, data, first, last, batch):
    """What another execution would have committed, had no fence stopped it."""
    values = (db.value("SELECT id FROM settle.spec"), first, last)
    data.sql("INSERT INTO effects (name) SELECT generate_series(%s::int, %s)", first, last)
    if batch >= 32:
        data.sql("""INSERT INTO settle.journal_batch (group_id, first, last, steps, started_at,
                        ended_at, generation, attempts, kind, replayed, truncated, correlation_id)
                    SELECT id, a, z, int8multirange(int8range(a, z, '[]')), now(), now(), 0, 1, 'd',
                        false, false, 'req/' || a
                    FROM (VALUES (%s::uuid, %s::int, %s::int)) v (id, a, z)""", *values)
    else:
        data.sql("""INSERT INTO settle.journal_entry (group_id, job, started_at, ended_at,
                        generation, attempts, kind, correlation_id)
                    SELECT %s, job, now(), now(), 0, 1, 'd', 'req/' || job
                    FROM generate_series(%s::int, %s) job""", *values)


@pytest.mark.parametrize("first, last, batch, sql", [
    (0, 31, 32, ALIKE), (0, 15, 32, ALIKE), (31, 31, 32, ALIKE), (10, 20, 32, UNLIKE),
    (10, 20, 31, ALIKE),
], ids=["same", "first half", "last job", "unlike", "small batch"])
def test_of_two_executions_only_one_commits_however_they_cut_their_batches(
        daemon, settle, db, data, where, first, last, batch, sql):
    with data.hold_lock(1):
        settle.start(group("g", jobs(batch, where, sql, batch), correlation_id="req"))
        data.wait_for_waiter(1)
        commit_elsewhere(db, data, first, last, batch)
    daemon.wait_for_log("superseded")
    assert outcomes(settle.insist("wait", key="g")) == [APPLIED] * batch
    assert numbers(data) == [*range(batch)]


def test_groups_with_the_same_jobs_do_not_collide(settle, db):
    requests = [settle.send("submit", limit=0, group=group(
        f"g{n}", jobs(32, sql="SELECT pass(least($1::int, $2::int))", isolation="serializable")))
        for n in range(300)]
    assert {settle.receive(request).counts.applied for request in requests} == {32}
    assert db.sql("SELECT count(*), max(attempts) FROM settle.journal_range") == [(300, 1)]


@pytest.mark.parametrize("sql", [ALIKE, UNLIKE], ids=["alike", "unlike"])
def test_one_job_can_be_deleted_from_the_journal(settle, data, where, sql):
    settle.submit(group("g", jobs(64, where, sql), correlation_id="req"))
    rows = "SELECT index, j::text FROM settle.journal j ORDER BY index"
    others = [row for row in data.sql(rows) if row[0] not in (7, 9)]
    data.sql("DELETE FROM settle.journal WHERE correlation_id IN ('req/7', 'req/9')")
    assert data.sql(rows) == others
    assert [(found.code, found.job) for found in settle.call("reconcile").discrepancies] == [
        ("missing_journal_row", 7), ("missing_journal_row", 9)]
    data.sql("DELETE FROM settle.journal")
    assert data.sql("SELECT FROM settle.journal_batch UNION SELECT FROM settle.journal_entry") == []


def test_a_groups_journal_is_read_without_the_others(settle, db):
    for key, batch in [("wanted", 32), ("big", 32), ("small", 2)]:
        settle.submit(group(key, jobs(64, batch=batch)))
    wanted = db.value("SELECT group_id FROM settle.groups WHERE key = 'wanted'")
    db.sql("SET enable_seqscan = off")
    plan = db.column(f"EXPLAIN SELECT * FROM settle.journal WHERE group_id = '{wanted}'")
    assert sum("Index Cond: (group_id =" in line for line in plan) == 2
