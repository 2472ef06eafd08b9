import contextlib

import pytest

from support.browser import Browser
from support.web import Token, start_listening


@pytest.fixture
def token():
    return Token("oncall")


@pytest.fixture
def browser():
    with contextlib.closing(Browser()) as made:
        yield made
        assert made.complaints() == []


@pytest.fixture
def site(start_daemon, token):
    return start_listening(start_daemon, token.allowed())


@pytest.fixture
def page(site, browser, token):
    """A browser that is signed in to `site` as an admin."""
    browser.sign_in(site.url, token)
    return browser
