-- fragment: is_owned
-- The coalesce keeps the planner from the index of owners, where one value has thousands of rows.
id = :id AND round = :round AND coalesce(owner, 0) = :owner

-- fragment: set_counts
waiting = :waiting, running = :running, fulfilled = :fulfilled, rejected = :rejected,
cancelled = :cancelled, applied = :applied, undone = :undone, unknown = :unknown,
uncounted = :uncounted, rows_changed = :rows_changed

-- fragment: set_group_state
verdict = :verdict, reason_code = :reason_code, reason_job = :reason_job,
reason_sqlstate = :reason_sqlstate, reason_message = :reason_message, winner = :winner,
stopped = :stopped, holds = :holds, verdict_at = :verdict_at, settled_at = :settled_at

-- fragment: fact_columns
first, last, kind, generation, state, effect, attempts, losses, cancel_requested, started_at,
ended_at, cancel_requested_at, command, row_count, columns, rows, notices, replayed, truncated,
failure, sqlstate, message, detail, hint, backoff_us, resume_at, revision

-- fragment: insert_facts(commit_order)
-- `changed` is the group's row. The facts get their numbers in the order of the JSON array.
INSERT INTO settle.outcome (group_id, round, commit_order, {{fact_columns}})
SELECT :id, (SELECT round FROM changed), {{commit_order}}, {{fact_columns}}
FROM json_populate_recordset(NULL::settle.outcome, :facts) WHERE EXISTS (SELECT FROM changed)

-- name: write_facts
-- The lock makes it wait for a commit that settles the group.
WITH changed AS (SELECT round FROM settle.progress WHERE {{is_owned}} FOR NO KEY UPDATE)
{{insert_facts(commit_order)}};

-- name: write_progress
UPDATE settle.progress SET {{set_counts}}, {{set_group_state}}, live = :live
WHERE {{is_owned}} RETURNING id;

-- fragment: settle_with
UPDATE settle.progress SET waiting = 0, running = 0, live = NULL, owner = NULL, ordered = false,
    paused = NULL, tethers = NULL, past_owners = NULL, awaits = false,
    (uncounted, rows_changed, fulfilled, rejected, cancelled, applied, undone, unknown, verdict,
     reason_code, reason_job, reason_sqlstate, reason_message, winner, stopped, holds, verdict_at,
     settled_at, expires_at) =

-- fragment: expiry
now() + retain_ms * interval '1 ms'

-- fragment: returning_settlement
RETURNING id, CASE WHEN followed OR verdict = 'rejected' OR rejected + cancelled + unknown > 0
    THEN settle.note_settlement(progress) END

-- name: announce_settlement
-- Goes ahead of the settlement, and of the accepts of the follow-ups.
WITH changed AS (
    UPDATE settle.progress SET follow_ups = :follow_ups,
        webhooks = nullif(:webhooks::text[], '{}'), followed = followed OR :webhooks <> '{}'
    WHERE {{is_owned}} RETURNING id)
SELECT set_config('settle.cleared', EXISTS (SELECT FROM changed)::text, true);

-- name: settle_group
{{settle_with}} (
    :uncounted, :rows_changed,
    :fulfilled, :rejected, :cancelled, :applied, :undone, :unknown, :verdict, :reason_code,
    :reason_job, :reason_sqlstate, :reason_message, :winner, :stopped, :holds, :verdict_at,
    :settled_at, {{expiry}})
WHERE {{is_owned}} {{returning_settlement}};

-- name: settle_groups
-- Not a join: its plan, made while the table was small, could read the whole table.
{{settle_with}} (
    SELECT (:uncounted::int[])[i], (:rows_changed::bigint[])[i],
        (:fulfilled::int[])[i], (:rejected::int[])[i], (:cancelled::int[])[i],
        (:applied::int[])[i], (:undone::int[])[i], (:unknown::int[])[i], (:verdict::text[])[i],
        (:reason_code::text[])[i], (:reason_job::int[])[i], (:reason_sqlstate::text[])[i],
        (:reason_message::text[])[i], (:winner::int[])[i], (:stopped::bool[])[i],
        (:holds::bool[])[i], (:verdict_at::timestamptz[])[i], (:settled_at::timestamptz[])[i],
        {{expiry}}
    FROM (SELECT array_position(:id::uuid[], id) AS i OFFSET 0) placed)
