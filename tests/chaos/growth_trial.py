"""A client of a group that grows: it also makes the table, writes to it, and amends the group."""

import time

from support.rpc import RpcError

from .checker import undo_failed
from .clients import Trial
from .growth_checker import Amendment, check_growing_round, has_finished_well


class GrowingTrial(Trial):
    def __init__(self, caller, work, chance):
        super().__init__(caller, work, chance)
        self.amendment = None

    def run(self):
        for target in self.work.targets:
            self.caller.write(target, self.work.set_up)
        super().run()

    def _check(self, seen):
        return check_growing_round(self.work, seen, self.acts, self.amendment)

    def _meddle(self):
        super()._meddle()
        for write in self.work.writes:
            self.caller.call("wait", key=self.key, limit=0,
                             timeout=f"{self.chance.randint(1, 10)}ms")
            self.caller.write(*write)
            if not self.amendment and self.chance.random() < 0.08:
                self.caller.call("pause", key=self.key, limit=0)
                self._amend()

    def _amend(self):
        """The group may have finished well meanwhile. The first submit must still replay."""
        try:
            self.caller.call("amend", group=self.work.mended, revision=1, limit=0)
        except RpcError as error:
            if error.code != "wrong_state" or not has_finished_well(
                    self.caller.whole_report(self.key)):
                raise
            return
        self.caller.switch_daemon()
        report = self.caller.call("submit", group=self.work.document, wait="accepted", limit=0)
        self.amendment = Amendment(time.time(), report.settled, report.counts.total)

    def _next_method(self):
        if has_finished_well(self.report) or undo_failed(self.report):
            return super()._next_method()
        if not self.amendment and self.chance.random() < 0.7:
            self._amend()
        return "retry"
