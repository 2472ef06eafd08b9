"""The installed client examples, and a JSON-RPC library that knows nothing of Settle."""

import asyncio
import signal
import subprocess
import sys

import aiorpcx
import pytest

from support.groups import group, insert
from support.installed import compile_against, install, output
from support.process import TIMEOUT_S, environment, spawn
from support.rpc import parse


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    folder = tmp_path_factory.mktemp("prefix")
    install(folder)
    return folder


@pytest.fixture
def examples(prefix):
    return prefix / "share/doc/settle/docs/examples"


@pytest.fixture
def env(db, daemon):
    """Inserting an order waits while the test holds lock 1."""
    db.sql("""
        CREATE TABLE orders (id serial, item text CHECK (pass(1) IS NOT NULL));
        ALTER SEQUENCE orders_id_seq RESTART 88""")
    return {"SETTLE_SOCKET": daemon.socket}


@pytest.fixture
def compiled(prefix, examples, workdir):
    def build(name):
        compile_against(prefix, examples / f"{name}.c", workdir / name)
        return workdir / name
    return build


@pytest.fixture(params=["c", "python", "node"])
def example(request, examples, compiled):
    if request.param == "python":
        return [sys.executable, "-I", "-S", examples / "submit.py"]
    if request.param == "node":
        return ["node", examples / "submit.mjs"]
    return [compiled("submit")]


def test_an_example_that_runs_twice_places_one_order(example, env, db):
    assert [output(*example, env=env) for _ in range(2)] == ["placed order 88\n"] * 2
    assert db.sql("TABLE orders") == [(88, "tea")]


def test_an_example_says_why_its_order_failed(example, env, db):
    db.sql("DROP TABLE orders")
    done = subprocess.run(example, env=environment(env), capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (1, "")
    assert "does not exist" in done.stderr


def test_the_event_loop_gets_a_reply_to_each_call_even_when_the_daemon_dies(env, db, daemon,
                                                                            compiled):
    program = compiled("event_loop")
    with db.hold_lock(1):
        first = spawn([program], env=environment(env), stdout=subprocess.PIPE, text=True)
        db.wait_for_waiter(1, count=3)
        daemon.kill_and_restart()
        said, _ = first.communicate(timeout=TIMEOUT_S)
    assert sorted(said.splitlines()) == [f"call {n}: disconnected" for n in (1, 2, 3)]
    assert sorted(output(program, env=env).splitlines()) == [
        f"order-{n}: fulfilled" for n in (1, 2, 3)]
    assert db.value("SELECT count(*) FROM orders") == 3


def test_the_shell_example_prints_the_report(examples, env, db):
    report = parse(output(examples / "submit.sh", env=env)).result
    assert report.jobs[0].result.rows == [["88"]]
    assert db.sql("TABLE orders") == [(88, "tea")]


def test_an_abort_controller_stops_the_job_on_the_server(examples, env, db, settle):
    with db.hold_lock(1):
        node = spawn(["node", examples / "submit.mjs"], env=environment(env),
                     stderr=subprocess.PIPE, text=True)
        db.wait_for_waiter(1)
        node.send_signal(signal.SIGINT)
        _, said = node.communicate(timeout=TIMEOUT_S)
        assert db.waiters(1) == []
    assert (node.returncode, said) == (1, "no order was placed: the user pressed Ctrl-C\n")
    assert settle.status("order-1").reason.code == "aborted"
    assert db.sql("TABLE orders") == []


def test_a_json_rpc_library_can_call_batch_and_be_refused(daemon, db):
    async def converse():
        reader, writer = await asyncio.open_unix_connection(daemon.socket)
        connection = aiorpcx.JSONRPCConnection(aiorpcx.JSONRPCv2)

        async def exchange(message, answer):
            writer.write(aiorpcx.NewlineFramer().frame(message))
            connection.receive_message(await reader.readline())
            return answer.result()

        def submit(key, name):
            return aiorpcx.Request("submit", {"group": group(key, insert(name))})

        report = await exchange(*connection.send_request(submit("one", "a")))
        assert report["verdict"] == "fulfilled"
        batch = aiorpcx.Batch([submit("two", "b"), aiorpcx.Notification("info", {}),
                               aiorpcx.Request("status", {"key": "one"})])
        reports = await exchange(*connection.send_batch(batch))
        assert [report["key"] for report in reports] == ["two", "one"]
        with pytest.raises(aiorpcx.RPCError) as refusal:
            await exchange(*connection.send_request(aiorpcx.Request("no_such_method", {})))
        assert refusal.value.code == aiorpcx.JSONRPC.METHOD_NOT_FOUND
        writer.close()

    asyncio.run(asyncio.wait_for(converse(), TIMEOUT_S))
    assert db.effects() == ["a", "b"]
