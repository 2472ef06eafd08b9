-- name: claim_part
SELECT known::pg_catalog.text, coalesce(CASE WHEN known IS NULL AND answer OPERATOR(pg_catalog.=) 'run'
    THEN settle.history_doubt(part OPERATOR(pg_catalog.->>) 'history', part OPERATOR(pg_catalog.->>) 'schema')
    END, answer) AS answer
FROM CAST(:part::pg_catalog.text AS pg_catalog.jsonb) part, settle.claim_part(part, :key, :job, :role);

-- fragment: schema_of_part
(:part::pg_catalog.text::pg_catalog.jsonb OPERATOR(pg_catalog.->>) 'schema')

-- name: note_fallbacks
SELECT FROM settle.note_fallbacks({{schema_of_part}}, :path, :script);

-- name: check_fallbacks
SELECT FROM settle.check_fallbacks({{schema_of_part}}, :path, :script, :has_run);

-- name: record_part
SELECT settle.record_part(:known::pg_catalog.text::pg_catalog.uuid,
    :part::pg_catalog.text::pg_catalog.jsonb, :submitter, :correlation_id, :key, :job)
    ::pg_catalog.text AS known;
