-- A parameter costs the server about as much with NULL as with a value, and a column of unnest as
-- much for each row. So the usual row, with only a command and a count, has statements of its own.

-- fragment: short_row_columns
group_id, started_at, ended_at, kind, correlation_id, generation, attempts, row_count, command

-- fragment: short_row_values
:group, :started_at, :ended_at, :kind, :id, :generation, :attempts, :row_count, :command

-- fragment: long_row_columns
{{short_row_columns}}, replayed, notices, truncated, columns, rows, commit_order, revision

-- fragment: long_row_values
{{short_row_values}}, :replayed, :notices, :truncated, :columns, :rows, :commit_order,
:revision

-- name: journal_short_row
INSERT INTO settle.journal_entry (job, {{short_row_columns}}) VALUES (:job, {{short_row_values}});

-- name: journal_long_row
INSERT INTO settle.journal_entry (job, {{long_row_columns}}) VALUES (:job, {{long_row_values}});

-- name: journal_batch_row
INSERT INTO settle.journal_batch (first, last, steps, {{long_row_columns}})
VALUES (:job, :last, :steps::pg_catalog.text::pg_catalog.int8multirange, {{long_row_values}});

-- name: journal_short_rows
INSERT INTO settle.journal_entry (job, {{short_row_columns}})
SELECT job, :group, :started_at, :ended_at, :kind, :prefix::pg_catalog.text || job::pg_catalog.text,
    :generation, :attempts, nullif(row_count, -1), :command
FROM (SELECT {{unnested(job, int4)}}, {{unnested(row_count, int8)}}) step;

-- name: journal_long_rows
INSERT INTO settle.journal_entry (job, {{long_row_columns}})
SELECT job, group_id, :started_at, :ended_at, :kind, id, generation, attempts, nullif(row_count, -1),
    command, replayed, notices, truncated, columns, rows, :commit_order::pg_catalog.int8,
    :revision::pg_catalog.int4
FROM (SELECT {{unnested(job, int4)}}, {{unnested(group_id, uuid)}}, {{unnested(id, text)}},
    {{unnested(generation, int4)}}, {{unnested(attempts, int4)}}, {{unnested(replayed, bool)}},
    {{unnested(notices, text)}}, {{unnested_results}}) step;

-- fragment: unnested(name, type)
-- The array parameter `name` as a column of that name.
pg_catalog.unnest(:{{name}}::pg_catalog.{{type}}[]) AS {{name}}

-- fragment: unnested_results
{{unnested(row_count, int8)}}, {{unnested(truncated, bool)}}, {{unnested(command, text)}},
{{unnested(columns, text)}}, {{unnested(rows, text)}}

-- name: require_commit
SELECT settle.require_commit(:group, :job, :generation);

-- name: find_attempt_rows
-- An attempt's rows commit together, so the first speaks for all.
SELECT kind, started_at = :started_at AS is_ours FROM settle.journal_range
WHERE group_id = :group AND generation = :generation AND {{journal_begins(:job)}};

-- name: sync_wal
-- Here too an attempt's first row speaks for all.
SELECT bool_and(w.started_at IS NOT DISTINCT FROM (
    SELECT started_at FROM settle.journal_range
    WHERE group_id = w.id AND {{journal_begins(w.job)}} AND generation = w.generation AND kind = 'd'
    LIMIT 1
)) AS all_found, settle.barrier()
FROM (SELECT {{unnested(id, uuid)}}, {{unnested(job, int4)}}, {{unnested(generation, int4)}},
    {{unnested(started_at, timestamptz)}}) w;
