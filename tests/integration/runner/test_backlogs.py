"""A job that may run starts at once, whatever else waits; and what waits runs in the end."""

import pytest

from support import APPLIED, CANCELLED, fails, group, insert, outcomes, target, wait_until

MAX_GROUPS = 8
ROOM = MAX_GROUPS + 16
BACKLOG = 2 * ROOM
HOUR = {"backoff": "1h", "max_backoff": "1h"}
CONFIG = """
queue narrow  { concurrency = 1 }
queue slow    { rate = 0.001 }
queue tenants { tenant_concurrency = 1 }
"""


def start_all(settle, documents):
    for request in [settle.send("submit", group=document, wait="accepted", limit=0)
                    for document in documents]:
        settle.receive(request)


def codes(report):
    return {wait.code for wait in report.waiting_for}


def test_no_kind_of_backlog_keeps_a_group_out(start_daemon, db, other):
    settle = start_daemon(config=CONFIG + target("other", other.conninfo), connections=6,
                          max_groups=MAX_GROUPS).client()
    kinds = {
        "backoff": ({"backoff"}, [fails(sqlstate="40001", retry=HOUR)], {}),
        "rate": ({"rate"}, [insert("r"), insert("r")], {"rate": 0.001}),
        "narrow": ({"queue"}, [insert("n", 1)], {"queue": "narrow"}),
        "slow": ({"queue"}, [insert("s")], {"queue": "slow"}),
        "tenant": ({"tenant"}, [insert("t", 1)], {"queue": "tenants", "tenant": "noisy"}),
        "held": ({"hold_while"}, [insert("h")], {"hold_while": "SELECT true"}),
        "down": ({"target"}, [insert("d", target="other")], {}),
        "sequence": ({"sequence"}, [insert("q", 1)], {"sequence": "one"}),
    }
    with db.hold_lock(1), other.down():
        for kind, (_, jobs, fields) in kinds.items():
            start_all(settle, [group(f"{kind}{n}", *jobs, priority=5, **fields)
                               for n in range(BACKLOG)])
            for key, fields in [("plain", {}), ("quiet", {"queue": "tenants", "tenant": "quiet"})]:
                assert outcomes(settle.submit(group(f"{key} {kind}", insert(key), **fields))) == [
                    APPLIED]
            assert settle.info().groups_loaded <= ROOM
        for kind, (expected, _, _) in kinds.items():
            key = f"{kind}{BACKLOG - 1}"
            settle.status_when(key, lambda report: codes(report) == expected)
        for kind in ("backoff", "held", "slow", "down"):
            settle.abort(f"{kind}{BACKLOG - 1}")
            assert outcomes(settle.wait(f"{kind}{BACKLOG - 1}")) == [CANCELLED]
    settle.call("resume", key="rate0", rate=1000)
    for key in ["rate0"] + [f"{kind}{n}" for kind in ("narrow", "tenant", "sequence")
                            for n in range(BACKLOG)]:
        assert settle.wait(key).verdict == "fulfilled"


def test_a_backoff_ends_on_time_for_a_group_that_waits_it_out_in_the_home(start_daemon, db):
    settle = start_daemon(max_groups=1).client()
    job = fails(sqlstate="40001", retry={"attempts": 2, "backoff": "3s", "max_backoff": "3s"})
    start_all(settle, [group(f"g{n}", job) for n in range(4)])
    wait_until(lambda: db.value("SELECT count(rests_until) FROM settle.progress") >= 3, "the rests")
    rests = db.sql("SELECT key, rests_until FROM settle.spec JOIN settle.progress USING (id)"
                   " WHERE rests_until IS NOT NULL")
    for key, until in rests:
        assert settle.wait(key).jobs[0].attempts == 2
        assert db.value("SELECT settled_at >= %s FROM settle.groups WHERE key = %s", until, key)


@pytest.mark.parametrize("max_groups", [2, 10000])
def test_groups_that_come_back_together_start_by_priority(start_daemon, db, max_groups):
    settle = start_daemon(connections=1, max_groups=max_groups).client()
    for turn in range(15):
        settle.call("pause", queue="default")
        # The longest document is the last to be read.
        start_all(settle, [group(f"{turn}.{n}", insert(str(n)) | {
            "sql": f"SELECT effect($1, $2) -- {'x' * 10 ** n}"}, priority=n) for n in (1, 4, 2, 3)])
        settle.call("resume", queue="default")
        db.wait_for_effects(4 * turn + 4)
        assert db.effects()[-4:] == list("4321")


def test_tenants_that_wait_in_the_home_take_turns(start_daemon, db):
    settle = start_daemon(connections=1, max_groups=MAX_GROUPS).client()
    settle.call("pause", queue="default")
    start_all(settle, [group(f"noisy{n}", insert("noisy"), tenant="noisy") for n in range(BACKLOG)])
    start_all(settle, [group(name, insert("quiet"), tenant=name) for name in ("a", "z")])
    settle.call("resume", queue="default")
    db.wait_for_effects(BACKLOG + 2)
    assert db.effects()[:4].count("quiet") == 2


@pytest.mark.parametrize("step", [-1, 1])
def test_groups_with_a_priority_each_wait_in_the_home_and_start_in_order(start_daemon, db, step):
    settle = start_daemon(connections=1).client()
    with db.hold_lock(1):
        settle.start(group("first", insert("first", 1)))
        db.wait_for_waiter(1)
        start_all(settle, [group(f"g{n}", insert(str(n * step)), priority=n * step)
                           for n in range(200)])
        wait_until(lambda: settle.info().groups_loaded <= 40, "the lower priorities to leave")
    db.wait_for_effects(201)
    priorities = [int(effect) for effect in db.effects()[1:]]
    assert priorities == sorted(priorities, reverse=True)


@pytest.mark.parametrize("crosses", [False, True])
def test_a_new_limit_ends_a_rest_also_when_it_crosses_the_hand_back(start_daemon, db, crosses):
    settle = start_daemon(max_groups=2).client()
    settle.start(group("g", fails(sqlstate="40001", retry=HOUR), insert("g"), concurrency=1))
    wait_until(lambda: db.value("SELECT live LIKE '%%backoff%%' FROM settle.progress"))
    with db.hold_lock(1), db.connect(autocommit=False) as holder:
        if crosses:
            holder.execute("SELECT FROM settle.progress FOR UPDATE")
            resume = settle.send("resume", key="g", concurrency=2, limit=0)
        start_all(settle, [group(key, insert(key, 1)) for key in "ab"])
        db.wait_for_waiter(1, 2)
        wait_until(lambda: settle.info().groups_loaded == 2, "the hand-back")
        holder.rollback()
        settle.receive(resume if crosses else settle.send("resume", key="g", concurrency=2))
    db.wait_for_effects(3)
