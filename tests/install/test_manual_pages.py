"""The manual pages and the bash completion keep in step with the programs."""

import gzip
import re

import pytest

from support.installed import output
from support.process import BUILD, ROOT

COMPLETE = """
    source "$1"
    COMP_WORDS=("${@:2}")
    COMP_CWORD=$((${#COMP_WORDS[@]} - 1))
    _settle "$2" "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"
    echo "${COMPREPLY[@]}"
"""


def flags_of(program, *command):
    text = output(BUILD / program, *command, "--help")
    return set(re.findall(r"^  (?:-\w, |    )?(--[a-z-]+)", text, re.MULTILINE))


def bold_words(page):
    """Read from the page as it was built, so that markup which scdoc misreads shows."""
    roff = gzip.decompress((BUILD / "systemd" / f"{page}.gz").read_bytes()).decode()
    return set(" ".join(re.findall(r"\\fB(.*?)\\fR", roff.replace("\\-", "-"))).split())


def flags_in(page):
    return {word for word in bold_words(page) if word.startswith("--")}


def completions(*words):
    return set(output("bash", "-c", COMPLETE, "bash", ROOT / "systemd/settle.bash",
                      BUILD / "settle", *words).split())


def commands_of(*command):
    text = output(BUILD / "settle", *command, "--help")
    listed = text.partition("\nCommands")[2].partition("\n\n")[0]
    return {line.split()[0] for line in listed.splitlines()[1:]}


@pytest.fixture(scope="module")
def commands():
    names = commands_of()
    assert {"run", "map", "info"} < names
    return names


def test_settle_1_names_every_command_and_just_the_flags_there_are(commands):
    assert (commands | commands_of("schedule")) - bold_words("settle.1") == set()
    assert flags_in("settle.1") == set().union(
        *(flags_of("settle", name) for name in commands),
        *(flags_of("settle", "schedule", name) for name in commands_of("schedule")))


def test_settled_8_names_just_the_flags_there_are():
    assert "--config" in flags_of("settled")
    assert flags_in("settled.8") == flags_of("settled")


def test_settled_conf_5_names_every_setting_and_section():
    texts = output(BUILD / "settled", "--defaults") + (ROOT / "systemd/settled.conf").read_text()
    names = set(re.findall(r"^#? *(\w+)(?: \w+ \{| = )", texts, re.MULTILINE))
    assert {"lease", "allow", "reserve"} < names
    assert names - bold_words("settled.conf.5") == set()


def test_completion_offers_every_command_and_its_flags(commands):
    assert completions("") == commands
    assert completions("--socket", "path", "rec") == {"reconcile"}
    for name in commands:
        assert completions(name, "--") == flags_of("settle", name)
    assert completions("schedule", "") == commands_of("schedule")
    assert completions("schedule", "run", "--") == flags_of("settle", "schedule", "run")


def test_completion_offers_a_flags_choices_and_leaves_files_to_the_shell():
    assert completions("run", "--mode", "a") == {"all", "all_settled", "any"}
    assert completions("map", "--csv", "") == set()
    assert completions("run", "") == set()
