"""The calls of the dashboard's pages, beside many retained groups and a large one that runs."""

import contextlib
import random
import statistics
import threading
import time
import uuid
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

from support.web import HttpClient, Token

from .figures import Figure, Target
from .rig import TIMEOUT_S, Trial, check_effects, each_entry, reset_effects, submission

TOKEN = Token()
OPEN_PAGES = 20
BATCH = 128

Call = tuple[str, dict[str, object]]
# The seconds from an answer to the next question, or None to ask once; and the calls.
Poll = tuple[float | None, list[Call]]


def _pages(key: str) -> dict[str, list[Poll]]:
    """As daemon/dashboard/src makes them."""
    def listing(**filters: object) -> list[Poll]:
        return [(5, [("list", filters), ("list", filters | {"since": "1s", "limit": 1})])]
    frame: Poll = (3, [("info", {})])
    pages: dict[str, list[Poll]] = {
        "overview": [(5, [("info", {"activity": True}),
                          ("list", {"unknown": True, "limit": 5}),
                          ("list", {"undo_failed": True, "limit": 5}),
                          ("list", {"failed": True, "applied": True, "settled": True, "limit": 5}),
                          ("schedule_list", {"overdue": True, "limit": 5})]),
                     (15, [("counts", {}), ("actions", {"limit": 10})])],
        "groups": listing(),
        "a search": [(5, [("list", {"correlation_id": "ab"}), ("list", {"key_prefix": "ab"})])],
        "failed groups": listing(failed=True),
        "a queue's open groups": listing(queue="default", settled=False),
        "filters that match nothing": [
            (5, [("list", {name: "none"}) for name in ("tenant", "queue", "user")])],
        "the large group": [(3, [("trace", {"key": key, "limit": 25})]),
                            (15, [("actions", {"key": key})]),
                            (None, [("show", {"key": key, "without_rows": True})])],
        "queues": [(3, [("info", {"activity": True, "tenants": True})])],
        "schedules": [(5, [("schedule_list", {})])],
        "migrations": [(30, [("migrations", {"targets": ["*"]}),
                             ("migrations", {"targets": ["*"], "schemas": ["*"]})])],
    }
    return {name: [frame, *polls] for name, polls in pages.items()}


def _client(trial: Trial) -> HttpClient:
    return HttpClient(trial.daemon.settings["listen"], TOKEN, timeout=TIMEOUT_S)


@contextlib.contextmanager
def _running(trial: Trial, jobs: int,
             seconds: list[float]) -> Iterator[tuple[str, threading.Event]]:
    """Gives the key of a large group once it runs, and an event for its end. Adds the time from its
    acceptance to its end to `seconds`."""
    reset_effects(trial.database)
    key, ended = uuid.uuid4().hex, threading.Event()
    client = trial.daemon.client(timeout=TIMEOUT_S)
    client.write(submission(each_entry(jobs, BATCH), key=key).replace(
        b'"limit":0', b'"limit":0,"wait":"accepted"'))
    client.receive(0)
    began = time.perf_counter()

    def wait() -> None:
        try:
            client.wait(key, limit=0)
            seconds.append(time.perf_counter() - began)
        finally:
            ended.set()
    with ThreadPoolExecutor(1) as pool:
        waiting = pool.submit(wait)
        yield key, ended
        waiting.result()
    check_effects(trial.database, jobs)


def _keep_open(trial: Trial, poll: Poll, ended: threading.Event) -> None:
    """A page that has been open for a while. It rests ten times as long as its calls took."""
    every_s, calls = poll
    with contextlib.closing(_client(trial)) as client:
        pause_s = random.uniform(0, every_s or 0)
        while every_s and not ended.wait(pause_s):
            began = time.perf_counter()
            for method, params in calls:
                client.call(method, **params)
            pause_s = max(every_s, min(30, 10 * (time.perf_counter() - began)))


def _slowest_calls(trial: Trial, jobs: int) -> dict[str, float]:
    """For each page, the median milliseconds of its slowest call."""
    samples: dict[tuple[str, str], list[float]] = {}
    with _running(trial, jobs, []) as (key, ended), contextlib.closing(_client(trial)) as client:
        while not samples or not ended.is_set():
            for page, polls in _pages(key).items():
                for method, params in (call for _, calls in polls for call in calls):
                    began = time.perf_counter()
                    client.call(method, **params)
                    samples.setdefault((page, f"{method} {params}"), []).append(
                        1000 * (time.perf_counter() - began))
    return {page: max(statistics.median(times) for (of, _), times in samples.items() if of == page)
            for page in _pages("")}


def figures(trial: Trial, jobs: int) -> list[Figure]:
    slowest = _slowest_calls(trial, jobs)
    alone: list[float] = []
    watched: list[float] = []
    for has_pages in (False, True, True, False):
        with _running(trial, jobs, watched if has_pages else alone) as (key, ended):
            pages = list(_pages(key).values())
            polls = [poll for n in range(OPEN_PAGES * has_pages) for poll in pages[n % len(pages)]]
            with ThreadPoolExecutor(len(polls) + 1) as pool:
                list(pool.map(lambda poll: _keep_open(trial, poll, ended), polls))
    slower = 100 * (sum(watched) / sum(alone) - 1)
    return [*(Figure(f"{page}, slowest call, ms", ms, Target(300)) for page, ms in slowest.items()),
            Figure(f"the large group is slower with {OPEN_PAGES} pages open, %", slower, Target(5))]
