-- Copies a group: each row that holds its id, in whichever of Settle's tables, with an id that
-- sorts as an older group's does, and a key and a correlation id of its own.
CREATE OR REPLACE PROCEDURE pg_temp.copy_group(the_key text, first integer, copies integer,
                                               scattered boolean)
LANGUAGE plpgsql AS $$
DECLARE
    original record;
    relation regclass;
    columns text;
    name text := CASE WHEN scattered THEN 'md5(n::text)' ELSE 'lpad(n::text, 32, ''0'')' END;
BEGIN
    SELECT group_id::text AS id, key, correlation_id INTO STRICT original
    FROM settle.groups WHERE key = the_key;
    FOR relation IN SELECT oid FROM pg_class
                    WHERE relnamespace = 'settle'::regnamespace AND relkind = 'r' ORDER BY oid LOOP
        SELECT string_agg(CASE
            WHEN attname IN ('id', 'group_id') AND atttypid = 'uuid'::regtype
                THEN 'rpad(lpad(to_hex(n), 12, ''0''), 32, ''0'')::uuid'
            WHEN attname = 'key' THEN name
            WHEN attname = 'correlation_id' THEN format('replace(t.correlation_id, $2, %s)', name)
            ELSE format('t.%I', attname) END, ', ' ORDER BY attnum) INTO columns
        FROM pg_attribute WHERE attrelid = relation AND attnum > 0 AND NOT attisdropped;
        EXECUTE format(
            'INSERT INTO %1$s OVERRIDING SYSTEM VALUE SELECT %2$s'
            ' FROM (SELECT * FROM %1$s t WHERE strpos(t::text, $1) > 0 OFFSET 0) t,'
            '      generate_series($3, $4) n', relation, columns)
        USING original.id, original.correlation_id, first, first + copies - 1;
    END LOOP;
END $$
