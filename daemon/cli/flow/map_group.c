#include "cli/flow/map_group.h"

#include <string.h>

#include "base/memory.h"
#include "cli/base/format.h"
#include "cli/base/input.h"
#include "cli/base/json_get.h"
#include "cli/compose/first_look.h"
#include "cli/compose/group_flags.h"
#include "cli/compose/param_check.h"
#include "cli/compose/param_types.h"
#include "cli/compose/sql_source.h"
#include "cli/compose/variables.h"
#include "cli/csv/job_key.h"
#include "cli/csv/rejects.h"
#include "cli/csv/row_params.h"
#include "model/spec.h"
#include "json/write.h"

const struct flag map_statement_flags[] = {
    {"command", 'c', FLAG_TEXT, "SQL", NULL, "the statement"},
    {"file", 'f', FLAG_TEXT, "FILE", NULL, "the statement from a file"},
    {"call", 0, FLAG_TEXT, "NAME", "call", "a statement that the daemon's operator has named"},
    {0},
};

const struct flag map_param_flags[] = {
    {"param", 'p', FLAG_LIST, "VALUE", "params", "the next of $1, $2...; may be repeated"},
    {0},
};

const struct flag map_flags[] = {
    {"rejects", 0, FLAG_TEXT, "FILE", NULL,
     "write the rows that were not done, with line and reason"},
    {"name", 0, FLAG_TEXT, "NAME", NULL, "the jobs' name in reports"},
    {0},
};

void map_free(struct map *map)
{
    buffer_free(&map->sql);
    csv_table_free(&map->csv);
}

static bool check_flags(struct map *map, struct error *error)
{
    const struct args *args = map->cli->args;
    if (args_count(args, "command") + args_count(args, "file") + args_count(args, "call") != 1) {
        return error_set(error, ERROR_INVALID, "give one statement, by -c, -f or --call");
    }
    if (!map_source_choose(map->cli, &map->source, error)) {
        return false;
    }
    if (map->source == MAP_REPEAT && args_has(args, "rejects")) {
        return error_set(error, ERROR_INVALID, "--rejects has no rows to write for a repeat");
    }
    const struct flag *for_csv = args_any_of(args, csv_flags);
    if (!for_csv && !args_has(args, "undo-param") && map->source < MAP_TABLE) {
        for_csv = args_any_of(args, locale_flags);
    }
    if (args_has(args, "as-written") && args_has(args, "csv")) {
        return error_set(error, ERROR_INVALID,
                         "--as-written does not go with --csv; to leave a column to the server, "
                         "cast its parameter, as in $1::text::date");
    }
    if (for_csv && !args_has(args, "csv")) {
        return error_set(error, ERROR_INVALID, "--%s goes with --csv", for_csv->name);
    }
    if (args_has(args, "encoding") && !args_has(args, "csv") && !args_has(args, "file")) {
        return error_set(error, ERROR_INVALID, "--encoding goes with --csv or -f");
    }
    return group_check_flags(args, error) &&
           (!args_has(args, "rejects") ||
            rejects_check_path(args_text(args, "rejects"), args_text(args, "csv"), error));
}

static bool read_statement(struct map *map, struct error *error)
{
    const struct args *args = map->cli->args;
    const char *path = args_text(args, "file");
    struct variables variables;
    if (!variables_read(args, &map->cli->arena, &variables, error) ||
        (path && !input_read(args, path, INPUT_SQL, &map->sql, error))) {
        return false;
    }
    if (args_has(args, "command")) {
        buffer_add_string(&map->sql, args_text(args, "command"));
    }
    if (map->sql.data) {
        variables_fill(&variables, source_splitter(args, map->sql.data), &map->sql);
    }
    variables_tell_of_unused(&variables);
    return args_has(args, "call") ||
           source_count_params(args, map->sql.data, &map->param_count, error) ||
           error_prefix(error, "%s: ", path ? input_name(path) : "-c");
}

