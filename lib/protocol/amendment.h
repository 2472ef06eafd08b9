/* New guards and limits for a group that is stored. An amendment is a JSON object that is kept
 * beside the group's document and laid over its spec at each loading. A member holds the whole
 * value of one field, so a later amendment replaces an earlier one member by member. Durations are
 * milliseconds, and a field of entries is a list of runs, each [how many entries, their value]. */
#pragma once

#include "base/buffer.h"
#include "model/spec.h"

enum {
    AMENDMENT_BYTES_MAX = 64 * 1024
};

/* Zeroed to begin with. The caller frees both buffers. */
struct amendment {
    struct buffer text;
    struct buffer fields;     /* the names of those that change, as a report's `differs` */
    const char *settled_only; /* the first that only a settled group can take, or NULL */
};

/* For two specs of the same work. Writes the amendment that gives `spec` what `asked` states, or
 * refuses a field that cannot change. It leaves `spec` changed, and pointing into `asked`. */
bool amendment_make(struct spec *spec, const struct spec *asked, bool settled,
                    struct amendment *out, struct error *error);
/* NULL changes nothing. What the spec pointed to before stays valid. */
void amendment_apply(struct spec *spec, const char *amendment);
/* The member `guards` of an amendment in the answer to `show`. */
void amendment_put_values(struct buffer *out, const char *amendment);
