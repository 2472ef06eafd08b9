#include "cli/compose/run_input.h"

#include <ctype.h>
#include <string.h>

#include "base/memory.h"
#include "cli/base/flag_conflicts.h"
#include "cli/base/input.h"
#include "cli/compose/split_script.h"
#include "model/preview.h"
#include "model/statement.h"
#include "protocol/rpc.h"
#include "json/write.h"

const struct flag run_input_flags[] = {
    {"command", 'c', FLAG_LIST, "SQL", NULL, "a job; may be repeated"},
    {"file", 'f', FLAG_LIST, "FILE", NULL,
     "a script as one job, whatever its name; - is standard input"},
    {"call", 0, FLAG_LIST, "NAME", NULL, "a statement that the daemon's operator has named"},
    {"lines", 0, FLAG_LIST, "FILE", NULL, "a job for each line; - is standard input"},
    {0},
};

/* A report does not repeat the SQL, so the name is what lets a person tell the jobs apart. */
static const char *generated_name(struct builder *builder, const char *name)
{
    struct arena *arena = &builder->cli->arena;
    const char *line = arena_format(arena, "\n%s\n", name);
    if (strstr(buffer_text(&builder->names), line)) {
        return arena_format(arena, "%s (job %zu)", name, builder->count);
    }
    buffer_add_string(&builder->names, line);
    return name;
}

static struct source source_named(const struct builder *builder, const char *label)
{
    const struct args *args = builder->cli->args;
    return (struct source){args, label, .line = 1,
                           .no_transaction = args_has(args, "no-transaction")};
}

static void prepare(struct builder *builder, struct source *source)
{
    source_check_escapes(source);
    source_keep_up_half(source);
    variables_fill(&builder->variables, source_script(source).splitter, &source->text);
}

static void prepare_file(struct builder *builder, struct source *source)
{
    prepare(builder, source);
    source_check_encoding(source);
}

static bool put_sql(struct builder *builder, const struct args *own, const char *name,
                    struct source *source, struct source_shape shape, struct error *error)
{
    bool put = source->no_transaction && shape.is_script && shape.statement_count > 0
                   ? split_script_put(builder, own, name, source, error)
                   : builder_put_source(builder, own, name, source, shape, error);
    builder->problem_count += source->problem_count;
    if (args_has(source->args, "atomic")) {
        builder->problem_count += lost_settings_add_job(&builder->lost_settings, source, shape);
    }
    return put;
}

static bool refuse_many_lines(const char *label, struct error *error)
{
    return error_set(error, ERROR_TOO_LARGE,
                     "%s has more than the 1,000,000 jobs or 64 MiB that a group holds; split it, "
                     "or use `settle map`",
                     label);
}

/* A quick lower bound, so that a file that cannot fit is refused without reading its SQL. */
static bool lines_may_fit(const char *text)
{
    static const char least[] = "{\"name\":\"line 1: \",\"sql\":\"\"},";
    size_t jobs = 0;
    size_t bytes = 0;
    for (const char *at = text; *(at += strspn(at, " \t\r\n"));) {
        size_t length = strcspn(at, "\n");
        if (isalpha((unsigned char)*at)) {
            jobs++;
            bytes += length + strlen(least);
        }
        at += length;
    }
    return jobs <= SPEC_JOBS_MAX && bytes <= RPC_MESSAGE_MAX;
}

static bool put_lines(struct builder *builder, const struct args *own, const char *path,
                      struct error *error)
{
    CLEANUP(source_free) struct source whole = source_named(builder, input_name(path));
    if (!input_read(whole.args, path, INPUT_SQL, &whole.text, error)) {
        return false;
    }
    if (!lines_may_fit(whole.text.data)) {
        return refuse_many_lines(whole.label, error);
    }
    prepare_file(builder, &whole);
    builder->problem_count += whole.problem_count;
    size_t count_before = builder->count;
    char *rest = whole.text.data;
    for (size_t number = 1; rest; number++) {
        CLEANUP(arena_free) struct arena arena = {0};
        const char *sql = input_trim(strsep(&rest, "\n"));
        const char *label = arena_format(&arena, "%s: line %zu", whole.label, number);
        if (sql[0] == '(' && isdigit((unsigned char)sql[1]) && strstr(sql, " row")) {
            return error_set(error, ERROR_INVALID, "%s: \"%s\" is psql's footer; run psql with -At",
                             label, sql);
        }
        CLEANUP(source_free) struct source line = whole;
        line.line = number;
        line.problem_count = 0;
        line.text = (struct buffer){0};
        buffer_add_string(&line.text, sql);
        struct source_shape shape = source_shape(&line);
        const char *name =
            arena_format(&arena, "line %zu: %s", number, preview_of_sql(&arena, sql));
        if (shape.statement_count == 0) {
            source_check(&line, shape);
            builder->problem_count += line.problem_count;
            continue;
        }
        if (builder->lines) {
            syntax_add_line(builder->lines, &line, shape);
        }
        if (!put_sql(builder, own, name, &line, shape, error)) {
            return error_prefix(error, "%s: ", label);
        }
        if (builder->jobs.length > RPC_MESSAGE_MAX) {
            return refuse_many_lines(whole.label, error);
        }
    }
    /* An empty input usually means that its producer failed. Accepting it would use the key up. */
    return builder->count > count_before ||
           error_set(error, ERROR_INVALID, "%s has no statements", whole.label);
}

