/* `schedule_add`. Adding what is there already changes nothing, so the call is safe to repeat. */
#include <string.h>

#include "base/memory.h"
#include "calls/methods.h"
#include "calls/schedule/answers.h"
#include "calls/schedule/owner.h"
#include "protocol/schedule_json.h"
#include "json/write.h"

/* It lies in the arena of the call's request. */
struct adding {
    struct inquiry *inquiry;
    const char *differs; /* from the stored definition; empty if nothing does */
    struct caller owner;
    bool owner_is_known;
    struct request *run; /* of a slot, to be admitted as the scheduler would */
    const char *outcome;
};

static void answer(const struct adding *adding, struct pg_row *stored)
{
    const struct inquiry *inquiry = adding->inquiry;
    struct buffer out = {0};
    json_begin_object(&out, NULL);
    json_put_string(&out, "outcome", adding->outcome);
    if (stored) {
        answer_put_schedule(&out, *stored);
    } else {
        json_put_string(&out, "name", inquiry->call->request->schedule.name);
        answer_put_timing(&out, inquiry->timing, false);
    }
    answer_put_times(&out, inquiry);
    json_end_object(&out);
    call_succeed(inquiry->call, &out);
}

static void on_stored(void *context, const struct pg_reply *reply)
{
    const struct adding *adding = context;
    struct call *call = adding->inquiry->call;
    if (!call_check(call, reply)) {
        return;
    }
    if (strcmp(adding->outcome, "unchanged") != 0) {
        struct pg_row put = pg_first_row(reply, &sql_put_schedule);
        if (!inquiry_check(call, &put)) {
            return;
        }
        inquiry_log(call, adding->inquiry->found ? "replace" : "add");
    }
    struct pg_row row = pg_first_row(reply, &sql_schedule_by_name);
    if (pg_read_is_null(&row, "name")) {
        call_enqueue(call);
    } else {
        answer(adding, &row);
    }
}

static void store(struct adding *adding, bool changes)
{
    const struct inquiry *inquiry = adding->inquiry;
    const struct request *asked = inquiry->call->request;
    bool keys_expire = asked->spec->retain_stated && asked->spec->retain_ms != SPEC_RETAIN_FOREVER;
    struct pg_request *request = pg_request_new();
    if (changes) {
        store_schedule(request,
                       &(struct schedule_change){&asked->schedule, asked->user, keys_expire,
                                                 inquiry->now_us, inquiry->changed_at_us});
    }
    pg_request_query(request, SQL(schedule_by_name, .name = pg_text(asked->schedule.name)));
    pg_request_set_timeout(request, CALL_READ_TIMEOUT_MS);
    pg_pool_send(inquiry->call->home->reads, request, on_stored, adding);
}

/* A process may have groups that its user has not, and a run would then be refused. */
static bool owner_may_run(struct adding *adding, struct error *error)
{
    const struct call *call = adding->inquiry->call;
    bool admitted = calls_admit(call->calls, &adding->owner, adding->run, error);
    request_free(adding->run);
    if (!admitted && !adding->owner_is_known) {
        return error_set(error, ERROR_UNAVAILABLE, "cannot look up the user %s",
                         adding->owner.name);
    }
    return admitted ||
           error_prefix(
               error,
               "a run has only the rights of %s, which are those of an owner's own rules, or of "
               "the groups that the system's user database gives a user, and with these: ",
               adding->owner.name);
}

static void on_compared(void *context)
{
    struct adding *adding = context;
    const struct inquiry *inquiry = adding->inquiry;
    struct call *call = inquiry->call;
    const struct request *asked = call->request;
    struct error error;
    if (call->home->closing) {
        request_free(adding->run);
        call_drop(call);
        return;
    }
    bool changes = !inquiry->found || *adding->differs ||
                   (asked->replace && strcmp(inquiry->owner, asked->user) != 0);
    adding->outcome = !changes ? "unchanged" : inquiry->found ? "replaced" : "added";
    if (!owner_may_run(adding, &error) && changes) {
        call_fail(call, &error);
    } else if (inquiry->found && changes && !asked->replace) {
        call_refuse(
            call, ERROR_KEY_CONFLICT,
            "the schedule \"%s\" has another definition, and is left as it is. What differs: %s",
            asked->schedule.name, adding->differs);
    } else if (asked->dry_run) {
        answer(adding, NULL);
    } else {
        store(adding, changes);
    }
}

static void compare(void *context)
{
    struct adding *adding = context;
    const struct inquiry *inquiry = adding->inquiry;
    struct request *asked = inquiry->call->request;
    CLEANUP(buffer_free) struct buffer differs = {0};
    struct error unused;
    if (inquiry->found) {
        schedule_compare(&inquiry->stored, &asked->schedule, &differs);
    }
    adding->differs =
        arena_string(&asked->arena, inquiry->broken && differs.length == 0 ? inquiry->error.message
                                                                           : buffer_text(&differs));
    adding->owner_is_known = owner_look_up(asked->user, &asked->arena, &adding->owner);
    adding->run = schedule_sample_run(asked->schedule.name, asked->schedule.work, &unused);
}

static void on_read(struct inquiry *inquiry)
{
    if (inquiry_check_fires(inquiry)) {
        struct adding *adding = arena_array(&inquiry->call->request->arena, 1, sizeof *adding);
        adding->inquiry = inquiry;
        worker_run(inquiry->call->home->worker, compare, on_compared, adding);
    }
}

void schedule_add_begin(struct call *call)
{
    if (call->request->refusal) {
        call_refuse(call, ERROR_INVALID, "%s", call->request->refusal);
    } else {
        inquiry_begin(call, on_read);
    }
}
