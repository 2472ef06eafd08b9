"""/metrics and /healthz."""

import contextlib
import re
import shutil
import socket
import subprocess

import pytest

from support import ROOT, fails, group, insert, refused, undoable, wait_until
from support.lines import exchange, request
from support.metrics import get, samples, wait_for_samples
from support.process import free_port


@pytest.fixture
def daemon(start_daemon):
    return start_daemon(metrics=free_port())


def test_outcomes_are_counted(daemon, settle, db):
    settle.submit(group("good", insert("a"), insert("b"), queue="q"))
    settle.submit(group("bad", undoable("c"), fails(sqlstate="40001", retry={"attempts": 2}),
                        insert("d"), insert("e"), concurrency=1, queue="q"))
    with db.hold_lock(1):
        settle.submit(group("cut", insert("f", lock=1, transactional=False)), wait="accepted")
        db.wait_for_waiter(1)
        settle.abort("cut")
        settle.wait("cut")
    with refused("not_found"):
        settle.status("none")
    wait_for_samples(daemon, {
        'settle_groups_accepted_total{queue="q"}': 2,
        'settle_groups_settled_total{queue="q",verdict="fulfilled"}': 1,
        'settle_groups_settled_total{queue="q",verdict="rejected"}': 1,
        'settle_jobs_started_total{queue="q"}': 5,
        'settle_jobs_total{queue="q",outcome="fulfilled"}': 3,
        'settle_jobs_total{queue="q",outcome="rejected"}': 1,
        'settle_jobs_total{queue="q",outcome="cancelled"}': 2,
        'settle_retries_total{queue="q"}': 1,
        'settle_undos_total{queue="q",outcome="fulfilled"}': 1,
        'settle_job_duration_seconds_count{queue="q"}': 5,
        'settle_job_duration_seconds_bucket{queue="q",le="60"}': 5,
        'settle_cancels_total{queue="default"}': 1,
        'settle_unknown_effects_total{queue="default"}': 1,
        'settle_call_errors_total{code="not_found"}': 1,
        "settle_calls_in_progress": 0, "settle_input_bytes": 0, "settle_output_bytes": 0,
    })


@pytest.mark.parametrize("kind, jobs, mode", [
    ("failed_group", [insert("a"), fails()], "all_settled"),
    ("unknown_effect", [fails(transactional=False)], "all"),
    ("failed_undo", [insert("a", undo=fails()), fails()], "all"),
])
def test_an_alert_fires_for_the_first_group_of_a_new_queue(daemon, settle, kind, jobs, mode):
    series = f'settle_recent_trouble{{kind="{kind}"}}'
    assert f"| `{series} > 0` |" in (ROOT / "docs/monitoring.md").read_text()
    settle.submit(group("fine", insert("a"), fails(), mode="any"))
    assert samples(daemon)[series] == 0
    settle.submit(group("g", *jobs, mode=mode, concurrency=1, queue="new"))
    wait_for_samples(daemon, {series: 1, 'settle_groups_failed_total{queue="new"}': 1})


def test_a_refused_request_from_sql_is_logged_and_counted(daemon, db):
    db.sql("SELECT settle.abort('nobody')")
    wait_for_samples(daemon, {"settle_sql_requests_refused_total": 1})
    daemon.wait_for_log("event=request_refused")
    assert re.search("event=request_refused .*key=nobody code=not_found", daemon.log())


def test_gauges_show_what_waits_and_runs(daemon, settle, db):
    with db.hold_lock(1):
        settle.submit(group("g", *[insert("a", lock=1)] * 5, concurrency=2, queue="q"),
                      wait="accepted")
        db.wait_for_waiter(1, count=2)
        settle.call("pause", queue="q")
        wait_for_samples(daemon, {
            'settle_queue_groups{queue="q"}': 1, 'settle_queue_running_jobs{queue="q"}': 2,
            'settle_queue_waiting_jobs{queue="q"}': 3, 'settle_queue_paused{queue="q"}': 1,
            'settle_pool_busy_connections{target="default"}': 2,
            'settle_pool_size{target="default"}': 16, "settle_groups_loaded": 1})
        assert 0 < samples(daemon)['settle_queue_oldest_age_seconds{queue="q"}'] < 120
        settle.abort("g")
    wait_for_samples(daemon, {'settle_queue_groups{queue="q"}': 0,
                              'settle_queue_oldest_age_seconds{queue="q"}': 0})


