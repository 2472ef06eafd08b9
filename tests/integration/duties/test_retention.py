"""What is deleted once it has expired, and what never is."""

import pytest

from support import fails, group, insert, refused, target, undoable, wait_until
from support.retention import expire, id_of, traces


@pytest.fixture
def start_pruning(start_daemon, other):
    return lambda **settings: start_daemon(config=target("other", other.conninfo),
                                           prune_interval="10ms", **settings)


@pytest.fixture
def daemon(start_pruning):
    return start_pruning()


def wait_for_a_pruning_pass(settle, db):
    """Two groups are pruned one after the other, so a whole pass has run."""
    for _ in range(2):
        settle.submit(group("marker", correlation_id="marker", retain="1ms"))
        expire(db, "marker")
        wait_until(lambda: not db.sql("SELECT 1 FROM settle.spec WHERE correlation_id = 'marker'"),
                   "a pass of the pruner")


def test_a_group_that_stated_its_retain_leaves_nothing_behind_not_even_its_key(settle, db, other):
    many = {"sql": "SELECT $1::int, $2::int", "range": {"from": 1, "to": 5001, "step": 1},
            "batch": 1000, "targets": ["default", "other"]}
    long = {"sql": "SELECT length($1)", "params": ["x" * 3_000_000]}
    document = group("g", many, long, undoable("a"), fails(), mode="all_settled", retain="1h")
    for correlation_id in ("req", "again"):
        settle.submit(document | {"correlation_id": correlation_id}, limit=0)
    settle.call("undo", key="g", limit=0)
    settle.submit(group("kept", insert("k", target="other")))
    doomed = id_of(db, "g")
    assert len(traces(db, doomed)) >= 7 and traces(other, doomed)
    expire(db, "g")
    wait_until(lambda: not db.sql("SELECT 1 FROM settle.spec WHERE id = %s", doomed), "pruning")
    assert traces(db, doomed) == traces(other, doomed) == []
    with refused("not_found"):
        settle.status("g")
    assert settle.call("reconcile", correlation_ids=["req"]).not_found == ["req"]
    assert other.value("SELECT count(*) FROM settle.journal") == 1
    assert not settle.submit(group("g", insert("b"))).replayed


def test_what_is_unsettled_unknown_or_not_yet_due_is_kept(settle, db):
    settle.submit(group("default"))
    settle.submit(group("forever", retain="forever"))
    settle.submit(group("unknown", fails(transactional=False), retain="1ms"))
    settle.start(group("later", insert("a"), run_at="2999-01-01T00:00:00Z", retain="1ms"))
    settle.submit(group("retried", undoable("b", lock=1)))
    settle.call("undo", key="retried")
    with db.hold_lock(1):
        settle.start(group("running", insert("c"), insert("d", lock=1), retain="1ms"))
        settle.call("retry", key="retried", wait="accepted")
        expire(db, "retried")
        wait_for_a_pruning_pass(settle, db)
        assert len(settle.call("list").groups) == 6
    before = db.value("SELECT now()")
    assert settle.call("resolve", key="unknown", indexes=[0], effect="none").counts.unknown == 0
    wait_until(lambda: not {"unknown", "running"} & {g.key for g in settle.call("list").groups},
               "the two to be pruned")
    # That is the time that a peer, or a client between two calls, has to read the report.
    assert db.value("SELECT now() >= %s + interval '2s'", before)


def test_a_group_is_not_pruned_under_a_call_that_is_held_up(settle, db):
    settle.submit(group("g", fails(transactional=False), retain="1h"))
    with db.hold_table("settle.journal_entry"):
        reading = settle.send("status", key="g")
        db.wait_for_table_waiter("settle.journal_entry")
        db.sql("UPDATE settle.progress SET unknown = 0, expires_at = now() - interval '1min'")
        # A pass deletes this after it has dealt with the groups that had expired when it began.
        for _ in range(2):
            db.submit(group("bad", {"sql": 1}))
            db.wait_for_requests()
            db.sql("UPDATE settle.request SET handled_at = now() - interval '10 years'")
            wait_until(lambda: not db.sql("TABLE settle.request"), "a pass of the pruner")
    assert settle.receive(reading).jobs[0].error.message == "boom"


