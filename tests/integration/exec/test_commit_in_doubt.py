"""A write whose answer is lost is found out, not guessed at."""

import pytest

from support import APPLIED, CANCELLED, counted, group, insert, outcomes, refused


@pytest.fixture
def daemon(start_daemon, proxy, db):
    return start_daemon(proxy.conninfo(db))


@pytest.mark.parametrize("fault, executions", [("drop_reply", 1), ("drop", 2)])
def test_a_job_is_run_again_only_if_its_commit_was_lost(settle, proxy, db, fault, executions):
    trap = proxy.trap(fault)
    report = settle.submit(group("g", counted("a")))
    trap.wait()
    assert (outcomes(report), report.jobs[0].attempts) == ([APPLIED], 1)
    assert report.jobs[0].result.rows == [["a"]]
    assert (db.effects(), db.tries()) == (["a"], executions)


def test_a_commit_that_arrives_after_the_job_ran_again_does_not_double_it(settle, proxy, db):
    trap = proxy.trap("hold")
    settle.start(group("g", insert("a")))
    link = trap.wait()
    link.cut_client()
    assert outcomes(settle.wait("g")) == [APPLIED]
    link.release()
    link.wait_until_server_closed()
    assert db.effects() == ["a"]


def test_a_commit_that_arrives_after_none_was_reported_does_not_apply(settle, proxy, db):
    trap = proxy.trap("hold")
    settle.start(group("g", insert("a")))
    link = trap.wait()
    settle.abort("g")
    link.cut_client()
    assert outcomes(settle.wait("g")) == [CANCELLED]
    link.release()
    link.wait_until_server_closed()
    assert db.effects() == []


def test_a_dead_daemons_commit_does_not_apply_after_none_was_reported(daemon, settle, proxy, db):
    trap = proxy.trap("hold")
    settle.start(group("g", insert("a")))
    link = trap.wait()
    settle.abort("g")
    assert outcomes(daemon.kill_and_restart().wait("g")) == [CANCELLED]
    link.release()
    link.wait_until_server_closed()
    assert db.effects() == []


def test_a_commit_that_arrives_while_it_is_in_doubt_is_reported_applied(settle, proxy, db):
    trap = proxy.trap("hold")
    settle.start(group("g", insert("a")))
    link = trap.wait()
    settle.abort("g")
    with proxy.silent("admin"), proxy.silent("control"):
        link.cut_client()
        assert outcomes(settle.wait("g", timeout="100ms")) == ["running/pending"]
        link.release()
        link.wait_until_server_closed()
    report = settle.wait("g")
    assert (outcomes(report), report.jobs[0].cancel_requested) == ([APPLIED], True)
    assert db.effects() == ["a"]


@pytest.mark.parametrize("fault, winner", [("hold", 1), ("hold_reply", 0)])
def test_a_rival_waits_at_the_gate_while_a_commit_is_in_doubt(settle, proxy, db, fault, winner):
    trap = proxy.trap(fault)
    with db.hold_lock(1):
        settle.start(group("g", insert("0"), insert("1", 1), mode="race"))
        link = trap.wait()
        db.wait_for_waiter(1)
    settle.run_another_group()
    assert "1" not in db.effects()
    link.cut_client()
    report = settle.wait("g")
    link.release()
    link.wait_until_server_closed()
    assert (report.winner, report.counts.applied, db.effects()) == (winner, 1, [str(winner)])


def test_a_commit_in_a_black_hole_is_given_up_on_while_others_are_served(start_daemon, proxy, db):
    settle = start_daemon(proxy.conninfo(db), silence_timeout="300ms").client()
    trap = proxy.trap("hold")
    settle.start(group("g", insert("a")))
    link = trap.wait()
    settle.run_another_group()
    assert outcomes(settle.wait("g")) == [APPLIED]
    link.release()
    link.wait_until_server_closed()
    assert db.effects() == ["a"]


