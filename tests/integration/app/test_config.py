"""settled's flags, its configuration file and its reload."""

import re
import signal
import subprocess

import pytest

from support import BUILD, ROOT, group, insert, refused, target
from support.lines import line, request
from support.process import TIMEOUT_S, environment


def settled(*args):
    return subprocess.run([BUILD / "settled", *args], capture_output=True, text=True,
                          env=environment(), timeout=TIMEOUT_S)


@pytest.fixture
def check(workdir):
    """check(text) runs --check on a file `f.conf` that holds the text."""
    def run(text):
        (workdir / "f.conf").write_bytes(text if isinstance(text, bytes) else text.encode())
        return settled("--check", "--config", workdir / "f.conf")
    return run


def settings_in(text):
    """{(section or None, name): value} of a file whose lines may be commented out."""
    found, section = {}, None
    for row in text.splitlines():
        if opened := re.fullmatch(r"#? ?(\w+) \w+ \{", row):
            section = opened[1]
        elif re.fullmatch(r"#? ?\}", row):
            section = None
        elif setting := re.fullmatch(r"#? *(\w+) = (.*)", row):
            found[section, setting[1]] = setting[2]
    return found


def test_the_settings_the_sample_and_the_manual_are_in_step():
    defaults = settings_in(settled("--defaults").stdout)
    assert defaults[None, "lease"] == '"10s"' and defaults["allow", "admin"] == "false"

    sample = settings_in((ROOT / "systemd/settled.conf").read_text())
    assert sample.keys() == defaults.keys()
    assert all(sample[key] == value for key, value in defaults.items() if key[0] is None)

    documented, section = {}, None
    for row in (ROOT / "docs/configuration.md").read_text().splitlines():
        if row.startswith("## "):
            section = (re.findall(r"`(\w+) NAME`", row) or [None])[0]
        elif cells := re.match(r"\| `(\w+)` \| `([^`]*)` \|", row):
            documented[section, cells[1]] = cells[2]
    assert documented == defaults


def test_the_defaults_the_sample_and_the_manuals_examples_are_valid(check, workdir):
    sample = (ROOT / "systemd/settled.conf").read_text()
    texts = [settled("--defaults").stdout, sample, re.sub(r"(?m)^#(?=\w|\}|    )", "", sample)]
    for page in ("configuration", "access", "monitoring"):
        texts += re.findall(r"(?s)```conf\n(.*?)```", (ROOT / f"docs/{page}.md").read_text())
    (workdir / "statements").mkdir()
    results = [check(text) for text in texts]
    assert [result.stderr for result in results] == [""] * len(texts)
    assert "Targets: 2, queues: 1, statements: 0, allow rules: 3" in results[2].stdout


COMMENTS = "# one's\n// two {\n/* three\n   \"four */ connections = 2 # five\n"


@pytest.mark.parametrize("text, expected", [
    ("conections = 4", "5: no such option 'conections'"),
    ("max_clients = 0", "5: max_clients: must be a whole number from 1 to"),
    ("max_clients = 99999999999999999999", "5: max_clients: must be a whole number"),
    ("lease = 10", "5: lease: "),
    ('lease = "1ms"', "5: lease: must be from 100ms to 1d"),
    ('log_level = "loud"', "5: log_level: must be error, warning, info or debug"),
    ('metrics = "127.0.0.1:http"', "5: metrics: must be PORT or HOST:PORT"),
    ('socket_group = "no-such-group"', '5: socket_group: there is no Unix group "no-such-group"'),
    ('statements = "missing"', "5: statements: "),
    ('database = "nonsense=1"', "5: database: "),
    ('target a {\n database = "nonsense=1"\n}', "6: database: "),
    ("target a { }", '5: target "a": needs a database'),
    ('target "a*" { database = "" }', '5: target "a*": a name has'),
    ("queue q { }\nqueue q { }", "6: found duplicate title 'q'"),
    ("queue q { rate = nan }", "5: rate: must be a number"),
    ("allow a { users = {root, # why\n nobody-at-all} }", "6: users: there is no Unix user"),
    ("allow a { admin = true }", '5: allow "a": names nobody'),
    ("allow a { users = {0} sql = true }", '5: allow "a": does not say where'),
    ("allow a { users = {0} targets = {x} }", '5: allow "a": does not say what'),
    ("allow a { users = {0} admin = 1 }", "5: admin: must be true or false"),
    ("allow a { targets = {tenant_*} }", "5: a value with * in it must be in quotes"),
    ("allow a {\n users = {0}", "5: this { is never closed"),
    ("/* allow a { users = {0} }", "5: this comment is never closed"),
    ('lease = "1s\n\n', "5: this string is never closed"),
])
def test_a_mistake_is_named_with_file_and_line(check, text, expected):
    result = check(COMMENTS + text + "\n")
    assert result.returncode == 1
    assert f"/f.conf:{expected}" in result.stderr


def test_a_file_from_another_editor_works_or_says_why_not(check):
    text = "# é\r\nqueue q {\r\n  rate = 2.5\r\n}\r\ndatabase = 'dbname=a#b//c'"
    assert "queues: 1" in check(text.encode("utf-8-sig")).stdout
    for encoding in ("utf-16", "latin-1"):
        assert "f.conf:1: is not UTF-8" in check(text.encode(encoding)).stderr


