/* What is on its way to a client, within the limits on output. */
#pragma once

#include "server/state.h"

/* The answers of one batch, which are sent when its last holder releases it. */
struct batch;

struct answer_to {
    struct client *client;
    struct batch *batch; /* or NULL */
    const char *id;      /* NULL: a notification, which gets nothing */
};

void output_init(struct client *client);
void output_free(struct client *client);
/* Drops what is unsent, and all that follows. */
void output_discard(struct client *client);
/* Writes as much as the socket takes. */
void output_flush(struct client *client);
/* Has the client touched in a later pass, once its socket takes more. */
void output_await_room(struct client *client);

size_t output_unsent(const struct client *client);
/* The client is so far behind with reading that its requests should wait. */
bool output_is_backed_up(const struct client *client);
/* Whether `length` more bytes may be kept for it. Drops stalled clients if that makes room. */
bool output_has_room(struct client *client, size_t length);
/* Counts bytes that are kept for the client elsewhere; a negative number gives them back. */
void output_hold(struct client *client, ssize_t length);

/* Whole lines, for which the caller has found room. */
void output_lines(struct client *client, const struct buffer *lines);
/* False if there was no room, and `overloaded` was sent instead. */
bool output_answer(const struct answer_to *to, const struct buffer *result);
void output_answer_error(const struct answer_to *to, int number, const struct error *error);
/* An error on a line of its own. */
void output_error(struct client *client, const char *id, const struct error *error);

/* Held once. The other two accept NULL. */
struct batch *batch_new(struct client *client);
struct batch *batch_hold(struct batch *batch);
void batch_release(struct batch *batch);
