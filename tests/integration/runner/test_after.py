"""A group that waits for other groups."""

from support import CANCELLED, fails, group, insert, outcomes, refused, undoable, wait_until
from support.users import NEEDS_ROOT, SOCKET_GROUP, connect_as


def test_it_starts_once_all_have_settled(start_daemon, db):
    settle, peer = start_daemon().client(), start_daemon().client()
    settle.submit(group("done", insert("done")))
    with db.hold_lock(1):
        with db.hold_lock(2):
            settle.start(group("a", insert("a", lock=1)))
            peer.start(group("b", insert("b", lock=2)))
            report = settle.start(group("c", insert("c"), after=["a", "b", "done"]))
            assert [wait.code for wait in report.waiting_for] == ["after"]
        peer.wait("b")
        settle.run_another_group()
        settle.wait_for_reason("c", 'after the group "a"')
    assert settle.wait("c").verdict == "fulfilled" and db.effects()[-1] == "c"
    assert settle.submit(group("d", insert("d"), after=["c"])).verdict == "fulfilled"


def test_a_failure_cancels_down_the_chain_and_a_retry_waits_again(settle, db):
    db.sql("CREATE TABLE ok ()")
    job = {"sql": "SELECT CASE WHEN EXISTS (TABLE ok) THEN effect('a', 1) ELSE fail('x', 1) END"}
    with db.hold_lock(1):
        settle.start(group("a", job))
        settle.start(group("b", insert("b"), after=["a"]))
        settle.start(group("c", insert("c"), after=["b"]))
    report = settle.wait("c")
    assert (report.reason.code, outcomes(report)) == ("dependency", [CANCELLED])
    assert '"b"' in report.reason.message
    assert settle.call("retry", key="b").reason.code == "dependency"
    db.sql("INSERT INTO ok DEFAULT VALUES")
    with db.hold_lock(1):
        for key in "abc":
            settle.call("retry", key=key, wait="accepted")
        db.wait_for_waiter(1)
    assert settle.wait("c").verdict == "fulfilled" and db.effects() == ["a", "b", "c"]


def test_only_a_success_lets_it_run(settle, db):
    settle.submit(group("some", fails(), insert("a"), mode="all_settled"))
    settle.submit(group("undone", undoable("a")))
    settle.call("undo", key="undone")
    settle.submit(group("forgotten", fails()))
    settle.call("forget", key="forgotten")
    for key in "some", "undone", "forgotten":
        for jobs in [insert("never")], []:
            report = settle.submit(group(f"{len(jobs)} after {key}", *jobs, after=[key],
                                         then={"sql": "SELECT effect('never')"}))
            assert (report.reason.code, report.follow_ups) == ("dependency", [])


def test_an_undo_stops_those_that_have_yet_to_run_whatever_they_wait_for(settle, db):
    settle.submit(group("a", undoable("a", undo_lock=2)))
    with db.hold_lock(1), db.hold_lock(2):
        settle.start(group("b", insert("b", lock=1), sequence="s"))
        settle.start(group("after b", insert("never"), after=["a", "b"]))
        settle.start(group("behind b", insert("never"), after=["a"], sequence="s"))
        settle.start(group("later", insert("never"), after=["a"], run_at="2999-01-01T00:00:00Z"))
        settle.call("undo", key="a", wait="accepted")
        for key in "after b", "behind b", "later":
            assert settle.wait(key).reason.code == "dependency"
    settle.wait("a")
    settle.call("retry", key="a")
    assert settle.call("retry", key="after b").verdict == "fulfilled"


def test_an_undo_does_not_stop_the_undo_of_one_after_it(settle, db):
    settle.submit(group("a", undoable("a")))
    settle.submit(group("b", undoable("b", undo_lock=1), after=["a"]))
    with db.hold_lock(1):
        settle.call("undo", key="b", wait="accepted")
        settle.call("undo", key="a")
    report = settle.wait("b")
    assert (report.reason.code, report.counts.undone) == ("undone", 1)


def test_a_retry_knows_of_a_success_whose_key_has_expired(start_daemon, db):
    settle = start_daemon(prune_interval="50ms").client()
    db.sql("CREATE TABLE ok ()")
    job = {"sql": "SELECT CASE WHEN EXISTS (TABLE ok) THEN effect('a') ELSE fail('x') END"}
    settle.submit(group("a", job, retain="1h"))
    settle.submit(group("b", insert("b"), after=["a"]))
    db.sql("INSERT INTO ok DEFAULT VALUES")
    settle.call("retry", key="a")
    db.sql("UPDATE settle.progress SET expires_at = now() - interval '1 h'"
           " WHERE verdict = 'fulfilled'")
    wait_until(lambda: db.column("SELECT key FROM settle.groups") == ["b"])
    assert settle.call("retry", key="b").verdict == "fulfilled"


