"""--database on a database that cannot be a home."""

from support.database import Database


def test_another_encoding_is_refused_with_what_the_user_can_do(private, server, db):
    latin = Database(server, f"{db.name}_latin1")
    server.sql(f"CREATE DATABASE {latin.name} OWNER {server.role} TEMPLATE template0"
               " ENCODING 'LATIN1' LOCALE 'C'")
    try:
        said = private("run", "-k", "g", "-c", "SELECT 1", expect=2,
                       database=latin.conninfo_with(password=None)).stderr
    finally:
        latin.drop()
    assert "this one is in LATIN1. Dump it and restore it" in said
    assert "target default" not in said
