#include "duties/inbox.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <utlist.h>

#include "base/invariant.h"
#include "base/log.h"
#include "base/memory.h"
#include "protocol/request_json.h"
#include "protocol/spec_json.h"
#include "runner/routes.h"
#include "store/inbox.h"
#include "store/routes.h"

enum {
    ITEMS_MAX = 256,
    BYTES_MAX = 16 * 1024 * 1024,
    INLINE_BYTES_MAX = 64 * 1024, /* a longer request is decoded on the worker */
    FOLLOW_UP_MS = 10,
    AFTER_JOB_MS = 25,
    FAILURE_PAUSE_MS = 250,
    POLL_TIMEOUT_MS = 30000,
};

enum stage {
    STAGE_CLAIMED,   /* behind an earlier request for its key or its sequence */
    STAGE_BEGUN,     /* it is being decoded, or its call is under way */
    STAGE_ANSWERED,  /* the next poll stores the answer */
    STAGE_RECORDING, /* that poll is out; if it fails, the request is STAGE_ANSWERED again */
};

struct inbox_request {
    struct inbox *inbox;
    enum stage stage;
    int64_t id;
    int64_t node;
    bool is_abort;
    char *role;
    char *key;
    char *sequence;
    char *argument;
    size_t bytes;
    struct request *request; /* between decoding and the call */
    struct call *call;
    bool unserved; /* see struct request_row */
    bool passed;   /* it is left to peers, for the reason in `error` */
    bool leaving;  /* see free_with_later_ones */
    bool refused;
    bool replayed;
    char *differs; /* JSON, or NULL if nothing does */
    struct error error;
    struct inbox_request *prev, *next;
};

struct inbox {
    struct home *home;
    struct runner *runner;
    struct calls *calls;
    uint64_t refusals;
    struct inbox_request *items; /* in the order of claiming */
    size_t count;
    size_t bytes;
    struct timer *timer;
    bool reconsidering;
    bool owners_are_due; /* the home may not have this daemon's role_owners */
    bool declaring;      /* the poll that is out brings them */
    bool polling;
    int64_t claiming_for;       /* the node of the latest poll */
    struct watermark watermark; /* that node's: the next may find the home restored */
    bool woken;                 /* since the last poll was sent */
    bool job_committed;         /* likewise */
    bool paused;                /* after a failure; only the timer ends it */
};

static void set_stage(struct inbox_request *item, enum stage stage)
{
    INVARIANT(stage == item->stage + 1 ||
              (item->stage == STAGE_RECORDING && stage == STAGE_ANSWERED));
    item->stage = stage;
}

static void item_free(struct inbox *inbox, struct inbox_request *item)
{
    INVARIANT(item != inbox->items || item->next || item->prev == item);
    DL_DELETE(inbox->items, item);
    inbox->count--;
    inbox->bytes -= item->bytes;
    request_free(item->request);
    free(item->differs);
    free(item->role);
    free(item->key);
    free(item->sequence);
    free(item->argument);
    free(item);
}

static bool is_same(const char *name, const char *other)
{
    return name && other && strcmp(name, other) == 0;
}

/* Whether the two have to be carried out in the order of their filing. */
static bool are_ordered(const struct inbox_request *left, const struct inbox_request *right)
{
    return is_same(left->key, right->key) || is_same(left->sequence, right->sequence);
}

static bool must_wait(const struct inbox_request *item)
{
    const struct inbox_request *earlier = item->inbox->items;
    while (earlier != item &&
           !((earlier->stage < STAGE_ANSWERED || earlier->passed) && are_ordered(earlier, item))) {
        earlier = earlier->next;
    }
    return earlier != item;
}

static void pause_after_failure(struct inbox *inbox)
{
    inbox->paused = true;
    timer_set_ms(inbox->timer, FAILURE_PAUSE_MS);
}

/* Frees also all that wait for it, be it through others. */
static void free_with_later_ones(struct inbox_request *item)
{
    item->leaving = true;
    for (struct inbox_request *next; item; item = next) {
        next = item->next;
        if (!item->leaving) {
            continue;
        }
        for (struct inbox_request *later = next; later; later = later->next) {
            later->leaving |= later->stage == STAGE_CLAIMED && are_ordered(item, later);
        }
        item_free(item->inbox, item);
    }
}

