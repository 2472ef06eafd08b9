"""What the command line says of a key that is taken."""

from support import target

EFFECT = "SELECT effect('a')"


def test_a_conflict_shows_the_difference_and_what_is_applied_before_it_names_a_new_key(cli, db):
    cli("run", "-k", "g", "-c", EFFECT, "-c", "SELECT 1 / 0", expect=3)
    mended = ("run", "-k", "g", "-c", EFFECT, "-c", "SELECT 1 / 1")
    said = cli(*mended, expect=4).stderr
    assert 'jobs[1].sql was "SELECT 1 / 0" and is now "SELECT 1 / 1"' in said
    assert said.index("1 of 2 jobs applied") < said.index("new key")
    assert "jobs[1].sql" in cli(*mended, "--dry-run", expect=4).stdout
    assert db.effects() == ["a"]


def test_a_setting_is_other_work_unless_it_only_tunes(cli):
    command = ("run", "-k", "g", "-c", "SELECT 1", "--set")
    cli(*command, "search_path=a", expect=0)
    assert 'search_path was "a" and is now "b"' in cli(*command, "search_path=b", expect=4).stderr
    tuned = cli(*command, "search_path=a", "--set", "lock_timeout=1s", "--priority", "2", "--json",
                expect=0)
    assert (tuned.json.replayed, tuned.json.differs) == (True, ["settings", "priority"])
    assert "settings, priority" in tuned.stderr


def test_a_replay_whose_glob_matches_further_targets_names_them(start_daemon, new_cli, new_db):
    a, b = new_db(), new_db()
    command = ("run", "-k", "g", "--target", "tenant_*", "-c", EFFECT)
    new_cli(start_daemon(config=target("tenant_a", a.conninfo)).socket)(*command, expect=0)
    wider = start_daemon(config=target("tenant_a", a.conninfo) + target("tenant_b", b.conninfo))
    for flags in ([], ["--detach"], ["--resume"], ["--dry-run"], ["--json"]):
        assert "now match: tenant_b\n" in new_cli(wider.socket)(*command, *flags, expect=4).stderr
    assert (a.effects(), b.effects()) == (["a"], [])


def test_a_forgotten_failure_still_exits_as_one(cli, db):
    command = ("run", "-k", "g", "-c", EFFECT, "-c", "SELECT 1 / 0")
    cli(*command, expect=3)
    assert "is forgotten" in cli("forget", "g", expect=0).stdout
    for args, status in [(command, 3), ((*command, "--resume"), 3), (("wait", "g"), 3),
                         (("status", "g", "--all"), 0)]:
        result = cli(*args, expect=status)
        assert "is forgotten" in result.stdout and "Still applied: 1 of 2 jobs" in result.stdout
        assert "--resume" not in result.stderr and "resuming" not in result.stderr
    for args in (["retry"], ["undo"], ["trace"], ["status", "--state", "rejected"]):
        assert "no longer kept" in cli(*args, "g", expect=2).stderr
    assert db.effects() == ["a"]


def test_rejects_are_not_called_none_once_the_jobs_are_forgotten(cli, workdir):
    (workdir / "in.csv").write_text("n,m\n1,1\n1,0\n")
    command = ("map", "-k", "g", "--csv", "in.csv", "-c", "SELECT $1::int / $2::int",
               "--rejects", "bad.csv")
    cli(*command, expect=3)
    written = (workdir / "bad.csv").read_text()
    cli("forget", "g", expect=0)
    assert "bad.csv was not written" in cli(*command, expect=3).stderr
    assert (workdir / "bad.csv").read_text() == written
