#include "cli/csv/job_key.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"

/* From 1, or 0 if the name is that of no parameter. */
static size_t param_named(const struct csv_table *csv, const char *name)
{
    int64_t number;
    if (integer_parse(name, &number) && number >= 1 && (size_t)number <= csv->chosen_count) {
        return (size_t)number;
    }
    for (size_t i = 0; i < csv->chosen_count; i++) {
        if (csv_same_name(csv->header[csv->chosen[i]], name)) {
            return i + 1;
        }
    }
    return 0;
}

const char *job_key_template(struct csv_table *csv, const char *text, struct error *error)
{
    CLEANUP(buffer_free) struct buffer key = {0};
    while (*text) {
        const char *end = *text == '{' ? strchr(text, '}') : NULL;
        if (!end) {
            buffer_add_char(&key, *text++);
            continue;
        }
        const char *name = arena_bytes(&csv->arena, text + 1, (size_t)(end - text - 1));
        size_t number = param_named(csv, name);
        if (number == 0) {
            error_set(error, ERROR_INVALID,
                      "--job-key: {%s} is not among the statement's parameters, which are %s", name,
                      csv_chosen_names(csv));
            return NULL;
        }
        buffer_add_format(&key, "{%zu}", number);
        text = end + 1;
    }
    return arena_string(&csv->arena, buffer_text(&key));
}

static bool expand_key(const struct csv_table *csv, const char *key, const char **values,
                       struct buffer *out, struct error *error)
{
    while (*key) {
        char *end = NULL;
        size_t number = *key == '{' ? strtoul(key + 1, &end, 10) : 0;
        if (number == 0 || number > csv->chosen_count || *end != '}') {
            buffer_add_char(out, *key++);
            continue;
        }
        if (!values[number - 1]) {
            return error_set(error, ERROR_INVALID, "column \"%s\" is empty, but --job-key needs it",
                             csv->header[csv->chosen[number - 1]]);
        }
        buffer_add_string(out, values[number - 1]);
        key = end + 1;
    }
    return true;
}

bool job_key_check(struct names *seen, const struct csv_table *csv, size_t row, const char *key,
                   const char **values, struct error *error)
{
    CLEANUP(buffer_free) struct buffer text = {0};
    if (!expand_key(csv, key, values, &text, error)) {
        return false;
    }
    const int64_t *line = names_find(seen, buffer_text(&text), text.length);
    if (line) {
        return error_set(error, ERROR_INVALID,
                         "the job key \"%s\" is that of line %" PRId64
                         " too; remove one of the rows, or add a column to --job-key",
                         buffer_text(&text), *line);
    }
    names_add(seen, arena_string(&seen->arena, buffer_text(&text)), &csv->lines[row]);
    return true;
}
