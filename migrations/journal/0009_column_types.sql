-- A result's `columns` may end in one more item, the array of their types.

CREATE FUNCTION settle.column_names(columns text) RETURNS json LANGUAGE sql IMMUTABLE
SET search_path = pg_catalog AS $$
    SELECT array_to_json(ARRAY(SELECT item FROM json_array_elements(columns::json) item
                               WHERE json_typeof(item) <> 'array'))
    WHERE columns IS NOT NULL
$$;

CREATE FUNCTION settle.column_types(columns text) RETURNS json LANGUAGE sql IMMUTABLE
SET search_path = pg_catalog AS $$
    SELECT CASE WHEN json_typeof(columns::json -> -1) = 'array' THEN columns::json -> -1
                ELSE array_to_json(array_fill(NULL::text, ARRAY[json_array_length(columns::json)]))
           END
    WHERE columns IS NOT NULL
$$;

GRANT EXECUTE ON FUNCTION settle.column_names, settle.column_types TO PUBLIC;

CREATE OR REPLACE VIEW settle.journal AS
SELECT correlation_id,
       committed_at,
       CASE kind WHEN 'd' THEN 'do' WHEN 'u' THEN 'undo' ELSE 'start' END AS kind,
       group_id, job AS index, generation, attempts, replayed, started_at, command, row_count,
       settle.column_names(columns) AS columns, rows::json, truncated,
       settle.column_types(columns) AS column_types
FROM (SELECT * FROM settle.journal_entry
      UNION ALL SELECT e.* FROM settle.journal_batch b, settle.unbatch(b) e) either;