/* The request stays pending in the home, and a later poll claims it again with those that wait
 * for it. */
static void put_back(struct inbox_request *item)
{
    pause_after_failure(item->inbox);
    free_with_later_ones(item);
}

static void begin(struct inbox_request *item);

/* A request that is begun may end at once and take others with it, so the search starts over. */
static void begin_those_after(const struct inbox_request *item)
{
    for (struct inbox_request *later = item->next; later;) {
        if (later->stage == STAGE_CLAIMED && are_ordered(item, later) && !must_wait(later)) {
            begin(later);
            later = item->next;
        } else {
            later = later->next;
        }
    }
}

static void on_answer(void *context, const struct error *error, struct buffer *result)
{
    (void)result;
    struct inbox_request *item = context;
    if (error && (error->code == ERROR_UNAVAILABLE || error->code == ERROR_OVERLOADED)) {
        if (!item->inbox->paused && !item->inbox->home->stopping) {
            log_message(LOG_LEVEL_WARNING, "inbox_failed", "a request is put off: %s",
                        error->message);
        }
        put_back(item);
        return;
    }
    set_stage(item, STAGE_ANSWERED);
    item->refused = error != NULL;
    if (error) {
        item->error = *error;
    } else {
        const struct replay *replay = call_replay(item->call);
        item->replayed = replay->replayed;
        item->differs = memory_string(replay->differs);
    }
    inbox_wake(item->inbox);
    begin_those_after(item);
}

static bool check_length(const char *name, size_t length, size_t least, size_t most,
                         struct error *error)
{
    return (length >= least && length <= most) ||
           error_set(error, ERROR_INVALID, "%s: must have 1 to %zu bytes, not %zu", name, most,
                     length);
}

static struct request *decode_abort(struct inbox_request *item)
{
    if (!check_length("key", item->key ? strlen(item->key) : 0, 1, SPEC_KEY_MAX, &item->error) ||
        !check_length("reason", item->bytes, 0, REQUEST_REASON_MAX, &item->error)) {
        return NULL;
    }
    struct request *request = request_new(METHOD_ABORT);
    request->key = arena_string(&request->arena, item->key);
    request->reason = item->bytes > 0 ? arena_string(&request->arena, item->argument) : NULL;
    return request;
}

static struct request *decode_submit(struct inbox_request *item)
{
    struct json group;
    if (!json_check(item->argument, item->bytes, &group, &item->error) ||
        !json_check_content(group, "group", &item->error)) {
        return NULL;
    }
    struct spec *spec = spec_from_json(group, &item->error);
    if (!spec) {
        return NULL;
    }
    struct request *request = request_new(METHOD_SUBMIT);
    request_take_spec(request, spec);
    request->until = UNTIL_ACCEPTED;
    request->message = item->argument;
    request->document = group.text;
    request->document_length = group.length;
    request->message[(size_t)(group.text - request->message) + group.length] = '\0';
    item->argument = NULL;
    return request;
}

static void decode(void *context)
{
    struct inbox_request *item = context;
    item->request = item->is_abort ? decode_abort(item) : decode_submit(item);
}

static void make_call(void *context)
{
    struct inbox_request *item = context;
    struct home *home = item->inbox->home;
    if (home->closing) {
        return;
    }
    /* The claim went with the node, so a peer may have the request by now. */
    const struct node *node = home_node(home);
    if (!node || node->id != item->node || home->stopping) {
        put_back(item);
        return;
    }
    struct request *request = item->request;
    if (request) {
        request->page.limit = 0;
        request->is_filed = true;
    }
    CLEANUP(memory_release) char *user = memory_format(CALLER_ROLE "%s", item->role);
    if (!request ||
        !calls_admit(item->inbox->calls, &(struct caller){user, item->role}, request,
                     &item->error) ||
        (request->spec && !routes_cover_globs(item->inbox->runner, request->spec, &item->error))) {
        struct error error = item->error;
        item->passed = request && request->spec && request->spec->names_unknown && !item->unserved;
        on_answer(item, &error, NULL);
        return;
    }
    item->request = NULL;
    item->call = calls_add(item->inbox->calls, request, on_answer, item);
}

