"""A loopback proxy in front of PostgreSQL that loses, delays and cuts chosen traffic.

A connection's `purpose` is its application_name at start-up less "settled ": writer, heartbeat,
wakeups, home, control, admin or job. Wherever a purpose is asked for, None means all.

    daemon = start_daemon(proxy.conninfo(db))
    trap = proxy.trap("hold")        # the next COMMIT of a job connection
    ...
    link = trap.wait()               # the COMMIT is now in the proxy
    link.cut_client()                # the daemon sees its connection end; the backend does not
    link.release()                   # the COMMIT arrives late
"""

import contextlib
import socket
import struct
import threading

from .process import TIMEOUT_S

ENCRYPTION_REQUESTS = (80877103, 80877104)


def is_commit(message):
    """Whether a client's message is COMMIT: an unnamed Parse or a simple query."""
    return message[:1] in (b"P", b"Q") and message[5:].lstrip(b"\0").startswith(b"COMMIT\0")


def _batches(source):
    """Yields the whole messages that each read completes, until the stream ends."""
    pending = bytearray()
    with contextlib.suppress(OSError):
        while data := source.recv(1 << 16):
            pending += data
            messages, start = [], 0
            while len(pending) - start >= 5:
                end = start + 1 + struct.unpack_from("!I", pending, start + 1)[0]
                if end > len(pending):
                    break
                messages.append(bytes(pending[start:end]))
                start = end
            del pending[:start]
            yield messages


def _send(destination, messages):
    # A side that has gone is noticed by the thread that reads it.
    with contextlib.suppress(OSError):
        destination.sendall(b"".join(messages))


def _shut(side, how=socket.SHUT_RDWR):
    with contextlib.suppress(OSError):
        side.shutdown(how)


class Trap:
    """A fault that waits for one message. See Proxy.trap."""

    def __init__(self, action, purpose, matches, skip):
        assert action in ("drop", "drop_reply", "hold", "hold_reply")
        self.action = action
        self.purpose = purpose
        self.matches = matches
        self.skip = skip
        self.link = None
        self.triggered = threading.Event()

    def wait(self):
        """Waits until the fault has happened, and returns the Link that it hit."""
        assert self.triggered.wait(TIMEOUT_S), f"no message matched the {self.action} trap"
        return self.link


class Link:
    """One client's connection and the one to the server that it is joined to."""

    def __init__(self, proxy, client):
        self.purpose = None
        self._proxy = proxy
        self._client = client
        self._server = None
        self._to_server = threading.Event()
        self._to_client = threading.Event()
        self._server_closed = threading.Event()
        self._syncs = 1  # The start-up is answered like a Sync.
        self._registering = False
        self._settlement = None
        self._reply_trap = None
        self._trapped_sync = None
        self._arming = threading.Lock()
        self.release()

    def hold(self):
        """Forwards nothing more either way, not even the end of a stream, until release()."""
        self._to_server.clear()
        self._to_client.clear()

    def release(self):
        self._to_server.set()
        self._to_client.set()

    def cut_client(self):
        """Ends the client's connection. The server learns of it only after release()."""
        self._to_server.clear()
        _shut(self._client)

    def cut(self):
        """Ends both connections; what was held is lost."""
        for side in filter(None, (self._server, self._client)):
            _shut(side)
        self.release()

    def wait_until_server_closed(self):
        assert self._server_closed.wait(TIMEOUT_S), "the server kept the connection open"

    def run(self):
        with self._client, contextlib.suppress(OSError):
            startup = self._read_startup()
            if self._proxy.admit(self):
                self._to_server.wait()
                with self._proxy.connect() as self._server:
                    self._server.sendall(startup)
                    replies = threading.Thread(target=self._forward_replies, daemon=True)
                    replies.start()
                    self._forward_requests()
                    replies.join()

    def _read_exactly(self, size):
        data = self._client.recv(size, socket.MSG_WAITALL)
        if len(data) < size:
            raise ConnectionError("the client left during its start-up")
        return data

    def _read_startup(self):
        while True:
            head = self._read_exactly(8)
            size, code = struct.unpack("!II", head)
            if code not in ENCRYPTION_REQUESTS:
                break
            self._client.sendall(b"N")
        body = self._read_exactly(size - 8)
        words = body.decode(errors="replace").split("\0")
        name = dict(zip(words[::2], words[1::2])).get("application_name", "")
        self.purpose = name.removeprefix("settled ")
        return head + body

    def _forward_requests(self):
        for messages in _batches(self._client):
            first, settlement = 0, None
            for position, message in enumerate(messages):
                settlement = position if self._is_settlement(message) else settlement
                if self._ends_registration(message):
                    continue
                if trap := self._claim_trap(message):
                    self._to_server.wait()
                    with_commit = settlement is not None and trap.matches is is_commit
                    caught = settlement if with_commit else position
                    _send(self._server, messages[first:caught])
                    first = caught
                    self._trigger(trap)
                if message[:1] in (b"S", b"Q"):
                    self._syncs += 1
            self._to_server.wait()
            _send(self._server, messages[first:])
        self._to_server.wait()
        _shut(self._server, socket.SHUT_WR)

    def _is_settlement(self, message):
        """Whether it is the Bind of the statement that settles a group, just ahead of COMMIT."""
        if message[:1] == b"P" and b"settle.settle_in_commit(" in message:
            self._settlement = b"\0" + message[5:message.index(b"\0", 5) + 1]
        return message[:1] == b"B" and self._settlement and message.startswith(self._settlement, 5)

    def _ends_registration(self, message):
        """A job connection commits once before its first job. No trap is meant for that."""
        if self._registering and is_commit(message):
            self._registering = False
            return True
        self._registering |= b"settle.register(" in message and self.purpose == "job"
        return False

    def _claim_trap(self, message):
        """Returns a trap for the message itself. One for its reply is kept until that comes."""
        with self._arming:
            if self._reply_trap or self._server_closed.is_set():
                return None
            trap = self._proxy.claim_trap(self, message)
            if trap and trap.action.endswith("_reply"):
                self._trapped_sync = self._syncs + 1
                self._reply_trap = trap
                return None
            return trap

    def _trigger(self, trap):
        trap.link = self
        if trap.action.startswith("drop"):
            self.cut()
        else:
            self.hold()
        trap.triggered.set()

    def _forward_replies(self):
        answered, kept = 0, []
        for messages in _batches(self._server):
            answered += sum(message[:1] == b"Z" for message in messages)
            kept += messages
            if self._reply_trap and answered == self._trapped_sync - 1:
                continue
            if self._reply_trap and answered >= self._trapped_sync:
                self._stop_reply()
            self._to_client.wait()
            _send(self._client, kept)
            kept = []
        with self._arming:
            self._server_closed.set()
        if self._reply_trap:
            self._stop_reply()
        self._to_client.wait()
        _shut(self._client)

    def _stop_reply(self):
        trap, self._reply_trap = self._reply_trap, None
        self._trigger(trap)


