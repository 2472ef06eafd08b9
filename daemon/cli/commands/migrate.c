#include <string.h>

#include "base/id.h"
#include "base/memory.h"
#include "cli/base/input.h"
#include "cli/base/output.h"
#include "cli/commands/command.h"
#include "cli/compose/group_flags.h"
#include "cli/compose/variables.h"
#include "cli/flow/follow.h"
#include "cli/migrate/file_text.h"
#include "cli/migrate/tenant.h"
#include "cli/migrate/version.h"

static const struct flag tenant_flags[] = {
    {"target", 't', FLAG_LIST, "GLOB", NULL,
     "the configured databases to migrate (default); may be repeated"},
    {"schemas", 0, FLAG_LIST, "GLOB", NULL,
     "migrate each of these schemas in them; may be repeated"},
    {"history", 0, FLAG_TEXT, "NAME", NULL,
     "keeps this folder's versions apart from another's (default)"},
    {0},
};

static const struct flag folder_flags[] = {
    {"ignore", 0, FLAG_LIST, "GLOB", NULL,
     "files or subfolders that are no migrations; may be repeated"},
    {"no-placeholders", 0, FLAG_SWITCH, NULL, NULL, "leave ${NAME} in Flyway's files as it is"},
    {"baseline", 0, FLAG_TEXT, "VERSION", NULL,
     "where there is no history yet, take the files up to this one as applied; or \"none\""},
    {"replace-history", 0, FLAG_SWITCH, NULL, NULL,
     "take --baseline even where a history that is in doubt had another version"},
    {"out-of-order", 0, FLAG_SWITCH, NULL, NULL, "apply a new file even if a newer one is applied"},
    {"allow-missing", 0, FLAG_SWITCH, NULL, NULL,
     "go on although the folder lacks an applied file"},
    {"accept-changes", 0, FLAG_SWITCH, NULL, NULL,
     "record changed files as applied, without running them"},
    {"resolve", 0, FLAG_CHOICE, "applied|none", NULL, "what a statement that was cut off has done"},
    {0},
};

static const struct flag look_flags[] = {
    {"status", 0, FLAG_SWITCH, NULL, NULL,
     "list each one's version; exit 1 if any is behind, 4 if it has drifted"},
    {"dry-run", 'n', FLAG_SWITCH, NULL, NULL, "list what would run where"},
    {0},
};

static const struct flag rollout_flags[] = {
    {"concurrency", 'j', FLAG_COUNT, "N", NULL, "how many to migrate at once (4); 0 is no limit"},
    {"canary", 0, FLAG_COUNT, "N", NULL, "migrate N first, and go on only if they all succeed"},
    {"max-failures", 0, FLAG_COUNT, "N", NULL, "begin no more once N have failed"},
    {"timeout", 0, FLAG_DURATION, "DURATION", NULL,
     "cancel a file, or a statement on its own, after this long"},
    {"queue", 0, FLAG_TEXT, "NAME", NULL, "the queue to run in"},
    {"hold-while", 0, FLAG_TEXT, "SQL", NULL, "start no file while this query is true or fails"},
    {"max-replica-lag", 0, FLAG_DURATION, "DURATION", NULL,
     "start no file while a standby is further behind than this"},
    {"attempts", 0, FLAG_COUNT, "N", NULL, "most attempts of a file to get its locks (60)"},
    {"backoff", 0, FLAG_DURATION, "DURATION", NULL, "the first pause between them (500ms)"},
    {"max-backoff", 0, FLAG_DURATION, "DURATION", NULL, "the longest pause (5s)"},
    {0},
};

static const struct flag setting_flags[] = {
    {"set", 0, FLAG_LIST, "NAME=VALUE", NULL,
     "a setting, such as lock_timeout=2s (500ms); may be repeated"},
    {0},
};

static void fleet_free(struct fleet *fleet)
{
    folder_free(&fleet->folder);
}

static bool check_flags(struct cli *cli, struct error *error)
{
    const struct args *args = cli->args;
    const struct flag *for_run = args_any_of(args, rollout_flags);
    if (args_has(args, "status") &&
        (for_run || args_has(args, "dry-run") || args_has(args, "resolve"))) {
        return error_set(error, ERROR_INVALID, "--status runs nothing, so it cannot go with --%s",
                         for_run                     ? for_run->name
                         : args_has(args, "resolve") ? "resolve"
                                                     : "dry-run");
    }
    if (args_has(args, "replace-history") && !args_has(args, "baseline")) {
        return error_set(error, ERROR_INVALID, "--replace-history needs --baseline");
    }
    if (args_number(args, "canary", 1) == 0 || args_number(args, "max-failures", 1) == 0) {
        return error_set(error, ERROR_INVALID,
                         "--canary and --max-failures take a number from 1 on");
    }
    return group_check_flags(args, error) && file_text_check_variables(args, &cli->arena, error);
}

