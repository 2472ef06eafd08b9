/* Events as spans, in OTLP's JSON. Ids follow from the group's, so every daemon gives the same. */
#pragma once

#include "base/buffer.h"
#include "model/event.h"

/* Whether the event ends a span: that of a group's round, or one for each of its jobs. */
bool otlp_ends_span(const struct group_event *event);
/* Adds an item to a list of spans. `job` is one of the event's, or NO_JOB. */
void otlp_put_span(struct buffer *spans, const struct group_event *event, uint32_t job);
/* The body of a POST to /v1/traces. */
void otlp_put_export(struct buffer *out, const struct buffer *spans);
