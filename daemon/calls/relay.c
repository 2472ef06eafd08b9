/* A message goes to every peer through a table of the home, and is an array
 * of items: an event, {"greeting": n} from a daemon that has a new watcher, or {"heard": n, "of":
 * instance} from a peer that relays from then on. */
#include "calls/relay.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <utlist.h>

#include "base/log.h"
#include "base/memory.h"
#include "base/timestamp.h"
#include "calls/methods.h"
#include "calls/state.h"
#include "store/notifications.h"
#include "json/write.h"

enum {
    GATHER_MS = 5,
    BACKLOG_BYTES_MAX = 4 * 1024 * 1024,
    MESSAGE_BYTES = 64 * 1024,
    MESSAGES_AT_ONCE = 16,
    SEND_TIMEOUT_MS = 10000,
    GREETING_LASTS_MS = 5000,
    GREETING_TIMEOUT_MS = 1000, /* a peer may be frozen, or dead and not yet found so */
};

/* A `watch` that waits for the peers. It lasts until its timeout, even once answered. */
struct greeting {
    struct relay *relay;
    struct call *call; /* NULL once answered */
    int64_t number;
    int64_t peers; /* negative until the home has said */
    int64_t heard;
    struct greeting *prev, *next;
};

struct relay {
    struct home *home;
    bool watching;         /* some client of ours watches */
    bool peers_watching;   /* some client of a peer does */
    struct buffer backlog; /* items, each followed by a NUL */
    size_t dropped;
    bool sending;
    struct timer *timer;
    struct greeting *greetings;
    int64_t last_greeting;
    int64_t greeted_until_us; /* monotonic */
    bool taking;
    bool woken;         /* since the last look at the table */
    int64_t taking_for; /* a node */
    int64_t last_taken; /* the id of that node's latest message */
};

static void on_sent(void *context, const struct pg_reply *reply)
{
    struct relay *relay = context;
    relay->sending = false;
    if (relay->home->closing) {
        return;
    }
    if (reply->status != PG_OK) {
        log_message(LOG_LEVEL_WARNING, "relay_dropped", "watchers on other daemons miss events: %s",
                    reply->error.message);
    } else if (relay->dropped > 0) {
        log_message(LOG_LEVEL_WARNING, "relay_dropped",
                    "watchers on other daemons miss %zu events: they came too fast",
                    relay->dropped);
    }
    relay->dropped = 0;
    if (relay->backlog.length > 0) {
        timer_set_ms(relay->timer, GATHER_MS);
    }
}

static void on_timer(void *context)
{
    struct relay *relay = context;
    CLEANUP(buffer_free) struct buffer items = {0};
    struct pg_request *request = pg_request_new();
    for (size_t at = 0; at < relay->backlog.length;) {
        buffer_set_length(&items, 0);
        json_begin_array(&items, NULL);
        while (at < relay->backlog.length && items.length < MESSAGE_BYTES) {
            json_put_raw(&items, NULL, relay->backlog.data + at);
            at += strlen(relay->backlog.data + at) + 1;
        }
        json_end_array(&items);
        pg_request_query(request, SQL(relay_events, .instance = pg_bigint(relay->home->instance),
                                      .items = pg_text(items.data)));
    }
    buffer_free(&relay->backlog);
    pg_request_set_timeout(request, SEND_TIMEOUT_MS);
    relay->sending = true;
    pg_pool_send(relay->home->reads, request, on_sent, relay);
}

/* Closes the object, and frees its text. */
static void send_item(struct relay *relay, struct buffer *item)
{
    json_end_object(item);
    if (relay->backlog.length + item->length > BACKLOG_BYTES_MAX) {
        relay->dropped++;
    } else {
        if (relay->backlog.length == 0 && !relay->sending) {
            timer_set_ms(relay->timer, GATHER_MS);
        }
        buffer_add(&relay->backlog, item->data, item->length + 1);
    }
    buffer_free(item);
}

