"""The pytest fixtures. Most tests need only `settle` and `db`.

    db, new_db            a fresh database on the shared server            database.Database
    daemon, start_daemon  settled, logged in as a role that is no superuser  daemon.Daemon
    settle                a connection to `daemon`                         rpc.Client
    cli, new_cli          the settle command, aimed at `daemon`            command.Command
    proxy, new_proxy      a fault proxy in front of the shared server      proxy.Proxy
    cluster, new_cluster  a server of the test's own, to stop or crash     cluster.Cluster
    server, workdir       the shared server; a folder with a short path

A test fails if a daemon of its own ends unasked, does not exit with 0 on the closing SIGTERM, or
trips a sanitizer. The logs of a failed test's daemons are printed.
"""

import contextlib
import os
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from .cluster import Cluster, Server
from .command import Command
from .daemon import Daemon
from .proxy import Proxy

GIVEN_SERVER = os.environ.get("SETTLE_TEST_SERVER")
LOGS = pytest.StashKey()
LOG_TAIL = 12000


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport(item):
    report = (yield).get_result()
    if report.failed:
        for title, read in item.stash.get(LOGS, {}).items():
            report.sections.append((title, read()[-LOG_TAIL:]))


@pytest.fixture(scope="session")
def server():
    """The server that a worker's tests share. Leave its settings alone and never stop it."""
    with contextlib.closing(Server(GIVEN_SERVER) if GIVEN_SERVER else Cluster()) as shared:
        yield shared


@pytest.fixture
def workdir():
    """A folder that other Unix users can enter, with a path short enough for a socket."""
    with tempfile.TemporaryDirectory(prefix="settle-test-") as name:
        os.chmod(name, 0o755)
        yield Path(name)


@pytest.fixture
def new_db(server):
    """new_db() makes a further database on the shared server, such as a second target."""
    made = []

    def make():
        made.append(server.new_database())
        return made[-1]
    yield make
    # Each drop waits for a checkpoint; side by side they share one.
    with ThreadPoolExecutor(20) as pool:
        list(pool.map(lambda database: database.drop(), made))


@pytest.fixture
def db(new_db):
    """The database that start_daemon uses unless told otherwise."""
    return new_db()


@pytest.fixture
def new_cluster():
    """new_cluster(...) starts a Cluster; make its databases with its new_database()."""
    with contextlib.ExitStack() as stack:
        def make(**options):
            if GIVEN_SERVER:
                pytest.skip("needs a server of its own")
            return stack.enter_context(contextlib.closing(Cluster(**options)))
        yield make


@pytest.fixture
def cluster(new_cluster):
    return new_cluster()


@pytest.fixture
def new_proxy(server):
    """new_proxy(cluster) starts a Proxy, by default for the shared server."""
    with contextlib.ExitStack() as stack:
        yield lambda to=server: stack.enter_context(contextlib.closing(Proxy(to)))


@pytest.fixture
def proxy(new_proxy):
    """Use it with start_daemon(proxy.conninfo(db))."""
    return new_proxy()


# It names the factories only so that daemons are stopped before what they are connected to.
@pytest.fixture
def start_daemon(request, workdir, new_db, new_cluster, new_proxy):
    """start_daemon(conninfo=db.conninfo, wait="healthy", ...) starts and returns a Daemon.

        start_daemon(connections=2, lease="1s", config='queue q { concurrency = 1 }')
        start_daemon(config=target("other", new_db().conninfo))
        assert start_daemon("nonsense", wait=None).wait_for_exit() != 0

    Settings have the product's defaults, except for a short drain_timeout.
    """
    logs = request.node.stash[LOGS] = {}

    def close(daemon, title):
        try:
            daemon.close()
        finally:
            log = daemon.log()
            logs[title] = lambda: log

    with contextlib.ExitStack() as stack:
        def start(conninfo=None, wait="healthy", **options):
            if conninfo is None:
                conninfo = request.getfixturevalue("db").conninfo
            name = f"daemon{len(logs) + 1}"
            daemon = Daemon(workdir / name, conninfo, **options)
            logs[f"log of {name}"] = daemon.log
            stack.callback(close, daemon, f"log of {name}")
            return daemon.start(wait)
        yield start


@pytest.fixture
def daemon(start_daemon):
    return start_daemon()


@pytest.fixture
def settle(daemon):
    return daemon.client()


@pytest.fixture
def new_cli(workdir):
    """new_cli(daemon.socket) makes a Command that runs in `workdir`."""
    with contextlib.ExitStack() as stack:
        yield lambda socket: stack.enter_context(contextlib.closing(Command(socket, workdir)))


@pytest.fixture
def cli(daemon, new_cli):
    return new_cli(daemon.socket)
