"""Copies of a database, made as a DBA makes them."""

from .process import wait_until
from .psql import run


def load(db, script):
    run("psql", "-Xq", "-vON_ERROR_STOP=1", db.conninfo, input=script)


def dump_into(copy, original, *options):
    """Replaces all that `copy` has by a pg_dump of `original`, owned by the role of `copy`."""
    copy.sql("DROP TABLE effects; DROP SEQUENCE tries; DROP FUNCTION pass, effect, fail")
    load(copy, run("pg_dump", "--no-owner", *options, original.conninfo))
    return copy


def template_into(copy, original):
    """Makes `copy` again with CREATE DATABASE ... TEMPLATE, which ends the original's sessions."""
    copy.drop()
    with original.down():
        copy.server.sql(f"CREATE DATABASE {copy.name} OWNER {copy.role} TEMPLATE {original.name}")
    return copy


def subscribe(copy, original):
    """Has `copy` follow the publication "everything" of another server's database."""
    copy.sql(f"CREATE SUBSCRIPTION everything CONNECTION '{original.admin_conninfo}'"
             " PUBLICATION everything", admin=True)
    wait_until_subscribed(copy)


def wait_until_subscribed(copy):
    wait_until(lambda: copy.value("SELECT bool_and(srsubstate IN ('s', 'r'))"
                                  " FROM pg_subscription_rel", admin=True), "the first copy")
