"""Undos follow `after` and then the order of commits, and a race goes to the first commit, whatever
the clocks say and whichever daemons took part."""

import pytest

from support import APPLIED, UNDONE, fails, group, insert, outcomes, target, undoable, wait_until
from support.clock import DAY, Clock


def undos(*databases):
    """In the order in which they ran, by the one server that holds the databases."""
    rows = [row for db in databases
            for row in db.sql("SELECT at, name FROM effects WHERE name LIKE 'undo %'")]
    return [name.removeprefix("undo ") for _, name in sorted(rows)]


@pytest.mark.parametrize("ending", ["kill", "stop"])
def test_undos_keep_their_order_across_a_takeover_from_a_daemon_with_a_fast_clock(
        start_daemon, db, other, ending):
    config = target("other", other.conninfo)
    fast = start_daemon(config=config, env=Clock(DAY).env)
    with db.hold_lock(1, 3) as release, other.hold_lock(2) as release_other:
        fast.client().start(group("g", undoable("d", 2, target="other"), undoable("c", 1),
                                  undoable("b", 4, target="other", after=["a"]),
                                  undoable("a", name="a"), fails(lock=3)))
        fast.client().status_when("g", lambda report: report.counts.applied == 2)
        getattr(fast, ending)()
        settle = start_daemon(config=config).client()
        release(1)
        settle.status_when("g", lambda report: report.counts.applied == 3)
        release_other(2)
        settle.status_when("g", lambda report: report.counts.applied == 4)
    assert outcomes(settle.wait("g"))[:4] == [UNDONE] * 4
    assert undos(db, other) == ["d", "c", "b", "a"]


@pytest.mark.parametrize("batch", [1, 2, 32])
def test_undos_keep_their_order_when_the_homes_clock_goes_back(start_daemon, new_cluster, batch):
    clock = Clock()
    db = new_cluster(env=clock.env).new_database()
    settle = start_daemon(db.conninfo).client()

    def pair(name, lock):
        return {"sql": "SELECT FROM effect($1, $2)", "each": [[f"{name}{i}", lock] for i in (1, 2)],
                "batch": batch, "undo": {"sql": "SELECT effect('undo ' || $1)",
                                         "params": [{"$param": 1}]}}
    with db.hold_lock(1):
        settle.start(group("g", pair("late", 1), pair("early", None)))
        db.wait_for_effects(2)
        pids = db.wait_for_waiter(1, 2 if batch == 1 else 1)
        clock.step(-DAY)
        db.terminate(*pids)
        db.wait_for_waiter(1, len(pids), other_than=pids)
    settle.wait("g")
    assert outcomes(settle.call("undo", key="g")) == [UNDONE] * 4
    assert [name[5:-1] for name in db.effects()[4:]] == ["late", "late", "early", "early"]


def test_after_decides_where_the_stored_order_contradicts_it(settle, db):
    settle.submit(group("g", undoable("parent", name="parent"),
                        insert("link", name="link", after=["parent"]),
                        undoable("child", after=["link"]), undoable("free"), concurrency=1))
    # As release 0.1.0 left a group that went from a daemon with a fast clock to a peer.
    db.sql("UPDATE settle.journal_entry SET commit_order = NULL,"
           " ended_at = ended_at + (job = 0)::int * interval '1 day'")
    settle.call("undo", key="g")
    assert undos(db) == ["free", "child", "parent"]


def test_a_job_without_a_transaction_takes_its_place_when_it_ends(settle, db):
    with db.hold_lock(1, 2) as release:
        settle.start(group("g", undoable("bare", 1, transactional=False), undoable("plain", 2)))
        db.wait_for_waiter(1)
        release(2)
        db.wait_for_effects(1)
    settle.wait("g")
    settle.call("undo", key="g")
    assert undos(db) == ["bare", "plain"]


def test_a_job_that_is_resolved_as_applied_is_undone_first(settle, db):
    with db.hold_lock(1, 2):
        settle.start(group("g", undoable("bare", 1, transactional=False), undoable("plain", 2),
                           mode="all_settled"))
        db.terminate(*db.wait_for_waiter(1))
        settle.status_when("g", lambda report: report.counts.unknown == 1)
    settle.wait("g")
    settle.call("resolve", key="g", indexes=[0], effect="applied")
    settle.call("undo", key="g")
    assert undos(db) == ["bare", "plain"]


@pytest.mark.parametrize("first_on", ["default", "other"])
def test_the_next_owner_of_a_race_names_the_first_commit(start_daemon, db, other, first_on):
    first = other if first_on == "other" else db
    daemon = start_daemon(config=target("other", other.conninfo))
    with db.hold_lock(1) as release, first.hold_lock(2) as release_first, db.connect() as locker:
        daemon.client().start(group("g", insert("second", 1), insert("first", 2, target=first_on),
                                    mode="race", on_verdict="continue"))
        db.wait_for_waiter(1)
        first.wait_for_waiter(2)
        with locker.transaction():
            locker.execute("LOCK settle.progress")
            release_first(2)
            wait_until(lambda: "first" in first.effects(), "the first commit")
            release(1)
            wait_until(lambda: "second" in db.effects(), "the second commit")
            daemon.kill()
            db.terminate(*db.backends("writer"))
    db.sql("UPDATE settle.journal_entry SET ended_at = ended_at - interval '1 day' WHERE job = 0")
    report = daemon.start().client().wait("g")
    assert (report.winner, outcomes(report)) == (1, [APPLIED] * 2)
