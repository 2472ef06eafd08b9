"""The pytest fixtures. Most tests need only `settle` and `db`.

    db, new_db            a fresh database on the shared server            database.Database
    other                 a second one, to be the target "other"
    where, data           runs a test twice: a target's name, and `db` or `other` to match
    daemon, start_daemon  settled, logged in as a role that is no superuser  daemon.Daemon
    settle                a connection to `daemon`                         rpc.Client
    cli, new_cli          the settle command, aimed at `daemon`            command.Command
    private               the settle command, with --database naming `db`  private.Private
    proxy, new_proxy      a fault proxy in front of the shared server      proxy.Proxy
    cluster, new_cluster  a server of the test's own, to stop or crash     cluster.Cluster
    endpoint              an HTTP server that takes webhooks               endpoint.Endpoint
    start_disconnected    a daemon whose database never comes up
    new_role              a login role without rights
    write_statements      a folder of named statements
    server, workdir       the shared server; a folder with a short path

A test fails if a daemon of its own ends unasked, does not exit with 0 on the closing SIGTERM, or
trips a sanitizer. The logs of a failed test's daemons are printed.
"""

import contextlib
import os
import tempfile
import uuid
import zlib
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from .cluster import Cluster, Server
from .command import Command
from .daemon import Daemon
from .endpoint import Endpoint
from .home import clone_home, make_home_template
from .migrations import Folder
from .private import Private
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


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(config, items):
    """In a parallel run, mixes the tests that mostly wait with those that mostly compute, so that
    no core idles. The longest, which have a timeout of their own, go first. Every worker must
    arrive at the same order."""
    if hasattr(config, "workerinput"):
        items.sort(key=lambda item: (not item.get_closest_marker("timeout"),
                                     zlib.crc32(item.nodeid.encode())))


@pytest.fixture(scope="session")
def server():
    """The server that a worker's tests share. Leave its settings alone and never stop it."""
    with contextlib.closing(Server(GIVEN_SERVER) if GIVEN_SERVER else Cluster()) as shared:
        yield shared


@pytest.fixture(scope="session")
def home_template(server):
    template = make_home_template(server)
    yield template
    template.drop()


@pytest.fixture
def workdir():
    """A folder that other Unix users can enter, with a path short enough for a socket."""
    with tempfile.TemporaryDirectory(prefix="settle-test-") as name:
        os.chmod(name, 0o755)
        yield Path(name)


@pytest.fixture
def write_statements(workdir):
    """write_statements(NAME=SQL, ...) returns the folder for a daemon's setting `statements`."""
    def write(**statements):
        folder = workdir / "statements"
        folder.mkdir(exist_ok=True)
        for name, sql in statements.items():
            (folder / f"{name}.sql").write_text(sql)
        return folder
    return write


@pytest.fixture
def new_db(server):
    """new_db() makes a further database on the shared server, without Settle's schema."""
    made = []

    def make(template=None):
        made.append(server.new_database(template))
        return made[-1]
    yield make
    # Each drop waits for a checkpoint; side by side they share one.
    with ThreadPoolExecutor(20) as pool:
        list(pool.map(lambda database: database.drop(), made))


@pytest.fixture
def db(request, new_db):
    """The database that start_daemon uses unless told otherwise.

    A test that starts daemons gets a home that is already migrated, which is quicker. For any
    other, and one that is marked `first_start` and starts its own, Settle has never been here.
    """
    names = set(request.fixturenames)
    is_first = request.node.get_closest_marker("first_start")
    if {"daemon", "settle"} & names or "start_daemon" in names and not is_first:
        return clone_home(new_db, request.getfixturevalue("home_template"))
    return new_db()


@pytest.fixture
def other(new_db):
    return new_db()


@pytest.fixture(params=["default", "other"])
def where(request):
    return request.param


@pytest.fixture
def data(where, db, other):
    """The database of the target `where`, with its effects and its journal."""
    return db if where == "default" else other


@pytest.fixture
def new_role(db):
    """new_role() returns the name of a login role, which has the same password as `db.role`."""
    with contextlib.ExitStack() as stack:
        def make():
            name = f"role_{uuid.uuid4().hex[:8]}"
            db.sql(f"CREATE ROLE {name} LOGIN PASSWORD '{db.server.password}'", admin=True)
            stack.callback(db.sql, f"DROP OWNED BY {name}; DROP ROLE {name}", admin=True)
            return name
        yield make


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


@pytest.fixture
def endpoint():
    """Use it with start_daemon(config=endpoint.section())."""
    with contextlib.closing(Endpoint()) as made:
        yield made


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
def start_disconnected(start_daemon, workdir):
    """Like start_daemon, for a daemon whose database never comes up: it answers only `info`."""
    return lambda wait="listening", **options: start_daemon(f"host={workdir}", wait, **options)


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


@pytest.fixture
def private(db, new_cli, workdir):
    return Private(new_cli(workdir / "no.sock"), db)


@pytest.fixture
def folder(workdir):
    """An empty folder of migrations, beside where `cli` runs."""
    return Folder(workdir / "db")
