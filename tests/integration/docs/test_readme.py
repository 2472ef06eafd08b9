"""The README's examples, as they are written there, and the links of the manual."""

import re

import pytest

from support import ROOT
from support.migrations import seem_empty
from .shell import without_times

README = (ROOT / "README.md").read_text()
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def test_the_examples_do_what_the_readme_says(sh, db, folder):
    seem_empty(db)
    folder.add({"migrations/1_first.sql": "SELECT effect('migrated')"})
    blocks = re.findall(r"```(sh|console)\n(.*?)```", README, re.S)
    assert [kind for kind, _ in blocks] == ["sh", "sh", "console", "sh", "sh", "sh"]
    output = ""
    for kind, text in blocks:
        if kind == "sh":
            output += sh("set -e\n" + text)
        else:
            command, shown = re.split(r"(?<!\\)\n", text.removeprefix("$ "), maxsplit=1)
            assert without_times(sh(command, expect=3)) == without_times(shown)
    assert "req-7f3a/0" in output and db.effects() == ["migrated"]
    assert db.sql("SELECT customer, amount FROM charges ORDER BY id") == [(7, 20), (8, 5), (9, 13)]


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_somewhere_and_every_page_is_listed(page):
    assert page.name == "README.md" or f"(docs/{page.name})" in README
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"
