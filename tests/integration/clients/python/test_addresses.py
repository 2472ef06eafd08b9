"""Options and variables that are refused before any connection is made."""

import traceback

import pytest

from settle import Settle, SettleError

from .clients import raises

SECRET = "not-for-logs"


@pytest.fixture(autouse=True)
def no_variables(monkeypatch):
    for name in "URL", "SOCKET", "TOKEN", "TOKEN_FILE", "CA_FILE", "PLAIN_HTTP":
        monkeypatch.delenv(f"SETTLE_{name}", raising=False)


def test_bad_options_are_refused_without_showing_the_token(workdir):
    for url, options in [
        ("http://settle.invalid", {"token": SECRET}),
        ("http://127.0.0.1.invalid", {"token": SECRET}),
        (f"https://me:{SECRET}@localhost", {"token": "t"}),
        (f"https://localhost?token={SECRET}", {"token": "t"}),
        (f"https://localhost:{SECRET}", {"token": "t"}),
        ("ftp://localhost", {"token": SECRET}),
        ("https://localhost", {}),
        ("https://localhost", {"token": f"{SECRET}\r\nX: y"}),
        ("https://localhost", {"token_file": workdir / SECRET}),
        ("https://localhost", {"token": SECRET, "ca_file": workdir / "none"}),
        ("https://localhost", {"token": SECRET, "silence": 0}),
    ]:
        with raises(SettleError, "invalid") as caught:
            Settle(url, **options)
        assert SECRET not in "".join(traceback.format_exception(caught.value))


def test_the_environment_is_used_unless_it_is_ambiguous(monkeypatch):
    assert repr(Settle()) == "Settle('/run/settle/settle.sock')"
    monkeypatch.setenv("SETTLE_URL", "http://settle.invalid")
    monkeypatch.setenv("SETTLE_TOKEN", SECRET)
    monkeypatch.setenv("SETTLE_PLAIN_HTTP", "true")
    assert repr(Settle()) == "Settle('http://settle.invalid')"
    with raises(SettleError, "invalid"):
        Settle(plain_http=False)
    monkeypatch.setenv("SETTLE_SOCKET", "a.sock")
    with raises(SettleError, "invalid"):
        Settle()
    assert repr(Settle("b.sock")) == "Settle('b.sock')"
