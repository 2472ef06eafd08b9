-- fragment: first_schema
(SELECT coalesce(pg_catalog.current_schema()::pg_catalog.text, ''))

-- fragment: login_digest
(SELECT pg_catalog.sha256(pg_catalog.convert_to(session_user || ' '
    || pg_catalog.current_setting('search_path') || ' ', 'UTF8') || :options::pg_catalog.bytea))

-- name: claim_keys
-- It waits for a claimant that has not committed yet. The order keeps two batches from deadlocking.
-- A claim can meet either of two indexes, so it names none. `indexed` writes nothing, but fails
-- while a restore has yet to make the one of plain keys; store_key_results needs the other.
WITH indexed AS (INSERT INTO settle.job_key (key) SELECT '' WHERE false
    ON CONFLICT (coalesce(plain_key, key)) DO NOTHING)
INSERT INTO settle.job_key (key, params_digest, params, correlation_id, owner, installation,
    first_schema, login_digest, statement_digest, settings_digest, group_id, target, claimed_at,
    plain_key)
SELECT key, digest, params, :correlation_id::pg_catalog.text || '/' || job, :owner, :installation,
    {{first_schema}}, {{login_digest}}, :statement, :settings, :group, :target, :now, plain
FROM (SELECT {{unnested(key, text)}}, {{unnested(digest, bytea)}}, {{unnested(job, int4)}},
    {{unnested(plain, text)}}, {{unnested(params, text)}}) claim
ORDER BY coalesce(plain, key) COLLATE pg_catalog."C", job ON CONFLICT DO NOTHING;

-- name: store_key_results
-- The rows exist. Unlike an UPDATE this always goes by the index, and under SERIALIZABLE it takes
-- no read lock that would set unrelated jobs against each other.
INSERT INTO settle.job_key
    (params_digest, correlation_id, key, row_count, truncated, command, columns, rows)
SELECT '', '', key, nullif(row_count, -1), truncated, command, columns, rows
FROM (SELECT {{unnested(key, text)}}, {{unnested_results}}) result
ON CONFLICT (key) DO UPDATE SET (row_count, truncated, command, columns, rows) =
    (excluded.row_count, excluded.truncated, excluded.command, excluded.columns, excluded.rows);

-- fragment: join_key_holder
-- The key as written comes first: an earlier version may have applied both spellings.
LEFT JOIN LATERAL (SELECT * FROM settle.job_key h
    WHERE h.key = claim.key OR coalesce(h.plain_key, h.key) = coalesce(claim.plain, claim.key)
    ORDER BY h.key <> claim.key LIMIT 1) k ON true

-- name: find_key_holders
-- A statement of its own, since the claim's snapshot is older than a holder that it waited for. A
-- key without a command is this attempt's own claim. Each same_* is NULL if the key is too old to
-- have recorded that.
SELECT claim.n - 1 AS step, k.key IS NOT NULL AS found, k.correlation_id, k.target,
    k.params IS NOT NULL AS has_params,
    k.group_id <= (SELECT inherited_to FROM settle.identity) AS inherited,
    k.owner = :owner AS same_owner, k.installation = :installation AS same_installation,
    k.first_schema = {{first_schema}} AS same_schema, k.login_digest = {{login_digest}} AS same_login,
    k.statement_digest = :statement AS same_statement, k.settings_digest = :settings AS same_settings,
    k.params_digest = claim.digest AS same_spelling,
    k.command, k.row_count, k.truncated, k.columns, k.rows
FROM ROWS FROM (pg_catalog.unnest(:key::pg_catalog.text[]),
    pg_catalog.unnest(:digest::pg_catalog.bytea[]), pg_catalog.unnest(:plain::pg_catalog.text[]))
    WITH ORDINALITY claim (key, digest, plain, n) {{join_key_holder}}
WHERE k.key IS DISTINCT FROM claim.key OR k.command IS NOT NULL;

-- name: leave_job_role
SELECT pg_catalog.set_config('role', NULL, true);

-- name: compare_key_params
SELECT step, correlation_id, other FROM (
    SELECT step, k.correlation_id, settle.first_other_parameter(k.params, claim.params,
        :types::pg_catalog.int8[]::pg_catalog.oid[]) AS other
    FROM ROWS FROM (pg_catalog.unnest(:step::pg_catalog.int4[]),
        pg_catalog.unnest(:key::pg_catalog.text[]), pg_catalog.unnest(:params::pg_catalog.text[]),
        pg_catalog.unnest(:plain::pg_catalog.text[])) claim (step, key, params, plain)
    {{join_key_holder}} OFFSET 0
) compared
WHERE other IS NOT NULL ORDER BY step LIMIT 1;

-- name: leave_job_role_and_timeout
SELECT pg_catalog.set_config('role', NULL, true),
    pg_catalog.set_config('statement_timeout', '0', true);

-- name: plain_values
SELECT settle.plain_value(given, type) AS plain
FROM ROWS FROM (pg_catalog.unnest(:texts::pg_catalog.text[]),
    pg_catalog.unnest(:types::pg_catalog.int8[]::pg_catalog.oid[]))
    WITH ORDINALITY p (given, type, n) ORDER BY n;
