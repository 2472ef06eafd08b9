"""file: a group that commits or rolls back with the caller's own transaction."""

from contextlib import closing
from decimal import Decimal

import asyncpg
import psycopg
import psycopg2.pool
import pytest
from psycopg.conninfo import conninfo_to_dict
from psycopg.rows import dict_row

from settle import AsyncSettle, Settle, SettleError
from support import group, insert
from support.web import EVERYTHING, Token, start_listening

from .clients import by_socket, raises

AMOUNT = Decimal("0.1000000000000000000000000001")


def order(key):
    return group(key, {"sql": "SELECT effect($1), $2::numeric, '100%s'", "params": [key, AMOUNT]})


def check_only_kept_ran(site, db, request):
    assert site.blocking().wait("kept").jobs[0].result.tuples == [("kept", AMOUNT, "100%s")]
    assert db.sql("SELECT id, key FROM settle.requests") == [(request, "kept")]


@by_socket
@pytest.mark.parametrize("connect", [
    lambda conninfo: psycopg.connect(conninfo, row_factory=dict_row), psycopg2.connect,
], ids=["psycopg", "psycopg2"])
def test_a_filed_group_follows_the_transaction(site, db, connect):
    with closing(connect(db.conninfo)) as connection:
        Settle.file(connection.cursor(), order("dropped"))
        connection.rollback()
        request = Settle.file(connection, order("kept"))
        connection.commit()
    check_only_kept_ran(site, db, request)


async def with_psycopg(db):
    async with await psycopg.AsyncConnection.connect(db.conninfo) as connection:
        with pytest.raises(TypeError, match="AsyncSettle"):
            Settle.file(connection, order("never awaited"))
        await AsyncSettle.file(connection, order("dropped"))
        await connection.rollback()
        return await AsyncSettle.file(connection, order("kept"))


async def with_asyncpg(db):
    login = conninfo_to_dict(db.conninfo)
    connection = await asyncpg.connect(database=login["dbname"], **{
        name: login[name] for name in ("host", "port", "user", "password")})
    await connection.execute("BEGIN")
    await AsyncSettle.file(connection, order("dropped"))
    await connection.execute("ROLLBACK")
    async with connection.transaction():
        request = await AsyncSettle.file(connection, order("kept"))
    await connection.close()
    return request


@by_socket
@pytest.mark.parametrize("file", [with_psycopg, with_asyncpg])
def test_a_filed_group_follows_an_asynchronous_transaction(site, db, loop, file):
    check_only_kept_ran(site, db, loop.finish(file(db)))


def test_wait_tells_of_a_filed_group_that_was_refused(client, db):
    with db.connect() as connection:
        client.file(connection, group("g", insert("a"), mode="nonsense"))
    with raises(SettleError, "invalid") as caught:
        client.wait("g")
    assert "mode" in str(caught.value)


def test_wait_for_a_request_is_not_answered_by_other_work(client, db):
    with db.connect() as connection:
        first, second = (client.file(connection, group("g", insert(name))) for name in "ab")
    assert client.wait("g", request=first).verdict == "fulfilled"
    with raises(SettleError, "key_conflict"):
        client.wait("g", request=second)
    with raises(SettleError, "key_conflict"):
        client.wait("g")


def test_a_pool_is_refused(db, loop):
    async def file_with_a_pool():
        login = conninfo_to_dict(db.conninfo)
        async with asyncpg.create_pool(min_size=1, database=login["dbname"], **{
                name: login[name] for name in ("host", "port", "user", "password")}) as pool:
            with raises(SettleError, "invalid"):
                await AsyncSettle.file(pool, order("outside"))
            async with pool.acquire() as connection:
                await AsyncSettle.file(connection, order("inside"))

    loop.finish(file_with_a_pool())
    with raises(SettleError, "invalid"):
        Settle.file(psycopg2.pool.SimpleConnectionPool(0, 1, db.conninfo), order("outside"))
    assert db.sql("SELECT key FROM settle.requests") == [("inside",)]


def test_what_postgresql_cannot_take_does_not_fail_the_transaction(db):
    with psycopg.connect(db.conninfo) as connection:
        for bad, code in [("a\0", "invalid"), ("\ud800", "invalid"), ({"\0": 1}, "invalid"),
                          ("a" * (64 << 20), "too_large")]:
            with raises(SettleError, code):
                Settle.file(connection, group("g", {"sql": "SELECT $1", "params": [bad]}))
        Settle.file(connection, order("kept"))


def test_a_filed_group_that_a_rule_forbids_is_definitely_refused(start_daemon, db):
    token = Token()
    daemon = start_listening(start_daemon, token.allowed(f'owner = "shop" {EVERYTHING}') + f"""
        allow filing {{ roles = {{"{db.role}"}} owner = "shop" targets = {{"*"}} sql = true
                        queues = {{"filed"}} }}""")
    with db.connect() as connection, Settle(daemon.url, token=token.secret) as client:
        request = client.file(connection, order("g"))
        with raises(SettleError, "forbidden"):
            client.wait("g", request=request)
        with pytest.raises(TypeError):
            client.wait("g", request)
