"""A daemon that is at max_groups or max_groups_mb still serves everybody."""

from support import APPLIED, CANCELLED, group, insert, outcomes, target, wait_until


def test_groups_that_wait_for_a_target_take_no_room_and_still_say_why(start_daemon, db, new_db):
    tenant = new_db()
    settle = start_daemon(config=target("tenant", tenant.conninfo), max_groups=2).client()
    with tenant.down():
        for key in "abcd":
            settle.start(group(key, insert(key, target="tenant")))
        assert outcomes(settle.submit(group("web", insert("web")))) == [APPLIED]
        for key in "abcd":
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


def test_big_groups_beyond_max_groups_mb_wait_in_the_home(start_daemon, db):
    settle = start_daemon(max_groups_mb=1).client()

    def start(key, size, lock=None):
        settle.start(group(key, insert(key, lock) | {
            "sql": f"SELECT effect($1, $2) -- {'x' * size}"}), limit=0)

    def resting():
        return db.value("SELECT count(*) FROM settle.progress WHERE NOT due")

    with db.hold_lock(1):
        start("fills", 1100000, lock=1)
        for key, size in [("inline", 20000), ("in parts", 300000), ("unwanted", 300000)]:
            start(key, size)
        wait_until(lambda: resting() == 3, "the big groups to be put off")
        assert outcomes(settle.submit(group("web", insert("web")))) == [APPLIED]
        settle.abort("unwanted")
        assert outcomes(settle.wait("unwanted")) == [CANCELLED]
        assert db.effects() == ["web"]
    settle.wait("fills")
    db.sql("UPDATE settle.progress SET rests_until = now(); NOTIFY settle")
    assert [outcomes(settle.wait(key)) for key in ("inline", "in parts")] == [[APPLIED]] * 2
