"""Groups of one sequence run one at a time, in the order of their acceptance."""

import json
from concurrent.futures import ThreadPoolExecutor

from support import (APPLIED, CANCELLED, UNDONE, fails, group, insert, outcomes, refused, target,
                     undoable, wait_until)
from support.retention import expire

# Fails until the test has mended it.
MENDABLE = "SELECT effect($1) WHERE 1 / (SELECT count(*) FROM mended) > 0"


def member(key, /, *jobs, sequence="s", **fields):
    return group(key, *(jobs or [insert(key)]), sequence=sequence, **fields)


def assert_waits(settle, key, head, held=False):
    settle.run_another_group()
    report = settle.status(key)
    [reason] = [reason.message for reason in report.waiting_for if reason.code == "sequence"]
    assert f'"{head}"' in reason and ("is held" in reason) == held
    assert not report.settled and report.counts.running == 0


def held(db):
    return db.sql("SELECT sequence, key, groups_behind FROM settle.held_sequences ORDER BY 1")


def test_the_next_starts_when_the_last_has_settled_with_its_undos(start_daemon, db):
    db.sql(f"ALTER DATABASE {db.name} SET default_transaction_isolation = serializable", admin=True)
    daemon = start_daemon()
    first, second = daemon.client(), start_daemon().client()
    with db.hold_lock(1, 2) as release:
        first.start(member("a", undoable("a", 1, undo_lock=2), fails(), concurrency=1,
                           on_failure="continue"))
        second.start(member("b", priority=9))
        first.start(member("paused"))
        second.call("pause", key="paused")
        second.start(member("later", run_at="2999-01-01T00:00:00Z", on_failure="continue"))
        first.start(member("last"))
        assert first.submit(member("elsewhere", sequence="t")).verdict == "fulfilled"
        assert second.start(member("b", sequence="t")).differs == ["sequence", "priority"]
        release(1)
        [undoing] = db.wait_for_waiter(2)
        assert_waits(second, "b", "a")
        daemon.kill()
        db.wait_for_waiter(2, other_than=[undoing])
        assert_waits(second, "b", "a")
    second.wait("b")
    assert_waits(second, "last", "paused")
    second.call("resume", key="paused")
    second.wait("paused")
    assert_waits(second, "last", "later")
    second.abort("later")
    second.wait("last")
    assert db.effects() == ["a", "elsewhere", "undo a", "b", "paused", "last"]


def test_a_failure_holds_the_sequence_until_it_is_retried_or_passed_over(start_daemon, db, new_cli):
    db.sql("CREATE TABLE mended ()")
    daemon = start_daemon(prune_interval="50ms")
    settle, cli = daemon.client(), new_cli(daemon.socket)
    broken = settle.submit(member("a", {"sql": MENDABLE, "params": ["a"]}, tenant="acme"))
    assert (broken.holds_sequence, broken.sequence, broken.tenant) == (True, "s", "acme")
    settle.start(member("b", fails(), insert("b"), mode="all_settled"))
    settle.start(member("aborted"))
    settle.start(member("signalled", signals=["stop"]))
    settle.start(member("c", fails()))
    settle.start(member("late", deadline="1ms"))
    settle.start(member("d"))
    settle.abort("aborted")
    settle.call("abort", signal="stop")
    for key in ("aborted", "signalled", "late"):
        assert outcomes(settle.wait(key)) == [CANCELLED]
    assert_waits(settle, "d", "a", held=True)
    assert held(db) == [("s", "a", 3)]
    assert ["s", "a"] in [row.split()[:2] for row in cli("top", "--once").stdout.splitlines()]
    assert "settle resume --sequence s" in cli("status", "a").stdout

    with refused("wrong_state", "holds the sequence"):
        settle.call("forget", key="a")
    settle.submit(group("gone", insert("gone"), tenant="acme", retain="1h"))
    expire(db, "a")
    expire(db, "gone")
    wait_until(lambda: db.column("SELECT key FROM settle.groups WHERE tenant = 'acme'") == ["a"])
    assert settle.call("retry", key="a").holds_sequence
    db.sql("INSERT INTO mended DEFAULT VALUES")
    assert not settle.call("retry", key="a").holds_sequence
    assert settle.wait("b").holds_sequence

    assert settle.call("resume", sequence="s", key="late") == {
        "sequence": "s", "key": "late", "passed": 1, "held": True, "held_by": "b"}
    assert "2 groups" in cli("resume", "--sequence", "s", expect=0).stdout
    settle.wait("c")
    assert settle.call("resume", sequence="s", key="b").passed == 0
    assert_waits(settle, "d", "c", held=True)
    assert settle.call("resume", sequence="s").key == "c"
    assert outcomes(settle.wait("d")) == [APPLIED]
    assert db.effects() == ["gone", "a", "b", "d"] and held(db) == []
    assert "nothing to pass over" in cli("resume", "--sequence", "s", expect=0).stdout
    assert "no group names" in cli("resume", "--sequence", "z", expect=2).stderr
    assert settle.call("forget", key="c").sequence == "s"


