"""Runs the commands of docs/recipes.md as they are written there."""

import csv
import re
import signal

import pytest

from support import ROOT, target, wait_until
from support.migrations import mark, marks
from support.terminal import read_until
from .shell import Shell

SECTIONS = re.split(r"^## ", (ROOT / "docs/recipes.md").read_text(), flags=re.M)[1:]
(BACKFILL, MEND, PURGE, ROLLUP, FOUND, BILLING, REQUEST, VIEWS, INDEXES, TAKE_OVER, ROLL_OUT,
 TENANTS, QUESTION, ACCOUNT, DEPLOY, CRON, TRIAL) = (
    re.findall(r"```sh\n(.*?)```", section, re.S) for section in SECTIONS)

# The key of `users`, and its value for the user `n`.
KEYS = {"uuid": ("id uuid PRIMARY KEY", "lpad(to_hex(n), 32, '0')::uuid"),
        "composite": ("shop text, id int, PRIMARY KEY (shop, id)", "n / 500, n % 500"),
        "gaps": ("id bigint PRIMARY KEY", "n::bigint * n * n * n * 100000")}


def make_users(db, key="uuid"):
    """Updating a user makes an effect. The user 500 passes a lock. Returns add(first, last)."""
    columns, value = KEYS[key]
    db.sql(f"""
        CREATE TABLE users (name text, slug text, {columns});
        CREATE FUNCTION note() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
            PERFORM effect(NEW.slug, CASE NEW.slug WHEN 'user500' THEN 1 END); RETURN NEW; END $$;
        CREATE TRIGGER note BEFORE UPDATE ON users FOR EACH ROW EXECUTE FUNCTION note()""")

    def add(first, last):
        db.sql(f"INSERT INTO users SELECT 'User' || n, NULL, {value}"
               f" FROM generate_series({first}, {last}) n")
    add(1, 2000)
    return add


@pytest.fixture
def users(db):
    make_users(db)


def let_the_role_see_the_lag(db):
    """A grant of pg_read_all_stats would reach the other tests, which share the role."""
    db.sql("ALTER FUNCTION settle.replica_lag() OWNER TO CURRENT_USER", admin=True)
    db.sql("ALTER FUNCTION settle.replica_lag() SECURITY DEFINER", admin=True)


@pytest.mark.parametrize("key", KEYS)
def test_backfill(sh, db, key):
    backfill, pause, resume = BACKFILL
    add_users = make_users(db, key)
    let_the_role_see_the_lag(db)
    assert "chunks: by users_pkey" in sh.dry_run(backfill)
    with db.hold_lock(1):
        running = sh.start("exec " + backfill)
        db.wait_for_waiter(1)
        assert "is paused" in sh(pause)
        assert "Jobs at once: 4" in sh(resume)
        running.send_signal(signal.SIGINT)
        output = sh.finish(running, expect=3)
    assert "The fulfilled chunks cover" in output and "the same command again" in output
    add_users(2001, 3000)
    assert "Rows changed in all rounds: 2000." in sh(backfill)
    assert sorted(db.effects()) == sorted(f"user{n}" for n in range(1, 2001))


def test_mending(sh, db):
    broken, mend, look = MEND
    db.sql("""CREATE TABLE orders (id int PRIMARY KEY, price text, cents int DEFAULT 0);
              INSERT INTO orders SELECT n, CASE n WHEN 1500 THEN 'n/a' ELSE '1.50' END
              FROM generate_series(1, 3000) n""")
    assert "Still applied: 2 of 3 jobs" in sh(broken, expect=3)
    output = sh("set -e\n" + mend)
    assert "revision 1: 2 jobs (0, 2)." in output and "revision 2: 1 job (1)." in output
    assert dict(db.sql("SELECT cents, count(*) FROM orders GROUP BY 1")) == {150: 2999, 0: 1}
    assert "replay" in sh(broken)
    output = sh("set -e\n" + look)
    assert re.search(r"^cents-1 .* fulfilled +settled +3 +3 +3000 +\d", output, re.M)
    assert re.search(r"Submitted by .*cents \+ price.*Amended by .*revision 2.*n/a", output, re.S)


