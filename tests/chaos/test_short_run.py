import os

import pytest

from .run import Run


@pytest.mark.skipif("SETTLE_TEST_SERVER" in os.environ, reason="needs servers of its own")
@pytest.mark.timeout(300)
def test_no_effect_is_doubled_lost_or_misreported_under_faults(workdir):
    run = Run(faults=50, jobs=3000, seed=1)
    run.execute(workdir)
    assert run.violations == [], run.summary()
    assert all(run.totals[name] for name in ("applied", "none", "undone", "aborts"))
