/* Finds the group that a call names by its key. */
#include "base/backoff.h"
#include "base/memory.h"
#include "base/timestamp.h"
#include "calls/call.h"
#include "store/inbox.h"

enum {
    FILED_PATIENCE_MS = 5000,
    FILED_GRACE_MS = 500, /* however short its timeout is */
    FILED_PAUSE_FIRST_MS = 2,
    FILED_PAUSE_MAX_MS = 250,
};

struct pg_request *call_look_up_request(const struct call *call)
{
    struct pg_request *request = pg_request_new();
    store_group_row_by_key(request, call->request->key);
    return request;
}

static bool may_see_role(const struct call *call, const char *role)
{
    CLEANUP(memory_release) char *name = memory_format(CALLER_ROLE "%s", role);
    struct request *probe = request_new(METHOD_INFO);
    struct error unused;
    calls_admit(call->calls, &(struct caller){name, role}, probe, &unused);
    bool may_see = request_may_see(call->request, probe->user);
    request_free(probe);
    return may_see;
}

static void wait_for_filed(struct call *call, const char *why)
{
    int64_t now_us = timestamp_monotonic_us();
    int64_t waited_ms = (now_us - call->filed.since_us) / US_PER_MS;
    bool endless = call->request->method == METHOD_WAIT && call->answer;
    if (call->home->stopping || (call->wait.timed_out && waited_ms > FILED_GRACE_MS) ||
        (!endless && waited_ms > FILED_PATIENCE_MS)) {
        call_refuse(call, ERROR_UNAVAILABLE,
                    "the group \"%s\" is filed from SQL, and no daemon has taken it up yet%s%s",
                    call->request->key, why ? ": " : "", why ? why : "");
        return;
    }
    call->filed.pause_ms =
        backoff_next_ms(call->filed.pause_ms, FILED_PAUSE_FIRST_MS, FILED_PAUSE_MAX_MS);
    call->not_before_us = now_us + call->filed.pause_ms * US_PER_MS;
    call_enqueue(call);
}

/* The first that the caller may see. Its role is NULL if there is none. */
static struct pg_row own_request(const struct call *call, const PGresult *requests)
{
    struct pg_row row = pg_row(requests, 0);
    for (int i = 1;
         !pg_read_is_null(&row, "role") && !may_see_role(call, pg_read_text(&row, "role")); i++) {
        row = pg_row(requests, i);
    }
    return row;
}

static void on_filed(void *context, const struct pg_reply *reply)
{
    struct call *call = context;
    if (!call_check(call, reply)) {
        return;
    }
    const struct request *asked = call->request;
    struct pg_row filed = own_request(call, pg_result(reply, &sql_filed_submits));
    const char *refusal = pg_read_text(&filed, "error_code");
    const char *why = pg_read_text(&filed, "error_message");
    enum error_code code;
    if (pg_read_is_null(&filed, "role") && asked->filed_id != 0) {
        call_refuse(call, ERROR_NOT_FOUND,
                    "request: none of yours for the key \"%s\" has this id: it has not committed, "
                    "or is no longer kept",
                    asked->key);
    } else if (pg_read_is_null(&filed, "role") && !asked->after_filed) {
        call_may_see(call, false, NULL);
    } else if (pg_read_boolean(&filed, "pending")) {
        wait_for_filed(call, why);
    } else if (refusal && error_code_parse(refusal, &code)) {
        call_refuse(call, code, "the group \"%s\" was filed from SQL, and refused: %s", asked->key,
                    why);
    } else {
        call->filed.is_over = true;
        call_enqueue(call);
    }
}

void call_await_filed(struct call *call)
{
    const struct request *asked = call->request;
    struct pg_request *request = pg_request_new();
    call->filed.since_us = call->filed.since_us ? call->filed.since_us : timestamp_monotonic_us();
    pg_request_query(request, SQL(filed_submits, .key = pg_text(asked->key),
                                  .id = pg_if(asked->filed_id != 0, pg_bigint(asked->filed_id))));
    call_read(call, request, on_filed);
}

/* A group that is not there may be about to be. A private daemon takes up no request, and a filed
 * abort must not wait for what is filed after it. */
static bool may_be_filed(const struct call *call)
{
    return call->round == 0 && !call->filed.is_over && !call->request->is_filed &&
           !call->home->settings.is_private;
}

static void on_looked_up(void *context, const struct pg_reply *reply)
{
    struct call *call = context;
    CLEANUP(group_row_clear) struct group_row row = {0};
    if (!call_check(call, reply)) {
        return;
    }
    /* The key may have been freed, and taken by another group, during a wait. */
    bool found = group_row_find(reply, &row) && (call->round == 0 || id_equal(row.id, call->group));
    if (!found && may_be_filed(call)) {
        call_await_filed(call);
    } else if (call_may_see(call, found, &row)) {
        call->found(call, &row, reply);
    }
}

void call_look_up(struct call *call, struct pg_request *request, call_found *found)
{
    call->found = found;
    call_read(call, request, on_looked_up);
}
