"""Runs the commands of docs/tutorial.md, and compares their output with what the page shows."""

import re

from support import ROOT
from .shell import without_times

COMMAND = re.compile(r"^\$ ((?:.*\\\n)*.*\n)", re.M)
DATE = r"\d{4}-\d\d-\d\d \d\d:\d\d:\d\d UTC"
# A command that is slow on a loaded machine reports its progress.
PROGRESS = r"(?m)^settle: \d+%, .*\n"


def comparable(output):
    return without_times(re.sub(DATE, "DATE", re.sub(PROGRESS, "", output)).rstrip())


def test_each_command_prints_what_the_tutorial_shows(sh, db):
    for block in re.findall(r"```console\n(.*?)```", (ROOT / "docs/tutorial.md").read_text(), re.S):
        # Where an exit status matters, the page shows it with `echo $?`.
        output = sh("".join(COMMAND.findall(block)) + "true")
        assert comparable(output) == comparable(COMMAND.sub("", block))
    assert db.value("SELECT sum(points) FROM accounts") == 50_000 * 10 + 990 + 50
