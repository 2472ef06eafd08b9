"""Scraping a daemon that was started with the setting `metrics`."""

import contextlib
import http.client

from .process import TIMEOUT_S, wait_until


def get(daemon, path, method="GET"):
    connection = http.client.HTTPConnection("127.0.0.1", daemon.settings["metrics"], TIMEOUT_S)
    with contextlib.closing(connection):
        connection.request(method, path)
        response = connection.getresponse()
        return response.status, response.read().decode()


def samples(daemon):
    status, text = get(daemon, "/metrics")
    assert status == 200
    rows = [row.rpartition(" ") for row in text.split("\n") if row and row[0] != "#"]
    found = {name: float(value) for name, _, value in rows}
    assert len(found) == len(rows), "a series is repeated"
    return found


def wait_for_samples(daemon, expected):
    def actual():
        now = samples(daemon)
        return {name: now.get(name) for name in expected}
    with contextlib.suppress(AssertionError):
        wait_until(lambda: actual() == expected, timeout=10)
    assert actual() == expected
