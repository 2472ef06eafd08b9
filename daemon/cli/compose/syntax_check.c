#include "cli/compose/syntax_check.h"

#include <string.h>

#include "base/memory.h"
#include "base/text.h"
#include "cli/base/json_get.h"
#include "cli/base/output.h"
#include "cli/base/report.h"
#include "json/write.h"

enum {
    LINES_A_CALL = 1000
};

struct syntax_line {
    const char *script;
    const char *label; /* of its file */
    size_t number;
};

/* A check of a script looks up no names, which an earlier line may be about to create. The SELECT
 * keeps a line that is only a SET from being refused as a job of its own. */
void syntax_add_line(struct syntax_lines *lines, const struct source *line,
                     struct source_shape shape)
{
    lines->items = arena_grow(lines->arena, lines->items, lines->count, &lines->capacity,
                              sizeof *lines->items);
    lines->items[lines->count++] = (struct syntax_line){
        arena_format(lines->arena, "%s%s", shape.is_script ? "" : "SELECT;", line->text.data),
        line->label, line->line};
}

/* `jobs` holds the items of the group's array. */
static bool send_check(struct cli *cli, const char *key, const struct buffer *jobs,
                       struct arena *arena, struct json_cursor *entries)
{
    CLEANUP(buffer_free) struct buffer params = cli_params(NULL);
    struct json answer;
    json_put_boolean(&params, "prepare", true);
    json_put_boolean(&params, "only_jobs", true);
    json_begin_object(&params, "group");
    json_put_string(&params, "key", key);
    buffer_add_format(&params, ",\"jobs\":[%s]}}", jobs->data);
    if (!cli_perform(cli, (struct call){"check", params.data, arena, .unbounded = true}, &answer)) {
        return false;
    }
    *entries = json_get_items(answer, "entries");
    return true;
}

static bool is_unanswered(struct cli *cli, struct json entry)
{
    struct json error = json_member(entry, "error");
    if (!json_has_text(error, "code", "unavailable") && !json_has_text(error, "code", "timeout")) {
        return false;
    }
    error_set(&cli->error, ERROR_UNAVAILABLE, "the lines cannot be checked on target %s: %s",
              json_get_text(&cli->arena, entry, "target"), error_text(&cli->arena, error));
    return true;
}

/* The lines are checked on one target: the first that answers. NULL if there is none. */
static const char *find_target(struct cli *cli, const char *key)
{
    static const struct flag target_flag[] = {{"target", .type = FLAG_LIST, .field = "targets"},
                                              {0}};
    CLEANUP(buffer_free) struct buffer job = {0};
    struct json_cursor entries;
    json_begin_object(&job, NULL);
    json_put_string(&job, "script", "SELECT");
    args_put_fields(cli->args, target_flag, &job);
    json_end_object(&job);
    if (!send_check(cli, key, &job, &cli->arena, &entries)) {
        return NULL;
    }
    for (struct json entry; json_next_item(&entries, &entry);) {
        if (!is_unanswered(cli, entry)) {
            return json_get_text(&cli->arena, entry, "target");
        }
    }
    return NULL;
}

static bool check_some(struct cli *cli, const char *key, const char *target,
                       const struct syntax_line *lines, size_t count, int64_t *faulty)
{
    CLEANUP(arena_free) struct arena arena = {0};
    CLEANUP(buffer_free) struct buffer jobs = {0};
    struct json_cursor entries;
    for (size_t i = 0; i < count; i++) {
        json_begin_object(&jobs, NULL);
        json_put_string(&jobs, "script", lines[i].script);
        json_put_string(&jobs, "target", target);
        if (source_splitter(cli->args, "").escapes_by_default) {
            json_put_raw(&jobs, "settings", "{\"standard_conforming_strings\":\"off\"}");
        }
        json_end_object(&jobs);
    }
    if (!send_check(cli, key, &jobs, &arena, &entries)) {
        return false;
    }
    struct json entry;
    for (size_t i = 0; i < count && json_next_item(&entries, &entry); i++) {
        struct json error = json_member(entry, "error");
        if (is_unanswered(cli, entry)) {
            return false;
        }
        if (json_has_text(error, "sqlstate", "42601")) {
            CLEANUP(buffer_free) struct buffer label = {0};
            text_add_valid(&label, lines[i].label, strlen(lines[i].label));
            say("%s: line %zu: %s", label.data, lines[i].number,
                json_get_text(&arena, error, "message"));
            ++*faulty;
        }
    }
    return true;
}

bool syntax_check(struct cli *cli, const char *key, const struct syntax_lines *lines,
                  struct error *error)
{
    struct report report;
    /* A key that is taken gives a replay or a conflict, and neither runs a new line. */
    if (lines->count == 0 || report_fetch(cli, key, &report)) {
        return true;
    }
    const char *target = cli->error.code == ERROR_NOT_FOUND ? find_target(cli, key) : NULL;
    int64_t faulty = 0;
    bool checked = target != NULL;
    for (size_t done = 0; checked && done < lines->count; done += LINES_A_CALL) {
        size_t count = lines->count - done < LINES_A_CALL ? lines->count - done : LINES_A_CALL;
        checked = check_some(cli, key, target, lines->items + done, count, &faulty);
    }
    if (!checked) {
        *error = cli->error;
        return false;
    }
    return faulty == 0 ||
           error_set(error, ERROR_INVALID, "%s with a syntax error; nothing was submitted",
                     counted(&cli->arena, faulty, "line"));
}
