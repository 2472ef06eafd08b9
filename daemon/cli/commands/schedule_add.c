/* `settle schedule add`, and `settle schedule next`, which shows the times alone. */
#include <string.h>

#include "base/memory.h"
#include "base/timestamp.h"
#include "cli/base/input.h"
#include "cli/base/json_get.h"
#include "cli/base/locale_values.h"
#include "cli/base/output.h"
#include "cli/commands/command.h"
#include "cli/compose/follow_up_flags.h"
#include "cli/compose/map_source.h"
#include "cli/compose/run_input.h"
#include "cli/compose/variables.h"
#include "cli/flow/schedule_time.h"
#include "cli/flow/schedule_work.h"
#include "cli/render/schedule_view.h"
#include "json/write.h"

static const struct flag timing_flags[] = {
    {"cron", 0, FLAG_TEXT, "EXPR", "cron",
     "minute, hour, day of the month, month and day of the week; or @daily and the like"},
    {"tz", 0, FLAG_TEXT, "ZONE", "time_zone", "the zone of those times, as in Europe/Berlin (UTC)"},
    {"every", 0, FLAG_DURATION, "DURATION", "every", "instead: an even distance, of 1s or more"},
    {0},
};

static const struct flag rule_flags[] = {
    {"catch-up", 0, FLAG_CHOICE, "latest|all|none", "catch_up",
     "which of the slots that no daemon started in time are run late (latest)"},
    {"catch-up-window", 0, FLAG_DURATION, "DURATION", "catch_up_window", "how late at most (1d)"},
    {"overlap", 0, FLAG_CHOICE, "skip|queue|replace|allow", "overlap",
     "what a slot does while an earlier run has not settled (skip)"},
    {"jitter", 0, FLAG_DURATION, "DURATION", "jitter", "start each run up to this much later"},
    {"pause-after", 0, FLAG_COUNT, "N", "pause_after", "pause after this many failures in a row"},
    {"expect-every", 0, FLAG_DURATION, "DURATION", "expect_every",
     "count as overdue after this long without a success"},
    {"replace", 0, FLAG_SWITCH, NULL, "replace",
     "change the schedule if it has another definition"},
    {"dry-run", 'n', FLAG_SWITCH, NULL, "dry_run", "show what would be done, and store nothing"},
    {0},
};

static const struct flag next_flags[] = {
    {"from", 0, FLAG_TEXT, "TIME", NULL, "list those after this time (now)"},
    {"count", 'n', FLAG_COUNT, "N", "count", "how many (5)"},
    {0},
};

static int64_t longest_gap_us(struct arena *arena, struct json answer)
{
    struct json_cursor times = json_get_items(answer, "times");
    int64_t longest_us = 0, last_us = 0, time_us = 0;
    struct error unused;
    for (struct json time; json_next_item(&times, &time); last_us = time_us) {
        timestamp_parse(json_text(arena, time), &time_us, &unused);
        longest_us =
            last_us != 0 && time_us - last_us > longest_us ? time_us - last_us : longest_us;
    }
    return longest_us;
}

static void warn(struct cli *cli, struct json answer, const char *params)
{
    const char *catch_up = args_text(cli->args, "catch-up");
    const char *overlap = args_text(cli->args, "overlap");
    int64_t gap_us = longest_gap_us(&cli->arena, answer);
    if (args_number(cli->args, "expect-every", INT64_MAX / US_PER_MS) * US_PER_MS <= gap_us) {
        say("its slots are up to %s apart, so it will be overdue at times even if all goes well",
            elapsed_text(&cli->arena, gap_us));
    }
    if (strstr(params, "'$slot'") || strstr(params, "'$previous_slot'")) {
        say("within SQL, '$slot' and '$previous_slot' are plain text; for a run's times, write $1 "
            "and give -p '$slot'");
    }
    bool runs_all = catch_up && strcmp(catch_up, "all") == 0 && overlap &&
                    (strcmp(overlap, "queue") == 0 || strcmp(overlap, "allow") == 0);
    if (!runs_all && strstr(params, "\"previous_slot\"")) {
        say("if a slot is skipped, no run covers the time from $previous_slot up to it, until you "
            "backfill it. To have every slot run: --catch-up all --overlap queue");
    }
}

static void warn_of_waits(struct cli *cli, const char *params)
{
    struct json_cursor keys = json_get_items(json_member(json_trusted(params), "group"), "after");
    for (struct json key, report; json_next_item(&keys, &key);) {
        const char *text = json_text(&cli->arena, key);
        CLEANUP(buffer_free) struct buffer asked = cli_params(text);
        json_put_integer(&asked, "limit", 0);
        if (!cli_call(cli, "status", &asked, &report) &&
            (cli->error.code == ERROR_NOT_FOUND || cli->error.code == ERROR_FORBIDDEN)) {
            say("each slot will be refused until a group of yours has the key \"%s\", which its "
                "run comes after",
                text);
        }
    }
}

