"""Builders of group documents, whose jobs use the functions of database.SCHEMA.

Further keywords become members of the group or job. `lock` names a lock of Database.hold_lock.
"""

# The commonest values of outcomes().
APPLIED = "fulfilled/applied"
UNDONE = "fulfilled/undone"
REJECTED = "rejected/none"
CANCELLED = "cancelled/none"


def group(key, /, *jobs, **fields):
    return {"key": key, "jobs": list(jobs), **fields}


def insert(effect, lock=None, **fields):
    """Inserts the effect, then waits for `lock`. Its result is the column `effect`."""
    return {"sql": "SELECT effect($1, $2)", "params": [effect, lock], **fields}


def undoable(effect, lock=None, undo_lock=None, **fields):
    """Like insert, with an undo that inserts "undo EFFECT"."""
    return insert(effect, lock, undo=insert(f"undo {effect}", undo_lock), **fields)


def fails(message="boom", lock=None, sqlstate="P0001", **fields):
    """Inserts an effect, waits for `lock`, then raises."""
    return {"sql": "SELECT fail($1, $2, $3)", "params": [message, lock, sqlstate], **fields}


def swallows_cancel(lock, **fields):
    """Waits for `lock`. If cancelled, it goes on, inserts "swallowed" and succeeds."""
    return {"sql": f"""DO $$ BEGIN
                         BEGIN PERFORM pass({lock}); EXCEPTION WHEN query_canceled THEN END;
                         PERFORM effect('swallowed');
                       END $$""", **fields}


def never_stops(lock, **fields):
    """Inserts "stubborn", then waits for `lock` again after every cancel."""
    # A repeated cancel can arrive while a handler runs, and only an outer one then catches it.
    wait = f"PERFORM pass({lock});"
    for _ in range(12):
        wait = f"LOOP BEGIN {wait} EXIT; EXCEPTION WHEN query_canceled THEN END; END LOOP;"
    return {"sql": f"DO $$ BEGIN PERFORM effect('stubborn'); {wait} END $$", **fields}


def counted(effect, lock=None, **fields):
    """Like insert, and each execution, committed or not, adds one to Database.tries()."""
    return insert(effect, lock, **fields) | {
        "sql": "SELECT effect($1, $2) WHERE nextval('tries') > 0"}


def outcomes(report):
    """Each job of a report as "state/effect"."""
    return [f"{job.state}/{job.effect}" for job in report.jobs]


def values(report):
    """The first value of each job's result."""
    return [job.result.rows[0][0] for job in report.jobs]
