"""`check`: what would run, without running it."""

from support import group, insert, refused, target, undoable


def test_a_check_plans_each_statement_and_leaves_nothing_behind(settle, db):
    rows = {"name": "rows", "sql": "INSERT INTO effects (id, name) VALUES ($1, nextval('tries'))",
            "each": [[1], [2], [3]]}
    undo = {"sql": "DELETE FROM effects WHERE name = $1", "params": [{"$result": "last.effect"}]}
    found = settle.call("check", prepare=True, group=group(
        "g", rows, insert("a", name="last", after=["rows"], undo=undo), {"script": "SELECT 1"}))
    assert (found.valid, found.key, found.total, found.existing) == (True, "g", 5, None)
    assert [(e.entry, e.name, e.after, e.jobs, e.undo, e.parameter_types, e.error)
            for e in found.entries] == [
        (0, "rows", [], 3, False, ["bigint"], None),
        (1, "last", ["rows"], 1, False, ["text", "integer"], None),
        (1, "last", ["rows"], 1, True, ["text"], None),
        (2, None, [], 1, False, None, None)]
    assert found.entries[0].plan[0].startswith("Insert on effects")
    assert (db.effects(), db.tries(), settle.call("list").groups) == ([], 0, [])


def test_a_check_tells_what_lies_under_each_type(settle, db):
    db.sql("CREATE DOMAIN due AS date; CREATE DOMAIN later AS due; CREATE TYPE mood AS ENUM ()")
    types = {"later": "date", "later[]": "date[]", "datemultirange": "date[]", "mood": "anyenum",
             "effects": "record", "name": "name", "integer": "integer"}
    sql = "SELECT " + ", ".join(f"${n}::{name}" for n, name in enumerate(types, 1))
    job = {"sql": sql, "params": [None] * len(types), "settings": {"DateStyle": "YMD"}}
    [found] = settle.call("check", prepare=True, group=group("g", job)).entries
    assert list(zip(found.parameter_types, found.parameter_base_types)) == list(types.items())
    assert (found.date_order, found.money_decimal_mark) == ("ymd", None)
    [found] = settle.call("check", money=True, group=group("g", job)).entries
    assert (found.parameter_types, found.money_decimal_mark) == (None, ".")


def test_a_faulty_statement_is_named_among_many(settle):
    jobs = [{"sql": "SELECT 1"}] * 20
    jobs[13] = {"sql": "SELECT * FROM nowhere"}
    found = settle.call("check", group=group("g", *jobs, {"sql": "SELECT $1", "each": []}),
                        prepare=True)
    assert [e.entry for e in found.entries] == list(range(21))
    assert [(e.entry, e.error.sqlstate) for e in found.entries if e.error] == [(13, "42P01")]
    with refused("invalid", "jobs[0]"):
        settle.call("check", group=group("g", {"sql": "COMMIT"}))


def test_a_script_is_checked_for_its_syntax_and_not_run(settle, db):
    sound = "SELECT effect('a'); CREATE TABLE t (); SELECT * FROM t"
    found = settle.call("check", prepare=True,
                        group=group("g", {"script": sound}, {"script": sound + "; SELEC 1"}))
    assert found.entries[0].error is None and "SELEC" in found.entries[1].error.message
    assert (db.effects(), db.tries()) == ([], 0)


def test_a_check_tells_what_the_key_holds(settle):
    settle.submit(group("g", insert("a")))
    assert settle.call("check", group=group("g", insert("a"), priority=1)).existing == "same"
    assert settle.call("check", group=group("g", insert("b"))).existing == "conflict"


def test_a_target_that_is_down_is_unavailable_and_the_others_are_checked(start_daemon, new_db):
    up, down = new_db(), new_db()
    settle = start_daemon(config=target("t_up", up.conninfo)
                          + target("t_down", down.conninfo)).client()
    document = group("g", undoable("a", targets=["t_*"]))
    with down.down():
        assert [(e.plan, e.error) for e in settle.call("check", group=document).entries] == [
            (None, None)] * 4
        found = settle.call("check", group=document, prepare=True)
    assert [(e.target, e.undo, bool(e.plan), e.error and e.error.code) for e in found.entries] == [
        ("t_down", False, False, "unavailable"), ("t_up", False, True, None),
        ("t_down", True, False, "unavailable"), ("t_up", True, True, None)]
    assert down.name in found.entries[0].error.message
