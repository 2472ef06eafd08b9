/* `submit`: a new group is stored and, if there is room, run here at once. A key that is taken
 * attaches the caller to its group.
 *
 * A new group goes through submit_begin, store_new, compose_accept, on_accepted and start. A key
 * that may be taken goes through compose_attach, on_attached, on_judged and join_taken. */
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/timestamp.h"
#include "calls/disconnect_guard.h"
#include "calls/methods.h"
#include "calls/replay.h"
#include "calls/wait.h"
#include "home/publish.h"
#include "runner/adoption.h"
#include "runner/ownership.h"
#include "store/accept.h"
#include "store/controls.h"
#include "store/notifications.h"

enum {
    UNANSWERED_ACCEPTS_MAX = 3
};

/* The ids under which a call's accepts went unanswered. A group with one of them is the call's own,
 * and no replay. */
struct unanswered_accepts {
    struct id ids[UNANSWERED_ACCEPTS_MAX];
    uint32_t count;
};

struct submit {
    struct call *call;
    struct group_row row;
    struct group_row taken; /* of the group that has the key, if another does */
    bool attached;          /* the home has noted this submit as a replay of `taken` */
    bool same_work;         /* `taken` is known to be the same work as this submit */
    uint32_t parts;         /* how many parts of a long document are stored so far */
    struct error *refusal;  /* why it cannot wait for its `after`, unless it is a replay */
    struct admitted room;   /* that this node keeps to run the new group, while it does */
    struct group_view *view;
    struct write write;
};

static void submit_free(struct submit *submit)
{
    group_view_release(submit->view);
    group_row_clear(&submit->row);
    group_row_clear(&submit->taken);
    free(submit);
}

/* A write that went down with its node may have committed, or may yet. The key then decides: the
 * next node's accept waits for that transaction, and at most one of the two stores a group. */
static void fail(struct submit *submit, const struct error *error)
{
    struct call *call = submit->call;
    if (home_node(call->home) || call->home->closing ||
        (call->unanswered && call->unanswered->count == UNANSWERED_ACCEPTS_MAX)) {
        call_fail(call, error);
    } else {
        if (!call->unanswered) {
            call->unanswered = arena_array(&call->request->arena, 1, sizeof *call->unanswered);
        }
        call->unanswered->ids[call->unanswered->count++] = submit->row.id;
        call_enqueue(call);
    }
    submit_free(submit);
}

static bool is_own(const struct call *call, struct id group)
{
    for (uint32_t i = 0; call->unanswered && i < call->unanswered->count; i++) {
        if (id_equal(call->unanswered->ids[i], group)) {
            return true;
        }
    }
    return false;
}

static void announce(struct home *home, const struct group_row *row)
{
    home_publish(
        home, row,
        (struct group_event){.type = EVENT_ACCEPTED, .at_us = row->accepted_at_us, .round = 1});
}

static void write_next(struct submit *submit, write_compose *compose, write_done *done)
{
    const struct node *node = call_node(submit->call);
    if (!node) {
        submit_free(submit);
        return;
    }
    const struct spec *spec = submit->call->request->spec;
    submit->write = (struct write){compose, done, submit};
    writer_add(node->writer, &submit->write);
    /* Its statements would go ahead of those that accept the groups before it. */
    submit->write.alone = spec && spec->after_count > 0;
}

/* Frees the document early: a call may wait for hours, and its message may be 64 MiB. */
static void drop_document(struct request *request)
{
    spec_free(request->spec);
    free(request->message);
    request->spec = NULL;
    request->message = NULL;
    request->document = NULL;
}

static int64_t guard_of(const struct submit *submit)
{
    return submit->call->guard ? submit->call->home->instance : 0;
}

static void store_new(struct submit *submit);

static void compose_attach(void *context, struct pg_request *request)
{
    const struct submit *submit = context;
    const struct request *asked = submit->call->request;
    const struct group_row *same = submit->same_work ? &submit->taken : &submit->row;
    store_attach(request, asked, same->fingerprint, guard_of(submit));
    store_group_row_by_key(request, asked->key);
    pg_request_query(request, SQL(read_barrier));
    if (submit->parts > 0) {
        pg_request_query(request, SQL(delete_parts, .group = pg_id(submit->row.id)));
    }
}

