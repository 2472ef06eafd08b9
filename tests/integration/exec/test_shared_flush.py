"""With `shared_flush` some commits do not wait for the disk, and count only after a later one has.
By default all wait."""

import contextlib
import itertools
import os
import signal

import pytest

from support import (APPLIED, CANCELLED, fails, group, insert, outcomes, refused, target,
                     wait_until)

NAMES = ["a", "b", "c"]

# Notes how each job's transaction is about to commit.
WITNESS = """
CREATE TABLE commits (id serial, manner text);
CREATE FUNCTION note() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
    INSERT INTO public.commits (manner) VALUES (current_setting('synchronous_commit'));
    RETURN NULL;
END $$;
CREATE TRIGGER note AFTER INSERT ON settle.journal_entry EXECUTE FUNCTION note()
"""


def backlog(mode=None, **fields):
    """On one connection, each job but the first follows another's COMMIT."""
    return group("g", {"sql": "SELECT effect($1)", "each": [[name] for name in NAMES]} | fields,
                 **mode or {})


def open_flush_connection(settle, db, **fields):
    keys = (f"warm-up {n}" for n in itertools.count())

    def is_in_use():
        settle.submit(group(next(keys), {"sql": "SELECT $1::int", "each": [[1], [2]]} | fields))
        # The server lists a backend before the daemon has finished connecting to it.
        return db.sql("SELECT 1 FROM pg_stat_activity WHERE pid = ANY (%s::int[]) AND query ~ %s",
                      list(db.backends("flush")), "settle.barrier", admin=True)
    wait_until(is_in_use, "the flush connection")


def manners(settle, db, work):
    db.sql(WITNESS)
    settle.submit(work)
    return db.column("SELECT manner FROM commits ORDER BY id")


@contextlib.contextmanager
def log_kept_in_memory(cluster):
    """Stops the WAL writer. Yields a function that crashes the server by killing it."""
    [(pid,)] = cluster.sql("SELECT pid FROM pg_stat_activity WHERE backend_type = 'walwriter'")

    def crash():
        os.kill(pid, signal.SIGKILL)
        wait_until(lambda: "reinitializing" in cluster.log(), "the crash")
        cluster.wait_until_ready()
    os.kill(pid, signal.SIGSTOP)
    try:
        yield crash
    finally:
        with contextlib.suppress(ProcessLookupError):
            os.kill(pid, signal.SIGCONT)


class Remote:
    """A target on a server of its own, where nothing but its jobs writes to the log."""

    def __init__(self, start_daemon, new_cluster, new_proxy):
        self.cluster = new_cluster(autovacuum="off", bgwriter_lru_maxpages=0)
        self.db = self.cluster.new_database()
        self.proxy = new_proxy(self.cluster)
        self.daemon = start_daemon(config=target("far", self.proxy.conninfo(self.db), 1),
                                   shared_flush=True)
        self.settle = self.daemon.client()
        open_flush_connection(self.settle, self.db, target="far")

    @contextlib.contextmanager
    def unflushed(self):
        """All three jobs are visible and the first is durable. Yields a function that crashes."""
        with log_kept_in_memory(self.cluster) as crash, self.proxy.silent("flush"):
            self.settle.start(backlog(target="far"))
            self.db.wait_for_effects(3)
            self.settle.status_when("g", lambda report: report.counts.applied == 1)
            yield crash


@pytest.fixture
def far(start_daemon, new_cluster, new_proxy):
    return Remote(start_daemon, new_cluster, new_proxy)


@pytest.fixture
def settle(start_daemon, db):
    client = start_daemon(connections=1, shared_flush=True).client()
    open_flush_connection(client, db)
    return client


def test_by_default_every_job_waits_for_the_disk(start_daemon, db):
    settle = start_daemon(connections=1).client()
    many = {"sql": "SELECT $1::int", "each": [[n] for n in range(200)]}
    assert manners(settle, db, group("g", many)) == ["on"] * 200
    settle.submit(group("alone", insert("a")))
    assert db.column("SELECT manner FROM commits") == ["on"] * 201


