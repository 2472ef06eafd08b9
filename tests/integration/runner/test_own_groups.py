"""A private daemon: which groups it runs, when it gives one up, and sharing a home with a service.
"""

import contextlib
import signal
import socket

import pytest

from support import BUILD, group, insert, target, undoable, wait_until
from support.process import TIMEOUT_S, environment, spawn
from support.rpc import parse
from support.lines import line, request

pytestmark = pytest.mark.first_start


def run(key, *flags, lock=None):
    return ["run", "-k", key, "-c", f"SELECT effect('{key}', {lock or 'NULL'})", *flags]


def leave_unowned(private, db, key, *flags):
    """Leaves a group in the home that has not settled, and that would run at once."""
    with db.hold_lock(1):
        running = private.start(*run(key, *flags, lock=1))
        db.wait_for_waiter(1)
        running.send_signal(signal.SIGHUP)
        private.finish(running, expect=5)


@contextlib.contextmanager
def private_daemon(db):
    """Starts one as the command does. Yields call(method, **params), which returns the result."""
    ours, theirs = socket.socketpair()
    theirs.setblocking(False)
    ours.settimeout(TIMEOUT_S)
    with theirs:
        process = spawn([BUILD / "settled", "--private=create"], stdin=theirs,
                        env=environment({"SETTLE_PRIVATE_DATABASE": db.conninfo}))
    with ours, ours.makefile("rb") as answers:
        def call(method, **params):
            ours.sendall(line(request(method, **params)))
            return parse(answers.readline()).result
        try:
            yield call
        finally:
            process.terminate()
    assert process.wait(TIMEOUT_S) == 0


def test_it_runs_and_wakes_nothing_of_a_stopped_service(private, daemon, settle, db):
    with db.hold_lock(1):
        settle.start(group("left", insert("left", lock=1)))
        settle.start(group("asleep", insert("asleep"), run_at="2999-01-01T00:00:00Z"))
        db.wait_for_waiter(1)
        daemon.kill()
    db.sql("UPDATE settle.progress SET start_at = now() WHERE NOT due")
    db.submit(group("filed", insert("filed")))
    for command in ["status", "left"], ["show", "left"], ["trace", "left"], ["list"]:
        private(*command, expect=0)
    private(*run("left"), expect=4)
    assert "no service is running" in private("status", "left", expect=0).stdout
    with db.hold_lock(2):
        running = private.start("run", "-k", "own", "-c", "SELECT pass(2)")
        db.wait_for_waiter(2)
        beats = set()
        wait_until(lambda: beats.add(db.value("SELECT heartbeat_at FROM settle.node"))
                   or len(beats) > 3, "some heartbeats")
    private.finish(running, expect=0)
    assert db.effects() == []
    assert db.value("SELECT count(*) FROM settle.progress WHERE NOT due") == 1
    assert db.value("SELECT count(*) FROM settle.request WHERE node IS NULL") == 1
    private("wait", "left", expect=0)
    assert db.effects() == ["left"]


def test_hundreds_of_groups_in_a_sequence_and_out_of_one(db):
    names = [str(n) for n in range(200)]
    with private_daemon(db) as call:
        with db.hold_lock(1):
            for name in names:
                call("submit", group=group(name, insert(name, lock=1), sequence="s"),
                     wait="accepted")
                call("submit", group=group(f"x{name}", {"sql": "SELECT pass(1)"}), wait="accepted")
        for key in [names[-1], *(f"x{name}" for name in names)]:
            assert call("wait", key=key).verdict == "fulfilled"
    assert db.effects() == names


def test_an_abort_runs_the_undos_of_a_group_that_nobody_owns(private, daemon, settle, db):
    with db.hold_lock(1):
        settle.start(group("g", undoable("a"), insert("b", lock=1), concurrency=1))
        db.wait_for_waiter(1)
        daemon.stop()
    assert private("abort", "g", "--json", expect=0).json.counts.undone == 1


def test_a_pause_ends_the_command_and_resume_stays_for_the_work(private, db):
    jobs = ["-c", "SELECT effect('a', 1)", "-c", "SELECT effect('b')"]
    with db.hold_lock(1):
        running = private.start("run", "-k", "g", *jobs)
        db.wait_for_waiter(1)
        private("pause", "g", expect=0)
    result = private.finish(running, expect=5)
    assert '"g" cannot go on: it is paused' in result.stderr and "goes on" not in result.stderr
    assert f"settle resume --database '{private.conninfo}' g" in result.stdout
    assert db.effects() == ["a"]
    assert "is fulfilled" in private("resume", "g", expect=0).stdout
    assert db.effects() == ["a", "b"]


def test_a_held_sequence_ends_the_command(private, db):
    private("run", "-k", "bad", "--sequence", "s", "-c", "SELECT 1 / 0", expect=1)
    stderr = private(*run("next", "--sequence", "s"), expect=5).stderr
    assert 'the group "bad" holds its sequence' in stderr
    private("resume", "--sequence", "s", "bad", expect=0)
    assert db.effects() == []
    private(*run("next", "--sequence", "s"), expect=0)


