"""The keys by which a `table` is walked, and the tables and statements that are refused."""

import pytest

from support import outcomes, refused
from support.tables import BUMP, backfill, changes, make_items

# A type, and a value of it for each `i`.
KEYS = [
    ("uuid", "md5(i::text)::uuid"),
    ("bigint", "(i - 25)::bigint * 368934881474191032"),
    ("text", """(ARRAY['', ' ', 'É', 'e''"\\', E'\\n', 'NULL', '{a,b}'])[i % 7 + 1]
                || repeat('z', i / 7)"""),
    ("char(5)", "i"),
    ("varchar(3)", "i"),
    ("numeric(30, 20)", "1 + i * 1e-20"),
    ("float8", "CASE i WHEN 1 THEN 'NaN' WHEN 2 THEN '-Infinity' ELSE 1 + i * 2.3e-16::float8 END"),
    ("real", "i / 7.0"),
    ("timestamptz", "'2025-10-26 00:59:59.99998Z'::timestamptz + i * interval '1 us'"),
    ("date", "CASE i WHEN 1 THEN 'infinity' ELSE '0001-01-20'::date - i END"),
    ("interval", "make_interval(months => -i, hours => i)"),
    ("bytea", "decode(md5(i::text), 'hex')"),
    ("int[]", "ARRAY[i % 5, i]"),
    ("inet", "'10.0.0.0'::inet + i"),
    ("bit(8)", "i::bit(8)"),
    ("money", "(i / 100.0)::money"),
    ("positive", "i"),
    ("size", "('s' || i)::size"),
    ("jsonb", "jsonb_build_object('i', i)"),
    ("int4range", "int4range(i, i + 3)"),
]


def test_every_type_of_key_has_each_row_in_one_chunk_whatever_the_styles(start_daemon, db):
    labels = ", ".join(f"'s{i}'" for i in range(50, 0, -1))
    db.sql(f"""CREATE DOMAIN positive AS int CHECK (VALUE > 0); CREATE TYPE size AS ENUM ({labels});
        ALTER DATABASE {db.name} SET DateStyle = 'SQL, DMY';
        ALTER DATABASE {db.name} SET IntervalStyle = sql_standard;
        ALTER DATABASE {db.name} SET TimeZone = 'Asia/Kolkata';
        ALTER DATABASE {db.name} SET extra_float_digits = -5""")
    settle = start_daemon().client()
    for kind, value in KEYS:
        db.sql(f"""DROP TABLE IF EXISTS items;
            CREATE TABLE items (id {kind} PRIMARY KEY, n int DEFAULT 0);
            INSERT INTO items SELECT {value} FROM generate_series(1, 50) i""")
        report = settle.submit(backfill(kind, chunk=7))
        assert [job.result and job.result.row_count for job in report.jobs] == [7] * 7 + [1], (
            kind, report.jobs[0].error)
        assert changes(db) == {1: 50}, kind


