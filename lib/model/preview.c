#include "model/preview.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

#include "base/text.h"

#define PASSWORD "password"

enum {
    PREVIEW_LENGTH = 72
};

const char *preview_of_text(struct arena *arena, const char *text)
{
    char line[PREVIEW_LENGTH];
    size_t length = 0;
    for (; *text && length < sizeof line; text++) {
        if (!isspace((unsigned char)*text)) {
            line[length++] = *text;
        } else if (length > 0 && line[length - 1] != ' ') {
            line[length++] = ' ';
        }
    }
    length = text_valid_prefix(line, length);
    char *words = arena_bytes(arena, line, length - (length > 0 && line[length - 1] == ' '));
    return *text || !*words ? arena_format(arena, "%s...", words) : words;
}

/* Whether something begins here that may be secret and has no closing quote to go by. The word
 * PASSWORD counts, since the password after it may lack its quotes. */
static bool hides_the_rest(const char *sql, const char *at)
{
    size_t word = strlen(PASSWORD);
    return (at[0] == '-' && at[1] == '-') || (at[0] == '/' && at[1] == '*') || at[0] == '\\' ||
           (at[0] == '$' && !isdigit((unsigned char)at[1])) ||
           ((size_t)(at - sql) >= word && strncasecmp(at - word, PASSWORD, word) == 0);
}

/* This does not read the SQL, which may be malformed: it drops all from the first quote to the
 * last, and the end too unless that is plainly outside any string. */
const char *preview_of_sql(struct arena *arena, const char *sql)
{
    const char *first = NULL;
    const char *last = NULL;
    bool open = false;
    const char *at = sql;
    for (; *at && !hides_the_rest(sql, at); at++) {
        if (*at == '\'') {
            first = first ? first : at;
            last = at;
            open = !open;
        }
    }
    if (*at || open) {
        sql = arena_format(arena, "%.*s...", (int)((first ? first : at) - sql), sql);
    } else if (first) {
        sql = arena_format(arena, "%.*s'...%s", (int)(first - sql), sql, last);
    }
    return preview_of_text(arena, sql);
}
