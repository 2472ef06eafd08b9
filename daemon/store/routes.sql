-- name: open_home
-- `followed`: the daemon has used this home or its original before.
SELECT id AS installation, settle.open_copy(:followed) FROM settle.installation;

-- name: declare_targets
-- The last three arrays have an item for each target that the node wants to use. `accepted` is
-- false if the home has been restored under the node.
SELECT settle.declare_targets(:node, :offered, :names, :identities, :addresses) AS accepted;

-- name: target_routes
SELECT name, identity, confirmed,
    name IN (SELECT unnest(in_use) FROM settle.node_targets WHERE node = :node) AS granted, of_peer
FROM settle.target FULL JOIN (
    SELECT DISTINCT unnest(targets) AS name, true AS of_peer FROM settle.live_targets
    WHERE node <> :node) peers USING (name);

-- name: targets_of_peers_only
SELECT unnest(targets) AS name FROM settle.live_targets WHERE node <> :node
EXCEPT SELECT unnest(settle.targets_of(:node));

-- name: describe_destination
-- For any database that has a journal.
SELECT settle.identify() AS identity, settle.newest_group() AS newest_group;

-- name: move_target
SELECT outcome, reason
FROM settle.move_target(:name, :identity, :newest_group, :address, :manner);

-- name: replaced_target
-- A target that has left the journal of the key's group behind, if there is one.
SELECT t.name
FROM settle.spec s JOIN settle.progress p USING (id)
    JOIN settle.target t ON t.name = ANY (p.targets)
WHERE s.key = :key AND p.applied > 0
    AND (t.name = p.left_by OR p.id <= t.replaced_to AND p.settled_at < t.replaced_at)
LIMIT 1;
