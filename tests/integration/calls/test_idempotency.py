"""One key is one piece of work, however often and however it is sent."""

import pytest

from support import APPLIED, REJECTED, counted, fails, group, insert, outcomes, refused, target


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
        settle.run_another_group()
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


def test_other_work_under_the_same_key_is_a_conflict_that_shows_the_difference(settle, db):
    settle.submit(group("g", insert("a"), insert("b")))
    for other, shown in [
        (group("g", insert("a"), insert("c")), 'jobs[1].params[0] was "b" and is now "c"'),
        (group("g", insert("b"), insert("a")), "jobs[0].params[0]"),
        (group("g", insert("a")), "there were 2 and are now 1"),
        (group("g", insert("a"), counted("b")), 'jobs[1].sql was "SELECT effect($1, $2)" and'),
        (group("g", insert("a"), insert("b", key="k")), 'key was not given and is now "k"'),
        (group("g", insert("a"), insert("b", undo=fails())), "jobs[1].undo"),
        (group("g", insert("a"), insert("b", transactional=False)), "jobs[1].transactional"),
        (group("g", insert("a"), insert("b", target="def*")), "was default and is now def*"),
        (group("g", insert("a", after=["b"]), insert("b", name="b")), "jobs[0].after"),
        (group("g", insert("a"), insert("b", settings={"role": "x"})), "jobs[1].settings.role"),
        (group("g", insert("a"), insert("b"), mode="any"), "mode was all and is now any"),
        (group("g", insert("a"), insert("b"), on_verdict="continue"), "on_verdict"),
        (group("g", insert("a"), insert("b"), atomic=True), "atomic was false"),
    ]:
        with refused("key_conflict", shown):
            settle.submit(other)
        assert "2 of 2 jobs applied" in settle.call("check", group=other).conflict
    assert sorted(db.effects()) == ["a", "b"]


def test_a_conflict_finds_the_row_or_line_in_a_big_group_and_shows_no_password(settle):
    def work(last, tail):
        return group("g", {"sql": "SELECT $1::text" + "\n-- é" * 50 + tail, "batch": 5000,
                           "each": [[{"a": 1, "b": 2}]] * 4999 + [[last]]})

    settle.submit(work(19.9, "\n-- password one"), limit=0)
    with refused("key_conflict", "each[4999][0] was 19.9 and is now 19.95"):
        settle.submit(work(19.95, "\n-- password one"))
    conflict = settle.call("check", group=work(19.9, "\n-- password two")).conflict
    assert conflict.endswith("jobs[0].sql in line 52 differs")


def test_a_replay_lists_what_it_asked_for_and_did_not_get(settle):
    later = "2999-01-01T00:00:00.000000Z"
    first = settle.start(group("g", insert("a", settings={"lock_timeout": "1s"}), run_at=later))
    assert (first.run_at, first.differs) == (later, [])
    job = insert("a", settings={"LOCK_TIMEOUT": "1s"}, retry={"attempts": 5})
    assert settle.start(group("g", job, run_at=later, priority=0)).differs == []
    job = insert("a", name="n", timeout="1s", retry={"attempts": 2}, isolation="serializable",
                 read_only=True, settings={"lock_timeout": "2s"})
    fields = {"deadline": "1h", "signals": ["s"], "hold_while": "SELECT false", "max_failures": 1,
              "in_order": True, "undo_on": "request", "retain": "30d", "queue": "q", "priority": 1,
              "concurrency": 2, "rate": 3}
    again = settle.start(group("g", job, **fields))
    assert (again.replayed, again.run_at) == (True, later)
    assert set(again.differs) == {*job, *fields, "run_at"} - {"sql", "params"}


@pytest.mark.parametrize("forgotten", [False, True])
def test_a_replay_names_the_targets_that_its_glob_has_come_to_match(start_daemon, new_db,
                                                                    forgotten):
    a, b = new_db(), new_db()
    document = group("g", insert("x", target="tenant_*"))
    settle = start_daemon(config=target("tenant_a", a.conninfo)).client()
    assert settle.submit(document).further_targets == []
    if forgotten:
        settle.call("forget", key="g")
    wider = start_daemon(config=target("tenant_a", a.conninfo) + target("tenant_b", b.conninfo))
    for answer in (wider.client().submit(document), wider.client().call("check", group=document)):
        assert (answer.differs, answer.further_targets) == (["targets"], ["tenant_b"])
    assert (a.effects(), b.effects()) == (["x"], [])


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
