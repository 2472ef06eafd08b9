"""./dev chaos"""

import argparse
import random
import shutil
import sys
import tempfile
import time
from pathlib import Path

from .growth_workload import KINDS
from .run import Run


def main():
    parser = argparse.ArgumentParser(
        prog="./dev chaos", description="Runs jobs under random faults and checks every report.")
    parser.add_argument("--faults", type=int, default=1000, help="at least this many (1000)")
    parser.add_argument("--jobs", type=int, default=100000, help="at least this many (100000)")
    parser.add_argument("--seed", type=int, default=random.randrange(10**6), help="(random)")
    parser.add_argument("--keep", action="store_true", help="keep the logs of a good run too")
    options = parser.parse_args()

    folder = Path(tempfile.mkdtemp(prefix="settle-chaos-"))
    print(f"seed {options.seed}; the logs are in {folder}, and stay if the run fails")
    began = shown = time.monotonic()

    def progress(run):
        nonlocal shown
        if time.monotonic() - shown >= 10:
            shown = time.monotonic()
            print(f"{shown - began:4.0f} s  {run.summary()}", flush=True)

    run = Run(options.faults, options.jobs, options.seed)
    run.execute(folder, progress)
    for kind, text in run.violations[:50]:
        print(f"{kind}: {text}")
    print("faults:", ", ".join(f"{count} {name}" for name, count in run.faults.most_common()))
    print("effects:", ", ".join(f"{run.totals[name]} {name}"
                                for name in ("applied", "none", "undone", "unknown")))
    print("groups that grew:", ", ".join(f"{run.totals[kind]} by {kind}" for kind in KINDS))
    print(f"in the home: {run.totals['joint']} joint transactions, {run.totals['merged']} merged"
          f" inserts, about {run.totals['settled in commit']} groups settled by their last commit")
    print(f"the folder of migrations grew to {run.totals['migrations']} files")
    print(f"clients: {run.totals['aborts']} aborts, {run.totals['amendments']} amendments,"
          f" {run.totals['rounds'] - run.totals['groups']} retries and undos")
    print(f"{run.summary()} (seed {options.seed}, {time.monotonic() - began:.0f} s)")
    if run.violations:
        return 1
    if not options.keep:
        shutil.rmtree(folder)
    return 0


sys.exit(main())
