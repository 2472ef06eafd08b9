"""A flag does what it says or is refused: order on tenants, merging, and interrupts."""

import json
import signal

import pytest

from support import APPLIED, CANCELLED, REJECTED, group, insert, outcomes, target, wait_until
from support.terminal import read_until


@pytest.fixture
def tenants(new_db):
    return [new_db(), new_db()]


@pytest.fixture
def on_tenants(start_daemon, new_cli, tenants):
    """Runs statements on the targets t0 and t1."""
    config = "".join(target(f"t{i}", tenant.conninfo) for i, tenant in enumerate(tenants))
    return new_cli(start_daemon(config=config).socket)


STEPS = ("run", "-k", "g", "--target", "t*", "--json",
         "-c", "SELECT effect('copy', 1) FROM source", "-c", "SELECT effect('drop')")


def give_source(tenant):
    tenant.sql("CREATE TABLE source AS SELECT 1; GRANT SELECT ON source TO PUBLIC")


@pytest.mark.parametrize("mode", [(), ("--mode", "all_settled")])
def test_a_failure_stops_its_own_tenant_and_no_other(on_tenants, tenants, mode):
    command = (*STEPS, "-j", "8", *mode)
    give_source(tenants[0])
    with tenants[0].hold_lock(1):
        running = on_tenants.start(*command)
        tenants[0].wait_for_waiter(1)
        wait_until(lambda: on_tenants("status", "g", "--json").json.counts.cancelled == 1)
        assert tenants[0].effects() == []
    report = on_tenants.finish(running, expect=3).json
    assert outcomes(report) == [APPLIED, REJECTED, APPLIED, CANCELLED]
    assert report.jobs[3].error.code == "dependency"
    assert [tenant.effects() for tenant in tenants] == [["copy", "drop"], []]
    give_source(tenants[1])
    on_tenants(*command, "--resume", expect=0)
    assert [tenant.effects() for tenant in tenants] == [["copy", "drop"]] * 2


def test_any_order_lets_statements_go_on_past_a_failure(on_tenants, tenants):
    on_tenants(*STEPS, "--any-order", "--mode", "all_settled", expect=3)
    assert [tenant.effects() for tenant in tenants] == [["drop"]] * 2


def test_work_that_ran_in_any_order_is_the_same_work_in_order(on_tenants, tenants):
    on_tenants(*STEPS, "--any-order", expect=1)
    assert on_tenants(*STEPS, expect=1).json.replayed


def test_one_target_is_in_order_only_on_request(cli, db):
    steps = ("--mode", "all_settled", "-c", "SELECT fail('no')", "-c", "SELECT effect('a')")
    cli("run", "-k", "g", *steps, "--in-order", expect=1)
    assert db.effects() == []
    cli("run", "-k", "h", *steps, expect=3)


def test_flags_replace_only_the_settings_and_retry_members_that_they_name(cli):
    sql = "SELECT fail(current_setting('search_path') || ' ' || current_setting('work_mem'))"
    job = {"sql": sql, "settings": {"search_path": "public", "WORK_MEM": "5MB"},
           "retry": {"on": ["P0001"], "attempts": 9, "backoff": "1ms"}}
    report = cli("run", "-", "--set", "work_mem=7MB", "--attempts", "2", "--json",
                 input=json.dumps(group("g", job)), expect=1).json
    assert (report.jobs[0].error.message, report.jobs[0].attempts) == ("public 7MB", 2)


LINES = ("run", "-k", "g", "--lines", "-")


def test_lines_with_a_syntax_error_are_all_named_before_any_line_runs(cli, db):
    lines = ["SELECT effect('a')"] * 1200
    lines[1], lines[1100] = "DELET FROM effect", "SELECT 1; SELECT FROM WHERE"
    said = cli(*LINES, input="\n".join(lines), expect=2).stderr
    assert "standard input: line 2: " in said and "standard input: line 1101: " in said
    assert "2 lines with a syntax error" in said
    assert (db.effects(), cli("list", "--json").json.groups) == ([], [])


def test_a_line_may_rely_on_what_an_earlier_one_makes(cli, db):
    cli("run", "-k", "table", "-c", "CREATE TABLE narrow (a int)", expect=0)
    lines = "ALTER TABLE narrow ADD b int\nINSERT INTO narrow VALUES (1, 2)\nVACUUM narrow\n"
    cli(*LINES, "--no-transaction", input=lines, expect=0)


def test_lines_are_checked_on_a_tenant_that_is_up(on_tenants, tenants):
    with tenants[0].down():
        assert "line 2: " in on_tenants(*LINES, "-t", "t*", input="SELECT\nOOPS", expect=2).stderr
        unchecked = on_tenants(*LINES, "-t", "t0", input="SELECT\nOOPS", expect=5)
    assert "submitted nothing" in unchecked.stderr


