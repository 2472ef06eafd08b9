#include "server/output.h"

#include <errno.h>
#include <stdlib.h>
#include <utlist.h>

#include "base/log.h"
#include "base/memory.h"
#include "server/client.h"

/* Fractions of max_output_mb. Between the two, answers to calls in progress still fit. */
enum {
    SHARE_TO_STOP_READING = 8,
    SHARE_TO_REFUSE = 4
};

enum {
    PIECE_SIZE = SMALL_OUTPUT / 2
};

struct batch {
    struct client *client;
    struct evbuffer *answers;
    size_t holders;
};

static size_t budget(const struct server *server)
{
    return server->limits.max_output_mb * MEBIBYTE;
}

size_t output_unsent(const struct client *client)
{
    return client->output.discarding ? 0 : evbuffer_get_length(client->output.text);
}

static void recount(struct client *client)
{
    size_t bytes = output_unsent(client) + client->output.held;

    client->server->output_bytes += bytes - client->output.counted;
    client->output.counted = bytes;
}

void output_hold(struct client *client, ssize_t length)
{
    client->output.held += (size_t)length;
    recount(client);
}

static void on_writable(evutil_socket_t fd, short what, void *context)
{
    struct client *client = context;
    (void)fd;
    (void)what;
    client->output.blocked = false;
    client_touch(client);
}

void output_init(struct client *client)
{
    client->output.text = evbuffer_new();
    client->output.writable =
        event_new(client->server->base, client->fd, EV_WRITE, on_writable, client);
}

void output_free(struct client *client)
{
    event_free(client->output.writable);
    evbuffer_free(client->output.text);
}

void output_discard(struct client *client)
{
    if (!client->output.discarding) {
        evbuffer_drain(client->output.text, output_unsent(client));
        client->output.discarding = true;
        recount(client);
    }
}

void output_await_room(struct client *client)
{
    client->output.blocked = true;
    event_add(client->output.writable, NULL);
}

void output_flush(struct client *client)
{
    if (output_unsent(client) == 0 || client->output.blocked) {
        return;
    }
    if (evbuffer_write(client->output.text, client->fd) > 0) {
        client->output.moved_at_us = timestamp_monotonic_us();
        recount(client);
    } else if (errno != EAGAIN && errno != EINTR) {
        /* Requests that it sent before it left are still read. */
        output_discard(client);
    }
    if (output_unsent(client) > 0) {
        output_await_room(client);
    }
}

bool output_is_backed_up(const struct client *client)
{
    const struct server *server = client->server;
    size_t unsent = output_unsent(client);

    return unsent > budget(server) / SHARE_TO_STOP_READING ||
           (unsent > SMALL_OUTPUT && server->output_bytes > budget(server));
}

static void drop_stalled_clients(struct server *server, const struct client *except)
{
    int64_t now_us = timestamp_monotonic_us();
    struct client *client;

    DL_FOREACH (server->clients, client) {
        if (client != except && client->output.blocked && client->output.counted > SMALL_OUTPUT &&
            now_us - client->output.moved_at_us > STALLED_US) {
            log_message(LOG_LEVEL_WARNING, "client_dropped",
                        "a client of %s left %zu bytes unread while max_output_mb was full",
                        client->caller.name, client->output.counted);
            client_drop(client);
        }
    }
}

/* The second case lets through an answer that is itself larger than the budget. */
static bool fits(const struct server *server, size_t length)
{
    return server->output_bytes + length <= budget(server) ||
           server->output_bytes <= budget(server) / SHARE_TO_REFUSE;
}

bool output_has_room(struct client *client, size_t length)
{
    struct server *server = client->server;

    if (client->output.counted + length <= SMALL_OUTPUT) {
        return true;
    }
    if (client->output.counted > budget(server) / SHARE_TO_REFUSE) {
        return false;
    }
    if (!fits(server, length)) {
        drop_stalled_clients(server, client);
    }
    return fits(server, length);
}

