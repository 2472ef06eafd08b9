"""For tests of the socket itself: raw messages."""

import json
import socket

from .process import wait_until

MIB = 1024 * 1024


def request(method, id=1, **params):
    return {"jsonrpc": "2.0", "id": id, "method": method, "params": params}


def notification(method, **params):
    return {"jsonrpc": "2.0", "method": method, "params": params}


def line(message):
    return json.dumps(message).encode() + b"\n"


def exchange(client, data):
    """Sends bytes, or a message as one line, and returns the next message."""
    client.write(data if isinstance(data, bytes) else line(data))
    return client.read()


def refusal(answer):
    """An error answer as (id, number, code)."""
    return answer.id, answer.error.code, answer.error.data.code


def is_closed(client):
    """Whether the daemon closes the connection with nothing more to say."""
    try:
        client.read()
    except ConnectionError:
        return True
    return False


def half_close(client):
    client.socket.shutdown(socket.SHUT_WR)


def wait_for_clients(client, count):
    wait_until(lambda: client.info().clients == count, f"the daemon to have {count} clients")
