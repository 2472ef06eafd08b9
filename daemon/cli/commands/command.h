/* The subcommands. Each is defined in this folder, and main.c lists them. */
#pragma once

#include "cli/base/cli.h"

enum {
    OPERANDS_ANY = -1
};

struct command {
    const char *name;
    const char *summary; /* one line, for the list of commands */
    const char *usage;   /* what follows `settle NAME` */
    const char *description;
    const char *examples;
    const struct flag_section *sections;
    int operands_min, operands_max;
    int first_path;  /* the first operand that is a path, counted from 1; or 0 */
    bool reconnects; /* by default it outlasts a restart of the daemon or the database */
    bool needs_no_daemon;
    enum exit_code (*run)(struct cli *cli);
    /* In place of `run`: those whose names have this one as their first word, and then NULL. */
    const struct command *const *commands;
};

extern const struct command command_abort, command_check, command_info, command_list, command_map,
    command_move, command_pause, command_reconcile, command_resolve, command_forget, command_resume,
    command_retry, command_run, command_status, command_top, command_trace, command_undo,
    command_wait, command_watch, command_backfill, command_repeat, command_amend, command_show,
    command_migrate, command_schedule_add, command_schedule_list, command_schedule_show,
    command_schedule_pause, command_schedule_resume, command_schedule_run,
    command_schedule_backfill, command_schedule_remove, command_schedule_next, command_token;

/* `commands` ends with NULL. */
void help_print_overview(const struct command *const *commands);
void help_print_command(const struct command *command);
/* The last word of its name. */
const char *command_word(const struct command *command);