@pytest.fixture
def visits(db):
    """One each half hour, from the last day of 2024 to the second of 2026."""
    db.sql("""CREATE TABLE visits (id serial PRIMARY KEY, at timestamptz);
              INSERT INTO visits (at)
              SELECT generate_series('2024-12-31Z'::timestamptz, '2026-01-02Z', '30 min');
              CREATE INDEX ON visits (at)""")


def test_purge(sh, db, visits):
    old = "SELECT count(*) FROM visits WHERE at < '2026-01-01'"
    before, all_rows = db.value(old), db.value("SELECT count(*) FROM visits")
    assert f"Applied: 5 of 5 jobs. Rows changed: {before}." in sh(PURGE[0])
    assert (db.value(old), db.value("SELECT count(*) FROM visits")) == (0, all_rows - before)


def test_rollup(sh, db, visits):
    db.sql("CREATE TABLE daily (day date, visits int)")
    assert "365 jobs" in sh.dry_run(ROLLUP[0])
    sh(ROLLUP[0])
    assert db.sql("SELECT visits, count(DISTINCT day), min(day)::text FROM daily GROUP BY 1"
                  " ORDER BY 1") == [(46, 1, "2025-03-30"), (48, 363, "2025-01-01"),
                                     (50, 1, "2025-10-26")]


def test_rows_of_a_query(sh, db):
    refunds, fix = FOUND
    db.sql("""CREATE TABLE payments (id, batch, amount, balance, refunded) AS
              VALUES (1, 7, 19.90, 100.0, false), (2, 7, 5, 100, true), (3, 8, 5, 100, false)""")
    assert "Rows changed: 1." in sh(refunds)
    assert "it changed 3 rows and was rolled back" in sh(fix, expect=1)
    assert db.column("SELECT balance::text FROM payments ORDER BY id") == ["80.10", "100", "100"]


def test_backfill_says_so_if_the_role_cannot_see_the_lag(sh, db, users):
    running = sh.start("exec " + BACKFILL[0])
    assert "GRANT pg_read_all_stats" in read_until(running.stdout, "cannot see the replica lag")
    running.send_signal(signal.SIGINT)
    assert "Nothing is applied." in sh.finish(running, expect=1)


def test_billing(sh, db, workdir):
    db.sql("CREATE TABLE invoices (customer int, amount numeric NOT NULL CHECK (amount > 0))")

    def save(*amounts):
        rows = "".join(f"Name {n},{n},{amount}\r\n" for n, amount in enumerate(amounts, 1))
        (workdir / "october.csv").write_text("\ufeffName,Customer, Amount\r\n" + rows)

    def rejects():
        with open(workdir / "bad.csv", newline="") as file:
            return [(row["settle_line"], row["settle_reason"].split(":")[0])
                    for row in csv.DictReader(file)]

    save("10.00", "n/a", "30.00", "-4.00", "", "60.00")
    assert "6 jobs" in sh.dry_run(BILLING[0])
    sh(BILLING[0], expect=3)
    assert rejects() == [("3", "22P02"), ("5", "23514"), ("6", "23502")]

    save("10.00", "20.00", "30.00", "40.00", "50.00", "66.00")
    assert "3 by this group and 2 earlier" in sh(BILLING[1], expect=3)
    assert rejects() == [("7", "key_conflict")]
    assert db.sql("SELECT * FROM invoices ORDER BY 1") == [(n, n * 10) for n in range(1, 7)]


@pytest.fixture
def shop(db):
    db.sql("""
        CREATE TABLE reservations (item int);
        CREATE TABLE charges (id serial, customer int, amount numeric);
        CREATE TABLE refunds (charge int);
        CREATE FUNCTION book_shipment(int) RETURNS text RETURN effect('shipment', 1);
        CREATE FUNCTION note() RETURNS trigger LANGUAGE plpgsql
        AS $$ BEGIN PERFORM effect(TG_OP || ' ' || TG_TABLE_NAME); RETURN NULL; END $$""")
    for table in "reservations", "charges", "refunds":
        db.sql(f"CREATE TRIGGER note AFTER INSERT OR DELETE ON {table}"
               " FOR EACH ROW EXECUTE FUNCTION note()")


