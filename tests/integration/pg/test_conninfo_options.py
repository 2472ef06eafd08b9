"""Each option of a connection string is honoured or refused, wherever libpq finds it."""

import socket

import pytest

from support import APPLIED, group, insert, outcomes, wait_until

pytestmark = pytest.mark.first_start


@pytest.mark.parametrize("options, env, named", [
    ({"client_encoding": "LATIN1"}, {}, "client_encoding=LATIN1"),
    ({}, {"PGCLIENTENCODING": "LATIN1"}, "client_encoding=LATIN1"),
    ({"target_session_attrs": "standby"}, {}, "target_session_attrs=standby"),
    ({"target_session_attrs": "nonsense"}, {}, "target_session_attrs=nonsense"),
    ({}, {"PGTARGETSESSIONATTRS": "prefer-standby"}, "target_session_attrs=prefer-standby"),
    ({"replication": "database"}, {}, "replication=database"),
    ({"connect_timeout": "5s"}, {}, "connect_timeout"),
    ({"options": r"-c my.note=a\ b -c synchronous_commit=off"}, {}, "synchronous_commit=off"),
    ({"options": "-cidle_session_timeout=5s"}, {}, "idle_session_timeout=5s"),
    ({"options": "-c application_name=x"}, {}, "application_name=x"),
    ({}, {"PGOPTIONS": "--Client-Min-Messages=error"}, "client_min_messages=error"),
])
def test_what_cannot_be_honoured_is_refused_by_name(start_daemon, db, options, env, named):
    daemon = start_daemon(db.conninfo_with(**options), env=env, wait=None)
    assert daemon.wait_for_exit() == 1
    assert named in daemon.log()


def test_a_service_files_options_are_refused_alike(start_daemon, db, workdir):
    (workdir / "services").write_text("[app]\ntarget_session_attrs=read-only\n")
    daemon = start_daemon(db.conninfo_with(service="app"), wait=None,
                          env={"PGSERVICEFILE": str(workdir / "services")})
    assert daemon.wait_for_exit() == 1
    assert "target_session_attrs=read-only" in daemon.log()


@pytest.mark.parametrize("options, env", [
    ({"application_name": "shop", "fallback_application_name": "unused"}, {}),
    ({"fallback_application_name": "shop"}, {}),
    ({}, {"PGAPPNAME": "shop"}),
])
def test_the_application_name_begins_the_name_of_every_session(start_daemon, db, options, env):
    start_daemon(db.conninfo_with(target_session_attrs="primary", **options), env=env)
    wait_until(lambda: {"shop writer", "shop heartbeat"} <= set(db.column(
        "SELECT application_name FROM pg_stat_activity WHERE datname = %s", db.name)), "the names")
    assert db.backends() == []


def test_connect_timeout_outranks_the_daemons_setting(start_daemon, proxy, db):
    with socket.create_server(("127.0.0.1", 0)) as mute:
        conninfo = db.conninfo_with(host="127.0.0.1,127.0.0.1", connect_timeout=1,
                                    port=f"{mute.getsockname()[1]},{proxy.port}")
        settle = start_daemon(conninfo, connect_timeout="1h").client()
        assert outcomes(settle.submit(group("g", insert("a")))) == [APPLIED]


def test_the_environments_settings_reach_jobs_but_do_not_upset_the_daemon(start_daemon):
    settle = start_daemon(env={"PGTZ": "Asia/Tokyo", "PGDATESTYLE": "SQL, DMY",
                               "PGOPTIONS": "-c client_connection_check_interval=5s"}).client()
    report = settle.submit(group("g", {
        "sql": "SELECT '2030-01-02 03:00Z'::timestamptz,"
               " current_setting('client_connection_check_interval')"}))
    assert report.jobs[0].result.rows == [["02/01/2030 12:00:00 JST", "5s"]]
    assert settle.call("list", since=report.accepted_at).groups[0].accepted_at == report.accepted_at
