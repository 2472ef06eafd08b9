-- Schedules. A daemon reads one that is due, works out what to do (core/slots.h), and stores that
-- only if the schedule's `stamp` is still the one that it read.

ALTER TABLE settle.progress ADD follows uuid;  -- the run that this group is a follow-up of

CREATE TABLE settle.schedule (
    name               text COLLATE "C" NOT NULL PRIMARY KEY,
    stamp              uuid        NOT NULL DEFAULT pg_catalog.gen_random_uuid(),  -- new at each change
    created_at         timestamptz NOT NULL DEFAULT pg_catalog.now(),
    changed_at         timestamptz NOT NULL DEFAULT pg_catalog.now(),  -- its definition
    every_ms           bigint,
    catch_up_window_ms bigint      NOT NULL,
    jitter_ms          bigint      NOT NULL,
    expect_every_ms    bigint,
    pause_after        integer,

    counted_to         timestamptz NOT NULL,  -- every slot up to here is in the record
    last_slot          timestamptz,           -- the one before the next
    next_slot          timestamptz,
    due_at             timestamptz,           -- when a daemon has to look at it again
    planned_at         timestamptz NOT NULL DEFAULT pg_catalog.now(),  -- shows a clock that went back
    resumed_at         timestamptz,           -- slots up to here fell in a pause
    last_success_at    timestamptz,
    alarm_at           timestamptz,           -- when it becomes overdue; NULL once that is raised
    failures           integer     NOT NULL DEFAULT 0,  -- in a row

    last_number        bigint      NOT NULL,  -- of its record
    forgotten_from     timestamptz,           -- the time from here to `forgotten_to` may have had runs
    forgotten_to       timestamptz,           -- that have left the record
    keys_expire        boolean     NOT NULL,  -- its work has stated a `retain`, now or before
    irregular          boolean     NOT NULL DEFAULT false,  -- such runs may be at other times than its own

    passed_at          timestamptz,           -- these two as in settle.request
    passed_by          bigint[],
    problem            text,                  -- why it was passed on
    paused             text,                  -- why: request, failures or broken
    note               text,
    owner              text        NOT NULL,
    cron               text,
    time_zone          text        NOT NULL,
    catch_up           text        NOT NULL,
    overlap            text        NOT NULL,
    work               text        NOT NULL,  -- JSON
    CONSTRAINT has_one_timing CHECK ((cron IS NULL) <> (every_ms IS NULL) AND every_ms >= 1000
                                     AND every_ms % 1000 = 0)
);
CREATE INDEX schedule_due ON settle.schedule (due_at) WHERE due_at IS NOT NULL;
CREATE INDEX schedule_planned ON settle.schedule (planned_at);
CREATE INDEX schedule_alarm ON settle.schedule (alarm_at) WHERE alarm_at IS NOT NULL;

-- A schedule's record: a row for each run, and for each stretch of slots that were skipped. A run's
-- period is from after its `previous_slot` to its `slot`, and no two overlap.
CREATE TABLE settle.slot (
    schedule      text COLLATE "C" NOT NULL,
    number        bigint      NOT NULL,
    slot          timestamptz NOT NULL,
    last_slot     timestamptz NOT NULL,
    slots         bigint,                -- how many; NULL if they were not counted
    previous_slot timestamptz,
    recorded_at   timestamptz NOT NULL DEFAULT pg_catalog.now(),
    settled_at    timestamptz,
    group_id      uuid,
    cause         text        NOT NULL,  -- timer, catch_up, backfill or request
    state         text        NOT NULL,  -- queued, running, succeeded, failed or skipped
    reason        text,
    message       text,
    request_id    text,
    unsettled     uuid[],                -- these two: of its group and that group's follow-ups
    failed        uuid[],
    inherited     boolean,               -- from a removed schedule of this name
    PRIMARY KEY (schedule, number)
);
CREATE UNIQUE INDEX one_run_a_slot ON settle.slot (schedule, slot) WHERE state <> 'skipped';
CREATE INDEX slot_by_group ON settle.slot (group_id) WHERE group_id IS NOT NULL;
CREATE INDEX slot_requested ON settle.slot (schedule, request_id) WHERE cause = 'request';
-- The casts keep the planner from one_run_a_slot, which has the whole record.
CREATE INDEX slot_open ON settle.slot (schedule, state, (cause = 'backfill'), slot)
    WHERE (state IN ('queued', 'running'))::integer = 1;
CREATE VIEW settle.open_slot AS
SELECT * FROM settle.slot WHERE (state IN ('queued', 'running'))::integer = 1;

