-- The views that users read, over the tables as they now are.

-- Only an unsettled group has an owner. `settled` is spelled so that a search for NOT settled can
-- use the partial indexes on that column.
CREATE OR REPLACE VIEW settle.groups AS
SELECT s.key, s.correlation_id, s.mode, p.queue, p.priority, s.submitter AS "user", p.round,
       p.verdict, p.owner IS NULL AND (p.owner IS NOT NULL OR p.settled_at IS NOT NULL) AS settled,
       p.paused IS NOT NULL AND p.settled_at IS NULL AS paused, p.winner,
       CASE WHEN p.reason_code IS NOT NULL THEN pg_catalog.jsonb_build_object(
           'code', p.reason_code, 'job', p.reason_job, 'sqlstate', p.reason_sqlstate,
           'message', p.reason_message) END AS reason,
       p.total, p.waiting, p.running, p.fulfilled, p.rejected, p.cancelled,
       p.applied, p.undone, p.unknown,
       s.accepted_at, s.run_at, p.verdict_at, p.settled_at, s.id AS group_id, NULL::text AS erased,
       p.verdict = 'rejected'
           OR (s.mode = 'all_settled' AND p.winner IS NULL AND (p.rejected > 0 OR p.cancelled > 0))
           AS failed
FROM settle.spec s JOIN settle.progress p USING (id)
WHERE NOT p.pruning
UNION ALL
SELECT s.key, s.correlation_id, s.mode, r.queue, r.priority, s.submitter, r.round,
       r.verdict, true, false, r.winner,
       CASE WHEN r.reason_code IS NOT NULL THEN pg_catalog.jsonb_build_object(
           'code', r.reason_code, 'job', r.reason_job, 'sqlstate', r.reason_sqlstate,
           'message', NULL) END,
       r.total, 0, 0, r.fulfilled, r.rejected, r.cancelled, r.applied, r.undone, 0,
       s.accepted_at, s.run_at, r.verdict_at, r.settled_at, s.id, r.erased,
       r.verdict = 'rejected' OR (s.mode = 'all_settled' AND (r.rejected > 0 OR r.cancelled > 0))
FROM settle.spec s JOIN settle.key_record r USING (id);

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
