#include "protocol/blanks.h"

#include <string.h>

#include "base/memory.h"
#include "json/write.h"

static bool fill_param(const struct blanks *blanks, struct buffer *out, struct json param,
                       struct error *error)
{
    struct json wanted =
        json_type_of(param) == JSON_OBJECT ? json_member(param, blanks->mark) : (struct json){0};
    CLEANUP(buffer_free) struct buffer known = {0};
    if (json_type_of(wanted) == JSON_ABSENT) {
        json_put_value(out, NULL, param);
        return true;
    }
    for (size_t i = 0; i < blanks->count; i++) {
        if (json_is_string(wanted, blanks->values[i].name) && json_count(param) == 1) {
            json_put_string(out, NULL, blanks->values[i].value);
            return true;
        }
        json_put_string(&known, NULL, blanks->values[i].name);
    }
    return error_set(error, ERROR_INVALID,
                     "params: \"%s\" must be its object's only member, and one of %s", blanks->mark,
                     buffer_text(&known));
}

typedef bool filler(const struct blanks *blanks, struct buffer *out, struct json item,
                    struct error *error);

static bool fill_items(const struct blanks *blanks, struct buffer *out, const char *name,
                       struct json array, filler *fill, struct error *error)
{
    if (json_type_of(array) != JSON_ARRAY) {
        json_put_value(out, name, array);
        return true;
    }
    struct json_cursor items = json_open(array);
    json_begin_array(out, name);
    for (struct json item; json_next_item(&items, &item);) {
        if (!fill(blanks, out, item, error)) {
            return false;
        }
    }
    json_end_array(out);
    return true;
}

bool blanks_fill_params(const struct blanks *blanks, struct buffer *out, const char *name,
                        struct json params, struct error *error)
{
    return fill_items(blanks, out, name, params, fill_param, error);
}

static bool fill_row(const struct blanks *blanks, struct buffer *out, struct json row,
                     struct error *error)
{
    return blanks_fill_params(blanks, out, NULL, row, error);
}

bool blanks_fill_entry(const struct blanks *blanks, struct buffer *out, const char *name,
                       struct json entry, struct error *error)
{
    if (json_type_of(entry) != JSON_OBJECT) {
        json_put_value(out, name, entry);
        return true;
    }
    CLEANUP(arena_free) struct arena arena = {0};
    struct json_cursor members = json_open(entry);
    bool filled = true;
    json_begin_object(out, name);
    for (struct json member, value; filled && json_next_member(&members, &member, &value);) {
        const char *field = json_string(member, &arena);
        if (strcmp(field, "undo") == 0) {
            filled = blanks_fill_entry(blanks, out, field, value, error);
        } else if (strcmp(field, "params") == 0 || strcmp(field, "each") == 0) {
            filled =
                fill_items(blanks, out, field, value, *field == 'p' ? fill_param : fill_row, error);
        } else {
            json_put_value(out, field, value);
        }
    }
    json_end_object(out);
    return filled;
}
