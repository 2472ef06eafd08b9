"""A `table`: each row is in one chunk, through changes, crashes, timeouts and failures."""

from support import APPLIED, REJECTED, UNDONE, group, outcomes, refused, target
from support.copies import dump_into
from support.tables import BUMP, backfill, bump_waiting_at, changes, make_items


def test_chunks_grow_while_they_are_quick(settle, db):
    make_items(db, 5000)
    report = settle.submit(backfill())
    sizes = [job.result.row_count for job in report.jobs]
    assert sizes[0] == 100 and max(sizes) > 100
    assert (report.rows_changed, report.growth.rows_done, changes(db)) == (5000, 5000, {1: 5000})
    assert db.sql("SELECT params::text FROM settle.jobs WHERE index = 0") == [('["1","100"]',)]


def test_rows_that_stay_are_changed_once_through_inserts_deletes_and_a_crash(
        start_daemon, other, where, data):
    daemon = start_daemon(config=target("other", other.conninfo))
    make_items(data, 2000)
    data.sql("DELETE FROM items WHERE id % 2 = 1")
    work = backfill(sql=bump_waiting_at(700), entry={"target": where}, concurrency=3)
    with data.hold_lock(1):
        daemon.client().start(work)
        [old] = data.wait_for_waiter(1)
        data.sql("""INSERT INTO items SELECT generate_series(-9, 3001, 2);
                    DELETE FROM items WHERE id IN (2, 1998, 2000)""")
        daemon.kill_and_restart()
        data.wait_for_waiter(1, other_than=[old])
    report = daemon.client().submit(work)
    assert (report.replayed, report.counts.applied) == (True, report.counts.total)
    assert changes(data, "id % 2 = 0") == {1: 997}
    assert set(changes(data)) == {0, 1}
    assert changes(data, "id > 2000") == {0: 501}


def test_a_chunk_whose_bounds_are_not_stored_does_not_run(start_daemon, daemon, db):
    make_items(db, 30)
    with db.hold_table("settle.grown_job"):
        daemon.client().start(backfill(chunk=10))
        db.wait_for_table_waiter("settle.grown_job")
        assert changes(db) == {0: 30}
        daemon.kill()
    report = start_daemon().client().wait("g")
    assert (outcomes(report), changes(db)) == ([APPLIED] * 3, {1: 30})


def test_the_size_can_change_halfway(settle, db):
    make_items(db, 100)
    with db.hold_lock(1):
        settle.start(backfill(sql=bump_waiting_at(1)))
        db.wait_for_waiter(1)
        settle.abort("g")
        settle.wait("g")
    db.sql("INSERT INTO items SELECT generate_series(101, 200)")
    smaller = backfill(sql=bump_waiting_at(1), chunk=7)
    assert settle.call("amend", group=smaller).differs == ["chunk"]
    assert settle.call("retry", key="g").verdict == "fulfilled"
    assert changes(db) == {1: 100, 0: 100}


def test_a_chunk_that_times_out_is_split_until_the_slow_row_stands_alone(settle, db):
    make_items(db, 16)
    with db.hold_lock(1):
        report = settle.submit(backfill(sql=bump_waiting_at(6), chunk=8,
                                        entry={"timeout": "200ms"}))
    assert db.column("SELECT id FROM items WHERE n <> 1") == [6]
    assert [(job.params, job.error.code) for job in report.jobs if job.error] == [
        (["5", "6"], "timeout")]
    report = settle.call("retry", key="g")
    assert (report.rows_changed, changes(db)) == (16, {1: 16})
    assert settle.call("reconcile").discrepancies == []


def test_a_cut_that_times_out_under_a_lock_is_tried_again(settle, db):
    make_items(db, 10)
    entry = {"settings": {"statement_timeout": "100ms"}, "retry": {"attempts": 1000}}
    with db.hold_table("items"):
        settle.start(backfill(entry=entry))
        settle.status_when("g", lambda report: report.jobs[0].attempts > 1)
    assert (settle.wait("g").counts.rejected, changes(db)) == (0, {1: 10})


