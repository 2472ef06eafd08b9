#include "engine/inquest.h"

#include <stdlib.h>

#include "base/memory.h"
#include "store/journal.h"
#include "json/write.h"

enum {
    READ_TIMEOUT_MS = 60000,
    DISCREPANCY_BYTES_MAX = 4 * 1024 * 1024,
};

struct inquest *inquest_new(struct call *call)
{
    struct inquest *inquest = memory_zeroed(1, sizeof *inquest);
    inquest->call = call;
    inquest->engine = call->engine;
    return inquest;
}

static void move_items(struct buffer *out, const char *name, struct buffer *items)
{
    json_begin_array(out, name);
    buffer_add(out, buffer_text(items), items->length);
    json_end_array(out);
    buffer_free(items);
}

void inquest_end(struct inquest *inquest)
{
    CLEANUP(buffer_free) struct buffer out = {0};
    json_begin_object(&out, NULL);
    move_items(&out, "jobs", &inquest->jobs);
    move_items(&out, "not_found", &inquest->not_found);
    move_items(&out, "unreachable", &inquest->unreachable);
    move_items(&out, "discrepancies", &inquest->discrepancies);
    json_put_time(&out, "retained_since", inquest->retained_since_us);
    json_put_boolean(&out, "truncated", inquest->truncated);
    json_end_object(&out);
    if (inquest->failed) {
        call_fail(inquest->call, &inquest->error);
    } else {
        call_succeed(inquest->call, &out);
    }
    free(inquest->lost);
    free(inquest);
}

void inquest_fail(struct inquest *inquest, const struct error *error)
{
    if (!inquest->failed) {
        inquest->failed = true;
        inquest->error = *error;
    }
}

bool inquest_goes_on(struct inquest *inquest)
{
    if (inquest->engine->closing || !inquest->call->answer) {
        struct error error;
        error_set(&error, ERROR_UNAVAILABLE, "the reconciliation was cut short");
        inquest_fail(inquest, &error);
    }
    return !inquest->failed;
}

static bool is_lost(const struct inquest *inquest, const struct target *target)
{
    for (size_t i = 0; i < inquest->lost_count; i++) {
        if (inquest->lost[i] == target) {
            return true;
        }
    }
    return false;
}

static void lose(struct inquest *inquest, const struct target *target, const char *message)
{
    if (is_lost(inquest, target)) {
        return;
    }
    inquest->lost = memory_resize(inquest->lost, inquest->lost_count + 1, sizeof *inquest->lost);
    inquest->lost[inquest->lost_count++] = target;
    json_begin_object(&inquest->unreachable, NULL);
    json_put_string(&inquest->unreachable, "target", target->name);
    json_put_string(&inquest->unreachable, "message", message);
    json_end_object(&inquest->unreachable);
}

bool inquest_may_ask(struct inquest *inquest, const struct target *target)
{
    if (!target->configured) {
        lose(inquest, target, "it is not in this daemon's configuration");
    }
    return !is_lost(inquest, target);
}

void inquest_send(struct inquest *inquest, const struct target *target, struct pg_request *request,
                  pg_done *done, void *context)
{
    pg_request_set_timeout(request, READ_TIMEOUT_MS);
    pg_pool_send(target && target->remote ? target->admin : inquest->engine->reads, request, done,
                 context);
}

bool inquest_accept(struct inquest *inquest, const struct target *target,
                    const struct pg_reply *reply)
{
    if (!inquest_goes_on(inquest) || reply->status == PG_OK) {
        return !inquest->failed;
    }
    if (!target || !target->remote) {
        inquest_fail(inquest, &reply->error);
    } else if (!journal_is_absent(reply)) {
        lose(inquest, target, reply->error.message);
    }
    return false;
}

void inquest_add_discrepancy(struct inquest *inquest, const struct discrepancy *discrepancy)
{
    struct buffer *out = &inquest->discrepancies;
    if (out->length > DISCREPANCY_BYTES_MAX) {
        inquest->truncated = true;
        return;
    }
    json_begin_object(out, NULL);
    json_put_string(out, "code", discrepancy->code);
    json_put_string(out, "key", discrepancy->key);
    json_put_string(out, "correlation_id", discrepancy->correlation_id);
    json_put_string(out, "target", discrepancy->target);
    if (discrepancy->job == NO_JOB) {
        json_put_null(out, "job");
    } else {
        json_put_integer(out, "job", discrepancy->job);
    }
    json_put_integer(out, "count", discrepancy->count);
    json_put_string(out, "message", discrepancy->message);
    json_end_object(out);
}
