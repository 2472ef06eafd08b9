#include <stdio.h>
#include <string.h>

#include "cli/command.h"

enum {
    HELP_COLUMN = 30,
    HELP_WIDTH = 100
};

static void print_wrapped(const char *text, int column)
{
    while (*text) {
        int length = (int)strcspn(text, " ");
        if (column > HELP_COLUMN && column + 1 + length > HELP_WIDTH) {
            putchar('\n');
            column = 0;
        }
        column +=
            printf("%*s%.*s", column < HELP_COLUMN ? HELP_COLUMN - column : 1, "", length, text);
        text += length + (text[length] == ' ');
    }
    putchar('\n');
}

static void print_flags(const struct flag *flags)
{
    for (const struct flag *flag = flags; flag->name; flag++) {
        int column = flag->letter ? printf("  -%c, ", flag->letter) : printf("      ");
        column += printf("--%s", flag->name);
        if (flag->argument) {
            column += printf(" %s", flag->argument);
        }
        if (column > HELP_COLUMN - 2) {
            putchar('\n');
            column = 0;
        }
        print_wrapped(flag->help, column);
    }
}

void help_print_command(const struct command *command)
{
    printf("Usage: settle %s %s\n\n%s\n\nExamples:\n%s\n", command->name, command->usage,
           command->description, command->examples);
    for (const struct flag_section *section = command->sections; section->flags; section++) {
        if (section->title) {
            printf("\n%s:\n", section->title);
        }
        print_flags(section->flags);
    }
    printf("\nEvery command:\n");
    print_flags(common_flags);
}

void help_print_overview(const struct command *const *commands)
{
    printf("Usage: settle COMMAND [OPTION...]\n\n"
           "Runs groups of SQL jobs on PostgreSQL through the settled daemon. Each effect is\n"
           "applied at most once, and is reported as it really ended.\n\n"
           "Example:\n"
           "  settle run -k fix-1042 -c \"UPDATE orders SET state = 'paid' WHERE id = 1042\"\n\n"
           "Commands (`settle COMMAND --help` says more):\n");
    for (; *commands; commands++) {
        printf("  %-11s%s\n", (*commands)->name, (*commands)->summary);
    }
    printf("\nEvery command:\n");
    print_flags(common_flags);
    printf("\nExit codes of run, map, wait and retry:\n"
           "  0  fulfilled (in all_settled: every job too)\n"
           "  1  not fulfilled, and no effect remains\n"
           "  2  bad usage or input; nothing was submitted\n"
           "  3  not fulfilled, and some effect is applied or unknown\n"
           "  4  the key belongs to different work\n"
           "  5  outcome not known; the command that finds out is printed\n");
}
