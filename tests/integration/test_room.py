"""A daemon that holds max_groups groups still serves everybody."""

from support import APPLIED, CANCELLED, group, insert, outcomes, target


def test_groups_that_wait_for_a_target_make_room_and_still_say_why(start_daemon, new_db):
    tenant = new_db()
    settle = start_daemon(config=target("tenant", tenant.conninfo), max_groups=2).client()
    with tenant.down():
        for key in ("a", "b"):
            settle.start(group(key, insert(key, target="tenant")))
        assert outcomes(settle.submit(group("web", insert("web")))) == [APPLIED]
        for key in ("a", "b"):
            settle.status_when(key, lambda r: [w.code for w in r.waiting_for] == ["target"])
            settle.abort(key)
            assert outcomes(settle.wait(key)) == [CANCELLED]


def test_a_backlog_in_one_queue_does_not_go_ahead_of_all_other_queues(start_daemon, db):
    settle = start_daemon(max_groups=1).client()
    with db.hold_lock(1):
        for turn in range(40):
            settle.start(group(f"bulk{turn}", insert("bulk", 1), queue="bulk"))
        settle.start(group("web", insert("web"), queue="web"))
    settle.wait("web")
    assert db.effects().index("web") < 40
