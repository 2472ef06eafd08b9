"""What other roles, and those who read a report or a log, cannot learn or forge."""

import psycopg
import pytest

from support import APPLIED, group, insert, outcomes, rpc, wait_until

CHANNELS = ("settle", "settle_inbox", "settle_events")


@pytest.fixture
def stranger(db, new_role):
    """A connection to the home as a role that has been granted nothing."""
    with psycopg.connect(db.conninfo_with(user=new_role()), autocommit=True) as connection:
        yield connection


def events_until_settled(watcher):
    return [(event.key, event.event) for event in rpc.events_until_settled(watcher)]


def test_notifications_tell_another_role_nothing_and_its_own_make_no_event(start_daemon, stranger):
    heard = []
    stranger.add_notify_handler(heard.append)
    for channel in CHANNELS:
        stranger.execute(f"LISTEN {channel}")
    settle, watcher = start_daemon().client(), start_daemon().client()
    watcher.call("watch")
    settle.submit(group("first"))
    assert events_until_settled(watcher) == [
        ("first", "accepted"), ("first", "verdict"), ("first", "settled")]
    stranger.execute("SELECT")
    assert "settle_events" in {each.channel for each in heard}
    assert {each.payload for each in heard} == {""}

    made_up = ('{"from": 1, "items": [{"event": "settled", "at": 1, "key": "k", "id": "i", '
               '"user": "u", "queue": "q", "verdict": "fulfilled", "effect": "none"}]}')
    for channel, payload in [*[(n.channel, n.payload) for n in heard], ("settle_events", made_up)]:
        stranger.execute("SELECT pg_notify(%s, %s)", [channel, payload])
    settle.submit(group("second"))
    assert events_until_settled(watcher) == [
        ("second", "accepted"), ("second", "verdict"), ("second", "settled")]


def test_a_daemon_needs_no_notification_to_get_through(start_daemon, proxy, db, stranger):
    """To a connection that listens, a flood is the same as silence: it hears nothing in time."""
    daemon = start_daemon(proxy.conninfo(db))
    settle, watcher = start_daemon().client(), daemon.client()
    node = watcher.info().node
    watcher.call("watch")
    wait_until(lambda: len(db.backends("wakeups")) == 2, "both daemons to listen")
    with proxy.silent("wakeups"):
        for channel in CHANNELS:
            stranger.execute("SELECT count(pg_notify(%s, lpad(n::text, 1000))) "
                             "FROM generate_series(1, 5000) n", [channel])
        assert outcomes(settle.submit(group("g", insert("a")))) == [APPLIED]
        assert events_until_settled(watcher)[0] == ("g", "accepted")
    assert watcher.info().node == node


def test_a_flood_of_notifications_brings_few_heartbeats(daemon, db, stranger):
    db.sql("""
        CREATE TABLE public.beats (at timestamptz);
        CREATE FUNCTION public.count_beat() RETURNS trigger LANGUAGE plpgsql
        AS $$ BEGIN INSERT INTO public.beats VALUES (now()); RETURN NULL; END $$;
        CREATE TRIGGER count_beat AFTER UPDATE ON settle.node
        EXECUTE FUNCTION public.count_beat()""")

    def enough():
        stranger.execute("DO $$ BEGIN FOR n IN 1..999 LOOP NOTIFY settle; COMMIT; END LOOP; END $$")
        return db.value("SELECT count(*) FROM beats") > 150
    wait_until(enough, "the daemon to be woken")
    beats, seconds = db.sql("SELECT count(*), extract(epoch FROM max(at) - min(at)) FROM beats")[0]
    assert beats < 40 + 110 * seconds


def test_messages_that_a_dead_daemon_left_unread_are_deleted(start_daemon, db):
    settle, peer = start_daemon().client(), start_daemon()
    peer.client().call("watch")
    peer.freeze()
    settle.submit(group("g"))
    wait_until(lambda: db.value("SELECT count(*) FROM settle.relay"), "a message for the peer")
    peer.kill()
    wait_until(lambda: not db.value("SELECT count(*) FROM settle.relay"), "its deletion")


def test_a_generated_name_shows_no_password(cli):
    statements = {
        "ALTER ROLE a PASSWORD 'hunter2' VALID UNTIL 'infinity'": "ALTER ROLE a PASSWORD...",
        'ALTER ROLE b password "hunter2"': "ALTER ROLE b password...",
        "UPDATE t SET p = crypt('hunter2', s) WHERE id = 7":
            "UPDATE t SET p = crypt('...', s) WHERE id = 7",
        "SELECT dblink('postgresql://u:hunter2@h', 'it''s')": "SELECT dblink('...')",
        "SELECT f('a', $x$it's' hunter2$x$)": "SELECT f(...",
        "SELECT E'a\\' hunter2\\' '": "SELECT E...",
        "SELECT 1 /* hunter2 */": "SELECT 1 ...",
        "SELECT 2 -- hunter2": "SELECT 2 ...",
    }
    commands = [word for sql in statements for word in ("-c", sql)]
    report = cli("run", "-k", "g", "--mode", "all_settled", "--json", *commands).json
    assert [job.name for job in report.jobs] == list(statements.values())
    del statements['ALTER ROLE b password "hunter2"']  # --lines refuses its syntax
    report = cli("run", "-k", "h", "--json", "--lines", "-", input="\n".join(statements)).json
    assert [job.name.partition(": ")[2] for job in report.jobs] == list(statements.values())
    assert "hunter2" not in cli("run", "-k", "i", "-c", "SELECT $1, 'hunter2'", expect=2).stderr


def test_nothing_that_shows_a_job_shows_the_password_that_it_sets(start_daemon, new_cli, db):
    daemon = start_daemon(log_level="debug")
    cli = new_cli(daemon.socket)
    with db.hold_lock(1):
        running = cli.start("run", "-k", "g", "-c", "SELECT effect('a', 1) WHERE 'hunter2' > ''",
                            "-c", "ALTER ROLE missing PASSWORD 'hunter2'")
        db.wait_for_waiter(1)
        shown = cli("top", "--once", expect=0).stdout
        assert "SELECT effect(" in shown
    shown += cli.finish(running, expect=3).stdout
    for command in ("status g --json", "trace g", "trace g --svg", "list", "info --json"):
        shown += cli(*command.split(), expect=0).stdout
    shown += str(db.sql("SELECT * FROM settle.jobs")) + daemon.log()
    assert "hunter2" not in shown and db.server.password not in shown
