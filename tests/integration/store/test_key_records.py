"""A group's key outlives its report, whether that has expired or was forgotten."""

import uuid

import pytest

from support import APPLIED, fails, group, insert, outcomes, refused, target, undoable, wait_until
from support.retention import expire, traces

SECRET = "swordfish"


@pytest.fixture
def daemon(start_daemon, other):
    return start_daemon(config=target("other", other.conninfo), prune_interval="10ms")


def wait_for_pruning(db):
    wait_until(lambda: not db.sql("SELECT 1 FROM settle.progress WHERE expires_at <= now()"
                                  " OR pruning"), "pruning")


@pytest.fixture(params=["expired", "forgotten"])
def erase(request, settle, db):
    """erase(key) ends a group's report, and returns the word for how."""
    def erase(key):
        if request.param == "expired":
            expire(db, key)
        else:
            settle.call("forget", key=key)
        wait_for_pruning(db)
        return request.param
    return erase


def half_applied(**fields):
    return group("g", undoable("a", target="other", name="a"), fails(after=["a"]),
                 undo_on="request", **fields)


def test_the_same_work_is_still_a_replay_and_a_failure_still_a_failure(settle, db, other, erase):
    first = settle.submit(half_applied(queue="q", priority=3))
    how = erase("g")
    record = first | {"erased": how, "jobs": [], "reason": first.reason | {"message": None}}
    assert (record["verdict"], record["counts"].applied) == ("rejected", 1)
    assert settle.submit(half_applied(queue="q", priority=3)) == record | {"replayed": True}
    for method in ("status", "wait", "abort"):
        assert settle.call(method, key="g") == record
    again = settle.submit(half_applied(correlation_id="late"))
    assert (again.differs, again.correlation_id_unrecorded) == (["queue", "priority"], True)
    assert settle.call("check", group=half_applied()).existing == "same"
    with refused("key_conflict", "1 of 2 jobs applied"):
        settle.submit(group("g", insert("b")))
    assert (db.effects(), other.effects()) == ([], ["a"])
    assert db.sql("SELECT verdict, applied, erased FROM settle.groups") == [("rejected", 1, how)]


def test_what_needs_the_jobs_is_refused_with_what_is_applied(settle, erase):
    settle.submit(half_applied(correlation_id="req"))
    erase("g")
    for method, params in [("retry", {}), ("undo", {}), ("trace", {}), ("pause", {}),
                           ("resume", {}), ("resolve", {"indexes": [0], "effect": "none"}),
                           ("status", {"effect": "applied"}), ("status", {"offset": 1})]:
        with refused("wrong_state", "1 of 2 jobs applied"):
            settle.call(method, key="g", **params)
    assert settle.call("list").groups == []
    found = settle.call("reconcile", correlation_ids=["req"])
    assert (found.not_found, found.retained_since) == (["req"], None)
    assert settle.call("reconcile").discrepancies == []


def test_a_request_from_sql_is_a_replay_too(settle, db, erase):
    settle.submit(group("g", insert("a")))
    erase("g")
    db.submit(group("g", insert("a"), priority=1))
    db.wait_for_requests()
    found = db.sql("SELECT state, replayed, differs FROM settle.requests")
    assert (found, db.effects()) == ([("accepted", True, ["priority"])], ["a"])


def test_key_retain_frees_only_keys_that_are_older_and_have_lost_their_reports(start_daemon, db):
    settle = start_daemon(prune_interval="10ms", key_retain="10d").client()
    for key in ("old", "young", "reported", "forgotten"):
        settle.submit(group(key, insert(key)))
    settle.submit(group("forever", insert("forever"), retain="forever"))
    db.sql("UPDATE settle.progress SET settled_at = settled_at - interval '11 days'"
           " WHERE id NOT IN (SELECT id FROM settle.spec WHERE key = 'young')")
    settle.call("forget", key="forgotten")
    settle.call("forget", key="forever")
    expire(db, "young")
    expire(db, "old")
    wait_until(lambda: not db.sql("SELECT 1 FROM settle.spec WHERE key = 'old'"), "a free key")
    keys = ("old", "young", "reported", "forgotten", "forever")
    assert [key for key in keys if not settle.submit(group(key, insert(key))).replayed] == ["old"]


def test_a_forgotten_group_frees_its_key_when_its_stated_retain_ends(settle, db):
    settle.submit(group("g", insert("a"), retain="1h"))
    settle.call("forget", key="g")
    assert settle.submit(group("g", insert("a"), retain="1h")).replayed
    db.sql("UPDATE settle.key_record SET expires_at = now()")
    wait_until(lambda: not db.sql("TABLE settle.spec"), "a free key")
    assert outcomes(settle.submit(group("g", insert("b")))) == [APPLIED]


