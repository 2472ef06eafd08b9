"""A target's name stands for one database and role, until an operator moves it."""

import os
import uuid

import pytest

from support import (APPLIED, UNDONE, counted, group, insert, outcomes, refused, target, undoable,
                     wait_until)
from support.clock import Clock
from support.copies import dump_into


@pytest.fixture
def old(new_db):
    return new_db()


@pytest.fixture
def daemon(start_daemon, old):
    """Its target `t` stands for `old`, where the group "first" has run."""
    daemon = start_daemon(config=target("t", old.conninfo))
    daemon.client().submit(group("first", undoable("first", target="t")))
    return daemon


def on_t(name, lock=None):
    return group(name, insert(name, lock, target="t"))


def test_another_database_under_the_name_gets_nothing_until_the_target_is_moved(
        daemon, settle, cli, old, new_db):
    new = new_db()
    daemon.reload(target("t", new.conninfo))
    settle.start(on_t("next"))
    settle.wait_for_reason("next", "settle move t")
    daemon.wait_for_log("wrong_database")
    assert "wrong_database" in daemon.log()
    assert new.value("SELECT to_regnamespace('settle')") is None
    assert [found.target for found in settle.call("reconcile").unreachable] == ["t"]

    assert "now stands for" in cli("move", "t", expect=0).stdout
    assert outcomes(settle.wait("next")) == [APPLIED]
    assert (old.effects(), new.effects()) == (["first"], ["next"])
    assert "needed no move" in cli("move", "t", expect=0).stdout
    with refused("wrong_state", "without this group's journal"):
        settle.call("undo", key="first")


def test_a_corrected_configuration_needs_no_move(daemon, settle, old, new_db):
    daemon.reload(target("t", new_db().conninfo))
    settle.start(on_t("next"))
    settle.wait_for_reason("next", "settle move t")
    daemon.reload(target("t", old.conninfo))
    assert outcomes(settle.wait("next")) == [APPLIED]
    assert old.effects() == ["first", "next"]


def test_a_copy_takes_the_place_of_its_original_with_its_groups(daemon, settle, old, new_db):
    copy = dump_into(new_db(), old)
    daemon.reload(target("t", copy.conninfo))
    settle.start(on_t("next"))
    settle.wait_for_reason("next", "is a copy")
    assert settle.call("move", target="t").moved
    assert outcomes(settle.wait("next")) == [APPLIED]
    assert outcomes(settle.call("undo", key="first")) == [UNDONE]
    assert (old.effects(), copy.effects()) == (["first"], ["first", "next", "undo first"])
    found = settle.call("reconcile")
    assert (found.discrepancies, found.unreachable) == ([], [])


def test_a_stale_copy_takes_force_and_undoes_nothing_that_it_lacks(daemon, settle, old, new_db):
    copy = dump_into(new_db(), old)
    settle.submit(group("late", undoable("late", target="t")))
    daemon.reload(target("t", copy.conninfo))
    with refused("wrong_state", 'lacks what the group "late"'):
        settle.call("move", target="t")
    settle.call("move", target="t", force=True)
    assert settle.call("check", group=on_t("next"), prepare=True).entries[0].error is None
    [job] = settle.call("undo", key="late").jobs
    assert (job.undo.error.sqlstate, copy.effects()) == ("55000", ["first"])
    assert outcomes(settle.call("undo", key="first")) == [UNDONE]


def test_another_role_is_a_move_too(daemon, settle, old):
    role = f"other_{uuid.uuid4().hex[:8]}"
    old.sql(f"CREATE ROLE {role} LOGIN PASSWORD '{old.server.password}' IN ROLE {old.role}",
            admin=True)
    daemon.reload(target("t", old.conninfo_with(user=role)))
    settle.start(group("who", {"sql": "SELECT current_user", "target": "t"}))
    settle.wait_for_reason("who", f'as the role "{role}"')
    settle.call("move", target="t")
    assert settle.wait("who").jobs[0].result.rows == [[role]]
    daemon.stop()
    old.sql(f"DROP ROLE {role}", admin=True)


