#include "cli/compose/new_statement.h"

#include <string.h>

#include "base/memory.h"
#include "cli/base/input.h"
#include "cli/base/json_get.h"
#include "cli/compose/group_flags.h"
#include "cli/compose/sql_source.h"
#include "cli/compose/variables.h"
#include "model/spec.h"
#include "json/write.h"

static size_t count_statements(const struct args *args)
{
    return args_count(args, "command") + args_count(args, "file") + args_count(args, "call");
}

bool new_statement_is_given(const struct args *args)
{
    return count_statements(args) > 0 || args_any_of(args, undo_flags);
}

static bool put_source(struct source *source, struct variables *variables, struct buffer *out,
                       struct error *error)
{
    source_check_escapes(source);
    if (source->file) {
        source_keep_up_half(source);
    }
    variables_fill(variables, source_script(source).splitter, &source->text);
    struct source_shape shape = source_shape(source);
    source_check(source, shape);
    const char *text = input_trim(source->text.data);
    json_put_string(out, shape.is_script ? "script" : "sql", text);
    if (source->file) {
        json_put_string(out, "file", source->file);
        json_put_integer(
            out, "line",
            (int64_t)input_line_at(source->text.data, (size_t)(text - source->text.data)));
    }
    return source->problem_count == 0 || error_set(error, ERROR_INVALID, "nothing was changed");
}

static bool put_run(const struct args *args, struct variables *variables, struct json run,
                    struct buffer *out, struct error *error)
{
    static const char *const members[] = {"sql", "script", "call", "file", "line"};
    const char *path = args_text(args, "file");
    if (count_statements(args) > 1) {
        return error_set(error, ERROR_INVALID, "give one statement, by -c, -f or --call");
    }
    for (size_t i = 0; count_statements(args) == 0 && i < COUNT_OF(members); i++) {
        if (json_has(run, members[i])) {
            json_put_value(out, members[i], json_member(run, members[i]));
        }
    }
    if (!path && !args_has(args, "command")) {
        json_put_if_given(out, "call", args_text(args, "call"));
        return true;
    }
    CLEANUP(source_free)
    struct source source = {args, path ? input_name(path) : "-c",
                            path ? basename(input_name(path)) : NULL, 1};
    if (!path) {
        buffer_add_string(&source.text, args_text(args, "command"));
    }
    return (!path || input_read(args, path, INPUT_SQL, &source.text, error)) &&
           put_source(&source, variables, out, error);
}

/* How many parameters each job of the entry has, without a chunk's bounds. */
static size_t width_of(struct json entry)
{
    struct json_cursor rows = json_get_items(entry, "each");
    struct json row;
    if (json_has(entry, "range") || json_has(entry, "query")) {
        return json_has(entry, "range") ? 2 : SPEC_PARAMS_MAX;
    }
    return json_count(json_next_item(&rows, &row) ? row : json_member(entry, "params"));
}

/* Whether they are the job's own from the first on, as an undo has without --undo-param. */
static bool are_usual(struct json params)
{
    struct json_cursor items = json_open(params);
    int64_t number = 1;
    for (struct json param; json_next_item(&items, &param); number++) {
        if (json_get_integer(param, "$param") != number) {
            return false;
        }
    }
    return true;
}

/* A mended undo keeps its parameters: were $1 to turn from a result into the job's own first one,
 * it would undo another row. */
static bool put_undo(const struct args *args, struct arena *arena, struct json entry,
                     struct json undo, struct buffer *out, struct error *error)
{
    struct json params = json_member(undo, "params");
    bool is_call = args_has(args, "undo-call");
    bool keeps_params =
        !args_has(args, "undo-param") && json_is_given(undo) && (is_call || !are_usual(params));
    if (!args_any_of(args, undo_flags)) {
        json_put_value(out, "undo", undo);
        return true;
    }
    if (!is_call && !args_has(args, "undo")) {
        return error_set(error, ERROR_INVALID, "--undo-param goes with --undo or --undo-call");
    }
    if (keeps_params) {
        json_begin_object(out, "undo");
        args_put_fields(args, undo_flags, out);
        json_put_value(out, "params", params);
        json_end_object(out);
        return true;
    }
    if (is_call && json_has(entry, "query") && !args_has(args, "undo-param")) {
        return error_set(
            error, ERROR_INVALID,
            "--undo-call needs --undo-param for the columns of the query that it takes");
    }
    return group_put_undo(args, args, json_string(json_member(entry, "name"), arena),
                          width_of(entry), out, error);
}

bool new_statement_put(const struct args *args, struct arena *arena, struct json entry,
                       struct json run, struct json undo, struct buffer *out, struct error *error)
{
    struct variables variables;
    if (!variables_read(args, arena, &variables, error) ||
        !put_run(args, &variables, run, out, error)) {
        return false;
    }
    if (new_statement_is_given(args)) {
        variables_tell_of_unused(&variables);
    }
    return put_undo(args, arena, entry, undo, out, error);
}
