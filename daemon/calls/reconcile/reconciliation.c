#include "calls/reconcile/reconciliation.h"

#include <stdlib.h>

#include "base/memory.h"
#include "store/journal.h"
#include "json/write.h"

enum {
    READ_TIMEOUT_MS = 60000,
    DISCREPANCY_BYTES_MAX = 4 * 1024 * 1024,
};

struct reconciliation *reconciliation_new(struct call *call)
{
    struct reconciliation *reconciliation = memory_zeroed(1, sizeof *reconciliation);
    reconciliation->call = call;
    reconciliation->home = call->home;
    reconciliation->runner = call->runner;
    return reconciliation;
}

static void move_items(struct buffer *out, const char *name, struct buffer *items)
{
    json_begin_array(out, name);
    buffer_add(out, buffer_text(items), items->length);
    json_end_array(out);
    buffer_free(items);
}

void reconciliation_end(struct reconciliation *reconciliation)
{
    CLEANUP(buffer_free) struct buffer out = {0};
    json_begin_object(&out, NULL);
    move_items(&out, "jobs", &reconciliation->jobs);
    move_items(&out, "not_found", &reconciliation->not_found);
    move_items(&out, "unreachable", &reconciliation->unreachable);
    move_items(&out, "discrepancies", &reconciliation->discrepancies);
    json_put_time(&out, "retained_since", reconciliation->retained_since_us);
    json_put_boolean(&out, "truncated", reconciliation->truncated);
    json_end_object(&out);
    if (reconciliation->failed) {
        call_fail(reconciliation->call, &reconciliation->error);
    } else {
        call_succeed(reconciliation->call, &out);
    }
    free(reconciliation->lost);
    free(reconciliation);
}

void reconciliation_fail(struct reconciliation *reconciliation, const struct error *error)
{
    if (!reconciliation->failed) {
        reconciliation->failed = true;
        reconciliation->error = *error;
    }
}

bool reconciliation_goes_on(struct reconciliation *reconciliation)
{
    if (reconciliation->home->closing || !reconciliation->call->answer) {
        struct error error;
        error_set(&error, ERROR_UNAVAILABLE, "the reconciliation was cut short");
        reconciliation_fail(reconciliation, &error);
    }
    return !reconciliation->failed;
}

static bool is_lost(const struct reconciliation *reconciliation, const struct target *target)
{
    for (size_t i = 0; i < reconciliation->lost_count; i++) {
        if (reconciliation->lost[i] == target) {
            return true;
        }
    }
    return false;
}

static void lose(struct reconciliation *reconciliation, const struct target *target,
                 const char *message)
{
    if (is_lost(reconciliation, target)) {
        return;
    }
    reconciliation->lost = memory_resize(reconciliation->lost, reconciliation->lost_count + 1,
                                         sizeof *reconciliation->lost);
    reconciliation->lost[reconciliation->lost_count++] = target;
    json_begin_object(&reconciliation->unreachable, NULL);
    json_put_string(&reconciliation->unreachable, "target", target->name);
    json_put_string(&reconciliation->unreachable, "message", message);
    json_end_object(&reconciliation->unreachable);
}

bool reconciliation_may_ask(struct reconciliation *reconciliation, const struct target *target)
{
    if (!target->configured) {
        lose(reconciliation, target, "it is not in this daemon's configuration");
    }
    return !is_lost(reconciliation, target);
}

void reconciliation_send(struct reconciliation *reconciliation, const struct target *target,
                         struct pg_request *request, pg_done *done, void *context)
{
    pg_request_set_timeout(request, READ_TIMEOUT_MS);
    pg_pool_send(target ? target_reads(target) : reconciliation->home->reads, request, done,
                 context);
}

bool reconciliation_accept(struct reconciliation *reconciliation, const struct target *target,
                           const struct pg_reply *reply)
{
    if (!reconciliation_goes_on(reconciliation) || reply->status == PG_OK) {
        return !reconciliation->failed;
    }
    if (!target || !target->remote) {
        reconciliation_fail(reconciliation, &reply->error);
    } else if (!journal_is_absent(reply)) {
        lose(reconciliation, target, reply->error.message);
    }
    return false;
}

void reconciliation_add_discrepancy(struct reconciliation *reconciliation,
                                    const struct discrepancy *discrepancy)
{
    struct buffer *out = &reconciliation->discrepancies;
    if (out->length > DISCREPANCY_BYTES_MAX) {
        reconciliation->truncated = true;
        return;
    }
    json_begin_object(out, NULL);
    json_put_string(out, "code", discrepancy->code);
    json_put_string(out, "key", discrepancy->key);
    json_put_string(out, "correlation_id", discrepancy->correlation_id);
    json_put_string(out, "target", discrepancy->target);
    json_put_integer_if(out, "job", discrepancy->job != NO_JOB, discrepancy->job);
    json_put_integer(out, "count", discrepancy->count);
    json_put_string(out, "message", discrepancy->message);
    json_end_object(out);
}
