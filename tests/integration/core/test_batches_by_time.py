"""`batch: "auto"`."""

from support import APPLIED, REJECTED, group, outcomes, refused


def sizes(db):
    return db.column("SELECT count(*) FROM effects GROUP BY xid ORDER BY min(id)")


def rows(count, sql="SELECT effect($1)"):
    return {"sql": sql, "each": [[n] for n in range(count)], "batch": "auto"}


def test_batches_of_quick_jobs_grow_from_one(settle, db):
    assert settle.submit(group("g", rows(3000), concurrency=1)).counts.applied == 3000
    assert sizes(db)[0] == 1 and 16 <= max(sizes(db)) <= 1024
    assert db.effects() == [str(n) for n in range(3000)]


def test_slow_jobs_keep_a_transaction_each(settle, db):
    settle.submit(group("g", rows(4, "SELECT effect($1) FROM pg_sleep(0.13)"), concurrency=1))
    assert sizes(db) == [1] * 4


def test_a_bad_row_fails_alone(settle, db):
    job = rows(60, "SELECT effect($1::int::text) WHERE 1 / ($1::int - 40) < 2")
    report = settle.submit(group("g", job, mode="all_settled"), limit=60)
    assert outcomes(report) == [APPLIED] * 40 + [REJECTED] + [APPLIED] * 19


def test_another_word_is_refused(settle):
    with refused("invalid", '"auto"'):
        settle.submit(group("g", rows(2) | {"batch": "big"}))


def test_the_command_takes_it_and_so_does_amend(cli, settle, db):
    sql = "SELECT effect(least($1::int, $2::int)::text) WHERE (TABLE switch)"
    numbers = ["--range", "1..200", "--step", 1]
    assert "auto" in cli("map", "-k", "g", "-c", sql, *numbers, "--batch", "x", expect=2).stderr
    cli("map", "-k", "g", "-c", sql, *numbers, expect=1)
    db.sql("CREATE TABLE switch AS SELECT true")
    cli("amend", "g", "--batch", "auto", expect=0)
    cli("retry", "g", expect=0)
    assert sum(sizes(db)) == 200 and max(sizes(db)) > 1
    cli("map", "-k", "h", "-c", sql, *numbers, "--batch", "auto", expect=0)
    assert '"auto"' in cli("show", "h", "--json", expect=0).stdout
