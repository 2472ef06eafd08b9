-- These run as the job's role and with its search_path.

-- name: prefer_index_walks
-- Poor statistics could otherwise have each cut sort the whole table.
SELECT pg_catalog.set_config('enable_sort', 'off', true),
    pg_catalog.set_config('enable_seqscan', 'off', true), pg_catalog.set_config('jit', 'off', true);

-- fragment: named_table
:name::pg_catalog.text::pg_catalog.regclass

-- name: estimate_rows
-- Of a table, its partitions and its children. The second count is there before any ANALYZE.
WITH RECURSIVE family (id) AS (
    SELECT {{named_table}}::pg_catalog.oid
    UNION SELECT inhrelid FROM pg_catalog.pg_inherits JOIN family ON inhparent = id)
SELECT coalesce(pg_catalog.sum(greatest(reltuples, pg_catalog.pg_stat_get_live_tuples(id))), 0)
    ::pg_catalog.int8 AS rows
FROM family JOIN pg_catalog.pg_class ON oid = id WHERE relkind <> 'p';

-- fragment: base_type_of_column
WITH RECURSIVE layer (id, depth) AS (
    SELECT a.atttypid, 0 UNION ALL
    SELECT typbasetype, depth + 1 FROM layer JOIN pg_catalog.pg_type ON oid = id AND typtype = 'd')
SELECT id FROM layer ORDER BY depth DESC LIMIT 1

-- fragment: index_columns
SELECT pg_catalog.string_agg(a.attname::pg_catalog.text, ',' ORDER BY n) AS names,
    pg_catalog.json_agg(pg_catalog.json_build_object(
        'name', pg_catalog.quote_ident(a.attname), 'type', pg_catalog.format_type(base.id, -1),
        'cast', base.id <> a.atttypid,
        'collation', nullif(k.collation_id, 0)::pg_catalog.regcollation,
        'generated', (SELECT pg_catalog.pg_get_expr(adbin, adrelid) FROM pg_catalog.pg_attrdef
            WHERE adrelid = t.oid AND adnum = a.attnum AND a.attgenerated <> '')) ORDER BY n)
        AS columns,
    pg_catalog.min(pg_catalog.quote_ident(a.attname)) FILTER (WHERE NOT a.attnotnull OR EXISTS (
        SELECT FROM pg_catalog.pg_constraint WHERE conrelid = t.oid AND contype = 'n'
            AND NOT convalidated AND a.attnum = ANY (conkey))) AS nullable,
    pg_catalog.bool_and(o.opcdefault AND m.amname = 'btree') AS is_plain
FROM ROWS FROM (pg_catalog.unnest(i.indkey), pg_catalog.unnest(i.indclass),
        pg_catalog.unnest(i.indcollation)) WITH ORDINALITY k (number, class, collation_id, n)
    JOIN pg_catalog.pg_attribute a ON a.attrelid = t.oid AND a.attnum = k.number
    JOIN pg_catalog.pg_opclass o ON o.oid = k.class
    JOIN pg_catalog.pg_am m ON m.oid = o.opcmethod,
    LATERAL ({{base_type_of_column}}) base

-- name: table_indexes
-- A row for each index, or one without an index. `key` is as in model/chunk.h.
SELECT x.relname::pg_catalog.text AS index, coalesce(i.indisprimary, false) AS is_primary, c.names,
    CASE WHEN NOT i.indisunique THEN 'is not unique' WHEN NOT i.indisvalid THEN 'is not valid'
        WHEN i.indpred IS NOT NULL THEN 'covers only some rows'
        WHEN i.indexprs IS NOT NULL THEN 'is on an expression'
        WHEN NOT c.is_plain THEN 'does not have its columns in their usual order'
        WHEN c.nullable IS NOT NULL THEN 'allows NULL in ' || c.nullable
            || ', and such a row would be in no chunk; make the column NOT NULL' END AS problem,
    pg_catalog.json_build_object('table', pg_catalog.format('%I.%I', s.nspname, t.relname),
        'name', pg_catalog.quote_ident(t.relname),
        'visible', pg_catalog.pg_table_is_visible(t.oid), 'index', x.relname, 'columns', c.columns)
        ::pg_catalog.text AS key
FROM pg_catalog.pg_class t JOIN pg_catalog.pg_namespace s ON s.oid = t.relnamespace
    LEFT JOIN pg_catalog.pg_index i ON i.indrelid = t.oid
    LEFT JOIN pg_catalog.pg_class x ON x.oid = i.indexrelid, LATERAL ({{index_columns}}) c
WHERE t.oid = {{named_table}} ORDER BY problem NULLS FIRST, x.relname;

-- name: zone_is_named
SELECT EXISTS (SELECT FROM pg_catalog.pg_timezone_names
    WHERE name = pg_catalog.current_setting('TimeZone')) AS is_named;

-- fragment: earlier_reading
-- PostgreSQL reads a time that the clocks show twice as the later one.
CASE WHEN (wall::pg_catalog.timestamptz - interval '1 hour')::pg_catalog.timestamp = wall
    THEN wall::pg_catalog.timestamptz - interval '1 hour' ELSE wall::pg_catalog.timestamptz END

-- name: date_bounds
-- Steps are taken on the wall clock, each from the start, so that a short month shifts no later one.
-- The bounds of a time that the clocks skip fall together, and it gets no job.
WITH RECURSIVE given (first, last, step) AS (
    SELECT :from::pg_catalog.text::pg_catalog.timestamp, :to::pg_catalog.text::pg_catalog.timestamp,
        :step::pg_catalog.text::pg_catalog.interval),
steps (n, wall) AS (
    SELECT 1, first FROM given UNION ALL
    SELECT n + 1, least(first + n * step, last) FROM steps, given
    WHERE wall < last AND n <= :most::pg_catalog.int4),
bounds AS (SELECT DISTINCT {{earlier_reading}} AS bound FROM steps)
SELECT low::pg_catalog.text, high::pg_catalog.text FROM (
    SELECT bound AS low, pg_catalog.lead(bound) OVER (ORDER BY bound) AS high FROM bounds) pairs
WHERE high IS NOT NULL ORDER BY pairs.low;
