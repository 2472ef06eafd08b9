#include <errno.h>
#include <locale.h>
#include <stdio.h>
#include <string.h>

#include "base/memory.h"
#include "base/text.h"
#include "cli/base/database_flag.h"
#include "cli/base/flag_conflicts.h"
#include "cli/base/output.h"
#include "cli/base/remote_files.h"
#include "cli/commands/command.h"

static const struct command command_schedule = {
    .name = "schedule",
    .summary = "run work at set times, each slot at most once",
    .usage = "COMMAND [OPTION...]",
    .description = "Schedules are kept in the database, and any daemon starts their runs.",
    .examples = "  settle schedule add vacuum --cron @daily --no-transaction -c 'VACUUM events'",
    .sections = (const struct flag_section[]){{0}},
    .operands_min = 1,
    .operands_max = OPERANDS_ANY,
    .commands =
        (const struct command *const[]){
            &command_schedule_add, &command_schedule_list, &command_schedule_show,
            &command_schedule_pause, &command_schedule_resume, &command_schedule_run,
            &command_schedule_backfill, &command_schedule_remove, &command_schedule_next, NULL},
};

static const struct command *const commands[] = {
    &command_run,       &command_map,     &command_backfill,
    &command_repeat,    &command_migrate, &command_schedule,
    &command_check,     &command_status,  &command_show,
    &command_wait,      &command_abort,   &command_amend,
    &command_retry,     &command_undo,    &command_pause,
    &command_resume,    &command_resolve, &command_forget,
    &command_reconcile, &command_list,    &command_watch,
    &command_trace,     &command_top,     &command_info,
    &command_move,      &command_token,   NULL,
};

static const struct command *find_command(const struct command *const *among, const char *word)
{
    for (; among && *among; among++) {
        if (strcmp(command_word(*among), word) == 0) {
            return *among;
        }
    }
    return NULL;
}

static enum exit_code print_version(void)
{
    printf("settle %s\n", settle_version());
    return EXIT_OK;
}

static bool check_usage(const struct command *command, const struct args *args, struct error *error)
{
    int count = (int)args->operand_count;
    if (count < command->operands_min) {
        return error_set(error, ERROR_INVALID, "usage: settle %s %s", command->name,
                         command->usage);
    }
    if (command->commands) {
        return error_set(error, ERROR_INVALID, "unknown command \"%s %s\"", command->name,
                         args->operands[0]);
    }
    if (command->operands_max != OPERANDS_ANY && count > command->operands_max) {
        return error_set(error, ERROR_INVALID, "unexpected argument \"%s\"",
                         args->operands[command->operands_max]);
    }
    const struct flag *useless = args_any_of(args, connection_flags);
    if (command->needs_no_daemon && useless) {
        return error_set(error, ERROR_INVALID, "`settle %s` uses no daemon, so it takes no --%s",
                         command->name, useless->name);
    }
    for (int i = 0; i < count && i + 1 != command->first_path; i++) {
        size_t length = strlen(args->operands[i]);
        if (text_valid_prefix(args->operands[i], length) < length) {
            return error_set(error, ERROR_INVALID, "argument %d is not valid UTF-8", i + 1);
        }
    }
    return flag_conflicts_check(args, command->sections, error);
}

static enum exit_code run_command(const struct command *command, int argc, char **argv)
{
    CLEANUP(args_free) struct args args = {0};
    struct error error;
    bool parsed = args_parse(&args, command->sections, argc, argv, &error);
    if (args_has(&args, "help")) {
        help_print_command(command);
        return EXIT_OK;
    }
    if (args_has(&args, "version")) {
        return print_version();
    }
    if (!parsed || !database_flag_check(command->name, &args, &error) ||
        !check_usage(command, &args, &error)) {
        say("%s", error.message);
        say_more("See `settle %s --help`.", command->name);
        return EXIT_USAGE;
    }
    if (args_has(&args, "format")) {
        reserve_stdout();
    }
    CLEANUP(cli_close) struct cli cli = cli_open(command->name, &args, command->reconnects);
    if (!command->needs_no_daemon && !cli_choose_daemon(&cli)) {
        return refuse("%s", cli.error.message);
    }
    return command->run(&cli);
}

/* The flags of every command may also come before its name. Returns the name's place, or argc. */
static int find_name(int argc, char **argv)
{
    int place = 1;
    while (place < argc && argv[place][0] == '-') {
        bool has_value = false;
        for (const struct flag *flag = connection_flags; flag->name; flag++) {
            has_value |= flag->argument && argv[place][1] && !strcmp(argv[place] + 2, flag->name);
        }
        place += has_value ? 2 : 1;
    }
    return place < argc ? place : argc;
}

static enum exit_code run_without_command(int argc, char **argv)
{
    static const struct flag_section none[] = {{0}};
    CLEANUP(args_free) struct args args = {0};
    struct error error;
    bool parsed = args_parse(&args, none, argc, argv, &error);
    if (args_has(&args, "version")) {
        return print_version();
    }
    if (args_has(&args, "help")) {
        help_print_overview(commands);
        return EXIT_OK;
    }
    say("%s", parsed ? "no command given" : error.message);
    say_more("See `settle --help`.");
    return EXIT_USAGE;
}

/* Takes the word at that place out of the arguments, and goes on with the rest. */
static enum exit_code descend(const struct command *command, int place, int argc, char **argv)
{
    memmove(argv + 2, argv + 1, (size_t)(place - 1) * sizeof *argv);
    place = find_name(--argc, ++argv);
    const struct command *own = place < argc ? find_command(command->commands, argv[place]) : NULL;
    return own ? descend(own, place, argc, argv) : run_command(command, argc, argv);
}

static enum exit_code dispatch(int argc, char **argv)
{
    int place = find_name(argc, argv);
    if (place == argc) {
        return run_without_command(argc, argv);
    }
    const char *name = argv[place];
    if (strcmp(name, "help") == 0) {
        const struct command *topic =
            find_command(commands, place + 1 < argc ? argv[place + 1] : "");
        if (topic) {
            const struct command *own =
                find_command(topic->commands, place + 2 < argc ? argv[place + 2] : "");
            help_print_command(own ? own : topic);
        } else {
            help_print_overview(commands);
        }
        return EXIT_OK;
    }
    const struct command *command = find_command(commands, name);
    if (!command && strcmp(argv[place - 1], "--token") == 0) {
        return refuse(TOKEN_ON_COMMAND_LINE);
    }
    if (!command) {
        say("unknown command \"%s\"", name);
        say_more("See `settle --help`.");
        return EXIT_USAGE;
    }
    return descend(command, place, argc, argv);
}

int main(int argc, char **argv)
{
    /* All text here is UTF-8, whatever the user's locale; wcwidth has to know. */
    setlocale(LC_CTYPE, "C.UTF-8");
    enum exit_code code = dispatch(argc, argv);
    if ((fflush(stdout) != 0 || ferror(stdout)) && errno != EPIPE) {
        say("cannot write to standard output: %s", strerror(errno));
        return code == EXIT_OK ? EXIT_UNKNOWN : (int)code;
    }
    return (int)code;
}
