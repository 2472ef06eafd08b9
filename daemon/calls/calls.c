#include "calls/calls.h"

#include <stdlib.h>
#include <utlist.h>

#include "base/invariant.h"
#include "base/memory.h"
#include "calls/disconnect_guard.h"
#include "calls/methods.h"
#include "calls/state.h"
#include "calls/wait.h"

enum {
    JOIN_TIMEOUT_MS = 3000
};

struct call *calls_add(struct calls *calls, struct request *request, call_answer *answer,
                       void *context)
{
    struct call *call = memory_zeroed(1, sizeof *call);
    *call = (struct call){calls, calls->home, calls->runner, request, answer, context};
    DL_APPEND(calls->all, call);
    call_enqueue(call);
    return call;
}

void call_set_terms(struct call *call, const struct accept_terms *terms)
{
    call->terms = terms;
}

void call_abandon(struct call *call)
{
    INVARIANT(!call->abandoned);
    call->answer = NULL;
    call->abandoned = true;
    call->abandoned_bytes = call->request->document ? call->request->document_length : 0;
    call->calls->abandoned.count++;
    call->calls->abandoned.bytes += call->abandoned_bytes;
    if (call->wait.waiters) {
        wait_cancel(call);
    }
}

const struct replay *call_replay(const struct call *call)
{
    return &call->replay;
}

/* A new call is refused quickly. A submit that may have been stored waits as long as a call that
 * waits for a group. */
static bool waits_for_join(const struct call *call)
{
    const struct home *home = call->home;
    if (home->starting) {
        return !home->stopping && !home->refused;
    }
    if (home_node(home) || home->stopping || home->refused) {
        return false;
    }
    int64_t disconnected_ms = (timestamp_monotonic_us() - home->disconnected_since_us) / US_PER_MS;
    if (call->unanswered) {
        return disconnected_ms < home->settings.lease_ms && !call->wait.timed_out;
    }
    return !home->join_failed && disconnected_ms < JOIN_TIMEOUT_MS;
}

/* A private daemon that only reads does not create its schema, and so cannot join. */
static bool looks_at_new_database(const struct call *call)
{
    return call->request->method == METHOD_MIGRATIONS && !home_node(call->home) &&
           call->home->last_error.code == ERROR_NOT_FOUND;
}

void calls_begin(struct calls *calls)
{
    struct call *call = calls->fresh;
    int64_t now_us = call ? timestamp_monotonic_us() : 0;
    int64_t pause_us = INT64_MAX;
    calls->fresh = NULL;
    for (struct call *next; call; call = next) {
        next = call->next_in_line;
        bool needs_node = call->request->method != METHOD_INFO || calls->home->starting;
        int64_t early_us = call->not_before_us - now_us;
        pause_us = early_us > 0 && early_us < pause_us ? early_us : pause_us;
        if (early_us > 0 || (needs_node && waits_for_join(call))) {
            DL_APPEND2(calls->fresh, call, prev_in_line, next_in_line);
        } else if (!needs_node || looks_at_new_database(call) || call_node(call)) {
            method_begin(call);
        }
    }
    if (pause_us != INT64_MAX) {
        timer_set_us(calls->pause, pause_us);
    }
}

static void on_pause_over(void *home)
{
    home_wake(home);
}

struct abandoned calls_abandoned(const struct calls *calls)
{
    return calls->abandoned;
}

bool calls_owe_an_answer(const struct calls *calls)
{
    const struct call *call = calls->all;
    while (call && !call->answer) {
        call = call->next;
    }
    return call != NULL;
}

void calls_list_groups(const struct calls *calls, struct buffer *array)
{
    for (const struct call *call = calls->all; call; call = call->next) {
        if (call->answer && !id_equal(call->group, (struct id){0})) {
            pg_array_add(array, pg_id(call->group));
        }
    }
}

void calls_silence(struct calls *calls)
{
    for (struct call *call = calls->all; call; call = call->next) {
        call->answer = NULL;
    }
}

void calls_dismiss(struct calls *calls)
{
    struct error error = home_unavailable(calls->home);
    calls_dismiss_waiting(calls);
    while (calls->fresh) {
        struct call *call = calls->fresh;
        DL_DELETE2(calls->fresh, call, prev_in_line, next_in_line);
        call_fail(call, &error);
    }
    for (struct call *call = calls->all; call; call = call->next) {
        call_cut_short(call, &error);
    }
}

struct calls *calls_new(struct home *home, struct runner *runner, struct relay *relay,
                        const struct webhooks *webhooks, const struct calls_hooks *hooks)
{
    struct calls *calls = memory_zeroed(1, sizeof *calls);
    *calls = (struct calls){home, runner, relay, webhooks, *hooks};
    calls->waiting = waiting_new(home);
    calls->pause = timer_new(home->base, on_pause_over, home);
    return calls;
}

void calls_free(struct calls *calls)
{
    waiting_free(calls->waiting);
    timer_free(calls->pause);
    disconnect_guards_free(calls);
    free(calls);
}