/* Leaves the group, its jobs and their one entry open, for the rows. */
static void begin_group(const struct map *map, const char *name, struct buffer *out)
{
    const struct args *args = map->cli->args;
    json_begin_object(out, NULL);
    json_begin_object(out, "group");
    group_put_fields(args, map->key, (struct group_order){.one_at_a_time = true}, out);
    /* Stopping a backfill is routine, and must not throw its finished chunks away. */
    if (args_any_of(args, undo_flags) && !args_has(args, "undo-on")) {
        json_put_string(out, "undo_on", "request");
    }
    if (!args_has(args, "mode")) {
        json_put_string(out, "mode", args_has(args, "atomic") ? "all" : "all_settled");
    }
    json_begin_array(out, "jobs");
    json_begin_object(out, NULL);
    json_put_if_given(out, "name", name);
    if (map->sql.data) {
        json_put_string(out, "sql", input_trim(arena_string(&map->cli->arena, map->sql.data)));
    }
    if (args_has(args, "file")) {
        const char *sql = buffer_text(&map->sql);
        json_put_string(out, "file", basename(input_name(args_text(args, "file"))));
        json_put_integer(out, "line", (int64_t)input_line_at(sql, strspn(sql, " \t\r\n")));
    }
    args_put_fields(args, map_statement_flags, out);
    args_put_fields(args, map_source_flags, out);
    args_put_fields(args, map_param_flags, out);
    group_put_job_fields(args, out);
}

static void end_group(struct buffer *out)
{
    json_end_object(out);
    json_end_array(out);
    json_end_object(out);
}

static bool check_width(struct csv_table *csv, size_t param_count, struct error *error)
{
    return param_count == csv->chosen_count ||
           error_set(error, ERROR_INVALID,
                     "%s: the statement takes %s, but would get %zu: %s. Name the columns for $1, "
                     "$2... with --columns",
                     csv->name, counted(&csv->arena, (int64_t)param_count, "parameter"),
                     csv->chosen_count, csv_chosen_names(csv));
}

/* Builds the group with one row of NULLs, to ask for types, and checks its undo's own values. */
static bool put_sample(struct map *map, const char *name, struct buffer *out, struct json *entry,
                       struct error *error)
{
    const struct args *args = map->cli->args;
    size_t width = map->csv.chosen_count;
    begin_group(map, name, out);
    json_begin_array(out, "each");
    json_begin_array(out, NULL);
    for (size_t i = 0; i < width; i++) {
        json_put_null(out, NULL);
    }
    json_end_array(out);
    json_end_array(out);
    if (!group_put_undo(args, args, name, width, out, error)) {
        return false;
    }
    end_group(out);
    if (!param_check(map->cli, out, error)) {
        return false;
    }
    json_end_object(out);
    struct json_cursor jobs = json_get_items(json_member(json_trusted(out->data), "group"), "jobs");
    return json_next_item(&jobs, entry);
}

static bool read_sheet(struct map *map, struct error *error)
{
    const struct args *args = map->cli->args;
    const char *key = args_text(args, "job-key");
    return csv_table_read(&map->csv, args, args_text(args, "csv"), error) &&
           (map->param_count == 0 || check_width(&map->csv, map->param_count, error)) &&
           (!key || (map->job_key = job_key_template(&map->csv, key, error)));
}

/* Targets that cannot prepare the statement are passed over, as long as one can. */
static bool put_rows(struct map *map, struct json sample, struct buffer *out, struct error *error)
{
    CLEANUP(types_free) struct types types = {map->cli};
    const struct entry_types *found = types_ask(&types, sample);
    if (!types_learn(&types, true, error)) {
        return false;
    }
    if (!found->job.prepared) {
        *error = found->job.why_not;
        return false;
    }
    if (map->csv.row_count * found->target_count > SPEC_JOBS_MAX) {
        return error_set(error, ERROR_TOO_LARGE,
                         "%zu rows on %zu targets are more than the 1,000,000 jobs that a group "
                         "holds; split the file or the targets",
                         map->csv.row_count, found->target_count);
    }
    json_put_if_given(out, "key", map->job_key);
    return check_width(&map->csv, found->job.type_count, error) &&
           row_params_put(&map->csv, map->cli->args, found->job.parameters, map->job_key, out,
                          error);
}

static bool put_sheet(struct map *map, const char *name, struct buffer *out, struct error *error)
{
    CLEANUP(buffer_free) struct buffer text = {0};
    struct json sample;
    if (!read_sheet(map, error) || !put_sample(map, name, &text, &sample, error)) {
        return false;
    }
    begin_group(map, name, out);
    if (json_has(sample, "undo")) {
        json_put_value(out, "undo", json_member(sample, "undo"));
    }
    if (!put_rows(map, sample, out, error)) {
        return false;
    }
    end_group(out);
    /* Only the rows' lines are needed from here on. */
    buffer_free(&map->csv.cells);
    return true;
}

