"""Places an order and prints its id, with the standard library alone."""

import json
import os
import socket
import sys
from typing import Any


def call(method: str, **params: object) -> Any:
    request = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
    with socket.socket(socket.AF_UNIX) as connection:
        connection.connect(os.environ.get("SETTLE_SOCKET", "/run/settle/settle.sock"))
        connection.sendall(json.dumps(request).encode() + b"\n")
        with connection.makefile("rb") as lines:
            answer = json.loads(lines.readline())
    if "error" in answer:
        raise RuntimeError(answer["error"]["message"])
    return answer["result"]


job = {"sql": "INSERT INTO orders(item) VALUES ($1) RETURNING id", "params": ["tea"]}
report = call("submit", group={"key": "order-1", "deadline": "30s", "jobs": [job]})
if report["verdict"] != "fulfilled":
    sys.exit(report["reason"]["message"])
print("placed order", report["jobs"][0]["result"]["rows"][0][0])
