/* `counts`: how much was done in each of the latest stretches of time. */
#include "base/memory.h"
#include "base/timestamp.h"
#include "calls/methods.h"
#include "store/tallies.sql.h"
#include "json/write.h"

#define MINUTE_MS INT64_C(60000)
#define WEEK_MS (MINUTE_MS * 60 * 24 * 7)

enum {
    STEPS_DEFAULT = 60
};

static void put_wait(struct buffer *out, const char *name, struct pg_row *row, const char *column)
{
    if (!pg_read_is_null(row, column)) {
        json_put_double(out, name, (double)pg_read_integer(row, column) / US_PER_MS);
    } else {
        json_put_null(out, name);
    }
}

static void on_read(void *context, const struct pg_reply *reply)
{
    static const char *const sums[] = {"fulfilled", "rejected", "failed_groups"};
    struct call *call = context;
    if (!call_check(call, reply)) {
        return;
    }
    const PGresult *rows = pg_result(reply, &sql_tallies);
    struct buffer out = {0};
    json_begin_object(&out, NULL);
    json_begin_array(&out, "steps");
    for (int i = 0; i < PQntuples(rows); i++) {
        struct pg_row row = pg_row(rows, i);
        json_begin_object(&out, NULL);
        json_put_time(&out, "at", pg_read_time(&row, "at"));
        for (size_t k = 0; k < COUNT_OF(sums); k++) {
            json_put_integer(&out, sums[k], pg_read_integer(&row, sums[k]));
        }
        put_wait(&out, "mean_wait_ms", &row, "mean_us");
        put_wait(&out, "longest_wait_ms", &row, "longest_us");
        json_end_object(&out);
    }
    json_end_array(&out);
    json_end_object(&out);
    call_succeed(call, &out);
}

void counts_begin(struct call *call)
{
    const struct request *asked = call->request;
    int64_t step_ms = asked->step_ms > 0 ? asked->step_ms : MINUTE_MS;
    int64_t count = asked->count > 0 ? asked->count : STEPS_DEFAULT;
    if (step_ms % MINUTE_MS != 0) {
        call_refuse(call, ERROR_INVALID, "step: must be a whole number of minutes");
    } else if (step_ms > WEEK_MS / count) {
        call_refuse(call, ERROR_INVALID, "step: times count is over 7 days, all that is kept");
    } else {
        struct pg_request *request = pg_request_new();
        pg_request_query(request,
                         SQL(tallies, .step_ms = pg_bigint(step_ms), .count = pg_integer(count),
                             .submitter = pg_text(asked->admin ? NULL : asked->user)));
        call_read(call, request, on_read);
    }
}
