/* A W3C `traceparent`: the span of the caller, under which a group's spans go. */
#pragma once

#include <stdbool.h>

enum {
    TRACE_ID_DIGITS = 32,
    SPAN_ID_DIGITS = 16,
};

/* Zeroed, it stands for none. */
struct trace_parent {
    char trace_id[TRACE_ID_DIGITS + 1];
    char span_id[SPAN_ID_DIGITS + 1];
    bool unsampled;
};

bool trace_parent_parse(const char *text, struct trace_parent *parent);
