#include "model/entry.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "model/rows.h"

uint64_t range_chunk_count(struct range range)
{
    if (range.to < range.from) {
        return 0;
    }
    uint64_t last_chunk = ((uint64_t)range.to - (uint64_t)range.from) / (uint64_t)range.step;
    return last_chunk == UINT64_MAX ? UINT64_MAX : last_chunk + 1;
}

static struct param bound_param(uint64_t bound, struct arena *arena)
{
    char text[24];
    (void)snprintf(text, sizeof text, "%" PRId64, (int64_t)bound);
    return (struct param){.type = PARAM_NUMBER, .text = arena_string(arena, text)};
}

/* Unsigned, because the distance between two bounds may not fit a signed number. */
static void range_get(struct range range, uint32_t row, struct arena *arena, struct param *params)
{
    uint64_t step = (uint64_t)range.step;
    uint64_t low = (uint64_t)range.from + row * step;
    uint64_t left = (uint64_t)range.to - low;
    params[0] = bound_param(low, arena);
    params[1] = bound_param(low + (left < step ? left : step - 1), arena);
}

uint32_t entry_width(const struct entry *entry)
{
    switch (entry->expansion) {
    case EXPANSION_EACH:
        return entry->each->width;
    case EXPANSION_RANGE:
    case EXPANSION_DATES:
        return 2;
    case EXPANSION_QUERY:
        return SPEC_PARAMS_MAX;
    default:
        return entry->run.param_count;
    }
}

const char *entry_expansion_name(const struct entry *entry)
{
    static const char *const names[] = {
        [EXPANSION_EACH] = "each",   [EXPANSION_RANGE] = "range", [EXPANSION_DATES] = "range",
        [EXPANSION_QUERY] = "query", [EXPANSION_TABLE] = "table", [EXPANSION_REPEAT] = "repeat",
    };
    return names[entry->expansion];
}

const struct param *entry_params(const struct entry *entry, uint32_t row, struct arena *arena)
{
    if (entry->expansion == EXPANSION_NONE) {
        return entry->run.params;
    }
    struct param *params = arena_array(arena, entry_width(entry), sizeof *params);
    if (entry->expansion == EXPANSION_EACH) {
        rows_get(entry->each, row, params);
    } else {
        range_get(entry->range, row, arena, params);
    }
    return params;
}

/* The length of the `{N}` that the text starts with, or 0. */
static size_t placeholder_length(const char *text)
{
    size_t digits = text[0] == '{' ? strspn(text + 1, "0123456789") : 0;
    return digits > 0 && text[digits + 1] == '}' ? digits + 2 : 0;
}

bool entry_key_takes(const struct entry *entry, uint32_t index)
{
    const char *at = entry->expansion == EXPANSION_NONE ? NULL : entry->key;
    for (; at && (at = strchr(at, '{')); at++) {
        if (placeholder_length(at) > 0 && strtoul(at + 1, NULL, 10) == index + 1) {
            return true;
        }
    }
    return false;
}

static bool add_placeholder(const struct param *params, uint32_t width, unsigned long number,
                            struct buffer *out, struct error *error)
{
    if (number < 1 || number > width) {
        return error_set(error, ERROR_INVALID,
                         "{%lu} names no parameter: they count from {1}, and each job has %u",
                         number, width);
    }
    const struct param *param = &params[number - 1];
    if (param->type == PARAM_NULL || param->type == PARAM_RESULT) {
        return error_set(error, ERROR_INVALID, "{%lu} is %s; build the key from plain values",
                         number, param->type == PARAM_NULL ? "null" : "a $result");
    }
    buffer_add(out, param->text, strnlen(param->text, SPEC_KEY_MAX + 1));
    return true;
}

bool entry_key(const struct entry *entry, const struct param *params, uint32_t width,
               struct buffer *out, struct error *error)
{
    size_t start = out->length;
    for (const char *at = entry->key; *at != '\0';) {
        size_t length = entry->expansion == EXPANSION_NONE ? 0 : placeholder_length(at);
        if (length == 0) {
            length = 1 + strcspn(at + 1, "{");
            buffer_add(out, at, length);
        } else if (!add_placeholder(params, width, strtoul(at + 1, NULL, 10), out, error)) {
            return false;
        }
        at += length;
    }
    if (out->length == start || out->length - start > SPEC_KEY_MAX) {
        return error_set(error, ERROR_INVALID, "the key is %s; it must have 1 to %d bytes",
                         out->length == start ? "empty" : "too long", SPEC_KEY_MAX);
    }
    return true;
}
