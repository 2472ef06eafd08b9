/* Members of the daemon's answers, read for display: what is null or missing reads as empty or 0.
 * Text belongs to the caller's arena. */
#pragma once

#include "base/buffer.h"
#include "json/read.h"

/* A string's text, or any other value as JSON. */
const char *json_text(struct arena *arena, struct json value);
/* An array's items, separated by commas. */
const char *json_list_text(struct arena *arena, struct json array);

const char *json_get_text(struct arena *arena, struct json object, const char *name);
/* Empty for the target or queue named "default", which goes without saying. */
const char *json_get_unless_default(struct arena *arena, struct json object, const char *name);
bool json_has(struct json object, const char *name);
bool json_get_flag(struct json object, const char *name);
bool json_has_text(struct json object, const char *name, const char *text);
int64_t json_get_integer(struct json object, const char *name);
int64_t json_get_time_us(struct json object, const char *name);
struct json_cursor json_get_items(struct json object, const char *name);

/* Adds the members of `object` to the object begun in `out`, but for those that `except` has. */
void json_copy_members(struct buffer *out, struct json object, struct json except);
/* Adds the member to the object begun in `out`, unless `text` is NULL. */
void json_put_if_given(struct buffer *out, const char *name, const char *text);
