#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/text.h"
#include "exec/run.h"
#include "pg/types.h"
#include "json/write.h"

enum {
    ROWS_BYTES_MAX = 1024 * 1024,
    ATTEMPT_BYTES_MAX = 256 * 1024 * 1024, /* all steps' rows and notices together */
    TEXT_BYTES_MAX = 8 * 1024,
    NOTICES_MAX = 100,
    NOTICES_BYTES_MAX = 64 * 1024,
};

struct detail *capture_detail(struct run *run, uint32_t step)
{
    if (!run->capture.details) {
        run->capture.details = memory_zeroed(run->step_count, sizeof *run->capture.details);
    }
    if (!run->capture.details[step]) {
        run->capture.details[step] = detail_new();
    }
    return run->capture.details[step];
}

void capture_clear(struct run *run)
{
    for (uint32_t i = 0; run->capture.details && i < run->step_count; i++) {
        detail_free(run->capture.details[i]);
    }
    free(run->capture.details);
    buffer_free(&run->capture.rows);
    buffer_free(&run->capture.notices);
    run->capture = (struct capture){0};
}

char *capture_text(const char *text)
{
    if (!text) {
        return NULL;
    }
    size_t length = strnlen(text, TEXT_BYTES_MAX);
    bool is_cut = text[length] != '\0';
    while (length > 0 && ((unsigned char)text[length] & 0xc0) == 0x80) {
        length--;
    }
    struct buffer copy = {0};
    text_add_valid(&copy, text, length);
    buffer_add_string(&copy, is_cut ? "..." : "");
    return buffer_take(&copy);
}

/* Closes the array and returns a copy of just its size, since an attempt may keep a million. */
static char *take_array(struct run *run, struct buffer *array)
{
    json_end_array(array);
    char *text = memory_bytes(array->data, array->length);
    run->capture.kept_bytes += array->length;
    buffer_set_length(array, 0);
    return text;
}

bool capture_rows_fit(const struct run *run, size_t length)
{
    return length < ROWS_BYTES_MAX && run->capture.kept_bytes + length < ATTEMPT_BYTES_MAX;
}

bool capture_row(struct run *run, const PGresult *result, int row)
{
    struct buffer *rows = &run->capture.rows;
    size_t before = rows->length;
    size_t least = before;
    for (int i = 0; i < PQnfields(result); i++) {
        least += (size_t)PQgetlength(result, row, i);
    }
    if (!capture_rows_fit(run, least)) {
        return false;
    }
    if (before == 0) {
        json_begin_array(rows, NULL);
    }
    json_begin_array(rows, NULL);
    for (int i = 0; i < PQnfields(result); i++) {
        json_put_string(rows, NULL,
                        PQgetisnull(result, row, i) ? NULL : PQgetvalue(result, row, i));
    }
    json_end_array(rows);
    if (!capture_rows_fit(run, rows->length)) {
        buffer_set_length(rows, before);
        return false;
    }
    return true;
}

void capture_end_rows(struct run *run, uint32_t step)
{
    if (run->capture.rows.length > 0) {
        capture_detail(run, step)->rows = take_array(run, &run->capture.rows);
    }
}

static void keep_tag(struct detail *detail, PGresult *result)
{
    const char *tag = PQcmdStatus(result);
    const char *count = PQcmdTuples(result);
    size_t length = strcspn(tag, "0123456789");
    length -= length > 0 && tag[length - 1] == ' ';
    length = length < sizeof detail->command ? length : sizeof detail->command - 1;
    memcpy(detail->command, tag, length);
    detail->command[length] = '\0';
    detail->row_count = *count ? strtoll(count, NULL, 10) : -1;
}

bool capture_result(struct run *run, uint32_t step, PGresult *result)
{
    struct detail *detail = capture_detail(run, step);
    if (exact_rows_take(run, step, result)) {
        return false;
    }
    for (int row = 0; row < PQntuples(result) && !detail->truncated; row++) {
        detail->truncated = !capture_row(run, result, row);
    }
    if (PQresultStatus(result) == PGRES_SINGLE_TUPLE) {
        return false;
    }
    keep_tag(detail, result);
    capture_end_rows(run, step);
    if (PQnfields(result) > 0) {
        json_begin_array(&run->capture.rows, NULL);
        for (int i = 0; i < PQnfields(result); i++) {
            json_put_string(&run->capture.rows, NULL, PQfname(result, i));
        }
        json_begin_array(&run->capture.rows, NULL);
        for (int i = 0; i < PQnfields(result); i++) {
            json_put_string(&run->capture.rows, NULL, pg_type_name(PQftype(result, i)));
        }
        json_end_array(&run->capture.rows);
        detail->columns = take_array(run, &run->capture.rows);
    }
    return true;
}

void capture_drop_result(struct run *run, uint32_t step)
{
    struct detail *detail = capture_detail(run, step);
    run->capture.kept_bytes -=
        (detail->rows ? strlen(detail->rows) : 0) + (detail->columns ? strlen(detail->columns) : 0);
    free(detail->rows);
    free(detail->columns);
    detail->rows = detail->columns = NULL;
    detail->truncated = false;
}

void capture_close_notices(struct run *run)
{
    if (run->capture.notices.length > 0) {
        struct detail *detail = capture_detail(run, run->capture.notice_step);
        free(detail->notices);
        detail->notices = take_array(run, &run->capture.notices);
    }
    run->capture.notice_count = 0;
}

void capture_notice(struct run *run, uint32_t step, const PGresult *notice)
{
    static const struct {
        const char *name;
        int field;
    } members[] = {
        {"severity", PG_DIAG_SEVERITY_NONLOCALIZED},
        {"sqlstate", PG_DIAG_SQLSTATE},
        {"message", PG_DIAG_MESSAGE_PRIMARY},
        {"detail", PG_DIAG_MESSAGE_DETAIL},
        {"hint", PG_DIAG_MESSAGE_HINT},
    };
    struct buffer *notices = &run->capture.notices;
    /* Whose notice it is shows only if the jobs run again, apart. */
    if (run->bare && run->step_count > 1 && step != NO_STEP) {
        run_start_over(run);
    } else if (run->work->members && step == NO_STEP) {
        run_blame_server(run);
    }
    /* What deferred triggers say belongs to no one step, and goes to the last. */
    step = step == NO_STEP ? run->step_count - 1 : step;
    if (step != run->capture.notice_step) {
        capture_close_notices(run);
        run->capture.notice_step = step;
    }
    if (run->capture.notice_count >= NOTICES_MAX || notices->length >= NOTICES_BYTES_MAX ||
        run->capture.kept_bytes >= ATTEMPT_BYTES_MAX) {
        return;
    }
    if (run->capture.notice_count++ == 0) {
        json_begin_array(notices, NULL);
    }
    json_begin_object(notices, NULL);
    for (size_t i = 0; i < COUNT_OF(members); i++) {
        CLEANUP(memory_release)
        char *text = capture_text(PQresultErrorField(notice, members[i].field));
        json_put_string(notices, members[i].name, text);
    }
    json_end_object(notices);
}

void capture_finish(struct run *run)
{
    capture_close_notices(run);
    run->ended_at_us = run_now_us(run);
    for (uint32_t step = 0; step < run->step_count; step++) {
        struct detail *detail = capture_detail(run, step);
        detail->started_at_us = run->started_at_us;
        detail->ended_at_us = run->ended_at_us;
        detail->revision = run->work->spec->revision;
    }
}
