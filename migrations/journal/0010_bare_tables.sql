-- A table is bare if an INSERT into it runs no code but the server's own, and that code reads
-- nothing which differs between the statements of one transaction. Such an INSERT can leave nothing
-- in its session, and several can be one statement. For a bare table this returns a number that
-- stands for the table and its columns; for any other, NULL. The caller has locked the table
-- against such changes, as its INSERT does.
--
-- It is declared immutable so that a prepared statement which names the table calls it only when it
-- is planned, and that is whenever the table has been altered.
CREATE FUNCTION settle.bare_shape(the_table regclass) RETURNS bigint LANGUAGE plpgsql IMMUTABLE
SET search_path = pg_catalog, pg_temp SET plan_cache_mode = force_generic_plan SET jit = off AS $$
DECLARE
    trees   text;
    type_id oid;
BEGIN
    -- At a stricter level the snapshot may be older than the lock.
    IF current_setting('transaction_isolation') <> 'read committed'
       OR NOT EXISTS (SELECT FROM pg_class WHERE oid = the_table AND relkind = 'r'
                      AND relpersistence <> 't'
                      AND NOT (relispartition OR relhasrules OR relrowsecurity))
       -- What is left checks a foreign key to another table, at once.
       OR EXISTS (SELECT FROM pg_trigger WHERE tgrelid = the_table AND tgtype & 4 <> 0
                  AND (NOT tgisinternal OR tgdeferrable OR tgconstrrelid = the_table)) THEN
        RETURN NULL;
    END IF;
    -- An operator class may be written in SQL or in a procedural language. Each session plans a
    -- query when it first gets to it, so the costly ones stand behind cheap ones.
    IF EXISTS (SELECT FROM pg_index WHERE indrelid = the_table AND 16384 <= ANY (indclass)) THEN
        IF EXISTS (SELECT FROM pg_index, unnest(indclass) class JOIN pg_opclass c ON c.oid = class,
                       LATERAL (SELECT amproc FROM pg_amproc WHERE amprocfamily = opcfamily
                                UNION ALL SELECT oprcode FROM pg_amop JOIN pg_operator o ON o.oid = amopopr
                                WHERE amopfamily = opcfamily) member (id)
                       JOIN pg_proc p ON p.oid = id JOIN pg_language l ON l.oid = prolang
                   WHERE indrelid = the_table AND class >= 16384 AND lanname NOT IN ('internal', 'c')) THEN
            RETURN NULL;
        END IF;
    END IF;
    -- A domain has checks, and an array, a range or a row may hold a domain.
    FOR type_id IN SELECT atttypid FROM pg_attribute WHERE attrelid = the_table AND attnum > 0
                   AND atttypid >= 16384 LOOP
        IF NOT (SELECT typtype = 'e' OR typtype = 'b' AND typelem = 0 FROM pg_type WHERE oid = type_id) THEN
            RETURN NULL;
        END IF;
    END LOOP;
    trees := concat(
        ARRAY(SELECT adbin::text FROM pg_attrdef WHERE adrelid = the_table),
        ARRAY(SELECT conbin::text FROM pg_constraint WHERE conrelid = the_table),
        ARRAY(SELECT concat(indexprs, indpred) FROM pg_index WHERE indrelid = the_table));
    -- These nodes call functions that they do not name.
    IF trees ~ '[{](COERCETODOMAIN|COERCEVIAIO|ROWCOMPARE|JSON|XML)' OR EXISTS (
        SELECT FROM regexp_matches(trees, ':(?:op)?funcid ([0-9]+)', 'g') called
        WHERE NOT EXISTS (
            SELECT FROM pg_proc WHERE oid = called[1]::oid AND oid < 16384
            AND (provolatile = 'i' OR starts_with(proname, 'timestamptz') OR proname IN (
                'nextval', 'now', 'transaction_timestamp', 'clock_timestamp', 'timestamp', 'date',
                'gen_random_uuid', 'uuidv4', 'uuidv7')))) THEN
        RETURN NULL;
    END IF;
    RETURN hashtextextended(concat(the_table::oid, ARRAY(
        SELECT concat(attnum, ' ', atttypid, ' ', attname) FROM pg_attribute
        WHERE attrelid = the_table AND attnum > 0 ORDER BY attnum)), 0);
EXCEPTION WHEN insufficient_privilege THEN
    RETURN NULL;
END $$;
