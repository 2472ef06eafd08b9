/* `reconcile`: finds the groups and jobs that the ids name, and has each compared in turn. */
#include <stdlib.h>

#include "base/memory.h"
#include "calls/methods.h"
#include "calls/reconcile/reconciliation.h"
#include "store/search.h"
#include "json/write.h"

enum {
    MATCHES_MAX = 10000
};

struct lookup {
    struct reconciliation *reconciliation;
    struct match *matches;
    size_t count;
    size_t next;
    uint32_t *jobs; /* of the group that is being compared */
    bool group_went;
};

static void look_up(struct reconciliation *reconciliation);
static void compare_next(struct lookup *lookup);

static void on_compared(void *context, bool found)
{
    struct lookup *lookup = context;
    lookup->group_went = !found;
    compare_next(lookup);
}

static void compare_next(struct lookup *lookup)
{
    struct reconciliation *reconciliation = lookup->reconciliation;
    bool going = reconciliation_goes_on(reconciliation);
    if (!going || lookup->group_went || lookup->next == lookup->count) {
        /* A group was pruned meanwhile, so its ids may now belong among those not found. */
        bool again = going && lookup->group_went;
        free(lookup->matches);
        free(lookup->jobs);
        free(lookup);
        if (again) {
            look_up(reconciliation);
        } else {
            reconciliation_end(reconciliation);
        }
        return;
    }
    struct match first = lookup->matches[lookup->next];
    size_t job_count = 0;
    for (; lookup->next < lookup->count; lookup->next++) {
        struct match match = lookup->matches[lookup->next];
        if (!id_equal(match.group, first.group)) {
            break;
        }
        if (job_count == 0 || lookup->jobs[job_count - 1] != match.job) {
            lookup->jobs[job_count++] = match.job;
        }
    }
    compare_group(reconciliation, first.group, first.job == NO_JOB ? NULL : lookup->jobs, job_count,
                  true, on_compared, lookup);
}

static void take_matches(struct reconciliation *reconciliation, const PGresult *matches,
                         const PGresult *unmatched)
{
    struct lookup *lookup = memory_zeroed(1, sizeof *lookup);
    lookup->reconciliation = reconciliation;
    lookup->count = (size_t)PQntuples(matches);
    lookup->matches = memory_zeroed(lookup->count + 1, sizeof *lookup->matches);
    lookup->jobs = memory_zeroed(lookup->count + 1, sizeof *lookup->jobs);
    for (size_t i = 0; i < lookup->count; i++) {
        lookup->matches[i] = match_read(matches, (int)i);
    }
    buffer_free(&reconciliation->jobs);
    buffer_free(&reconciliation->not_found);
    buffer_free(&reconciliation->discrepancies);
    reconciliation->truncated = lookup->count == MATCHES_MAX;
    for (int i = 0; i < PQntuples(unmatched); i++) {
        struct pg_row row = pg_row(unmatched, i);
        json_put_string(&reconciliation->not_found, NULL, pg_read_text(&row, "id"));
    }
    compare_next(lookup);
}

static void on_looked_up(void *context, const struct pg_reply *reply)
{
    struct reconciliation *reconciliation = context;
    if (!reconciliation_accept(reconciliation, NULL, reply)) {
        reconciliation_end(reconciliation);
        return;
    }
    struct pg_row since = pg_first_row(reply, &sql_oldest_retained);
    reconciliation->retained_since_us = pg_read_time(&since, "accepted_at");
    if (reconciliation->call->request->correlation_ids) {
        take_matches(reconciliation, pg_result(reply, &sql_matches_of_ids),
                     pg_result(reply, &sql_unmatched_ids));
    } else {
        audit_begin(reconciliation);
    }
}

static void look_up(struct reconciliation *reconciliation)
{
    const struct request *asked = reconciliation->call->request;
    struct pg_request *request = pg_request_new();
    pg_request_query(request, SQL(oldest_retained));
    if (asked->correlation_ids) {
        store_matches(request, asked->correlation_ids, asked->correlation_id_count,
                      asked->admin ? NULL : asked->user, MATCHES_MAX);
    }
    reconciliation_send(reconciliation, NULL, request, on_looked_up, reconciliation);
}

void reconcile_begin(struct call *call)
{
    look_up(reconciliation_new(call));
}
