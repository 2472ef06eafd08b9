"""Runs the chosen rows, round after round, and prints the table. tests/bench/run calls it."""

import argparse
import os
import re
import sys
from pathlib import Path

from support.cluster import Cluster

from .bench import Bench
from .comparisons import BATCH
from .figures import Table, number
from .rig import WrongResult, durable_cluster
from .rows import ROWS, Round


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="./dev bench", formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,
        description="Measures Settle beside graphile-worker, pg-boss and pgbench.",
        epilog="rows:\n" + "\n".join(f"  {name:10}{row.__doc__}" for name, row in ROWS.items()))
    parser.add_argument("rows", nargs="*", metavar="ROW", help="default: all")
    parser.add_argument("--rounds", type=int, default=5, metavar="N", help="default: 5")
    parser.add_argument("--no-peers", action="store_true",
                        help="leave out graphile-worker and pg-boss")
    parser.add_argument("--build", metavar="DIR", help="measure the settled in DIR, as it is")
    parser.add_argument("--scale", type=float, default=1, metavar="X",
                        help="multiply every size by X")
    parser.add_argument("--large-batch", type=int, default=BATCH, metavar="N",
                        help=f"jobs a transaction in range, each and limited (default: {BATCH})")
    parser.add_argument("--generator", type=Path, help=argparse.SUPPRESS)
    parser.add_argument("--link", type=Path, help=argparse.SUPPRESS)
    parser.add_argument("--driver", type=Path, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    for name in arguments.rows:
        if name not in ROWS:
            parser.error(f"there is no row {name!r}: choose from {', '.join(ROWS)}")
    return arguments


def machine(cluster: Cluster) -> str:
    models = re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    [(version, fsync, commit)] = cluster.sql(
        "SELECT current_setting('server_version'), current_setting('fsync'),"
        " current_setting('synchronous_commit')")
    return (f"{len(os.sched_getaffinity(0))} cores ({(models or [os.uname().machine])[0]}); "
            f"PostgreSQL {version.split()[0]}, fsync {fsync}, synchronous_commit {commit}")


def main() -> None:
    arguments = parse_arguments()
    table = Table()
    with durable_cluster() as cluster:
        bench = Bench(cluster, arguments.generator, arguments.link, arguments.driver,
                      arguments.scale, arguments.large_batch)
        for count in range(1, arguments.rounds + 1):
            this_round = Round(bench)
            for name in arguments.rows or ROWS:
                figures = ROWS[name](this_round)
                table.add(f"{name}: {ROWS[name].__doc__}", figures)
                print(f"round {count}, {name}:", *(number(figure.value) for figure in figures),
                      file=sys.stderr)
        print(f"\n{machine(cluster)}; rounds: {arguments.rounds}\n\n{table}\n")
    print("Every effect was there exactly once.")


try:
    main()
except WrongResult as error:
    sys.exit(f"bench: {error}")
