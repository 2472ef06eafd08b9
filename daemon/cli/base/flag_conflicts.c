#include "cli/base/flag_conflicts.h"

#include <string.h>

#include "base/memory.h"

static const struct {
    const char *first, *second;
    const char *why; /* or NULL */
} exclusions[] = {
    {"key", "new-key"},
    {"resume", "new-key"},
    {"hold-while", "max-replica-lag"},
    {"in-order", "any-order"},
    {"atomic", "any-order", "an atomic group runs in the listed order"},
    {"detach", "rejects"},
    {"detach", "wait-timeout"},
    {"json", "all",
     "with --json a report is one page; `settle status` takes --limit, and --offset with its "
     "next_offset"},
    {"format", "json"},
    {"format", "all", "--format prints every row"},
    {"format", "detach", "there are no rows yet; `settle wait` takes --format"},
    {"format", "dry-run", "a dry run returns no rows"},
    {"table", "repeat"},
    {"cron", "every"},
    {"svg", "json"},
    {"interval", "once"},
    {"interval", "json"},
    {"settled", "unsettled"},
};

/* A second number or duration corrects the first. A second name, file or statement may be meant
 * to add to it, and must not replace it silently. */
static bool may_be_repeated(const struct flag *flag)
{
    return flag->type == FLAG_LIST || flag->type == FLAG_SWITCH ||
           strcmp(flag->argument, "N") == 0 || strcmp(flag->argument, "DURATION") == 0;
}

bool flag_conflicts_check_repeats(const struct args *args, const struct flag *flags,
                                  struct error *error)
{
    for (const struct flag *flag = flags; flag->name; flag++) {
        const char *last = args_text(args, flag->name);
        for (size_t i = 0; last && !may_be_repeated(flag) && i < args->given_count; i++) {
            if (args->given[i].flag == flag && strcmp(args->given[i].value, last) != 0) {
                return error_set(error, ERROR_INVALID,
                                 "--%s takes one value, but is given \"%s\" and \"%s\"", flag->name,
                                 args->given[i].value, last);
            }
        }
    }
    return true;
}

bool flag_conflicts_check(const struct args *args, const struct flag_section *sections,
                          struct error *error)
{
    for (size_t i = 0; i < COUNT_OF(exclusions); i++) {
        const char *why = exclusions[i].why;
        if (args_has(args, exclusions[i].first) && args_has(args, exclusions[i].second)) {
            return error_set(error, ERROR_INVALID, "give --%s or --%s, not both%s%s",
                             exclusions[i].first, exclusions[i].second, why ? ": " : "",
                             why ? why : "");
        }
    }
    for (const struct flag_section *section = sections; section->flags; section++) {
        if (!section->per_statement && !flag_conflicts_check_repeats(args, section->flags, error)) {
            return false;
        }
    }
    return true;
}
