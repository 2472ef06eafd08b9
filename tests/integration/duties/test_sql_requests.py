"""settle.submit, settle.abort and settle.requests."""

import json

import psycopg
import pytest

from support import group, insert, refused, wait_until


def submit(connection, document):
    return connection.execute("SELECT settle.submit(%s)", [json.dumps(document)]).fetchone()[0]


def handled(db, columns="key, state"):
    """Waits until no request is pending, and returns them all."""
    db.wait_for_requests()
    return db.sql(f"SELECT {columns} FROM settle.requests ORDER BY id")


@pytest.fixture
def app(daemon, db):
    with db.connect() as connection:
        yield connection


@pytest.fixture
def role(daemon, db, new_role):
    """A role that may use the schema, and nothing in it."""
    name = new_role()
    db.sql(f"GRANT USAGE ON SCHEMA settle TO {name}")
    return name


def test_a_request_counts_only_once_its_transaction_commits(settle, db, app):
    with app.transaction(force_rollback=True):
        submit(app, group("never", insert("never")))
    with app.transaction():
        filed = submit(app, group("g", insert("a")))
        settle.run_another_group()
        with refused("not_found"):
            settle.status("g")
    assert handled(db, "id, role, method, key, state, replayed, document") == [
        (filed, db.role, "submit", "g", "accepted", False, None)]
    assert (settle.wait("g").verdict, db.effects()) == ("fulfilled", ["a"])


def test_a_trigger_submits_a_group_for_each_row_and_two_daemons_share_them(start_daemon, db):
    settle = start_daemon().client()
    start_daemon()
    db.sql("""
        CREATE TABLE orders (id int);
        CREATE FUNCTION ship() RETURNS trigger LANGUAGE plpgsql AS $$
        BEGIN
            PERFORM settle.submit(json_build_object('key', 'ship-' || NEW.id, 'jobs',
                json_build_array(json_build_object('sql', 'SELECT effect($1)',
                                                   'params', json_build_array(NEW.id)))));
            RETURN NULL;
        END $$;
        CREATE TRIGGER ship AFTER INSERT ON orders FOR EACH ROW EXECUTE FUNCTION ship();
        INSERT INTO orders SELECT n % 300 FROM generate_series(0, 599) n""")
    assert handled(db, "state, replayed") == (
        [("accepted", False)] * 300 + [("accepted", True)] * 300)
    wait_until(lambda: not settle.call("list", settled=False).groups, "the groups to settle")
    assert sorted(map(int, db.effects())) == list(range(300))


def test_two_open_transactions_submit_one_key_and_hold_nobody_up(settle, db, app):
    with db.connect(autocommit=False) as first, db.connect(autocommit=False) as second:
        submit(first, group("g", insert("first")))
        submit(second, group("g", insert("second")))
        submit(app, group("other", insert("other")))
        db.wait_for_effects(1)
        first.rollback()
    assert handled(db) == [("g", "accepted"), ("other", "accepted")]
    settle.wait("g")
    assert db.effects() == ["other", "second"]


def test_a_request_that_commits_long_after_later_ones_is_not_passed_over(settle, db, app):
    with db.connect(autocommit=False) as slow, db.connect(autocommit=False) as older:
        older.execute("SELECT pg_current_xact_id()")
        submit(slow, group("slow", insert("slow")))
        submit(older, group("older"))
        older.commit()
        for n in range(5):
            submit(app, group(f"g{n}"))
            handled(db)
    assert ("slow", "accepted") in handled(db)


def test_the_requests_for_a_key_are_taken_in_order(settle, db, app):
    long = {"sql": "SELECT pass(1), effect(left($1, 1))", "params": ["x" * 2_000_000]}
    with db.hold_lock(1):
        with app.transaction():
            app.execute("SELECT settle.abort('g')")
            submit(app, group("g", long))
            submit(app, group("g", insert("other work")))
            app.execute("SELECT settle.abort('g', 'changed my mind')")
        assert handled(db, "error_code") == [("not_found",), (None,), ("key_conflict",), (None,)]
    report = settle.wait("g", limit=0)
    assert (report.reason.message, db.effects()) == ("changed my mind", [])


