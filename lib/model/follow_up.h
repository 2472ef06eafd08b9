/* Follow-ups: the statements `then`, `catch` and `finally` of a group. */
#pragma once

#include "model/spec.h"

enum {
    FOLLOW_UP_BYTES_MAX = 128 * 1024,
    FOLLOW_UP_GROUP_MAX = 250 * 1024, /* the JSON of the group that it runs as */
    FOLLOW_UP_PARAMS_MAX = 100,
    /* Without `params`, these are $1 to $3. */
    FOLLOW_UP_USUAL_PARAMS = 3,
};

extern const char *const follow_up_names[FOLLOW_UP_KINDS];

/* The error is about the follow-up's own spec. Gives it the path that the user knows, and returns
 * false. */
bool follow_up_blame(enum follow_up_kind kind, struct error *error);
/* Part of spec_bind. */
bool follow_ups_bind(struct spec *spec, const struct catalog *catalog, struct error *error);
/* Sets `used[n]` for each $n in the statement, and `used[0]` for any beyond the last. */
void follow_up_find_params(const char *sql, bool used[FOLLOW_UP_PARAMS_MAX + 1]);
/* The statement with the parameters that it uses numbered from 1, since the server cannot tell the
 * type of one that is left out. */
const char *follow_up_renumber(const char *sql, struct arena *arena);
