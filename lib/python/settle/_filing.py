"""Files a group in the caller's own transaction, through whichever driver the caller uses."""

import inspect
from collections.abc import Mapping
from typing import Any

from ._errors import SettleError
from ._groups import Group
from ._json import write
from ._request import MESSAGE_MAX

# As text, so that no driver's JSON adapter reads or writes the numbers.
_SUBMIT = "SELECT settle.submit({}::text::json)"


async def file(connection: Any, group: Group, may_await: bool) -> int:
    async def done(step: Any) -> Any:
        if not inspect.isawaitable(step):
            return step
        if may_await:
            return await step
        if inspect.iscoroutine(step):
            step.close()
        raise TypeError("this connection is asynchronous: await AsyncSettle.file instead")

    if hasattr(connection, "acquire") or hasattr(connection, "getconn"):
        raise SettleError("invalid", "a pool would file the group outside your transaction: "
                                     "pass the connection that began it")
    document = write(group)
    if len(document.encode()) > MESSAGE_MAX:
        raise SettleError("too_large", "the group is over 64 MiB")
    if hasattr(connection, "fetchval"):
        return int(await done(connection.fetchval(_SUBMIT.format("$1"), document)))
    is_cursor = hasattr(connection, "fetchone")
    if not is_cursor and not hasattr(connection, "cursor"):
        raise TypeError(f"file takes a driver's connection, not {type(connection).__name__}")
    cursor = connection if is_cursor else await done(connection.cursor())
    try:
        await done(cursor.execute(_SUBMIT.format("%s"), (document,)))
        row = await done(cursor.fetchone())
    finally:
        if not is_cursor:
            await done(cursor.close())
    return int(row["submit"] if isinstance(row, Mapping) else row[0])
