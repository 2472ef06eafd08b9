"""Today's code opens what each release wrote, replays its keys and finishes its work."""

import re

import pytest

from support import (APPLIED, REJECTED, UNDONE, group, insert, outcomes, refused, target,
                     wait_until)
from support.retention import expire, id_of, traces
from support.rpc import parse

from . import HERE, migration_digests

pytestmark = pytest.mark.first_start


@pytest.fixture(params=sorted(path.parent.name for path in HERE.glob("*/manifest.json")))
def release(request):
    return HERE / request.param


@pytest.fixture
def manifest(release):
    return parse((release / "manifest.json").read_text())


def has_all_of(found, recorded):
    """Later versions may add members."""
    if isinstance(recorded, dict) and isinstance(found, dict):
        return all(name in found and has_all_of(found[name], recorded[name]) for name in recorded)
    if isinstance(recorded, list) and isinstance(found, list):
        return len(found) == len(recorded) and all(map(has_all_of, found, recorded))
    return found == recorded


def load(release, home, other):
    for database, name in ((home, "home.sql"), (other, "other.sql")):
        with database.connect() as connection:
            connection.execute((release / name).read_text())


def take_over(release, daemon):
    """A dump is a copy, so the targets that it has bound must be confirmed. It was made after the
    last job."""
    settle = daemon.client()
    for name in re.findall(r"^INSERT INTO settle\.target VALUES \('(\w+)'",
                           (release / "home.sql").read_text(), re.M):
        settle.call("move", target=name, force=True)
    return settle


def test_a_released_migration_is_never_edited(manifest):
    today = migration_digests()
    assert {path: today.get(path) for path in manifest.migrations} == manifest.migrations


def test_a_home_is_not_upgraded_under_a_daemon_of_a_release(release, manifest, start_daemon, db,
                                                            new_db):
    load(release, db, new_db())
    is_behind = any(path.startswith("migrations/home/") and path not in manifest.migrations
                    for path in migration_digests())
    with db.connect() as its_writer:
        its_writer.execute("SELECT pg_advisory_lock(id) FROM settle.node")
        daemon = start_daemon(wait="listening")
        if is_behind:
            daemon.wait_for_log("earlier version")
        else:
            daemon.wait_until_healthy()
    daemon.wait_until_healthy()


def test_a_released_database_is_opened_replayed_and_finished(release, manifest, start_daemon, db,
                                                             new_db, write_statements):
    other = new_db()
    load(release, db, other)
    statements = write_statements(add="SELECT effect('changed since' || $1)")
    settle = take_over(release, start_daemon(config=target("other", other.conninfo),
                                             statements=statements))

    for stored in manifest.groups:
        report = settle.start(stored.document)
        assert report.replayed
        if stored.report.settled:
            assert has_all_of(report, stored.report | {"replayed": True}), report
        with refused("key_conflict"):
            settle.start(group(report.key, insert("other work")))

    for stored in manifest.get("schedules", []):
        assert has_all_of(settle.call("schedule_show", name=stored.name), stored)

    assert outcomes(settle.wait("running")) == [APPLIED] * 4
    assert outcomes(settle.wait("undoing")) == [UNDONE, REJECTED]
    db.wait_for_effects(3)
    assert settle.wait("filed").verdict == "fulfilled"
    assert settle.status("paused").paused
    assert (sorted(db.effects()), other.effects()) == (["filed", "undo undoing", "waiting"],
                                                       ["running"])

    settle.call("resume", key="paused")
    assert outcomes(settle.wait("paused")) == [APPLIED] * 2
    assert outcomes(settle.call("retry", key="undone-on-request")) == [APPLIED] * 2
    assert settle.call("resolve", key="unknown", indexes=[0], effect="none").counts.unknown == 0
    assert settle.submit(group("new", insert("fulfilled", key="once"))).jobs[0].replayed
    assert (db.effects()[3:], other.effects()[1:]) == (["paused", "request"], ["request"])

    found = settle.call("reconcile")
    assert (found.discrepancies, found.unreachable) == ([], [])
    assert len(settle.call("reconcile", correlation_ids=["req-1"]).jobs) == 11

    assert db.sql("SELECT owner, rows FROM settle.job_key") == [("alice", '[["fulfilled"]]')]
    for stored in manifest.groups:
        settle.call("forget", key=stored.document.key)
        assert settle.start(stored.document).replayed
    assert db.sql("SELECT key, rows FROM settle.job_key") == [("once", None)]


@pytest.mark.parametrize("how", ["forget", "expire"])
def test_a_released_target_that_no_job_has_used_since_is_pruned(release, start_daemon, db, new_db,
                                                                how):
    other = new_db()
    load(release, db, other)
    db.sql("DELETE FROM settle.progress WHERE settled_at IS NULL")
    settle = take_over(release, start_daemon(config=target("other", other.conninfo),
                                             prune_interval="10ms"))
    doomed = id_of(db, "batched")
    assert traces(other, doomed)
    if how == "forget":
        settle.call("forget", key="batched")
    else:
        expire(db, "batched")
        wait_until(lambda: not traces(db, doomed), "pruning")
    assert traces(other, doomed) == []
