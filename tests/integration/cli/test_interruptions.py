"""`settle` under signals, and when its daemon or the database goes away."""

import signal
import socket

import pytest

from support import group, insert, outcomes
from support.terminal import read_until

RUN = ("run", "-k", "g", "-c", "SELECT effect('a')", "-c", "SELECT effect('b', 1)")


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupt_aborts_and_says_what_was_applied(cli, db, number):
    with db.hold_lock(1):
        running = cli.start(*RUN)
        db.wait_for_waiter(1)
        running.send_signal(number)
        result = cli.finish(running, expect=3)
        assert db.waiters(1) == []
    assert result.effects_line == "Still applied: 1 of 2 jobs (job 0)."
    assert db.effects() == ["a"]


def test_the_abort_goes_out_even_if_the_reader_died_of_the_same_interrupt(cli, settle, db):
    with db.hold_lock(1):
        running = cli.start(*RUN)
        db.wait_for_waiter(1)
        running.stdout.close()
        running.stderr.close()
        running.send_signal(signal.SIGINT)
        assert running.wait() == 3
    assert outcomes(settle.status("g")) == ["fulfilled/applied", "cancelled/none"]


def test_a_hangup_detaches(cli, settle, db):
    with db.hold_lock(1):
        running = cli.start(*RUN)
        db.wait_for_waiter(1)
        running.send_signal(signal.SIGHUP)
        assert "settle wait g" in cli.finish(running, expect=5).stderr
    assert settle.wait("g").verdict == "fulfilled"


def test_an_interrupt_in_wait_never_aborts(cli, settle):
    settle.call("pause", queue="default")
    settle.submit(group("g", insert("a")), wait="accepted")
    waiting = cli.start("wait", "g")
    read_until(waiting.stderr, "held: ")
    waiting.send_signal(signal.SIGINT)
    assert "did not abort" in cli.finish(waiting, expect=5).stderr
    settle.call("resume", queue="default")
    assert settle.wait("g").verdict == "fulfilled"


def test_run_rides_out_a_crash_of_the_daemon(cli, daemon, db):
    with db.hold_lock(1):
        running = cli.start(*RUN, "--json")
        db.wait_for_waiter(1)
        daemon.kill_and_restart()
    assert outcomes(cli.finish(running, expect=0).json) == ["fulfilled/applied"] * 2
    assert db.effects() == ["a", "b"]


def test_an_interrupt_while_the_daemon_is_away_is_delivered_when_it_is_back(cli, daemon, db):
    with db.hold_lock(1):
        running = cli.start(*RUN)
        db.wait_for_waiter(1)
        daemon.kill()
        running.send_signal(signal.SIGINT)
        read_until(running.stderr, "aborting")
        daemon.start()
        cli.finish(running, expect=3)
    assert db.effects() == ["a"]


def test_a_daemon_that_stays_away_is_exit_5_with_the_command_that_finds_out(cli, daemon, db):
    with db.hold_lock(1):
        running = cli.start(*RUN, "--reconnect-for", "50ms")
        db.wait_for_waiter(1)
        daemon.kill()
        result = cli.finish(running, expect=5)
    assert "To find out: settle wait g" in result.stderr
    assert "submitted nothing" not in result.stderr and result.stdout == ""


def test_run_waits_for_a_database_that_is_down(cli, daemon, db):
    with db.down():
        daemon.wait_until_healthy(False)
        assert "not healthy" in cli("info", expect=5).stdout
        cli("status", "g", expect=5)
        running = cli.start(*RUN)
        read_until(running.stderr, "trying again")
    cli.finish(running, expect=0)
    assert db.effects() == ["a", "b"]


def test_an_interrupt_before_the_daemon_is_reached_submits_nothing(new_cli, workdir):
    cli = new_cli(workdir / "none.sock")
    running = cli.start(*RUN, "--reconnect-for", "1h")
    read_until(running.stderr, "trying again")
    running.send_signal(signal.SIGINT)
    assert "submitted nothing" in cli.finish(running, expect=5).stderr


def test_a_refusal_after_a_lost_answer_is_not_exit_2(new_cli, workdir):
    """The first copy may have been accepted, under rules that have changed since."""
    refusal = (b'{"jsonrpc":"2.0","id":1,"error":{"code":-32004,"message":"no rule allows it",'
               b'"data":{"code":"forbidden"}}}\n')
    cli = new_cli(workdir / "mock.sock")
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind(str(cli.socket))
        listener.listen()
        running = cli.start(*RUN)
        for answer in b"", refusal:
            with listener.accept()[0] as connection, connection.makefile("rb") as lines:
                assert b'"submit"' in lines.readline()
                connection.sendall(answer)
        result = cli.finish(running, expect=5)
    assert "no rule allows it" in result.stderr and "is not known" in result.stderr
