-- fragment: of_head(column)
CASE WHEN p.behind AND p.settled_at IS NULL THEN (settle.describe_head(p.sequence)).{{column}} END

-- fragment: group_row_columns
-- With `erased` and `target_names`, the columns that group_row_read takes.
s.id, s.key, s.correlation_id, s.submitter, s.mode, p.queue, nullif(p.tenant, '') AS tenant,
p.sequence, p.priority, s.fingerprint,
s.accepted_at, s.run_at, p.owner, p.past_owners::text, p.live, p.ordered,
CASE WHEN p.owner IS NULL AND p.settled_at IS NULL THEN settle.unserved_target(p.targets) END
    AS unserved_target,
p.round, p.verdict, p.reason_code, p.reason_job, p.reason_sqlstate, p.reason_message, p.winner,
p.stopped, p.holds, p.verdict_at, p.settled_at, p.total, p.waiting, p.running, p.fulfilled, p.rejected,
p.cancelled, p.applied, p.undone, p.unknown, p.abort_code, p.abort_message, p.paused, p.behind,
p.concurrency, p.rate, p.start_at, p.stop_at, p.amendment::text,
coalesce(p.revision, 1) AS revision, coalesce(p.uncounted, p.applied + p.undone) AS uncounted,
p.rows_changed, p.earlier_ms, p.grows_by, p.table_rows, p.table_rows_done,
{{of_head(key)}} AS head_key, {{of_head(submitter)}} AS head_submitter,
{{of_head(settled)}} AS head_settled,
CASE WHEN p.awaits THEN settle.awaited_key(p.id, false) END AS awaited_key, p.follow_ups

-- fragment: select_group_rows
-- Go on with WHERE, in which `s` is the spec and `p` the progress.
SELECT {{group_row_columns}}, NULL::text AS erased,
    CASE WHEN p.owner IS NULL AND p.settled_at IS NULL THEN to_json(p.targets)::text END
        AS target_names
FROM settle.spec s JOIN settle.progress p ON p.id = s.id AND NOT p.pruning

-- name: group_by_id
{{select_group_rows}} WHERE s.id = :group;

-- name: group_by_key
{{select_group_rows}} WHERE s.key = :key
UNION ALL SELECT {{group_row_columns}}, r.erased, r.target_names
FROM settle.spec s JOIN settle.key_record r USING (id),
    jsonb_populate_record(NULL::settle.progress, to_jsonb(r)) p
WHERE s.key = :key;

-- name: group_statuses
-- A row for each group, in order.
SELECT p.round IS NOT NULL AS found, p.round, p.verdict <> 'pending' AS decided, p.stopped,
    p.settled_at IS NOT NULL AS settled, p.ordered
FROM unnest(:groups::uuid[]) WITH ORDINALITY wanted (id, place) LEFT JOIN LATERAL (
    SELECT * FROM settle.progress WHERE id = wanted.id AND NOT pruning LIMIT 1) p ON true
ORDER BY place;

-- name: read_barrier
-- Makes the request's answer wait until what it read is replicated, if the server asks for that.
SELECT settle.read_barrier();

-- name: group_journal_barrier
-- The same after a read of the group's journal rows, which may be visible before they are on disk.
SELECT CASE WHEN EXISTS (SELECT FROM settle.progress WHERE id = :group AND settled_at IS NULL)
    AND (SELECT true FROM settle.journal_range WHERE group_id = :group ORDER BY last LIMIT 1)
    THEN settle.barrier() ELSE settle.read_barrier() END;