static void begin(struct inbox_request *item)
{
    set_stage(item, STAGE_BEGUN);
    if (item->bytes > INLINE_BYTES_MAX) {
        worker_run(item->inbox->home->worker, decode, make_call, item);
    } else {
        decode(item);
        make_call(item);
    }
}

static void take(struct inbox *inbox, struct request_row row)
{
    struct inbox_request *item = memory_zeroed(1, sizeof *item);
    *item = (struct inbox_request){.inbox = inbox,
                                   .id = row.id,
                                   .node = inbox->claiming_for,
                                   .is_abort = row.is_abort,
                                   .unserved = row.unserved,
                                   .role = memory_string(row.role),
                                   .key = memory_string(row.key),
                                   .sequence = memory_string(row.sequence),
                                   .argument = memory_string(row.argument),
                                   .bytes = row.argument ? strlen(row.argument) : 0};
    DL_APPEND(inbox->items, item);
    inbox->count++;
    inbox->bytes += item->bytes;
    if (!must_wait(item)) {
        begin(item);
    }
}

static void note_refusal(const struct inbox_request *item)
{
    CLEANUP(memory_release) char *id = memory_format("%" PRId64, item->id);
    const struct log_field fields[] = {
        {"request", id},
        {"role", item->role},
        {"key", item->key ? item->key : ""},
        {"code", error_code_name(item->error.code)},
        {"message", item->error.message},
    };
    item->inbox->refusals += !item->passed;
    log_event(item->passed ? LOG_LEVEL_INFO : LOG_LEVEL_WARNING,
              item->passed ? "request_passed" : "request_refused", fields, COUNT_OF(fields));
}

static void end_recording(struct inbox *inbox, bool recorded)
{
    for (struct inbox_request *item = inbox->items, *next; item; item = next) {
        next = item->next;
        if (item->stage != STAGE_RECORDING) {
            continue;
        }
        if (!recorded) {
            set_stage(item, STAGE_ANSWERED);
            continue;
        }
        if (item->refused) {
            note_refusal(item);
        }
        if (item->passed) {
            free_with_later_ones(item);
            next = inbox->items;
        } else {
            item_free(inbox, item);
        }
    }
}

static void on_polled(void *context, const struct pg_reply *reply)
{
    struct inbox *inbox = context;
    if (inbox->home->closing) {
        return;
    }
    end_recording(inbox, reply->status == PG_OK);
    inbox->owners_are_due |= inbox->declaring && reply->status != PG_OK;
    if (reply->status != PG_OK) {
        log_message(reply->status == PG_FAILED ? LOG_LEVEL_WARNING : LOG_LEVEL_DEBUG,
                    "inbox_failed", "%s", reply->error.message);
        inbox->polling = false;
        pause_after_failure(inbox);
        return;
    }
    inbox->watermark = watermark_read(reply);
    routes_take_peers_targets(inbox->runner, pg_result(reply, &sql_targets_of_peers_only));
    struct pg_row committing = pg_first_row(reply, &sql_requests_are_committing);
    const PGresult *claimed = pg_result(reply, &sql_claim_requests);
    /* Once a request has been put back, one for its key or sequence must not go ahead of it. */
    for (int i = 0; i < PQntuples(claimed) && !inbox->paused; i++) {
        take(inbox, request_row_read(claimed, i));
    }
    inbox->polling = false;
    if (inbox->paused) {
        return;
    }
    if (inbox->woken) {
        timer_set_ms(inbox->timer, 0);
    } else if (pg_read_boolean(&committing, "committing") || PQntuples(claimed) > 0) {
        timer_set_ms(inbox->timer, FOLLOW_UP_MS);
    } else if (inbox->job_committed) {
        timer_set_ms(inbox->timer, AFTER_JOB_MS);
    }
}

