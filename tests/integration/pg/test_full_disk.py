"""A disk that is full under Settle's own tables. A trigger stands in for it."""

import contextlib

import pytest

from support import (APPLIED, REJECTED, counted, fails, group, insert, outcomes, refused, target,
                     wait_until)

JOURNAL = ["journal_entry", "journal_batch", "job_key"]


@contextlib.contextmanager
def full_disk(db, *tables):
    """Yields a function that counts the writes that have failed."""
    db.sql("""CREATE SEQUENCE failures;
              CREATE TABLE is_full AS SELECT;
              CREATE FUNCTION no_room() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
                IF EXISTS (SELECT FROM public.is_full) THEN
                  PERFORM nextval('public.failures');
                  RAISE disk_full USING MESSAGE = 'No space left on device';
                END IF;
                RETURN NEW;
              END $$""")
    for table in ("scratch", *tables):
        db.sql(f"CREATE TRIGGER no_room BEFORE INSERT ON settle.{table}"
               " FOR EACH ROW EXECUTE FUNCTION no_room()")
    yield lambda: db.value("SELECT last_value FROM failures")
    db.sql("DELETE FROM is_full")


@pytest.mark.parametrize("fields", [
    {}, {"key": "k"}, {"transactional": False}, {"undo": {"sql": "SELECT 1"}}], ids=str)
def test_a_job_waits_while_its_journal_cannot_be_written(daemon, settle, db, fields):
    with full_disk(db, *JOURNAL) as failures:
        settle.start(group("g", counted("a", **fields)))
        daemon.wait_until_healthy(False)
        assert "No space left" in settle.info().database.message
        wait_until(lambda: failures() >= 5, "further looks at the disk")
        assert outcomes(settle.status("g")) == ["waiting/none"]
        assert db.tries() <= 1
    [job] = settle.wait("g").jobs
    assert (job.effect, job.attempts, db.effects()) == ("applied", 1, ["a"])
    daemon.wait_until_healthy()


def test_a_backlog_and_a_batch_lose_nothing(daemon, settle, db):
    rows = {"sql": "SELECT effect($1)", "each": [[str(n)] for n in range(100)]}
    with full_disk(db, *JOURNAL):
        settle.start(group("g", rows, rows | {"batch": 50}))
        daemon.wait_until_healthy(False)
    assert settle.wait("g").counts.applied == len(db.effects()) == 200


def test_the_daemon_is_unhealthy_until_the_home_takes_writes_again(daemon, settle, db):
    with full_disk(db, "spec") as failures:
        with refused("unavailable", "No space left"):
            settle.submit(group("g", insert("a")))
        wait_until(lambda: failures() >= 2, "the daemon to look at the disk by itself")
        assert not settle.info().healthy
        db.submit(group("filed", insert("b")))
    daemon.wait_until_healthy()
    db.wait_for_effects(1)
    assert db.effects() == ["b"]
    daemon.wait_for_log("event=disk_recovered")
    assert [daemon.log().count(f"event=disk_{what}") for what in ("failed", "recovered")] == [1, 1]
    assert db.value("SELECT count(*) FROM settle.scratch") == 0


def test_another_targets_full_disk_holds_up_only_its_own_jobs(start_daemon, other):
    settle = start_daemon(config=target("other", other.conninfo)).client()
    settle.submit(group("first", insert("a", target="other")))
    with full_disk(other, *JOURNAL):
        settle.start(group("g", insert("b", target="other")))
        wait_until(lambda: "No space left" in (settle.info().targets[1].message or ""), "the cause")
        assert settle.info().healthy
        settle.run_another_group()
    assert outcomes(settle.wait("g")) == [APPLIED]


def test_a_job_that_fills_the_disk_itself_is_rejected(settle):
    assert outcomes(settle.submit(group("g", fails(sqlstate="53100")))) == [REJECTED]
    assert settle.info().healthy
