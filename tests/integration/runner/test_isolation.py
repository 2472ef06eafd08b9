"""hold_while, silent targets and clients' queries take nothing from the jobs that can run."""

import socket

from support import APPLIED, UNDONE, fails, group, insert, outcomes, target, undoable, wait_until
from support.preloading import preload_env

ALL_AT_ONCE = 4


def fill_connections(settle, db, key, lock, **fields):
    """Several jobs come to run at once."""
    with db.hold_lock(lock):
        settle.start(group(key, *[insert(key, lock, **fields)] * ALL_AT_ONCE))
        wait_until(lambda: len(db.waiters(lock)) == ALL_AT_ONCE, "all jobs to run")
    assert settle.wait(key).verdict == "fulfilled"


def test_equal_holds_share_one_fresh_answer_and_probes_leave_connections(start_daemon, db):
    settle = start_daemon(connections=8).client()
    db.sql("CREATE TABLE busy AS SELECT false AS busy")
    hold = "SELECT busy FROM busy, pass(1)"
    with db.hold_lock(1):
        settle.start(group("first", insert("first"), hold_while=hold))
        db.wait_for_waiter(1)
        db.sql("UPDATE busy SET busy = true")
        for n in range(20):
            settle.start(group(f"late{n}", insert("late"), hold_while=hold))
        settle.run_another_group(hold_while="SELECT false")
        assert len(db.waiters(1)) == 1
    assert outcomes(settle.wait("first")) == [APPLIED]
    settle.wait_for_reason("late19", "hold_while is true")
    assert db.effects() == ["first"]
    db.sql("UPDATE busy SET busy = false")
    db.wait_for_effects(21)

    db.sql("CREATE TABLE locked ()")
    with db.hold_lock(2), db.hold_table("locked"):
        for n in range(10):
            settle.start(group(f"own{n}", insert("own"), hold_while=f"SELECT {n} < 0 FROM pass(2)"))
        checks = [settle.send("check", group=group("c", {"sql": "TABLE locked"}), prepare=True)
                  for _ in range(10)]
        db.wait_for_table_waiter("locked")
        fill_connections(settle, db, "beside", 3)
        assert len(db.waiters(2)) == 2
    assert all(settle.receive(check).entries for check in checks)
    db.wait_for_effects(21 + ALL_AT_ONCE + 10)


def test_silent_servers_and_names_take_no_room(start_daemon, db, other, proxy, new_db, workdir):
    silence = workdir / "silence"
    silence.touch()
    stalled = new_db()
    with socket.create_server(("127.0.0.1", 0), backlog=100) as hole:
        config = "".join(
            target(f"t{n}", other.conninfo_with(host="127.0.0.1", port=hole.getsockname()[1]))
            + target(f"t{n}_named", other.conninfo_with(host=f"t{n}.silent")) for n in range(8))
        config += target("good", other.conninfo_with(host="good.example", port=proxy.port))
        config += target("stalled", proxy.conninfo(stalled), connections=12)
        daemon = start_daemon(config=config, connections=ALL_AT_ONCE, max_connections=16,
                              connect_timeout="10m", silence_timeout="200ms",
                              env=preload_env("resolver") | {"RESOLVER_SILENCE": silence})
        try:
            settle = daemon.client()
            settle.start(group("all", {"sql": "SELECT 1", "targets": ["t*"]}))
            fill_connections(settle, db, "home", 1)
            fill_connections(settle, other, "good", 1, target="good")

            with stalled.hold_lock(1):
                settle.start(group("stalled", *[insert("s", 1, target="stalled")] * 12))
                stalled.wait_for_waiter(1)
                with proxy.silent():
                    fill_connections(settle, db, "home again", 1)
            assert outcomes(settle.wait("stalled")) == [APPLIED] * 12
        finally:
            silence.unlink()


def test_groups_are_taken_over_and_run_while_clients_queries_hang(start_daemon, db, proxy):
    first = start_daemon()
    with db.hold_lock(1):
        first.client().start(group("g", undoable("a", name="a"), fails(lock=1, after=["a"])))
        orphans = db.wait_for_waiter(1)
        settle = start_daemon(proxy.conninfo(db)).client()
        with proxy.silent("home"):
            lists = [settle.send("list") for _ in range(8)]
            first.kill()
            db.wait_for_waiter(1, other_than=orphans)
            db.submit(group("filed", insert("filed")))
            db.wait_for_effects(2)
            assert not any(settle.is_answered(request) for request in lists)
    assert outcomes(settle.wait("g"))[0] == UNDONE
