"""--database: how the private daemon starts and ends, and what the command says of it."""

import os
import re
import shutil
import signal
import socket
import subprocess
from pathlib import Path

import pytest

from support import BUILD, wait_until
from support.private import daemon_of, is_running
from support.process import environment

THREE_JOBS = ["run", "-k", "g", "-c", "SELECT effect('a')", "-c", "SELECT effect('b', 1)",
              "-c", "SELECT effect('c')"]
ONE_JOB = ["run", "-k", "g", "-c", "SELECT effect('a')"]


def has_schema(db):
    return db.value("SELECT to_regnamespace('settle') IS NOT NULL")


def test_a_command_runs_once_and_leaves_nothing_behind(private, db, workdir):
    with db.hold_lock(1):
        running = private.start(*THREE_JOBS, "--quiet", env={"TMPDIR": workdir})
        db.wait_for_waiter(1)
        daemon = daemon_of(running)
        assert db.name not in Path(f"/proc/{daemon}/cmdline").read_text()
        assert len(db.backends()) <= 6
    assert private.finish(running, expect=0).stderr == ""
    assert not is_running(daemon) and list(workdir.iterdir()) == []
    assert db.sql("SELECT FROM settle.node") == []
    assert "replay" in private(*THREE_JOBS, expect=0).stderr
    assert db.effects() == ["a", "b", "c"]


def test_info_says_whether_the_daemon_is_private(private, settle):
    assert private("info", "--json", expect=0).json.private is True
    assert settle.info().private is False
    assert "private to this command" in private("info", expect=0).stdout


def test_an_empty_conninfo_means_the_environment(private, db):
    host, port = db.server.address
    env = {"PGHOST": host, "PGPORT": port, "PGUSER": db.role, "PGDATABASE": db.name}
    private(*ONE_JOB, database="", env=env, expect=0)
    assert db.effects() == ["a"]


def test_the_commands_that_read_or_mend_a_group(private, db):
    db.sql("CREATE TABLE items (id int PRIMARY KEY, n int); INSERT INTO items VALUES (1, 0)")
    private("backfill", "-k", "b", "--table", "items", "-c", "UPDATE items SET n = 2 WHERE {chunk}",
            expect=0)
    private("repeat", "-k", "r", "-c", "UPDATE items SET n = n - 1 WHERE n > 0", expect=0)
    private("map", "-k", "m", "--range", "1..4", "--step", "2", "-c", "SELECT $1::int, $2::int",
            expect=0)
    private("run", "-k", "g", "--correlation-id", "req", "-c", "UPDATE items SET n = 1 / n",
            "--undo", "UPDATE items SET n = -1", expect=1)
    private("amend", "g", "-c", "UPDATE items SET n = 7", expect=0)
    private("retry", "g", expect=0)
    assert db.value("SELECT n FROM items") == 7
    for command in ["status", "g"], ["show", "g"], ["trace", "g"], ["list"], ["reconcile", "req"], \
            ["wait", "g"], ["top", "--once"], ["check", "-c", "SELECT 1"]:
        private(*command, expect=0)
    private("undo", "g", expect=0)
    assert db.value("SELECT n FROM items") == -1
    private("forget", "g", expect=0)


@pytest.mark.parametrize("victims", ["command", "both"])
def test_after_kill_9_the_same_command_goes_on(private, db, victims):
    with db.hold_lock(1):
        running = private.start(*THREE_JOBS)
        [backend] = db.wait_for_waiter(1)
        daemon = daemon_of(running)
        if victims == "both":
            running.send_signal(signal.SIGSTOP)
            os.kill(daemon, signal.SIGKILL)
        running.kill()
        wait_until(lambda: not is_running(daemon), "the daemon to end")
        wait_until(lambda: not db.backends("writer"), "its writer to end")
        assert private("status", "g", "--json", expect=0).json.counts.running == 0
        assert db.sql("SELECT owner FROM settle.progress") == [(None,)]
        db.wait_until_gone(backend)
    assert db.effects() == ["a"]
    private(*THREE_JOBS, expect=0)
    assert db.effects() == ["a", "b", "c"]


def test_a_daemon_that_is_killed_is_started_again(private, db):
    with db.hold_lock(1):
        running = private.start(*THREE_JOBS)
        first = db.wait_for_waiter(1)
        os.kill(daemon_of(running), signal.SIGKILL)
        db.wait_for_waiter(1, other_than=first)
    assert "the private daemon has ended (Killed)" in private.finish(running, expect=0).stderr
    assert db.effects() == ["a", "b", "c"]


def test_ctrl_c_to_the_whole_process_group_aborts_the_group(private, db):
    with db.hold_lock(1):
        running = private.start(*THREE_JOBS, start_new_session=True)
        db.wait_for_waiter(1)
        os.killpg(running.pid, signal.SIGINT)
        result = private.finish(running, expect=3)
    assert "aborted" in result.stdout and "private daemon" not in result.stderr
    assert f"settle retry --database '{private.conninfo}' g" in result.stderr
    private("retry", "g", expect=0)
    assert db.effects() == ["a", "b", "c"]


def test_a_hangup_stops_the_work_and_says_so(private, db):
    with db.hold_lock(1):
        running = private.start(*THREE_JOBS, start_new_session=True)
        [backend] = db.wait_for_waiter(1)
        daemon = daemon_of(running)
        os.killpg(running.pid, signal.SIGHUP)
        assert "runs no more of the group" in private.finish(running, expect=5).stderr
        assert not is_running(daemon)
        db.wait_until_gone(backend)
    private("wait", "g", expect=0)
    assert db.effects() == ["a", "b", "c"]


