#include "protocol/live_json.h"

#include "base/memory.h"
#include "base/timestamp.h"
#include "json/write.h"

void live_put_steps(struct buffer *out, const struct live_steps *steps)
{
    json_put_integer(out, "job", steps->first);
    json_put_integer(out, "jobs", steps->count);
    json_put_string(out, "name", steps->name);
    json_put_boolean(out, "undo", steps->kind == STEP_UNDO);
    json_put_string(out, "target", steps->target);
    json_put_integer(out, "attempt", steps->attempt);
    json_put_string(out, "phase", steps->phase);
    json_put_time(out, "started_at", steps->started_at_us);
    json_put_integer_if(out, "pid", steps->pid != 0, steps->pid);
}

void live_put_waits(struct buffer *out, const struct live *live)
{
    json_begin_array(out, "waiting_for");
    for (size_t i = 0; i < live->wait_count; i++) {
        json_begin_object(out, NULL);
        json_put_string(out, "code", live->waits[i].code);
        json_put_string(out, "target", live->waits[i].target);
        json_put_string(out, "message", live->waits[i].message);
        json_end_object(out);
    }
    json_end_array(out);
}

char *live_to_json(const struct live *live)
{
    if (live_is_empty(live)) {
        return NULL;
    }
    struct buffer out = {0};
    json_begin_object(&out, NULL);
    json_begin_array(&out, "running");
    for (size_t i = 0; i < live->running_count; i++) {
        json_begin_object(&out, NULL);
        live_put_steps(&out, &live->running[i]);
        json_end_object(&out);
    }
    json_end_array(&out);
    live_put_waits(&out, live);
    json_end_object(&out);
    return buffer_take(&out);
}

static void read_steps(struct live *live, struct json item, struct arena *scratch)
{
    struct live_steps steps = {
        .first = (uint32_t)json_integer_or(json_member(item, "job"), 0),
        .count = (uint32_t)json_integer_or(json_member(item, "jobs"), 0),
        .kind = json_is_true(json_member(item, "undo")) ? STEP_UNDO : STEP_DO,
        .attempt = (uint32_t)json_integer_or(json_member(item, "attempt"), 0),
        .pid = (int)json_integer_or(json_member(item, "pid"), 0),
        .name = json_string(json_member(item, "name"), scratch),
        .target = json_string(json_member(item, "target"), scratch),
        .phase = json_string(json_member(item, "phase"), scratch),
    };
    const char *started_at = json_string(json_member(item, "started_at"), scratch);
    struct error error;
    if (steps.count > 0 && steps.target && started_at &&
        timestamp_parse(started_at, &steps.started_at_us, &error)) {
        live_add_running(live, steps);
    }
}

struct live live_from_json(const char *text)
{
    CLEANUP(arena_free) struct arena scratch = {0};
    struct live live = {0};
    struct json stored = json_trusted(text);
    struct json_cursor items = json_open(json_member(stored, "running"));
    for (struct json item; json_next_item(&items, &item);) {
        read_steps(&live, item, &scratch);
    }
    items = json_open(json_member(stored, "waiting_for"));
    for (struct json item; json_next_item(&items, &item);) {
        live_add_wait(&live,
                      (struct live_wait){json_string(json_member(item, "code"), &scratch),
                                         json_string(json_member(item, "target"), &scratch),
                                         json_string(json_member(item, "message"), &scratch)});
    }
    return live;
}
