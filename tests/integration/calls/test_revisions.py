"""`amend` with a `revision`, which replaces statements or moves a group; and `show`."""

from support import APPLIED, UNDONE, group, insert, outcomes, refused, target, wait_until

BROKEN = "SELECT effect('old ' || 6 / (3 - $1::int))"
MENDED = "SELECT effect('new ' || $1)"


def rows(sql, **entry):
    return group("g", {"sql": sql, "each": [[1], [2], [3], [4]], **entry}, concurrency=1)


def test_only_the_jobs_that_are_left_run_the_new_statement(start_daemon, db, other, where, data):
    settle = start_daemon(config=target("other", other.conninfo)).client()
    settle.submit(rows(BROKEN, target=where))
    amended = settle.call("amend", group=rows(MENDED, target=where), revision=1)
    assert (amended.differs, amended.revision, amended.settled) == (["statement"], 2, True)
    report = settle.call("retry", key="g")
    assert data.effects() == ["old 3", "old 6", "new 3", "new 4"]
    assert [job.revision for job in report.jobs] == [1, 1, 2, 2]
    assert db.column("SELECT revision FROM settle.jobs ORDER BY index") == [1, 1, 2, 2]
    shown = settle.call("show", key="g")
    assert (shown.group, shown.user) == (rows(BROKEN, target=where), shown.amendments[0].user)
    assert shown.amendments[0].statements == [{"entry": 0, "sql": MENDED}]
    assert [(part.revision, part.indexes) for part in shown.committed] == [
        (1, [[0, 1]]), (2, [[2, 3]])]


def test_both_the_first_work_and_the_present_one_replay(settle, db):
    settle.submit(rows(BROKEN))
    settle.call("amend", group=rows(MENDED), revision=1)
    assert settle.submit(rows(BROKEN)).differs == ["statements"]
    assert settle.submit(rows(MENDED)).differs == []
    with refused("key_conflict"):
        settle.submit(rows("SELECT effect($1)"))
    assert len(db.effects()) == 2


def test_a_repeated_amendment_counts_once_and_a_stale_one_is_refused(settle):
    settle.submit(rows(BROKEN))
    assert [settle.call("amend", group=rows(MENDED), revision=1).revision for _ in "12"] == [2, 2]
    with refused("wrong_state", "is at revision 2"):
        settle.call("amend", group=rows("SELECT effect($1)"), revision=1)
    with refused("key_conflict", "no other part of the work"):
        settle.call("amend", group=rows(MENDED, each=[[1]]), revision=2)
    with refused("key_conflict"):
        settle.call("amend", group=rows("SELECT effect($1)"))


def test_a_running_group_must_be_paused_and_its_running_job_ends_as_it_began(start_daemon, db):
    settle = start_daemon().client()
    with db.hold_lock(2):
        settle.start(rows("SELECT effect('old ' || $1::int, $1)"))
        db.wait_for_waiter(2)
        peer = start_daemon().client()
        for client in settle, peer:
            with refused("wrong_state", "pause it first"):
                wait_until(lambda: peer.status("g").counts.running, "the peer to see the job")
                client.call("amend", group=rows(MENDED), revision=1)
        settle.call("pause", key="g")
        peer.call("amend", group=rows(MENDED), revision=1)
        settle.call("resume", key="g")
    assert [job.revision for job in settle.wait("g").jobs] == [1, 1, 2, 2]
    assert db.effects() == ["old 1", "old 2", "new 3", "new 4"]


def test_a_group_that_finished_well_can_only_get_a_new_undo(settle, db):
    settle.submit(rows(MENDED))
    with refused("wrong_state", "finished well"):
        settle.call("amend", group=rows(BROKEN), revision=1)
    undo = {"sql": "SELECT effect('undo ' || $1)", "params": [{"$param": 1}]}
    assert settle.call("amend", group=rows(MENDED, undo=undo), revision=1).differs == ["undo"]
    assert outcomes(settle.call("undo", key="g")) == [UNDONE] * 4
    assert db.effects()[4:] == ["undo 4", "undo 3", "undo 2", "undo 1"]


def test_a_broken_named_undo_is_mended_by_taking_its_present_text(start_daemon, db,
                                                                  write_statements):
    daemon = start_daemon(statements=write_statements(refund="SELECT fail('typo')"))
    settle = daemon.client()
    work = group("g", insert("a", undo={"call": "refund"}))
    settle.submit(work)
    write_statements(refund="SELECT effect('refund')")
    daemon.hang_up()
    assert settle.call("amend", group=work, revision=1).differs == []
    assert outcomes(settle.call("undo", key="g")) == [APPLIED]
    settle.call("amend", group=work, revision=1, refresh_statements=True)
    assert (outcomes(settle.call("undo", key="g")), db.effects()) == ([UNDONE], ["a", "refund"])


def test_a_delayed_group_can_be_moved_either_way(daemon, settle, db):
    def at(time):
        return group("g", insert("a"), run_at=time, deadline="1h")

    settle.start(at("2999-01-01T00:00:00Z"))
    moved = settle.call("amend", group=at("2998-01-01T00:00:00Z"), revision=1)
    assert (moved.differs, moved.run_at[:4], moved.duration_ms) == (["run_at"], "2998", 0)
    daemon.kill_and_restart()
    settle = daemon.client()
    settle.run_another_group()
    assert (settle.start(at("2999-01-01T00:00:00Z")).replayed, db.effects()) == (True, [])
    settle.call("amend", group=at("2020-01-01T00:00:00Z"), revision=2)
    assert outcomes(settle.wait("g")) == [APPLIED]


def test_a_group_that_was_moved_halfway_waits_for_its_time(settle, db):
    work = rows("SELECT effect($1::int::text, $1)")
    with db.hold_lock(2):
        settle.start(work)
        db.wait_for_waiter(2)
        settle.call("pause", key="g")
        settle.call("amend", group=work | {"run_at": "2999-01-01T00:00:00Z"}, revision=1)
        settle.call("resume", key="g")
    settle.status_when("g", lambda report: [w.code for w in report.waiting_for] == ["run_at"])
    settle.run_another_group()
    assert db.effects() == ["1", "2"]
    settle.call("amend", group=work | {"run_at": "2020-01-01T00:00:00Z"}, revision=2)
    assert (outcomes(settle.wait("g")), db.effects()) == ([APPLIED] * 4, ["1", "2", "3", "4"])
