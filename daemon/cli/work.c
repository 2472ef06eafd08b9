#include "cli/work.h"

#include <ctype.h>
#include <string.h>

#include "base/memory.h"
#include "cli/input.h"
#include "cli/opening.h"
#include "json/write.h"

const struct flag work_source_flags[] = {
    {"command", 'c', FLAG_LIST, "SQL", NULL, "a job; may be repeated"},
    {"file", 'f', FLAG_LIST, "FILE", NULL,
     "a script as one job, whatever its name; - is standard input"},
    {"call", 0, FLAG_LIST, "NAME", NULL, "a statement that the daemon's operator has named"},
    {"lines", 0, FLAG_TEXT, "FILE", NULL, "a job for each line; - is standard input"},
    {0},
};

const struct flag work_statement_flags[] = {
    {"param", 'p', FLAG_LIST, "VALUE", "params", "the next of $1, $2...; may be repeated"},
    {"name", 0, FLAG_TEXT, "NAME", NULL, "the job's name (a file's name, or how the SQL begins)"},
    {"after", 0, FLAG_LIST, "NAME", "after", "start when that job is fulfilled; may be repeated"},
    {"job-key", 0, FLAG_TEXT, "KEY", "key", "the effect's own key, which holds across groups"},
    {0},
};

struct builder {
    struct session *session;
    struct buffer jobs;  /* a JSON array, begun */
    struct buffer names; /* those made up so far, each between two newlines */
    size_t count;
};

static void builder_free(struct builder *builder)
{
    buffer_free(&builder->jobs);
    buffer_free(&builder->names);
}

/* A report does not repeat the SQL, so the name is what lets a person tell the jobs apart. */
static const char *made_up_name(struct builder *builder, const char *name)
{
    struct arena *arena = &builder->session->arena;
    const char *line = arena_format(arena, "\n%s\n", name);
    if (strstr(buffer_text(&builder->names), line)) {
        return arena_format(arena, "%s (job %zu)", name, builder->count);
    }
    buffer_add_string(&builder->names, line);
    return name;
}

static size_t count_params(const struct args *own)
{
    size_t count = 0;
    for (size_t i = 0; i < own->given_count; i++) {
        count += given_is(&own->given[i], "param");
    }
    return count;
}

/* `field` is sql, script or call; `own` holds the flags of this statement. */
static bool put_entry(struct builder *builder, const struct args *own, const char *name,
                      const char *field, const char *text, struct error *error)
{
    struct buffer *out = &builder->jobs;
    json_begin_object(out, NULL);
    json_put_string(out, "name", name);
    json_put_string(out, field, text);
    args_put_fields(own, work_statement_flags, out);
    group_put_job_fields(builder->session->args, out);
    bool put = group_put_undo(own, name, count_params(own), out, error);
    json_end_object(out);
    builder->count++;
    return put;
}

static bool put_sql(struct builder *builder, const struct args *own, const char *name,
                    const char *sql, struct sql_shape shape, struct error *error)
{
    size_t params = count_params(own);
    bool script = shape.statement_count > 1;
    if (shape.statement_count == 0) {
        return error_set(error, ERROR_INVALID, "there is no statement in it");
    }
    if (script && args_has(builder->session->args, "no-transaction")) {
        return error_set(error, ERROR_INVALID,
                         "--no-transaction takes one statement a job, and here are %zu; give each "
                         "its own -c, or its own line of --lines",
                         shape.statement_count);
    }
    if (script && params + shape.param_count > 0) {
        return error_set(
            error, ERROR_INVALID,
            "several statements in one job cannot have parameters; give each its own -c");
    }
    if (params < shape.param_count) {
        return error_set(error, ERROR_INVALID, "it uses $%zu, but is followed by %zu --param",
                         shape.param_count, params);
    }
    return put_entry(builder, own, name, script ? "script" : "sql", sql, error);
}

