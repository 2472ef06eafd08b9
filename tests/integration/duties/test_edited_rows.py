"""Rows of Settle's that somebody has changed by hand do not bring a daemon down."""

from support import APPLIED, counted, fails, group, insert, outcomes, undoable, wait_until

EDITS = [
    "DELETE FROM settle.journal_entry WHERE group_id = %s",
    "DELETE FROM settle.outcome WHERE group_id = %s",
    "UPDATE settle.outcome SET first = first + 100, last = last + 100 WHERE group_id = %s",
    "UPDATE settle.outcome SET kind = 'u' WHERE group_id = %s",
    "UPDATE settle.outcome SET effect = 'applied' WHERE group_id = %s",
    "UPDATE settle.outcome SET state = 'waiting', attempts = 70000 WHERE group_id = %s",
    "UPDATE settle.outcome SET generation = 5 WHERE group_id = %s",
    "UPDATE settle.progress SET verdict = 'fulfilled', verdict_at = now(), winner = 100"
    " WHERE id = %s",
    "UPDATE settle.progress SET verdict = 'rejected', verdict_at = now(), reason_job = 100,"
    " reason_code = 'undone' WHERE id = %s",
    "UPDATE settle.progress SET stopped = true WHERE id = %s",
    "UPDATE settle.progress SET total = total + 5, waiting = waiting + 5 WHERE id = %s",
]


def test_groups_whose_rows_were_edited_between_two_daemons_still_settle(start_daemon, db):
    daemon = start_daemon(connections=2 * len(EDITS))
    settle = daemon.client()
    keys = [f"g{n}" for n in range(len(EDITS))]
    with db.hold_lock(1):
        for key in keys:
            settle.start(group(key, undoable("a", name="a"), fails(), undoable("b", 1, after=["a"]),
                               mode="all_settled", concurrency=1))
            settle.status_when(key, lambda report: report.counts.rejected == 1)
        daemon.kill()
    for key, edit in zip(keys, EDITS):
        db.sql(edit, db.value("SELECT id FROM settle.spec WHERE key = %s", key))
    daemon.start()
    settle = daemon.client()
    for key in keys:
        assert settle.wait(key).settled
        assert settle.call("trace", key=key).events


def test_a_running_group_whose_owner_is_cleared_is_fenced_before_it_runs_again(daemon, settle, db):
    with db.hold_lock(1):
        settle.start(group("g", counted("a", 1), insert("b"), concurrency=1))
        first = db.wait_for_waiter(1)
        wait_until(lambda: db.value("SELECT running FROM settle.progress"), "its row to be written")
        db.sql("UPDATE settle.progress SET owner = NULL")
        db.wait_for_waiter(1, other_than=first)
        assert not db.is_alive(first[0])
    assert (outcomes(settle.insist("wait", key="g")), db.effects()) == ([APPLIED] * 2, ["a", "b"])
