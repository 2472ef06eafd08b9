"""Only a helper makes a parameter that the daemon fills in."""

import pytest

from settle import (GroupFailed, Settle, SettleError, array, group_value, param, result,
                    schedule_value, to_json)
from support import fails, group

from .clients import by_socket, raises


def effect(value):
    return {"sql": "SELECT effect($1)", "params": [value]}


@pytest.mark.parametrize("mark, helper", [
    ("$result", "result"), ("$param", "param"), ("$group", "group_value"),
    ("$schedule", "schedule_value")])
def test_a_plain_dict_is_no_reference(workdir, mark, helper):
    client, data = Settle(workdir / "no.sock", reconnect_for=0), {mark: "a.effect"}
    for bad in [group("g", effect(data)), group("g", {"sql": "SELECT $1", "each": [[1], (data,)]}),
                group("g", effect("a") | {"undo": effect(data)}),
                *(group("g", **{name: effect(data)}) for name in ("then", "catch", "finally"))]:
        for send in [client.run, client.abort, lambda work: client.file(None, work),
                     lambda work: client.call("submit", {"group": work}),
                     lambda work: client.call("schedule_add", {"group": work})]:
            with raises(SettleError, "invalid") as caught:
                send(bad)
            assert f"use {helper}()" in str(caught.value)


def test_a_reference_is_refused_where_it_would_be_data(workdir):
    for misplaced in {"id": result("a.id")}, group_value("key"), schedule_value("slot"):
        with raises(SettleError, "invalid"):
            Settle(workdir / "no.sock", reconnect_for=0).run(group("g", effect(misplaced)))
    for wrap in array, to_json:
        with raises(SettleError, "invalid"):
            wrap([result("a.id")])


@by_socket
def test_the_helpers_make_references_which_survive_show(site, db):
    client = site.blocking()
    report = client.run(group(
        "g", effect("a") | {"name": "a", "undo": effect(param(1))},
        effect(result("a.effect")) | {"after": ["a"]},
        **{"then": effect(group_value("key")), "finally": fails()}))
    last, then = sorted(report.follow_ups)
    client.wait(then)
    with raises(GroupFailed, "job_rejected"):
        client.wait(last)
    assert db.effects() == ["a", "a", "g"]
    assert client.run(client.call("show", {"key": "g"})["group"]).replayed
    schedule = {"name": "s", "cron": "0 0 1 1 *"}
    client.call("schedule_add", schedule | {"group": {"jobs": [effect(schedule_value("slot"))]}})
    work = client.call("schedule_show", {"name": "s"})["group"]
    assert client.call("schedule_add", schedule | {"group": work})["outcome"] == "unchanged"


@by_socket
def test_to_json_is_data_and_is_encoded_once(site):
    data = {"$result": "a.id"}
    params = [to_json(data), {"in": to_json(data)}, to_json([to_json(data)]), to_json("a"), [data]]
    sql = "SELECT $1::jsonb, $2::jsonb, $3::jsonb, $4::jsonb, $5::jsonb"
    [job] = site.blocking().all([{"sql": sql, "params": params}], key="g")
    assert job.result.tuples == [(data, {"in": data}, [data], "a", [data])]