def test_a_peers_events_are_watched_but_not_counted(daemon, settle, start_daemon):
    settle.call("watch", events=["settled"])
    start_daemon().client().submit(group("g", insert("a")))
    assert settle.next_event().key == "g"
    assert samples(daemon)['settle_jobs_total{queue="default",outcome="fulfilled"}'] == 0


def test_queue_names_stay_text_and_promtool_agrees(daemon, settle):
    if shutil.which("promtool") is None:
        pytest.skip("promtool is not installed")
    settle.submit(group("g", insert("a"), queue='é"} 1\nevil{a="\\'))
    assert samples(daemon)[r'settle_groups_accepted_total{queue="é\"} 1\nevil{a=\"\\"}'] == 1
    checked = subprocess.run(["promtool", "check", "metrics"], input=get(daemon, "/metrics")[1],
                             capture_output=True, text=True)
    assert (checked.returncode, checked.stdout + checked.stderr) == (0, "")


def test_clients_cannot_make_endless_series(daemon, settle):
    exchange(settle, [request("submit", group=group(f"g{i}", queue=f"q{i}")) for i in range(120)])
    accepted = {name: value for name, value in samples(daemon).items() if "_accepted_" in name}
    assert (len(accepted), sum(accepted.values())) == (101, 120)
    assert accepted['settle_groups_accepted_total{queue="_other"}'] == 21


def test_the_manual_lists_exactly_the_metrics(daemon):
    served = re.findall(r"(?m)^# TYPE (\w+) (\w+)$", get(daemon, "/metrics")[1])
    page = (ROOT / "docs/monitoring.md").read_text()
    assert sorted(re.findall(r"(?m)^\| `(settle_\w+)` \| (\w+) \|", page)) == sorted(served)


def test_health_follows_the_database_and_metrics_outlast_it(daemon, db):
    assert get(daemon, "/healthz") == (200, "ok\n")
    with db.down():
        wait_until(lambda: get(daemon, "/healthz")[0] == 503, "/healthz to fail")
        now = samples(daemon)
        assert now["settle_healthy"] == 0
        assert 'settle_queue_groups{queue="default"}' not in now
    wait_until(lambda: get(daemon, "/healthz")[0] == 200, "/healthz to recover")


def test_a_port_alone_means_loopback_and_other_requests_are_refused(start_disconnected):
    port = free_port()
    daemon = start_disconnected(metrics=port)
    with open("/proc/net/tcp") as table:
        listening = [row.split()[1] for row in table if row.split()[3] == "0A"]
    assert [address for address in listening if address.endswith(f":{port:04X}")] == [
        f"0100007F:{port:04X}"]
    assert get(daemon, "/")[0] == 404
    assert get(daemon, "/metrics", "POST")[0] == 405
    assert get(daemon, "/metrics", "HEAD") == (200, "")
    rival = start_disconnected(metrics=f"127.0.0.1:{port}", wait=None)
    assert rival.wait_for_exit() == 1
    assert "metrics: Address already in use" in rival.log()


def test_idle_and_impatient_connections_do_not_keep_a_scrape_out(daemon):
    address = ("127.0.0.1", daemon.settings["metrics"])
    with contextlib.ExitStack() as stack:
        idle = [stack.enter_context(socket.create_connection(address, 5)) for _ in range(129)]
        assert idle[0].recv(1) == b""
        for _ in range(20):
            with socket.create_connection(address) as impatient:
                impatient.sendall(b"GET /metrics HTTP/1.1\r\nHost: x\r\n\r\n")
        assert samples(daemon)["settle_healthy"] == 1
        daemon.stop()
