"""Daemons of one home that do not have the same targets or statements."""

import pytest

from support import (APPLIED, CANCELLED, UNDONE, group, insert, outcomes, refused, target, undoable,
                     wait_until)


@pytest.fixture
def far(new_db):
    return new_db()


def requests(db):
    return db.sql("SELECT key, state FROM settle.requests ORDER BY id")


def test_a_group_waits_for_a_daemon_that_has_its_target(start_daemon, far):
    able, lacking = start_daemon(config=target("t", far.conninfo)), start_daemon().client()
    with far.hold_lock(1):
        able.client().start(group("g", insert("a", 1, target="t")))
        far.wait_for_waiter(1)
        able.stop()
    [wait] = lacking.status_when("g", lambda report: report.waiting_for).waiting_for
    assert (wait.code, wait.target) == ("target", "t") and "no running daemon" in wait.message
    assert lacking.info().groups_loaded == 0
    able.start()
    assert (outcomes(lacking.wait("g")), far.effects()) == ([APPLIED], ["a"])


def test_a_group_is_handed_over_when_a_reload_takes_its_target_away(start_daemon, far):
    first = start_daemon(config=target("t", far.conninfo))
    first.client().start(group("g", insert("a", target="t"),
                               hold_while="SELECT count(*) = 0 FROM effects"))
    second = start_daemon(config=target("t", far.conninfo)).client()
    first.reload("")
    far.sql("SELECT effect('go')")
    assert outcomes(second.wait("g")) == [APPLIED]


def test_a_group_that_never_began_can_be_aborted_without_its_target(start_daemon, far):
    daemon = start_daemon(config=target("t", far.conninfo))
    settle = daemon.client()
    settle.start(group("g", insert("a", target="t"), run_at="2999-01-01T00:00:00Z"))
    daemon.reload("")
    settle.abort("g")
    assert outcomes(settle.wait("g")) == [CANCELLED]


def test_an_aborted_group_reaches_the_daemon_that_can_fence_it(start_daemon, db, far):
    able, lacking = start_daemon(config=target("t", far.conninfo)), start_daemon().client()
    with far.hold_lock(1):
        able.client().start(group("g", insert("a", 1, target="t")))
        far.wait_for_waiter(1)
        able.kill()
        lacking.send("abort", key="g")
        wait_until(lambda: lacking.info().groups_loaded == 1, "the other daemon to try")
        assert outcomes(able.start().client().wait("g")) == [CANCELLED]


def test_a_limited_queue_goes_to_the_daemon_that_can_run_its_next_group(start_daemon, db, far):
    limit = "queue q { concurrency = 1 }\n"
    lacking = start_daemon(config=limit).client()
    able = start_daemon(config=limit + target("t", far.conninfo)).client()
    assert outcomes(able.submit(group("far", insert("a", target="t"), queue="q"))) == [APPLIED]
    assert outcomes(lacking.submit(group("near", insert("b"), queue="q"))) == [APPLIED]


def test_requests_from_sql_go_to_the_daemon_that_can_serve_them(start_daemon, db, far,
                                                                write_statements):
    statements = write_statements(add="SELECT effect('called')")
    lacking = start_daemon(config=target("t_1", db.conninfo))
    db.submit(group("far", insert("far", target="t_2"), run_at="2999-01-01T00:00:00Z"))
    db.sql("SELECT settle.abort('far')")
    db.submit(group("call", {"call": "add"}))
    db.submit(group("plain", insert("plain")))
    wait_until(lambda: lacking.log().count("request_passed") == 2, "two to be passed on")
    db.wait_for_effects(1)
    assert requests(db)[:3] == [("far", "pending"), ("far", "pending"), ("call", "pending")]

    able = start_daemon(config=target("t_1", db.conninfo) + target("t_2", far.conninfo),
                        statements=statements)
    wait_until(lambda: {state for _, state in requests(db)} == {"accepted"}, "all to be accepted")
    assert outcomes(able.client().wait("far")) == [CANCELLED]
    assert outcomes(able.client().wait("call")) == [APPLIED]

    able.freeze()
    db.submit(group("glob", insert("glob", targets=["t_*"])))
    wait_until(lambda: lacking.log().count("request_passed") == 3, "the glob to be passed on")
    able.thaw()
    far.wait_for_effects(1)


def test_a_glob_that_also_matches_a_peers_target_is_refused(start_daemon, db, far):
    start_daemon(config=target("t_1", db.conninfo) + target("t_2", far.conninfo))
    lacking = start_daemon(config=target("t_1", db.conninfo)).client()
    for method in ("submit", "check"):
        with refused("invalid", '"t_2"'):
            lacking.call(method, group=group("g", insert("a", targets=["t_*"])))
    assert outcomes(lacking.submit(group("g", insert("a", targets=["t_1"])))) == [APPLIED]


def test_a_reload_that_brings_the_target_takes_the_request_up(daemon, db, far):
    db.submit(group("g", insert("a", target="t")))
    daemon.wait_for_log("request_passed")
    assert '"t"' in db.value("SELECT error_message FROM settle.requests")
    daemon.reload(target("t", far.conninfo))
    far.wait_for_effects(1)


def test_a_request_that_nobody_can_serve_is_refused_after_its_wait(start_daemon, db):
    daemon = start_daemon(request_wait="200ms")
    db.submit(group("g", insert("a", target="nowhere")))
    daemon.wait_for_log("request_refused")
    assert db.sql("SELECT state, error_code, handled_at - filed_at >= '200 ms'"
                  " FROM settle.requests") == [("refused", "invalid", True)]


@pytest.mark.parametrize("paused", [{"key": "far"}, {"queue": "q"}], ids=["group", "queue"])
def test_a_limited_queue_goes_to_the_daemon_that_can_undo_a_paused_group(start_daemon, db, far,
                                                                         paused):
    limit = "queue q { concurrency = 1 }\n"
    lacking = start_daemon(config=limit + target("u", db.conninfo)).client()
    able = start_daemon(config=limit + target("t", far.conninfo)).client()
    with far.hold_lock(1):
        able.start(group("far", undoable("a", 1, target="t"), insert("b", target="t"), queue="q"))
        far.wait_for_waiter(1)
        able.call("pause", key="far")
    assert outcomes(lacking.submit(group("near", insert("c", target="u"), queue="q"))) == [APPLIED]
    able.call("pause", **paused)
    able.send("abort", key="far")
    assert outcomes(lacking.wait("far")) == [UNDONE, CANCELLED]
    assert far.effects() == ["a", "undo a"]


def test_a_peers_name_for_the_same_database_is_no_renaming(start_daemon, far):
    first, second = (start_daemon(config=target(name, far.conninfo)).client() for name in "ab")
    assert outcomes(first.submit(group("a", insert("x", key="k", target="a")))) == [APPLIED]
    [job] = second.submit(group("b", insert("x", key="k", target="b"))).jobs
    assert (job.effect, job.error.code) == ("none", "key_conflict")
