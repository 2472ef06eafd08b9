#include "store/details.h"

#include "base/memory.h"

void store_details(struct pg_request *request, struct id group, const struct wanted_detail *wanted,
                   size_t count, int64_t most_bytes)
{
    CLEANUP(buffer_free) struct buffer jobs = {0};
    CLEANUP(buffer_free) struct buffer generations = {0};
    CLEANUP(buffer_free) struct buffer kinds = {0};
    CLEANUP(buffer_free) struct buffer states = {0};
    for (size_t i = 0; i < count; i++) {
        pg_array_add(&jobs, pg_integer(wanted[i].job));
        pg_array_add(&generations, pg_integer(wanted[i].generation));
        pg_array_add(&kinds, pg_text(wanted[i].kind == STEP_UNDO ? "u" : "d"));
        pg_array_add(&states, pg_text(job_state_name(wanted[i].state)));
    }
    pg_request_query(request,
                     SQL(step_details, .group = pg_id(group), .jobs = pg_array(&jobs),
                         .generations = pg_array(&generations), .kinds = pg_array(&kinds),
                         .states = pg_array(&states), .most_bytes = pg_bigint(most_bytes)));
}

struct detail *detail_read(const PGresult *result, int index)
{
    struct pg_row row = pg_row(result, index);
    struct detail *detail = detail_new();
    detail->started_at_us = pg_read_time(&row, "started_at");
    detail->ended_at_us = pg_read_time(&row, "ended_at");
    detail->cancel_requested_at_us = pg_read_time(&row, "cancel_requested_at");
    pg_read_copy(&row, "command", detail->command, sizeof detail->command);
    detail->row_count = pg_read_integer_or(&row, "row_count", -1);
    detail->columns = memory_string(pg_read_text(&row, "columns"));
    detail->rows = memory_string(pg_read_text(&row, "rows"));
    detail->truncated = pg_read_boolean(&row, "truncated");
    detail->replayed = pg_read_boolean(&row, "replayed");
    detail->notices = memory_string(pg_read_text(&row, "notices"));
    detail->revision = (uint32_t)pg_read_integer_or(&row, "revision", 1);
    failure_code_parse(pg_read_text(&row, "failure"), &detail->failure);
    pg_read_copy(&row, "sqlstate", detail->sqlstate, sizeof detail->sqlstate);
    detail->message = memory_string(pg_read_text(&row, "message"));
    detail->error_detail = memory_string(pg_read_text(&row, "detail"));
    detail->hint = memory_string(pg_read_text(&row, "hint"));
    if (detail->ended_at_us == 0) {
        detail_free(detail);
        return NULL;
    }
    return detail;
}
