/* Writing what has become of a group. Each statement names the state that it expects, and changes
 * nothing unless that holds. */
#pragma once

#include "model/ownership.h"
#include "store/group_row.h"
#include "store/progress.sql.h"

struct progress_row {
    struct id group;
    const struct group_state *state;
    const struct counts *counts;
    const struct fact *facts;
    size_t fact_count;
};

/* The parameters of the fragment is_owned. */
#define OWNED_VALUES(progress, node)                                                               \
    .id = pg_id((progress)->group), .round = pg_integer((progress)->state->round),                 \
    .owner = pg_bigint(node)

/* These four are the owner's. The facts go ahead of the progress or the settlement. */
void store_facts(struct pg_request *request, const struct progress_row *progress, int64_t owner);
void store_progress(struct pg_request *request, const struct progress_row *progress, int64_t owner,
                    const char *live);
/* Also leaves the group without an owner. */
void store_settlement(struct pg_rowset *set, const struct progress_row *progress, int64_t owner);
/* Hands back a group that has no attempt under way. Nobody adopts it for `rest_us`. */
void store_release(struct pg_request *request, const struct group_row *row, enum release why,
                   int64_t rest_us);

/* These two change a settled group, as it was in `before`. */
void store_next_round(struct pg_request *request, const struct progress_row *progress,
                      const struct group_row *before, int64_t run_at_us, int64_t deadline_ms);
void store_resolution(struct pg_request *request, const struct progress_row *progress,
                      const struct group_row *before);

/* Whether the last of these statements in the reply found the group as it expected. */
bool progress_was_written(const struct pg_reply *reply, struct id group);