-- A last success far in the future is one that a wrong clock has dated.
CREATE VIEW settle.schedules AS
SELECT name, owner AS "user", cron, every_ms * interval '1 ms' AS every, time_zone, catch_up,
       catch_up_window_ms * interval '1 ms' AS catch_up_window, overlap,
       jitter_ms * interval '1 ms' AS jitter, pause_after,
       expect_every_ms * interval '1 ms' AS expect_every,
       paused IS NOT NULL AS paused, paused AS paused_reason, note, problem,
       CASE WHEN paused IS NULL THEN next_slot END AS next_slot, last_success_at, failures,
       coalesce(pg_catalog.abs(extract(epoch FROM pg_catalog.statement_timestamp()
                                                  - coalesce(last_success_at, created_at)))
                    * 1000 > expect_every_ms, false) AS overdue,
       (SELECT count(*) FROM settle.open_slot WHERE schedule = name AND state = 'running') AS running,
       (SELECT count(*) FROM settle.open_slot WHERE schedule = name AND state = 'queued') AS queued,
       created_at, changed_at, work::json
FROM settle.schedule;

CREATE VIEW settle.slots AS
SELECT schedule, number, slot, last_slot, slots, previous_slot, cause, state, reason, message,
       CASE WHEN group_id IS NOT NULL THEN schedule || '@' || pg_catalog.replace(
           settle.time_text(slot), '.000000', '') END AS key,
       recorded_at, settled_at, group_id,
       coalesce((SELECT p.unknown FROM settle.progress p WHERE p.id = group_id), 0) AS unknown
FROM settle.slot;
GRANT EXECUTE ON FUNCTION settle.time_text TO PUBLIC;

-- A zone's offsets between two times, as a JSON array of [from, offset] in seconds; NULL if the server
-- does not have the zone. AT TIME ZONE would take a name such as CET for an abbreviation, without
-- summer time.
CREATE FUNCTION settle.zone_spans(zone text, first timestamptz, last timestamptz) RETURNS text
LANGUAGE plpgsql SET TimeZone = 'UTC' AS $$
DECLARE
    spans  text;
    change record;
    low    bigint;
    high   bigint;
BEGIN
    IF zone = 'UTC' THEN
        RETURN '[]';
    END IF;
    PERFORM pg_catalog.set_config('TimeZone', zone, true);
    first := pg_catalog.date_trunc('second', first - interval '72 h');
    spans := pg_catalog.format('[%s,%s]', extract(epoch FROM first)::bigint,
                               pg_catalog.date_part('timezone', first));
    FOR change IN
        SELECT extract(epoch FROM t)::bigint AS time_s, pg_catalog.date_part('timezone', t) AS offset_s
        FROM pg_catalog.generate_series(first + interval '24 h', last + interval '72 h', '24 h') t
        WHERE pg_catalog.date_part('timezone', t) <> pg_catalog.date_part('timezone', t - interval '24 h')
    LOOP
        low := change.time_s - 86400;
        high := change.time_s;
        WHILE high - low > 1 LOOP
            IF pg_catalog.date_part('timezone', pg_catalog.to_timestamp((low + high) / 2))
               = change.offset_s THEN
                high := (low + high) / 2;
            ELSE
                low := (low + high) / 2;
            END IF;
        END LOOP;
        spans := pg_catalog.format('%s,[%s,%s]', spans, high, change.offset_s);
    END LOOP;
    PERFORM pg_catalog.set_config('TimeZone', 'UTC', true);
    RETURN '[' || spans || ']';
EXCEPTION WHEN invalid_parameter_value THEN
    RETURN NULL;
END $$;

CREATE FUNCTION settle.raise_schedule_event(type text, the_name text, more jsonb) RETURNS void
LANGUAGE sql AS $$
    SELECT settle.raise_event(type, more || pg_catalog.jsonb_build_object(
        'schedule', name, 'user', owner, 'failures', failures,
        'last_success_at', settle.time_text(last_success_at)))
    FROM settle.schedule WHERE name = the_name
$$;

-- Raises the event of some schedules that have become overdue.
CREATE FUNCTION settle.raise_overdue() RETURNS SETOF text LANGUAGE plpgsql AS $$
DECLARE
    the_name text;
BEGIN
    FOR the_name IN SELECT name FROM settle.schedule WHERE alarm_at < pg_catalog.now()
                    ORDER BY alarm_at LIMIT 100 FOR UPDATE SKIP LOCKED
    LOOP
        UPDATE settle.schedule SET alarm_at = NULL WHERE name = the_name;
        PERFORM settle.raise_schedule_event('schedule.overdue', the_name, '{}');
        RETURN NEXT the_name;
    END LOOP;
END $$;

-- Has the daemons look at the schedule now.
CREATE FUNCTION settle.wake_schedule(the_name text) RETURNS void LANGUAGE sql AS $$
    UPDATE settle.schedule SET stamp = DEFAULT, due_at = least(due_at, pg_catalog.now()),
        planned_at = greatest(planned_at, pg_catalog.now())
    WHERE name = the_name;
    NOTIFY settle;
