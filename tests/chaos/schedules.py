"""Schedules with a slot every second, which are paused, resumed and backfilled at random."""

import collections
import time
from datetime import timedelta

from support.rpc import RpcError

from .clients import STUCK_S, Stuck

RULES = {"skip": "latest", "queue": "all", "replace": "none", "allow": "all"}
SECOND = timedelta(seconds=1)
RUN = ("INSERT INTO slots SELECT $1, $2, $3, true_time(statement_timestamp()), true_time()"
       " FROM pg_sleep(CASE WHEN random() < 0.1 THEN 1.2 ELSE 0 END)")


def _rest(caller, name):
    """Waits until nothing of the schedule runs."""
    caller.call("schedule_pause", name=name, discard=True)
    deadline = time.monotonic() + 4 * STUCK_S
    while (shown := caller.call("schedule_show", name=name)).running:
        for group in caller.call("list", key_prefix=f"{name}@", paused=True).groups:
            caller.call("resume", key=group.key, limit=0)
        if time.monotonic() > deadline:
            raise Stuck(f"the runs of {name} do not settle: {shown}")
        time.sleep(0.1)


def feed(caller, ending):
    for overlap, catch_up in RULES.items():
        params = [overlap, {"$schedule": "previous_slot"}, {"$schedule": "slot"}]
        caller.call("schedule_add", name=overlap, every="1s", overlap=overlap, catch_up=catch_up,
                    group={"jobs": [{"sql": RUN, "params": params}]},
                    **{"catch_up_window": "5s"} if catch_up != "none" else {})
    while not ending.wait(0.5):
        name = caller.chance.choice(list(RULES))
        caller.switch_daemon()
        if caller.chance.random() < 0.2:
            caller.call("schedule_pause", name=name)
            ending.wait(caller.chance.random())
            caller.call("schedule_resume", name=name)
            continue
        try:
            caller.call("schedule_backfill", name=name, **{"from": "3s"})
        except RpcError as error:
            # The clock may step between the daemon's reading and the home's.
            if error.code not in ("invalid", "too_large"):
                raise
        for group in caller.call("list", key_prefix=f"{name}@", paused=True).groups:
            caller.call("resume", key=group.key, limit=0)
    for name in RULES:
        _rest(caller, name)


def _check_record(database, name):
    """The timer's rows follow each other without a gap, but where the clock went back, or a slot
    has had its run by a backfill."""
    rows = database.sql("SELECT previous_slot, last_slot FROM settle.slots WHERE schedule = %s"
                        " AND cause <> 'backfill' ORDER BY number", name)
    has_row = set(database.column("SELECT slot FROM settle.slots WHERE schedule = %s", name))
    for (_, last), (previous, _) in zip(rows, rows[1:]):
        between = (last + n * SECOND for n in range(1, (previous - last) // SECOND + 1))
        if not all(slot in has_row for slot in between):
            yield "lost", f"{name} has no record of the slots from {last} to {previous}"


def check(database):
    for name in RULES:
        ran = database.sql("SELECT previous, slot, began, ended FROM slots WHERE name = %s"
                           " ORDER BY began", name)
        counts = collections.Counter(slot for _, slot, _, _ in ran)
        if twice := [slot for slot, count in counts.items() if count > 1]:
            yield "doubled", f"{name} ran twice for {twice}"
        applied = set(database.column(
            "SELECT slot FROM settle.slots r JOIN settle.groups g USING (group_id)"
            " WHERE schedule = %s AND (state = 'succeeded' OR applied > 0)", name))
        if applied != set(counts) or any(slot - first != SECOND for first, slot, _, _ in ran):
            yield "false", f"the record of {name} and its rows differ in {applied ^ set(counts)}"
        if name != "allow" and any(one[3] > other[2] for one, other in zip(ran, ran[1:])):
            yield "broken", f"two runs of {name} overlap"
        yield from _check_record(database, name)
