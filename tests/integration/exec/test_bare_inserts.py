"""An INSERT of parameters into a table that runs none of the user's code stays prepared, needs no
reset, and in a batch is one statement. It must still mean what it would in a new session."""

import itertools

import pytest

from support import APPLIED, CANCELLED, REJECTED, group, outcomes, values, wait_until

INSERT = "INSERT INTO item (v) VALUES ($1)"
KEYS = (f"g{n}" for n in itertools.count())
LITTER = """CREATE FUNCTION litter() RETURNS int IMMUTABLE LANGUAGE sql
            AS $$ SELECT length(set_config('work_mem', '77MB', false)) $$;
            CREATE FUNCTION litter(anyelement) RETURNS int IMMUTABLE LANGUAGE plpgsql
            AS $$ BEGIN RETURN length(set_config('work_mem', '77MB', false)); END $$;
            CREATE FUNCTION fire() RETURNS trigger LANGUAGE plpgsql
            AS $$ BEGIN PERFORM litter(1); RETURN NEW; END $$"""


@pytest.fixture
def settle(start_daemon, db):
    db.sql(LITTER)
    return start_daemon(connections=1).client()


def run(settle, rows, sql=INSERT, **fields):
    job = {"sql": sql, "each": [row if isinstance(row, list) else [row] for row in rows]}
    return settle.submit(group(next(KEYS), job | fields, mode="all_settled"))


def statements_that_wrote(db, table="item"):
    return db.value(f"SELECT count(DISTINCT (xmin::text, cmin::text)) FROM {table}")


def learn(settle, db, sql=INSERT, table="item", row=1):
    """Has the session learn the table, and returns whether it then merges a batch."""
    assert set(outcomes(run(settle, [row] * 16, sql))) == {APPLIED}
    db.sql(f"DELETE FROM {table}")
    assert set(outcomes(run(settle, [row] * 3, sql, batch=3))) == {APPLIED}
    merged = statements_that_wrote(db, table) == 1
    db.sql(f"DELETE FROM {table}")
    return merged


@pytest.fixture
def item(settle, db):
    db.sql("CREATE TABLE item (id serial, v real)")
    assert learn(settle, db)


def work_mem(settle):
    return values(settle.submit(group(next(KEYS), {"sql": "SELECT current_setting('work_mem')"})))


def test_a_batch_is_one_statement_and_each_job_has_its_own_report(settle, db, item):
    report = run(settle, range(2500), batch=2500)
    assert db.column("SELECT v::int FROM item ORDER BY id") == list(range(2500))
    assert statements_that_wrote(db) == 3
    assert (report.counts.applied, report.rows_changed) == (2500, 2500)
    assert {(job.result.command, job.result.row_count) for job in report.jobs} == {("INSERT", 1)}
    assert db.value("SELECT count(DISTINCT j.correlation_id) FROM settle.journal j"
                    " JOIN settle.groups USING (group_id) WHERE key = %s", report.key) == 2500


@pytest.mark.parametrize("sql, row, stored", [
    ('/* é */ insert into public . "It em" ("a b", c) -- why\n values($2,$1) ; -- é', [1, "x"],
     ("x", 1, 7)),
    ('INSERT INTO "It em" VALUES (NULL, $1)', [1], (None, 1, 7)),
    ('INSERT INTO "It em" (c, d) VALUES ($1, $1)', [1], (None, 1, 1)),
])
def test_any_spelling_merges_into_the_same_rows(settle, db, sql, row, stored):
    db.sql('CREATE TABLE "It em" ("a b" text, c int, d int DEFAULT 7)')
    assert learn(settle, db, sql, '"It em"', row)
    run(settle, [row] * 2, sql, batch=2)
    assert db.sql('TABLE "It em"') == [stored] * 2


@pytest.mark.parametrize("table", [
    "(id bigint GENERATED ALWAYS AS IDENTITY, v int CHECK (v > 0),"
    " w int GENERATED ALWAYS AS (v + 1) STORED,"
    " at timestamptz DEFAULT now() + '1 day', u uuid DEFAULT gen_random_uuid() UNIQUE)",
    "(v int REFERENCES parent, m mood DEFAULT 'good', t text[])",
])
def test_usual_tables_are_bare(settle, db, table):
    db.sql("CREATE TABLE parent (id int PRIMARY KEY); INSERT INTO parent VALUES (1);"
           f"CREATE TYPE mood AS ENUM ('good'); CREATE TABLE item {table}")
    assert learn(settle, db)