def test_an_unknown_effect_holds_until_the_work_is_known_to_be_done(settle, db):
    doubtful = fails(transactional=False)
    for name, effect, options, goes_on in [("applied", "applied", {}, True),
                                           ("none", "none", {}, False),
                                           ("lax", "none", {"on_failure": "continue"}, True)]:
        assert settle.submit(member(name, doubtful, sequence=name, **options)).counts.unknown == 1
        settle.start(member(f"after {name}", sequence=name))
        assert_waits(settle, f"after {name}", name, held=True)
        report = settle.call("resolve", key=name, indexes=[0], effect=effect)
        assert report.holds_sequence != goes_on
        if goes_on:
            settle.wait(f"after {name}")
    assert held(db) == [("none", "none", 1)]


def test_a_new_round_of_an_earlier_group_goes_next_and_never_beside_another(settle, db):
    db.sql("CREATE TABLE mended ()")
    settle.submit(member("a", undoable("a")))
    settle.submit(member("b", undoable("b"), {"sql": MENDABLE, "params": ["b2"]}, concurrency=1,
                         undo_on="request"))
    assert settle.call("undo", key="a").holds_sequence is False
    assert settle.call("undo", key="b").holds_sequence is True
    settle.call("resume", sequence="s")
    settle.submit(member("c", undoable("c")))
    db.sql("INSERT INTO mended DEFAULT VALUES")
    with db.hold_lock(1):
        settle.start(member("d", insert("d", lock=1)))
        settle.start(member("e"))
        db.wait_for_waiter(1)
        settle.call("undo", key="c", wait="accepted")
        settle.call("retry", key="b", wait="accepted")
        settle.abort("c")
        for key in "bce":
            assert_waits(settle, key, "d")
    settle.wait("e")
    assert outcomes(settle.status("c")) == [UNDONE]
    assert db.effects() == ["a", "b", "undo a", "undo b", "c", "d", "b", "b2", "undo c", "e"]


def test_daemons_that_accept_and_settle_at_once_keep_every_order(start_daemon, db):
    """Each job counts its sequence's effects, so one that overlaps or overtakes another shows."""
    daemons = [start_daemon() for _ in range(3)]
    names, rounds = [f"s{n}" for n in range(8)], 6
    job = "SELECT effect($1), (SELECT count(*) FROM effects WHERE name = $1)"

    def feed(number):
        settle = daemons[number].client()
        for turn in range(rounds):
            sent = [settle.send("submit", wait="accepted", group=member(
                f"{name} {number} {turn}", {"sql": job, "params": [name]}, sequence=name))
                for name in names[::(-1) ** number]]
            for request in sent:
                settle.receive(request)

    with ThreadPoolExecutor() as pool:
        list(pool.map(feed, range(3)))
    wait_until(lambda: not db.sql("SELECT 1 FROM settle.groups WHERE NOT settled"), "all to settle")
    seen = dict(db.sql("SELECT key, (result #>> '{rows,0,1}')::int FROM settle.jobs"))
    for name in names:
        by_client = [[seen[f"{name} {number} {turn}"] for turn in range(rounds)]
                     for number in range(3)]
        assert all(counts == sorted(counts) for counts in by_client)
        assert sorted(sum(by_client, [])) == list(range(3 * rounds))