/* How many parameters a job gets, without a chunk's bounds. */
static bool count_values(const struct map *map, size_t *count, struct error *error)
{
    bool is_range = map->source == MAP_RANGE || map->source == MAP_DATES;
    *count = is_range ? 2 : args_count(map->cli->args, "param");
    if (map->source == MAP_QUERY) {
        *count = map->csv.width > 0 ? map->csv.width : map->param_count;
    }
    if (!map->sql.data || map->param_count == *count || map->source == MAP_QUERY) {
        return true;
    }
    if (is_range) {
        return error_set(
            error, ERROR_INVALID, "with --range the statement must use $1 and $2, as in WHERE %s",
            map->source == MAP_RANGE ? "id BETWEEN $1 AND $2" : "at >= $1 AND at < $2");
    }
    return error_set(error, ERROR_INVALID, "the statement takes %s, but is given %zu --param",
                     counted(&map->cli->arena, (int64_t)map->param_count, "parameter"), *count);
}

static bool put_other_source(struct map *map, const char *name, struct buffer *out,
                             struct error *error)
{
    const struct args *args = map->cli->args;
    size_t width;
    buffer_set_length(out, 0);
    begin_group(map, name, out);
    json_put_if_given(out, "key", map->job_key);
    if (!map_source_put(map->cli, map->source, out, error) || !count_values(map, &width, error) ||
        !group_put_undo(args, args, name, width, out, error)) {
        return false;
    }
    end_group(out);
    return param_check(map->cli, out, error);
}

static void take_columns(struct csv_table *csv, struct json names)
{
    csv->name = "--query";
    csv->header = arena_array(&csv->arena, json_count(names), sizeof *csv->header);
    csv->chosen = arena_array(&csv->arena, json_count(names), sizeof *csv->chosen);
    struct json_cursor items = json_open(names);
    for (struct json name; json_next_item(&items, &name); csv->chosen_count = ++csv->width) {
        csv->header[csv->width] = json_text(&csv->arena, name);
        csv->chosen[csv->width] = csv->width;
    }
}

/* A dry run looks for itself, and goes on to show what it has found. */
static bool look_first(struct map *map, const struct buffer *group, struct error *error)
{
    const struct args *args = map->cli->args;
    CLEANUP(memory_release) char *text = memory_format("%s}", group->data);
    struct json columns = {0};
    bool waits = map->runs_later || args_has(args, "run-at") || args_has(args, "sequence") ||
                 args_has(args, "after-group");
    if (map->source == MAP_RANGE || (args_has(args, "dry-run") && map->source != MAP_QUERY)) {
        return true;
    }
    bool runs = first_look(map->cli, json_member(json_trusted(text), "group"),
                           (struct look){.may_work_later = waits}, &columns, error);
    take_columns(&map->csv, columns);
    if (columns.text && map->sql.data && map->param_count != map->csv.width) {
        return error_set(error, ERROR_INVALID, "the statement takes %s, but --query gives %zu: %s",
                         counted(&map->cli->arena, (int64_t)map->param_count, "parameter"),
                         map->csv.width, csv_chosen_names(&map->csv));
    }
    return runs;
}

bool map_put_group(struct map *map, struct buffer *out, struct error *error)
{
    const struct args *args = map->cli->args;
    if (!check_flags(map, error) || !read_statement(map, error) ||
        !(map->key = group_key(map->cli, NULL, args_has(args, "dry-run"), error))) {
        return false;
    }
    const char *name = args_text(args, "name");
    const char *job_key = args_text(args, "job-key");
    if (!name && args_has(args, "undo-param")) {
        name = "row";
    }
    if (map->source == MAP_CSV) {
        return put_sheet(map, name, out, error);
    }
    map->job_key = map->source == MAP_QUERY ? NULL : job_key;
    if (!put_other_source(map, name, out, error) || !look_first(map, out, error)) {
        return false;
    }
    if (map->source != MAP_QUERY) {
        return true;
    }
    /* Its columns are known now, unless no target could tell them. */
    if (job_key && map->csv.width == 0) {
        return error_set(error, ERROR_UNAVAILABLE,
                         "--job-key needs the columns of --query, which no target could tell");
    }
    return (!job_key || (map->job_key = job_key_template(&map->csv, job_key, error))) &&
           put_other_source(map, name, out, error);
}
