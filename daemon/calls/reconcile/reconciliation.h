/* One call of `reconcile`, by ids or as an audit: what it has found so far. It only reads, so it
 * never disturbs a live node. */
#pragma once

#include "calls/call.h"
#include "runner/target.h"

struct reconciliation {
    struct call *call;
    struct home *home;
    struct runner *runner;
    /* The items of the answer's arrays. */
    struct buffer jobs, not_found, unreachable, discrepancies;
    const struct target **lost; /* those in `unreachable` */
    size_t lost_count;
    int64_t retained_since_us;
    bool truncated;
    bool failed;
    struct error error;
};

struct discrepancy {
    const char *code;
    const char *key; /* these three may be NULL */
    const char *correlation_id;
    const char *target;
    uint32_t job; /* the first, or NO_JOB */
    int64_t count;
    const char *message;
};

struct reconciliation *reconciliation_new(struct call *call);
/* Answers the call, with the error if it has failed, and frees the reconciliation. */
void reconciliation_end(struct reconciliation *reconciliation);
/* The first error stands. */
void reconciliation_fail(struct reconciliation *reconciliation, const struct error *error);
/* False once it has failed or its answer is not wanted. Nothing may be sent then. */
bool reconciliation_goes_on(struct reconciliation *reconciliation);

/* Whether the target's journal is worth asking; if it is not, the answer says why. */
bool reconciliation_may_ask(struct reconciliation *reconciliation, const struct target *target);
/* Sends to the target's journal or, for NULL, to the home. */
void reconciliation_send(struct reconciliation *reconciliation, const struct target *target,
                         struct pg_request *request, pg_done *done, void *context);
/* Whether a reply from there has results. If not, the target may now count as out of reach or the
 * reconciliation as failed; with neither, the target has no journal yet. */
bool reconciliation_accept(struct reconciliation *reconciliation, const struct target *target,
                           const struct pg_reply *reply);

void reconciliation_add_discrepancy(struct reconciliation *reconciliation,
                                    const struct discrepancy *discrepancy);

/* Gets false if the group is gone. */
typedef void compare_done(void *context, bool found);
/* Compares a group's record with its journals: all its jobs, or the `count` ascending `jobs`, which
 * it borrows. With `listing` it adds them to the answer. `done` is never called from inside. */
void compare_group(struct reconciliation *reconciliation, struct id group, const uint32_t *jobs,
                   size_t count, bool listing, compare_done *done, void *context);

/* Compares every retained group, and ends the reconciliation. */
void audit_begin(struct reconciliation *reconciliation);