$$;

-- Pauses a schedule that nobody has asked to.
CREATE FUNCTION settle.stop_schedule(the_name text, why text, the_note text) RETURNS void
LANGUAGE plpgsql AS $$
BEGIN
    UPDATE settle.schedule SET stamp = DEFAULT, paused = why, note = the_note
    WHERE name = the_name AND paused IS NULL;
    IF FOUND THEN
        PERFORM settle.raise_schedule_event('schedule.paused', the_name,
                                            pg_catalog.jsonb_build_object('reason', why));
    END IF;
END $$;

-- A run has settled, or could not begin. `succeeded` is NULL if that says nothing of the schedule.
CREATE FUNCTION settle.count_run(the_name text, succeeded boolean) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    s record;
BEGIN
    UPDATE settle.schedule
    SET stamp = DEFAULT,
        failures = CASE succeeded WHEN true THEN 0 WHEN false THEN failures + 1 ELSE failures END,
        last_success_at = CASE WHEN succeeded THEN pg_catalog.now() ELSE last_success_at END,
        alarm_at = CASE WHEN succeeded THEN pg_catalog.now() + expect_every_ms * interval '1 ms'
                        ELSE alarm_at END
    WHERE name = the_name RETURNING failures, pause_after INTO s;
    IF NOT FOUND THEN
        DELETE FROM settle.slot WHERE schedule = the_name AND state <> 'running';
    ELSIF NOT succeeded AND s.failures >= s.pause_after THEN
        PERFORM settle.stop_schedule(the_name, 'failures', NULL);
    END IF;
    IF EXISTS (SELECT FROM settle.open_slot WHERE schedule = the_name AND state = 'queued') THEN
        PERFORM settle.wake_schedule(the_name);
    END IF;
END $$;

-- Whether the slot's period may have had a run that neither the record nor the slot's key shows any
-- longer. `keys_kept`: the daemon keeps for ever the keys of groups that state no `retain`.
CREATE FUNCTION settle.is_forgotten(s settle.schedule, previous timestamptz, the_slot timestamptz,
                                    keys_kept boolean) RETURNS boolean LANGUAGE sql IMMUTABLE AS $$
    SELECT (the_slot > s.forgotten_from AND coalesce(previous, '-infinity') < s.forgotten_to) IS TRUE
           AND (s.keys_expire OR s.irregular OR NOT keys_kept)
$$;

-- The last slot before that time which has a run, or NULL.
CREATE FUNCTION settle.last_run(the_name text, before timestamptz) RETURNS timestamptz
LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN (SELECT slot FROM settle.slot WHERE schedule = the_name AND slot < before AND state <> 'skipped'
            ORDER BY slot DESC LIMIT 1);
END $$;

-- The run of a later slot whose period has that time in it, if there is one.
CREATE FUNCTION settle.run_across(the_name text, at timestamptz) RETURNS SETOF settle.slot
LANGUAGE sql STABLE AS $$
    SELECT * FROM (
        SELECT * FROM settle.slot WHERE schedule = the_name AND slot > at AND state <> 'skipped'
          AND previous_slot IS DISTINCT FROM slot
        ORDER BY slot LIMIT 1) next
    WHERE coalesce(previous_slot, '-infinity') < at
$$;

-- Adds a row to the record of a schedule that is locked, unless the slot has a run. Skipped slots join
-- the last row if that has the same reason. The record keeps 20,000 rows.
CREATE FUNCTION settle.record_slot(r settle.slot) RETURNS boolean LANGUAGE plpgsql AS $$
BEGIN
    r.last_slot := coalesce(r.last_slot, r.slot);
    IF r.last_slot = r.slot AND EXISTS (SELECT FROM settle.slot WHERE schedule = r.schedule
                                        AND slot = r.slot AND state <> 'skipped') THEN
        RETURN false;
    END IF;
    -- Only a clock that was set back brings a slot into the period of a later one.
    IF r.state = 'queued' AND EXISTS (SELECT FROM settle.run_across(r.schedule, r.slot)) THEN
        IF r.cause = 'request' THEN
            r.previous_slot := r.slot;
        ELSE
            r.state := 'skipped';
            r.reason := 'changed';
        END IF;
    END IF;
    IF r.state = 'skipped' THEN
        UPDATE settle.slot SET last_slot = r.last_slot, slots = slots + r.slots
        WHERE schedule = r.schedule AND state = 'skipped' AND reason = r.reason AND cause = r.cause
          AND number = (SELECT last_number FROM settle.schedule WHERE name = r.schedule)
          AND last_slot = r.previous_slot;
        IF FOUND THEN
            RETURN true;
        END IF;
    END IF;
    UPDATE settle.schedule SET last_number = last_number + 1 WHERE name = r.schedule
    RETURNING last_number INTO r.number;
    r.recorded_at := pg_catalog.now();
    r.previous_slot := greatest(r.previous_slot, settle.last_run(r.schedule, r.slot));
    INSERT INTO settle.slot SELECT r.*;
    IF r.number % 100 = 0 THEN
        WITH gone AS (
            DELETE FROM settle.slot WHERE schedule = r.schedule AND number <= r.number - 20000
              AND state NOT IN ('queued', 'running')
            RETURNING coalesce(previous_slot, '-infinity') AS previous, slot, state, cause)
        UPDATE settle.schedule
        SET (forgotten_from, forgotten_to, irregular) = (
            SELECT least(forgotten_from, min(previous)), greatest(forgotten_to, max(slot)),
                   irregular OR bool_or(cause = 'request') IS TRUE
            FROM gone WHERE state <> 'skipped')
        WHERE name = r.schedule;
    END IF;
    RETURN true;
