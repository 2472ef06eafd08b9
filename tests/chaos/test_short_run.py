import os

import pytest

from .growth_workload import KINDS
from .run import Run


@pytest.mark.skipif("SETTLE_TEST_SERVER" in os.environ, reason="needs servers of its own")
@pytest.mark.timeout(300)
def test_no_effect_is_doubled_lost_or_misreported_under_faults(workdir):
    run = Run(faults=50, jobs=3000, seed=1)
    run.execute(workdir)
    assert run.violations == [], run.summary()
    wanted = ("applied", "none", "undone", "aborts", "amendments", "migrations", *KINDS)
    assert [name for name in wanted if not run.totals[name]] == []
