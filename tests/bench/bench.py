"""What all rounds share."""

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from support.cluster import Cluster
from support.database import Database

from .links import Link
from .rig import Trial, copy_group, empty_database, reset_effects, trial_on

RETAINED_GROUPS = 1_000_000


@dataclass
class Bench:
    """`driver` is peers.mjs, or None to leave the peers out."""

    cluster: Cluster
    generator: Path
    link: Path
    driver: Path | None
    scale: float
    large_batch: int

    def size(self, full: int) -> int:
        return max(round(full * self.scale), 2)

    @contextlib.contextmanager
    def trial(self, link: Link | None = None, **settings: object) -> Iterator[Trial]:
        with empty_database(self.cluster) as database, trial_on(
                database, self.generator, "", link.conninfo(database) if link else None,
                **settings) as trial:
            yield trial

    @cached_property
    def full_database(self) -> Database:
        """Holds copies of one group that was really run."""
        database: Database = self.cluster.new_database()
        reset_effects(database)
        with trial_on(database, self.generator) as trial:
            trial.load("alone", 1)
        copy_group(database, database.value("SELECT key FROM settle.groups"),
                   self.size(RETAINED_GROUPS) - 1, scattered=True)
        database.sql("VACUUM ANALYZE", admin=True)
        return database

    @contextlib.contextmanager
    def full_trial(self) -> Iterator[Trial]:
        reset_effects(self.full_database)
        with trial_on(self.full_database, self.generator) as trial:
            yield trial