static void on_attached(void *context, const struct written *written);

static void join_taken(struct submit *submit)
{
    struct call *call = submit->call;
    struct group_row *row = &submit->taken;
    /* Attaching missed the group if its fingerprint is of an older version, or if it was stored
     * between compose_attach's first two statements. */
    if (!submit->attached && !row->erased) {
        write_next(submit, compose_attach, on_attached);
        return;
    }
    const char *id = call->request->spec->correlation_id;
    call->replay.id_unrecorded |= row->erased && id && strcmp(id, row->correlation_id) != 0;
    drop_document(call->request);
    call->replay.replayed = !is_own(call, row->id);
    if (!call->replay.replayed) {
        announce(call->home, row);
    }
    wait_for_row(call, row);
    submit_free(submit);
}

static void on_judged(void *context, enum likeness likeness, const struct error *error)
{
    struct submit *submit = context;
    submit->same_work = likeness == LIKENESS_SAME;
    if (likeness == LIKENESS_SAME) {
        join_taken(submit);
    } else if (likeness == LIKENESS_GONE) {
        write_next(submit, compose_attach, on_attached);
    } else {
        call_fail(submit->call, error);
        submit_free(submit);
    }
}

static void on_attached(void *context, const struct written *written)
{
    struct submit *submit = context;
    struct call *call = submit->call;
    struct group_row *row = &submit->taken;
    struct id before = row->id;
    if (written->error) {
        fail(submit, written->error);
        return;
    }
    submit->parts = 0;
    group_row_clear(row);
    bool found = group_row_find(written->reply, row);
    submit->same_work &= found && id_equal(row->id, before);
    submit->attached = PQntuples(pg_result(written->reply, &sql_attach_to_group)) > 0;
    struct pg_row columns = pg_first_row(written->reply, &sql_attach_to_group);
    call->replay.id_unrecorded = submit->attached && pg_read_boolean(&columns, "id_unrecorded");
    if (!found && submit->refusal) {
        call_fail(call, submit->refusal);
        submit_free(submit);
    } else if (!found && call->request->refusal) {
        call_refuse(call, ERROR_INVALID, "%s", call->request->refusal);
        submit_free(submit);
    } else if (!found) {
        call->replay.differs = call->replay.further_targets = NULL;
        store_new(submit);
    } else if (!call_may_see(call, true, row)) {
        submit_free(submit);
    } else if (submit->same_work) {
        join_taken(submit);
    } else {
        replay_judge(call, row, on_judged, submit);
    }
}

/* Runs the stored group if this node owns it. The call waits. */
static void start(struct submit *submit)
{
    struct call *call = submit->call;
    if (submit->view) {
        ownership_start(submit->view);
        wait_for_view(call, submit->view);
    } else {
        wait_for_row(call, &submit->row);
    }
    submit_free(submit);
}

static void compose_signal_check(void *context, struct pg_request *request)
{
    const struct submit *submit = context;
    pg_request_query(request, SQL(apply_signals, .group = pg_id(submit->call->group),
                                  .node = pg_bigint(submit->call->home->node->id)));
    store_group_row_by_id(request, submit->call->group);
}

static void on_signals_checked(void *context, const struct written *written)
{
    struct submit *submit = context;
    struct node *node = home_node(submit->call->home);
    CLEANUP(group_row_clear) struct group_row row = {0};
    if (written->error && node) {
        writer_add_later(node->writer, &submit->write);
    } else if (written->error) {
        /* The group is stored, and whoever adopts it looks for its signals. */
        wait_for_stored(submit->call);
        submit_free(submit);
    } else {
        if (group_row_find(written->reply, &row)) {
            ownership_take_controls(submit->call->runner, &row);
            group_row_take_controls(&submit->row, &row);
        }
        if (!submit->view && submit->row.controls.abort != REASON_NONE) {
            adoption_hurry(submit->call->runner);
        }
        start(submit);
    }
}

static void compose_on_terms(struct submit *submit, struct pg_request *request)
{
    const struct call *call = submit->call;
    const struct accept_terms *terms = call->terms;
    if (terms) {
        terms->before(terms->context, request);
    } else {
        pg_request_query(request, SQL(clear_accept));
    }
    store_cleared_accept(request, &submit->row, call->request, guard_of(submit));
    if (terms) {
        terms->after(terms->context, request, submit->row.id);
    }
}