class Proxy:
    """Listens on 127.0.0.1:`port` and forwards to `server`, without TLS."""

    def __init__(self, server):
        self._address = server.address
        self._listener = socket.create_server(("127.0.0.1", 0), backlog=256)
        self.port = self._listener.getsockname()[1]
        self._lock = threading.Lock()
        self._links = set()
        self._traps = []
        self._refused = []
        self._silenced = []
        threading.Thread(target=self._accept, daemon=True).start()

    def conninfo(self, db, **changes):
        """The conninfo that reaches a Database through this proxy."""
        return db.conninfo_with(host="127.0.0.1", port=self.port, **changes)

    def trap(self, action, purpose="job", containing=None, skip=0):
        """Arms a Trap for a COMMIT, or a message `containing` some bytes, once `skip` have passed.

        drop        it never reaches the server, and the connection is cut
        drop_reply  the server answers it, up to the next Sync; the answer is lost in a cut
        hold        it stays in the proxy, and the link is held: a black hole, until release()
        hold_reply  the server answers it; the answer stays in the proxy, and the link is held

        A group's settlement is caught along with its COMMIT, unless `containing` is given.
        """
        matches = is_commit if containing is None else lambda message: containing in message
        trap = Trap(action, purpose, matches, skip)
        with self._lock:
            self._traps.append(trap)
        return trap

    def disarm(self, trap):
        """Returns whether the trap was taken away before any message matched it."""
        with self._lock:
            armed = trap in self._traps
            if armed:
                self._traps.remove(trap)
            return armed

    def links(self, purpose=None):
        with self._lock:
            return [link for link in self._links if purpose in (None, link.purpose)]

    def cut(self, purpose=None):
        """Cuts the connections that are open now."""
        for link in self.links(purpose):
            link.cut()

    @contextlib.contextmanager
    def refusing(self, purpose=None):
        """Cuts connections, open ones and new ones, until the block ends."""
        self._refused.append(purpose)
        self.cut(purpose)
        try:
            yield
        finally:
            self._refused.remove(purpose)

    @contextlib.contextmanager
    def silent(self, purpose=None):
        """Holds connections, open ones and new ones; all is delivered when the block ends."""
        self._silenced.append(purpose)
        for link in self.links(purpose):
            link.hold()
        try:
            yield
        finally:
            self._silenced.remove(purpose)
            for link in self.links(purpose):
                link.release()

    def close(self):
        _shut(self._listener)
        self._listener.close()
        self.cut()

    def admit(self, link):
        """For Link: whether a connection whose purpose is now known may go on."""
        with self._lock:
            self._links.add(link)
            if {None, link.purpose} & set(self._silenced):
                link.hold()
            return not {None, link.purpose} & set(self._refused)

    def claim_trap(self, link, message):
        """For Link: the trap, if any, that this message triggers."""
        for trap in list(self._traps):
            if trap.purpose in (None, link.purpose) and trap.matches(message):
                with self._lock:
                    trap.skip -= 1
                if trap.skip < 0 and self.disarm(trap):
                    return trap
        return None

    def connect(self):
        """For Link: a new connection to the server."""
        host, port = self._address
        if not host.startswith("/"):
            server = socket.create_connection((host, port))
            server.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            return server
        server = socket.socket(socket.AF_UNIX)
        server.connect(f"{host}/.s.PGSQL.{port}")
        return server

    def _accept(self):
        with contextlib.suppress(OSError):
            while True:
                client, _ = self._listener.accept()
                client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                threading.Thread(target=self._serve, args=(Link(self, client),),
                                 daemon=True).start()

    def _serve(self, link):
        link.run()
        with self._lock:
            self._links.discard(link)
