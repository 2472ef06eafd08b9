"""Random groups that find their jobs as they run, each over a table of its own.

Their statements call `act` for each row that they change, under the name "ID/REVISION". Rows with
an even id are there throughout. The odd ones are inserted or deleted while the group runs.
"""

import dataclasses
import datetime

from .workload import Job, Work, Workload
from .world import TARGETS

FIRST_DAY = datetime.date(2025, 3, 20)  # The clocks of the zone change ten days later.
ZONE = "Europe/Berlin"
KINDS = ("table", "repeat", "query", "dates")


@dataclasses.dataclass
class GrowingWork(Work):
    """Its `jobs` stand for the rows of the table at the start, on each target."""

    kind: str = None
    set_up: str = None  # SQL for each target, which may be sent again
    writes: list = dataclasses.field(default_factory=list)  # others' (target, SQL), likewise
    mended: dict = None  # the document of revision 2, in which no row is bad

    @property
    def entry(self):
        return self.document["jobs"][0]

    @property
    def targets(self):
        return self.entry["targets"]


class GrowingWorkload(Workload):
    def make(self):
        chance = self.chance
        kind = chance.choice(KINDS + ("table",))
        targets = chance.choice([[TARGETS[0]], [TARGETS[1]], list(TARGETS)])
        undoable = kind != "repeat" and chance.random() < 0.25
        count = chance.randint(6, 30)
        ids = [i for i in range(count) if i % 2 == 0 or chance.random() < 0.5]
        manners = {i: chance.choices(["good", "deaf", "flaky", "bad"], [20, 4, 1, 1])[0]
                   for i in ids}
        self.jobs = [Job(self.key, str(i), target, manner, undoable)
                     for target in targets for i, manner in manners.items()]
        seconds = chance.choice([0, 0.002, 0.01])
        where, fields = getattr(self, f"_{kind}")(count)
        entry = {"sql": self._update(where, 1, seconds, "manner"), "targets": targets,
                 "retry": {"backoff": "2ms"}, **fields}
        if undoable:
            entry["undo"] = {"sql": f"UPDATE {self.key} SET note = '' WHERE {where} AND note <> ''"
                                    f" RETURNING act('{self.key}', id::text, 0, 'undo')"}
        group = self._group(kind, entry)
        document = {"key": self.key, "correlation_id": self.key, "jobs": [entry], **group}
        mended = self._update(where, 2, seconds, "replace(manner, 'bad', 'good')")
        return GrowingWork(document, self.jobs, self.command, kind, self._set_up(manners),
                           self._writes(targets, count, ids, undoable),
                           document | {"jobs": [entry | {"sql": mended}]})

    def _update(self, where, revision, seconds, manner):
        """In SET, `act` would also be called for a row that turns out to have been deleted."""
        return (f"UPDATE {self.key} SET note = id || '/{revision}' WHERE {where}"
                f" RETURNING act('{self.key}', note, {seconds}, {manner})")

    def _group(self, kind, entry):
        chance = self.chance
        if kind == "table" and "undo" not in entry and len(entry["targets"]) == 1 and (
                chance.random() < 0.5):
            entry.pop("expect_rows", None)
            entry["table"]["chunk"] = 4
            self.command = ["backfill", "-k", self.key, "--correlation-id", self.key,
                            "--table", self.key, "--chunk", 4, "-c", entry["sql"],
                            "--target", entry["targets"][0]]
            return {"mode": "all_settled", "concurrency": 1}
        fields = {"mode": chance.choice(["all", "all_settled"])}
        if chance.random() < 0.15:
            fields["max_wal_rate"] = "20MB"
        return self._options(fields) | fields

    def _table(self, count):
        chance = self.chance
        fields = {"table": {"name": self.key}}
        if chance.random() < 0.7:
            fields["table"]["chunk"] = chance.randint(2, 8)
        if chance.random() < 0.4:
            fields["timeout"] = "40ms"
        if chance.random() < 0.2:
            fields["expect_rows"] = {"max": 5}
        return "{chunk}", fields

    def _repeat(self, count):
        return (f"id IN (SELECT id FROM {self.key} WHERE note = '' ORDER BY id LIMIT 4)",
                {"repeat": {"max_passes": self.chance.choice([3, 100, 100])}})

    def _query(self, count):
        fields = {"query": f"SELECT id FROM {self.key} ORDER BY id",
                  "batch": self.chance.choice([1, 4])}
        return "id = $1", fields | ({"expect_rows": 1} if self.chance.random() < 0.5 else {})

    def _dates(self, count):
        day = f"(date '{FIRST_DAY}' + id)"
        days = {"from": str(FIRST_DAY), "to": str(FIRST_DAY + datetime.timedelta(count)),
                "step": self.chance.choice(["2d", "1w"]), "time_zone": ZONE}
        return f"{day} >= $1::timestamptz AND {day} < $2::timestamptz", {"range": days}

    def _set_up(self, manners):
        rows = ", ".join(f"({i}, '{manner}')" for i, manner in manners.items())
        return (f"CREATE TABLE IF NOT EXISTS {self.key}"
                " (id int PRIMARY KEY, manner text, note text DEFAULT '');"
                f" INSERT INTO {self.key} VALUES {rows} ON CONFLICT DO NOTHING")

    def _writes(self, targets, count, ids, undoable):
        """A row that is deleted cannot be undone. No write waits for a job's lock."""
        writes = []
        for target in targets:
            for i in range(1, count + 4, 2):
                if i not in ids:
                    writes.append((target, f"INSERT INTO {self.key} VALUES ({i}, 'good')"
                                           " ON CONFLICT DO NOTHING"))
                elif not undoable:
                    writes.append((target, f"DELETE FROM {self.key} WHERE id = (SELECT id FROM"
                                           f" {self.key} WHERE id = {i} FOR UPDATE SKIP LOCKED)"))
        return self.chance.sample(writes, min(len(writes), 6))
