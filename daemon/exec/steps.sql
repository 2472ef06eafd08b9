-- name: forget_last_parse
SELECT WHERE pg_catalog.set_config('settle.parsed_under', :level, true) IS NULL;

-- name: keep_locks
-- Rolling a `read_only` job back gives up its locks, on which later jobs of an atomic group may
-- count. So this takes its advisory locks again for the session, which keeps them until after
-- COMMIT. For locks on tables there is no such way, and they are counted.
SELECT pg_catalog.count(*) FILTER (WHERE locktype = 'relation'
        AND mode NOT IN ('AccessShareLock', 'RowShareLock', 'RowExclusiveLock')) AS table_locks,
    pg_catalog.count(CASE WHEN locktype <> 'advisory' THEN NULL
        WHEN objsubid = 1 AND mode = 'ShareLock' THEN pg_catalog.pg_advisory_lock_shared(whole)
        WHEN objsubid = 1 THEN pg_catalog.pg_advisory_lock(whole)
        WHEN mode = 'ShareLock' THEN pg_catalog.pg_advisory_lock_shared(classid::int, objid::int)
        ELSE pg_catalog.pg_advisory_lock(classid::int, objid::int) END)
FROM (SELECT *, (classid::bigint << 32) | objid::bigint AS whole FROM pg_catalog.pg_locks
    WHERE pid = pg_catalog.pg_backend_pid()) held;

-- name: describe_types
-- A base type is what lies under all domains, with [] if it is inside an array or a range.
WITH RECURSIVE layer (n, depth, type, many) AS (
    SELECT n, 0, type, false
    FROM pg_catalog.unnest(:types::pg_catalog.int8[]::pg_catalog.oid[]) WITH ORDINALITY p (type, n)
    UNION ALL
    SELECT n, depth + 1, inner_type, many OR t.typtype <> 'd'
    FROM layer JOIN pg_catalog.pg_type t ON t.oid = type, LATERAL (SELECT CASE
        WHEN t.typtype = 'd' THEN t.typbasetype WHEN t.typcategory = 'A' THEN t.typelem
        ELSE (SELECT rngsubtype FROM pg_catalog.pg_range WHERE t.oid IN (rngtypid, rngmultitypid))
        END) i (inner_type) WHERE inner_type <> 0)
SELECT DISTINCT ON (n) pg_catalog.format_type(
        pg_catalog.first_value(type) OVER (PARTITION BY n ORDER BY depth), NULL) AS parameter_types,
    CASE t.typtype WHEN 'e' THEN 'anyenum' WHEN 'c' THEN 'record'
        ELSE pg_catalog.format_type(type, NULL) END
        || CASE WHEN many THEN '[]' ELSE '' END AS parameter_base_types,
    pg_catalog.lower(pg_catalog.right(pg_catalog.current_setting('DateStyle'), 3) COLLATE "C")
        AS date_order
FROM layer JOIN pg_catalog.pg_type t ON t.oid = type ORDER BY n, depth DESC;
