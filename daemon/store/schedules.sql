-- fragment: schedule_columns
-- The columns that schedule_read takes, from `s`.
s.name, s.cron, s.every_ms, s.time_zone, s.catch_up, s.catch_up_window_ms, s.overlap, s.jitter_ms,
s.pause_after, s.expect_every_ms

-- fragment: is_ours
-- Neither in the node's hands already, nor left to its peers.
name <> ALL (:held::text[]) AND ((:node = ANY (passed_by)) IS NOT TRUE
    OR settle.is_unserved(passed_by, passed_at, :wait_ms))

-- name: due_schedules
WITH due AS (
    (SELECT * FROM settle.schedule WHERE due_at <= now() AND {{is_ours}} ORDER BY due_at LIMIT :room)
    UNION ALL
    (SELECT * FROM settle.schedule
     WHERE planned_at > now() + :step_ms::bigint * interval '1 ms' AND (due_at <= now()) IS NOT TRUE
         AND {{is_ours}}
     ORDER BY planned_at LIMIT :room)),
s AS MATERIALIZED (
    SELECT * FROM due LEFT JOIN LATERAL (
        SELECT slot, previous_slot FROM settle.open_slot
        WHERE schedule = name AND state = 'queued' AND (paused IS NULL OR cause = 'request')
        ORDER BY cause = 'backfill', slot LIMIT 1) first ON true),
zones AS MATERIALIZED (
    SELECT time_zone, settle.zone_spans(time_zone,
        min(least(counted_to, last_slot, slot, previous_slot, now())),
        now() + :horizon_days::int * interval '24 h') AS spans
    FROM s GROUP BY time_zone)
SELECT {{schedule_columns}}, s.work, s.owner, s.stamp, now(),
    (SELECT spans FROM zones z WHERE z.time_zone = s.time_zone),
    settle.is_unserved(s.passed_by, s.passed_at, :wait_ms) AS unserved,
    s.counted_to, s.last_slot, s.resumed_at, s.planned_at,
    settle.last_run(s.name, s.next_slot), s.paused IS NOT NULL AS paused,
    open.running, open.queued, open.has_backlog, s.slot, s.previous_slot
FROM s, LATERAL (
    SELECT count(*) FILTER (WHERE state = 'running') AS running,
        count(*) FILTER (WHERE state = 'queued') AS queued,
        bool_or(settle.is_backlog(cause, s.catch_up)) AS has_backlog
    FROM settle.open_slot WHERE schedule = s.name) open;

-- name: first_due_schedule
SELECT least((SELECT min(due_at) FROM settle.schedule), (SELECT min(alarm_at) FROM settle.schedule),
    (SELECT now() FROM settle.schedule
     WHERE planned_at > now() + :step_ms::bigint * interval '1 ms' ORDER BY planned_at LIMIT 1)) AS due_at;

-- name: next_due_schedule
SELECT (SELECT due_at FROM settle.schedule WHERE due_at > now() ORDER BY due_at LIMIT 1);

-- name: raise_overdue
SELECT settle.raise_overdue() AS name;

-- name: advance_schedule
SELECT settle.advance_schedule(:name, :stamp, :plan, :keys_kept) AS advanced;

-- name: begin_run
SELECT settle.begin_run(:name, :slot, :key, :group, :refusal) AS refusal;

-- name: pass_schedule
-- Leaves the schedule to the node's peers.
WITH passed AS (
    UPDATE settle.schedule SET passed_by = array_remove(passed_by, :node) || :node::bigint,
        passed_at = coalesce(passed_at, now()), problem = :problem
    WHERE name = :name AND stamp = :stamp RETURNING name)
SELECT EXISTS (SELECT FROM passed) AS advanced, {{notify_peers}};

-- name: reconsider_schedules
UPDATE settle.schedule SET passed_by = array_remove(passed_by, :node) WHERE :node = ANY (passed_by);

-- name: break_schedule
WITH found AS (
    UPDATE settle.schedule SET due_at = NULL, planned_at = now()
    WHERE name = :name AND stamp = :stamp RETURNING name)
SELECT true AS advanced, settle.stop_schedule(name, 'broken', :problem) FROM found;

-- fragment: shown_overdue_max
1000

-- name: count_schedules
SELECT count(*) AS schedules, count(*) FILTER (WHERE paused) AS paused,
    count(*) FILTER (WHERE overdue) AS overdue
FROM settle.schedules;

-- name: overdue_schedules
SELECT name FROM settle.schedules WHERE overdue ORDER BY name LIMIT {{shown_overdue_max}};

-- fragment: select_shown_schedules
SELECT {{schedule_columns}}, s.owner, s.counted_to, v.paused_reason, v.note, v.problem, v.next_slot,
    v.last_success_at, v.failures, v.overdue, v.running, v.queued, v.created_at, v.changed_at

-- name: schedule_by_name
{{select_shown_schedules}}, s.work
FROM settle.schedule s, settle.schedules v WHERE s.name = :name AND v.name = :name;

-- name: list_schedules
{{select_shown_schedules}}
FROM (SELECT * FROM settle.schedule WHERE name > :cursor AND (owner = :user) IS NOT FALSE
          AND (:overdue::bool IS NULL
               OR (name IN (SELECT name FROM settle.schedules WHERE overdue)) = :overdue)
      ORDER BY name LIMIT :limit) s,
    LATERAL (SELECT * FROM settle.schedules WHERE name = s.name OFFSET 0) v
ORDER BY s.name;

-- fragment: slot_columns
slot, last_slot, slots, previous_slot, cause, state, reason, message, key, recorded_at, settled_at,
unknown

-- name: recent_slots
SELECT {{slot_columns}} FROM settle.slots WHERE schedule = :name ORDER BY number DESC LIMIT :limit;

-- name: find_zone
-- The name as the server spells it. It would also take text such as UTC+2, and turn the sign.
SELECT now(), CASE WHEN :zone = 'UTC' THEN 'UTC' ELSE
    (SELECT name FROM pg_timezone_names WHERE lower(name COLLATE "C") = lower(:zone COLLATE "C")
         AND name <> 'localtime' AND name NOT LIKE 'posix%' LIMIT 1) END AS zone;

-- name: read_zone
SELECT now(), settle.zone_spans(:zone, :first, :last) AS spans;

-- fragment: schedules_max
100000

-- name: put_schedule
SELECT settle.put_schedule(:definition, :work, :was, {{schedules_max}}) AS problem;

-- name: control_schedule
SELECT problem, discarded, running
FROM settle.control_schedule(:name, :user, :action, :note, :discards);

-- name: request_run
SELECT problem, replayed, set_config('settle.slot', coalesce(the_number, 0)::text, true)
FROM settle.request_run(:name, :user, :was, :request_id, :slot, :previous, :most);

-- name: requested_slot
SELECT {{slot_columns}} FROM settle.slots
WHERE schedule = :name AND number = (SELECT current_setting('settle.slot')::bigint);

-- name: backfill_schedule
SELECT problem, added
FROM settle.backfill_schedule(:name, :user, :was, :slots, :previous, :keys_kept, :most);

-- name: count_slot_states
SELECT its_state AS state, count(*), '[' || string_agg(its_gaps, ',' ORDER BY the_slot) || ']' AS gaps
FROM settle.slot_states(:name, :slots, :previous, :keys_kept) GROUP BY 1;
