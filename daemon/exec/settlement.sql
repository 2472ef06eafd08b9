-- name: settle_in_commit
SELECT settle.settle_in_commit(:group, :round, :node, :applied, :uncounted, :rows_changed, :at)
    AS settled_at;

-- name: find_settlement
-- A caller who has seen the group settled may have begun another round since.
SELECT coalesce(owner = :node AND round = :round, false) AS is_owned,
    CASE WHEN round = :round AND verdict = 'fulfilled' THEN settled_at ELSE (
        SELECT r.settled_at FROM settle.past_round r
        WHERE group_id = :group AND r.round = :round AND r.verdict = 'fulfilled') END AS settled_at
FROM settle.progress WHERE id = :group;
