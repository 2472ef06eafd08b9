"""The load, and the sizes that are measured under it."""

import contextlib
import itertools
import json
import os
import re
import threading
import time
import uuid
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from support import fails, group, insert, target, undoable
from support.cluster import Cluster
from support.daemon import Daemon
from support.endpoint import Endpoint

RETAIN = "30s"
CLIENTS = 4
GROUPS_A_SECOND = 100
SAMPLES = 90
# They grow until they hold 20,000 slots of each schedule, and eight days.
SLOW_TO_FILL = ("slot", "tally")
SLACK_BYTES = 128 * 1024
GROWTH = 1.2

BARE = "INSERT INTO bare VALUES ($1)"
SIZES = """SELECT c.relname, coalesce(t.relname, c.relname), CASE c.relkind
               WHEN 'r' THEN pg_table_size(c.oid) ELSE pg_relation_size(c.oid) END
           FROM pg_class c LEFT JOIN pg_index ON indexrelid = c.oid
               LEFT JOIN pg_class t ON t.oid = indrelid
           WHERE c.relnamespace = 'settle'::regnamespace AND c.relkind IN ('r', 'i')"""


def _kinds(key):
    """A group of each kind. The key is also a name that is never used again."""
    rows = [[n] for n in range(40)]
    return [
        group(key, {"sql": BARE, "params": [1]}),
        group(key, {"sql": BARE, "params": [1], "batch": 16}, tenant=key),
        group(key, {"sql": BARE, "each": rows, "batch": "auto"}),
        group(key, {"sql": "SELECT effect($1)", "each": rows[:5], "target": "other"}),
        group(key, insert("a", key=key), correlation_id=key),
        group(key, undoable("a", name="a"), fails(after=["a"])),
        group(key, insert("a"), sequence="one after another"),
        group(key, insert("a"), queue="limited", webhooks=["hook"]),
        group(key, insert("a"), insert("b"), mode="race"),
        group(key, {"script": "SELECT 1; SELECT effect('a')"}),
        group(key, {"sql": "SELECT $1::int", "query": "SELECT generate_series(1, 3)"}),
    ]


def _feed(daemon, database, ending):
    """Returns how many groups it has run."""
    with contextlib.closing(daemon.client()) as client, database.connect() as connection:
        due = time.monotonic()
        for count in itertools.count():
            due = max(due + CLIENTS / GROUPS_A_SECOND, time.monotonic() - 1)
            if ending.wait(due - time.monotonic()):
                return count
            kinds = _kinds(uuid.uuid4().hex)
            document = kinds[count % len(kinds)] | {"retain": RETAIN}
            if count % 7 == 0:
                connection.execute("SELECT settle.submit(%s)", [json.dumps(document)])
            report = client.submit(document)
            assert report.settled and not report.counts.unknown, report


def _measure(daemons, databases):
    sizes = {}
    for number, daemon in enumerate(daemons, 1):
        folder = Path(f"/proc/{daemon.process.pid}")
        resident = re.findall(r"VmRSS:\s*(\d+) kB", (folder / "status").read_text())[0]
        sizes[f"daemon {number}: memory"] = int(resident) * 1024
        os.truncate(daemon.log_path, 0)
    for place, database in databases.items():
        database.sql("DELETE FROM effects; DELETE FROM bare")
        sizes |= {f"{place}: {name}": size for name, table, size in database.sql(SIZES)
                  if table not in SLOW_TO_FILL}
    return sizes


def peaks(samples):
    """The peak of each size in each third of the time."""
    third = len(samples) // 3
    return {name: [max(sample.get(name, 0) for sample in samples[first:first + third])
                   for first in (0, third, len(samples) - third)] for name in samples[-1]}


def still_growing(peaks_by_name):
    return [name for name, (_, middle, last) in peaks_by_name.items()
            if last > middle * GROWTH + SLACK_BYTES]


def run(folder, seconds, samples=SAMPLES):
    """Returns the samples, and how many groups have run."""
    ending, taken = threading.Event(), []
    with contextlib.ExitStack() as stack:
        def own(resource):
            return stack.enter_context(contextlib.closing(resource))
        cluster, endpoint = own(Cluster()), own(Endpoint())
        databases = {"home": cluster.new_database(), "other": cluster.new_database()}
        for database in databases.values():
            stack.callback(database.disconnect)
            database.sql("CREATE TABLE bare (n int)")
        config = (target("other", databases["other"].conninfo) + endpoint.section("hook")
                  + "queue limited { concurrency = 2 }\n")
        daemons = [own(Daemon(folder / f"daemon{n}", databases["home"].conninfo, config,
                              prune_interval="10s", job_key_retain=RETAIN,
                              request_retain=RETAIN)).start() for n in range(2)]
        daemons[0].client().call("schedule_add", name="often", every="1s",
                                 group={"jobs": [insert("a")], "retain": RETAIN})
        # A target has no tables to measure until its first job.
        daemons[0].client().submit(group("first", insert("a", target="other"), retain=RETAIN))
        pool = stack.enter_context(ThreadPoolExecutor(CLIENTS))
        stack.callback(ending.set)
        feeds = [pool.submit(_feed, daemons[n % 2], databases["home"], ending)
                 for n in range(CLIENTS)]
        while len(taken) < samples and not any(feed.done() for feed in feeds):
            time.sleep(seconds / samples)
            taken.append(_measure(daemons, databases))
        ending.set()
        return taken, sum(feed.result() for feed in feeds)