def test_web_request_sent_twice(sh, db, shop):
    # The deadline has its own test; here a slow machine must not meet it.
    request = REQUEST[0].replace("--deadline 2s", "--deadline 1h")
    assert "Undo of entry 1" in sh.dry_run(request)
    outputs = [sh.finish(running) for running in [sh.start(request), sh.start(request)]]
    assert sum("replay" in output for output in outputs) == 1
    assert db.effects() == ["INSERT reservations", "INSERT charges", "shipment"]
    assert "3 of them recorded as applied" in sh(REQUEST[1])


def test_web_request_past_its_deadline(sh, db, shop):
    with db.hold_lock(1):
        output = sh(REQUEST[0], expect=1)
    assert "its deadline passed" in output and "Nothing is applied. Undone: 2 jobs." in output
    assert db.effects() == ["INSERT reservations", "INSERT charges",
                            "INSERT refunds", "DELETE reservations"]


def test_materialized_views(sh, db):
    """Four chains of three; the first of each waits for lock 1."""
    db.sql("CREATE TABLE source AS SELECT 1 AS n")
    for chain in "abcd":
        db.sql(f"""CREATE MATERIALIZED VIEW {chain}1 AS SELECT n, public.pass(1)::text FROM source;
                   CREATE MATERIALIZED VIEW {chain}2 AS SELECT n FROM {chain}1;
                   CREATE MATERIALIZED VIEW {chain}3 AS SELECT x.n + y.n AS n
                   FROM {chain}2 x, a1 y""")
    db.sql("UPDATE source SET n = 21")
    assert "after: a1, d2" in sh.dry_run(VIEWS[0])
    with db.hold_lock(1):
        running = sh.start(VIEWS[0])
        db.wait_for_waiter(1, count=4)
    assert "Applied: 12 of 12 jobs." in sh.finish(running)
    assert [db.value(f"TABLE {chain}3") for chain in "abcd"] == [42] * 4


def test_indexes(sh, db):
    db.sql("CREATE TABLE events (day int, account int) PARTITION BY LIST (day);" + "".join(
        f"CREATE TABLE events_{n} PARTITION OF events FOR VALUES IN ({n});" for n in range(200)))
    invalid = "SELECT indexrelid::regclass::text FROM pg_index WHERE NOT indisvalid"
    assert "200 jobs" in sh.dry_run(INDEXES[0])
    with db.connect(autocommit=False) as writer:
        writer.execute("LOCK events_17 IN ROW EXCLUSIVE MODE")
        running = sh.start(INDEXES[0])
        db.terminate(*wait_until(lambda: db.column(
            "SELECT pid FROM pg_stat_activity WHERE datname = current_database()"
            " AND wait_event = 'virtualxid' AND strpos(query, 'events_17 ') > 0"), "the build"))
    output = sh.finish(running, expect=3)
    assert re.search(r"^17 +line 18: .*events_17 .* unknown", output, re.M)
    assert "indisvalid" in output and "settle resolve --effect none events-account 17" in output

    db.sql(f"DROP INDEX {db.value(invalid)}")
    assert "Applied: 200 of 200 jobs." in sh(INDEXES[1])
    assert db.value("SELECT count(*) FROM pg_indexes WHERE tablename ^@ 'events_'") == 200
    assert db.sql(invalid) == []


