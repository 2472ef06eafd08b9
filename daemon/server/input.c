#include "server/input.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <unistd.h>
#include <utlist.h>

#include "base/memory.h"
#include "server/client.h"
#include "server/decode.h"
#include "server/output.h"

enum {
    READ_SIZE = 120 * 1024,
    /* So that a flood from one client takes turns with the others. */
    LINES_PER_PASS = 128,
};

static void recount(struct client *client)
{
    client->server->input_bytes += client->input.text.length - client->input.counted;
    client->input.counted = client->input.text.length;
}

/* Keeps only what follows the first `length` bytes, and gives the caller the old block. */
static struct buffer cut_off(struct client *client, size_t length)
{
    struct buffer old = client->input.text;

    client->input.text = (struct buffer){0};
    client->input.scanned = 0;
    if (length < old.length) {
        buffer_add(&client->input.text, old.data + length, old.length - length);
    }
    recount(client);
    return old;
}

/* The line begins the input and takes `length` bytes of it, its newline included if that came. */
static void refuse_line(struct client *client, size_t length, const struct error *error)
{
    CLEANUP(buffer_free) struct buffer line = cut_off(client, length);
    CLEANUP(arena_free) struct arena arena = {0};

    client->input.skipping = line.data[length - 1] != '\n';
    output_error(client, rpc_early_id(line.data, length, &arena), error);
}

static bool is_over_budget(const struct server *server)
{
    return server_input_bytes(server) > server->limits.max_input_mb * MEBIBYTE;
}

static void refuse_stalled_lines(struct server *server, const struct client *except)
{
    int64_t now_us = timestamp_monotonic_us();
    struct client *client;
    struct error error;

    error_set(&error, ERROR_OVERLOADED,
              "this message stopped arriving while other clients needed its room (max_input_mb)");
    DL_FOREACH (server->clients, client) {
        const struct input *input = &client->input;
        if (client != except && input->text.length > SMALL_MESSAGE && !input->has_lines &&
            now_us - input->read_at_us > STALLED_US) {
            refuse_line(client, input->text.length, &error);
        }
    }
}

static bool check_big_line(struct client *client, size_t length, struct error *error)
{
    struct server *server = client->server;
    uint32_t budget_mb = server->limits.max_input_mb;

    if (length > RPC_MESSAGE_MAX) {
        return error_set(error, ERROR_TOO_LARGE, "a message is at most %zu MiB long",
                         RPC_MESSAGE_MAX / MEBIBYTE);
    }
    if (length > budget_mb * MEBIBYTE) {
        return error_set(error, ERROR_TOO_LARGE,
                         "the message is longer than max_input_mb, %" PRIu32 " MiB", budget_mb);
    }
    if (is_over_budget(server)) {
        refuse_stalled_lines(server, client);
    }
    return !is_over_budget(server) ||
           error_set(error, ERROR_OVERLOADED,
                     "clients' messages fill all %" PRIu32 " MiB of max_input_mb", budget_mb);
}

static size_t without_line_end(const char *line, size_t length)
{
    length -= length > 0 && line[length - 1] == '\n';
    length -= length > 0 && line[length - 1] == '\r';
    return length;
}

/* As for refuse_line. A whole line leaves with the block that it was read into. */
static void take_big_line(struct client *client, size_t length)
{
    const char *line = client->input.text.data;
    size_t content = without_line_end(line, length);
    struct error error;

    if (!check_big_line(client, content, &error)) {
        refuse_line(client, length, &error);
    } else if (line[length - 1] == '\n') {
        decode_on_worker(client, cut_off(client, length).data, content);
    }
}

static void consume(struct client *client, size_t length)
{
    struct input *input = &client->input;

    if (length > 0) {
        memmove(input->text.data, input->text.data + length, input->text.length - length);
        buffer_set_length(&input->text, input->text.length - length);
        input->scanned -= length;
    }
    recount(client);
}

/* Moves `scanned` past the next newline, or to the end if there is none. */
static bool scan(struct input *input)
{
    const char *text = buffer_text(&input->text);
    const char *newline = memchr(text + input->scanned, '\n', input->text.length - input->scanned);

    input->scanned = newline != NULL ? (size_t)(newline + 1 - text) : input->text.length;
    return newline != NULL;
}

static bool may_read(const struct client *client)
{
    return client->caller.name != NULL && !client->leaving && !output_is_backed_up(client);
}

static void take_lines(struct client *client)
{
    struct input *input = &client->input;
    size_t start = 0;

    for (int i = 0; i < LINES_PER_PASS && input->has_lines && may_read(client); i++) {
        input->has_lines = scan(input);
        size_t length = input->scanned - start;
        if (input->skipping) {
            input->skipping = !input->has_lines;
            start += length;
        } else if (length > SMALL_MESSAGE) {
            consume(client, start);
            start = 0;
            take_big_line(client, length);
        } else if (input->has_lines) {
            const char *line = input->text.data + start;
            decode_now(client, line, without_line_end(line, length));
            start += length;
        }
    }
    consume(client, start);
}

static void read_more(struct client *client)
{
    struct input *input = &client->input;

    if (input->text.data == NULL) {
        input->text = client->server->spare_input;
        client->server->spare_input = (struct buffer){0};
    }
    ssize_t length = read(client->fd, buffer_reserve(&input->text, READ_SIZE), READ_SIZE);
    if (length < 0 && (errno == EAGAIN || errno == EINTR)) {
        return;
    }
    if (length > 0) {
        buffer_set_length(&input->text, input->text.length + (size_t)length);
    } else {
        /* The last line needs no newline of its own. */
        buffer_add_char(&input->text, '\n');
        input->ended = true;
    }
    input->has_lines = true;
    input->read_at_us = timestamp_monotonic_us();
}

static void return_block(struct client *client)
{
    struct buffer *spare = &client->server->spare_input;

    if (spare->data == NULL && client->input.text.capacity <= 2 * SMALL_MESSAGE) {
        *spare = cut_off(client, 0);
    } else {
        buffer_free(&client->input.text);
    }
}

static void on_turn(evutil_socket_t fd, short what, void *context)
{
    struct client *client = context;
    (void)fd;

    if (!client->input.has_lines && (what & EV_READ) != 0) {
        read_more(client);
    }
    take_lines(client);
    if (client->input.text.length == 0) {
        return_block(client);
    }
    client_touch(client);
}

void input_init(struct client *client)
{
    struct event_base *base = client->server->base;

    client->input.readable = event_new(base, client->fd, EV_READ | EV_PERSIST, on_turn, client);
    client->input.next_pass = evtimer_new(base, on_turn, client);
}

void input_free(struct client *client)
{
    event_free(client->input.readable);
    event_free(client->input.next_pass);
    buffer_free(&client->input.text);
    recount(client);
}

void input_pace(struct client *client)
{
    static const struct timeval at_once = {0};
    struct input *input = &client->input;
    bool listens = may_read(client) && !input->ended;

    if (may_read(client) && input->has_lines) {
        evtimer_add(input->next_pass, &at_once);
    }
    if (listens && !input->listening) {
        event_add(input->readable, NULL);
    } else if (!listens && input->listening) {
        event_del(input->readable);
    }
    input->listening = listens;
}