CHANGES = [
    "CREATE TRIGGER t BEFORE INSERT ON item FOR EACH ROW EXECUTE FUNCTION fire()",
    "CREATE TRIGGER t AFTER INSERT ON item EXECUTE FUNCTION fire()",
    "ALTER TABLE item ALTER id SET DEFAULT litter(random())",
    "ALTER TABLE item ALTER id SET DEFAULT length(set_config('work_mem', '77MB', false))",
    "ALTER TABLE item ADD CHECK (litter(v) > 0)",
    "ALTER TABLE item ADD w int GENERATED ALWAYS AS (litter(v)) STORED",
    "CREATE DOMAIN d AS int CHECK (litter(VALUE) > 0); ALTER TABLE item ADD w d",
    "CREATE DOMAIN d AS real CHECK (litter(VALUE) > 0); ALTER TABLE item ADD CHECK (v::d > 0)",
    "CREATE TABLE log (n int); CREATE RULE r AS ON INSERT TO item DO ALSO"
    " INSERT INTO log VALUES (litter(NEW.v))",
    "ALTER TABLE item ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;"
    "CREATE POLICY p ON item USING (true) WITH CHECK (litter(v) > 0)",
    "ALTER TABLE item RENAME TO old; CREATE TABLE item (v real DEFAULT 0, w int DEFAULT litter())",
    "CREATE SCHEMA AUTHORIZATION CURRENT_USER; CREATE TABLE item (v real, w int DEFAULT litter())",
]


@pytest.mark.parametrize("change", CHANGES, ids=lambda change: change[:40])
def test_a_table_that_comes_to_run_code_has_its_jobs_reset_again(settle, db, item, change):
    usual = work_mem(settle)
    db.sql(change)
    report = run(settle, [1])
    assert (outcomes(report), report.jobs[0].attempts) == ([APPLIED], 1)
    assert work_mem(settle) == usual
    assert db.value("SELECT count(*) FROM item") == 1
    assert not learn(settle, db)


@pytest.mark.parametrize("change", [
    "CREATE INDEX ON item (litter(v))",
    "ALTER TABLE item ADD at timestamptz DEFAULT statement_timestamp()",
    "ALTER TABLE item ADD UNIQUE (id) DEFERRABLE INITIALLY DEFERRED",
    "ALTER TABLE item ADD UNIQUE (id), ADD parent int REFERENCES item (id)",
    "CREATE TABLE whole (LIKE item) PARTITION BY LIST (v);"
    " ALTER TABLE whole ATTACH PARTITION item DEFAULT",
], ids=lambda change: change[:40])
def test_nor_are_these_merged(settle, db, item, change):
    db.sql(change)
    assert not learn(settle, db)


def test_nor_is_a_table_with_an_operator_class_in_sql(settle, db, item):
    db.sql("""CREATE FUNCTION compare(real, real) RETURNS int IMMUTABLE LANGUAGE sql
              RETURN btfloat4cmp($1, $2);
              CREATE OPERATOR CLASS own FOR TYPE real USING btree
              AS OPERATOR 1 <, OPERATOR 3 =, FUNCTION 1 compare(real, real);
              CREATE INDEX ON item (v own)""", admin=True)
    assert not learn(settle, db)


def test_defaults_are_evaluated_in_the_order_of_their_columns(settle, db):
    db.sql("CREATE TABLE item (a int DEFAULT nextval('tries'), b int DEFAULT nextval('tries'),"
           " v int)")
    for _ in range(2):
        run(settle, range(20), "INSERT INTO item (v, b) VALUES ($1, DEFAULT)", batch=20)
    assert db.value("SELECT count(*) FROM item WHERE b = a + 1") == 40


def test_a_default_that_reads_the_correlation_id_gets_each_jobs_own(settle, db, item):
    db.sql("ALTER TABLE item ADD id_of_job text"
           " DEFAULT current_setting('settle.correlation_id', true)")
    report = run(settle, [1, 2, 3], batch=3)
    assert db.column("SELECT id_of_job FROM item ORDER BY id") == [
        job.correlation_id for job in report.jobs]


@pytest.mark.parametrize("batch", [1, 2])
@pytest.mark.parametrize("kind, value", [("numeric(12, 2)", "1234567.89"), ("text", "x7")])
def test_a_parameter_has_the_type_that_its_column_has_just_got(settle, db, item, batch, kind,
                                                               value):
    run(settle, [1])
    db.sql(f"TRUNCATE item; ALTER TABLE item ALTER v TYPE {kind}")
    report = run(settle, [value] * 2, batch=batch)
    assert [(job.state, job.attempts) for job in report.jobs] == [("fulfilled", 1)] * 2
    assert db.column("SELECT v::text FROM item") == [value] * 2


