#include "server/web/visitor.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "loop/timer.h"
#include "server/common/clients.h"
#include "server/common/decode.h"
#include "server/common/watch.h"

#define JSON_TYPE "application/json"

enum {
    HEARTBEAT_MS = 15000
};

enum visit {
    VISIT_IDLE,    /* it owes nothing; the last answer may still be on its way */
    VISIT_CALLING, /* the calls of a message are in progress */
    VISIT_SCRAPING,
    VISIT_STREAMING,
};

struct visitor {
    struct client client;               /* first, so that a pointer to one is a pointer to both */
    struct http_connection *connection; /* NULL once that is closed, or is not this visitor's */
    struct scrapes *scrapes;
    char hash[TOKEN_HASH_SIZE];
    enum visit visit;
    size_t input; /* of an unfinished request, counted against max_input_mb */
    int64_t read_at_us;
    size_t unsent; /* in the connection, counted against max_output_mb */
    struct timer *heartbeat;
};

static void count_input(struct visitor *visitor, size_t length)
{
    client_count_input(&visitor->client, (ssize_t)length - (ssize_t)visitor->input);
    visitor->input = length;
}

static void count_unsent(struct visitor *visitor)
{
    size_t unsent = visitor->connection != NULL ? http_unsent(visitor->connection) : 0;

    if (visitor->unsent == 0 || unsent < visitor->unsent) {
        visitor->client.output.moved_at_us = timestamp_monotonic_us();
    }
    client_count_output(&visitor->client, (ssize_t)unsent - (ssize_t)visitor->unsent);
    visitor->unsent = unsent;
    visitor->client.output.blocked = unsent > 0;
}

static void let_go(struct visitor *visitor)
{
    visitor->connection = NULL;
    scrapes_forget(visitor->scrapes, visitor);
    count_input(visitor, 0);
    count_unsent(visitor);
}

void visitor_lose_connection(struct visitor *visitor)
{
    let_go(visitor);
    client_drop(&visitor->client);
}

/* The connection goes on as a stranger's. */
static void part(struct visitor *visitor)
{
    http_set_owner(visitor->connection, NULL);
    visitor_lose_connection(visitor);
}

void visitor_refuse(struct clients *all, struct http_connection *connection, int status,
                    const struct error *error)
{
    CLEANUP(buffer_free) struct buffer text = {0};

    if (http_owner(connection) != NULL) {
        part(http_owner(connection));
    }
    all->errors[error->code]++;
    rpc_put_error(&text, RPC_NULL_ID, rpc_error_number(error->code), error);
    buffer_add_char(&text, '\n');
    http_answer(connection, &(struct http_answer){status, JSON_TYPE, text.data, .closes = true});
}

static void refuse(struct visitor *visitor, int status, const struct error *error)
{
    visitor_refuse(visitor->client.all, visitor->connection, status, error);
}

static void answer(struct visitor *visitor, const struct http_answer *whole)
{
    visitor->visit = VISIT_IDLE;
    http_answer(visitor->connection, whole);
    count_unsent(visitor);
}

/* Sends the client's lines, and kept events only as fast as the peer reads them. */
static void stream(struct visitor *visitor, bool heartbeat)
{
    struct client *client = &visitor->client;
    struct evbuffer *events = evbuffer_new();
    CLEANUP(buffer_free) struct buffer event = {0};

    for (ssize_t end; (end = evbuffer_search(client->output.text, "\n", 1, NULL).pos) >= 0;) {
        evbuffer_add_printf(events, "data: ");
        evbuffer_remove_buffer(client->output.text, events, (size_t)end + 1);
        evbuffer_add_printf(events, "\n");
    }
    while (watch_has_event(client) &&
           visitor->unsent + evbuffer_get_length(events) < SMALL_OUTPUT) {
        buffer_set_length(&event, 0);
        watch_take_event(client, &event);
        evbuffer_add_printf(events, "data: %s\n\n", event.data);
    }
    if (heartbeat) {
        evbuffer_add_printf(events, ":\n\n");
    }
    http_stream(visitor->connection, events);
    evbuffer_free(events);
    count_unsent(visitor);
}

static void on_heartbeat(void *context)
{
    struct visitor *visitor = context;

    if (visitor->connection != NULL && visitor->unsent == 0) {
        stream(visitor, true);
    }
    timer_set_ms(visitor->heartbeat, HEARTBEAT_MS);
}

static void end_calls(struct visitor *visitor)
{
    struct client *client = &visitor->client;

    if (client->watcher != NULL) {
        visitor->visit = VISIT_STREAMING;
        visitor->heartbeat = timer_new(client->all->base, on_heartbeat, visitor);
        timer_set_ms(visitor->heartbeat, HEARTBEAT_MS);
        http_begin_stream(visitor->connection, "text/event-stream");
    } else if (client_unsent(client) == 0) {
        answer(visitor, &(struct http_answer){204});
    } else {
        answer(visitor, &(struct http_answer){200, JSON_TYPE, .bytes = client->output.text,
                                              .closes = client->state != CLIENT_OPEN});
    }
}

