-- fragment: may_be_pruned
settled_at IS NOT NULL AND unknown = 0 AND NOT holds

-- fragment: is_expired
expires_at <= :at AND expires_at <= now() AND {{may_be_pruned}}

-- fragment: fingerprint_version
(SELECT get_byte(fingerprint, 0) FROM settle.spec WHERE id = p.id)

-- name: expired_with_old_fingerprints
SELECT id FROM (
    SELECT id, pruning FROM settle.progress WHERE {{is_expired}}
    ORDER BY expires_at LIMIT :limit) p
WHERE NOT pruning AND {{fingerprint_version}} < :version;

-- name: renew_fingerprint
WITH retained AS (
    UPDATE settle.progress SET retain_stated = retain_stated OR :retain_stated
    WHERE id = :group RETURNING id)
UPDATE settle.spec SET fingerprint = coalesce(:fingerprint, set_byte(fingerprint, 0, :version))
WHERE id = (SELECT id FROM retained) AND get_byte(fingerprint, 0) < :version;

-- fragment: key_record_columns
id, verdict_at, settled_at, expires_at, priority, round, winner, reason_job, total, fulfilled,
rejected, cancelled, applied, undone, retain_stated, queue, verdict, reason_code, reason_sqlstate,
tenant, sequence, start_at, earlier_ms, revision, uncounted, rows_changed, grows_by, table_rows,
table_rows_done

-- fragment: mark_chosen(keeps_key, erased, again_at)
-- Ends the reports of the groups in `chosen`, which must lock their rows: that decides between this
-- and a retry, an undo or a resolve. The key of each that `keeps_key` stays.
recorded AS (
    INSERT INTO settle.key_record ({{key_record_columns}}, erased, target_names)
    SELECT {{key_record_columns}}, {{erased}}, to_json(targets)::text
    FROM chosen WHERE NOT pruning AND {{keeps_key}}),
actions AS (
    DELETE FROM settle.action a USING settle.spec s
    WHERE s.id = ANY (ARRAY(SELECT id FROM chosen)) AND a.subject = s.key AND a.group_id = s.id),
marked AS (
    UPDATE settle.progress SET pruning = true, expires_at = {{again_at}}, reason_message = NULL,
        abort_message = NULL, amendment = NULL
    WHERE id = ANY (ARRAY(SELECT id FROM chosen)))
UPDATE settle.spec s SET document = NULL, bindings = '{}',
    key = CASE WHEN id NOT IN (SELECT id FROM chosen WHERE NOT pruning AND NOT {{keeps_key}})
        THEN key END
WHERE id = ANY (ARRAY(SELECT id FROM chosen))

-- name: mark_expired
-- Marks settled groups that expired before `at`, and returns them. Each has its key freed if it
-- stated its `retain`, and otherwise recorded. One that is not removed comes again from `again_at`.
-- A caller is owed its report however short `retain` is. So the groups that this daemon is
-- `asked_about` stay, and the others stay a moment, for peers and for clients between two calls.
WITH chosen AS MATERIALIZED (
    SELECT * FROM settle.progress p
    WHERE {{is_expired}} AND (pruning OR {{fingerprint_version}} >= :version
        AND id NOT IN (SELECT unnest(:asked_about::uuid[]))
        AND expires_at <= now() - interval '2 s')
    ORDER BY expires_at LIMIT :limit FOR UPDATE SKIP LOCKED),
{{mark_chosen(NOT retain_stated, 'expired', :again_at)}}
RETURNING id, (SELECT to_json(targets)::text FROM chosen WHERE chosen.id = s.id) AS targets,
    id IN (SELECT id FROM chosen
           WHERE settled_at + coalesce(retain_ms, 0) * interval '1 ms' + interval '30 days' < :at)
        AS long_ago,
    EXISTS (SELECT FROM settle.key_record r WHERE r.id = s.id AND erased = 'forgotten')
        AS forgotten;

-- name: mark_forgotten
-- Marks the group if it is settled and no effect is unknown, and records its key.
WITH chosen AS MATERIALIZED (
    SELECT * FROM settle.progress p WHERE id = :group AND NOT pruning AND {{may_be_pruned}}
        FOR UPDATE),
{{mark_chosen(true, 'forgotten', now())}};

-- name: forget_requests
-- A refused request may be another user's, with work of its own, so only an admin empties that.
WITH forgotten AS (UPDATE settle.key_record SET erased = 'forgotten' WHERE id = :group RETURNING id)
UPDATE settle.request r SET argument = NULL, error_message = NULL FROM settle.spec s
WHERE s.id = (SELECT id FROM forgotten) AND r.key = s.key AND r.handled_at IS NOT NULL
    AND (:admin OR r.error_code IS NULL OR 'role:' || r.role = s.submitter);

-- name: take_pruning_turn
-- Makes pruners take turns in a database, so that they never wait for each other's rows. A bitmap
-- scan would collect all of a big group's rows each time that some are deleted.
SELECT pg_advisory_xact_lock({{settle_lock_class}}, 13), set_config('enable_seqscan', 'off', true),
    set_config('enable_bitmapscan', 'off', true);

-- Each query below that deletes a limited number of rows says whether it has left `more`.

-- fragment: pruned_rows_max
5000
-- fragment: pruned_parts_max
8
-- fragment: pruned_keys_max
2000

