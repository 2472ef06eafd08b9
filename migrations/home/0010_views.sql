-- The views that users read, over the tables as they now are.

-- A role sees what it has filed itself, and everybody's if it may see everybody's groups.
CREATE OR REPLACE VIEW settle.requests WITH (security_barrier) AS
SELECT id, filed_at, role, method, key,
       CASE WHEN handled_at IS NULL THEN 'pending'
            WHEN error_code IS NULL THEN 'accepted' ELSE 'refused' END AS state,
       replayed, error_code, error_message, handled_at,
       CASE method WHEN 'submit' THEN argument::json END AS document,
       CASE method WHEN 'abort' THEN argument END AS reason,
       differs::jsonb
FROM settle.request
WHERE role = (SELECT settle.caller())
   OR (SELECT pg_catalog.has_table_privilege('settle.groups'::regclass, 'SELECT'));
