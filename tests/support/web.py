"""Calling a daemon over HTTP, written apart from the product's clients."""

import hashlib
import http.client
import json
import os
import secrets
import socket
import ssl
import subprocess

from .process import TIMEOUT_S, free_port
from .rpc import Client, RpcError, parse

EVERYTHING = 'targets = {"*"} statements = {"*"} sql = true admin = true'


class Token:
    """`secret` is what a client sends, and `section` what a configuration holds."""

    def __init__(self, name="app"):
        self.name = name
        self.secret = "settle_" + secrets.token_urlsafe(32)
        digest = hashlib.sha256(self.secret.encode()).hexdigest()
        self.section = f'token {name} {{ hash = "sha256:{digest}" }}\n'

    def allowed(self, rights=EVERYTHING):
        """Its section, and a rule that names it."""
        return f'{self.section}allow {self.name} {{ tokens = {{"{self.name}"}} {rights} }}\n'


def make_certificate(folder, name="server"):
    """The settings of a new self-signed certificate for localhost and 127.0.0.1."""
    files = {"tls_certificate": folder / f"{name}.crt", "tls_key": folder / f"{name}.key"}
    subprocess.run(["openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt",
                    "ec_paramgen_curve:P-256", "-nodes", "-days", "2", "-subj", "/CN=localhost",
                    "-addext", "subjectAltName=DNS:localhost,IP:127.0.0.1",
                    "-out", files["tls_certificate"], "-keyout", files["tls_key"]],
                   check=True, capture_output=True)
    return files


def start_listening(start_daemon, config, **settings):
    """A daemon with `listen`, and so with `port` and `url`.

    A rule makes the tests' own Unix user an admin, so that the socket can be used as ever.
    """
    port = free_port()
    daemon = start_daemon(config=with_own_rule(config), listen=f"127.0.0.1:{port}", **settings)
    daemon.port = port
    daemon.url = f"{'https' if settings.get('tls_key') else 'http'}://127.0.0.1:{port}"
    return daemon


def with_own_rule(config):
    return f'{config}\nallow tests {{ users = {{"{os.geteuid()}"}} {EVERYTHING} }}\n'


def message(method, **params):
    return json.dumps({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}).encode()


def request_head(token, length, path="/rpc", method="POST", more=""):
    """For a test that writes to the socket itself."""
    bearer = f"Authorization: Bearer {token.secret}\r\n" if token else ""
    return (f"{method} {path} HTTP/1.1\r\nHost: localhost\r\n{bearer}{more}"
            f"Content-Length: {length}\r\n\r\n").encode()


def connect(daemon):
    return socket.create_connection(("127.0.0.1", daemon.port), TIMEOUT_S)


class HttpClient(Client):
    """An rpc.Client on one kept-alive connection, which has one call at a time."""

    def __init__(self, port, token, certificate=None, timeout=TIMEOUT_S):
        self.token = token
        if certificate:
            self.http = http.client.HTTPSConnection(
                "127.0.0.1", port, timeout=timeout,
                context=ssl.create_default_context(cafile=certificate))
        else:
            self.http = http.client.HTTPConnection("127.0.0.1", port, timeout)
        self.response = None

    def close(self):
        if self.response:
            self.response.close()
        self.http.close()

    def ask(self, method, path, body=None, headers=None):
        bearer = {"Authorization": f"Bearer {self.token.secret}"} if self.token else {}
        self.http.request(method, path, body, bearer | (headers or {}))

    def fetch(self, method, path, body=None, headers=None):
        """The status and the body; `response` has the headers."""
        self.ask(method, path, body, headers)
        self.response = self.http.getresponse()
        return self.response.status, self.response.read()

    def send(self, method, /, **params):
        self.ask("POST", "/rpc", message(method, **params))

    def receive(self, request=None):
        try:
            self.response = self.http.getresponse()
            streams = self.response.headers["content-type"] == "text/event-stream"
            answer = self.read() if streams else parse(self.response.read())
        except http.client.HTTPException as error:
            raise ConnectionError(error) from error
        if "error" in answer:
            raise RpcError(answer.error)
        return answer.result

    def read(self):
        """The next message of a stream."""
        while line := self.response.readline():
            if line.startswith(b"data: "):
                assert self.response.readline() == b"\n"
                return parse(line[len(b"data: "):])
        raise ConnectionError("the daemon ended the stream")

    def next_event(self):
        event = self.read()
        if "error" in event:
            raise RpcError(event.error)
        return event.params


def http_client(daemon, token, **options):
    """Closed when the test ends."""
    return daemon.keep(HttpClient(daemon.port, token, **options))