static void print_added(struct cli *cli, struct json answer)
{
    struct arena *arena = &cli->arena;
    bool dry = args_has(cli->args, "dry-run");
    print_line(COLOUR_BOLD, "Schedule \"%s\" %s %s: %s.", json_get_text(arena, answer, "name"),
               dry ? "would be" : "is", json_get_text(arena, answer, "outcome"),
               json_get_text(arena, answer, "description"));
    schedule_view_times(cli, answer);
    if (!dry) {
        schedule_view_rules(cli, answer);
    }
}

static bool has_timing(const struct args *args)
{
    return args_has(args, "cron") || args_has(args, "every");
}

static enum exit_code add(struct cli *cli)
{
    CLEANUP(buffer_free) struct buffer params = cli_params(NULL);
    struct json answer;
    if (!has_timing(cli->args)) {
        return refuse("give --cron EXPR or --every DURATION");
    }
    json_put_string(&params, "name", cli->args->operands[0]);
    args_put_fields(cli->args, timing_flags, &params);
    args_put_fields(cli->args, rule_flags, &params);
    struct error error;
    if (!schedule_work_put(cli, &params, &error)) {
        cli->error = error;
        return cli->reached || error.code == ERROR_UNAVAILABLE ? cli_fail(cli)
                                                               : refuse("%s", error.message);
    }
    if (!cli_call(cli, "schedule_add", &params, &answer)) {
        enum exit_code code = cli_fail(cli);
        if (code == EXIT_KEY_CONFLICT) {
            say_more("To change it, add --replace.");
        }
        return code;
    }
    cli_print(cli, answer, print_added);
    warn(cli, answer, params.data);
    warn_of_waits(cli, params.data);
    return EXIT_OK;
}

static void print_next(struct cli *cli, struct json answer)
{
    print_line(COLOUR_BOLD, "Slots %s:", json_get_text(&cli->arena, answer, "description"));
    schedule_view_times(cli, answer);
}

static enum exit_code next(struct cli *cli)
{
    CLEANUP(buffer_free) struct buffer first = cli_params(NULL);
    CLEANUP(buffer_free) struct buffer params = cli_params(NULL);
    struct json zone = {0};
    struct error error;
    if (!has_timing(cli->args)) {
        return refuse("give --cron EXPR or --every DURATION");
    }
    args_put_fields(cli->args, timing_flags, &first);
    if (args_has(cli->args, "from") && !cli_call(cli, "schedule_next", &first, &zone)) {
        return cli_fail(cli);
    }
    args_put_fields(cli->args, timing_flags, &params);
    args_put_fields(cli->args, next_flags, &params);
    if (!schedule_time_put(cli, zone, "from", false, &params, &error)) {
        return refuse("%s", error.message);
    }
    return cli_show(cli, "schedule_next", &params, print_next);
}

const struct command command_schedule_add = {
    .name = "schedule add",
    .summary = "store a schedule, or find it as it should be",
    .usage = "NAME (--cron EXPR | --every DURATION) [OPTION...] (FILE... | -c SQL...)",
    .description =
        "Takes the work of `settle run`, with --table that of backfill, and with --repeat that of\n"
        "repeat. The parameters '$slot' and '$previous_slot' stand for a run's time and the one\n"
        "before. The same command again changes nothing; another definition needs --replace.",
    .examples = "  settle schedule add rollup --cron '30 2 * * *' --tz Europe/Berlin \\\n"
                "    -c 'CALL rollup($1, $2)' -p '$previous_slot' -p '$slot'\n"
                "  settle schedule add purge --every 1h --expect-every 3h --repeat -f purge.sql",
    .sections =
        (const struct flag_section[]){{"When", timing_flags},
                                      {NULL, rule_flags},
                                      {"The work", run_input_flags},
                                      {NULL, table_flags},
                                      {NULL, chunk_flags},
                                      {NULL, schedule_repeat_flags},
                                      {NULL, repeat_flags},
                                      {NULL, variable_flags},
                                      {NULL, input_flags},
                                      {"Dates and numbers in parameters", locale_flags},
                                      {"For the statement before it", statement_flags, true},
                                      {NULL, undo_flags, true},
                                      {"Each run", group_flags},
                                      {NULL, guard_flags},
                                      {"What follows it", follow_up_flags},
                                      {"Every job", job_flags},
                                      {NULL, job_guard_flags},
                                      {NULL, job_retry_flags},
                                      {0}},
    .operands_min = 1,
    .operands_max = OPERANDS_ANY,
    .first_path = 2,
    .reconnects = true,
    .run = add,
};

const struct command command_schedule_next = {
    .name = "schedule next",
    .summary = "show the times that an expression stands for",
    .usage = "(--cron EXPR [--tz ZONE] | --every DURATION) [OPTION...]",
    .description = "Stores nothing. A TIME without an offset is in the zone of --tz.",
    .examples = "  settle schedule next --cron '30 2 * * *' --tz Europe/Berlin --from 2027-03-26",
    .sections = (const struct flag_section[]){{"Options", timing_flags}, {NULL, next_flags}, {0}},
    .run = next,
};
