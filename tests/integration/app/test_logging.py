"""The log: its lines, a reader that does not keep up, and the journal."""

import os
import re
import signal
import socket
import struct
import subprocess

import pytest

from support import ROOT, fails, group, insert, wait_until
from support.process import TIMEOUT_S

FIELD = r'(\w+)=("(?:[^"\\]|\\.)*"|[^\s"]+)'


def entries(text):
    for row in text.splitlines():
        assert re.fullmatch(rf"time=\S+Z level=\w+ event=\w+( {FIELD})*", row), row
    return [dict(re.findall(FIELD, row)) for row in text.splitlines()]


def logging_into(path):
    return ["sh", "-c", 'exec "$@" 2>"$0"', path]


def test_a_groups_story_is_logged_without_its_parameters(daemon, settle):
    settle.submit(group("g", insert("private-1"), fails("private-2"), correlation_id="req",
                        concurrency=1))
    daemon.stop()
    story = [(entry["event"], entry["correlation_id"]) for entry in entries(daemon.log())
             if entry.get("key") == "g"]
    assert story == [
        ("accepted", "req"), ("started", "req/0"), ("fulfilled", "req/0"), ("started", "req/1"),
        ("rejected", "req/1"), ("verdict", "req"), ("settled", "req")]
    assert "private" not in daemon.log()
    assert entries(daemon.log())[-1]["event"] == "stopped"


def test_a_users_text_cannot_forge_a_line_or_reach_the_terminal(daemon, settle):
    settle.submit(group('a\ntime=0Z level=error event=forged \x1b[2J"', insert("a")))
    daemon.stop()
    assert "forged" in daemon.log() and "\x1b" not in daemon.log()
    assert "forged" not in {entry["event"] for entry in entries(daemon.log())}


def test_the_level_changes_at_a_reload(start_daemon):
    daemon = start_daemon(log_level="error")
    daemon.client().submit(group("quiet", insert("a")))
    daemon.configure(log_level="info")
    daemon.hang_up()
    daemon.client().submit(group("loud", insert("a")))
    daemon.wait_for_log("key=loud")
    assert "key=quiet" not in daemon.log()


def test_an_unread_log_blocks_no_job_and_owns_up_to_what_it_dropped(start_daemon, workdir):
    # Each control character is logged as four, so that few jobs fill the buffer.
    long, jobs = "\x01" * 255, 1500
    rows = {"sql": "SELECT $1::int, $2::int", "range": {"from": 1, "to": jobs, "step": 1}}
    os.mkfifo(workdir / "pipe")
    with open(os.open(workdir / "pipe", os.O_RDONLY | os.O_NONBLOCK), "rb", buffering=0) as pipe:
        daemon = start_daemon(prefix=logging_into(workdir / "pipe"))
        report = daemon.client().submit(group(long, rows, correlation_id=long), limit=0)
        assert report.counts.fulfilled == jobs
        os.set_blocking(pipe.fileno(), True)
        text = bytearray()
        while b"event=log_dropped" not in text[-100_000:]:
            text += pipe.read(65536)
        daemon.signal(signal.SIGTERM)
        text += pipe.readall()
    assert daemon.wait_for_exit() == 0
    dropped = sum(map(int, re.findall(rb"event=log_dropped lines=(\d+)", text)))
    assert dropped + text.count(b' key="\\x01') == 2 * jobs + 3


def test_a_log_that_is_full_or_closed_does_not_hold_up_the_exit(start_disconnected, workdir):
    os.mkfifo(workdir / "pipe")
    with open(os.open(workdir / "pipe", os.O_RDWR | os.O_NONBLOCK), "wb", buffering=0) as pipe:
        while pipe.write(b"x" * 4096):
            pass
        full, closed = (start_disconnected(prefix=logging_into(workdir / "pipe")) for _ in range(2))
        full.signal(signal.SIGTERM)
        assert full.wait_for_exit() == 0
    closed.signal(signal.SIGTERM)
    assert closed.wait_for_exit() == 0


def test_the_manual_lists_exactly_the_daemons_own_events():
    sources = "".join(path.read_text() for folder in ("daemon", "lib")
                      for path in (ROOT / folder).rglob("*.c"))
    # The arguments between the level and the format, which may choose between two names.
    names = re.findall(r'LOG_LEVEL_\w+,\s*[^",;]*("\w+"(?:\s*:\s*"\w+")?),', sources)
    logged = set(re.findall(r"\w+", " ".join(names)))
    page = (ROOT / "docs/monitoring.md").read_text()
    rows = re.findall(r"(?m)^\| (`.*`) \| (?:info|warning|error)\b", page)
    assert set(re.findall(r"\w+", " ".join(rows))) == logged


def journal_fields(datagram):
    """An entry of the journal's native protocol. A repeated field's values are joined by "|"."""
    fields = {}
    while datagram:
        head, _, datagram = datagram.partition(b"\n")
        name, equals, value = head.partition(b"=")
        if not equals:
            [length] = struct.unpack("<Q", datagram[:8])
            value, datagram = datagram[8:8 + length], datagram[9 + length:]
        fields.setdefault(name.decode(), []).append(value.decode())
    return {name: "|".join(values) for name, values in fields.items()}


def test_under_the_journal_each_field_is_sent_by_name(start_daemon, workdir):
    if subprocess.run(["unshare", "--mount", "true"], capture_output=True).returncode != 0:
        pytest.skip("needs a mount namespace, to stand in for the journal")
    (workdir / "run/systemd/journal").mkdir(parents=True)
    script = """mount --no-mtab --bind "$0" /run || exit
                JOURNAL_STREAM=$(stat -L -c %d:%i /dev/stderr) exec "$@" """
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as journal:
        journal.bind(str(workdir / "run/systemd/journal/socket"))
        journal.settimeout(TIMEOUT_S)
        daemon = start_daemon(prefix=["unshare", "--mount", "sh", "-c", script, workdir / "run"])
        daemon.client().submit(group("two\nlines", fails(), correlation_id="req"))

        def rejection():
            entry = journal_fields(journal.recv(65536))
            return entry["EVENT"] == "rejected" and entry
        entry = wait_until(rejection, "the job's rejection")
    assert (entry["CORRELATION_ID"], entry["KEY"]) == ("req/0|req", "two\nlines")
    assert entry["MESSAGE"].startswith("event=rejected ") and "\n" not in entry["MESSAGE"]
    assert entry["SYSLOG_IDENTIFIER"] == "settled" and entry["PRIORITY"] in ("4", "6")
    assert daemon.log() == ""