static bool serve(struct client *client)
{
    struct visitor *visitor = (struct visitor *)client;
    struct error error;

    if (client->output.discarding) {
        return false;
    }
    const struct known_token *token = policy_token(client->all->policy, visitor->hash);
    if (token == NULL || strcmp(token->name, client->caller.token) != 0) {
        /* Not a refusal: the calls may have been carried out. Their repeat is what gets the 401. */
        error_set(&error, ERROR_UNAVAILABLE,
                  "the token was revoked while the call was in progress");
        if (visitor->visit == VISIT_CALLING || visitor->visit == VISIT_SCRAPING) {
            refuse(visitor, 503, &error);
        }
        return false;
    }
    if (visitor->visit == VISIT_CALLING && client->call_count == 0 && client->decoding == 0) {
        end_calls(visitor);
    }
    if (visitor->visit == VISIT_STREAMING) {
        stream(visitor, false);
    }
    return !client_is_done(client, false);
}

static void refuse_stalled_message(struct client *client, const struct error *error)
{
    struct visitor *visitor = (struct visitor *)client;

    if (visitor->input > SMALL_MESSAGE &&
        timestamp_monotonic_us() - visitor->read_at_us > STALLED_US) {
        refuse(visitor, 503, error);
    }
}

static void close_visitor(struct client *client)
{
    struct visitor *visitor = (struct visitor *)client;
    struct http_connection *connection = visitor->connection;

    let_go(visitor);
    timer_free(visitor->heartbeat);
    if (connection != NULL) {
        http_set_owner(connection, NULL);
        http_close(connection);
    }
}

static const struct transport over_http = {serve, refuse_stalled_message, close_visitor};

struct visitor *visitor_of(struct http_connection *connection, const struct known_token *token,
                           struct clients *all, struct scrapes *scrapes, struct error *error)
{
    struct visitor *visitor = http_owner(connection);
    size_t replaced = visitor != NULL;

    if (visitor != NULL && strcmp(visitor->hash, token->hash) == 0 &&
        strcmp(visitor->client.caller.token, token->name) == 0) {
        return visitor;
    }
    if (visitor != NULL) {
        part(visitor);
    }
    if (all->finishing) {
        error_set(error, ERROR_UNAVAILABLE, "the daemon is stopping");
        return NULL;
    }
    if (all->count - replaced >= all->capacity) {
        limits_explain_full(all, error);
        return NULL;
    }
    visitor = memory_zeroed(1, sizeof *visitor);
    *visitor = (struct visitor){.connection = connection, .scrapes = scrapes};
    snprintf(visitor->hash, sizeof visitor->hash, "%s", token->hash);
    clients_add(all, &visitor->client, &over_http);
    const char *name = memory_format(CALLER_TOKEN "%s", token->name);
    visitor->client.caller = (struct caller){name, .token = name + strlen(CALLER_TOKEN)};
    client_review(&visitor->client);
    http_set_owner(connection, visitor);
    return visitor;
}

static bool has_room(struct visitor *visitor, size_t length)
{
    struct error error;

    if (length <= SMALL_MESSAGE || limits_check_big_message(&visitor->client, length, &error)) {
        return true;
    }
    refuse(visitor, error.code == ERROR_TOO_LARGE ? 413 : 503, &error);
    return false;
}

void visitor_grows(struct visitor *visitor, size_t length)
{
    visitor->read_at_us = timestamp_monotonic_us();
    /* The headers do not count, and their length is not known yet. */
    count_input(visitor, length - HTTP_SMALL_REQUEST);
    has_room(visitor, visitor->input);
}

void visitor_end_input(struct visitor *visitor)
{
    count_input(visitor, 0);
}

void visitor_call(struct visitor *visitor, struct evbuffer *body)
{
    struct client *client = &visitor->client;
    size_t length = evbuffer_get_length(body);
    struct error error;

    count_input(visitor, length);
    if (!has_room(visitor, length)) {
        return;
    }
    count_input(visitor, 0);
    char *message = memory_resize(NULL, length + 1, 1);
    evbuffer_remove(body, message, length);
    message[length] = '\0';
    visitor->visit = VISIT_CALLING;
    client_wake(client);
    if (strspn(message, " \t\r\n") == length) {
        error_set(&error, ERROR_INVALID, "the body is empty; it must be a JSON-RPC message");
        refuse(visitor, 400, &error);
    } else if (length <= SMALL_MESSAGE) {
        decode_now(client, message, length);
    } else {
        decode_on_worker(client, message, length);
        return;
    }
    free(message);
}

static void on_scraped(void *visitor, const struct http_answer *metrics)
{
    answer(visitor, metrics);
}

void visitor_scrape(struct visitor *visitor)
{
    struct error error;

    if (!policy_admit_scrape(visitor->client.all->policy, &visitor->client.caller, &error)) {
        refuse(visitor, 403, &error);
        return;
    }
    visitor->visit = VISIT_SCRAPING;
    scrapes_ask(visitor->scrapes, on_scraped, visitor);
}

void visitor_sent(struct visitor *visitor)
{
    count_unsent(visitor);
    if (visitor->visit == VISIT_STREAMING || visitor->client.state != CLIENT_OPEN) {
        client_wake(&visitor->client);
    }
}
