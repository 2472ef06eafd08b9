-- An attempt prepares a statement that it repeats, but one step may change what a fresh parse would
-- make of the next. So each repetition, as it takes its correlation id, checks that nothing has
-- changed since the first. Before the first, settle.parsed_under is set to `n`, to compare only
-- what decides the meaning of names, or to `l`, to compare what decides that of literals too.
-- Other sessions cannot alter the statement's tables, which the transaction has locked.
CREATE FUNCTION settle.begin_repetition(correlation_id text) RETURNS boolean
LANGUAGE plpgsql AS $$
DECLARE
    noted   pg_catalog.text := pg_catalog.current_setting('settle.parsed_under');
    present pg_catalog.text :=
        CASE WHEN pg_catalog.starts_with(noted, 'n') THEN 'n' ELSE 'l'
            || pg_catalog.current_setting('TimeZone')
            || pg_catalog.current_setting('timezone_abbreviations')
            || pg_catalog.current_setting('DateStyle')
            || pg_catalog.current_setting('IntervalStyle')
            || pg_catalog.current_setting('extra_float_digits')
            || pg_catalog.current_setting('lc_monetary')
            || pg_catalog.current_setting('standard_conforming_strings')
            || pg_catalog.current_setting('array_nulls')
            || pg_catalog.current_setting('xmloption')
            || pg_catalog.current_setting('transform_null_equals') END
        || current_user || ' ' || pg_catalog.current_setting('search_path') || ' '
        -- These count the session's own DDL. The oids of catalogs are the same on every server.
        || (pg_catalog.pg_stat_get_xact_tuples_inserted(2608)       -- pg_depend
            + pg_catalog.pg_stat_get_xact_tuples_deleted(2608)
            + pg_catalog.pg_stat_get_xact_tuples_inserted(1255)     -- pg_proc
            + pg_catalog.pg_stat_get_xact_tuples_updated(1255)
            + pg_catalog.pg_stat_get_xact_tuples_deleted(1255)
            + pg_catalog.pg_stat_get_xact_tuples_updated(1247)      -- pg_type
            + pg_catalog.pg_stat_get_xact_tuples_updated(1249)      -- pg_attribute
            + pg_catalog.pg_stat_get_xact_tuples_updated(2615)      -- pg_namespace
           )::pg_catalog.text;
BEGIN
    RETURN pg_catalog.set_config('application_name', pg_catalog.set_config(
               'settle.correlation_id', correlation_id, true)::pg_catalog.name, true) IS NOT NULL
       AND (present = noted
            OR noted IN ('n', 'l') AND pg_catalog.current_setting('track_counts') = 'on'
               AND pg_catalog.set_config('settle.parsed_under', present, true) IS NOT NULL);
END $$;
-- It runs as whichever role a job has taken.
GRANT EXECUTE ON FUNCTION settle.begin_repetition(text) TO PUBLIC;

ALTER DOMAIN settle.job_identity DROP CONSTRAINT job_identity_check;
ALTER DOMAIN settle.job_identity ADD CONSTRAINT parse_is_fresh CHECK (settle.begin_repetition(VALUE));