static void record(struct pg_request *request, const struct inbox_request *item)
{
    if (item->passed) {
        pg_request_query(request,
                         SQL(pass_request, .node = pg_bigint(item->node), .id = pg_bigint(item->id),
                             .why = pg_text(item->error.message)));
    } else {
        store_request_handled(request, item->id, item->replayed, item->differs,
                              item->refused ? &item->error : NULL);
    }
}

static void poll_home(struct inbox *inbox, const struct node *node)
{
    struct pg_request *request = pg_request_new();
    CLEANUP(buffer_free) struct buffer held = {0};
    size_t room = ITEMS_MAX - inbox->count;
    size_t bytes = inbox->bytes;
    if (inbox->claiming_for != node->id) {
        inbox->watermark = (struct watermark){0};
        inbox->owners_are_due = true;
    }
    store_advance_watermark(request, inbox->watermark);
    inbox->declaring = inbox->owners_are_due;
    inbox->owners_are_due = false;
    if (inbox->declaring) {
        pg_request_query(
            request, SQL(declare_owners, .declared = pg_text(inbox->home->settings.role_owners)));
    }
    struct inbox_request *item;
    DL_FOREACH (inbox->items, item) {
        if (item->stage == STAGE_ANSWERED) {
            set_stage(item, STAGE_RECORDING);
            record(request, item);
            room++;
            bytes -= item->bytes;
        } else {
            pg_array_add(&held, pg_bigint(item->id));
        }
    }
    if (inbox->reconsidering) {
        inbox->reconsidering = false;
        pg_request_query(request, SQL(reconsider_requests, .node = pg_bigint(node->id)));
    }
    pg_request_query(request, SQL(targets_of_peers_only, .node = pg_bigint(node->id)));
    /* In this order: whoever is no longer committing is visible to the claim. */
    pg_request_query(request, SQL(requests_are_committing));
    pg_request_query(
        request, SQL(claim_requests, .node = pg_bigint(node->id),
                     .lowest = pg_bigint(inbox->watermark.lowest), .held = pg_array(&held),
                     .room = pg_integer((int64_t)(inbox->home->stopping ? 0 : room)),
                     .room_bytes = pg_bigint((int64_t)(bytes < BYTES_MAX ? BYTES_MAX - bytes : 0)),
                     .wait_ms = pg_bigint(inbox->home->settings.request_wait_ms)));
    pg_request_set_timeout(request, POLL_TIMEOUT_MS);
    inbox->polling = true;
    inbox->claiming_for = node->id;
    pg_pool_send(inbox->home->own_reads, request, on_polled, inbox);
}

static void on_timer(void *context)
{
    struct inbox *inbox = context;
    if (inbox->polling) {
        timer_set_ms(inbox->timer, FAILURE_PAUSE_MS);
        return;
    }
    const struct node *node = home_node(inbox->home);
    inbox->paused = inbox->woken = inbox->job_committed = false;
    if (node && !inbox->home->settings.is_private) {
        poll_home(inbox, node);
    }
}

void inbox_wake(struct inbox *inbox)
{
    inbox->woken = true;
    if (!inbox->polling && !inbox->paused) {
        timer_set_ms(inbox->timer, 0);
    }
}

void inbox_reconsider(struct inbox *inbox)
{
    inbox->reconsidering = inbox->owners_are_due = true;
    inbox_wake(inbox);
}

void inbox_job_committed(struct inbox *inbox)
{
    if (inbox->job_committed) {
        return;
    }
    inbox->job_committed = true;
    if (!inbox->polling && !timer_is_set(inbox->timer)) {
        timer_set_ms(inbox->timer, AFTER_JOB_MS);
    }
}

struct inbox *inbox_new(struct home *home, struct runner *runner, struct calls *calls)
{
    struct inbox *inbox = memory_zeroed(1, sizeof *inbox);
    *inbox = (struct inbox){home, runner, calls};
    inbox->timer = timer_new(home->base, on_timer, inbox);
    return inbox;
}

uint64_t inbox_refusals(const struct inbox *inbox)
{
    return inbox->refusals;
}

void inbox_free(struct inbox *inbox)
{
    while (inbox->items) {
        item_free(inbox, inbox->items);
    }
    timer_free(inbox->timer);
    free(inbox);
}
