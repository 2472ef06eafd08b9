"""The fault tests prove something only if the proxy's faults are the ones that it names."""

import contextlib

import psycopg
import pytest

from support import wait_until


@pytest.fixture
def session(proxy, db):
    """A connection through the proxy with one effect that is not committed yet."""
    conninfo = proxy.conninfo(db, application_name="settled job")
    with contextlib.closing(psycopg.connect(conninfo)) as connection:
        connection.execute("SELECT effect('a')")
        yield connection


def send_commit(session):
    session.pgconn.send_query_params(b"COMMIT", None)


@pytest.mark.parametrize("action, effects", [("drop", []), ("drop_reply", ["a"])])
def test_a_dropped_commit_or_reply_ends_the_connection(proxy, db, session, action, effects):
    pid = session.info.backend_pid
    trap = proxy.trap(action)
    with pytest.raises(psycopg.OperationalError):
        session.commit()
    trap.wait()
    db.wait_until_gone(pid)
    assert db.effects() == effects


def test_a_held_commit_arrives_after_its_client_has_gone(proxy, db, session):
    trap = proxy.trap("hold")
    send_commit(session)
    link = trap.wait()
    link.cut_client()
    assert db.effects() == []
    link.release()
    link.wait_until_server_closed()
    assert db.effects() == ["a"]


def test_a_held_reply_follows_a_commit_that_has_happened(proxy, db, session):
    trap = proxy.trap("hold_reply")
    send_commit(session)
    link = trap.wait()
    assert db.effects() == ["a"]
    session.pgconn.consume_input()
    assert session.pgconn.is_busy()
    link.release()
    wait_until(lambda: session.pgconn.consume_input() or not session.pgconn.is_busy())
    assert session.pgconn.get_result().command_status == b"COMMIT"


def test_faults_hit_only_the_chosen_purpose(proxy, db, session):
    trap = proxy.trap("drop", purpose="writer")
    with proxy.refusing("control"):
        with pytest.raises(psycopg.OperationalError):
            psycopg.connect(proxy.conninfo(db, application_name="settled control"))
        session.commit()
    assert proxy.disarm(trap)
    assert db.effects() == ["a"]


def test_a_link_that_waits_for_a_trapped_reply_leaves_the_next_trap_to_another(proxy, session):
    first, second = [proxy.trap("drop_reply", containing=b"") for _ in range(2)]
    with pytest.raises(psycopg.OperationalError):
        session.execute("SELECT %s", [1])
    first.wait()
    assert proxy.disarm(second)