void relay_send(struct relay *relay, const struct group_event *event)
{
    if (!relay->peers_watching) {
        return;
    }
    struct buffer item = {0};
    json_begin_object(&item, NULL);
    json_put_string(&item, "event", event_type_name(event->type));
    json_put_integer(&item, "at", event->at_us);
    json_put_string(&item, "key", event->key);
    json_put_string(&item, "id", event->correlation_id);
    json_put_string(&item, "user", event->user);
    json_put_string(&item, "queue", event->queue);
    json_put_integer(&item, "round", event->round);
    json_put_integer(&item, "job", event->job);
    json_put_integer(&item, "jobs", event->job_count);
    json_put_boolean(&item, "undo", event->undo);
    json_put_string(&item, "target", event->target);
    json_put_integer(&item, "attempt", event->attempt);
    json_put_string(&item, "verdict", verdict_name(event->verdict));
    json_put_integer(&item, "rejected", event->rejected);
    json_put_string(&item, "effect", effect_name(event->effect));
    json_put_string(&item, "code", event->code);
    json_put_string(&item, "sqlstate", event->sqlstate);
    send_item(relay, &item);
}

static void receive_event(const struct home *home, struct json item)
{
    CLEANUP(arena_free) struct arena arena = {0};
    struct group_event event = {
        .at_us = json_integer_or(json_member(item, "at"), 0),
        .key = json_string(json_member(item, "key"), &arena),
        .correlation_id = json_string(json_member(item, "id"), &arena),
        .user = json_string(json_member(item, "user"), &arena),
        .queue = json_string(json_member(item, "queue"), &arena),
        .round = (uint32_t)json_integer_or(json_member(item, "round"), 0),
        .job = (uint32_t)json_integer_or(json_member(item, "job"), 0),
        .job_count = (uint32_t)json_integer_or(json_member(item, "jobs"), 0),
        .undo = json_is_true(json_member(item, "undo")),
        .target = json_string(json_member(item, "target"), &arena),
        .attempt = (uint32_t)json_integer_or(json_member(item, "attempt"), 0),
        .rejected = (uint32_t)json_integer_or(json_member(item, "rejected"), 0),
        .code = json_string(json_member(item, "code"), &arena),
        .sqlstate = json_string(json_member(item, "sqlstate"), &arena),
        .relayed = true,
    };
    if (event_type_parse(json_string(json_member(item, "event"), &arena), &event.type) &&
        verdict_parse(json_string(json_member(item, "verdict"), &arena), &event.verdict) &&
        effect_parse(json_string(json_member(item, "effect"), &arena), &event.effect)) {
        home->hooks.event(home->hooks.context, &event);
    }
}

static void answer_watch(struct greeting *greeting)
{
    struct buffer out = {0};
    buffer_add_string(&out, "{\"watching\":true}");
    call_succeed(greeting->call, &out);
    greeting->call = NULL;
}

static void receive_heard(struct relay *relay, int64_t number)
{
    struct greeting *greeting;
    DL_SEARCH_SCALAR(relay->greetings, greeting, number, number);
    if (greeting && ++greeting->heard == greeting->peers && greeting->call) {
        answer_watch(greeting);
    }
}

static void receive_greeting(struct relay *relay, int64_t from, int64_t number)
{
    struct buffer item = {0};
    relay->peers_watching = true;
    relay->greeted_until_us = timestamp_monotonic_us() + GREETING_LASTS_MS * US_PER_MS;
    json_begin_object(&item, NULL);
    json_put_integer(&item, "heard", number);
    json_put_integer(&item, "of", from);
    send_item(relay, &item);
}

void relay_set_watching(struct relay *relay, bool watching)
{
    relay->watching = watching;
}

bool relay_is_watching(const struct relay *relay)
{
    return relay->watching;
}

void relay_set_peers_watching(struct relay *relay, bool watching)
{
    relay->peers_watching = watching;
}

void relay_hear_heartbeat(struct relay *relay, bool peers_watching)
{
    relay->peers_watching = peers_watching || timestamp_monotonic_us() < relay->greeted_until_us;
    if (relay->watching || relay->peers_watching) {
        relay_wake(relay);
    }
}

