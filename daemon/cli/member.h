/* Members of the daemon's answers, read for display: what is null or missing reads as empty or 0.
 * Text belongs to the caller's arena. */
#pragma once

#include "base/buffer.h"
#include "json/read.h"

/* A string's text, or any other value as JSON. */
const char *value_text(struct arena *arena, struct json value);
/* An array's items, parted by commas. */
const char *value_list(struct arena *arena, struct json array);

const char *member_text(struct arena *arena, struct json object, const char *name);
/* Empty for the target or queue named "default", which goes without saying. */
const char *member_unless_default(struct arena *arena, struct json object, const char *name);
bool member_present(struct json object, const char *name);
bool member_true(struct json object, const char *name);
bool member_is(struct json object, const char *name, const char *text);
int64_t member_integer(struct json object, const char *name);
int64_t member_time_us(struct json object, const char *name);
struct json_cursor member_items(struct json object, const char *name);

/* Adds the members of `object` to the object begun in `out`, but for those that `except` has. */
void members_copy(struct buffer *out, struct json object, struct json except);
