"""An `all_settled` group with a failed job keeps its verdict, and is found all the same."""

import pytest

from support import fails, group, insert, wait_until
from support.terminal import read_until


def partly_failed(key):
    return group(key, insert("a"), fails(), fails(), mode="all_settled")


def test_list_and_the_view_find_what_failed_and_no_race_that_was_won(cli, settle, db):
    settle.submit(partly_failed("partly"))
    settle.submit(group("rejected", fails()))
    settle.submit(group("fine", insert("a"), mode="all_settled"))
    settle.submit(group("won", fails(), insert("a"), mode="any", concurrency=1))
    with db.hold_lock(1):
        settle.start(group("running", fails(), insert("a", lock=1), mode="all_settled"))
        wait_until(lambda: settle.call("list", limit=1).groups[0].counts.rejected)
        failed = ["running", "rejected", "partly"]
        assert [found.key for found in cli("list", "--failed", "--json").json.groups] == failed
        assert [found.key for found in settle.call("list", failed=False).groups] == ["won", "fine"]
        assert db.column("SELECT key FROM settle.groups WHERE failed ORDER BY 1 DESC") == failed


def test_the_log_warns_of_it(daemon, settle):
    assert settle.submit(partly_failed("partly")).verdict == "fulfilled"
    settle.submit(group("fine", insert("a"), mode="all_settled"))
    daemon.stop()
    partly, fine = [line for line in daemon.log().splitlines() if "event=settled" in line]
    assert "level=warning" in partly and "verdict=fulfilled failed=true rejected=2" in partly
    assert "level=info" in fine and fine.endswith("verdict=fulfilled")


@pytest.mark.parametrize("command", [("list",), ("trace", "g"), ("trace", "g", "--svg")])
def test_no_command_calls_it_just_fulfilled(cli, settle, command):
    settle.submit(partly_failed("g"))
    assert "fulfilled, 2 failed" in cli(*command, expect=0).stdout


def test_a_trace_says_so_of_earlier_rounds_too(cli, settle):
    settle.submit(partly_failed("g"))
    settle.call("retry", key="g")
    assert cli("trace", "g", expect=0).stdout.count("^ fulfilled, 2 failed at") == 2


def test_a_watcher_on_a_peer_sees_how_many_jobs_failed(cli, start_daemon):
    peer = start_daemon().client()
    watching = cli.start("watch", "--event", "settled")
    read_until(watching.stderr, "watching")
    peer.submit(partly_failed("g"))
    read_until(watching.stdout, "verdict=fulfilled rejected=2")
