/* Puts answers into a client's output, singly or gathered into a JSON-RPC batch. */
#pragma once

#include "server/common/client.h"

/* The answers of one batch, which are sent when its last holder releases it. */
struct batch;

struct answer_to {
    struct client *client;
    struct batch *batch; /* or NULL */
    const char *id;      /* NULL: a notification, which gets nothing */
};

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