def test_it_stops_when_its_first_20_chunks_fail(settle, db):
    make_items(db, 100)
    broken = "UPDATE items SET n = 1 / (id > {})::int WHERE {{chunk}}"
    report = settle.submit(backfill("all", broken.format(100), chunk=1))
    assert (report.reason.code, report.counts.rejected) == ("max_failures", 20)
    report = settle.submit(backfill("some", broken.format(19), chunk=1))
    assert (report.verdict, report.counts.rejected, report.rows_changed) == ("fulfilled", 19, 81)
    report = settle.submit(backfill("allowed", broken.format(30), chunk=1, max_failures=50))
    assert (report.verdict, report.counts.rejected) == ("fulfilled", 30)


def test_in_order_no_chunk_runs_after_a_failure(settle, db):
    make_items(db, 50)
    db.sql("ALTER TABLE items ADD CONSTRAINT odd CHECK (id <> 25 OR n = 0)")
    report = settle.submit(backfill(chunk=10, in_order=True))
    assert outcomes(report)[:3] == [APPLIED, APPLIED, REJECTED]
    assert changes(db) == {1: 20, 0: 30}
    db.sql("ALTER TABLE items DROP CONSTRAINT odd")
    assert (settle.call("retry", key="g").counts.applied, changes(db)) == (5, {1: 50})


def test_each_target_is_cut_by_its_own_rows_and_can_be_undone(start_daemon, db, other):
    settle = start_daemon(config=target("other", other.conninfo)).client()
    make_items(db, 25)
    make_items(other, 42)
    entry = {"targets": ["default", "other"], "params": [5],
             "undo": {"sql": "UPDATE items i SET n = n - $1 WHERE {chunk:i}",
                      "params": [{"$param": 1}]}}
    report = settle.submit(backfill(sql="UPDATE items SET n = n + $1 WHERE {chunk}", chunk=10,
                                    entry=entry, concurrency=2))
    assert sorted(job.target for job in report.jobs) == ["default"] * 3 + ["other"] * 5
    assert (report.rows_changed, changes(db), changes(other)) == (67, {5: 25}, {5: 42})
    assert db.sql("SELECT index, target, params FROM settle.jobs ORDER BY index") == [
        (job.index, job.target, job.params) for job in report.jobs]
    assert outcomes(settle.call("undo", key="g")) == [UNDONE] * 8
    assert (changes(db), changes(other)) == ({0: 25}, {0: 42})
    assert settle.call("reconcile").discrepancies == []


def test_a_home_that_is_restored_to_before_a_cut_changes_no_row_again(start_daemon, db, other,
                                                                      new_db):
    config = target("other", other.conninfo)
    daemon = start_daemon(config=config)
    settle = daemon.client()
    make_items(other, 1000)
    with other.hold_lock(1):
        settle.start(backfill(sql=bump_waiting_at(1), entry={"target": "other"}))
        other.wait_for_waiter(1)
        backup = dump_into(new_db(), db)
    assert settle.wait("g").rows_changed == 1000
    daemon.stop()
    db.sql("DROP SCHEMA settle CASCADE")
    dump_into(db, backup)
    report = start_daemon(config=config).client().wait("g")
    assert changes(other) == {1: 1000}
    assert [(job.effect, job.error.code) for job in report.jobs if job.error] == [
        ("unknown", "journal_ahead")]


def test_max_wal_rate_holds_the_next_chunk_until_the_rate_is_raised(settle, db):
    make_items(db, 20000)
    settle.start(backfill(chunk=10000, max_wal_rate="1kB"))
    settle.wait_for_reason("g", "max_wal_rate")
    assert changes(db) == {1: 10000, 0: 10000}
    settle.call("amend", group=backfill(chunk=10000, max_wal_rate="100GB"))
    assert (settle.wait("g").verdict, changes(db)) == ("fulfilled", {1: 20000})


def test_fields_that_cannot_go_with_a_table_are_refused(settle):
    entry = {"sql": BUMP, "table": {"name": "items"}}
    for work in (group("g", entry, {"sql": "SELECT 1"}), group("g", entry, atomic=True),
                 group("g", entry, mode="race"), group("g", entry | {"batch": 2}),
                 group("g", entry | {"key": "k"}), group("g", entry | {"transactional": False})):
        with refused("invalid", "jobs[0].table: cannot go with"):
            settle.submit(work)


def test_forgetting_a_group_erases_its_bounds(settle, db):
    make_items(db, 30)
    settle.submit(backfill(chunk=10))
    assert settle.call("forget", key="g").rows_changed == 30
    assert db.value("SELECT count(*) FROM settle.grown_job") == 0
    assert (settle.submit(backfill(chunk=10)).replayed, changes(db)) == (True, {1: 30})
