#include "server/common/output.h"

#include <stdlib.h>

#include "base/memory.h"

enum {
    PIECE_SIZE = SMALL_OUTPUT / 2
};

struct batch {
    struct client *client;
    struct evbuffer *answers;
    size_t holders;
};

static struct evbuffer *begin_lines(struct client *client)
{
    if (client_unsent(client) == 0) {
        client->output.moved_at_us = timestamp_monotonic_us();
    }
    client_wake(client);
    return client->output.text;
}

void output_lines(struct client *client, const struct buffer *lines)
{
    if (!client->output.discarding) {
        evbuffer_add(begin_lines(client), lines->data, lines->length);
        client_count_output(client, 0);
    }
}

/* Adds the result in pieces, so that what has been sent is freed. One block would stay whole, and
 * almost uncounted, for as long as a client left its last bytes unread. */
static void add_result(struct evbuffer *out, const struct buffer *result)
{
    for (size_t at = 0; at < result->length; at += PIECE_SIZE) {
        size_t left = result->length - at;
        evbuffer_add(out, result->data + at, left < PIECE_SIZE ? left : PIECE_SIZE);
    }
    evbuffer_add(out, "}", 1);
}

/* `start` is a whole answer, or the beginning of one whose `result` follows. */
static void send_answer(const struct answer_to *to, const struct buffer *start,
                        const struct buffer *result)
{
    struct evbuffer *out = to->batch != NULL ? to->batch->answers : begin_lines(to->client);
    size_t before = evbuffer_get_length(out);

    if (to->batch != NULL) {
        evbuffer_add(out, before == 0 ? "[" : ",", 1);
    }
    evbuffer_add(out, start->data, start->length);
    if (result != NULL) {
        add_result(out, result);
    }
    if (to->batch != NULL) {
        client_count_output(to->client, (ssize_t)(evbuffer_get_length(out) - before));
    } else {
        evbuffer_add(out, "\n", 1);
        client_count_output(to->client, 0);
    }
}

static bool is_wanted(const struct answer_to *to)
{
    return to->id != NULL && !to->client->output.discarding;
}

void output_answer_error(const struct answer_to *to, int number, const struct error *error)
{
    CLEANUP(buffer_free) struct buffer answer = {0};

    to->client->all->errors[error->code]++;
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
    CLEANUP(buffer_free) struct buffer start = {0};
    struct error error;

    if (!is_wanted(to)) {
        return true;
    }
    if (!limits_has_output_room(to->client, result->length)) {
        error_set(&error, ERROR_OVERLOADED,
                  "the call was carried out, but unsent answers leave no room for this one "
                  "(max_output_mb)");
        output_answer_error(to, rpc_error_number(error.code), &error);
        return false;
    }
    rpc_begin_result(&start, to->id);
    send_answer(to, &start, result);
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
    client_count_output(client, -(ssize_t)length);
    evbuffer_free(batch->answers);
    free(batch);
}
