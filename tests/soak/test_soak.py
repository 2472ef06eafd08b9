"""The soak runs, and notices growth."""

import os

import pytest

from .run import peaks, run, still_growing


@pytest.mark.skipif("SETTLE_TEST_SERVER" in os.environ, reason="needs a server of its own")
def test_it_runs_and_measures_memory_tables_and_indexes(workdir):
    samples, groups = run(workdir, 2, samples=3)
    assert groups > 0
    for name in "daemon 2: memory", "home: progress", "home: one_group_a_key":
        assert peaks(samples)[name][2] > 0


def test_steady_growth_is_noticed_and_a_saw_is_not():
    samples = [{"leak": 10**7 + n * 10**6, "saw": 10**7 + n % 5 * 10**6} for n in range(30)]
    assert still_growing(peaks(samples)) == ["leak"]
