/* Prometheus's text format, written into the caller's buffer. */
#pragma once

#include <stddef.h>

#include "base/buffer.h"

struct label {
    const char *name;
    const char *value; /* NULL leaves the label out */
};

/* Introduces the samples of `name`, which must all follow it. */
void exposition_family(struct buffer *out, const char *name, const char *type, const char *help);
void exposition_sample(struct buffer *out, const char *name, const struct label *labels,
                       size_t label_count, double value);
/* A family of one sample with no label. */
void exposition_single(struct buffer *out, const char *name, const char *type, const char *help,
                       double value);