def test_also_if_the_job_was_waiting_for_that_change_and_showed_its_id_meanwhile(settle, db, item):
    run(settle, [1])
    with db.connect(autocommit=False) as other:
        other.execute("TRUNCATE item; ALTER TABLE item ALTER v TYPE numeric(12, 2)")
        settle.start(group("g", {"sql": INSERT, "params": ["1234567.89"]}, correlation_id="id"))
        db.wait_for_table_waiter("item")
        assert db.column("SELECT application_name FROM pg_stat_activity"
                         " WHERE wait_event_type = 'Lock' AND datname = %s", db.name) == ["id/0"]
    assert outcomes(settle.wait("g")) == [APPLIED]
    assert db.column("SELECT v::text FROM item") == ["1234567.89"]


@pytest.mark.parametrize("batch", [1, 5])
def test_a_bad_row_fails_alone_with_its_own_error(settle, db, item, batch):
    report = run(settle, [1, 2, "three", 4, 5], batch=batch)
    assert outcomes(report) == [APPLIED, APPLIED, REJECTED, APPLIED, APPLIED]
    assert (report.jobs[2].error.sqlstate, report.jobs[2].attempts) == ("22P02", 1)
    assert db.column("SELECT v FROM item ORDER BY v") == [1, 2, 4, 5]


@pytest.mark.parametrize("batch", [1, 2])
def test_a_surplus_parameter_is_an_error(settle, db, item, batch):
    assert outcomes(run(settle, [[1, 2], [3, 4]], batch=batch)) == [REJECTED] * 2
    assert db.sql("TABLE item") == []


def test_a_notice_goes_to_the_job_that_caused_it(settle, db):
    db.sql("CREATE TABLE item (v tsquery)")
    assert learn(settle, db)
    report = run(settle, ["a", "", "b"], batch=3)
    assert [len(job.notices) for job in report.jobs] == [0, 1, 0]
    assert db.value("SELECT count(*) FROM item") == 3


def test_returning_and_do_nothing_give_each_jobs_own_result(settle, db):
    db.sql("CREATE TABLE item (v int PRIMARY KEY)")
    sql = f"{INSERT} ON CONFLICT (v) DO NOTHING RETURNING v"
    run(settle, range(20), sql)
    for batch, new in (1, 20), (2, 21):
        assert [job.result.rows for job in run(settle, [new, 3], sql, batch=batch).jobs] == [
            [[str(new)]], []]
    assert values(settle.submit(group("look", {
        "sql": "SELECT count(*) FROM pg_prepared_statements WHERE statement = $1",
        "params": [sql]}))) == ["1"]


@pytest.mark.parametrize("batch", [1, 2])
def test_a_bare_insert_that_waits_can_be_stopped(settle, db, item, batch):
    with db.hold_table("item"):
        settle.start(group("g", {"sql": INSERT, "each": [[1], [2]], "batch": batch}))
        db.wait_for_table_waiter("item")
        settle.abort("g")
        assert outcomes(settle.wait("g")) == [CANCELLED] * 2
    assert db.sql("TABLE item") == []


def test_it_inherits_no_lock_or_table_from_the_job_whose_commit_it_follows(settle, db, item):
    db.sql("""CREATE FUNCTION hide() RETURNS void LANGUAGE plpgsql AS $$ BEGIN
                  CREATE TEMP TABLE item (v real); PERFORM pg_advisory_lock(99); END $$""")
    with db.hold_table("item"):
        settle.start(group("g", {"sql": "SELECT hide()"}, {"sql": INSERT, "params": [1]}))
        db.wait_for_table_waiter("item")
        assert db.value("SELECT pg_try_advisory_xact_lock(99)")
    assert outcomes(settle.wait("g")) == [APPLIED] * 2
    assert db.column("SELECT v FROM item") == [1]


def test_more_statements_than_a_session_keeps_all_run(settle, db):
    db.sql("CREATE TABLE item (v int)")
    for n in range(20):
        for _ in range(2):
            run(settle, range(16), f"{INSERT} -- {n}", batch=16)
    assert db.value("SELECT count(*) FROM item") == 20 * 32


def test_a_backend_that_never_rests_still_reports_its_statistics(settle, db):
    db.sql("CREATE TABLE item (v int)")
    settle.start(group("g", {"sql": "INSERT INTO item SELECT $1::int + $2::int FROM pg_sleep(0.01)",
                             "range": {"from": 1, "to": 10000, "step": 1}}))
    wait_until(lambda: db.value("SELECT n_tup_ins FROM pg_stat_user_tables WHERE relname = 'item'"))
    assert settle.abort("g").counts.fulfilled < 10000
