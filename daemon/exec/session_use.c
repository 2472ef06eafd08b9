#include "exec/session_use.h"

#include <ctype.h>
#include <string.h>

#include "model/lexer.h"

enum {
    NAME_SIZE = 256,
    /* An attempt beyond these is not searched further, and can afford a connection of its own. */
    SEARCHED_MAX = 1024 * 1024,
    NAMES_SIZE_MAX = 4096,
};

static const char spaces[] = " \t\n\r\f";

const char *name_list_next(const struct buffer *names, const char *name)
{
    size_t offset = name ? (size_t)(name - names->data) + strlen(name) + 1 : 0;
    return offset < names->length ? names->data + offset : NULL;
}

bool name_list_has(const struct buffer *names, const char *name)
{
    for (const char *each = NULL; (each = name_list_next(names, each));) {
        if (strcmp(each, name) == 0) {
            return true;
        }
    }
    return false;
}

void name_list_add(struct buffer *names, const char *name)
{
    if (!name_list_has(names, name)) {
        buffer_add(names, name, strlen(name) + 1);
    }
}

static bool is_in_word(char letter)
{
    return isalnum((unsigned char)letter) || letter == '_' || (unsigned char)letter >= 0x80;
}

/* Returns what follows the name. */
static const char *copy_name(const char *at, char name[NAME_SIZE])
{
    size_t length = 0;
    for (; is_in_word(*at) || *at == '.' || *at == '"' || (*at == '$' && length > 0); at++) {
        if (*at != '"' && length < NAME_SIZE - 1) {
            name[length++] = (char)tolower((unsigned char)*at);
        }
    }
    name[length] = '\0';
    return at;
}

static bool is_custom(const char *name)
{
    return strchr(name, '.') && strncmp(name, "settle.", strlen("settle.")) != 0;
}

/* "time" is of SET TIME ZONE. */
static bool is_style(const char *name)
{
    return !strcmp(name, "timezone") || !strcmp(name, "time") || !strcmp(name, "datestyle") ||
           !strcmp(name, "intervalstyle") || !strcmp(name, "timezone_abbreviations") ||
           !strcmp(name, "lc_monetary") || !strcmp(name, "extra_float_digits");
}

static void note_name(struct session_use *use, struct buffer *names, const char *name)
{
    use->opaque |= names->length > NAMES_SIZE_MAX;
    if (is_custom(name) && !use->opaque) {
        name_list_add(names, name);
    }
}

static void note_set(struct session_use *use, const char *name)
{
    note_name(use, &use->defines, name);
    use->restyles |= is_style(name);
}

static void note_read(struct session_use *use, const char *name)
{
    if (!name_list_has(&use->defines, name)) {
        note_name(use, &use->reads, name);
    }
}

void session_use_add_settings(struct session_use *use, const struct entry *entry)
{
    for (uint32_t i = 0; i < entry->setting_count; i++) {
        char name[NAME_SIZE];
        copy_name(entry->settings[i].name, name);
        note_name(use, &use->defines, name);
        if (is_style(name)) {
            buffer_add_format(&use->styles, "%s=%s\n", name, entry->settings[i].value);
            use->size += strlen(entry->settings[i].value);
        }
        use->size += strlen(name);
    }
}

/* Whether a call's first argument is a name in quotes, which are doubled inside a string. */
static bool copy_argument(const char *at, char name[NAME_SIZE])
{
    at += strspn(at, "( \t\n\r");
    if (*at != '\'') {
        return false;
    }
    at = copy_name(at + strspn(at, "'"), name);
    at += strspn(at, "' \t\n\r");
    return *at == ',' || *at == ')' || *at == ':';
}

static void copy_subject(const char *at, char name[NAME_SIZE])
{
    at = copy_name(at + strspn(at, spaces), name);
    if (!strcmp(name, "local") || !strcmp(name, "session")) {
        copy_name(at + strspn(at, spaces), name);
    }
}

static void note_word(struct session_use *use, struct token word, bool plain)
{
    const char *rest = word.text + word.length;
    char name[NAME_SIZE];
    if (token_is(word, "set_config")) {
        if (copy_argument(rest, name)) {
            note_set(use, name);
        } else {
            use->opaque = true;
        }
    } else if (token_is(word, "current_setting") && copy_argument(rest, name)) {
        note_read(use, name);
    } else if (!plain && (token_is(word, "set") || token_is(word, "reset"))) {
        copy_subject(rest, name);
        note_set(use, name);
    } else if (!plain && token_is(word, "show")) {
        copy_subject(rest, name);
        note_read(use, name);
    } else if (!plain && token_is(word, "lock")) {
        use->locks = true;
    } else if (!plain && token_is(word, "load")) {
        use->opaque |= rest[strspn(rest, spaces)] == '\'';
    } else if (word.length >= strlen("dblink")) {
        word.length = strlen("dblink");
        use->opaque |= token_is(word, "dblink");
    }
}

void session_use_add_sql(struct session_use *use, const char *sql, bool plain)
{
    use->size += strnlen(sql, SEARCHED_MAX + 1);
    use->opaque |= use->size > SEARCHED_MAX;
    for (const char *at = sql; *at && !use->opaque;) {
        struct token word = {TOKEN_WORD, at};
        while (is_in_word(at[word.length])) {
            word.length++;
        }
        if (word.length > 0) {
            note_word(use, word, plain);
        }
        at += word.length > 0 ? word.length : 1;
    }
}

void session_use_free(struct session_use *use)
{
    buffer_free(&use->defines);
    buffer_free(&use->reads);
    buffer_free(&use->styles);
}