static void receive(struct relay *relay, struct message message)
{
    const struct home *home = relay->home;
    struct json_cursor items = json_open(json_trusted(message.items));
    for (struct json item; json_next_item(&items, &item);) {
        if (json_is_given(json_member(item, "event"))) {
            if (relay->watching) {
                receive_event(home, item);
            }
        } else if (json_is_given(json_member(item, "greeting"))) {
            receive_greeting(relay, message.sender,
                             json_integer_or(json_member(item, "greeting"), 0));
        } else if (json_integer_or(json_member(item, "of"), 0) == home->instance) {
            receive_heard(relay, json_integer_or(json_member(item, "heard"), 0));
        }
    }
}

static void on_taken(void *context, const struct pg_reply *reply)
{
    struct relay *relay = context;
    relay->taking = false;
    if (relay->home->closing) {
        return;
    }
    if (reply->status == PG_LOST && relay->watching) {
        log_message(LOG_LEVEL_WARNING, "relay_dropped", "watchers here may miss events: %s",
                    reply->error.message);
    }
    if (reply->status != PG_OK) {
        return;
    }
    int count = PQntuples(pg_result(reply, &sql_take_relayed_events));
    for (int i = 0; i < count; i++) {
        struct message message = message_read(pg_result(reply, &sql_take_relayed_events), i);
        relay->last_taken = message.id;
        receive(relay, message);
    }
    if (relay->woken || count == MESSAGES_AT_ONCE) {
        relay_wake(relay);
    }
}

void relay_wake(struct relay *relay)
{
    const struct node *node = home_node(relay->home);
    relay->woken = relay->taking;
    if (relay->taking || !node) {
        return;
    }
    if (relay->taking_for != node->id) {
        relay->taking_for = node->id;
        relay->last_taken = 0;
    }
    struct pg_request *request = pg_request_new();
    pg_request_query(request, SQL(take_relayed_events, .node = pg_bigint(node->id),
                                  .after = pg_bigint(relay->last_taken),
                                  .limit = pg_integer(MESSAGES_AT_ONCE)));
    pg_request_set_timeout(request, SEND_TIMEOUT_MS);
    relay->taking = true;
    pg_pool_send(relay->home->reads, request, on_taken, relay);
}

static void end_greeting(void *context)
{
    struct greeting *greeting = context;
    if (greeting->call) {
        answer_watch(greeting);
    }
    DL_DELETE(greeting->relay->greetings, greeting);
    free(greeting);
}

static void on_greeted(void *context, const struct pg_reply *reply)
{
    struct greeting *greeting = context;
    if (!call_check(greeting->call, reply)) {
        greeting->call = NULL;
        end_greeting(greeting);
        return;
    }
    struct pg_row peers = pg_first_row(reply, &sql_begin_watching);
    greeting->peers = pg_read_integer(&peers, "live_peers");
    if (greeting->heard >= greeting->peers) {
        end_greeting(greeting);
    } else {
        home_defer(greeting->relay->home, GREETING_TIMEOUT_MS, end_greeting, greeting);
    }
}

void relay_watch_begin(struct call *call)
{
    struct home *home = call->home;
    struct relay *relay = call->calls->relay;
    struct greeting *greeting = memory_zeroed(1, sizeof *greeting);
    *greeting = (struct greeting){relay, call, ++relay->last_greeting, .peers = -1};
    DL_APPEND(relay->greetings, greeting);

    CLEANUP(memory_release)
    char *items = memory_format("[{\"greeting\":%" PRId64 "}]", greeting->number);
    struct pg_request *request = pg_request_new();
    pg_request_query(request, SQL(begin_watching, .node = pg_bigint(home_node(home)->id)));
    pg_request_query(
        request, SQL(relay_events, .instance = pg_bigint(home->instance), .items = pg_text(items)));
    pg_request_set_timeout(request, SEND_TIMEOUT_MS);
    pg_pool_send(home->reads, request, on_greeted, greeting);
}

struct relay *relay_new(struct home *home)
{
    struct relay *relay = memory_zeroed(1, sizeof *relay);
    relay->home = home;
    relay->timer = timer_new(home->base, on_timer, relay);
    return relay;
}

void relay_free(struct relay *relay)
{
    timer_free(relay->timer);
    buffer_free(&relay->backlog);
    free(relay);
}
