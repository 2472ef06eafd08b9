#include "cli/syntax.h"

#include "base/memory.h"
#include "cli/member.h"
#include "cli/output.h"
#include "cli/report.h"
#include "json/write.h"

enum {
    LINES_A_CALL = 1000
};

/* A check of a script looks up no names, which an earlier line may be about to create. The SELECT
 * keeps a line that is only a SET from being refused as a job of its own. */
void syntax_add_line(struct buffer *lines, const struct source *line, struct source_shape shape)
{
    CLEANUP(memory_release)
    char *script = memory_format("%s%s", shape.is_script ? "" : "SELECT;", line->text.data);
    CLEANUP(memory_release) char *place = memory_format("%s: line %zu", line->label, line->line);
    json_begin_object(lines, NULL);
    json_put_string(lines, "script", script);
    json_put_string(lines, "place", place);
    json_end_object(lines);
}

static void begin_check(struct buffer *params, const char *key)
{
    json_begin_object(params, NULL);
    json_put_boolean(params, "prepare", true);
    json_begin_object(params, "group");
    json_put_string(params, "key", key);
    json_begin_array(params, "jobs");
}

static bool send_check(struct session *session, struct buffer *params, struct arena *arena,
                       struct json_cursor *entries)
{
    struct json answer;
    json_end_array(params);
    json_end_object(params);
    json_end_object(params);
    if (!session_perform(session, (struct call){"check", params->data, .unbounded = true}, arena,
                         &answer)) {
        return false;
    }
    *entries = member_items(answer, "entries");
    return true;
}

static bool is_unanswered(struct session *session, struct json entry)
{
    struct json error = json_member(entry, "error");
    if (!member_is(error, "code", "unavailable") && !member_is(error, "code", "timeout")) {
        return false;
    }
    error_set(&session->error, ERROR_UNAVAILABLE, "the lines cannot be checked on target %s: %s",
              member_text(&session->arena, entry, "target"), error_text(&session->arena, error));
    return true;
}

/* The first target that answers speaks for all. NULL if there is none. */
static const char *find_target(struct session *session, const char *key)
{
    CLEANUP(buffer_free) struct buffer params = {0};
    struct json_cursor entries;
    begin_check(&params, key);
    json_begin_object(&params, NULL);
    json_put_string(&params, "script", "SELECT");
    if (args_has(session->args, "target")) {
        json_begin_array(&params, "targets");
        for (size_t i = 0; i < session->args->given_count; i++) {
            if (given_is(&session->args->given[i], "target")) {
                json_put_string(&params, NULL, session->args->given[i].value);
            }
        }
        json_end_array(&params);
    }
    json_end_object(&params);
    if (!send_check(session, &params, &session->arena, &entries)) {
        return NULL;
    }
    for (struct json entry; json_next_item(&entries, &entry);) {
        if (!is_unanswered(session, entry)) {
            return member_text(&session->arena, entry, "target");
        }
    }
    return NULL;
}

/* Takes up to LINES_A_CALL from `lines`. */
static bool check_some(struct session *session, const char *key, const char *target,
                       struct json_cursor *lines, int64_t *faulty)
{
    CLEANUP(arena_free) struct arena arena = {0};
    CLEANUP(buffer_free) struct buffer params = {0};
    struct json sent[LINES_A_CALL];
    struct json_cursor entries;
    size_t count = 0;
    begin_check(&params, key);
    for (; count < LINES_A_CALL && json_next_item(lines, &sent[count]); count++) {
        json_begin_object(&params, NULL);
        json_put_value(&params, "script", json_member(sent[count], "script"));
        json_put_string(&params, "target", target);
        if (source_splitter(session->args, "").escapes_by_default) {
            json_put_raw(&params, "settings", "{\"standard_conforming_strings\":\"off\"}");
        }
        json_end_object(&params);
    }
    if (!send_check(session, &params, &arena, &entries)) {
        return false;
    }
    struct json entry;
    for (size_t i = 0; i < count && json_next_item(&entries, &entry); i++) {
        struct json error = json_member(entry, "error");
        if (is_unanswered(session, entry)) {
            return false;
        }
        if (member_is(error, "sqlstate", "42601")) {
            say("%s: %s", member_text(&arena, sent[i], "place"),
                member_text(&arena, error, "message"));
            ++*faulty;
        }
    }
    return true;
}

bool syntax_check(struct session *session, const char *key, struct json lines, struct error *error)
{
    struct report report;
    /* A key that is taken runs no line that has not been accepted already. */
    if (json_count(lines) == 0 || report_fetch(session, key, &report)) {
        return true;
    }
    const char *target = session->error.code == ERROR_NOT_FOUND ? find_target(session, key) : NULL;
    struct json_cursor rest = json_open(lines);
    int64_t faulty = 0;
    bool checked = target != NULL;
    for (size_t done = 0, total = json_count(lines); checked && done < total;
         done += LINES_A_CALL) {
        checked = check_some(session, key, target, &rest, &faulty);
    }
    if (!checked) {
        *error = session->error;
        return false;
    }
    return faulty == 0 ||
           error_set(error, ERROR_INVALID, "%s with a syntax error; nothing was submitted",
                     counted(&session->arena, faulty, "line"));
}
