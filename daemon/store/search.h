/* Finding groups: by the filters of `list`, and by correlation id. */
#pragma once

#include "model/request.h"
#include "store/row.h"

/* The last result has group rows, newest first, and one more than the limit if there are more.
 * `owner` narrows it to one user's groups, and `before` to those after a cursor; either may be
 * NULL. */
void store_list(struct pg_request *request, const struct list_filter *filter, const char *owner,
                const struct id *before);

/* A group, or one job of it, that a correlation id names. */
struct match {
    struct id group;
    uint32_t job; /* NO_JOB: all */
};

/* Adds two statements. The first gives at most `limit` matches, group by group, with NO_JOB first
 * and then the jobs in order; one may be repeated. The second gives each id that names nothing, as
 * text. */
void store_matches(struct pg_request *request, const char *const *ids, size_t count,
                   const char *owner, int64_t limit);
struct match match_read(const PGresult *result, int index);

/* One time: when the oldest retained group was accepted, or NULL. */
void store_retained_since(struct pg_request *request);
