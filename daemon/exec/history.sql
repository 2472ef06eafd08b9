-- name: claim_part
SELECT known::pg_catalog.text, answer
FROM settle.claim_part(:part::pg_catalog.text::pg_catalog.jsonb, :key, :job, :role);

-- name: record_part
SELECT settle.record_part(:known::pg_catalog.text::pg_catalog.uuid,
    :part::pg_catalog.text::pg_catalog.jsonb, :submitter, :correlation_id, :key, :job)
    ::pg_catalog.text AS known;
