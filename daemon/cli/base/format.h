/* Values as text for people, and text measured and cut for a terminal. Results belong to the
 * caller's arena. */
#pragma once

#include <stdint.h>
#include <wchar.h>

#include "base/arena.h"
#include "cli/base/local_time.h"

/* Reads one character of valid UTF-8 and returns its length. */
size_t next_character(const char *text, size_t left, wchar_t *character);
/* How many columns valid UTF-8 takes. */
int display_width(const char *text);
/* The first line of printable text that is broken, at a space if it has one, to fit `columns`.
 * Moves `text` on to the rest. */
const char *wrapped_line(struct arena *arena, const char **text, int columns);
/* The text made printable and, unless `columns` is 0, cut to that width. */
const char *printable(struct arena *arena, const char *text, int columns);
/* The text as one word of a shell command. */
const char *shell_word(struct arena *arena, const char *text);
/* Such as 0.4ms, 2.3s and 1h05m. */
const char *elapsed_text(struct arena *arena, int64_t elapsed_us);
/* Such as "1 job" and "2 jobs". */
const char *counted(struct arena *arena, int64_t count, const char *noun);
