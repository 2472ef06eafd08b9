-- Copies the database's only group: each row that holds its id, in whichever of Settle's tables,
-- with an id that sorts as an older group's does, and a random key and correlation id.
DO $$
DECLARE
    id text := (SELECT group_id FROM settle.journal);
    original record;
    relation regclass;
BEGIN
    SELECT key, correlation_id INTO STRICT original FROM settle.groups;
    CREATE TEMPORARY TABLE copy ON COMMIT DROP AS
    SELECT (lpad(to_hex(n), 12, '0') || left(md5(n::text), 20))::uuid::text AS id,
           md5(n || 'key') AS key, md5(n || 'id') AS correlation_id
    FROM generate_series(1, {copies}) n;

    FOR relation IN SELECT oid FROM pg_class
                    WHERE relnamespace = 'settle'::regnamespace AND relkind = 'r' ORDER BY oid LOOP
        -- OFFSET 0 makes the server build each row once, not once for each column.
        EXECUTE format(
            'INSERT INTO %1$s OVERRIDING SYSTEM VALUE SELECT (made).* FROM ('
            '  SELECT replace(replace(replace(source, $3, copy.correlation_id), $2, copy.key),'
            '                 $1, copy.id)::%1$s AS made'
            '  FROM (SELECT t::text AS source FROM %1$s t WHERE strpos(t::text, $1) > 0 OFFSET 0) s,'
            '       copy OFFSET 0) copies', relation)
        USING id, original.key, original.correlation_id;
    END LOOP;
    ASSERT (SELECT count(*) FROM settle.groups WHERE settled) = {copies} + 1;
END $$
