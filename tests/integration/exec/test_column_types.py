"""The types of a result's columns, wherever a result shows."""

from support.groups import group

SELECT = "SELECT 1 AS a, 2.5::numeric(4, 1) AS b, ARRAY[now()] AS c, 'ok'::mood AS d, 1::small AS e"
TYPES = ["integer", "numeric", "timestamp with time zone[]", None, "smallint"]


def test_a_report_a_replay_and_the_views_agree(daemon, db):
    db.sql("CREATE TYPE mood AS ENUM ('ok'); CREATE DOMAIN small AS smallint")
    settle = daemon.client()
    job = {"sql": SELECT, "key": "once"}
    results = [settle.submit(group("g", job)).jobs[0].result,
               settle.submit(group("replay", job)).jobs[0].result,
               settle.submit(group("reads", {"sql": SELECT, "read_only": True})).jobs[0].result,
               daemon.kill_and_restart().status("g").jobs[0].result,
               *db.column("SELECT result FROM settle.jobs"),
               *db.column("SELECT to_json(j) FROM settle.journal j")]
    assert len(results) >= 8
    for result in results:
        assert (result["columns"], result["column_types"]) == (list("abcde"), TYPES)


def test_every_name_is_postgresqls_own(settle, db):
    names = db.column("""SELECT format_type(oid, NULL) FROM pg_type WHERE oid < 10000
                         AND typtype IN ('b', 'r', 'm') AND typname NOT LIKE 'pg\\_%%'
                         AND (typelem = 0 OR typelem IN (SELECT oid FROM pg_type
                                                         WHERE typtype IN ('b', 'r', 'm')))""")
    sql = "SELECT " + ", ".join(f"NULL::{name}" for name in names)
    found = settle.submit(group("g", {"sql": sql})).jobs[0].result.column_types
    assert [name for name in found if name] == [name for name, kind in zip(names, found) if kind]
    assert sum(map(bool, found)) > 110


def test_a_result_stored_without_types_has_nulls(daemon, db):
    daemon.client().submit(group("g", {"sql": "SELECT 1 AS a, 2 AS b"}))
    db.sql("""UPDATE settle.journal_entry SET columns = '["a","b"]'""")
    for result in (daemon.kill_and_restart().status("g").jobs[0].result,
                   db.value("SELECT result FROM settle.jobs")):
        assert (result["columns"], result["column_types"]) == (["a", "b"], [None, None])
