#include "calls/replay.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/text.h"
#include "base/timestamp.h"
#include "home/view_reader.h"
#include "model/names.h"
#include "protocol/difference.h"
#include "protocol/revision.h"
#include "runner/ownership.h"
#include "json/write.h"

struct replay_check {
    struct call *call;
    const struct group_row *row;
    replay_judged *done;
    void *context;
    struct group_view *view; /* NULL if the group's report is gone */
    bool same;
    struct buffer text; /* what differs: a JSON array that is begun, or a phrase about the work */
};

/* A stored document is hashed anew when it is read, whatever version its own fingerprint has. */
static void compare(void *context)
{
    struct replay_check *check = context;
    const struct spec *asked = check->call->request->spec;
    const struct spec *first = check->view ? check->view->spec : NULL;
    check->same =
        first ? revision_is_same_work(first, asked)
              : memcmp(check->row->fingerprint, asked->fingerprint, SPEC_FINGERPRINT_SIZE) == 0;
    if (check->same) {
        json_begin_array(&check->text, NULL);
    }
    if (first && check->same) {
        difference_put_fields(&check->text, first, asked);
    } else if (first) {
        difference_of_work(&check->text, first, asked);
    }
}

/* A target that the group ran on matched each of its globs even then, so entries need not be told
 * apart. Returns whether there is any. */
static bool put_further_targets(struct buffer *out, const struct replay_check *check)
{
    const struct spec *asked = check->call->request->spec;
    const struct spec *first = check->view ? check->view->spec : NULL;
    CLEANUP(names_free) struct names known = {0};
    for (uint32_t i = 0; first && i < first->target_count; i++) {
        names_add(&known, first->targets[i], &known);
    }
    for (size_t i = 0; i < check->row->targets.count; i++) {
        names_add(&known, check->row->targets.names[i], &known);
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

static void note_differences(struct replay_check *check)
{
    struct call *call = check->call;
    const struct group_row *row = check->row;
    const struct spec *asked = call->request->spec;
    CLEANUP(buffer_free) struct buffer further = {0};
    const struct {
        const char *name;
        bool differs;
    } fields[] = {
        {"queue", strcmp(row->queue, asked->queue) != 0},
        {"tenant", !text_equal(row->tenant, asked->tenant)},
        {"sequence", !text_equal(row->sequence, asked->sequence)},
        {"priority", row->priority != asked->priority},
        {"run_at", !starts_as_asked(row, asked)},
        {"concurrency", !row->erased && row->controls.concurrency != asked->concurrency},
        {"rate", !row->erased && row->controls.rate != asked->rate},
        {"targets", put_further_targets(&further, check)},
    };
    for (size_t i = 0; i < COUNT_OF(fields); i++) {
        if (fields[i].differs) {
            json_put_string(&check->text, NULL, fields[i].name);
        }
    }
    json_end_array(&check->text);
    bool differs = check->text.length > strlen("[]");
    call->replay.differs = differs ? arena_string(&call->request->arena, check->text.data) : NULL;
    call->replay.further_targets = arena_string(&call->request->arena, further.data);
}

static void describe_conflict(const struct replay_check *check, struct error *error)
{
    const struct group_row *row = check->row;
    const struct group_view *view = check->view;
    const struct counts *counts = view ? group_counts(view->group) : &row->counts;
    bool settled = !view || group_state(view->group)->settled;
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
        view ? ": " : " cannot be shown, as its SQL is no longer kept", buffer_text(&check->text));
}

static void conclude(struct replay_check *check, enum likeness likeness, const struct error *error)
{
    check->done(check->context, likeness, error);
    group_view_release(check->view);
    buffer_free(&check->text);
    free(check);
}

static void on_compared(void *context)
{
    struct replay_check *check = context;
    struct error error;
    if (check->view && --check->view->comparisons == 0) {
        ownership_amend(check->view);
    }
    if (check->call->home->closing) {
        error = home_unavailable(check->call->home);
        conclude(check, LIKENESS_UNKNOWN, &error);
    } else if (check->same) {
        note_differences(check);
        conclude(check, LIKENESS_SAME, NULL);
    } else {
        describe_conflict(check, &error);
        conclude(check, LIKENESS_OTHER, &error);
    }
}

static void begin_comparing(struct replay_check *check, struct group_view *view)
{
    const struct call *call = check->call;
    if (view) {
        check->view = group_view_hold(view);
        view->comparisons++;
    }
    if (view && group_view_is_big(call->request->document_length, view->spec->job_count)) {
        worker_run(call->home->worker, compare, on_compared, check);
    } else {
        compare(check);
        on_compared(check);
    }
}

static void on_snapshot(void *context, struct group_view *snapshot, const struct error *error)
{
    if (snapshot) {
        group_view_remember(snapshot);
        begin_comparing(context, snapshot);
    } else {
        conclude(context, error->code == ERROR_NOT_FOUND ? LIKENESS_GONE : LIKENESS_UNKNOWN, error);
    }
}

void replay_judge(struct call *call, const struct group_row *row, replay_judged *done,
                  void *context)
{
    struct replay_check *check = memory_zeroed(1, sizeof *check);
    *check = (struct replay_check){call, row, done, context};
    struct group_view *running = ownership_running(call->runner, row->key, &row->id);
    running = running && running->spec->revision == row->revision ? running : NULL;
    if (running || row->erased) {
        begin_comparing(check, running);
    } else {
        group_view_read(call->home, row->id, on_snapshot, check);
    }
}

void replay_put_differences(struct buffer *out, const struct call *call)
{
    json_put_raw(out, "differs", call->replay.differs ? call->replay.differs : "[]");
    json_put_raw(out, "further_targets",
                 call->replay.further_targets ? call->replay.further_targets : "[]");
}
