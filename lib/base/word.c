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
