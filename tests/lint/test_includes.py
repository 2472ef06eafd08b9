"""The check on the direction of includes passes this tree, and can fail."""

import subprocess

import pytest

from support import ROOT


def check(root):
    return subprocess.run([ROOT / "tests/lint/includes", root], capture_output=True, text=True)


def test_includes_go_one_way():
    done = check(ROOT)
    assert (done.returncode, done.stdout) == (0, "")


@pytest.mark.parametrize("module, header, complaint", [
    ("daemon/core", '"json/write.h"', "core may not include json"),
    ("daemon/core", "<libpq-fe.h>", "core may not include libpq"),
    ("daemon/pg", '"exec/exec.h"', "pg may not include exec"),
    ("lib/model", '"core/core.h"', "model may not include core"),
    ("lib/protocol", "<yajl/yajl_parse.h>", "protocol may not include yajl"),
    ("lib/base", '"../model/spec.h"', "relative path"),
    ("daemon/misc", "<stdio.h>", "no rule for misc"),
    ("daemon/runner", '"calls/call.h"', "runner may not include calls"),
    ("daemon/calls", '"runner/state.h"', "private to runner"),
    ("daemon/cli/base", '"cli/flow/submit.h"', "cli/base may not include cli/flow"),
])
def test_an_include_against_the_direction_is_named(tmp_path, module, header, complaint):
    for folder in ("lib", "daemon", module):
        (tmp_path / folder).mkdir(parents=True)
    (tmp_path / module / "file.c").write_text(f"#include {header}\n")
    done = check(tmp_path)
    assert done.returncode != 0
    assert done.stdout.startswith(f"{module}/file.c:1: ") and complaint in done.stdout