def test_a_target_that_was_made_again_is_another_database(settle, old):
    old.terminate(*old.backends())
    old.sql("DROP SCHEMA settle CASCADE")
    settle.start(on_t("next"))
    settle.wait_for_reason("next", "does not have the journal")
    settle.call("move", target="t")
    assert outcomes(settle.wait("next")) == [APPLIED]
    assert old.value("SELECT count(*) FROM settle.journal") == 1


def test_a_commit_in_doubt_is_resolved_only_where_it_was_sent(start_daemon, proxy, new_db):
    sent_to, other = new_db(), new_db()
    daemon = start_daemon(config=target("t", proxy.conninfo(sent_to)))
    settle = daemon.client()
    trap = proxy.trap("hold_reply")
    settle.start(group("g", counted("a", target="t")))
    trap.wait()
    with proxy.refusing():
        proxy.cut()
        daemon.reload(target("t", other.conninfo))
        daemon.wait_for_log("wrong_database")
        with refused("wrong_state", "commit in doubt"):
            settle.call("move", target="t", force=True)
        assert outcomes(settle.status("g")) == ["running/pending"]

        settle = daemon.kill_and_restart()
        with refused("wrong_state", 'the group "g" has begun'):
            settle.call("move", target="t")
        assert not settle.status("g").settled
    daemon.reload(target("t", sent_to.conninfo))
    assert outcomes(settle.wait("g")) == [APPLIED]
    assert (sent_to.effects(), sent_to.tries(), other.tries()) == (["a"], 1, 0)


def test_a_forced_move_takes_a_begun_group_along(daemon, settle, old, new_db):
    with old.hold_lock(1):
        settle.start(on_t("begun", lock=1))
        old.wait_for_waiter(1)
        daemon.stop()
    copy = dump_into(new_db(), old)
    daemon.configure(target("t", copy.conninfo))
    settle = daemon.start().client()
    with refused("wrong_state", "--force"):
        settle.call("move", target="t")
    settle.call("move", target="t", force=True)
    assert outcomes(settle.wait("begun")) == [APPLIED]
    assert (old.effects(), copy.effects()) == (["first"], ["first", "begun"])


def test_a_group_that_a_forced_move_parts_from_its_effects_has_no_undo(daemon, settle, old, new_db):
    new = new_db()
    with old.hold_lock(1):
        settle.start(group("g", undoable("a", 1, target="t"), undoable("b", target="t"),
                           concurrency=1))
        old.wait_for_waiter(1)
        settle.call("pause", key="g")
    wait_until(lambda: settle.info().groups_loaded == 0, "the group to be put away")
    daemon.reload(target("t", new.conninfo))
    settle.call("move", target="t", force=True)
    settle.call("resume", key="g")
    assert outcomes(settle.wait("g")) == [APPLIED] * 2
    with refused("wrong_state", "without this group's journal"):
        settle.call("undo", key="g")
    assert new.effects() == ["b"]


def test_the_clock_does_not_decide_which_groups_a_move_leaves_behind(start_daemon, new_cluster, old,
                                                                     new_db):
    clock, new = Clock(), new_db()
    daemon = start_daemon(new_cluster(env=clock.env).new_database().conninfo,
                          config=target("t", old.conninfo))
    settle = daemon.client()
    settle.submit(group("before", undoable("before", target="t")))
    clock.step(-3600)
    daemon.reload(target("t", new.conninfo))
    settle.call("move", target="t")
    clock.step(-3600)
    settle.submit(group("after", undoable("after", target="t")))
    with refused("wrong_state", "without this group's journal"):
        settle.call("undo", key="before")
    assert outcomes(settle.call("undo", key="after")) == [UNDONE]
    assert new.effects() == ["after", "undo after"]