static bool read_baseline(struct fleet *fleet, struct error *error)
{
    const char *given = args_text(fleet->cli->args, "baseline");
    if (!given) {
        return true;
    }
    const char *rest = given + (*given == 'V' || *given == 'v');
    const char *version = version_read(&fleet->cli->arena, &rest, "._");
    if (version && !*rest && folder_find(&fleet->folder, version)) {
        fleet->baseline = version;
    } else if (strcmp(given, "none") == 0 || strcmp(given, "0") == 0) {
        fleet->baseline = "";
    }
    return fleet->baseline ||
           error_set(error, ERROR_INVALID, "--baseline: no file has the version \"%s\"", given);
}

static bool has_cut_off(const struct fleet *fleet)
{
    for (size_t i = 0; i < fleet->count; i++) {
        if (fleet->tenants[i].resolution || fleet->tenants[i].state == TENANT_CUT_OFF) {
            return true;
        }
    }
    return false;
}

static enum exit_code exit_code_of(const struct fleet *fleet, bool may_be_behind)
{
    bool has_effect = false;
    for (size_t i = 0; i < fleet->count; i++) {
        has_effect |= fleet->tenants[i].has_effect;
    }
    if (fleet_count(fleet, TENANT_DRIFTED) > 0) {
        return EXIT_KEY_CONFLICT;
    }
    if (fleet_count(fleet, TENANT_RUNNING) > 0) {
        return EXIT_UNKNOWN;
    }
    if (fleet_count(fleet, TENANT_CUT_OFF) > 0) {
        return EXIT_EFFECT_REMAINS;
    }
    bool fell_short = fleet_count(fleet, TENANT_FAILED) > 0 || fleet->stopped ||
                      (!may_be_behind && fleet_count(fleet, TENANT_BEHIND) > 0);
    if (fell_short) {
        return has_effect ? EXIT_EFFECT_REMAINS : EXIT_NO_EFFECT;
    }
    return fleet_count(fleet, TENANT_OUT_OF_REACH) > 0 ? EXIT_UNKNOWN : EXIT_OK;
}

static enum exit_code conclude(struct fleet *fleet, void (*print)(struct fleet *))
{
    (args_has(fleet->cli->args, "json") ? fleet_print_json : print)(fleet);
    return exit_code_of(fleet, print == fleet_print_plan);
}

static enum exit_code run(struct cli *cli)
{
    const struct args *args = cli->args;
    char id[ID_TEXT_SIZE];
    CLEANUP(fleet_free) struct fleet fleet = {cli, .id = id_format(id_new(), id)};
    struct error error;
    if (!check_flags(cli, &error) ||
        !folder_read(args, args->operands[0], &cli->arena, &fleet.folder, &error) ||
        !read_baseline(&fleet, &error)) {
        return refuse("%s", error.message);
    }
    bool clears = args_has(args, "database") && !args_any_of(args, look_flags);
    if ((clears && !rollout_clear_leftovers(cli)) || !fleet_survey(&fleet)) {
        return cli_fail(cli);
    }
    if (args_has(args, "status")) {
        return conclude(&fleet, fleet_print_status);
    }
    if (fleet_count(&fleet, TENANT_DRIFTED) > 0) {
        for (size_t i = 0; i < fleet.count && !args_has(args, "dry-run"); i++) {
            tenant_note_loss(&fleet, &fleet.tenants[i]);
        }
        return conclude(&fleet, fleet_print_drift);
    }
    if (args_has(args, "resolve") && !has_cut_off(&fleet)) {
        return refuse("--resolve: no statement is cut off there, so nothing was run");
    }
    if (!fleet_check_files(&fleet)) {
        return refuse("nothing was run");
    }
    if (args_has(args, "dry-run")) {
        return conclude(&fleet, fleet_print_plan);
    }
    rollout_run(&fleet);
    fleet_look_at_failures(&fleet);
    return conclude(&fleet, fleet_print_outcome);
}

const struct command command_migrate = {
    .name = "migrate",
    .summary = "bring databases or schemas up to a folder of migrations",
    .usage = "DIR [--target GLOB] [--schemas GLOB] [OPTION...]",
    .description =
        "Applies the files that each database or schema lacks, in the order of their versions and\n"
        "each once, however many run the command at a time. It reads the folders and adopts the\n"
        "histories of Flyway, goose, dbmate, golang-migrate and sql-migrate. If an applied file "
        "has\n"
        "changed, nothing runs and it exits 4. A failure stops only its own database or schema.",
    .examples = "  settle migrate db/migrations --database 'dbname=shop'\n"
                "  settle migrate db/tenant --schemas 'tenant_*' -j 8 --canary 2 --max-failures 5",
    .sections = (const struct flag_section[]){{"Where", tenant_flags},
                                              {"The folder", folder_flags},
                                              {NULL, variable_flags},
                                              {NULL, input_flags},
                                              {"Only looking", look_flags},
                                              {"Running it", rollout_flags},
                                              {NULL, setting_flags},
                                              {NULL, follow_flags},
                                              {0}},
    .operands_min = 1,
    .operands_max = 1,
    .first_path = 1,
    .reconnects = true,
    .run = run,
};