static bool put_file(struct builder *builder, const struct args *own, const char *name,
                     const char *path, struct error *error)
{
    CLEANUP(source_free) struct source source = source_named(builder, input_name(path));
    source.file = strlen(path) > SPEC_NAME_MAX ? basename(path) : source.label;
    if (!input_read(source.args, path, INPUT_SQL, &source.text, error)) {
        return false;
    }
    prepare_file(builder, &source);
    if (lexer_next_or_comment(&(struct lexer){source.text.data}).type == TOKEN_END) {
        return error_set(error, ERROR_INVALID,
                         "%s is empty; if it is meant to do nothing, put a comment in it",
                         source.label);
    }
    return put_sql(builder, own, name, &source, source_shape(&source), error) ||
           error_prefix(error, "%s: ", source.label);
}

static bool put_command(struct builder *builder, const struct args *own, const char *name,
                        const char *sql, struct error *error)
{
    CLEANUP(memory_release) char *label = memory_format("-c \"%s\"", name);
    CLEANUP(source_free) struct source source = source_named(builder, label);
    buffer_add_string(&source.text, sql);
    prepare(builder, &source);
    struct source_shape shape = source_shape(&source);
    if (statement_is_empty(buffer_text(&source.text))) {
        return error_set(error, ERROR_INVALID, "%s: there is no statement in it", label);
    }
    return put_sql(builder, own, name, &source, shape, error) || error_prefix(error, "%s: ", label);
}

static bool put_source(struct builder *builder, const struct given *source, const struct args *own,
                       struct error *error)
{
    const char *value = source->value;
    if (given_is(source, "lines")) {
        return put_lines(builder, own, value, error);
    }
    bool from_file = !source->flag || given_is(source, "file");
    const char *name = args_text(own, "name");
    if (!name) {
        struct arena *arena = &builder->cli->arena;
        name = generated_name(
            builder, given_is(source, "command")
                         ? preview_of_sql(arena, value)
                         : preview_of_text(arena, from_file ? basename(input_name(value)) : value));
    }
    if (given_is(source, "call")) {
        builder->problem_count += lost_settings_refuse(&builder->lost_settings);
        return builder_put_entry(builder, own, name, (struct entry_text){"call", value}, error);
    }
    return from_file ? put_file(builder, own, name, value, error)
                     : put_command(builder, own, name, value, error);
}

static bool is_source(struct given *given)
{
    return !given->flag || args_any_of(&(struct args){given, 1}, run_input_flags);
}

static size_t next_source(const struct args *args, size_t place)
{
    while (place < args->given_count && !is_source(&args->given[place])) {
        place++;
    }
    return place;
}

static bool put_sources(struct builder *builder, struct error *error)
{
    const struct args *args = builder->cli->args;
    size_t start = 0; /* flags before the first statement are its own too */
    for (size_t place = next_source(args, 0); place < args->given_count; place = start) {
        const struct given *source = &args->given[place];
        size_t end = next_source(args, place + 1);
        struct args own = {args->given + start, end - start};
        if (json_group_is_named(source)) {
            return error_set(
                error, ERROR_INVALID,
                "%s would be read as a JSON group, which must come alone; for a script "
                "whose name does not end in .sql, use -f",
                input_name(source->value));
        }
        if ((given_is(source, "lines") &&
             !builder_refuse_statement_flags(&own, "--lines", error)) ||
            !flag_conflicts_check_repeats(&own, statement_flags, error) ||
            !flag_conflicts_check_repeats(&own, undo_flags, error) ||
            !put_source(builder, source, &own, error)) {
            return false;
        }
        start = end;
    }
    bool reads_file = args->operand_count > 0 || args_has(args, "file") || args_has(args, "lines");
    if (!reads_file && args_has(args, "encoding")) {
        return error_set(error, ERROR_INVALID, "--encoding goes with a file; -c is always UTF-8");
    }
    if (builder->has_split_script && args_has(args, "any-order")) {
        return error_set(error, ERROR_INVALID,
                         "--any-order cannot go with a script without a transaction, whose "
                         "statements run in order; for independent ones use --lines");
    }
    variables_tell_of_unused(&builder->variables);
    return builder->problem_count == 0 ||
           error_set(error, ERROR_INVALID, "%zu %s refused; nothing was submitted",
                     builder->problem_count, builder->problem_count == 1 ? "line is" : "lines are");
}

bool run_input_put_group(struct cli *cli, bool dry_run, struct buffer *params,
                         struct syntax_lines *lines, const char **key, struct error *error)
{
    const struct args *args = cli->args;
    size_t first = next_source(args, 0);
    if (first == args->given_count) {
        return error_set(
            error, ERROR_INVALID,
            "no work was given: name a JSON group or .sql files, or use -c or --lines");
    }
    if (!group_check_flags(args, error)) {
        return false;
    }
    if (json_group_is_named(&args->given[first]) &&
        next_source(args, first + 1) == args->given_count) {
        if (args_has(args, "variable")) {
            return error_set(error, ERROR_INVALID, "-v fills SQL files and -c, not a JSON group");
        }
        return builder_refuse_statement_flags(args, "a JSON group", error) &&
               json_group_put(cli, args->operands[0], dry_run, params, key, error);
    }
    CLEANUP(builder_free) struct builder builder = {cli, lines, .lost_settings.arena = &cli->arena};
    json_begin_array(&builder.jobs, NULL);
    if (!variables_read(args, &cli->arena, &builder.variables, error) ||
        !put_sources(&builder, error) || !(*key = group_key(cli, NULL, dry_run, error))) {
        return false;
    }
    json_end_array(&builder.jobs);
    const char *mode = args_text(args, "mode");
    bool races = mode && (strcmp(mode, "race") == 0 || strcmp(mode, "any") == 0);
    json_begin_object(params, "group");
    bool in_order = builder.has_split_script ||
                    (!races && builder.count > 1 && group_may_have_several_targets(args));
    group_put_fields(args, *key, (struct group_order){!races, in_order}, params);
    json_put_raw(params, "jobs", builder.jobs.data);
    json_end_object(params);
    return true;
}
