"""The memory that a big value passes through is given back, and one that finds none is rejected."""

import re
import resource
from pathlib import Path

import pytest

from support import APPLIED, group, insert, outcomes, wait_until
from support.lines import MIB

# The sanitizer is to free at once and to fail an allocation, as the C library does.
SANITIZER = {"ASAN_OPTIONS": "quarantine_size_mb=0:allocator_may_return_null=1"}


def memory(daemon, field):
    status = Path(f"/proc/{daemon.process.pid}/status").read_text()
    return int(re.search(rf"{field}:\s*(\d+) kB", status)[1]) * 1024


def text_of(megabytes):
    return f"repeat(repeat('x', 1000), {megabytes * 1000})"


@pytest.mark.parametrize("job", [
    {"sql": f"SELECT {text_of(20)}"},
    {"sql": f"DO $$ BEGIN RAISE NOTICE '%', {text_of(20)}; END $$"},
    {"sql": f"DO $$ BEGIN RAISE '%', {text_of(20)}; END $$",
     "settings": {"log_min_messages": "panic"}},
    {"sql": "SELECT length($1)", "params": ["x" * 20 * MIB]},
], ids=["row", "notice", "error", "parameter"])
def test_a_connection_that_a_big_value_has_passed_through_is_closed(start_daemon, db, job):
    daemon = start_daemon(db.admin_conninfo, connections=1, env=SANITIZER)
    settle = daemon.client()
    [[pid]] = settle.submit(group("small", {"sql": "SELECT pg_backend_pid()"})).jobs[0].result.rows
    before = memory(daemon, "VmRSS")
    settle.submit(group("big", job), limit=0)
    db.wait_until_gone(int(pid))
    wait_until(lambda: memory(daemon, "VmRSS") < before + 15 * MIB, "the memory to be given back")


@pytest.mark.parametrize("batch", [1, 3])
def test_a_row_that_cannot_be_held_rejects_its_job_alone(start_daemon, db, batch):
    daemon = start_daemon(connections=1, env=SANITIZER)
    settle = daemon.client()
    settle.submit(group("first", insert("first")))
    pid = daemon.process.pid
    plenty = resource.prlimit(pid, resource.RLIMIT_AS)
    resource.prlimit(pid, resource.RLIMIT_AS, (memory(daemon, "VmSize") + 30 * MIB, plenty[1]))
    job = {"sql": f"SELECT effect($1), CASE WHEN $2 THEN nextval('tries') || {text_of(40)} END",
           "each": [["a", False], ["big", True], ["b", False]], "batch": batch}
    report = settle.submit(group("g", job, mode="all_settled"))
    resource.prlimit(pid, resource.RLIMIT_AS, plenty)
    assert outcomes(report) == [APPLIED, "rejected/none", APPLIED]
    assert (report.jobs[1].error.code, report.jobs[1].error.sqlstate) == ("result", "53200")
    assert (sorted(db.effects()), db.tries()) == (["a", "b", "first"], 1)
