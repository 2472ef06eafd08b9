"""Libraries from the folder `preload`, which stand in for parts of libc in a test's processes."""

import atexit
import functools
import os
import shutil
import subprocess
import tempfile
from pathlib import Path


@functools.cache
def library(name):
    """In a folder that PostgreSQL's Unix user can read."""
    folder = Path(tempfile.mkdtemp(prefix=f"settle-{name}-"))
    atexit.register(shutil.rmtree, folder)
    folder.chmod(0o755)
    subprocess.run(["cc", "-shared", "-fPIC", "-D_GNU_SOURCE", "-o", folder / f"{name}.so",
                    Path(__file__).parent / f"preload/{name}.c"], check=True)
    return folder / f"{name}.so"


def preload_env(name):
    sanitizer = os.environ.get("ASAN_OPTIONS", "") + ":verify_asan_link_order=0"
    return {"LD_PRELOAD": library(name), "ASAN_OPTIONS": sanitizer}
