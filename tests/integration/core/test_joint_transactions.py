"""One-job groups with a `batch` share a transaction with others that wait beside them."""

import contextlib

import pytest

from support import (APPLIED, CANCELLED, REJECTED, fails, group, insert, outcomes, refused, values,
                     wait_until)


@pytest.fixture
def daemon(start_daemon, db, proxy):
    return start_daemon(proxy.conninfo(db), connections=1)


@pytest.fixture
def settle(daemon):
    return daemon.client()


@contextlib.contextmanager
def connection_taken(settle, db):
    """Groups that are started inside all wait for the one connection."""
    with db.hold_lock(9):
        settle.start(group("first", {"sql": "SELECT pass(9)"}))
        db.wait_for_waiter(9)
        yield


def start_together(settle, db, **jobs):
    with connection_taken(settle, db):
        for key, job in jobs.items():
            settle.start(group(key, {"batch": 8} | job, correlation_id=f"id-{key}"))


def transactions(db):
    return db.column("SELECT string_agg(name, '' ORDER BY id) FROM effects GROUP BY xid"
                     " ORDER BY min(id)")


def ends(settle, keys):
    return [outcomes(settle.wait(key))[0] for key in keys]


def test_a_named_statement_allows_it_unless_the_caller_says_otherwise(start_daemon, db,
                                                                      write_statements):
    folder = write_statements(shared="-- settle: batch 3\r\nSELECT effect($1)\r\n")
    settle = start_daemon(statements=folder, connections=1).client()
    extras = {"f": {"batch": 1}, "g": {"key": "once"}, "h": {"transactional": False}}
    with connection_taken(settle, db):
        for key in "abcdefghi":
            settle.start(group(key, {"call": "shared", "params": [key]} | extras.get(key, {})))
    assert ends(settle, "abcdefghi") == [APPLIED] * 9
    assert transactions(db) == ["abc", "de", "f", "g", "h", "i"]


def test_an_amendment_overrides_the_named_statement(start_daemon, db, write_statements):
    folder = write_statements(shared="-- settle: batch 8\nSELECT effect($1)")
    settle = start_daemon(statements=folder, connections=1).client()
    with connection_taken(settle, db):
        for key in "abc":
            settle.start(group(key, {"call": "shared", "params": [key]}))
            settle.abort(key)
            settle.wait(key)
        alone = group("c", {"call": "shared", "params": ["c"], "batch": 1})
        assert [settle.call("amend", group=alone).differs for _ in "12"] == [["batch"], []]
        for key in "abc":
            settle.call("retry", key=key, wait="accepted")
    assert ends(settle, "abc") == [APPLIED] * 3
    assert "c" in transactions(db)


@pytest.mark.parametrize("mark", ["-- settle: batch", "-- settle: batch 0", "-- settle: batch 8x",
                                  "-- settle: batch 10001", "-- settle: share",
                                  " --SETTLE: batch 8", "-- A click.\n-- settle: batch 8"])
def test_a_mark_that_would_not_take_effect_is_a_mistake(start_daemon, write_statements, mark):
    daemon = start_daemon(statements=write_statements(a=mark + "\nSELECT 1"), wait=None)
    assert daemon.wait_for_exit() != 0
    assert "a.sql: the only mark is" in daemon.log()


def test_each_group_has_its_own_result_id_and_journal_row(start_daemon, settle, db):
    start_together(settle, db, a=insert("a"), b=insert("b"), c=insert("c"))
    assert [values(settle.wait(key)) for key in "abc"] == [["a"], ["b"], ["c"]]
    assert transactions(db) == ["abc"]
    assert db.column("SELECT correlation_id FROM effects ORDER BY id") == [
        "id-a/0", "id-b/0", "id-c/0"]
    peer = start_daemon().client()
    assert [values(peer.status(key)) for key in "abc"] == [["a"], ["b"], ["c"]]
    found = peer.call("reconcile", correlation_ids=["id-b"])
    assert ([job.effect for job in found.jobs], found.discrepancies) == (["applied"], [])


@pytest.mark.parametrize("fields", [
    {"batch": 1}, {"sql": "SELECT effect($1, $2) AS other"}, {"settings": {"work_mem": "9MB"}},
    {"isolation": "serializable"}, {"timeout": "1h"},
], ids=str)
def test_a_job_that_differs_or_does_not_allow_it_shares_nothing(settle, db, fields):
    start_together(settle, db, a=insert("a"), b=insert("b"), c=insert("c") | fields)
    assert (ends(settle, "abc"), transactions(db)) == ([APPLIED] * 3, ["ab", "c"])


