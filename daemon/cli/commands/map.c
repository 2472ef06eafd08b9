/* `settle map`, `backfill` and `repeat`, which differ only in where their jobs come from. */
#include <inttypes.h>

#include "base/memory.h"
#include "cli/base/input.h"
#include "cli/base/json_get.h"
#include "cli/base/locale_values.h"
#include "cli/base/output.h"
#include "cli/commands/command.h"
#include "cli/compose/follow_up_flags.h"
#include "cli/compose/group_flags.h"
#include "cli/compose/variables.h"
#include "cli/csv/rejects.h"
#include "cli/flow/map_group.h"
#include "cli/flow/submit.h"

static void count_replayed(void *count, struct json job)
{
    *(int64_t *)count += json_get_flag(job, "replayed");
}

/* "Applied: 100 jobs" must not be taken for a hundred new charges. */
static void tell_of_earlier_effects(struct cli *cli, const struct report *report)
{
    int64_t earlier = 0;
    struct job_query query = {.effect = "applied", .limit = INT64_MAX};
    if (is_terminal(stderr) && !args_has(cli->args, "quiet")) {
        say_status("counting the jobs that were applied earlier");
    }
    if (report->applied > 0 &&
        report_visit_jobs(cli, report->key, query, count_replayed, &earlier) && earlier > 0) {
        print_line(COLOUR_BOLD,
                   "Of those, %" PRId64 " by this group and %" PRId64
                   " earlier, under the same job key.",
                   report->applied - earlier, earlier);
    }
}

static enum exit_code conclude(struct map *map, const struct follow *follow)
{
    struct cli *cli = map->cli;
    const char *path = args_text(cli->args, "rejects");
    /* What follows can take a while for a large group, and leaves nothing to abort. */
    cli->interrupt = INTERRUPT_LEAVES;
    struct error error = {.message = "the group has not settled"};
    bool written = !path || (follow->report.settled &&
                             rejects_write(cli, &follow->report, &map->csv, path, &error));
    enum exit_code code = submit_conclude(cli, follow);
    if (args_has(cli->args, "job-key") && follow->report.settled && !args_has(cli->args, "json")) {
        tell_of_earlier_effects(cli, &follow->report);
    }
    if (!written) {
        say("%s was not written: %s.%s", path, error.message,
            error.code == ERROR_WRONG_STATE
                ? ""
                : " The same command writes it, and runs nothing twice.");
    }
    return code;
}

static enum exit_code run(struct cli *cli)
{
    CLEANUP(map_free) struct map map = {cli};
    CLEANUP(buffer_free) struct buffer params = {0};
    struct error error;
    bool follow_up_fails = false;
    if (!map_put_group(&map, &params, &error) ||
        !follow_ups_look(cli, &params, &follow_up_fails, &error)) {
        return submit_refuse(cli, map.key, &error);
    }
    if (args_has(cli->args, "dry-run")) {
        return dry_run(cli, &params, true, follow_up_fails);
    }
    struct follow follow = {map.key, .lines = map.csv.lines, .line_count = map.csv.row_count,
                            .grows = map.source >= MAP_DATES};
    enum exit_code code = submit_and_follow(cli, &params, &follow);
    return code == EXIT_OK ? conclude(&map, &follow) : code;
}

// clang-format off
#define SHARED_SECTIONS                                                                            \
    {NULL, map_flags}, {NULL, variable_flags}, {NULL, undo_flags}, {NULL, input_flags},            \
    {"Dates and numbers in parameters", locale_flags}, {"Running it", submit_flags},               \
    {NULL, detach_flags}, {NULL, follow_flags}, {NULL, view_flags}, {"The group", key_flags},      \
    {NULL, group_flags}, {NULL, guard_flags}, {"What follows it", follow_up_flags},                \
    {"Every job", job_flags}, {NULL, job_guard_flags}, {NULL, job_retry_flags}
// clang-format on

const struct command command_map = {
    .name = "map",
    .summary = "run one statement for each row of a file or a query, or each step of a range",
    .usage = "-k KEY -c SQL (--csv FILE | --query SQL | --range FROM..TO --step N) [OPTION...]",
    .description =
        "Runs one statement many times, as one group in mode all_settled: a bad row costs no\n"
        "other. The whole file is checked before anything is submitted. Ctrl-C or a deadline\n"
        "stops the group and keeps its finished jobs, and the same command with --resume goes on\n"
        "from there. --undo runs only on `settle undo`, unless --undo-on says otherwise.",
    .examples = "  settle map -k billing-oct --csv oct.csv --columns customer,amount \\\n"
                "    --job-key 'oct:{customer}' --rejects bad.csv -c 'SELECT bill($1, $2)'\n"
                "  settle map -k rollup-2025 --range 2025-01-01..2026-01-01 --step 1d \\\n"
                "    --tz Europe/Berlin -c 'CALL rollup($1, $2)'",
    .sections = (const struct flag_section[]){{"The work", map_statement_flags},
                                              {NULL, map_source_flags},
                                              SHARED_SECTIONS,
                                              {"Reading the file", csv_flags},
                                              {0}},
    .reconnects = true,
    .run = run,
};

const struct command command_backfill = {
    .name = "backfill",
    .summary = "run one statement over a whole table, a chunk at a time",
    .usage = "-k KEY --table NAME -c SQL [OPTION...]",
    .description =
        "Walks the table's primary key, and runs the statement once for each chunk of rows, which\n"
        "{chunk} or {chunk:ALIAS} stands for. Every row that is there throughout is in just one\n"
        "chunk. A chunk that times out is split, and if the first 20 all fail the group stops.\n"
        "After Ctrl-C or a deadline the same command goes on; after a failure it needs --resume.",
    .examples = "  settle backfill -k slugs --table users --max-replica-lag 5s \\\n"
                "    -c 'UPDATE users SET slug = lower(name) WHERE {chunk}'",
    .sections = (const struct flag_section[]){{"The work", map_statement_flags},
                                              {NULL, table_flags},
                                              {NULL, chunk_flags},
                                              {NULL, map_param_flags},
                                              SHARED_SECTIONS,
                                              {0}},
    .reconnects = true,
    .run = run,
};

const struct command command_repeat = {
    .name = "repeat",
    .summary = "run one statement again and again, until it changes no row",
    .usage = "-k KEY -c SQL [OPTION...]",
    .description =
        "Each pass is a job with a transaction of its own, and a pass that fails is the last.\n"
        "After Ctrl-C or a deadline the same command goes on; after a failure, or to raise\n"
        "--max-passes, it needs --resume.",
    .examples =
        "  settle repeat -k purge-2025 --max-wal-rate 20MB -c \"DELETE FROM events WHERE id IN\n"
        "    (SELECT id FROM events WHERE at < '2026-01-01' LIMIT 5000)\"",
    .sections = (const struct flag_section[]){{"The work", map_statement_flags},
                                              {NULL, repeat_flags},
                                              {NULL, map_param_flags},
                                              SHARED_SECTIONS,
                                              {0}},
    .reconnects = true,
    .run = run,
};
