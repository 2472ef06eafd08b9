/* The bytes that come from a connection, cut into lines, each of which is one message. */
#pragma once

#include "server/common/client.h"

struct input {
    struct client *client;
    struct buffer *spare; /* lent to whichever client reads, so that idle ones hold no block */
    struct event *readable;
    struct timer *next_pass;
    struct buffer text;
    size_t scanned;     /* no newline lies before this */
    size_t counted;     /* its share of clients.input_bytes */
    int64_t read_at_us; /* when bytes last came */
    bool listening;     /* `readable` is added */
    bool has_lines;     /* whole lines may be left from the last read */
    bool skipping;      /* the rest of a refused line */
    bool ended;
};

void input_init(struct input *input, struct client *client, int fd, struct buffer *spare);
void input_clear(struct input *input);
/* Reads on or holds off, as the client's state now asks. */
void input_update(struct input *input);
void input_refuse_if_stalled(struct input *input, const struct error *error);
