"""run and the four modes: what they return, and what their errors carry."""

import pickle

from settle import GroupAborted, GroupFailed, OutcomeUnknown, SettleError
from support import APPLIED, CANCELLED, REJECTED, UNDONE, fails, group, insert, undoable

from .clients import every_way, outcomes, raises


@every_way
def test_a_group_runs_once_and_its_replay_says_so(client, db):
    first = client.run(group("g", insert("a"), insert("b"), concurrency=1))
    assert (first.verdict, first.replayed, first.counts.applied) == ("fulfilled", False, 2)
    assert [job.rows for job in first.jobs] == [[{"effect": "a"}], [{"effect": "b"}]]
    again = client.run(group("g", insert("a"), insert("b")))
    assert (again.replayed, again.raw["differs"]) == (True, ["concurrency"])
    with raises(SettleError, "key_conflict") as caught:
        client.run(group("g", insert("c")))
    assert caught.value.report is None
    with raises(SettleError, "invalid") as caught:
        client.run(group("h", insert("\ud800")))
    assert db.effects() == ["a", "b"]


def test_the_modes_report_what_was_applied(client, db):
    with raises(GroupFailed, "job_rejected") as caught:
        client.all([insert("a"), undoable("b"), fails(), insert("c")], key="all", concurrency=1)
    error = pickle.loads(pickle.dumps(caught.value))
    assert outcomes(error.report) == [APPLIED, UNDONE, REJECTED, CANCELLED]
    assert [job.index for job in error.report.applied] == [0]
    assert (error.sqlstate, error.report.jobs[2].error.message) == ("P0001", "boom")
    assert "boom" in str(error) and "1 of 4 jobs applied" in str(error)

    jobs = client.all_settled([fails(), insert("d")], key="each")
    assert [job.rows for job in jobs] == [[], [{"effect": "d"}]]
    assert outcomes(jobs.report) == [REJECTED, APPLIED]
    with db.hold_lock(1):
        winner = client.race([insert("x", 1), insert("e")], key="race")
        assert (winner.rows, outcomes(winner.report)) == ([{"effect": "e"}], [CANCELLED, APPLIED])
        with raises(GroupFailed, "job_rejected"):
            client.race([insert("x", 1), fails()], key="lost")
        with raises(GroupAborted, "deadline") as caught:
            client.all([insert("x", 1)], key="late", deadline="50ms")
    assert outcomes(caught.value.report) == [CANCELLED]
    assert client.any([fails(), insert("f")], key="any", concurrency=1).index == 1
    with raises(GroupFailed, "all_rejected"):
        client.any([fails(), fails()], key="none")
    assert db.effects() == ["a", "b", "undo b", "d", "e", "f"]


def test_an_unknown_effect_is_never_reported_as_a_plain_failure(client):
    for mode in "all", "all_settled":
        with raises(OutcomeUnknown, None) as caught:
            getattr(client, mode)([fails(transactional=False)], key=mode)
        assert outcomes(caught.value.report) == ["rejected/unknown"]


def test_an_erased_report_does_not_pass_for_one_with_nothing_applied(client):
    client.run(group("g", insert("a")))
    client.call("forget", {"key": "g"})
    report = client.run(group("g", insert("a")))
    assert (report.erased, report.counts.applied) == ("forgotten", 1)
    with raises(SettleError, "erased"):
        report.applied
    with raises(SettleError, "erased"):
        client.all([insert("a")], key="g")


def test_wait_gives_the_final_report_or_says_that_there_is_none(client, db):
    with raises(OutcomeUnknown, "not_found"):
        client.wait("g")
    with db.hold_lock(1):
        client.call("submit", {"group": group("g", fails(lock=1)), "wait": "accepted"})
        with raises(OutcomeUnknown, "timeout") as caught:
            client.wait("g", timeout=0.05)
        assert not caught.value.last_seen["settled"]
    with raises(GroupFailed, "job_rejected"):
        client.wait("g")


def many(key):
    return group(key, {"sql": "SELECT $1::int", "each": [[n] for n in range(600)], "batch": 600,
                       "undo": {"sql": "SELECT 1"}}, undo_on="request")


def test_all_pages_are_read_and_are_of_one_round(site, relay, loop):
    client = site.asyncio(relay.address)
    report = loop.finish(client.run(many("g")))
    assert [job.result.tuples for job in report.jobs] == [[(n,)] for n in range(600)]

    second_page = relay.trap("status", "hold")
    task = loop.start(client.wait("g"))
    second_page.wait()
    site.admin.call("undo", key="g", limit=0)
    second_page.release()
    assert set(outcomes(task.outcome().report)) == {UNDONE}

    relay.trap("status", "cut")
    with raises(OutcomeUnknown, "disconnected") as caught:
        site.blocking(relay.address, reconnect_for=0).wait("g")
    assert pickle.loads(pickle.dumps(caught.value)).last_seen["next_offset"] == 500


@every_way
def test_a_watch_gives_events_and_tells_of_a_gap(new_client, relay):
    client = new_client(relay.address)
    with client.watch(events=["settled"]) as events:
        client.run(group("g", insert("a")))
        assert next(events)["key"] == "g"
        relay.cut()
        assert next(events) == {"event": "gap"}
        client.run(group("h", insert("b")))
        assert next(events)["key"] == "h"
    with raises(SettleError, "invalid"), client.watch(events=["nonsense"]):
        pass
