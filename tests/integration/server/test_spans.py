"""Spans for a collector, by OTLP/HTTP."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from support.groups import fails, group, insert, undoable
from support.metrics import samples, wait_for_samples
from support.process import free_port, wait_until
from support.rpc import refused

TRACE, PARENT = "4bf92f3577b34da6a3ce929d0e0e4736", "00f067aa0ba902b7"
TRACEPARENT = f"00-{TRACE}-{PARENT}-01"


class Receiver(BaseHTTPRequestHandler):
    def do_POST(self):
        self.server.bodies.append(self.rfile.read(int(self.headers["content-length"])))
        self.server.requests.append((self.path, self.headers["api-key"],
                                     self.headers["content-type"]))
        self.server.open.wait()
        self.send_response(200)
        self.end_headers()

    def log_message(self, *_):
        pass


@pytest.fixture
def collector():
    with ThreadingHTTPServer(("127.0.0.1", 0), Receiver) as server:
        server.bodies, server.requests, server.open = [], [], threading.Event()
        server.url = f"http://127.0.0.1:{server.server_port}"
        server.open.set()
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        yield server
        server.open.set()
        server.shutdown()


def spans_of(collector):
    found = [span for body in collector.bodies
             for span in json.loads(body)["resourceSpans"][0]["scopeSpans"][0]["spans"]]
    return [span | {item["key"]: next(iter(item["value"].values())) for item in span["attributes"]}
            for span in found]


def wait_for_group_span(collector, key):
    return wait_until(lambda: [span for span in spans_of(collector)
                               if (span["name"], span["settle.key"]) == ("settle group", key)])[0]


def test_a_group_and_its_jobs_are_spans_under_the_callers(start_daemon, collector):
    settle = start_daemon(otlp=collector.url, otlp_header="Api-Key: k").client()
    settle.submit(group("unsampled", insert("u"), traceparent=TRACEPARENT[:-1] + "0"))
    settle.submit(group("g", undoable("private-a", name="a"), fails("private-b", after=["a"]),
                        traceparent=TRACEPARENT))
    whole = wait_for_group_span(collector, "g")
    jobs = [span for span in spans_of(collector) if span != whole]
    assert (whole["traceId"], whole["parentSpanId"], whole["status"]) == (TRACE, PARENT,
                                                                          {"code": 2})
    assert [(span["name"], span["settle.job"], span["settle.effect"], "status" in span)
            for span in jobs] == [("settle job", "0", "applied", False),
                                  ("settle job", "1", "none", True),
                                  ("settle undo", "0", "undone", False)]
    for span in jobs:
        assert (span["traceId"], span["parentSpanId"]) == (TRACE, whole["spanId"])
        assert int(span["startTimeUnixNano"]) < int(span["endTimeUnixNano"])
    assert int(whole["startTimeUnixNano"]) < int(jobs[-1]["startTimeUnixNano"])
    assert len({span["spanId"] for span in spans_of(collector)}) == 4
    assert set(collector.requests) == {("/v1/traces", "k", "application/json")}
    assert not any(b"private" in body for body in collector.bodies)


def test_the_trace_survives_a_restart_and_the_last_spans_are_sent(start_daemon, db, collector):
    daemon = start_daemon(otlp=collector.url)
    with db.hold_lock(1):
        daemon.client().start(group("g", insert("a", 1), traceparent=TRACEPARENT))
        db.wait_for_waiter(1)
        settle = daemon.kill_and_restart()
    settle.wait("g")
    settle.submit(group("own", insert("b")))
    daemon.stop()
    traces = {span["settle.key"]: span["traceId"] for span in spans_of(collector)}
    assert traces["g"] == TRACE != traces["own"]


def test_a_stuck_collector_costs_spans_and_nothing_else(start_daemon, collector):
    collector.open.clear()
    daemon = start_daemon(otlp=collector.url, metrics=free_port())
    many = {"sql": "SELECT $1::int, $2::int", "range": {"from": 1, "to": 20000, "step": 1},
            "batch": 500}
    assert daemon.client().submit(group("g", many), limit=0).verdict == "fulfilled"
    dropped = samples(daemon)["settle_spans_dropped_total"]
    assert dropped > 5000
    collector.open.set()
    wait_for_samples(daemon, {"settle_spans_sent_total": 20001 - dropped})
    wait_for_group_span(collector, "g")


def test_a_traceparent_is_no_part_of_the_work(settle):
    settle.submit(group("g", insert("a"), traceparent=TRACEPARENT))
    for other in ("", None, f"01-{TRACE}-{'1' * 16}-00-more"):
        again = settle.submit(group("g", insert("a"), traceparent=other))
        assert (again.replayed, again.differs) == (True, [])


@pytest.mark.parametrize("wrong", [
    TRACEPARENT.upper(), TRACEPARENT[:-1], TRACEPARENT + "-", "ff" + TRACEPARENT[2:], 7,
    f"00-{'0' * 32}-{PARENT}-01", f"00-{TRACE}-{'0' * 16}-01", f"00-{TRACE}"])
def test_a_wrong_traceparent_is_refused(settle, wrong):
    with refused("invalid", "traceparent"):
        settle.submit(group("g", insert("a"), traceparent=wrong))
