"""The demo and the sandbox, which start a PostgreSQL of their own."""

import os
import re
import subprocess
from types import SimpleNamespace

import pytest

from support import BUILD, ROOT
from support.installed import install
from support.process import environment
from support.web import HttpClient

pytestmark = pytest.mark.skipif("SETTLE_TEST_SERVER" in os.environ, reason="starts its own server")


@pytest.fixture(params=["source", "installed"])
def bash(request, workdir):
    """Runs a script in the source tree as ./dev does, or beside the installed manual."""
    env = {"SETTLE_PG_BIN": os.environ.get("SETTLE_PG_BIN"), "TMPDIR": workdir, "HOME": workdir,
           "XDG_STATE_HOME": None, "PGDATABASE": "not_this_one", "PGPORT": "1"}
    if request.param == "source":
        folder = ROOT
        env["SETTLE_BUILD"] = build = workdir / "build"
        build.mkdir()
        for program in ("settle", "settled"):
            (build / program).symlink_to(BUILD / program)
    else:
        install("/usr", destdir=workdir)
        folder = workdir / "usr/share/doc/settle"
        env["PATH"] = f"{workdir}/usr/bin:{os.environ['PATH']}"

    def run(script, expect=0):
        done = subprocess.run(["bash", "-ec", script], cwd=folder, env=environment(env), text=True,
                              stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
        assert done.returncode == expect, done.stdout
        return done.stdout
    return run


def assert_nothing_is_left(workdir):
    assert list(workdir.glob("settle-sandbox.*")) == []
    assert subprocess.run(["pgrep", "-f", f"{workdir}/settle-sandbox"]).returncode == 1


def test_the_demo_ends_as_its_text_says_and_cleans_up(bash, workdir):
    assert "That is all" in bash("docs/examples/demo.sh")
    assert_nothing_is_left(workdir)


def test_the_sandbox_runs_until_it_is_stopped(bash, workdir):
    try:
        link = re.search(r"http://127.0.0.1:(\d+)/#token=(\S+)", bash("docs/examples/sandbox.sh"))
        with HttpClient(int(link[1]), SimpleNamespace(secret=link[2])) as web:
            assert web.info().caller.changes == "all"
        output = bash('eval "$(docs/examples/sandbox.sh 2>/dev/null)";'
                      'settle run -k hello -c "CREATE TABLE t AS SELECT 42" >/dev/null 2>&1;'
                      'psql -XAtc "TABLE t"')
        assert output == "42\n"
    finally:
        bash("docs/examples/sandbox.sh stop")
    assert_nothing_is_left(workdir)


def test_the_sandbox_says_so_if_postgresql_is_missing(bash, workdir):
    output = bash(f"SETTLE_PG_BIN={workdir} docs/examples/sandbox.sh", expect=1)
    assert "initdb was not found" in output
    assert_nothing_is_left(workdir)
