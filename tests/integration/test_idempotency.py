"""One key is one piece of work, however often and however it is sent."""

import pytest

from support import APPLIED, REJECTED, counted, fails, group, insert, outcomes, refused


def test_the_same_key_replays_the_first_report(daemon, settle, db):
    first = settle.submit(group("g", counted("a")))
    assert settle.submit(group("g", counted("a"))) == first | {"replayed": True}
    after_restart = daemon.kill_and_restart().submit(group("g", counted("a")))
    assert after_restart == first | {"replayed": True}
    assert (db.effects(), db.tries()) == (["a"], 1)


def test_a_failure_is_replayed_too(settle, db):
    job = {"sql": "SELECT fail(nextval('tries')::text)"}
    settle.submit(group("g", job))
    again = settle.submit(group("g", job))
    assert (again.replayed, outcomes(again), db.tries()) == (True, [REJECTED], 1)


def test_a_second_submit_attaches_to_the_running_group(daemon, settle, db):
    with db.hold_lock(1):
        settle.start(group("g", insert("a", 1), correlation_id="first"))
        db.wait_for_waiter(1)
        request = settle.send("submit", group=group("g", insert("a", 1), correlation_id="second"))
        settle.run_a_bystander()
        assert not settle.is_answered(request)
    report = settle.receive(request)
    assert (report.replayed, report.correlation_id, outcomes(report)) == (True, "first", [APPLIED])
    found = settle.call("reconcile", correlation_ids=["second"])
    assert [job.key for job in found.jobs] == ["g"]
    assert db.effects() == ["a"]


@pytest.mark.parametrize("daemon_count", [1, 2])
def test_fifty_clients_with_one_key_get_one_effect_and_one_report(start_daemon, db, daemon_count):
    daemons = [start_daemon() for _ in range(daemon_count)]
    clients = [daemons[i % daemon_count].client() for i in range(50)]
    requests = [client.send("submit", group=group("g", counted("a"))) for client in clients]
    reports = [client.receive(request) for client, request in zip(clients, requests)]
    assert sorted(report.pop("replayed") for report in reports) == [False] + [True] * 49
    assert all(report == reports[0] for report in reports)
    assert (outcomes(reports[0]), db.effects(), db.tries()) == ([APPLIED], ["a"], 1)


def test_other_work_under_the_same_key_is_a_conflict(settle, db):
    settle.submit(group("g", insert("a"), insert("b")))
    for other in [
        group("g", insert("a"), insert("c")),
        group("g", insert("b"), insert("a")),
        group("g", insert("a")),
        group("g", insert("a"), counted("b")),
        group("g", insert("a"), insert("b", key="k")),
        group("g", insert("a"), insert("b", undo=fails())),
        group("g", insert("a"), insert("b", transactional=False)),
        group("g", insert("a"), insert("b"), mode="any"),
        group("g", insert("a"), insert("b"), on_verdict="continue"),
        group("g", insert("a"), insert("b"), atomic=True),
    ]:
        with refused("key_conflict"):
            settle.submit(other)
    assert sorted(db.effects()) == ["a", "b"]


def test_spelled_out_defaults_and_the_fields_that_are_not_work_do_not_conflict(settle, db):
    settle.submit(group("g", insert("a")))
    job = dict(reversed(insert("a", target="default", transactional=True, timeout="9s").items()))
    report = settle.submit(group("g", job, mode="all", on_verdict="cancel", atomic=False,
                                 deadline="1h", priority=3, concurrency=2))
    assert (report.replayed, db.effects()) == (True, ["a"])


def test_keys_differ_by_case_space_and_spelling_of_a_letter(settle, db):
    keys = ["é", "e\u0301", "É", "é ", "%", "'; --", "k" * 255]
    assert [settle.submit(group(key, insert(key))).replayed for key in keys] == [False] * len(keys)
    assert db.effects() == keys


def test_an_unknown_key_is_not_found_by_any_method(settle):
    for method in ["status", "wait", "abort", "retry", "undo", "pause", "resume"]:
        with refused("not_found"):
            settle.call(method, key="nobody")


def test_a_replay_beyond_the_limit_of_ids_attaches_and_says_that_its_id_is_not_kept(settle, db):
    def send(name):
        return settle.submit(group("g", insert("a"), correlation_id=name))

    send("first")
    db.sql("INSERT INTO settle.attachment (group_id, correlation_id)"
           " SELECT id, n FROM settle.spec, generate_series(1, 999) n")
    reports = [send(name) for name in ("last", "beyond", "last", "first")]
    assert all(report.replayed and report.verdict == "fulfilled" for report in reports)
    assert [report.get("correlation_id_unrecorded") for report in reports] == [
        None, True, None, None]
    assert settle.call("reconcile", correlation_ids=["last", "beyond"]).not_found == ["beyond"]
