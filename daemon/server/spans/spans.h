/* Sends a span for each group and job to a collector. The queue is bounded and in memory, so a slow
 * collector costs spans and nothing else. The server owns it. */
#pragma once

#include <event2/event.h>

#include "model/event.h"

struct spans;

struct collector {
    const char *url;    /* empty for none */
    const char *header; /* "Name: value", or empty */
};

struct span_counts {
    uint64_t sent, dropped;
};

struct spans *spans_new(struct event_base *base);
void spans_free(struct spans *spans);
/* Copies it. */
void spans_configure(struct spans *spans, const struct collector *collector);
void spans_take(struct spans *spans, const struct group_event *event);
/* Tries once to send what is queued, and then calls `done`, perhaps at once. */
void spans_finish(struct spans *spans, void (*done)(void *context), void *context);
struct span_counts spans_counts(const struct spans *spans);
