"""The check for circles of calls can fail."""

import json
import subprocess

import pytest

from support import ROOT


@pytest.mark.parametrize("folder, files, passes", [
    ("daemon/runner", 3, True), ("daemon/runner", 4, False), ("daemon/exec", 4, True)])
def test_a_circle_of_more_than_three_files_is_named(tmp_path, folder, files, passes):
    units = []
    for n in range(files):
        source = f"void f{(n + 1) % files}(void); void f{n}(void) {{ f{(n + 1) % files}(); }}"
        command = f"cc -o {n}.o -c -x c -"
        subprocess.run(command.split(), input=source, text=True, cwd=tmp_path, check=True)
        units.append({"file": str(ROOT / folder / f"{n}.c"), "command": command})
    (tmp_path / "compile_commands.json").write_text(json.dumps(units))
    done = subprocess.run([ROOT / "tests/lint/circles", tmp_path], capture_output=True, text=True)
    assert (done.returncode == 0) == passes
    assert (f"{folder}/0.c -> 1.c" in done.stdout) != passes