def test_a_composite_key_is_walked_whatever_its_names_directions_and_collations(settle, db):
    db.sql('''CREATE SCHEMA "My Shop";
        CREATE TABLE "My Shop"."Order Lines" (
            "select" int NOT NULL, "A b" text NOT NULL, t date NOT NULL, n int DEFAULT 0);
        CREATE UNIQUE INDEX mixed ON "My Shop"."Order Lines"
            ("select" DESC, "A b" COLLATE "POSIX", t) INCLUDE (n);
        INSERT INTO "My Shop"."Order Lines" SELECT a, b, '2025-01-01'::date + c
        FROM generate_series(1, 3) a, unnest('{a,B,c,D}'::text[]) b, generate_series(1, 5) c;
        CREATE VIEW items AS TABLE "My Shop"."Order Lines"''')
    table = '"My Shop"."Order Lines"'
    ways = [(1, "mixed"), (3, '"My Shop".mixed'), (7, '"select", "A b", T'), (60, "select,A b,t")]
    for times, (size, by) in enumerate(ways, 1):
        sql = f"UPDATE {table} l SET n = n + 1 WHERE {{chunk:l}}"
        report = settle.submit(backfill(by, sql, size, by, table))
        assert (report.counts.applied, changes(db)) == (-(-60 // size), {times: 60}), report.jobs[0]


def test_a_partitioned_table_is_walked_across_its_partitions(settle, db):
    db.sql("""CREATE TABLE items (day int, id int, n int DEFAULT 0, PRIMARY KEY (id, day))
                  PARTITION BY RANGE (day);
              CREATE TABLE early PARTITION OF items FOR VALUES FROM (0) TO (2);
              CREATE TABLE late PARTITION OF items DEFAULT;
              INSERT INTO items SELECT i % 4, i / 2 FROM generate_series(1, 100) i""")
    report = settle.submit(backfill(chunk=9))
    assert (report.counts.applied, report.rows_changed, changes(db)) == (12, 100, {1: 100})


def test_a_table_without_a_usable_key_is_refused_with_the_reason(settle, db):
    db.sql("""CREATE TABLE items (a int NOT NULL, b int, c text NOT NULL, n int DEFAULT 0);
              INSERT INTO items VALUES (1, NULL, 'c');
              CREATE UNIQUE INDEX good ON items (a); CREATE UNIQUE INDEX nullable ON items (b);
              CREATE INDEX plain ON items (c); CREATE UNIQUE INDEX lowered ON items (lower(c));
              CREATE UNIQUE INDEX partial ON items (c, a) WHERE a > 1""")
    reasons = {None: 'has no primary key; name a key with "by" (--by): good',
               "nullable": "allows NULL in b", "plain": "is not unique",
               "lowered": "is on an expression", "partial": "covers only some rows",
               "absent": "has no index with the name or the columns absent"}
    for by, reason in reasons.items():
        [job] = settle.submit(backfill(f"by {by}", by=by)).jobs
        assert (job.state, job.effect, job.error.code) == ("rejected", "none", "cut")
        assert reason in job.error.message
    assert changes(db) == {0: 1}


def test_a_statement_that_could_change_a_row_twice_is_refused(settle, db):
    make_items(db, 10)
    for sql, cause in [("UPDATE items SET n = n + 1", "has no {chunk}"),
                       ("UPDATE items SET n = n + 1 -- WHERE {chunk}", "has no {chunk}"),
                       (BUMP + " AND n = 0 OR n = 1", "an OR lets in rows"),
                       (BUMP + " AND id > $1", "uses $1")]:
        with refused("invalid", cause):
            settle.submit(backfill(sql=sql))
    moved = settle.submit(backfill("moved", "UPDATE items SET n = 1, id = id + 100 WHERE {chunk}"))
    assert "the statement sets id" in moved.jobs[0].error.message
    db.sql("CREATE TABLE others AS TABLE items")
    other = settle.submit(backfill("other", "UPDATE others SET n = n + 1 WHERE {chunk}"))
    assert "on another table or view than public.items" in other.jobs[0].error.message
    undo = {"sql": "UPDATE items SET id = -id WHERE {chunk}"}
    assert "the undo sets id" in settle.submit(backfill(entry={"undo": undo})).jobs[0].error.message
    assert changes(db) == {0: 10}


def test_an_empty_table_is_fulfilled_and_runs_no_statement(settle, db):
    make_items(db, 0)
    sql = "INSERT INTO effects (name) SELECT count(*) FROM items WHERE {chunk}"
    report = settle.submit(backfill(sql=sql, entry={"expect_rows": 1}))
    assert (report.verdict, outcomes(report), db.effects()) == ("fulfilled", ["fulfilled/none"], [])
    assert db.sql("SELECT state, effect FROM settle.jobs") == [("fulfilled", "none")]


def test_a_statement_may_not_set_what_the_key_is_generated_from(settle, db):
    db.sql("CREATE TABLE items (a int, id int GENERATED ALWAYS AS (a * 2) STORED PRIMARY KEY)")
    [job] = settle.submit(backfill(sql="UPDATE items SET a = a + 9 WHERE {chunk}")).jobs
    assert "the statement sets a" in job.error.message


def test_chunks_keep_their_order_when_the_key_gets_another_collation(settle, db):
    if not db.sql("SELECT 1 FROM pg_collation WHERE collname = 'en-x-icu'"):
        pytest.skip("this PostgreSQL has no ICU")
    db.sql("""CREATE COLLATION numbers (provider = icu, locale = 'en-u-kn');
              CREATE TABLE items (id text COLLATE "C" PRIMARY KEY, n int DEFAULT 0);
              INSERT INTO items SELECT generate_series(1, 200);
              ALTER TABLE items ADD CONSTRAINT stop CHECK (id <> '150' OR n = 0)""")
    settle.submit(backfill(chunk=20, in_order=True))
    db.sql("ALTER TABLE items DROP CONSTRAINT stop, ALTER id TYPE text COLLATE numbers")
    assert (settle.call("retry", key="g").verdict, changes(db)) == ("fulfilled", {1: 200})


def test_strings_are_read_as_the_jobs_settings_say(settle, db):
    make_items(db, 3)
    sql = r"UPDATE items SET n = n + 1 WHERE 'O\'Brien' <> 'x' AND {chunk}"
    settle.submit(backfill(sql=sql, entry={"settings": {"standard_conforming_strings": "off"}}))
    assert changes(db) == {1: 3}
