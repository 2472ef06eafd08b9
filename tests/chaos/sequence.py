"""One sequence that is fed throughout the run, through any daemon and from SQL."""

import time

from support.rpc import RpcError

from .clients import STUCK_S, Stuck

AHEAD = 4
JOB = {"sql": "INSERT INTO in_sequence (number) SELECT $1 FROM pg_sleep(0.01)"}


def _retry(caller, key):
    """A repeated call finds that the first has begun the round."""
    try:
        caller.call("retry", key=key, limit=0, wait="accepted")
    except RpcError as error:
        if error.code != "wrong_state":
            raise


def _see_through(caller, number):
    """A group may lose its backend too often, or be paused because its daemons keep dying."""
    key, deadline = f"in-sequence-{number}", time.monotonic() + 4 * STUCK_S
    while (report := caller.call("status", key=key)).verdict != "fulfilled" or not report.settled:
        if report.paused:
            caller.call("resume", key=key, limit=0)
        elif report.settled:
            _retry(caller, key)
        if time.monotonic() > deadline:
            raise Stuck(f"{key} does not get on: {report}")
        time.sleep(0.05)


def feed(caller, ending):
    """Returns the number of groups. Their priorities and queues differ."""
    count = 0
    while not ending.is_set():
        count += 1
        key = f"in-sequence-{count}"
        group = {"key": key, "correlation_id": key, "sequence": "fed", "priority": count % 3,
                 "queue": caller.chance.choice(["default", "paced"]),
                 "jobs": [JOB | {"params": [count]}] * 2}
        caller.switch_daemon()
        if caller.chance.random() < 0.3:
            caller.submit_from_sql(group)
        else:
            caller.call("submit", group=group, wait="accepted", limit=0)
        if count > AHEAD:
            _see_through(caller, count - AHEAD)
    for number in range(max(count - AHEAD, 0) + 1, count + 1):
        _see_through(caller, number)
    return count


def check(database, count):
    numbers = database.column("SELECT number FROM in_sequence ORDER BY place")
    if numbers != sorted(2 * list(range(1, count + 1))):
        yield "broken", f"the {count} groups of a sequence wrote {numbers}"
