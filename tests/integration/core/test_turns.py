"""Who gets a free connection: priority, and the turns of queues and tenants."""

from support import group, insert


def many(effect, count, **fields):
    return {"sql": "SELECT effect($1)", "each": [[effect]] * count, **fields}


def occupy(settle, db, connections, **fields):
    """Every connection waits for lock 1."""
    settle.start(group("first", *[insert("first", 1)] * connections, **fields))
    db.wait_for_waiter(1, connections)


def test_small_groups_of_lower_priority_wait_for_the_whole_of_a_big_one(start_daemon, db):
    settle = start_daemon(connections=4).client()
    with db.hold_lock(1):
        occupy(settle, db, 4, priority=-1000)
        settle.start(group("small", many("small", 4), priority=-1000))
        settle.start(group("big", many("big", 200, batch=2), priority=1000))
    assert [settle.wait(key).verdict for key in ("big", "small")] == ["fulfilled"] * 2
    effects = db.effects()
    # Each of the other connections may still have a batch, and one behind its COMMIT.
    assert effects[effects.index("small"):].count("big") <= 3 * 2 * 2


def test_a_quiet_tenant_or_queue_waits_for_one_job_of_a_noisy_one(start_daemon, db):
    settle = start_daemon(connections=1).client()
    with db.hold_lock(1):
        occupy(settle, db, 1, tenant="noisy")
        for n in range(5):
            settle.start(group(f"noisy{n}", many("noisy", 2), tenant="noisy"))
        settle.start(group("tenant", insert("tenant"), tenant="quiet"))
        settle.start(group("queue", insert("queue"), tenant="noisy", queue="web"))
    db.wait_for_effects(13)
    assert db.effects() == ["first", "queue", "tenant"] + ["noisy"] * 10
