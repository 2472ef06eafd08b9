"""What a call costs the home does not grow with the groups that are retained or waiting.

The cost is counted in rows that the server reads, which no load on the machine changes."""

import uuid

import pytest

from bench.rig import copy_group
from support import fails, group, insert, wait_until

COPIES = 9000
ROWS_MAX = COPIES // 6

# A third of the copies each: not due, in queues of their own; ready, in a queue that is paused; and
# settled.
WAITING = f"""
UPDATE settle.progress
SET verdict = 'pending', verdict_at = NULL, settled_at = NULL, expires_at = NULL, waiting = 1,
    fulfilled = 0, applied = 0, due = n > {COPIES // 3},
    start_at = CASE WHEN n > {COPIES // 3} THEN start_at ELSE '2999-01-01' END,
    queue = CASE WHEN n > {COPIES // 3} THEN 'backlog' ELSE 'tenant' || n END
FROM (SELECT id AS copy, row_number() OVER (ORDER BY id) AS n FROM settle.progress) numbered
WHERE id = copy AND n <= {2 * COPIES // 3};
DELETE FROM settle.journal_entry USING settle.progress p WHERE p.id = group_id AND p.waiting = 1
"""

# As many again, of which only the keys are left.
RECORDS = f"""
WITH kept AS (
    INSERT INTO settle.spec (id, accepted_at, format, key, correlation_id, submitter, mode,
                             fingerprint, bindings)
    SELECT lpad(to_hex(n), 32, '0')::uuid, now(), 1, 'kept' || n, 'kept' || n, 'root', 'all',
           '\\x02', '{{}}' FROM generate_series(1, {COPIES}) n RETURNING id)
INSERT INTO settle.key_record (id, settled_at, expires_at, priority, round, total, fulfilled,
    rejected, cancelled, applied, undone, retain_stated, erased, queue, verdict, target_names)
SELECT id, now(), now(), 0, 1, 1, 1, 0, 0, 1, 0, false, 'expired', 'default', 'fulfilled',
       '["default"]' FROM kept
"""


def gather_statistics(db):
    """A session has sent its statistics once it is gone. PostgreSQL 14 takes them in later, in
    order, so the last session leaves a mark."""
    mark = f"mark_{uuid.uuid4().hex}"
    db.disconnect()
    wait_until(lambda: not db.server.sql("SELECT 1 FROM pg_stat_activity WHERE datname = %s",
                                         db.name), "the sessions to end")
    db.sql(f"CREATE TABLE {mark} AS SELECT 1")
    db.disconnect()
    wait_until(lambda: db.value("SELECT pg_stat_get_tuples_inserted(%s::regclass)", mark),
               "the statistics")


def rows_read(db):
    gather_statistics(db)
    return db.value("""
        SELECT (SELECT sum(seq_tup_read) FROM pg_stat_user_tables WHERE schemaname = 'settle')
             + (SELECT sum(idx_tup_read) FROM pg_stat_user_indexes WHERE schemaname = 'settle')""")


@pytest.mark.parametrize("statistics", ["fresh", "none"])
def test_running_finding_and_pruning_groups_read_few_rows(start_daemon, cluster, statistics):
    cluster.configure(autovacuum="off")
    db = cluster.new_database()
    daemon = start_daemon(db.conninfo, config="queue mail { concurrency = 2 }",
                          prune_interval="200ms", max_groups=4)
    settle = daemon.client()
    settle.submit(group("original-key", {"sql": "SELECT pass(1)"}, correlation_id="original-id"))
    settle.call("pause", queue="backlog")
    daemon.stop()
    copy_group(db, "original-key", COPIES, scattered=True)
    db.sql(WAITING)
    db.sql(RECORDS)
    if statistics == "fresh":
        db.sql("VACUUM ANALYZE", admin=True)
    before = rows_read(db)

    settle = daemon.start().client()
    settle.submit(group("g", insert("a"), correlation_id="req", signals=["stop"]))
    settle.submit(group("m", insert("a"), fails(), queue="mail"))
    settle.call("retry", key="m")
    settle.call("abort", signal="stop")
    settle.call("trace", key="m")
    assert settle.call("forget", key="kept7").erased == "forgotten"
    assert len(settle.call("reconcile", correlation_ids=["req", "req/0", "nobody's"]).jobs) == 1
    for wanted in ({}, {"verdict": "rejected"}, {"correlation_id": "req"}, {"key_prefix": "m"}):
        assert settle.call("list", limit=5, **wanted).groups
    assert settle.call("list", unknown=True).groups == []
    assert [found.key for found in settle.call("list", failed=True).groups] == ["m"]
    assert db.column("SELECT key FROM settle.groups WHERE failed") == ["m"]
    db.sql("""SELECT settle.submit('{"key": "brief", "jobs": [], "retain": "1ms"}')""")
    wait_until(lambda: db.sql("SELECT 1 FROM settle.requests WHERE key = 'brief'"
                              " AND state = 'accepted'"), "the request")
    wait_until(lambda: not db.sql("SELECT 1 FROM settle.groups WHERE key = 'brief'"), "pruning")
    assert db.column("SELECT effect FROM settle.jobs WHERE key = 'g'") == ["applied"]
    with db.hold_lock(1):
        settle.call("resume", queue="backlog", concurrency=2)
        db.wait_for_waiter(1, count=2)
        daemon.stop()
    assert rows_read(db) - before < ROWS_MAX


def test_a_snapshot_that_is_held_open_does_not_slow_the_inbox_or_a_limited_queue(
        start_daemon, cluster):
    """The snapshot keeps every old version of a row in the indexes. If all were read, each later
    group would cost several times `filed`."""
    db = cluster.new_database()
    daemon = start_daemon(db.conninfo, config="queue mail { concurrency = 4 }")
    filed, later = 400, 60

    def file(first, last):
        db.sql("SELECT settle.submit(json_build_object('key', n::text, 'queue', 'mail',"
               " 'jobs', '[]'::json)) FROM generate_series(%s::int, %s) n", first, last)
        wait_until(lambda: db.sql("SELECT 1 FROM settle.groups WHERE key = %s AND settled",
                                  str(last)), "the group")

    with db.connect() as reader:
        reader.execute("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT FROM settle.groups")
        file(0, 0)
        file(1, filed)
        for n in range(filed + 1, filed + later + 1):
            file(n, n)
        daemon.stop()
    gather_statistics(db)
    assert db.value("SELECT sum(idx_tup_read) FROM pg_stat_user_indexes WHERE indexrelname IN"
                    " ('request_pending', 'request_claimed', 'progress_unowned')"
                    ) < 2 * filed * later
