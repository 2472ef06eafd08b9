-- name: write_grown_jobs
-- A row may be there from a cut whose last part was never stored.
INSERT INTO settle.grown_job AS g (group_id, job, target, kind, params, size, table_key)
SELECT :id, job, :target, kind, params, size, CASE WHEN job = :cut THEN :table_key::text END
FROM unnest(:jobs::int[], :kinds::text[]::"char"[], :values::text[], :sizes::bigint[])
    AS new (job, kind, params, size)
WHERE EXISTS (SELECT FROM settle.progress WHERE {{is_owned}})
ON CONFLICT (group_id, job) DO UPDATE SET target = excluded.target, kind = excluded.kind,
    params = excluded.params, size = excluded.size,
    table_key = coalesce(excluded.table_key, g.table_key);

-- name: write_growth
UPDATE settle.progress SET grows_by = :grows_by, total = :total, table_rows = :table_rows,
    table_rows_done = :table_rows_done
WHERE {{is_owned}} AND (grows_by, total, table_rows, table_rows_done)
    IS DISTINCT FROM (:grows_by, :total, :table_rows, :table_rows_done);

-- fragment: packed_grown_jobs
-- Of the group whose progress is `p`: see growth_unpack.
SELECT string_agg(int8send(job) || int8send(target) || int8send(size) || charsend(kind)
    || textsend(coalesce(params, '')) || '\x00'::bytea
    || textsend(coalesce(table_key, '')) || '\x00'::bytea, '' ORDER BY job)
FROM settle.grown_job WHERE group_id = p.id AND job < p.total
