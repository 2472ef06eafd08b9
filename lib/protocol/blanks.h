/* Parameters that are filled in when a group is made from a pattern: {"$schedule": "slot"} in a
 * schedule's work, and {"$group": "key"} in a follow-up. */
#pragma once

#include "base/buffer.h"
#include "model/spec.h"
#include "json/read.h"

struct blanks {
    const char *mark;             /* the object's one member */
    const struct setting *values; /* a NULL value is SQL's NULL */
    size_t count;
};

/* Each adds the filled value to `out`, as the member `name` unless that is NULL. Anything of the
 * wrong form is copied, for the group's reader to refuse. */
bool blanks_fill_params(const struct blanks *blanks, struct buffer *out, const char *name,
                        struct json params, struct error *error);
bool blanks_fill_entry(const struct blanks *blanks, struct buffer *out, const char *name,
                       struct json entry, struct error *error);
