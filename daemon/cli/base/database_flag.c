#include "cli/base/database_flag.h"

#include <string.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/text.h"
#include "base/word.h"
#include "cli/base/format.h"

#define OWN_DAEMON "it starts a daemon of its own"
#define ENDS_WITH_COMMAND "its daemon ends with the command, and would cut the work off"
#define NEEDS_SERVICE "only a service's configuration has named statements and further targets"
#define RUNS_NO_SCHEDULE "only a service runs schedules; use its socket"
#define OWN_GROUPS_ONLY "its daemon looks after its own groups only; use a service's socket"

static const struct {
    const char *command; /* NULL: any */
    const char *flag;    /* NULL: the command as a whole */
    const char *value;   /* NULL: any */
    const char *why;
} refusals[] = {
    {NULL, "socket", NULL, OWN_DAEMON},
    {NULL, "url", NULL, OWN_DAEMON},
    {NULL, "detach", NULL, ENDS_WITH_COMMAND},
    {NULL, "wait-timeout", NULL, ENDS_WITH_COMMAND "; --deadline limits a group's time"},
    {"wait", "timeout", NULL, ENDS_WITH_COMMAND "; `settle status` only looks"},
    {"wait", "until", "verdict", ENDS_WITH_COMMAND},
    {"abort", "timeout", NULL, ENDS_WITH_COMMAND},
    {NULL, "call", NULL, NEEDS_SERVICE},
    {NULL, "undo-call", NULL, NEEDS_SERVICE},
    {NULL, "target", NULL, NEEDS_SERVICE},
    {"abort", "signal", NULL, OWN_GROUPS_ONLY},
    {"pause", "queue", NULL, OWN_GROUPS_ONLY},
    {"resume", "queue", NULL, OWN_GROUPS_ONLY},
    {NULL, "webhook", NULL, "only a service sends webhooks"},
    {"schedule add", NULL, NULL, RUNS_NO_SCHEDULE},
    {"schedule run", NULL, NULL, RUNS_NO_SCHEDULE},
    {"schedule backfill", NULL, NULL, RUNS_NO_SCHEDULE},
    {"move", NULL, NULL, OWN_GROUPS_ONLY},
};

static bool check_refusals(const char *command, const struct args *args, struct error *error)
{
    for (size_t i = 0; i < COUNT_OF(refusals); i++) {
        const char *flag = refusals[i].flag;
        const char *value = flag ? args_text(args, flag) : "";
        if (value && (!refusals[i].command || strcmp(refusals[i].command, command) == 0) &&
            (!refusals[i].value || strcmp(refusals[i].value, value) == 0)) {
            return error_set(error, ERROR_INVALID, "--database does not go with %s%s: %s",
                             flag ? "--" : "", flag ? flag : command, refusals[i].why);
        }
    }
    return true;
}

bool database_flag_check(const char *command, const struct args *args, struct error *error)
{
    if (!args_has(args, "database")) {
        return true;
    }
    if (args_count(args, "database") > 1) {
        return error_set(error, ERROR_INVALID, "--database takes one value, but is given twice");
    }
    for (size_t i = 0; i < args->operand_count; i++) {
        if (strncmp(args->operands[i], "password=", strlen("password=")) == 0) {
            return error_set(error, ERROR_INVALID,
                             "--database: put a connection string with spaces in quotes");
        }
    }
    return check_refusals(command, args, error);
}

bool database_flag_is_taken(const char *command)
{
    struct error unused;
    return check_refusals(command, &(struct args){0}, &unused);
}

bool database_flag_sets_up(const char *command, const struct args *args)
{
    static const char *const submitters[] = {"run", "map", "backfill", "repeat", "migrate"};
    return word_find(submitters, COUNT_OF(submitters), command) >= 0 &&
           !args_has(args, "dry-run") && !args_has(args, "status");
}

/* `"$NAME"` for a variable of the environment that has this value, or NULL. */
static const char *variable_with(struct arena *arena, const char *value)
{
    static const char letters[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz_0123456789";
    for (char **entry = environ; *entry; entry++) {
        size_t length = strspn(*entry, letters);
        if ((*entry)[length] == '=' && strcmp(*entry + length + 1, value) == 0) {
            return arena_format(arena, "\"$%.*s\"", (int)length, *entry);
        }
    }
    return NULL;
}

const char *database_flag_word(struct arena *arena, const char *conninfo,
                               const char *without_password)
{
    if (!text_may_hold_password(conninfo)) {
        return shell_word(arena, conninfo);
    }
    const char *variable = variable_with(arena, conninfo);
    if (variable) {
        return variable;
    }
    return without_password ? shell_word(arena, without_password) : "CONNINFO";
}