def test_a_lost_database_is_told_of_and_outlasted(private, db):
    with db.hold_lock(1):
        running = private.start(*THREE_JOBS)
        first = db.wait_for_waiter(1)
        db.terminate(*db.backends("writer"))
        db.wait_for_waiter(1, other_than=first)
    assert "settled: home_lost: " in private.finish(running, expect=0).stderr
    assert db.effects() == ["a", "b", "c"]


def test_five_commands_share_a_new_database(private, db):
    running = [private.start("run", "-k", f"g{n}", "-c", f"SELECT effect('{n}')") for n in range(5)]
    assert [private.finish(each, expect=0).stderr for each in running] == [""] * 5
    assert sorted(db.effects()) == list("01234")


def test_of_five_with_one_key_another_goes_on_when_the_runner_is_killed(private, db):
    with db.hold_lock(1):
        running = {daemon_of(each): each for each in [private.start(*THREE_JOBS) for _ in range(5)]}
        for kills_daemon in False, True:
            backends = db.wait_for_waiter(1)
            pid = db.value("SELECT pid FROM settle.node n JOIN settle.progress ON owner = n.id")
            runner = running.pop(pid)
            if kills_daemon:
                runner.send_signal(signal.SIGSTOP)
                os.kill(pid, signal.SIGKILL)
            runner.kill()
            db.wait_until_gone(*backends)
        db.wait_for_waiter(1)
    for each in running.values():
        assert "is fulfilled" in private.finish(each, expect=0).stdout
    assert db.effects() == ["a", "b", "c"]


def test_only_a_command_that_submits_work_creates_the_schema(private, db):
    for command in (["status", "g"], ["list"], ["wait", "g"], ["retry", "g"], ["abort", "g"],
                    ["info"], ["check", "-c", "SELECT 1"], [*ONE_JOB, "--dry-run"],
                    ["map", "-n", "-k", "m", "--range", "1..2", "--step", "1",
                     "-c", "SELECT $1::int, $2::int"]):
        assert "Settle has never run in this database" in private(*command, expect=2).stderr
    assert not has_schema(db)


def test_a_database_that_cannot_be_used_is_told_of(private, db, new_role, workdir):
    for conninfo, code, words in [
            ("nonsense", 2, "bad connection string"),
            ("postgresql://me:hunter2@[::1/x", 2, "bad connection string"),
            (db.conninfo_with(dbname="absent"), 2, '"absent" does not exist'),
            (db.conninfo_with(user="nobody_here", password="hunter2"), 2, '"nobody_here"'),
            (db.conninfo_with(user=new_role()), 2, "permission denied"),
            (f"host={workdir} password=hunter2", 5, "This command submitted nothing")]:
        stderr = private(*ONE_JOB, database=conninfo, expect=code).stderr
        assert words in stderr and "hunter2" not in stderr, stderr
        assert "is not known" not in stderr and "Is settled running" not in stderr
    assert not has_schema(db)


def test_a_server_that_never_answers_is_given_up(private):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        conninfo = f"host=127.0.0.1 port={silent.getsockname()[1]} connect_timeout=2"
        assert "timed out" in private(*ONE_JOB, database=conninfo, expect=5).stderr


def test_a_suggested_command_has_no_password_and_works_when_pasted(private, db):
    private(*ONE_JOB, expect=0)
    host, port = db.server.address
    url = f"postgresql://{db.role}:{db.server.password}@/{db.name}?host={host}&port={port}"
    for conninfo, env in (db.conninfo, private.env), (url, private.env), (url, {"DB_URL": url}):
        stderr = private("run", "-k", "g", "-c", "SELECT 2", database=conninfo, env=env,
                         expect=4).stderr
        assert "password" not in stderr and f":{db.server.password}@" not in stderr
        pasted = re.search(r"To see that work: (.*)", stderr)[1]
        subprocess.run(["bash", "-c", pasted], check=True, capture_output=True,
                       env=environment(env | {"PATH": f"{BUILD}:{os.environ['PATH']}"}))


def test_what_cannot_take_effect_is_refused(private, db):
    for command in ([*ONE_JOB, "--detach"], [*ONE_JOB, "--socket", "s"], [*ONE_JOB, "-t", "x"],
                    [*ONE_JOB, "--wait-timeout", "1s"], ["run", "-k", "g", "--call", "c"],
                    ["wait", "g", "--timeout", "1s"], ["wait", "g", "--until", "verdict"],
                    ["abort", "g", "--timeout", "1s"], ["abort", "--signal", "s"],
                    ["pause", "--queue", "q"], ["resume", "--queue", "q"], ["move", "default"]):
        assert "--database does not go with" in private(*command, expect=2).stderr
    for slip in ["password=hunter2"], ["--database", "password=hunter2"], ["--databse=:hunter2@"]:
        assert "hunter2" not in private("status", "g", *slip, expect=2).stderr
    assert not has_schema(db)
    far = private(*ONE_JOB, "--run-at", "2999-01-01T00:00:00Z", expect=2)
    assert "more than a minute away" in far.stderr
    soon = db.value("SELECT to_json(now() + interval '1 s') #>> '{}'")
    private(*ONE_JOB, "--run-at", soon, expect=0)


def test_a_missing_socket_offers_the_flag(new_cli, workdir):
    assert "add --database CONNINFO" in new_cli(workdir / "no.sock")("list", expect=5).stderr


def test_the_daemon_must_be_beside_the_command(private, workdir):
    shutil.copy(BUILD / "settle", workdir)
    alone = subprocess.run([workdir / "settle", "list", "--database", ""], capture_output=True)
    assert alone.returncode == 2 and f"needs {workdir}/settled" in alone.stderr.decode()
    by_hand = subprocess.run([BUILD / "settled", "--private=open"], capture_output=True)
    assert by_hand.returncode == 2 and b"only for `settle --database`" in by_hand.stderr
