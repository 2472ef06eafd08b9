/* `amend`: a stored group takes the guards and limits of a later document of the same work, or in a
 * new revision its statements and its time too. The amendment is worked out on a snapshot and
 * stored. The group's owner takes new guards with its controls; for a new revision it hands the
 * group back, to be read again. */
#include <stdlib.h>

#include "base/memory.h"
#include "calls/methods.h"
#include "calls/wait.h"
#include "home/view_reader.h"
#include "protocol/amendment.h"
#include "protocol/revision.h"
#include "runner/live.h"
#include "runner/ownership.h"
#include "store/amendments.sql.h"
#include "json/write.h"

struct amending {
    struct call *call;
    struct group_view *snapshot;
    bool is_running;
    struct amendment amendment;
    struct revision revision;
    int64_t run_at_us; /* to move the group to; or 0 */
    bool made;
    struct error error;
    struct write write;
};

static void amending_free(struct amending *amending)
{
    group_view_release(amending->snapshot);
    buffer_free(&amending->amendment.text);
    buffer_free(&amending->amendment.fields);
    buffer_free(&amending->revision.text);
    free(amending);
}

static void on_snapshot(void *context, struct group_view *snapshot, const struct error *error);

static void compose(void *context, struct pg_request *request)
{
    const struct amending *amending = context;
    const struct call *call = amending->call;
    const struct amendment *amendment = &amending->amendment;
    pg_request_query(request, SQL(amend_group, .group = pg_id(call->group),
                                  .amendment = pg_text(amendment->text.data),
                                  .statements = pg_text(amending->revision.text.data),
                                  .run_at = pg_time(amending->run_at_us),
                                  .revision = pg_integer(amending->snapshot->row.revision),
                                  .if_settled = pg_boolean(amendment->settled_only != NULL),
                                  .submitter = pg_text(call->request->user),
                                  .node = pg_bigint(call->home->node->id)));
    store_group_row_by_id(request, call->group);
    pg_request_query(request, SQL(read_barrier));
}

static const char *changed_fields(const struct amending *amending, struct arena *arena)
{
    CLEANUP(buffer_free) struct buffer fields = {0};
    buffer_add(&fields, amending->amendment.fields.data, amending->amendment.fields.length - 1);
    if (amending->revision.changes_run) {
        json_put_string(&fields, NULL, "statement");
    }
    if (amending->revision.changes_undo) {
        json_put_string(&fields, NULL, "undo");
    }
    if (amending->run_at_us != 0) {
        json_put_string(&fields, NULL, "run_at");
    }
    json_end_array(&fields);
    return arena_string(arena, fields.data);
}

static void on_written(void *context, const struct written *written)
{
    struct amending *amending = context;
    struct call *call = amending->call;
    CLEANUP(group_row_clear) struct group_row row = {0};
    call->replay.differs = changed_fields(amending, &call->request->arena);
    amending_free(amending);
    if (written->error) {
        call_fail(call, written->error);
        return;
    }
    if (!call_may_see(call, group_row_find(written->reply, &row), &row)) {
        return;
    }
    struct pg_row answer = pg_first_row(written->reply, &sql_amend_group);
    if (pg_read_boolean(&answer, "is_full")) {
        call_refuse(call, ERROR_TOO_LARGE,
                    "the group's amendments would take more than 16 MiB, each counting as 1 KiB at "
                    "least, so nothing was changed");
    } else if (pg_read_boolean(&answer, "stored")) {
        wait_for_controls(call, &row);
    } else {
        /* A round has begun since the snapshot, or another revision was stored. */
        group_view_read(call->home, call->group, on_snapshot, call);
    }
}

static bool revise(struct amending *amending)
{
    const struct request *request = amending->call->request;
    const struct group *group = amending->snapshot->group;
    const struct group_row *row = &amending->snapshot->row;
    struct revision *revision = &amending->revision;
    revision->refreshes = request->refresh_statements;
    revision->undos_only = group_has_finished_well(group);
    if (request->spec->run_at_us != row->run_at_us) {
        amending->run_at_us = request->spec->run_at_us;
    }
    if (!revision_make(amending->snapshot->spec, request->spec, revision, &amending->error)) {
        return false;
    }
    bool changes_jobs = revision->changes_run || amending->run_at_us != 0;
    if (!changes_jobs && !revision->changes_undo) {
        return true;
    }
    if (row->revision != request->revision) {
        return error_set(&amending->error, ERROR_WRONG_STATE,
                         "revision: the group is at revision %u, not %u, so nothing was changed; "
                         "look at it again",
                         row->revision, request->revision);
    }
    return group_may_be_revised(group, changes_jobs, amending->is_running, &amending->error);
}

static bool check_same_work(struct amending *amending)
{
    return revision_is_same_work(amending->snapshot->spec, amending->call->request->spec) ||
           error_set(&amending->error, ERROR_KEY_CONFLICT,
                     "the key \"%s\" belongs to other work, so nothing was changed; `check` shows "
                     "what differs",
                     amending->snapshot->row.key);
}

static void make(void *context)
{
    struct amending *amending = context;
    const struct group_row *row = &amending->snapshot->row;
    const struct request *request = amending->call->request;
    struct spec *spec = amending->snapshot->spec;
    if (!(request->revision > 0 ? revise(amending) : check_same_work(amending))) {
        return;
    }
    spec->concurrency = row->controls.concurrency;
    spec->rate = row->controls.rate;
    /* Without a revision, the time as submitted and the time as it is now are both no change. */
    if (request->revision > 0 || request->spec->run_at_us == row->run_at_us) {
        spec->run_at_us = request->spec->run_at_us;
    }
    amending->made = amendment_make(spec, request->spec, row->state.settled, &amending->amendment,
                                    &amending->error);
}

/* A group that is paused counts as still, although a job of it may have yet to end. */
static bool is_running(const struct call *call, const struct group_view *snapshot)
{
    const struct group_view *own = ownership_running(call->runner, snapshot->row.key, &call->group);
    CLEANUP(live_clear) struct live live = live_of(own ? own : snapshot);
    return live.running_count > 0 && !snapshot->row.controls.paused;
}

static void on_made(void *context)
{
    struct amending *amending = context;
    struct call *call = amending->call;
    if (!amending->made) {
        call_fail(call, &amending->error);
    } else if (call_node(call)) {
        amending->write = (struct write){compose, on_written, amending};
        writer_add(call->home->node->writer, &amending->write);
        return;
    }
    amending_free(amending);
}

static void on_snapshot(void *context, struct group_view *snapshot, const struct error *error)
{
    struct call *call = context;
    if (!snapshot) {
        call_fail(call, error);
        return;
    }
    struct amending *amending = memory_zeroed(1, sizeof *amending);
    *amending = (struct amending){call, group_view_hold(snapshot), is_running(call, snapshot)};
    worker_run(call->home->worker, make, on_made, amending);
}

static void on_found(struct call *call, struct group_row *row, const struct pg_reply *reply)
{
    (void)reply;
    if (call_needs_report(call, row)) {
        call->group = row->id;
        group_view_read(call->home, row->id, on_snapshot, call);
    }
}

void amend_begin(struct call *call)
{
    struct request *asked = call->request;
    asked->key = arena_string(&asked->arena, asked->spec->key);
    wait_start_clock(call);
    call_look_up(call, call_look_up_request(call), on_found);
}
