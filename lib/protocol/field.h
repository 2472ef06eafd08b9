/* A JSON value that knows its place in the document, so that a refusal can name it. A field
 * borrows its text and its parent. Each reader leaves its result alone when the field is absent,
 * so the caller sets the default first. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/arena.h"
#include "base/error.h"
#include "json/read.h"

struct field {
    const struct field *parent; /* NULL: the document, which paths leave out */
    const char *name;           /* NULL: an array's item */
    size_t index;
    struct json value;
};

/* ERROR_INVALID, as "path: message". Always returns false. */
bool field_refuse(const struct field *field, struct error *error, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
/* Puts the path in front of another module's message. Always returns false. */
bool field_prefix_error(const struct field *field, struct error *error);

bool field_is_given(const struct field *field);
bool field_require(const struct field *field, struct error *error);
/* Passes an absent field, and one of this type. */
bool field_expect(const struct field *field, enum json_type type, struct error *error);
/* At most one of the two may be given. */
bool field_exclude(const struct field *first, const struct field *second, struct error *error);

/* Fills one field for each name, in one pass, and refuses any other member. A member that is null
 * counts as absent. */
bool field_members(const struct field *object, const char *const *names, size_t count,
                   struct field *members, struct error *error);
/* The length of an array that may have at most `most` items; 0 if absent. */
bool field_count(const struct field *array, uint32_t most, uint32_t *count, struct error *error);

struct field_cursor {
    struct field item;
    struct json_cursor rest;
};

struct field_cursor field_open(const struct field *array);
bool field_next(struct field_cursor *cursor);

bool field_boolean(const struct field *field, bool *value, struct error *error);
bool field_integer(const struct field *field, int64_t least, int64_t most, int64_t *value,
                   struct error *error);
/* From 1 to `most`. */
bool field_positive(const struct field *field, uint32_t most, uint32_t *value, struct error *error);
bool field_text(const struct field *field, struct arena *arena, const char **text,
                struct error *error);
/* A string of 1 to `most` bytes. */
bool field_name(const struct field *field, size_t most, struct arena *arena, const char **name,
                struct error *error);
/* An array of at most `most` strings of 1 to SPEC_NAME_MAX bytes. */
bool field_names(const struct field *field, uint32_t most, struct arena *arena,
                 const char *const **names, uint32_t *count, struct error *error);
/* Sets `choice`, which points to an enum, to the position of the string among `words`. */
bool field_choice(const struct field *field, const char *const *words, size_t count,
                  unsigned *choice, struct error *error);
bool field_duration(const struct field *field, int64_t *duration_ms, struct error *error);
/* A duration above zero. */
bool field_time_limit(const struct field *field, int64_t *duration_ms, struct error *error);
