"""`amend`, and --resume: a stored group takes new guards and limits."""

import getpass
import json

import pytest

from support import APPLIED, CANCELLED, REJECTED, fails, group, insert, outcomes, refused, undoable


def amend(settle, document):
    return settle.call("amend", group=document)


def test_a_new_timeout_holds_in_later_rounds_and_after_a_restart(daemon, settle, db):
    with db.hold_lock(1):
        settle.start(group("g", insert("a"), insert("b", lock=1), concurrency=1))
        db.wait_for_waiter(1)
        settle.abort("g")
        settle.wait("g")
        timed = group("g", insert("a"), insert("b", lock=1, timeout="50ms"))
        assert amend(settle, timed).differs == ["timeout"]
        settle = daemon.kill_and_restart()
        report = settle.call("retry", key="g")
    assert (report.jobs[1].error.code, report.concurrency) == ("timeout", 1)
    assert settle.submit(timed | {"concurrency": 1}).differs == []
    assert amend(settle, timed).differs == []


@pytest.mark.parametrize("through_peer", [False, True])
def test_a_running_group_obeys_a_new_hold_at_once(settle, start_daemon, db, through_peer):
    jobs = insert("a", lock=1), insert("b")
    asker = start_daemon().client() if through_peer else settle
    with db.hold_lock(1):
        settle.start(group("g", *jobs, concurrency=1, hold_while="SELECT false"))
        db.wait_for_waiter(1)
        amend(asker, group("g", *jobs, hold_while="SELECT true"))
    settle.status_when("g", lambda report: report.counts.applied == 1 and report.waiting_for)
    assert db.effects() == ["a"]
    amend(asker, group("g", *jobs, hold_while="SELECT false"))
    assert outcomes(settle.wait("g")) == [APPLIED] * 2


def test_a_new_hold_needs_the_grant_of_raw_sql(start_daemon, write_statements):
    statements = write_statements(add="SELECT 1")
    rule = 'allow me { users = {"%s"} targets = {"*"} statements = {"*"} }' % getpass.getuser()
    settle = start_daemon(config=rule, statements=statements).client()
    settle.submit(group("g", {"call": "add"}))
    with refused("forbidden", "hold_while"):
        amend(settle, group("g", {"call": "add"}, hold_while="SELECT true"))


def test_a_new_deadline_stops_a_running_group_and_the_next_round_too(settle, db):
    with db.hold_lock(1):
        settle.start(group("g", insert("a", lock=1), deadline="1h"))
        db.wait_for_waiter(1)
        amend(settle, group("g", insert("a", lock=1), deadline="50ms"))
        assert settle.wait("g").reason.code == "deadline"
        assert settle.call("retry", key="g").reason.code == "deadline"


def test_members_of_retry_and_settings_that_are_left_out_stay(settle):
    def job(**fields):
        sql = "SELECT fail(current_setting('work_mem') || ' ' || current_setting('lock_timeout'))"
        return group("g", {"sql": sql, **fields})
    settle.submit(job(retry={"on": ["P0001"], "attempts": 2, "backoff": "1ms"},
                      settings={"work_mem": "5MB", "lock_timeout": "1s"}))
    amend(settle, job(retry={"attempts": 5}, settings={"LOCK_TIMEOUT": "9s"}))
    [again] = settle.call("retry", key="g").jobs
    assert (again.attempts, again.error.message) == (5, "5MB 9s")


def test_a_new_retain_moves_the_expiry(settle, db):
    def kept_for():
        return db.column("SELECT (expires_at - settled_at)::text FROM settle.progress")
    settle.submit(group("g", insert("a")))
    amend(settle, group("g", insert("a"), retain="2h"))
    assert kept_for() == ["02:00:00"]
    amend(settle, group("g", insert("a"), retain="forever"))
    settle.call("undo", key="g")
    assert kept_for() == [None]


def test_order_and_undo_change_between_rounds(settle, db):
    jobs = undoable("a"), fails(), insert("c")
    settle.submit(group("g", *jobs, concurrency=1))
    amend(settle, group("g", *jobs, in_order=True, undo_on="request"))
    report = settle.call("retry", key="g")
    assert outcomes(report) == [APPLIED, REJECTED, CANCELLED]
    assert report.jobs[2].error.code == "dependency"


@pytest.mark.parametrize("code, cause, fields, job_fields", [
    ("invalid", "queue: differs", {"queue": "other"}, {}),
    ("invalid", "priority: differs", {"priority": 0}, {}),
    ("invalid", "signals: differs", {"signals": ["s"]}, {}),
    ("invalid", "run_at: differs", {"run_at": "2999-01-01T00:00:00Z"}, {}),
    ("invalid", "jobs[0].isolation: differs", {}, {"isolation": "serializable"}),
    ("invalid", "jobs[0].read_only: differs", {}, {"read_only": True}),
    ("invalid", "max_failures: the first failure", {"max_failures": 3}, {}),
    ("wrong_state", "settings: cannot change until", {}, {"settings": {"work_mem": "9MB"}}),
    ("key_conflict", "other work", {"mode": "any"}, {}),
    ("not_found", "no group", {"key": "none"}, {}),
])
def test_what_cannot_be_taken_is_refused_and_changes_nothing(settle, db, code, cause, fields,
                                                             job_fields):
    first = group("g", insert("a", lock=1), priority=1)
    with db.hold_lock(1):
        settle.start(first)
        with refused(code, cause):
            amend(settle, group("g", insert("a", lock=1, **job_fields), rate=5) | fields)
        assert settle.start(first).differs == []


CHUNKS = ("map", "-k", "g", "--range", "1..3", "--step", "1", "--resume", "--json",
          "-c", "SELECT effect($1::int::text, $2::int)")


def test_resume_takes_the_commands_guards_and_keeps_the_others(cli, db):
    with db.hold_lock(1):
        cli(*CHUNKS, "--timeout", "50ms", "--max-failures", "1", "--rate", "500", "-j", "1",
            expect=1)
        running = cli.start(*CHUNKS, "--timeout", "1h", "-j", "3")
        db.wait_for_effects(2)
    result = cli.finish(running, expect=0)
    assert "as this command has them: concurrency, timeout" in result.stderr
    assert (result.json.rate, sorted(db.effects())) == (500, ["1", "2", "3"])


def test_resume_keeps_a_pace_that_the_command_does_not_name(cli, db):
    with db.hold_lock(1):
        cli(*CHUNKS, "--timeout", "50ms", "-j", "2")
    assert cli(*CHUNKS, "--timeout", "1h", expect=0).json.concurrency == 2


def test_resume_holds_from_the_first_job(cli, db):
    with db.hold_lock(1):
        cli(*CHUNKS, "--timeout", "50ms", "--max-failures", "1", expect=1)
    held = cli(*CHUNKS, "--hold-while", "SELECT true", "--deadline", "300ms", expect=1).json
    assert (held.reason.code, db.effects()) == ("deadline", [])


def test_resume_takes_an_edited_documents_guards(cli):
    def run(attempts):
        job = fails(sqlstate="40001", retry={"attempts": attempts, "backoff": "1ms"})
        return cli("run", "-", "--resume", "--json", input=json.dumps(group("g", job)), expect=1)
    run(1)
    assert run(3).json.jobs[0].attempts == 3


def test_resume_refuses_a_flag_that_the_group_cannot_take(cli):
    command = ("run", "-k", "g", "-c", "SELECT fail('no')", "--resume")
    cli(*command, expect=1)
    assert "queue: differs" in cli(*command, "--queue", "other", expect=2).stderr
    assert cli("status", "g", "--json").json.round == 1
