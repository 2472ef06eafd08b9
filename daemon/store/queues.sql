-- name: forget_queues
SELECT settle.forget_queues(:node, :names);

-- name: leave_queues
WITH left_queues AS (
    UPDATE settle.queue SET leaves = NULL, revision = revision + 1
    WHERE name = ANY (:names::text[]) AND leaves = :node)
SELECT {{notify_peers}};

-- name: claim_queues
-- `limited` names the queues that have a configured limit.
SELECT settle.claim_queues(:node, :limited, :new), settle.spread_queues(:node, :limited);

-- name: queue_rules
SELECT name, owner, CASE WHEN settle.is_being_left(q) THEN leaves END AS leaves, paused,
    concurrency, rate, revision
FROM settle.queue q;

-- name: running_on_peers
-- In the node's own queues. It may be too high: a group's count of running jobs lags, so one that a
-- peer still holds counts as running.
SELECT p.queue, p.tenant, sum(greatest(p.running, 1)) AS running
FROM settle.node n CROSS JOIN LATERAL (
    SELECT queue, tenant, running FROM settle.progress WHERE owner = n.id OFFSET 0) p
WHERE n.id <> :node AND EXISTS (SELECT FROM settle.queue WHERE owner = :node)
    AND p.queue IN (SELECT name FROM settle.queue WHERE owner = :node)
GROUP BY p.queue, p.tenant;

-- name: queue_rules_are_known
-- Whether every node follows the queues' present rules.
SELECT NOT EXISTS (SELECT FROM settle.node
    WHERE NOT retired AND revision < (SELECT sum(revision) FROM settle.queue)) AS confirmed;
