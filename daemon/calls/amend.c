/* `amend`: a stored group takes the guards and limits of a later document of the same work. The
 * amendment is worked out on a snapshot, stored, and then reaches the group's owner with its
 * controls. */
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "calls/methods.h"
#include "calls/wait.h"
#include "home/view_reader.h"
#include "protocol/amendment.h"
#include "store/controls.h"

struct amending {
    struct call *call;
    struct group_view *snapshot;
    struct amendment amendment;
    bool made;
    struct error error;
    struct write write;
};

static void amending_free(struct amending *amending)
{
    group_view_release(amending->snapshot);
    buffer_free(&amending->amendment.text);
    buffer_free(&amending->amendment.fields);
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
                                  .if_settled = pg_boolean(amendment->settled_only != NULL),
                                  .node = pg_bigint(call->home->node->id)));
    store_group_row_by_id(request, call->group);
    pg_request_query(request, SQL(read_barrier));
}

static void on_written(void *context, const struct written *written)
{
    struct amending *amending = context;
    struct call *call = amending->call;
    CLEANUP(group_row_clear) struct group_row row = {0};
    call->replay.differs = arena_string(&call->request->arena, amending->amendment.fields.data);
    amending_free(amending);
    if (written->error) {
        call_fail(call, written->error);
        return;
    }
    if (!call_may_see(call, group_row_find(written->reply, &row), &row)) {
        return;
    }
    /* A round has begun since the snapshot. */
    if (PQntuples(pg_result(written->reply, &sql_amend_group)) == 0) {
        group_view_read(call->home, call->group, on_snapshot, call);
        return;
    }
    wait_for_controls(call, &row);
}

static void make(void *context)
{
    struct amending *amending = context;
    const struct group_row *row = &amending->snapshot->row;
    const struct spec *asked = amending->call->request->spec;
    struct spec *spec = amending->snapshot->spec;
    if (memcmp(spec->fingerprint, asked->fingerprint, sizeof spec->fingerprint) != 0) {
        error_set(&amending->error, ERROR_KEY_CONFLICT,
                  "the key \"%s\" belongs to other work, so nothing was changed; `check` shows "
                  "what differs",
                  row->key);
        return;
    }
    spec->concurrency = row->controls.concurrency;
    spec->rate = row->controls.rate;
    amending->made =
        amendment_make(spec, asked, row->state.settled, &amending->amendment, &amending->error);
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
    *amending = (struct amending){call, group_view_hold(snapshot)};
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
