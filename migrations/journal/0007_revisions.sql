-- The revision of its group that a step ran under. NULL stands for the first.
ALTER TABLE settle.journal_entry ADD revision integer;
ALTER TABLE settle.journal_batch ADD revision integer;

CREATE OR REPLACE VIEW settle.journal_range AS
SELECT * FROM (
    SELECT group_id, job AS first, job AS last, generation, kind, attempts, started_at, ended_at,
           committed_at, correlation_id, command, row_count, columns, rows, notices, replayed,
           truncated, commit_order, revision
    FROM settle.journal_entry
    UNION ALL
    SELECT group_id, first, last, generation, kind, attempts, started_at, ended_at,
           committed_at, correlation_id, command, row_count, columns, rows, notices, replayed,
           truncated, commit_order, revision
    FROM settle.journal_batch) either
WHERE kind <> 'c';

CREATE OR REPLACE FUNCTION settle.unbatch(b settle.journal_batch) RETURNS SETOF settle.journal_entry
LANGUAGE sql IMMUTABLE AS $$
    SELECT b.group_id, b.started_at, b.ended_at, b.committed_at, b.row_count, job, b.generation,
           b.attempts, b.kind, b.replayed, b.truncated,
           pg_catalog.rtrim(b.correlation_id, '0123456789') || job::text, b.command, b.columns,
           b.rows, b.notices, b.commit_order, b.revision
    FROM pg_catalog.generate_series(b.first, b.last) job WHERE b.kind = 'd'
$$;