def test_tenants(start_daemon, new_db, db, workdir):
    tenants = [new_db() for _ in range(40)]
    config = "".join(target(f"tenant_{n:02}", each.conninfo) for n, each in enumerate(tenants))
    daemon = start_daemon(config=config, connections=4, max_connections=12)
    sh = Shell(daemon, db, workdir)
    (workdir / "007_add_plan.sql").write_text(
        "ALTER TABLE effects ADD plan text;\nSELECT effect('migrated');\n")
    assert "40 jobs on 40 targets, from tenant_00 to tenant_39" in sh.dry_run(TENANTS[0])
    with tenants[7].down():
        running = sh.start(TENANTS[0])
        daemon.wait_for_log("migration-7")
        daemon.client().status_when("migration-7", lambda report: report.counts.applied == 39)
        read_until(running.stdout, "waiting for target tenant_07")
        status = sh(TENANTS[1])
        assert "Waiting for target tenant_07" in status and "so far: 39 of 40 jobs" in status
    assert "Applied: 40 of 40 jobs." in sh.finish(running)
    for tenant in tenants:
        assert tenant.effects() == ["migrated"]
        tenant.disconnect()


def test_question_to_every_tenant(start_daemon, new_db, db, workdir):
    ask, ask_again = QUESTION
    tenants = [new_db() for _ in range(3)]
    config = "".join(target(f"tenant_{n}", each.conninfo) for n, each in enumerate(tenants))
    sh = Shell(start_daemon(config=config), db, workdir)
    tenants[0].sql("CREATE TABLE users (plan) AS VALUES ('free'), ('free'), ('pro, yearly')")
    tenants[2].sql("CREATE TABLE users (plan) AS VALUES (NULL)")
    first = 'target,plan,users\ntenant_0,free,2\ntenant_0,"pro, yearly",1\n'
    assert "rows are missing from job 1 on tenant_1" in sh(ask, expect=1)
    assert (workdir / "plans.csv").read_text() == first + "tenant_2,,1\n"

    tenants[1].sql("CREATE TABLE users (plan) AS VALUES ('free')")
    sh(ask_again)
    assert (workdir / "plans.csv").read_text() == first + "tenant_1,free,1\ntenant_2,,1\n"


def test_deploy_pipeline(db, workdir):
    sh = Shell(None, db, workdir)
    make_users(db)
    with db.hold_lock(1):
        killed = sh.start("exec " + DEPLOY[0])
        backends = db.wait_for_waiter(1)
        killed.kill()
        sh.finish(killed, expect=-signal.SIGKILL)
        db.wait_until_gone(*backends)
    for replica in [sh.start(DEPLOY[0]) for _ in range(3)]:
        assert "is fulfilled" in sh.finish(replica)
    assert sorted(db.effects()) == sorted(f"user{n}" for n in range(1, 2001))


def test_dry_run(sh, db, users):
    output = sh(TRIAL[0])
    assert "Update on" in output and "Nothing was run." in output
    assert db.effects() == []
    sh("settle status slugs-1", expect=2)


def test_account(sh, settle, db):
    book, look, go_on = ACCOUNT
    db.sql("CREATE TABLE accounts (id, balance) AS VALUES (7, 0)")
    db.sql("ALTER TABLE accounts ADD CHECK (balance >= 0)")
    sh("set -e\n" + book)
    assert settle.wait("withdrawal-42").reason.sqlstate == "23514"
    shown = sh(look)
    assert 'is held by the group "withdrawal-42"' in shown and "holding" in shown
    assert db.value("SELECT balance FROM accounts") == 100
    assert 'Passed over "withdrawal-42"' in sh(go_on)
    assert db.value("SELECT balance FROM accounts") == 600


def test_taking_over(sh, db, folder):
    look, deploy = TAKE_OVER
    db.sql("CREATE TABLE schema_migrations (version, dirty) AS VALUES (1, false)")
    folder.add({"1_a.up.sql": mark("a"), "2_b.up.sql": mark("b"), "2_b.down.sql": mark("down")})
    assert "takes 1 version as applied, by public.schema_migrations" in sh(look)
    for replica in [sh.start(deploy) for _ in range(3)]:
        assert "1 up to date" in sh.finish(replica)
    assert marks(db) == ["b"]


