"""The demo and the sandbox, which start a PostgreSQL of their own."""

import os
import subprocess

import pytest

from support import BUILD, ROOT
from support.process import environment

pytestmark = pytest.mark.skipif("SETTLE_TEST_SERVER" in os.environ, reason="starts its own server")


def bash(script, workdir):
    build = workdir / "build"
    if not build.exists():
        build.mkdir()
        for program in ("settle", "settled"):
            (build / program).symlink_to(BUILD / program)
    env = environment({"SETTLE_BUILD": build, "SETTLE_PG_BIN": os.environ.get("SETTLE_PG_BIN"),
                       "TMPDIR": workdir, "PGDATABASE": "not_this_one", "PGPORT": "1"})
    done = subprocess.run(["bash", "-ec", script], cwd=ROOT, env=env, text=True,
                          stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
    assert done.returncode == 0, done.stdout
    return done.stdout


def assert_nothing_is_left(workdir):
    assert list(workdir.glob("settle-sandbox.*")) == []
    assert subprocess.run(["pgrep", "-f", f"{workdir}/settle-sandbox"]).returncode == 1


def test_the_demo_ends_as_its_text_says_and_cleans_up(workdir):
    assert "That is all" in bash("docs/examples/demo.sh", workdir)
    assert_nothing_is_left(workdir)


def test_the_sandbox_runs_until_it_is_stopped(workdir):
    try:
        bash("docs/examples/sandbox.sh", workdir)
        output = bash('eval "$(docs/examples/sandbox.sh 2>/dev/null)";'
                      'settle run -k hello -c "CREATE TABLE t AS SELECT 42" >/dev/null 2>&1;'
                      'psql -XAtc "TABLE t"', workdir)
        assert output == "42\n"
    finally:
        bash("docs/examples/sandbox.sh stop", workdir)
    assert_nothing_is_left(workdir)
