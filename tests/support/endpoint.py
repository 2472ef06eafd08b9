"""An HTTP endpoint on loopback for webhooks to be sent to."""

import base64
import hashlib
import hmac
import json
import ssl
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from .process import wait_until
from .rpc import parse

KEY = bytes(range(32))
SECRET = "whsec_" + base64.b64encode(KEY).decode()


class Delivery:
    """One request: `id`, `timestamp`, `body`, and that parsed as `event`."""

    def __init__(self, headers, body, status):
        self.id, self.timestamp = headers["webhook-id"], int(headers["webhook-timestamp"])
        self.body, self.event, self.status = body, parse(body), status
        mac = hmac.digest(KEY, f"{self.id}.{self.timestamp}.".encode() + body, hashlib.sha256)
        self.is_signed = (headers["webhook-signature"] == "v1," + base64.b64encode(mac).decode()
                          and headers["content-type"] == "application/json")


class Endpoint:
    """Answers with `status`, which may be a function of the body, once `open` is set."""

    def __init__(self, certificate=None):
        self.deliveries, self.status, self.open = [], 204, threading.Event()
        self.open.set()
        endpoint = self

        class Handler(BaseHTTPRequestHandler):
            protocol_version = "HTTP/1.1"

            def do_POST(self):
                body = self.rfile.read(int(self.headers["content-length"]))
                status = endpoint.status
                status = status(json.loads(body)) if callable(status) else status
                endpoint.deliveries.append(Delivery(self.headers, body, status))
                endpoint.open.wait()
                self.send_response(status)
                self.send_header("location", "/elsewhere")
                self.send_header("content-length", "0")
                self.end_headers()

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler, bind_and_activate=False)
        self._server.handle_error = lambda *_: None
        self._server.request_queue_size = 128
        self._server.server_bind()
        self._server.server_activate()
        if certificate:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(certificate)
            self._server.socket = context.wrap_socket(self._server.socket, server_side=True)
        self.port = self._server.server_port
        self.url = f"{'https' if certificate else 'http'}://127.0.0.1:{self.port}/hook/hush"
        threading.Thread(target=self._server.serve_forever, args=[0.02], daemon=True).start()

    def section(self, name="ops", more=""):
        """The configuration text of a webhook that leads here."""
        return f"webhook {name} {{ url = '{self.url}' secret = '{SECRET}' {more} }}\n"

    def taken(self):
        """The events that were answered with success, each once."""
        return list({d.id: d.event for d in self.deliveries if d.status < 300}.values())

    def wait_for(self, count):
        wait_until(lambda: len(self.taken()) >= count, f"{count} events")
        assert all(delivery.is_signed for delivery in self.deliveries)
        return self.taken()

    def close(self):
        self.open.set()
        self._server.shutdown()
        self._server.server_close()