def test_requests_from_sql_keep_their_order(start_daemon, db, other):
    lacking = [start_daemon(request_wait="1h") for _ in range(2)]
    big = {"sql": "SELECT effect($1) -- " + "x" * 300_000, "params": ["big"]}
    far = member("far", insert("far", target="other"), sequence="t")
    documents = [member("big", big), *(member(f"s{n}") for n in range(20)),
                 member("refused", {"sql": "BEGIN"}), member("s20"),
                 far, member("t1", sequence="t"),
                 # A replay in another sequence waits for its key, and so does what follows it.
                 far | {"sequence": "u"}, member("u1", sequence="u"),
                 member("long", sequence="é" * 5000), group("free", insert("free"))]
    db.sql("SELECT settle.submit(document) FROM json_array_elements(%s) document",
           json.dumps(documents))
    pending = "SELECT key FROM settle.requests WHERE state = 'pending' ORDER BY id"
    wait_until(lambda: db.column(pending) == ["far", "t1", "far", "u1"], "the others")
    for daemon in lacking:
        daemon.wait_for_log("request_passed")
    settle = lacking[0].client()
    settle.wait("s20")
    assert db.column(pending) == ["far", "t1", "far", "u1"]
    assert [name for name in db.effects() if name != "free"] == [
        "big", *(f"s{n}" for n in range(21))]
    assert db.column("SELECT key FROM settle.requests WHERE state = 'refused' ORDER BY id") == [
        "refused", "long"]

    lacking[1].reload(target("other", other.conninfo), request_wait="1h")
    db.wait_for_requests()
    assert settle.wait("t1").jobs[0].started_at >= settle.wait("far").jobs[0].ended_at
    assert settle.wait("u1").verdict == "fulfilled"


def test_tenants_and_sequences_have_flags_and_can_be_found(settle, db, cli):
    with db.hold_lock(1):
        for key, flags in {"a": ["--tenant", "acme", "--sequence", "one"],
                           "b": ["--tenant", "zeta", "--sequence", "one",
                                 "--on-failure", "continue"],
                           "c": []}.items():
            cli("run", "-d", "-k", key, "-c", "SELECT pass(1)", *flags, expect=0)
        db.wait_for_waiter(1, count=2)
        rows = [row.split()[:3] for row in cli("top", "--once").stdout.splitlines()]
        assert ["a", "acme", "one"] in rows and ["b", "zeta", "one"] in rows
    settle.submit(member("d", fails(), tenant="acme"))
    for flags, keys in [(["--tenant", "acme"], "da"), (["--sequence", "one"], "ba"),
                        (["--holding"], "d"), (["--tenant", "acme", "--sequence", "one"], "a")]:
        assert [found.key for found in cli("list", "--json", *flags).json.groups] == list(keys)
    assert db.sql("SELECT key, tenant, sequence, holds_sequence FROM settle.groups ORDER BY 1") == [
        ("a", "acme", "one", False), ("b", "zeta", "one", False), ("c", None, None, False),
        ("d", "acme", "s", True)]

    assert settle.start(member("d", fails(), on_failure="continue")).differs == [
        "on_failure", "tenant"]
    for field, value in {"tenant": "x", "sequence": "x", "on_failure": "continue"}.items():
        with refused("invalid", f"{field}: differs"):
            settle.call("amend", group=member("d", fails()) | {field: value})
    for field, value in [("tenant", ""), ("tenant", "x" * 256), ("sequence", ""), ("sequence", 7),
                         ("on_failure", "hold")]:
        with refused("invalid", field):
            settle.start(group("new", insert("a")) | {field: value})
    for params in ({"queue": "q"}, {"concurrency": 1}, {"limit": 0}):
        with refused("invalid", "does not go with sequence"):
            settle.call("resume", sequence="s", **params)
    with refused("not_found", "no group of the sequence"):
        settle.call("resume", sequence="one", key="d")


def test_a_group_that_would_still_run_cannot_be_passed_over(settle):
    settle.submit(member("head", fails()))
    settle.start(member("next"))
    with refused("wrong_state", "has not settled"):
        settle.call("resume", sequence="s", key="next")
