#include "server/socket/input.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "base/memory.h"
#include "loop/timer.h"
#include "server/common/decode.h"
#include "server/common/output.h"

enum {
    READ_SIZE = 120 * 1024,
    /* So that a flood from one client takes turns with the others. */
    LINES_PER_PASS = 128,
};

static void recount(struct input *input)
{
    client_count_input(input->client, (ssize_t)input->text.length - (ssize_t)input->counted);
    input->counted = input->text.length;
}

/* Keeps only what follows the first `length` bytes, and gives the caller the old block. */
static struct buffer cut_off(struct input *input, size_t length)
{
    struct buffer old = input->text;

    input->text = (struct buffer){0};
    input->scanned = 0;
    if (length < old.length) {
        buffer_add(&input->text, old.data + length, old.length - length);
    }
    recount(input);
    return old;
}

/* The line begins the input and takes `length` bytes of it, its newline included if that came. */
static void refuse_line(struct input *input, size_t length, const struct error *error)
{
    CLEANUP(buffer_free) struct buffer line = cut_off(input, length);
    CLEANUP(arena_free) struct arena arena = {0};

    input->skipping = line.data[length - 1] != '\n';
    output_error(input->client, rpc_early_id(line.data, length, &arena), error);
}

void input_refuse_if_stalled(struct input *input, const struct error *error)
{
    if (input->text.length > SMALL_MESSAGE && !input->has_lines &&
        timestamp_monotonic_us() - input->read_at_us > STALLED_US) {
        refuse_line(input, input->text.length, error);
    }
}

static size_t without_line_end(const char *line, size_t length)
{
    length -= length > 0 && line[length - 1] == '\n';
    length -= length > 0 && line[length - 1] == '\r';
    return length;
}

/* `length` is as for refuse_line. Once the line is whole, its block goes to the worker uncopied. */
static void take_big_line(struct input *input, size_t length)
{
    const char *line = input->text.data;
    size_t content = without_line_end(line, length);
    struct error error;

    if (!limits_check_big_message(input->client, content, &error)) {
        refuse_line(input, length, &error);
    } else if (line[length - 1] == '\n') {
        decode_on_worker(input->client, cut_off(input, length).data, content);
    }
}

static void consume(struct input *input, size_t length)
{
    buffer_drop(&input->text, length);
    input->scanned -= length;
    recount(input);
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
    return client->caller.name != NULL && client->state == CLIENT_OPEN &&
           !limits_is_backed_up(client);
}

static void take_lines(struct input *input)
{
    size_t start = 0;

    for (int i = 0; i < LINES_PER_PASS && input->has_lines && may_read(input->client); i++) {
        input->has_lines = scan(input);
        size_t length = input->scanned - start;
        if (input->skipping) {
            input->skipping = !input->has_lines;
            start += length;
        } else if (length > SMALL_MESSAGE) {
            consume(input, start);
            start = 0;
            take_big_line(input, length);
        } else if (input->has_lines) {
            const char *line = buffer_text(&input->text) + start;
            decode_now(input->client, line, without_line_end(line, length));
            start += length;
        }
    }
    consume(input, start);
}

static void read_more(struct input *input, int fd)
{
    if (input->text.data == NULL) {
        input->text = *input->spare;
        *input->spare = (struct buffer){0};
    }
    ssize_t length = read(fd, buffer_reserve(&input->text, READ_SIZE), READ_SIZE);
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

static void return_block(struct input *input)
{
    if (input->spare->data == NULL && input->text.capacity <= 2 * SMALL_MESSAGE) {
        *input->spare = cut_off(input, 0);
    } else {
        buffer_free(&input->text);
    }
}

static void take_turn(void *context)
{
    struct input *input = context;

    take_lines(input);
    if (input->text.length == 0) {
        return_block(input);
    }
    client_wake(input->client);
}

static void on_readable(evutil_socket_t fd, short what, void *context)
{
    struct input *input = context;
    (void)what;

    if (!input->has_lines) {
        read_more(input, fd);
    }
    take_turn(input);
}

void input_init(struct input *input, struct client *client, int fd, struct buffer *spare)
{
    *input = (struct input){.client = client, .spare = spare};
    input->readable = event_new(client->all->base, fd, EV_READ | EV_PERSIST, on_readable, input);
    input->next_pass = timer_new(client->all->base, take_turn, input);
}

void input_clear(struct input *input)
{
    event_free(input->readable);
    timer_free(input->next_pass);
    buffer_free(&input->text);
    recount(input);
}

void input_update(struct input *input)
{
    bool listens = may_read(input->client) && !input->ended;

    if (may_read(input->client) && input->has_lines) {
        timer_set_ms(input->next_pass, 0);
    }
    if (listens && !input->listening) {
        event_add(input->readable, NULL);
    } else if (!listens && input->listening) {
        event_del(input->readable);
    }
    input->listening = listens;
}
