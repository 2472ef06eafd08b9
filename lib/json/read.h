/* Reading JSON without building a tree. A value is a slice of text that json_check has passed;
 * the caller keeps that text alive. Every function accepts an absent value. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/arena.h"
#include "base/error.h"

enum {
    JSON_DEPTH_MAX = 64
};

struct json {
    const char *text; /* NULL: absent */
    size_t length;
};

enum json_type {
    JSON_ABSENT,
    JSON_NULL,
    JSON_BOOLEAN,
    JSON_NUMBER,
    JSON_STRING,
    JSON_ARRAY,
    JSON_OBJECT,
};

/* Passes well-formed JSON, with or without a byte order mark. Too deep is ERROR_TOO_LARGE; anything
 * else is ERROR_INVALID, with the line and column. */
bool json_check(const char *text, size_t length, struct json *value, struct error *error);
/* Refuses what is well formed but unsafe, naming its path below `name`: invalid UTF-8, a lone
 * surrogate, a NUL, a repeated member. */
bool json_check_content(struct json value, const char *name, struct error *error);
/* For text that Settle itself wrote and stored. NULL gives an absent value. */
struct json json_trusted(const char *text);

enum json_type json_type_of(struct json value);
struct json json_member(struct json object, const char *name);

struct json_cursor {
    const char *next;
    const char *end;
};

/* Starts on an array's items or an object's members; any other value has none. */
struct json_cursor json_open(struct json container);
bool json_next_item(struct json_cursor *cursor, struct json *item);
/* `name` is a JSON string. */
bool json_next_member(struct json_cursor *cursor, struct json *name, struct json *value);
size_t json_count(struct json container);

/* The decoded text, or NULL if the value is not a string. */
char *json_string(struct json value, struct arena *arena);
bool json_is_string(struct json value, const char *text);
bool json_is_true(struct json value);
/* False unless the value is a whole number that fits. */
bool json_integer(struct json value, int64_t *number);
int64_t json_integer_or(struct json value, int64_t otherwise);
bool json_double(struct json value, double *number);
/* Neither absent nor null. */
bool json_is_given(struct json value);

/* Each writes at most as many bytes as the value has, with no NUL, and returns how many: a
 * string's decoded text, and a present value without its white space. */
size_t json_decode(struct json string, char *out);
size_t json_minify(struct json value, char *out);
/* For qsort: orders two `struct json` strings by their decoded bytes. */
int json_order_strings(const void *left, const void *right);
