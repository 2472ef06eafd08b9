/* Finding groups: by the filters of `list`, and by correlation id. A `submitter` that is not NULL
 * narrows the search to one user's groups. */
#pragma once

#include "model/request.h"
#include "pg/pool.h"
#include "store/search.sql.h"

/* Adds list_groups: group rows, newest first, and one more than the limit if there are more.
 * `before` is the cursor, or NULL. */
void store_list(struct pg_request *request, const struct list_filter *filter, const char *submitter,
                const struct id *before);

/* A group, or one job of it, that a correlation id names. */
struct match {
    struct id group;
    uint32_t job; /* NO_JOB: all */
};

/* Adds matches_of_ids and unmatched_ids. There are at most `limit` matches, group by group, with
 * NO_JOB first and then the jobs in order; one may be repeated. */
void store_matches(struct pg_request *request, const char *const *ids, size_t count,
                   const char *submitter, int64_t limit);
struct match match_read(const PGresult *result, int index);
