-- fragment: amendments_bytes_max
16777216

-- fragment: amendment_size(guards, statements)
greatest(octet_length({{guards}}) + coalesce(octet_length({{statements}}), 0), 1024)

-- fragment: is_revised
(:statements::text IS NOT NULL OR :run_at::timestamptz IS NOT NULL)

-- fragment: is_moved
-- A round whose deadline has passed, as an aborted one's has, stays stopped.
(:run_at IS NOT NULL AND settled_at IS NULL AND (stop_at <= now()) IS NOT TRUE)

-- name: amend_group
-- It is `stored` unless the group has left `revision`, or has begun a round that `if_settled` rules
-- out. A new deadline counts from now, and an old one moves with the group. A group that is moved is
-- not `due`, whoever owns it, until settle.wake finds that its time has come.
WITH new AS (
    SELECT *, :amendment::text::jsonb <> '{}' OR {{is_revised}} AS changes
    FROM jsonb_to_record(:amendment::text::jsonb)
    AS r (concurrency int, rate float8, deadline bigint, retain bigint)),
history AS (
    SELECT changes AND {{amendment_size(:amendment, :statements::text)}}
        + (SELECT coalesce(sum({{amendment_size(guards, statements)}}), 0) FROM settle.amendment
           WHERE group_id = :group) > {{amendments_bytes_max}} AS is_full
    FROM new),
changed AS (
    UPDATE settle.progress p SET amendment = coalesce(amendment, '{}') || :amendment::text::jsonb,
        revision = revision + {{is_revised}}::int,
        concurrency = coalesce(new.concurrency, p.concurrency), rate = coalesce(new.rate, p.rate),
        {{end_rest_if(new.rate IS NOT NULL OR new.concurrency IS NOT NULL
            OR :amendment::text::jsonb ? 'max_wal_rate')}},
        due = due AND NOT {{is_moved}},
        start_at = CASE WHEN {{is_moved}} THEN greatest(:run_at, now()) ELSE start_at END,
        earlier_ms = earlier_ms + CASE WHEN {{is_moved}} AND waiting < total
            THEN settle.span_ms(start_at, now()) ELSE 0 END,
        stop_at = CASE WHEN settled_at IS NOT NULL OR stop_at <= now() THEN stop_at
            WHEN deadline IS NOT NULL
            THEN greatest(coalesce(:run_at, CASE WHEN NOT due THEN start_at END), now())
                + deadline * interval '1 ms'
            WHEN {{is_moved}} AND stop_at IS NOT NULL THEN greatest(:run_at, now())
                + settle.span_ms(start_at, stop_at) * interval '1 ms'
            ELSE stop_at END,
        retain_stated = retain_stated OR retain IS NOT NULL,
        retain_ms = nullif(coalesce(retain, retain_ms), -1),
        expires_at = CASE WHEN retain IS NULL THEN expires_at
            WHEN retain >= 0 AND settled_at IS NOT NULL
            THEN greatest(settled_at + retain * interval '1 ms', now()) END,
        ordered = ordered OR coalesce(owner <> :node, false)
    FROM new WHERE id = :group AND NOT pruning AND revision = :revision
        AND (settled_at IS NOT NULL OR NOT :if_settled) AND NOT (TABLE history)
    RETURNING owner, revision, changes),
moved AS (
    UPDATE settle.spec SET run_at = :run_at
    WHERE id = :group AND :run_at IS NOT NULL AND EXISTS (TABLE changed)),
noted AS (
    INSERT INTO settle.amendment (group_id, revision, run_at, submitter, guards, statements)
    SELECT :group, revision, :run_at, :submitter, :amendment, :statements FROM changed WHERE changes)
SELECT is_full, EXISTS (TABLE changed) AS stored,
    (SELECT {{notify_peers}}::text FROM changed WHERE owner <> :node OR :run_at IS NOT NULL)
FROM history;

-- name: group_amendments
SELECT revision, submitter, amended_at, run_at, guards, '[' || statements || ']' AS statements
FROM settle.amendment WHERE group_id = :group ORDER BY number;

-- name: group_bindings
SELECT bindings FROM settle.spec WHERE id = :group;

-- fragment: stretches_shown_max
1000

-- name: commits_by_revision
SELECT revision, (SELECT sum(upper(r) - lower(r)) FROM unnest(jobs) r)::bigint AS jobs,
    (SELECT json_agg(json_build_array(lower(r), upper(r) - 1))::text
     FROM (SELECT unnest(jobs) AS r LIMIT {{stretches_shown_max}}) shown) AS indexes
FROM (SELECT coalesce(revision, 1) AS revision, range_agg(int4range(first, last + 1)) AS jobs
      FROM settle.known_commit WHERE group_id = :group AND kind = 'd' GROUP BY 1) each_revision
ORDER BY revision;