def test_a_reply_in_a_black_hole_is_made_up_for_from_the_journal(start_daemon, proxy, db):
    settle = start_daemon(proxy.conninfo(db), silence_timeout="300ms").client()
    trap = proxy.trap("hold_reply")
    assert outcomes(settle.submit(group("g", counted("a")))) == [APPLIED]
    trap.wait()
    assert (db.effects(), db.tries()) == (["a"], 1)


@pytest.mark.parametrize("padding", [0, 300_000], ids=["inline", "in_parts"])
@pytest.mark.parametrize("fault", ["drop", "drop_reply"])
def test_an_accept_in_doubt_is_found_out_and_is_no_replay(
        daemon, settle, proxy, db, fault, padding):
    trap = proxy.trap(fault, purpose="writer", containing=b"nightly")
    job = {"sql": "SELECT effect('a') WHERE length($1) >= 0", "params": ["x" * padding]}
    report = settle.submit(group("g", job, queue="nightly"))
    trap.wait()
    assert (outcomes(report), report.replayed, db.effects()) == ([APPLIED], False, ["a"])
    assert db.column("SELECT key FROM settle.groups") == ["g"]


def test_a_replay_in_doubt_is_still_a_replay(settle, proxy, db):
    settle.submit(group("order-1042", insert("a")))
    trap = proxy.trap("drop_reply", purpose="writer", containing=b"order-1042")
    assert settle.submit(group("order-1042", insert("a"))).replayed
    trap.wait()
    assert db.effects() == ["a"]


def test_a_submit_outlasts_the_loss_of_its_look_for_signals(settle, proxy, db):
    trap = proxy.trap("drop", purpose="writer", containing=b"heed_signals(ARRAY")
    report = settle.submit(group("g", insert("a"), signals=["s"]))
    trap.wait()
    assert (outcomes(report), report.replayed, db.effects()) == ([APPLIED], False, ["a"])


def test_an_accept_stays_in_doubt_only_for_a_lease_and_runs_unasked(
        start_daemon, new_proxy, new_db):
    home, proxy = new_db(), new_proxy()
    settle = start_daemon(proxy.conninfo(home), lease="1s").client()
    trap = proxy.trap("hold_reply", purpose="writer", containing=b"order-1042")
    request = settle.send("submit", group=group("order-1042", insert("a")))
    trap.wait()
    with proxy.refusing(), refused("unavailable"):
        settle.receive(request)
    assert outcomes(settle.insist("wait", key="order-1042")) == [APPLIED]
    assert home.effects() == ["a"]


def test_an_abort_does_not_report_none_while_the_lost_backend_can_commit(settle, proxy, db):
    trap = proxy.trap("hold")
    settle.start(group("g", insert("a")))
    link = trap.wait()
    settle.abort("g")
    with proxy.silent("control"):
        link.cut_client()
        # Time for a daemon that does not wait for the backend's end to read the journal.
        assert outcomes(settle.wait("g", timeout="500ms")) == ["running/pending"]
        link.release()
        db.wait_for_effects(1)
    assert (outcomes(settle.wait("g")), db.effects()) == ([APPLIED], ["a"])


def test_an_accept_that_arrives_after_the_submit_was_repeated_makes_no_second_group(
        settle, proxy, db):
    trap = proxy.trap("hold", purpose="writer", containing=b"order-1042")
    settle.send("submit", group=group("order-1042", insert("a")))
    link = trap.wait()
    link.cut_client()
    report = settle.insist("submit", group=group("order-1042", insert("a")))
    link.release()
    link.wait_until_server_closed()
    assert settle.status("order-1042").jobs == report.jobs
    assert (db.column("SELECT key FROM settle.groups"), db.effects()) == (["order-1042"], ["a"])


def test_a_verdict_is_not_reported_before_it_is_stored(settle, proxy, db):
    with db.hold_lock(1):
        settle.start(group("g", {"sql": "SELECT fail('no', 1)"}))
        db.wait_for_waiter(1)
        request = settle.send("wait", key="g", until="verdict")
        [writer] = proxy.links("writer")
        writer.hold()
    assert settle.wait("g", timeout="200ms").verdict == "pending"
    assert not settle.is_answered(request)
    writer.release()
    assert settle.receive(request).verdict == "rejected"
