#include "store/search.h"

#include "base/memory.h"
#include "base/timestamp.h"
#include "store/group_row.sql.h"

/* An id begins with the time of its making, which is never this far from the group's acceptance
 * unless the group is `astray`. */
#define ID_SLACK_US (3600 * US_PER_SECOND)

enum {
    ID_TIME_BYTES = 6
};

static struct pg_value tristate_value(enum tristate value)
{
    return pg_if(value != TRISTATE_ANY, pg_boolean(value == TRISTATE_YES));
}

/* The lowest id that is made at the time. */
static struct pg_value first_id_at(int64_t time_us)
{
    int64_t time_ms = time_us > 0 ? time_us / US_PER_MS : 0;
    struct id id = {0};
    for (size_t i = 0; i < ID_TIME_BYTES; i++) {
        id.bytes[i] = (uint8_t)(time_ms >> 8 * (ID_TIME_BYTES - 1 - i));
    }
    return pg_id(id);
}

void store_list(struct pg_request *request, const struct list_filter *filter, const char *submitter,
                const struct id *before)
{
    pg_request_query(request, SQL(read_barrier));
    pg_request_query(request, SQL(plan_for_values));
    pg_request_query(
        request,
        SQL(list_groups,
            .verdict = pg_text(filter->by_verdict ? verdict_name(filter->verdict) : NULL),
            .settled = tristate_value(filter->settled), .paused = tristate_value(filter->paused),
            .unknown = tristate_value(filter->unknown), .failed = tristate_value(filter->failed),
            .holds_sequence = tristate_value(filter->holds_sequence),
            .applied = tristate_value(filter->applied),
            .undo_failed = tristate_value(filter->undo_failed), .queue = pg_text(filter->queue),
            .tenant = pg_text(filter->tenant), .sequence = pg_text(filter->sequence),
            .key_prefix = pg_text(filter->key_prefix),
            .correlation_id = pg_text(filter->correlation_id), .user = pg_text(filter->user),
            .submitter = pg_text(submitter), .since = pg_time(filter->since_us),
            .since_id = first_id_at(filter->since_us - ID_SLACK_US),
            .until = pg_time(filter->until_us),
            .until_id = first_id_at(filter->until_us + ID_SLACK_US),
            .before = before ? pg_id(*before) : pg_text(NULL),
            .limit = pg_bigint((int64_t)filter->limit + 1)));
}

void store_matches(struct pg_request *request, const char *const *ids, size_t count,
                   const char *submitter, int64_t limit)
{
    CLEANUP(buffer_free) struct buffer array = {0};
    for (size_t i = 0; i < count; i++) {
        pg_array_add(&array, pg_text(ids[i]));
    }
    pg_request_query(request, SQL(matches_of_ids, .ids = pg_array(&array),
                                  .submitter = pg_text(submitter), .limit = pg_bigint(limit)));
    pg_request_query(request,
                     SQL(unmatched_ids, .ids = pg_array(&array), .submitter = pg_text(submitter)));
}

struct match match_read(const PGresult *result, int index)
{
    struct pg_row row = pg_row(result, index);
    struct match match = {.group = pg_read_id(&row, "id")};
    int64_t job = pg_read_integer(&row, "job");
    match.job = job < 0 ? NO_JOB : (uint32_t)job;
    return match;
}
