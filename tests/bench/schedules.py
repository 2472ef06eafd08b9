"""How late a slot's job starts, by the server's clock, and what waiting schedules cost."""

import time

from support import wait_until

from .figures import Figure, Target, percentile
from .rig import TIMEOUT_S, Trial, WrongResult

TICKING = 10
LATE = ("INSERT INTO late SELECT $1, $2::timestamptz,"
        " extract(epoch FROM clock_timestamp() - $2::timestamptz) * 1000")


def _work(name: str) -> dict[str, object]:
    return {"jobs": [{"sql": LATE, "params": [name, {"$schedule": "slot"}]}]}


def figures(trial: Trial, waiting: int, slots: int, idle_s: float) -> list[Figure]:
    client, database = trial.daemon.client(timeout=TIMEOUT_S), trial.database
    database.sql("CREATE TABLE late (name text, slot timestamptz, ms float8)")
    for n in range(waiting):
        client.call("schedule_add", name=f"waiting {n}", cron=f"{n % 60} 0 29 2 *", group=_work(""))
    before = trial.cpu_seconds(), trial.server_cpu_seconds()
    time.sleep(idle_s)
    daemon, server = trial.cpu_seconds() - before[0], trial.server_cpu_seconds() - before[1]
    for n in range(TICKING):
        client.call("schedule_add", name=f"ticking {n}", every="1s", group=_work(str(n)))
    # Looking often would take the cores that are being measured.
    time.sleep(slots // TICKING)
    wait_until(lambda: database.value("SELECT count(*) FROM late") >= slots, timeout=TIMEOUT_S)
    if database.sql("SELECT 1 FROM late GROUP BY name, slot HAVING count(*) > 1"):
        raise WrongResult("a slot ran twice")
    late = database.column("SELECT ms FROM late")
    first = database.value("SELECT max(ms) FROM late WHERE slot = (SELECT min(slot) FROM late)")
    return [Figure("slot to its job's statement, median, ms", percentile(late, 50)),
            Figure("the first, which opens the connections, worst, ms", first),
            Figure("the same, p99, ms", percentile(late, 99), Target(50)),
            Figure("idle daemon, % of a core", daemon / idle_s * 100, Target(1)),
            Figure("idle server, % of a core", server / idle_s * 100)]
