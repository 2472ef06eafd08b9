#include "model/fact.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/word.h"

struct detail *detail_new(void)
{
    struct detail *detail = memory_zeroed(1, sizeof *detail);
    detail->row_count = -1;
    return detail;
}

struct detail *detail_copy(const struct detail *detail)
{
    if (detail == NULL) {
        return NULL;
    }
    struct detail *copy = detail_new();
    *copy = *detail;
    copy->columns = memory_string(detail->columns);
    copy->rows = memory_string(detail->rows);
    copy->notices = memory_string(detail->notices);
    copy->message = memory_string(detail->message);
    copy->error_detail = memory_string(detail->error_detail);
    copy->hint = memory_string(detail->hint);
    return copy;
}

static size_t string_size(const char *text)
{
    return text == NULL ? 0 : strlen(text) + 1;
}

size_t detail_size(const struct detail *detail)
{
    if (detail == NULL) {
        return 0;
    }
    return sizeof *detail + string_size(detail->columns) + string_size(detail->rows) +
           string_size(detail->notices) + string_size(detail->message) +
           string_size(detail->error_detail) + string_size(detail->hint);
}

int64_t detail_rows_changed(const struct detail *detail)
{
    static const char *const commands[] = {"INSERT", "UPDATE", "DELETE", "MERGE", "SCRIPT"};
    if (!detail || detail->replayed) {
        return detail ? 0 : -1;
    }
    return word_find(commands, COUNT_OF(commands), detail->command) >= 0 ? detail->row_count : -1;
}

void detail_free(struct detail *detail)
{
    if (detail == NULL) {
        return;
    }
    free(detail->columns);
    free(detail->rows);
    free(detail->notices);
    free(detail->message);
    free(detail->error_detail);
    free(detail->hint);
    free(detail);
}

void facts_free(struct fact *facts, size_t count)
{
    for (size_t i = 0; facts != NULL && i < count; i++) {
        detail_free(facts[i].detail);
    }
    free(facts);
}
