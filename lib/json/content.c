#include "json/read.h"

#include <stdlib.h>
#include <string.h>

#include "base/buffer.h"
#include "base/memory.h"
#include "base/text.h"
#include "json/scan.h"

enum {
    SHOWN_NAME_MAX = 40
};

struct level {
    bool is_object;
    struct json member; /* absent while the next string is a name */
    size_t item;
    size_t first_name;
};

/* One pass over the text, however deep it is. */
struct walk {
    const char *root;
    struct level levels[JSON_DEPTH_MAX];
    size_t depth;
    struct json *names; /* of all open objects, outermost first */
    size_t name_count;
    size_t name_capacity;
    struct error *error;
};

static bool refuse(const struct walk *walk, const char *cause)
{
    CLEANUP(buffer_free) struct buffer path = {0};
    buffer_add_string(&path, walk->root);
    for (const struct level *level = walk->levels; level < walk->levels + walk->depth; level++) {
        if (!level->is_object) {
            buffer_add_format(&path, "[%zu]", level->item);
        } else if (level->member.text != NULL) {
            size_t length = level->member.length - 2;
            buffer_add_string(&path, path.length > 0 ? "." : "");
            text_add_printable(&path, level->member.text + 1,
                               length < SHOWN_NAME_MAX ? length : SHOWN_NAME_MAX);
        }
    }
    return error_set(walk->error, ERROR_INVALID, "%.500s%s%s", path.data,
                     path.length > 0 ? ": " : "", cause);
}

static bool check_string(const struct walk *walk, struct json string)
{
    if (text_valid_prefix(string.text, string.length) != string.length) {
        return refuse(walk, "invalid UTF-8; convert the text to UTF-8");
    }
    const char *at = string.text;
    const char *end = at + string.length;
    while ((at = memchr(at, '\\', (size_t)(end - at))) != NULL) {
        uint32_t code = scan_escape(&at, end);
        if (code == 0) {
            return refuse(walk, "a NUL (\\u0000), which PostgreSQL's text cannot hold; remove it, "
                                "or send the bytes in hex");
        }
        if (scan_is_surrogate(code)) {
            return refuse(walk, "invalid Unicode: a lone surrogate (\\ud800 to \\udfff); send both "
                                "halves of the pair");
        }
    }
    return true;
}

static bool close_level(struct walk *walk)
{
    struct level *level = &walk->levels[walk->depth - 1];
    size_t count = walk->name_count - level->first_name;
    if (count > 1) {
        struct json *names = walk->names + level->first_name;
        qsort(names, count, sizeof *names, json_order_strings);
        for (size_t i = 1; i < count; i++) {
            if (json_order_strings(&names[i - 1], &names[i]) == 0) {
                level->member = names[i];
                return refuse(walk, "repeated member; give it once");
            }
        }
    }
    walk->name_count = level->first_name;
    walk->depth--;
    return true;
}

static bool open_level(struct walk *walk, bool is_object)
{
    if (walk->depth == JSON_DEPTH_MAX) {
        return error_set(walk->error, ERROR_TOO_LARGE, "JSON is nested more than %d deep",
                         JSON_DEPTH_MAX);
    }
    walk->levels[walk->depth++] =
        (struct level){.is_object = is_object, .first_name = walk->name_count};
    return true;
}

static bool visit_string(struct walk *walk, struct json string)
{
    struct level *level = &walk->levels[walk->depth - 1];
    if (level->is_object && level->member.text == NULL) {
        level->member = string;
        walk->names =
            memory_grow(walk->names, &walk->name_capacity, walk->name_count + 1, sizeof string);
        walk->names[walk->name_count++] = string;
    }
    return check_string(walk, string);
}

static bool walk_inside(struct walk *walk, const char *at, const char *end)
{
    bool passed = true;
    while (passed && at < end && walk->depth > 0) {
        const char *token = at++;
        if (*token == '"') {
            at = scan_string(token, end);
            passed = visit_string(walk, (struct json){token, (size_t)(at - token)});
        } else if (*token == ',') {
            walk->levels[walk->depth - 1].item++;
            walk->levels[walk->depth - 1].member = (struct json){0};
        } else if (*token == '[' || *token == '{') {
            passed = open_level(walk, *token == '{');
        } else if (*token == ']' || *token == '}') {
            passed = close_level(walk);
        }
    }
    return passed;
}

bool json_check_content(struct json value, const char *name, struct error *error)
{
    struct walk walk = {.root = name == NULL ? "" : name, .error = error};
    enum json_type type = json_type_of(value);
    if (type != JSON_ARRAY && type != JSON_OBJECT) {
        return type != JSON_STRING || check_string(&walk, value);
    }
    bool passed = open_level(&walk, type == JSON_OBJECT) &&
                  walk_inside(&walk, value.text + 1, value.text + value.length);
    free(walk.names);
    return passed;
}
