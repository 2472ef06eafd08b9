#include "duties/due_schedule.h"

#include <stdlib.h>

#include "base/log.h"
#include "base/memory.h"
#include "calls/schedule/owner.h"
#include "core/slots.h"
#include "protocol/schedule_json.h"
#include "runner/routes.h"
#include "store/schedules.h"

static void compose_plan(void *context, struct pg_request *request)
{
    const struct due_schedule *due = context;
    store_plan(request, due->schedule.name, due->stamp, &due->plan,
               due->context->home->settings.key_retain_ms == SPEC_RETAIN_FOREVER);
}

static void compose_start(void *context, struct pg_request *request, struct id group)
{
    const struct due_schedule *due = context;
    CLEANUP(memory_release) char *key = slot_key(due->schedule.name, due->plan.start.at_us);
    pg_request_query(request, SQL(begin_run, .name = pg_text(due->schedule.name),
                                  .slot = pg_time(due->plan.start.at_us), .key = pg_text(key),
                                  .group = pg_id(group),
                                  .refusal = pg_text(due->refused ? due->error.message : NULL)));
}

/* For all but a run that is submitted. */
static void compose(void *context, struct pg_request *request)
{
    const struct due_schedule *due = context;
    struct pg_value name = pg_text(due->schedule.name);
    if (due->broken) {
        pg_request_query(request, SQL(break_schedule, .name = name, .stamp = pg_id(due->stamp),
                                      .problem = pg_text(due->error.message)));
    } else if (due->passed) {
        pg_request_query(request, SQL(pass_schedule, .name = name, .stamp = pg_id(due->stamp),
                                      .node = pg_bigint(due->context->home->node->id),
                                      .problem = pg_text(due->error.message)));
    } else {
        compose_plan(context, request);
        if (due->refused) {
            compose_start(context, request, (struct id){0});
        }
    }
}

static void note_skips(const struct due_schedule *due)
{
    for (size_t i = 0; i < due->plan.record_count; i++) {
        const struct slot_record *record = &due->plan.records[i];
        char slot[SLOT_TEXT_SIZE], count[DECIMAL_SIZE];
        const struct log_field fields[] = {
            {"schedule", due->schedule.name},
            {"slot", slot_format(record->slot.at_us, slot)},
            {"slots", decimal_form(record->count, count)},
            {"code", record->skip == SKIP_MISSED ? "missed" : "overlap"}};
        if (record->skip == SKIP_MISSED || record->skip == SKIP_OVERLAP) {
            log_event(LOG_LEVEL_WARNING, "slots_skipped", fields, COUNT_OF(fields));
        }
    }
}

static void on_stored(void *context, const struct pg_reply *reply)
{
    struct due_schedule *due = context;
    struct pg_row row =
        pg_first_row(reply, &sql_advance_schedule, &sql_pass_schedule, &sql_break_schedule);
    due->advanced = pg_read_boolean(&row, "advanced");
    if (!due->advanced) {
        return;
    }
    struct log_field fields[] = {{"schedule", due->schedule.name}, {"message", due->error.message}};
    if (due->broken || due->passed) {
        log_event(due->broken ? LOG_LEVEL_ERROR : LOG_LEVEL_WARNING,
                  due->broken ? "schedule_broken" : "schedule_passed", fields, COUNT_OF(fields));
        return;
    }
    note_skips(due);
    if (due->plan.start.at_us != 0) {
        row = pg_first_row(reply, &sql_begin_run);
        if ((fields[1].value = pg_read_text(&row, "refusal"))) {
            log_event(LOG_LEVEL_WARNING, "slot_refused", fields, COUNT_OF(fields));
        }
    }
}

static void end(struct due_schedule *due, bool failed)
{
    if (!due->context->home->closing) {
        due->context->ended(due, due->advanced ? DUE_STORED : failed ? DUE_FAILED : DUE_OUTDATED);
    }
}

static void on_written(void *context, const struct written *written)
{
    if (!written->error) {
        on_stored(context, written->reply);
    }
    end(context, written->error != NULL);
}

static void on_answer(void *context, const struct error *error, struct buffer *result)
{
    (void)result;
    end(context, error && error->code != ERROR_WRONG_STATE);
}

static bool admit(struct due_schedule *due)
{
    struct request *run = due->run;
    if (!run || !calls_admit(due->context->calls, &due->owner, run, &due->error) ||
        !routes_cover_globs(due->context->runner, run->spec, &due->error)) {
        return false;
    }
    return !run->refusal || error_set(&due->error, ERROR_INVALID, "%s", run->refusal);
}

static void store(void *context)
{
    struct due_schedule *due = context;
    struct home *home = due->context->home;
    if (!home_node(home) || home->stopping) {
        end(due, true);
        return;
    }
    bool starts = due->plan.start.at_us != 0;
    if (starts && admit(due)) {
        due->terms = (struct accept_terms){compose_plan, compose_start, on_stored, due};
        call_set_terms(calls_add(due->context->calls, due->run, on_answer, due), &due->terms);
        due->run = NULL;
        return;
    }
    due->refused = starts;
    due->passed =
        due->run && !due->unserved && (due->run->spec->names_unknown || !due->owner_is_known);
    due->write = (struct write){compose, on_written, due};
    writer_add(home->node->writer, &due->write);
}

static void make_plan(void *context)
{
    struct due_schedule *due = context;
    if (due->broken) {
        return;
    }
    slots_plan(&due->schedule, &due->state, due->now_us, due->joined_at_us, &due->plan);
    struct slot start = due->plan.start;
    if (start.at_us != 0) {
        due->owner_is_known = owner_look_up(due->owner_name, &due->arena, &due->owner);
        due->run =
            schedule_run_request(&due->schedule, start.at_us, start.previous_us, &due->error);
    }
}

struct due_schedule *due_schedule_begin(struct due_context *context, struct pg_row row)
{
    struct due_schedule *due = memory_zeroed(1, sizeof *due);
    struct arena *arena = &due->arena;
    due->context = context;
    due->broken = !schedule_read(&row, arena, &due->schedule, &due->error);
    due->schedule.work = arena_string(arena, pg_read_text(&row, "work"));
    due->owner_name = arena_string(arena, pg_read_text(&row, "owner"));
    due->stamp = pg_read_id(&row, "stamp");
    due->now_us = pg_read_time(&row, "now");
    due->joined_at_us =
        due->now_us - (timestamp_monotonic_us() - context->home->node->joined_at_us);
    due->broken = due->broken || !zone_read(&row, arena, &due->schedule.timing, &due->error);
    due->unserved = pg_read_boolean(&row, "unserved");
    due->state = slot_state_read(&row);
    worker_run(context->worker, make_plan, store, due);
    return due;
}

void due_schedule_free(struct due_schedule *due)
{
    request_free(due->run);
    arena_free(&due->arena);
    free(due);
}