static void compose_accept(void *context, struct pg_request *request)
{
    struct submit *submit = context;
    const struct call *call = submit->call;
    const struct spec *spec = call->request->spec;
    const struct node *node = call->home->node;
    struct group_row *row = &submit->row;
    bool needs_peer = false;
    adoption_unreserve(call->runner, &submit->room);
    bool owns = spec->after_count == 0 &&
                adoption_reserve(call->runner, spec, call->request->document_length, &submit->room,
                                 &needs_peer);
    row->owner = owns ? node->id : 0;
    writer_touch_sequence(node->writer, row->sequence);
    if (call->terms || spec->after_count > 0) {
        compose_on_terms(submit, request);
    } else {
        store_accept(writer_share(node->writer, SHARED_ACCEPTS), row, call->request,
                     guard_of(submit));
    }
    if (needs_peer) {
        pg_request_query(request, SQL(wake_peers));
    }
}

static void on_not_accepted(struct submit *submit, const struct pg_reply *reply)
{
    struct request *request = submit->call->request;
    struct error error;
    if (submit->call->terms) {
        call_refuse(submit->call, ERROR_WRONG_STATE, "the group was not accepted");
        submit_free(submit);
        return;
    }
    if (request->spec->after_count > 0 && !accept_read_waits(reply, &error)) {
        submit->refusal = arena_array(&request->arena, 1, sizeof error);
        *submit->refusal = error;
    }
    write_next(submit, compose_attach, on_attached);
}

static void on_accepted(void *context, const struct written *written)
{
    struct submit *submit = context;
    struct call *call = submit->call;
    struct group_row *row = &submit->row;
    adoption_unreserve(call->runner, &submit->room);
    if (written->error) {
        fail(submit, written->error);
        return;
    }
    if (call->terms) {
        call->terms->stored(call->terms->context, written->reply);
    }
    if (!accepted_read(written->reply, row)) {
        on_not_accepted(submit, written->reply);
        return;
    }
    if (call->request->spec->after_count > 0) {
        group_row_clear(row);
        group_row_find(written->reply, row);
    }
    call->group = row->id;
    call->round = 1;
    announce(call->home, row);
    bool listens = call->request->spec->signal_count > 0;
    if (row->owner != 0) {
        submit->view = ownership_accept(call->runner, row, call->request->spec);
        call->request->spec = NULL;
    } else {
        adoption_leave_out(call->runner, call->request->spec, row);
    }
    drop_document(call->request);
    if (listens) {
        write_next(submit, compose_signal_check, on_signals_checked);
    } else {
        start(submit);
    }
}

static void on_part(void *context, const struct pg_reply *reply)
{
    struct submit *submit = context;
    if (!call_check(submit->call, reply)) {
        submit_free(submit);
        return;
    }
    submit->parts++;
    store_new(submit);
}

static void store_new(struct submit *submit)
{
    const struct request *asked = submit->call->request;
    if (asked->document_length <= DOCUMENT_INLINE_MAX ||
        (size_t)submit->parts * DOCUMENT_PART_SIZE >= asked->document_length) {
        write_next(submit, compose_accept, on_accepted);
        return;
    }
    struct pg_request *request = pg_request_new();
    store_part(request, submit->row.id, asked, submit->parts);
    pg_pool_send(submit->call->home->reads, request, on_part, submit);
}

void submit_begin(struct call *call)
{
    struct request *request = call->request;
    if (!home_takes_groups(call->home)) {
        call_unavailable(call);
        return;
    }
    struct submit *submit = memory_zeroed(1, sizeof *submit);
    submit->call = call;
    accept_init_row(&submit->row, request);
    if (!call->unanswered) {
        request->key = arena_string(&request->arena, request->spec->key);
        wait_start_clock(call);
        if (request->abort_on_disconnect) {
            disconnect_guard_join(call);
        }
    }
    if (!call->terms && (request->refusal || request->document_length > DOCUMENT_INLINE_MAX ||
                         ownership_find(call->runner, request->key))) {
        write_next(submit, compose_attach, on_attached);
    } else {
        store_new(submit);
    }
}
