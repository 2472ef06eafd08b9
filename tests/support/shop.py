"""A small shop on a bad day: something of every kind that the dashboard shows."""

import contextlib
from urllib.parse import quote

from .groups import group
from .migrations import Folder
from .process import wait_until

SCHEMA = """
CREATE TABLE charges (id serial PRIMARY KEY, customer int, amount numeric);
CREATE TABLE stock (item text PRIMARY KEY, count int CHECK (count >= 0));
INSERT INTO stock VALUES ('lamp', 0), ('chair', 1000);
CREATE TABLE users (id int PRIMARY KEY, email text);
INSERT INTO users SELECT n, 'User' || n || '@Example.com' FROM generate_series(1, 60000) n;
CREATE FUNCTION refund(int) RETURNS void LANGUAGE plpgsql
    AS $$ BEGIN RAISE 'the ledger for this month is closed'; END $$;
CREATE TABLE shipments (customer int);
CREATE SCHEMA acme; CREATE SCHEMA globex; CREATE SCHEMA initech; CREATE SCHEMA umbrella"""
# An hour of earlier work, which the charts need and a test cannot wait for.
EARLIER = """
INSERT INTO settle.tally
SELECT date_trunc('minute', now()) - n * interval '1 minute', 0,
       900 + 400 * sin(n / 7.0) + n * 37 % 150, failures, failures / 2, 100,
       100 * (1500 + n * 613 % 900 + failures * 700), 42000, 'shop'
FROM generate_series(1, 59) n,
     LATERAL (SELECT CASE WHEN n < 9 THEN 14 - n WHEN n % 13 = 0 THEN 2 ELSE 0 END AS failures) f"""
CONFIG = """
queue backfill { concurrency = 4 }
queue mail { rate = 0.01  tenant_concurrency = 2 }
target reports { database = "host=/run/reports dbname=reports" }
"""
ROUTES = {"overview": "", "groups": "groups", "group": "group?key=order-1042",
          "unknown": "group?key=index-users-email", "backfill": "group?key=lower-emails",
          "queues": "queues", "schedules": "schedules", "schedule": "schedule?name=nightly-rollup",
          "migrations": "migrations", "nothing": "groups?q=" + quote("no such key"),
          "missing": "group?key=gone"}


def charge(customer, amount, **fields):
    return {"name": "charge", "params": [customer, amount], **fields,
            "sql": "INSERT INTO charges (customer, amount) VALUES ($1, $2) RETURNING id, amount"}


def reserve(item, **fields):
    return {"name": "reserve", "params": [item], **fields,
            "sql": "UPDATE stock SET count = count - 1 WHERE item = $1"}


def _orders(settle):
    for number in range(1030, 1040):
        settle.submit(group(f"order-{number}", charge(number, "19.90"), reserve("chair"),
                            queue="web", tenant="acme"))
    refund = {"sql": "SELECT refund($1)", "params": [{"$result": "charge.id"}]}
    settle.submit(group("order-1041", charge(7, "249.00", undo=refund),
                        reserve("lamp", after=["charge"]), queue="web"))
    settle.submit(group(
        "order-1042", charge(8, "89.50"),
        {"name": "ship", "sql": "INSERT INTO shipments VALUES ($1)", "params": [8]},
        {"name": "score", "sql": "SELECT pg_sleep(5)"},
        {"name": "reserve", "params": ["lamp"],
         "sql": "UPDATE stock SET count = count - 1\n"
                "WHERE item = $1 AND pg_sleep(0.09) IS NOT NULL"},
        queue="web", tenant="globex", correlation_id="req-7f3a", deadline="10s", concurrency=4))
    settle.submit(group("debit-311", reserve("lamp"), sequence="account:311"))
    settle.start(group("credit-311", charge(311, "-5.00"), sequence="account:311"))


def _background(settle, db):
    settle.submit(group("index-users-email", {
        "name": "build the index", "transactional": False, "timeout": "50ms",
        "sql": "DO $$ BEGIN PERFORM pg_sleep(5); END $$"}))
    for tenant in ("acme", "globex", "globex"):
        settle.start(group(f"digest-{tenant}-{len(settle.call('list').groups)}", {
            "sql": "SELECT $1::int, $2::int", "range": {"from": 1, "to": 400, "step": 1}},
            queue="mail", tenant=tenant))
    settle.start(group("export-december", {"sql": "SELECT 1", "target": "reports"}))
    settle.start(group("lower-emails", {
        "sql": "UPDATE users SET email = lower(email) WHERE {chunk}",
        "table": {"name": "users", "chunk": 100}}, mode="all_settled", concurrency=1, rate=50,
        queue="backfill"))
    settle.status_when("lower-emails", lambda report: report.counts.applied > 30)
    settle.call("resume", key="lower-emails", rate=2)
    rollup = {"jobs": [{"sql": "SELECT count(*) / 0 FROM charges WHERE $1::timestamptz < now()",
                        "params": [{"$schedule": "slot"}]}]}
    settle.call("schedule_add", name="nightly-rollup", cron="30 2 * * *", group=rollup,
                time_zone="Europe/Berlin", expect_every="1s")
    settle.call("schedule_backfill", name="nightly-rollup", **{"from": "3d"})
    settle.call("schedule_add", name="purge-sessions", every="15m",
                group={"jobs": [{"sql": "SELECT 1"}]})
    settle.call("schedule_run", name="purge-sessions")
    wait_until(lambda: db.value("SELECT bool_or(overdue AND failures = 3) FROM settle.schedules"))


def _migrations(cli, path):
    folder = Folder(path)
    for last, schemas in [(4, ["initech"]), (7, ["acme", "globex", "umbrella"])]:
        folder.add({f"V{n}__step_{n}.sql": f"CREATE TABLE t{n} ()" for n in range(1, last + 1)})
        for schema in schemas:
            cli(*folder.command, "--schemas", schema, expect=0)


def open_shop(daemon, db, cli, folder):
    """The daemon must have CONFIG, and `cli` must run in `folder`."""
    db.sql(SCHEMA + "; ANALYZE users")
    with contextlib.closing(daemon.client()) as settle:
        _migrations(cli, folder / "migrations")
        _orders(settle)
        _background(settle, db)
    with db.connect() as connection:
        connection.execute(EARLIER)