def test_a_comment_ends_at_any_kind_of_line_end(check):
    for end in "\r", "\r\n":
        text = f"lease = 5s\n# who may{end}allow ops {{ users = {{root}} }}{end}"
        assert "allow rules: 1" in check(text.encode()).stdout
        assert "f.conf:4: " in check(f"{text}oops = 1".encode()).stderr


def test_a_conninfo_that_cannot_be_read_does_not_show_its_password(check):
    for conninfo in ("password=hunter2 oops", "postgresql://u:hunter2@[h/db",
                     "password=my hunter2", "postgres:/u:hunter2@h", "host=h;Password=hunter2",
                     "postgresql://u:a@hunter2@h/db", "host=postgresql://u:hunter2@h",
                     "dbname=shop,password=hunter2"):
        result = check(f'database = "{conninfo}"')
        assert "f.conf:1: database: " in result.stderr
        assert "hunter2" not in result.stderr


def test_a_line_that_cannot_be_read_does_not_show_its_password(check):
    for text in ("database = 'user=u password='hunter2''", 'database = "password="hunter2" a=b"',
                 "database = postgresql://u:a(hunter2@h", "database = postgresql://u:a hunter2@h"):
        message = check(f"lease = 5s\n{text}\n").stderr
        assert "f.conf:2: this line cannot be read" in message and "hunter2" not in message
    assert "no such option 'password'" in check('password = "hunter2"').stderr


def test_bad_flags_and_missing_files_name_the_cause(workdir):
    for args, status, expected in [
        (["--config", workdir / "none"], 1, "none: No such file or directory"),
        (["--config", workdir], 1, "Is a directory"),
        (["--connections", "many"], 1, "--connections: must be a whole number"),
        (["--database", "nonsense=1"], 1, "--database: "),
        (["--sokcet", "x"], 2, "--sokcet"),
        (["stray"], 2, "takes only options"),
    ]:
        result = settled("--check", *args)
        assert (result.returncode, result.stdout) == (status, "")
        assert expected in result.stderr
    assert "Example:" in settled("--help").stdout
    assert re.fullmatch(r"settled \d+\.\d+\.\d+\n", settled("--version").stdout)


def test_flags_override_the_file(start_daemon, db, workdir):
    path = workdir / "flag.sock"
    daemon = start_daemon(f"host={workdir}", wait=None, connections=8,
                          args=["--database", db.conninfo, "--socket", path, "--connections", "1"])
    daemon.socket = path
    daemon.wait_until_healthy()
    report = daemon.client().submit(group("g", *[{"sql": "SELECT pg_backend_pid()"}] * 8))
    assert len({job.result.rows[0][0] for job in report.jobs}) == 1


def test_named_statements_are_read_as_editors_save_them(start_daemon, db, workdir):
    folder = workdir / "sql"
    folder.mkdir()
    (folder / "add.SQL").write_bytes(b"\xef\xbb\xbfSELECT effect($1 || '\r\n${HOME}\\');\r\n")
    for ignored in (".#add.sql", "add.sql~", "README"):
        (folder / ignored).write_bytes(b"\xff")
    settle = start_daemon(statements="../sql").client()
    assert settle.submit(group("g", {"call": "add", "params": ["a"]})).verdict == "fulfilled"
    assert db.effects() == ["a\n${HOME}\\"]


def test_a_named_statement_is_checked_when_it_is_loaded(check, workdir):
    (workdir / "sql").mkdir()
    for text, expected in [(b"COMMIT", "COMMIT"), (b" -- nothing", "empty"),
                           ("SELECT 1".encode("utf-16"), "is not UTF-8")]:
        (workdir / "sql/bad.sql").write_bytes(text)
        result = check('statements = "sql"')
        assert result.returncode == 1
        assert "sql/bad.sql" in result.stderr and expected in result.stderr


def test_a_reload_applies_a_good_file_and_keeps_the_old_one_for_a_bad_file(daemon, settle, other):
    job = insert("a", target="other")
    with refused("invalid", "other"):
        settle.submit(group("g", job))
    daemon.configure(target("other", other.conninfo))
    daemon.hang_up()
    assert settle.submit(group("g", job)).verdict == "fulfilled"

    daemon.configure("allow nobody { users = {61000} }\nleese = 1\n")
    daemon.hang_up("reload_failed")
    last = len(daemon.config_path.read_text().splitlines())
    assert f"settled.conf:{last}: no such option 'leese'" in daemon.log()
    assert settle.submit(group("h", job)).verdict == "fulfilled"
    assert other.effects() == ["a", "a"]


def test_a_reload_says_what_needs_a_restart_and_applies_the_rest(daemon, settle, db, workdir):
    daemon.configure("target default { connections = 2 }", database=f"host={workdir}",
                     max_clients=1)
    daemon.hang_up()
    assert "database keeps its old value" in daemon.log()
    assert settle.submit(group("g", insert("a"))).verdict == "fulfilled"
    assert db.effects() == ["a"]
    with refused("overloaded", "max_clients"):
        daemon.client().info()


def test_reloads_while_big_messages_are_bound_harm_none_of_them(start_daemon, workdir):
    (workdir / "sql").mkdir()
    (workdir / "sql/one.sql").write_text("SELECT $1::int")
    daemon = start_daemon(statements=workdir / "sql")
    client = daemon.client()
    big = line(request("check", group=group("g", {"call": "one", "each": [[1]] * 100_000})))
    for _ in range(5):
        client.write(big)
        daemon.signal(signal.SIGHUP)
    assert [client.read().result.total for _ in range(5)] == [100_000] * 5
    daemon.wait_for_log("event=reloaded")
