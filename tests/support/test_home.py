"""A home that is copied from the template can stand in for one that a daemon has migrated."""

import re

import pytest

from .home import FILLED_BY_MIGRATIONS, clone_home
from .process import ROOT

pytestmark = pytest.mark.first_start

UUID = r"\w{8}(?:-\w{4}){3}-\w{12}"
TIME = r"\d{4}-\d\d-\d\d \d\d:\d\d:[\d.]+"


def first_rows(db):
    return "\n".join(row for table in sorted(FILLED_BY_MIGRATIONS)
                     for row in db.column(f"SELECT t::text FROM {table} t ORDER BY 1"))


def test_the_template_keeps_every_table_that_a_migration_fills():
    text = "".join(path.read_text() for path in ROOT.glob("migrations/*/*.sql"))
    filled = set(re.findall(r"^INSERT INTO (settle\.\w+)", text, re.M))
    assert filled | {"settle.migration"} == FILLED_BY_MIGRATIONS


def test_a_copy_has_what_a_first_start_leaves(start_daemon, db, new_db, home_template):
    def comparable(home):
        return re.sub(f"{UUID}|{TIME}|{home.value('SELECT settle.place()')}", "", first_rows(home))

    start_daemon()
    assert comparable(clone_home(new_db, home_template)) == comparable(db)


def test_two_copies_share_no_id(new_db, home_template):
    first, second = (set(re.findall(UUID, first_rows(clone_home(new_db, home_template))))
                     for _ in range(2))
    assert first and not first & second
