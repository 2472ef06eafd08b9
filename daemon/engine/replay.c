#include "engine/replay.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/timestamp.h"
#include "engine/owned.h"
#include "engine/report.h"
#include "model/names.h"
#include "protocol/difference.h"
#include "json/write.h"

struct judgement {
    struct call *call;
    const struct group_row *row;
    replay_judged *done;
    void *context;
    struct loaded *loaded; /* NULL if the group's report is gone */
    bool same;
    struct buffer text; /* what differs: a JSON array that is begun, or a phrase about the work */
};

/* A stored document is hashed anew when it is read, whatever version its own fingerprint has. */
static void compare(void *context)
{
    struct judgement *judgement = context;
    const struct spec *asked = judgement->call->request->spec;
    const struct spec *first = judgement->loaded ? judgement->loaded->spec : NULL;
    const uint8_t *fingerprint = first ? first->fingerprint : judgement->row->fingerprint;
    judgement->same = memcmp(fingerprint, asked->fingerprint, SPEC_FINGERPRINT_SIZE) == 0;
    if (judgement->same) {
        json_begin_array(&judgement->text, NULL);
    }
    if (first) {
        (judgement->same ? difference_put_fields : difference_of_work)(&judgement->text, first,
                                                                       asked);
    }
}

/* A target that the group ran on matched each of its globs even then, so entries need not be told
 * apart. Returns whether there is any. */
static bool put_further_targets(struct buffer *out, const struct judgement *judgement)
{
    const struct spec *asked = judgement->call->request->spec;
    const struct spec *first = judgement->loaded ? judgement->loaded->spec : NULL;
    CLEANUP(arena_free) struct arena arena = {0};
    CLEANUP(names_free) struct names known = {0};
    for (uint32_t i = 0; first && i < first->target_count; i++) {
        names_add(&known, first->targets[i], &known);
    }
    struct json_cursor recorded = json_open(json_trusted(judgement->row->targets));
    for (struct json name; json_next_item(&recorded, &name);) {
        names_add(&known, json_string(name, &arena), &known);
    }
    bool found = false;
    json_begin_array(out, NULL);
    for (uint32_t i = 0; i < asked->target_count; i++) {
        if (!names_find(&known, asked->targets[i], strlen(asked->targets[i]))) {
            json_put_string(out, NULL, asked->targets[i]);
            found = true;
        }
    }
    json_end_array(out);
    return found;
}

/* Whoever gives no time asks for now, which any time in the past grants too. */
static bool starts_as_asked(const struct group_row *row, const struct spec *asked)
{
    int64_t now_us = timestamp_now_us();
    return row->run_at_us == asked->run_at_us ||
           (asked->run_at_us == 0 && row->run_at_us <= now_us);
}

static void note_differences(struct judgement *judgement)
{
    struct call *call = judgement->call;
    const struct group_row *row = judgement->row;
    const struct spec *asked = call->request->spec;
    CLEANUP(buffer_free) struct buffer further = {0};
    const struct {
        const char *name;
        bool differs;
    } fields[] = {
        {"queue", strcmp(row->queue, asked->queue) != 0},
        {"priority", row->priority != asked->priority},
        {"run_at", !starts_as_asked(row, asked)},
        {"concurrency", !row->erased && row->controls.concurrency != asked->concurrency},
        {"rate", !row->erased && row->controls.rate != asked->rate},
        {"targets", put_further_targets(&further, judgement)},
    };
    for (size_t i = 0; i < COUNT_OF(fields); i++) {
        if (fields[i].differs) {
            json_put_string(&judgement->text, NULL, fields[i].name);
        }
    }
    json_end_array(&judgement->text);
    call->differs = arena_string(&call->request->arena, judgement->text.data);
    call->further_targets = arena_string(&call->request->arena, further.data);
}

static void describe_conflict(const struct judgement *judgement, struct error *error)
{
    const struct group_row *row = judgement->row;
    const struct loaded *loaded = judgement->loaded;
    const struct counts *counts = loaded ? group_counts(loaded->group) : &row->counts;
    bool settled = !loaded || group_state(loaded->group)->settled;
    char time[TIMESTAMP_TEXT_SIZE];
    CLEANUP(buffer_free) struct buffer effects = {0};
    buffer_add_format(&effects, "%" PRIu32 " of %" PRIu32 " jobs applied%s", counts->applied,
                      counts->total, settled ? "" : " so far, and has not settled");
    if (counts->unknown > 0) {
        buffer_add_format(&effects, ", and the effect of %" PRIu32 " is unknown", counts->unknown);
    }
    error_set(
        error, ERROR_KEY_CONFLICT,
        "the key \"%s\" belongs to different work, so nothing was run. That group, accepted at "
        "%s, has %s. What differs%s%s",
        row->key, timestamp_format(row->accepted_at_us, time), effects.data,
        loaded ? ": " : " cannot be shown, as its SQL is no longer kept",
        buffer_text(&judgement->text));
}

static void conclude(struct judgement *judgement, enum likeness likeness, const struct error *error)
{
    judgement->done(judgement->context, likeness, error);
    loaded_release(judgement->loaded);
    buffer_free(&judgement->text);
    free(judgement);
}

static void on_compared(void *context)
{
    struct judgement *judgement = context;
    struct error error;
    if (judgement->loaded && --judgement->loaded->comparisons == 0) {
        owned_amend(judgement->loaded);
    }
    if (judgement->call->engine->closing) {
        error = engine_unavailable(judgement->call->engine);
        conclude(judgement, LIKENESS_UNKNOWN, &error);
    } else if (judgement->same) {
        note_differences(judgement);
        conclude(judgement, LIKENESS_SAME, NULL);
    } else {
        describe_conflict(judgement, &error);
        conclude(judgement, LIKENESS_OTHER, &error);
    }
}

static void begin_comparing(struct judgement *judgement, struct loaded *loaded)
{
    const struct call *call = judgement->call;
    if (loaded) {
        judgement->loaded = loaded_hold(loaded);
        loaded->comparisons++;
    }
    if (loaded && loaded_is_big(call->request->document_length, loaded->spec->job_count)) {
        worker_run(call->engine->worker, compare, on_compared, judgement);
    } else {
        compare(judgement);
        on_compared(judgement);
    }
}

static void on_snapshot(void *context, struct loaded *snapshot, const struct error *error)
{
    if (snapshot) {
        report_remember(snapshot);
        begin_comparing(context, snapshot);
    } else {
        conclude(context, error->code == ERROR_NOT_FOUND ? LIKENESS_GONE : LIKENESS_UNKNOWN, error);
    }
}

void replay_judge(struct call *call, const struct group_row *row, replay_judged *done,
                  void *context)
{
    struct judgement *judgement = memory_zeroed(1, sizeof *judgement);
    *judgement = (struct judgement){call, row, done, context};
    struct loaded *running = owned_running(call->engine, row->key, &row->id);
    if (running || row->erased) {
        begin_comparing(judgement, running);
    } else {
        loaded_read(call->engine, row->id, on_snapshot, judgement);
    }
}

void replay_put_differences(struct buffer *out, const struct call *call)
{
    json_put_raw(out, "differs", call->differs ? call->differs : "[]");
    json_put_raw(out, "further_targets", call->further_targets ? call->further_targets : "[]");
}
