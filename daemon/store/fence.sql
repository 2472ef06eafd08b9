-- Shutting a group's earlier owners out of a target, and reading what they have committed there.
-- `nodes` is the text of an array.

-- name: retire_nodes
SELECT settle.retire(:nodes, :target);

-- name: evict_nodes
SELECT settle.evict(:nodes, :target) AS backends_left;

-- name: unrecorded_commits
-- The journal rows of the jobs in two multiranges, oldest first.
SELECT job, kind, generation, attempts, commit_order, committed_at, {{journal_detail}}
FROM settle.journal_range, generate_series(first, last) job,
    LATERAL (SELECT CASE kind WHEN 'u' THEN :undoable::int4multirange
        ELSE :unended::int4multirange END AS jobs) wanted
WHERE group_id = :group AND generation >= :least_generation
    AND int4range(first, last + 1) && jobs AND job <@ jobs
ORDER BY commit_order NULLS FIRST, ended_at, job;
