"""`reconcile`: by correlation id, and the audit."""

import threading

import pytest

from support import (APPLIED, REJECTED, UNDONE, fails, group, insert, outcomes, target, undoable,
                     wait_until)
from support.retention import expire


@pytest.fixture
def daemon(start_daemon, other):
    return start_daemon(config=target("other", other.conninfo))


@pytest.fixture
def journal(data):
    """The database that holds the journal of `where`."""
    return data


def reconcile(settle, *ids):
    return settle.call("reconcile", correlation_ids=list(ids))


def findings(answer):
    return [(d.code, d.key, d.target, d.job, d.count) for d in answer.discrepancies]


def audit(settle):
    answer = settle.call("reconcile")
    assert (answer.jobs, answer.unreachable, answer.truncated) == ([], [], False)
    return findings(answer)


def rows(count, **fields):
    return {"sql": "SELECT $1::int, $2::int", "range": {"from": 1, "to": count, "step": 1},
            "batch": 500, **fields}


def test_jobs_are_as_in_the_report_with_the_journals_times(settle, where, journal):
    report = settle.submit(group("g", insert("a", target=where), undoable("b", target=where),
                                 fails(target=where), insert("c", target=where), concurrency=1,
                                 correlation_id="req"))
    found = reconcile(settle, "req")
    assert (found.not_found, found.unreachable, found.discrepancies) == ([], [], [])
    assert found.retained_since == report.accepted_at
    for job, reported in zip(found.jobs, report.jobs, strict=True):
        assert job == reported | {"key": "g", "committed_at": job.committed_at,
                                  "undone_at": job.undone_at}
    assert [(bool(job.committed_at), bool(job.undone_at)) for job in found.jobs] == [
        (True, False), (True, True), (False, False), (False, False)]
    assert journal.value("SELECT committed_at = %s FROM settle.journal WHERE index = 0",
                         found.jobs[0].committed_at)


def test_ids_name_groups_attached_submits_and_jobs_and_each_job_is_listed_once(settle):
    document = group("g", insert("a"), insert("b"), insert("c"))
    settle.submit(document | {"correlation_id": "req"})
    settle.submit(document | {"correlation_id": "again"})
    settle.submit(group("h", insert("d"), correlation_id="req"))
    settle.submit(group("slash", insert("e"), correlation_id="req/2"))
    settle.submit(group("empty", correlation_id="empty"))

    def named(*ids):
        found = reconcile(settle, *ids)
        return [f"{job.key}/{job.index}" for job in found.jobs], found.not_found

    assert named("req", "req/1", "again") == (["g/0", "g/1", "g/2", "h/0"], [])
    assert named("again/2", "req/1", "req/1") == (["g/1", "g/2"], [])
    assert named("req/2") == (["g/2", "slash/0"], [])
    assert named("empty") == named() == ([], [])
    unknown = ["req/3", "req/01", "req/-1", "req/99999999999", "re", 'a"\\,{}']
    assert named(*unknown) == ([], unknown)


def test_a_lost_row_is_a_discrepancy_and_its_job_is_called_neither_applied_nor_not(
        settle, where, journal):
    settle.submit(group("fine", insert("a", target=where)))
    settle.submit(group("g", rows(2100, target=where), correlation_id="req"))
    journal.sql("DELETE FROM settle.journal WHERE index BETWEEN 1000 AND 1099 OR index = 2099")
    expected = [("missing_journal_row", "g", where, 1000, 100),
                ("missing_journal_row", "g", where, 2099, 1)]
    assert audit(settle) == findings(reconcile(settle, "req")) == expected
    found = reconcile(settle, "req/999", "req/1000")
    assert outcomes(found) == [APPLIED, "fulfilled/unknown"]
    assert found.jobs[1].committed_at is None


