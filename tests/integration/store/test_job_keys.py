"""A job's own key applies its effect once across groups."""

import uuid

import pytest

from support import (APPLIED, CANCELLED, REJECTED, group, insert, outcomes, refused, target,
                     wait_until)
from support.retention import expire


def billing(key, *rows, **fields):
    return group(key, {"sql": "SELECT effect($1 || ':' || $2::numeric)", "each": list(rows),
                       "key": "oct:{1}", **fields}, mode="all_settled")


@pytest.mark.parametrize("batch", [1, 10])
def test_a_corrected_file_bills_only_those_who_were_not_billed(settle, db, batch):
    first = settle.submit(billing("first", ["ann", 10], ["bob", "ten"], ["cy", 30], batch=batch))
    assert outcomes(first) == [APPLIED, REJECTED, APPLIED]
    second = settle.submit(billing("second", ["ann", 10], ["bob", 20], ["cy", 31], batch=batch))
    assert outcomes(second) == [APPLIED, APPLIED, REJECTED]
    assert [job.replayed for job in second.jobs] == [True, False, False]
    assert [job.job_key for job in second.jobs] == ["oct:ann", "oct:bob", "oct:cy"]
    assert second.jobs[0].result == first.jobs[0].result
    assert second.jobs[2].error.code == "key_conflict"
    assert sorted(db.effects()) == ["ann:10", "bob:20", "cy:30"]


def test_a_replay_is_still_one_after_a_restart(daemon, settle):
    settle.submit(group("first", insert("a", key="k")))
    settle.submit(group("second", insert("a", key="k")))
    assert daemon.kill_and_restart().status("second").jobs[0].replayed


@pytest.mark.parametrize("abort", [False, True])
def test_a_second_claim_waits_to_see_whether_the_first_commits(settle, db, abort):
    with db.hold_lock(1):
        settle.start(group("first", insert("a", 1, key="k")))
        db.wait_for_waiter(1)
        settle.start(group("second", insert("a", 1, key="k")))
        settle.status_when("second", lambda r: r.counts.running)
        if abort:
            settle.abort("first")
    second = settle.wait("second")
    assert outcomes(settle.wait("first")) == [CANCELLED if abort else APPLIED]
    assert (outcomes(second), second.jobs[0].replayed) == ([APPLIED], not abort)
    assert db.effects() == ["a"]


def test_a_unique_violation_of_the_job_itself_is_not_taken_for_a_replay(settle, db):
    db.sql("CREATE TABLE seats (seat int CONSTRAINT key_applies_once PRIMARY KEY);"
           "INSERT INTO seats VALUES (1)")
    job = settle.submit(group("g", {"sql": "INSERT INTO seats VALUES (1)", "key": "k"})).jobs[0]
    assert (job.state, job.error.code, job.error.sqlstate) == ("rejected", "sql", "23505")


def test_each_target_has_its_own_keys(start_daemon, db, other):
    settle = start_daemon(config=target("other", other.conninfo)).client()
    settle.submit(group("first", insert("a", key="k")))
    report = settle.submit(group("second", insert("a", key="k", targets=["default", "other"])))
    assert [job.replayed for job in report.jobs] == [True, False]
    assert db.effects() == other.effects() == ["a"]


def test_one_key_twice_in_a_group_is_refused(settle, db):
    with refused("invalid", "oct:ann"):
        settle.submit(billing("g", ["ann", 1], ["bob", 2], ["ann", 3]))
    assert db.effects() == []


def run(settle, job):
    """The one job of a new group, under the job key "k"."""
    return settle.submit(group(str(uuid.uuid4()), {"key": "k"} | job)).jobs[0]


def conflict_of(job):
    assert (job.state, job.effect, job.result) == ("rejected", "none", None), job
    assert job.error.code == "key_conflict", job
    return job.error.message


def test_other_work_under_a_job_key_is_a_conflict_that_says_what_differs(settle, db):
    first = insert("a", settings={"app.tenant": "1"})
    by = run(settle, first).correlation_id
    for other, said in [(first | {"sql": "SELECT effect($1, $2), 1"}, "another statement"),
                        (insert("a"), "other settings"),
                        (insert("a", settings={"app.tenant": "2"}), "other settings"),
                        (first | {"params": ["b", None]}, "another value of $1"),
                        (first | {"params": ["a", 1]}, "another value of $2")]:
        assert f"by {by}, with {said}" in conflict_of(run(settle, other))
    assert run(settle, insert("a", settings={"lock_timeout": "1s", "APP.tenant": 1})).replayed
    assert db.effects() == ["a"]


def test_a_call_is_known_by_its_name_and_not_by_its_text(start_daemon, write_statements, db):
    for text, replayed in [("SELECT effect('a')", False), ("SELECT effect('a'), 2", True)]:
        folder = write_statements(one=text, two=text)
        settle = start_daemon(statements=folder).client()
        assert run(settle, {"call": "one"}).replayed == replayed
    assert "another statement" in conflict_of(run(settle, {"call": "two"}))


