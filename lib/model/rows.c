#include "model/rows.h"

#include <string.h>

enum {
    MARK_NULL = '\0',
    MARK_STRING = '"',
    MARK_RESULT = '$', /* then the entry, in four bytes */
};

struct rows *rows_new(struct arena *arena, uint32_t count, size_t json_size)
{
    struct rows *rows = arena_array(arena, 1, sizeof *rows);
    rows->values = arena_text(arena, json_size);
    rows->starts = arena_array(arena, count, sizeof *rows->starts);
    return rows;
}

void rows_begin_row(struct rows *rows)
{
    rows->starts[rows->count++] = (uint32_t)rows->length;
}

static void append(struct rows *rows, const void *bytes, size_t length)
{
    memcpy(rows->values + rows->length, bytes, length);
    rows->length += length;
}

void rows_add(struct rows *rows, const struct param *param)
{
    if (param->type == PARAM_NULL) {
        rows->values[rows->length++] = MARK_NULL;
        return;
    }
    if (param->type == PARAM_STRING) {
        rows->values[rows->length++] = MARK_STRING;
    } else if (param->type == PARAM_RESULT) {
        rows->values[rows->length++] = MARK_RESULT;
        append(rows, &param->source, sizeof param->source);
    }
    append(rows, param->text, strlen(param->text) + 1);
}

static struct param unpack(const char *value)
{
    struct param param = {.type = PARAM_NUMBER, .text = value};
    switch (*value) {
    case MARK_NULL:
        return (struct param){.type = PARAM_NULL};
    case MARK_STRING:
        return (struct param){.type = PARAM_STRING, .text = value + 1};
    case MARK_RESULT:
        param.type = PARAM_RESULT;
        param.text = value + 1 + sizeof param.source;
        memcpy(&param.source, value + 1, sizeof param.source);
        return param;
    case 't':
    case 'f':
        param.type = PARAM_BOOLEAN;
        return param;
    case '[':
    case '{':
        param.type = PARAM_JSON;
        return param;
    default:
        return param;
    }
}

void rows_get(const struct rows *rows, uint32_t row, struct param *params)
{
    const char *value = rows->values + rows->starts[row];
    for (uint32_t i = 0; i < rows->width; i++) {
        params[i] = unpack(value);
        value = params[i].text == NULL ? value + 1 : strchr(params[i].text, '\0') + 1;
    }
}