def test_a_lost_undo_is_a_discrepancy_even_after_a_retry(settle, where, journal):
    for key in ("once", "twice"):
        report = settle.submit(group(key, undoable("a", target=where, name="a"),
                                     fails(after=["a"])))
        assert outcomes(report) == [UNDONE, REJECTED]
    settle.call("retry", key="twice")
    assert audit(settle) == []
    journal.sql("DELETE FROM settle.journal WHERE kind = 'undo' AND generation = 0")
    assert [found[:3] for found in audit(settle)] == [
        ("missing_journal_row", key, where) for key in ("once", "twice")]


def test_a_commit_that_was_not_reported_is_found_even_if_the_totals_agree(settle, other):
    settle.submit(group("g", insert("a", target="other"), fails(target="other"),
                        mode="all_settled", correlation_id="req"))
    other.sql("UPDATE settle.journal_entry SET job = 1")
    assert audit(settle) == [("missing_journal_row", "g", "other", 0, 1),
                             ("unexpected_journal_row", "g", "other", 1, 1)]
    job = reconcile(settle, "req/1").jobs[0]
    assert (job.effect, job.result.rows, job.error) == ("applied", [["a"]], None)


def test_an_unreported_commit_in_the_home_is_found(settle, db):
    settle.submit(group("g", insert("a"), fails(), mode="all_settled"))
    db.sql("""CREATE TEMP TABLE copy AS TABLE settle.journal_entry; UPDATE copy SET job = 1;
              INSERT INTO settle.journal_entry TABLE copy""")
    assert audit(settle) == [("unexpected_journal_row", "g", "default", None, 1)]


def test_rows_of_groups_that_the_home_has_lost_are_orphans(settle, db, where, journal):
    settle.submit(group("g", rows(3, target=where), correlation_id="req/a"))
    db.sql("DELETE FROM settle.spec; DELETE FROM settle.progress")
    [found] = settle.call("reconcile").discrepancies
    assert (found.code, found.correlation_id, found.target, found.count) == (
        "orphan_journal_rows", "req/a", where, 3)


def test_the_audit_misses_nothing_at_the_edges_of_its_pages(settle, db):
    requests = [settle.send("submit", group=group(f"g{n}", {"sql": "SELECT 1"}), limit=0)
                for n in range(1005)]
    for request in requests:
        settle.receive(request)
    lost = db.column("SELECT key FROM settle.groups ORDER BY group_id")[998:1002]
    db.sql("DELETE FROM settle.journal j USING settle.groups g"
           " WHERE j.group_id = g.group_id AND g.key = ANY (%s)", lost)
    db.sql("""INSERT INTO settle.journal_entry
                  (group_id, started_at, ended_at, job, generation, attempts, kind, correlation_id)
              SELECT lpad(n::text, 32, '0')::uuid, now(), now(), 0, 0, 1, 'd', n || '/0'
              FROM generate_series(1, 2001) n""")
    found = settle.call("reconcile").discrepancies
    assert sorted(d.key or d.correlation_id for d in found) == sorted(
        [*map(str, range(1, 2002)), *lost])


def test_a_target_out_of_reach_is_named_and_the_rest_is_still_compared(daemon, settle, db, other):
    settle.submit(group("g", insert("a", target="other"), insert("b"), correlation_id="req"))
    db.sql("DELETE FROM settle.journal")
    with other.down():
        for found in (settle.call("reconcile"), reconcile(settle, "req")):
            assert [lost.target for lost in found.unreachable] == ["other"]
            assert findings(found) == [("missing_journal_row", "g", "default", 1, 1)]
        assert (found.jobs[0].effect, found.jobs[0].committed_at) == ("applied", None)
        assert reconcile(settle, "req/1").unreachable == []
    daemon.configure("")
    [lost] = daemon.kill_and_restart().call("reconcile").unreachable
    assert lost.target == "other" and "configuration" in lost.message


def test_a_target_restored_to_before_its_journal_has_lost_its_rows(settle, other):
    assert audit(settle) == []
    settle.submit(group("g", insert("a", target="other")))
    other.sql("DROP SCHEMA settle CASCADE")
    assert audit(settle) == [("missing_journal_row", "g", "other", 0, 1)]


