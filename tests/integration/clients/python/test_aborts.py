"""A cancelled task or an interrupt aborts the group, at whatever point the submit is."""

import asyncio
import signal
import subprocess
import sys

import pytest

from settle import AsyncSettle, GroupAborted, OutcomeUnknown, SettleError, report_of
from support import APPLIED, CANCELLED, group, insert, wait_until
from support.groups import counted
from support.process import TIMEOUT_S, environment, spawn

from . import PROJECT
from .clients import by_socket, outcomes, raises


def half_done(key):
    return group(key, insert(f"{key} first"), insert(f"{key} second", lock=1), concurrency=1)


def test_a_cancel_stops_the_group_and_tells_what_was_applied(site, relay, loop, db):
    client = site.asyncio(relay.address)
    with db.hold_lock(1):
        task = loop.start(client.run(half_done("accepted")))
        db.wait_for_waiter(1)
        wait_until(lambda: "wait" in relay.methods)
        report = report_of(task.cancel().cancellation(), "accepted")
        assert (outcomes(report), report.reason.code) == ([APPLIED, CANCELLED], "aborted")

        relay.trap("submit", "mute")
        task = loop.start(client.run(half_done("unanswered")))
        db.wait_for_waiter(1)
        error = task.cancel().cancellation()
        assert outcomes(report_of(error, "unanswered")) == [APPLIED, CANCELLED]
    assert "1 of 2 jobs applied" in error.__notes__[0]
    with raises(OutcomeUnknown, "interrupted"):
        report_of(error, "accepted")
    assert db.effects() == ["accepted first", "unanswered first"]


def test_a_submit_that_lands_after_its_abort_on_another_daemon_never_starts(site, relay, loop, db):
    peer = site.start_peer()
    work = group("g", counted("a"), signals=[f"s{n}" for n in range(100)])
    submit, abort = relay.trap("submit", "hold"), relay.trap("abort", "hold")
    client = site.asyncio(relay.address, peer.address, abort_timeout=5)
    task = loop.start(client.run(work))
    submit.wait()
    work["jobs"].append(insert("added by the caller"))
    assert outcomes(report_of(task.cancel().cancellation(), "g")) == [CANCELLED]
    abort.wait()
    submit.release()
    assert (site.admin.wait("g").counts.cancelled, db.tries()) == (1, 0)


def test_a_cancel_before_the_answer_tells_the_truth_about_a_key_in_use(site, relay, loop, db):
    def cancel_in_flight(work):
        submit = relay.trap("submit", "hold")
        task = loop.start(site.asyncio(relay.address).run(work))
        submit.wait()
        return task.cancel().cancellation()

    site.admin.submit(group("done", insert("a")))
    report = report_of(cancel_in_flight(group("done", insert("a"))), "done")
    assert (report.verdict, report.replayed, outcomes(report)) == ("fulfilled", True, [APPLIED])

    with db.hold_lock(1):
        site.admin.start(group("taken", insert("b", lock=1)))
        with raises(SettleError, "key_conflict"):
            report_of(cancel_in_flight(group("taken", insert("other"))), "taken")
    assert site.admin.wait("taken").verdict == "fulfilled"
    assert db.effects() == ["a", "b"]


def test_abort_needs_the_group_to_be_sure_of_one_that_has_not_arrived(client, db):
    with raises(OutcomeUnknown, "not_found"):
        client.abort("g")
    assert outcomes(client.abort(group("g", counted("a")), "changed my mind")) == [CANCELLED]
    with raises(GroupAborted, "aborted") as caught:
        client.run(group("g", counted("a")))
    assert (caught.value.report.reason.message, db.tries()) == ("changed my mind", 0)


@by_socket
def test_the_submit_that_an_abort_sends_starts_nothing_by_itself(site, relay, loop, db):
    submit = relay.trap("submit", "mute")
    loop.start(site.asyncio(relay.address, abort_timeout=100).abort(group("g", counted("a"))))
    submit.wait()
    assert (site.admin.wait("g").verdict, db.tries()) == ("rejected", 0)