WHERE id = ANY (:id::uuid[]) AND round = (:round::int[])[array_position(:id, id)]
    AND coalesce(owner, 0) = (:owner::bigint[])[1] {{returning_settlement}};

-- fragment: crashes_when_unreadable
-- With this many crashes a group is not adopted even at its deadline: see settle.adopt.
6

-- fragment: rests
-- Not if the limits that the rest follows from have changed meanwhile.
(:rest_us::bigint > 0 AND (:deferred OR rate = :rate AND concurrency = :concurrency))

-- name: release_group
-- A group that has had an owner is past its start, even if the clock has been set back since, unless
-- an amendment has moved that and made it not `due`. With `rest_us` nobody adopts it for so long, and
-- it still shows what it waits for.
UPDATE settle.progress SET owner = NULL, ordered = false,
    live = CASE WHEN {{rests}} THEN live END, due = due AND NOT ({{rests}} OR behind),
    rests_since = CASE WHEN {{rests}} THEN now() END,
    rests_until = CASE WHEN {{rests}} THEN now() + :rest_us * interval '1 us' END,
    deferrals = CASE WHEN :deferred THEN deferrals + 1 ELSE 0 END,
    start_at = CASE WHEN due THEN least(start_at, now()) ELSE start_at END,
    paused = CASE WHEN :unreadable THEN 'crashes' ELSE paused END,
    crashes = CASE WHEN :unreadable THEN {{crashes_when_unreadable}} ELSE crashes END
WHERE id = :id AND coalesce(owner, 0) = :owner RETURNING id, CASE WHEN due THEN {{notify_peers}} END;

-- fragment: rests_ended_max
1000

-- name: end_long_rests
-- Ends the rests that the home's clock has lengthened by going back past their beginning.
UPDATE settle.progress SET due = NOT behind, rests_since = NULL, rests_until = NULL
WHERE id = ANY (ARRAY(
    SELECT id FROM settle.progress WHERE rests_since > (SELECT clock_timestamp())
    ORDER BY rests_since LIMIT {{rests_ended_max}} FOR UPDATE SKIP LOCKED));

-- fragment: is_settled_as_read
id = :id AND round = :round AND settled_at IS NOT NULL AND unknown = :unknown_before
    AND holds = :held_before AND NOT pruning

-- name: begin_next_round
-- Its facts only start steps afresh, and may be half a million: too many to send as JSON.
WITH ended AS (SELECT * FROM settle.progress WHERE {{is_settled_as_read}} FOR UPDATE),
kept AS (
    INSERT INTO settle.past_round
    SELECT id, round, start_at, verdict_at, settled_at, verdict, reason_code FROM ended),
changed AS (
    UPDATE settle.progress SET {{set_counts}}, {{set_group_state}}, round = round + 1,
        earlier_ms = earlier_ms + settle.span_ms(start_at, settled_at),
        start_at = greatest(:run_at, now()), behind = sequence IS NOT NULL,
        due = greatest(:run_at, now()) = now() AND sequence IS NULL,
        stop_at = greatest(:run_at, now()) + :deadline_ms::bigint * interval '1 ms',
        expires_at = NULL, abort_code = NULL, abort_message = NULL, crashes = 0, deferrals = 0,
        rests_until = NULL, follow_ups = NULL
    WHERE id = (SELECT id FROM ended) RETURNING round, reason_code),
facts AS (
    INSERT INTO settle.outcome (group_id, round, first, last, generation, kind, effect, state,
                                attempts, losses, cancel_requested, replayed, truncated)
    SELECT :id, round, unnest(:firsts::int[]), unnest(:lasts::int[]), unnest(:generations::int[]),
        unnest(:kinds::text[]::"char"[]), unnest(:effects::text[]), 'waiting', 0, 0, false, false,
        false
    FROM changed)
SELECT :id AS id, {{notify_peers}},
    settle.note_new_round(:id, reason_code IS NOT DISTINCT FROM 'undone')
FROM changed;

-- name: resolve_jobs
-- Retention starts over, or a group that was kept for its unknown effects would go at once. A job
-- that is resolved as applied takes its place among the commits now, in a term of its own.
WITH changed AS (
    UPDATE settle.progress SET {{set_counts}}, holds = :holds, term = term + 1,
        expires_at = {{expiry}}
    WHERE {{is_settled_as_read}} RETURNING round, term),
facts AS ({{insert_facts((SELECT term::bigint << 32 FROM changed))}})
SELECT :id AS id, settle.note_resolution(:id) FROM changed;
