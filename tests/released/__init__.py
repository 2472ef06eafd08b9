"""What each released version wrote to its databases, which all later code must be able to open.

A folder holds one version's `home.sql` and `other.sql` (a second target), and `manifest.json`: the
groups, their reports at that moment, and the digests of the migrations. docs/testing.md says how to
make one.
"""

import hashlib
from pathlib import Path

from support import ROOT

HERE = Path(__file__).parent


def migration_digests() -> dict[str, str]:
    return {str(path.relative_to(ROOT)): hashlib.sha256(path.read_bytes()).hexdigest()
            for path in sorted(ROOT.glob("migrations/*/*.sql"))}
