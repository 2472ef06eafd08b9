-- name: set_money_locale
SELECT set_config('lc_monetary', :locale, true);

-- name: money_mark
-- A currency without cents shows no decimal mark, but has a comma if points part its thousands.
SELECT coalesce(substring(1.5::money::text FROM '1([^0-9])5'),
    CASE WHEN 1000::money::text LIKE '%1.000%' THEN ',' ELSE '.' END) AS mark;
