-- For all who read settle.journal_range, whose index is on the last job of each row.

-- fragment: journal_row_jobs_max
-- One row spans at most this many jobs. It is part of the stored format.
2048

-- fragment: journal_has(low, high)
-- The rows that have any of the jobs `low` to `high`.
last BETWEEN {{low}} AND {{high}} + ({{journal_row_jobs_max}} - 1) AND first <= {{high}}

-- fragment: journal_begins(job)
-- The rows that begin with the job.
first = {{job}} AND last BETWEEN {{job}} AND {{job}} + ({{journal_row_jobs_max}} - 1)

-- name: journal_barrier
-- Follows a read of the journal: a commit can be visible before it is on disk or replicated.
SELECT settle.barrier();
