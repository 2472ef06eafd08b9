"""The benchmark runs, and notices wrong effects. No figure is judged here."""

import sys

import pytest

from support.installed import output
from support.process import BUILD, ROOT

from .figures import Figure, Table, Target, percentile
from .rig import WrongResult, check_effects, reset_effects
from .rows import ROWS


@pytest.mark.timeout(400)
def test_every_row_runs_at_a_tiny_size():
    printed = output(sys.executable, "-m", "bench", "--rounds=1", "--scale=0.001", "--generator",
                     BUILD / "bench_load", "--link", BUILD / "bench_link",
                     env={"SETTLE_BUILD": BUILD}, cwd=ROOT / "tests")
    assert "fsync on, synchronous_commit on" in printed
    assert [name for name in ROWS if f"\n{name}: " not in printed] == []


@pytest.mark.parametrize("effects", [[1, 2], [1, 2, -1, 2], [1, 1, -1], [1, 3, -1], [1, 0, -1]])
def test_a_lost_doubled_or_strange_effect_is_noticed(db, effects):
    reset_effects(db)
    db.sql("INSERT INTO effect(n) SELECT unnest(%s::int[])", effects)
    with pytest.raises(WrongResult):
        check_effects(db, jobs=2, groups=1)


def test_the_median_is_what_meets_or_misses_a_target():
    table = Table()
    for value in (1, 30, 2):
        table.add("row", [Figure("ratio", value, Target(3, at_least=True)),
                          Figure("ms", value, Target(3))])
    assert [" ".join(line.split()) for line in str(table).splitlines()[2:]] == [
        "ratio 2 1 - 30 >= 3 MISSED", "ms 2 1 - 30 <= 3 met"]
    assert percentile(list(range(200, 0, -1)), 99) == 198
