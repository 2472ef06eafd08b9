"""Random groups, each with a plain description of its jobs for the checker."""

import dataclasses
import datetime

from .world import TARGETS

ACT = "SELECT act($1, $2, $3, $4)"
# Every job has the same result, so that a big batch of them has one journal row.
MUTE_ACT = "SELECT left(act($1, $2, $3, $4), 0)"
BARE_ACT = "INSERT INTO bare_acts VALUES ($1, $2, $3, $4)"


@dataclasses.dataclass(frozen=True)
class Job:
    """Each time it commits, it inserts (family, name) into `all_acts` on its target."""

    family: str
    name: str
    target: str = "default"
    manner: str = "good"
    undoable: bool = False
    keyed: bool = False
    transactional: bool = True
    timed: bool = False
    script: bool = False
    mute: bool = False
    bare: bool = False
    after: tuple = ()  # indexes

    def params(self, seconds):
        return [self.family, self.name, seconds, self.manner]


@dataclasses.dataclass
class Work:
    document: dict
    jobs: list
    command: list = None  # arguments of `settle` that submit the same work


class Workload:
    """Makes the group with a given key. Its choices come only from `chance`."""

    def __init__(self, chance, key):
        self.chance = chance
        self.key = key
        self.jobs = []
        self.command = None

    def make(self, large_size):
        """A group of up to `large_size` jobs or, if that is 0, a small one of any kind."""
        if large_size:
            entries, fields = self.large(large_size)
        else:
            entries, fields = self.chance.choice([
                self.plain, self.plain, self.one_winner, self.saga, self.chain, self.atomic,
                self.batch, self.backlog, self.undoable_rows, self.everywhere, self.keyed,
                self.non_transactional, self.mapped, self.big_batch, self.alone, self.alone,
                self.staggered, self.bare, self.bare])()
            fields = fields if self.command else self._options(fields) | fields
        return Work({"key": self.key, "correlation_id": self.key, "jobs": entries, **fields},
                    self.jobs, self.command)

    def make_joining(self, target):
        """A group that may share a transaction with others of its kind."""
        entry = self._entry(target=target, manner=self._manner()) | {"batch": 4}
        return Work({"key": self.key, "correlation_id": self.key, "jobs": [entry]}, self.jobs)

    def _options(self, fields):
        """Only those that can take effect in a group with these fields."""
        soon = datetime.datetime.now(datetime.UTC) + datetime.timedelta(milliseconds=50)
        options = {"deadline": f"{self.chance.randint(10, 200)}ms", "signals": [self.key],
                   "queue": self.chance.choice(["narrow", "paced"]), "run_at": soon.isoformat(),
                   "priority": 1, "concurrency": self.chance.randint(1, 2), "rate": 100,
                   "hold_while": "SELECT random() < 0.2", "max_failures": 2, "undo_on": "request"}
        if fields.get("atomic"):
            del options["concurrency"], options["rate"]
        if fields.get("mode", "all") in ("all", "race") and fields.get("on_verdict") != "continue":
            del options["max_failures"]
        return {name: value for name, value in options.items() if self.chance.random() < 0.12}

    def _seconds(self):
        return round(self.chance.uniform(0, self.chance.choice([0.002, 0.03, 0.1])), 4)

    def _manner(self, bad=0.08):
        return self.chance.choices(["good", "deaf", "flaky", "bad"], [0.6, 0.2, 0.1, bad])[0]

    def _job(self, **traits):
        usual = {"family": self.key, "name": str(len(self.jobs)), "manner": self._manner(),
                 "target": self.chance.choice(TARGETS)}
        self.jobs.append(Job(**usual | traits))
        return self.jobs[-1]

    def _entry(self, **traits):
        if self.chance.random() < 0.15:
            traits.setdefault("manner", "tuned")
        job = self._job(**traits)
        entry = {"name": f"j{job.name}", "sql": ACT, "params": job.params(self._seconds()),
                 "target": job.target, "retry": {"backoff": "2ms"}}
        if job.after:
            entry["after"] = [f"j{index}" for index in job.after]
            distance = int(job.name) - job.after[0]
            entry["sql"] = f"SELECT act($1, ($2::int + {distance})::text, $3, $4)"
            entry["params"][1] = {"$result": f"j{job.after[0]}.act"}
        if job.undoable:
            entry["undo"] = self._undo({"$result": f"j{job.name}.act"})
        if job.timed:
            entry["timeout"] = "30ms"
        if job.manner == "tuned":
            entry["settings"] = {"chaos.tuned": "yes"}
        if job.manner == "reading":
            entry["read_only"] = True
        if job.script:
            del entry["sql"]
            entry["script"] = "SELECT act('{}', '{}', {}, '{}'); SELECT 1".format(
                *entry.pop("params"))
        return entry

    def _undo(self, name):
        manner = self.chance.choice(["undo", "undo", "flaky undo"])
        return {"sql": ACT, "params": [self.key, name, self._seconds(), manner]}

    def _some(self):
        return range(self.chance.randint(2, 5))

    def plain(self):
        kinds = [{"undoable": True}] if self.chance.random() < 0.3 else [
            {}, {}, {}, {"script": True}, {"manner": "reading"}]
        levels = ["read committed", "repeatable read", "serializable"]
        entries = [self._entry(timed=self.chance.random() < 0.15, **self.chance.choice(kinds))
                   | {"isolation": self.chance.choice(levels)} for _ in self._some()]
        return entries, {"mode": self.chance.choice(["all", "all_settled"]),
                         "on_verdict": self.chance.choice(["cancel", "continue"])}

    def one_winner(self):
        return [self._entry() for _ in self._some()], {"mode": self.chance.choice(["race", "any"])}

    def saga(self):
        entries = [self._entry(undoable=True, after=(i - 1,) if i else (),
                               manner=self._manner(bad=0.2)) for i in self._some()]
        return entries, {}

    def staggered(self):
        """Undoable jobs that only their commits put in order, for long enough to change owners."""
        entries = [self._entry(undoable=True, manner="good") for _ in range(8)]
        return entries + [self._entry(manner="bad")], {"concurrency": 2}

    def chain(self):
        entries = [self._entry(after=tuple(self.chance.sample(range(i), min(i, 2))))
                   for i in self._some()]
        return entries, {"mode": "all_settled"}

    def atomic(self):
        target = self.chance.choice(TARGETS)
        undoable = self.chance.random() < 0.3
        return [self._entry(target=target, undoable=undoable) for _ in self._some()], {
            "atomic": True}

    def _rows(self, jobs, **fields):
        return {"sql": BARE_ACT if jobs[0].bare else MUTE_ACT if jobs[0].mute else ACT,
                "each": [job.params(0) for job in jobs], "target": jobs[0].target,
                "retry": {"backoff": "2ms"}, **fields}

    def batch(self):
        target = self.chance.choice(TARGETS)
        jobs = [self._job(target=target) for _ in range(self.chance.randint(5, 20))]
        size = self.chance.choice([3, 8, "auto"])
        return [self._rows(jobs, batch=size)], {"mode": "all_settled"}

    def big_batch(self):
        traits = {"target": self.chance.choice(TARGETS), "mute": self.chance.random() < 0.7}
        jobs = [self._job(manner=self.chance.choices(["good", "flaky", "bad"], [60, 1, 1])[0],
                          **traits) for _ in range(self.chance.randint(33, 70))]
        return [self._rows(jobs, batch=32)], {"mode": self.chance.choice(["all", "all_settled"])}

    def alone(self):
        """In the home, its commit settles its group too."""
        return [self._entry(target="default")], {}

    def bare(self):
        """Enough jobs for a session to learn that they are bare inserts, and then to rely on it."""
        target = self.chance.choice(TARGETS)
        jobs = [self._job(target=target, bare=True,
                          manner=self.chance.choices(["good", "bad"], [150, 1])[0])
                for _ in range(self.chance.randint(60, 99))]
        size = self.chance.choice([1, 1, 16, "auto"])
        return [self._rows(jobs, batch=size)], {"mode": self.chance.choice(["all", "all_settled"])}

    def backlog(self):
        """More quick jobs than there are connections, so that they share flushes."""
        target = self.chance.choice(TARGETS)
        jobs = [self._job(target=target, manner=self._manner(bad=0.01))
                for _ in range(self.chance.randint(15, 40))]
        return [self._rows(jobs)], {"mode": self.chance.choice(["all", "all_settled"])}

    def undoable_rows(self):
        target = self.chance.choice(TARGETS)
        jobs = [self._job(target=target, undoable=True) for _ in range(self.chance.randint(3, 8))]
        return [self._rows(jobs, batch=3, undo=self._undo({"$param": 2}))], {}

    def everywhere(self):
        manners = [self._manner() for _ in self._some()]
        jobs = [self._job(target=target, name=str(name), manner=manner)
                for target in TARGETS for name, manner in enumerate(manners)]
        entry = self._rows(jobs[:len(manners)], targets=self.chance.choice([["d*", "r*"], TARGETS]))
        del entry["target"]
        return [entry], {"mode": "all_settled"}

    def keyed(self):
        """Groups made at about the same time share a family, and so compete for its job keys."""
        family = f"keys{int(self.key[1:]) // 40}"
        target = self.chance.choice(TARGETS)
        jobs = [self._job(family=family, name=str(name), target=target, keyed=True, manner="good")
                for name in sorted(self.chance.sample(range(12), 5))]
        entry = self._rows(jobs, key="{1}:{2}", batch=self.chance.choice([1, 3]))
        entry["each"][0][2] = self.chance.choice([0, 0.001])  # Other parameters are a conflict.
        return [entry], {"mode": "all_settled"}

    def non_transactional(self):
        entries = [self._entry(transactional=False) | {"transactional": False}
                   for _ in self._some()]
        for entry in entries:
            del entry["retry"]
        return entries, {"mode": "all_settled"}

    def _range(self, count, batch):
        target = self.chance.choice(TARGETS)
        for _ in range(count):
            self._job(target=target, manner="good")
        return {"sql": f"SELECT act('{self.key}', least($1::int, $2::int)::text, 0, 'good')",
                "range": {"from": 0, "to": count - 1, "step": 1}, "target": target, "batch": batch}

    def mapped(self):
        entry = self._range(self.chance.randint(5, 20), self.chance.choice([1, 4]))
        self.command = ["map", "-k", self.key, "--correlation-id", self.key, "-c", entry["sql"],
                        "--range", f"0..{entry['range']['to']}", "--step", 1,
                        "--batch", entry["batch"], "--target", entry["target"]]
        return [entry], {"mode": "all_settled", "concurrency": 1}

    def large(self, most):
        count = self.chance.randint(most // 4, most)
        batch = self.chance.choice([1, 16, 128, "auto"])
        if self.chance.random() < 0.5:
            traits = {"target": self.chance.choice(TARGETS),
                      self.chance.choice(["mute", "bare"]): True}
            jobs = [self._job(manner="bad" if i % 97 == 96 else "good", **traits)
                    for i in range(count)]
            entry = self._rows(jobs, batch=batch)
        else:
            entry = self._range(count, batch)
        return [entry], {"mode": "all_settled"}
