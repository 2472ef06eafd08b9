#include <stdio.h>
#include <string.h>

#include "base/memory.h"
#include "base/text.h"
#include "cli/base/database_flag.h"
#include "cli/base/format.h"
#include "cli/commands/command.h"

enum {
    HELP_COLUMN = 30,
    HELP_WIDTH = 100
};

/* Leaves out the flag of the name `except`, if that is not NULL. */
static void print_flags(const struct flag *flags, const char *except)
{
    CLEANUP(arena_free) struct arena arena = {0};
    for (const struct flag *flag = flags; flag->name; flag++) {
        if (text_equal(flag->name, except)) {
            continue;
        }
        int column = flag->letter ? printf("  -%c, ", flag->letter) : printf("      ");
        column += printf("--%s", flag->name);
        if (flag->argument) {
            column += printf(" %s", flag->argument);
        }
        if (column > HELP_COLUMN - 2) {
            putchar('\n');
            column = 0;
        }
        for (const char *rest = flag->help; *rest; column = 0) {
            printf("%*s%s\n", HELP_COLUMN - column, "",
                   wrapped_line(&arena, &rest, HELP_WIDTH - HELP_COLUMN));
        }
    }
}

static void print_shared_flags(bool with_connection, bool with_database)
{
    if (with_connection) {
        printf("\nReaching the daemon:\n");
        print_flags(connection_flags, with_database ? NULL : "database");
    }
    printf("\nEvery command:\n");
    print_flags(common_flags, NULL);
}

const char *command_word(const struct command *command)
{
    const char *space = strrchr(command->name, ' ');
    return space ? space + 1 : command->name;
}

static void print_commands(const struct command *const *commands)
{
    for (; *commands; commands++) {
        printf("  %-11s%s\n", command_word(*commands), (*commands)->summary);
    }
}

void help_print_command(const struct command *command)
{
    printf("Usage: settle %s %s\n\n%s\n\nExamples:\n%s\n", command->name, command->usage,
           command->description, command->examples);
    if (command->commands) {
        printf("\nCommands (`settle %s COMMAND --help` says more):\n", command->name);
        print_commands(command->commands);
    }
    for (const struct flag_section *section = command->sections; section->flags; section++) {
        if (section->title) {
            printf("\n%s:\n", section->title);
        }
        print_flags(section->flags, NULL);
    }
    print_shared_flags(!command->needs_no_daemon, database_flag_is_taken(command->name));
}

void help_print_overview(const struct command *const *commands)
{
    printf("Usage: settle COMMAND [OPTION...]\n\n"
           "Runs groups of SQL jobs on PostgreSQL through the settled daemon. Each effect is\n"
           "applied at most once, and is reported as it really ended.\n\n"
           "Example:\n"
           "  settle run -k fix-1042 -c \"UPDATE orders SET state = 'paid' WHERE id = 1042\"\n\n"
           "Commands (`settle COMMAND --help` says more):\n");
    print_commands(commands);
    print_shared_flags(true, true);
    printf("\nExit codes of run, map, wait and retry:\n"
           "  0  fulfilled (in all_settled: every job too)\n"
           "  1  not fulfilled, and no effect remains\n"
           "  2  bad usage or input; nothing was submitted\n"
           "  3  not fulfilled, and some effect is applied or unknown\n"
           "  4  the key belongs to different work\n"
           "  5  outcome not known; the command that finds out is printed\n"
           "  6  fulfilled, but the rows that --format printed are not all of them\n");
}
