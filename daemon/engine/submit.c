/* `submit`: a new group is stored and, if there is room, run here at once. A key that is taken
 * attaches the caller to its group. */
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/timestamp.h"
#include "engine/adopt.h"
#include "engine/owned.h"
#include "engine/queues.h"
#include "engine/replay.h"
#include "engine/routes.h"
#include "engine/tether.h"
#include "engine/wait.h"
#include "store/accept.h"
#include "store/controls.h"

struct submit {
    struct call *call;
    struct group_row row;
    struct group_row taken; /* of the group that has the key, if another does */
    bool attached;          /* to that group */
    bool judged;            /* it has the same work */
    uint32_t parts;         /* stored so far */
    struct node *reserved;  /* the node whose room it has taken */
    struct loaded *loaded;
    struct write write;
};

typedef void submit_compose(void *context, struct pg_request *request);
typedef void submit_done(void *context, const struct written *written);

static void submit_free(struct submit *submit)
{
    loaded_release(submit->loaded);
    group_row_clear(&submit->row);
    group_row_clear(&submit->taken);
    free(submit);
}

/* A write that went down with its node may have committed, or may yet. The key then decides: the
 * next node's accept waits for that transaction, and at most one of the two stores a group. */
static void fail(struct submit *submit, const struct error *error)
{
    struct call *call = submit->call;
    if (engine_node(call->engine) || call->engine->closing ||
        call->doubted_count == DOUBTED_ACCEPTS_MAX) {
        call_fail(call, error);
    } else {
        call->doubted[call->doubted_count++] = submit->row.id;
        call_begin_again(call);
    }
    submit_free(submit);
}

static bool is_own(const struct call *call, struct id group)
{
    for (uint32_t i = 0; i < call->doubted_count; i++) {
        if (id_equal(call->doubted[i], group)) {
            return true;
        }
    }
    return false;
}

static void announce(struct engine *engine, const struct group_row *row)
{
    engine_publish(
        engine, row,
        (struct group_event){.type = EVENT_ACCEPTED, .at_us = row->accepted_at_us, .round = 1});
}

static void write_next(struct submit *submit, submit_compose *compose, submit_done *done)
{
    const struct node *node = call_node(submit->call);
    if (!node) {
        submit_free(submit);
        return;
    }
    submit->write = (struct write){compose, done, submit};
    writer_add(node->writer, &submit->write);
}

/* A call may wait for hours, and its message may be 64 MiB. */
static void drop_document(struct request *request)
{
    spec_free(request->spec);
    free(request->message);
    request->spec = NULL;
    request->message = NULL;
    request->document = NULL;
}

static int64_t tether_of(const struct submit *submit)
{
    return submit->call->tether ? submit->call->engine->instance : 0;
}

static void describe(struct group_row *row, const struct request *request)
{
    const struct spec *spec = request->spec;
    char id[ID_TEXT_SIZE];
    *row = (struct group_row){
        .id = id_new(),
        .key = memory_string(spec->key),
        .user = memory_string(request->user),
        .mode = memory_string(mode_name(spec->mode)),
        .queue = memory_string(spec->queue),
        .priority = spec->priority,
        .run_at_us = spec->run_at_us,
        .state = {.round = 1, .reason.job = NO_JOB, .winner = NO_JOB},
        .counts = {.total = spec->job_count, .waiting = spec->job_count},
        .controls = {.concurrency = spec->concurrency, .rate = spec->rate},
    };
    row->correlation_id =
        memory_string(spec->correlation_id ? spec->correlation_id : id_format(row->id, id));
    memcpy(row->fingerprint, spec->fingerprint, sizeof row->fingerprint);
}

static void store_new(struct submit *submit);

static void compose_attach(void *context, struct pg_request *request)
{
    const struct submit *submit = context;
    const struct request *asked = submit->call->request;
    const struct group_row *same = submit->judged ? &submit->taken : &submit->row;
    store_attach(request, asked, same->fingerprint, tether_of(submit));
    store_group_row_by_key(request, asked->key);
    store_read_barrier(request);
    if (submit->parts > 0) {
        store_forget_parts(request, submit->row.id);
    }
}

static void on_attached(void *context, const struct written *written);

static void join_taken(struct submit *submit)
{
    struct call *call = submit->call;
    struct group_row *row = &submit->taken;
    /* Its fingerprint is of an older version, or its accept came between the two statements. */
    if (!submit->attached && !row->erased) {
        write_next(submit, compose_attach, on_attached);
        return;
    }
    const char *id = call->request->spec->correlation_id;
    call->id_unrecorded |= row->erased && id && strcmp(id, row->correlation_id) != 0;
    drop_document(call->request);
    call->replayed = !is_own(call, row->id);
    if (!call->replayed) {
        announce(call->engine, row);
    }
    wait_for_row(call, row);
    submit_free(submit);
}

