#include "cli/render/work_text.h"

#include <string.h>

#include "base/memory.h"
#include "base/word.h"
#include "cli/base/json_get.h"
#include "cli/base/output.h"

void work_print_sql(struct arena *arena, const char *label, struct json sql)
{
    char *rest = json_string(sql, arena);
    if (rest) {
        print_line(COLOUR_NONE, "  %s:", label);
    }
    for (char *line; (line = strsep(&rest, "\n"));) {
        size_t length = strlen(line);
        line[length - (length > 0 && line[length - 1] == '\r')] = '\0';
        for (char *tab = line; (tab = strchr(tab, '\t'));) {
            *tab = ' ';
        }
        print_line(COLOUR_CYAN, "    %s", line);
    }
}

static void print_rows(struct cli *cli, struct json rows)
{
    print_line(COLOUR_NONE, "  each: %s", counted(&cli->arena, (int64_t)json_count(rows), "row"));
    struct json_cursor items = json_open(rows);
    for (struct json row; args_has(cli->args, "all") && json_next_item(&items, &row);) {
        CLEANUP(arena_free) struct arena arena = {0};
        print_line(COLOUR_NONE, "    %s", json_text(&arena, row));
    }
}

void work_print_members(struct cli *cli, const char *prefix, struct json object)
{
    static const char *const hidden[] = {"jobs", "entry", "entries"};
    static const char *const of_sql[] = {"sql",        "script",     "query",
                                         "hold_while", "called_sql", "undo_called_sql"};
    static const char *const of_statements[] = {"undo", "then", "catch", "finally"};
    CLEANUP(arena_free) struct arena arena = {0};
    struct json_cursor members = json_open(object);
    for (struct json member, value; json_next_member(&members, &member, &value);) {
        const char *name = json_text(&arena, member);
        const char *label = arena_format(&arena, "%s%s", prefix, name);
        if (word_find(hidden, COUNT_OF(hidden), name) >= 0 || !json_is_given(value) ||
            (json_type_of(value) == JSON_ARRAY && json_count(value) == 0)) {
            continue;
        }
        if (word_find(of_sql, COUNT_OF(of_sql), name) >= 0) {
            work_print_sql(&arena, label, value);
        } else if (strcmp(name, "each") == 0) {
            print_rows(cli, value);
        } else if (word_find(of_statements, COUNT_OF(of_statements), name) >= 0) {
            work_print_members(cli, arena_format(&arena, "%s.", label), value);
        } else {
            print_line(COLOUR_NONE, "  %s: %s", label, json_text(&arena, value));
        }
    }
}