def test_a_bad_request_is_refused_with_the_cause_and_stops_no_other(settle, db, app):
    causes = {"[]": "object", '{"jobs": []}': "key", '{"key": "a", "jobs": [{}]}': "jobs[0]",
              '{"key": "a", "key": "a", "jobs": []}': "repeated",
              json.dumps(group("k" * 9000)): "255",
              json.dumps(group("a", insert("a", after=["nothing"]))): "nothing"}
    with app.transaction():
        for text in causes:
            app.execute("SELECT settle.submit(%s)", [text])
        app.execute("SELECT settle.abort('g', repeat('x', 5000))")
        app.execute("""SELECT settle.submit(E' {"key": "good", "jobs": []}\\n')""")
    *bad, long_reason, good = handled(db, "state, error_code, error_message, document::text")
    for (state, code, message, document), (text, cause) in zip(bad, causes.items(), strict=True):
        assert (state, code, document) == ("refused", "invalid", text) and cause in message
    assert "reason" in long_reason[2] and good[0] == "accepted"
    for call in ("submit(NULL)", "abort(NULL)"):
        with pytest.raises(psycopg.errors.NullValueNotAllowed):
            app.execute(f"SELECT settle.{call}")


def test_requests_wait_for_a_daemon_and_outlive_the_one_that_claimed_them(daemon, db, app):
    with db.connect(autocommit=False) as blocker:
        blocker.execute("LOCK settle.spec IN SHARE MODE")
        submit(app, group("claimed", insert("a")))
        wait_until(lambda: db.value("SELECT node FROM settle.request"), "the claim")
        daemon.kill()
        submit(app, group("unclaimed", insert("b")))
    settle = daemon.start().client()
    assert handled(db) == [("claimed", "accepted"), ("unclaimed", "accepted")]
    assert settle.wait("claimed").settled and settle.wait("unclaimed").settled
    assert sorted(db.effects()) == ["a", "b"]


@pytest.fixture
def rings(db):
    """rings() counts the notifications on the inbox's channel since the last call."""
    heard = []
    with db.connect() as listener:
        listener.add_notify_handler(lambda notification: heard.append(notification.payload))
        listener.execute("LISTEN settle_inbox")

        def count():
            listener.execute("NOTIFY settle_inbox, 'end'")
            wait_until(lambda: listener.execute("SELECT") and "end" in heard, "the end")
            found = len(heard) - 1
            heard.clear()
            return found
        yield count


def test_a_job_files_a_request_without_notifying(settle, db, rings):
    child = group("child", insert("a"))
    settle.submit(group("parent", {"sql": "SELECT settle.submit($1)", "params": [child]}))
    db.wait_for_effects(1)
    assert rings() == 0


def test_commits_that_overlap_ring_once(db, app, rings):
    submit(app, group("alone"))
    assert rings() == 1
    with db.connect(autocommit=False) as committing:
        submit(committing, group("first"))
        committing.execute("SET CONSTRAINTS ALL IMMEDIATE")
        for n in range(10):
            submit(app, group(f"g{n}"))
        assert (len(handled(db)), rings()) == (11, 0)
    assert (len(handled(db)), rings()) == (12, 1)


def test_a_role_needs_its_grants_and_reaches_only_what_it_has_filed(daemon, settle, db, app, role):
    denied = pytest.raises(psycopg.errors.InsufficientPrivilege)
    submit(app, group("theirs"))
    with psycopg.connect(db.conninfo_with(user=role), autocommit=True) as shop:
        for statement in ("SELECT settle.submit('{}')", "SELECT settle.abort('g')",
                          "SELECT settle.file_request('abort', 'g', NULL)", "TABLE settle.requests",
                          "TABLE settle.groups", "TABLE settle.jobs", "TABLE settle.journal"):
            with denied:
                shop.execute(statement)
        handled(db)
        daemon.configure(f'allow shop {{ roles = {{"{role}"}} targets = {{"*"}} sql = true }}')
        daemon.stop()
        daemon.start()
        db.sql(f"GRANT EXECUTE ON FUNCTION settle.submit, settle.abort TO {role};"
               f"GRANT SELECT ON settle.requests TO {role}")
        submit(shop, group("mine", insert("a")))
        shop.execute("SELECT settle.abort('theirs')")
        with db.connect(admin=True) as admin:
            admin.execute(f"SET ROLE {role}")
            submit(admin, group("assumed"))
        assert [state for _, state in handled(db)] == ["accepted"] * 2 + ["refused", "accepted"]
        assert shop.execute("SELECT key, role FROM settle.requests ORDER BY id").fetchall() == [
            ("mine", role), ("theirs", role), ("assumed", role)]

        db.wait_for_effects(1)
        db.sql(f"GRANT SELECT ON settle.groups, settle.jobs, settle.journal TO {role}")
        assert shop.execute("""SELECT g."user", j.effect FROM settle.groups g
                               JOIN settle.jobs j USING (key)
                               JOIN settle.journal n ON n.correlation_id = j.correlation_id"""
                            ).fetchall() == [(f"role:{role}", "applied")]
        assert len(shop.execute("TABLE settle.requests").fetchall()) == 4
