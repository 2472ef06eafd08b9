"""Schedules whose runs write their slots into `effects`."""

from datetime import datetime, timedelta

from support import wait_until

SLOT, PREVIOUS = {"$schedule": "slot"}, {"$schedule": "previous_slot"}
HOUR = timedelta(hours=1)


def work(lock=None, **fields):
    """Its effect is "PREVIOUS SLOT"."""
    return {"jobs": [{"sql": "SELECT effect($1 || ' ' || $2, $3)",
                      "params": [PREVIOUS, SLOT, lock]}], **fields}


def add(settle, name="s", group=None, **members):
    timing = {} if "cron" in members else {"every": "1s"}
    return settle.call("schedule_add", name=name, group=group or work(), **timing | members)


def add_rare(settle, db, name="s", **members):
    """It has a slot every hour, and the next is half an hour away."""
    minute = db.value("SELECT extract(minute FROM now() AT TIME ZONE 'UTC' + '30 min')::int")
    return add(settle, name, cron=f"{minute} * * * *", **members)


def periods(db):
    return [tuple(map(datetime.fromisoformat, effect.split())) for effect in db.effects()]


def tile(found):
    """Whether each period begins where the one before it ends."""
    return all(one[1] == other[0] for one, other in zip(found, found[1:]))


def record(settle, name="s"):
    """Oldest first."""
    return settle.insist("schedule_show", name=name, limit=1000).record[::-1]


def endings(settle, name="s"):
    return [(row.state, row.reason, row.slots) for row in record(settle, name)]


def wait_for_row(settle, name="s", count=1, **members):
    def found():
        rows = [row for row in record(settle, name) if members.items() <= row.items()]
        return len(rows) >= count and rows
    return wait_until(found, f"{count} rows with {members}")


def go_back(db, hours):
    """As if the schedules had been added, and last looked at, that much earlier."""
    db.sql("UPDATE settle.schedule SET counted_to = counted_to - %s, last_slot = last_slot - %s,"
           " next_slot = next_slot - %s, due_at = now(), stamp = DEFAULT", *[hours * HOUR] * 3)
