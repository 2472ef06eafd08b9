-- fragment: styles_are_lossy
(pg_catalog.current_setting('DateStyle') NOT LIKE 'ISO%'
    OR pg_catalog.current_setting('IntervalStyle') = 'sql_standard'
    OR pg_catalog.current_setting('extra_float_digits')::pg_catalog.int4 < 1)

-- name: check_styles
SELECT {{styles_are_lossy}} AS lossy;

-- name: take_default_styles
SELECT pg_catalog.set_config('DateStyle', 'ISO', true),
    pg_catalog.set_config('IntervalStyle', 'postgres', true),
    pg_catalog.set_config('extra_float_digits', '1', true);
