"""Settle's statements, rows and indexes, after a job, a DBA or a restore has changed them."""

import pytest

from support import APPLIED, REJECTED, group, insert, outcomes


@pytest.fixture
def settle(start_daemon):
    return start_daemon(connections=1).client()


def test_a_job_that_prepares_under_our_names_is_still_journaled(settle, db):
    db.sql("""CREATE FUNCTION replace_prepared(pattern text) RETURNS void LANGUAGE plpgsql AS $$
        DECLARE p record;
        BEGIN
            FOR p IN SELECT * FROM pg_prepared_statements WHERE statement LIKE pattern LOOP
                EXECUTE format('DEALLOCATE %I', p.name);
                EXECUTE format('PREPARE %I %s AS SELECT 1 AS other', p.name,
                               '(' || nullif(array_to_string(p.parameter_types, ','), '') || ')');
            END LOOP;
        END $$""")
    for key, pattern in enumerate(["INSERT INTO settle.journal%", "%"]):
        jobs = [{"sql": "INSERT INTO effects (name) SELECT 'x' FROM replace_prepared($1)",
                 "params": [each]} for each in ("nothing", pattern, "nothing")]
        assert outcomes(settle.submit(group(f"g{key}", *jobs, concurrency=1))) == [APPLIED] * 3
        assert db.value("SELECT count(*) FROM settle.journal") == 3 * (key + 1)
    assert db.effects() == ["x"] * 6


def test_rows_that_were_edited_by_hand_are_read(settle, db):
    settle.submit(group("first", insert("a", key="k")))
    db.sql("UPDATE settle.job_key SET target = NULL, first_schema = 'elsewhere'")
    [job] = settle.submit(group("second", insert("a", key="k"))).jobs
    assert "search_path began with another schema" in job.error.message

    db.sql("UPDATE settle.spec SET accepted_at = '-infinity', run_at = 'infinity'")
    db.sql("UPDATE settle.progress SET settled_at = 'infinity'")
    settle.submit(group("third", insert("b")))
    [first] = [found for found in settle.call("list").groups if found.key == "first"]
    assert (first.accepted_at[:10], first.settled_at[:10]) == ("0001-01-01", "9999-12-31")


def test_no_key_is_applied_twice_while_a_restore_has_yet_to_make_an_index(settle, db):
    def submit(value):
        job = {"sql": "SELECT effect($1::int::text)", "key": "k/{1}", "params": [value]}
        return outcomes(settle.submit(group(f"g{value}", job)))

    assert submit("1") == [APPLIED]
    db.sql("DROP INDEX settle.value_applies_once")
    assert submit("01") == [REJECTED]
    assert db.effects() == ["1"]


def test_no_row_is_doubled_while_a_restore_has_yet_to_make_a_primary_key(settle, db):
    settle.submit(group("g", insert("a")))
    for table, call in [("queue", f"claim_queues({settle.info().node}, '{{q}}', '{{q}}')"),
                        ("fence", "register(1, 'default')")]:
        db.sql(f"ALTER TABLE settle.{table} DROP CONSTRAINT {table}_pkey")
        with pytest.raises(Exception, match="no unique or exclusion constraint"):
            db.sql(f"SELECT settle.{call}")
