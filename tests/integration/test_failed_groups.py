"""An `all_settled` group with a failed job keeps its verdict, and is found all the same."""

import pytest

from support import fails, group, insert
from support.terminal import read_until


def partly_failed(key):
    return group(key, insert("a"), fails(), fails(), mode="all_settled")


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
