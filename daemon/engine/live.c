#include "engine/live.h"

#include "base/memory.h"
#include "base/timestamp.h"
#include "engine/dispatch.h"
#include "engine/owned.h"
#include "json/write.h"

static const char *const phase_names[] = {
    [PHASE_RUNNING] = "running",       [PHASE_AT_GATE] = "at_gate",
    [PHASE_COMMITTING] = "committing", [PHASE_CANCELLING] = "cancelling",
    [PHASE_IN_DOUBT] = "in_doubt",
};

static void put_steps(struct buffer *out, const struct job_work *job, const struct step *first,
                      uint32_t count)
{
    const struct work *work = &job->work;
    json_begin_object(out, NULL);
    json_put_integer(out, "job", first->job);
    json_put_integer(out, "jobs", count);
    json_put_string(out, "name", spec_entry_of(work->spec, first->job)->name);
    json_put_boolean(out, "undo", work->kind == STEP_UNDO);
    json_put_string(out, "target", job->target->name);
    json_put_integer(out, "attempt", first->attempts);
    json_put_string(out, "phase", phase_names[work_phase(work)]);
    json_put_time(out, "started_at", job->began_at_us);
    if (work_pid(work) != 0) {
        json_put_integer(out, "pid", work_pid(work));
    } else {
        json_put_null(out, "pid");
    }
    json_end_object(out);
}

static void put_attempt(struct buffer *out, const struct job_work *job)
{
    const struct step *steps = job->work.steps;
    uint32_t first = 0;
    for (uint32_t i = 1; i <= job->work.step_count; i++) {
        if (i == job->work.step_count || steps[i].job != steps[i - 1].job + 1) {
            put_steps(out, job, &steps[first], i - first);
            first = i;
        }
    }
}

void live_put_wait(struct buffer *out, const char *code, const char *target, const char *message)
{
    json_begin_object(out, NULL);
    json_put_string(out, "code", code);
    json_put_string(out, "target", target);
    json_put_string(out, "message", message);
    json_end_object(out);
}

static void put_group_target_wait(struct buffer *out, const struct loaded *loaded,
                                  uint32_t group_target)
{
    enum group_target_wait wait = core_group_target_wait(loaded->group, group_target);
    if (wait == GROUP_TARGET_NOT_WAITING) {
        return;
    }
    const char *name = loaded->spec->targets[group_target];
    const char *trouble = target_trouble(target_named(loaded->engine, name));
    const char *hold_trouble = loaded->owned->hold_trouble;
    if (trouble) {
        live_put_wait(out, "target", name, trouble);
    } else if (wait == GROUP_TARGET_UNFENCED) {
        live_put_wait(out, "target", name, "an earlier daemon's backends there are being ended");
    } else if (wait == GROUP_TARGET_HELD && hold_trouble) {
        CLEANUP(memory_release) char *message = memory_format("hold_while: %s", hold_trouble);
        live_put_wait(out, "hold_while", name, message);
    } else if (wait == GROUP_TARGET_HELD) {
        live_put_wait(out, "hold_while", name, "hold_while is true");
    }
}

char *live_describe(const struct loaded *loaded)
{
    CLEANUP(buffer_free) struct buffer waits = {0};
    for (uint32_t group_target = 0; group_target < loaded->spec->target_count; group_target++) {
        put_group_target_wait(&waits, loaded, group_target);
    }
    if (!loaded->owned->attempts && waits.length == 0) {
        return NULL;
    }
    struct buffer out = {0};
    json_begin_object(&out, NULL);
    json_begin_array(&out, "running");
    for (const struct job_work *job = loaded->owned->attempts; job; job = job->next_in_group) {
        put_attempt(&out, job);
    }
    json_end_array(&out);
    json_begin_array(&out, "waiting_for");
    buffer_add_string(&out, buffer_text(&waits));
    json_end_array(&out);
    json_end_object(&out);
    return buffer_take(&out);
}

struct json_cursor live_open(const char *live)
{
    return json_open(json_member(json_trusted(live), "running"));
}

bool live_is_stuck(const char *live)
{
    return live && json_count(json_member(json_trusted(live), "running")) == 0;
}

bool live_next(struct json_cursor *cursor, struct live_steps *steps)
{
    struct json item;
    int64_t job = 0;
    int64_t jobs = 0;
    int64_t attempt = 0;
    if (!json_next_item(cursor, &item) || !json_integer(json_member(item, "job"), &job) ||
        !json_integer(json_member(item, "jobs"), &jobs) ||
        !json_integer(json_member(item, "attempt"), &attempt)) {
        return false;
    }
    *steps = (struct live_steps){
        .first = (uint32_t)job,
        .last = (uint32_t)(job + jobs - 1),
        .kind = json_is_true(json_member(item, "undo")) ? STEP_UNDO : STEP_DO,
        .attempt = (uint32_t)attempt,
    };
    CLEANUP(arena_free) struct arena arena = {0};
    const char *started_at = json_string(json_member(item, "started_at"), &arena);
    struct error error;
    return started_at && timestamp_parse(started_at, &steps->started_at_us, &error);
}

/* A failure that is stored after the text was written shows as the same attempt, waiting. */
void live_apply(struct loaded *snapshot)
{
    struct json_cursor cursor = live_open(snapshot->row.live);
    struct live_steps steps;
    while (live_next(&cursor, &steps)) {
        if (steps.first < snapshot->spec->job_count &&
            (steps.kind == STEP_UNDO ||
             group_job(snapshot->group, steps.first).attempts < steps.attempt)) {
            group_show_running(snapshot->group, steps.first, steps.last, steps.kind);
        }
    }
}
