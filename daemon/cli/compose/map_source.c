#include "cli/compose/map_source.h"

#include <string.h>

#include "base/memory.h"
#include "cli/base/input.h"
#include "cli/base/json_get.h"
#include "cli/compose/sql_source.h"
#include "json/write.h"

const struct flag map_source_flags[] = {
    {"csv", 0, FLAG_TEXT, "FILE", NULL, "a job for each row under the header; - is standard input"},
    {"query", 0, FLAG_TEXT, "SQL", NULL, "a job for each row of a query, which is read once"},
    {"range", 0, FLAG_TEXT, "FROM..TO", NULL,
     "a job for each step, with its bounds as $1 and $2: of numbers both count, of dates only $1"},
    {"step", 0, FLAG_TEXT, "N", NULL, "the size of a step: a number, or 6h, 1d, 1w, 1mo, 1y"},
    {"tz", 0, FLAG_TEXT, "ZONE", NULL, "the time zone of those dates (the target's TimeZone)"},
    {"batch", 0, FLAG_SIZE, "N|auto", "batch",
     "let up to N jobs share a transaction; a bad row still fails alone"},
    {"job-key", 0, FLAG_TEXT, "TEMPLATE", NULL,
     "each effect's own key across groups, such as 'oct:{customer}' or 'oct:{1}'"},
    {0},
};

const struct flag table_flags[] = {
    {"table", 0, FLAG_TEXT, "NAME", "name", "the table to walk, as it would stand in SQL"},
    {"by", 0, FLAG_TEXT, "INDEX", "by",
     "a unique index, or its columns, instead of the primary key"},
    {0},
};

const struct flag chunk_flags[] = {
    {"chunk", 0, FLAG_COUNT, "N", "chunk",
     "rows in a chunk of the table (as many as take half a second)"},
    {0},
};

const struct flag repeat_flags[] = {
    {"max-passes", 0, FLAG_COUNT, "N", "max_passes", "the most times to repeat it (10000)"},
    {0},
};

/* A date has a dash after its first character. */
static bool is_of_dates(const char *range)
{
    const char *dash = *range ? strchr(range + 1, '-') : NULL;
    const char *dots = strstr(range, "..");
    return dash && dots && dash < dots;
}

bool map_source_choose(const struct cli *cli, enum map_source *source, struct error *error)
{
    const struct args *args = cli->args;
    const char *range = args_text(args, "range");
    if (strcmp(cli->command, "repeat") == 0) {
        *source = MAP_REPEAT;
        return true;
    }
    if (strcmp(cli->command, "backfill") == 0) {
        *source = MAP_TABLE;
        return args_has(args, "table") || error_set(error, ERROR_INVALID, "give --table NAME");
    }
    if (args_has(args, "csv") + args_has(args, "range") + args_has(args, "query") != 1) {
        return error_set(error, ERROR_INVALID,
                         "give either --csv FILE, --range FROM..TO or --query SQL");
    }
    if (args_has(args, "range") != args_has(args, "step")) {
        return error_set(error, ERROR_INVALID, "--range and --step go together");
    }
    *source = args_has(args, "csv") ? MAP_CSV : MAP_QUERY;
    if (range) {
        *source = is_of_dates(range) ? MAP_DATES : MAP_RANGE;
    }
    return *source == MAP_DATES || !args_has(args, "tz") ||
           error_set(error, ERROR_INVALID, "--tz goes with a --range of dates");
}

static bool put_numbers(const char *first, const char *last, const struct args *args,
                        struct buffer *out, struct error *error)
{
    int64_t from, to, step;
    if (!integer_parse(first, &from) || !integer_parse(last, &to) || to < from) {
        return error_set(error, ERROR_INVALID,
                         "--range: \"%s\" is not two whole numbers in rising order, such as "
                         "1..1000000, or two dates, such as 2025-01-01..2026-01-01",
                         args_text(args, "range"));
    }
    if (!integer_parse(args_text(args, "step"), &step) || step < 1) {
        return error_set(error, ERROR_INVALID, "--step: \"%s\" is not a whole number above zero",
                         args_text(args, "step"));
    }
    json_put_integer(out, "from", from);
    json_put_integer(out, "to", to);
    json_put_integer(out, "step", step);
    return true;
}

static bool put_range(struct cli *cli, enum map_source source, struct buffer *out,
                      struct error *error)
{
    const char *text = args_text(cli->args, "range");
    const char *dots = strstr(text, "..");
    const char *first = dots ? arena_bytes(&cli->arena, text, (size_t)(dots - text)) : "";
    const char *last = dots ? dots + 2 : "";
    json_begin_object(out, "range");
    if (source == MAP_DATES) {
        json_put_string(out, "from", first);
        json_put_string(out, "to", last);
        json_put_string(out, "step", args_text(cli->args, "step"));
        json_put_if_given(out, "time_zone", args_text(cli->args, "tz"));
    } else if (!put_numbers(first, last, cli->args, out, error)) {
        return false;
    }
    json_end_object(out);
    return true;
}

static bool put_query(struct cli *cli, struct buffer *out, struct error *error)
{
    char *query = input_trim(arena_string(&cli->arena, args_text(cli->args, "query")));
    size_t params;
    json_put_string(out, "query", query);
    return source_count_params(cli->args, query, &params, error) ||
           error_prefix(error, "--query: ");
}

bool map_source_put(struct cli *cli, enum map_source source, struct buffer *out,
                    struct error *error)
{
    if (source == MAP_RANGE || source == MAP_DATES) {
        return put_range(cli, source, out, error);
    }
    if (source == MAP_QUERY) {
        return put_query(cli, out, error);
    }
    json_begin_object(out, source == MAP_TABLE ? "table" : "repeat");
    args_put_fields(cli->args, table_flags, out);
    args_put_fields(cli->args, chunk_flags, out);
    args_put_fields(cli->args, repeat_flags, out);
    json_end_object(out);
    return true;
}
