"""The commands that act on groups that exist, and those that show them."""

import json
import re
import signal
import termios
from xml.etree import ElementTree

import pytest

from support import fails, group, insert, target, undoable
from support.terminal import Terminal, read_until


@pytest.mark.parametrize("command", ["status", "wait", "abort", "retry", "undo", "pause", "trace"])
def test_an_unknown_key_exits_2_and_claims_nothing(cli, command):
    result = cli(command, "nope", expect=2)
    assert "nope" in result.stderr and "applied" not in result.stderr
    assert result.stdout == ""


def test_abort_reports_what_is_still_applied(cli, settle, db):
    with db.hold_lock(1):
        settle.submit(group("g", insert("a"), insert("b", lock=1), concurrency=1), wait="accepted")
        db.wait_for_waiter(1)
        text = cli("abort", "g", "--reason", "wrong table", expect=0).stdout
    assert "aborted (wrong table)" in text
    assert text.splitlines()[-1].startswith("Still applied: 1 of 2 jobs (job 0).")


def test_abort_of_a_finished_group_says_that_it_came_too_late(cli, settle):
    settle.submit(group("g", insert("a")))
    result = cli("abort", "g", expect=0)
    assert "before the abort came" in result.stderr
    assert result.effects_line == "Applied: 1 of 1 job."


def test_a_large_group_that_has_settled_is_not_listed_whole(cli, settle):
    settle.submit(group("g", {"sql": "SELECT $1::int", "each": [[n] for n in range(51)]}))
    assert len(cli("abort", "g", expect=0).stdout.splitlines()) == 2
    assert "nothing to pause" in cli("pause", "g", expect=0).stderr


@pytest.mark.parametrize("command", ["status", "reconcile"])
def test_a_narrow_terminal_gets_every_word_and_no_line_that_is_too_long(cli, settle, command):
    name = "a name 長い that is much too wide for its column"
    settle.submit(group("g", insert("a", name=name), {"sql": "SELECT 'x'::int"},
                        correlation_id="g", concurrency=1))
    words = cli(command, "g", expect=0).stdout.split()
    for columns in 50, 80:
        with Terminal(cli, command, "g", columns=columns) as terminal:
            assert terminal.wait_for_exit() == 0
            assert max(map(len, terminal.text.splitlines())) <= columns
            assert ({word.rstrip(":") for word in terminal.text.split()}
                    == {word.rstrip(":") for word in words})


def test_abort_by_signal(cli, db):
    with db.hold_lock(1):
        cli("run", "-k", "g", "--signal", "deploy", "-c", "SELECT effect('a', 1)", "-d", expect=0)
        assert cli("abort", "--signal", "deploy", "--json", expect=0).json == {"groups": 1}
        cli("wait", "g", expect=1)


def test_undo_and_retry_exit_by_what_remains(cli, settle, db):
    settle.submit(group("g", undoable("a")))
    assert cli("undo", "g", expect=0).effects_line == "Nothing is applied. Undone: 1 job."
    assert cli("retry", "g", "--round", "1", "--json", expect=1).json.round == 2
    assert cli("retry", "g", "--json", expect=0).json.round == 3
    assert db.effects() == ["a", "undo a", "a"]
    settle.submit(group("h", undoable("b"), insert("no undo")))
    assert "Still applied: 1 of 2 jobs (job 1)" in cli("undo", "h", expect=3).stdout


def test_retry_of_a_running_group_is_refused(cli, settle, db):
    with db.hold_lock(1):
        settle.submit(group("g", insert("a", lock=1)), wait="accepted")
        assert "settled" in cli("retry", "g", expect=2).stderr


def test_a_queue_is_paused_and_resumed_with_a_limit(cli):
    assert 'Queue "q" is paused' in cli("pause", "--queue", "q", expect=0).stdout
    held = cli("run", "-k", "g", "--queue", "q", "-c", "SELECT 1", "--wait-timeout", "100ms",
               expect=5)
    assert 'Held: the queue "q" is paused' in held.stdout and "settle wait g" in held.stderr
    assert "Jobs at once: 3" in cli("resume", "--queue", "q", "-j", "3", expect=0).stdout
    cli("wait", "g", expect=0)


@pytest.mark.parametrize("command", ["pause", "resume"])
def test_a_misspelt_queue_is_pointed_out(cli, settle, command):
    settle.submit(group("g", insert("a"), queue="backfill"))
    assert cli(command, "--queue", "backfill", expect=0).stderr == ""
    misspelt = cli(command, "--queue", "backfil", "--json", expect=0)
    assert 'no group is in a queue named "backfil"' in misspelt.stderr
    assert misspelt.json.paused == (command == "pause")


def test_list_filters_and_pages(cli, settle):
    for key, job in ("a-1", insert("a")), ("a-2", fails()), ("b-1", insert("b")):
        settle.submit(group(key, job))

    def keys(*flags):
        return [line.split()[0] for line in cli("list", *flags).stdout.splitlines()[1:]]
    assert keys("--since", "1h") == ["b-1", "a-2", "a-1"]
    assert keys("--prefix", "a-", "--verdict", "fulfilled") == ["a-1"]
    assert keys("--unsettled") == keys("--until", "1h") == []
    cursor = cli("list", "--limit", "2", "--json").json.next_cursor
    assert keys("--cursor", cursor) == ["a-1"]


