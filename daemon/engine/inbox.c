/* Requests filed from SQL: claimed in the home, passed on as calls, and marked with the answer. A
 * daemon that dies in between leaves the request to be made again, which is always safe. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <utlist.h>

#include "base/log.h"
#include "base/memory.h"
#include "engine/duties.h"
#include "engine/routes.h"
#include "pg/connection.h"
#include "protocol/request_json.h"
#include "protocol/spec_json.h"
#include "store/requests.h"
#include "json/write.h"

enum {
    LETTERS_MAX = 256,
    BYTES_MAX = 16 * 1024 * 1024,
    INLINE_BYTES_MAX = 64 * 1024, /* a longer request is decoded on the worker */
    FOLLOW_UP_MS = 10,
    AFTER_JOB_MS = 25,
    REST_MS = 250,
    POLL_TIMEOUT_MS = 30000,
};

enum stage {
    STAGE_CLAIMED, /* behind an earlier request for its key */
    STAGE_BEGUN,
    STAGE_ANSWERED,
    STAGE_RECORDING,
};

struct letter {
    struct inbox *inbox;
    enum stage stage;
    int64_t id;
    int64_t node;
    bool is_abort;
    char *role;
    char *key;
    char *argument;
    size_t bytes;
    struct request *request; /* between decoding and the call */
    bool unserved;           /* see struct filed */
    bool passed;             /* it is left to peers, for the reason in `error` */
    bool refused;
    bool replayed;
    char *differs; /* JSON, or NULL if nothing does */
    struct error error;
    struct letter *prev, *next;
};

struct inbox {
    struct engine *engine;
    struct letter *letters; /* in the order of claiming */
    size_t count;
    size_t bytes;
    struct event *timer;
    bool reconsidering;
    bool polling;
    int64_t claiming_for; /* the node of the latest poll */
    struct floor floor;   /* that node's: the next may find the home restored */
    bool woken;           /* since the last poll was sent */
    bool job_committed;   /* likewise */
    bool resting;         /* after a failure; only the timer ends it */
};

static void letter_free(struct inbox *inbox, struct letter *letter)
{
    DL_DELETE(inbox->letters, letter);
    inbox->count--;
    inbox->bytes -= letter->bytes;
    request_free(letter->request);
    free(letter->differs);
    free(letter->role);
    free(letter->key);
    free(letter->argument);
    free(letter);
}

static bool same_key(const struct letter *left, const struct letter *right)
{
    return left->key && right->key && strcmp(left->key, right->key) == 0;
}

static struct letter *next_for_key(const struct letter *letter)
{
    struct letter *next = letter->next;
    while (next && !same_key(letter, next)) {
        next = next->next;
    }
    return next;
}

static void rest(struct inbox *inbox)
{
    inbox->resting = true;
    pg_timer_set(inbox->timer, REST_MS);
}

static void free_with_followers(struct letter *letter)
{
    for (struct letter *next; letter; letter = next) {
        next = next_for_key(letter);
        letter_free(letter->inbox, letter);
    }
}

/* The request stays pending in the home, and a later poll claims it again with its followers. */
static void put_back(struct letter *letter)
{
    rest(letter->inbox);
    free_with_followers(letter);
}

static void begin(struct letter *letter);

static void on_answer(void *context, const struct error *error, struct buffer *result)
{
    struct letter *letter = context;
    if (error && (error->code == ERROR_UNAVAILABLE || error->code == ERROR_OVERLOADED)) {
        if (!letter->inbox->resting && !letter->inbox->engine->stop) {
            log_message(LOG_LEVEL_WARNING, "inbox_failed", "a request is put off: %s",
                        error->message);
        }
        put_back(letter);
        return;
    }
    letter->stage = STAGE_ANSWERED;
    letter->refused = error != NULL;
    if (error) {
        letter->error = *error;
    } else {
        struct json report = json_trusted(result->data);
        struct json differs = json_member(report, "differs");
        letter->replayed = json_is_true(json_member(report, "replayed"));
        letter->differs = json_count(differs) ? memory_bytes(differs.text, differs.length) : NULL;
    }
    inbox_wake(letter->inbox);
    struct letter *next = next_for_key(letter);
    if (next && !letter->passed) {
        begin(next);
    }
}

static struct request *decode_abort(struct letter *letter)
{
    CLEANUP(buffer_free) struct buffer params = {0};
    uint32_t events;
    json_begin_object(&params, NULL);
    json_put_string(&params, "key", letter->key);
    json_put_string(&params, "reason", letter->argument);
    json_end_object(&params);
    return request_from_json(METHOD_ABORT, json_trusted(params.data), &events, &letter->error);
}

