"""A test that takes `site` runs on each transport, and one that takes `client` on each client.

The marks in clients.py choose otherwise.
"""

import contextlib
import os

import pytest

from settle import AsyncSettle, Settle
from support.home import clone_home
from support.web import EVERYTHING, Token, start_listening

from .clients import AsBlocking, Loop
from .relay import Relay


def pytest_generate_tests(metafunc):
    if any("transport" in mark.args[0] for mark in metafunc.definition.iter_markers("parametrize")):
        return
    if "kind" in metafunc.fixturenames:
        metafunc.parametrize("kind, transport", [("blocking", "http"), ("asyncio", "socket")])
    elif "transport" in metafunc.fixturenames:
        metafunc.parametrize("transport", ["socket", "http"])


class Site:
    """A daemon, its `address` on the test's transport, and an rpc.Client of it: `admin`."""

    def __init__(self, start_daemon, db, transport, loop, stack, token, **settings):
        self._shared = start_daemon, db, transport, loop, stack, token
        self._loop, self._stack, self.token = loop, stack, token.secret
        rule = f'roles = {{"{db.role}"}} users = {{"{os.geteuid()}"}} owner = "shop" {EVERYTHING}'
        self.daemon = start_listening(start_daemon, token.allowed(rule), **settings)
        self.address = self.daemon.url if transport == "http" else str(self.daemon.socket)
        self.admin = self.daemon.client()

    def start_peer(self, **settings):
        return Site(*self._shared, **settings)

    def variables(self, address):
        if "://" in address:
            return {"SETTLE_URL": address, "SETTLE_TOKEN": self.token}
        return {"SETTLE_SOCKET": address}

    def blocking(self, *addresses, **options):
        return self._stack.enter_context(self._new(Settle, addresses, options))

    def asyncio(self, *addresses, **options):
        client = self._new(AsyncSettle, addresses, options)
        self._stack.callback(lambda: self._loop.finish(client.close()))
        return client

    def _new(self, kind, addresses, options):
        return kind(*addresses or [self.address], **{"token": self.token} | options)


@pytest.fixture
def loop():
    with contextlib.closing(Loop()) as made:
        yield made


@pytest.fixture
def db(new_db, home_template):
    """A home that is already migrated, as for the fixture `daemon`."""
    return clone_home(new_db, home_template)


@pytest.fixture
def site(start_daemon, db, transport, loop):
    with contextlib.ExitStack() as stack:
        yield Site(start_daemon, db, transport, loop, stack, Token())


@pytest.fixture
def relay(site, workdir):
    with contextlib.closing(Relay(site.address, workdir / "relay.sock")) as made:
        yield made


@pytest.fixture
def new_client(kind, site, loop):
    if kind == "blocking":
        return site.blocking
    return lambda *addresses, **options: AsBlocking(site.asyncio(*addresses, **options), loop)


@pytest.fixture
def client(new_client):
    return new_client()
