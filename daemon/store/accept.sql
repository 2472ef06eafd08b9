-- fragment: id_time_slack
-- A group is `astray` if the time in its id is further than this many seconds from its acceptance.
600

-- fragment: is_astray(id_time)
abs(date_part('epoch', {{id_time}} - now())) > {{id_time_slack}}

-- fragment: insert_spec
-- The home gives the times, since its clock may have stepped since the daemon last read it.
INSERT INTO settle.spec (accepted_at, id, astray, run_at, format, key, correlation_id, submitter,
                         mode, fingerprint, bindings, document)

-- fragment: unless_key_is_taken
ON CONFLICT (key) DO NOTHING RETURNING id, greatest(run_at, now()) AS start_at

-- fragment: insert_progress
INSERT INTO settle.progress (id, start_at, due, owner, stop_at, retain_ms, rate, concurrency,
                             priority, total, waiting, queue, signals, tethers, retain_stated,
                             targets, tenant, sequence, ordinal, behind)

-- fragment: is_due
start_at = now() AND NOT behind

-- fragment: returning_acceptance
RETURNING id, now() AS accepted_at, start_at, stop_at, owner, behind

-- fragment: has_head(sequence)
-- The transaction has locked the sequence in an earlier statement: see home/writer.h.
(settle.head_of({{sequence}})).id IS NOT NULL

-- fragment: accept_one(condition)
WITH new AS (
    {{insert_spec}}
    SELECT now(), :id, {{is_astray(:id_time::timestamptz)}}, :run_at, :format::int, :key,
        :correlation_id, :submitter, :mode, :fingerprint, :bindings, :document
    WHERE {{condition}}
    {{unless_key_is_taken}})
{{insert_progress}}
SELECT id, start_at, {{is_due}}, CASE WHEN {{is_due}} THEN :owner::bigint END,
    start_at + :deadline_ms::bigint * interval '1 ms', :retain_ms, :rate, :concurrency, :priority,
    :total, :total, :queue, :signals::text::text[], :guards::text::bigint[], :retain_stated,
    :targets::text::text[], :tenant, :sequence::text, settle.last_ordinal(:sequence) + 1, behind
FROM (SELECT *, {{has_head(:sequence::text)}} AS behind FROM new OFFSET 0) placed
{{returning_acceptance}}

-- name: accept_group
{{accept_one(true)}};

-- name: accept_cleared_group
-- A statement before it in the transaction has set settle.cleared.
{{accept_one(current_setting('settle.cleared')::boolean)}};

-- name: clear_accept
SELECT set_config('settle.cleared', 'true', true);

-- name: check_waits
SELECT problem, message FROM settle.check_waits(:key, :after, :submitter, :most);

-- name: add_waits
SELECT settle.add_waits(:group, :after);

-- name: accept_groups
WITH new AS (
    {{insert_spec}}
    SELECT now(), unnest(:id::uuid[]), {{is_astray(unnest(:id_time::timestamptz[]))}},
        unnest(:run_at::timestamptz[]), unnest(:format::int[]), unnest(:key::text[]),
        unnest(:correlation_id::text[]), unnest(:submitter::text[]), unnest(:mode::text[]),
        unnest(:fingerprint::bytea[]), unnest(:bindings::text[]), unnest(:document::bytea[])
    {{unless_key_is_taken}})
{{insert_progress}}
SELECT id, start_at, {{is_due}}, CASE WHEN {{is_due}} THEN (:owner::bigint[])[i] END,
    start_at + (:deadline_ms::bigint[])[i] * interval '1 ms', (:retain_ms::bigint[])[i],
    (:rate::float8[])[i], (:concurrency::int[])[i], (:priority::int[])[i], (:total::int[])[i],
    (:total)[i], (:queue::text[])[i], (:signals::text[])[i]::text[], (:guards::text[])[i]::bigint[],
    (:retain_stated::bool[])[i], (:targets::text[])[i]::text[], (:tenant::text[])[i], sequence,
    settle.last_ordinal(sequence) + i, behind
FROM (
    SELECT *, sequence IS NOT NULL
        AND (array_position(:sequence::text[], sequence) < i OR {{has_head(sequence)}}) AS behind
    FROM (SELECT *, array_position(:id, id) AS i FROM new OFFSET 0) numbered,
        LATERAL (SELECT (:sequence::text[])[i] AS sequence) named OFFSET 0) placed
{{returning_acceptance}};

-- fragment: attachments_max
1000

-- name: attach_to_group
-- Notes the correlation id and the disconnect guard (`tethers`), each if given, provided that the
-- key's group has this fingerprint and its report, and the caller may reach it. Only then is there
-- a row.
WITH same AS (
    SELECT id, correlation_id FROM settle.spec
    WHERE key = :key AND fingerprint = :fingerprint AND (:admin OR submitter = :submitter)
        AND EXISTS (SELECT FROM settle.progress p WHERE p.id = spec.id AND NOT p.pruning)),
guarded AS (
    UPDATE settle.progress p SET tethers = p.tethers || :guard::bigint FROM same
    WHERE :guard::bigint IS NOT NULL AND p.id = same.id AND p.settled_at IS NULL
        AND NOT coalesce(:guard = ANY (p.tethers), false)),
fresh AS (
    SELECT id,
        (SELECT count(*) FROM settle.attachment WHERE group_id = same.id) < {{attachments_max}}
            AS fits
    FROM same WHERE correlation_id <> :correlation_id AND NOT EXISTS (
        SELECT FROM settle.attachment WHERE group_id = same.id
            AND correlation_id = :correlation_id)),
noted AS (
    INSERT INTO settle.attachment (group_id, correlation_id)
    SELECT id, :correlation_id FROM fresh WHERE fits
    ON CONFLICT (group_id, correlation_id) DO NOTHING)
SELECT EXISTS (SELECT FROM fresh WHERE NOT fits) AS id_unrecorded FROM same;

-- name: write_part
INSERT INTO settle.spec_part (group_id, part, bytes) VALUES (:group, :part, :bytes);

-- name: delete_parts
DELETE FROM settle.spec_part WHERE group_id = :group;
