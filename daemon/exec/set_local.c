/* A setting made by SET LOCAL or read by SHOW, which unlike function calls take no snapshot. */
#include <ctype.h>
#include <string.h>
#include <strings.h>

#include "base/memory.h"
#include "exec/run.h"

enum {
    IDENTIFIER_MAX = 63
};

static const char spaces[] = " \t\n\r\f";

static void add_literal(struct buffer *sql, const char *text)
{
    buffer_add_string(sql, "E'");
    for (; *text; text++) {
        if (*text == '\'' || *text == '\\') {
            buffer_add_char(sql, *text);
        }
        buffer_add_char(sql, *text);
    }
    buffer_add_char(sql, '\'');
}

static bool add_name(struct buffer *sql, const char *name)
{
    for (;; name++) {
        size_t length = strcspn(name, ".\"");
        if (length == 0 || length > IDENTIFIER_MAX || name[length] == '"') {
            return false;
        }
        buffer_add_format(sql, "\"%.*s\"%.1s", (int)length, name, name + length);
        name += length;
        if (!*name) {
            return true;
        }
    }
}

/* Reads a name of a list as PostgreSQL does. Returns what follows it, or NULL if there is none. */
static const char *read_item(const char *at, struct buffer *item)
{
    if (*at != '"') {
        for (; *at && *at != ',' && !strchr(spaces, *at); at++) {
            buffer_add_char(item, (char)tolower((unsigned char)*at));
        }
        return item->length > 0 ? at : NULL;
    }
    for (at++; *at && (*at != '"' || at[1] == '"'); at += 1 + (*at == '"')) {
        buffer_add_char(item, *at);
    }
    return *at ? at + 1 : NULL;
}

/* SET would take the whole list for one name. */
static bool add_list(struct buffer *sql, const char *at)
{
    for (;; at++) {
        CLEANUP(buffer_free) struct buffer item = {0};
        at = read_item(at + strspn(at, spaces), &item);
        if (!at) {
            return false;
        }
        add_literal(sql, buffer_text(&item));
        at += strspn(at, spaces);
        if (*at != ',') {
            return !*at;
        }
        buffer_add_char(sql, ',');
    }
}

static bool add_value(struct buffer *sql, const char *name, const char *value)
{
    bool is_list = !strcasecmp(name, "search_path") || !strcasecmp(name, "temp_tablespaces");
    if (!value) {
        buffer_add_string(sql, "DEFAULT");
    } else if (is_list && *value) {
        return add_list(sql, value);
    } else {
        add_literal(sql, value);
    }
    return true;
}

bool set_local_send(struct run *run, const char *name, const char *value, pg_answer *answer,
                    uint32_t step)
{
    CLEANUP(buffer_free) struct buffer sql = {0};
    buffer_add_string(&sql, "SET LOCAL ");
    bool written = add_name(&sql, name);
    buffer_add_string(&sql, " TO ");
    if (!written || !add_value(&sql, name, value)) {
        return false;
    }
    run_ask_unnamed(run, sql.data, answer, step);
    return true;
}

/* SHOW fails for a custom setting that has never been set. One that is rolled back has been. */
bool set_local_show(struct run *run, const char *name, pg_answer *answer, uint32_t step)
{
    CLEANUP(buffer_free) struct buffer sql = {0};
    buffer_add_string(&sql, "SHOW ");
    if (!add_name(&sql, name)) {
        return false;
    }
    if (strchr(name, '.')) {
        run_send(run, "SAVEPOINT settle_show", step);
        set_local_send(run, name, NULL, run_on_answer, step);
        RUN_UNDO_SAVEPOINT(run, "settle_show", step);
    }
    run_ask_unnamed(run, sql.data, answer, step);
    return true;
}