def test_parameters_compare_by_value_in_their_type(settle, db):
    db.sql("CREATE DOMAIN amount AS numeric CHECK (VALUE > 0)")
    for type_name, first, same, others in [
        ("numeric", "19.90", 19.9, ["19.91", "ten", None]),
        ("amount", "1000", "1e3", ["-1"]),
        ("numeric[]", "{1.0,2}", "{1, 2.00}", ["{2,1}"]),
        ("int", 7, "007", [8]),
        ("boolean", True, "yes", [False]),
        ("text", "19.90", "19.90", ["19.9"]),
        ("bpchar", "ab", "ab ", ["ac"]),
        ("timestamptz", "2026-01-01 12:00+01", "2026-01-01T11:00:00Z", ["2026-01-01 12:00Z"]),
        ("date", "today", "today", [db.value("SELECT current_date::text")]),
        ("interval", "1 month 60 min", "1 mon 1 hour", ["30 days 1 hour"]),
        ("json", {"a": 1, "b": "now"}, {"b": "now", "a": 1.0}, [{"a": 2}]),
        ("box", "(2,2),(0,0)", "(2,2),(0,0)", ["(3,3),(1,1)"]),
    ]:
        job = {"sql": f"SELECT $1::text, $2::{type_name}", "key": type_name}
        assert not run(settle, job | {"params": ["x", first]}).replayed
        assert run(settle, job | {"params": ["x", same]}).replayed, type_name
        for other in others:
            assert "value of $2" in conflict_of(run(settle, job | {"params": ["x", other]}))


def test_respelled_rows_of_a_batch_are_read_under_the_settings_of_their_job(settle, db):
    def bill(key, *rows):
        job = {"sql": "SELECT effect($1 || ' ' || to_char($2::date, 'MM-DD'))", "each": rows,
               "key": "oct:{1}", "batch": 10,
               "settings": {"DateStyle": "ISO, DMY", "role": db.role}}
        return settle.submit(group(key, job, mode="all_settled"))

    bill("first", ["ann", "03/04/2026"], ["bob", "03/04/2026"], ["cy", "2026-01-01"])
    second = bill("second", ["dee", "05/06/2026"], ["ann", "2026-04-03"], ["bob", "2026-03-04"],
                  ["cy", "2026-01-01"])
    assert outcomes(second) == [APPLIED, APPLIED, REJECTED, APPLIED]
    assert db.effects() == ["ann 04-03", "bob 04-03", "cy 01-01", "dee 06-05"]


def tenant(db, name, options):
    return target(name, db.conninfo_with(options=options))


@pytest.mark.parametrize("options", ["-csearch_path=b,public", "-capp.tenant=b", "-capp.tenant=a"])
def test_two_targets_in_one_database_do_not_pass_off_one_effect_as_two(start_daemon, db, options):
    db.sql("CREATE SCHEMA b")
    settle = start_daemon(config=tenant(db, "a", "-capp.tenant=a")
                          + tenant(db, "b", options)).client()
    both = group("g", insert("x", key="k", targets=["a", "b"]), mode="all_settled")
    applied, second = sorted(settle.submit(both).jobs, key=lambda job: job.effect)
    assert (applied.effect, applied.replayed, db.effects()) == ("applied", False, ["x"])
    assert f'target "{applied.target}", which is the same database' in conflict_of(second)
    assert not run(settle, insert("x", key=f"{second.target}:k", target=second.target)).replayed


def test_renaming_a_target_frees_no_key_and_another_tenant_does_not_inherit_it(start_daemon, db):
    def run_on(name, options):
        daemon = start_daemon(config=tenant(db, name, options))
        job = run(daemon.client(), insert("x", target=name))
        daemon.stop()
        return job

    db.sql("CREATE SCHEMA b")
    run_on("old", "-capp.tenant=a")
    assert run_on("new", "-capp.tenant=a").replayed
    assert 'target "old"' in conflict_of(run_on("second", "-capp.tenant=b"))
    assert "another schema" in conflict_of(run_on("old", "-csearch_path=b,public"))
    assert db.effects() == ["x"]


def test_an_installation_prunes_only_its_own_keys(start_daemon, new_db):
    shared = new_db()
    config = target("shared", shared.conninfo)
    keeping = start_daemon(config=config).client()
    pruning = start_daemon(new_db().conninfo, config=config, job_key_retain="1ms",
                           prune_interval="10ms").client()
    run(keeping, insert("kept", target="shared"))
    run(pruning, insert("pruned", target="shared", key="brief"))
    wait_until(lambda: shared.column("SELECT key FROM settle.job_key") == ["k"], "pruning")
    assert run(pruning, insert("kept", target="shared")).replayed


@pytest.mark.parametrize("where", ["default", "other"])
def test_a_keys_rows_go_with_its_report_and_its_parameters_when_it_is_forgotten(
        start_daemon, db, other, where):
    settle = start_daemon(config=target("other", other.conninfo), prune_interval="10ms").client()
    job = {"sql": "SELECT $1::numeric AS n", "params": ["19.90"], "target": where, "key": "k"}
    settle.submit(group("first", job))
    assert run(settle, job).result.rows == [["19.90"]]
    expire(db, "first")
    wait_until(lambda: db.value("SELECT count(*) FROM settle.progress") == 1, "pruning")
    assert run(settle, job | {"params": ["19.9"]}).result == {
        "command": "SELECT", "row_count": 1, "columns": [], "column_types": [], "rows": [],
        "truncated": True}
    settle.call("forget", key="first")
    assert run(settle, job).replayed
    assert "spelling" in conflict_of(run(settle, job | {"params": ["19.9"]}))


def test_replayed_results_count_against_the_limit_of_an_attempt(settle, db):
    job = {"sql": "SELECT $1::int", "each": [[n] for n in range(275)], "key": "k{1}", "batch": 275}
    settle.submit(group("first", job, concurrency=1), limit=0)
    db.sql("""WITH big AS MATERIALIZED (SELECT '[["' || repeat('x', 1000000) || '"]]' AS rows)
              UPDATE settle.job_key SET rows = big.rows FROM big""")
    settle.start(group("again", job, concurrency=1), limit=0)
    wait_until(lambda: settle.wait("again", limit=0, timeout="1s").settled, timeout=300)
    assert db.sql("SELECT truncated, count(*), count(rows) FROM settle.journal"
                  " WHERE replayed GROUP BY 1 ORDER BY 1") == [(False, 268, 268), (True, 7, 0)]