def test_a_second_cancel_leaves_at_once_and_the_abort_goes_on(site, relay, loop, db):
    client = site.asyncio(relay.address, abort_timeout=100)
    abort = relay.trap("abort", "hold")
    with db.hold_lock(1):
        task = loop.start(client.run(half_done("g")))
        db.wait_for_waiter(1)
        wait_until(lambda: "wait" in relay.methods)
        task.cancel()
        abort.wait()
        with raises(OutcomeUnknown, "interrupted"):
            report_of(task.cancel().cancellation(), "g")
        closing = loop.start(client.close())
        abort.release()
        assert closing.outcome() is None
        assert relay.methods == ["submit", "wait", "abort", "wait"]
    assert db.effects() == ["g first"]


def test_timeouts_and_task_groups_work_as_usual(site, loop, db):
    client = site.asyncio()

    async def until_waiting(count):
        await asyncio.to_thread(db.wait_for_waiter, 1, count)

    async def with_timeout():
        async def expire():
            await until_waiting(1)
            timeout.reschedule(0)
        async with asyncio.TaskGroup() as tasks:
            try:
                async with asyncio.timeout(None) as timeout:
                    tasks.create_task(expire())
                    await client.run(half_done("timeout"))
            except TimeoutError as error:
                return error, asyncio.current_task().cancelling()

    async def with_wait_for():
        task = asyncio.create_task(client.run(half_done("wait_for")))
        await until_waiting(1)
        await asyncio.wait_for(task, 0.001)

    async def with_task_group():
        async with asyncio.TaskGroup() as tasks:
            for key in "one", "two":
                tasks.create_task(client.run(half_done(key)))
            await until_waiting(2)
            raise KeyError

    with db.hold_lock(1):
        error, cancels_left = loop.finish(with_timeout())
        assert (outcomes(report_of(error, "timeout")), cancels_left) == ([APPLIED, CANCELLED], 0)
        error = loop.start(with_wait_for()).outcome()
        assert type(error) is TimeoutError
        assert outcomes(report_of(error, "wait_for")) == [APPLIED, CANCELLED]
        assert [type(e) for e in loop.start(with_task_group()).outcome().exceptions] == [KeyError]
        assert [site.admin.status(key).counts.cancelled for key in ("one", "two")] == [1, 1]


def test_an_abort_that_cannot_be_delivered_leaves_the_outcome_unknown(site, loop, db, caplog):
    with db.hold_lock(1):
        task = loop.start(site.asyncio(abort_timeout=0.3).run(half_done("g")))
        db.wait_for_waiter(1)
        site.daemon.kill()
        with raises(OutcomeUnknown, "unreachable"):
            report_of(task.cancel().cancellation(), "g")
    assert 'the outcome of "g" is unknown' in caplog.text


def test_a_cancel_does_not_wait_for_daemons_that_were_never_reached(loop, workdir):
    task = loop.start(AsyncSettle(workdir / "no.sock", abort_timeout=100).run(half_done("g")))
    with raises(SettleError, "unreachable"):
        report_of(task.cancel().cancellation(), "g")


INTERRUPTED = """
import ast, signal, sys
from settle import OutcomeUnknown, Settle, report_of

def time_out(*_):
    raise TimeoutError
signal.signal(signal.SIGALRM, time_out)
signal.signal(signal.SIGINT, signal.default_int_handler)
try:
    Settle().run(ast.literal_eval(sys.argv[1]))
except (KeyboardInterrupt, TimeoutError) as error:
    try:
        print(type(error).__name__, *[job.effect for job in report_of(error, "g").jobs])
    except OutcomeUnknown:
        print("unknown")
"""


@pytest.mark.parametrize("transport, signals, output", [
    ("socket", [signal.SIGINT], "KeyboardInterrupt applied none"),
    ("http", [signal.SIGALRM], "TimeoutError applied none"),
    ("http", [signal.SIGINT, signal.SIGINT], "unknown"),
])
def test_an_interrupt_aborts_a_blocking_run(site, relay, db, signals, output):
    env = environment(site.variables(relay.address) | {"PYTHONPATH": PROJECT})
    abort = relay.trap("abort", "hold")
    with db.hold_lock(1), spawn([sys.executable, "-Bc", INTERRUPTED, half_done("g")], env=env,
                                stdout=subprocess.PIPE, text=True) as process:
        db.wait_for_waiter(1)
        process.send_signal(signals[0])
        abort.wait()
        if signals[1:]:
            process.send_signal(signals[1])
        else:
            abort.release()
        assert process.communicate(timeout=TIMEOUT_S)[0].strip() == output
