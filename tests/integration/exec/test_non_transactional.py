"""`transactional: false`: started at most once, and `unknown` when nobody can tell."""

import pytest

from support import APPLIED, CANCELLED, REJECTED, fails, group, insert, outcomes, refused


def commits_then(ending, **fields):
    return {"sql": f"DO $$ BEGIN PERFORM effect('first half'); COMMIT; PERFORM {ending}; END $$",
            "transactional": False, **fields}


def test_statements_that_refuse_a_transaction_run(settle, db):
    report = settle.submit(group(
        "g", {"sql": "CREATE INDEX CONCURRENTLY by_name ON effects (name)", "transactional": False},
        {"sql": "VACUUM effects", "transactional": False}, concurrency=1))
    assert outcomes(report) == [APPLIED] * 2
    assert db.value("SELECT indisvalid FROM pg_index WHERE indexrelid = 'by_name'::regclass")


def test_its_settings_and_id_hold_across_its_commits_and_end_with_it(start_daemon, db):
    settle = start_daemon(connections=1).client()
    look = "effect(current_setting('work_mem'))"
    settle.submit(group("g", commits_then(look, settings={"work_mem": "77MB"}),
                        {"sql": f"SELECT {look}"}, concurrency=1, correlation_id="req"))
    assert db.sql("SELECT name, correlation_id FROM effects ORDER BY id") == [
        ("first half", "req/0"), ("77MB", "req/0"), (db.value("SHOW work_mem"), "req/1")]


def test_a_failure_is_unknown_and_is_not_retried(settle, db):
    report = settle.submit(group("g", commits_then("fail('late', NULL, '40001')")))
    assert (outcomes(report), report.counts.unknown) == (["rejected/unknown"], 1)
    assert (report.settled, report.jobs[0].attempts) == (True, 1)
    assert db.effects() == ["first half"]


def test_a_statement_that_cannot_be_prepared_has_no_effect(settle):
    report = settle.submit(group("g", {"sql": "INSERT INTO nowhere VALUES (1)",
                                       "transactional": False}))
    assert (outcomes(report), report.jobs[0].error.sqlstate) == ([REJECTED], "42P01")


@pytest.mark.parametrize("how", ["abort", "terminate", "kill", "stop"])
def test_a_job_that_is_cut_off_is_unknown_and_is_never_started_again(daemon, settle, db, how):
    with db.hold_lock(1):
        settle.start(group("g", commits_then("effect('second half', 1)")))
        pids = db.wait_for_waiter(1)
        if how == "abort":
            settle.abort("g")
        elif how == "terminate":
            db.terminate(*pids)
        else:
            getattr(daemon, how)()
            settle = daemon.start().client()
        report = settle.wait("g")
        assert db.waiters(1) == []
    assert (report.verdict, report.jobs[0].effect) == ("rejected", "unknown")
    assert db.effects() == ["first half"]


def test_a_siblings_failure_lets_it_finish_but_starts_no_other(settle, db):
    with db.hold_lock(1, 2) as release:
        settle.start(group("g", commits_then("effect('second half', 1)"), fails(lock=2),
                           commits_then("1"), concurrency=2))
        db.wait_for_waiter(1)
        release(2)
        assert not settle.wait("g", until="verdict").settled
    assert outcomes(settle.wait("g")) == [APPLIED, REJECTED, CANCELLED]
    assert db.effects() == ["first half", "second half"]


def test_resolve_records_what_a_person_found_and_retry_then_runs_what_was_not_applied(settle, db):
    db.sql("CREATE TABLE later (name text CONSTRAINT not_yet CHECK (false))")
    job = {"sql": "INSERT INTO later SELECT effect($1)", "each": [["a"], ["b"], ["c"]],
           "transactional": False}
    assert settle.submit(group("g", job, mode="all_settled")).counts.unknown == 3
    settle.call("resolve", key="g", indexes=[0], effect="applied")
    report = settle.call("resolve", key="g", indexes=[1], effect="none")
    assert outcomes(report) == [APPLIED, REJECTED, "rejected/unknown"]
    db.sql("ALTER TABLE later DROP CONSTRAINT not_yet")
    assert outcomes(settle.call("retry", key="g")) == [APPLIED, APPLIED, "rejected/unknown"]
    assert db.effects() == ["b"]


def test_only_an_unknown_effect_of_a_settled_group_can_be_resolved(settle, db):
    settle.submit(group("known", insert("a")))
    with refused("wrong_state"):
        settle.call("resolve", key="known", indexes=[0], effect="none")
    with refused("invalid", "indexes"):
        settle.call("resolve", key="known", indexes=[1], effect="none")
    with db.hold_lock(1):
        settle.start(group("running", commits_then("pass(1)")))
        with refused("wrong_state"):
            settle.call("resolve", key="running", indexes=[0], effect="none")
    assert outcomes(settle.status("known")) == [APPLIED]


def test_its_start_is_not_written_at_the_databases_isolation_level(start_daemon, db):
    db.sql(f"ALTER DATABASE {db.name} SET default_transaction_isolation = 'serializable'")
    settle = start_daemon().client()
    db.sql("""CREATE FUNCTION note() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
                  PERFORM public.effect(current_setting('transaction_isolation')); RETURN NULL;
              END $$;
              CREATE TRIGGER note AFTER INSERT ON settle.journal_entry EXECUTE FUNCTION note()""")
    settle.submit(group("g", {"sql": "SELECT effect(current_setting('transaction_isolation'))",
                              "transactional": False}))
    assert db.effects() == ["read committed", "serializable", "read committed"]
