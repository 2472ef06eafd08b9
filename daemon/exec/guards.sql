-- name: wal_place
SELECT (pg_catalog.pg_current_wal_insert_lsn() - '0/0')::pg_catalog.int8 AS place;

-- name: journal_reach
SELECT (SELECT last FROM settle.journal_range WHERE group_id = :group ORDER BY last DESC LIMIT 1)
        AS last_job,
    EXISTS (SELECT FROM settle.journal_range WHERE group_id = :group
        AND {{journal_has(:job, :job)}} AND generation >= :generation) AS is_taken;

-- name: has_written
-- A command's count leaves out what its WITH part and its triggers change.
SELECT pg_catalog.pg_current_xact_id_if_assigned() IS NOT NULL AS has_written;
