"""./dev soak"""

import argparse
import sys
import tempfile
from pathlib import Path

from .run import SLACK_BYTES, peaks, run, still_growing


def main():
    parser = argparse.ArgumentParser(
        prog="./dev soak", description="Checks that memory, tables and indexes level off.")
    parser.add_argument("--minutes", type=float, default=30, help="(30)")
    minutes = parser.parse_args().minutes
    with tempfile.TemporaryDirectory(prefix="settle-soak-") as folder:
        samples, groups = run(Path(folder), minutes * 60)
    found = peaks(samples)
    print(f"{groups:,} groups in {minutes:g} minutes. Peaks in each third, in KiB:")
    for name, sizes in sorted(found.items()):
        if max(sizes) > SLACK_BYTES:
            print(f"  {name:44}" + "".join(f"{size // 1024:>9,}" for size in sizes))
    growing = still_growing(found)
    print(f"Still growing: {', '.join(growing)}." if growing else "All have levelled off.")
    return 1 if growing else 0


sys.exit(main())
