/* Writing what has become of a group. Each statement names the state that it expects, and its
 * result has the group's id if that held. */
#pragma once

#include "store/group_row.h"
#include "store/rowset.h"

struct progress_row {
    struct id group;
    const struct group_state *state;
    const struct counts *counts;
    const struct fact *facts;
    size_t fact_count;
};

enum release {
    RELEASE_NONE,
    RELEASE_PLAIN,
    RELEASE_TO_REST,    /* nobody adopts it for a while, and it keeps its live text */
    RELEASE_UNREADABLE, /* nobody adopts it until it is resumed */
};

/* These three are the owner's. The facts go ahead of the progress, and have no result. */
void store_facts(struct pg_request *request, const struct progress_row *progress, int64_t owner);
void store_progress(struct pg_request *request, const struct progress_row *progress, int64_t owner,
                    const char *live);
/* Lets go of the group. */
void store_settlement(struct rowset *set, const struct progress_row *progress, int64_t owner);
/* Hands back a group of which nothing is in flight. */
void store_release(struct pg_request *request, struct id group, int64_t owner, enum release why);
/* Ends the rests that the home's clock has lengthened by going back. */
void store_end_long_rests(struct pg_request *request);
/* These two change a settled group, as it was in `before`. */
void store_next_round(struct pg_request *request, const struct progress_row *progress,
                      const struct group_row *before, int64_t run_at_us, int64_t deadline_ms);
void store_resolution(struct pg_request *request, const struct progress_row *progress,
                      const struct group_row *before);
