"""Which events are sent, and that each arrives whatever the endpoint or the daemon does."""

import subprocess
import time
from contextlib import closing

from support import fails, group, insert, refused, undoable, wait_until
from support.endpoint import SECRET, Endpoint
from support.metrics import wait_for_samples
from support.preloading import preload_env
from support.process import free_port
from support.users import NEEDS_ROOT, SOCKET_GROUP, connect_as


def status(settle, **expected):
    return wait_until(lambda: expected.items() <= (found := settle.info().webhooks[0]).items()
                      and found, expected)


def test_trouble_is_told_without_parameters_or_results(start_daemon, endpoint):
    settle = start_daemon(config=endpoint.section()).client()
    settle.submit(group("fine", insert("private")))
    settle.submit(group("undone", undoable("private")))
    settle.call("undo", key="undone")
    settle.submit(group("asks", insert("private"), webhooks=["ops"]))
    settle.submit(group("some", fails("private"), insert("private"), mode="all_settled"))
    settle.submit(group("lost", fails("private", transactional=False)))
    settle.submit(group("stuck", insert("private", undo=fails("private")), fails("private"),
                        concurrency=1))
    events = endpoint.wait_for(6)
    status(settle, backlog=0)
    assert sorted((event.data.key, event.type) for event in endpoint.taken()) == [
        ("asks", "group.settled"), ("lost", "group.failed"), ("lost", "group.unknown"),
        ("some", "group.failed"), ("stuck", "group.failed"), ("stuck", "group.undo_failed")]
    stuck = next(event.data for event in events if event.type == "group.undo_failed")
    assert (stuck.counts.applied, stuck.reason.sqlstate) == (1, "P0001")
    assert not any(b"private" in delivery.body for delivery in endpoint.deliveries)
    assert abs(endpoint.deliveries[0].timestamp - time.time()) < 300


def test_a_refused_event_comes_again_under_its_id_and_holds_up_no_other(start_daemon, endpoint):
    endpoint.status = lambda event: 302 if event["data"]["key"] == "first" else 200
    daemon = start_daemon(config=endpoint.section())
    settle = daemon.client()
    for key in "first", "second":
        settle.submit(group(key, fails()))
    assert endpoint.wait_for(1)[0].data.key == "second"
    assert status(settle, backlog=1, message="HTTP 302").oldest_at
    endpoint.status = 200
    endpoint.wait_for(2)
    assert len({(d.id, d.body) for d in endpoint.deliveries if d.event.data.key == "first"}) == 1
    status(settle, backlog=0, message=None)
    assert "hush" not in daemon.log() and SECRET not in daemon.log()


def test_an_event_outlives_the_daemon_that_was_sending_it(start_daemon, endpoint):
    endpoint.open.clear()
    daemon = start_daemon(config=endpoint.section(more='timeout = "1s"'))
    daemon.client().submit(group("g", fails()))
    wait_until(lambda: endpoint.deliveries)
    daemon.kill()
    endpoint.open.set()
    status(daemon.start().client(), backlog=1)
    wait_until(lambda: len(endpoint.deliveries) > 1)
    assert len({delivery.id for delivery in endpoint.deliveries}) == 1


def test_a_daemon_without_the_webhook_stores_its_events(start_daemon, endpoint, private):
    daemon = start_daemon(config=endpoint.section())
    daemon.stop()
    private("run", "-k", "g", "-c", "SELECT 1 / 0", expect=1)
    daemon.start()
    assert endpoint.wait_for(1)[0].data.key == "g"


def test_a_silent_endpoint_delays_nothing_and_its_backlog_is_bounded(start_daemon, endpoint, cli):
    with closing(Endpoint()) as silent:
        silent.open.clear()
        daemon = start_daemon(metrics=free_port())
        daemon.reload(silent.section("silent", 'max_backlog = 10 timeout = "5m"')
                      + endpoint.section())
        settle = daemon.client()
        for n in range(30):
            settle.submit(group(f"g{n}", fails()))
        endpoint.wait_for(30)
        status(settle, name="silent", backlog=10, dropped=20)
        wait_for_samples(daemon, {'settle_webhook_backlog{webhook="silent"}': 10,
                                  'settle_webhook_dropped_total{webhook="silent"}': 20})
        assert "silent   10       20" in cli("info", "--socket", daemon.socket, expect=0).stdout
        daemon.stop()


def test_a_silent_name_server_delays_nothing(start_daemon, workdir):
    (workdir / "silence").touch()
    daemon = start_daemon(
        config=f"webhook w {{ url = 'http://a.silent/' secret = '{SECRET}' timeout = '50ms' }}",
        env=preload_env("resolver") | {"RESOLVER_SILENCE": workdir / "silence",
                                       "LSAN_OPTIONS": "detect_leaks=0"})
    settle = daemon.client()
    settle.submit(group("g", fails()))
    status(settle, message="Timeout was reached")
    settle.run_another_group()


def test_an_endpoint_must_prove_its_name(start_daemon, workdir):
    subprocess.run(["openssl", "req", "-x509", "-newkey", "ed25519", "-nodes", "-subj", "/CN=x",
                    "-keyout", "both.pem", "-out", "both.pem"], cwd=workdir, check=True,
                   capture_output=True)
    with closing(Endpoint(workdir / "both.pem")) as stranger:
        settle = start_daemon(config=stranger.section()).client()
        settle.submit(group("g", fails()))
        wait_until(lambda: "certificate" in (settle.info().webhooks[0].message or ""))
        assert stranger.deliveries == []


def test_a_mistake_in_its_section_is_named_and_shows_no_secret(start_daemon):
    good = f"url = 'https://hush/' secret = '{SECRET}'"
    for body, cause in [("url = 'https://hush/'", "needs a url and a secret"),
                        (good + " events = {}", "has no events"),
                        (good + " events = {failed}", "one of group.settled"),
                        (good.replace("https", "file"), "https://"),
                        (good.replace(SECRET, "whsec_hush"), "24 to 64 bytes")]:
        daemon = start_daemon(config=f"webhook w {{ {body} }}", wait=None)
        assert daemon.wait_for_exit() != 0
        assert cause in daemon.log() and "hush" not in daemon.log()


@NEEDS_ROOT
def test_a_group_asks_only_for_what_the_operator_has_granted(start_daemon, endpoint):
    daemon = start_daemon(socket_group=SOCKET_GROUP, config=(
        endpoint.section("mine") + endpoint.section("ops")
        + endpoint.section("my_alarms", 'events = {"group.failed"}')
        + 'allow a { users = {61001} webhooks = {"m*"} }'))
    settle = connect_as(daemon, 61001)
    with refused("forbidden", '"ops"'):
        settle.submit(group("g", webhooks=["ops"]))
    with refused("invalid", "no webhook"):
        settle.submit(group("g", webhooks=["my_alarms"]))
    settle.submit(group("g", webhooks=["mine"]))
    assert endpoint.wait_for(1)[0].data.user == "61001"
