/* Tables that give each value of an enum its word. */
#pragma once

#include <stddef.h>

/* The position of `word`, or -1. NULL, as the word or in the table, matches nothing. */
int word_find(const char *const *words, size_t count, const char *word);