def test_reconcile_never_takes_not_found_for_not_applied(cli, settle):
    settle.submit(group("g", insert("a"), correlation_id="req"))
    text = cli("reconcile", "req", expect=0).stdout
    assert re.search(r'req/0 .* applied .* UTC +\["a",null\]', text)
    text = cli("reconcile", "lost", expect=1).stdout
    assert "Not found: lost" in text and "applied" not in text


def test_reconcile_sums_up_what_is_not_known_too(cli, settle, db):
    settle.submit(group("empty", correlation_id="empty"))
    assert "Found 0 jobs" in cli("reconcile", "empty", expect=0).stdout
    settle.submit(group("bare", fails(transactional=False), correlation_id="req"))
    with db.hold_lock(1):
        settle.start(group("running", insert("a", 1), correlation_id="req"))
        text = cli("reconcile", "req", expect=0).stdout
    assert "0 of them recorded as applied, 1 with an unknown effect, 1 not yet ended;" in text


def test_reconcile_takes_any_number_of_ids_from_standard_input(cli, settle):
    settle.submit(group("g", insert("a"), correlation_id="req"))
    others = [f"x{n}" for n in range(1500)]
    answer = cli("reconcile", "--json", input="\r\n".join([*others, "", " req"]), expect=1).json
    assert (sorted(answer.not_found), [job.key for job in answer.jobs]) == (sorted(others), ["g"])
    assert "no ids" in cli("reconcile", "-", input="", expect=2).stderr


def test_an_audit_exits_by_what_it_finds(start_daemon, new_cli, other):
    daemon = start_daemon(config=target("other", other.conninfo))
    cli = new_cli(daemon.socket)
    daemon.client().submit(group("g", insert("a", target="other")))
    assert "audited: no discrepancy." in cli("reconcile", expect=0).stdout
    with other.down():
        assert "on the targets that answered" in cli("reconcile", "--audit", expect=5).stdout
    other.sql("DELETE FROM settle.journal")
    lost = cli("reconcile", "--audit", "--reconnect-for", "10s")
    assert lost.returncode == 1 and "missing_journal_row" in lost.stdout


def test_watch_prints_events_and_outlasts_a_restart(cli, daemon):
    watching = cli.start("watch", "--event", "verdict", "--json")
    read_until(watching.stderr, "watching")
    settle = daemon.kill_and_restart()
    assert "events are missed" in read_until(watching.stderr, "watching")
    settle.submit(group("g", fails()))
    event = json.loads(read_until(watching.stdout, "\n"))
    assert (event["event"], event["key"], event["verdict"]) == ("verdict", "g", "rejected")
    watching.send_signal(signal.SIGINT)
    cli.finish(watching, expect=0)


def test_watch_prints_a_line_for_people(cli, settle):
    watching = cli.start("watch", "g", "--event", "fulfilled")
    read_until(watching.stderr, "watching")
    settle.submit(group("g", insert("a"), correlation_id="req"))
    assert read_until(watching.stdout, "\n").split()[3:] == [
        "fulfilled", "g", "job=0", "effect=applied", "correlation_id=req/0"]


@pytest.fixture
def late_commit(settle, db):
    """Job 0 commits, job 1 fails and decides, and job 2 commits after that."""
    jobs = (insert("a", name="early"), fails(lock=1, name="<b>&'\"\uffff"),
            insert("c", 2, name="slow"))
    with db.hold_lock(1, 2) as release:
        settle.submit(group("</text>", *jobs, on_verdict="continue"), wait="accepted")
        settle.status_when("</text>", lambda report: report.counts.applied == 1)
        db.wait_for_waiter(2)
        release(1)
        settle.wait("</text>", until="verdict")
    return settle.wait("</text>").key


def test_trace_marks_the_job_that_committed_after_the_verdict(cli, late_commit):
    early, failed, slow = re.findall(r"^\d .*", cli("trace", late_commit, expect=0).stdout, re.M)
    assert "C" in early and "LATE" not in early
    assert "!" in failed
    assert "C" in slow and slow.endswith("fulfilled, applied  LATE")


def test_users_text_stays_text_in_svg(cli, late_commit):
    picture = ElementTree.fromstring(cli("trace", late_commit, "--svg", expect=0).stdout)
    texts = [element.text for element in picture.iter("{http://www.w3.org/2000/svg}text")]
    assert texts[0].startswith("</text>: rejected")
    assert any(text.startswith("1 <b>&'\"") for text in texts)
    assert texts.count("fulfilled, applied  LATE") == 1


def test_top_shows_who_blocks_a_job_and_gives_the_terminal_back(cli, settle, db):
    with db.hold_lock(1), Terminal(cli, "top", "--interval", "100ms") as terminal:
        settle.submit(group("stuck", insert("a", lock=1)), wait="accepted")
        [pid] = db.wait_for_waiter(1)
        [blocker] = db.value("SELECT pg_blocking_pids(%s)", pid)
        row = rf"stuck +0 +running +\S+ +{pid} +\S*advisory +{blocker}"
        terminal.wait_for(row)
        assert re.search(row, cli("top", expect=0).stdout)
        terminal.type("q")
        assert terminal.wait_for_exit() == 0
        assert terminal.output.endswith("\x1b[?25h\x1b[?1049l")
        assert termios.tcgetattr(terminal.device)[3] & termios.ECHO


def test_info_and_common_flags_before_the_command(daemon, new_cli, workdir):
    cli = new_cli(workdir / "none.sock")
    assert "is healthy" in cli("--socket", daemon.socket, "info", expect=0).stdout
    assert cli("--json", "info", "--socket", daemon.socket, expect=0).json.healthy
