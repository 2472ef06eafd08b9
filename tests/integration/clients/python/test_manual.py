"""The code of docs/python.md, run as written; and the wheel, installed outside the checkout."""

import re
import shutil
import subprocess
import sys
import zipfile
from decimal import Decimal

from support import APPLIED, BUILD, CANCELLED, ROOT, group, insert
from support.process import TIMEOUT_S, environment

from . import PROJECT
from .clients import by_socket, outcomes

PAGE = ROOT / "docs" / "python.md"
SHOP = """CREATE TABLE charges (order_id int, amount numeric);
          CREATE TABLE stock AS SELECT 'tea' AS item, 1 AS count;
          CREATE TABLE orders (id int); CREATE TABLE shipments (order_id int)"""
ORDERS = """
import asyncio, decimal, settle as package, sys
assert package.__file__.startswith(sys.prefix)
for order in 1, 1, 2:
    print(asyncio.run(checkout(order, "tea", decimal.Decimal("19.90"))))
print(package.Settle().wait("order-1").counts.applied)
"""


def code_of(function):
    [code] = [block for block in re.findall(r"```python\n(.*?)```", PAGE.read_text(), re.DOTALL)
              if f"def {function}(" in block]
    return code


def example(function):
    exec(code_of(function), names := {})
    return names[function]


def output_of(*command, cwd, variables=None):
    env = environment({"PYTHONPATH": None} | (variables or {}))
    done = subprocess.run(command, cwd=cwd, env=env, capture_output=True, text=True,
                          timeout=TIMEOUT_S)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@by_socket
def test_the_installed_wheel_runs_the_checkout_handler(site, db, workdir):
    shutil.copytree(PROJECT, workdir / "source")
    output_of(sys.executable, "-m", "build", "--wheel", "--no-isolation", "--outdir", ".", "source",
              cwd=workdir)
    shutil.rmtree(workdir / "source")
    [wheel] = workdir.glob("*.whl")
    version = output_of(BUILD / "settle", "--version", cwd=workdir).split()[1]
    with zipfile.ZipFile(wheel) as files:
        assert "settle/py.typed" in files.namelist()
        assert b"Requires-Dist" not in files.read(f"settle-{version}.dist-info/METADATA")
    python = workdir / "venv" / "bin" / "python"
    output_of(sys.executable, "-m", "venv", "--without-pip", "venv", cwd=workdir)
    output_of(sys.executable, "-m", "pip", "--isolated", "--python", python, "install",
              "--no-index", "--no-cache-dir", "--no-compile", wheel, cwd=workdir)

    db.sql(SHOP)
    handler = code_of("checkout")
    assert len(handler[handler.index("async def"):].splitlines()) < 15
    assert output_of(python, "-Ic", handler + ORDERS, cwd=workdir,
                     variables=site.variables(site.address)).splitlines() == [
        *["(201, {'amount': Decimal('19.90')})"] * 2, "(409, {'still_applied': []})", "2"]
    assert db.sql("SELECT * FROM charges") == [(1, Decimal("19.90"))]


def test_the_other_examples(site, db, loop):
    db.sql(SHOP)
    with db.connect() as connection:
        assert example("place")(site.blocking(), connection, 7).jobs[0].rows == [{"order_id": 7}]
    work = group("g", insert("a"), insert("b", lock=1), concurrency=1)
    with db.hold_lock(1):
        site.blocking().call("submit", {"group": work, "wait": "accepted"})
        db.wait_for_waiter(1)
        report = loop.finish(example("run_briefly")(site.asyncio(), work, 0.05))
    assert outcomes(report) == [APPLIED, CANCELLED]
