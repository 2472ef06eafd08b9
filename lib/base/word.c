#include "base/word.h"

#include <string.h>

int word_find(const char *const *words, size_t count, const char *word)
{
    for (size_t i = 0; word != NULL && i < count; i++) {
        if (words[i] != NULL && strcmp(words[i], word) == 0) {
            return (int)i;
        }
    }
    return -1;
}

bool word_parse(const char *const *words, size_t count, const char *word, unsigned *value)
{
    int found = word_find(words, count, word);
    if (found >= 0) {
        *value = (unsigned)found;
    }
    return found >= 0;
}

bool word_find_all(const char *const *words, size_t count, const char *const *wanted,
                   size_t wanted_count)
{
    for (size_t i = 0; i < wanted_count; i++) {
        if (word_find(words, count, wanted[i]) < 0) {
            return false;
        }
    }
    return true;
}
