#include "model/assignment.h"

#include <fnmatch.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/buffer.h"
#include "base/memory.h"

enum {
    NAME_BYTES_MAX = 63 /* PostgreSQL cuts longer names */
};

/* The settings that SET and RESET have words of their own for. */
static const struct {
    const char *words;
    const char *name;
    const char *default_word;
} special_forms[] = {
    {"TIME ZONE", "timezone", "LOCAL"},
    {"SCHEMA", "search_path"},
    {"NAMES", "client_encoding"},
    {"ROLE", "role"},
    {"SESSION AUTHORIZATION", "session_authorization"},
    {"XML OPTION", "xmloption"},
};

/* A word such as ROLE may also begin the name of a custom setting. */
static bool take_keywords(struct lexer *lexer, const char *words)
{
    struct lexer ahead = *lexer;
    if (!lexer_take(&ahead, words) || lexer_take(&ahead, ".")) {
        return false;
    }
    *lexer = ahead;
    return true;
}

static const char *read_name(struct lexer *lexer, struct arena *arena, const char **default_word)
{
    for (size_t i = 0; i < COUNT_OF(special_forms); i++) {
        if (take_keywords(lexer, special_forms[i].words)) {
            *default_word = special_forms[i].default_word;
            return special_forms[i].name;
        }
    }
    CLEANUP(buffer_free) struct buffer name = {0};
    do {
        const char *part = token_value(lexer_next(lexer), arena);
        if (!part) {
            return NULL;
        }
        buffer_add_format(&name, "%s%s", name.length > 0 ? "." : "", part);
    } while (lexer_take(lexer, "."));
    return arena_string(arena, buffer_text(&name));
}

/* In these lists each item is one name, whatever commas or capitals it holds. */
static bool holds_names(const struct assignment *assignment)
{
    return assignment_is_of(assignment, "search_path") ||
           assignment_is_of(assignment, "temp_tablespaces");
}

static void add_name(struct buffer *out, const char *name)
{
    bool plain = *name && name[strspn(name, "abcdefghijklmnopqrstuvwxyz_0123456789")] == '\0';
    (plain ? buffer_add_string : lexer_add_name)(out, name);
}

/* The server's grammar takes a whole number that fits 32 bits by its value, where set_config would
 * keep 007 as it is, or read 010 as 8. */
static const char *read_item(struct lexer *lexer, struct arena *arena)
{
    const char *sign = lexer_take(lexer, "-") ? "-" : "";
    struct token token = lexer_next(lexer);
    const char *item = token_value(token, arena);
    if (!item || token.type == TOKEN_STRING) {
        return *sign ? NULL : item;
    }
    if (token.type != TOKEN_NUMBER) {
        return *sign || strlen(item) > NAME_BYTES_MAX ? NULL : item;
    }
    char *end;
    long long number = strtoll(item, &end, 10);
    return *end || number > INT32_MAX ? arena_format(arena, "%s%s", sign, item)
                                      : arena_format(arena, "%lld", *sign ? -number : number);
}

static void read_value(struct lexer *lexer, struct arena *arena, struct assignment *assignment)
{
    CLEANUP(buffer_free) struct buffer value = {0};
    const char *separator = "";
    do {
        buffer_add_string(&value, separator);
        const char *item = read_item(lexer, arena);
        if (!item) {
            assignment->unreadable = true;
            return;
        }
        (holds_names(assignment) ? add_name : buffer_add_string)(&value, item);
        separator = ", ";
    } while (lexer_take(lexer, ","));
    assignment->unreadable = !lexer_is_done(*lexer);
    assignment->value = assignment->unreadable ? NULL : arena_string(arena, buffer_text(&value));
}

