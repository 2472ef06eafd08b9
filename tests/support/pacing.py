"""For tests of limits: how many jobs ran at once, and how far apart they started."""

import datetime

SPAN = "INSERT INTO spans SELECT statement_timestamp(), clock_timestamp() FROM pg_sleep($1)"


def make_spans_table(db):
    """Each job that runs SPAN records there when it ran."""
    db.sql("CREATE TABLE spans (began timestamptz, ended timestamptz)")


def most_at_once(db):
    return db.value("SELECT max((SELECT count(*) FROM spans b"
                    " WHERE b.began <= a.began AND a.began < b.ended)) FROM spans a")


def seconds_of_starting(*reports):
    starts = [datetime.datetime.fromisoformat(job.started_at)
              for report in reports for job in report.jobs]
    return (max(starts) - min(starts)).total_seconds()


def assert_waiting(clients, db, lock, count):
    """Exactly `count` jobs come to wait for the lock, though each daemon could start more."""
    db.wait_for_waiter(lock, count)
    for client in clients:
        client.run_another_group()
    assert len(db.waiters(lock)) == count
