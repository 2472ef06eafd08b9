"""What the tests that run the real programs share. Start with fixtures.py.

    from support import group, insert

    def test_a_job_commits(settle, db):
        report = settle.submit(group("g", insert("a")))
        assert report.jobs[0].effect == "applied"
        assert db.effects() == ["a"]

Environment:
    SETTLE_BUILD        the folder that holds settled and settle (default: build/)
    SETTLE_PG_BIN       the folder that holds initdb and postgres (default: the newest installed)
    SETTLE_TEST_SERVER  a superuser's conninfo for a throwaway server that is already running;
                        the tests that need to control their server are then skipped
"""

from .daemon import target
from .groups import (APPLIED, CANCELLED, REJECTED, UNDONE, counted, fails, group, insert,
                     never_stops, outcomes, swallows_cancel, undoable, values)
from .process import BUILD, ROOT, wait_until
from .rpc import RpcError, refused

__all__ = [
    "APPLIED", "BUILD", "CANCELLED", "REJECTED", "ROOT", "UNDONE", "RpcError", "counted", "fails",
    "group", "insert", "never_stops", "outcomes", "refused", "swallows_cancel", "target",
    "undoable", "values", "wait_until",
]
