"""Every job that waits has a reason: on its daemon, on a peer and from `settle`."""

from support import fails, group, insert, wait_until

FAR = "2100-01-02T03:04:05Z"


def test_each_reason_is_the_same_everywhere(start_daemon, db, new_cli):
    config = "queue narrow { concurrency = 1 }"
    owner = start_daemon(connections=5, config=config)
    settle = owner.client()
    retry = {"backoff": "1h", "max_backoff": "1h"}
    settle.call("pause", queue="stopped")
    groups = {
        "backoff": (group("", fails(sqlstate="40001", retry=retry)), ["backoff"]),
        "rate": (group("", insert("a"), insert("b"), rate=0.0001), ["rate"]),
        "hold": (group("", insert("a"), hold_while="SELECT true"), ["hold_while"]),
        "later": (group("", insert("a"), run_at=FAR), ["run_at"]),
        "stopped": (group("", insert("a"), queue="stopped"), ["queue"]),
        "after": (group("", insert("a", 1, name="a"), insert("b", after=["a"])), ["lock", "after"]),
        "one": (group("", insert("a", 1), insert("b"), concurrency=1), ["lock", "concurrency"]),
        "narrow": (group("", insert("a", 1), insert("b"), queue="narrow"), ["lock", "queue"]),
    }

    def agree(client, key, codes):
        return sorted(w.code for w in client.status(key).waiting_for) == sorted(codes)

    with db.hold_lock(1):
        [holder] = db.column("SELECT pid FROM pg_locks JOIN pg_database d ON d.oid = database"
                             " WHERE datname = current_database() AND locktype = 'advisory'"
                             " AND objsubid = 2 AND objid = 1")
        for key, (document, _) in groups.items():
            settle.start(document | {"key": key})
        for key, (_, codes) in groups.items():
            wait_until(lambda: agree(settle, key, codes), f"{key} to wait for {codes}")
        settle.start(group("many", *[insert("a", 1)] * 9))
        wait_until(lambda: agree(settle, "many", ["connections", "lock"]), "a reason for many")

        peer = start_daemon(config=config).client()
        for key in ("backoff", "rate", "later", "stopped", "one"):
            wait_until(lambda: agree(peer, key, groups[key][1]), f"the peer's report of {key}")
        lock = f"job 0 waits for a lock (advisory), blocked by process {holder}"
        peer.status_when("many", lambda r: [tuple(w.values()) for w in r.waiting_for] == [
            ("connections", "default", "all connections are busy"), ("lock", "default", lock)])
        shown = new_cli(owner.socket)("status", "many").stdout
        assert "Waiting: all connections are busy" in shown and f"Held: {lock}" in shown
    assert settle.wait("many").waiting_for == []
