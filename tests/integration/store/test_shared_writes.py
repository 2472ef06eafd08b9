"""Groups that share a statement in the home are stored as they would be alone."""

import json

from support import fails, group, insert

SHAPES = {
    "empty": group(""),
    "empty-any": group("", mode="any", retain="forever", queue="other", priority=-3),
    "later": group("", insert("a"), run_at="2999-01-01T00:00:00Z", deadline="1h", rate=0.5,
                   concurrency=2, signals=['quote"d', "b,c"], retain="2d"),
    "winner": group("", fails(), insert("b"), mode="any", concurrency=1),
    "rejected": group("", insert("c"), fails("no", sqlstate="22012"), concurrency=1),
}
STORED = """
    SELECT to_jsonb(p) || to_jsonb(s)
           - '{id,key,correlation_id,document,accepted_at}'::text[]
           || jsonb_build_object('id', null, 'start_at', start_at - coalesce(run_at, accepted_at),
                                 'stop_at', stop_at - start_at, 'verdict_at', verdict_at IS NULL,
                                 'settled_at', settled_at IS NULL,
                                 'expires_at',
                                 date_trunc('hour', expires_at - settled_at + '1 min')),
           (s.xmin::text, p.xmin::text)
    FROM settle.spec s JOIN settle.progress p USING (id) WHERE key = %s"""


def submit(name, manner):
    wait = "accepted" if name == "later" else "settled"
    return {"group": SHAPES[name] | {"key": f"{name} {manner}"}, "wait": wait}


def test_groups_that_are_written_together_are_stored_like_groups_written_alone(settle, db):
    for name in SHAPES:
        settle.call("submit", **submit(name, "alone"))
    settle.write(json.dumps([
        {"jsonrpc": "2.0", "id": name, "method": "submit", "params": submit(name, "together")}
        for name in SHAPES]).encode() + b"\n")
    assert all("result" in answer for answer in settle.read())

    transactions = {}
    for name in SHAPES:
        [(alone, _)] = db.sql(STORED, f"{name} alone")
        [(together, transactions[name])] = db.sql(STORED, f"{name} together")
        assert together == alone
    assert transactions["empty"] == transactions["empty-any"]
