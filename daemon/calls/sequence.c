/* `resume` of a sequence: passes over the group that holds it. */
#include "base/log.h"
#include "base/memory.h"
#include "calls/methods.h"
#include "runner/adoption.h"
#include "store/sequences.h"
#include "json/write.h"

static void refuse(struct call *call, bool forbidden)
{
    const struct request *asked = call->request;
    if (forbidden) {
        call_refuse(call, ERROR_FORBIDDEN,
                    "the group belongs to another user, so only that user or an admin can pass "
                    "over it");
    } else if (asked->key) {
        call_refuse(call, ERROR_NOT_FOUND, "no group of the sequence \"%s\" has the key \"%s\"",
                    asked->sequence, asked->key);
    } else {
        call_refuse(call, ERROR_NOT_FOUND, "no group names the sequence \"%s\"", asked->sequence);
    }
}

static void on_passed(void *context, const struct pg_reply *reply)
{
    struct call *call = context;
    if (!call_check(call, reply)) {
        return;
    }
    const struct request *asked = call->request;
    struct pg_row row = pg_first_row(reply, &sql_pass_over);
    if (!pg_read_boolean(&row, "known") || pg_read_boolean(&row, "forbidden")) {
        refuse(call, pg_read_boolean(&row, "forbidden"));
        return;
    }
    if (pg_read_boolean(&row, "unsettled")) {
        call_refuse(
            call, ERROR_WRONG_STATE,
            "the group \"%s\" has not settled, and would still run; to do without it, abort "
            "it and then pass over it",
            asked->key);
        return;
    }
    struct pg_row head_row = pg_first_row(reply, &sql_head_of_sequence);
    CLEANUP(sequence_head_clear) struct sequence_head head = sequence_head_read(&head_row);
    int64_t passed = pg_read_integer(&row, "passed");
    const char *key = passed > 0 ? pg_read_text(&row, "passed_key") : NULL;
    if (key) {
        const struct log_field fields[] = {
            {"sequence", asked->sequence}, {"key", key}, {"user", asked->user}};
        log_event(LOG_LEVEL_INFO, "passed_over", fields, COUNT_OF(fields));
    }
    if (key && home_node(call->home)) {
        adoption_hurry(call->runner);
    }
    struct buffer out = {0};
    json_begin_object(&out, NULL);
    json_put_string(&out, "sequence", asked->sequence);
    json_put_string(&out, "key", key);
    json_put_integer(&out, "passed", passed);
    json_put_boolean(&out, "held", head.settled);
    json_put_string(&out, "held_by",
                    head.settled && request_may_see(asked, head.user) ? head.key : NULL);
    json_end_object(&out);
    call_succeed(call, &out);
}

void sequence_resume_begin(struct call *call)
{
    const struct request *asked = call->request;
    struct pg_request *request = pg_request_new();
    pg_request_query(request, SQL(pass_over, .sequence = pg_text(asked->sequence),
                                  .key = pg_text(asked->key), .caller = pg_text(asked->caller),
                                  .owner = pg_text(asked->user), .method = pg_text("resume"),
                                  .detail = pg_text("{\"passed_over\":true}"),
                                  .submitter = pg_text(asked->admin ? NULL : asked->user)));
    store_advance(request, asked->sequence, call->home->node->id);
    pg_request_query(request, SQL(head_of_sequence, .sequence = pg_text(asked->sequence)));
    call_read(call, request, on_passed);
}