def test_bad_lines_that_were_accepted_once_are_a_replay(cli, settle):
    settle.submit(group("g", {"sql": "OOPS"}))
    assert cli(*LINES, "--json", input="OOPS", expect=1).json.replayed


CHUNKS = ("map", "-k", "g", "--range", "1..2", "--step", "1",
          "-c", "SELECT effect($1::int::text, $2::int)", "--undo", "SELECT effect('undo ' || $1)")


def test_an_interrupted_map_keeps_its_chunks_until_an_undo_is_asked_for(cli, db):
    with db.hold_lock(2):
        running = cli.start(*CHUNKS)
        db.wait_for_waiter(2)
        running.send_signal(signal.SIGINT)
        cli.finish(running, expect=3)
    assert db.effects() == ["1"]
    assert "was aborted" not in cli(*CHUNKS, "--resume", expect=0).stderr
    cli("undo", "g", expect=0)
    assert db.effects() == ["1", "2", "undo 2", "undo 1"]


@pytest.mark.parametrize("flags, effects", [((), ["1"]),
                                            (("--undo-on", "rejected"), ["1", "undo 1"])])
def test_a_deadline_undoes_a_map_only_if_told_to(cli, db, flags, effects):
    with db.hold_lock(2):
        report = cli(*CHUNKS, "--deadline", "3s", "--json", *flags).json
    assert (report.reason.code, db.effects()) == ("deadline", effects)


WAITS = ("run", "-k", "g", "-c", "SELECT effect('a', 1)")


@pytest.mark.parametrize("flags", [(), ("--resume",)])
def test_an_interrupt_of_a_command_that_only_attached_detaches(cli, db, flags):
    with db.hold_lock(1):
        cli(*WAITS, "--detach", expect=0)
        attached = cli.start(*WAITS, *flags)
        read_until(attached.stderr, "replay")
        attached.send_signal(signal.SIGINT)
        assert "settle abort g" in cli.finish(attached, expect=5).stderr
    cli("wait", "g", expect=0)


def test_an_interrupt_of_a_retry_that_started_no_round_detaches(cli, settle, db):
    with db.hold_lock(1):
        settle.start(group("g", insert("a", lock=1)))
        settle.abort("g")
        settle.wait("g")
        settle.call("pause", queue="default")
        cli("retry", "g", "--detach", expect=0)
    attached = cli.start("retry", "g", "--round", "1")
    read_until(attached.stderr, "held: ")
    attached.send_signal(signal.SIGINT)
    cli.finish(attached, expect=5)
    settle.call("resume", queue="default")
    cli("wait", "g", expect=0)


def test_resume_shows_why_somebody_aborted_and_then_owns_the_round(cli, db):
    with db.hold_lock(1):
        cli(*WAITS, "--detach", expect=0)
        cli("abort", "g", "--reason", "wrong table", expect=0)
        resumed = cli.start(*WAITS, "--resume")
        read_until(resumed.stderr, "with the reason: wrong table")
        db.wait_for_waiter(1)
        resumed.send_signal(signal.SIGINT)
        cli.finish(resumed, expect=1)


RUN = ("run", "-k", "g", "-c", "SELECT 1")


@pytest.mark.parametrize("args, cause", [
    ((*RUN, "--hold-while", "SELECT a()", "--hold-while", "SELECT b()"), "takes one value"),
    ((*RUN, "--undo", "SELECT 1", "--undo", "SELECT 2"), "--undo takes one value"),
    (("map", "-k", "g", "-c", "SELECT $1", "--csv", "a", "--csv", "b"), '"a" and "b"'),
    (("abort", "--signal", "a", "--signal", "b"), "--signal takes one value"),
    (("abort", "--signal", "a", "--timeout", "1s"), "--timeout goes with a KEY"),
    ((*RUN, "--encoding", "latin1"), "--encoding goes with a file"),
    ((*CHUNKS, "--encoding", "latin1"), "--encoding goes with --csv"),
    ((*RUN, "--in-order", "--any-order"), "not both"),
    ((*RUN, "--atomic", "--any-order"), "listed order"),
    (("run", "-k", "g", "-c", "VACUUM; VACUUM", "--no-transaction", "--any-order"), "use --lines"),
    ((*RUN, "--json", "--all"), "one page"),
    (("wait", "g", "--json", "--all"), "one page"),
    (("retry", "g", "--detach", "--wait-timeout", "1s"), "not both"),
    (("top", "--once", "--interval", "2s"), "not both"),
])
def test_a_flag_that_would_be_ignored_is_refused(new_cli, workdir, args, cause):
    assert cause in new_cli(workdir / "none.sock")(*args, expect=2).stderr


def test_a_later_number_corrects_an_earlier_one(cli):
    assert cli(*RUN, "-j", "2", "-j", "3", "--json", expect=0).json.concurrency == 3
