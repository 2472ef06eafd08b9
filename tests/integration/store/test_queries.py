"""The named queries of the whole daemon, as the build has embedded them."""

import re
from pathlib import Path

from support.process import BUILD

DAEMON = Path(__file__).parents[3] / "daemon"
CODE = "\n".join(path.read_text() for path in sorted(DAEMON.rglob("*.c")))
SQL_FILES = sorted(DAEMON.rglob("*.sql"))
SQL = "\n".join(path.read_text() for path in SQL_FILES)
NAMES = re.findall(r"^-- name: (\w+)", SQL, re.M)
# The oids of the types whose binary form each pg_read_* understands.
TEXTS = [18, 19, 25, 114]
READABLE = {"text": TEXTS, "copy": TEXTS, "bytes": [17, *TEXTS], "integer": [16, 20, 21, 23, 26],
            "boolean": [16], "double": [701], "time": [1184], "id": [2950]}


def embedded_queries():
    texts = {}
    for path in SQL_FILES:
        source = (BUILD / "queries" / f"{path.relative_to(DAEMON)}.c").read_text()
        for name, literal in re.findall(r'sql_(\w+) = \{"(.*)", \d+\};', source):
            texts[name] = re.sub(r"\\(.)", r"\1", literal)
    return texts


def test_every_query_can_be_prepared_and_has_the_columns_that_are_read(daemon, db):
    queries = embedded_queries()
    assert list(queries) == NAMES
    errors, columns = {}, set()
    queries["show_all"] = "SHOW ALL"
    with db.connect() as connection:
        connection.execute("SET search_path = pg_catalog")
        for name, text in queries.items():
            errors[name] = connection.pgconn.prepare(b"", text.encode()).error_message
            result = connection.pgconn.describe_prepared(b"")
            columns |= {(result.fname(i).decode(), result.ftype(i))
                        for i in range(result.nfields)}
    assert {name: error for name, error in errors.items() if error} == {}
    read = set(re.findall(r'pg_read_([a-z]+)\w*\([^,"]+,\s*"(\w+)"', CODE))
    assert ("text", "verdict") in read
    assert {name for _, name in read} - {name for name, _ in columns} == set()
    assert {(how, name) for how, name in read if how != "is"
            and not any((name, oid) in columns for oid in READABLE[how])} == set()
    known = {oid for oids in READABLE.values() for oid in oids}
    assert {(name, oid) for name, oid in columns
            if oid not in known and name in dict(map(reversed, read))} == set()


def test_every_query_is_sent_and_every_fragment_is_used():
    sent = set(re.findall(r"\bSQL\(\s*(\w+)", CODE))
    sent |= set(re.findall(r"pg_rowset_add\(\s*\w+,\s*&sql_(\w+)", CODE))
    sent |= set(re.findall(r"pg_statement\)\{&sql_(\w+)", CODE))
    sent |= set(re.findall(r"\bsql_(\w+)\.text", CODE))
    assert NAMES and set(NAMES) - sent == set()
    fragments = set(re.findall(r"^-- fragment: (\w+)", SQL, re.M))
    used = set(re.findall(r"\{\{(\w+)", SQL))
    assert {name for name in fragments - used if name.upper() not in CODE} == set()