static bool read_set(struct lexer *lexer, struct arena *arena, struct assignment *assignment)
{
    struct lexer ahead = *lexer;
    assignment->local = take_keywords(lexer, "LOCAL");
    if (!lexer_take(&ahead, "SESSION AUTHORIZATION")) {
        take_keywords(lexer, "SESSION");
    }
    if (take_keywords(lexer, "CONSTRAINTS") || take_keywords(lexer, "TRANSACTION") ||
        take_keywords(lexer, "CHARACTERISTICS") || lexer_take(lexer, "SESSION CHARACTERISTICS")) {
        return false;
    }
    const char *default_word = NULL;
    assignment->name = read_name(lexer, arena, &default_word);
    if (!lexer_take(lexer, "=")) {
        lexer_take(lexer, "TO");
    }
    if (!lexer_take(lexer, "DEFAULT") && !(default_word && lexer_take(lexer, default_word))) {
        read_value(lexer, arena, assignment);
    }
    return assignment->name != NULL;
}

static const char *read_argument(struct lexer *lexer, struct arena *arena)
{
    struct token token = lexer_next(lexer);
    return token.type == TOKEN_STRING && lexer_take(lexer, ",") ? token_value(token, arena) : NULL;
}

static bool read_set_config(struct lexer *lexer, struct arena *arena, struct assignment *assignment)
{
    assignment->name = read_argument(lexer, arena);
    assignment->value = read_argument(lexer, arena);
    assignment->local = lexer_take(lexer, "TRUE )");
    return assignment->name && assignment->value &&
           (assignment->local || lexer_take(lexer, "FALSE )")) && lexer_is_done(*lexer);
}

bool assignment_read(struct lexer statement, struct arena *arena, struct assignment *assignment)
{
    *assignment = (struct assignment){0};
    struct token first = lexer_next(&statement);
    if (token_is(first, "SET")) {
        return read_set(&statement, arena, assignment);
    }
    if (token_is(first, "RESET")) {
        const char *default_word;
        bool all = lexer_take(&statement, "ALL");
        assignment->name = all ? NULL : read_name(&statement, arena, &default_word);
        return (all || assignment->name) && lexer_is_done(statement);
    }
    return token_is(first, "SELECT") &&
           (lexer_take(&statement, "set_config (") ||
            lexer_take(&statement, "pg_catalog . set_config (")) &&
           read_set_config(&statement, arena, assignment);
}

bool assignment_is_of(const struct assignment *assignment, const char *name)
{
    return assignment->name && strcasecmp(assignment->name, name) == 0;
}

struct date_style {
    const char *format, *order; /* NULL where the value leaves it as it is */
};

static struct date_style read_date_style(const char *value, struct arena *arena)
{
    struct date_style style = {0};
    const char *implied_order = NULL;
    for (char *rest = arena_string(arena, value), *word; (word = strsep(&rest, ", \t\r\n\""));) {
        if (strcasecmp(word, "default") == 0) {
            style.format = style.format ? style.format : word;
            implied_order = implied_order ? implied_order : word;
        } else if (strcasecmp(word, "german") == 0) {
            style.format = word;
            implied_order = "dmy";
        } else if (fnmatch("@(iso|sql|postgres*)", word, FNM_CASEFOLD | FNM_EXTMATCH) == 0) {
            style.format = word;
        } else if (*word) {
            style.order = word;
        }
    }
    style.order = style.order ? style.order : implied_order;
    return style;
}

const char *assignment_value_after(const struct assignment *assignment, const char *earlier,
                                   struct arena *arena)
{
    if (!earlier || !assignment_is_of(assignment, "datestyle")) {
        return assignment->value;
    }
    struct date_style before = read_date_style(earlier, arena);
    struct date_style now = read_date_style(assignment->value, arena);
    const char *format = now.format ? now.format : before.format;
    const char *order = now.order ? now.order : before.order;
    if (format == now.format && order == now.order) {
        return assignment->value;
    }
    return format && order ? arena_format(arena, "%s, %s", format, order) : format ? format : order;
}

/* With SQL_ASCII the server converts nothing. */
bool assignment_leaves_utf8(const struct assignment *assignment)
{
    return assignment_is_of(assignment, "client_encoding") &&
           (assignment->unreadable ||
            (assignment->value && fnmatch("@(utf?([-_])8|unicode|sql?(_)ascii)", assignment->value,
                                          FNM_CASEFOLD | FNM_EXTMATCH) != 0));
}

bool assignment_value_is_off(const char *value)
{
    return value && value[0] &&
           (strchr("fFnN0", value[0]) || strncasecmp(value, "of", strlen("of")) == 0);
}