def test_a_sequence_is_waited_for_only_while_its_head_is_run(private, db):
    leave_unowned(private, db, "head", "--sequence", "s")
    stderr = private(*run("next", "--sequence", "s"), expect=5).stderr
    assert 'after the group "head", which no daemon runs' in stderr
    with db.hold_lock(1):
        head = private.start("wait", "head")
        db.wait_for_waiter(1)
        behind = private.start("wait", "next")
        wait_until(lambda: len(db.backends("writer")) == 2, "both daemons")
    private.finish(head, expect=0)
    private.finish(behind, expect=0)
    assert db.effects() == ["head", "next"]


def test_a_service_takes_over_what_a_private_daemon_left(private, db, start_daemon):
    leave_unowned(private, db, "g")
    assert start_daemon().client().wait("g").verdict == "fulfilled"
    assert db.effects() == ["g"]


def test_a_queue_with_a_limit_is_left_to_the_service(private, db, start_daemon):
    start_daemon(config="queue q { concurrency = 1 }")
    queues = db.sql("SELECT * FROM settle.queue")
    with db.hold_lock(1):
        running = private.start(*run("g", "--queue", "q", lock=1))
        db.wait_for_waiter(1)
        assert db.value("SELECT p.owner = q.owner FROM settle.progress p, settle.queue q")
    private.finish(running, expect=0)
    assert db.sql("SELECT * FROM settle.queue") == queues


def test_a_paused_queue_and_a_limit_without_a_service_are_refused(private, daemon, settle, db):
    settle.call("pause", queue="paused")
    settle.call("pause", queue="limited")
    settle.start(group("stored", insert("stored"), queue="limited"))
    daemon.stop()
    db.sql("UPDATE settle.queue SET paused = false, concurrency = 2 WHERE name = 'limited'")
    assert 'queue "paused" is paused' in private(*run("g", "--queue", "paused"), expect=2).stderr
    assert "only a service can keep" in private(*run("g", "--queue", "limited"), expect=2).stderr
    assert "only a service can keep" in private("wait", "stored", expect=5).stderr
    assert db.effects() == [] and db.column("SELECT owner FROM settle.queue") == [None, None]


def test_a_service_does_not_count_on_a_private_daemon(daemon, db):
    with private_daemon(db) as call:
        assert call("info").private
        assert db.column("SELECT node FROM settle.live_targets") == [daemon.client().info().node]


def test_a_group_for_another_target_ends_the_command(private, db, other, start_daemon):
    daemon = start_daemon(config=target("other", other.conninfo))
    with other.hold_lock(1):
        daemon.client().start(group("g", insert("a", lock=1, target="other")))
        other.wait_for_waiter(1)
        daemon.stop()
    assert 'no running daemon has its target "other"' in private("wait", "g", expect=5).stderr
    refused = private(*run("g"), database=other.conninfo, expect=2)
    assert "is a target of a service" in refused.stderr
    assert other.value("SELECT to_regclass('settle.node')") is None


def test_a_home_whose_default_target_is_elsewhere_is_refused(private, db, other, start_daemon):
    daemon = start_daemon(config=target("default", other.conninfo))
    assert "is another database" in private(*run("g"), expect=2).stderr
    daemon.client().submit(group("theirs", insert("a")))
    daemon.stop()
    assert "is another database" in private(*run("g"), expect=2).stderr
    assert db.effects() == [] and other.effects() == ["a"]


def test_another_role_is_refused(private, daemon, db):
    stderr = private(*run("g"), database=db.admin_conninfo, expect=2).stderr
    assert f'connect as "{db.role}"' in stderr


def test_a_copy_of_the_home_can_be_used(private, db, new_db):
    private(*run("g"), expect=0)
    db.disconnect()
    wait_until(lambda: not db.server.sql("SELECT 1 FROM pg_stat_activity WHERE datname = %s",
                                         db.name), "the sessions to end")
    assert "replay" in private(*run("g"), database=new_db(db).conninfo, expect=0).stderr


def test_the_allow_rules_of_a_service_do_not_apply(private, db, start_daemon):
    start_daemon(config='allow nobody { roles = {"nobody"} admin = true }')
    private(*run("g"), expect=0)


def make_schema_older(db):
    """Takes back a migration that only makes functions, so that it can be applied again."""
    db.sql("DELETE FROM settle.migration WHERE (series, version) = ('home', 14)")
    db.sql("DROP FUNCTION settle.spread_queues, settle.forget_queues")


def test_a_schema_that_a_service_has_used_is_never_upgraded(private, daemon, db):
    db.sql("DELETE FROM settle.migration WHERE (series, version) = ('home', 14)")
    assert "a daemon of an earlier version" in private(*run("g"), expect=2).stderr
    daemon.stop()
    for command in run("g"), ["list"]:
        assert "upgrade and start the service first" in private(*command, expect=2).stderr


def test_any_other_schema_is_upgraded_by_a_command_that_submits_work(private, db):
    private(*run("g"), expect=0)
    make_schema_older(db)
    assert "that of an earlier version" in private("list", expect=2).stderr
    private(*run("g"), expect=0)
    private("list", expect=0)
    db.sql("INSERT INTO settle.migration VALUES ('home', 9999)")
    assert "newer than this program" in private(*run("g"), expect=2).stderr
