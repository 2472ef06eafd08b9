/* `forget`: does to one group now what the pruner does to an expired one, and keeps its key. Every
 * step can be repeated, and once the first has committed the pruner finishes what is left. */
#include <stdlib.h>

#include "base/log.h"
#include "base/memory.h"
#include "calls/methods.h"
#include "calls/report/report.h"
#include "home/rehash.h"
#include "protocol/fingerprint.h"
#include "runner/target.h"
#include "store/journal.h"
#include "store/retention.h"

enum {
    MIGRATION_POLL_MS = 50,
};

struct forgetting {
    struct call *call;
    struct group_row row;
    uint32_t next;         /* among the runner's targets */
    struct target *target; /* the one that is being visited; NULL for the home, which comes last */
    bool *named;           /* by target number: whether the group ran there */
    uint32_t target_count;
    bool everywhere;     /* one of those is unknown, and may have another name by now */
    bool was_migrating;  /* when the last batch was sent to the target */
    struct error missed; /* of the first target that was missed; or an empty message */
};

static void forgetting_free(struct forgetting *forgetting)
{
    group_row_clear(&forgetting->row);
    free(forgetting->named);
    free(forgetting);
}

static void answer(struct forgetting *forgetting)
{
    if (forgetting->missed.message[0]) {
        call_fail(forgetting->call, &forgetting->missed);
    } else {
        report_send_stored(forgetting->call, &forgetting->row);
    }
    forgetting_free(forgetting);
}

static void on_row_pruned(void *context, const struct pg_reply *reply)
{
    struct forgetting *forgetting = context;
    if (call_check(forgetting->call, reply)) {
        answer(forgetting);
    } else {
        forgetting_free(forgetting);
    }
}

/* While a target may have rows left, the row stays for the pruner to find. */
static void finish(struct forgetting *forgetting)
{
    if (forgetting->missed.message[0]) {
        answer(forgetting);
        return;
    }
    struct prune_list list = {0};
    prune_list_add(&list, forgetting->row.id, true);
    struct pg_request *request = pruning_request_new();
    store_prune_group_rows(request, &list);
    pg_pool_send(forgetting->call->home->reads, request, on_row_pruned, forgetting);
}

static void miss_target(struct forgetting *forgetting, const char *name, const char *why)
{
    if (!forgetting->missed.message[0]) {
        error_set(&forgetting->missed, ERROR_UNAVAILABLE,
                  "the group is erased except on the target \"%s\" and any other that is out of "
                  "reach; to finish, forget it again on a daemon that reaches them: %s",
                  name, why);
    }
}

static void erase_batch(void *context);

static void visit_next(struct forgetting *forgetting)
{
    forgetting->target = NULL;
    while (!forgetting->target && forgetting->next < forgetting->target_count) {
        struct target *target = target_at(forgetting->call->runner, forgetting->next++);
        if (target->configured && target->remote &&
            (forgetting->named[target->number] || forgetting->everywhere)) {
            forgetting->target = target;
        }
    }
    erase_batch(forgetting);
}

static void on_target_failed(struct forgetting *forgetting, const struct pg_reply *reply)
{
    struct target *target = forgetting->target;
    if (journal_is_outdated(reply)) {
        target_wake(target);
        if (target->migrating || forgetting->was_migrating) {
            home_defer(forgetting->call->home, MIGRATION_POLL_MS, erase_batch, forgetting);
            return;
        }
    }
    if (!journal_is_absent(reply)) {
        miss_target(forgetting, target->name, reply->error.message);
    }
    visit_next(forgetting);
}

static void on_batch(void *context, const struct pg_reply *reply)
{
    struct forgetting *forgetting = context;
    if (forgetting->target && reply->status != PG_OK && !forgetting->call->home->closing) {
        on_target_failed(forgetting, reply);
        return;
    }
    if (!call_check(forgetting->call, reply)) {
        forgetting_free(forgetting);
        return;
    }
    if (pruning_has_more(reply)) {
        erase_batch(forgetting);
    } else if (forgetting->target) {
        visit_next(forgetting);
    } else {
        finish(forgetting);
    }
}