static struct request *decode_submit(struct letter *letter)
{
    struct json group;
    if (!json_check(letter->argument, letter->bytes, &group, &letter->error) ||
        !json_check_content(group, "group", &letter->error)) {
        return NULL;
    }
    struct spec *spec = spec_from_json(group, &letter->error);
    if (!spec) {
        return NULL;
    }
    struct request *request = request_new(METHOD_SUBMIT);
    request_take_spec(request, spec);
    request->until = UNTIL_ACCEPTED;
    request->message = letter->argument;
    request->document = group.text;
    request->document_length = group.length;
    request->message[(size_t)(group.text - request->message) + group.length] = '\0';
    letter->argument = NULL;
    return request;
}

static void decode(void *context)
{
    struct letter *letter = context;
    letter->request = letter->is_abort ? decode_abort(letter) : decode_submit(letter);
}

static void make_call(void *context)
{
    struct letter *letter = context;
    struct engine *engine = letter->inbox->engine;
    if (engine->closing) {
        return;
    }
    /* The claim went with the node, so a peer may have the request by now. */
    const struct node *node = engine_node(engine);
    if (!node || node->id != letter->node || engine->stop) {
        put_back(letter);
        return;
    }
    struct request *request = letter->request;
    if (request) {
        request->page.limit = 0;
        request->user = arena_format(&request->arena, "role:%s", letter->role);
    }
    if (!request ||
        !engine->hooks.admit_role(engine->hooks.context, letter->role, request, &letter->error) ||
        (request->spec && !routes_cover_globs(engine, request->spec, &letter->error))) {
        struct error error = letter->error;
        letter->passed =
            request && request->spec && request->spec->names_unknown && !letter->unserved;
        on_answer(letter, &error, NULL);
        return;
    }
    letter->request = NULL;
    engine_call(engine, request, on_answer, letter);
}

static void begin(struct letter *letter)
{
    letter->stage = STAGE_BEGUN;
    if (letter->bytes > INLINE_BYTES_MAX) {
        worker_run(letter->inbox->engine->worker, decode, make_call, letter);
    } else {
        decode(letter);
        make_call(letter);
    }
}

static void take(struct inbox *inbox, struct filed filed)
{
    struct letter *letter = memory_zeroed(1, sizeof *letter);
    *letter = (struct letter){.inbox = inbox,
                              .id = filed.id,
                              .node = inbox->claiming_for,
                              .is_abort = filed.is_abort,
                              .unserved = filed.unserved,
                              .role = memory_string(filed.role),
                              .key = memory_string(filed.key),
                              .argument = memory_string(filed.argument),
                              .bytes = filed.argument ? strlen(filed.argument) : 0};
    bool behind = false;
    const struct letter *earlier;
    DL_FOREACH (inbox->letters, earlier) {
        behind |= (earlier->stage < STAGE_ANSWERED || earlier->passed) && same_key(earlier, letter);
    }
    DL_APPEND(inbox->letters, letter);
    inbox->count++;
    inbox->bytes += letter->bytes;
    if (!behind) {
        begin(letter);
    }
}

static void note_refusal(const struct letter *letter)
{
    CLEANUP(memory_release) char *id = memory_format("%" PRId64, letter->id);
    const struct log_field fields[] = {
        {"request", id},
        {"role", letter->role},
        {"key", letter->key ? letter->key : ""},
        {"code", error_code_name(letter->error.code)},
        {"message", letter->error.message},
    };
    letter->inbox->engine->stats.requests_refused += !letter->passed;
    log_event(letter->passed ? LOG_LEVEL_INFO : LOG_LEVEL_WARNING,
              letter->passed ? "request_passed" : "request_refused", fields, COUNT_OF(fields));
}

static void end_recording(struct inbox *inbox, bool recorded)
{
    for (struct letter *letter = inbox->letters, *next; letter; letter = next) {
        next = letter->next;
        if (letter->stage != STAGE_RECORDING) {
            continue;
        }
        if (!recorded) {
            letter->stage = STAGE_ANSWERED;
            continue;
        }
        if (letter->refused) {
            note_refusal(letter);
        }
        if (letter->passed) {
            free_with_followers(letter);
            next = inbox->letters;
        } else {
            letter_free(inbox, letter);
        }
    }
}

