"""Jobs on databases other than the home."""

import pytest

from support import (APPLIED, CANCELLED, REJECTED, UNDONE, counted, fails, group, insert, outcomes,
                     refused, target, undoable, wait_until)


@pytest.fixture
def tenants(new_db):
    return {name: new_db() for name in ("tenant_a", "tenant_b", "tenant_c")}


def configuration(tenants):
    return "".join(target(name, database.conninfo) for name, database in tenants.items())


@pytest.fixture
def daemon(start_daemon, tenants):
    return start_daemon(config=configuration(tenants))


def test_a_glob_makes_a_job_for_each_target_with_its_journal_there(settle, db, tenants):
    report = settle.submit(group("g", insert("a", targets=["tenant_*"]), correlation_id="req"))
    assert [(job.target, job.result.rows) for job in report.jobs] == [
        (name, [["a"]]) for name in tenants]
    for index, tenant in enumerate(tenants.values()):
        assert tenant.effects() == ["a"]
        assert tenant.column("SELECT correlation_id FROM settle.journal") == [f"req/{index}"]
    assert db.effects() == []


def test_a_target_that_is_not_configured_is_refused(settle):
    with refused("invalid", "tenant_z"):
        settle.submit(group("g", insert("a", target="tenant_z")))
    with refused("invalid", "shop_*"):
        settle.submit(group("g", insert("a", targets=["shop_*"])))


def test_the_others_finish_while_one_target_is_down_and_the_report_says_why(settle, tenants):
    with tenants["tenant_a"].down():
        settle.start(group("g", insert("a", targets=["tenant_*"]), concurrency=1))
        report = settle.status_when("g", lambda r: r.counts.applied == 2 and r.waiting_for)
        assert outcomes(report) == ["waiting/none", APPLIED, APPLIED]
        assert [(w.code, w.target) for w in report.waiting_for] == [("target", "tenant_a")]
    report = settle.wait("g")
    assert [(job.effect, job.attempts) for job in report.jobs] == [("applied", 1)] * 3


def test_a_group_can_be_aborted_while_its_target_is_down(settle, tenants):
    with tenants["tenant_a"].down():
        settle.start(group("g", insert("a", target="tenant_a")))
        settle.abort("g")
        assert outcomes(settle.wait("g")) == [CANCELLED]


def test_a_report_outlives_its_target(settle, tenants):
    report = settle.submit(group("g", insert("a", target="tenant_a")))
    with tenants["tenant_a"].down():
        assert settle.status("g") == report


def test_after_a_crash_nothing_is_claimed_of_a_target_that_cannot_be_fenced(
        start_daemon, proxy, new_db):
    far, near = new_db(), new_db()
    daemon = start_daemon(config=target("far", proxy.conninfo(far)) + target("near", near.conninfo))
    trap = proxy.trap("hold_reply")
    daemon.client().start(group("g", counted("a", target="far")))
    trap.wait()
    daemon.kill()
    with proxy.refusing():
        settle = daemon.start().client()
        assert settle.submit(group("h", insert("b", target="near"))).verdict == "fulfilled"
        request = settle.send("abort", key="g")
        report = settle.wait("g", timeout="300ms")
        assert not report.settled and report.jobs[0].state != "cancelled"
    settle.receive(request)
    assert (outcomes(settle.wait("g")), far.effects(), far.tries()) == ([APPLIED], ["a"], 1)


def test_a_saga_passes_results_and_undoes_across_targets(settle, tenants):
    report = settle.submit(group(
        "g", undoable("a", name="a", target="tenant_a"),
        undoable("b", name="b", target="tenant_b", after=["a"]) | {
            "params": [{"$result": "a.effect"}, None]},
        fails(after=["b"])))
    assert outcomes(report) == [UNDONE, UNDONE, REJECTED]
    first, second = tenants["tenant_a"], tenants["tenant_b"]
    assert (first.effects(), second.effects()) == (["a", "undo a"], ["a", "undo b"])
    latest = "SELECT max(at) FROM effects"
    assert second.value(latest) < first.value(latest)


def test_a_race_across_targets_has_one_winner(settle, tenants):
    for turn in range(10):
        settle.submit(group(f"g{turn}", insert(str(turn), targets=["tenant_*"]), mode="race"))
    effects = [effect for tenant in tenants.values() for effect in tenant.effects()]
    assert sorted(effects) == [str(turn) for turn in range(10)]


def test_a_glob_is_fixed_at_acceptance(daemon, settle, tenants, new_db):
    work = group("g", insert("a", targets=["tenant_*"]))
    settle.submit(work)
    newcomer = new_db()
    daemon.configure(configuration(tenants | {"tenant_d": newcomer}))
    report = daemon.kill_and_restart().submit(work)
    assert (report.replayed, report.counts.total, newcomer.effects()) == (True, 3, [])


def test_pools_open_on_demand_and_close_when_idle(start_daemon, tenants):
    settle = start_daemon(config=configuration(tenants), idle_timeout="200ms").client()
    settle.submit(group("g", insert("a", target="tenant_a")))
    assert tenants["tenant_b"].value("SELECT to_regnamespace('settle')") is None
    wait_until(lambda: not tenants["tenant_a"].backends(), "the idle pool to close")
    assert settle.submit(group("h", insert("b", target="tenant_a"))).verdict == "fulfilled"


def test_many_targets_share_a_cap_on_connections(start_daemon, new_db):
    shard = new_db()
    config = "".join(target(f"shard_{i}", shard.conninfo) for i in range(30))
    settle = start_daemon(config=config, connections=2, max_connections=16).client()
    report = settle.submit(group("g", {
        "sql": "SELECT count(*), pg_sleep(0.02) FROM pg_stat_activity"
               " WHERE datname = current_database() AND backend_type = 'client backend'",
        "targets": ["shard_*"]}))
    assert report.counts.applied == 30
    assert max(int(job.result.rows[0][0]) for job in report.jobs) <= 16


def test_a_target_moves_whole_once_its_running_jobs_have_ended(daemon, settle, tenants):
    old, new = tenants["tenant_a"], tenants["tenant_b"]
    with old.hold_lock(1):
        settle.start(group("running", insert("a", 1, target="tenant_a")))
        old.wait_for_waiter(1)
        settle.submit(group("before", insert("before", target="tenant_a")))
        daemon.reload(target("tenant_a", new.conninfo))
        [wait] = settle.start(group("after", insert("after", target="tenant_a"))).waiting_for
        assert "connection string has changed" in wait.message
    assert outcomes(settle.wait("running")) == [APPLIED]
    settle.call("move", target="tenant_a")
    assert outcomes(settle.wait("after")) == [APPLIED]
    assert (sorted(old.effects()), new.effects()) == (["a", "before"], ["after"])
    wait_until(lambda: not old.backends(), "the old connections to close")


def test_a_change_that_leaves_a_target_in_place_holds_up_no_job(daemon, settle, tenants):
    tenant = tenants["tenant_a"]
    with tenant.hold_lock(1):
        settle.start(group("running", insert("a", 1, target="tenant_a")))
        tenant.wait_for_waiter(1)
        daemon.reload(target("tenant_a", tenant.conninfo_with(options="-c work_mem=77MB")))
        report = settle.submit(group("after", {"sql": "SHOW work_mem", "target": "tenant_a"}))
    assert report.jobs[0].result.rows == [["77MB"]]