def test_a_settlement_does_not_look_at_the_other_groups_of_its_waiters(settle, db):
    others = [f"other{n}" for n in range(10)]
    for key in others:
        settle.start(group(key, insert("never"), run_at="2999-01-01T00:00:00Z"))
    with db.hold_lock(1):
        settle.start(group("a", insert("a", lock=1)))
        for n in range(10):
            settle.start(group(f"waiter{n}", insert("never"), after=["a", *others]))
        db.sql("""CREATE SEQUENCE looks;
            ALTER FUNCTION settle.ending_of RENAME TO counted;
            CREATE FUNCTION settle.ending_of(uuid) RETURNS text LANGUAGE sql STABLE
            AS $$ SELECT settle.counted($1) WHERE nextval('public.looks') > 0 $$""")
    settle.wait("a")
    assert db.value("SELECT last_value FROM looks") < 10


def test_it_keeps_its_place_in_a_sequence(settle, db):
    with db.hold_lock(1):
        settle.start(group("outside", insert("outside", lock=1)))
        settle.start(group("1", insert("1"), sequence="s"))
        settle.start(group("2", insert("2"), sequence="s", after=["outside"]))
        settle.start(group("3", insert("3"), sequence="s"))
        settle.wait("1")
        settle.run_another_group()
        assert db.effects() == ["1"]
    settle.wait("3")
    assert db.effects()[-2:] == ["2", "3"]


def test_an_abort_or_a_deadline_ends_the_wait(settle, db):
    with db.hold_lock(1):
        settle.start(group("a", insert("a", lock=1)))
        settle.start(group("b", insert("b"), after=["a"]))
        settle.abort("b")
        assert settle.wait("b").reason.code == "aborted"
        assert settle.submit(group("c", insert("c"), after=["a"],
                                   deadline="50ms")).reason.code == "deadline"
    settle.wait("a")
    settle.run_another_group()
    assert db.effects() == ["a"]


def test_no_waiter_is_left_behind_by_a_settlement_beside_its_accept(start_daemon, db):
    settle, peer = start_daemon().client(), start_daemon().client()
    for n in range(100):
        settle.start(group(f"a{n}", insert("a")))
        peer.start(group(f"b{n}", insert("b"), after=[f"a{n}"]))
    db.wait_for_effects(200)


def test_groups_that_are_sent_or_filed_together_find_each_other(settle, db):
    calls = [settle.send("submit", group=group(f"s{n}", insert(f"s{n}"), after=[f"s{n - 1}"] * n))
             for n in range(5)]
    assert [settle.receive(call).verdict for call in calls] == ["fulfilled"] * 5
    with db.connect(autocommit=False) as connection:
        for document in ('{"key": "big", "jobs": [{"sql": "SELECT 1 -- ' + "x" * 999999 + '"}]}',
                         '{"key": "small", "after": ["big"], "jobs": []}',
                         '{"key": "x", "after": ["y"], "jobs": []}',
                         '{"key": "y", "after": ["x"], "jobs": []}'):
            connection.execute("SELECT settle.submit(%s)", [document])
    db.wait_for_requests()
    assert db.column("SELECT state FROM settle.requests ORDER BY id") == [
        "accepted", "accepted", "refused", "refused"]


def test_a_key_that_cannot_be_waited_for_is_refused_unless_it_is_a_replay(start_daemon, db):
    settle = start_daemon(prune_interval="50ms").client()
    for after, cause in (["none"], "no group has the key"), (["g"], "itself"):
        with refused("invalid", cause):
            settle.submit(group("g", insert("g"), after=after))
    settle.submit(group("brief", insert("a"), retain="0s"))
    settle.submit(group("g", insert("g"), after=["brief"]))
    wait_until(lambda: db.column("SELECT key FROM settle.groups") == ["g"])
    assert settle.submit(group("g", insert("g"), after=["brief"])).replayed
    assert settle.submit(group("g", insert("g"))).differs == ["after"]


def test_a_group_has_a_thousand_waiters_at_most(settle, db):
    with db.hold_lock(1):
        settle.start(group("a", insert("a", lock=1)))
        db.sql("INSERT INTO settle.wait SELECT gen_random_uuid(), id, false, key"
               " FROM settle.spec, generate_series(1, 1000)")
        with refused("too_large", "1000 groups wait"):
            settle.submit(group("b", after=["a"]))


@NEEDS_ROOT
def test_another_users_group_cannot_be_waited_for(start_daemon):
    daemon = start_daemon(config="allow a { users = {61001, 61002} }", socket_group=SOCKET_GROUP)
    connect_as(daemon, 61001).submit(group("a"))
    with refused("forbidden", "another user"):
        connect_as(daemon, 61002).submit(group("b", after=["a"]))


def test_a_private_daemon_does_not_wait_for_a_group_that_nobody_runs(start_daemon, private, db):
    daemon = start_daemon()
    daemon.client().start(group("a", insert("a"), run_at="2999-01-01T00:00:00Z"))
    daemon.stop()
    assert "no daemon runs" in private("run", "-k", "b", "--after-group", "a", "-c", "SELECT 1",
                                       expect=5).stderr