static void erase_batch(void *context)
{
    struct forgetting *forgetting = context;
    const struct target *target = forgetting->target;
    if (forgetting->call->home->closing) {
        call_drop(forgetting->call);
        forgetting_free(forgetting);
        return;
    }
    forgetting->was_migrating = target && target->migrating;
    struct prune_list list = {0};
    prune_list_add(&list, forgetting->row.id, true);
    struct pg_request *request = pruning_request_new();
    store_prune_rows(request, !target, &list, forgetting->call->home->installation);
    pg_pool_send(target ? target_reads(target) : forgetting->call->home->reads, request, on_batch,
                 forgetting);
}

static void choose_targets(struct forgetting *forgetting)
{
    const struct runner *runner = forgetting->call->runner;
    forgetting->target_count = target_count(runner);
    forgetting->named = memory_zeroed(target_count(runner), sizeof *forgetting->named);
    for (size_t i = 0; i < forgetting->row.targets.count; i++) {
        const char *name = forgetting->row.targets.names[i];
        const struct target *target = target_find(runner, name);
        if (target && target->configured) {
            forgetting->named[target->number] = true;
        } else {
            forgetting->everywhere = true;
            miss_target(forgetting, name, "it is not in this daemon's configuration");
        }
    }
}

static void on_marked(void *context, const struct pg_reply *reply)
{
    struct call *call = context;
    CLEANUP(group_row_clear) struct group_row row = {0};
    if (!call_check(call, reply)) {
        return;
    }
    /* A retry came first, or the key has gone or is another group's by now. */
    if (!group_row_find(reply, &row) || !row.erased || !id_equal(row.id, call->group)) {
        forget_begin(call);
        return;
    }
    const struct log_field fields[] = {{"key", row.key}, {"user", call->request->user}};
    log_event(LOG_LEVEL_INFO, "forgotten", fields, COUNT_OF(fields));
    struct forgetting *forgetting = memory_zeroed(1, sizeof *forgetting);
    *forgetting = (struct forgetting){call, row};
    row = (struct group_row){0};
    choose_targets(forgetting);
    visit_next(forgetting);
}

static void mark(struct call *call)
{
    struct pg_request *request = pruning_request_new();
    pg_request_query(request, SQL(mark_forgotten, .group = pg_id(call->group)));
    pg_request_query(request, SQL(forget_requests, .group = pg_id(call->group),
                                  .admin = pg_boolean(call->request->admin)));
    store_group_row_by_key(request, call->request->key);
    call_read(call, request, on_marked);
}

static void on_rehashed(void *context, const struct error *error)
{
    struct call *call = context;
    if (error) {
        call_fail(call, error);
    } else if (call_node(call)) {
        mark(call);
    }
}

static void on_found(struct call *call, struct group_row *row, const struct pg_reply *reply)
{
    (void)reply;
    call->group = row->id;
    if (!row->state.settled) {
        call_refuse(call, ERROR_WRONG_STATE,
                    "the group has not settled; wait for it or abort it, then forget it");
    } else if (row->counts.unknown > 0) {
        call_refuse(call, ERROR_WRONG_STATE,
                    "the effect of some job is unknown; resolve it, then forget the group");
    } else if (row->state.holds_sequence) {
        call_refuse(call, ERROR_WRONG_STATE,
                    "the group holds the sequence \"%s\"; retry it, or pass over it with a resume "
                    "of that sequence and its key, then forget it",
                    row->sequence);
    } else if (row->fingerprint[0] < FINGERPRINT_VERSION) {
        rehash_fingerprint(call->home, row->id, on_rehashed, call);
    } else {
        mark(call);
    }
}

void forget_begin(struct call *call)
{
    call_look_up(call, call_look_up_request(call), on_found);
}