END $$;

CREATE FUNCTION settle.is_backlog(cause text, catch_up text) RETURNS boolean LANGUAGE sql IMMUTABLE
AS $$ SELECT cause = 'backfill' OR cause = 'catch_up' AND catch_up = 'all' $$;

-- A later slot takes the place of those that wait or run, but not of a backlog or a follow-up.
CREATE FUNCTION settle.replace_runs(s settle.schedule, by_slot timestamptz) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    ids uuid[];
BEGIN
    WITH replaced AS (
        UPDATE settle.open_slot
        SET reason = 'replaced', state = CASE state WHEN 'queued' THEN 'skipped' ELSE state END
        WHERE schedule = s.name AND slot < by_slot AND NOT settle.is_backlog(cause, s.catch_up)
          AND (state = 'queued' OR group_id = ANY (unsettled))
        RETURNING group_id)
    SELECT ARRAY(SELECT group_id FROM replaced WHERE group_id IS NOT NULL) INTO ids;
    PERFORM settle.order_abort(ids, 'aborted', 'a later slot of its schedule has replaced it', 0);
END $$;

-- Stores a plan: see store/schedules.c. The setting settle.advanced says whether it did, and
-- settle.cleared whether the group for the plan's `start` is to be accepted.
CREATE FUNCTION settle.advance_schedule(the_name text, the_stamp uuid, plan jsonb, keys_kept boolean)
RETURNS boolean LANGUAGE plpgsql AS $$
DECLARE
    s        settle.schedule;
    r        settle.slot;
    advanced boolean;
BEGIN
    SELECT * INTO s FROM settle.schedule WHERE name = the_name AND stamp = the_stamp
    FOR UPDATE SKIP LOCKED;
    advanced := FOUND;
    IF advanced THEN
        UPDATE settle.schedule
        SET stamp = DEFAULT, (counted_to, last_slot, next_slot, due_at, resumed_at, planned_at) = (
            SELECT counted_to, last_slot, next_slot, due_at, resumed_at, planned_at
            FROM pg_catalog.jsonb_populate_record(NULL::settle.schedule, plan))
        WHERE name = the_name;
        FOR r IN SELECT * FROM pg_catalog.jsonb_populate_recordset(NULL::settle.slot, plan -> 'records')
        LOOP
            r.schedule := the_name;
            IF r.state = 'queued' AND settle.is_forgotten(s, r.previous_slot, r.slot, keys_kept) THEN
                r.state := 'skipped';
                r.reason := 'forgotten';
            END IF;
            IF settle.record_slot(r) AND r.slot = (plan ->> 'replacing')::timestamptz THEN
                PERFORM settle.replace_runs(s, r.slot);
            END IF;
        END LOOP;
    END IF;
    PERFORM pg_catalog.set_config('settle.advanced', advanced::text, true),
            pg_catalog.set_config('settle.cleared', (advanced AND EXISTS (
                SELECT FROM settle.slot WHERE schedule = the_name AND state <> 'skipped'
                  AND slot = (plan ->> 'start')::timestamptz AND group_id IS NULL))::text, true);
    RETURN advanced;
END $$;