def test_a_job_that_has_no_connection_yet_does_not_hold_up_a_move(daemon, settle, db, old, new_db):
    reader = {"sql": "SELECT effect($1 || '2')", "params": [{"$result": "a.effect"}],
              "after": ["a"], "target": "t"}
    with old.hold_lock(1):
        settle.start(group("g", insert("a", 1, name="a", target="t"), reader,
                           hold_while="SELECT count(*) = 2 FROM effects"))
        old.wait_for_waiter(1)
        settle.call("pause", key="g")
    wait_until(lambda: settle.info().groups_loaded == 0, "the group to be put away")
    settle.call("resume", key="g")
    settle.wait_for_reason("g", "hold_while is true")
    with db.hold_table("settle.journal_batch"):
        old.sql("SELECT effect('go')")
        wait_until(lambda: db.value("SELECT running FROM settle.progress WHERE settled_at IS NULL"),
                   "the job to wait for the result that it reads")
        copy = dump_into(new_db(), old)
        daemon.reload(target("t", copy.conninfo))
    daemon.wait_for_log("is a copy")
    assert settle.call("move", target="t").moved
    assert outcomes(settle.wait("g")) == [APPLIED] * 2
    assert copy.effects() == ["first", "a", "go", "a2"]


def test_a_target_is_not_moved_from_under_a_peer(daemon, start_daemon, settle, old, new_db):
    mover = start_daemon(config=target("t", new_db().conninfo)).client()
    with old.hold_lock(1):
        settle.start(on_t("running", lock=1))
        old.wait_for_waiter(1)
        with refused("wrong_state", f"pid {daemon.process.pid}"):
            mover.call("move", target="t", force=True)
    assert outcomes(mover.submit(on_t("next"))) == [APPLIED]
    assert old.effects() == ["first", "running", "next"]


def test_an_unrelated_server_among_the_hosts_gets_no_job(start_daemon, new_cluster):
    first, second = new_cluster(), new_cluster()
    both = (f"host={first.folder},{second.folder} port={first.port},{second.port}"
            " user=postgres dbname=postgres")
    settle = start_daemon(config=target("t", both)).client()
    job = {"sql": "SHOW port", "target": "t"}
    settle.submit(group("before", job))
    first.stop()
    settle.start(group("meanwhile", job))
    settle.wait_for_reason("meanwhile", "does not have the journal")
    first.start()
    assert settle.wait("meanwhile").jobs[0].result.rows == [[str(first.port)]]
    assert second.sql("SELECT to_regnamespace('settle')") == [(None,)]


def test_a_copy_that_answers_in_its_originals_stead_is_a_failover_and_the_way_back_is_not(
        daemon, settle, old, new_db):
    copy = dump_into(new_db(), old)

    def swap():
        with old.down():
            old.server.sql(f"ALTER DATABASE {old.name} RENAME TO {old.name}_")
            with copy.down():
                old.server.sql(f"ALTER DATABASE {copy.name} RENAME TO {old.name}")
                old.server.sql(f"ALTER DATABASE {old.name}_ RENAME TO {copy.name}")
    swap()
    assert outcomes(settle.submit(on_t("next"))) == [APPLIED]
    assert (old.effects(), copy.effects()) == (["first", "next"], ["first"])
    swap()
    settle.start(on_t("stale"))
    settle.wait_for_reason("stale", "is a copy")


def test_a_daemon_does_not_make_a_new_home_where_its_own_has_gone(start_daemon, new_db):
    home = new_db()
    daemon = start_daemon(home.conninfo)
    home.drop()
    home.server.sql(f"CREATE DATABASE {home.name} OWNER {home.role}")
    wait_until(lambda: "not the home" in (daemon.client().info().database.message or ""),
               "the daemon to say why it waits")
    assert home.value("SELECT to_regnamespace('settle')") is None


def test_only_an_admin_moves_a_target_and_only_one_that_is_configured(start_daemon, cli, settle):
    with refused("invalid", "nowhere"):
        settle.call("move", target="nowhere")
    assert "no target matches" in cli("move", "t", "z*", expect=2).stderr
    user = start_daemon(config=f"allow me {{ users = {{{os.getuid()}}} }}").client()
    with refused("forbidden", "admin"):
        user.call("move", target="default")
