#include "store/details.h"

#include "base/memory.h"

/* An outcome without an end only changes a job's state, and leaves its last detail in place. */
#define WANTED_OUTCOME                                                                             \
    "SELECT seq, " OUTCOME_DETAIL " FROM settle.outcome o WHERE group_id = $1"                     \
    " AND o.kind = w.kind AND o.state = w.state AND ended_at IS NOT NULL"

#define HAS_WANTED_JOB JOURNAL_HAS("w.job", "w.job")

/* The sizes come from the values' headers, so what lies beyond the limit is never fetched. */
static const char details_sql[] =
    "SELECT " OUTCOME_DETAIL " FROM ("
    " SELECT d.*, w.place, sum(coalesce(octet_length(d.rows), 0)"
    "  + coalesce(octet_length(d.notices), 0) + coalesce(octet_length(d.message), 0)"
    "  + coalesce(octet_length(d.detail), 0)) OVER (ORDER BY w.place"
    "   ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING) AS bytes_before"
    " FROM unnest($2::int[], $3::int[], $4::\"char\"[], $5::text[]) WITH ORDINALITY"
    "  w (job, generation, kind, state, place)"
    " LEFT JOIN LATERAL ("
    "  SELECT NULL::bigint AS seq, " JOURNAL_DETAIL " FROM settle.journal_range j"
    "  WHERE w.state = 'fulfilled' AND group_id = $1 AND " HAS_WANTED_JOB
    "   AND j.generation = w.generation AND j.kind = w.kind"
    "  UNION ALL (" WANTED_OUTCOME " AND first = w.job"
    "   UNION ALL " WANTED_OUTCOME
    "    AND last > first AND first BETWEEN w.job - 1023 AND w.job - 1 AND last >= w.job"
    "   ORDER BY seq DESC LIMIT 1)"
    "  LIMIT 1) d ON true) found"
    " WHERE coalesce(bytes_before, 0) <= $6 ORDER BY place";

void store_details(struct pg_request *request, struct id group, const struct want *wants,
                   size_t count, int64_t most_bytes)
{
    struct buffer jobs = {0};
    struct buffer generations = {0};
    struct buffer kinds = {0};
    struct buffer states = {0};
    for (size_t i = 0; i < count; i++) {
        list_add_integer(&jobs, wants[i].job);
        list_add_integer(&generations, wants[i].generation);
        list_add_text(&kinds, wants[i].kind == STEP_UNDO ? "u" : "d");
        list_add_text(&states, job_state_name(wants[i].state));
    }
    store_add(request, details_sql);
    bind_id(request, group);
    bind_list(request, &jobs);
    bind_list(request, &generations);
    bind_list(request, &kinds);
    bind_list(request, &states);
    pg_bind_integer(request, most_bytes);
}

struct detail *detail_read(struct row *row)
{
    struct detail *detail = detail_new();
    detail->started_at_us = row_time(row);
    detail->ended_at_us = row_time(row);
    detail->cancel_requested_at_us = row_time(row);
    row_copy(row, detail->command, sizeof detail->command);
    detail->row_count = row_integer_or(row, -1);
    detail->columns = memory_string(row_text(row));
    detail->rows = memory_string(row_text(row));
    detail->truncated = row_boolean(row);
    detail->replayed = row_boolean(row);
    detail->notices = memory_string(row_text(row));
    failure_code_parse(row_text(row), &detail->failure);
    row_copy(row, detail->sqlstate, sizeof detail->sqlstate);
    detail->message = memory_string(row_text(row));
    detail->error_detail = memory_string(row_text(row));
    detail->hint = memory_string(row_text(row));
    if (detail->ended_at_us == 0) {
        detail_free(detail);
        return NULL;
    }
    return detail;
}
