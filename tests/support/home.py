"""Homes that are copied from a template, to save each test the time that migrating takes.

test_home.py checks that such a copy has what a first start leaves.
"""

import contextlib
import tempfile
from pathlib import Path

from .daemon import Daemon

# Only a daemon that has run writes to the other tables.
FILLED_BY_MIGRATIONS = {"settle.migration", "settle.identity", "settle.installation",
                        "settle.history_schema"}

# Without this, all homes would be one installation, and each would know that it is a copy.
NEW_IDENTITY = """
UPDATE settle.identity SET mark = gen_random_uuid(), place = settle.place();
UPDATE settle.installation SET id = gen_random_uuid(), place = settle.place()
"""


def make_home_template(server):
    """A database that the daemon under test has migrated, with no other trace of that daemon."""
    template = server.new_database()
    with tempfile.TemporaryDirectory(prefix="settle-test-") as folder:
        with contextlib.closing(Daemon(Path(folder) / "daemon", template.conninfo)) as daemon:
            daemon.start()
    template.sql("TRUNCATE " + ", ".join(set(template.settle_tables()) - FILLED_BY_MIGRATIONS))
    template.disconnect()
    return template


def clone_home(new_db, template):
    home = new_db(template)
    home.sql(NEW_IDENTITY)
    return home
