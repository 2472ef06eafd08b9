/* HTTP POSTs from the event loop, by libcurl. */
#pragma once

#include <event2/event.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"

struct poster;

/* `failure` is NULL after an answer of 2xx. It never holds the address, which may be a secret. */
typedef void post_done(void *context, const char *failure);

struct post {
    const char *url;
    const char *const *headers; /* "name: value"; ends with NULL */
    const char *json;
    int64_t timeout_ms;
};

bool post_check_url(const char *url, struct error *error);

struct poster *poster_new(struct event_base *base);
/* Drops what is under way, and calls each `done` with a failure. */
void poster_free(struct poster *poster);
/* Copies the post. Follows no redirect. `done` is called once, from the loop. */
void poster_send(struct poster *poster, const struct post *post, post_done *done, void *context);
