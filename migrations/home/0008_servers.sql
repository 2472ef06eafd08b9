-- A home that is not set up in the default way.

-- These two work under a default `role`; see settle.activity.
CREATE OR REPLACE FUNCTION settle.join(me bigint, the_instance bigint, the_host text, the_pid integer,
                                       lease_ms bigint) RETURNS void LANGUAGE sql AS $$
    SELECT pg_catalog.pg_advisory_lock(me);
    UPDATE settle.node SET ending = 'rejoined' WHERE instance = the_instance AND NOT retired;
    INSERT INTO settle.node (id, instance, host, pid, lease, writer_pid, writer_start)
    SELECT me, the_instance, the_host, the_pid, lease_ms * interval '1 ms', a.pid, a.backend_start
    FROM settle.activity(pg_catalog.pg_backend_pid()) a
$$;

-- Takes each dead node one stage further: its writer is ended, it is retired, its job connections
-- are ended, and its groups are released. Each stage must commit before the next, so the caller
-- repeats this while any is `pending`.
CREATE OR REPLACE FUNCTION settle.take_over(me bigint, OUT pending integer, OUT dissolved integer,
                                            OUT released integer) LANGUAGE plpgsql AS $$
DECLARE
    n settle.node;
BEGIN
    pending := 0; dissolved := 0; released := 0;
    PERFORM pg_catalog.pg_advisory_xact_lock(1936028788, 2);
    FOR n IN SELECT * FROM settle.node WHERE id <> me ORDER BY id LOOP
        IF n.retired AND settle.evict(ARRAY[n.id], 'default') = 0 THEN
            released := released + settle.dissolve(n);
            dissolved := dissolved + 1;
            CONTINUE;
        ELSIF n.retired THEN
            NULL;
        ELSIF settle.writer_is_gone(n.id) THEN
            UPDATE settle.node d SET retired = true, ending = coalesce(d.ending,
                CASE WHEN settle.was_interrupted(d, me) THEN 'interrupted' ELSE 'crashed' END)
            WHERE id = n.id;
            PERFORM settle.retire(ARRAY[n.id], 'default');
        ELSIF settle.is_overdue(n) THEN
            PERFORM settle.end_backend(n.writer_pid, n.writer_start);
        ELSE
            CONTINUE;
        END IF;
        pending := pending + 1;
    END LOOP;
END $$;

-- In SQL_ASCII, where chr() gives a byte: the UTF-8 of the character that one or two JSON escapes
-- stand for.
CREATE FUNCTION settle.unescape(first_hex text, second_hex text) RETURNS text
LANGUAGE sql IMMUTABLE SET search_path = pg_catalog AS $$
    SELECT CASE WHEN c < 2048 THEN chr(192 + (c >> 6))
                WHEN c < 65536 THEN chr(224 + (c >> 12)) || chr(128 + (c >> 6) % 64)
                ELSE chr(240 + (c >> 18)) || chr(128 + (c >> 12) % 64) || chr(128 + (c >> 6) % 64)
           END || chr(128 + c % 64)
    FROM (SELECT ('x' || first_hex)::bit(16)::integer AS high,
                 ('x' || second_hex)::bit(16)::integer AS low) units,
         coalesce(65536 + high % 1024 * 1024 + low % 1024, high) c
$$;

-- A document whose members can be read. In SQL_ASCII, PostgreSQL reads none of a document that has
-- the escape of a character beyond ASCII, so there the characters take their escapes' place.
CREATE FUNCTION settle.readable(document text) RETURNS json
LANGUAGE plpgsql STABLE STRICT SET search_path = pg_catalog AS $$
BEGIN
    IF getdatabaseencoding() <> 'SQL_ASCII' OR strpos(document, $e$\u$e$) = 0 THEN
        RETURN document::json;
    END IF;
    RETURN (SELECT string_agg(coalesce(piece[4], settle.unescape(coalesce(piece[1], piece[3]), piece[2])),
                              '' ORDER BY place)
            FROM regexp_matches(document, $e$\\u(d[89ab]..)\\u(d[c-f]..)$e$
                                       || $e$|\\u(?!00[0-7]|d[89a-f])(....)|(\\.|[^\\]+)$e$, 'gi')
                 WITH ORDINALITY m (piece, place))::json;
END $$;

-- A function is read under its caller's standard_conforming_strings, so the pattern has no backslash.
CREATE OR REPLACE FUNCTION settle.expand_key(template text, params json) RETURNS text
LANGUAGE sql IMMUTABLE STRICT SET search_path = pg_catalog AS $$
    SELECT string_agg(coalesce(params ->> (piece[2]::integer - 1), piece[1]), '' ORDER BY place)
    FROM regexp_matches(template, '([{]([0-9]+)[}]|[^{]+|[{])', 'g') WITH ORDINALITY m (piece, place)
$$;

-- A group's jobs as they were submitted: entry by entry, target by target, row by row.
CREATE OR REPLACE FUNCTION settle.expand(document bytea, bindings text)
RETURNS TABLE (index integer, name text, target text, params json, job_key text, read_only boolean)
LANGUAGE plpgsql STABLE ROWS 10 SET search_path = pg_catalog AS $$
BEGIN
    RETURN QUERY
    WITH entries AS MATERIALIZED (
        SELECT entry, entry ->> 'name' AS entry_name, entry ->> 'key' AS template,
               coalesce(entry ->> 'read_only' = 'true', false) AS only_reads,
               coalesce(entry ->> 'each', entry ->> 'range') IS NOT NULL AS expands,
               (bound ->> 'first_job')::integer AS first_job,
               (bound ->> 'row_count')::integer AS row_count, bound -> 'targets' AS targets
        FROM ROWS FROM (json_array_elements(settle.readable(convert_from(document, 'UTF8')) -> 'jobs'),
                        json_array_elements(bindings::json -> 'entries')) e (entry, bound))
    SELECT (first_job + (t.n - 1) * row_count + r.place)::integer, entry_name, t.name, r.params,
           CASE WHEN expands THEN settle.expand_key(template, r.params) ELSE template END, only_reads
    FROM entries, json_array_elements_text(targets) WITH ORDINALITY t (name, n),
         settle.entry_rows(entry, row_count) r;
END $$;

-- 0.1.0 may have cut such a key inside a character.
UPDATE settle.request SET key = pg_catalog.regexp_replace(key, '[\xc0-\xff][\x80-\xbf]*$', '????')
WHERE pg_catalog.getdatabaseencoding() = 'SQL_ASCII' AND pg_catalog.octet_length(key) = 256;

-- Where default privileges take EXECUTE from PUBLIC, SELECT on a view must still suffice.
GRANT EXECUTE ON FUNCTION settle.caller, settle.expand, settle.expand_key, settle.entry_rows,
    settle.readable, settle.unescape TO PUBLIC;
