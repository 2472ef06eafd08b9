"""The Node.js client: packed, installed outside the checkout, and run by the suites in node/."""

import fcntl
import json
import os
import re
import shutil
import socket
import subprocess
from pathlib import Path

import pytest
from psycopg.conninfo import conninfo_to_dict

from support import ROOT
from support.database import LOCK_CLASS
from support.process import environment, spawn
from support.web import Token, make_certificate, start_listening

PACKAGE = ROOT / "lib/node"
TOOLS = PACKAGE / "node_modules"
TOKEN = Token()


def run(*command, cwd):
    done = subprocess.run(command, cwd=cwd, env=environment(), text=True,
                          stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
    assert done.returncode == 0, done.stdout


def install(project):
    project.mkdir(exist_ok=True)
    run(PACKAGE / "install-tools", cwd=project)
    run("npm", "pack", "--pack-destination", project, cwd=PACKAGE)
    (project / "package.json").write_text("{}")
    run("npm", "install", "--offline", "--no-audit", *project.glob("*.tgz"), cwd=project)
    for tool in ("pg", "@types"):
        (project / "node_modules" / tool).symlink_to(TOOLS / tool)
    shutil.copytree(Path(__file__).parent / "node", project, dirs_exist_ok=True)


@pytest.fixture(scope="session")
def project(tmp_path_factory):
    """A folder with the installed package and the suites. Parallel workers share it."""
    base = tmp_path_factory.getbasetemp()
    project = (base.parent if "PYTEST_XDIST_WORKER" in os.environ else base) / "node"
    with open(PACKAGE / "tsconfig.json") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (project / "harness.mjs").exists():
            install(project)
    return project


@pytest.fixture
def suite(project, db, workdir):
    """suite(NAME, daemon, **variables) runs node/NAME.mjs, which may kill or freeze `daemon`."""
    login = {"PGDATABASE" if name == "dbname" else f"PG{name.upper()}": value
             for name, value in conninfo_to_dict(db.conninfo).items()}

    def run_suite(name, daemon, **variables):
        ours, theirs = socket.socketpair()
        variables |= {"LOCK_CLASS": LOCK_CLASS, "NOBODY": workdir / "no.sock",
                      "CONTROL_FD": theirs.fileno()}
        with ours, theirs, open(workdir / "node.log", "w+") as log:
            node = spawn(["node", project / f"{name}.mjs"], env=environment(login | variables),
                         cwd=workdir, pass_fds=[theirs.fileno()], stdout=log, stderr=log)
            theirs.close()
            try:
                for method in ours.makefile():
                    getattr(daemon, method.strip())()
                    ours.sendall(b"\n")
                status = node.wait()
            finally:
                node.kill()
                log.seek(0)
                print(output := log.read())
        assert status == 0 and re.search(r"^\W+ pass [1-9]", output, re.MULTILINE)
    return run_suite


@pytest.mark.parametrize("transport", ["socket", "url"])
@pytest.mark.parametrize("name", ["groups", "values", "aborts", "faults"])
def test_suite(suite, start_daemon, start_disconnected, db, name, transport):
    rules = f"""{TOKEN.section} allow shop {{ tokens = {{"{TOKEN.name}"}} roles = {{"{db.role}"}}
        users = {{"{os.geteuid()}"}} owner = "shop" targets = {{"*"}} sql = true }}"""
    daemons = {"ADDRESS": start_listening(start_daemon, rules)}
    if name in ("aborts", "faults"):
        daemons["PEER"] = start_listening(start_daemon, rules)
    if name == "faults":
        daemons["CUT_OFF"] = start_listening(start_disconnected, rules)
    suite(name, daemons["ADDRESS"], SETTLE_TOKEN=TOKEN.secret,
          **{variable: getattr(daemon, transport) for variable, daemon in daemons.items()})


def test_tokens_tls_and_proxies(suite, start_daemon, workdir):
    certificate = make_certificate(workdir)
    plain = start_listening(start_daemon, TOKEN.allowed())
    secure = start_listening(start_daemon, TOKEN.allowed(), **certificate)
    suite("web", plain, ADDRESS=plain.url, PEER=secure.url, SETTLE_TOKEN=TOKEN.secret,
          CA_FILE=certificate["tls_certificate"])


def test_guards(suite, start_daemon, db):
    rights = 'owner = "shop" targets = {"*"} sql = true'
    rules = f"""{TOKEN.allowed(rights)}
        allow filing {{ roles = {{"{db.role}"}} queues = {{"filed"}} {rights} }}"""
    daemon = start_listening(start_daemon, rules)
    stranger = start_listening(start_daemon, rules.replace(TOKEN.section, Token().section))
    suite("guards", daemon, ADDRESS=daemon.url, PEER=stranger.url, SETTLE_TOKEN=TOKEN.secret)


def test_the_code_in_the_manual_runs(project, suite, daemon):
    page = (ROOT / "docs/node.md").read_text()
    checkout, filing = re.findall(r"^```js\n(.*?)^```", page, re.MULTILINE | re.DOTALL)
    assert len(checkout.splitlines()) < 15
    (project / "checkout.mjs").write_text(checkout)
    (project / "filing.mjs").write_text(
        f"export async function filing(db, settle) {{ {filing} return report; }}")
    suite("manual", daemon, ADDRESS=daemon.socket, SETTLE_SOCKET=daemon.socket)


def test_the_package_has_types_and_the_daemons_version_and_needs_nothing(project, settle):
    manifest = json.loads((project / "node_modules/settle-client/package.json").read_text())
    assert manifest["version"] == settle.info().version
    assert not {"dependencies", "peerDependencies", "optionalDependencies"} & set(manifest)
    run(TOOLS / ".bin/tsc", "--strict", "--noEmit", "--skipLibCheck", "--module", "nodenext",
        "--lib", "es2022", "typed.mts", cwd=project)