def tells_secret(**fields):
    """Has it as a parameter, in the SQL, and in a result, a notice and an error."""
    return [{"sql": "SELECT $1::text", "params": [SECRET], "key": "k", **fields},
            {"sql": f"SELECT $1::text, '{SECRET}'", "each": [["x"]] * 40, "batch": 40,
             "targets": ["default", "other"]},
            {"sql": f"DO $$ BEGIN RAISE NOTICE '{SECRET}'; END $$", "target": "other"},
            fails(SECRET)]


@pytest.mark.parametrize("padding", [0, 600_000])
def test_forget_leaves_no_sql_parameter_or_result_anywhere(start_daemon, db, other,
                                                           write_statements, padding):
    statements = write_statements(named=f"SELECT '{SECRET}'")
    settle = start_daemon(config=target("other", other.conninfo),
                          statements=statements).client()
    document = group("g", *tells_secret(targets=["default", "other"]), {"call": "named"},
                     {"sql": "SELECT 1" + " " * padding}, on_verdict="continue")
    for sent in (document, group("g", insert(SECRET))):
        db.submit(sent)
    db.wait_for_requests()
    settle.wait("g")
    db.sql("SELECT settle.abort('g', %s)", SECRET)
    db.wait_for_requests()
    before = settle.call("retry", key="g")
    settle.submit(group("kept", {"sql": "SELECT 'kept'", "target": "other"}))
    assert len(traces(db, SECRET)) >= 5 and len(traces(other, SECRET)) >= 2

    report = settle.call("forget", key="g")
    assert (report.erased, report.counts, report.jobs) == ("forgotten", before.counts, [])
    for text in (SECRET, SECRET.encode().hex()):
        assert traces(db, text) == traces(other, text) == []
    assert settle.call("forget", key="g") == report
    assert settle.submit(document).replayed
    assert settle.status("kept").jobs[0].result.rows == [["kept"]]


def test_forget_waits_for_a_group_to_settle_and_its_effects_to_be_known(settle, db):
    with db.hold_lock(1):
        settle.start(group("g", fails(lock=1, transactional=False)))
        with refused("wrong_state", "not settled"):
            settle.call("forget", key="g")
    settle.wait("g")
    with refused("wrong_state", "resolve"):
        settle.call("forget", key="g")
    settle.call("resolve", key="g", indexes=[0], effect="applied")
    assert settle.call("forget", key="g").counts.applied == 1
    with refused("not_found"):
        settle.call("forget", key="nobody")


def test_forget_names_a_target_that_is_down_and_the_pruner_finishes(settle, db, other):
    settle.submit(group("g", *tells_secret(targets=["default", "other"]), mode="all_settled"))
    with other.down():
        with refused("unavailable", '"other"'):
            settle.call("forget", key="g")
        assert traces(db, SECRET) == []
        assert settle.status("g").erased == "forgotten"
    wait_for_pruning(db)
    assert traces(other, SECRET) == []


def test_forget_finds_the_rows_of_a_target_that_was_renamed(daemon, settle, db, other):
    settle.submit(group("g", *tells_secret(target="other"), mode="all_settled"))
    daemon.reload(target("renamed", other.conninfo))
    with refused("unavailable", '"other"'):
        settle.call("forget", key="g")
    assert traces(db, SECRET) == traces(other, SECRET) == []


def as_stored_by_the_first_release(settle, db, key):
    """Its fingerprint left settings out, and it did not note whether `retain` was stated."""
    plain = f"plain-{uuid.uuid4()}"
    settle.start(group(plain, insert("a"), run_at="2999-01-01T00:00:00Z"))
    db.sql("UPDATE settle.spec SET fingerprint = (SELECT set_byte(fingerprint, 0, 1)"
           " FROM settle.spec WHERE key = %s) WHERE key = %s", plain, key)
    db.sql("UPDATE settle.progress SET retain_stated = false")


def test_an_older_fingerprint_is_told_from_other_settings_with_or_without_its_report(
        settle, db, erase):
    def with_path(**settings):
        return group("g", insert("a", settings=settings), correlation_id="again")

    settle.submit(with_path(search_path="public") | {"correlation_id": "first"})
    as_stored_by_the_first_release(settle, db, "g")
    for _ in ("with", "without"):
        assert settle.submit(with_path(search_path="public")).replayed
        for other_work in (with_path(), with_path(search_path="b")):
            with refused("key_conflict"):
                settle.submit(other_work)
        if not settle.status("g").erased:
            assert [g.key for g in settle.call("list", correlation_id="again").groups] == ["g"]
            erase("g")
    assert db.effects() == ["a"]


def test_an_older_group_that_stated_its_retain_still_frees_its_key(settle, db):
    settle.submit(group("g", insert("a"), retain="30d"))
    as_stored_by_the_first_release(settle, db, "g")
    expire(db, "g")
    wait_for_pruning(db)
    assert not settle.submit(group("g", insert("b"))).replayed