static void on_polled(void *context, const struct pg_reply *reply)
{
    struct inbox *inbox = context;
    if (inbox->engine->closing) {
        return;
    }
    end_recording(inbox, reply->status == PG_OK);
    if (reply->status != PG_OK) {
        log_message(reply->status == PG_FAILED ? LOG_LEVEL_WARNING : LOG_LEVEL_DEBUG,
                    "inbox_failed", "%s", reply->error.message);
        inbox->polling = false;
        rest(inbox);
        return;
    }
    inbox->floor = floor_read(reply->results[0]);
    routes_take_peers_targets(inbox->engine, reply->results[reply->count - 3]);
    struct row committing = row_at(reply->results[reply->count - 2], 0);
    const PGresult *claimed = reply->results[reply->count - 1];
    /* Once a request has been put back, one for the same key must not go ahead of it. */
    for (int i = 0; i < PQntuples(claimed) && !inbox->resting; i++) {
        take(inbox, filed_read(claimed, i));
    }
    inbox->polling = false;
    if (inbox->resting) {
        return;
    }
    if (inbox->woken) {
        pg_timer_set(inbox->timer, 0);
    } else if (row_boolean(&committing) || PQntuples(claimed) > 0) {
        pg_timer_set(inbox->timer, FOLLOW_UP_MS);
    } else if (inbox->job_committed) {
        pg_timer_set(inbox->timer, AFTER_JOB_MS);
    }
}

static void record(struct pg_request *request, const struct letter *letter)
{
    if (letter->passed) {
        store_pass_request(request, letter->node, letter->id, letter->error.message);
    } else {
        store_request_handled(request, letter->id, letter->replayed, letter->differs,
                              letter->refused ? &letter->error : NULL);
    }
}

static void poll_home(struct inbox *inbox, const struct node *node)
{
    struct pg_request *request = pg_request_new();
    struct buffer held = {0};
    size_t room = LETTERS_MAX - inbox->count;
    size_t bytes = inbox->bytes;
    if (inbox->claiming_for != node->id) {
        inbox->floor = (struct floor){0};
    }
    store_advance_floor(request, inbox->floor);
    struct letter *letter;
    DL_FOREACH (inbox->letters, letter) {
        if (letter->stage == STAGE_ANSWERED) {
            letter->stage = STAGE_RECORDING;
            record(request, letter);
            room++;
            bytes -= letter->bytes;
        } else {
            list_add_integer(&held, letter->id);
        }
    }
    if (inbox->reconsidering) {
        inbox->reconsidering = false;
        store_reconsider_requests(request, node->id);
    }
    store_peers_targets(request, node->id);
    /* In this order: whoever is no longer committing is visible to the claim. */
    store_filers_are_committing(request);
    store_claim_requests(request, node->id, inbox->floor.lowest, &held,
                         inbox->engine->stop ? 0 : room, bytes < BYTES_MAX ? BYTES_MAX - bytes : 0,
                         inbox->engine->settings.request_wait_ms);
    pg_request_set_timeout(request, POLL_TIMEOUT_MS);
    inbox->polling = true;
    inbox->claiming_for = node->id;
    pg_pool_send(inbox->engine->reads, request, on_polled, inbox);
}

static void on_timer(evutil_socket_t socket, short what, void *context)
{
    (void)socket, (void)what;
    struct inbox *inbox = context;
    if (inbox->polling) {
        pg_timer_set(inbox->timer, REST_MS);
        return;
    }
    const struct node *node = engine_node(inbox->engine);
    inbox->resting = inbox->woken = inbox->job_committed = false;
    if (node) {
        poll_home(inbox, node);
    }
}

void inbox_wake(struct inbox *inbox)
{
    inbox->woken = true;
    if (!inbox->polling && !inbox->resting) {
        pg_timer_set(inbox->timer, 0);
    }
}

void inbox_reconsider(struct inbox *inbox)
{
    inbox->reconsidering = true;
    inbox_wake(inbox);
}

void inbox_job_committed(struct inbox *inbox)
{
    if (inbox->job_committed) {
        return;
    }
    inbox->job_committed = true;
    if (!inbox->polling && !evtimer_pending(inbox->timer, NULL)) {
        pg_timer_set(inbox->timer, AFTER_JOB_MS);
    }
}

struct inbox *inbox_new(struct engine *engine)
{
    struct inbox *inbox = memory_zeroed(1, sizeof *inbox);
    inbox->engine = engine;
    inbox->timer = evtimer_new(engine->base, on_timer, inbox);
    return inbox;
}

void inbox_free(struct inbox *inbox)
{
    if (!inbox) {
        return;
    }
    while (inbox->letters) {
        letter_free(inbox, inbox->letters);
    }
    event_free(inbox->timer);
    free(inbox);
}
