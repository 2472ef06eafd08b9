/* Tables that give each value of an enum its word. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* The position of `word`, or -1. NULL, as the word or in the table, matches nothing. */
int word_find(const char *const *words, size_t count, const char *word);
/* Sets `value`, which points to the enum, only if the word is found. */
bool word_parse(const char *const *words, size_t count, const char *word, unsigned *value);
bool word_find_all(const char *const *words, size_t count, const char *const *wanted,
                   size_t wanted_count);