-- fragment: delete_some(table, condition, most)
-- A common table expression with a row for each row that it deletes.
{{table}} AS (
    DELETE FROM settle.{{table}} WHERE ctid = ANY (ARRAY(
        SELECT ctid FROM settle.{{table}} doomed WHERE {{condition}} LIMIT {{most}}))
    RETURNING {{most}} AS most)

-- fragment: has_more(table)
coalesce((SELECT count(*) >= min(most) FROM {{table}}), false)

-- fragment: of_pruned_groups
group_id = ANY (:groups::uuid[])

-- fragment: delete_groups_rows(table)
{{delete_some({{table}}, {{of_pruned_groups}}, {{pruned_rows_max}})}}

-- fragment: prune_journal_tables
-- A job key loses its result with its group's report, and its parameters if that is forgotten. One
-- that names no installation is found to be ours.
job_key AS (
    UPDATE settle.job_key SET truncated = truncated OR rows IS NOT NULL, columns = NULL,
        rows = NULL,
        installation = coalesce(installation, :installation),
        params = CASE WHEN group_id <> ALL (:forgotten::uuid[]) THEN params END
    WHERE ctid = ANY (
        ARRAY(SELECT ctid FROM settle.job_key WHERE {{of_pruned_groups}}
              AND (columns IS NOT NULL OR installation IS NULL) LIMIT {{pruned_rows_max}}) ||
        ARRAY(SELECT ctid FROM settle.job_key WHERE group_id = ANY (:forgotten::uuid[])
              AND params IS NOT NULL LIMIT {{pruned_rows_max}}))
    RETURNING {{pruned_rows_max}} AS most),
{{delete_groups_rows(journal_entry)}}, {{delete_groups_rows(journal_batch)}}

-- name: prune_target_rows
WITH {{prune_journal_tables}}
SELECT {{has_more(job_key)}} OR {{has_more(journal_entry)}} OR {{has_more(journal_batch)}} AS more;

-- name: prune_home_rows
WITH {{prune_journal_tables}}, {{delete_groups_rows(outcome)}}, {{delete_groups_rows(attachment)}},
    {{delete_groups_rows(past_round)}}, {{delete_groups_rows(grown_job)}},
    {{delete_groups_rows(amendment)}}, {{delete_groups_rows(wait)}},
    {{delete_some(spec_part, {{of_pruned_groups}}, {{pruned_parts_max}})}}
SELECT {{has_more(journal_entry)}} OR {{has_more(journal_batch)}} OR {{has_more(outcome)}}
    OR {{has_more(attachment)}} OR {{has_more(past_round)}} OR {{has_more(spec_part)}}
    OR {{has_more(job_key)}} OR {{has_more(grown_job)}} OR {{has_more(amendment)}}
    OR {{has_more(wait)}} AS more;

-- name: prune_group_rows
WITH gone AS (DELETE FROM settle.progress WHERE id = ANY (:groups::uuid[]) AND pruning RETURNING id)
DELETE FROM settle.spec WHERE id = ANY (ARRAY(SELECT id FROM gone)) AND key IS NULL;

-- fragment: keys_due(condition)
-- A group whose rows are still being pruned needs its spec.
ARRAY(SELECT id FROM settle.key_record r WHERE expires_at <= now() AND {{condition}}
      AND NOT EXISTS (SELECT FROM settle.progress WHERE id = r.id OFFSET 0)
          LIMIT {{pruned_keys_max}})

-- name: sweep_keys
-- Here and below, a `retain_ms` of NULL is for ever.
WITH freed AS (
    DELETE FROM settle.key_record WHERE id = ANY ({{keys_due(retain_stated)}} ||
        {{keys_due(NOT retain_stated
            AND settled_at < now() - :retain_ms::bigint * interval '1 ms')}})
    RETURNING id),
specs AS (DELETE FROM settle.spec WHERE id = ANY (ARRAY(SELECT id FROM freed)))
SELECT count(*) >= {{pruned_keys_max}} AS more FROM freed;

-- name: sweep_home
-- Signals, requests, and the parts of documents that were never accepted. A signal acts for 30
-- days; the day on top is for a group that was accepted at the last moment.
WITH {{delete_some(signal, aborted_at < now() - interval '31 days', {{pruned_rows_max}})}},
    {{delete_some(request, handled_at < now() - :retain_ms::bigint * interval '1 ms',
        {{pruned_rows_max}})}},
    {{delete_some(spec_part, group_id IS NOT NULL AND stored_at < now() - interval '1 day'
        AND NOT EXISTS (SELECT FROM settle.spec WHERE id = doomed.group_id OFFSET 0),
        {{pruned_parts_max}})}}
SELECT {{has_more(signal)}} OR {{has_more(request)}} OR {{has_more(spec_part)}} AS more;

-- name: sweep_target
-- A fence row is all that keeps a frozen daemon out when it wakes, so it is kept for a year.
WITH {{delete_some(job_key, claimed_at < :now::timestamptz - :retain_ms::bigint * interval '1 ms'
        AND installation = :installation, {{pruned_rows_max}})}},
    {{delete_some(fence, retired_at < :now - interval '1 year', {{pruned_rows_max}})}}
SELECT {{has_more(job_key)}} OR {{has_more(fence)}} AS more;
