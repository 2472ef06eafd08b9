"""Nothing depends on the language of the server's messages."""

import pytest

from support import APPLIED, group, outcomes

pytestmark = pytest.mark.first_start


@pytest.fixture
def db(new_cluster, workdir):
    """On a server that speaks Spanish. Any locale's files will do under that name."""
    (workdir / "es_ES.utf8").symlink_to("/usr/lib/locale/C.utf8")
    cluster = new_cluster(env={"LOCPATH": workdir}, lc_messages="es_ES.utf8")
    database = cluster.new_database()
    with pytest.raises(Exception) as raised:
        database.sql("SELECT 1 / 0")
    if "por cero" not in str(raised.value):
        pytest.skip("this PostgreSQL has no translations")
    return database


@pytest.mark.parametrize("option, words", [
    ("-c no_such=1", "no reconocido"),
    ("-c work_mem=much", "valor no v"),
    ("stray", "argumentos de l"),
])
def test_a_bad_option_is_refused_and_not_waited_for(start_daemon, db, option, words):
    daemon = start_daemon(db.conninfo_with(options=option), wait=None)
    assert daemon.wait_for_exit() > 0
    assert words in daemon.log() and "LOCATION" not in daemon.log()


def test_a_stale_parameter_type_is_recognised(start_daemon, db):
    db.sql("CREATE SCHEMA a; CREATE TABLE a.item (code int); CREATE TABLE item (code text)")
    job = {"sql": "INSERT INTO item VALUES ($1) RETURNING set_config('search_path', $2, true)",
           "each": [["1", "a"], ["2", "public"], ["x", "a"]], "batch": 3,
           "settings": {"search_path": "a"}}
    assert outcomes(start_daemon().client().submit(group("g", job))) == [APPLIED] * 3
    assert db.column("SELECT code FROM item") == ["x"]


def test_temp_buffers_that_an_earlier_job_has_fixed_are_recognised(start_daemon, db):
    report = start_daemon(connections=1).client().submit(group(
        "g", {"sql": "CREATE TEMP TABLE t AS SELECT 1"},
        {"sql": "SELECT 1", "settings": {"temp_buffers": "16MB"}}))
    assert outcomes(report) == [APPLIED] * 2