@pytest.mark.parametrize("lost", ["target", "home"])
def test_commits_that_a_failover_to_an_asynchronous_standby_lost_are_found(
        start_daemon, cluster, new_cluster, db, lost):
    fragile = cluster.new_database()
    standby = new_cluster(primary=cluster)
    either = fragile.conninfo_through(cluster, standby)
    home, remote = (db.conninfo, either) if lost == "target" else (either, db.conninfo)
    daemon = start_daemon(home, config=target("other", remote))
    settle = daemon.client()
    settle.submit(group("before", insert("a", target="other"), correlation_id="before"))
    standby.catch_up_with(cluster)
    standby.stop()
    settle.submit(group("after", insert("b", target="other"), correlation_id="after"))
    cluster.crash()
    standby.start()
    standby.promote()
    assert fragile.on(standby).effects() == (["a"] if lost == "target" else [])

    def complete_audit():
        answer = settle.insist("reconcile")
        return not answer.unreachable and answer
    found = [(d.code, d.correlation_id) for d in wait_until(complete_audit).discrepancies]
    named = reconcile(settle, "before", "after")
    if lost == "target":
        assert found == [("missing_journal_row", "after/0")]
        assert outcomes(named) == [APPLIED, "fulfilled/unknown"]
    else:
        assert found == [("orphan_journal_rows", "after")]
        assert (outcomes(named), named.not_found) == ([APPLIED], ["after"])


def test_what_is_in_order_is_no_discrepancy(start_daemon, db, other):
    config = "".join(target(name, database.conninfo) for name, database in
                     {"other": other, "twin": other, "home": db}.items())
    settle = start_daemon(config=config).client()
    everywhere = {"targets": ["default", "home", "other", "twin"]}
    settle.submit(group("plain", insert("a", **everywhere), rows(3, read_only=True, **everywhere)))
    for key in ("keyed", "replayed"):
        settle.submit(group(key, insert("b", key="once", target="other")))
    settle.submit(group("undone", undoable("c", **everywhere)))
    settle.call("undo", key="undone")
    settle.call("retry", key="undone")
    settle.submit(group("bare", fails(transactional=False, **everywhere), mode="all_settled"))
    settle.call("resolve", key="bare", indexes=[0, 2], effect="applied")
    settle.call("resolve", key="bare", indexes=[1], effect="none")
    settle.call("retry", key="bare")
    with other.hold_lock(1):
        settle.start(group("running", insert("d", target="other"), insert("e", 1, target="other"),
                           concurrency=1, correlation_id="req"))
        other.wait_for_waiter(1)
        assert audit(settle) == []
        assert outcomes(reconcile(settle, "req")) == [APPLIED, "running/pending"]


def test_work_and_pruning_that_go_on_meanwhile_are_no_discrepancy(start_daemon, db, other):
    daemon = start_daemon(config=target("other", other.conninfo), prune_interval="10ms")
    settle, worker = daemon.client(), daemon.client()
    reports = []

    def work():
        for n in range(60):
            reports.append(worker.submit(group(
                f"g{n}", undoable("a", targets=["default", "other"], name="a"),
                fails(after=["a"]), correlation_id="req", retain="1h")))
            expire(db, f"g{n}")

    thread = threading.Thread(target=work)
    thread.start()
    found = []
    while thread.is_alive():
        found += audit(settle) + findings(reconcile(settle, "req"))
    assert (found, len(reports)) == ([], 60)


def test_an_answer_that_would_be_too_long_says_so_and_still_compares_all(settle, db):
    settle.submit(group("g", {"sql": "SELECT repeat('x', 1000000), $1::int",
                              "each": [[n] for n in range(20)]}, correlation_id="req"), limit=0)
    db.sql("DELETE FROM settle.journal WHERE index = 19")
    found = reconcile(settle, "req")
    assert found.truncated and 10 < len(found.jobs) < 19
    assert findings(found) == [("missing_journal_row", "g", "default", 19, 1)]
