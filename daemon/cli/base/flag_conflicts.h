/* Refuses flags that would be accepted and then ignored, because of another flag. */
#pragma once

#include "cli/base/args.h"

/* For every command: flags that exclude each other, and those that take one value and have two. */
bool flag_conflicts_check(const struct args *args, const struct flag_section *sections,
                          struct error *error);
/* Refuses a flag of the table that takes one value and has two. */
bool flag_conflicts_check_repeats(const struct args *args, const struct flag *flags,
                                  struct error *error);
