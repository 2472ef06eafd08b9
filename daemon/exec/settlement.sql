-- name: settle_in_commit
SELECT settle.settle_in_commit(:group, :round, :node, :applied, :uncounted, :rows_changed, :at)
    AS settled_at;

-- name: find_settlement
SELECT settled_at FROM settle.progress
WHERE id = :group AND round = :round AND verdict = 'fulfilled';