def test_a_target_that_is_down_holds_up_only_its_own_rows(settle, db, other):
    settle.submit(group("g", insert("a", target="other"), correlation_id="req", retain="1h"))
    doomed = id_of(db, "g")
    with other.down():
        expire(db, "g")
        wait_for_a_pruning_pass(settle, db)
        assert settle.call("reconcile", correlation_ids=["req"]).not_found == ["req"]
        assert settle.call("list").groups == db.sql("TABLE settle.jobs") == []
        assert not settle.submit(group("g", insert("b"))).replayed
    assert settle.call("reconcile").discrepancies == []
    wait_until(lambda: not traces(db, doomed), "the rest to be pruned")
    assert traces(other, doomed) == []


def test_two_daemons_prune_together_under_load_with_a_snapshot_held_open(start_pruning, db, other):
    daemons = [start_pruning(), start_pruning()]
    clients = [daemon.client() for daemon in daemons]
    with db.connect() as reader, db.hold_lock(1):
        reader.execute("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT FROM settle.groups")
        clients[0].start(group("running", insert("r", lock=1), retain="1ms"))
        sent = [(client, client.send("submit", limit=0, group=group(
            f"g{n}", insert("a", targets=["default", "other"]), retain="1ms")))
            for n, client in enumerate(clients * 300)]
        assert {client.receive(request).verdict for client, request in sent} == {"fulfilled"}
        wait_until(lambda: db.column("SELECT key FROM settle.spec") == ["running"], "pruning")
        assert db.sql("TABLE settle.journal") == other.sql("TABLE settle.journal") == []
    assert len(other.effects()) == 600
    assert not any("prune_failed" in daemon.log() for daemon in daemons)


def test_job_keys_outlive_their_groups_unless_they_have_a_lifetime(start_pruning, db, other):
    def replays(key):
        report = settle.submit(group(key, insert("a", key="old", targets=["default", "other"]),
                                     insert("b", key="new"), retain="1h"))
        return [job.replayed for job in report.jobs]

    settle = start_pruning().client()
    assert replays("first") == [False] * 3
    for database in (db, other):
        database.sql("UPDATE settle.job_key SET claimed_at = '2001-01-01' WHERE key = 'old'")
    expire(db, "first")
    wait_for_a_pruning_pass(settle, db)
    assert replays("second") == [True] * 3
    start_pruning(job_key_retain="1d")
    wait_until(lambda: not any(each.sql("SELECT 1 FROM settle.job_key WHERE key = 'old'")
                               for each in (db, other)), "the old key to be pruned")
    assert replays("third") == [False, False, True]


def test_old_signals_requests_parts_and_fence_rows_go_and_young_ones_stay(settle, db):
    settle.submit(group("long", {"sql": "SELECT length($1)", "params": ["x" * 3_000_000]}), limit=0)
    for name in ("old", "young"):
        settle.call("abort", signal=name)
        db.submit(group(name))
    wait_until(lambda: db.column("SELECT state FROM settle.requests") == ["accepted"] * 2)
    db.sql("""
        UPDATE settle.signal SET aborted_at = now() - CASE name WHEN 'old' THEN interval '32 days'
                                                                ELSE interval '29 days' END;
        UPDATE settle.request SET handled_at = now() - interval '8 days' WHERE key = 'old';
        UPDATE settle.spec_part SET stored_at = '2001-01-01';
        INSERT INTO settle.spec_part VALUES (gen_random_uuid(), 0, '2001-01-01', 'old'),
                                            (gen_random_uuid(), 0, now(), 'young');
        INSERT INTO settle.fence VALUES (1, 'old', '2001-01-01'), (2, 'young', now())""")
    wait_for_a_pruning_pass(settle, db)
    for query in ("name FROM settle.signal", "key FROM settle.requests",
                  "encode(bytes, 'escape') FROM settle.spec_part WHERE length(bytes) < 9",
                  "target FROM settle.fence WHERE node IN (1, 2)"):
        assert db.column(f"SELECT {query}") == ["young"]
    assert db.value("SELECT length(params ->> 0) FROM settle.jobs WHERE key = 'long'") == 3_000_000