def test_the_smallest_batch_among_them_holds(settle, db):
    start_together(settle, db, a=insert("a"), b=insert("b", batch=2), c=insert("c"), d=insert("d"))
    assert (ends(settle, "abcd"), transactions(db)) == ([APPLIED] * 4, ["ab", "cd"])


def test_a_bad_job_fails_alone_and_the_others_spend_no_attempt(settle, db):
    sql = {"sql": "SELECT effect($1) WHERE 1 / $2::int = 1"}
    start_together(settle, db, a=sql | {"params": ["a", 1]}, b=sql | {"params": ["b", 0]},
                   c=sql | {"params": ["c", 1]})
    assert ends(settle, "abc") == [APPLIED, REJECTED, APPLIED]
    assert settle.status("b").jobs[0].error.sqlstate == "22012"
    assert [settle.status(key).jobs[0].attempts for key in "abc"] == [1, 1, 1]
    assert db.effects() == ["a", "c"]


def test_a_deferred_triggers_notice_stays_with_its_group(settle, db):
    db.sql("""CREATE FUNCTION tell() RETURNS trigger LANGUAGE plpgsql
              AS $$ BEGIN RAISE NOTICE '%', NEW.name; RETURN NULL; END $$;
              CREATE CONSTRAINT TRIGGER tell AFTER INSERT ON effects INITIALLY DEFERRED
              FOR EACH ROW EXECUTE FUNCTION tell()""")
    start_together(settle, db, a=insert("a"), b=insert("b"))
    assert [[notice.message for notice in settle.wait(key).jobs[0].notices] for key in "ab"] == [
        ["a"], ["b"]]


def test_an_abort_of_one_leaves_the_others_to_run(settle, db):
    with db.hold_lock(1):
        start_together(settle, db, a=insert("a"), b=insert("b", 1), c=insert("c"))
        db.wait_for_waiter(1)
        assert settle.status("a").counts.running == 1
        settle.abort("b")
        assert ends(settle, "abc") == [APPLIED, CANCELLED, APPLIED]
    assert db.effects() == ["a", "c"]


@pytest.mark.parametrize("action", ["drop", "drop_reply"])
def test_a_commit_in_doubt_is_found_out_for_all(settle, db, proxy, action):
    proxy.trap(action, skip=1)
    start_together(settle, db, a=insert("a"), b=insert("b"))
    assert [values(settle.wait(key)) for key in "ab"] == [["a"], ["b"]]
    assert transactions(db) == (["a", "b"] if action == "drop" else ["ab"])


def test_after_a_takeover_each_runs_once_and_alone(daemon, settle, db):
    with db.hold_lock(1):
        start_together(settle, db, a=insert("a"), b=insert("b", 1))
        [pid] = db.wait_for_waiter(1)
        daemon.kill_and_restart()
        wait_until(lambda: not db.is_alive(pid))
    assert (ends(daemon.client(), "ab"), transactions(db)) == ([APPLIED] * 2, ["a", "b"])


def test_bare_inserts_of_several_groups_are_one_statement(settle, db):
    db.sql("CREATE TABLE item (v text)")
    job = {"sql": "INSERT INTO item VALUES ($1)"}
    settle.submit(group("learning", job | {"each": [["x"]] * 16}))
    start_together(settle, db, a=job | {"params": ["a"]}, b=job | {"params": ["b"]})
    assert ends(settle, "ab") == [APPLIED] * 2
    assert db.column("SELECT string_agg(v, '' ORDER BY v) FROM item WHERE v <> 'x'"
                     " GROUP BY xmin::text, cmin::text") == ["ab"]


def test_what_cannot_be_shared_is_refused(settle):
    for job, cause in [(insert("a", key="k"), "key"), (insert("a", undo=fails()), "undo"),
                       ({"script": "SELECT 1"}, "script"), (insert("a", targets=["*"]), "one job"),
                       (insert("a", batch="auto"), "give a number")]:
        with refused("invalid", cause):
            settle.submit(group("g", {"batch": 2} | job))
    for mode in ("race", "any"):
        with refused("invalid", "remove the mode"):
            settle.submit(group("g", insert("a", batch=2), mode=mode, on_verdict="continue"))
    with refused("invalid", "atomic"):
        settle.submit(group("g", insert("a", batch=2), insert("b")))