static void on_judged(void *context, enum likeness likeness, const struct error *error)
{
    struct submit *submit = context;
    submit->judged = likeness == LIKENESS_SAME;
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
    bool found = group_row_read(written->results[1], 0, row);
    submit->judged &= found && id_equal(row->id, before);
    submit->attached = PQntuples(written->results[0]) > 0;
    struct row columns = row_at(written->results[0], 0);
    call->id_unrecorded = submit->attached && row_boolean(&columns);
    if (!found && call->request->refusal) {
        call_refuse(call, ERROR_INVALID, "%s", call->request->refusal);
        submit_free(submit);
    } else if (!found) {
        call->differs = call->further_targets = NULL;
        store_new(submit);
    } else if (!call_may_reach(call, true, row)) {
        submit_free(submit);
    } else if (submit->judged) {
        join_taken(submit);
    } else {
        replay_judge(call, row, on_judged, submit);
    }
}

/* The last step for a new group. */
static void start(struct submit *submit)
{
    struct call *call = submit->call;
    struct node *node = call->engine->node;
    const struct group_row *row = &submit->row;
    if (submit->loaded) {
        owned_start(submit->loaded);
        wait_for_loaded(call, submit->loaded);
    } else {
        bool due = row->controls.start_at_us <= row->accepted_at_us;
        int64_t stop_us = row->controls.deadline_at_us;
        int64_t start_us = due ? stop_us : row->controls.start_at_us;
        adoption_expect(node->adoption, (struct pending_work){due, start_us});
        adoption_expect(node->adoption, (struct pending_work){false, stop_us});
        wait_for_row(call, &submit->row);
    }
    submit_free(submit);
}

static void compose_heed(void *context, struct pg_request *request)
{
    const struct submit *submit = context;
    store_heed_signals(request, submit->call->group, submit->call->engine->node->id);
    store_group_row_by_id(request, submit->call->group);
}

static void on_heeded(void *context, const struct written *written)
{
    struct submit *submit = context;
    struct node *node = engine_node(submit->call->engine);
    CLEANUP(group_row_clear) struct group_row row = {0};
    if (written->error && node) {
        writer_add_later(node->writer, &submit->write);
    } else if (written->error) {
        /* The group is stored, and whoever adopts it looks for its signals. */
        wait_for_stored(submit->call);
        submit_free(submit);
    } else {
        if (group_row_read(written->results[1], 0, &row)) {
            owned_take_controls(node, &row);
            group_row_take_controls(&submit->row, &row);
        }
        start(submit);
    }
}

static void unreserve(struct submit *submit)
{
    if (submit->reserved) {
        submit->reserved->accepting--;
        submit->reserved = NULL;
    }
}

static void compose_accept(void *context, struct pg_request *request)
{
    struct submit *submit = context;
    const struct engine *engine = submit->call->engine;
    struct node *node = engine->node;
    struct group_row *row = &submit->row;
    bool due = row->run_at_us <= timestamp_now_us();
    bool fits = !loaded_is_big(submit->call->request->document_length, row->counts.total) ||
                !owned_memory_is_full(engine);
    bool is_served = routes_serve(engine, submit->call->request->spec);
    unreserve(submit);
    if (due && fits && is_served && !engine->stop && queues_let_in(node, row->queue) &&
        adoption_has_room(node->adoption)) {
        submit->reserved = node;
        node->accepting++;
    }
    row->owner = submit->reserved ? node->id : 0;
    store_accept(writer_share(node->writer, SHARED_ACCEPTS), row, submit->call->request,
                 tether_of(submit));
    if (due && (!is_served || queues_state(engine, row->queue).elsewhere)) {
        store_wake_peers(request);
    }
}

static void own(struct submit *submit, struct node *node)
{
    struct request *request = submit->call->request;
    struct loaded *loaded = loaded_new(node->engine, &submit->row);
    loaded->spec = request->spec;
    request->spec = NULL;
    loaded->spec->correlation_id = arena_string(&loaded->spec->arena, loaded->row.correlation_id);
    loaded->group = group_new(loaded->spec, &loaded->row.state);
    owned_add(node, loaded);
    submit->loaded = loaded;
}

static void on_accepted(void *context, const struct written *written)
{
    struct submit *submit = context;
    struct call *call = submit->call;
    struct group_row *row = &submit->row;
    unreserve(submit);
    if (written->error) {
        fail(submit, written->error);
        return;
    }
    if (!accepted_read(written->results[0], row)) {
        write_next(submit, compose_attach, on_attached);
        return;
    }
    call->group = row->id;
    call->round = 1;
    announce(call->engine, row);
    bool listens = call->request->spec->signal_count > 0;
    if (row->owner != 0) {
        own(submit, call->engine->node);
    }
    drop_document(call->request);
    if (listens) {
        write_next(submit, compose_heed, on_heeded);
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
    pg_pool_send(submit->call->engine->reads, request, on_part, submit);
}

void submit_begin(struct call *call)
{
    struct request *request = call->request;
    if (call->engine->stop) {
        struct error error = engine_unavailable(call->engine);
        call_fail(call, &error);
        return;
    }
    struct submit *submit = memory_zeroed(1, sizeof *submit);
    submit->call = call;
    describe(&submit->row, request);
    if (call->doubted_count == 0) {
        request->key = arena_string(&request->arena, request->spec->key);
        wait_start_clock(call);
        if (request->abort_on_disconnect) {
            tether_join(call);
        }
    }
    if (request->refusal || request->document_length > DOCUMENT_INLINE_MAX ||
        owned_find(call->engine->node, request->key)) {
        write_next(submit, compose_attach, on_attached);
    } else {
        store_new(submit);
    }
}