def test_by_default_an_effect_that_was_seen_outlives_a_crash(start_daemon, new_cluster, new_proxy):
    home = Home(start_daemon, new_cluster, new_proxy, shared_flush=None)
    with log_kept_in_memory(home.cluster) as crash, home.db.hold_lock(1) as release:
        home.settle.start(group("g", insert("a", 1), insert("b"), insert("c", 2), concurrency=1))
        home.db.wait_for_waiter(1)
        with home.proxy.silent("writer"), home.proxy.silent("heartbeat"), home.db.hold_lock(2):
            release(1)
            home.db.wait_for_effects(2)
            home.daemon.kill()
            crash()
    assert home.db.effects() == ["a", "b"]


def test_only_jobs_that_follow_another_share_a_flush(settle, db):
    assert manners(settle, db, backlog()) == ["on", "off", "off"]


def test_jobs_that_find_an_idle_connection_wait_for_the_disk(settle, db):
    assert manners(settle, db, backlog({"concurrency": 1})) == ["on"] * 3


def test_so_do_bare_inserts_and_the_others_share_a_flush(settle, db):
    db.sql("CREATE TABLE bare (n int)")
    job = {"sql": "INSERT INTO bare VALUES ($1)", "each": [[n] for n in range(30)]}
    settle.submit(group("learning", job))
    assert manners(settle, db, group("g", job | {"each": [[1], [2], [3]]})) == ["on", "off", "off"]


@pytest.mark.parametrize("fields", [
    {"settings": {"synchronous_commit": "on"}},
    {"key": "once:{1}"},
    {"undo": {"sql": "SELECT 1"}},
    {"mode": {"mode": "race", "on_verdict": "continue"}},
    {"mode": {"mode": "any", "on_verdict": "continue"}},
], ids=str)
def test_some_jobs_always_wait_for_the_disk_themselves(settle, db, fields):
    assert manners(settle, db, backlog(**fields)) == ["on"] * 3


def test_a_job_cannot_ask_for_less(settle):
    with refused("invalid", "synchronous_commit"):
        settle.submit(backlog(settings={"synchronous_commit": "off"}))


def test_sharing_is_turned_off_by_a_reload(start_daemon, db):
    daemon = start_daemon(connections=1, shared_flush=True)
    open_flush_connection(daemon.client(), db)
    daemon.reload(connections=1, shared_flush="false")
    assert manners(daemon.client(), db, backlog()) == ["on"] * 3


def test_nothing_is_shared_on_a_server_with_a_synchronous_standby(start_daemon, cluster):
    db = cluster.new_database()
    db.sql(f"ALTER DATABASE {db.name} SET synchronous_commit = local")
    db.disconnect()
    settle = start_daemon(db.conninfo, connections=1, shared_flush=True).client()
    open_flush_connection(settle, db)
    cluster.configure(synchronous_standby_names="standby")
    assert manners(settle, db, backlog()) == ["local"] * 3


def test_what_is_reported_outlives_a_crash(far):
    with log_kept_in_memory(far.cluster) as crash:
        assert outcomes(far.settle.submit(backlog(target="far"))) == [APPLIED] * 3
        crash()
    assert far.db.effects() == NAMES


def test_commits_that_a_crash_takes_back_run_again(far):
    with far.unflushed() as crash:
        far.daemon.freeze()
        crash()
        assert far.db.effects() == ["a"]
        far.daemon.thaw()
    report = far.settle.wait("g")
    assert [(job.effect, job.attempts) for job in report.jobs] == [("applied", 1)] * 3
    assert sorted(far.db.effects()) == NAMES


def test_a_flush_that_comes_after_the_crash_does_not_vouch_for_what_was_lost(far):
    with log_kept_in_memory(far.cluster) as crash, far.db.hold_lock(1) as release:
        far.settle.start(group("g", insert("a", target="far"), insert("b", lock=1, target="far")))
        far.db.wait_for_waiter(1)
        with far.proxy.silent("flush"):
            far.proxy.cut("flush")
            release(1)
            far.db.wait_for_effects(2)
            wait_until(lambda: far.proxy.links("flush"), "a new flush connection")
            crash()
            assert far.db.effects() == ["a"]
    assert outcomes(far.settle.wait("g")) == [APPLIED] * 2
    assert far.db.effects() == ["a", "b"]


def test_after_an_abort_they_are_reported_as_not_applied(far):
    with far.unflushed() as crash:
        assert far.settle.abort("g").counts.applied == 1
        crash()
    assert outcomes(far.settle.wait("g")) == [APPLIED, CANCELLED, CANCELLED]
    assert far.db.effects() == ["a"]


