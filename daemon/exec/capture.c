/* What is kept of a step's rows, tag and notices, and the bounds on it. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/text.h"
#include "exec/internal.h"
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
    struct progress *progress = &run->progress;
    if (!progress->details) {
        progress->details = memory_zeroed(progress->step_count, sizeof *progress->details);
    }
    if (!progress->details[step]) {
        progress->details[step] = detail_new();
    }
    return progress->details[step];
}

void progress_clear(struct progress *progress)
{
    for (uint32_t i = 0; progress->details && i < progress->step_count; i++) {
        detail_free(progress->details[i]);
    }
    free(progress->details);
    detail_free(progress->own_detail);
    free(progress->login_path);
    while (progress->replaced_count > 0) {
        free(progress->replaced[--progress->replaced_count]);
    }
    free(progress->replaced);
    free(progress->entry_steps);
    carry_clear(progress);
    script_clear(progress);
    PQclear(progress->description);
    arena_free(&progress->key_arena);
    buffer_free(&progress->respelled);
    buffer_free(&progress->rows);
    buffer_free(&progress->notices);
    *progress = (struct progress){0};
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
static char *take_array(struct progress *progress, struct buffer *array)
{
    json_end_array(array);
    char *text = memory_bytes(array->data, array->length);
    progress->kept_bytes += array->length;
    buffer_set_length(array, 0);
    return text;
}

bool capture_rows_fit(const struct progress *progress, size_t length)
{
    return length < ROWS_BYTES_MAX && progress->kept_bytes + length < ATTEMPT_BYTES_MAX;
}

bool capture_row(struct progress *progress, const PGresult *result, int row)
{
    struct buffer *rows = &progress->rows;
    size_t before = rows->length;
    size_t least = before;
    for (int i = 0; i < PQnfields(result); i++) {
        least += (size_t)PQgetlength(result, row, i);
    }
    if (!capture_rows_fit(progress, least)) {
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
    if (!capture_rows_fit(progress, rows->length)) {
        buffer_set_length(rows, before);
        return false;
    }
    return true;
}

void capture_end_rows(struct run *run, uint32_t step)
{
    if (run->progress.rows.length > 0) {
        capture_detail(run, step)->rows = take_array(&run->progress, &run->progress.rows);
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
    struct progress *progress = &run->progress;
    struct detail *detail = capture_detail(run, step);
    if (carry_take(run, step, result)) {
        return false;
    }
    for (int row = 0; row < PQntuples(result) && !detail->truncated; row++) {
        detail->truncated = !capture_row(progress, result, row);
    }
    if (PQresultStatus(result) == PGRES_SINGLE_TUPLE) {
        return false;
    }
    keep_tag(detail, result);
    capture_end_rows(run, step);
    if (PQnfields(result) > 0) {
        json_begin_array(&progress->rows, NULL);
        for (int i = 0; i < PQnfields(result); i++) {
            json_put_string(&progress->rows, NULL, PQfname(result, i));
        }
        detail->columns = take_array(progress, &progress->rows);
    }
    return true;
}

void capture_drop_result(struct run *run, uint32_t step)
{
    struct detail *detail = capture_detail(run, step);
    run->progress.kept_bytes -=
        (detail->rows ? strlen(detail->rows) : 0) + (detail->columns ? strlen(detail->columns) : 0);
    free(detail->rows);
    free(detail->columns);
    detail->rows = detail->columns = NULL;
    detail->truncated = false;
}

void capture_close_notices(struct run *run)
{
    struct progress *progress = &run->progress;
    if (progress->notices.length > 0) {
        struct detail *detail = capture_detail(run, progress->notice_step);
        free(detail->notices);
        detail->notices = take_array(progress, &progress->notices);
    }
    progress->notice_count = 0;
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
    struct progress *progress = &run->progress;
    struct buffer *notices = &progress->notices;
    /* What deferred triggers say belongs to no one step, and goes to the last. */
    step = step == NO_STEP ? progress->step_count - 1 : step;
    if (step != progress->notice_step) {
        capture_close_notices(run);
        progress->notice_step = step;
    }
    if (progress->notice_count >= NOTICES_MAX || notices->length >= NOTICES_BYTES_MAX ||
        progress->kept_bytes >= ATTEMPT_BYTES_MAX) {
        return;
    }
    if (progress->notice_count++ == 0) {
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
    for (uint32_t step = 0; step < run->progress.step_count; step++) {
        struct detail *detail = capture_detail(run, step);
        detail->started_at_us = run->started_at_us;
        detail->ended_at_us = run->ended_at_us;
    }
}