def test_rolling_out(sh, db, folder):
    roll_out, check = ROLL_OUT
    db.sql("".join(f"CREATE SCHEMA tenant_{n};"
                   f" CREATE TABLE tenant_{n}.users (name) AS VALUES ('a');"
                   for n in range(6)) + "INSERT INTO tenant_4.users VALUES (NULL)")
    folder.add({"1_names.sql": "ALTER TABLE users ALTER name SET NOT NULL"})
    assert "--baseline" in sh(roll_out, expect=4)
    first_run = roll_out.rstrip() + " --baseline none"
    assert "6 schemas: 5 up to date, 1 failed" in sh(first_run, expect=3)
    assert re.search(r"tenant_4 +behind +none +1", sh(check, expect=1))
    db.sql("DELETE FROM tenant_4.users WHERE name IS NULL")
    assert "applied 1 migration." in sh(roll_out)
    sh(check)


def test_move_from_a_crontab(sh, db, workdir):
    (workdir / "nightly.sql").write_text("SELECT effect('nightly');\n")
    assert "at 02:30, every day (Europe/Berlin)" in sh(CRON[0])
    sh("settle schedule run nightly")
    assert db.effects() == ["nightly"]


@pytest.fixture
def cron_db(cluster):
    """A database with pg_cron, which starts no job."""
    if not cluster.sql("SELECT 1 FROM pg_available_extensions WHERE name = 'pg_cron'"):
        pytest.skip("this server has no pg_cron")
    db = cluster.new_database()
    cluster.restart(shared_preload_libraries="pg_cron", **{
        "cron.database_name": db.name, "cron.use_background_workers": "on",
        "cron.max_running_jobs": 0})
    db.sql(f"CREATE EXTENSION pg_cron; GRANT USAGE ON SCHEMA cron TO {db.role}", admin=True)
    return db


@pytest.mark.parametrize("conforming", ["on", "off"])
def test_move_from_pg_cron(start_daemon, cron_db, workdir, conforming):
    db, long = cron_db, "it's $(long) " * 20
    db.sql("CREATE ROLE stranger LOGIN", admin=True)
    for name, schedule, command, user in [
            ("month's end", "0 12 $ * *", f"SELECT effect($${long}$$)\n-- day", db.role),
            (None, "31536000 seconds", "-- tidy\nVACUUM effects", db.role),
            ("-dash", "@yearly", "SELECT effect('a\\tb')", db.role),
            ("twin", "@yearly", "DO $$ BEGIN PERFORM effect('do'); COMMIT; END $$", db.role),
            ("twin", "@yearly", "SELECT 1", "stranger"),
            ("boot", "@reboot", "SELECT 1", db.role),
            ("off", "@daily", "SELECT 1", db.role)]:
        db.sql("INSERT INTO cron.job (jobname, schedule, command, username, nodeport, active)"
               " VALUES (%s, %s, %s, %s, 0, %s)", name, schedule, command, user, name != "off",
               admin=True)
    db.sql(f"ALTER DATABASE {db.name} SET standard_conforming_strings = {conforming}")
    daemon = start_daemon(db.conninfo)
    sh, settle = Shell(daemon, db, workdir), daemon.client()
    write, move = ("export PGUSER=postgres\n" + command for command in CRON[1:])

    def active():
        return db.column("SELECT jobid FROM cron.job WHERE active ORDER BY 1", admin=True)

    assert "row-level security" in sh(CRON[1], expect=3)
    sh(write)
    assert re.findall(r"^job (\d)", sh(move, expect=2), re.M) == ["5", "6"]
    assert (active(), settle.call("schedule_list").schedules) == ([1, 2, 3, 4, 5, 6], [])

    sh("sed -i '/^move [56] /d' moves.sh")
    sh(move)
    assert active() == [5, 6]
    schedules = {s.name: s.description for s in settle.call("schedule_list").schedules}
    assert list(schedules) == ["-dash", "job-2", "month's end", "twin-4"]
    assert schedules["job-2"] == "every 365d"
    assert schedules["month's end"] == "at 12:00, on the last day of the month (GMT)"
    for name in schedules:
        sh(f'settle schedule run -- "{name}"')
    assert db.effects() == ["a\\tb" if conforming == "on" else "a\tb", long, "do"]