static bool put_lines(struct builder *builder, const struct args *own, const char *path,
                      struct error *error)
{
    CLEANUP(buffer_free) struct buffer text = {0};
    if (!input_read(builder->session->args, path, &text, error)) {
        return false;
    }
    size_t count_before = builder->count;
    char *rest = text.data;
    for (size_t number = 1; rest; number++) {
        CLEANUP(arena_free) struct arena arena = {0};
        const char *sql = input_trim(strsep(&rest, "\n"));
        struct sql_shape shape;
        if (!sql_scan(sql, number, &shape, error)) {
            return error_prefix(error, "%s: ", input_name(path));
        }
        if (sql[0] == '(' && isdigit((unsigned char)sql[1]) && strstr(sql, " row")) {
            return error_set(error, ERROR_INVALID,
                             "%s: line %zu: \"%s\" is psql's footer; run psql with -At",
                             input_name(path), number, sql);
        }
        const char *name =
            arena_format(&arena, "line %zu: %s", number, opening_of_sql(&arena, sql));
        if (shape.statement_count > 0 && !put_sql(builder, own, name, sql, shape, error)) {
            return error_prefix(error, "%s: line %zu: ", input_name(path), number);
        }
    }
    /* More often a producer that failed than no work; accepting it would also use the key up. */
    return builder->count > count_before ||
           error_set(error, ERROR_INVALID, "%s has no statements", input_name(path));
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
        struct arena *arena = &builder->session->arena;
        name = made_up_name(
            builder, given_is(source, "command")
                         ? opening_of_sql(arena, value)
                         : opening_of_text(arena, from_file ? basename(input_name(value)) : value));
    }
    if (given_is(source, "call")) {
        return put_entry(builder, own, name, "call", value, error);
    }
    CLEANUP(buffer_free) struct buffer text = {0};
    if (from_file && !input_read(builder->session->args, value, &text, error)) {
        return false;
    }
    const char *sql = from_file ? text.data : value;
    struct sql_shape shape;
    if (sql_scan(sql, 1, &shape, error) &&
        put_sql(builder, own, name, from_file ? input_trim(text.data) : sql, shape, error)) {
        return true;
    }
    return from_file ? error_prefix(error, "%s: ", input_name(value))
                     : error_prefix(error, "-c \"%s\": ", name);
}

static bool is_source(const struct given *given)
{
    for (const struct flag *flag = work_source_flags; flag->name; flag++) {
        if (given->flag == flag) {
            return true;
        }
    }
    return !given->flag;
}

static size_t next_source(const struct args *args, size_t place)
{
    while (place < args->given_count && !is_source(&args->given[place])) {
        place++;
    }
    return place;
}

static bool refuse_statement_flags(const struct args *own, const char *source, struct error *error)
{
    const struct flag *flag = args_any_of(own, work_statement_flags);
    flag = flag ? flag : args_any_of(own, undo_flags);
    return !flag || error_set(error, ERROR_INVALID, "--%s belongs to one statement, not to %s",
                              flag->name, source);
}

static bool put_sources(struct builder *builder, struct error *error)
{
    const struct args *args = builder->session->args;
    size_t start = 0; /* flags before the first statement are its own too */
    for (size_t place = next_source(args, 0); place < args->given_count; place = start) {
        const struct given *source = &args->given[place];
        size_t end = next_source(args, place + 1);
        struct args own = {args->given + start, end - start};
        if (work_is_document(source)) {
            return error_set(
                error, ERROR_INVALID,
                "%s would be read as a JSON group, which must come alone; for a script "
                "whose name does not end in .sql, use -f",
                input_name(source->value));
        }
        if ((given_is(source, "lines") && !refuse_statement_flags(&own, "--lines", error)) ||
            !put_source(builder, source, &own, error)) {
            return false;
        }
        start = end;
    }
    return true;
}

const char *work_put_group(struct session *session, bool dry_run, struct buffer *params,
                           struct error *error)
{
    const struct args *args = session->args;
    size_t first = next_source(args, 0);
    if (first == args->given_count) {
        error_set(error, ERROR_INVALID,
                  "no work was given: name a JSON group or .sql files, or use -c or --lines");
        return NULL;
    }
    if (!group_check_flags(args, error)) {
        return NULL;
    }
    if (work_is_document(&args->given[first]) &&
        next_source(args, first + 1) == args->given_count) {
        return refuse_statement_flags(args, "a JSON group", error)
                   ? work_put_document(session, args->operands[0], dry_run, params, error)
                   : NULL;
    }
    CLEANUP(builder_free) struct builder builder = {session};
    json_begin_array(&builder.jobs, NULL);
    const char *key =
        put_sources(&builder, error) ? group_key(session, NULL, dry_run, error) : NULL;
    if (!key) {
        return NULL;
    }
    json_end_array(&builder.jobs);
    const char *mode = args_text(args, "mode");
    bool races = mode && (strcmp(mode, "race") == 0 || strcmp(mode, "any") == 0);
    json_begin_object(params, "group");
    group_put_fields(args, key, races ? 0 : 1, params);
    json_put_raw(params, "jobs", builder.jobs.data);
    json_end_object(params);
    return key;
}