def test_a_lost_flush_runs_nothing_twice(far):
    with far.unflushed() as crash:
        far.proxy.cut("flush")
        wait_until(lambda: far.proxy.cut("flush") or far.settle.status("g").settled, "the end")
        crash()
    assert outcomes(far.settle.status("g")) == [APPLIED] * 3
    assert far.db.effects() == NAMES


def test_reconcile_makes_durable_what_it_finds(far):
    with far.unflushed() as crash:
        correlation_id = far.settle.status("g").correlation_id
        found = far.settle.call("reconcile", correlation_ids=[correlation_id])
        assert outcomes(found) == [APPLIED] * 3
        far.daemon.kill()
        crash()
    assert far.db.effects() == NAMES


def test_a_successor_makes_durable_what_it_finds(far):
    with far.unflushed() as crash:
        far.daemon.kill_and_restart()
        assert outcomes(far.daemon.client().wait("g")) == [APPLIED] * 3
        crash()
    assert far.db.effects() == NAMES


def test_a_peer_makes_durable_what_it_reports(start_daemon, new_cluster, new_proxy):
    cluster = new_cluster(autovacuum="off", bgwriter_lru_maxpages=0)
    db = cluster.new_database()
    proxy = new_proxy(cluster)
    owner = start_daemon(proxy.conninfo(db), connections=1, shared_flush=True)
    peer = start_daemon(db.conninfo)
    open_flush_connection(owner.client(), db)
    with log_kept_in_memory(cluster) as crash, db.hold_lock(1) as release, proxy.silent("flush"):
        owner.client().start(group("g", insert("a"), insert("b", lock=1)))
        db.wait_for_waiter(1)
        with proxy.silent("writer"), proxy.silent("heartbeat"):
            release(1)
            db.wait_for_effects(2)
            assert peer.client().status("g").counts.applied == 2
            owner.kill()
            peer.kill()
            crash()
    assert db.effects() == ["a", "b"]


class Home:
    """The home on a server of its own."""

    def __init__(self, start_daemon, new_cluster, new_proxy, shared_flush=True):
        self.cluster = new_cluster(autovacuum="off", bgwriter_lru_maxpages=0)
        self.db = self.cluster.new_database()
        self.proxy = new_proxy(self.cluster)
        self.daemon = start_daemon(self.proxy.conninfo(self.db), silence_timeout="1m",
                                   shared_flush=shared_flush)
        self.settle = self.daemon.client()


@pytest.fixture
def home(start_daemon, new_cluster, new_proxy):
    return Home(start_daemon, new_cluster, new_proxy)


def test_a_last_job_that_is_reported_outlives_a_crash(home):
    with log_kept_in_memory(home.cluster) as crash:
        assert outcomes(home.settle.submit(group("g", insert("a")))) == [APPLIED]
        home.daemon.kill()
        crash()
    assert home.db.effects() == ["a"]


def test_commit_is_not_mistaken_for_a_statement_that_came_between(settle, db):
    jobs = [{"sql": "SELECT effect($1)", "each": [[f"{n}a"], [f"{n}b"], [f"{n}c"]]} if n % 2 else
            {"sql": f"SELECT effect('{n}')"} for n in range(6)]
    assert set(outcomes(settle.submit(group("g", *jobs)))) == {APPLIED}
    assert db.effects() == "0 1a 1b 1c 2 3a 3b 3c 4 5a 5b 5c".split()


@pytest.mark.parametrize("action", ["drop", "drop_reply"])
def test_a_connection_lost_in_a_backlog_runs_each_job_once(far, action):
    names = list("abcdef")
    trap = far.proxy.trap(action, skip=3)
    job = {"sql": "SELECT effect($1)", "each": [[name] for name in names], "target": "far"}
    assert outcomes(far.settle.submit(group("g", job))) == [APPLIED] * 6
    trap.wait()
    assert sorted(far.db.effects()) == names


def test_a_failure_among_them_costs_the_others_nothing(settle, db):
    jobs = [insert("a"), insert("b"), fails(), insert("c"), insert("d")]
    report = settle.submit(group("g", *jobs, mode="all_settled"))
    assert [job.effect for job in report.jobs] == ["applied"] * 2 + ["none"] + ["applied"] * 2
    assert db.effects() == ["a", "b", "c", "d"]
