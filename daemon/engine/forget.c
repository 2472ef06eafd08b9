/* `forget`: does to one group now what the pruner does to an expired one, and keeps its key. Every
 * step can be repeated, and once the first has committed the pruner finishes what is left. */
#include <stdlib.h>

#include "base/log.h"
#include "base/memory.h"
#include "engine/refresh.h"
#include "engine/report.h"
#include "engine/target.h"
#include "protocol/fingerprint.h"
#include "store/journal.h"
#include "store/retention.h"
#include "json/read.h"

enum {
    STEP_TIMEOUT_MS = 60000
};

struct forgetting {
    struct call *call;
    struct head head;
    struct arena arena;
    struct json_cursor targets; /* those that are still to be visited */
    struct target *target;      /* the one that is; NULL for the home, which comes last */
    struct error trouble;       /* of the first target that was missed; or an empty message */
};

static void forgetting_free(struct forgetting *forgetting)
{
    head_clear(&forgetting->head);
    arena_free(&forgetting->arena);
    free(forgetting);
}

static void answer(struct forgetting *forgetting)
{
    if (forgetting->trouble.message[0]) {
        call_fail(forgetting->call, &forgetting->trouble);
    } else {
        report_send_stored(forgetting->call, &forgetting->head);
    }
    forgetting_free(forgetting);
}

static void on_head_pruned(void *context, const struct pg_reply *reply)
{
    struct forgetting *forgetting = context;
    call_check(forgetting->call, reply) ? answer(forgetting) : forgetting_free(forgetting);
}

/* While a target may have rows left, the head stays for the pruner to find. */
static void finish(struct forgetting *forgetting)
{
    if (forgetting->trouble.message[0]) {
        answer(forgetting);
        return;
    }
    struct doomed_list list = {0};
    doomed_add(&list, forgetting->head.id, true);
    struct pg_request *request = pg_request_new();
    store_take_pruning_turn(request);
    store_prune_heads(request, &list);
    pg_request_set_timeout(request, STEP_TIMEOUT_MS);
    pg_pool_send(forgetting->call->engine->reads, request, on_head_pruned, forgetting);
}

static void miss_target(struct forgetting *forgetting, const char *why)
{
    if (!forgetting->trouble.message[0]) {
        error_set(&forgetting->trouble, ERROR_UNAVAILABLE,
                  "the group is erased except on the target \"%s\" and any other that is out of "
                  "reach; forget it again to finish: %s",
                  forgetting->target->name, why);
    }
}

static void erase_batch(struct forgetting *forgetting);

static void visit_next(struct forgetting *forgetting)
{
    for (struct json name; json_next_item(&forgetting->targets, &name);) {
        forgetting->target =
            target_named(forgetting->call->engine, json_string(name, &forgetting->arena));
        if (!forgetting->target->configured) {
            miss_target(forgetting, "it is not in this daemon's configuration");
        } else if (forgetting->target->remote) {
            erase_batch(forgetting);
            return;
        }
    }
    forgetting->target = NULL;
    erase_batch(forgetting);
}

static void on_batch(void *context, const struct pg_reply *reply)
{
    struct forgetting *forgetting = context;
    if (forgetting->target && reply->status != PG_OK && !forgetting->call->engine->closing) {
        if (!journal_is_absent(reply)) {
            miss_target(forgetting, reply->error.message);
        }
        visit_next(forgetting);
        return;
    }
    if (!call_check(forgetting->call, reply)) {
        forgetting_free(forgetting);
        return;
    }
    struct row more = row_at(reply->results[reply->count - 1], 0);
    if (row_boolean(&more)) {
        erase_batch(forgetting);
    } else if (forgetting->target) {
        visit_next(forgetting);
    } else {
        finish(forgetting);
    }
}

static void erase_batch(struct forgetting *forgetting)
{
    const struct target *target = forgetting->target;
    struct doomed_list list = {0};
    doomed_add(&list, forgetting->head.id, true);
    struct pg_request *request = pg_request_new();
    store_take_pruning_turn(request);
    store_prune_rows(request, !target, &list, (struct id){0});
    pg_request_set_timeout(request, STEP_TIMEOUT_MS);
    pg_pool_send(target ? target->admin : forgetting->call->engine->reads, request, on_batch,
                 forgetting);
}

static void on_marked(void *context, const struct pg_reply *reply)
{
    struct call *call = context;
    CLEANUP(head_clear) struct head head = {0};
    if (!call_check(call, reply)) {
        return;
    }
    /* A retry came first, or the key has gone or is another group's by now. */
    if (!head_read(reply->results[reply->count - 1], 0, &head) || !head.erased ||
        !id_equal(head.id, call->group)) {
        forget_begin(call);
        return;
    }
    const struct log_field fields[] = {{"key", head.key}, {"user", call->request->user}};
    log_event(LOG_LEVEL_INFO, "forgotten", fields, COUNT_OF(fields));
    struct forgetting *forgetting = memory_zeroed(1, sizeof *forgetting);
    *forgetting = (struct forgetting){call, head, .targets = json_open(json_trusted(head.targets))};
    head = (struct head){0};
    visit_next(forgetting);
}

static void on_refreshed(void *context, const struct error *error)
{
    struct call *call = context;
    if (error) {
        call_fail(call, error);
    } else if (call_node(call)) {
        forget_begin(call);
    }
}

static void on_head(void *context, const struct pg_reply *reply)
{
    struct call *call = context;
    CLEANUP(head_clear) struct head head = {0};
    if (!call_check(call, reply) ||
        !call_may_reach(call, head_read(reply->results[0], 0, &head), &head)) {
        return;
    }
    if (!head.standing.settled) {
        call_refuse(call, ERROR_WRONG_STATE,
                    "the group has not settled; wait for it or abort it, then forget it");
    } else if (head.counts.unknown > 0) {
        call_refuse(call, ERROR_WRONG_STATE,
                    "the effect of some job is unknown; resolve it, then forget the group");
    } else if (head.fingerprint[0] < FINGERPRINT_VERSION) {
        refresh_fingerprint(call->engine, head.id, on_refreshed, call);
    } else {
        struct pg_request *request = pg_request_new();
        call->group = head.id;
        store_take_pruning_turn(request);
        store_mark_forgotten(request, head.id, call->request->admin);
        store_head_by_key(request, head.key);
        call_read(call, request, on_marked);
    }
}

void forget_begin(struct call *call)
{
    struct pg_request *request = pg_request_new();
    store_head_by_key(request, call->request->key);
    call_read(call, request, on_head);
}