static struct evbuffer *begin_lines(struct client *client)
{
    if (output_unsent(client) == 0) {
        client->output.moved_at_us = timestamp_monotonic_us();
    }
    client_touch(client);
    return client->output.text;
}

void output_lines(struct client *client, const struct buffer *lines)
{
    if (!client->output.discarding) {
        evbuffer_add(begin_lines(client), lines->data, lines->length);
        recount(client);
    }
}

/* In pieces, so that what has been sent is freed. One block would stay whole, and all but
 * uncounted, for as long as a client left its last bytes unread. */
static void add_result(struct evbuffer *out, const struct buffer *result)
{
    for (size_t at = 0; at < result->length; at += PIECE_SIZE) {
        size_t left = result->length - at;
        evbuffer_add(out, result->data + at, left < PIECE_SIZE ? left : PIECE_SIZE);
    }
    evbuffer_add(out, "}", 1);
}

/* `head` is a whole answer, or the beginning of one whose `result` follows. */
static void send_answer(const struct answer_to *to, const struct buffer *head,
                        const struct buffer *result)
{
    struct evbuffer *out = to->batch != NULL ? to->batch->answers : begin_lines(to->client);
    size_t before = evbuffer_get_length(out);

    if (to->batch != NULL) {
        evbuffer_add(out, before == 0 ? "[" : ",", 1);
    }
    evbuffer_add(out, head->data, head->length);
    if (result != NULL) {
        add_result(out, result);
    }
    if (to->batch != NULL) {
        output_hold(to->client, (ssize_t)(evbuffer_get_length(out) - before));
    } else {
        evbuffer_add(out, "\n", 1);
        recount(to->client);
    }
}

static bool is_wanted(const struct answer_to *to)
{
    return to->id != NULL && !to->client->output.discarding;
}

void output_answer_error(const struct answer_to *to, int number, const struct error *error)
{
    CLEANUP(buffer_free) struct buffer answer = {0};

    to->client->server->errors[error->code]++;
    if (is_wanted(to)) {
        rpc_put_error(&answer, to->id, number, error);
        send_answer(to, &answer, NULL);
    }
}

void output_error(struct client *client, const char *id, const struct error *error)
{
    output_answer_error(&(struct answer_to){client, NULL, id}, rpc_error_number(error->code),
                        error);
}

bool output_answer(const struct answer_to *to, const struct buffer *result)
{
    CLEANUP(buffer_free) struct buffer head = {0};
    struct error error;

    if (!is_wanted(to)) {
        return true;
    }
    if (!output_has_room(to->client, result->length)) {
        error_set(&error, ERROR_OVERLOADED,
                  "the call was carried out, but unsent answers leave no room for this one "
                  "(max_output_mb)");
        output_answer_error(to, rpc_error_number(error.code), &error);
        return false;
    }
    rpc_begin_result(&head, to->id);
    send_answer(to, &head, result);
    return true;
}

struct batch *batch_new(struct client *client)
{
    struct batch *batch = memory_zeroed(1, sizeof *batch);

    batch->client = client;
    batch->answers = evbuffer_new();
    return batch_hold(batch);
}

struct batch *batch_hold(struct batch *batch)
{
    if (batch != NULL) {
        batch->holders++;
    }
    return batch;
}

void batch_release(struct batch *batch)
{
    if (batch == NULL || --batch->holders > 0) {
        return;
    }
    struct client *client = batch->client;
    size_t length = evbuffer_get_length(batch->answers);

    /* A batch of notifications has no answer at all. */
    if (length > 0 && !client->output.discarding) {
        evbuffer_add(batch->answers, "]\n", 2);
        evbuffer_add_buffer(begin_lines(client), batch->answers);
    }
    output_hold(client, -(ssize_t)length);
    evbuffer_free(batch->answers);
    free(batch);
}
