"""A dry run with --resume says what would run, and changes nothing."""


def test_it_names_the_jobs_that_a_resume_then_runs(cli, db):
    db.sql("CREATE TABLE t (n bigint CONSTRAINT small CHECK (n < 6))")
    command = ("map", "-k", "g", "--range", "1..8", "--step", "1", "-c",
               "INSERT INTO t SELECT least($1::bigint, $2::bigint)")
    first = cli(*command, "--json", expect=3).json
    db.sql("ALTER TABLE t DROP CONSTRAINT small")
    assert "would be a replay" in cli(*command, "-n", expect=0).stdout

    text = cli(*command, "--resume", "-n", "--timeout", "1m", expect=0).stdout
    assert "would run 3 jobs (index 5, 6, 7)" in text and "5 jobs are applied" in text
    assert "replay" not in text
    answer = cli(*command, "--resume", "-n", "--json", expect=0).json
    assert (answer.would_resume, answer.would_run) == (True, 3)
    after = cli(*command, "--json", expect=3).json
    assert (after.round, after.counts, after.differs) == (first.round, first.counts, [])

    cli(*command, "--resume", expect=0)
    assert len(db.sql("SELECT * FROM t")) == 8
    assert "would be a replay" in cli(*command, "--resume", "-n", expect=0).stdout


def test_it_tells_a_paused_group_from_a_waiting_one_and_from_a_forgotten_one(cli):
    command = ("run", "-k", "g", "-c", "SELECT 1", "--run-at", "2999-01-01T00:00:00Z")
    cli(*command, "--detach", expect=0)
    assert "would attach" in cli(*command, "--resume", "-n", expect=0).stdout
    cli("pause", "g", expect=0)
    assert "would set it going" in cli(*command, "--resume", "-n", expect=0).stdout
    assert cli("status", "g", "--json").json.paused
    cli("abort", "g")
    cli("wait", "g", expect=1)
    assert "would run 1 job" in cli(*command, "--resume", "-n", expect=0).stdout
    cli("forget", "g", expect=0)
    assert "cannot be resumed" in cli(*command, "--resume", "-n", expect=0).stdout
