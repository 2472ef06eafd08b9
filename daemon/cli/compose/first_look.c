#include "cli/compose/first_look.h"

#include <string.h>

#include "base/memory.h"
#include "cli/base/json_get.h"
#include "cli/base/output.h"
#include "cli/base/report.h"
#include "json/write.h"

static bool has_sqlstate(struct json error, const char *start)
{
    struct json sqlstate = json_member(error, "sqlstate");
    return json_type_of(sqlstate) == JSON_STRING &&
           strncmp(sqlstate.text + 1, start, strlen(start)) == 0;
}

/* A target that is down or locked has said nothing of the statement. */
static bool is_no_answer(struct json error)
{
    return json_has_text(error, "code", "unavailable") || json_has_text(error, "code", "timeout") ||
           has_sqlstate(error, "55P03") || has_sqlstate(error, "57014");
}

/* An error in planning may be due to the one job that was planned. */
static bool cannot_run(struct json row)
{
    struct json error = json_member(row, "error");
    return json_is_given(error) && (!json_has(row, "parameter_types") ||
                                    has_sqlstate(error, "42") || has_sqlstate(error, "08P01"));
}

/* A row that shows why no target can run it; absent if one can, or none has answered. */
static struct json find_fault(struct json answer, int64_t entry, bool undo, struct json *columns)
{
    struct json fault = {0};
    bool runs = false;
    struct json_cursor rows = json_get_items(answer, "entries");
    for (struct json row; json_next_item(&rows, &row);) {
        if (json_get_integer(row, "entry") != entry || json_get_flag(row, "undo") != undo) {
            continue;
        }
        *columns = columns->text ? *columns : json_member(row, "query_columns");
        if (!is_no_answer(json_member(row, "error"))) {
            runs |= !cannot_run(row);
            fault = fault.text ? fault : row;
        }
    }
    return runs ? (struct json){0} : fault;
}

static void describe(struct arena *arena, struct json row, struct error *error)
{
    struct json cause = json_member(row, "error");
    const char *target = json_get_unless_default(arena, row, "target");
    const char *hint = json_get_text(arena, cause, "hint");
    if (json_has(row, "table_index") && has_sqlstate(cause, "42P01")) {
        hint = arena_format(arena, "%s%s{chunk} names the table; for an alias write {chunk:ALIAS}.",
                            hint, *hint ? " " : "");
    }
    if (has_sqlstate(cause, "42P18") && !*hint) {
        hint = "The statement must use every parameter that its jobs have.";
    }
    error_set(error, ERROR_INVALID, "%s%s%s%s%s%s%s", *target ? "on " : "", target,
              *target ? ", " : "", json_get_flag(row, "undo") ? "the undo: " : "",
              error_text(arena, cause), *hint ? ". " : "", hint);
}

bool first_look(struct cli *cli, struct json group, struct look look, struct json *columns,
                struct error *error)
{
    CLEANUP(buffer_free) struct buffer params = cli_params(NULL);
    struct json answer;
    json_put_value(&params, "group", group);
    json_put_boolean(&params, "prepare", true);
    json_put_boolean(&params, "only_jobs", true);
    json_end_object(&params);
    if (!cli_perform(cli, (struct call){"check", params.data, .unbounded = true}, &answer)) {
        *error = cli->error;
        return false;
    }
    *columns = (struct json){0};
    struct json fault = {0};
    for (int64_t entry = look.first; entry <= look.last && !fault.text; entry++) {
        fault = find_fault(answer, entry, false, columns);
        fault = fault.text ? fault : find_fault(answer, entry, true, columns);
    }
    if (!fault.text || (!look.is_new && json_has_text(answer, "existing", "same"))) {
        return true;
    }
    describe(&cli->arena, fault, error);
    struct json cause = json_member(fault, "error");
    if (!look.may_work_later || has_sqlstate(cause, "42601") || has_sqlstate(cause, "08P01")) {
        return false;
    }
    say("as the database is now, %s would fail: %s",
        look.subject ? arena_format(&cli->arena, "the follow-up \"%s\"", look.subject) : "this",
        error->message);
    if (look.warned) {
        *look.warned = true;
    }
    return true;
}