-- Follows settle.advance_schedule and the accept, if there was one. Without the group, the slot is
-- skipped: for the `refusal`, because its key is taken, or else for its `after`. Returns the message of a
-- refusal.
CREATE FUNCTION settle.begin_run(the_name text, the_slot timestamptz, the_key text, the_group uuid,
                                 refusal text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    the_number bigint;
    taker      text;
BEGIN
    IF NOT pg_catalog.current_setting('settle.advanced')::boolean THEN
        RETURN NULL;
    END IF;
    SELECT number INTO the_number FROM settle.slot
    WHERE schedule = the_name AND slot = the_slot AND state <> 'skipped' AND group_id IS NULL;
    UPDATE settle.progress SET followed = true WHERE id = the_group;
    IF FOUND THEN
        UPDATE settle.slot SET state = 'running', group_id = the_group, unsettled = ARRAY[the_group]
        WHERE schedule = the_name AND number = the_number;
        UPDATE settle.schedule SET passed_by = NULL, passed_at = NULL, problem = NULL
        WHERE name = the_name AND problem IS NOT NULL;
        RETURN NULL;
    END IF;
    SELECT submitter INTO taker FROM settle.spec WHERE key = the_key;
    refusal := CASE
        WHEN the_number IS NULL OR taker = (SELECT owner FROM settle.schedule WHERE name = the_name)
            THEN NULL
        WHEN taker IS NOT NULL THEN 'its key belongs to another user'
        ELSE coalesce(refusal, nullif(pg_catalog.current_setting('settle.wait_refusal', true), ''),
                      'its key was taken') END;
    UPDATE settle.slot
    SET state = 'skipped', message = refusal,
        reason = CASE WHEN refusal IS NULL THEN 'key_taken' ELSE 'refused' END
    WHERE schedule = the_name AND number = the_number;
    PERFORM settle.count_run(the_name, CASE WHEN refusal IS NOT NULL THEN false END);
    IF refusal IS NOT NULL THEN
        PERFORM settle.raise_schedule_event('schedule.refused', the_name,
            pg_catalog.jsonb_build_object('slot', settle.time_text(the_slot)));
    END IF;
    RETURN refusal;
END $$;

-- A run's group or one of its follow-ups has ended, and has begun the follow-ups `begun`. The run
-- ends with the last of them, and has failed if any has. Returns the schedule's name.
CREATE FUNCTION settle.end_part_of_run(p settle.progress, ending text, begun uuid[]) RETURNS text
LANGUAGE plpgsql AS $$
DECLARE
    the_run uuid := coalesce(p.follows, p.id);
    r       settle.slot;
BEGIN
    PERFORM FROM settle.schedule
    WHERE name = (SELECT schedule FROM settle.slot WHERE group_id = the_run) FOR UPDATE;
    SELECT * INTO r FROM settle.slot WHERE group_id = the_run FOR UPDATE;
    IF NOT FOUND THEN
        RETURN NULL;
    END IF;
    UPDATE settle.progress SET followed = true, follows = the_run WHERE id = ANY (begun);
    r.unsettled := pg_catalog.array_remove(r.unsettled, p.id) || begun;
    r.failed := pg_catalog.array_remove(r.failed, p.id) || CASE ending WHEN 'failed' THEN ARRAY[p.id] END;
    r.state := CASE WHEN r.unsettled <> '{}' THEN 'running' WHEN r.failed <> '{}' THEN 'failed'
                    ELSE 'succeeded' END;
    r.reason := CASE
        WHEN p.id = the_run AND (r.reason = 'replaced' AND p.reason_code = 'aborted') IS NOT TRUE
            THEN p.reason_code
        WHEN the_run = ANY (r.failed || r.unsettled) THEN r.reason END;
    IF r.state = 'failed' AND the_run <> ALL (r.failed) THEN
        r.reason := 'follow_up';
    END IF;
    UPDATE settle.slot
    SET unsettled = nullif(r.unsettled, '{}'), failed = nullif(r.failed, '{}'), state = r.state,
        reason = r.reason, settled_at = CASE WHEN r.state <> 'running' THEN p.settled_at END,
        message = (SELECT pg_catalog.format('its follow-up "%s" has failed', key) FROM settle.spec
                   WHERE id = r.failed[1] AND key IS NOT NULL AND r.reason = 'follow_up')
    WHERE group_id = the_run;
    IF r.state <> 'running' THEN
        PERFORM settle.count_run(r.schedule, CASE
            WHEN (r.inherited OR r.reason IN ('replaced', 'undone')) IS NOT TRUE
            THEN r.state = 'succeeded' END);
    END IF;
    RETURN r.schedule;
END $$;

-- Called by the statement that settles a round, if the group is `followed` or has not simply gone well.
CREATE FUNCTION settle.note_settlement(p settle.progress) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    ending   text;
    the_name text;
BEGIN
    IF p.followed THEN
        ending := settle.ending_of(p.id);
        PERFORM settle.tell_waiters(p.id, ending);
        the_name := settle.end_part_of_run(p, ending, ARRAY(
            SELECT (SELECT id FROM settle.spec WHERE key = listed)
            FROM pg_catalog.json_array_elements_text(p.follow_ups::json) listed));
    END IF;
    PERFORM settle.raise_group_events(p, the_name);
END $$;

-- Called by the statement that resolves unknown effects, which may be all that kept a success back.
CREATE FUNCTION settle.note_resolution(the_group uuid) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    IF settle.ending_of(the_group) = 'succeeded' THEN
        PERFORM settle.tell_waiters(the_group, 'succeeded');
        PERFORM settle.end_part_of_run(p, 'succeeded', '{}') FROM settle.progress p WHERE id = the_group;
    END IF;
END $$;

-- Called by the statement that begins a later round. An undo waits for no other group. A run's new
-- round has follow-ups of its own, so the failures of earlier ones cease to count.
CREATE FUNCTION settle.note_new_round(the_group uuid, is_undo boolean) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    the_run uuid := (SELECT coalesce(follows, id) FROM settle.progress WHERE id = the_group);
BEGIN
    PERFORM settle.tell_waiters(the_group, CASE WHEN is_undo THEN 'failed' ELSE 'open' END);
    UPDATE settle.schedule SET stamp = DEFAULT
    WHERE name = (SELECT schedule FROM settle.slot WHERE group_id = the_run);
    UPDATE settle.slot
    SET state = 'running', settled_at = NULL, message = NULL, unsettled = unsettled || the_group,
        failed = CASE WHEN the_group <> the_run THEN failed END,
        reason = CASE WHEN the_group <> the_run THEN nullif(reason, 'follow_up') END
    WHERE group_id = the_run;
    IF NOT is_undo AND EXISTS (SELECT FROM settle.wait WHERE group_id = the_group) THEN
        PERFORM settle.begin_waiting(the_group);
    END IF;
END $$;

-- The functions below carry out calls. Each locks the schedule; `the_user` is NULL for an admin.

-- NULL, `not_found` or `forbidden`.
CREATE FUNCTION settle.lock_schedule(the_name text, the_user text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    its_owner text;
BEGIN
    SELECT owner INTO its_owner FROM settle.schedule WHERE name = the_name FOR UPDATE;
    RETURN CASE WHEN NOT FOUND THEN 'not_found' WHEN its_owner <> the_user THEN 'forbidden' END;
END $$;

-- Stores the definition, which is JSON with columns of settle.schedule. `was` is the `changed_at` of
-- the one that it replaces, or NULL for a new schedule. The outcome is NULL, `stale` or `too_many`.
CREATE FUNCTION settle.put_schedule(definition json, the_work text, was timestamptz, most integer)
RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    d   settle.schedule := pg_catalog.json_populate_record(NULL::settle.schedule, definition);
    old settle.schedule;
    r   settle.slot;
BEGIN
    SELECT * INTO old FROM settle.schedule WHERE name = d.name FOR UPDATE;
    IF old.changed_at IS DISTINCT FROM was THEN
        RETURN 'stale';
    ELSIF was IS NULL THEN
        IF (SELECT count(*) FROM settle.schedule) >= most THEN
            RETURN 'too_many';
        END IF;
        INSERT INTO settle.schedule (name, cron, every_ms, time_zone, counted_to, last_slot, next_slot,
                                     catch_up_window_ms, jitter_ms, keys_expire, owner, catch_up,
                                     overlap, work, last_number)
        SELECT d.name, d.cron, d.every_ms, d.time_zone, d.counted_to, d.last_slot, d.next_slot, 0, 0,
               false, '', '', '', '', coalesce(max(number), 0)
        FROM settle.slot WHERE schedule = d.name ON CONFLICT (name) DO NOTHING;
        IF NOT FOUND THEN
            RETURN 'stale';
        END IF;
        DELETE FROM settle.slot WHERE schedule = d.name AND d.owner IS DISTINCT FROM (
            SELECT submitter FROM settle.spec WHERE id = ANY (unsettled) LIMIT 1);
        UPDATE settle.slot SET inherited = true WHERE schedule = d.name;
    ELSIF (old.cron, old.every_ms, old.time_zone) IS DISTINCT FROM (d.cron, d.every_ms, d.time_zone) THEN
        IF old.next_slot <= d.counted_to THEN
            r.schedule := d.name; r.slot := old.next_slot; r.last_slot := d.counted_to;
            r.cause := 'timer'; r.state := 'skipped'; r.reason := 'changed';
            PERFORM settle.record_slot(r);
        END IF;
        UPDATE settle.schedule
        SET counted_to = greatest(counted_to, d.counted_to), next_slot = d.next_slot, irregular = true,
            last_slot = CASE WHEN old.next_slot <= d.counted_to THEN greatest(last_slot, d.last_slot)
                             ELSE last_slot END
        WHERE name = d.name;
    END IF;
    UPDATE settle.schedule
    SET changed_at = greatest(pg_catalog.now(), was + interval '1 us'), owner = d.owner, cron = d.cron,
        every_ms = d.every_ms, time_zone = d.time_zone, catch_up = d.catch_up,
        catch_up_window_ms = d.catch_up_window_ms, overlap = d.overlap, jitter_ms = d.jitter_ms,
        pause_after = d.pause_after, expect_every_ms = d.expect_every_ms, work = the_work,
        keys_expire = keys_expire OR d.keys_expire, passed_by = NULL, passed_at = NULL, problem = NULL,
        alarm_at = CASE WHEN expect_every_ms = d.expect_every_ms THEN alarm_at ELSE
            coalesce(last_success_at, created_at) + d.expect_every_ms * interval '1 ms' END
    WHERE name = d.name;
    PERFORM settle.wake_schedule(d.name);
    RETURN NULL;
END $$;

-- `the_action` is pause, resume or remove. Runs that have begun go on, and a removed schedule's keep
-- their rows until they settle, for a new schedule of that name and of their owner to see.
CREATE FUNCTION settle.control_schedule(the_name text, the_user text, the_action text, the_note text,
                                        discards boolean, OUT problem text, OUT discarded integer,
                                        OUT running integer) LANGUAGE plpgsql AS $$
BEGIN
    problem := settle.lock_schedule(the_name, the_user);
    IF problem IS NOT NULL THEN
        RETURN;
    END IF;
    UPDATE settle.open_slot SET state = 'skipped', reason = 'discarded'
    WHERE schedule = the_name AND state = 'queued' AND (discards OR the_action = 'remove');
    GET DIAGNOSTICS discarded = ROW_COUNT;
    SELECT count(*) INTO running FROM settle.open_slot WHERE schedule = the_name AND state = 'running';
    IF the_action = 'remove' THEN
        DELETE FROM settle.schedule WHERE name = the_name;
        DELETE FROM settle.slot WHERE schedule = the_name AND state <> 'running';
    ELSIF the_action = 'pause' THEN
        UPDATE settle.schedule SET paused = coalesce(paused, 'request'), note = coalesce(the_note, note)
        WHERE name = the_name;
    ELSE
        UPDATE settle.schedule SET paused = NULL, note = NULL, failures = 0, resumed_at = pg_catalog.now()
        WHERE name = the_name AND paused IS NOT NULL;
    END IF;
    PERFORM settle.wake_schedule(the_name);
END $$;

-- Queues a run whose slot is now, unless `the_id` has had one. Further problems are `stale` (see
-- settle.put_schedule), `busy` and `full`.
CREATE FUNCTION settle.request_run(the_name text, the_user text, was timestamptz, the_id text,
                                   the_slot timestamptz, previous timestamptz, most integer,
                                   OUT problem text, OUT the_number bigint, OUT replayed boolean)
LANGUAGE plpgsql AS $$
DECLARE
    s settle.schedule;
    r settle.slot;
    open_count integer;
BEGIN
    problem := settle.lock_schedule(the_name, the_user);
    SELECT number INTO the_number FROM settle.slot
    WHERE schedule = the_name AND cause = 'request' AND request_id = the_id;
    replayed := FOUND;
    IF problem IS NOT NULL OR replayed THEN
        RETURN;
    END IF;
    SELECT * INTO s FROM settle.schedule WHERE name = the_name;
    SELECT count(*) INTO open_count FROM settle.open_slot WHERE schedule = the_name;
    r.schedule := the_name; r.slot := the_slot; r.slots := 1; r.cause := 'request';
    r.state := 'queued'; r.request_id := the_id;
    r.previous_slot := CASE WHEN s.next_slot >= the_slot AND s.last_slot < the_slot THEN s.last_slot
                            ELSE previous END;
    problem := CASE
        WHEN s.changed_at <> was OR settle.last_run(the_name, pg_catalog.clock_timestamp()) >= the_slot
            THEN 'stale'
        WHEN open_count >= most THEN 'full'
        WHEN s.overlap = 'skip' AND EXISTS (
            SELECT FROM settle.open_slot WHERE schedule = the_name
              AND (state = 'running' OR s.paused IS NULL OR cause = 'request')) THEN 'busy' END;
    IF problem IS NULL AND NOT settle.record_slot(r) THEN
        problem := 'stale';
    END IF;
    IF problem IS NULL THEN
        SELECT last_number INTO the_number FROM settle.schedule WHERE name = the_name;
        IF s.overlap = 'replace' THEN
            PERFORM settle.replace_runs(s, the_slot);
        END IF;
        PERFORM settle.wake_schedule(the_name);
    END IF;
END $$;

-- How the runs, which may be at the times of an earlier definition, cover one slot's period. The state
-- is NULL if the slot can run, as requests have at most taken the beginning of its period; `partial` if
-- there are `gaps`, which are JSON objects; and otherwise that of the run which is least done.
-- `by_period`: the work uses its period, so a request has done a part of the slot's work.
CREATE FUNCTION settle.cover(the_name text, previous timestamptz, the_slot timestamptz, by_period boolean,
                             OUT its_state text, OUT gaps text[]) LANGUAGE plpgsql STABLE AS $$
DECLARE
    ranked  CONSTANT text[] := '{queued,running,failed,succeeded}';
    gap     CONSTANT text := '{"from":"%s","to":"%s"}';
    reached timestamptz := coalesce(previous, 'epoch');
    has_run boolean := false;
    lowest  integer;
    r       settle.slot;
BEGIN
    FOR r IN SELECT * FROM settle.slot WHERE schedule = the_name AND state <> 'skipped'
                 AND slot > reached AND slot <= the_slot AND previous_slot IS DISTINCT FROM slot
             UNION ALL SELECT * FROM settle.run_across(the_name, the_slot) ORDER BY slot
    LOOP
        IF r.previous_slot > reached THEN
            gaps := gaps || pg_catalog.format(gap, settle.time_text(reached),
                                              settle.time_text(r.previous_slot));
        END IF;
        reached := r.slot;
        IF r.cause <> 'request' OR r.slot >= the_slot THEN
            has_run := true;
        ELSIF NOT by_period THEN
            CONTINUE;
        END IF;
        lowest := least(lowest, pg_catalog.array_position(ranked, r.state));
    END LOOP;
    IF NOT has_run AND gaps IS NULL THEN
        RETURN;
    ELSIF reached < the_slot THEN
        gaps := gaps || pg_catalog.format(gap, settle.time_text(reached), settle.time_text(the_slot));
    END IF;
    its_state := CASE WHEN gaps IS NULL THEN ranked[lowest] ELSE 'partial' END;
END $$;

-- For each of the slots, whose predecessors are in `previous`: what settle.cover says, or else
-- `forgotten`, the state of the group that has its key, or `missing`.
CREATE FUNCTION settle.slot_states(the_name text, slots timestamptz[], previous timestamptz[],
                                   keys_kept boolean)
RETURNS TABLE (the_slot timestamptz, its_previous timestamptz, its_state text, its_gaps text)
LANGUAGE sql STABLE AS $$
    SELECT wanted.slot, wanted.previous, coalesce(
        CASE WHEN (c.its_state = 'partial') IS NOT FALSE
                  AND settle.is_forgotten(s, wanted.previous, wanted.slot, keys_kept) THEN 'forgotten' END,
        c.its_state,
        (SELECT pg_catalog.replace(settle.ending_of(id), 'open', 'running') FROM settle.spec
         WHERE key = the_name || '@' || pg_catalog.replace(settle.time_text(wanted.slot), '.000000', '')
           AND submitter = s.owner),
        'missing'), pg_catalog.array_to_string(c.gaps, ',')
    FROM settle.schedule s, ROWS FROM (pg_catalog.unnest(slots), pg_catalog.unnest(previous))
        wanted (slot, previous),
        settle.cover(the_name, wanted.previous, wanted.slot, (
            SELECT pg_catalog.strpos(work, '"previous_slot"') > 0 FROM settle.schedule
            WHERE name = the_name)) c
    WHERE s.name = the_name
$$;

-- Queues those of the slots that are missing. Further problems are `stale`, `forgotten` and `full`.
CREATE FUNCTION settle.backfill_schedule(the_name text, the_user text, was timestamptz,
                                         slots timestamptz[], previous timestamptz[],
                                         keys_kept boolean, most integer, OUT problem text,
                                         OUT added integer) LANGUAGE plpgsql AS $$
DECLARE
    states text[];
    first  bigint;
BEGIN
    problem := settle.lock_schedule(the_name, the_user);
    states := ARRAY(SELECT its_state FROM settle.slot_states(the_name, slots, previous, keys_kept));
    added := pg_catalog.cardinality(pg_catalog.array_positions(states, 'missing'));
    problem := coalesce(problem, CASE
        WHEN (SELECT changed_at FROM settle.schedule WHERE name = the_name) <> was THEN 'stale'
        WHEN 'forgotten' = ANY (states) THEN 'forgotten'
        WHEN added + (SELECT count(*) FROM settle.open_slot WHERE schedule = the_name
                      AND state = 'queued') > most THEN 'full' END);
    IF problem IS NOT NULL OR added = 0 THEN
        RETURN;
    END IF;
    UPDATE settle.schedule SET last_number = last_number + added WHERE name = the_name
    RETURNING last_number - added INTO first;
    -- With OFFSET 0 all look-ups come before the sort, and need not pass over the new rows.
    INSERT INTO settle.slot (schedule, number, slot, last_slot, slots, previous_slot, cause, state)
    SELECT the_name, first + row_number() OVER (ORDER BY the_slot), the_slot, the_slot, 1, begins,
           'backfill', 'queued'
    FROM (SELECT the_slot, greatest(its_previous, settle.last_run(the_name, the_slot)) AS begins
          FROM settle.slot_states(the_name, slots, previous, keys_kept) WHERE its_state = 'missing'
          OFFSET 0) missing;
    PERFORM settle.wake_schedule(the_name);
END $$;
