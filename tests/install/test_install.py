"""What `cmake --install` gives an operator. tests/container/systemd tries the package."""

import contextlib
import os
import re
import shutil

import pytest

from support.daemon import Daemon
from support.installed import install, output
from support.process import ROOT
from support.rpc import parse


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    """A DESTDIR, installed into as a distribution would."""
    folder = tmp_path_factory.mktemp("root")
    install("/usr", destdir=folder)
    return folder


@pytest.mark.timeout(300)
def test_a_clone_builds_installs_and_runs_a_group_without_its_source(workdir, db):
    if not (ROOT / ".git").exists():
        pytest.skip("this source is no git checkout")
    clone = workdir / "clone"
    output("git", "clone", "--depth=1", ROOT.as_uri(), clone)
    output("cmake", "-S", clone, "-B", clone / "build", "-DCMAKE_BUILD_TYPE=None")
    output("cmake", "--build", clone / "build", "--parallel", os.cpu_count())
    install("/opt/settle", destdir=workdir, build=clone / "build")
    shutil.rmtree(clone)

    programs = workdir / "opt/settle/bin"
    with contextlib.closing(Daemon(workdir / "daemon", db.conninfo)) as daemon:
        daemon.command[0] = programs / "settled"
        daemon.start()
        command = [programs / "settle", "run", "--socket", daemon.socket, "--json", "-k", "g",
                   "-c", "SELECT effect('a')", "-c", "SELECT effect('b')"]
        assert [parse(output(*command, cwd="/")).replayed for _ in range(2)] == [False, True]
    assert db.effects() == ["a", "b"]


def test_the_command_finds_its_private_daemon_also_through_a_link(root, workdir, db):
    (workdir / "settle").symlink_to(root / "usr/bin/settle")
    output(workdir / "settle", "run", "--database", db.conninfo, "-k", "g",
           "-c", "SELECT effect('a')", cwd="/")
    assert db.effects() == ["a"]


def test_the_unit_names_the_installed_files_and_not_the_destdir(root):
    unit = (root / "lib/systemd/system/settled.service").read_text()
    assert "\nExecStart=/usr/bin/settled --config /etc/settle/settled.conf\n" in unit
    output(root / "usr/bin/settled", "--check", "--config", root / "etc/settle/settled.conf")


def test_installing_again_keeps_the_configuration(workdir):
    install(workdir)
    config = workdir / "etc/settle/settled.conf"
    config.write_text("connections = 3\n")
    install(workdir)
    assert config.read_text() == "connections = 3\n"
    assert f"--config {config}\n" in (workdir / "lib/systemd/system/settled.service").read_text()


def test_the_service_is_exposed_no_more_than_1_5(root):
    verdict = output("systemd-analyze", "security", "--offline=true",
                     root / "lib/systemd/system/settled.service")
    assert float(re.search(r"exposure level for settled.service: ([\d.]+)", verdict)[1]) <= 1.5


def test_the_stop_timeout_leaves_time_to_drain_and_cancel(root):
    sample = (root / "etc/settle/settled.conf").read_text()
    needed = sum(int(re.search(rf'{name} = "(\d+)s"', sample)[1])
                 for name in ("drain_timeout", "cancel_grace")) + 6
    unit = (root / "lib/systemd/system/settled.service").read_text()
    assert int(re.search(r"TimeoutStopSec=(\d+)s", unit)[1]) > needed


def test_the_library_exports_what_its_header_declares_and_the_manual_names(root):
    declared = set(re.findall(r"^SETTLE_API [^(]*?(\w+)\(",
                              (root / "usr/include/settle.h").read_text(), re.MULTILINE))
    [library] = root.glob("usr/**/libsettle.so")
    exported = output("nm", "--dynamic", "--defined-only", "--just-symbols", library).split()
    assert "settle_call" in declared
    assert set(exported) == declared
    assert set(re.findall(r"`(settle_\w+)\(", (ROOT / "docs/clients.md").read_text())) == declared
